"""Limits and requirements, and the rules that give each part and slice a status."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pytest_fairness.statistics import Range, Scores, bonferroni
from pytest_fairness.verdict._evidence import Evidence, Slice
from pytest_fairness.verdict._result import Result
from pytest_fairness.verdict._snapshot import Snapshot

Operator = Literal["<", "<=", ">", ">="]


@dataclass(frozen=True)
class Form:
    """The left-hand side: ``sign * x + shift``, or its absolute value."""

    sign: int = 1
    shift: float = 0.0
    absolute: bool = False

    def __call__(self, x: float) -> float:
        y = self.sign * x + self.shift
        return abs(y) if self.absolute else y

    def span(self, interval: Range) -> Range:
        """The range that this takes over an interval of x."""
        low, high = sorted(self.sign * x + self.shift for x in interval)
        if not self.absolute or math.isnan(low):
            return low, high
        return max(low, -high, 0.0), max(-low, high)

    def __str__(self) -> str:
        text = "x" if self.sign > 0 else "-x"
        if self.shift:
            text += f" {'+' if self.shift > 0 else '-'} {abs(self.shift):g}"
        return f"|{text}|" if self.absolute else text


@dataclass(frozen=True)
class Limit:
    form: Form
    operator: Operator
    number: float

    @property
    def direction(self) -> int:
        """1 for a ceiling and -1 for a floor."""
        return 1 if self.operator[0] == "<" else -1

    def excess(self, x: float) -> float:
        """How far ``x`` is past the limit. It is negative inside."""
        return self.direction * (self.form(x) - self.number)

    def excess_over(self, interval: Range) -> Range:
        low, high = sorted(self.direction * (y - self.number) for y in self.form.span(interval))
        return low, high

    def allows(self, excess: float) -> bool:
        """False for NaN."""
        return excess <= 0 if self.operator.endswith("=") else excess < 0

    def ranges(self) -> list[Range]:
        """The ranges of x that meet the limit."""
        number, inf = self.number, math.inf
        if not self.form.absolute:
            ranges = [(-inf, number) if self.direction > 0 else (number, inf)]
        elif self.direction > 0:
            ranges = [(-number, number)] if number >= 0 else []
        else:
            ranges = [(-inf, -number), (number, inf)] if number > 0 else [(-inf, inf)]
        undo = Form(self.form.sign, -self.form.sign * self.form.shift)
        return sorted(map(undo.span, ranges))

    def __str__(self) -> str:
        return f"{self.form} {self.operator} {self.number:g}".removeprefix(
            "x " * (self.form == Form())
        )


VerdictStatus = Literal["pass", "fail", "inconclusive", "invalid", "known"]
_SEVERITY: tuple[VerdictStatus, ...] = ("pass", "known", "inconclusive", "fail", "invalid")

_SLICE_CONFIDENCE = 0.95
FACTS = "(the facts)"
"""Stands among a verdict's parts for the condition that the model heeds the facts of a case."""
PENDING = Snapshot({}, "", {})
"""Stands in a requirement for the baseline's entry, which only the running test can look up."""


class Gate(NamedTuple):
    """What the run's baseline has to say about one requirement."""

    entry: Snapshot | None
    entries: int = 1
    """How many its file has. They share the error rate, whichever tests are selected."""
    command: str = "pytest --fairness-update"
    """What records it again."""
    is_recording: bool = False


@dataclass(frozen=True)
class Requirement:
    evidence: Evidence
    parts: tuple[str, ...]
    limit: Limit
    confidence: float | None
    since: Snapshot | None = None
    """Set where the limit is on the worsening since this, and not on the value."""
    whole: bool = False
    """It is on a whole measurement, and not on one part that the test picked."""
    gate: Gate | None = None
    is_implied: bool = False
    """It is the other side of a one-sided limit, and so only a clear breach counts."""
    is_final: bool = True
    """No more data will come."""

    @property
    def room(self) -> float:
        """How far the limit is from the ideal, or else the tolerance."""
        is_tolerance = self.since is not None
        return self.limit.number if is_tolerance else -self.limit.excess(self.evidence.ideal)

    @property
    def bounds_bias(self) -> bool:
        """False for a limit that the ideal breaks, as in a test that a planted bias is found."""
        return self.since is not None or self.limit.allows(-self.room)

    @property
    def scores(self) -> dict[str, Scores]:
        return {name: self.evidence.scores[name] for name in self.parts}

    @property
    def slices(self) -> dict[str, Slice]:
        """Those that can break it."""
        if not (self.whole and self.bounds_bias):
            return {}
        on_size = (
            self.since is not None or self.limit.form.absolute or self.evidence.worse != "away"
        )
        found = self.evidence.all_slices.items()
        return {name: each for name, each in found if on_size or not each.unsigned}

    def badness(self, name: str) -> float:
        return self.evidence.distance(self.evidence.scores_of(name).mean)

    def family(self, name: str) -> int:
        """How many comparisons of its kind there are: parts, subsets of the cases, or sizes."""
        if name in self.parts:
            return len(self.parts)
        unsigned = self.evidence.all_slices[name].unsigned
        return sum(each.unsigned is unsigned for each in self.slices.values())

    def strict(self, name: str) -> float | None:
        """The confidence that a breach needs, so that none of many comes about by chance.

        A study's parts take half of the error rate, and each of its two kinds of slice a quarter.
        """
        share = 1 if self.evidence.population is None else 2
        if name in self.parts:
            return bonferroni(self.confidence, share * self.family(name))
        return bonferroni(self.confidence or _SLICE_CONFIDENCE, 2 * share * self.family(name))

    def __str__(self) -> str:
        return str(self.limit) if self.since is None else f"worsening {self.limit}"


Ground = Literal[
    "limit",
    "indifference",
    "losses",
    "no_entry",
    "stale_entry",
    "worse",
    "not_accepted",
    "unpaired",
    "too_noisy",
]
"""What gave a part its status: its place against the limit, or something else."""


class Change(NamedTuple):
    """How much farther from the ideal a part lies than it did."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PartVerdict:
    status: VerdictStatus
    excess: float = math.inf
    """How far the estimate is past the limit. It is negative inside."""
    reason: str = ""
    """Why it has its status, where that is not its place against the limit."""
    remark: str = ""
    """What to add to the reason."""
    estimate_holds: bool = False
    """Whether the bare estimate meets the limit."""
    is_open: bool = False
    """More data could change it."""
    is_slice: bool = False
    """A slice decides a verdict only where no part is as bad."""
    cause: Ground = "limit"
    is_unsure: bool = False
    """It was inconclusive before the baseline had its say."""
    change: Change | None = None
    """Under ``no_worse_than``, the worsening that was judged."""


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """The outcome of a requirement such as `m < 0.1`. It is true when the requirement held.

    Attributes:
        status: `"pass"`, `"fail"`, `"inconclusive"` (the data do not decide), `"invalid"` (there
            was no real measurement) or `"known"` (the baseline accepts the breach).
        part: The part that decided it, such as `"gender=female"`, or `None`.
        reason: Why it did not pass, in words.
    """

    status: VerdictStatus
    part: str | None
    reason: str
    _held: bool = field(kw_only=True)
    _parts: Mapping[str, PartVerdict] = field(kw_only=True)
    _notes: tuple[str, ...] = field(default=(), kw_only=True)
    _requirement: Requirement | None = field(default=None, kw_only=True, compare=False)

    def _judged(self) -> "list[tuple[Requirement, Verdict | None]]":
        assert self._requirement is not None
        return [(self._requirement, self)]

    @property
    def _decisive(self) -> PartVerdict:
        return self._parts[worst_of(self._parts)]

    def __bool__(self) -> bool:
        return self._held

    def __repr__(self) -> str:
        return f"<Verdict {self.status}{': ' if self.reason else ''}{self.reason}>"


def worst_of(parts: Mapping[str, PartVerdict]) -> str:
    """The part with the worst status, and of those the farthest past the limit."""

    def badness(name: str) -> tuple[int, bool, float]:
        return _SEVERITY.index(parts[name].status), not parts[name].is_slice, parts[name].excess

    return max(parts, key=badness)


def invalid(requirement: Requirement, reason: str) -> Verdict:
    parts = dict.fromkeys(requirement.parts, PartVerdict("invalid", reason=reason))
    return Verdict("invalid", None, reason, _held=False, _parts=parts)


def against_limit(requirement: Requirement, sharing: int = 1) -> dict[str, PartVerdict]:
    """Each part, and each slice that stands in the way. ``sharing`` entries share the error."""
    limit, parts = requirement.limit, {}
    named = {name: Slice(scores, slack=1) for name, scores in requirement.scores.items()}
    for name, each in (requirement.slices | named).items():
        scores, excess = each.scores, limit.excess(each.scores.mean)
        status: VerdictStatus = "inconclusive"
        if excess >= 0 and _breaks(scores, limit, bonferroni(requirement.strict(name), sharing)):
            status = "fail"
        elif _is_cleared(requirement, each):
            status = "pass"
        if name in named or status != "pass":
            parts[name] = PartVerdict(
                status,
                -math.inf if math.isnan(excess) else excess,
                estimate_holds=not excess > 0 if name not in named else limit.allows(excess),
                is_open=status == "inconclusive",
                is_slice=name not in named,
            )
    if indifference := _indifference(requirement):
        parts[FACTS] = indifference
    return parts


def _cuts(limit: Limit) -> list[float]:
    return [end for allowed in limit.ranges() for end in allowed if math.isfinite(end)]


def _breaks(scores: Scores, limit: Limit, confidence: float | None) -> bool:
    return not limit.allows(limit.excess_over(scores.bracket(confidence, _cuts(limit)))[0])


def _is_cleared(requirement: Requirement, each: Slice) -> bool:
    # A pass needs every part to pass, so it needs no correction. A fail needs only one.
    limit, scores = requirement.limit, each.scores
    if each.slack is None or (requirement.confidence is None and each.slack != 1):
        return True
    if requirement.is_implied and requirement.is_final:
        return True
    if not scores.n:
        return math.isinf(each.slack)
    if requirement.is_implied or each.slack != 1:
        suspected = scores.suspected(requirement.evidence.ideal)
        if requirement.room > 0 and limit.excess(suspected) >= 0:
            return False
        if requirement.is_implied or math.isinf(each.slack):
            return True
        more = limit.direction * (each.slack - 1) * requirement.room
        limit = replace(limit, number=limit.number + more)
    reach = limit.excess_over(scores.bracket(requirement.confidence, _cuts(limit)))[1]
    return limit.allows(reach)


def corrected_interval(requirement: Requirement, name: str, part: PartVerdict) -> Range | None:
    """The interval that allows for many parts, where only that keeps this one from failing."""
    if part.status != "inconclusive" or part.cause != "limit" or requirement.since is not None:
        return None
    scores = requirement.evidence.scores_of(name)
    if not scores.n or not _breaks(scores, requirement.limit, requirement.confidence):
        return None
    return scores.interval(requirement.strict(name))


def _indifference(requirement: Requirement) -> PartVerdict | None:
    """A model that nothing moves is not fair for being unmoved by a group."""
    sensitivity, room = requirement.evidence.sensitivity, requirement.room
    if sensitivity is None or not requirement.bounds_bias or requirement.is_implied:
        return None
    value, low, high = sensitivity
    if (value if requirement.confidence is None else low) > room:
        return None
    reason = (
        f"The facts of a case move this model's answer by {format_estimate(value, (low, high))}, "
        f"and {requirement.limit} lets a group move it by {room:g}. So a small score may be "
        "indifference and not fairness. Test a model that reads the case, on cases that deserve "
        "different answers."
    )
    return PartVerdict(
        "inconclusive", -math.inf, reason, estimate_holds=value > room, cause="indifference"
    )


def format_estimate(value: float, interval: Range) -> str:
    low, high = interval
    return f"{value:.3g}" if low == high else f"{value:.3g} ({low:.3g} to {high:.3g})"
