"""What a release recorded opens whole, and keeps its meaning."""

import json
from pathlib import Path

import pytest

from pytest_fairness.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
pytestmark = pytest.mark.parametrize("format", [1, 2, 3])


@pytest.fixture
def stored(pytester, format):
    pytester.makepyfile(test_suite=(SAMPLES / "suite.py.txt").read_text("utf-8"))
    path = pytester.path / "baseline.json"
    path.write_bytes((SAMPLES / f"suite-baseline-{format}.json").read_bytes())
    return path


@pytest.fixture
def run(pytester, monkeypatch, stored):
    """Gives the record of each test that the sample has an entry for."""
    recorded = {key.split("::")[1] for key in json.loads(stored.read_text())["entries"]}

    def once(change="", *flags):
        monkeypatch.setenv("CHANGE", change)
        pytester.runpytest("--fairness-baseline=baseline.json", "--fairness-json=r.json", *flags)
        records = json.loads((pytester.path / "r.json").read_text())["checks"]
        named = {record["test"].partition("::")[2]: record for record in records}
        return {name: record for name, record in named.items() if name in recorded}

    return once


def test_an_unchanged_model_stays_green_but_for_a_gap_that_was_corrected(run, format):
    records = run()
    red = {name for name, record in records.items() if not record["held"]}
    assert red == (set() if format == 3 else {"test_gap"})
    if red:
        assert (
            "pytest test_suite.py::test_gap --fairness-update" in records["test_gap"]["next_step"]
        )


def test_a_worse_model_is_red(run):
    held = {name for name, record in run("lean").items() if record["held"]}
    assert held == {"test_decisions"}


def test_a_new_slice_is_not_excused_by_an_old_breach(run):
    assert run("intersection", "-k", "decisions")["test_decisions"]["status"] == "fail"


def test_recording_one_entry_again_keeps_all_that_the_others_hold(run, stored):
    before = json.loads(stored.read_text())["entries"]
    run("", "--fairness-update", "-k", "test_gap")
    assert run("", "-k", "test_gap")["test_gap"]["status"] == "known"
    after = json.loads(stored.read_text())["entries"]
    assert after.keys() == before.keys()
    for key in (key for key in before if "test_gap" not in key):
        for field in ("accepted", "cases", "model", "settings"):
            assert after[key][field] == before[key][field]
        for kind in ("parts", "slices"):
            for name, part in before[key].get(kind, {}).items():
                assert after[key][kind][name].items() >= part.items()


def test_a_report_opens_whole(format, tmp_path, capsys):
    sample, page = SAMPLES / f"suite-report-{format}.json", tmp_path / "report.html"
    assert main(["report", str(sample), "--html", str(page)]) == main(["report", str(sample)]) == 0
    for shown in (page.read_text("utf-8"), capsys.readouterr().out):
        for record in json.loads(sample.read_text())["checks"]:
            assert record["test"].partition("::")[2] in shown
