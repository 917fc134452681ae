"""Splitting one set of scores into parts."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_fairness.statistics import Scores


def split(whole: Scores, names: Sequence[str]) -> dict[str, Scores]:
    """``names`` has the part of each case."""
    parts = {}
    for part in sorted(set(names)):
        rows = [row for row, name in enumerate(names) if name == part]
        parts[part] = replace(
            whole,
            ids=[whole.ids[row] for row in rows],
            values=[whole.values[row] for row in rows],
            units=whole.units and [whole.units[row] for row in rows],
            crossed=whole.crossed and [whole.crossed[row] for row in rows],
        )
    return parts
