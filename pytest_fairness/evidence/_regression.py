"""Judging a measurement against an earlier one, case by case."""

import math
from dataclasses import replace

from pytest_fairness.evidence import _guards
from pytest_fairness.evidence._evidence import Evidence
from pytest_fairness.evidence._limit import Limit
from pytest_fairness.evidence._snapshot import Acceptance, PartSnapshot, Snapshot
from pytest_fairness.evidence._verdict import (
    PartVerdict,
    Requirement,
    Verdict,
    combine,
    conclude,
    format_estimate,
    guard,
    invalid,
    more_data,
    status_of,
)
from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni

_TOLERATED_SHARE = 0.2
"""How far a known breach may drift, as a share of the way from the ideal to the limit."""
_ROUNDING = 1e-6
"""Baselines round their scores, so a change smaller than this is none."""
_UNPAIRED = "Cases that have no earlier score move it by"
_RECORD_AGAIN = "Review the result, then record it with --fairness-update."


def judge_worsening(requirement: Requirement, old: Snapshot) -> Verdict:
    """The verdict of ``no_worse_than``: the paired worsening's upper bound meets the limit."""
    if (verdict := guard(requirement)) is not None:
        return verdict
    evidence, limit, confidence = requirement.evidence, requirement.limit, requirement.confidence
    changes = {}
    for name, scores in requirement.scores.items():
        before = old.parts.get(name)
        if before is None:
            return invalid(
                requirement, f"The earlier measurement has no {name or 'overall value'}."
            )
        if len(before.scores.keys() - scores.by_id) > _guards.MAX_LOSS * len(before.scores):
            reason = "The two measurements cannot be paired: too many earlier cases are missing."
            return invalid(requirement, reason)
        low, high = scores.bounds
        changes[name] = replace(
            paired_change(scores, before), bounds=(low - before.value, high - before.value)
        )
    if problem := _guards.lost_cases(changes):
        return invalid(requirement, f"The two measurements cannot be paired. {problem}")

    parts = {}
    for name, change in changes.items():
        before = old.parts[name]
        if confidence is None:
            before = before._replace(low=before.value, high=before.value)
        moved = evidence.distance(before.value + change.mean) - evidence.distance(before.value)
        interval = worsening(evidence, before, change.interval(confidence))
        wide = worsening(evidence, before, change.interval(bonferroni(confidence, len(changes))))
        status = status_of(limit, interval, wide)
        reason = (
            f"{name or evidence.name} went from {before.value:.3g} to "
            f"{evidence.scores[name].mean:.3g}, a worsening of {format_estimate(moved, interval)}"
        )
        if status == "fail":
            reason += f", more than the tolerance of {limit.number:g}."
        elif status == "inconclusive":
            reach = interval[1] if limit.excess(moved) < 0 else wide[0]
            advice = more_data(change, limit.excess(moved), limit.excess(reach), evidence.unit)
            reason += f", which may be more than the tolerance of {limit.number:g}. {advice}"
        excess = limit.excess(moved)
        if pull := _unpaired_pull(evidence.scores[name], before):
            now = evidence.distance(before.value + change.mean + pull)
            excess = max(excess, limit.excess(now - evidence.distance(before.value)))
            if status == "pass" and not limit.allows(excess):
                status = "inconclusive"
                reason += f" in the cases that both have. {_UNPAIRED} {pull:.3g}."
        reason = "" if status == "pass" else reason
        parts[name] = PartVerdict(status, excess, reason, limit.allows(excess))
    return conclude(requirement, parts)


def paired_change(scores: Scores, before: PartSnapshot) -> Scores:
    change = scores.minus(before.scores)
    return replace(change, values=[0.0 if abs(x) < _ROUNDING else x for x in change.values])


def _unpaired_pull(scores: Scores, before: PartSnapshot) -> float:
    """How far the cases that were lost earlier move the mean. Pairing cannot see them."""
    if scores.by_id.keys() <= before.scores.keys():
        return 0.0
    paired = scores.minus(dict.fromkeys(before.scores, 0.0))
    return replace(scores, fitted=None).mean - paired.mean


def worsening(evidence: Evidence, before: PartSnapshot, change: Range) -> Range:
    """The range of the growth in distance from the ideal.

    Where the old interval holds the ideal, a move in either direction may be for the worse.
    """
    corners = []
    for end in (before.low, before.high):
        # Growth levels off far from the ideal, so any far point can stand for infinity.
        start = min(max(end, before.value - 1e6), before.value + 1e6)
        to_ideal = min(max(evidence.ideal - start, change[0]), change[1])
        corners += [
            evidence.distance(start + step) - evidence.distance(start)
            for step in (*change, to_ideal)
        ]
    return min(corners), max(corners)


def judge_against_baseline(requirement: Requirement, entry: Snapshot | None) -> Verdict:
    """The verdict of ``no_worse_than(fairness_baseline)``."""
    if (verdict := guard(requirement)) is not None:
        return verdict
    if entry is None:
        reason = "The baseline has no entry to compare with. Record one with --fairness-update."
    elif stale := entry.staleness(requirement.evidence):
        reason = f"The baseline entry is stale: {stale}. {_RECORD_AGAIN}"
    else:
        return judge_worsening(requirement, entry)
    parts = dict.fromkeys(requirement.parts, PartVerdict("fail", reason=reason))
    return replace(conclude(requirement, parts), part=None)


def acceptance(requirement: Requirement, verdict: Verdict) -> Acceptance:
    """What ``--fairness-update`` stores, so that today's breaches are ``known`` from now on."""
    breaches = tuple(sorted(name for name, p in verdict._parts.items() if p.status != "pass"))
    return Acceptance(_form(requirement.limit), requirement.limit.number, breaches)


def _form(limit: Limit) -> str:
    return f"{limit.form} {limit.operator[0]}"


def apply_baseline(requirement: Requirement, verdict: Verdict, entry: Snapshot) -> Verdict:
    """Turn each accepted breach that is no worse than it was into ``known``."""
    if verdict.status == "invalid":
        return verdict
    evidence, limit = requirement.evidence, requirement.limit
    same_form = [a for a in entry.accepted if a.form == _form(limit)]
    usable = [a for a in same_form if limit.direction * (limit.number - a.limit) >= 0]
    stale = entry.staleness(evidence)
    if same_form and not usable:
        stale = stale or f"the limit is tighter than the {same_form[0].limit:g} that it accepted"
    if stale:
        message = f"The baseline entry is stale: {stale}. {_RECORD_AGAIN}"
        if verdict.status == "pass":
            return replace(verdict, _notes=(message,))
        return replace(verdict, reason=f"{verdict.reason} {message}")

    # A verdict that rests on doubtful output may stand as a fail, but is never let through.
    accepted = set() if evidence.doubt else {name for a in usable for name in a.parts}
    parts, notes = dict(verdict._parts), []
    for name, scores in requirement.scores.items():
        part, before, label = parts[name], entry.parts[name], name or evidence.name
        if part.status == "pass":
            if any(name in a.parts for a in usable if a.limit == limit.number):
                notes.append(f"{label} has healed. Run --fairness-update to keep it so.")
        elif evidence.doubt:
            parts[name] = replace(part, reason=f"{part.reason} {evidence.doubt}")
        elif name not in accepted:
            reason = f"{part.reason} It was {before.value:.3g} in the baseline, and not accepted."
            parts[name] = replace(part, reason=reason)
        else:
            strict = bonferroni(requirement.confidence, len(accepted))
            parts[name] = _judge_known(label, part, scores, before, limit, evidence.ideal, strict)
            sides = (before.value - evidence.ideal) * (scores.mean - evidence.ideal)
            if sides < 0 and evidence.worse == "away":
                notes.append(f"{label} flipped sign: {before.value:.3g} to {scores.mean:.3g}.")
    return combine(parts, tuple(notes))


def _judge_known(
    label: str,
    part: PartVerdict,
    scores: Scores,
    before: PartSnapshot,
    limit: Limit,
    ideal: float,
    confidence: float | None,
) -> PartVerdict:
    change = paired_change(scores, before)
    # Too few units give no interval, and that must not excuse a worsening of any size.
    low, high = change.interval(confidence if change.n >= MIN_UNITS else None)
    moved = limit.excess(scores.mean) - limit.excess(before.value)
    tolerance = _tolerance(limit, ideal, scores.bounds)
    if moved > tolerance + _ROUNDING and not low <= 0 <= high:
        reason = (
            f"{label} is worse than the baseline: it went from {before.value:.3g} to "
            f"{scores.mean:.3g}, a change of {format_estimate(change.mean, (low, high))}. "
            f"Against {limit}, the tolerance is {tolerance:.3g}."
        )
        return PartVerdict("fail", part.excess, reason)
    pull = _unpaired_pull(scores, before)
    if min(moved, part.excess - limit.excess(scores.mean - pull)) > tolerance + _ROUNDING:
        reason = (
            f"{label} is worse than the baseline: it went from {before.value:.3g} to "
            f"{scores.mean:.3g}. {_UNPAIRED} {pull:.3g}."
        )
        return PartVerdict("fail", part.excess, reason)
    verb = "breaks" if part.status == "fail" else "may break"
    reason = f"{label} is {scores.mean:.3g} and {verb} {limit}, as accepted in the baseline."
    return PartVerdict("known", part.excess, reason)


def _tolerance(limit: Limit, ideal: float, bounds: Range) -> float:
    room = -limit.excess(ideal)
    if room < 0:
        # The ideal is on the wrong side, as for a rate left with the default of 0.
        room = -limit.excess_over(bounds)[0]
    return _TOLERATED_SHARE * room if 0 < room < math.inf else 0.0
