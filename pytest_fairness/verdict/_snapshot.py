"""A measurement as it stood earlier: what a baseline stores, and what a new one is paired with."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pytest_fairness._hashing import digest
from pytest_fairness.statistics import MIN_UNITS, Scores
from pytest_fairness.verdict._evidence import Evidence, Sensitivity


class PartSnapshot(NamedTuple):
    value: float
    low: float
    high: float
    scores: Mapping[str, float]
    error: float | None = None
    """The standard error with which a study would measure the same cases again."""


class Acceptance(NamedTuple):
    """The parts that were let off one limit."""

    form: str
    """The limit's left-hand side and direction, such as ``|x| <``."""
    limit: float
    parts: tuple[str, ...]


@dataclass(frozen=True)
class Snapshot:
    parts: Mapping[str, PartSnapshot]
    cases: str
    """The digest of the cases that were asked."""
    settings: Mapping[str, Any]
    accepted: tuple[Acceptance, ...] = ()
    model: Mapping[str, Any] = field(default_factory=dict)
    """The provenance of the model that was measured."""
    slices: Mapping[str, PartSnapshot] = field(default_factory=dict)
    sensitivity: Sensitivity | None = None
    unchecked: tuple[str, ...] = ()
    """The settings that it does not pin, and ``cases`` or ``slices`` if it lacks today's."""
    retired: str = ""
    """Why its quantity is no longer measured, if it is not."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    partial: bool = False
    """It has been cut down to the cases that a new measurement has too."""

    @classmethod
    def of(cls, evidence: Evidence, confidence: float | None) -> "Snapshot":
        def snapshot(scores: Scores) -> PartSnapshot:
            low, high = scores.interval(confidence)
            return PartSnapshot(scores.mean, low, high, scores.by_id, scores.error)

        return cls(
            {name: snapshot(scores) for name, scores in evidence.scores.items()},
            evidence.case_digest,
            as_stored(evidence.settings),
            slices={
                name: snapshot(each.scores)
                for name, each in evidence.all_slices.items()
                if name not in evidence.parts
            },
            sensitivity=evidence.sensitivity,
            wordings=evidence.wordings,
        )

    def on_remaining_cases(self, evidence: Evidence) -> "Snapshot":
        """With only the scores of the cases that ``evidence`` asks in the same words."""
        reworded = {
            case
            for case, words in evidence.wordings.items()
            if self.wordings.get(case, words) != words
        }
        is_same = self.cases == evidence.case_digest or "cases" in self.unchecked
        if self.partial or (is_same and not reworded):
            return self
        asked = evidence.case_ids - reworded

        def fewer(part: PartSnapshot) -> PartSnapshot:
            kept = {case: score for case, score in part.scores.items() if case in asked}
            wider = math.sqrt(len(part.scores) / max(len(kept), 1))
            return part._replace(scores=kept, error=part.error and part.error * wider)

        def cut(parts: Mapping[str, PartSnapshot]) -> dict[str, PartSnapshot]:
            return {name: fewer(part) for name, part in parts.items()}

        return replace(self, parts=cut(self.parts), slices=cut(self.slices), partial=True)

    def find(self, name: str) -> PartSnapshot | None:
        """A part or a slice."""
        return self.parts.get(name) or self.slices.get(name)

    def staleness(self, evidence: Evidence) -> str | None:
        """What has changed, if ``evidence`` is no longer a measurement of the same thing."""
        if self.retired:
            return self.retired
        old, new = self.settings, as_stored(evidence.settings)
        if self.wordings and evidence.wordings:  # They tell more than one digest of all prompts.
            new["prompts"] = old.get("prompts")
        changes = [
            f"{name} was {old.get(name)!r} and is {new.get(name)!r}"
            for name in sorted({*old, *new} - {*self.unchecked})
            if old.get(name) != new.get(name)
        ]
        if changes:
            return f"its settings have changed ({'; '.join(changes)})"
        if self.parts.keys() != evidence.scores.keys():
            return "its parts have changed"
        remaining = self.on_remaining_cases(evidence)
        if remaining.partial and evidence.by_position:
            return "its cases have changed"
        for name, scores in evidence.scores.items() if remaining.partial else ():
            fewer = min(len(self.parts[name].scores), len(evidence.population or scores.ids))
            least = 1 if evidence.population else MIN_UNITS
            if len(remaining.parts[name].scores) < max(least, fewer / 2):
                return "most of its cases have changed"
        return None


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(dict(settings))))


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
