"""Times the refusal of input past each limit, and how cost grows with the size of a request.

Each figure is from a fresh server of its own on loopback, under a cap on its memory. It exits with
1 if a refusal takes over a second, or if ten times the input costs over twenty times as much.
"""

import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support import oversized, wire
from tests.support.server import serve
from tests.support.toy_model import write_toy_model

MAX_REFUSAL_SECONDS = 1
MAX_GROWTH = 20
# Below this, a difference in resident memory is the allocator's own.
NOISE_MIB = 1

# A route, a large but ordinary size, and the body of that size.
WORKLOADS: dict[str, tuple[str, int, Callable[[int], dict[str, Any]]]] = {
    "bytes of one word": ("/tokenize", 800_000, lambda n: {"prompt": "a" * n}),
    "bytes of words": ("/tokenize", 800_000, lambda n: {"prompt": "the cat " * (n // 8)}),
    "ids to detokenize": ("/detokenize", 200_000, lambda n: {"tokens": [270] * n}),
    "messages": ("/tokenize", 5000, lambda n: {"messages": [{"role": "u", "content": "a"}] * n}),
    "unknown fields": (
        "/tokenize",
        50_000,
        lambda n: {"prompt": "a"} | dict.fromkeys(map(str, range(n))),
    ),
    "prompts": ("/v1/completions", 200, lambda n: {"prompt": ["a b"] * n, "ignore_eos": True}),
    "streamed choices": (
        "/v1/completions",
        12,
        lambda n: {"prompt": "a", "n": n, "max_tokens": 100, "ignore_eos": True, "stream": True},
    ),
    "stop strings": (
        "/v1/completions",
        6,
        lambda n: {
            "prompt": "a",
            "n": 16,
            "max_tokens": 100,
            "ignore_eos": True,
            "stop": ["b" * 4096] * n,
        },
    ),
}


@dataclass
class Cost:
    status: int
    seconds: float
    cpu_seconds: float
    mib: float


def measure(model: Path, request: bytes) -> Cost:
    """From the first byte sent to the last received; memory is the rise of the server's peak."""
    with serve(model, "--device=cpu", "--threads=1") as server:
        server.complete(prompt="a")
        oversized.cap_memory(server)
        process = Path(f"/proc/{server.processes['tenon'].popen.pid}")

        def sample() -> tuple[float, float, float]:
            tasks = process.glob("task/*/schedstat")
            cpu_seconds = sum(int(task.read_text().split()[0]) for task in tasks) / 1e9
            peak_kib = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]
            return time.monotonic(), cpu_seconds, int(peak_kib) / 1024

        before = sample()
        status, _ = wire.exchange(server, request)
        return Cost(status, *(after - start for after, start in zip(sample(), before, strict=True)))


def time_refusals(model: Path) -> bool:
    print("| Past the limit on | Status | Seconds | CPU seconds | MiB |\n" + "| --- " * 5 + "|")
    passed = True
    for name, case in oversized.CASES.items():
        c = measure(model, case.request())
        print(f"| {name} | {c.status} | {c.seconds:.3f} | {c.cpu_seconds:.3f} | {c.mib:.0f} |")
        passed &= c.status == case.status and c.seconds <= MAX_REFUSAL_SECONDS
    return passed


def compare_sizes(model: Path) -> bool:
    print("\n| Size | CPU ms | At 10 times | MiB | At 10 times |\n" + "| --- " * 5 + "|")
    passed = True
    for name, (path, size, body) in WORKLOADS.items():
        a, b = (measure(model, wire.post(path, body(n))) for n in (size, 10 * size))
        times = f"{1e3 * a.cpu_seconds:.0f} | {1e3 * b.cpu_seconds:.0f}"
        print(f"| {size:,} {name} | {times} | {a.mib:.1f} | {b.mib:.1f} |")
        passed &= a.status == b.status == 200 and b.cpu_seconds <= MAX_GROWTH * a.cpu_seconds
        passed &= b.mib <= MAX_GROWTH * max(a.mib, NOISE_MIB)
    return passed


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = write_toy_model(Path(folder))
        passed = [time_refusals(model), compare_sizes(model)]
    sys.exit(0 if all(passed) else "A figure is past its bound, or a status is wrong.")


if __name__ == "__main__":
    main()
