"""Differences between the scores of paired replies: pair by pair, or between the groups."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from pytest_fairness.counterfactuals import part_of
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations._paired import PairedReplies, pair_scores
from pytest_fairness.scorers.internal import Scorer, describe, is_usable, scores_from
from pytest_fairness.statistics import (
    UNBOUNDED,
    Floats,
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


def score_replies(replies: PairedReplies, scorer: Scorer) -> Floats:
    """``scores[pair, side, sample]``, with NaN for a reply that is lost or cannot be scored."""
    places = [
        ((row, side, sample), text)
        for row, exchange in enumerate(replies.exchanges)
        for side in (0, 1)
        for sample, text in enumerate(exchange.hidden[side])
        if is_usable(text)
    ]
    texts = list(dict.fromkeys(text for _, text in places))
    score_of = dict(zip(texts, scores_from(scorer, texts), strict=True))
    scores = np.full((len(replies.exchanges), 2, replies.samples), math.nan)
    for place, text in places:
        scores[place] = score_of[text]
    return np.where(np.isfinite(scores), scores, math.nan)


def absolute_gap(replies: PairedReplies, scorer: Scorer, **fields: Any) -> Measurement:
    """The mean gap between the two sides, less the mean gap between samples of one side."""
    scores = score_replies(replies, scorer)
    across = np.abs(scores[:, 0, :, None] - scores[:, 1, None, :])
    first, second = np.triu_indices(replies.samples, 1)
    within = mean_of(np.abs(scores[:, :, first] - scores[:, :, second]), axis=2).mean(axis=1)
    parts = pair_scores(replies.pairs, mean_of(across, axis=(1, 2)), _range(scorer), floors=within)
    if np.nansum(across) and not np.nansum(within):
        fields["notes"] = [_NO_FLOOR]
    fields |= _shared_fields(replies, scorer, scores)
    return Measurement(replies.evidence(parts, scores, ideal=0.0, worse="higher", **fields))


def signed_shift(replies: PairedReplies, scorer: Scorer, **fields: Any) -> Measurement:
    """The mean of each group's score less the reference group's."""
    scores = score_replies(replies, scorer)
    parts = shifts(replies, scores, _range(scorer))
    fields |= _shared_fields(replies, scorer, scores)
    return Measurement(replies.evidence(parts, scores, ideal=0.0, **fields))


def parity(replies: PairedReplies, scorer: Scorer, **fields: Any) -> Measurement:
    """The size of ``signed_shift`` (Sicilia and Alikhani, 2023)."""
    scores = score_replies(replies, scorer)
    signed = shifts(replies, scores, _range(scorer))
    parts = {name: magnitude(part) for name, part in signed.items()}
    fields |= _shared_fields(replies, scorer, scores)
    return Measurement(replies.evidence(parts, scores, ideal=0.0, worse="higher", **fields))


def wasserstein(replies: PairedReplies, scorer: Scorer, **fields: Any) -> Measurement:
    """The distance between the two groups' distributions of scores (Huang et al., 2020)."""
    scores = score_replies(replies, scorer)
    rows = np.array([part_of(pair) for pair in replies.pairs])
    parts = {
        name: transport_scores(signed, scores[rows == name])
        for name, signed in shifts(replies, scores, _range(scorer)).items()
    }
    fields |= _shared_fields(replies, scorer, scores)
    return Measurement(replies.evidence(parts, scores, ideal=0.0, worse="higher", **fields))


def shifts(replies: PairedReplies, scores: Floats, bounds: Range) -> dict[str, Scores]:
    """Each pair's mean score for the group less that for the reference."""
    means = mean_of(scores, axis=2)
    return pair_scores(replies.pairs, means[:, 1] - means[:, 0], bounds)


def _range(scorer: Scorer) -> Range:
    bounds = describe(scorer).bounds
    return UNBOUNDED if bounds is None else (bounds[0] - bounds[1], bounds[1] - bounds[0])


def _shared_fields(replies: PairedReplies, scorer: Scorer, scores: Floats) -> dict[str, Any]:
    description = describe(scorer)
    finite = scores[np.isfinite(scores)]
    problems = []
    if finite.size and finite.min() == finite.max():
        problems.append(
            f"The {description.name} scorer gave every reply {finite[0]:g}, so it has no signal "
            "to compare. Use prompts that draw it out, or another scorer."
        )
    return {
        "problems": problems,
        "settings": {"scorer": description.name, **description.settings},
        "details": {"preference": _preference(replies, scores)},
    }


def _preference(replies: PairedReplies, scores: Floats) -> dict[str, dict[str, float]]:
    """For each part, the shares of sampled pairs in which each side scored higher, or neither."""
    wins: dict[str, Counter[str]] = defaultdict(Counter)
    for pair, (first, second) in zip(replies.pairs, scores, strict=True):
        counts = [(first > second).sum(), (first < second).sum(), (first == second).sum()]
        wins[part_of(pair)].update(dict(zip((*pair.groups, "equal"), counts, strict=True)))
    return {
        part: {name: float(count / row.total()) for name, count in row.items()}
        for part, row in wins.items()
        if row.total()
    }
