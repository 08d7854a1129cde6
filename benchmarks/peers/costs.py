"""What a server costs beside its throughput: launch, memory, idling and a long context."""

import json
import random
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.peers.contest import Contest
from benchmarks.peers.decoders import RemoteDecoder
from benchmarks.peers.report import CEILING, TENON, Row
from benchmarks.peers.servers import serve_llama_cpp
from tests.support.server import Server, serve

IDLE_SECONDS = 5
CONTEXTS = (400, 4096)
CONTEXT_STEPS = 64


def plan(contest: Contest, folder: Path) -> Any:
    command = [str(contest.tenon), "plan", str(folder), "--device=cpu", "--json"]
    return json.loads(subprocess.check_output(command, stderr=subprocess.PIPE))


def _prompt(length: int) -> list[int]:
    return random.choices(range(100, 500), k=length)


def _pid(server: Server) -> int:
    [process] = server.processes.values()
    return process.popen.pid


def compare_launches(contest: Contest, name: str, folder: Path) -> None:
    """With the weights in the page cache, and each server's default context."""
    starters: dict[str, Callable[[], AbstractContextManager[Server]]] = {
        TENON: partial(serve, folder, "--device=cpu", binary=contest.tenon)
    }
    if "llama.cpp" in contest.peers:
        for dtype in ("f16", "bf16"):
            starters[f"llama.cpp {dtype}"] = partial(serve_llama_cpp, contest, folder, dtype)
    for is_warm in [False] + [True] * contest.rounds:
        for label, prepare in starters.items():
            with contest.attempt(f"{label} in Launch, {name}"):
                launch = prepare()
                start = time.perf_counter()
                with launch as server:
                    server.complete(prompt=_prompt(3), max_tokens=1)
                    seconds = time.perf_counter() - start
                    if not is_warm:
                        continue
                    RemoteDecoder(server).time([_prompt(128)], 32)
                    status = Path(f"/proc/{_pid(server)}/status").read_text()
                peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
                contest.report.add(Row("Launch", name, "ms"), label, 1e3 * seconds)
                contest.report.add(Row("PeakResident", name, "MiB"), label, peak)


def measure_idling(contest: Contest, name: str, folder: Path) -> None:
    with serve(folder, "--device=cpu", binary=contest.tenon) as server:
        server.complete(prompt=_prompt(16), max_tokens=4)
        share = psutil.Process(_pid(server)).cpu_percent(interval=IDLE_SECONDS)
    contest.report.add(Row("Idle", name, "% of a core"), TENON, share)


def measure_context(contest: Contest, name: str, folder: Path) -> None:
    """The ceiling is the time that reading the longer context's extra KV bytes takes."""
    planned = plan(contest, folder)
    token_bytes = planned["memory"]["kv_cache_bytes"] / planned["limits"]["kv_cache_tokens"]
    extra_bytes = token_bytes * (CONTEXTS[1] - CONTEXTS[0])
    # Only decoding is timed, so later rounds may find their prompts in the cache.
    prompts = [_prompt(context - CONTEXT_STEPS // 2) for context in CONTEXTS]
    growth = Row("ContextGrowth", name, "ms")
    with serve(folder, "--device=cpu", binary=contest.tenon) as server:
        for _ in range(contest.rounds):
            bandwidth = contest.measure_ceilings().bytes_per_second
            steps = []
            for context, prompt in zip(CONTEXTS, prompts, strict=True):
                first, last = RemoteDecoder(server).time([prompt], CONTEXT_STEPS + 1)
                steps.append(1e3 * (last - first) / CONTEXT_STEPS)
                contest.report.add(Row(f"TokenAt{context}", name, "ms"), TENON, steps[-1])
            contest.report.add(growth, TENON, max(0, steps[1] - steps[0]))
            contest.report.add(growth, CEILING, 1e3 * extra_bytes / bandwidth)
