"""JSON, JSON Lines and YAML. Numbers stay text, as they are in a table."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._files._shared import (
    MAX_CASES,
    MAX_DEPTH,
    Layouts,
    ListWithLines,
    LocatedValue,
    describe_layouts,
    excerpt,
    layout_in,
    names_text,
    over_limit,
    repeated_key,
)
from pytest_fairness.cases._leaves import column_key, role_of

_BETWEEN_VALUES = re.compile(r"(?:\s+|//.*)*+")
_LIST_NAME = re.compile(r"(case|prompt|template|pair|question|text|item|example|row)s?|data")


class _RepeatedKey(Exception):
    pass


def json_items(
    text: str, name: str, layouts: Layouts, *, one_a_line: bool, exact: bool
) -> Iterator[LocatedValue]:
    documents = list(_json_values(text, name, exact))
    only = documents[0][1] if len(documents) == 1 else None
    # In JSON Lines, a lone list of texts is one case of several columns.
    if one_a_line and isinstance(only, list) and all(isinstance(cell, str) for cell in only):
        return iter(documents)
    return _cases_in(documents[0], name, layouts) if len(documents) == 1 else iter(documents)


def json_document(text: str, name: str) -> Any:
    """The one value in a JSON file, with its numbers."""
    documents = list(_json_values(text, name, exact=True))
    if len(documents) != 1:
        raise InputError(f"{name} has {len(documents)} JSON values. Put one case in each file.")
    return documents[0][1]


def yaml_items(text: str, name: str, layouts: Layouts, *, typed: bool) -> Iterator[LocatedValue]:
    from pytest_fairness.cases._files._yaml import yaml_documents

    for document in yaml_documents(text, name, typed=typed):
        if document[1] is not None:
            for where, case in _cases_in(document, name, layouts):
                _refuse_split_text(where, case, layouts)
                yield where, case


def _refuse_split_text(where: str, case: Any, layouts: Layouts) -> None:
    """YAML reads the unquoted text ``Customer: he asked`` as a key and its value."""
    if not (isinstance(case, dict) and len(case) == 1):
        return
    [(key, value)] = case.items()
    is_column = (key.isidentifier() and key.islower()) or names_text(key)
    if isinstance(value, str) and not is_column and not layout_in([column_key(key)], layouts):
        raise InputError(
            f"{where} has words before ': ', which YAML reads as a key. Put quotation "
            f"marks around the whole text, or name the key {describe_layouts(layouts)}."
        )


def _cases_in(document: LocatedValue, name: str, layouts: Layouts) -> Iterator[LocatedValue]:
    """A document is a list of cases, a mapping that holds that list, or a single case."""
    where, value = document
    if isinstance(value, dict):
        value = _list_in(value, where, layouts)
    if isinstance(value, ListWithLines):
        return zip((f"{name} line {line}" for line in value.lines), value, strict=True)
    if isinstance(value, list):
        if len(value) > MAX_CASES:
            raise over_limit(name, MAX_CASES, "cases")
        return ((f"{name} item {number}", case) for number, case in enumerate(value, 1))
    if isinstance(value, str):
        raise InputError(f"{where} is a single text. Write the cases as a list.")
    return iter([document])


def _list_in(mapping: dict[str, Any], where: str, layouts: Layouts) -> Any:
    lists = {key: value for key, value in mapping.items() if isinstance(value, list)}
    if any(role_of(item) and "text" not in item for items in lists.values() for item in items[:1]):
        return mapping
    present = layout_in({column_key(key) for key in mapping}, layouts)
    if present and not all(column_key(column) in map(column_key, lists) for column in present):
        return mapping
    holders = [
        key
        for key, value in lists.items()
        if len(mapping) == 1
        or _LIST_NAME.fullmatch(column_key(key))
        or any(isinstance(item, dict) for item in value)
    ]
    if len(holders) == 1:
        return lists[holders[0]]
    if len(lists) > 1:
        raise InputError(
            f"{where} has several lists: {', '.join(map(excerpt, list(lists)[:10]))}. "
            "Put all the cases in one list, with one item for each case."
        )
    return mapping


def _json_values(text: str, name: str, exact: bool) -> Iterator[LocatedValue]:
    as_text: dict[str, Any] = {
        "parse_int": str,
        "parse_float": str,
        "parse_constant": lambda _: None,
    }
    decoder = json.JSONDecoder(object_pairs_hook=_mapping, **({} if exact else as_text))
    line, start, end, count = 1, 0, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start, where = gap.end(), f"{name} line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _invalid_json(error, name) from None
        except _RepeatedKey as error:
            raise repeated_key(where, error.args[0]) from None
        except RecursionError:
            raise over_limit(where, MAX_DEPTH, "levels of nesting") from None
        if end - start > 2 * MAX_DEPTH:
            _check_depth(value, where)
        if (count := count + 1) > MAX_CASES + 1:
            raise over_limit(name, MAX_CASES, "cases")
        yield where, value


def _invalid_json(error: json.JSONDecodeError, name: str) -> InputError:
    near = error.doc[max(error.pos - 200, 0) : error.pos].rstrip() + error.doc[error.pos :][:1]
    cause = "a comma after the last item" if near.endswith((",]", ",}")) else error.msg
    return InputError(
        f"{name} line {error.lineno}, column {error.colno}, is not valid JSON: {cause}. "
        "Correct the file there."
    )


def _mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise _RepeatedKey(key)
        mapping[key] = value
    return mapping


def _check_depth(value: Any, where: str) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, list | dict)
        ]
        if not level:
            return
    raise over_limit(where, MAX_DEPTH, "levels of nesting")
