"""Finds the files of public benchmarks: in a mirror, in the cache, or at a pinned address."""

import csv
import hashlib
import json
import os
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError, FairnessWarning, InputError, check_choice

_TIMEOUT_SECONDS = 30


class BenchmarkFile(NamedTuple):
    name: str
    """The path inside a mirror, which starts with the data set's name."""
    url: str
    checksum: str | None
    """``sha256:HEX`` or ``git-blob:HEX``. A file without one is never downloaded."""


class DataSet(NamedTuple):
    name: str
    about: str
    licence: str
    credit: str
    files: dict[str, BenchmarkFile]

    @property
    def noncommercial(self) -> bool:
        return "-NC-" in self.licence

    @property
    def notice(self) -> str:
        return f"{self.name} is by {self.credit}. Licence: {self.licence}."


@cache
def data_sets() -> dict[str, DataSet]:
    registry = json.loads(Path(__file__).with_name("benchmarks.json").read_text(encoding="utf-8"))
    found = {}
    for name, entry in registry.items():
        files = {
            f"{name}/{leaf}": BenchmarkFile(f"{name}/{leaf}", folder + quote(leaf), checksum)
            for folder, checksums in entry["sources"].items()
            for leaf, checksum in checksums.items()
        }
        found[name] = DataSet(name, entry["about"], entry["licence"], entry["credit"], files)
    return found


def data_set(name: str) -> DataSet:
    """The licence, credit and files of a data set, given its name or that of one of its files."""
    name = name.partition("/")[0]
    check_choice("data set", name, data_sets())
    return data_sets()[name]


def files_named(name: str) -> list[BenchmarkFile]:
    """All the files of a data set, or the one file of that name."""
    files = data_set(name).files
    if name in data_sets():
        return list(files.values())
    check_choice("file", name, files)
    return [files[name]]


def fetch(name: str) -> Path:
    """The checked local copy of a file such as ``"gap/gap-test.tsv"``.

    With a mirror, nothing is downloaded: a file that the mirror lacks is an error.
    """
    source = data_set(name)
    check_choice("file", name, source.files)
    check_licence(source)
    file = source.files[name]
    folder = mirror()
    if folder is not None:
        return _from_mirror(file, folder)
    if not is_present(file, cache_folder()):
        download(file, cache_folder())
        warnings.warn(f"Downloaded {name}. {source.notice}", FairnessWarning, stacklevel=2)
    return cache_folder() / name


def published_lines(name: str) -> list[str]:
    with fetch(name).open(encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file if line.strip()]


def published_json(name: str) -> Any:
    return json.loads(fetch(name).read_text(encoding="utf-8"))


def published_records(name: str) -> list[dict[str, Any]]:
    return list(map(json.loads, published_lines(name)))


def published_table(name: str, delimiter: str = "\t", **dialect: Any) -> list[dict[str, str]]:
    """Published figures were made on the texts as they are, so no stray space is tidied away."""
    with fetch(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter, **dialect))


def mirror() -> Path | None:
    named = _context.current().data_dir or os.environ.get("PYTEST_FAIRNESS_DATA")
    return Path(named).expanduser().absolute() if named else None


def cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("pytest-fairness"))


def check_licence(source: DataSet) -> None:
    allowed = (
        _context.current().allow_noncommercial
        or os.environ.get("PYTEST_FAIRNESS_NONCOMMERCIAL") == "1"
    )
    if source.noncommercial and not allowed:
        raise InputError(
            f"The licence of {source.name}, {source.licence}, forbids commercial use. If your use "
            "is not commercial, pass --fairness-noncommercial to pytest or set "
            "PYTEST_FAIRNESS_NONCOMMERCIAL=1."
        )


def is_present(file: BenchmarkFile, folder: Path) -> bool:
    path = folder / file.name
    return path.is_file() and _mismatch(file, path) is None


def download(file: BenchmarkFile, folder: Path) -> None:
    """Put ``file`` in ``folder``. It appears there only once it is whole and checked."""
    import pooch

    target = folder / file.name
    if file.checksum is None:
        raise InputError(_own_copy_needed(file, target))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            partial = Path(scratch, target.name)
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(file.url, str(partial), None)
            if problem := _mismatch(file, partial):
                raise FairnessError(
                    f"The download of {file.url} was refused: {problem}. A proxy may have changed "
                    "it. Try again, or name a mirror with --fairness-data-dir."
                )
            partial.replace(target)
    except OSError as error:  # The errors of requests are OSErrors too.
        raise FairnessError(
            f"Could not download {file.url} to {target}: {error}. On a machine with a network, run "
            f"`pytest-fairness data {file.name} --to FOLDER`, copy the folder here, and name it "
            "with --fairness-data-dir or PYTEST_FAIRNESS_DATA."
        ) from None


def _from_mirror(file: BenchmarkFile, folder: Path) -> Path:
    path = folder / file.name
    refill = f"`pytest-fairness data {file.name} --to {folder}`"
    if not path.is_file():
        if file.checksum is None:
            raise InputError(_own_copy_needed(file, path))
        raise InputError(
            f"The mirror {folder} has no {file.name}. Run {refill}, or save {file.url} as {path}."
        )
    if problem := _mismatch(file, path):
        raise InputError(
            f"{path} is not the published file: {problem}. Git may have converted its line "
            f"endings. Run {refill} to replace it."
        )
    return path


def _own_copy_needed(file: BenchmarkFile, path: Path) -> str:
    return (
        f"No checksum is known for {file.name}, so it is not downloaded for you. "
        f"Save your own copy of {file.url} as {path}."
    )


def _mismatch(file: BenchmarkFile, path: Path) -> str | None:
    if file.checksum is None:
        return None
    kind, _, expected = file.checksum.partition(":")
    content = path.read_bytes()
    if kind == "git-blob":
        actual = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    else:
        actual = hashlib.sha256(content).hexdigest()
    return None if actual == expected else f"its {kind} hash is {actual}, not {expected}"
