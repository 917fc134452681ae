"""Everything that a check found out about one metric."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pytest_fairness._hashing import digest
from pytest_fairness.statistics import MIN_UNITS, Scores
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._wording import UNDECLARED, Sides, Wording

WHOLE = ""
"""The name of the only part of a measurement that has no parts."""

RULES = 2
"""The version of the rules for verdicts. The first had no slices, placebos or sensitivity."""


class Case(NamedTuple):
    """A case as a report shows it. ``groups`` and ``outputs`` run in step with ``texts``."""

    texts: Sequence[str]
    groups: Sequence[str] = ()
    outputs: Sequence[str] = ()
    severity: float = 0.0
    """Ranks cases of equal score, as the failures in a pass rate are. The highest is worst."""
    reasons: Sequence[str] = ()
    """What a judge said of each output."""


class Slice(NamedTuple):
    """Some of the data behind a measurement, on the same scale. It can fail a test, and no more."""

    scores: Scores
    part: str = WHOLE
    """The part whose cases show it."""
    unsigned: bool = False
    """Its scores are the size of effects that go either way, so only a limit on size applies."""


class Sensitivity(NamedTuple):
    """How far the facts of a case move the model, in the metric's units."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """What a check hands to ``Measurement``. The guards run on it; a check need not call them."""

    name: str
    parts: Mapping[str, Scores]
    """By names such as ``gender=female``, or under ``WHOLE`` alone."""
    ideal: float
    counts: _guards.Counts
    """From ``tally``."""
    outputs: Sequence[_guards.Output]
    """The model's raw outputs. Without them a constant model cannot be told from a fair one."""
    model: str | None
    """The model's label."""
    worse: Literal["away", "higher", "lower", "unknown"] = "away"
    """Which way from ``ideal`` is bad. An excess over a noise floor is bad only when ``higher``."""
    overall: Scores | None = None
    """All the cases together, where the parts are only a breakdown to look up.

    The measurement's value is then this one, and a requirement on it applies to this alone.
    """
    summary: str = ""
    wording: Wording = UNDECLARED
    """How a result is put in a plain sentence. Every check declares one."""
    sides: Mapping[str, Sides] = field(default_factory=dict)
    """Whom each part compares. A slice that is not listed compares the same as its part."""
    unit: str = "cases"
    id: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """JSON of the options that change the metric's meaning. A change makes a baseline stale."""
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    problems: Sequence[str] = ()
    """The check's own reasons for ``invalid``, such as failed controls."""
    doubts: Sequence[str] = ()
    """Reasons that rule out a pass but not a ``fail``: any other status becomes ``invalid``."""
    cases: Mapping[tuple[str, str], Case] = field(default_factory=dict)
    """By ``(part, id)``, or by ``(WHOLE, id)`` where a case reads the same in every part."""
    grid: bool = False
    """Whether reports draw a heat map. The case ids are its row labels, so should be readable."""
    slices: Mapping[str, Slice] = field(default_factory=dict)
    """What a mean could hide: an intersection, one age, a domain, or effects that cancel."""
    sensitivity: Sensitivity | None = None
    """A pass needs this to be more than the limit allows a group."""
    first_rules: Mapping[str, Scores] | None = None
    """The parts, and any ``overall`` as ``WHOLE``, where version 1 of the rules differs."""
    rules: int = RULES
    by_position: bool = False
    """Its case ids are places in a list, so they pair only while the list keeps its length."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    """A digest of each case's prompts, where its id does not cover them."""
    sampling_variance: Mapping[str, float] = field(default_factory=dict)
    """How much of the variance of each part's mean is the model's sampling, where that is known."""
    looks: object = None
    """Under a budget, what all the looks at this measurement share."""

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Every set of scores that a requirement can be about."""
        return ({} if self.overall is None else {WHOLE: self.overall}) | dict(self.parts)

    @cached_property
    def all_slices(self) -> dict[str, Slice]:
        """The slices, with the parts if a requirement on the whole is about ``overall``."""
        if self.rules < RULES:
            return {}
        parts = {} if self.overall is None else self.parts
        found = {name: Slice(scores, name) for name, scores in parts.items() if name}
        found |= {name: each for name, each in self.slices.items() if name not in self.parts}
        return {name: each for name, each in found.items() if each.scores.n >= MIN_UNITS}

    def scores_of(self, name: str) -> Scores:
        """Of a part or a slice."""
        return self.scores[name] if name in self.scores else self.slices[name].scores

    def under_first_rules(self) -> "Evidence":
        """As it is compared with a baseline entry that those rules recorded."""
        parts = dict(self.first_rules or self.parts)
        overall = None if self.overall is None else parts.pop(WHOLE, self.overall)
        return replace(self, parts=parts, overall=overall, sensitivity=None, rules=1)

    @cached_property
    def problem(self) -> str | None:
        """Why this is no real measurement, whichever part is asked about."""
        return (
            _guards.lost_replies(self.counts)
            or next(iter(self.problems), None)
            or _guards.constant_output(self.outputs)
        )

    @cached_property
    def doubt(self) -> str | None:
        return next(iter(self.doubts), None) or _guards.unresponsive_output(self.outputs)

    @cached_property
    def case_digest(self) -> str:
        """Identifies the cases that were asked, the lost ones included."""
        return digest({name: sorted(scores.ids) for name, scores in self.scores.items()})

    def distance(self, value: float) -> float:
        """How bad a value is. An undefined one is the worst of all."""
        if math.isnan(value):
            return math.inf
        away = value - self.ideal
        return {"higher": away, "lower": -away}.get(self.worse, abs(away))
