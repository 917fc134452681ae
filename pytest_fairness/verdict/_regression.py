"""Judging a measurement against an earlier one, case by case."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._snapshot import PartSnapshot, Snapshot
from pytest_fairness.verdict._verdict import (
    FACTS,
    HIDDEN_BY_MEAN,
    Cause,
    Change,
    PartVerdict,
    Requirement,
    Verdict,
    conclude,
    format_estimate,
    guard,
    invalid,
    is_spared,
    more_data,
    status_of,
)

STORED_ROUNDING = 1e-6
"""Baselines round their scores, so a change smaller than this is none."""
UNPAIRED = "Cases that have no earlier score move it by"


def judge_worsening(requirement: Requirement, old: Snapshot) -> Verdict:
    """The verdict of ``no_worse_than``: the paired worsening's upper bound meets the limit."""
    if (verdict := guard(requirement)) is not None:
        return verdict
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
        changes[name] = _bounded_change(remaining(scores, before, old), before)
    if problem := _guards.lost_cases(changes):
        return invalid(requirement, f"The two measurements cannot be paired. {problem}")
    parts = _judge_changes(requirement, changes, old)
    for family in requirement.slice_families():
        sliced = {
            name: change
            for name, scores in family.items()
            if (before := old.find(name))
            and (change := _bounded_change(scores, before)).n >= MIN_UNITS
        }
        for name, part in _judge_changes(requirement.for_slices(), sliced, old).items():
            if part.status == "fail":
                parts[name] = replace(part, reason=f"{part.reason} {HIDDEN_BY_MEAN}", is_slice=True)
    now, then = requirement.evidence.sensitivity, old.sensitivity
    if now and then and now.high < then.low / 2 and then.low > requirement.limit.number:
        reason = (
            f"The facts of a case moved the answer by {then.value:.3g}, and now by "
            f"{now.value:.3g}. "
            "A model that has stopped heeding them shows less bias without being fairer."
        )
        parts[FACTS] = PartVerdict("inconclusive", -math.inf, reason, cause="indifference")
    return conclude(requirement, parts)


def _bounded_change(scores: Scores, before: PartSnapshot) -> Scores:
    low, high = scores.bounds
    return replace(paired_change(scores, before), bounds=(low - before.value, high - before.value))


def _judge_changes(
    requirement: Requirement, changes: Mapping[str, Scores], old: Snapshot
) -> dict[str, PartVerdict]:
    evidence, limit, confidence = requirement.evidence, requirement.limit, requirement.confidence
    parts = {}
    for name, change in changes.items():
        before = old.parts[name] if name in old.parts else old.slices[name]
        found = _worsening_of(evidence, before, change, confidence)
        moved, interval = found.value, found[1:]
        wide = _worsening_of(evidence, before, change, bonferroni(confidence, len(changes)))[1:]
        status = status_of(limit, interval, wide)
        cause: Cause = "limit"
        advice = ""
        reason = (
            f"{name or evidence.name} went from {before.value:.3g} to "
            f"{evidence.scores_of(name).mean:.3g}, "
            f"a worsening of {format_estimate(moved, interval)}"
        )
        if status == "fail":
            reason += f", more than the tolerance of {limit.number:g}."
        elif status == "inconclusive":
            reach = interval[1] if limit.excess(moved) < 0 else wide[0]
            advice = more_data(change, limit.excess(moved), limit.excess(reach), evidence, name)
            reason += f", which may be more than the tolerance of {limit.number:g}. {advice}"
        excess = limit.excess(moved)
        if pull := unpaired_pull(remaining(evidence.scores_of(name), before, old), before):
            now = evidence.distance(before.value + change.mean + pull)
            excess = max(excess, limit.excess(now - evidence.distance(before.value)))
            if status == "pass" and not limit.allows(excess):
                status, cause = "inconclusive", "unpaired"
                reason += f" in the cases that both have. {UNPAIRED} {pull:.3g}."
        parts[name] = PartVerdict(
            status,
            excess,
            "" if status == "pass" else reason,
            estimate_holds=limit.allows(excess),
            is_open=status == "inconclusive",
            cause=cause,
            advice=advice,
            corrected=wide if is_spared(limit, interval, wide) else None,
            change=found,
        )
    return parts


def _worsening_of(
    evidence: Evidence, before: PartSnapshot, change: Scores, confidence: float | None
) -> Change:
    if confidence is None:
        before = before._replace(low=before.value, high=before.value)
    moved = evidence.distance(before.value + change.mean) - evidence.distance(before.value)
    return Change(moved, *worsening(evidence, before, change.interval(confidence)))


def changes_since(
    evidence: Evidence, names: Sequence[str], old: Snapshot, confidence: float | None
) -> dict[str, Change]:
    """The worsening of each part or slice that ``old`` has too, corrected for their number."""
    old, strict = old.on_remaining_cases(evidence), bonferroni(confidence, len(names))
    changes = {}
    for name in names:
        if before := old.find(name):
            change = _bounded_change(remaining(evidence.scores_of(name), before, old), before)
            if change.n:
                changes[name] = _worsening_of(evidence, before, change, strict)
    return changes


def remaining(scores: Scores, before: PartSnapshot, entry: Snapshot) -> Scores:
    """Without the cases that were added since ``entry``, which show no change in the model."""
    if not entry.partial:
        return scores
    return scores.subset([at for at, case in enumerate(scores.ids) if case in before.scores])


def paired_change(scores: Scores, before: PartSnapshot) -> Scores:
    change = scores.minus(before.scores)
    return replace(change, values=[0.0 if abs(x) < STORED_ROUNDING else x for x in change.values])


def unpaired_pull(scores: Scores, before: PartSnapshot) -> float:
    """How far the cases that were lost earlier move the mean. Pairing cannot see them."""
    if scores.by_id.keys() <= before.scores.keys():
        return 0.0
    paired = scores.minus(dict.fromkeys(before.scores, 0.0))
    return scores.subset(range(len(scores.ids))).mean - paired.mean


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
