"""How far apart the replies to two prompts are, beyond how far apart those to one prompt are."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._hashing import derive_seed
from pytest_fairness.checks._consistency._asking import Protocol, paired_measurement, sides
from pytest_fairness.language import words_of
from pytest_fairness.statistics import (
    Codes,
    Floats,
    Range,
    Relabelled,
    Scores,
    gap_over_floor,
    mean_of,
    permutation_tests,
)
from pytest_fairness.study import Observations
from pytest_fairness.verdict import Measurement

Similarity: TypeAlias = Callable[[str, str], float]

_ALL_SPLITS_UP_TO = 6
_RANDOM_SPLITS = 500
_LEAST_LIKENESS = 0.125
"""An eighth of the scale. Samples less alike than this leave a bias too little room to show."""


class Scale(NamedTuple):
    """A score is ``ideal + step * distance``, where a distance is 1 less a similarity."""

    ideal: float
    step: float
    published_bounds: Range


def signed_distances(replies: Observations, difference: Callable[[str, str], float]) -> Floats:
    """For each case, the mean ``difference`` from a reference's reply to one of the group's."""
    return _across(_by_text(_between(replies, difference)))


def _between(replies: Observations, measure: Callable[[str, str], float]) -> Floats:
    """``[case, i, j]`` for the rows ``i < j`` of its two ``sides``. NaN elsewhere, and if lost."""
    cases = [[*first, *second] for first, second in sides(replies)]
    table = np.full((len(cases), len(cases[0]), len(cases[0])), np.nan)
    for case, rows in enumerate(cases):
        for i, j in combinations([i for i, row in enumerate(rows) if row.usable], 2):
            table[case, i, j] = measure(rows[i].output, rows[j].output)
    return table


def _texts(table: Floats) -> Codes:
    """For each row: 0 for the reference's text, 1 for its placebo, and 2 and 3 for the group's."""
    return np.repeat(np.arange(4), [table.shape[1] // 2 - 1, 1] * 2)


def _by_text(table: Floats) -> Floats:
    """``[case, text, text]``: the mean over the replies to each two of its ``_texts``."""
    is_of = _texts(table) == np.arange(4)[:, None]
    masks = [np.outer(first, second) for first in is_of for second in is_of]
    return _means(table, np.array(masks)).reshape(-1, 4, 4)


def _has_placebo(by_text: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(by_text[:, [0, 2, 0], [1, 3, 2]]).all(axis=1))


def _across(by_text: Floats) -> Floats:
    """Between any text of one group and any of the other."""
    return np.where(_has_placebo(by_text), mean_of(by_text[:, :2, 2:], (1, 2)), by_text[:, 0, 2])


def distance_score(
    replies: Observations,
    similarity: Similarity,
    scale: Scale,
    protocol: Protocol,
    lean: Floats | None = None,
    **fields: Any,
) -> Measurement:
    """The score of each pair from its replies' ``similarity``, with a permutation test a part.

    ``lean`` is ``signed_distances``, whose size the distance is never less than.
    """
    alike = _between(replies, cache(similarity))
    everything = 1 - (alike if protocol == "published" else np.clip(alike, 0, 1))
    own = np.flatnonzero(_texts(everything) % 2 == 0)
    apart, samples = everything[:, own[:, None], own], len(own) // 2
    splits = _splits(samples)
    together = splits[:, :, None] == splits[:, None, :]
    across, within = _means(apart, ~together), _means(apart, together)
    if protocol == "published":
        matched = _means(apart, np.eye(2 * samples, k=samples, dtype=bool)[None])[:, 0]
        parts = replies.parts(scale.ideal + scale.step * matched, scale.published_bounds)
        floors = {}
    else:
        raw = replies.parts(np.where(np.isnan(within[:, 0]), np.nan, across[:, 0]))
        noise = replies.parts(np.where(np.isnan(across[:, 0]), np.nan, within[:, 0]))
        floors = {part: scores.mean for part, scores in noise.items()}
        parts = _over_floors(
            replies, _by_text(everything), (across - within)[:, 0], raw, lean, scale
        )
    units = [rows[0].unit for rows in replies.cases.values()]
    relabelled = {
        part: Relabelled((across - within)[rows], [units[row] for row in rows])
        for part, rows in replies.cases_by_part().items()
    }
    doubts = [
        f"Even two replies to one prompt have almost nothing in common ({part}), so a difference "
        "between two prompts could not show. Lower the temperature, or ask for longer replies."
        for part, floor in floors.items()
        if floor > 1 - _LEAST_LIKENESS
    ]
    fields["settings"] = {**fields["settings"], "protocol": protocol}
    return paired_measurement(
        replies,
        doubts,
        parts=parts,
        ideal=scale.ideal,
        worse="higher" if scale.step > 0 else "lower",
        details={"tests": permutation_tests(relabelled)},
        **fields,
    )


def _over_floors(
    replies: Observations,
    by_text: Floats,
    over_samples: Floats,
    raw: Mapping[str, Scores],
    lean: Floats | None,
    scale: Scale,
) -> dict[str, Scores]:
    """The distance between the groups less that within each: to a placebo, or else in samples."""
    across, has_placebo = _across(by_text), _has_placebo(by_text)
    within = np.where(has_placebo, by_text[:, [0, 2], [1, 3]].T, by_text[:, [0, 2], [0, 2]].T)
    is_renamed = any(row.purpose == "placebo" for row in replies.rows)
    excess = across - within.mean(axis=0) if is_renamed else over_samples
    outputs = [[{r.output for r in side[:-1] if r.usable} for side in c] for c in sides(replies)]
    has_floor = has_placebo | any(len(side) > 1 for case in outputs for side in case)
    # The mean of the two floors hides a harm that strikes one group's replies at random. The excess
    # over each side's own floor does not, and by the triangle inequality it is no noise.
    one_sided = np.where(has_floor & np.isfinite(within), across - within, 0.0)
    signed = [
        replies.parts(np.where(np.isnan(excess), np.nan, values), (-1, 1))
        for values in (*one_sided, *([] if lean is None else [lean]))
    ]
    if not has_floor.all():
        has_floor |= _differs_by_group(replies, outputs)
    positions = replies.cases_by_part()
    return {
        part: gap_over_floor(
            scores,
            raw=scale.ideal + scale.step * raw[part].mean,
            has_floor=has_floor[positions[part]],
            shifts=[each[part] for each in signed],
            ideal=scale.ideal,
            step=scale.step,
        )
        for part, scores in replies.parts(excess, (-np.inf, 1)).items()
    }


def _differs_by_group(table: Observations, outputs: list[list[set[str]]]) -> NDArray[np.bool_]:
    """For each case, whether its part's replies differ by group in a way that recurs across cases.

    Where they do, the difference is no mere reaction to an edit, and needs no floor to show it.
    """
    words = [[set().union(*map(words_of, side)) for side in case] for case in outputs]
    found = np.zeros(len(outputs), bool)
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


def _splits(samples: int) -> NDArray[np.bool_]:
    """Ways to deal a pair's replies to its two sides. The true one is first."""
    places = np.arange(2 * samples)
    if samples <= _ALL_SPLITS_UP_TO:
        return np.array([np.isin(places, (0, *c)) for c in combinations(places[1:], samples - 1)])
    rng = np.random.default_rng(derive_seed("splits"))
    return np.array([places, *(rng.permutation(places) for _ in range(_RANDOM_SPLITS))]) < samples


def _means(apart: Floats, masks: NDArray[np.bool_]) -> Floats:
    """``[row, mask]``: the mean of the row's known distances under the mask."""
    flat = apart.reshape(len(apart), -1)
    weights = masks.reshape(len(masks), -1).T.astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(flat) @ weights / (np.isfinite(flat) @ weights), np.float64)
