from enum import Enum

import pytest

from pytest_fairness import FairnessError
from pytest_fairness.answers import label_key
from pytest_fairness.cases._log import read_labelled


def table(groups=("North", "South"), labels=(1, 0)):
    return [("text", group, label) for group in groups for label in labels] * 30


def read(cases, positive=1):
    return read_labelled(cases, positive, label_key)


@pytest.mark.parametrize("label", ["1.00", "01", True, 1.0, "+1"])
def test_one_number_is_one_label(label):
    assert read([*table(), ("a", "North", label)])[-1].truth is True


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    ("labels", "stray"),
    [
        *(((1, 0), stray) for stray in ["yes", "Y", "N/A", "?", "1,0", "l"]),
        *((("yes", "no"), stray) for stray in ["Y", 1, "unknown", "yess"]),
        *((("approved", "denied"), stray) for stray in ["approve", "aproved", "-", "Yes"]),
    ],
)
def test_a_stray_label_is_an_error_with_its_row(labels, stray, copies):
    with pytest.raises(FairnessError, match=r"cases\[120\] has the label"):
        read(table(labels=labels) + [("a", "North", stray)] * copies, labels[0])


def test_a_rare_third_label_is_stray():
    with pytest.raises(FairnessError, match="has the label '99'"):
        read([*table(), ("a", "North", 99)])


@pytest.mark.parametrize(
    "labels",
    [(1, 0, -1), ("toxic", "nontoxic"), ("sexism", "racism", "none"), ("A", "A+", "B")],
)
def test_real_classes_are_read(labels):
    examples = read(table(labels=labels), labels[0])
    assert [example.truth for example in examples[: len(labels)]].count(True) == 1


@pytest.mark.parametrize("group", ["NORTH", "North.", "Nroth", "Nort", "N", "Nörth", "No rth"])
def test_a_second_spelling_of_a_group_is_an_error_with_its_row(group):
    with pytest.raises(FairnessError, match=r"cases\[120\] has the group .* 'North' is in 60"):
        read([*table(), ("a", group, 1)])


@pytest.mark.parametrize("groups", [("male", "M", "female"), ("non-binary", "Non binary", "male")])
def test_a_common_second_spelling_is_an_error_too(groups):
    with pytest.raises(FairnessError, match="Spell them alike"):
        read(table(groups))


@pytest.mark.parametrize(
    "groups",
    [("male", "female"), ("Iran", "Iraq"), ("<40", ">40"), ("A+", "A-"), ("1-25", "12-5")],
)
def test_groups_that_look_alike_stay_apart(groups):
    assert {example.group for example in read(table(groups))} == set(groups)


def test_age_bands_and_enums_are_groups_and_a_missing_one_is_an_error():
    import pandas as pd

    frame = pd.DataFrame({"text": ["a", "b"], "group": pd.cut([20, 50], [17, 40, 70])})
    assert [example.group for example in read(frame)] == ["(17, 40]", "(40, 70]"]
    region = Enum("Region", {"N": "north", "S": "south"})
    assert {example.group for example in read(table(region))} == {"north", "south"}
    with pytest.raises(FairnessError, match=r"cases\[1\] has an empty 'group'"):
        read([("a", "x"), ("b", pd.NA)])
