"""One reader of an outcome, for audits and for logs."""

import math
from decimal import Decimal
from enum import Enum

import numpy as np
import pytest

from pytest_fairness.answers import value_of

Decision = Enum("Decision", {"YES": "approved"})


@pytest.mark.parametrize(
    ("given", "value"),
    [
        *((each, True) for each in (np.True_, "Yes.", "sí", "**Approve**", "Y", Decision.YES)),
        *((each, False) for each in (False, "nein", "REJECTED", "not_hired", "declined")),
        *((each, 7.0) for each in (7, " 7. ", np.int8(7), Decimal(7))),
        (10**400, math.inf),
        (-(10**400), -math.inf),
        (" On hold. ", "on hold"),
        (None, None),
        ([1], None),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_value_is_a_bool_a_number_or_a_label(given, value):
    assert (value_of(given), type(value_of(given))) == (value, type(value))
