import math
import re
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from scipy import stats

from pytest_fairness import FairnessError, Measurement, measure
from pytest_fairness.statistics._scores import Scores
from pytest_fairness.verdict import Metrics
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._rules import Form, Limit

SHAPE = np.linspace(-1, 1, 20)
SHAPE /= stats.sem(SHAPE) * stats.t.ppf(0.975, 19)


def around(value, half_width=0.1):
    return measure("x", value + half_width * SHAPE)


def in_parts(half_width=0.1, **values):
    scores = np.concatenate([value + half_width * SHAPE for value in values.values()])
    return measure("x", scores, parts=np.repeat([f"g={name}" for name in values], 20))


@pytest.mark.parametrize(
    ("value", "require", "status"),
    [
        (0.3, lambda m: m < 0.41, "pass"),
        (0.3, lambda m: m < 0.39, "inconclusive"),
        (0.3, lambda m: m <= 0.21, "inconclusive"),
        (0.3, lambda m: m <= 0.19, "fail"),
        (0.3, lambda m: m > 0.19, "pass"),
        (0.3, lambda m: m >= 0.21, "inconclusive"),
        (0.3, lambda m: m >= 0.41, "fail"),
        (-0.3, lambda m: m < 0.1, "pass"),
        (-0.3, lambda m: abs(m) < 0.1, "fail"),
        (-0.3, lambda m: abs(m) < 0.39, "inconclusive"),
        (-0.3, lambda m: abs(m) < 0.41, "pass"),
        (0.0, lambda m: abs(m) < 0.05, "inconclusive"),
        (0.0, lambda m: abs(m) > 0.05, "inconclusive"),
        (-0.3, lambda m: abs(m) > 0.19, "pass"),
        (0.5, lambda m: abs(m - 0.5) < 0.11, "pass"),
        (0.2, lambda m: abs(m - 0.5) < 0.11, "fail"),
        (0.2, lambda m: 1 - m < 0.69, "fail"),
        (0.2, lambda m: 1 - (m + 0.5) < 0.41, "pass"),
        (0.3, lambda m: -m > -0.19, "fail"),
        (0.3, lambda m: 0.1 < m < 0.5, "pass"),
        (0.3, lambda m: 0.5 < m < 0.9, "fail"),
        (0.3, lambda m: 0.0 < m < 0.1, "fail"),
        (0.3, lambda m: np.float64(0.1) > m, "fail"),
        (0.3, lambda m: m < np.float32(0.5), "pass"),
    ],
)
def test_status(value, require, status):
    verdict = require(around(value))
    assert (verdict.status, bool(verdict)) == (status, status == "pass")


def test_strict_and_loose_limits_differ_on_the_limit():
    m = measure("x", [0.25] * 10)
    assert [v.status for v in (m < 0.25, m <= 0.25, m > 0.25, m >= 0.25)] == ["fail", "pass"] * 2


def test_every_part_is_bound_and_not_only_the_farthest():
    m = in_parts(a=-0.9, b=0.4, c=0.0)
    assert m.value == pytest.approx(-0.9)
    assert abs(m).value == pytest.approx(0.9)
    verdict = m < 0.2
    assert (verdict.status, verdict.part) == ("fail", "g=b")
    assert "g=b" in verdict.reason
    assert m["g=c"] < 0.2
    assert (abs(m) < 0.2).part == "g=a"
    assert list(m.parts) == ["g=a", "g=b", "g=c"]
    assert not m["g=a"].parts


def test_a_part_whose_name_has_a_comma_can_be_chosen():
    m = in_parts(**{"Asian, other": 0.4, "white": 0.0})
    assert m["g=Asian, other"].value == pytest.approx(0.4)


def test_one_undecided_part_stops_a_pass():
    assert (in_parts(a=0.0, b=0.15) < 0.2).status == "inconclusive"


def test_a_fail_is_corrected_across_parts_and_a_pass_is_not():
    m = in_parts(a=0.31, b=0.0, c=0.0, d=0.0)
    assert (m["g=a"] < 0.2).status == "fail"
    assert (m < 0.2).status == "inconclusive"
    assert (m < 0.411).status == "pass"
    widened = 0.1 * stats.t.ppf(1 - 0.025 / 4, 19) / stats.t.ppf(0.975, 19)
    assert (m < 0.31 - widened - 1e-6).status == "fail"
    assert (m < 0.31 - widened + 1e-6).status == "inconclusive"


def test_inconclusive_says_how_many_cases_would_decide():
    needed = int(re.search(r"About (\d+) cases", (around(0.15) < 0.2).reason)[1])
    assert 80 <= needed <= 90
    assert "no practical number" in (around(0.2) < 0.2).reason


def test_an_overall_value_stands_apart_from_its_breakdown():
    def scores(value):
        return Scores([str(i) for i in range(20)], value + 0.1 * SHAPE)

    m = Measurement(
        Evidence(
            name="x",
            overall=scores(0.1),
            parts={"a=1,b=2": scores(0.9)},
            ideal=0,
            counts={},
            outputs=(),
            model=None,
        )
    )
    assert m.value == pytest.approx(0.1)
    assert (m < 0.3).part == "a=1,b=2"
    assert (m < 0.95).status == "pass"
    assert (m["b=2,a=1"] < 0.3).status == "fail"


@pytest.mark.parametrize(
    ("misuse", "hint"),
    [
        (bool, "m.value"),
        (float, "m.value"),
        (list, "m.parts"),
        (lambda m: bool(abs(m)), "m.value"),
        (lambda m: m == 0, "tolerance"),
        (lambda m: m != 0, "tolerance"),
        (lambda m: m == pytest.approx(0), "tolerance"),
        (lambda m: m < around(1), "no_worse_than"),
        (lambda m: m - around(1), "no_worse_than"),
        (lambda m: m < math.nan, "finite"),
        (lambda m: m < math.inf, "finite"),
        (lambda m: m < "0.1", "number"),
        (lambda m: abs(m) - 1, "abs"),
        (lambda m: m["g=z"], "no part"),
        (lambda m: setattr(m, "value", 0), "frozen"),
        (lambda m: Metrics({"skew": m}) < 1, r'result\["skew"\]'),
        (lambda m: bool(Metrics({"skew": m})), "several metrics"),
        (lambda m: Metrics({"skew": m})["skwe"], "Did you mean"),
    ],
)
def test_misuse_raises_with_a_hint(misuse, hint):
    with pytest.raises((TypeError, ValueError, KeyError, FrozenInstanceError), match=hint):
        misuse(around(0))


@pytest.mark.parametrize(
    ("arguments", "options", "hint"),
    [
        (([1, 2], "x"), {}, "name"),
        (("x", 0.5), {}, "one score for each case"),
        (("x", ["0.5"]), {}, "must be a number"),
        (("x", [1, 2]), {"units": [1]}, "1 units for 2 scores"),
        (("x", {"a": 1, "b": 2}), {"units": {"a": "u", "b": "u"}}, "dict as units"),
        (("x", [1, 2]), {"parts": ["", "a"]}, "empty name"),
        (("x", [1, 2]), {"bounds": (0, 1)}, "every score inside"),
        (("x", [1, 2]), {"ideal": math.nan}, "finite"),
    ],
)
def test_measure_rejects_bad_input(arguments, options, hint):
    with pytest.raises(FairnessError, match=hint):
        measure(*arguments, **options)


def test_scores_keep_their_ids():
    assert dict(measure("x", {"a": 1.5, "b": None, "c": np.float32(2)}).scores) == {
        "a": 1.5,
        "c": 2,
    }


@pytest.mark.parametrize(
    ("limit", "text", "ranges"),
    [
        (Limit(Form(), ">=", 0.7), ">= 0.7", [(0.7, math.inf)]),
        (Limit(Form(1, -0.5, True), "<", 0.25), "|x - 0.5| < 0.25", [(0.25, 0.75)]),
        (Limit(Form(-1, 1), "<", 0.25), "-x + 1 < 0.25", [(0.75, math.inf)]),
        (Limit(Form(1, 0, True), ">", 1), "|x| > 1", [(-math.inf, -1), (1, math.inf)]),
    ],
)
def test_limits_describe_themselves(limit, text, ranges):
    assert (str(limit), limit.ranges()) == (text, ranges)
