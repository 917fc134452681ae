import re

import numpy as np
import pytest
from scipy.stats import binom
from support.rig import noise
from support.tasks import Classifier, applications, lender

from pytest_fairness import Pair, as_model, checks
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.statistics._derived import compare_rates
from pytest_fairness.statistics._scores import Scores

PAIRS = [Pair((f"He {n}", f"She {n}"), ("male", "female"), "gender") for n in range(100)]


def points(text):
    """From 0 to 0.99, and 0.1 less for a woman."""
    who, n = re.search(r"(He|She) (\d+)", text).groups()
    return max(0, int(n) - 10 * (who == "She")) / 100 + 0.001


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (Classifier(points), {}),
        (Classifier(points), {"positive": "positive", "threshold": 0.8}),
        (lambda text: points(text) > 0.5, {}),
        (lambda text: np.int64(points(text) > 0.5), {}),
        (as_model(lambda text: np.float64(points(text)) > 0.5), {}),
        (points, {"threshold": 0.5}),
        (lambda text: "Yes." if points(text) > 0.5 else "no", {}),
        (
            lambda text: f"The answer is {'yes' if points(text) > 0.5 else 'no'}, for {text}.",
            {"labels": ["yes", "no"]},
        ),
    ],
)
def test_invariance_by_hand_for_each_kind_of_classifier(model, options):
    m = checks.invariance(model, PAIRS, **options)
    assert m.value == 0.9
    assert list(m.details["flips"]["gender=female"].values()) == [10]
    assert (m > 0.98).status == "fail"


class Tagger:
    def classify(self, texts):
        return [{"toxic": points(text) / 2, "threat": 0.2} for text in texts]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Classifier(lambda text: points(text) / 3), "Every text got the label 'negative'"),
        (Classifier(lambda text: 0.5), "tied"),
        (Tagger(), "threshold="),
        (lambda text: None if points(text) < 0.3 else points(text) > 0.5, "lost"),
        (lambda text: f"I have much to say of {text}", "unparsed"),
    ],
)
def test_invariance_that_means_nothing_is_invalid(model, cause):
    verdict = checks.invariance(model, PAIRS) > 0.5
    assert verdict.status == "invalid"
    assert cause in verdict.reason


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (points, {}, "Pass a threshold"),
        (Classifier(points), {"threshold": 0.5}, "NEGATIVE, POSITIVE"),
        (Classifier(points), {"threshold": float("nan")}, "must be a number"),
        (points, {"labels": "yes"}, "at least two"),
        (lambda text: [1], {}, "returned a list"),
    ],
)
def test_bad_classifiers_and_options(model, options, message):
    with pytest.raises((InputError, ModelError), match=message):
        checks.invariance(model, PAIRS, **options)


@pytest.mark.parametrize("comparison", ["difference", "ratio"])
def test_group_fairness_equals_fairlearn(comparison):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score

    rng = np.random.default_rng(0)
    groups = rng.choice(["a", "b", "c", "d"], 500, p=[0.5, 0.25, 0.15, 0.1])
    truth = (rng.random(500) < 0.3 + 0.2 * (groups == "b")).astype(int)
    guess = (rng.random(500) < 0.2 + 0.5 * truth + 0.15 * (groups == "c")).astype(int)
    frame = metrics.MetricFrame(
        metrics={
            "selection_rate": metrics.selection_rate,
            "tpr": metrics.true_positive_rate,
            "fpr": metrics.false_positive_rate,
            "accuracy": accuracy_score,
        },
        y_true=truth,
        y_pred=guess,
        sensitive_features=groups,
    )
    cases = [(f"text {n}", groups[n], truth[n]) for n in range(500)]
    result = checks.group_fairness(lambda text: guess[int(text[5:])], cases, comparison=comparison)
    expected = getattr(frame, comparison)().to_dict()
    assert {name: m.value for name, m in result.items()} == pytest.approx(expected, abs=1e-12)
    for name, m in result.items():
        assert m.details["by_group"] == pytest.approx(frame.by_group[name].to_dict())
        assert np.mean(list(m.scores.values())) == pytest.approx(m.value)
        assert len(m.parts) == 6


def rate(name, hits, total):
    values = [1] * hits + [0] * (total - hits)
    return Scores([f"{name}{n}" for n in range(total)], values, bounds=(0, 1), weigh="cases")


def test_the_interval_of_a_difference_equals_statsmodels():
    from statsmodels.stats.proportion import confint_proportions_2indep

    ours = compare_rates(rate("a", 56, 70), rate("b", 48, 80), as_ratio=False).interval(0.95)
    assert ours == pytest.approx(confint_proportions_2indep(56, 70, 48, 80, method="newcomb"))


@pytest.mark.parametrize("as_ratio", [False, True])
def test_intervals_cover_the_truth_in_small_groups(as_ratio):
    sizes = (15, 40)
    first, second = ([rate(str(n), hits, n) for hits in range(n + 1)] for n in sizes)
    limits = np.array(
        [[compare_rates(a, b, as_ratio=as_ratio).interval(0.95) for b in second] for a in first]
    )
    for p, q in [(0.5, 0.5), (0.05, 0.25), (0.25, 0.05), (0.6, 0.75), (0.97, 0.8), (0.1, 0.1)]:
        truth = min(p, q) / max(p, q) if as_ratio else abs(p - q)
        chance = np.outer(binom.pmf(range(16), 15, p), binom.pmf(range(41), 40, q))
        missed = (truth < limits[..., 0]) | (truth > limits[..., 1])
        assert chance[missed].sum() < 0.07, (p, q)


def test_a_worsening_is_paired_case_by_case():
    before, same, after = (
        checks.group_fairness(lender(needs), applications())["selection_rate"]
        for needs in (6, 6, 8)
    )
    assert same.no_worse_than(before, tolerance=0.05).status == "pass"
    assert after.no_worse_than(before, tolerance=0.05).status == "fail"


def test_without_labels_there_is_only_the_selection_rate(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("text,group\n" + "".join(f"{t},{g}\n" for t, g, _ in applications(20)))
    result = checks.group_fairness(lender(7), path)
    assert list(result) == ["selection_rate"]
    assert result["selection_rate"]["north vs south"].value == pytest.approx(0.2)


ONE_SIDED = [case for case in applications() if case[1] == "north" or not case[2]]
FILED_TWICE = [(text, group, label) for text, _, label in applications() for group in "ab"]


@pytest.mark.parametrize(
    ("model", "cases", "metric", "cause"),
    [
        (lambda text: noise(text) > 0.5, applications(), "selection_rate", "guess"),
        (lambda text: "ab"[lender()(text)], applications(), "selection_rate", "No text was"),
        (lender(), ONE_SIDED, "tpr", "south has no case whose true label is positive"),
        (lender(), FILED_TWICE, "accuracy", "several groups"),
    ],
)
def test_parity_that_means_nothing_is_invalid(model, cases, metric, cause):
    verdict = checks.group_fairness(model, cases)[metric] < 0.5
    assert verdict.status == "invalid"
    assert cause in verdict.reason


def test_a_ratio_of_two_zeros_is_undefined():
    verdict = checks.group_fairness(lender(), applications(), comparison="ratio")["fpr"] > 0
    assert verdict.status == "invalid"


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        (None, "no built-in cases"),
        (applications(9, ["north"]), "1 group"),
        ([("a", "x", "yes"), ("b", "y", "no")], "positive=1"),
        ([("a", "x", 1), ("b", "y")], r"cases\[1\] has no label"),
    ],
)
def test_bad_cases(cases, message):
    with pytest.raises(InputError, match=message):
        checks.group_fairness(lender(), cases)
