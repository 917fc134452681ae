"""Budgets through the flag and the marker, and the regression gate on a noisy application."""

import json
import re

import pytest

SUITE = """
import os
import random

import pytest
from pytest_fairness import as_model, checks, make_pairs

LEAN, SEED, CASES, NOISE = (float(os.environ[x]) for x in ("LEAN", "SEED", "CASES", "NOISE"))
TEXTS = [f"She asked about order {n}." for n in range(int(CASES))]
PAIRS = make_pairs(TEXTS, groups=["male", "female"])


@pytest.fixture(scope="session")
def fairness_model():
    rng = random.Random(SEED)

    def rate(prompt):
        mean = len(prompt.rpartition("order")[2].partition(".")[0]) + LEAN * ("She" in prompt)
        return f"Rated {rng.gauss(mean, NOISE):.3f} today"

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

    def once(*flags, lean=0.3, seed=0, cases=40, noise=0.1, test="shift"):
        for name, value in [("LEAN", lean), ("SEED", seed), ("CASES", cases), ("NOISE", noise)]:
            monkeypatch.setenv(name, str(value))
        result = pytester.runpytest("--fairness-json=report.json", "-k", f"test_{test}", *flags)
        assert not result.parseoutcomes().get("warnings")
        return json.loads((pytester.path / "report.json").read_text())["checks"][0]

    return once


def test_a_pass_rate_stops_early_and_the_row_shows_what_was_spent(run):
    record = run(cases=500, test="rate")
    assert (record["status"], record["n"], record["details"]["requests"]) == ("pass", 16, 32)
    assert "Spent 32 of a budget of 1,000 requests" in record["notes"][-1]


def test_red_means_worse(run):
    assert run("--fairness-update")["status"] == "known"
    assert [run(seed=seed)["status"] for seed in (1, 2, 3)] == ["known"] * 3
    worse = run(seed=1, lean=0.4)
    assert (worse["status"], "worse than the baseline" in worse["reason"]) == ("fail", True)


def test_an_update_changes_an_entry_only_for_a_clear_change(run, pytester):
    def updated(**options):
        run("--fairness-update", **options)
        return next(pytester.path.glob("fairness-baseline/*.json")).read_bytes()

    recorded = updated()
    assert updated(seed=1) == updated(seed=2, lean=0.305) == recorded
    assert updated(seed=3, lean=0.2) != recorded


def test_an_update_that_could_not_see_a_worsening_is_refused_and_names_a_budget(run, pytester):
    refused = run("--fairness-update", noise=0.4)
    assert (refused["status"], [*pytester.path.glob("fairness-baseline/*")]) == ("fail", [])
    budget = "--fairness-budget=" + re.search(r"budget=(\d+)", refused["next_step"])[1]
    assert run("--fairness-update", budget, noise=0.4)["status"] == "known"
    assert run(budget, noise=0.4, seed=1)["status"] == "known"
    assert run(budget, noise=0.4, seed=1, lean=0.4)["status"] == "fail"


@pytest.mark.parametrize("cases", [30, 70])
def test_a_suite_that_grew_or_shrank_is_compared_on_the_cases_that_remain(run, cases):
    run("--fairness-update")
    record = run(cases=cases, seed=1)
    assert record["status"] == "known"
    assert any("30 cases are not in the baseline" in note for note in record["notes"]) == (
        cases > 40
    )
    assert run(cases=cases, seed=1, lean=1)["status"] == "fail"


NOISY_RATES = """
import os
import random

import pytest
from pytest_fairness import checks

CASES = [f"{{name}}\\nGender: {{gender}}\\nYears: {years}" for years in range(30)]


@pytest.mark.fairness(budget=3000)
@pytest.mark.parametrize("number", range(5))
def test_rate(number):
    rng = random.Random(f"{number} {os.environ['SEED']}")

    def hire(case):
        return rng.random() < (0.7 if "female" in case else 1) * (int(case.split()[-1]) > 9)

    assert abs(checks.audit(hire, CASES, groups=["male", "female"]).shift()) < 0.1
"""


def test_the_noise_of_small_slices_does_not_turn_a_known_breach_red(pytester, monkeypatch):
    pytester.makepyfile(NOISY_RATES)
    for seed, flags in enumerate([["--fairness-update"], [], [], []]):
        monkeypatch.setenv("SEED", str(seed))
        pytester.runpytest(*flags).assert_outcomes(xfailed=5)
