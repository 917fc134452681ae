"""Where relative paths start, and writing a file so that a crash leaves the old text or the new."""

import os
import shutil
from pathlib import Path

from pytest_fairness import _context
from pytest_fairness._errors import InputError


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe. ``/dev/stdout`` is one even where it leads to a file."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (path.exists() and not path.is_file())


def write_text(path: Path, text: str) -> None:
    if is_stream(path):
        with path.open("a", encoding="utf-8") as stream:
            stream.write(text)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def resolve_path(path: str | os.PathLike[str]) -> Path:
    return (_context.current().base_dir or Path.cwd()) / Path(path).expanduser()


def unused_path(given: str | os.PathLike[str]) -> Path:
    """The path of a file or folder that is about to be made."""
    path = resolve_path(given)
    if path.exists() or path.is_symlink():
        raise InputError(f"{given} already exists. Name another, or move it away.")
    return path
