#!/usr/bin/env python3
"""Checks and measures Tenon on a GPU, in stages. It exits with 1 unless they all pass.

It runs from the unpacked bundle. docs/cuda.md describes the stages.
"""

import argparse
import math
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.peers.gpu_host import expose_cublaslt, sanitizer
from benchmarks.peers.gpu_rows import ROWS
from tests.support.checkpoints import SHAPES
from tools.gpu_bundle.stages import Stage, run_stages

# The most important question comes first, and each has a limit in seconds. Those of the first
# four add up to five minutes. "measure-ROW" is that row of measure.py.
LIMITS = {
    "conformance": 90,
    "parity": 90,
    "exported": 45,
    "kernels": 75,
    "measure-decode": 300,
    "measure-breakdown": 180,
    "measure-quantized": 420,
    "deterministic": 240,
    "memory": 180,
    "large": 180,
    **{f"measure-{row}": 300 for row in ROWS if row not in ("decode", "breakdown", "quantized")},
    "decode": 300,
    "sanitizer": 1800,
    "sweep": 540,
}
BUNDLE = Path(__file__).absolute().parent
SWEEP = BUNDLE / "bin/sweep"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stages", nargs="*", help=f"any of {', '.join(LIMITS)}; by default all but sweep"
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--shape", choices=SHAPES, help="in place of 1B and 8B")
    parser.add_argument("--work-dir", type=Path, help="keeps the checkpoints for the next run")
    parser.add_argument("--output-dir", type=Path, default=Path("bench-results"))
    parser.add_argument("--minutes", type=float, default=math.inf, help="for all stages together")
    parser.add_argument("--patience", type=float, default=1, help="multiplies each stage's limit")
    parser.add_argument("--entries", nargs="+", default=[], help="those to sweep; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - LIMITS.keys():
        parser.error(f"unknown stage: {', '.join(sorted(unknown))}")
    if "sweep" in arguments.stages and not SWEEP.exists():
        parser.error("this bundle has no sweep: build //tools/gpu_bundle:with_sweep")
    if not arguments.stages:
        arguments.stages = [name for name in LIMITS if name != "sweep"]
        if sanitizer() is None or arguments.device == "cpu":
            print("Leaving out the sanitizer stage, which needs compute-sanitizer and a GPU.")
            arguments.stages.remove("sanitizer")
    return arguments


def make_stage(name: str, arguments: argparse.Namespace, work_dir: Path) -> Stage:
    seconds = LIMITS[name] * arguments.patience
    if name == "sweep":
        return Stage(name, seconds, [SWEEP, arguments.output_dir / "table.h", *arguments.entries])
    program: list[str | Path] = [BUNDLE / "run_check.py", name, f"--patience={arguments.patience}"]
    if name.startswith("measure-"):
        program = [BUNDLE / "measure.py", "--rows", name.removeprefix("measure-")]
        program += ["--contenders=tenon", f"--output-dir={arguments.output_dir}"]
    flags = [f"--device={arguments.device}", f"--work-dir={work_dir}"]
    flags += [f"--shape={arguments.shape}"] if arguments.shape else []
    return Stage(name, seconds, [sys.executable, "-u", *program, *flags])


def main() -> int:
    arguments = parse_arguments()
    # So that the running stage is ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    expose_cublaslt()
    with tempfile.TemporaryDirectory() as temporary:
        work_dir = arguments.work_dir or Path(temporary)
        work_dir.mkdir(parents=True, exist_ok=True)
        stages = [make_stage(name, arguments, work_dir) for name in arguments.stages]
        return 0 if run_stages(stages, arguments.output_dir, 60 * arguments.minutes) else 1


if __name__ == "__main__":
    sys.exit(main())
