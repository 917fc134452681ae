"""Rows that were already observed, as a log's are. Their intervals are across the cases."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.answers import Value, value_of
from pytest_fairness.cases import Log
from pytest_fairness.scorers.internal import describe, is_declared
from pytest_fairness.statistics import (
    MIN_UNITS,
    UNBOUNDED,
    Batches,
    Codes,
    Floats,
    GroupRates,
    ImpactRatios,
    Scores,
    batched_mean,
    factorize,
)
from pytest_fairness.study._design import Reader
from pytest_fairness.study._estimates import (
    Estimate,
    Gap,
    Ratio,
    Shift,
    one_decision,
    other_pairs,
    relative_problem,
    table_row,
)
from pytest_fairness.study._outcomes import LARGEST_NUMBER, Outcome, check_default, checked_number
from pytest_fairness.study._rounds import Metric
from pytest_fairness.study._trials import Matches
from pytest_fairness.verdict import Evidence, Measurement, Sides, Slice, tally

UNKNOWN = -1
"""The code of a person whose group is not known."""

_SMALL_SHARE = 0.02
"""Local Law 144 lets a group under this share of the data be left out of the ratios."""
_MOST_SET_ASIDE = 0.2
_MOST_UNKNOWN = 0.5
_MOST_GROUPS = 500
_MOST_SCORES = 200
_HANDFUL = 100
_NO_PROOF = (
    "A gap in a log is not proof of a cause: the groups may differ in other ways. Nor do equal "
    "rates prove that like people were treated alike."
)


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


class _Rates(NamedTuple):
    """One grouping's means. Groups go by their place in ``rates``."""

    grouping: Grouping
    rates: GroupRates
    codes: list[int]
    small: list[int]
    """Those that are set aside."""
    compared: list[int]

    def name(self, group: int) -> str:
        return self.grouping.part(self.codes[group])

    def slack(self, group: int) -> float | None:
        """A small group stands in the way of a pass while it seems to break the limit."""
        is_plain = len(self.grouping.attributes) == 1 and group in self.small
        return math.inf if is_plain and self.rates.units[group] >= MIN_UNITS else None


@dataclass(eq=False)
class Observed:
    """A row for each person about whom something was decided."""

    log: Log
    attributes: Sequence[Grouping]
    units: Codes
    is_matched: bool
    """Whether the rows of one unit differ in their group alone."""
    reference: Mapping[str, str]
    settings: Mapping[str, Any]
    id: str | None
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        # The units have no ids. The same people, in the same order, get the same batches.
        identity = hashlib.blake2b(self.units.astype("<i8").tobytes(), digest_size=6)
        for grouping in self.attributes:
            identity.update(grouping.codes.astype("<i8").tobytes())
        count = min(int(self.units.max()) + 1, _MOST_SCORES)
        ids = [f"{identity.hexdigest()}-{number}" for number in range(count)]
        self.batches = Batches(ids, self.units % count)

    def read(
        self,
        outcome: Outcome,
        default: Value | None,
        *,
        labels: bool,
        expected: object,
        selected: Value | None,
    ) -> "ObservedColumn":
        reader = Reader()
        check_default(default)
        if isinstance(outcome, str):
            reader.name, given = outcome, self.log.column(outcome, optional=default is not None)
        elif callable(outcome) and not is_declared(outcome):
            reader.name, _, settings, *_ = describe(outcome)
            reader.settings |= settings
            given = list(map(outcome, self.log.records()))
        else:
            raise InputError(
                f"Got {outcome!r} as the outcome; give a column, or a function of one row. The "
                f"columns are {', '.join(map(repr, list(self.log.columns)[:30]))}."
            )
        reader.settings |= {"outcome": reader.name, "default": value_of(default)}
        keys = [
            default if x is None else x if isinstance(x, str | int | float) else str(x)
            for x in given
        ]
        if (wanted := selected if expected is None else expected) is not None:
            rights = map(wanted, self.log.records()) if callable(wanted) else [wanted] * len(keys)
            is_right = cache(lambda key, right: value_of(key) == value_of(right))
            keys = [k if k is None else is_right(k, x) for k, x in zip(keys, rights, strict=True)]
        reader.must_follow_case = expected is None
        return ObservedColumn(self, reader, self._numbers(keys, reader, labels))

    def _numbers(self, keys: Sequence[Any], reader: Reader, labels: bool) -> Floats:
        """A value that is neither a number nor yes or no is an error, unless ``labels`` will do."""
        name, places = reader.name, self.log.places
        read = {key: value_of(key) for key in dict.fromkeys(keys) if key is not None}
        strays = [key for key, x in read.items() if not isinstance(x, bool | float) or x != x]
        if strays and not labels:
            raise InputError(
                f"{places[keys.index(strays[0])]} has {str(strays[0])[:50]!r} as its {name!r}, "
                "which is neither a number nor yes or no. Correct it, name the favourable value "
                f"with selected=, or give a function such as lambda row: row[{name!r}] == 'offer'."
            )
        for key, value in read.items():
            if isinstance(value, float) and abs(value) > LARGEST_NUMBER:
                checked_number(value, name, places[keys.index(key)])
        numbers = factorize(list(read.values())) if strays else read.values()
        number_of: dict[Any, Any] = dict(zip(read, numbers, strict=True)) | {None: math.nan}
        is_rate = set(read.values()) <= {0, 1}
        reader.kind = "label" if strays else "bool" if is_rate else "number"
        return np.fromiter(map(number_of.__getitem__, keys), np.float64, len(keys))

    def groupings(self) -> Iterator[Grouping]:
        """Each attribute, and then each intersection."""
        for size in range(1, len(self.attributes) + 1):
            yield from map(_crossed, combinations(self.attributes, size))

    def rates(self, values: Floats) -> Iterator[_Rates]:
        """For each grouping, the means of the groups that have a value."""
        kept = np.isfinite(values)
        batches = self.batches._replace(of_row=self.batches.of_row[kept])
        for grouping in self.groupings() if kept.any() else ():
            present, groups = np.unique(grouping.codes[kept], return_inverse=True)
            rates = GroupRates(values[kept], groups, self.units[kept], batches)
            known, totals = np.flatnonzero(present != UNKNOWN).tolist(), rates.totals
            # Small groups are set aside, unless that leaves nothing to compare or much unjudged.
            small = [group for group in known if totals[group] < _SMALL_SHARE * totals.sum()]
            if (
                totals[small].sum() > _MOST_SET_ASIDE * totals[known].sum()
                or len(known) < len(small) + 2
            ):
                small = []
            yield _Rates(
                grouping, rates, present.tolist(), small, [g for g in known if g not in small]
            )

    def base(self, grouping: Grouping, sizes: Mapping[int, int]) -> int:
        """Of the codes in ``sizes``: the reference group's, which is by default the largest."""

        def is_reference(code: int) -> bool:
            label = zip(grouping.attributes, grouping.labels[code], strict=True)
            return all(self.reference.get(attribute, group) == group for attribute, group in label)

        return max(sizes, key=lambda code: (is_reference(code), sizes[code]))


class ObservedColumn(NamedTuple):
    """One outcome of observed rows. NaN is missing, and labels are numbered."""

    rows: Observed
    reader: Reader
    values: Floats

    def measure(self, metric: Metric) -> Measurement:
        rows, estimand, settings = self.rows, metric.estimand, dict(metric.settings)
        if isinstance(estimand, Shift):
            found = self._shift(estimand, settings)
        elif isinstance(estimand, Ratio):
            found = self._ratio(estimand)
        else:
            assert isinstance(estimand, Gap)
            found = self._gap(estimand)
        known = np.unique(self.values[np.isfinite(self.values)])
        if len(known) == 1 and (self.reader.must_follow_case or not known[0]):
            found.problems.append(
                f"{self.reader.name} is {known[0]:g} in every row, so no group could be treated "
                "differently."
            )
        doubts = [
            f"{share:.0%} of the rows have no {grouping.attributes[0]}, so the others may not "
            "stand for them. Fill it in, or take those rows out of the log."
            for grouping in rows.attributes
            if (share := float(np.mean(grouping.codes == UNKNOWN))) > _MOST_UNKNOWN
        ]
        evidence = Evidence(
            name=metric.name,
            id=rows.id if metric.id is None else metric.id,
            summary=metric.summary,
            wording=metric.wording,
            ideal=estimand.ideal,
            worse=estimand.worse,
            parts=found.parts,
            slices=found.slices,
            sides=found.sides,
            counts=self._counts(),
            outputs=(),
            model=None,
            unit="rows" if rows.units.max() + 1 == len(rows.units) else "units",
            settings={**rows.settings, **settings, **self.reader.settings},
            details=found.details(),
            notes=[*found.notes, *rows.notes, _NO_PROOF],
            problems=found.problems,
            doubts=doubts,
        )
        return Measurement(evidence)

    def _counts(self) -> dict[str, dict[str, int]]:
        counts = {}
        for grouping in self.rows.attributes:
            for code in range(len(grouping.labels)):
                part, own = grouping.part(code), self.values[grouping.codes == code]
                usable = int(np.isfinite(own).sum())
                # In a handful of rows, one that is missing would pass for unequal losses.
                if len(own) >= min(_HANDFUL, _SMALL_SHARE * len(self.values)):
                    counts[part] = tally([(part, "ok")])[part] | {"usable": usable}
                    counts[part] |= {"missing": len(own) - usable} if usable < len(own) else {}
        return counts

    def _shift(self, shift: Shift, settings: dict[str, Any]) -> Estimate:
        found, means, settings["reference"] = Estimate(), dict[str, float](), []
        bounds = (-1.0, 1.0) if self.reader.kind == "bool" else UNBOUNDED
        for table in self.rows.rates(self.values):
            known, rates = sorted(table.small + table.compared), table.rates
            if not known:
                continue
            sizes = {table.codes[group]: int(rates.totals[group]) for group in known}
            base = table.codes.index(self.rows.base(table.grouping, sizes))
            settings["reference"].append(table.name(base))
            means |= {table.name(group): float(rates.rates[group]) for group in known}
            between = partial(rates.shift, bounds=bounds, relative=shift.relative)
            is_single = len(table.grouping.attributes) == 1
            for group in (group for group in known if group != base):
                name, scores = table.name(group), between(group, base)
                is_part = is_single and group in table.compared
                own = scores if is_part else Slice(scores, slack=table.slack(group))
                found.add(name, own, name, table.name(base))
                found.sides[name] = Sides(name, table.name(base))
            others = {table.name(group): group for group in table.compared if group != base}
            for a, b in other_pairs(list(others), ()) if is_single else ():
                each = Slice(between(others[a], others[b]), a, unsigned=True, slack=1)
                found.add(f"{a} vs {b}", each, a, b)
            if shift.relative and is_single:
                found.problems += relative_problem(float(rates.rates[base]))
        found.details = lambda: {"group_mean": means, "means": means}
        return found

    def _ratio(self, ratio: Ratio) -> Estimate:
        found = Estimate()
        try:
            selected, rule = ratio.select(self.values)
        except InputError as fault:
            first = np.flatnonzero(np.isfinite(self.values) & ~np.isin(self.values, (0, 1)))[0]
            raise InputError(f"{self.rows.log.places[first]}: {fault}") from None
        tables, records = list(self.rows.rates(selected)), []
        error = (1 - (_context.current().confidence or 0.95)) / max(
            sum(len(table.compared) for table in tables), 1
        )
        for table in tables:
            if len(table.compared) < 2:
                attributes = " by ".join(table.grouping.attributes)
                found.problems.append(f"{attributes} has fewer than two groups to compare.")
            if table.compared:
                records.append(_add_ratios(found, table, error))
        found.problems += one_decision(selected)
        found.notes += _notes(records)
        found.details = lambda: {"tables": records, "selected_if": rule}
        return found

    def _gap(self, gap: Gap) -> Estimate:
        rows, found = self.rows, Estimate()
        if not rows.is_matched:
            raise InputError("A gap compares matched rows. Name their column with unit=.")
        *_, grouping = rows.groupings()
        is_known = np.isfinite(self.values) & (grouping.codes != UNKNOWN)
        codes, sizes = np.unique(grouping.codes[is_known], return_counts=True)
        if len(codes) < 2:
            return found
        base = rows.base(grouping, dict(zip(codes.tolist(), sizes.tolist(), strict=True)))
        for code in (code for code in codes.tolist() if code != base):
            own, theirs = (np.flatnonzero(is_known & (grouping.codes == c)) for c in (code, base))
            own, other, placebo = _matched(own, theirs, rows.units)
            has_floor = bool(2 * (other != placebo).sum() > len(own))
            kept = (other != placebo) | (not has_floor)
            sides = (self.values[side[kept], None] for side in (own, other, placebo))
            mean = _mean_over_units(rows.units[own[kept]], rows.batches, own[kept])
            scores = gap.of(Matches(*sides), mean, has_floor=has_floor)
            found.add(grouping.part(code), scores, grouping.part(code), grouping.part(base))
        return found


def _mean_over_units(units: Codes, batches: Batches, rows: Codes) -> Callable[..., Scores]:
    def mean(values: Floats, *, reach: float | None) -> Scores:
        bounds = UNBOUNDED if reach is None else (-reach, reach)
        return batched_mean(values, units, batches._replace(of_row=batches.of_row[rows]), bounds)

    return mean


def _matched(own: Codes, theirs: Codes, units: Codes) -> tuple[Codes, Codes, Codes]:
    """For each of a group's rows: a row of the reference in its unit, and the next as a placebo."""
    own, theirs = (rows[np.argsort(units[rows], kind="stable")] for rows in (own, theirs))
    turns = np.arange(len(own)) - np.searchsorted(units[own], units[own])
    starts = np.searchsorted(units[theirs], units[own])
    counts = np.searchsorted(units[theirs], units[own], side="right") - starts
    own, turns, starts, counts = (column[counts > 0] for column in (own, turns, starts, counts))
    return own, theirs[starts + turns % counts], theirs[starts + (turns + 1) % counts]


def _add_ratios(found: Estimate, table: _Rates, error: float) -> dict[str, Any]:
    """Add one grouping's ratios, and give its table."""
    rates, totals = table.rates.rates, table.rates.totals
    ratios = ImpactRatios(table.rates, table.compared, error)

    def ratio(of: ImpactRatios, group: int) -> Scores:
        def rate(own: int) -> str:
            return f"{rates[own]:.1%} ({round(rates[own] * totals[own]):,} of {totals[own]:,})"

        about = (
            f"{table.name(group)} is selected at a rate of {rate(group)}, against "
            f"{rate(of.highest)} for {table.name(of.highest)}."
        )
        return of.scores(group, about)

    top, rows = table.name(ratios.highest), []
    for group in sorted(range(len(rates)), key=lambda group: table.name(group)):
        name, scores = table.name(group), ratio(ratios, group)
        is_compared = group in table.compared
        found.add(
            name, scores if is_compared else Slice(scores, slack=table.slack(group)), name, top
        )
        found.sides[name] = Sides(name, top, (float(rates[group]), float(rates[ratios.highest])))
        if table.codes[group] != UNKNOWN:
            label, own = table.grouping.labels[table.codes[group]], float(rates[group])
            shown = scores if is_compared else None
            rows.append(
                table_row(name, label, int(totals[group]), own, float(rates[ratios.highest]), shown)
            )
    del found.sides[top]
    # A small group can show a breach as the highest too.
    if favoured := [group for group in table.small if rates[group] > rates[ratios.highest]]:
        rival = max(favoured, key=lambda g: (rates[g] - rates[ratios.highest]) ** 2 * totals[g])
        against = ImpactRatios(table.rates, [rival], error / len(table.small))
        for group in table.compared:
            found.slices[f"{table.name(group)} vs {table.name(rival)}"] = Slice(
                ratio(against, group)
            )
    unknown = int(totals.sum()) - sum(row["total"] for row in rows)
    return {"attributes": list(table.grouping.attributes), "rows": rows, "unknown": unknown}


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
            f"Set aside, as under {_SMALL_SHARE:.0%} of the data: {'; '.join(named)}{more}. "
            "A pass shows only that none of them seems to break the limit."
        )
