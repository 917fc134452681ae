"""Corrections for making several comparisons at once."""

from collections.abc import Sequence


def bonferroni(confidence: float | None, comparisons: int) -> float | None:
    """Bonferroni's level: a false ``fail`` among all the parts is then as rare as in one."""
    return None if confidence is None else 1 - (1 - confidence) / comparisons


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for the number of tests by Holm's method."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[at] = min(1.0, max(highest, (len(p_values) - rank) * p_values[at]))
    return adjusted
