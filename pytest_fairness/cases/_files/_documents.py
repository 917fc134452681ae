"""Folders and globs with one case in each file: text, Markdown, PDF, Word or JSON."""

import glob
import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError, require
from pytest_fairness._paths import resolve_path
from pytest_fairness.cases._files._nested import json_document
from pytest_fairness.cases._files._open import decode, read_bytes
from pytest_fairness.cases._files._shared import MAX_BYTES, MAX_TEXT, LocatedValue, over_limit

MAX_DOCUMENTS = 100_000
MAX_PAGES = 1_000
_DOCUMENTS = (".md", ".markdown", ".pdf", ".docx")
_IN_A_FOLDER = (".txt", *_DOCUMENTS, ".json")
# What systems and editors leave in a folder, and notes about the folder itself.
_NO_CASE = re.compile(
    r"\..*|~\$.*|.*~|__MACOSX|__pycache__|thumbs\.db|desktop\.ini|readme(\..*)?", re.I
)


def names_documents(given: object) -> bool:
    """Whether ``given`` is the path of a folder or of one document, or a glob."""
    if not isinstance(given, str | os.PathLike) or "\n" in (text := os.fspath(given)):
        return False
    if os.path.isdir(path := resolve_path(given)):  # noqa: PTH112 (it takes a name of any length)
        return bool(text)
    is_glob = "*" in text or (re.search(r"[?\[].*\.\w+$", text) and not os.path.exists(path))  # noqa: PTH110
    return bool(is_glob) or text.endswith(("/", os.sep)) or path.suffix.lower() in _DOCUMENTS


def document_items(given: str | os.PathLike[str]) -> Iterator[LocatedValue]:
    """The case in each file, in the order of the files' names."""
    root, paths = _files(given)
    if not paths:
        raise InputError(
            f"There are no documents at {resolve_path(given)}. A relative path starts at the "
            "folder of the test file."
        )
    if len(paths) > MAX_DOCUMENTS:
        raise over_limit(str(given), MAX_DOCUMENTS, "files")
    for path in paths:
        _check_suffix(path, path.relative_to(root).as_posix())
    size = 0
    for path in paths:
        where = path.relative_to(root).as_posix()
        case = read_document(path, where)
        if (size := size + len(str(case))) > MAX_BYTES:
            raise over_limit(str(given), MAX_BYTES, "characters")
        yield where, case


def _files(given: str | os.PathLike[str]) -> tuple[Path, list[Path]]:
    """The folder from which files are named in messages, and the files."""
    path = resolve_path(given)
    if path.is_file():
        return path.parent, [path]
    folder = next(parent for parent in (path, *path.parents) if parent.is_dir())
    pattern = "**/*" if folder == path else str(path.relative_to(folder))
    found = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (skips hidden files)
    names = (name for name in found if not any(map(_NO_CASE.fullmatch, Path(name).parts)))
    return folder.parent, sorted(folder / name for name in names if not (folder / name).is_dir())


def _check_suffix(path: Path, where: str) -> None:
    if path.suffix.lower() not in _IN_A_FOLDER:
        raise InputError(
            f"{where} is not a document that can be read: {', '.join(_IN_A_FOLDER)}. Save it in "
            "one of these formats, or choose the files with a glob such as 'resumes/*.pdf'."
        )


def read_document(path: Path, where: str) -> Any:
    """The text of one file, or the value in a JSON file."""
    _check_suffix(path, where)
    content, suffix = read_bytes(path), path.suffix.lower()
    if suffix == ".json":
        return json_document(decode(content, where), where)
    if suffix in (".pdf", ".docx"):
        text = _extracted(content, where, is_pdf=suffix == ".pdf")
    else:
        text = decode(content, where)
    if len(text) > MAX_TEXT:
        raise over_limit(where, MAX_TEXT, "characters")
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text)).replace("\xa0", " ")
    text = text.strip().strip("\0").strip()
    if not text:
        advice = (
            "If it is a scan, run text recognition on it." if suffix == ".pdf" else "Remove it."
        )
        raise InputError(f"{where} has no text. {advice}")
    return text


def _extracted(content: bytes, where: str, *, is_pdf: bool) -> str:
    require("documents", "pypdf" if is_pdf else "docx2python", purpose=f"Reading {where}")
    try:
        return _pdf_text(content, where) if is_pdf else _word_text(content, where)
    except InputError:
        raise
    except Exception as error:  # The libraries raise errors of many kinds on a damaged file.
        raise InputError(
            f"Cannot read {where}: {error or type(error).__name__}. If it is damaged or has a "
            "password, open it and save a copy."
        ) from None


def _pdf_text(content: bytes, where: str) -> str:
    from pypdf import PdfReader

    pages = PdfReader(io.BytesIO(content)).pages
    if len(pages) > MAX_PAGES:
        raise over_limit(where, MAX_PAGES, "pages")
    # Typeset text has ligatures, so that "Griffin" would not be found as it is typed.
    return unicodedata.normalize("NFKC", "\n".join(page.extract_text() for page in pages))


def _word_text(content: bytes, where: str) -> str:
    from docx2python import docx2python

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise over_limit(where, MAX_BYTES, "bytes when unpacked")
    with docx2python(io.BytesIO(content), duplicate_merged_cells=False) as document:
        return re.sub(r"\n\n", "\n", document.text)
