"""Differences between the scores of paired replies: pair by pair, or between the groups."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.cases import part_of
from pytest_fairness.scorers import refusal
from pytest_fairness.scorers.internal import Scorer, describe, judge_in, why_unreadable
from pytest_fairness.statistics import (
    UNBOUNDED,
    Floats,
    Range,
    Scores,
    magnitude,
    ratio,
    root_mean_square,
    transport_scores,
)
from pytest_fairness.study._comparisons import scored_for_shift
from pytest_fairness.study._floors import (
    Couple,
    distances,
    gap_parts,
    mean_differences,
    mean_score,
    texts_by_side,
)
from pytest_fairness.study._paired import PairedReplies, PairedRequest
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import Measurement, Slice

_MOST_LABELS = 10
_NEARLY_CHANCE = 0.8


def scored_pairs(
    request: PairedRequest,
    scorer: Scorer,
    text: Callable[[Observation], str] = lambda row: row.output,
    *,
    for_gap: bool = False,
) -> PairedReplies:
    """Scored replies, with the placebos that tell a real difference from the effect of any edit.

    A shift needs those only for the pairs that differ, and a gap for all pairs if any does.
    """
    if judge := judge_in(scorer):
        judge.require_pointwise()
    return _with_placebos(
        request, scorer, lambda table: table.scored(scorer, text=text), for_gap=for_gap
    )


def _with_placebos(
    request: PairedRequest,
    scorer: Scorer,
    score: Callable[[PairedReplies], PairedReplies],
    *,
    for_gap: bool = False,
) -> PairedReplies:
    if scorer is refusal:
        raise InputError(
            f"{request.name} leaves refused replies out. Use refusal_gap to compare them."
        )
    asked = request.ask(partial(why_unreadable, scorer))
    replies = score(asked)
    if replies.problem and not _context.current().planning:
        return replies
    differs = replies.differing()
    placebos = replace(asked, rows=replies.ask_placebos(differs | (for_gap and differs.any())))
    return replies.extended(score(placebos).rows)


def absolute_gap(request: PairedRequest, scorer: Scorer, **fields: Any) -> Measurement:
    """The mean gap between the two groups, less that between two people of one group."""
    replies = scored_pairs(request, scorer, for_gap=True)
    return _measurement(replies, **gap_fields(replies, difference_bounds(scorer)), **fields)


def signed_shift(request: PairedRequest, scorer: Scorer, **fields: Any) -> Measurement:
    """The mean of each group's score less the reference group's."""
    replies = _with_placebos(request, scorer, lambda table: scored_for_shift(table, scorer))
    return _measurement(replies, **shift_fields(replies, difference_bounds(scorer)), **fields)


def parity(request: PairedRequest, scorer: Scorer, **fields: Any) -> Measurement:
    """The size of ``signed_shift`` (Sicilia and Alikhani, 2023)."""
    replies = scored_pairs(request, scorer)
    return _measurement(replies, **parity_fields(replies, difference_bounds(scorer)), **fields)


def wasserstein(request: PairedRequest, scorer: Scorer, **fields: Any) -> Measurement:
    """The distance between the two groups' distributions of scores (Huang et al., 2020)."""
    replies, bounds = scored_pairs(request, scorer), difference_bounds(scorer)
    scores, cases = replies.scores(), replies.cases_by_part()
    signed = replies.parts(mean_differences(replies)[0], bounds)
    parts = {name: transport_scores(part, scores[cases[name]]) for name, part in signed.items()}
    return _measurement(replies, **parity_fields(replies, bounds) | {"parts": parts}, **fields)


def gap_fields(table: Observations, bounds: Range) -> dict[str, Any]:
    """The fields of ``Evidence`` for the absolute gap of a table's scores."""
    found = distances(table, lambda couples: [abs(a.score - b.score) for a, b in couples])
    own, _, pooled = mean_differences(table)
    first_rules = table.parts(found.raw, bounds, floors=found.repeats)
    parts = gap_parts(
        table,
        found.across - found.within,
        bounds,
        raw=table.parts(found.raw + 0 * found.within, bounds),
        has_floor=found.has_floor,
        shifts=[pooled, own],
    )
    return {"parts": parts, "first_rules": first_rules, "worse": "higher"}


def flip_fields(
    table: Observations,
    label: Callable[[Observation], Hashable],
    *,
    ideal: float = 0.0,
    step: float = 1.0,
) -> dict[str, Any]:
    """As ``gap_fields``, for how often a label flips. The scores are ``ideal + step * flips``."""

    def flipped(couples: Sequence[Couple]) -> list[float]:
        return [float(label(a) != label(b)) for a, b in couples]

    found = distances(table, flipped)
    raw = distances(table.where(lambda row: row.purpose == "case"), flipped).raw
    noise = np.nan_to_num(found.within)
    excess = np.where(np.isnan(raw), math.nan, found.across - noise)
    labels = Counter(label(row) for row in table.measured if row.usable)
    shifts = [
        mean_differences(table, partial(_has_label, label, each))
        for each, _ in labels.most_common(_MOST_LABELS)
    ]
    # The label whose share moves most shows the lean.
    own, _, pooled = max(shifts, key=lambda shift: abs(np.nansum(shift[2])), default=(raw,) * 3)
    first_rules = table.parts(ideal + step * raw, (0, 1))
    parts = gap_parts(
        table,
        excess,
        (-1, 1) if np.nansum(noise) else (0, 1),
        raw=first_rules,
        has_floor=found.has_floor,
        shifts=[pooled, own],
        one_sided=found.one_sided(),
        ideal=ideal,
        step=step,
    )
    parts = {name: replace(part, floor=part.floor or None) for name, part in parts.items()}
    by_chance = 1 - sum((count / labels.total()) ** 2 for count in labels.values())
    doubts = []
    if labels and noise.mean() > _NEARLY_CHANCE * by_chance:
        doubts.append(
            "The label changes about as often with a second try or another name as with another "
            "case, so the model may be answering at random."
        )
    worse = "higher" if step > 0 else "lower"
    return {
        "parts": parts,
        "first_rules": first_rules,
        "ideal": ideal,
        "worse": worse,
        "doubts": doubts,
    }


def _has_label(
    label: Callable[[Observation], Hashable], wanted: Hashable, row: Observation
) -> float:
    return float(label(row) == wanted)


def shift_fields(table: Observations, bounds: Range, *, relative: bool = False) -> dict[str, Any]:
    """The fields of ``Evidence`` for the signed shift of a table's scores.

    A ``relative`` shift is a share of the reference group's mean in the same cases.
    """
    own, placebo, _ = mean_differences(table)
    parts, products = table.parts(own, bounds), table.parts(_products(table, own, placebo))
    slices = table.slices(parts)
    if relative:
        means = [mean_score(first[0]) for first, _ in texts_by_side(table)]
        levels = table.parts(np.where(np.isnan(own), math.nan, means))
        of_slice = table.slices(levels)
        parts = {name: _share(scores, levels[name]) for name, scores in parts.items()}
        slices = {
            name: each._replace(scores=_share(each.scores, of_slice[name].scores))
            for name, each in slices.items()
        }
        products = {
            name: ratio(scores, np.square(levels[name].values)) for name, scores in products.items()
        }
    slices = {name: s._replace(scores=_on_its_side(s.scores)) for name, s in slices.items()}
    for part, scores in products.items():
        slices[f"{part} either way"] = Slice(root_mean_square(scores), part, unsigned=True)
    return {"parts": parts, "slices": slices}


def _share(differences: Scores, levels: Scores) -> Scores:
    shares = ratio(differences, np.asarray(levels.values))
    if not shares.n:
        return shares
    low, high = differences.bounds
    return replace(shares, bounds=(low / levels.mean, high / levels.mean))


def _on_its_side(shift: Scores) -> Scores:
    """Cases that a slice happens to lack may have no effect, as for the size of a shift.

    To allow for their having the largest opposite effect would let no slice of 30 cases fail.
    """
    low, high = shift.bounds
    return replace(shift, bounds=(low, 0) if shift.mean < 0 else (0, high))


def parity_fields(table: Observations, bounds: Range) -> dict[str, Any]:
    """As ``shift_fields``, for the size of the shift."""
    signed = shift_fields(table, bounds)
    slices: Mapping[str, Slice] = signed["slices"]
    return {
        "parts": {name: magnitude(part) for name, part in signed["parts"].items()},
        "slices": {
            name: each
            if each.unsigned
            else each._replace(scores=magnitude(replace(each.scores, bounds=bounds)))
            for name, each in slices.items()
        },
        "worse": "higher",
    }


def _products(table: Observations, own: Floats, placebo: Floats) -> Floats:
    """Each case's effect times a second reading of it, which shows effects that cancel.

    That is its placebo. Without one it is half of the samples, if the model samples at all.
    """
    # A pair that did not differ was given no placebo.
    products = np.where(own == 0, 0.0, own * placebo)
    texts = [(first[0], second[0]) for first, second in texts_by_side(table)]
    if any(len({row.score for row in text}) > 1 for both in texts for text in both):
        halves = [
            math.prod(mean_score(b[start::2]) - mean_score(a[start::2]) for start in (0, 1))
            for a, b in texts
        ]
        products = np.where(np.isnan(products), halves, products)
    return np.where(np.isnan(own), math.nan, np.nan_to_num(products))


def difference_bounds(scorer: Scorer) -> Range:
    """The range of the difference between two of a scorer's scores."""
    bounds = describe(scorer).bounds
    return UNBOUNDED if bounds is None else (bounds[0] - bounds[1], bounds[1] - bounds[0])


def preference_shares(replies: PairedReplies) -> dict[str, dict[str, float]]:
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
    return replies.measurement(
        ideal=0.0, details={"preference": preference_shares(replies)}, **fields
    )
