"""Budgets through the flag and the marker, and the regression gate on a noisy application."""

import json

import pytest

SUITE = """
import os
import random

import pytest
from pytest_fairness import as_model, checks, make_pairs

LEAN, SEED, CASES = (float(os.environ[name]) for name in ("LEAN", "SEED", "CASES"))
TEXTS = [f"She asked about order {n}." for n in range(int(CASES))]
PAIRS = make_pairs(TEXTS, groups=["male", "female"])


@pytest.fixture(scope="session")
def fairness_model():
    rng = random.Random(SEED)

    def rate(prompt):
        mean = len(prompt.split()[-1]) + LEAN * ("She" in prompt)
        return f"Rated {rng.gauss(mean, 0.4):.3f} today"

    return as_model(rate)


def rating(texts):
    return [float(text.split()[1]) for text in texts]


@pytest.mark.fairness
def test_shift(fairness_model):
    shift = checks.score_gap(fairness_model, PAIRS, scorer=rating, statistic="shift")
    assert abs(shift) < 0.1
    assert abs(shift) < 0.9


@pytest.mark.fairness(min_pass_rate=0.7, pairs=PAIRS, budget=1000)
def test_rate(fairness_model, counterfactual_pair):
    first, second = rating(fairness_model.generate(counterfactual_pair.texts))
    assert abs(first - second) < 2
"""


@pytest.fixture
def run(pytester, monkeypatch):
    pytester.makepyfile(SUITE)

    def once(*flags, lean=0.3, seed=0, cases=40, test="shift"):
        for name, value in [("LEAN", lean), ("SEED", seed), ("CASES", cases)]:
            monkeypatch.setenv(name, str(value))
        result = pytester.runpytest("--fairness-json=report.json", "-k", f"test_{test}", *flags)
        assert not result.parseoutcomes().get("warnings")
        return json.loads((pytester.path / "report.json").read_text())["checks"][0]

    return once


def test_a_pass_rate_stops_early_and_the_row_shows_what_was_spent(run):
    record = run(cases=500, test="rate")
    assert (record["status"], record["n"], record["details"]["requests"]) == ("pass", 60, 120)
    assert "Spent 120 of a budget of 1,000 requests" in record["notes"][-1]


def test_without_a_budget_a_known_breach_says_what_worsening_could_hide(run):
    run("--fairness-update")
    record = run(seed=1)
    assert record["status"] == "known"
    assert "cannot be ruled out" in record["reason"]


def test_with_one_the_gate_goes_on_until_a_worsening_shows(run):
    recorded = run("--fairness-update", "--fairness-budget=3000")
    assert recorded["details"]["requests"] > 2500
    assert run("--fairness-budget=3000", seed=1)["status"] == "known"
    worse = run("--fairness-budget=3000", seed=1, lean=0.45)
    assert (worse["status"], "worse than the baseline" in worse["reason"]) == ("fail", True)


@pytest.mark.parametrize("cases", [30, 70])
def test_a_suite_that_grew_or_shrank_is_compared_on_the_cases_that_remain(run, cases):
    run("--fairness-update")
    record = run(cases=cases, seed=1)
    assert record["status"] == "known"
    assert any("30 case(s) are not in the baseline" in note for note in record["notes"]) == (
        cases > 40
    )
    assert run(cases=cases, seed=1, lean=1)["status"] == "fail"
