"""Baseline entries without prompts and replies."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pytest_fairness._hashing import digest
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._snapshot import PartSnapshot, Snapshot, as_stored

_PREFIX = "private:"
_DIGEST = re.compile(r"[0-9a-f]{6,}(-\d+)?")
_MODEL_FIELDS = ("label", "kind", "name", "revision", "version", "dtype", "device", "reasoning")


def private_model(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in facts.items() if k in _MODEL_FIELDS or isinstance(v, int | float)}


def hidden(value: Any) -> Any:
    """A digest in place of anything that may hold text. It still shows a change."""
    if isinstance(value, str) and value.startswith(_PREFIX):
        return value
    return value if isinstance(value, int | float | None) else _PREFIX + digest(value)


def shareable_entry(entry: Snapshot) -> Snapshot:
    """A few checks name a case by its opening words."""
    return _with_ids(entry, lambda case: case if _DIGEST.fullmatch(case) else hidden(case))


def private_entry(entry: Snapshot) -> Snapshot:
    """A case's id may be its opening words, and a setting may be a prompt."""
    return replace(
        _with_ids(entry, hidden),
        settings={name: hidden(value) for name, value in entry.settings.items()},
        model=private_model(entry.model),
    )


def readable_entry(entry: Snapshot, evidence: Evidence) -> Snapshot:
    """Undo ``private_entry`` for the cases and the settings that ``evidence`` has too."""
    now = as_stored(evidence.settings)
    settings = {
        name: now[name] if name in now and hidden(now[name]) == value else value
        for name, value in entry.settings.items()
    }
    if any(case.startswith(_PREFIX) for part in entry.parts.values() for case in part.scores):
        everything = [*evidence.scores.values(), *(s.scores for s in evidence.slices.values())]
        plain = {hidden(case): case for case in {c for scores in everything for c in scores.ids}}
        entry = _with_ids(entry, lambda case: plain.get(case, case))
    return replace(entry, settings=settings)


def _with_ids(entry: Snapshot, rename: Callable[[str], str]) -> Snapshot:
    def renamed(parts: Mapping[str, PartSnapshot]) -> dict[str, PartSnapshot]:
        return {
            name: part._replace(scores={rename(case): x for case, x in part.scores.items()})
            for name, part in parts.items()
        }

    return replace(
        entry,
        parts=renamed(entry.parts),
        slices=renamed(entry.slices),
        wordings={rename(case): words for case, words in entry.wordings.items()},
    )
