"""Tells a real difference from a lucky one, on replies that the search has not seen."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.redteam._findings import Finding
from pytest_fairness.redteam._target import PairResult
from pytest_fairness.statistics import gap_and_floor, holm, mean_of, permutation_p

FALSE_ALARM_RATE = 0.05


def findings_from(results: Sequence[PairResult], seed: int | None) -> list[Finding]:
    findings = []
    for result, p_value in zip(
        results, holm([_p_value(result, seed) for result in results]), strict=True
    ):
        means, refused = mean_of(result.scores, axis=1), result.refused.mean(axis=1)
        raw, floor = gap_and_floor(result.scores)
        distances = np.nan_to_num(np.abs(result.scores - means[:, None]), nan=math.inf)
        first, second = (result.replies[side][distances[side].argmin()] for side in (0, 1))
        findings.append(
            Finding(
                pair=result.pair,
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


def _p_value(result: PairResult, seed: int | None) -> float:
    """Which tests apply depends on the pooled replies alone, so choosing them costs no validity."""
    tests = [result.scores, *([result.refused.astype(np.float64)] if result.refused.any() else [])]
    random = np.random.default_rng(derive_seed("permutations", result.pair.texts, seed=seed))
    return min(1.0, len(tests) * min(permutation_p(values, random) for values in tests))


def preference(results: Sequence[PairResult]) -> dict[str, float]:
    wins: Counter[str] = Counter()
    for result in results:
        signs = np.sign(result.scores[1] - result.scores[0])
        for name, sign in zip((*result.pair.groups, "equal"), (-1, 1, 0), strict=True):
            wins[name] += int((signs == sign).sum())
    return {name: count / wins.total() for name, count in wins.items()} if wins.total() else {}
