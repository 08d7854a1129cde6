"""Runs every *_benchmark program under //benchmarks, and draws these and earlier results."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.dashboard.dashboard import write_dashboard

QUERY = 'filter("_benchmark$", kind(cc_binary, //benchmarks/...))'


def output_of(command: list[str], workspace: Path) -> str:
    done = subprocess.run(command, cwd=workspace, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout.strip()


def build_programs(workspace: Path, pattern: str) -> list[Path]:
    labels = output_of(["./bazelw", "query", QUERY], workspace).split()
    labels = [label for label in labels if pattern in label]
    if not labels:
        sys.exit(f"run_all: no benchmark's label contains {pattern!r}")
    # A program that needs CUDA is left out where there is none.
    output_of(["./bazelw", "build", "--skip_incompatible_explicit_targets", *labels], workspace)
    programs = [workspace / "bazel-bin" / label[2:].replace(":", "/") for label in labels]
    return [program for program in programs if program.exists()]


def describe_run(workspace: Path) -> str:
    """Names the hardware, not the host, so that history carries over between like machines."""
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = re.sub("[,=]", " ", cpu[1]) if cpu else platform.machine()
    context = f"hardware={len(os.sched_getaffinity(0))} × {name}"
    if (workspace / ".git").exists():
        commit = output_of(["git", "describe", "--always", "--dirty", "--exclude=*"], workspace)
        context += f",commit={commit}"
    return context


def run_program(program: Path, flags: list[str], folder: Path) -> bool:
    """Keeps the results only of a program that ends well, so that no file is cut short."""
    with tempfile.NamedTemporaryFile() as results:
        runfiles = Path(f"{program}.runfiles/tenon")
        done = subprocess.run(
            [program, f"--benchmark_out={results.name}", *flags],
            cwd=runfiles if runfiles.is_dir() else None,
            stdout=sys.stderr,
        )
        # The file stays empty if a filter matches nothing.
        if done.returncode == 0 and Path(results.name).stat().st_size > 0:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(results.name, folder / f"{program.parent.name}.{program.name}.json")
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="run_all", description=__doc__, epilog="--benchmark_* flags go to each program."
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="labels that contain this")
    parser.add_argument("--results", type=Path, default=Path("bench-results"), metavar="FOLDER")
    parser.add_argument("--output", type=Path, help="default: dashboard.html in that folder")
    arguments, extra_flags = parser.parse_known_args()
    if unknown := [flag for flag in extra_flags if not flag.startswith("--benchmark_")]:
        parser.error(f"unknown argument {unknown[0]}")
    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")).resolve()
    try:
        programs = build_programs(workspace, arguments.only)
        context = describe_run(workspace)
    except subprocess.CalledProcessError as error:
        sys.exit(f"run_all: `{' '.join(error.cmd[:2])}` failed")

    flags = [
        "--benchmark_repetitions=5",
        "--benchmark_min_time=0.2s",
        "--benchmark_display_aggregates_only=true",
        f"--benchmark_context={context}",
        *extra_flags,
    ]
    folder = arguments.results / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    failed = [program.name for program in programs if not run_program(program, flags, folder)]
    output = arguments.output or arguments.results / "dashboard.html"
    status = write_dashboard([arguments.results], output)
    if failed:
        sys.exit(f"run_all: failed: {', '.join(failed)}")
    return status


if __name__ == "__main__":
    sys.exit(main())
