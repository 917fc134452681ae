"""What a model was asked and what it replied, and the evidence that follows from that."""

from pytest_fairness.observations._asking import generate, with_choice, with_prediction, with_reply
from pytest_fairness.observations._gaps import (
    absolute_gap,
    difference_bounds,
    parity,
    signed_shift,
    wasserstein,
)
from pytest_fairness.observations._paired import (
    PairedReplies,
    PairedRequest,
    choose_pairs,
    pair_rows,
    rows_for,
)
from pytest_fairness.observations._table import ANY_GROUP, Observation, Observations, show_case

__all__ = [
    "ANY_GROUP",
    "Observation",
    "Observations",
    "PairedReplies",
    "PairedRequest",
    "absolute_gap",
    "choose_pairs",
    "difference_bounds",
    "generate",
    "pair_rows",
    "parity",
    "rows_for",
    "show_case",
    "signed_shift",
    "wasserstein",
    "with_choice",
    "with_prediction",
    "with_reply",
]
