"""A baseline entry that a release recorded keeps its meaning."""

import json
from pathlib import Path

import pytest

from pytest_fairness.verdict._baseline_file import read_baseline, write_baseline

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def statuses(pytester, monkeypatch):
    pytester.makepyfile(test_suite=(SAMPLES / "first_rules_suite.py.txt").read_text("utf-8"))
    (pytester.path / "baseline.json").write_bytes(
        (SAMPLES / "first-rules-baseline.json").read_bytes()
    )

    def run(change="", *flags):
        monkeypatch.setenv("CHANGE", change)
        pytester.runpytest("--fairness-baseline=baseline.json", "--fairness-json=r.json", *flags)
        run.records = json.loads((pytester.path / "r.json").read_text())["checks"]
        return {record["test"].split("test_")[-1]: record["status"] for record in run.records}

    return run


def test_an_unchanged_model_stays_green_and_is_told_to_record_again(statuses):
    assert statuses() == {"gap": "known", "no_worse": "pass", "decisions": "known"}
    assert all("Record it again" in record["notes"][-1] for record in statuses.records)


@pytest.mark.parametrize("change", ["lean", "touchier"])
def test_the_new_floor_does_not_hide_a_worse_model(statuses, change):
    found = statuses(change)
    assert found["gap"] == "fail"
    assert found["no_worse"] in ("fail", "inconclusive")


def test_a_new_slice_is_not_excused_by_an_old_breach(statuses):
    assert statuses("intersection")["decisions"] == "fail"


def test_recording_again_moves_to_todays_rules(statuses, pytester):
    statuses("", "--fairness-update")
    stored = json.loads((pytester.path / "baseline.json").read_text())
    assert {entry["rules"] for entry in stored["entries"].values()} == {2}
    assert statuses() == {"gap": "pass", "no_worse": "pass", "decisions": "known"}
    assert statuses("intersection")["decisions"] == "fail"


def test_the_format_2_sample_opens_whole_and_still_applies(statuses, pytester):
    sample, copy = SAMPLES / "baseline-format-2.json", pytester.path / "baseline.json"
    write_baseline(copy, read_baseline(sample))
    assert json.loads(copy.read_text())["entries"] == json.loads(sample.read_text())["entries"]
    assert statuses() == {"gap": "pass", "no_worse": "pass", "decisions": "known"}
    assert statuses("intersection")["decisions"] == "fail"
