"""Runs `tenon pack` on every CSV file under a folder: as it is, shuffled and with time reversed.

A file named like A.1048576.csv must fit that many bytes, and any other must come within 1 % of its
lower bound. Each result is checked here, with none of Tenon's code. Prints a Markdown table.
"""

import argparse
import bisect
import csv
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.server import TENON


class Row(NamedTuple):
    id: str
    lower: int
    upper: int
    size: int


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def to_row(fields: dict[str, str]) -> Row:
    return Row(fields["id"], int(fields["lower"]), int(fields["upper"]), int(fields["size"]))


def events(rows: list[Row]) -> list[tuple[int, bool, int]]:
    """Times, whether a row begins or ends then, and its index. Ends come first."""
    ends = [(row.upper, False, i) for i, row in enumerate(rows)]
    return sorted(ends + [(row.lower, True, i) for i, row in enumerate(rows)])


def lower_bound(rows: list[Row]) -> int:
    load = most = 0
    for _, begins, i in events(rows):
        load += rows[i].size if begins else -rows[i].size
        most = max(most, load)
    return most


def checked_height(rows: list[Row], output: Path) -> int:
    written = read(output)
    if [to_row(fields) for fields in written] != rows:
        raise ValueError("the rows have changed")
    spans = [(int(f["offset"]), int(f["offset"]) + int(f["size"])) for f in written]
    alive = [(0, 0), (sys.maxsize, sys.maxsize)]
    for time, begins, i in events(rows):
        if rows[i].size == 0:
            continue
        at = bisect.bisect_left(alive, spans[i])
        if not begins:
            del alive[at]
        elif at > 0 and alive[at - 1][1] <= spans[i][0] and spans[i][1] <= alive[at][0]:
            alive.insert(at, spans[i])
        else:
            raise ValueError(f"buffer {rows[i].id} overlaps another at time {time}")
    return max(end for _, end in spans)


def pack(rows: list[Row], capacity: int, flags: list[str]) -> tuple[int | None, float, float]:
    """Returns the height if the rows fit, the CPU seconds and the peak memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.csv"), Path(folder, "out.csv")
        with source.open("w", newline="") as file:
            csv.writer(file).writerows([Row._fields, *rows])
        command = [str(TENON), "pack", str(source), f"--output={output}", *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        height = checked_height(rows, output) if status == 0 else None
    fits = height is not None and height <= capacity
    return height if fits else None, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-limit", default="30", help="seconds for each run")
    parser.add_argument("--tightest", action="store_true", help="do not stop at the capacity")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.rglob("*.csv"))
    if not paths:
        sys.exit(f"{arguments.folder} holds no CSV files")

    print("| File | Buffers | Over the bound | CPU s | Shuffled | Reversed | Peak MiB |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    failures = 0
    for path in paths:
        rows = [to_row(fields) for fields in read(path)]
        bound = lower_bound(rows)
        stated = re.search(r"\.(\d+)\.csv$", path.name)
        capacity = int(stated[1]) if stated else bound * 101 // 100
        flags = [f"--time-limit={arguments.time_limit}"]
        flags += [] if arguments.tightest else [f"--capacity={capacity}"]
        shuffled = random.Random(1).sample(rows, len(rows))
        end = max(row.upper for row in rows)
        backward = [row._replace(lower=end - row.upper, upper=end - row.lower) for row in rows]

        runs = [pack(variant, capacity, flags) for variant in (rows, shuffled, backward)]
        heights = [height for height, _, _ in runs if height is not None]
        failures += len(runs) - len(heights)
        excess = f"{100 * (max(heights) / bound - 1):.2f} %" if heights else ""
        times = ["failed" if height is None else f"{seconds:.2f}" for height, seconds, _ in runs]
        peak = f"{max(mebibytes for _, _, mebibytes in runs):.0f}"
        print("|", " | ".join([path.stem, str(len(rows)), excess, *times, peak]), "|", flush=True)
    if failures:
        sys.exit(f"{failures} runs did not fit")


if __name__ == "__main__":
    main()
