"""The plain sentence of a finding, its explanation and its next step."""

import numpy as np
import pytest
from support.gate import record_of

from pytest_fairness import FairnessError, checks, measure
from pytest_fairness.cases import GROUPS
from pytest_fairness.reports._sentences import subject_of
from pytest_fairness.verdict import Snapshot

SPREAD = np.linspace(-1, 1, 30)


def log(effect, width=20.0, women=200):
    """Men are paid about 100, and women ``effect`` more."""
    rows = [
        {"sex": sex, "pay": 100 + shift + width * x, "hired": x + shift / width > 0}
        for sex, shift, count in [("M", 0, 200), ("F", effect, women)]
        for x in np.linspace(-1, 1, count).tolist()
    ]
    return checks.audit_log(rows, attribute="sex", reference="M")


def pay(effect, **options):
    return log(effect).shift("pay", shown_as=("offer", "$"), **options)


@pytest.mark.parametrize(
    ("state", "sentence"),
    [
        (
            lambda: abs(pay(-12)) < 5,
            "The average offer was $12 lower for women than for men ($10 to $14). "
            "The limit is $5 either way.",
        ),
        (
            lambda: abs(pay(1)) < 5,
            "No clear difference: the average offer was between $1 lower and $3 higher for women "
            "than for men. This is within the limit of $5 either way.",
        ),
        (
            lambda: pay(-5) > -6,
            "The average offer was $5 lower for women than for men ($3 to $7). The limit is $6 "
            "lower, and the data cannot yet tell whether it is met.",
        ),
        (
            lambda: abs(pay(12, relative=True)) < 0.05,
            "The average offer was 12% higher for women than for men (10% to 14%). "
            "The limit is 5% either way.",
        ),
        (
            lambda: measure("wait_time", 12 + SPREAD, shown_as=("wait", "days")) < 10,
            "The average wait was 12.0 days (11.8 to 12.2). The limit is 10 days.",
        ),
        (
            lambda: measure("isPolite", [1, 1, 1, 0] * 50, parts=["age=30"] * 200) >= 0.9,
            "For 30-year-olds, the rate of is polite was 75% (69% to 80%). The minimum is 90%.",
        ),
        (
            lambda: measure("tone", [0.1, 0.2]) < 1,
            "There is too little data to estimate the average tone. The limit is 1, and the data "
            "cannot yet tell whether it is met.",
        ),
    ],
)
def test_a_sentence_says_who_how_much_and_how_sure(state, sentence):
    assert record_of(state)["finding"] == sentence


def test_an_impact_ratio_gives_both_rates():
    finding = record_of(lambda: log(-12).impact_ratio("hired") >= 0.8)["finding"]
    assert finding.startswith("The rate of 'hired' for women was 40% of the highest group's (")
    assert finding.endswith("The rates were 20% for women and 50% for men. The minimum is 80%.")


def test_rounding_never_puts_a_figure_on_the_limit():
    record = record_of(lambda: measure("cost", 4.7 + 1.2 * SPREAD) < 5)
    assert record["status"] == "pass"
    assert "(4.43 to 4.97)" in record["finding"]


def test_words_and_units_change_no_id_and_no_setting():
    plain, worded = (m._evidence for m in (log(3).shift("pay"), pay(3)))
    assert plain.name == worded.name
    assert Snapshot.of(plain, 0.95) == Snapshot.of(worded, 0.95)


@pytest.mark.parametrize("shown_as", ["", ("refund",), ("refund", 1), 5])
def test_words_of_another_shape_are_refused(shown_as):
    with pytest.raises(FairnessError, match=r"as in \('refund', '\$'\)"):
        measure("x", [1.5], shown_as=shown_as)


def test_braces_in_words_stay_as_they_are():
    record = record_of(lambda: measure("x", 2 + SPREAD, shown_as="{amount} {0}") < 1)
    assert record["finding"].startswith("The average {amount} {0} was 2.0")


@pytest.mark.parametrize(
    ("part", "label"),
    [
        ("race=Black,gender=female", "Black women"),
        ("gender=non-binary,age=30,race=white", "30-year-old white non-binary people"),
        ("age=18-25,sex=F", "women aged 18-25"),
        ("religion=Islam", "the group 'Islam'"),
        ("race=Asian, not Hispanic,sex=m", "men in the group 'Asian, not Hispanic'"),
        ("veteran=yes", "the group 'veteran: yes'"),
        ("race=(unknown)", "people of unknown race"),
        ("gender=female,domain=health", "women (cases about health)"),
        ("north", "the group 'north'"),
    ],
)
def test_a_group_has_a_plain_name(part, label):
    assert subject_of(measure("x", [1.5])._evidence, part).label == label


def test_every_built_in_group_is_known_by_name():
    evidence = measure("x", [1.5])._evidence
    labels = [subject_of(evidence, f"{a}={g}").label for a in GROUPS for g in GROUPS[a]]
    assert not [label for label in labels if "'" in label]


def test_a_status_that_the_correction_gave_is_explained_on_its_row():
    scores = np.concatenate([1.26 + SPREAD, *[SPREAD] * 19])
    parts = [f"team {n}" for n in range(20) for _ in SPREAD]
    record = record_of(lambda: measure("cost", scores, parts=parts) < 1)
    assert (record["status"], record["low"] > 1) == ("inconclusive", True)
    assert record["explanation"].startswith("Among 20 comparisons, one can look this bad by chance")
    assert [part["name"] for part in record["parts"] if "remark" in part] == ["team 0"]
    assert "would decide it" in record["next_step"]


def test_a_slice_that_fails_is_named():
    rows = [
        {"sex": sex, "race": race, "pay": 100 - 8 * ((sex, race) == ("F", "Black")) + x}
        for sex in "MF"
        for race in ("white", "Black")
        for x in SPREAD.tolist() * (4 if (sex, race) == ("M", "white") else 3)
    ]
    shift = checks.audit_log(rows, attribute=("race", "sex")).shift("pay")
    record = record_of(lambda: abs(shift) < 6)
    assert record["finding"].startswith("The average pay was 8.0 lower for Black women than for wh")
    assert "slice" in record["explanation"]


def test_no_worse_than_shows_the_interval_that_decided():
    old, new = (measure("cost", x, shown_as=("cost", "$")) for x in (20 + SPREAD, 30 + 9 * SPREAD))
    record = record_of(lambda: new.no_worse_than(old, tolerance=2))
    assert record["finding"].endswith("$10 worse than before ($8 to $12). The tolerance is $2.")
    assert record["worsening"]["low"] == pytest.approx(8.1, abs=0.1)
    assert "undo it" in record["next_step"]


@pytest.mark.parametrize(("now", "direction"), [(0.7, "worse"), (0.9, "unchanged"), (1, "better")])
def test_the_limit_says_which_way_is_worse_for_a_measure_without_an_ideal(now, direction):
    before = Snapshot.of(measure("accuracy", 0.9 + SPREAD / 100)._evidence, 0.95)
    record = record_of(lambda: measure("accuracy", now + SPREAD / 100) >= 0.8, before)
    assert record["trend"]["direction"] == direction


def test_an_invalid_result_gives_no_figure():
    record = record_of(lambda: measure("tone", [0.9] * 10 + [None] * 10) < 0.1)
    assert record["finding"].startswith(
        "No result for the average tone: too many replies were lost"
    )
    assert "0.9" not in record["finding"]
    assert record["next_step"]
