"""Verdicts against a baseline entry, in which an accepted breach that is no worse is ``known``."""

import math
from dataclasses import replace

from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni
from pytest_fairness.verdict._limit import Limit
from pytest_fairness.verdict._regression import (
    STORED_ROUNDING,
    UNPAIRED,
    judge_worsening,
    paired_change,
    remaining,
    unpaired_pull,
)
from pytest_fairness.verdict._snapshot import Acceptance, PartSnapshot, Snapshot
from pytest_fairness.verdict._verdict import (
    FACTS,
    SLICE_CONFIDENCE,
    Cause,
    PartVerdict,
    Requirement,
    Verdict,
    combine,
    conclude,
    format_estimate,
    guard,
    verdict_of,
)

_TOLERATED_SHARE = 0.2
"""How far a known breach may drift, as a share of the way from the ideal to the limit."""
_FIRST_RULES = (
    "The baseline entry was recorded under earlier rules, and is compared by those. "
    "Record it again with --fairness-update."
)
_RECORD_AGAIN = "Review the result, then record it with --fairness-update."


def judge_against_baseline(requirement: Requirement, entry: Snapshot | None) -> Verdict:
    """The verdict of ``no_worse_than(fairness_baseline)``."""
    if (verdict := guard(requirement)) is not None:
        return verdict
    notes: tuple[str, ...] = ()
    if entry is None:
        reason = "The baseline has no entry to compare with. Record one with --fairness-update."
    elif stale := entry.staleness(requirement.evidence):
        notes = (f"The baseline entry is stale: {stale}.",)
        reason = f"{notes[0]} {_RECORD_AGAIN}"
    else:
        entry = entry.on_remaining_cases(requirement.evidence)
        return replace(judge_worsening(requirement, entry), _notes=_new_cases(requirement, entry))
    cause: Cause = "no_entry" if entry is None else "stale_entry"
    parts = dict.fromkeys(requirement.parts, PartVerdict("fail", reason=reason, cause=cause))
    return replace(conclude(requirement, parts), part=None, _notes=notes)


def _new_cases(requirement: Requirement, entry: Snapshot) -> tuple[str, ...]:
    scores = requirement.scores.items()
    new = {
        case for name, part in scores for case in part.ids if case not in entry.parts[name].scores
    }
    if not (entry.partial and new):
        return ()
    return (
        f"{len(new)} case(s) are not in the baseline, so it is compared on the others. "
        "Add them with --fairness-update.",
    )


def judge_by_first_rules(
    requirement: Requirement, verdict: Verdict, entry: Snapshot
) -> tuple[Requirement, Verdict]:
    """Compare with an entry by the rules that recorded it, so that it keeps its meaning.

    ``verdict`` is today's. It stands where the first rules find nothing, and where it fails a
    slice of a model that has changed.
    """
    old = replace(requirement, evidence=requirement.evidence.under_first_rules())
    if requirement.since is not None:
        found = judge_against_baseline(old, entry)
    else:
        found = apply_baseline(old, verdict_of(old), entry)
        breaks_slice = any(part.is_slice for part in verdict._parts.values())
        if found.status == "pass" or (found and breaks_slice and _has_changed(old, entry)):
            old, found = requirement, verdict
    return old, replace(found, _notes=(*found._notes, _FIRST_RULES))


def _has_changed(requirement: Requirement, entry: Snapshot) -> bool:
    strict = bonferroni(SLICE_CONFIDENCE, len(requirement.parts))
    changes = (paired_change(s, entry.parts[name]) for name, s in requirement.scores.items())
    return any(low > 0 or high < 0 for low, high in (c.interval(strict) for c in changes))


def acceptance(requirement: Requirement, verdict: Verdict) -> Acceptance:
    """What ``--fairness-update`` stores, so that today's breaches are ``known`` from now on."""
    limit = requirement.limit
    breaches = {name for name, part in verdict._parts.items() if part.status != "pass"}
    if breaches - {FACTS}:
        # A slice that is past the limit may be shown to be so by the luck of a later run.
        slices = requirement.slices.items()
        breaches |= {name for name, scores in slices if limit.excess(scores.mean) > 0}
    return Acceptance(_form(limit), limit.number, tuple(sorted(breaches)))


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
        note = f"The baseline entry is stale: {stale}."
        message = f"{note} {_RECORD_AGAIN}"
        if verdict.status == "pass":
            return replace(verdict, _notes=(message,))
        parts = {
            name: replace(part, cause="stale_entry") if part.cause == "limit" else part
            for name, part in verdict._parts.items()
        }
        return replace(verdict, reason=f"{verdict.reason} {message}", _parts=parts, _notes=(note,))

    # A verdict that rests on doubtful output may stand as a fail, but is never let through.
    accepted = set() if evidence.doubt else {name for a in usable for name in a.parts}
    entry = entry.on_remaining_cases(evidence)
    parts, notes = dict(verdict._parts), list(_new_cases(requirement, entry))
    if FACTS in parts and FACTS in accepted:
        reason = f"{parts[FACTS].reason} The baseline accepts this."
        parts[FACTS] = replace(parts[FACTS], status="known", reason=reason)
    for name, part in verdict._parts.items():
        if (before := entry.find(name)) is None:
            continue
        scores, label = evidence.scores_of(name), name or evidence.name
        if part.status == "pass":
            if any(name in a.parts for a in usable if a.limit == limit.number):
                notes.append(f"{label} has healed. Run --fairness-update to keep it so.")
        elif evidence.doubt:
            parts[name] = replace(part, reason=f"{part.reason} {evidence.doubt}")
            notes.append(f"The baseline accepts nothing here. {evidence.doubt}")
        elif name not in accepted:
            reason = f"{part.reason} It was {before.value:.3g} in the baseline, and not accepted."
            parts[name] = replace(part, reason=reason, cause="not_accepted")
        else:
            peers = [n for n in accepted if (n in requirement.parts) == (name in requirement.parts)]
            strict = bonferroni(requirement.confidence, len(peers))
            paired = remaining(scores, before, entry)
            # Added or removed cases move the mean too, so only the others' change counts.
            now = (
                before.value + paired_change(paired, before).mean if entry.partial else scores.mean
            )
            parts[name] = _judge_known(
                label, part, scores.mean, now, paired, before, limit, evidence.ideal, strict
            )
            sides = (before.value - evidence.ideal) * (scores.mean - evidence.ideal)
            if sides < 0 and evidence.worse == "away":
                notes.append(f"{label} flipped sign: {before.value:.3g} to {scores.mean:.3g}.")
    return combine(parts, tuple(dict.fromkeys(notes)))


def _judge_known(
    label: str,
    part: PartVerdict,
    value: float,
    now: float,
    scores: Scores,
    before: PartSnapshot,
    limit: Limit,
    ideal: float,
    confidence: float | None,
) -> PartVerdict:
    """``value`` is the part's estimate, and ``now`` what it would be on the baseline's cases."""
    change = paired_change(scores, before)
    # Too few units give no interval, and that must not excuse a worsening of any size.
    low, high = change.interval(confidence if change.n >= MIN_UNITS else None)
    moved = limit.excess(now) - limit.excess(before.value)
    tolerance = _tolerance(limit, ideal, scores.bounds)
    if moved > tolerance + STORED_ROUNDING and not low <= 0 <= high:
        reason = (
            f"{label} is worse than the baseline: it went from {before.value:.3g} to "
            f"{now:.3g}, a change of {format_estimate(change.mean, (low, high))}. "
            f"Against {limit}, the tolerance is {tolerance:.3g}."
        )
        return replace(part, status="fail", reason=reason, cause="worse", corrected=None)
    pull = unpaired_pull(scores, before)
    if (
        pull
        and min(moved, part.excess - limit.excess(scores.mean - pull)) > tolerance + STORED_ROUNDING
    ):
        reason = (
            f"{label} is worse than the baseline: it went from {before.value:.3g} to "
            f"{scores.mean:.3g}. {UNPAIRED} {pull:.3g}."
        )
        return replace(part, status="fail", reason=reason, cause="worse", corrected=None)
    verb = "breaks" if part.status == "fail" else "may break"
    reason = f"{label} is {value:.3g} and {verb} {limit}, as accepted in the baseline."
    most = max(limit.excess(before.value + end) for end in (low, high)) - limit.excess(before.value)
    is_open = not most <= tolerance + STORED_ROUNDING
    if is_open:
        reason += f" A worsening of up to {most:.3g} cannot be ruled out."
    is_unsure = part.status == "inconclusive"
    return replace(part, status="known", reason=reason, is_open=is_open, is_unsure=is_unsure)


def _tolerance(limit: Limit, ideal: float, bounds: Range) -> float:
    room = -limit.excess(ideal)
    if room < 0:
        # The ideal is on the wrong side, as for a rate left with the default of 0.
        room = -limit.excess_over(bounds)[0]
    return _TOLERATED_SHARE * room if 0 < room < math.inf else 0.0
