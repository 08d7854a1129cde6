"""Runs the official MLPerf LoadGen and ours on the same settings and system.

Every bound is far from the system's latency, so a busy machine changes no verdict.
"""

import json
import re
import subprocess
import time
from pathlib import Path

import mlperf_loadgen as lg
import pytest

SLEEPING_SYSTEM = Path("benchmarks/loadgen/sleeping_system").absolute()
MODES = [
    lg.TestMode.SubmissionRun,
    lg.TestMode.AccuracyOnly,
    lg.TestMode.PerformanceOnly,
    lg.TestMode.FindPeakPerformance,
]
HOUR_MS = 3_600_000
DEFAULTS = {
    "mode": 2,
    "target_qps": 1000,
    "min_duration": 0,
    "min_query_count": 100,
    "target_latency": HOUR_MS,
    "ttft_latency": HOUR_MS,
    "tpot_latency": HOUR_MS,
}
# Facts about the official build and logger, free text, and two undocumented rates.
ONLY_OFFICIAL = re.compile(
    r"loadgen_(build|git|file)|logger_|get_sut_name|generic_message|early_stopping_.*result"
    r"|result_token_throughput"
)


def run_official(scenario, conf, folder):
    """Sets the fields directly: FromConfig would add the package's own seeds and durations."""
    settings = lg.TestSettings()
    settings.scenario = getattr(lg.TestScenario, scenario)
    for key, value in conf.items():
        if key == "mode":
            settings.mode = MODES[value]
        elif key == "target_qps":
            settings.server_target_qps = settings.offline_expected_qps = value
        elif key == "min_duration":
            settings.min_duration_ms = value
        elif key == "target_latency":
            settings.server_target_latency_ns = int(value * 1e6)
        elif key.endswith("_latency"):
            setattr(settings, key, int(value * 1e6))
        else:
            setattr(settings, key, value)

    def issue(samples):
        time.sleep(0.001)
        responses = [lg.QuerySampleResponse(sample.id, 0, 0, 5) for sample in samples]
        if settings.use_token_latencies and scenario != "Offline":
            lg.FirstTokenComplete([lg.QuerySampleResponse(sample.id, 0, 0) for sample in samples])
        lg.QuerySamplesComplete(responses)

    system = lg.ConstructSUT(issue, lambda: None)
    library = lg.ConstructQSL(48, 16, lambda _: None, lambda _: None)
    log = lg.LogSettings()
    log.log_output.outdir = str(folder)
    folder.mkdir()
    lg.StartTestWithLogSettings(system, library, settings, log)
    lg.DestroyQSL(library)
    lg.DestroySUT(system)


@pytest.fixture
def run_both(tmp_path):
    def run(scenario, **changes):
        conf = DEFAULTS | changes
        if scenario != "Server":
            del conf["target_latency"]
        run_official(scenario, conf, tmp_path / "official")
        user_conf = tmp_path / "user.conf"
        user_conf.write_text("".join(f"*.*.{key} = {value}\n" for key, value in conf.items()))
        subprocess.run([SLEEPING_SYSTEM, scenario, user_conf, tmp_path / "ours"], check=True)
        return tmp_path / "official", tmp_path / "ours"

    return run


def records(folder):
    lines = (folder / "mlperf_log_detail.txt").read_text().splitlines()
    return [json.loads(line.removeprefix(":::MLLOG ")) for line in lines]


def details(folder):
    return {record["key"]: record["value"] for record in records(folder)}


def summary_lines(folder):
    """Without advice, and with the measured values blanked."""
    text = (folder / "mlperf_log_summary.txt").read_text()
    lines = re.sub(r"(?s)WARNING: .*?\n\n", "", text).splitlines()
    measured = re.compile(r"(?i).*(latency \(ns\) +:|token \(ns\)|per second|[QT]PS w/)")
    return [
        line.rpartition(": ")[0] if measured.match(line) else line
        for line in lines
        if line and not re.match(r" (\* |\w|  \w)", line)
    ]


def arrivals_ns(folder):
    """Reads line by line, because the official trace is not valid JSON as a whole."""
    lines = (folder / "mlperf_log_trace.json").read_text().splitlines()
    events = [json.loads(line.rstrip(",")) for line in lines if '"name":"Sample"' in line]
    times = sorted(event["ts"] for event in events if event["ph"] == "b")
    return [round((microseconds - times[0]) * 1000) for microseconds in times]


@pytest.mark.parametrize(("seed", "rate"), [(0, 1000), (2**40 + 12345, 777.7)])
def test_same_server_schedule(run_both, seed, rate):
    official, ours = run_both("Server", schedule_rng_seed=seed, target_qps=rate, min_duration=500)
    assert len(arrivals_ns(ours)) > 300
    assert arrivals_ns(ours) == arrivals_ns(official)
    assert json.loads((ours / "mlperf_log_trace.json").read_text())["traceEvents"]
    key = "result_scheduled_samples_per_sec"
    assert details(ours)[key] == pytest.approx(details(official)[key], rel=1e-5)


CASES = [
    ("SingleStream", {"min_query_count": 64}, "VALID"),
    ("SingleStream", {"min_query_count": 63}, "INVALID"),
    ("SingleStream", {"performance_issue_unique": 1}, "INVALID"),
    ("MultiStream", {"min_query_count": 662}, "VALID"),
    ("MultiStream", {"min_query_count": 50}, "INVALID"),
    ("Server", {"min_query_count": 459}, "VALID"),
    ("Server", {"min_duration": 200}, "INVALID"),
    ("Server", {"sample_concatenate_permutation": 1}, "INVALID"),
    ("Server", {"target_latency": 0.5, "ttft_latency": 0.5, "min_query_count": 459}, "INVALID"),
    ("Offline", {"min_duration": 1}, "VALID"),
    ("Offline", {"min_duration": HOUR_MS, "target_qps": 0.125}, "INVALID"),
]


@pytest.mark.parametrize("tokens", [0, 1])
@pytest.mark.parametrize(("scenario", "changes", "verdict"), CASES)
def test_same_counts_verdicts_and_keys(run_both, scenario, changes, verdict, tokens):
    official, ours = run_both(scenario, use_token_latencies=tokens, **changes)
    expected, actual = details(official), details(ours)
    assert actual["result_validity"] == expected["result_validity"] == verdict
    assert {key for key in expected if not ONLY_OFFICIAL.match(key)} - actual.keys() == set()
    settled = re.compile(r"requested_|effective_|qsl_reported|.*_met$|result_query_count")
    for key in filter(settled.match, expected):
        assert actual[key] == expected[key], key
    assert summary_lines(ours) == summary_lines(official)
    assert min(actual["result_min_latency_ns"], expected["result_min_latency_ns"]) >= 1e6

    our_record, official_record = records(ours)[0], records(official)[0]
    assert list(our_record) == list(official_record)
    assert list(our_record["metadata"]) == list(official_record["metadata"])


@pytest.mark.parametrize("scenario", ["SingleStream", "MultiStream", "Server", "Offline"])
def test_same_accuracy_log(run_both, scenario):
    def entries(folder):
        lines = (folder / "mlperf_log_accuracy.json").read_text().splitlines()
        return sorted(re.sub(r'"seq_id" : \d+|,$', "", line) for line in lines)

    official, ours = run_both(scenario, mode=1, use_token_latencies=1)
    assert len(json.loads((ours / "mlperf_log_accuracy.json").read_text())) == 48
    assert entries(ours) == entries(official)
    assert summary_lines(ours) == summary_lines(official)
