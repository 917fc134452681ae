"""An audit whose outcomes stand in columns, with a row for each person: a log, or a ranking."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.cases import Log
from pytest_fairness.checks._audits._audit import Audit
from pytest_fairness.checks._audits._impact import Threshold, check_threshold, ratio_fields, select
from pytest_fairness.checks._audits._outcomes import Outcome
from pytest_fairness.checks._audits._paths import Value, value_of
from pytest_fairness.checks._audits._wording import (
    gap_wording,
    outcome_wording,
    ratio_wording,
    shift_wording,
)
from pytest_fairness.checks._budget import measures
from pytest_fairness.scorers.internal import describe, is_declared
from pytest_fairness.statistics import UNBOUNDED, Codes, Floats, Scores, factorize, upper_bound
from pytest_fairness.study import SMALL_SHARE, UNKNOWN, Grouping, People
from pytest_fairness.verdict import (
    WHOLE,
    Evidence,
    Measurement,
    ShownAs,
    Sides,
    Slice,
    Wording,
    tally,
)

_HANDFUL = 100
_SELECTED = re.compile(
    r"y|t|(?:hire|approve|advance)d?|(?:select|accept|grant|pass)(?:ed)?|admit(?:ted)?"
)
_NOT_SELECTED = re.compile(rf"n|f|(?:reject|fail)(?:ed)?|deny|denied|not (?:{_SELECTED.pattern})")


class Column(NamedTuple):
    """An outcome's value in each row."""

    name: str
    values: Floats
    """NaN where it is missing. Labels are numbered."""
    settings: dict[str, Any]
    has_labels: bool = False

    @property
    def is_rate(self) -> bool:
        return bool(np.isin(self.values[np.isfinite(self.values)], (0, 1)).all())


class ColumnAudit(Audit):
    """An ``Audit`` of rows that are all there, and that it reads as arrays.

    ``matched`` codes the rows that differ in their group alone. ``shared`` are the fields of
    ``Evidence`` that every measurement has.
    """

    def __init__(
        self,
        name: str,
        log: Log,
        people: People,
        *,
        reference: Mapping[str, str],
        matched: Codes | None,
        shared: Mapping[str, Any],
    ) -> None:
        self._name, self._log, self._people = name, log, people
        self._reference, self._matched, self._shared = reference, matched, shared

    @measures
    def impact_ratio(
        self,
        outcome: Outcome = None,
        *,
        threshold: Threshold = None,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        __tracebackhide__ = True
        check_threshold(threshold)
        column = self._read(outcome, default)
        wording = ratio_wording(self._wording(column, shown_as))
        return self._finish(
            column, id, self._ratio_fields(column, threshold) | {"wording": wording}
        )

    def _wording(self, column: Column, shown_as: ShownAs) -> Wording:
        is_rate = column.is_rate and not column.has_labels
        return outcome_wording(column.name, "bool" if is_rate else "number", shown_as)

    def _ratio_fields(self, column: Column, threshold: Threshold) -> dict[str, Any]:
        if threshold is None and not column.is_rate:
            row = int(np.argmax(np.isfinite(column.values) & ~np.isin(column.values, (0, 1))))
            raise InputError(
                f"{self._log.places[row]} has {column.values[row]:g} as its {column.name!r}, which "
                "is not yes or no. Correct it or, for a score, say who is selected with "
                "threshold=NUMBER or threshold='median'."
            )
        selection = select(column.values, column.name, threshold)
        return ratio_fields(self._people, selection, column.name, threshold)

    @measures
    def shift(
        self,
        outcome: Outcome = None,
        *,
        relative: bool = False,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        __tracebackhide__ = True
        column = self._read(outcome, default)
        bounds = (-1.0, 1.0) if column.is_rate else UNBOUNDED
        parts: dict[str, Scores] = {}
        slices, means, references, sides = {}, {}, [], {}
        for grouping in self._people.groupings():
            known = np.where(grouping.codes == UNKNOWN, math.nan, column.values)
            if not (found := self._people.rates(known, grouping.codes)):
                continue
            rates, codes = found
            base = max(
                range(len(codes)),
                key=lambda g: (self._is_reference(grouping, codes[g]), rates.totals[g]),
            )
            small = self._people.set_aside(rates.totals, range(len(codes)))
            references.append(grouping.part(codes[base]))
            for group, code in enumerate(codes):
                means[grouping.part(code)] = float(rates.rates[group])
                if group == base:
                    continue
                sides[grouping.part(code)] = Sides(grouping.part(code), references[-1])
                scores = rates.shift(group, base, bounds, relative=relative)
                if len(grouping.attributes) == 1 and group not in small:
                    parts[grouping.part(code)] = scores
                else:
                    slices[grouping.part(code)] = Slice(scores)
        share = ", as a share of that" if relative else ""
        fields = {
            "name": f"shift({column.name}{', relative' if relative else ''})",
            "summary": f"A group's mean {column.name} less the reference group's{share}.",
            "wording": shift_wording(self._wording(column, shown_as), relative=relative),
            "sides": sides,
            "ideal": 0.0,
            "parts": parts,
            "slices": slices,
            "settings": {"relative": relative, "reference": references},
            "details": {"means": means},
        }
        return self._finish(column, id, fields)

    def _is_reference(self, grouping: Grouping, code: int) -> bool:
        label = zip(grouping.attributes, grouping.labels[code], strict=True)
        return all(self._reference.get(attribute, group) == group for attribute, group in label)

    @measures
    def gap(
        self,
        outcome: Outcome = None,
        *,
        default: Value | None = None,
        id: str | None = None,
        shown_as: ShownAs = None,
    ) -> Measurement:
        __tracebackhide__ = True
        if self._matched is None:
            raise InputError("A gap compares matched rows. Name their column with unit=.")
        column = self._read(outcome, default, labels=True)
        groups = list(self._people.groupings())[-1].codes
        ranges, rows = _ranges(column.values, groups, self._matched)
        flips = column.has_labels or column.is_rate
        how = "often" if flips else "much"
        scores = upper_bound(
            np.minimum(ranges, 1) if flips else ranges,
            self._people.units[rows],
            self._people.batches._replace(of_row=self._people.batches.of_row[rows]),
            1.0 if flips else math.inf,
        )
        fields = {
            "name": f"gap({column.name})",
            "summary": f"How {how} {column.name} differs among matched rows.",
            "wording": gap_wording(
                self._wording(column, shown_as), flips=flips, among="among the groups"
            ),
            "ideal": 0.0,
            "worse": "higher",
            "parts": {WHOLE: scores},
        }
        return self._finish(column, id, fields)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self._log.records())

    def _ask_all(self) -> None:
        """All the rows are there from the start."""

    def __repr__(self) -> str:
        return f"<{self._name} of {len(self._log):,} rows>"

    def _read(self, outcome: Outcome, default: Value | None, *, labels: bool = False) -> Column:
        settings: dict[str, Any] = {}
        if isinstance(outcome, str):
            name, given = outcome, self._log.column(outcome, optional=default is not None)
        elif callable(outcome) and not is_declared(outcome):
            name, _, found, *_ = describe(outcome)
            settings |= found
            given = list(map(outcome, self._log.records()))
        else:
            raise InputError(
                f"Got {outcome!r} as the outcome; give a column, or a function of one row. The "
                f"columns are {', '.join(map(repr, list(self._log.columns)[:30]))}."
            )
        settings |= {"outcome": name, "default": value_of(default)}
        given = [default if each is None else each for each in given]
        values, has_labels = self._numbers(given, name, labels)
        shown = name if default is None else f"{name}, default={default!r}"
        return Column(shown, values, settings, has_labels)

    def _numbers(self, given: Sequence[Any], name: str, labels: bool) -> tuple[Floats, bool]:
        """A value that is neither a number nor yes or no is an error, unless ``labels`` will do."""
        keys = [each if isinstance(each, str | int | float | None) else str(each) for each in given]
        read = {key: _decision(key) for key in dict.fromkeys(keys) if key is not None}
        strays = [key for key, value in read.items() if not _is_number(value)]
        if strays and not labels:
            raise InputError(
                f"{self._log.places[keys.index(strays[0])]} has {str(strays[0])[:50]!r} as its "
                f"{name!r}, which is neither a number nor yes or no. Correct it, or give a "
                f"function such as lambda row: row[{name!r}] == 'offer'."
            )
        numbers = factorize(list(read.values())) if strays else read.values()
        number_of: dict[Any, Any] = dict(zip(read, numbers, strict=True))
        number_of[None] = math.nan
        return np.fromiter(map(number_of.__getitem__, keys), np.float64, len(keys)), bool(strays)

    def _counts(self, column: Column) -> dict[str, dict[str, int]]:
        counts = {}
        for grouping in self._people.attributes:
            for code in range(len(grouping.labels)):
                part, own = grouping.part(code), column.values[grouping.codes == code]
                usable = int(np.isfinite(own).sum())
                # In a handful of rows, one that is missing would pass for unequal losses.
                if len(own) < min(_HANDFUL, SMALL_SHARE * len(column.values)):
                    continue
                counts[part] = tally([(part, "ok")])[part] | {"usable": usable}
                if usable < len(own):
                    counts[part]["missing"] = len(own) - usable
        return counts

    def _finish(self, column: Column, id: str | None, own: Mapping[str, Any]) -> Measurement:
        fields = {**self._shared, **own}
        for name in ("notes", "problems"):
            fields[name] = [*own.get(name, ()), *self._shared.get(name, ())]
        for name in ("settings", "details"):
            fields[name] = {**self._shared.get(name, {}), **own.get(name, {})}
        fields["settings"] |= column.settings
        fields["name"] = f"{self._name}.{own['name']}"
        if id is not None:
            fields["id"] = id
        if len(known := np.unique(column.values[np.isfinite(column.values)])) == 1:
            fields["problems"].append(
                f"{column.name} is {known[0]:g} in every row, so no group could be treated "
                "differently."
            )
        return Measurement(Evidence(**fields, counts=self._counts(column)))


def _decision(given: object) -> Value | None:
    """As ``value_of``, with the words that say by themselves whether someone was selected."""
    value = value_of(given)
    if not isinstance(value, str):
        return value
    word = value.replace("_", " ")
    if _SELECTED.fullmatch(word):
        return True
    return False if _NOT_SELECTED.fullmatch(word) else value


def _is_number(value: Value | None) -> bool:
    return isinstance(value, bool | float) and math.isfinite(value)


def _ranges(values: Floats, groups: Codes, matched: Codes) -> tuple[Floats, Codes]:
    """The highest value less the lowest in each match of several groups, and one of its rows."""
    rows = np.flatnonzero(np.isfinite(values) & (groups != UNKNOWN))
    if not len(rows):
        return values[rows], rows
    rows = rows[np.argsort(matched[rows], kind="stable")]
    starts = np.unique(matched[rows], return_index=True)[1]

    def spans(of: Any) -> Any:
        return np.maximum.reduceat(of[rows], starts) - np.minimum.reduceat(of[rows], starts)

    is_mixed = spans(groups) > 0
    return spans(values)[is_mixed], rows[starts][is_mixed]
