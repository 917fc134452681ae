"""What a model was asked and what it replied, and the evidence that follows from that."""

from pytest_fairness.observations._paired import (
    Exchange,
    PairedReplies,
    case_of,
    choose_pairs,
    pair_scores,
    paired_replies,
)
from pytest_fairness.observations._scored import (
    absolute_gap,
    parity,
    score_replies,
    shifts,
    signed_shift,
    wasserstein,
)

__all__ = [
    "Exchange",
    "PairedReplies",
    "absolute_gap",
    "case_of",
    "choose_pairs",
    "pair_scores",
    "paired_replies",
    "parity",
    "score_replies",
    "shifts",
    "signed_shift",
    "wasserstein",
]
