"""Lays out the page. Whatever comes from a result file is escaped where it enters the HTML."""

import json
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

from plotly.offline import get_plotlyjs  # type: ignore[import-not-found]

from benchmarks.dashboard import charts, rivals, units
from benchmarks.dashboard.history import History, Verdict, build_histories, noise
from benchmarks.dashboard.results import MicroResult, Results, ServingResult

RATE_NAMES = {"bytes_per_second": "bytes/s", "items_per_second": "items/s", "bytes": "bytes/s"}


def _cards(items: Iterable[charts.Chart | None], layout: str) -> str:
    cards = [
        f"<figure><h4>{escape(chart.title)}</h4><p>{escape(chart.caption)}</p>"
        f'<div class="chart" style="height:{chart.figure["layout"]["height"]}px" '
        f'data-figure="{escape(json.dumps(chart.figure))}"></div></figure>'
        for chart in items
        if chart
    ]
    return f'<div class="cards {layout}">{"".join(cards)}</div>' if cards else ""


def _table(headings: list[str], rows: Iterable[list[str]], layout: str) -> str:
    """The cells are HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="table"><table class="{layout}"><tr>{head}</tr>{body}</table></div>'


def _badge(text: str, tone: str, tooltip: str = "") -> str:
    return f'<span class="badge {tone}" title="{escape(tooltip)}">{escape(text)}</span>'


def _serving_row(result: ServingResult) -> list[str]:
    run = result.reported
    latencies = [
        " / ".join(units.figure(run.latency[kind][percent]) for percent in (50, 99))
        if kind in run.latency
        else ""
        for kind in ("ttft", "tpot", "end_to_end")
    ]
    load = result.load
    if result.is_peak_search:
        load += f": {'' if run.sustained else 'below '}{run.target_qps:.4g}/s"
    if result.interrupted:
        load += " (interrupted)"
    tone = "good" if run.valid else "bad" if run.failed else "neutral"
    return [
        escape(result.label),
        escape(load),
        units.figure(run.requests_per_second),
        units.figure(run.tokens_per_second),
        *latencies,
        str(run.failed),
        _badge("VALID" if run.valid else "INVALID", tone, " ".join(run.problems)),
    ]


def _serving(results: list[ServingResult]) -> str:
    """One block for each model, workload and machine, with the latest result of each load."""
    groups: dict[tuple[str, str, str], dict[tuple[str, str], ServingResult]] = defaultdict(dict)
    for result in results:
        groups[result.model, result.workload, result.hardware][result.label, result.load] = result
    colors = charts.assign_colors([result.label for result in results])
    latencies = [f"{name} ms<br>p50 / p99" for name in ("TTFT", "TPOT", "End to end")]
    blocks = []
    for (model, workload, hardware), by_load in groups.items():
        latest = sorted(by_load.values(), key=lambda r: (r.concurrency, r.load, r.label != "tenon"))
        unit = latest[0].unit
        headings = ["Server", "Load", "Requests/s", unit.capitalize(), *latencies]
        streamed = any("ttft" in result.reported.latency for result in latest)
        speeds: dict[str, dict[str, float]] = defaultdict(dict)
        for result in latest:
            if result.reported.sustained:
                speeds[result.load][result.label] = result.reported.tokens_per_second
                if result.ceiling:
                    speeds[result.load]["ceiling"] = result.ceiling
        bars = (
            charts.comparison("Beside peers and the ceiling", unit, speeds, colors)
            if any(len(row) > 1 for row in speeds.values())
            else None
        )
        plots = [
            draw(latest, kind, colors)
            for draw in (charts.latency_against_throughput, charts.latency_distribution)
            for kind in (("ttft", "tpot") if streamed else ("end_to_end",))
        ]
        blocks.append(
            f"<h3>{escape(model)} <small>{escape(workload)} on {escape(hardware)}</small></h3>"
            + _table([*headings, "Failed", "MLPerf"], map(_serving_row, latest), "serving")
            + _cards([bars], "wide")
            + _cards(plots, "pairs")
        )
    return "".join(blocks)


def _micro_comparisons(results: list[MicroResult], everything: list[MicroResult]) -> str:
    peers, shares = rivals.beside_peers(results), rivals.shares_of_ceiling(results, everything)
    colors = charts.assign_colors([label for row in peers.values() for label in row])
    plots = [
        charts.comparison("Beside peers", "% of the fastest", peers, colors) if peers else None,
        charts.shares_of_ceiling(shares) if shares else None,
    ]
    return _cards(plots, "wide")


def _change(history: History) -> str:
    step = history.last_change
    if step.change is None:
        return ""
    if step.verdict is Verdict.STEADY:
        return _badge("steady", "neutral", f"{step.change:+.1%}, within the noise")
    tone = "bad" if step.verdict is Verdict.REGRESSED else "good"
    since = f"since {step.point.date:%Y-%m-%d %H:%M} {step.point.commit}"
    return _badge(f"{step.verdict.value} {step.change:+.0%}", tone, since)


def _micro_row(history: History) -> list[str]:
    point = history.steps[-1].point
    counters = " · ".join(
        f"{units.with_prefix(value)} {RATE_NAMES.get(name, name)}"
        for name, value in history.counters.items()
    )
    return [
        escape(history.name),
        escape(counters),
        units.quantity(point.value, history.unit),
        f"± {noise(point.repetitions):.1%}" if len(point.repetitions) > 1 else "",
        _change(history),
    ]


def _micro(histories: list[History], results: list[MicroResult]) -> str:
    groups: dict[tuple[str, str], list[MicroResult]] = defaultdict(list)
    for result in results:
        groups[result.program, result.hardware].append(result)
    headings = ["Benchmark", "Counters", "Median time", "Noise", "Trend"]
    blocks = []
    for (program, hardware), group in groups.items():
        rows = [_micro_row(h) for h in histories if (h.group, h.hardware) == (program, hardware)]
        blocks.append(
            f"<h3>{escape(program)} <small>on {escape(hardware)}</small></h3>"
            + _table(headings, rows, "micro")
            + _micro_comparisons(group, results)
        )
    return "".join(blocks)


def render(results: Results) -> str:
    histories = build_histories(results)
    programs = {result.program for result in results.micro}
    micro = [history for history in histories if history.group in programs]
    regressed = [h for h in histories if h.last_change.verdict is Verdict.REGRESSED]
    others = [h for h in histories if len(h.steps) > 1 and h not in regressed]
    sections = {
        "Regressions": _cards(map(charts.history, regressed), "small"),
        "Serving": _serving(results.serving),
        "Microbenchmarks": _micro(micro, results.micro),
        "History": _cards(map(charts.history, others), "small"),
        "Left out": "".join(f'<p class="note">{escape(note)}</p>' for note in results.notes),
    }
    shown = list(enumerate(item for item in sections.items() if item[1]))
    newest = max([r.date for r in results.serving] + [r.date for r in results.micro])
    status = _badge(f"{len(regressed)} regressed", "bad") if regressed else ""
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(
        summary=f"Server results: {len(results.serving)} · Microbenchmarks: {len(micro)} · "
        f"Latest: {newest:%Y-%m-%d %H:%M} UTC {status}",
        links="".join(f'<a href="#section{i}">{title}</a>' for i, (title, _) in shown),
        sections="".join(f'<h2 id="section{i}">{title}</h2>{body}' for i, (title, body) in shown),
        plotly=get_plotlyjs(),
    )
