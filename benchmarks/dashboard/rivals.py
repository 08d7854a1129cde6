"""Sets microbenchmarks beside their peers and beside what the hardware allows."""

import statistics
from collections import defaultdict

from benchmarks.dashboard.results import MicroResult

# For each case, the speed of each contender.
Speeds = dict[str, dict[str, float]]

CEILINGS_PROGRAM = "ceilings"


def _rate(result: MicroResult, counter: str) -> float:
    return statistics.median(result.counters.get(counter, [0]))


def _split_contender(name: str) -> tuple[str, str] | None:
    """Splits MatMul/peer:onednn/64 into the case MatMul/64 and the contender onednn."""
    parts = name.split("/")
    for i, part in enumerate(parts):
        if part == "tenon" or part.startswith("peer:"):
            return "/".join(parts[:i] + parts[i + 1 :]), part.removeprefix("peer:")
    return None


def beside_peers(results: list[MicroResult]) -> Speeds:
    """In percent of each case's fastest. Later results replace earlier ones."""
    times: Speeds = defaultdict(dict)
    for result in results:
        if (split := _split_contender(result.name)) and min(result.seconds) > 0:
            case, contender = split
            times[case][contender] = statistics.median(result.seconds)
    return {
        case: {contender: 100 * min(row.values()) / time for contender, time in row.items()}
        for case, row in times.items()
        if len(row) > 1
    }


def shares_of_ceiling(results: list[MicroResult], everything: list[MicroResult]) -> Speeds:
    """How close each of `results` comes to the nearer of two limits, in percent.

    The counters `bytes` and `flops` are rates. The limits are the best rates that the program
    CEILINGS_PROGRAM last measured on the same hardware.
    """
    hardware = {result.hardware for result in results}
    probes = {
        result.name: result
        for result in everything
        if result.program == CEILINGS_PROGRAM and result.hardware in hardware
    }.values()
    bandwidth = max((_rate(probe, "bytes_per_second") for probe in probes), default=0)
    arithmetic = max((_rate(probe, "flops") for probe in probes), default=0)
    if not bandwidth or not arithmetic:
        return {}
    rows = {}
    for result in results:
        shares = {
            "of memory bandwidth": 100 * _rate(result, "bytes") / bandwidth,
            "of peak arithmetic": 100 * _rate(result, "flops") / arithmetic,
        }
        limit = max(shares, key=shares.__getitem__)
        if shares[limit] > 0 and result.program != CEILINGS_PROGRAM:
            rows[result.name] = {limit: shares[limit]}
    return rows
