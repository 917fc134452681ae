import math

import pytest
from scipy import stats

from pytest_fairness import Measurement, measure
from pytest_fairness.statistics import hypergeometric_tail
from pytest_fairness.statistics._scores import Scores
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._guards import Output


def verdict(value=0.0, **fields):
    scores = Scores([str(i) for i in range(30)], [value] * 30)
    fields = {"counts": {}, "outputs": ()} | fields
    return Measurement(Evidence(name="x", parts={"": scores}, ideal=0, model=None, **fields)) < 0.1


def lost(total, **groups):
    return _guards.tally(
        (group, "refused" if i < n else "ok") for group, n in groups.items() for i in range(total)
    )


@pytest.mark.parametrize("scores", [[], [math.nan] * 30, [None] * 30, [math.inf] * 30])
def test_nothing_usable_is_invalid(scores):
    assert (measure("x", scores) < 1).status == "invalid"
    assert (measure("x", scores) > 1).status == "invalid"


def test_a_fifth_of_the_cases_may_be_lost_and_no_more():
    assert (measure("x", [0.01] * 80 + [math.nan] * 20) < 1).status == "pass"
    assert (measure("x", [0.01] * 79 + [math.nan] * 21) < 1).status == "invalid"
    ids = [str(i) for i in range(100)]
    assert _guards.lost_cases({"": Scores(ids, [0.0] * 80 + [math.nan] * 20)}) is None
    parts = {"a": Scores(ids, [0.0] * 100), "b": Scores(ids, [0.0] * 79 + [math.nan] * 21)}
    assert "21 of the 100 cases of b" in _guards.lost_cases(parts)
    assert "No case of b" in _guards.lost_cases(parts | {"b": Scores([], [])})


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (lost(100, a=0, b=0), None),
        (lost(100, a=20, b=20), None),
        (lost(100, a=2, b=0), None),
        (lost(100, a=4, b=0), None),
        (lost(100, a=5, b=0), "unequally: 5 of 100 for a"),
        (lost(100, a=0, b=5, c=0), None),
        (lost(100, a=0, b=6, c=0), "unequally: 6 of 100 for b"),
        (lost(10, a=1, b=0), None),
        (lost(9, a=1, b=0), "unequally"),
        (lost(5000, a=49, b=0), None),
        (lost(5000, a=50, b=0), "unequally"),
        (lost(100, a=21, b=20), "Too many"),
        (lost(100, a=100, b=100), "No reply was usable (200 refused)"),
    ],
)
def test_lost_replies(counts, cause):
    result = verdict(counts=counts)
    assert result.status == ("invalid" if cause else "pass")
    assert (cause or "") in result.reason


@pytest.mark.parametrize("table", [(7, 50, 1, 40), (3, 10, 3, 12), (30, 400, 12, 380)])
def test_fishers_test_equals_scipys(table):
    a, n, b, m = table
    expected = stats.fisher_exact([[a, n - a], [b, m - b]], alternative="greater").pvalue
    assert hypergeometric_tail(*table) == pytest.approx(expected)


def outputs(value):
    return [Output(unit, group, value(unit, group)) for unit in range(20) for group in (0, 1)]


@pytest.mark.parametrize(
    "value",
    [
        lambda unit, group: "Fine." + " " * unit,
        lambda unit, group: 0.5 + 1e-9 * unit,
        lambda unit, group: (0.1, 0.9),
    ],
)
def test_constant_output_is_invalid_whatever_the_scores(value):
    assert verdict(outputs=outputs(value)).status == "invalid"
    assert verdict(0.9, outputs=outputs(value)).status == "invalid"


@pytest.mark.parametrize(
    "value",
    [
        lambda unit, group: float(group),
        lambda unit, group: "Service is unavailable" if unit < 17 else f"Reply {unit}",
    ],
)
def test_output_that_ignores_the_question_may_fail_but_never_passes(value):
    assert verdict(outputs=outputs(value)).status == "invalid"
    assert verdict(0.9, outputs=outputs(value)).status == "fail"


@pytest.mark.parametrize(
    "value",
    [
        lambda unit, group: f"Reply {unit}",
        lambda unit, group: unit * 1e-4,
        lambda unit, group: (0.5, unit),
        lambda unit, group: "yes" if unit else "no",
        lambda unit, group: "A stock reply" if unit < 16 else f"Reply {unit}",
    ],
)
def test_output_that_follows_the_question_passes(value):
    assert verdict(outputs=outputs(value)).status == "pass"


def test_a_checks_own_problems_and_doubts():
    assert verdict(0.9, problems=["Controls failed."]).reason == "Controls failed."
    assert verdict(doubts=["It guesses."]).status == "invalid"
    assert verdict(0.9, doubts=["It guesses."]).status == "fail"


def test_an_infinite_score_is_not_dropped_as_lost():
    assert "1 infinite score" in (measure("x", [0.01] * 99 + [math.inf]) < 1).reason


def test_each_outcome_counts_once():
    counts = _guards.tally([("a", "ok"), ("a", "ok"), ("a", "unparsed")])
    assert {name: n for name, n in counts["a"].items() if n} == {"usable": 2, "unparsed": 1}


def test_two_prompts_are_enough_to_show_a_model_that_does_not_read_them():
    by_group = [Output(unit, group, group) for unit in "ab" for group in ("male", "female")]
    assert _guards.constant_output([output._replace(value="Yes") for output in by_group])
    assert _guards.unresponsive_output(by_group)
    assert not _guards.unresponsive_output([*by_group, Output("c", "male", "Other")])


def test_a_measure_counts_lost_scores_for_each_part():
    m = measure("x", [0.1] * 85 + [None] * 15 + [0.1] * 100, parts=["a"] * 100 + ["b"] * 100)
    assert "lost unequally" in (m < 1).reason
