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
from xml.etree.ElementTree import Element

from pytest_fairness._errors import InputError, require
from pytest_fairness._paths import resolve_path
from pytest_fairness.cases._files._nested import json_document
from pytest_fairness.cases._files._open import decode, read_bytes
from pytest_fairness.cases._files._shared import MAX_BYTES, MAX_TEXT, LocatedValue, over_limit

MAX_DOCUMENTS = 100_000
MAX_PAGES = 1_000
_FEWEST_WORDS_ON_A_PAGE = 5
# Word keeps deleted and moved text, and saves each text box again for older programs.
_UNSEEN = ("del", "moveFrom", "Fallback", "tabs", "pPrChange")
_MARKS = {"br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-", "numPr": "- "}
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
        raise InputError(f"{where} has no text. If it is a scan, run text recognition on it.")
    return text


def _extracted(content: bytes, where: str, *, is_pdf: bool) -> str:
    if is_pdf:
        require("documents", "pypdf", purpose=f"Reading {where}")
    try:
        return _pdf_text(content, where) if is_pdf else _word_text(content, where)
    except InputError:
        raise
    except Exception as error:  # The libraries raise errors of many kinds on a damaged file.
        raise InputError(
            f"Cannot read {where} ({type(error).__name__}). If it is damaged or has a password, "
            "open it and save a copy."
        ) from None


def _pdf_text(content: bytes, where: str) -> str:
    """The text of the pages, and then a line for each field of a form that is filled in."""
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    if len(reader.pages) > MAX_PAGES:
        raise over_limit(where, MAX_PAGES, "pages")
    lines = []
    for number, page in enumerate(reader.pages, 1):
        lines.append(page.extract_text())
        # A scanner may stamp a page number or a date on its picture.
        if len(lines[-1].split()) < _FEWEST_WORDS_ON_A_PAGE and page.images.keys():
            raise InputError(
                f"Page {number} of {where} is a picture with no text, as a scan is. Run text "
                "recognition on it, or remove the page."
            )
    for name, field in (reader.get_fields() or {}).items():
        value = field.get("/V")
        if value and value != "/Off" and field.get("/FT") != "/Sig":
            text = ", ".join(value) if isinstance(value, list) else str(value).removeprefix("/")
            lines.append(f"{field.get('/TU') or name}: {text}")
    # Typeset text has ligatures, so that "Griffin" would not be found as it is typed.
    return re.sub(
        "[\ufb00-\ufb06]", lambda m: unicodedata.normalize("NFKC", m[0]), "\n".join(lines)
    )


def _word_text(content: bytes, where: str) -> str:
    """What a reader sees: the headers, the body, the notes and the footers."""
    from defusedxml.ElementTree import fromstring

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise over_limit(where, MAX_BYTES, "bytes when unpacked")
        names = [
            name
            for kind in ("header", "document", "footnotes", "endnotes", "footer")
            for name in sorted(archive.namelist())
            if re.fullmatch(rf"word/{kind}\d*\.xml", name)
        ]
        texts = (_visible(fromstring(archive.read(name)), where).strip() for name in names)
        return "\n".join(dict.fromkeys(filter(None, texts)))


def _visible(element: Element, where: str) -> str:
    tag = _tag(element)
    if tag == "t":
        return element.text or ""
    if tag == "altChunk":
        raise InputError(f"{where} holds another document. Open it in Word and save it again.")
    if tag in ("checkBox", "ddList"):
        return _chosen(element)
    if tag in _UNSEEN or tag in _MARKS:
        return _MARKS.get(tag, "")
    parts = [_visible(child, where) for child in element]
    if tag == "tr":
        cells = [cell.strip() for cell in parts if cell.strip()]
        # A table whose cells have several lines only lays out the page.
        return ("\n" if any("\n" in cell for cell in cells) else " | ").join(cells) + "\n"
    return "\n" * (tag == "txbxContent") + "".join(parts) + "\n" * (tag == "p")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _chosen(field: Element) -> str:
    """A form's box as it is ticked, or the entry that is chosen from its list."""
    values = [(_tag(child), next(iter(child.attrib.values()), "1")) for child in field]
    own = dict(values)
    if _tag(field) == "checkBox":
        return "☐" if own.get("checked", own.get("default", "0")) in ("0", "false") else "☒"
    entries = [value for tag, value in values if tag == "listEntry"]
    return entries[int(own.get("result", own.get("default", 0)))] if entries else ""
