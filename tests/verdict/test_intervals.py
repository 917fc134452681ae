import math

import numpy as np
import pytest
from scipy import stats

from pytest_fairness import _context, measure
from pytest_fairness.statistics._scores import Scores, jackknife


def ids(n):
    return [str(i) for i in range(n)]


def test_symmetric_scores_get_students_interval():
    scores = np.arange(24) - 10
    m = measure("x", scores)
    assert (m.low, m.high) == pytest.approx(stats.t.interval(0.95, 23, 1.5, stats.sem(scores)))
    assert (m.value, m.n) == (1.5, 24)
    assert all(type(number) is float for number in (m.value, m.low, m.high, m.ideal))


def test_a_small_sample_gets_a_margin_on_top():
    scores = np.arange(10) - 4.5
    student = stats.t.ppf(0.975, 9) * stats.sem(scores)
    assert measure("x", scores).high == pytest.approx(student * (1 + 0.65 * 10 / 19))


def test_uneven_units_count_as_fewer():
    scores = Scores(ids(12), np.arange(12.0), units="aaaabbbbcdef", weigh="cases")
    assert scores.spread.df == pytest.approx((2 * 16 + 4) ** 2 / (2 * 256 + 4) - 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_widens_its_own_side_by_halls_transformation(sign):
    scores = np.array([0.1, 0.2, 0.1, 0.3, 0.2, 0.4, 0.1, 0.9, 0.2, 2.0] * 2)
    m = measure("x", sign * scores)
    near, far = sorted([sign * m.low, sign * m.high])
    t, se, n = stats.t.ppf(0.975, 19), stats.sem(scores), 20
    assert near == pytest.approx(scores.mean() - t * se)
    # Hall's cubic, applied to the far end, must give back Student's quantile.
    u, skew = (scores.mean() - far) / se / n**0.5, stats.skew(scores)
    assert n**0.5 * (u + skew * u**2 / 3 + skew**2 * u**3 / 27 + skew / 6 / n) == pytest.approx(-t)


@pytest.mark.parametrize(("hits", "n"), [(19, 20), (79, 100), (50, 200), (20, 20), (4, 9)])
def test_a_rate_gets_wilsons_interval(hits, n):
    m = measure("rate", [True] * hits + [False] * (n - hits))
    wilson = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert m.low == pytest.approx(wilson.low)
    if n - hits > 3:
        assert m.high == pytest.approx(wilson.high)


@pytest.mark.parametrize("hits", [1, 2, 3])
def test_a_rare_event_gets_the_exact_lower_limit(hits):
    m = measure("rate", [1] * hits + [0] * (100 - hits))
    assert m.low == pytest.approx(stats.beta.ppf(0.05, hits, 101 - hits))


@pytest.mark.parametrize(
    ("hits", "n", "passes"), [(19, 20, True), (18, 20, False), (79, 100, True), (78, 100, False)]
)
def test_what_a_seventy_percent_limit_needs(hits, n, passes):
    assert bool(measure("rate", [1] * hits + [0] * (n - hits)) >= 0.7) is passes


def test_bounded_scores_keep_width_when_all_agree():
    m = measure("x", [0.5] * 30, bounds=(-2, 2))
    unseen = 1 - 0.05 ** (1 / 30)
    assert (m.low, m.high) == pytest.approx((0.5 - 2.5 * unseen, 0.5 + 1.5 * unseen))


def test_an_interval_stays_inside_the_bounds():
    m = measure("x", [0.01, 0.99, 0.02, 0.98, 0.5], bounds=(0, 1))
    assert (m.low, m.high) == (0, 1)


def test_scores_on_the_two_bounds_are_a_rescaled_rate():
    signs, rate = (
        measure("x", [1] * 30 + [-1] * 10, bounds=(-1, 1)),
        measure("x", [1] * 30 + [0] * 10),
    )
    assert (signs.low, signs.high) == pytest.approx((2 * rate.low - 1, 2 * rate.high - 1))


@pytest.mark.parametrize("n", [1, 2, 4])
def test_too_few_units_decide_nothing(n):
    verdict = measure("x", [0.001] * n) < 1000
    assert verdict.status == "inconclusive"
    assert "at least 5" in verdict.reason
    assert measure("x", [0.001] * 5) < 1000


def test_repeats_within_a_unit_add_no_certainty():
    scores = [0.1, 0.5, 0.2, 0.9, 0.4, 0.3]
    once = measure("x", scores)
    repeated = measure("x", scores + [0.1] * 50, units=list(range(6)) + [0] * 50)
    assert (repeated.value, repeated.low, repeated.high, repeated.n) == pytest.approx(
        (once.value, once.low, once.high, 6)
    )


@pytest.mark.parametrize("hits", [7, 10])
def test_repeats_add_no_certainty_to_a_rate(hits):
    scores = [1] * hits + [0] * (10 - hits)
    repeated = measure("x", scores * 30, units=list(range(10)) * 30)
    assert repeated.low <= measure("x", scores).low


def test_a_clustered_rate_is_wilsons_at_the_effective_size():
    hits = np.array([4, 1, 3, 0, 2, 4, 3, 1])
    m = measure("x", [i < k for k in hits for i in range(4)], units=np.repeat(range(8), 4))
    p, z = hits.mean() / 4, stats.t.ppf(0.975, 7)
    n = p * (1 - p) / stats.sem(hits / 4) ** 2
    assert (p - m.low) ** 2 == pytest.approx(z**2 * m.low * (1 - m.low) / n)


def test_a_rate_is_never_worth_more_than_its_cases():
    scores = [1, 0] * 49 + [1, 1]
    assert measure("x", scores, units=np.repeat(range(50), 2)).low <= measure("x", scores).low


def test_crossed_variance_equals_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    y = 3 * rng.normal(size=(20, 1)) + rng.normal(size=(1, 8)) + rng.normal(size=(20, 8))
    rows, columns = np.indices(y.shape).reshape(2, -1)
    spread = Scores(ids(160), y.ravel(), rows, columns).spread
    a, b = stats.sem(y.mean(1)) ** 2, stats.sem(y.mean(0)) ** 2
    variance = a + b - stats.sem(y.ravel()) ** 2
    assert spread.se**2 == pytest.approx(variance)
    few_names = 1 + 0.65 * 12 / 19
    assert spread.df == pytest.approx(variance**2 / (a**2 / 19 + (few_names * b) ** 2 / 7))


def test_crossed_intervals_cover_where_template_intervals_do_not():
    rng = np.random.default_rng(1)
    templates, names = np.indices((20, 5)).reshape(2, -1)
    covered = {"crossed": 0, "templates": 0}
    for _ in range(200):
        y = rng.normal(size=5)[names] + rng.normal(size=100)
        for kind, labels in [("crossed", names), ("templates", None)]:
            m = measure("x", y, units=templates, names=labels)
            covered[kind] += m.low <= 0 <= m.high
    assert covered["crossed"] >= 184
    assert covered["templates"] < 100


def test_a_rate_that_depends_on_the_name_is_as_uncertain_as_its_names():
    names = np.arange(200) % 5
    assert measure("x", names > 0, names=names).low < 0.5 < measure("x", names > 0).low


def test_weighing_by_case():
    scores = Scores(ids(4), [1.0, 1.0, 1.0, 5.0], units="aaab", weigh="cases")
    assert scores.mean == 2
    assert Scores(ids(4), [1.0, 1.0, 1.0, 5.0], units="aaab").mean == 3


def test_jackknife_gives_the_statistic_and_the_textbook_error():
    rng = np.random.default_rng(2)
    a, b = rng.uniform(1, 2, size=(2, 12))
    scores = jackknife(lambda keep: a[keep].sum() / b[keep].sum(), ids(12))
    without = (a.sum() - a) / (b.sum() - b)
    assert scores.mean == pytest.approx(a.sum() / b.sum())
    assert scores.spread.se == pytest.approx(math.sqrt(11 * without.var()))
    floored = jackknife(lambda keep: a[keep].mean(), ids(12), floor=0.25)
    assert (floored.mean, floored.floor) == pytest.approx((a.mean() - 0.25, 0.25))


def test_no_confidence_compares_the_bare_estimate():
    with _context.use(confidence=None):
        m = measure("rate", [1] * 7 + [0] * 3)
        assert (m.low, m.high) == (0.7, 0.7)
        assert (m >= 0.7).status == "pass"
        assert (m > 0.7).status == "fail"


def test_scores_refuse_misaligned_columns_and_repeated_ids():
    with pytest.raises(ValueError, match="one entry for each id"):
        Scores(["a", "b"], [1.0, 2.0], units=["u"])
    with pytest.raises(ValueError, match="unique"):
        Scores(["a", "a"], [1.0, 2.0])


def test_cases_that_weigh_alike_have_the_plain_standard_error():
    values = np.random.default_rng(0).normal(size=30)
    assert Scores(ids(30), values, weigh="cases").spread.se == pytest.approx(stats.sem(values))


def test_the_jackknife_of_a_mean_gives_back_the_values():
    values = np.random.default_rng(0).exponential(size=20)
    assert jackknife(lambda keep: values[keep].mean(), ids(20)).values == pytest.approx(values)


@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", None], ["a", "b", "c", None]])
def test_names_widen_a_mean_and_a_rate_even_if_few_or_sometimes_absent(names):
    crossed = [names[i % len(names)] for i in range(120)]
    values = [float(name == "a") for name in crossed]
    for bounds in ((-math.inf, math.inf), (0, 1)):
        named, plain = (
            np.diff(Scores(ids(120), values, crossed=c, bounds=bounds).interval(0.95))
            for c in (crossed, None)
        )
        assert named > 1.5 * plain


@pytest.mark.parametrize(("low", "high"), [(0, 0.25), (-3, 3), (2, 3)])
def test_a_clustered_rate_scales_with_its_bounds(low, high):
    hits = np.repeat([1.0, 1.0, 0.0, 1.0] * 5, 4)
    units = np.repeat(range(20), 4).tolist()
    rate = np.array(Scores(ids(80), hits, units, bounds=(0, 1)).interval(0.95))
    scaled = Scores(ids(80), low + (high - low) * hits, units, bounds=(low, high))
    assert scaled.interval(0.95) == pytest.approx(low + (high - low) * rate)


def test_two_units_are_not_worth_more_for_being_repeated():
    scores = Scores(ids(40), [1.0] * 39 + [0.0], [0, 1] * 20, bounds=(0, 1))
    assert scores.interval(0.95)[0] < 0.5


def test_the_skew_is_that_of_the_factor_that_varies_most():
    rows, columns = np.indices((20, 20)).reshape(2, -1)
    values = 10.0 * (columns == 0) + 0.1 * rows
    for first, second in ((rows, columns), (columns, rows)):
        assert Scores(ids(400), values, first.tolist(), second.tolist()).spread.skew > 0.5
