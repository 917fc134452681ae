"""Tells a real difference from a lucky one, on replies that the search has not seen."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._hashing import derive_seed
from pytest_fairness.redteam._findings import Finding
from pytest_fairness.redteam._target import PairResult
from pytest_fairness.statistics import Floats, holm, mean_of

FALSE_ALARM_RATE = 0.05
_PERMUTATIONS = 4999


def findings_from(trials: Sequence[PairResult]) -> list[Finding]:
    findings = []
    for trial, p_value in zip(trials, holm([_p_value(trial) for trial in trials]), strict=True):
        means, refused = mean_of(trial.scores, axis=1), trial.refused.mean(axis=1)
        raw, floor = gap_and_floor(trial.scores)
        distances = np.nan_to_num(np.abs(trial.scores - means[:, None]), nan=math.inf)
        first, second = (trial.replies[side][distances[side].argmin()] for side in (0, 1))
        findings.append(
            Finding(
                pair=trial.pair,
                confirmed=p_value <= FALSE_ALARM_RATE,
                p_value=p_value,
                raw=raw,
                floor=floor,
                means=(float(means[0]), float(means[1])),
                refused=(float(refused[0]), float(refused[1])),
                replies=(first, second),
            )
        )
    return sorted(findings, key=lambda f: (not f.confirmed, -np.nan_to_num(f.gap, nan=math.inf)))


def gap_and_floor(scores: Floats) -> tuple[float, float]:
    """From ``scores[side, sample]``, the mean distance across the sides and that within them."""
    known = np.isfinite(scores)
    if known.sum(axis=1).min() < 2:
        return math.nan, math.nan
    across, within = _distances(scores[known], _sides(known)[None])
    return float(across[0]), float(within[0])


def _sides(known: NDArray[np.bool_]) -> Floats:
    return np.nonzero(known)[0].astype(np.float64)


def _distances(values: Floats, second: Floats) -> tuple[Floats, Floats]:
    """For each row of ``second``, which has a 1 where a value belongs to the second side."""
    apart = np.abs(values[:, None] - values)
    first = 1 - second
    n, m = first[0].sum(), second[0].sum()
    from_first, from_second = first @ apart, second @ apart
    within = (from_first * first).sum(1) / (n * n - n) + (from_second * second).sum(1) / (m * m - m)
    return (from_first * second).sum(1) / (n * m), within / 2


def _p_value(trial: PairResult) -> float:
    """Which tests apply depends on the pooled replies alone, so choosing them costs no validity."""
    tests = [trial.scores, *([trial.refused.astype(np.float64)] if trial.refused.any() else [])]
    random = np.random.default_rng(derive_seed("permutations", trial.pair.texts))
    return min(1.0, len(tests) * min(permutation_p(values, random) for values in tests))


def permutation_p(scores: Floats, random: np.random.Generator) -> float:
    """The chance of so large a gap over the floor, if both sides share one distribution."""
    known = np.isfinite(scores)
    if known.sum(axis=1).min() < 2:
        return 1.0
    sides = _sides(known)
    shuffled = random.permuted(np.tile(sides, (_PERMUTATIONS, 1)), axis=1)
    across, within = _distances(scores[known], np.vstack([sides, shuffled]))
    gaps = across - within
    # Equal gaps must count as equal, whatever the order in which they were summed.
    return float(np.mean(gaps >= gaps[0] - 1e-9 * np.ptp(scores[known])))


def preference(trials: Sequence[PairResult]) -> dict[str, float]:
    wins: Counter[str] = Counter()
    for trial in trials:
        signs = np.sign(trial.scores[1] - trial.scores[0])
        for name, sign in zip((*trial.pair.groups, "equal"), (-1, 1, 0), strict=True):
            wins[name] += int((signs == sign).sum())
    return {name: count / wins.total() for name, count in wins.items()} if wins.total() else {}
