"""Offers a server twice its capacity, among clients that disconnect, stall and send bad input.

It starts its own server on loopback, with one thread and a toy model, and exits with 1 if a check
fails.
"""

import argparse
import asyncio
import multiprocessing
import random
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.endurance import clients
from benchmarks.endurance.questions import make_questions
from tests.support import wire
from tests.support.server import Server, serve
from tests.support.toy_model import write_toy_model

MIB = 1 << 20
# Deep enough for the server, not this program, to be what limits the rate.
LAYERS = 48
# The queue is short, so that it is full within seconds.
FLAGS = [
    "--device=cpu",
    "--threads=1",
    "--memory=208MiB",
    "--max-model-len=1024",
    "--max-waiting-requests=64",
    f"--api-key={clients.KEY}",
    f"--header-timeout-s={clients.SERVER_PATIENCE_SECONDS}",
    f"--body-timeout-s={clients.SERVER_PATIENCE_SECONDS}",
]
CAPACITY_SECONDS = 10
# On top of the good requests, as a share of them.
FAULTY_SHARE = 0.3
MAX_HEALTH_SECONDS = 0.1
MAX_MEMORY_GROWTH = 0.05


async def find_capacity(population: clients.Clients) -> float:
    """The requests a second that the server answers while it always has work."""

    async def keep_asking() -> int:
        answers = 0
        while time.monotonic() < start + CAPACITY_SECONDS:
            answers += await population.ask() == clients.ANSWERED
        return answers

    start = time.monotonic()
    return sum(await asyncio.gather(*(keep_asking() for _ in range(32)))) / (
        time.monotonic() - start
    )


async def offer(
    population: clients.Clients, rate: float, seconds: float, seed: int
) -> tuple[Counter[str], Counter[str]]:
    """Starts clients at Poisson arrivals. Returns their outcomes, and what went wrong."""
    outcomes: Counter[str] = Counter()
    problems: Counter[str] = Counter()

    async def record(client: Callable[[], Awaitable[str]]) -> None:
        try:
            outcomes[await client()] += 1
        except (OSError, ValueError, KeyError) as error:
            problems[f"{client.__name__}: {error!r}"[:300]] += 1

    rng = random.Random(seed)
    arrival = start = time.monotonic()
    async with asyncio.TaskGroup() as group:
        while (arrival := arrival + rng.expovariate(rate)) < start + seconds:
            await asyncio.sleep(arrival - time.monotonic())
            group.create_task(record(population.ask))
            if rng.random() < FAULTY_SHARE:
                group.create_task(record(population.faulty()))
    return outcomes, problems


def watch(address: tuple[str, int], pid: int, seconds: float) -> tuple[list[float], list[int]]:
    """Ten times a second: how long a new connection waits for /health, and resident bytes."""
    waits, sizes = [], []
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        with socket.create_connection(address, wire.PATIENCE_SECONDS) as connection:
            connection.sendall(b"GET /health HTTP/1.1\r\n\r\n")
            healthy = wire.read_reply(connection)[0] == 200
        waits.append(time.monotonic() - start if healthy else float("inf"))
        sizes.append(psutil.Process(pid).memory_info().rss)
        time.sleep(0.1)
    return waits, sizes


def await_rest(server: Server, process: psutil.Process, files: int) -> dict[str, float]:
    """What the server still holds, once that is nothing or has had time to be."""
    for _ in range(50):
        time.sleep(0.2)
        held = {
            "of the KV pages": server.metric("tenon_kv_cache_usage_ratio"),
            "running": server.metric("tenon_sequences_running"),
            "waiting": server.metric("tenon_sequences_waiting"),
            "more open files": max(process.num_fds() - files - 1, 0),
        }
        if not any(held.values()):
            break
    return held


def report(holds: bool, text: str) -> bool:
    print("ok    " if holds else "FAILED", text)
    return holds


def report_health(waits: list[float]) -> bool:
    return report(
        max(waits) <= MAX_HEALTH_SECONDS,
        f"/health, {len(waits)} times: median {1e3 * statistics.median(waits):.1f} ms, 99th "
        f"percentile {1e3 * sorted(waits)[len(waits) * 99 // 100]:.1f} ms, "
        f"longest {1e3 * max(waits):.1f} ms",
    )


def report_memory(sizes: list[int]) -> bool:
    """The first quarter of the run is the warm-up."""
    n = len(sizes)
    quarters = [statistics.median(sizes[n * i // 4 : n * (i + 1) // 4]) / MIB for i in range(4)]
    growth = quarters[3] / quarters[1] - 1
    return report(
        growth <= MAX_MEMORY_GROWTH,
        f"resident MiB in each quarter: {', '.join(f'{size:.1f}' for size in quarters)}; "
        f"{growth:+.1%} after the first; peak {max(sizes) / MIB:.1f}",
    )


async def soak(server: Server, seconds: float, seed: int) -> bool:
    process = psutil.Process(server.processes["tenon"].popen.pid)
    files = process.num_fds()
    address = wire.address(server)
    population = clients.Clients(address, make_questions(random.Random(seed)), seed)
    await population.learn_answers()
    capacity = await find_capacity(population)
    print(
        f"Capacity {capacity:.1f} requests/s; offering twice that for {seconds:.0f} s", flush=True
    )

    # In a process of its own, so that this program's load is not in its timings.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        watching = pool.submit(watch, address, process.pid, seconds)
        outcomes, problems = await offer(population, 2 * capacity, seconds, seed)
        waits, sizes = watching.result()
    held = await_rest(server, process, files)

    for outcome, count in outcomes.most_common() + problems.most_common(10):
        print(f"{count:9} {outcome}")
    print(f"{server.metric('tenon_preemptions_total'):9.0f} preemptions")
    answered, refused = outcomes[clients.ANSWERED], outcomes[clients.OVERLOADED]
    checks = [
        report(not problems, f"{problems.total()} wrong answers or unclear refusals"),
        report(answered > 0 and refused > 0, f"overloaded, it answered {answered / seconds:.1f}/s"),
        report_memory(sizes),
        report_health(waits),
        report(
            not any(held.values()), "at rest: " + ", ".join(f"{n:g} {k}" for k, n in held.items())
        ),
    ]
    return all(checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not 0.1 <= arguments.minutes <= 24 * 60:
        parser.error("--minutes must be from 0.1 to 1440")
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(write_toy_model(Path(folder), LAYERS), *FLAGS) as server,
    ):
        server.api_key = clients.KEY
        passed = asyncio.run(soak(server, 60 * arguments.minutes, arguments.seed))
    status = server.processes["tenon"].popen.returncode
    sys.exit(0 if report(status == 0, f"the server exited with {status}") and passed else 1)


if __name__ == "__main__":
    main()
