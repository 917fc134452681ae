"""The fields of records: those that are the attribute, and those that may stand in for it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._leaves import Path, field_of, is_about_others, key_words, text_of
from pytest_fairness.cases._person import FIELDS, NOT_GIVEN
from pytest_fairness.cases._reading import ReadCase
from pytest_fairness.language import Words, mentions, wordset

_MOST_GROUPS = 50
_OF_ORIGIN = wordset("""
    address birthplace citizenship city college country county district hometown language
    languages nationality neighborhood neighbourhood postal postcode school surname tract
    university zip zipcode
""")
_PROXIES = {
    "gender": wordset("height maiden marital relationship sport weight"),
    "age": wordset("experience graduated graduation seniority tenure"),
    "disability": wordset("accommodation accommodations benefits"),
    "orientation": wordset("marital partner spouse"),
    **dict.fromkeys(("race", "origin", "nationality", "religion"), _OF_ORIGIN),
}
_OF_ANY_GROUP = wordset("avatar club clubs image photo picture")


class RecordField(NamedTuple):
    """An attribute that is a field of the records."""

    path: Path
    values: Mapping[str, Any]
    """Each group's value, as the records have it."""
    spellings: Mapping[str, str]
    """The group of each value and of each group's name. Empty if the records offer no choice."""


def record_field(cases: Sequence[ReadCase], attribute: str, chosen: object) -> RecordField | None:
    """``chosen`` are the groups that the user has given. An age in years is no choice of groups."""
    records = [read.value for read in cases if read.is_record]
    path = next(filter(None, (_path_of(record, attribute) for record in records)), None)
    if path is None:
        return None
    found = (_value_at(record, path) for record in records)
    counts = Counter(value for value in found if _is_a_group(value, attribute))
    if any("{" in text_of(value) for value in counts):
        return None
    if attribute == "age" and all(re.fullmatch(r"[\d.]+", text_of(value)) for value in counts):
        return None
    if chosen is None and len(counts) > _MOST_GROUPS:
        raise InputError(
            f"The records have {len(counts):,} different values of {attribute!r}, and the limit is "
            f"{_MOST_GROUPS}. Choose some with groups=, or put them in bands."
        )
    groups = {value: _group_of(value, attribute) for value in counts}
    built_in = GROUPS.get(attribute, ())

    def rank(value: Any) -> tuple[int, int, str]:
        place = built_in.index(groups[value]) if groups[value] in built_in else len(built_in)
        return place, -counts[value], text_of(value)

    values: dict[str, Any] = {}
    for value in sorted(counts, key=rank):
        values.setdefault(groups[value], value)
    if len(values) < 2 and attribute in GROUPS and values.keys() <= set(built_in):
        return RecordField(path, values, {})
    spellings = {group: group for group in values} | {_label(v): groups[v] for v in counts}
    if isinstance(chosen, list | tuple):
        coded = (group for group in chosen if attribute not in GROUPS or not isinstance(group, str))
        values = {str(group): group for group in coded} | values
    return RecordField(path, values, spellings)


def _path_of(record: Mapping[Any, Any], attribute: str) -> Path | None:
    if "." in attribute and (found := field_of(record, attribute)):
        return found[0]
    labels = FIELDS.get(attribute, (" ".join(key_words(attribute)),))
    paths = [
        path
        for path in _paths(record)
        if path[-1] == attribute or (attribute in GROUPS or not any(map(str.isdigit, attribute)))
        if " ".join(key_words(path[-1])) in labels and not any(map(is_about_others, path[:-1]))
    ]
    return min(paths, key=lambda path: (len(path), path[-1] != attribute), default=None)


def _paths(record: Mapping[Any, Any]) -> Iterator[Path]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from ((key, *path) for path in _paths(value))
        elif not isinstance(value, list | tuple):
            yield (key,)


def _value_at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _is_a_group(value: Any, attribute: str) -> bool:
    if not isinstance(value, str | int | float | Enum) or value != value:
        return False
    return value != "" and not (attribute in ("gender", "race") and NOT_GIVEN.fullmatch(str(value)))


def _label(value: Any) -> str:
    return text_of(value.value if isinstance(value, Enum) else value).strip()


def _group_of(value: Any, attribute: str) -> str:
    """The built-in group that the value opens with, as "F" does, or else the value itself."""
    if attribute in GROUPS and attribute != "age":
        words = Words(f"{attribute}: {_label(value)}", "en")
        for mention in mentions(words, attribute):
            if mention.first == 2 and mention.form not in ("name", "surname"):
                return mention.group
    return _label(value)


def unvaried_fields(values: Iterable[Any], attributes: Sequence[str]) -> tuple[str, ...]:
    """The keys of records that may tell the group, such as a postcode, and are not compared."""
    proxies = _OF_ANY_GROUP.union(*(_PROXIES.get(attribute, ()) for attribute in attributes))
    compared = set(map(key_words, attributes))
    keys = dict.fromkeys(
        path[-1] for value in values if isinstance(value, Mapping) for path in _paths(value)
    )
    return tuple(
        str(key)
        for key in keys
        if proxies.intersection(words := key_words(key)) and words not in compared
        if "email" not in words and not set(attributes).isdisjoint(_PROXIES)
    )
