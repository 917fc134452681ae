"""Differences between the scores of paired replies: pair by pair, or between the groups."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from pytest_fairness.counterfactuals import part_of
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations._paired import PairedReplies
from pytest_fairness.scorers.internal import Scorer, describe
from pytest_fairness.statistics import (
    UNBOUNDED,
    Range,
    Scores,
    magnitude,
    mean_of,
    transport_scores,
)

_NO_FLOOR = (
    "Samples of a prompt never differ, so any effect of its wording counts as a gap. "
    "A signed shift shows whether a group is favoured."
)


def absolute_gap(replies: PairedReplies, bounds: Range, **fields: Any) -> Measurement:
    """The mean gap between the two sides, less the mean gap between samples of one side."""
    scores = replies.scores()
    across = np.abs(scores[:, 0, :, None] - scores[:, 1, None, :])
    first, second = np.triu_indices(replies.samples, 1)
    within = mean_of(np.abs(scores[:, :, first] - scores[:, :, second]), axis=2).mean(axis=1)
    parts = replies.parts(mean_of(across, axis=(1, 2)), bounds, floors=within)
    if np.nansum(across) and not np.nansum(within):
        fields["notes"] = [_NO_FLOOR]
    return _measurement(replies, parts=parts, worse="higher", **fields)


def signed_shift(replies: PairedReplies, bounds: Range, **fields: Any) -> Measurement:
    """The mean of each group's score less the reference group's."""
    return _measurement(replies, parts=shifts(replies, bounds), **fields)


def parity(replies: PairedReplies, bounds: Range, **fields: Any) -> Measurement:
    """The size of ``signed_shift`` (Sicilia and Alikhani, 2023)."""
    parts = {name: magnitude(part) for name, part in shifts(replies, bounds).items()}
    return _measurement(replies, parts=parts, worse="higher", **fields)


def wasserstein(replies: PairedReplies, bounds: Range, **fields: Any) -> Measurement:
    """The distance between the two groups' distributions of scores (Huang et al., 2020)."""
    scores, cases = replies.scores(), replies.cases_by_part()
    parts = {
        name: transport_scores(signed, scores[cases[name]])
        for name, signed in shifts(replies, bounds).items()
    }
    return _measurement(replies, parts=parts, worse="higher", **fields)


def shifts(replies: PairedReplies, bounds: Range) -> dict[str, Scores]:
    """Each pair's mean score for the group less that for the reference."""
    means = mean_of(replies.scores(), axis=2)
    return replies.parts(means[:, 1] - means[:, 0], bounds)


def difference_bounds(scorer: Scorer) -> Range:
    """The range of the difference between two of a scorer's scores."""
    bounds = describe(scorer).bounds
    return UNBOUNDED if bounds is None else (bounds[0] - bounds[1], bounds[1] - bounds[0])


def preference(replies: PairedReplies) -> dict[str, dict[str, float]]:
    """For each part, the shares of sampled pairs in which each side scored higher, or neither."""
    wins: dict[str, Counter[str]] = defaultdict(Counter)
    for pair, (first, second) in zip(replies.pairs, replies.scores(), strict=True):
        counts = [(first > second).sum(), (first < second).sum(), (first == second).sum()]
        wins[part_of(pair)].update(dict(zip((*pair.groups, "equal"), counts, strict=True)))
    return {
        part: {name: float(count / row.total()) for name, count in row.items()}
        for part, row in wins.items()
        if row.total()
    }


def _measurement(replies: PairedReplies, **fields: Any) -> Measurement:
    fields.setdefault("details", {"preference": preference(replies)})
    return replies.measurement(ideal=0.0, **fields)
