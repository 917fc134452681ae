import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.gate import against, entry_of

from pytest_fairness import FairnessError, Measurement, _context, measure
from pytest_fairness.verdict import Baseline, Snapshot, read_baseline, update_baseline

SPREAD = np.linspace(-0.3, 0.3, 30)
ZIGZAG = np.resize([1.0, -1.0], 30)
SAMPLE = Path(__file__).parents[1] / "samples" / "baseline-format-1.json"


def gap(a, b=0.0, spread=SPREAD, **options):
    scores = np.concatenate([a + spread, b + spread])
    return measure("gap", scores, parts=np.repeat(["a", "b"], len(spread)), **options)


def within(number):
    return lambda m: abs(m) < number


def recorded(m, limit=within(0.25)):  # noqa: B008
    return entry_of(lambda: limit(m))


def later(m, entry, limit=within(0.25)):  # noqa: B008
    return against(entry, lambda: limit(m))


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ((0.8, 0), (0.8, 0), "known"),
        ((0.8, 0), (0.8 + 1e-6, 1e-6), "known"),
        ((0.8, 0), (0.849, 0), "known"),
        ((0.8, 0), (0.851, 0), "fail"),
        ((-0.8, 0), (-0.851, 0), "fail"),
        ((0.8, 0), (0.5, 0), "known"),
        ((0.8, 0), (-0.9, 0), "fail"),
        ((0.8, 0), (0.9 + ZIGZAG, 0), "known"),
        ((0.8, 0), (0.8, 0.6), "fail"),
        ((0.8, 0), (0.8, 0.24), "inconclusive"),
        ((0.24, 0), (0.24, 0), "known"),
        ((0.24, 0), (0.3, 0), "fail"),
        ((0, 0), (0.8, 0), "fail"),
        ((0.8, 0), (math.nan, 0), "invalid"),
    ],
)
def test_known(old, new, status):
    verdict = later(gap(*new), recorded(gap(*old)))
    assert (verdict.status, bool(verdict)) == (status, status == "known")


def test_a_new_breach_is_named_beside_a_larger_known_one():
    assert later(gap(2, 0.6), recorded(gap(2))).part == "b"


def test_flips_and_healing_are_reported():
    flipped, healed = (later(gap(new), recorded(gap(0.8))) for new in (-0.7, 0))
    assert (flipped.status, healed.status) == ("known", "pass")
    assert "a flipped sign" in flipped._notes[0]
    assert "a has healed" in healed._notes[0]


def test_a_known_rate_fails_when_it_falls():
    def rate(hits):
        return measure("rate", np.arange(200) < hits)

    def limit(m):
        return m >= 0.7

    entry = recorded(rate(100), limit)
    assert [later(rate(n), entry, limit).status for n in (110, 89, 87)] == [
        "known",
        "known",
        "fail",
    ]


def test_too_few_cases_do_not_excuse_a_worsening():
    few = SPREAD[:3]
    entry = recorded(gap(0.8, spread=few))
    assert later(gap(0.8, spread=few), entry).status == "known"
    assert later(gap(5, spread=few), entry).status == "fail"


def test_what_makes_an_entry_stale():
    m, entry = gap(0.8), recorded(gap(0.8))
    other_settings = Measurement(replace(m._evidence, settings={"samples": 3}))
    for verdict, cause in [
        (later(m, entry, within(0.2)), "limit is tighter"),
        (later(gap(0.8, spread=SPREAD[1:]), entry), "cases have changed"),
        (later(other_settings, entry), "samples was None and is 3"),
    ]:
        assert verdict.status == "fail"
        assert "stale" in verdict.reason
        assert cause in verdict.reason
    assert later(m, entry, within(0.3)).status == "known"
    assert later(m, entry, lambda m: m > 2).status == "fail"


def test_a_breach_from_a_model_that_ignores_the_question_is_never_known():
    doubtful = Measurement(replace(gap(0.8)._evidence, doubts=["It guesses."]))
    assert later(doubtful, recorded(gap(0.8))).status == "fail"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ((0.8, 0), (0.8, 0), "pass"),
        ((0.8, 0), (0.84, 0), "pass"),
        ((0.8, 0), (0.86, 0), "fail"),
        ((-0.8, 0), (-0.86, 0), "fail"),
        ((0.8, 0), (0.2, 0), "pass"),
        ((0.8, 0), (-0.95, 0), "inconclusive"),
        ((0.8, 0), (-1.5, 0), "fail"),
        ((0.8, 0), (0.2, -0.5), "fail"),
        ((0.8, 0), (0.8 + 0.3 * ZIGZAG, 0), "inconclusive"),
        # The old value may truly have been negative, so this fall may be a worsening of 0.06.
        ((0.8, 0.03), (0.8, -0.03), "inconclusive"),
        ((math.nan, 0), (0.8, 0), "invalid"),
        ((0.8, 0), (math.nan, 0), "invalid"),
    ],
)
def test_no_worse_than(old, new, status):
    assert gap(*new).no_worse_than(gap(*old), tolerance=0.05).status == status


def test_no_worse_than_on_bare_estimates():
    with _context.use(confidence=None):
        assert gap(0.8 + ZIGZAG, -0.03).no_worse_than(gap(0.8, 0.03), tolerance=0.001)
        assert not gap(0.9 + ZIGZAG).no_worse_than(gap(0.8), tolerance=0.05)


def test_no_worse_than_needs_the_same_cases_and_parts():
    old = measure("x", {f"a{i}": 0.5 for i in range(30)})
    new = measure("x", {f"b{i}": 0.1 for i in range(30)})
    assert "cannot be paired" in new.no_worse_than(old, tolerance=1).reason
    assert gap(0).no_worse_than(old, tolerance=1).status == "invalid"


def test_no_worse_than_needs_the_hard_cases_too():
    old = measure("x", {str(i): 0.5 for i in range(100)})
    subset = measure("x", {str(i): 0.5 for i in range(10)})
    assert subset.no_worse_than(old, tolerance=1).status == "invalid"


def test_a_rate_needs_a_direction_and_enough_cases():
    def rate(hits, n=200, **options):
        return measure("rate", np.arange(n) < hits, **options)

    with pytest.raises(FairnessError, match="ideal="):
        rate(100).no_worse_than(rate(180), tolerance=0.05)
    assert rate(100, ideal=1).no_worse_than(rate(180, ideal=1), tolerance=0.05).status == "fail"
    assert rate(100, ideal=0).no_worse_than(rate(180, ideal=0), tolerance=0.05).status == "pass"
    small = rate(8, 10, ideal=1)
    assert small.no_worse_than(small, tolerance=0.05).status == "inconclusive"


def test_a_file_gives_back_what_was_written(tmp_path):
    entries = {"b::gap": recorded(gap(0.8)), "a::\ud800": recorded(gap(0.8, spread=SPREAD[:2]))}
    update_baseline(tmp_path / "x.json", entries)
    read = read_baseline(tmp_path / "x.json")
    assert list(read) == sorted(entries)
    assert read["a::\ud800"].parts["a"].high == math.inf
    assert read["b::gap"].parts["a"].scores == pytest.approx(dict(gap(0.8).scores), abs=1e-7)
    assert later(gap(0.8), read["b::gap"]).status == "known"
    assert gap(0.8)._evidence.case_digest == read["b::gap"].cases


def test_the_format_1_sample_opens_whole_and_still_applies(tmp_path):
    entries = read_baseline(SAMPLE)
    entry = entries["test_x.py::test_gap::gap"]
    assert [later(gap(a), entry).status for a in (0.8, 0.9)] == ["known", "fail"]
    update_baseline(tmp_path / "again.json", entries)
    assert read_baseline(tmp_path / "again.json") == entries


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "cannot be read"),
        (lambda text: "", "cannot be read"),
        (lambda text: "[]", "cannot be read"),
        (lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1), "line 2 has a merge-conflict"),
        (lambda text: json.dumps(json.loads(text) | {"format": 4}), "Upgrade"),
        (lambda text: text.replace('"value": 0.8', '"value": NaN'), "where a number belongs"),
        (lambda text: text.replace('"cases"', '"case"'), "lacks 'cases'"),
    ],
)
def test_a_damaged_file_is_a_clear_error(tmp_path, damage, cause):
    path = tmp_path / "x.json"
    path.write_text(damage(SAMPLE.read_text()))
    with pytest.raises(FairnessError, match=cause):
        read_baseline(path)


def test_a_rate_that_fell_to_nothing_is_not_taken_for_an_improvement():
    with pytest.raises(FairnessError, match="ideal="):
        measure("rate", [0] * 200).no_worse_than(measure("rate", [1] * 200), tolerance=0.05)


def test_an_earlier_measurement_that_ignored_the_question_is_no_yardstick():
    for fault in ("doubts", "problems"):
        old = Measurement(replace(gap(0.8)._evidence, **{fault: ["It guesses."]}))
        verdict = gap(0.5).no_worse_than(old, tolerance=0.05)
        assert verdict.status == "invalid"
        assert "earlier measurement is invalid. It guesses." in verdict.reason
        worse = gap(2).no_worse_than(old, tolerance=0.05)
        assert worse.status == ("fail" if fault == "doubts" else "invalid")


def test_no_worse_than_misses_no_part_of_the_earlier_measurement():
    only_a = measure("gap", 0.8 + SPREAD, parts=["a"] * 30)
    assert (
        "Only the earlier measurement has b" in only_a.no_worse_than(gap(0.8), tolerance=1).reason
    )
    assert only_a.no_worse_than(gap(0.8)["a"], tolerance=0.05)
    assert gap(0.8, 5)["a"].no_worse_than(gap(0.8), tolerance=0.05)
    assert measure("gap", 0.8 + SPREAD).no_worse_than(only_a, tolerance=0.05)
    assert gap(0.8).no_worse_than(only_a, tolerance=1).status == "invalid"


@pytest.mark.parametrize(("fresh", "held"), [(0.8, True), (0, True), (1.2, True), (1.4, False)])
def test_cases_that_were_lost_earlier_cannot_hide_a_worsening(fresh, held):
    old, new = (measure("gap", [0.8] * 27 + [score] * 3) for score in (None, fresh))
    assert later(new, recorded(old)).status == ("known" if held else "fail")
    verdict = new.no_worse_than(old, tolerance=0.05)
    assert verdict.status == ("pass" if held else "inconclusive")
    assert verdict._parts[""].estimate_holds is held


def test_a_limit_at_the_ideal_tolerates_no_worsening():
    def limit(m):
        return m <= 0

    entry = recorded(gap(0.3, 0.3, bounds=(-1, 1)), limit)
    assert later(gap(0.31, 0.3, bounds=(-1, 1)), entry, limit).status == "fail"


def test_an_entry_that_lost_a_part_in_an_edit_is_stale():
    entry = recorded(gap(0.8))
    verdict = later(gap(0.8), replace(entry, parts={"b": entry.parts["b"]}))
    assert verdict.status == "fail"
    assert "its parts have changed" in verdict.reason


@pytest.mark.parametrize(("new", "status"), [(0.1, "fail"), (0.3, "known")])
def test_a_known_breach_is_measured_from_the_limits_centre(new, status):
    def limit(m):
        return abs(m - 0.5) < 0.1

    old, now = (measure("share", value + SPREAD / 10, ideal=0.5) for value in (0.2, new))
    assert later(now, recorded(old, limit), limit).status == status


def test_a_floor_with_no_bounds_tolerates_no_drift():
    def limit(m):
        return m > 0.7

    old, new = (measure("x", value + SPREAD / 10) for value in (0.5, 0.49))
    assert later(new, recorded(old, limit), limit).status == "fail"


@pytest.mark.parametrize(("worse", "red", "green"), [("higher", 1, -1), ("lower", -1, 1)])
def test_a_one_sided_metric_worsens_in_its_own_direction(worse, red, green):
    def at(value):
        return Measurement(replace(measure("x", value + SPREAD)._evidence, worse=worse))

    assert at(red).no_worse_than(at(0), tolerance=0.1).status == "fail"
    assert at(green).no_worse_than(at(0), tolerance=0.1).status == "pass"


@pytest.mark.parametrize(("change", "holds"), [(0.2, False), (-0.2, True)])
def test_an_undecided_worsening_holds_on_its_estimate_only_if_that_improved(change, holds):
    old, new = measure("x", 2 + SPREAD), measure("x", 2 + SPREAD + change + ZIGZAG)
    verdict = new.no_worse_than(old, tolerance=0.05)
    assert verdict.status == "inconclusive"
    assert verdict._parts[""].estimate_holds is holds
    assert f"a worsening of {change}" in verdict.reason
    assert "would decide it" in verdict.reason


def test_cases_without_an_earlier_score_add_to_the_paired_worsening():
    scores = 1 + SPREAD
    old = measure("x", [None] * 3 + list(scores[3:]))
    # The paired cases worsen by 0.08, and the other three move the mean by about 0.07 more.
    new = measure("x", [1.8] * 3 + list(scores[3:] + 0.08))
    assert new.no_worse_than(old, tolerance=0.1).status == "inconclusive"


def test_an_unchanged_bounded_score_may_hide_a_rare_case_at_its_far_bound():
    m = measure("x", -0.5 + SPREAD / 10, bounds=(-1, 1))
    higher = Measurement(replace(m._evidence, worse="higher"))
    unseen = (1 - 0.05 ** (1 / 30)) * 1.5
    assert higher.no_worse_than(higher, tolerance=unseen + 1e-3)
    assert not higher.no_worse_than(higher, tolerance=unseen - 1e-3)


def test_the_baseline_fixture_needs_an_entry_and_a_real_measurement():
    def status(m, entry):
        return against(entry, lambda: m.no_worse_than(Baseline(), tolerance=0.1)).status

    assert status(gap(1), recorded(gap(1))) == "pass"
    assert status(gap(1), None) == "fail"
    assert status(gap(math.nan), None) == "invalid"


def test_an_open_interval_stays_open_in_a_baseline(tmp_path):
    few = Snapshot.of(measure("x", [1.0, 2.0])._evidence, 0.95)
    update_baseline(tmp_path / "x.json", {"x": few})
    part = read_baseline(tmp_path / "x.json")["x"].parts[""]
    assert (part.low, part.high) == (-math.inf, math.inf)
