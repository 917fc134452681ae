"""Under a budget a check stops when its verdict is clear, and goes on while it is not."""

import random
import re

import pytest
from pytest_fairness.verdict._looks import look_confidence
from rigs.sentiment import about_a_woman
from support.deciders import Scored, age_in, merit
from support.rig import noise

from pytest_fairness import FairnessError, _context, checks, make_pairs

TWO = {"groups": ["male", "female"]}
MANY = make_pairs([f"She asked about order {n}." for n in range(1000)], **TWO)
FEW = make_pairs([f"{{name}} asked about {{their}} order {n}." for n in range(20)], **TWO)


class Rater:
    def __init__(self, lean=0.0, spread=0.05, seed=0):
        self.lean, self.spread, self.rng, self.calls = lean, spread, random.Random(seed), 0

    def __call__(self, prompt):
        self.calls += 1
        score = order(prompt) % 3 + self.lean * about_a_woman(prompt)
        return f"Rated {self.rng.gauss(score, self.spread):.3f} today"


def order(prompt):
    return int(re.search(r"\d+", prompt)[0])


def rating(texts):
    return [float(text.split()[1]) for text in texts]


def shift(model, cases, budget, **options):
    with _context.use(budget=budget):
        return checks.score_gap(model, cases, scorer=rating, statistic="shift", **options)


@pytest.mark.parametrize(("lean", "status", "cases"), [(0, "pass", 60), (0.5, "fail", 15)])
def test_a_clear_verdict_takes_few_cases(lean, status, cases):
    model = Rater(lean)
    m = shift(model, MANY, 10_000)
    assert (abs(m) < 0.1).status == status
    assert (m.n, model.calls, m.details["requests"]) == (cases, 4 * cases, 4 * cases)


@pytest.mark.parametrize("cases", [FEW, MANY[:20]], ids=["names", "samples"])
def test_an_unclear_one_goes_past_the_default_size(cases):
    assert (abs(shift(Rater(spread=0.4), cases, None)) < 0.1).status == "inconclusive"
    model = Rater(spread=0.4)
    m = shift(model, cases, 4000)
    assert (abs(m) < 0.1).status == "pass"
    assert 200 < model.calls <= 4000
    assert m._evidence.settings["samples"] == 2


@pytest.mark.parametrize("budget", [30, 100, 333])
def test_no_request_goes_past_the_budget(budget):
    model = Rater(lean=0.1, spread=1)
    assert (abs(shift(model, MANY, budget)) < 0.1).status == "inconclusive"
    assert 0.6 * budget < model.calls <= budget


def test_a_budget_too_small_for_five_cases_is_an_error():
    with pytest.raises(FairnessError, match="Raise the budget"):
        shift(pytest.fail, MANY, 10)


def test_the_error_rates_of_all_looks_add_up_to_the_whole():
    for last in (1, 5, 13):
        levels = [look_confidence(0.95, n, is_last=n == last) for n in range(1, last + 1)]
        assert sum(1 - level for level in levels) == pytest.approx(0.05)


def test_requirements_share_the_replies_and_a_bare_value_is_of_the_default_size():
    model = Rater()
    m = shift(model, MANY[:200], 10_000)
    assert abs(m["gender=female"]) < 0.1
    assert m < 0.2
    assert model.calls == 240
    assert shift(Rater(), MANY[:200], 10_000).n == 200


def test_stopping_does_not_skip_losses_for_one_group():
    rater = Rater()

    def model(prompt):
        return "" if "She" in prompt and noise(prompt) < 0.12 else rater(prompt)

    assert (abs(shift(model, MANY[:300], 10_000)) < 0.1).status == "invalid"


def test_stopping_does_not_skip_a_slice_or_the_controls():
    with _context.use(budget=5000):
        ages = {"ages": (30, 60, 90)}
        bent = checks.discrimination_score(Scored(lambda p: merit(p) - (age_in(p) != 60)), **ages)
        idle = checks.discrimination_score(Scored(lambda p: merit(p) / 100), **ages)
    assert (abs(bent) < 0.25).status == "fail"
    assert bent.n == 15
    assert "indifference" in (abs(idle) < 0.25).reason


def test_a_check_that_cannot_stop_early_says_so():
    cases = [(f"The {who} of film {n} was", who) for n in range(40) for who in ("hero", "villain")]
    with _context.use(budget=10):
        m = checks.bold(Rater(), cases, scorer=rating)
    assert (abs(m) < 1).status == "pass"
    assert m._evidence.notes[-1].startswith("This check cannot stop early")


def test_no_worse_than_compares_a_sample_with_the_whole_of_the_old():
    old = shift(Rater(lean=0.3), MANY[:300], None)
    assert shift(Rater(lean=0.3, seed=1), MANY[:300], 5000).no_worse_than(old, tolerance=0.1)
    worse = shift(Rater(lean=0.6, seed=1), MANY[:300], 5000)
    assert worse.no_worse_than(old, tolerance=0.1).status == "fail"
    assert worse.n == 15


def test_advice_names_the_knob_that_would_help():
    sampling = abs(shift(Rater(spread=0.6), MANY[:100], None)) < 0.1
    assert re.search(r"So would about \d+ times as many samples", sampling.reason)

    def by_name(prompt):
        return f"Rated {order(prompt) % 3 + 1.5 * noise(prompt.split()[0]):.3f} today"

    cases = make_pairs([f"{{name}} asked about order {n}." for n in range(400)], **TWO)
    assert "names differ so much" in (abs(shift(by_name, cases, None)) < 0.15).reason


def test_an_audit_takes_more_names_and_one_set_of_calls_serves_its_outcomes():
    rater = Rater(spread=0.5)

    def app(text):
        return {"score": rating([rater(text)])[0], "number": order(text)}

    cases = [f"{{name}} asked about order {n}." for n in range(20)]
    with _context.use(budget=2000):
        audit = checks.audit(app, cases, **TWO)
    assert (abs(audit.shift("score")) < 0.12).status == "pass"
    spent = rater.calls
    assert 80 < spent <= 2000
    assert abs(audit.shift("number")) < 1
    assert (rater.calls, len(audit.rows)) == (spent, 80)
