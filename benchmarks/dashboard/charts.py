"""Describes each chart as the data and layout that plotly.js draws."""

import html
from collections import defaultdict
from dataclasses import dataclass

from benchmarks.dashboard import units
from benchmarks.dashboard.history import History, Verdict
from benchmarks.dashboard.results import Json, Run, ServingResult

TENON_COLOR = "#2563eb"
PEER_COLORS = ("#d97706", "#0d9488", "#9333ea", "#be185d", "#4d7c0f", "#57534e")
CEILING_COLOR = "#cbd5e1"
BOX_PERCENTILES = {"lowerfence": 1, "q1": 25, "median": 50, "q3": 75, "upperfence": 99}
VERDICT_MARKS = {
    Verdict.REGRESSED: {"color": "#dc2626", "symbol": "diamond"},
    Verdict.IMPROVED: {"color": "#16a34a", "symbol": "diamond"},
}
LATENCY_NAMES = {
    "ttft": "time to first token",
    "tpot": "time per output token",
    "end_to_end": "latency",
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    figure: Json


def _plain(text: str) -> str:
    """plotly.js reads some HTML tags in labels."""
    return html.escape(text, quote=False)


def _axis(title: str, **options: object) -> Json:
    style = {"gridcolor": "#eef1f5", "linecolor": "#cbd5e1", "zeroline": False, "automargin": True}
    return style | {"title": {"text": title, "standoff": 8}} | options


def _latency_axis(values: list[float]) -> Json:
    if values and max(values) > 20 * min(values) > 0:
        steps = (1, 3) if max(values) > 200 * min(values) else (1, 2, 5)
        ticks = [step * 10.0**power for power in range(-3, 7) for step in steps]
        return _axis("ms", type="log", tickvals=ticks, ticktext=list(map(units.figure, ticks)))
    return _axis("ms", rangemode="tozero")


def _category_axis(names: list[str]) -> Json:
    order = list(map(_plain, names))
    return _axis("", type="category", categoryarray=order, autorange="reversed", ticksuffix="  ")


def _figure(traces: list[Json], x: Json, y: Json, height: int = 300, **layout: object) -> Json:
    style = {
        "height": height,
        "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#475569"},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
    }
    return {"data": traces, "layout": style | {"xaxis": x, "yaxis": y} | layout}


def assign_colors(labels: list[str]) -> dict[str, str]:
    """Tenon is always blue."""
    peers = sorted(set(labels) - {"tenon", "ceiling"})
    colors = {peer: PEER_COLORS[i % len(PEER_COLORS)] for i, peer in enumerate(peers)}
    return colors | {"tenon": TENON_COLOR, "ceiling": CEILING_COLOR}


def latency_against_throughput(
    results: list[ServingResult], kind: str, colors: dict[str, str]
) -> Chart | None:
    # Each line follows one server as the load of one kind grows.
    lines: dict[tuple[str, bool], list[tuple[float, str, Run]]] = defaultdict(list)
    for result in results:
        for run in result.runs:
            if kind in run.latency:
                load = f"server at {run.target_qps:.4g}/s" if run.target_qps else result.load
                order = run.target_qps or result.concurrency
                lines[result.label, result.scenario == "server"].append((order, load, run))
    traces: list[Json] = []
    for (label, is_server), points in lines.items():
        points.sort(key=lambda point: point[0])
        shape, dash = ("circle", "solid") if is_server else ("square", "dot")
        traces.append(
            {
                "name": _plain(f"{label}, {'by rate' if is_server else 'by concurrency'}"),
                "x": [run.tokens_per_second for _, _, run in points],
                "y": [run.latency[kind][99] for _, _, run in points],
                "text": [_plain(load) for _, load, _ in points],
                "mode": "lines+markers",
                "line": {"color": colors[label], "width": 2, "dash": dash},
                "marker": {
                    "size": 8,
                    "symbol": [shape + ("" if run.sustained else "-open") for _, _, run in points],
                },
                "hovertemplate": "%{text}<br>%{x:,.1f} tokens/s, %{y:,.1f} ms",
            }
        )
    if not traces:
        return None
    return Chart(
        f"p99 {LATENCY_NAMES[kind]} against throughput",
        "Lower and further right is better. A hollow point broke a bound or lost requests.",
        _figure(
            traces,
            _axis(results[0].unit, rangemode="tozero"),
            _latency_axis([y for trace in traces for y in trace["y"]]),
        ),
    )


def latency_distribution(
    results: list[ServingResult], kind: str, colors: dict[str, str]
) -> Chart | None:
    results = [result for result in results if kind in result.reported.latency]
    if not results:
        return None
    traces: list[Json] = []
    for label in dict.fromkeys(result.label for result in results):
        own = [result for result in results if result.label == label]
        box = {
            part: [result.reported.latency[kind][percent] for result in own]
            for part, percent in BOX_PERCENTILES.items()
        }
        traces.append(
            box
            | {
                "type": "box",
                "orientation": "h",
                "name": _plain(label),
                "y": [_plain(result.load) for result in own],
                "line": {"color": colors[label], "width": 1.5},
            }
        )
    ends = [end for trace in traces for end in trace["lowerfence"] + trace["upperfence"]]
    loads = list(dict.fromkeys(result.load for result in results))
    height = 110 + len(loads) * (14 + 18 * len(traces))
    return Chart(
        f"Distribution of the {LATENCY_NAMES[kind]}",
        "A box spans p25 to p75, and its whiskers p1 to p99.",
        _figure(traces, _latency_axis(ends), _category_axis(loads), height, boxmode="group"),
    )


def comparison(
    title: str, axis: str, rows: dict[str, dict[str, float]], colors: dict[str, str]
) -> Chart:
    """`rows` holds, for each case, the speed of each contender, of which one may be "ceiling"."""

    def caption(row: dict[str, float], label: str) -> str:
        text = units.figure(row[label])
        if label != "ceiling" and row.get("ceiling"):
            text += f" ({row[label] / row['ceiling']:.0%} of the ceiling)"
        return text

    labels = {label for row in rows.values() for label in row}
    traces = []
    for label in sorted(labels, key=lambda label: (label != "tenon", label == "ceiling", label)):
        cases = [case for case, row in rows.items() if label in row]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": _plain(label),
                "y": [_plain(case) for case in cases],
                "x": [rows[case][label] for case in cases],
                "text": [caption(rows[case], label) for case in cases],
                "textposition": "outside",
                "constraintext": "none",
                "cliponaxis": False,
                "marker": {"color": colors[label]},
                "hoverinfo": "name+text",
            }
        )
    fastest = max(speed for row in rows.values() for speed in row.values())
    y = _category_axis(list(rows))
    height = 100 + len(rows) * (14 + 18 * len(labels))
    figure = _figure(traces, _axis(axis, range=[0, 1.2 * fastest]), y, height, bargap=0.2)
    return Chart(title, "Longer is better.", figure)


def shares_of_ceiling(rows: dict[str, dict[str, float]]) -> Chart:
    """`rows` holds, for each benchmark, its percentage of one limit."""
    limits = sorted({limit for row in rows.values() for limit in row})
    colors = dict(zip(limits, (TENON_COLOR, PEER_COLORS[1]), strict=False))
    figure = comparison("", "% of the ceiling", rows, colors).figure
    layout = figure["layout"]
    layout["xaxis"]["range"][1] = max(105, layout["xaxis"]["range"][1])
    ceiling = {"x0": 100, "x1": 100, "y0": 0, "y1": 1, "yref": "paper", "type": "line"}
    layout["shapes"] = [ceiling | {"line": {"color": "#64748b", "width": 1, "dash": "dash"}}]
    layout |= {"barmode": "overlay", "height": 100 + 24 * len(rows)}
    return Chart(
        "Beside the ceiling", "Each is held against the limit that it is nearer to.", figure
    )


def history(series: History) -> Chart:
    points = [step.point for step in series.steps]
    factor, unit = units.scale_for(points[-1].value, series.unit)
    traces: list[Json] = [
        {
            "x": list(range(len(points))),
            "y": [point.value * factor for point in points],
            "text": [_plain(f"{point.date:%Y-%m-%d %H:%M} {point.commit}") for point in points],
            "error_y": {
                "array": [(max(p.repetitions) - p.value) * factor for p in points],
                "arrayminus": [(p.value - min(p.repetitions)) * factor for p in points],
                "color": "#94a3b8",
                "thickness": 1,
                "width": 0,
            },
            "mode": "lines+markers",
            "line": {"color": TENON_COLOR, "width": 2},
            "marker": {"size": 5},
            "hovertemplate": f"%{{text}}<br>%{{y:,.4~r}} {unit}<extra></extra>",
        }
    ]
    for verdict, mark in VERDICT_MARKS.items():
        marked = {i: step for i, step in enumerate(series.steps) if step.verdict is verdict}
        traces.append(
            {
                "x": list(marked),
                "y": [step.point.value * factor for step in marked.values()],
                "text": [f"{step.change:+.0%}" for step in marked.values()],
                "mode": "markers+text",
                "textposition": "top center",
                "textfont": {"color": mark["color"]},
                "marker": mark | {"size": 11},
                "cliponaxis": False,
                "hoverinfo": "skip",
            }
        )
    ticks = list(range(len(points) - 1, -1, -(1 + len(points) // 4)))
    dates = [_plain(points[i].commit[:7]) or f"{points[i].date:%b %d<br>%H:%M}" for i in ticks]
    top = 1.25 * factor * max(max(point.repetitions) for point in points)
    x = _axis("", tickvals=ticks, ticktext=dates, showgrid=False)
    figure = _figure(traces, x, _axis(unit, range=[0, top]), 190, showlegend=False)
    return Chart(series.name, f"{series.group} on {series.hardware}", figure)
