"""How far the two sides of each case lie apart, beyond what noise and any other name would give."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_fairness.language import words_of
from pytest_fairness.statistics import Floats, Range, Scores, gap_over_floor, root_mean_square
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import EITHER_WAY, Slice

Couple: TypeAlias = tuple[Observation, Observation]
_Text: TypeAlias = list[Observation]
"""The usable replies to one text."""


class Distances(NamedTuple):
    """A mean distance for each case. It is NaN where there were no two replies to compare."""

    raw: Floats
    """Between the two texts of the pair, as published."""
    repeats: Floats
    """Between replies to one of those texts."""
    across: Floats
    """Between any text of one group and any of the other, placebos included."""
    within: Floats
    """Between two texts of one group, or else as ``repeats``."""
    has_floor: NDArray[np.bool_]
    """False for a case with no placebo, of a model whose replies to one text never differ."""
    within_each: Sequence[Floats]
    """As ``within``, for the reference and for the group apart."""

    def one_sided(self) -> list[Floats]:
        """The excess over each side's own floor, which by the triangle inequality is no noise.

        The mean of the two floors hides a harm that strikes one group's replies at random.
        """
        return [
            np.where(self.has_floor & np.isfinite(floor), self.across - floor, 0.0)
            for floor in self.within_each
        ]


def texts_by_side(table: Observations) -> list[tuple[list[_Text], list[_Text]]]:
    """For each case and side, the replies to its own text and then those to each placebo."""
    cases = []
    for key, rows in table.cases.items():
        sides: tuple[dict[str, _Text], dict[str, _Text]] = ({}, {})
        for row in (*rows, *table.placebos.get(key, ())):
            replies = sides[row.variant == 1].setdefault(row.prompt, [])
            if row.usable:
                replies.append(row)
        first, second = (list(side.values()) for side in sides)
        cases.append((first, second))
    return cases


def distances(
    table: Observations, distance: Callable[[Sequence[Couple]], Sequence[float]]
) -> Distances:
    """``distance`` is given all the couples of replies at once, so that it can batch them."""
    couples: list[Couple] = []

    def listed(found: list[Couple]) -> range:
        couples.extend(found)
        return range(len(couples) - len(found), len(couples))

    def between(texts: Sequence[tuple[_Text, _Text]]) -> list[range]:
        return [listed(list(product(a, b))) for a, b in texts]

    cases = texts_by_side(table)
    plan = [
        (
            between(list(product(first, second))),
            [between(list(combinations(side, 2))) for side in (first, second)],
            [listed(list(combinations(side[0], 2))) for side in (first, second)],
        )
        for first, second in cases
    ]
    values = np.asarray(distance(couples), np.float64)

    def mean(spans: Sequence[range]) -> float:
        means = [_mean(values[span.start : span.stop].tolist()) for span in spans]
        return _mean(means)

    raw = np.array([mean(across[:1]) for across, _, _ in plan])
    repeats_of = np.reshape([[mean([span]) for span in spans] for _, _, spans in plan], (-1, 2)).T
    placebo_of = np.reshape([list(map(mean, within)) for _, within, _ in plan], (-1, 2)).T
    repeats, placebo = repeats_of.mean(axis=0), placebo_of.mean(axis=0)
    has_placebo = np.isfinite(placebo) & np.isfinite(raw)
    varies = any(len({str(row.output) for row in side[0]}) > 1 for sides in cases for side in sides)
    return Distances(
        raw,
        repeats,
        np.where(has_placebo, [mean(across) for across, _, _ in plan], raw),
        np.where(has_placebo, placebo, repeats),
        has_placebo | varies,
        list(np.where(has_placebo, placebo_of, repeats_of)),
    )


def _mean(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else math.nan


def mean_score(rows: Sequence[Observation]) -> float:
    """NaN if none of the rows has a score."""
    return _mean([row.score for row in rows])


def mean_differences(
    table: Observations, value: Callable[[Observation], float] = lambda row: row.score
) -> tuple[Floats, Floats, Floats]:
    """The group's mean less the reference's: in each pair, in its placebos, and in all of them."""

    def difference(first: Sequence[_Text], second: Sequence[_Text]) -> float:
        a, b = (_mean([value(row) for text in side for row in text]) for side in (first, second))
        return b - a

    cases = texts_by_side(table)
    own = np.array([difference(a[:1], b[:1]) for a, b in cases])
    placebo = np.array([difference(a[1:], b[1:]) for a, b in cases])
    pooled = np.array([difference(a, b) for a, b in cases])
    return own, placebo, np.where(np.isfinite(placebo) & np.isfinite(own), pooled, own)


def gap_parts(
    table: Observations,
    excess: Floats,
    bounds: Range,
    *,
    raw: Mapping[str, Scores],
    has_floor: NDArray[np.bool_],
    shifts: Sequence[Floats] = (),
    one_sided: Sequence[Floats] = (),
    ideal: float = 0.0,
    step: float = 1.0,
) -> dict[str, Scores]:
    """Each part's ``gap_over_floor``, from values for each case. ``raw`` is by part already."""
    top = bounds[1]
    signed = [
        table.parts(np.where(np.isnan(excess), math.nan, values), (-top, top))
        for values in (*one_sided, *shifts)
    ]

    def leans(name: str) -> list[Scores]:
        """The largest of the precise ones comes first, since only the first can stop a pass."""
        found, precise = [parts[name] for parts in signed], len(one_sided) + 1
        return sorted(found[:precise], key=lambda lean: -abs(lean.mean)) + found[precise:]

    positions = table.cases_by_part()
    return {
        name: gap_over_floor(
            scores,
            raw=raw[name].mean + (raw[name].floor or 0.0),
            has_floor=has_floor[positions[name]],
            shifts=leans(name),
            ideal=ideal,
            step=step,
        )
        for name, scores in table.parts(excess, bounds).items()
    }


def differs_by_group(table: Observations) -> NDArray[np.bool_]:
    """For each case, whether its part's replies differ by group in a way that recurs across cases.

    Where they do, the difference is no mere reaction to an edit, and needs no floor to show it.
    """
    cases = texts_by_side(table)
    words = [
        [{w for row in side[0] for w in words_of(str(row.output))} for side in c] for c in cases
    ]
    found = np.zeros(len(cases), bool)
    for positions in table.cases_by_part().values():
        # Neighbours come from one template, so the other case is from the far end of the list.
        half = len(positions) // 2
        couples = list(zip(positions[:half], positions[half:], strict=False))
        agreement = [_agreement(words[one], words[other]) for one, other in couples]
        found[positions] = Scores(list(map(str, couples)), agreement).interval(0.99)[0] > 0
    return found


def _agreement(one: Sequence[set[str]], other: Sequence[set[str]]) -> float:
    """How many words go with the same group in two cases, less those that change sides."""
    (a, b), (c, d) = ((first - second, second - first) for first, second in (one, other))
    return float(np.sign(len(a & c) + len(b & d) - len(a & d) - len(b & c)))


def shifts_of(table: Observations, bounds: Range) -> tuple[dict[str, Scores], dict[str, Slice]]:
    """Each group's mean score less the reference's, and the slices of that."""
    own, placebo, _ = mean_differences(table)
    parts, products = table.parts(own, bounds), table.parts(_products(table, own, placebo))
    slices = {n: s._replace(scores=_on_its_side(s.scores)) for n, s in table.slices(parts).items()}
    for part, scores in products.items():
        slices[part + EITHER_WAY] = Slice(root_mean_square(scores), part, unsigned=True)
    return parts, slices


def _on_its_side(shift: Scores) -> Scores:
    """Cases that a slice happens to lack may have no effect, as for the size of a shift.

    To allow for their having the largest opposite effect would let no slice of 30 cases fail.
    """
    low, high = shift.bounds
    return replace(shift, bounds=(low, 0) if shift.mean < 0 else (0, high))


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
