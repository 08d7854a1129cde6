"""Collects the figures of a run, as they arrive, for a table and for the dashboard."""

import json
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

TENON = "tenon"
CEILING = "ceiling"


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    # More is better of a rate, whose unit ends in "/s", and less of anything else.
    unit: str

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")


def is_tenon(contender: str) -> bool:
    """With default flags or with others."""
    return contender.split()[0] == TENON


def _summary(values: list[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


class Report:
    def __init__(self) -> None:
        # For each row and contender, one figure a round.
        self.figures: dict[Row, dict[str, list[float]]] = defaultdict(dict)
        self.absences: dict[str, str] = {}

    def add(self, row: Row, contender: str, value: float) -> None:
        self.figures[row].setdefault(contender, []).append(value)
        print(f"{row.name}, {row.model}, {contender}: {value:.4g} {row.unit}", file=sys.stderr)

    def add_absence(self, what: str, error: Exception) -> None:
        print(f"{what} did not run: {error}", file=sys.stderr)
        lines = str(error).strip().splitlines() or [type(error).__name__]
        self.absences[what] = lines[-1][:300]

    def peers_by_merit(self, row: Row) -> list[str]:
        peers = {
            name: statistics.median(values)
            for name, values in self.figures[row].items()
            if name != CEILING and not is_tenon(name)
        }
        return sorted(peers, key=peers.__getitem__, reverse=row.is_rate)

    def _cells(self, row: Row) -> list[str]:
        figures = self.figures[row]

        def ratio(other: str, style: str) -> str:
            if TENON not in figures or not statistics.median(figures[other]):
                return ""
            value = statistics.median(figures[TENON]) / statistics.median(figures[other])
            return format(value, style)

        best, *others = self.peers_by_merit(row) or [""]
        others += [name for name in figures if is_tenon(name) and name != TENON]
        return [
            f"{row.name}, {row.model}, {row.unit}",
            _summary(figures[TENON]) if TENON in figures else "",
            *([f"{best}: {_summary(figures[best])}", ratio(best, ".2f")] if best else ["", ""]),
            *(
                [_summary(figures[CEILING]), ratio(CEILING, ".0%")]
                if CEILING in figures
                else ["", ""]
            ),
            "; ".join(f"{name}: {_summary(figures[name])}" for name in others),
        ]

    def table(self) -> str:
        headings = ["Median (range)", "Tenon", "Best peer", "Ratio", "Ceiling", "Share", "Others"]
        rows = [headings, ["---"] * len(headings), *map(self._cells, self.figures)]
        lines = [f"| {' | '.join(cells)} |" for cells in rows]
        lines += [f"\n{what} did not run: {reason}" for what, reason in self.absences.items()]
        return "\n".join(lines)

    def write(self, path: Path, hardware: str) -> None:
        """In google-benchmark's format. A figure that is no time is only a counter."""
        entries: list[dict[str, Any]] = [
            {"name": what, "error_message": reason} for what, reason in self.absences.items()
        ]
        for row, figures in self.figures.items():
            for contender, values in figures.items():
                label = contender if contender in (TENON, CEILING) else f"peer:{contender}"
                entries += [
                    {
                        "name": f"{row.name}/{label}/{row.model}",
                        "real_time": 1 / value if row.is_rate else value / 1e3 * (row.unit == "ms"),
                        "time_unit": "s",
                        row.unit.replace("/s", "_per_second"): value,
                    }
                    for value in values
                ]
        context = {"date": datetime.now(UTC).isoformat(), "executable": "peers"}
        document = {"context": context | {"hardware": hardware}, "benchmarks": entries}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document, indent=1))
