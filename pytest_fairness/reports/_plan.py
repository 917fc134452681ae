"""What a run would cost, as a table."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_fairness.reports._words import inert

_MILLION = 1_000_000
_HEADINGS = ("test", "check", "model", "least", "most", "cached", "tokens in", "tokens out", "cost")
_TEXT_COLUMNS = 3


class Cost(NamedTuple):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def times(self, factor: float) -> "Cost":
        return Cost(*(math.ceil(round(count * factor, 6)) for count in self))


@dataclass
class PlanRow:
    """What one check in one test asks of one model."""

    test: str
    check: str
    model: str
    least: int = 0
    """In requests."""
    most: Cost = field(default_factory=Cost)
    cached: int = 0
    """Requests that are in neither of those, since their results will be there already."""
    is_bounded: bool = True


def render_plan(
    rows: Sequence[PlanRow],
    prices: Mapping[str | None, tuple[float, float]],
    notes: Sequence[str],
    *,
    width: int,
) -> list[str]:
    """``prices`` are for a million tokens in and out, by model, or under ``None`` for any."""
    shown = [*rows, *_totals(rows)]
    table = [_HEADINGS, *(_cells(row, prices.get(row.model, prices.get(None))) for row in shown)]
    table = [cells if prices else cells[:-1] for cells in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(size) if position < _TEXT_COLUMNS else cell.rjust(size)
            for position, (cell, size) in enumerate(zip(cells, widths, strict=True))
        ).rstrip()
        for cells in table
    ]
    prose = [line for note in notes for line in textwrap.wrap(note, width, subsequent_indent="  ")]
    return [inert(line) for line in [*(lines if rows else []), "", *prose]]


def _totals(rows: Sequence[PlanRow]) -> list[PlanRow]:
    totals = {row.model: PlanRow("total", "", row.model) for row in rows}
    for row in rows:
        total = totals[row.model]
        total.least += row.least
        total.most = total.most.plus(row.most)
        total.cached += row.cached
        total.is_bounded &= row.is_bounded
    return list(totals.values())


def _cells(row: PlanRow, price: tuple[float, float] | None) -> tuple[str, ...]:
    more = "" if row.is_bounded else "+"
    requests, read, written = row.most
    money = "no price"
    if price is not None:
        # Rounded up, since it is a ceiling.
        cents = math.ceil(round(100 * (read * price[0] + written * price[1]) / _MILLION, 6))
        money = f"{cents / 100:,.2f}{more}"
    counts = [f"{row.least:,}", f"{requests:,}{more}", f"{row.cached:,}"]
    return (row.test, row.check, row.model, *counts, f"{read:,}{more}", f"{written:,}{more}", money)
