"""The replies that a search has paid for. A search is seeded, so replaying them resumes it."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness._paths import write_text
from pytest_fairness.models import Reply
from pytest_fairness.training import check_same_job

_FORMAT = 1


class Journal:
    """JSON Lines: the job's settings, and then one line for each batch of replies."""

    def __init__(self, path: Path | None, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._batches: dict[str, list[Reply]] = {}
        self._job = {name: digest(value) for name, value in settings.items()}
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                self._read(path)

    def get(self, key: str) -> list[Reply] | None:
        return self._batches.pop(key, None)

    def add(self, key: str, replies: Sequence[Reply]) -> None:
        if self._path is None:
            return
        # Not sooner, or a job that failed at its start would stand in the way of a corrected one.
        if not self._path.exists():
            write_text(self._path, json.dumps({"format": _FORMAT, "settings": self._job}) + "\n")
        with self._path.open("a", encoding="ascii", newline="\n") as file:
            file.write(json.dumps([key, [[str(r), r.status] for r in replies]]) + "\n")

    def _read(self, path: Path) -> None:
        # A crash in the middle of a write leaves a last line with no end.
        whole = path.read_bytes().rpartition(b"\n")[0]
        head, *lines = whole.split(b"\n")
        try:
            header = json.loads(head)
            check_same_job(path, header["format"], _FORMAT, header["settings"], self._job)
            for key, replies in map(json.loads, lines):
                self._batches[key] = [Reply(*reply) for reply in replies]
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged. Move its folder away to start again.") from None
        os.truncate(path, len(whole) + 1)
