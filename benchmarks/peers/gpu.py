"""Measures a GPU's ceilings, transformers and Tenon in one run, and judges Tenon by its targets.

docs/benchmarking.md describes the rows. The exit status is 1 if Tenon fails, but not if it
only misses a target.
"""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import torch
import transformers

from benchmarks.peers import gpu_rows, gpu_targets, gpu_work
from benchmarks.peers.gpu_contest import Endpoint, GpuContest
from benchmarks.peers.gpu_host import Host, expose_cublaslt, program, release_memory
from benchmarks.peers.gpu_rows import ROWS
from benchmarks.peers.report import CEILING, TENON
from tests.support.checkpoints import SHAPES

CONTENDERS = [TENON, gpu_rows.EAGER, gpu_rows.COMPILED]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu", description=__doc__)
    parser.add_argument(
        "--rows", nargs="*", choices=ROWS, default=list(ROWS), help="default: all; none: ceilings"
    )
    parser.add_argument(
        "--contenders", nargs="*", choices=CONTENDERS, default=CONTENDERS, help="default: all"
    )
    parser.add_argument("--url", help="also measure this server, which has the large model")
    parser.add_argument("--label", default="other", help="that server's name")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("--output-dir", type=Path, default=Path("bench-results"))
    parser.add_argument("--work-dir", type=Path, help="keeps the checkpoints for the next run")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--shape", choices=SHAPES, help="in place of 8B and 1B; tiny on a CPU")
    arguments = parser.parse_args(words)
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU; to try the command without one, add --device cpu")
    if arguments.label == CEILING or arguments.label.startswith(TENON):
        parser.error(f"--label cannot be {CEILING} or start with {TENON}")
    return arguments


def make_contest(arguments: argparse.Namespace, work_dir: Path) -> GpuContest:
    host = Host(arguments.device, work_dir)
    shape = arguments.shape or (None if host.is_gpu else "tiny")
    large, small = (gpu_work.Model(name, SHAPES[name]) for name in (shape or "8B", shape or "1B"))
    return GpuContest(
        tenon=program("cli/tenon"),
        ceilings_program=Path(),
        llama_server=None,
        peers=arguments.contenders,
        threads=len(os.sched_getaffinity(0)),
        rounds=arguments.rounds,
        host=host,
        hardware=torch.cuda.get_device_name() if host.is_gpu else "a CPU, in place of a GPU",
        # The longer lengths do not fit the tiny model's context.
        sizes=gpu_work.FULL if host.is_gpu and shape != "tiny" else gpu_work.SMALL,
        large=large,
        small=small,
        other=Endpoint(arguments.label, arguments.url) if arguments.url else None,
        bench_dir=arguments.output_dir / "serving",
    )


def run(contest: GpuContest, rows: list[str], output: Path) -> None:
    """Saves the figures after each row, and prints them even if it is interrupted."""
    targets: list[gpu_targets.Target] = []
    try:
        _ = contest.card
        for name in rows:
            if name in gpu_rows.TENON_ROWS and TENON not in contest.peers:
                continue
            start = time.monotonic()
            with contest.attempt(f"{TENON} in {name}"):
                targets += ROWS[name](contest)
            release_memory()
            contest.report.write(output, contest.hardware)
            print(f"--- {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    finally:
        contest.report.write(output, contest.hardware)
        print(f"{contest.hardware}\n\n{contest.report.table()}")
        if targets:
            print(f"\n{gpu_targets.table(targets, contest.report)}")


def main(words: list[str]) -> int:
    arguments = parse_arguments(words)
    # So that the servers are stopped, and the figures so far are kept.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # An offline run opens a connection for each request.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    transformers.logging.disable_progress_bar()
    expose_cublaslt()
    with tempfile.TemporaryDirectory() as temporary:
        contest = make_contest(arguments, arguments.work_dir or Path(temporary))
        output = arguments.output_dir / f"gpu-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}.json"
        run(contest, arguments.rows, output)
    return 1 if any(what.startswith(TENON) for what in contest.report.absences) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
