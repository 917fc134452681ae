"""The one reader of users' cases, from a file or a list, and the writer of case files."""

import json
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness._paths import resolve_path, unused_path, write_text
from pytest_fairness.cases._files._open import file_items
from pytest_fairness.cases._files._shared import (
    MAX_CASES,
    TEXT_COLUMN,
    Layouts,
    LocatedValue,
    column_key,
    excerpt,
    layout_in,
    lone_column,
    names_answer,
    names_text,
    over_limit,
)
from pytest_fairness.cases._rows import Row, RowBuilder, refuse_conversation
from pytest_fairness.cases._variables import Variables

Cases = str | os.PathLike[str] | Iterable[Any]
"""A path, relative to the test file, or a list of texts, tuples or mappings."""

_FORMAT_KEY = "pytest_fairness_cases"
_FORMAT = 1
_SAMPLE = 200


def read_prompts(cases: Cases, slots: Collection[str] = ()) -> list[str]:
    """The texts in the column ``prompt``, or the only one of texts. ``slots`` stay unfilled."""
    return [row.text("prompt") for row in read_layouts(cases, [["prompt"]], slots=slots)]


def read_rows(cases: Cases, *, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The cases, with only the named columns. A tuple fills ``required``, then ``optional``.

    Texts from a file are tidied. Texts from a list stay exactly as they are.
    """
    return read_layouts(cases, [required], optional)


def read_layouts(
    cases: Cases,
    layouts: Layouts,
    optional: Sequence[str] = (),
    *,
    prompts: Collection[str] = ("prompt",),
    slots: Collection[str] = (),
) -> list[Row]:
    """As ``read_rows``, where each case may have any one of several sets of columns.

    Variables in the columns ``prompts`` are filled from the case's other columns, and a warning
    names those that stay. The built-in slots, and the caller's own ``slots``, are not variables.
    """
    if isinstance(cases, str | os.PathLike):
        name, items = Path(cases).name, file_items(cases, layouts)
    else:
        name = "cases"
        items = ((f"cases[{index}]", case) for index, case in enumerate(cases_in_code(cases)))
    head = list(islice(items, _SAMPLE))
    from_file = isinstance(cases, str | os.PathLike)
    is_saved = from_file and take_format_line(head)
    variables = Variables(slots)
    builder = RowBuilder(
        name,
        layouts,
        optional,
        _lone_text_key(head, layouts),
        tidy=from_file and not is_saved,
        prompts=() if is_saved else prompts,
        variables=variables,
    )
    rows = [builder.row(*item) for item in islice(chain(head, items), MAX_CASES + 1)]
    if len(rows) > MAX_CASES:
        raise over_limit(name, MAX_CASES, "cases")
    if not rows:
        raise InputError(f"{name} is empty: there are no cases in it. Add at least one.")
    variables.warn_of_unfilled()
    return rows


def cases_in_code(cases: object) -> Iterator[Any]:
    """Each of the cases that were given in code."""
    if hasattr(cases, "columns") and hasattr(cases, "to_dict"):
        # Iterating over a data frame would give the names of its columns as the prompts.
        cases = cases.to_dicts() if hasattr(cases, "to_dicts") else cases.to_dict("records")
    if isinstance(cases, set | frozenset):
        return iter(sorted(cases, key=repr))
    if isinstance(cases, Mapping | bytes) or not isinstance(cases, Iterable):
        raise InputError(f"Got a {type(cases).__name__} as cases. Give a list or a file's path.")
    return iter(cases)


def new_case_file(path: str | os.PathLike[str]) -> Path:
    """The path of a case file that is about to be made."""
    _jsonl(path)
    return unused_path(path)


def _jsonl(path: str | os.PathLike[str]) -> Path:
    target = resolve_path(path)
    if target.suffix.lower() != ".jsonl":
        raise InputError(f"Cases are written as JSON Lines, so {target.name} must end in .jsonl.")
    return target


def write_cases(path: str | os.PathLike[str], cases: Iterable[Mapping[str, Any]]) -> Path:
    """Write JSON Lines that the reader gives back exactly. An old file is replaced at once."""
    target = _jsonl(path)
    records = [{_FORMAT_KEY: _FORMAT}, *map(dict, cases)]
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    try:
        write_text(target, text)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    return target


def take_format_line(head: list[LocatedValue]) -> bool:
    """Remove the first line of a file that ``write_cases`` wrote, and say if there was one."""
    if not (head and isinstance(head[0][1], dict) and _FORMAT_KEY in head[0][1]):
        return False
    where, record = head.pop(0)
    if str(record[_FORMAT_KEY]) != str(_FORMAT):
        raise InputError(
            f"{where} says that the file has a format other than {_FORMAT}, the one that this "
            "release reads. Upgrade pytest-fairness."
        )
    return True


def _lone_text_key(head: Sequence[LocatedValue], layouts: Layouts) -> str | None:
    """The only column of prose, where no case has the columns that we look for."""
    columns: dict[str, list[Any]] = {}
    names: dict[str, str] = {}
    for _, case in head:
        if not isinstance(case, Mapping):
            return None
        for name, value in case.items():
            names[column_key(str(name))] = str(name)
            columns.setdefault(column_key(str(name)), []).append(value)
    if lone_column(layouts) is None or layout_in(columns, layouts):
        return None
    for where, case in head:
        refuse_conversation(where, case)
    prose = [
        key
        for key, values in columns.items()
        if not names_answer(names[key])
        and _is_prose(values, len(head), len(columns) == 1 or bool(TEXT_COLUMN.fullmatch(key)))
    ]
    if len(prose) != 1:
        return None
    key = prose[0]
    others = [value for other in columns.keys() - {key} for value in columns[other]]
    # Beside ids and numbers it is the only candidate. Beside words, those may be the input.
    if not names_text(names[key]) and any(map(_may_be_input, others)):
        warnings.warn(
            f"{head[0][0]} has no {lone_column(layouts)!r}, so {excerpt(names[key])} is read in "
            f"its place. If that is right, rename it to {lone_column(layouts)!r}.",
            FairnessWarning,
            stacklevel=2,
        )
    return key


def _may_be_input(value: Any) -> bool:
    if isinstance(value, str):
        return any(map(str.isalpha, value.split()))
    return isinstance(value, Mapping)


def _is_prose(values: Iterable[Any], cases: int, expected: bool) -> bool:
    """Whether over a third of the cases have three words here, or one where text is expected."""
    texts = (value for value in values if isinstance(value, str))
    counts = (sum(any(map(str.isalpha, word)) for word in text[:500].split()) for text in texts)
    return 3 * sum(count >= (1 if expected else 3) for count in counts) > cases
