"""Reads the result files of google-benchmark and of `tenon bench`."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

BENCH_FORMAT_VERSION = 1
LATENCY_KINDS = ("ttft", "tpot", "end_to_end")
SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# The numbers in an entry of google-benchmark that are not counters.
BOOKKEEPING = {
    "cpu_time",
    "family_index",
    "iterations",
    "per_family_instance_index",
    "real_time",
    "repetition_index",
    "repetitions",
    "threads",
}


class ResultError(Exception):
    """A file cannot be used. The message names it and the cause."""


@dataclass(frozen=True)
class Run:
    tokens_per_second: float
    requests_per_second: float
    target_qps: float | None
    # For each kind that was measured: percentiles 0 to 100, in milliseconds.
    latency: dict[str, list[float]]
    failed: int
    # No request failed or was cancelled.
    complete: bool
    # That, and any latency bounds held.
    sustained: bool
    valid: bool
    problems: list[str]


@dataclass(frozen=True)
class ServingResult:
    date: datetime
    label: str
    model: str
    workload: str
    hardware: str
    # What the runs' `tokens_per_second` counts.
    unit: str
    scenario: str
    # The scenario, with the settings that decide its load.
    load: str
    concurrency: float
    is_peak_search: bool
    interrupted: bool
    ceiling: float | None
    runs: list[Run]
    reported: Run


@dataclass(frozen=True)
class MicroResult:
    """All repetitions of one benchmark in one file."""

    date: datetime
    commit: str
    program: str
    name: str
    hardware: str
    seconds: list[float]
    counters: dict[str, list[float]]


@dataclass
class Results:
    serving: list[ServingResult] = field(default_factory=list)
    micro: list[MicroResult] = field(default_factory=list)
    # What was left out, and why.
    notes: list[str] = field(default_factory=list)


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or value < 0:
        raise ValueError(f"{value!r} is not a measurement")
    return float(value)


def _date(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _run(run: Json, side: str) -> Run:
    latency = {
        kind: [_number(run["latency_ms"][kind]["percentiles"][percent]) for percent in range(101)]
        for kind in LATENCY_KINDS
        if run["latency_ms"][kind]
    }
    complete = not run["requests"]["failed"] and not run["requests"]["cancelled"]
    return Run(
        tokens_per_second=_number(run["throughput"][f"{side}_tokens_per_second"]),
        requests_per_second=_number(run["throughput"]["requests_per_second"]),
        target_qps=_number(run["target_qps"]) if "target_qps" in run else None,
        latency=latency,
        failed=int(run["requests"]["failed"]),
        complete=complete,
        sustained=complete and bool(run.get("sustained", True)),
        valid=bool(run["valid"]),
        problems=[str(problem) for problem in run["problems"]],
    )


def _load(settings: Json) -> str:
    scenario = str(settings["scenario"])
    if settings["mode"] == "FindPeakPerformance":
        if "latency_ms" in settings:
            return f"peak within {settings['latency_ms']:g} ms"
        return f"peak within {settings['ttft_ms']:g} / {settings['tpot_ms']:g} ms"
    if scenario == "server":
        return f"server at {settings['qps']:.4g}/s"
    return scenario if scenario == "single-stream" else f"{scenario} × {settings['concurrency']}"


def _add_serving(document: Json, path: Path, results: Results) -> None:
    if document["format_version"] != BENCH_FORMAT_VERSION:
        raise ResultError(
            f"{path}: format version {document['format_version']!r} is not supported; "
            f"this dashboard reads version {BENCH_FORMAT_VERSION}"
        )
    side = "input" if document["settings"]["workload"].get("embeddings") else "output"
    runs = [_run(run, side) for run in document["runs"]]
    if not runs:
        results.notes.append(f"{path} holds no performance run.")
        return
    client, settings = document["client_hardware"], document["settings"]
    ceiling = document.get("ceiling_tokens_per_second")
    detected = ", ".join([*client["gpus"], f"{client['cores']} × {client['cpu']}"])
    result = ServingResult(
        date=_date(document["date"]),
        label=str(document["label"]),
        model=str(document["server"]["model"]),
        workload=str(settings["workload"]["name"]),
        hardware=str(document["server"]["hardware"] or detected),
        unit=f"{side} tokens/s",
        scenario=str(settings["scenario"]),
        load=_load(settings),
        concurrency=_number(settings["concurrency"]),
        is_peak_search=settings["mode"] == "FindPeakPerformance",
        interrupted=bool(document["interrupted"]),
        ceiling=None if ceiling is None else _number(ceiling),
        runs=runs,
        reported=runs[document["reported_run"]],
    )
    results.serving.append(result)


def _hardware(context: Json) -> str:
    """A GPU's results share neither history nor ceiling with those of its host."""
    host = str(context.get("hardware") or context.get("host_name", ""))
    device = str(context.get("device", ""))
    return f"{device}, {host}" if "NVIDIA" in device else host


def _add_micro(document: Json, results: Results) -> None:
    context = document["context"]
    program = Path(context.get("executable", "benchmark")).name.removesuffix("_benchmark")
    entries_by_name: dict[str, list[Json]] = defaultdict(list)
    for entry in document["benchmarks"]:
        entries_by_name[str(entry.get("run_name", entry["name"]))].append(entry)

    for name, entries in entries_by_name.items():
        reasons = [e.get("error_message", e.get("skip_message")) for e in entries]
        if reason := next((reason for reason in reasons if reason is not None), None):
            results.notes.append(f"{program}: {name} did not run: {reason}")
            continue
        # A file may hold only aggregates. Complexity fits have no time.
        repetitions = [e for e in entries if e.get("run_type", "iteration") == "iteration"]
        repetitions = repetitions or [e for e in entries if e.get("aggregate_name") == "median"]
        counters: dict[str, list[float]] = defaultdict(list)
        for entry in repetitions:
            for key, value in entry.items():
                if key not in BOOKKEEPING and type(value) in (int, float) and math.isfinite(value):
                    counters[key].append(value)
        if repetitions:
            result = MicroResult(
                date=_date(context["date"]),
                commit=str(context.get("commit", "")),
                program=program,
                name=name.removesuffix("/real_time").removesuffix("/manual_time"),
                hardware=_hardware(context),
                seconds=[
                    _number(e["real_time"]) * SECONDS_PER_UNIT[e["time_unit"]] for e in repetitions
                ],
                counters=counters,
            )
            results.micro.append(result)


def _add_file(path: Path, results: Results) -> bool:
    """Returns False if the file is JSON of another kind."""
    try:
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict):
            return False
        if document.get("format") == "tenon-bench":
            _add_serving(document, path, results)
        elif "benchmarks" in document and "context" in document:
            _add_micro(document, results)
        else:
            return False
    except OSError as error:
        raise ResultError(f"{path}: {error.strerror}") from error
    except KeyError as error:
        raise ResultError(f"{path}: {error} is missing or unknown") from error
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
        raise ResultError(f"{path}: {error}") from error
    return True


def load_results(paths: Iterable[Path]) -> Results:
    """Reads files, and the result files anywhere under folders. Sorts by date."""
    is_named: dict[Path, bool] = {}
    for path in paths:
        if path.is_dir():
            for found in sorted(path.rglob("*.json")):
                is_named.setdefault(found.resolve(), False)
        else:
            is_named[path.resolve()] = True

    results = Results()
    for path, named in is_named.items():
        # A shell pattern picks these up with result.json, and they can be huge.
        if path.name.startswith("mlperf_log_"):
            continue
        if not _add_file(path, results) and named:
            raise ResultError(f"{path}: not a result of google-benchmark or of `tenon bench`")
    if not results.serving and not results.micro:
        raise ResultError(" ".join(["found no results to show.", *results.notes]))
    results.serving.sort(key=lambda result: result.date)
    results.micro.sort(key=lambda result: result.date)
    return results
