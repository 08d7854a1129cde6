"""Draws results of google-benchmark and of `tenon bench` as one self-contained page."""

import argparse
import sys
from pathlib import Path

from benchmarks.dashboard.page import render
from benchmarks.dashboard.results import ResultError, load_results


def write_dashboard(paths: list[Path], output: Path) -> int:
    """Returns the exit status."""
    try:
        page = render(load_results(paths))
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(page, encoding="utf-8", errors="replace")
    except (ResultError, OSError) as error:
        print(f"dashboard: {error}", file=sys.stderr)
        return 1
    print(output.resolve())
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="dashboard", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="JSON files, or folders to search")
    parser.add_argument("--output", type=Path, default=Path("dashboard.html"), metavar="FILE.html")
    arguments = parser.parse_args()
    return write_dashboard(arguments.results, arguments.output)


if __name__ == "__main__":
    sys.exit(main())
