"""Turns a file into text, and hands it to the parser that its extension calls for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._paths import resolve_path
from pytest_fairness.cases._files._nested import json_items, yaml_items
from pytest_fairness.cases._files._shared import (
    MAX_BYTES,
    MAX_LINES,
    Layouts,
    LocatedValue,
    excerpt,
    over_limit,
)
from pytest_fairness.cases._files._table import delimited_items, text_items, workbook_items

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".xlsx")

# With more legacy encodings to choose from, short Windows-1252 files are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030"),
)
_BINARY = re.compile(r"[\x01-\x06]")
_FENCED = re.compile(r"(\s*)```[\w ]*([\r\n].*[\r\n])```\s*", re.DOTALL)


def file_items(
    given: str | os.PathLike[str], layouts: Layouts, *, exact: bool = False, typed: bool = False
) -> Iterator[LocatedValue]:
    """Each case in the file, with its place. ``layouts`` say which header or list to look for.

    ``exact`` is for data that will be written again. It keeps JSON's numbers, and a table's
    unnamed columns, rows of totals, and spaces and line ends inside cells. ``typed``
    keeps the numbers and bools of JSON and YAML.
    """
    suffix = Path(given).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"Got cases={excerpt(given)}, but the name of a case file ends in "
            f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}. Save the file in one of these formats "
            "or, if this is a prompt, put it in a list."
        )
    path = resolve_path(given)
    content = read_bytes(path)
    if suffix == ".xlsx":
        return workbook_items(content, path.name, layouts, exact=exact)
    text = decode(content, path.name)
    if exact and suffix in (".csv", ".tsv"):
        return delimited_items(text, path.name, layouts, exact=True)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if suffix in (".csv", ".tsv"):
        return delimited_items(text, path.name, layouts)
    if suffix == ".txt":
        return text_items(text, path.name, layouts)
    if suffix in (".yaml", ".yml"):
        return yaml_items(text, path.name, layouts, typed=typed)
    return json_items(text, path.name, layouts, one_a_line=suffix != ".json", exact=exact or typed)


def decode(content: bytes, name: str) -> str:
    """The text of the file ``name``, less any code fence around it."""
    import chardet

    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or an archive. Save it as .xlsx or as CSV UTF-8.")
    detected = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False
    )
    # chardet names no encoding where there are many control codes, as in coloured output.
    encoding = detected["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(encoding, errors="replace")
        raise _unreadable(name, before, f"is not valid {encoding.upper()}") from None
    if found := _BINARY.search(text):
        raise _unreadable(name, text[: found.start()], "holds binary data and not text")
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise over_limit(name, MAX_LINES, "lines")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    # Files that were joined have a byte-order mark at each seam.
    return text.replace("\n\ufeff", "\n").replace("\r\ufeff", "\r")


def read_bytes(path: Path) -> bytes:
    _context.current().files_read.append(path)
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


def _unreadable(name: str, before: str, cause: str) -> InputError:
    line = before.count("\n") + 1
    return InputError(f"{name} line {line} {cause}. Save the file as UTF-8 text.")
