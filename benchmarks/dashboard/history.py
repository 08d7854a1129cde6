"""Follows each benchmark through time, and finds the changes that exceed its noise."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from benchmarks.dashboard.results import Results, ServingResult

# A change counts if it is larger than both: a share, and so many standard deviations.
MIN_CHANGE = 0.05
MIN_DEVIATIONS = 3.0
# How many earlier results make up the baseline at most.
BASELINE_LENGTH = 10


class Verdict(Enum):
    STEADY = "steady"
    REGRESSED = "regressed"
    IMPROVED = "improved"


@dataclass(frozen=True)
class Point:
    date: datetime
    commit: str
    repetitions: list[float]

    @property
    def value(self) -> float:
        return statistics.median(self.repetitions)


@dataclass(frozen=True)
class Step:
    point: Point
    verdict: Verdict
    # The value's relative change from the baseline; None for the first point.
    change: float | None


@dataclass(frozen=True)
class History:
    group: str
    name: str
    hardware: str
    unit: str
    steps: list[Step]
    # Of the latest result.
    counters: dict[str, float]

    @property
    def last_change(self) -> Step:
        """A regression stands until the next change. Without any, the latest step."""
        changes = [step for step in self.steps if step.verdict is not Verdict.STEADY]
        return (changes or self.steps)[-1]


def noise(values: list[float]) -> float:
    """The relative standard deviation, from the median deviation so that outliers do not count."""
    middle = statistics.median(values)
    if middle == 0:
        return 0.0
    return 1.4826 * statistics.median(abs(value - middle) for value in values) / middle


def judge(points: list[Point], *, higher_is_better: bool) -> list[Step]:
    """Compares each point with those since the last change."""
    steps: list[Step] = []
    baseline: list[Point] = []
    for point in points:
        verdict, change = Verdict.STEADY, None
        values = [earlier.value for earlier in baseline]
        if values and (level := statistics.median(values)) > 0:
            change = point.value / level - 1
            within_runs = statistics.median(noise(earlier.repetitions) for earlier in baseline)
            deviation = max(noise(values), within_runs, noise(point.repetitions))
            if abs(change) > max(MIN_CHANGE, MIN_DEVIATIONS * deviation):
                better = (change > 0) == higher_is_better
                verdict = Verdict.IMPROVED if better else Verdict.REGRESSED
                baseline = []
        baseline = [*baseline, point][-BASELINE_LENGTH:]
        steps.append(Step(point, verdict, change))
    return steps


def _headline(result: ServingResult) -> tuple[str, str, float] | None:
    """The figure to follow: its name, unit and value. None if it would mislead."""
    run = result.reported
    if result.interrupted or not run.complete or "end_to_end" not in run.latency:
        return None
    if result.is_peak_search:
        return ("rate", "requests/s", run.target_qps) if run.sustained and run.target_qps else None
    # In the server scenario the client sets the throughput.
    if result.scenario == "server":
        return "median latency", "s", run.latency["end_to_end"][50] / 1e3
    return result.unit.removesuffix(" tokens/s"), "tokens/s", run.tokens_per_second


def build_histories(results: Results) -> list[History]:
    """Results from different hardware are never compared."""
    Key = tuple[str, str, str, str]
    points: dict[Key, list[Point]] = defaultdict(list)
    counters: dict[Key, dict[str, float]] = defaultdict(dict)
    for result in results.serving:
        if headline := _headline(result):
            figure, unit, value = headline
            name = f"{result.workload}, {result.load}: {figure}"
            key = (f"{result.label}: {result.model}", name, result.hardware, unit)
            points[key].append(Point(result.date, "", [value]))
    for micro in results.micro:
        key = (micro.program, micro.name, micro.hardware, "s")
        points[key].append(Point(micro.date, micro.commit, micro.seconds))
        counters[key] = {name: statistics.median(v) for name, v in micro.counters.items()}
    return [
        History(*key, judge(series, higher_is_better=key[3] != "s"), counters[key])
        for key, series in points.items()
    ]
