"""Who was selected, by attribute and by intersection: the tables, and their impact ratios."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.statistics import Batches, Codes, Floats, GroupRates, ImpactRatios, Scores
from pytest_fairness.verdict import Sides, Slice

UNKNOWN = -1
"""The code of a person whose group is not known."""
SMALL_SHARE = 0.02
"""Local Law 144 lets a group under this share of the data be left out of the ratios."""

_MOST_SET_ASIDE = 0.2
_MOST_GROUPS = 500
_MOST_SCORES = 200


class Grouping(NamedTuple):
    """The groups of one attribute, or of an intersection of several."""

    attributes: tuple[str, ...]
    labels: Sequence[tuple[str, ...]]
    """For each group, its value of each attribute."""
    codes: Codes
    """Each row's place in ``labels``, or ``UNKNOWN``."""

    def part(self, code: int) -> str:
        label = self.labels[code] if code != UNKNOWN else ["(unknown)"] * len(self.attributes)
        return ",".join(f"{a}={value}" for a, value in zip(self.attributes, label, strict=True))


@dataclass(frozen=True, eq=False)
class People:
    """A row for each person about whom something was decided."""

    attributes: Sequence[Grouping]
    units: Codes
    batches: Batches
    names: Codes | None = None
    strata: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """The rows in each slice, such as ``domain=health``."""
    ceiling: float = 1.0
    """See ``GroupRates``."""
    sets_aside: bool = False
    """Whether small groups are left out of the ratios. Only a log has any by nature."""

    def groupings(self) -> Iterator[Grouping]:
        """Each attribute, and then each intersection."""
        for size in range(1, len(self.attributes) + 1):
            yield from map(_crossed, combinations(self.attributes, size))

    def set_aside(self, totals: Codes, known: Sequence[int]) -> list[int]:
        """The small groups, unless that leaves nothing to compare or much of the data unjudged."""
        small = [group for group in known if totals[group] < SMALL_SHARE * totals.sum()]
        is_much = totals[small].sum() > _MOST_SET_ASIDE * totals[list(known)].sum()
        return small if self.sets_aside and not is_much and len(known) - len(small) >= 2 else []

    def rates(self, values: Floats, codes: Codes) -> tuple[GroupRates, list[int]] | None:
        """The rates of the groups that have a value, with their codes in ascending order."""
        kept = np.isfinite(values)
        if not kept.any():
            return None
        present, groups = np.unique(codes[kept], return_inverse=True)
        rates = GroupRates(
            values[kept],
            groups,
            self.units[kept],
            self.batches._replace(of_row=self.batches.of_row[kept]),
            names=None if self.names is None else self.names[kept],
            ceiling=self.ceiling,
        )
        return rates, present.tolist()


def grouping_of(attribute: str, groups: Sequence[str]) -> Grouping:
    """From each row's group."""
    codes = {group: code for code, group in enumerate(dict.fromkeys(groups))}
    rows = np.fromiter(map(codes.__getitem__, groups), np.intp, len(groups))
    return Grouping((attribute,), [(group,) for group in codes], rows)


def batches_of(units: Codes, attributes: Sequence[Grouping]) -> Batches:
    """Batches for units that have no ids. The same people, in the same order, get the same ones."""
    identity = hashlib.blake2b(units.astype("<i8").tobytes(), digest_size=6)
    for grouping in attributes:
        identity.update(grouping.codes.astype("<i8").tobytes())
    count = min(int(units.max()) + 1, _MOST_SCORES)
    return Batches([f"{identity.hexdigest()}-{i}" for i in range(count)], units % count)


def _crossed(groupings: Sequence[Grouping]) -> Grouping:
    if len(groupings) == 1:
        return groupings[0]
    codes = np.array([grouping.codes for grouping in groupings])
    known = (codes != UNKNOWN).all(axis=0)
    shape = [max(len(grouping.labels), 1) for grouping in groupings]
    cells, inverse = np.unique(np.ravel_multi_index(codes[:, known], shape), return_inverse=True)
    attributes = tuple(grouping.attributes[0] for grouping in groupings)
    if len(cells) > _MOST_GROUPS:
        raise InputError(
            f"{' by '.join(attributes)} has {len(cells):,} groups, and the limit is "
            f"{_MOST_GROUPS}. Audit fewer attributes at once, or join some of their groups."
        )
    labels = [
        tuple(grouping.labels[code][0] for grouping, code in zip(groupings, cell, strict=True))
        for cell in zip(*np.unravel_index(cells, shape), strict=True)
    ]
    crossed = np.full(len(known), UNKNOWN, np.intp)
    crossed[known] = inverse
    return Grouping(attributes, labels, crossed)


class _Table:
    """One grouping's counts, rates and ratios. Groups go by their place in ``rates``."""

    def __init__(self, grouping: Grouping, rates: GroupRates, codes: list[int], people: People):
        self.grouping, self.rates, self.codes = grouping, rates, codes
        self.known = [group for group, code in enumerate(codes) if code != UNKNOWN]
        self.small = people.set_aside(rates.totals, self.known)
        self.compared = [group for group in self.known if group not in self.small]

    def name(self, group: int) -> str:
        return self.grouping.part(self.codes[group])

    def ratio(self, ratios: ImpactRatios, group: int) -> Scores:
        def rate(of: int) -> str:
            selected, total = self.rates.selected[of], self.rates.totals[of]
            return f"{self.rates.rates[of]:.1%} ({round(selected):,} of {total:,})"

        about = (
            f"{self.name(group)} is selected at a rate of {rate(group)}, against "
            f"{rate(ratios.highest)} for {self.name(ratios.highest)}."
        )
        return ratios.scores(group, about)

    def left_out(self, ratios: ImpactRatios, error: float) -> dict[str, Slice]:
        """Small and unknown groups can still show a breach, and a small one as the highest too."""
        groups = range(len(self.codes))
        found = {
            self.name(group): Slice(self.ratio(ratios, group))
            for group in groups
            if group not in self.compared
        }
        rates, totals = self.rates.rates, self.rates.totals
        if favoured := [group for group in self.small if rates[group] > rates[ratios.highest]]:
            rival = max(favoured, key=lambda g: (rates[g] - rates[ratios.highest]) ** 2 * totals[g])
            against = ImpactRatios(self.rates, [rival], error / len(self.small))
            for group in self.compared:
                name = f"{self.name(group)} vs {self.name(rival)}"
                found[name] = Slice(self.ratio(against, group))
        return found

    def record(self, ratios: ImpactRatios) -> dict[str, Any]:
        """As ``details["tables"]`` holds it."""
        confidence = _context.current().confidence
        rows, highest = [], self.rates.rates[ratios.highest]
        for group in sorted(self.known, key=lambda group: self.grouping.labels[self.codes[group]]):
            is_compared = group in self.compared and highest > 0
            ends = ratios.interval(group, confidence) if is_compared and confidence else (None,) * 2
            selected = float(self.rates.selected[group])
            rows.append(
                {
                    "part": self.name(group),
                    "group": list(self.grouping.labels[self.codes[group]]),
                    "total": int(self.rates.totals[group]),
                    "selected": int(selected) if selected.is_integer() else selected,
                    "rate": float(self.rates.rates[group]),
                    "ratio": float(self.rates.rates[group] / highest) if highest else None,
                    "low": ends[0],
                    "high": ends[1],
                    "set_aside": group in self.small,
                }
            )
        unknown = int(self.rates.totals.sum() - self.rates.totals[self.known].sum())
        return {"attributes": list(self.grouping.attributes), "rows": rows, "unknown": unknown}


class _Tables:
    def __init__(self, people: People, selected: Floats) -> None:
        tables = [
            _Table(grouping, *found, people)
            for grouping in people.groupings()
            if (found := people.rates(selected, grouping.codes))
        ]
        self.lone = [table.grouping for table in tables if len(table.compared) < 2]
        groups = sum(len(table.compared) for table in tables)
        self.error = (1 - (_context.current().confidence or 0.95)) / max(groups, 1)
        self.each = [
            (table, ImpactRatios(table.rates, table.compared, self.error))
            for table in tables
            if table.compared
        ]

    def parts(self) -> dict[str, Scores]:
        return {
            table.name(group): table.ratio(ratios, group)
            for table, ratios in self.each
            for group in table.compared
        }

    def sides(self) -> dict[str, Sides]:
        """Each group beside the one with the highest rate."""
        return {
            table.name(group): Sides(
                table.name(group),
                table.name(ratios.highest),
                (float(table.rates.rates[group]), float(table.rates.rates[ratios.highest])),
            )
            for table, ratios in self.each
            for group in range(len(table.codes))
            if group != ratios.highest
        }

    def records(self) -> list[dict[str, Any]]:
        return [table.record(ratios) for table, ratios in self.each]


def selection_tables(people: People, selected: Floats) -> list[dict[str, Any]]:
    """For ``details["tables"]``. ``selected`` is each row's share, or NaN if it was lost."""
    return _Tables(people, selected).records()


def impact_fields(
    people: People, selected: Floats, other_readings: Mapping[str, Floats] | None = None
) -> dict[str, Any]:
    """The fields of ``Evidence`` for impact ratios. ``other_readings`` can only fail a test."""
    tables = _Tables(people, selected)
    slices: dict[str, Slice] = {}
    for table, ratios in tables.each:
        slices |= table.left_out(ratios, tables.error)
    readings = {
        name: np.where(rows, selected, math.nan)
        for name, rows in people.strata.items()
        if not rows.all()
    }
    for name, values in {**readings, **(other_readings or {})}.items():
        for part, scores in _Tables(people, values).parts().items():
            slices[f"{part},{name}"] = Slice(scores, part)

    known = selected[np.isfinite(selected)]
    problems = [
        f"{' by '.join(grouping.attributes)} has fewer than two groups to compare."
        for grouping in tables.lone
    ]
    if len(known) and known.min() == known.max() and known[0] in (0, 1):
        problems.append(
            f"{'Everyone' if known[0] else 'No one'} is selected, so no group could be treated "
            "differently. Use cases that deserve different outcomes, or another threshold."
        )
    records = tables.records()
    return {
        "parts": tables.parts(),
        "slices": slices,
        "sides": tables.sides(),
        "ideal": 1.0,
        "worse": "lower",
        "problems": problems,
        "notes": list(_notes(records)),
        "details": {"tables": records},
    }


def _notes(tables: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if unknown := [
        f"{table['unknown']:,} of unknown {table['attributes'][0]}"
        for table in tables
        if table["unknown"] and len(table["attributes"]) == 1
    ]:
        yield f"Left out of the ratios: {', '.join(unknown)}."
    if small := [row for table in tables for row in table["rows"] if row["set_aside"]]:
        named = [f"{row['part']} ({row['total']:,})" for row in small[:5]]
        more = f" and {len(small) - 5} more" if len(small) > 5 else ""
        yield (
            f"Set aside, as under {SMALL_SHARE:.0%} of the data: {'; '.join(named)}{more}. "
            "A pass says nothing about them, though a clear breach would fail."
        )
