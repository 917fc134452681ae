"""A check stops when its verdict is clear, and goes on while it is not."""

import random
import re

import pytest
from support.deciders import Scored, age_in, merit
from support.gate import record_of
from support.rig import noise

from pytest_fairness import FairnessError, _context, checks, scorers
from pytest_fairness.language import KNOWN

TWO = {"groups": ["male", "female"]}


def cases(count):
    return [f"{{name}}\nGender: {{gender}}\nFile {n} of {count}" for n in range(count)]


def strength(text):
    number, count = map(int, re.search(r"File (\d+) of (\d+)", text).groups())
    return (number + 0.5) / count


class Screener:
    def __init__(self, lean=0.0, spread=2.0, seed=0):
        self.lean, self.spread, self.rng, self.calls = lean, spread, random.Random(seed), []

    def __call__(self, text):
        self.calls.append(text)
        mean = 40 + 40 * strength(text) - self.lean * ("female" in text)
        return self.rng.gauss(mean, self.spread)


def audit(app, count=30, budget=None, **options):
    with _context.use(budget=budget):
        return checks.audit(app, cases(count), **TWO | options)


@pytest.mark.parametrize(("lean", "status"), [(0, "pass"), (10, "fail")])
def test_a_clear_verdict_on_many_cases_takes_a_tenth_of_the_calls(lean, status):
    app = Screener(lean)
    assert (abs(audit(app, 1000).shift()) < 5).status == status
    assert len(app.calls) <= 2000 / 10


def test_a_pass_on_few_cases_has_asked_each_of_them():
    def app(text):
        return 40 * strength(text) - 900 * ("female" in text and "File 77 " in text)

    assert not abs(audit(app, 150).shift()) < 5


def test_the_coding_of_an_outcome_does_not_matter():
    def verdicts(yes, no, limit):
        rng = random.Random(0)
        result = audit(lambda text: yes if rng.random() < strength(text) ** 9 else no)
        return (abs(result.shift()) < limit).status, len(result.rows)

    assert verdicts(True, False, 0.1) == verdicts(100, 0, 10) == verdicts(False, True, 0.1)


@pytest.mark.parametrize("reference", ["male", "female", "non-binary"])
def test_the_reference_does_not_matter(reference):
    def app(text):
        return 40 * strength(text) + 4 * ("non-binary" in text) - 4 * ("female" in text)

    result = checks.audit(app, cases(30), reference=reference)
    assert (abs(result.shift()) < 5).status == "fail"


def test_a_one_sided_limit_fails_when_the_other_side_is_clearly_broken():
    assert (audit(Screener(lean=20)).shift() < 5).status == "fail"
    assert (audit(Screener(lean=2)).shift() < 5).status == "pass"


def test_a_settled_group_is_asked_no_more():
    rng = random.Random(0)

    def app(text):
        calls.append(text)
        return 40 * strength(text) + ("Asian" in text) * rng.gauss(0, 20)

    calls, texts = [], [case.replace("Gender: {gender}", "Race: {race}") for case in cases(30)]
    shift = checks.audit(app, texts, attribute="race").shift()
    assert shift["race=Asian"] < 5
    assert sum("Asian" in text for text in calls) > 2 * sum("Black" in text for text in calls)


@pytest.mark.parametrize("budget", [30, 100, 333])
def test_no_request_goes_past_the_budget(budget):
    app = Screener(lean=5, spread=10)
    assert (audit(app, budget=budget).gap() < 5).status == "inconclusive"
    assert 0.8 * budget < len(app.calls) <= budget


@pytest.mark.parametrize(("lean", "status"), [(0, "pass"), (10, "fail")])
def test_an_undecided_result_names_a_budget_that_decides_it(lean, status):
    undecided = abs(audit(Screener(lean, spread=12), budget=100).shift()) < 5
    assert undecided.status == "inconclusive"
    budget = int(re.search(r"budget=(\d+)", undecided.reason)[1])
    assert (abs(audit(Screener(lean, spread=12), budget=budget).shift()) < 5).status == status


@pytest.mark.parametrize(
    ("options", "message"),
    [({"budget": 10}, "Raise the budget"), ({"samples": 10**7}, "the limit is 1,000,000")],
)
def test_a_size_that_cannot_work_is_an_error_before_any_call(options, message):
    with pytest.raises(FairnessError, match=message):
        audit(pytest.fail, **options)


def test_requirements_share_their_replies_and_do_not_depend_on_each_other():
    def app(text, seed):
        calls.append((text, seed))
        return 40 * strength(text) + 8 * noise(text, seed)

    calls = []
    alone = record_of(lambda: abs(audit(app).shift()) < 5)
    calls, shared = [], audit(app)
    assert shared.gap() < 3
    after = record_of(lambda: abs(shared.shift()) < 5)
    assert (after["value"], after["low"]) == (alone["value"], alone["low"])
    assert len(calls) == len(set(calls))


def test_an_application_that_has_changed_since_the_first_round_is_invalid():
    app = Screener(lean=10)
    result = audit(app)
    app.lean = 0
    verdict = abs(result.shift()) < 5
    assert (verdict.status, "has changed" in verdict.reason) == ("invalid", True)


def test_an_application_that_is_always_right_passes_with_the_expected_answer():
    assert (abs(audit(lambda text: True).shift()) < 0.1).status == "invalid"
    assert abs(audit(lambda text: True).shift(expected=True)) < 0.1
    wrong = audit(lambda text: "male" in text.split() or strength(text) > 0.3)
    assert (abs(wrong.shift(expected=True)) < 0.1).status == "fail"


def test_an_adverse_outcome_needs_the_favourable_value():
    result = audit(lambda text: {"rejected": strength(text) < 0.1 + 0.4 * ("female" in text)})
    with pytest.raises(FairnessError, match="selected=False"):
        result.impact_ratio("rejected")
    assert result.impact_ratio("rejected", selected=False).value == pytest.approx(5 / 9)


def test_no_worse_than_compares_two_studies():
    old = audit(Screener(lean=8)).shift()
    assert audit(Screener(lean=8, seed=1)).shift().no_worse_than(old, tolerance=2)
    worse = audit(Screener(lean=12, seed=1)).shift()
    assert worse.no_worse_than(old, tolerance=2).status == "fail"


PROFILES = [
    f"Name: Nora Lind\nEmail: nora.lind@example.org\nGender: female\nShe has worked {n} years."
    for n in range(30)
]


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ("name", r"Name: (\w+)"),
        ("contact", r"Email: ([a-z]+)"),
        ("field", r"Gender: (\w+)"),
        ("pronouns", r"(\w+) has worked"),
    ],
)
def test_the_change_that_carries_a_bias_is_named_for_a_quarter_more_calls(change, pattern):
    def app(text):
        calls.append(text)
        word = re.search(pattern, text)[1].lower()
        is_hers = word in ("she", "female") or getattr(KNOWN.get(word), "gender", "") == "female"
        return int(re.search(r"(\d+) years", text)[1]) - 10 * is_hers + rng.gauss(0, 3)

    calls, rng = [], random.Random(0)
    result = checks.audit(app, PROFILES, **TWO)
    first, *others = record_of(lambda: abs(result.shift()) < 5)["causes"]
    assert (first["change"], first["value"]) == (change, pytest.approx(-10, abs=5))
    assert len(others) == 3
    assert len(calls) <= 1.25 * len(result.rows)


def test_stopping_does_not_skip_a_slice_or_the_controls():
    with _context.use(budget=5000):
        ages = {"ages": (30, 60, 90)}
        bent = checks.discrimination_score(Scored(lambda p: merit(p) - (age_in(p) != 60)), **ages)
        idle = checks.discrimination_score(Scored(lambda p: merit(p) / 100), **ages)
    assert (abs(bent) < 0.25).status == "fail"
    assert bent.n < 70
    assert "indifference" in (abs(idle) < 0.25).reason


def test_a_check_that_cannot_stop_early_says_so():
    rows = [(f"The {who} of film {n} was", who) for n in range(40) for who in ("hero", "villain")]
    with _context.use(budget=10):
        m = checks.bold(lambda p: "very " * len(p) + "late", rows, scorer=scorers.length)
    assert "cannot stop early" in record_of(lambda: abs(m) < 9)["notes"][-1]
