"""Opens a case file with the parser that its extension calls for."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path
from pytest_fairness.data._files._decode import decode
from pytest_fairness.data._files._delimited import delimited_items, text_items
from pytest_fairness.data._files._nested import json_items, yaml_items
from pytest_fairness.data._files._shared import (
    MAX_BYTES,
    Layouts,
    LocatedValue,
    excerpt,
    over_limit,
)
from pytest_fairness.data._files._workbook import workbook_items

_TEXT_PARSERS: dict[str, Callable[[str, str, Layouts], Iterator[LocatedValue]]] = {
    ".csv": delimited_items,
    ".tsv": delimited_items,
    ".txt": text_items,
    ".json": partial(json_items, one_a_line=False),
    ".jsonl": partial(json_items, one_a_line=True),
    ".ndjson": partial(json_items, one_a_line=True),
    ".yaml": yaml_items,
    ".yml": yaml_items,
}


def file_items(given: str | os.PathLike[str], layouts: Layouts) -> Iterator[LocatedValue]:
    suffix = Path(given).suffix.lower()
    if suffix != ".xlsx" and suffix not in _TEXT_PARSERS:
        raise InputError(
            f"Got cases={excerpt(given)}, but the name of a case file ends in "
            f"{', '.join(_TEXT_PARSERS)} or .xlsx. Save the file in one of these formats or, if "
            "this is a prompt, put it in a list."
        )
    path = resolve_path(given)
    content = _read(path)
    if suffix == ".xlsx":
        return workbook_items(content, path.name, layouts)
    return _TEXT_PARSERS[suffix](decode(content, path.name), path.name, layouts)


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(
                f"There is no file {path}. A relative path starts at the folder of the test file."
            )
        if path.stat().st_size > MAX_BYTES:
            raise over_limit(path.name, MAX_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
