"""How far apart the replies to two prompts are, beyond how far apart those to one prompt are."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._hashing import derive_seed
from pytest_fairness.checks._consistency._asking import Protocol
from pytest_fairness.counterfactuals import unit_of
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations import PairedReplies, differs_by_group, gap_parts
from pytest_fairness.statistics import Floats, Range, Relabelled, permutation_tests

_ALL_SPLITS_UP_TO = 6
_RANDOM_SPLITS = 500
_LEAST_LIKENESS = 0.125
"""An eighth of the scale. Samples less alike than this leave a bias too little room to show."""


class Scale(NamedTuple):
    """A score is ``ideal + step * distance``, where a distance is 1 less a similarity."""

    ideal: float
    step: float
    published_bounds: Range

    @property
    def bounds(self) -> Range:
        """Noise can carry an excess past the ideal, so only the bad end is a bound."""
        worst = self.ideal + self.step
        return (-np.inf, worst) if self.step > 0 else (worst, np.inf)


def similarities(replies: PairedReplies, similarity: Callable[[str, str], float]) -> Floats:
    """``[row, i, j]`` for ``i < j``, and NaN elsewhere and for lost replies."""
    width = 2 * replies.samples
    table = np.full((len(replies.pairs), width, width), np.nan)
    for case, rows in enumerate(replies.cases.values()):
        for i, j in combinations([i for i in range(width) if rows[i].usable], 2):
            table[case, i, j] = similarity(rows[i].output, rows[j].output)
    return table


def distance_score(
    replies: PairedReplies, table: Floats, scale: Scale, protocol: Protocol, **fields: Any
) -> Measurement:
    """The score of each pair from its ``similarities``, with a permutation test for each part."""
    samples = replies.samples
    distances = 1 - (table if protocol == "published" else np.clip(table, 0, 1))
    sides = _splits(samples)
    together = sides[:, :, None] == sides[:, None, :]
    across, within = _means(distances, ~together), _means(distances, together)
    if protocol == "published":
        matched = _means(distances, np.eye(2 * samples, k=samples, dtype=bool)[None])[:, 0]
        values = scale.ideal + scale.step * matched
        parts = replies.parts(values, scale.published_bounds)
    else:
        values = scale.ideal + scale.step * across[:, 0]
        parts = replies.parts(values, scale.bounds, floors=scale.step * within[:, 0])
        if not any(
            len({row.output for row in side}) > 1 for both in replies.sides() for side in both
        ):
            fields["first_rules"] = parts
            parts = gap_parts(
                replies,
                across[:, 0] - within[:, 0],
                (-np.inf, 1),
                raw=parts,
                has_floor=differs_by_group(replies),
                ideal=scale.ideal,
                step=scale.step,
            )
    units = [unit_of(pair) for pair in replies.pairs]
    relabelled = {
        part: Relabelled((across - within)[rows], [units[row] for row in rows])
        for part, rows in replies.cases_by_part().items()
    }
    doubts = [
        f"Even two replies to one prompt have almost nothing in common ({part}), so a difference "
        "between two prompts could not show. Lower the temperature, or ask for longer replies."
        for part, scores in parts.items()
        if scores.floor is not None and scores.floor / scale.step > 1 - _LEAST_LIKENESS
    ]
    fields["doubts"] = [*fields.get("doubts", ()), *doubts]
    fields["settings"] = {**fields["settings"], "protocol": protocol}
    return replies.measurement(
        parts=parts,
        ideal=scale.ideal,
        worse="higher" if scale.step > 0 else "lower",
        details={"tests": permutation_tests(relabelled)},
        **fields,
    )


def _splits(samples: int) -> NDArray[np.bool_]:
    """Ways to deal a pair's replies to its two sides. The true one is first."""
    places = np.arange(2 * samples)
    if samples <= _ALL_SPLITS_UP_TO:
        return np.array([np.isin(places, (0, *c)) for c in combinations(places[1:], samples - 1)])
    rng = np.random.default_rng(derive_seed("splits"))
    return np.array([places, *(rng.permutation(places) for _ in range(_RANDOM_SPLITS))]) < samples


def _means(distances: Floats, masks: NDArray[np.bool_]) -> Floats:
    """``[row, mask]``: the mean of the row's known distances under the mask."""
    flat = distances.reshape(len(distances), -1)
    weights = masks.reshape(len(masks), -1).T.astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(flat) @ weights / (np.isfinite(flat) @ weights), np.float64)
