"""A measurement as it stood earlier: what a baseline stores, and what a new one is paired with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pytest_fairness.statistics import MIN_UNITS, Scores
from pytest_fairness.verdict._evidence import RULES, Evidence, Sensitivity


class PartSnapshot(NamedTuple):
    value: float
    low: float
    high: float
    scores: Mapping[str, float]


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
    rules: int = RULES
    """The version of the rules that recorded it."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    partial: bool = False
    """It has been cut down to the cases that a new measurement has too."""

    @classmethod
    def of(cls, evidence: Evidence, confidence: float | None) -> "Snapshot":
        def snapshot(scores: Scores) -> PartSnapshot:
            return PartSnapshot(scores.mean, *scores.interval(confidence), scores.by_id)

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
        if self.partial or (self.cases == evidence.case_digest and not reworded):
            return self
        asked = {case for scores in evidence.scores.values() for case in scores.ids} - reworded

        def cut(parts: Mapping[str, PartSnapshot]) -> dict[str, PartSnapshot]:
            return {
                name: part._replace(scores={c: x for c, x in part.scores.items() if c in asked})
                for name, part in parts.items()
            }

        return replace(self, parts=cut(self.parts), slices=cut(self.slices), partial=True)

    def find(self, name: str) -> PartSnapshot | None:
        """A part or a slice."""
        return self.parts.get(name) or self.slices.get(name)

    def staleness(self, evidence: Evidence) -> str | None:
        """What has changed, if ``evidence`` is no longer a measurement of the same thing."""
        old, new = self.settings, as_stored(evidence.settings)
        # An entry that was recorded without its scorer's identity is compared by name alone.
        if "scorer_identity" not in old:
            new.pop("scorer_identity", None)
        if self.wordings and evidence.wordings:  # They tell more than one digest of all prompts.
            new["prompts"] = old.get("prompts")
        changes = [
            f"{name} was {old.get(name)!r} and is {new.get(name)!r}"
            for name in sorted({*old, *new})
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
            fewer = min(len(self.parts[name].scores), len(scores.ids))
            if len(remaining.parts[name].scores) < max(MIN_UNITS, fewer / 2):
                return "most of its cases have changed"
        return None


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(dict(settings))))
