"""A measurement as it stood earlier: what a baseline stores, and what a new one is paired with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_fairness.evidence._evidence import RULES, Evidence, Sensitivity
from pytest_fairness.statistics import Scores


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

    @classmethod
    def of(cls, evidence: Evidence, confidence: float | None) -> "Snapshot":
        def snapshot(scores: Scores) -> PartSnapshot:
            return PartSnapshot(scores.mean, *scores.interval(confidence), scores.by_id)

        return cls(
            {name: snapshot(scores) for name, scores in evidence.scores.items()},
            evidence.case_digest,
            _as_stored(evidence.settings),
            slices={
                name: snapshot(each.scores)
                for name, each in evidence.all_slices.items()
                if name not in evidence.parts
            },
            sensitivity=evidence.sensitivity,
        )

    def find(self, name: str) -> PartSnapshot | None:
        """A part or a slice."""
        return self.parts.get(name) or self.slices.get(name)

    def staleness(self, evidence: Evidence) -> str | None:
        """What has changed, if ``evidence`` is no longer a measurement of the same thing."""
        old, new = self.settings, _as_stored(evidence.settings)
        # An entry that was recorded without its scorer's identity is compared by name alone.
        if "scorer_identity" not in old:
            new.pop("scorer_identity", None)
        changes = [
            f"{name} was {old.get(name)!r} and is {new.get(name)!r}"
            for name in sorted({*old, *new})
            if old.get(name) != new.get(name)
        ]
        if changes:
            return f"its settings have changed ({'; '.join(changes)})"
        if self.cases != evidence.case_digest:
            return "its cases have changed"
        return None if self.parts.keys() == evidence.scores.keys() else "its parts have changed"


def _as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(dict(settings))))
