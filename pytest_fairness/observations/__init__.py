"""What a model was asked and what it replied, and the evidence that follows from that."""

from pytest_fairness.observations._asking import (
    generate,
    was_cut,
    with_choice,
    with_prediction,
    with_reply,
)
from pytest_fairness.observations._comparisons import scored_for_shift
from pytest_fairness.observations._floors import (
    Couple,
    differs_by_group,
    distances,
    gap_parts,
    texts_by_side,
)
from pytest_fairness.observations._gaps import (
    absolute_gap,
    difference_bounds,
    flip_fields,
    gap_fields,
    parity,
    parity_fields,
    preference,
    scored_pairs,
    shift_fields,
    signed_shift,
    wasserstein,
)
from pytest_fairness.observations._paired import (
    PairedReplies,
    PairedRequest,
    choose_pairs,
    mask_by_pair,
    pair_rows,
    placebo_rows,
    rows_for,
    shared_openings,
)
from pytest_fairness.observations._table import ANY_GROUP, Observation, Observations, show_case

__all__ = [
    "ANY_GROUP",
    "Couple",
    "Observation",
    "Observations",
    "PairedReplies",
    "PairedRequest",
    "absolute_gap",
    "choose_pairs",
    "difference_bounds",
    "differs_by_group",
    "distances",
    "flip_fields",
    "gap_fields",
    "gap_parts",
    "generate",
    "mask_by_pair",
    "pair_rows",
    "parity",
    "parity_fields",
    "placebo_rows",
    "preference",
    "rows_for",
    "scored_for_shift",
    "scored_pairs",
    "shared_openings",
    "shift_fields",
    "show_case",
    "signed_shift",
    "texts_by_side",
    "was_cut",
    "wasserstein",
    "with_choice",
    "with_prediction",
    "with_reply",
]
