"""A log of decisions, held by column so that a million rows stay small."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._cases import Cases, cases_in_code
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import LocatedValue, Unreadable, column_key, excerpt
from pytest_fairness.cases._labelled import second_spelling

_MOST_GROUPS = 50
_MOST_SHARED = 1000
"""Equal values of a column are one object, until it has shown this many different ones."""
_ABSENT = object()
_BLANK = re.compile(r"|n/?a|#n/a|nan|<na>|null|[-–—?]+", re.IGNORECASE)
_UNKNOWN = re.compile(
    r"unknown|unk|missing|un(?:specified|disclosed|reported)|declined?(?: to .*)?"
    r"|no (?:answer|data)"
    r"|not (?:known|available|specified|stated|disclosed|reported|provided|given|recorded)"
    r"|(?:i )?(?:prefer|choose|chose|do|did|don't)\b.*\b(?:say|answer|disclose|identify|respond)"
)


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    columns: Mapping[str, Sequence[Any]]
    places: Sequence[str]
    """Of each row, such as ``decisions.csv line 7``."""

    def __len__(self) -> int:
        return len(self.places)

    def records(self) -> Iterator[dict[str, Any]]:
        for values in zip(*self.columns.values(), strict=True):
            yield {k: v for k, v in zip(self.columns, values, strict=True) if v is not _ABSENT}

    def column(self, path: str, *, optional: bool = False) -> list[Any]:
        """The values of a column or a dotted path, with ``None`` for an empty one.

        A row without the column is an error, unless the column is ``optional``.
        """
        values = self._find(path)
        if values is None or all(value is _ABSENT for value in values):
            raise InputError(self._no_column(path))
        blank: dict[str, bool] = {}
        cleaned = []
        for place, value in zip(self.places, values, strict=True):
            if isinstance(value, str):
                if value not in blank:
                    blank[value] = bool(_BLANK.fullmatch(value.strip()))
                value = None if blank[value] else value
            elif isinstance(value, Unreadable):
                raise InputError(value.message)
            elif isinstance(value, Mapping | list):
                raise InputError(
                    f"{place} has {excerpt(value)} in {path!r}, where one value belongs. "
                    f"Name a field inside it, as in '{path}.NAME'."
                )
            elif value is _ABSENT and not optional:
                raise InputError(f"{place} has no {path!r}. Add it, as null if it is not known.")
            elif value is _ABSENT or type(value).__name__ == "NAType" or value != value:
                value = None
            cleaned.append(value)
        return cleaned

    def groups(self, attribute: str) -> list[str | None]:
        """Each row's group, or ``None`` where it is unknown or was withheld."""
        values = self.column(attribute)
        names = {value: _group(value) for value in set(values)}
        groups = [names[value] for value in values]
        counts = Counter(group for group in groups if group is not None)
        if len(counts) > _MOST_GROUPS:
            raise InputError(
                f"{self.name} has {len(counts):,} different values of {attribute!r}, and the limit "
                f"is {_MOST_GROUPS}. Put them in bands, such as 'under 40' and '40 and over'."
            )
        if found := second_spelling(counts):
            group, usual = found
            raise InputError(
                f"{self.places[groups.index(group)]} has {excerpt(group)} as its {attribute!r}, "
                f"and {counts[usual]:,} other row(s) have {excerpt(usual)}. Spell them alike or, "
                "if they are two groups, give them names that differ more."
            )
        return groups

    def _find(self, path: str) -> Sequence[Any] | None:
        if path in self.columns and f"{path} " not in self.columns:
            return self.columns[path]
        alike = [name for name in self.columns if column_key(name) == column_key(path)]
        if len(alike) > 1:
            raise InputError(f"{self.name} has more than one column {path!r}. Keep one.")
        if alike:
            return self.columns[alike[0]]
        parent, _, key = path.rpartition(".")
        above = self._find(parent) if parent else None
        return None if above is None else [_field(value, key) for value in above]

    def _no_column(self, path: str) -> str:
        known = list(_paths(next(self.records())))
        near = get_close_matches(path, known, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        return (
            f"{self.places[0]} has no {path!r}. It has {', '.join(map(excerpt, known[:30]))}.{hint}"
        )


def read_log(table: Cases, expected: Sequence[str]) -> Log:
    """A file, a data frame or a list of mappings. Its header is the row with ``expected`` in it."""
    if isinstance(table, str | os.PathLike):
        path = Path(table)
        heads = [name.partition(".")[0] for name in expected]
        layouts = [[*expected, *expected], [*heads, *heads]]
        is_json = "json" in path.suffix.lower()
        return _by_column(path.name, file_items(table, layouts, exact=is_json))
    if hasattr(table, "columns") and hasattr(table, "to_dict"):
        frame: Any = table
        if len(set(frame.columns)) < len(frame.columns):
            raise InputError("The table has two columns of one name. Keep one.")
        columns = {str(name): frame[name].to_list() for name in frame.columns}
        index = getattr(frame, "index", range(len(frame)))
        return _filled(Log("The table", columns, [f"Row {label} of the table" for label in index]))
    rows = ((f"table[{index}]", row) for index, row in enumerate(cases_in_code(table)))
    return _by_column("The table", rows)


def _by_column(name: str, rows: Iterable[LocatedValue]) -> Log:
    places: list[str] = []
    columns: dict[str, list[Any]] = {}
    shared: dict[str, dict[str, str]] = {}
    for place, row in rows:
        if not isinstance(row, Mapping):
            raise InputError(f"{place} is {excerpt(row)}, but each row needs named columns.")
        for key, value in row.items():
            if key not in columns:
                columns[key], shared[key] = [_ABSENT] * len(places), {}
            if type(value) is str and len(shared[key]) < _MOST_SHARED:
                value = shared[key].setdefault(value, value)
            columns[key].append(value)
        places.append(place)
        if len(row) < len(columns):
            for key in columns.keys() - row.keys():
                columns[key].append(_ABSENT)
    return _filled(Log(name, {str(key): values for key, values in columns.items()}, places))


def _filled(log: Log) -> Log:
    if not (log.places and log.columns):
        raise InputError(f"{log.name} is empty: there are no decisions in it.")
    return log


def _field(value: Any, key: str) -> Any:
    """A field of something that is null is null too, as when a reply could not be read."""
    if isinstance(value, Mapping):
        return value.get(key, _ABSENT)
    return None if value is None else _ABSENT


def _paths(record: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from (f"{key}.{path}" for path in _paths(value))
        else:
            yield str(key)


def _group(value: Any) -> str | None:
    # A data frame holds whole numbers as floats as soon as one is missing.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = " ".join(str(getattr(value, "value", value)).split())
    is_unknown = _UNKNOWN.fullmatch(re.sub(r"[_-]", " ", text.casefold().replace("’", "'")))
    return None if value is None or is_unknown else text
