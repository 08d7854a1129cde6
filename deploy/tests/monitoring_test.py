"""Runs the alerts and the dashboard's queries in a Prometheus that scrapes two replicas."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from deploy.tests.programs import CHART, PROGRAMS, free_ports, render, wait_until
from tests.support import checkpoints
from tests.support.server import Process, Server, serve

ALERTS = CHART / "monitoring/alerts.yaml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((CHART / "monitoring/dashboard.json").read_text())
VARIABLES = {"$model": ".+", "$instance": ".+", "$__rate_interval": "5m"}


def relabelings_for_vllm_names():
    """The PodMonitor's, spelt as the operator would hand them to Prometheus."""
    values = {"monitoring": {"podMonitor": True}, "inferenceExtension": {"enabled": True}}
    (endpoint,) = render(values)["PodMonitor"]["spec"]["podMetricsEndpoints"]
    return [
        {key.replace("Label", "_label"): value for key, value in rule.items()}
        for rule in endpoint["metricRelabelings"]
    ]


class Prometheus(Server):
    def get(self, path, **parameters):
        status, text = self.request(f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """One replica has Tenon's names for its metrics, and the other vLLM's."""
    folder = tmp_path_factory.mktemp("prometheus")
    model = checkpoints.write_llama("tiny", folder / "model")
    with ExitStack() as stack:
        flags = ["--device=cpu", "--threads=1"]
        replicas = [
            stack.enter_context(serve(model, *flags, *more))
            for more in ([], ["--vllm-metric-names"])
        ]
        job = {
            "job_name": "tenon",
            "static_configs": [{"targets": [r.url.removeprefix("http://") for r in replicas]}],
            "metric_relabel_configs": relabelings_for_vllm_names(),
        }
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [job],
        }
        (folder / "prometheus.yaml").write_text(json.dumps(configuration))
        (port,) = free_ports(1)
        process = stack.enter_context(
            Process(
                PROGRAMS / "prometheus",
                f"--config.file={folder}/prometheus.yaml",
                f"--storage.tsdb.path={folder}/data",
                f"--web.listen-address=127.0.0.1:{port}",
            )
        )
        server = Prometheus(f"http://127.0.0.1:{port}", "", {"prometheus": process})
        wait_until(lambda: server.request("/-/ready")[0] == 200, process)

        def both_have_rates():
            for replica in replicas:
                replica.complete(prompt=list(range(40)), max_tokens=4, ignore_eos=True)
            return len(server.query("rate(tenon_prefix_cache_hits_total[5m]) > 0")) == 2

        wait_until(both_have_rates, process)
        yield server


def check_names(prometheus, expression):
    """Each series in the expression, and each label value that it picks, exists for both."""
    selectors = re.findall(r"\b((?:tenon_\w+|up)\b)({.*?})?", expression)
    assert selectors
    for name, labels in selectors:
        series = [each["metric"] for each in prometheus.query(name + labels)]
        assert len({each["instance"] for each in series}) == 2, name + labels
        for label, values in re.findall(r'(\w+)=~?"([\w|]+)"', labels):
            assert {each[label] for each in series} == set(values.split("|"))


def with_variables(expression):
    for name, value in VARIABLES.items():
        expression = expression.replace(name, value)
    return expression


def test_vllm_names_are_turned_back_into_ours(prometheus):
    by_replica = {}
    for each in prometheus.query('{job="tenon"}'):
        labels = each["metric"]
        by_replica.setdefault(labels.pop("instance"), set()).add(frozenset(labels.items()))
    ours, theirs = by_replica.values()
    assert ours == theirs


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_panel_has_data(prometheus, panel):
    for target in panel["targets"]:
        expression = with_variables(target["expr"])
        check_names(prometheus, expression)
        results = prometheus.query(expression)
        assert results
        for result in results:
            assert float(result["value"][1]) >= 0  # Which NaN is not.
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(result["metric"])


def test_dashboard_variables_have_values(prometheus):
    queries = [v["query"] for v in DASHBOARD["templating"]["list"] if v["type"] == "query"]
    counts = {}
    for query in queries:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        match = {"match[]": with_variables(selector)}
        counts[label] = len(prometheus.get(f"label/{label}/values", **match))
    assert counts == {"model_name": 1, "instance": 2}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_alert_runs_and_is_quiet(prometheus, rule):
    check_names(prometheus, rule["expr"])
    assert prometheus.query(rule["expr"]) == []

    def health():
        (group,) = prometheus.get("rules")["groups"]
        return next(each["health"] for each in group["rules"] if each["name"] == rule["alert"])

    wait_until(lambda: health() != "unknown", prometheus.processes["prometheus"])
    assert health() == "ok"


@pytest.mark.skipif(not shutil.which("promtool"), reason="no promtool, which conda-forge lacks")
def test_each_alert_fires_on_its_fault():
    cases = Path(__file__).with_name("alert_cases.yaml")
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == {r["alert"] for r in RULES}
    subprocess.check_call(["promtool", "check", "rules", ALERTS])
    subprocess.check_call(["promtool", "test", "rules", cases])
