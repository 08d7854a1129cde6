"""Judges Tenon's figures by what they are meant to reach."""

import statistics
from dataclasses import dataclass

from benchmarks.peers.report import TENON, Report, Row


@dataclass(frozen=True)
class Target:
    """A bound on Tenon's median, as a share of another contender's if one is named."""

    row: Row
    against: str | None = None
    at_least: float | None = None
    at_most: float | None = None

    def measured(self, report: Report) -> float | None:
        figures = report.figures.get(self.row, {})
        if TENON not in figures or (self.against and self.against not in figures):
            return None
        scale = statistics.median(figures[self.against]) if self.against else 1
        return statistics.median(figures[TENON]) / scale

    def is_met(self, value: float) -> bool:
        return (self.at_least is None or value >= self.at_least) and (
            self.at_most is None or value <= self.at_most
        )

    def describe(self, value: float) -> str:
        return f"{value:.1%} of {self.against}" if self.against else f"{value:.4g} {self.row.unit}"


def table(targets: list[Target], report: Report) -> str:
    lines = ["| Work | Target | Measured | Met |", "| --- | --- | --- | --- |"]
    for target in targets:
        bounds = {"at least": target.at_least, "at most": target.at_most}
        wanted = ", ".join(f"{k} {target.describe(v)}" for k, v in bounds.items() if v is not None)
        outcome = "not measured | "
        if (value := target.measured(report)) is not None:
            outcome = f"{target.describe(value)} | {'yes' if target.is_met(value) else 'NO'}"
        lines.append(f"| {target.row.name}, {target.row.model} | {wanted} | {outcome} |")
    return "\n".join(lines)
