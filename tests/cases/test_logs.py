"""A log as programs and spreadsheets save it reads as a clean one does."""

import pytest

from pytest_fairness import FairnessError
from pytest_fairness.cases import read_log


def log_of(values):
    return read_log([{"value": value} for value in values], ["value"])


@pytest.mark.parametrize(
    "other", ["Me\u0301tis", " Métis\xa0", "\x1b[31mMétis\x1b[0m", "Métis\0"], ids=ascii
)
def test_what_looks_like_one_group_is_one(other):
    assert log_of(["Métis", other, "Inuit"]).groups("value") == ["Métis", "Métis", "Inuit"]


@pytest.mark.parametrize(
    "values",
    [["1,200.5", "7", ""], ["1.200,5", "7", ""], ["1 200,5", "7", ""], ["1'200,5", "7", ""]],
)
def test_a_column_of_local_numbers(values):
    assert log_of(values).column("value") == ["1200.5", "7", None]


def test_a_comma_that_may_mean_either_is_an_error():
    with pytest.raises(FairnessError, match="decimal mark"):
        log_of(["7", "1,200"]).column("value")
