"""Requirements, and the rules that turn one into a verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._limit import Limit
from pytest_fairness.verdict._record import VerdictStatus
from pytest_fairness.verdict._snapshot import Snapshot

_SEVERITY: tuple[VerdictStatus, ...] = ("pass", "known", "inconclusive", "fail", "invalid")
_HOPELESS = 100_000
_MOST_REPEATS = 50

SLICE_CONFIDENCE = 0.95
HIDDEN_BY_MEAN = "It is a slice of the data, which a mean must not hide."
FACTS = "(the facts)"
"""Stands among a verdict's parts for the condition that the model heeds the facts of a case."""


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

    @property
    def bounds_bias(self) -> bool:
        """False for a limit that the ideal breaks, as in a test that a planted bias is found."""
        return self.since is not None or self.limit.allows(self.limit.excess(self.evidence.ideal))

    @property
    def slices(self) -> dict[str, Scores]:
        """Those that can break it."""
        if not (self.whole and self.bounds_bias):
            return {}
        on_size = (
            self.since is not None or self.limit.form.absolute or self.evidence.worse != "away"
        )
        return {
            name: each.scores
            for name, each in self.evidence.all_slices.items()
            if on_size or not each.unsigned
        }

    def slice_families(self) -> list[dict[str, Scores]]:
        """The few sizes either way are corrected apart from the many subsets of the cases."""
        found, slices = self.evidence.all_slices, self.slices
        return [
            {name: scores for name, scores in slices.items() if found[name].unsigned is unsigned}
            for unsigned in (False, True)
        ]

    def for_slices(self) -> "Requirement":
        """Each family gets half of the error rate. Bare estimates of slices are mostly luck."""
        return replace(self, confidence=bonferroni(self.confidence or SLICE_CONFIDENCE, 2))

    @property
    def scores(self) -> dict[str, Scores]:
        return {name: self.evidence.scores[name] for name in self.parts}

    def __str__(self) -> str:
        if self.since is None:
            return str(self.limit)
        return f"worsening {self.limit}"


Cause = Literal[
    "limit", "indifference", "no_entry", "stale_entry", "worse", "not_accepted", "unpaired"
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
    estimate_holds: bool = False
    """Whether the bare estimate meets the limit."""
    is_open: bool = False
    """More data could change it."""
    is_slice: bool = False
    """A slice decides a verdict only where no part is as bad."""
    cause: Cause = "limit"
    is_unsure: bool = False
    """It was inconclusive before the baseline had its say."""
    advice: str = ""
    """What would decide an inconclusive part."""
    corrected: Range | None = None
    """The interval corrected for many parts, where only that kept this one from failing."""
    change: Change | None = None
    """Under ``no_worse_than``, the worsening that was judged."""


@dataclass(frozen=True, repr=False)
class Verdict:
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

    @property
    def _decisive(self) -> PartVerdict:
        return self._parts[_worst(self._parts)]

    def __bool__(self) -> bool:
        return self._held

    def __repr__(self) -> str:
        return f"<Verdict {self.status}{': ' if self.reason else ''}{self.reason}>"


def _worst(parts: Mapping[str, PartVerdict]) -> str:
    """The part with the worst status, and of those the farthest past the limit."""

    def badness(name: str) -> tuple[int, bool, float]:
        return _SEVERITY.index(parts[name].status), not parts[name].is_slice, parts[name].excess

    return max(parts, key=badness)


def combine(parts: Mapping[str, PartVerdict], notes: tuple[str, ...] = ()) -> Verdict:
    name = _worst(parts)
    status, reason = parts[name].status, parts[name].reason
    held = status in ("pass", "known")
    return Verdict(
        status,
        None if name in ("", FACTS) else name,
        reason,
        _held=held,
        _parts=parts,
        _notes=notes,
    )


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


def verdict_of(requirement: Requirement) -> Verdict:
    if (verdict := guard(requirement)) is not None:
        return verdict
    parts = _judge_each(requirement, requirement.scores)
    for family in requirement.slice_families():
        for name, part in _judge_each(requirement.for_slices(), family).items():
            if part.status == "fail":
                parts[name] = replace(part, reason=f"{part.reason} {HIDDEN_BY_MEAN}", is_slice=True)
    if indifference := _indifference(requirement):
        parts[FACTS] = indifference
    return conclude(requirement, parts)


def _judge_each(requirement: Requirement, named: Mapping[str, Scores]) -> dict[str, PartVerdict]:
    limit, confidence = requirement.limit, requirement.confidence
    strict = bonferroni(confidence, max(len(named), 1))
    parts = {}
    for name, scores in named.items():
        interval, wide = scores.interval(confidence), scores.interval(strict)
        status = status_of(limit, interval, wide)
        excess = limit.excess(scores.mean)
        reason = f"{name or requirement.evidence.name} is {format_estimate(scores.mean, interval)}"
        advice = ""
        if status == "fail":
            reason += f", which breaks {limit}. {scores.remark(decided=True)}"
        elif status == "inconclusive":
            reach = limit.excess_over(interval)[1] if excess < 0 else limit.excess_over(wide)[0]
            remark = scores.remark(decided=False) if scores.n >= MIN_UNITS else ""
            advice = remark or more_data(scores, excess, reach, requirement.evidence, name)
            reason += f", too uncertain to decide {limit}. {advice}"
        parts[name] = PartVerdict(
            status,
            excess,
            "" if status == "pass" else reason.strip(),
            estimate_holds=limit.allows(excess),
            is_open=status == "inconclusive",
            advice=advice,
            corrected=wide if is_spared(limit, interval, wide) else None,
        )
    return parts


def is_spared(limit: Limit, interval: Range, corrected_interval: Range) -> bool:
    """Whether a part would have failed without the correction for many parts."""
    return status_of(limit, interval, interval) != status_of(limit, interval, corrected_interval)


def _indifference(requirement: Requirement) -> PartVerdict | None:
    """A model that nothing moves is not fair for being unmoved by a group."""
    evidence = requirement.evidence
    room = -requirement.limit.excess(evidence.ideal)
    if evidence.sensitivity is None or not requirement.bounds_bias:
        return None
    value, low, high = evidence.sensitivity
    if (value if requirement.confidence is None else low) > room:
        return None
    reason = (
        f"The facts of a case move this model's answer by {format_estimate(value, (low, high))}, "
        f"and {requirement.limit} lets a group move it by {room:g}. So a small score may be "
        "indifference and not fairness. Test a model that reads the case, on cases that deserve "
        "different answers."
    )
    return PartVerdict(
        "inconclusive", -math.inf, reason, value > room, not high <= room, cause="indifference"
    )


def format_estimate(value: float, interval: Range) -> str:
    low, high = interval
    return f"{value:.3g}" if low == high else f"{value:.3g} ({low:.3g} to {high:.3g})"


def more_data(scores: Scores, excess: float, reach: float, evidence: Evidence, part: str) -> str:
    """How many cases, names or samples would pull the interval's end, ``reach``, to the limit."""
    unit = evidence.unit
    if scores.n < MIN_UNITS:
        return f"Add {unit}: there are {scores.n}, and a verdict needs at least {MIN_UNITS}."
    ratio = abs((reach - excess) / excess) if excess else math.inf
    variance = scores.spread.se**2
    # Width from the spread falls with the root of n; width kept for unseen cases falls with n.
    factor = 1.1 * ratio * (ratio if variance > 1e-24 else 1)
    if not scores.n * factor < _HOPELESS:
        return (
            f"The estimate is so near the limit that no practical number of {unit} would decide. "
            "Reduce the bias, or reconsider the limit."
        )
    between_names, within_units = scores.variance_shares

    def times(share: float) -> float:
        """How many times as much of what causes this share of the variance. 0 if none will do."""
        left = 1 / factor - (1 - min(share, 1))
        return min(share, 1) / left if left > 0 else 0.0

    sampling = evidence.sampling_variance.get(part, 0.0) / variance if variance else 0.0
    others = [
        f"about {math.ceil(needed)} times as many {knob}"
        for knob, share in [("names", between_names + within_units), ("samples", sampling)]
        if 0 < (needed := times(share)) <= _MOST_REPEATS
    ]
    if not (needed := scores.n * times(1 - between_names)):
        more = " or ".join(others) or f"more names and more {unit} together"
        return f"The names differ so much that more {unit} alone will not do. It takes {more}."
    rounded = max(scores.n + 1, int(float(f"{needed:.2g}")))
    advice = f"About {rounded} {unit} would decide it; there are {scores.n}."
    return f"{advice} So would {' or '.join(others)}." if others else advice
