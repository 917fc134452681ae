"""A job's saved progress, from which it resumes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest

if TYPE_CHECKING:
    pass

_FORMAT = 1


class TrainingCheckpoint:
    """A job's progress in one file. A crash leaves the last save, and other jobs are refused."""

    def __init__(self, path: Path | None, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._settings = {name: digest(value) for name, value in settings.items()}

    def load(self) -> dict[str, Any] | None:
        if self._path is None or not self._path.exists():
            return None
        import torch

        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
            version, settings, state = saved["format"], saved["settings"], saved["state"]
        except Exception:  # Torch reports a damaged file in many ways.
            raise InputError(f"{self._path} is not a checkpoint. Move it away.") from None
        check_same_job(self._path, version, _FORMAT, settings, self._settings)
        return dict(state)

    def save(self, state: Mapping[str, Any]) -> None:
        if self._path is None:
            return
        import torch

        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                torch.save({"format": _FORMAT, "settings": self._settings, "state": state}, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)


def check_same_job(
    path: Path, found: object, known: int, old: Mapping[str, Any], new: Mapping[str, Any]
) -> None:
    """Raise unless a checkpoint has the ``known`` format, and the settings of this job."""
    if found != known:
        raise InputError(
            f"{path} has format {found!r}, and this release reads format {known}. "
            "Upgrade pytest-fairness, or move it away to start again."
        )
    if changed := sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        raise InputError(
            f"{path} was left by a job with other settings ({', '.join(changed)}). "
            "Restore them to resume it, or move it away to start again."
        )
