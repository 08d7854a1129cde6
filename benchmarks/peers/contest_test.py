"""Checks who is measured and how it is reported, with engines whose rates are given."""

from pathlib import Path

import pytest

from benchmarks.dashboard.page import render
from benchmarks.dashboard.results import load_results
from benchmarks.dashboard.rivals import beside_peers
from benchmarks.peers.contest import Contest
from benchmarks.peers.report import Row

DECODE = Row("Decode", "tiny", "tokens/s")


@pytest.fixture
def report(monkeypatch):
    def rate(engine):
        return float(engine)

    monkeypatch.setattr("benchmarks.peers.contest.PAUSE_SECONDS", 0)
    contest = Contest(Path(), Path(), None, peers=[], threads=1, rounds=3)
    engines = {"tenon": 60, "a f16": 50, "a bf16": 30, "b": 40, "c": 10, "d": "broken"}
    contest.run(DECODE, engines, trial=rate, measure=rate)
    for contender, size in (("tenon", 300), ("a f16", 400), ("a bf16", 500)):
        contest.report.add(Row("PeakResident", "tiny", "MiB"), contender, size)
    return contest.report


def test_only_close_peers_in_their_best_settings_are_repeated(report):
    rounds = {name: len(figures) for name, figures in report.figures[DECODE].items()}
    assert rounds == {"tenon": 3, "a f16": 3, "b": 3, "c": 1}


def test_table_compares_with_the_best_peer_and_names_the_absent(report):
    table = report.table()
    assert "| a f16: 50 (50 to 50) | 1.20 |" in table
    assert "| a f16: 400 (400 to 400) | 0.75 |" in table
    assert "d in Decode, tiny did not run: could not convert" in table


def test_dashboard_reads_the_results(report, tmp_path):
    report.write(tmp_path / "peers.json", "a CPU")
    results = load_results([tmp_path])
    assert beside_peers(results.micro) == {
        "Decode/tiny": pytest.approx({"tenon": 100, "a f16": 250 / 3, "b": 200 / 3, "c": 50 / 3})
    }
    page = render(results)
    assert "300 MiB" in page
    assert "could not convert" in page
