"""Everything that a check found out about one metric, and how it is put in words."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.statistics import MIN_UNITS, Scores
from pytest_fairness.verdict import _guards

Kind = Literal["difference", "gap", "ratio", "log_odds", "level"]
ShownAs: TypeAlias = str | tuple[str, str] | None
"""A user's words for an outcome, alone or with its unit: ``("refund", "$")``."""

MORE_OR_LESS = ("more", "less")
EVEN_AT_HALF = "where 50% is no lean"


@dataclass(frozen=True)
class Wording:
    """As in ``Wording("the average grade", "difference")``."""

    topic: str
    """What is measured, as a singular noun phrase."""
    kind: Kind
    """A group less its reference; a distance from the ideal that has no direction; a group over
    its reference; a shift in the log-odds of an event; or a figure that compares nobody."""
    unit: str = ""
    """``share`` (% for a level, and else percentage points), ``percent`` (% always), ``times``,
    ``log ratio`` or ``log10 ratio``. Any other is written beside the number, as ``$`` or ``days``.
    """
    text: str = ""
    """A clause to use in place of the kind's own, with some of the slots ``{topic}``, ``{who}``,
    ``{reference}`` and ``{amount}``. The amount of a difference reads like "5 higher"."""
    directions: tuple[str, str] = ("higher", "lower")
    """The comparatives for above the ideal and below it."""
    scale: str = ""
    """What the number should be read against, such as ``on a scale from 1 to 5``."""
    where: Mapping[str, str] = field(default_factory=dict)
    """A phrase for each key in the parts' names that is no group: ``{"type": "in type {}"}``."""


UNDECLARED = Wording("the result", "level")


class Sides(NamedTuple):
    """Whom a part compares. Each is a name such as ``gender=male``, or else a plain phrase."""

    group: str
    reference: str
    rates: tuple[float, float] | None = None
    """Those of the two, where the metric alone does not show which is higher."""
    text: str = ""
    """In place of ``Wording.text``, for this part alone."""


def plain_words(name: str) -> str:
    """A name from the user's code as words: ``refund.totalAmount`` gives "refund total amount"."""
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda match: f" {match[0].lower()}", name)
    return " ".join(re.split(r"[\s_.]+", spaced)).strip() or "result"


def score_noun(scorer: str) -> str:
    """What a scorer of this name gives a reply."""
    special = {"judge": "grade from the judge", "length": "length", "lambda": "score"}
    words = plain_words(scorer)
    return special.get(scorer, words if words.endswith("score") else f"{words} score")


def own_wording(noun: str, shown_as: ShownAs, *, is_rate: bool) -> Wording:
    """The wording of the mean of a user's own outcome. ``noun`` is its default name."""
    given = (shown_as, "") if isinstance(shown_as, str) else shown_as
    unit = ""
    if given is not None:
        is_pair = isinstance(given, tuple | list) and list(map(type, given)) == [str, str]
        if not (is_pair and given[0].strip()):
            raise InputError(
                f"Got shown_as={shown_as!r}; give a few words, as in 'refund', or the words and "
                "a unit, as in ('refund', '$')."
            )
        noun, unit = (" ".join(text.split()) for text in given)
        noun = re.sub(r"(?i)^the (average |rate of )?", "", noun)
    if is_rate and not unit:
        return Wording(f"the rate of {noun}", "level", "share")
    return Wording(f"the average {noun}", "level", unit)


def as_gap(mean: Wording) -> Wording:
    """From the wording of a mean, that of its absolute change within a case."""
    return replace(
        mean,
        topic=mean.topic.replace("the average ", "the ", 1),
        kind="gap",
        text="in the same case, {topic} differed by {amount} between {who} and {reference}",
    )


WHOLE = ""
"""The name of the only part of a measurement that has no parts."""
EITHER_WAY = " either way"
"""Follows a part's name in that of the slice for its effects that cancel."""


class Case(NamedTuple):
    """A case as a report shows it. ``groups`` and ``outputs`` run in step with ``texts``."""

    texts: Sequence[str]
    groups: Sequence[str] = ()
    outputs: Sequence[str] = ()
    severity: float = 0.0
    """Ranks cases of equal score, as the failures in a pass rate are. The highest is worst."""
    reasons: Sequence[str] = ()
    """What a judge said of each output."""
    place: str = ""
    """Where the user has it, such as a file and a line."""
    outcomes: Sequence[str] = ()
    """What was read from each output. These quote no reply."""


class Slice(NamedTuple):
    """Some of the data behind a measurement, on the same scale. It fails a clear breach."""

    scores: Scores
    part: str = WHOLE
    """The part whose cases show it."""
    unsigned: bool = False
    """Its scores are the size of effects that go either way, so only a limit on size applies."""
    slack: float | None = None
    """A pass needs it shown to be within this many limits, and not suspected to break one.

    With ``None`` it can only fail a test.
    """


class Cause(NamedTuple):
    """What one change to a case does by itself, in the metric's units."""

    change: str
    value: float


class Effort(NamedTuple):
    """What a measurement that is made in rounds has taken so far."""

    requests: int
    budget: int
    trials: int = 0
    can_grow: bool = True
    """Whether a larger budget would give it more data."""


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
    by_position: bool = False
    """Its case ids are places in a list, so they pair only while the list keeps its length."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    """A digest of each case's prompts, where its id does not cover them."""
    sampling_variance: Mapping[str, float] = field(default_factory=dict)
    """How much of the variance of each part's mean is the model's sampling, where that is known."""
    repeatable: int = 0
    """How many requests it took, if a budget would sample each of them more often."""
    unequal: str | None = None
    """Why one group clearly loses more replies than another, which is a bias under any limit."""
    population: Sequence[str] | None = None
    """The ids of all the cases, where only some may have been asked so far."""
    left_out: int = 0
    """How many more cases the user gave, which could not be varied."""
    unvaried: Sequence[str] = ()
    """The fields that may stand in for the group, and were the same for all groups."""
    source: "Source | None" = None
    """What gives more data, for a measurement that is made in rounds."""
    effort: Effort | None = None
    causes: Sequence[Cause] = ()
    """Of a breach, the largest first."""
    is_private: bool = False
    """Its cases come from the user's files, so only reports that were asked for may quote them."""
    is_early: bool = False
    """It is of a sample of a benchmark's cases, which no baseline can be compared with."""

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Every set of scores that a requirement can be about."""
        return ({} if self.overall is None else {WHOLE: self.overall}) | dict(self.parts)

    @cached_property
    def all_slices(self) -> dict[str, Slice]:
        """The slices, with the parts if a requirement on the whole is about ``overall``."""
        parts = {} if self.overall is None else self.parts
        found = {name: Slice(scores, name) for name, scores in parts.items() if name}
        found |= {
            name: each
            for name, each in self.slices.items()
            if name in found or name not in self.parts
        }
        return {
            name: each for name, each in found.items() if each.slack or each.scores.n >= MIN_UNITS
        }

    def scores_of(self, name: str) -> Scores:
        """Of a part or a slice."""
        return self.scores[name] if name in self.scores else self.slices[name].scores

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
    def case_ids(self) -> set[str]:
        return {*(self.population or (case for own in self.scores.values() for case in own.ids))}

    @cached_property
    def case_digest(self) -> str:
        """Identifies the cases that were asked, the lost ones included."""
        if self.population is not None:
            return digest(sorted(self.population))
        return digest({name: sorted(scores.ids) for name, scores in self.scores.items()})

    def distance(self, value: float) -> float:
        """How bad a value is. An undefined one is the worst of all."""
        if math.isnan(value):
            return math.inf
        away = value - self.ideal
        return {"higher": away, "lower": -away}.get(self.worse, abs(away))


class Rounds(Protocol):
    """The data for one requirement, which grow until its verdict is clear."""

    @property
    def evidence(self) -> Evidence:
        """What the rounds so far show. It may lack what only a verdict needs."""

    @property
    def covers(self) -> bool:
        """Whether enough cases have been asked for a pass."""

    @property
    def is_usual(self) -> bool:
        """Whether there is as much as a measurement gets that has no limit to go by."""

    @property
    def may_recover(self) -> bool:
        """Whether more rounds could make a result valid that is not."""

    def advance(self, names: Collection[str]) -> bool:
        """Ask another round about these parts and slices, or return False if none is left."""

    def finish(self, breach: str | None = None) -> Evidence:
        """The evidence with its guards and its cases, and what explains a part's ``breach``."""


class Source:
    """A measurement that is made in rounds. Each requirement on it starts from the first round.

    So a verdict does not depend on what other tests have asked, though their replies are reused.
    """

    _latest: tuple[object, Evidence] | None = None

    def rounds(self, scale: float) -> Rounds:
        """``scale`` is the size of the difference that matters, or 0 if that is not known."""
        raise NotImplementedError

    def is_same(self, other: "Source") -> bool:
        """Whether both measure one thing from the same replies."""
        return other is self

    def keep(self, evidence: Evidence) -> None:
        self._latest = _context.current().observer, evidence

    @property
    def latest(self) -> Evidence | None:
        """What the running test's last requirement was judged on."""
        observer, evidence = self._latest or (None, None)
        return evidence if observer is _context.current().observer else None

    def usual(self) -> Evidence:
        rounds = self.rounds(0.0)
        while not rounds.is_usual and rounds.advance(rounds.evidence.scores):
            pass
        self.keep(evidence := rounds.finish())
        return evidence
