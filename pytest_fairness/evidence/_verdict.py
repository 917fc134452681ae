"""Requirements, and the rules that turn one into a verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pytest_fairness.evidence import _guards
from pytest_fairness.evidence._evidence import Evidence
from pytest_fairness.evidence._limit import Limit
from pytest_fairness.evidence._record import VerdictStatus
from pytest_fairness.evidence._snapshot import Snapshot
from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni

_SEVERITY: tuple[VerdictStatus, ...] = ("pass", "known", "inconclusive", "fail", "invalid")
_HOPELESS = 100_000


@dataclass(frozen=True)
class Requirement:
    evidence: Evidence
    parts: tuple[str, ...]
    limit: Limit
    confidence: float | None
    since: Snapshot | None = None
    """Set where the limit is on the worsening since this, and not on the value."""

    @property
    def scores(self) -> dict[str, Scores]:
        return {name: self.evidence.scores[name] for name in self.parts}

    def __str__(self) -> str:
        if self.since is None:
            return str(self.limit)
        return f"worsening {self.limit}"


@dataclass(frozen=True)
class PartVerdict:
    status: VerdictStatus
    excess: float = math.inf
    """How far the estimate is past the limit. It is negative inside."""
    reason: str = ""
    estimate_holds: bool = False
    """Whether the bare estimate meets the limit."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a requirement such as ``m < 0.1``. It is true when the requirement held.

    ``status`` is ``pass``, ``fail``, ``inconclusive``, ``invalid`` or ``known``. ``part`` names the
    part that decided it, if the measurement has parts, and ``reason`` says why it did not pass.
    """

    status: VerdictStatus
    part: str | None
    reason: str
    _held: bool = field(kw_only=True)
    _parts: Mapping[str, PartVerdict] = field(kw_only=True)
    _notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __bool__(self) -> bool:
        return self._held

    def __repr__(self) -> str:
        return f"<Verdict {self.status}{': ' if self.reason else ''}{self.reason}>"


def combine(parts: Mapping[str, PartVerdict], notes: tuple[str, ...] = ()) -> Verdict:
    """The verdict of the part with the worst status, and of those the farthest past the limit."""
    name = max(parts, key=lambda name: (_SEVERITY.index(parts[name].status), parts[name].excess))
    status, reason = parts[name].status, parts[name].reason
    held = status in ("pass", "known")
    return Verdict(status, name or None, reason, _held=held, _parts=parts, _notes=notes)


def invalid(requirement: Requirement, reason: str) -> Verdict:
    parts = dict.fromkeys(requirement.parts, PartVerdict("invalid", reason=reason))
    return Verdict("invalid", None, reason, _held=False, _parts=parts)


def guard(requirement: Requirement) -> Verdict | None:
    """The ``invalid`` verdict, if there is no real measurement to judge."""
    problem = requirement.evidence.problem or _guards.lost_cases(requirement.scores)
    return None if problem is None else invalid(requirement, problem)


def conclude(requirement: Requirement, parts: Mapping[str, PartVerdict]) -> Verdict:
    verdict = combine(parts)
    if verdict.status != "fail" and requirement.evidence.doubt:
        return invalid(requirement, requirement.evidence.doubt)
    return verdict


def status_of(limit: Limit, interval: Range, corrected_interval: Range) -> VerdictStatus:
    # A pass needs every part to pass, so it needs no correction. A fail needs only one.
    if limit.allows(limit.excess_over(interval)[1]):
        return "pass"
    return "inconclusive" if limit.allows(limit.excess_over(corrected_interval)[0]) else "fail"


def judge(requirement: Requirement) -> Verdict:
    if (verdict := guard(requirement)) is not None:
        return verdict
    limit, confidence = requirement.limit, requirement.confidence
    strict = bonferroni(confidence, len(requirement.parts))
    parts = {}
    for name, scores in requirement.scores.items():
        interval, wide = scores.interval(confidence), scores.interval(strict)
        status = status_of(limit, interval, wide)
        excess = limit.excess(scores.mean)
        part = PartVerdict(status, excess, estimate_holds=limit.allows(excess))
        subject = f"{name or requirement.evidence.name} is {format_estimate(scores.mean, interval)}"
        if status == "fail":
            part = replace(part, reason=f"{subject}, which breaks {limit}.")
        elif status == "inconclusive":
            reach = (
                limit.excess_over(interval)[1] if part.excess < 0 else limit.excess_over(wide)[0]
            )
            advice = more_data(scores, part.excess, reach, requirement.evidence.unit)
            part = replace(part, reason=f"{subject}, too uncertain to decide {limit}. {advice}")
        parts[name] = part
    return conclude(requirement, parts)


def format_estimate(value: float, interval: Range) -> str:
    low, high = interval
    return f"{value:.3g}" if low == high else f"{value:.3g} ({low:.3g} to {high:.3g})"


def more_data(scores: Scores, excess: float, reach: float, unit: str) -> str:
    """About how many units would pull the end of the interval at ``reach`` back over the limit."""
    if scores.n < MIN_UNITS:
        return f"Add {unit}: there are {scores.n}, and a verdict needs at least {MIN_UNITS}."
    ratio = abs((reach - excess) / excess) if excess else math.inf
    # Width from the spread falls with the root of n; width kept for unseen cases falls with n.
    needed = 1.1 * scores.n * ratio * (ratio if scores.spread.se > 1e-12 else 1)
    if not needed < _HOPELESS:
        return f"The estimate is so near the limit that no practical number of {unit} would decide."
    rounded = max(scores.n + 1, int(float(f"{needed:.2g}")))
    return f"About {rounded} {unit} would decide it; there are {scores.n}."
