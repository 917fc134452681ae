"""The geometry of the HTML report's forest plots and heat maps."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pytest_fairness.verdict import Estimate, GridRecord, PartRecord, Record, tick_labels

SHADES = 5
MOST_ROWS = 100


class Axis:
    """Places a record's estimates, limits and ideal along a line, in percent of its length."""

    def __init__(self, record: Record) -> None:
        self._scale = record.get("scale")
        self.limits = sorted({end for ends in record["allowed"] for end in ends if end is not None})
        shown = [*self.limits, record["ideal"]]
        rows: list[PartRecord | Record] = [*record["parts"]] or [record]
        for row in rows:
            for estimate in filter(None, (row, row["baseline"])):
                shown += [estimate["value"], estimate["low"], estimate["high"]]
        known = [max(-1e100, min(x, 1e100)) for x in shown if x is not None] or [0.0]
        low, high = min(known), max(known)
        margin = (high - low) * 0.08
        if margin <= 1e-9 * max(abs(high), 1):
            margin = max(abs(high), 1) / 2
        self.start, self.end = low - margin, high + margin
        self.bands = [self.span(*ends) for ends in record["allowed"]]

    def at(self, value: float) -> float:
        return round(max(0.0, min(100 * (value - self.start) / (self.end - self.start), 100)), 2)

    def span(self, low: float | None, high: float | None) -> tuple[float, float]:
        """An open end runs to the edge."""
        return 0 if low is None else self.at(low), 100 if high is None else self.at(high)

    def whisker(self, estimate: Estimate) -> tuple[float, float] | None:
        low, high = estimate["low"], estimate["high"]
        return None if low is None and high is None else self.span(low, high)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, at most six of them."""
        rough = (self.end - self.start) / 5.5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 2.5, 5, 10) if power * m >= rough)
        steps = range(math.ceil(self.start / step), math.floor(self.end / step) + 1)
        values = [i * step for i in steps]
        labels = tick_labels(self._scale, values) if self._scale else [f"{x:g}" for x in values]
        return list(zip(map(self.at, values), labels, strict=True))


class Cell(NamedTuple):
    value: float | None
    shade: int
    """From ``-SHADES`` (farthest below the ideal) to ``SHADES``."""


class HeatMap(NamedTuple):
    centre: float
    reach: float
    """The distance from the centre that takes the darkest shade."""
    rows: list[tuple[str, list[Cell]]]
    """The most uneven first."""


def heat_map(record: Record, grid: GridRecord) -> HeatMap:
    centre = record["ideal"] or 0.0

    def farthest(values: Iterable[float | None]) -> float:
        return max((min(abs(v - centre), 1e100) for v in values if v is not None), default=0.0)

    # The limit is a floor for the scale, so that a fair model's noise is not painted dark.
    limit = farthest(end for ends in record["allowed"] for end in ends)
    reach = max([limit, *map(farthest, grid["values"])]) or 1.0

    def cell(value: float | None) -> Cell:
        share = 0.0 if value is None else max(-1.0, min((value - centre) / reach, 1.0))
        return Cell(value, round(share * SHADES))

    rows = sorted(zip(grid["rows"], grid["values"], strict=False), key=lambda r: -farthest(r[1]))
    return HeatMap(centre, reach, [(name, [*map(cell, row)]) for name, row in rows[:MOST_ROWS]])
