"""Logs of decisions, held by column so that a million rows stay small, and labelled examples."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError, plural
from pytest_fairness._hashing import digest
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import LocatedValue, Unreadable, excerpt
from pytest_fairness.cases._leaves import column_key
from pytest_fairness.cases._rows import Cases, Row, as_typed, cases_in_code, read_rows

_MOST_GROUPS = 50
_MOST_SHARED = 1000
"""Equal values of a column are one object, until it has shown this many different ones."""
_ABSENT = object()
_BLANK = re.compile(r"|n/?a|#n/a|nan|<na>|null|[-–—?]+", re.IGNORECASE)
# Under the separators of thousands that go with a decimal point, and with a decimal comma.
_LOCAL_NUMBERS = {
    r"[,\s]": re.compile(r"\s*[+-]?(?:[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3}|\d+)(?:\.\d+)?\s*"),
    r"[.\s']": re.compile(r"\s*[+-]?(?:[1-9]\d{0,2}(?:[.\s']\d{3})+|\d+)(?:,\d+)?\s*"),
}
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
                    f"{place} has a {type(value).__name__} in {path!r}, where one value belongs. "
                    f"Name a field inside it, as in '{path}.NAME'."
                )
            elif value is _ABSENT and not optional:
                raise InputError(f"{place} has no {path!r}. Add it, as null if it is not known.")
            elif value is _ABSENT or type(value).__name__ == "NAType" or value != value:
                value = None
            cleaned.append(value)
        numbers = self._local_numbers(
            path, [text for text, is_blank in blank.items() if not is_blank], values
        )
        return [numbers.get(value, value) for value in cleaned] if numbers else cleaned

    def _local_numbers(self, path: str, texts: list[str], values: Sequence[Any]) -> dict[str, str]:
        """For a column such as "1,000.5" or "1.000,5", each text as a plain number."""
        if not any("," in text for text in texts):
            return {}
        readings = [
            {text: re.sub(separators, "", text).replace(",", ".") for text in texts}
            for separators, pattern in _LOCAL_NUMBERS.items()
            if all(map(pattern.fullmatch, texts))
        ]
        if len(readings) > 1:
            place = self.places[values.index(next(text for text in texts if "," in text))]
            raise InputError(
                f"{place} has a comma in {path!r} that may be a decimal mark or a separator of "
                "thousands. Save the column with a decimal point and no separators."
            )
        return readings[0] if readings else {}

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
                f"and {excerpt(usual)} is in {plural(counts[usual], 'row')}. Spell them alike or, "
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
            raise InputError(
                f"{place} is a {type(row).__name__}, but each row needs named columns."
            )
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
    text = " ".join(as_typed(str(getattr(value, "value", value))).split())
    is_unknown = _UNKNOWN.fullmatch(re.sub(r"[_-]", " ", text.casefold().replace("’", "'")))
    return None if value is None or is_unknown else text


_MOST_LABELLED_GROUPS = 30
_STRAY_SHARE = 0.02
_MISSING = {"", "na", "n/a", "nan", "<na>", "null", "unknown", "missing", "tbd", "unlabeled"}
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?")
_SYNONYMS = {
    spelling: spellings[0]
    for spellings in (
        ("male", "m", "man", "men"),
        ("female", "f", "woman", "women"),
        ("yes", "y", "positive", "pos"),
    )
    for spelling in spellings
}


class LabelledExample(NamedTuple):
    id: str
    text: str
    group: str
    truth: bool | None
    """Whether the true label is the positive one. ``None`` if the cases have no labels."""


def read_labelled(
    cases: Cases, positive: object, label_key: Callable[[object], str]
) -> list[LabelledExample]:
    """The cases' ``text``, ``group`` and optional ``label``.

    ``positive`` is the label that counts as true, and ``label_key`` gives the form in which labels
    are compared. A missing or stray label, or a second spelling of a group, is an error.
    """
    rows = read_rows(cases, required=["text", "group"], optional=["label"])
    groups = [row.text("group").strip() for row in rows]
    _check_groups(rows, groups)
    truths: Sequence[bool | None] = [None] * len(rows)
    if any("label" in row for row in rows):
        truths = _truths(rows, positive, label_key)
    examples = []
    seen: Counter[tuple[object, ...]] = Counter()
    for row, group, truth in zip(rows, groups, truths, strict=True):
        fields = (row.text("text"), group, truth)
        seen[fields] += 1
        examples.append(LabelledExample(digest(*fields, seen[fields]), *fields))
    return examples


def _check_groups(rows: list[Row], groups: list[str]) -> None:
    counts = Counter(groups)
    if not 2 <= len(counts) <= _MOST_LABELLED_GROUPS:
        raise InputError(
            f"The cases have {plural(len(counts), 'group')}; give 2 to {_MOST_LABELLED_GROUPS}."
        )
    if found := second_spelling(counts):
        group, usual = found
        raise InputError(
            f"{rows[groups.index(group)].where} has the group {excerpt(group)}, and "
            f"{excerpt(usual)} is in {plural(counts[usual], 'case')}. Spell them alike or, if "
            "they are two groups, give them names that differ more."
        )


def second_spelling(counts: Counter[str]) -> tuple[str, str] | None:
    """A group that is another one misspelt, and that other, if there is such a group."""
    for group, usual in permutations(reversed(counts), 2):
        # Real groups can be a letter apart, so only a rare one is taken for a slip.
        is_rare = counts[group] <= _STRAY_SHARE * counts[usual] + 1 and counts[usual] >= 10
        is_same = _plain(group) == _plain(usual) or (is_rare and _is_slip(group, usual))
        if is_same and counts[group] <= counts[usual]:
            return group, usual
    return None


def _truths(rows: list[Row], positive: object, label_key: Callable[[object], str]) -> list[bool]:
    for row in rows:
        if "label" not in row:
            raise InputError(f"{row.where} has no label, and others have. Fill it in or remove it.")
    labels = [_number(label_key(row.text("label"))) for row in rows]
    wanted = _number(label_key(positive))
    counts = Counter(labels)
    if wanted not in counts:
        raise InputError(
            f"Got positive={positive!r}, but the cases' labels are {sorted(counts)[:10]}. Pass one "
            "of them as positive=. The cases and the classifier must spell it alike."
        )
    commonest = [label for label, _ in counts.most_common(3) if label != wanted]
    for label in counts:
        if label != wanted and _is_stray(label, wanted, commonest[0], counts):
            row = rows[labels.index(label)]
            raise InputError(
                f"{row.where} has the label {excerpt(row['label'])}, which may be missing or "
                f"mistyped, and would count as negative. Write {positive!r} for a positive case "
                "and one other label for the negative ones, or remove the case."
            )
    return [label == wanted for label in labels]


def _is_stray(label: str, positive: str, negative: str, counts: Counter[str]) -> bool:
    """Whether ``label`` is no class of its own, beside the positive and the commonest other."""
    if _plain(label) in _MISSING or _plain(label) == _plain(positive):
        return True
    if len(counts) == 2:
        return False
    if bool(_NUMBER.fullmatch(label)) != bool(_NUMBER.fullmatch(positive)):
        return True
    if label in ("yes", "y") and not counts.keys() & {"no", "n"}:
        return True
    in_other_classes = counts.total() - counts[positive] - counts[negative]
    is_rare = label != negative and in_other_classes <= _STRAY_SHARE * counts.total()
    return is_rare or _is_slip(label, positive)


def _number(label: str) -> str:
    """The same for ``1``, ``01`` and ``1.00``."""
    return f"{float(label):.15g}" if _NUMBER.fullmatch(label) else label


def _plain(name: str) -> str:
    """The same for spellings that differ in case, accents, spacing or the marks around them."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    name = re.sub(r"[\u0300-\u036f\u200b-\u200f\ufeff]", "", letters).strip(" .,;:!?*'\"")
    name = re.sub(r"\s|_|(?<=[^\W\d])[-–](?=\w)|^-+$", "", name).replace("–", "-")
    return _SYNONYMS.get(name, _number(name))


def _is_slip(name: str, other: str) -> bool:
    """Whether one word is the other cut short, or with a letter wrong or out of place."""
    short, long = sorted((_plain(name), _plain(other)), key=len)
    if not (short.isalpha() and long.isalpha()) or len(long) > 100:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, short, long).get_matching_blocks())
    return len(long) >= 4 and (long.startswith(short) or len(long) - shared <= 1)
