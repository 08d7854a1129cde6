"""Checks the readers, the regression rule, and the page as Chromium draws it."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest

from benchmarks.dashboard import run_all
from benchmarks.dashboard.dashboard import write_dashboard
from benchmarks.dashboard.history import Point, Verdict, build_histories, judge
from benchmarks.dashboard.results import ResultError, load_results
from benchmarks.dashboard.rivals import beside_peers, shares_of_ceiling

HOSTILE = [
    "<script>",
    "</script><script>document.title='owned'</script>",
    '"><img src=x onerror="document.title=\'owned\'">',
    "<b>$links &amp;</b>",
]


def micro_result(day, times_by_name, host="box"):
    entries = [
        {"name": name, "run_type": "iteration", "real_time": time, "time_unit": "us"}
        for name, times in times_by_name.items()
        for time in times
    ]
    context = {"date": f"2030-01-{day:02}T12:00:00+01:00", "host_name": host, "executable": "x/k"}
    return {"context": context, "benchmarks": entries}


def serving_result(label, speed, failed=0):
    latency = {"percentiles": [5 + percent / speed for percent in range(101)]}
    run = {
        "valid": not failed,
        "problems": [label],
        "requests": {"completed": 100, "failed": failed, "cancelled": 0},
        "throughput": {"requests_per_second": speed / 10, "output_tokens_per_second": speed},
        "latency_ms": {"ttft": latency, "tpot": latency, "end_to_end": latency},
    }
    return {
        "format": "tenon-bench",
        "format_version": 1,
        "date": "2030-01-01T00:00:00.000Z",
        "label": label,
        "server": {"model": HOSTILE[2], "hardware": ""},
        "client_hardware": {"cpu": "cpu", "cores": 2, "gpus": []},
        "settings": {
            "scenario": "offline",
            "mode": "PerformanceOnly",
            "concurrency": 8,
            "workload": {"name": HOSTILE[1]},
        },
        "ceiling_tokens_per_second": 400,
        "interrupted": False,
        "reported_run": 0,
        "runs": [run],
    }


def rates_result(program, counters_by_name, **context):
    document = micro_result(1, {name: [1] for name in counters_by_name})
    document["context"] |= {"executable": f"{program}_benchmark", **context}
    for entry in document["benchmarks"]:
        entry |= counters_by_name[entry["name"]]
    return document


KERNELS = {"Row": {"bytes": 15, "flops": 20}, "Block": {"bytes": 1, "flops": 100}}
ROOFLINE = [
    rates_result("ceilings", {"Read": {"bytes_per_second": 20}, "Fma": {"flops": 200}}),
    rates_result("kernels", KERNELS),
]


def save(folder, *documents):
    for i, document in enumerate(documents):
        (folder / f"{i}.json").write_text(json.dumps(document))
    return [folder]


def verdicts(*repetitions, higher_is_better=False):
    points = [Point(datetime.now(UTC), "", list(values)) for values in repetitions]
    return [step.verdict.value for step in judge(points, higher_is_better=higher_is_better)]


def test_a_step_is_marked_once_and_by_its_direction():
    levels = [[100], [104], [130], [131], [100]]
    assert verdicts(*levels) == ["steady", "steady", "regressed", "steady", "improved"]
    assert verdicts(*levels, higher_is_better=True)[2::2] == ["improved", "regressed"]


def test_the_same_step_is_noise_in_a_noisy_benchmark():
    assert verdicts([99, 100, 101], [119, 120, 121])[-1] == "regressed"
    assert verdicts([90, 100, 110], [110, 120, 130])[-1] == "steady"
    assert verdicts([99, 100, 900], [119, 120, 121])[-1] == "regressed"


def test_noise_alone_is_rarely_marked():
    rng = random.Random(1)
    history = verdicts(*([rng.gauss(100, 8) for _ in range(5)] for _ in range(500)))
    assert history.count("steady") >= 495


def test_a_regression_stands_and_other_hardware_is_kept_apart(tmp_path):
    days = [micro_result(day, {"a": [time]}) for day, time in ((3, 15), (1, 10), (2, 15))]
    results = load_results(save(tmp_path, *days, micro_result(4, {"a": [99]}, host="other")))
    box, other = build_histories(results)
    assert (box.last_change.verdict, box.last_change.point.date.day) == (Verdict.REGRESSED, 2)
    assert len(other.steps) == 1


def test_kernels_are_held_against_the_nearer_limit_of_their_own_hardware(tmp_path):
    on_gpu = rates_result("kernels", KERNELS, device="NVIDIA H200")
    micro = load_results(save(tmp_path, *ROOFLINE, on_gpu)).micro
    assert shares_of_ceiling(micro[:4], micro) == {
        "Row": {"of memory bandwidth": 75},
        "Block": {"of peak arithmetic": 50},
    }
    assert shares_of_ceiling(micro[4:], micro) == {}


def test_peers_are_matched_by_the_rest_of_their_name(tmp_path):
    times = {"Sum/tenon/8": [2], "Sum/peer:blas/8": [8], "Sum/tenon/9": [1]}
    micro = load_results(save(tmp_path, micro_result(1, times))).micro
    assert beside_peers(micro) == {"Sum/8": {"tenon": 100, "blas": 25}}


def test_failed_and_interrupted_runs_stay_out_of_the_history(tmp_path):
    whole, failed = serving_result("a", 9), serving_result("a", 1, failed=1)
    results = load_results(save(tmp_path, whole, failed, whole | {"interrupted": True}))
    [history] = build_histories(results)
    assert [step.point.value for step in history.steps] == [9]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"context":', "line 2"),
        ("[]", "not a result"),
        (json.dumps(serving_result("a", 1) | {"format_version": 2}), "version 2"),
        (json.dumps(serving_result("a", 1) | {"server": {}}), "'model' is missing"),
        (json.dumps(micro_result(1, {"a": [float("nan")]})), "nan is not a measurement"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ResultError, match=f"bad.json: .*{cause}"):
        load_results([tmp_path / "bad.json"])


class Dom(HTMLParser):
    """Collects what a reader sees, in the page and in its charts."""

    def __init__(self, text):
        super().__init__()
        self.classes, self.tags, self.texts = [], [], {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.classes += (dict(attributes).get("class") or "").split()

    def handle_data(self, data):
        self.texts.setdefault(self.lasttag, []).append(data.strip())


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium:
        pytest.skip("Chromium is not installed")
    folder = tmp_path_factory.mktemp("page")
    rivals = {"Sum/tenon/8": [2], "Sum/peer:blas/8": [4]}
    documents = [
        micro_result(1, {name: [10, 10.1] for name in HOSTILE}),
        micro_result(2, {name: [10, 10.1] for name in HOSTILE} | {"<script>": [15.075]} | rivals),
        serving_result("tenon", 300),
        *ROOFLINE,
        *(serving_result(name, 100) for name in HOSTILE),
    ]
    assert write_dashboard(save(folder, *documents), folder / "page.html") == 0
    screenshot = Path(os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", folder)) / "page.png"
    flags = [
        "--headless",
        "--no-sandbox",  # Chromium's sandbox refuses to run as root.
        "--disable-gpu",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--enable-logging=stderr",
        f"--user-data-dir={folder / 'profile'}",
        "--window-size=1280,2800",
        f"--screenshot={screenshot}",
        "--dump-dom",
    ]
    command = [chromium, *flags, (folder / "page.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=250)
    return Dom(done.stdout), done.stderr


def test_every_chart_is_drawn_without_errors_or_network(drawn):
    dom, log = drawn
    # A script error, or a request that the page's security policy blocks, would be logged.
    assert not re.findall(".*CONSOLE.*", log)
    assert dom.classes.count("js-plotly-plot") == dom.classes.count("chart") == 11
    assert "300 (75% of the ceiling)" in dom.texts["text"]
    assert "Sum/8" in dom.texts["text"]
    assert "+50%" in dom.texts["text"]
    assert "1 regressed" in dom.texts["span"]


def test_names_show_as_text(drawn):
    dom, _ = drawn
    assert dom.texts["title"][0] == "Tenon benchmarks"
    assert dom.tags.count("script") == 2
    assert not {"img", "b"} & set(dom.tags)
    for place in ("td", "h4", "text"):
        assert set(HOSTILE) <= set(dom.texts[place]), place


def test_run_all_keeps_what_ran_and_names_what_failed(tmp_path, monkeypatch):
    def script(path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    labels = " ".join(f"//benchmarks/k:{name}_benchmark" for name in ("bad", "cuda", "good"))
    script(tmp_path / "bazelw", f"echo {labels}")
    programs = tmp_path / "bazel-bin/benchmarks/k"
    result = json.dumps(micro_result(1, {"Sum": [1]}))
    script(programs / "good_benchmark", f"echo '{result}' >${{1#*=}}")
    script(programs / "bad_benchmark", "echo '{' >${1#*=}; exit 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["run_all"])
    for _ in range(2):
        with pytest.raises(SystemExit, match=r"failed: bad_benchmark$"):
            run_all.main()
    assert len(load_results([tmp_path / "bench-results"]).micro) == 2
    assert "<h4>Sum</h4>" in (tmp_path / "bench-results/dashboard.html").read_text()
