"""The gate: with a baseline, red means worse. Also ``no_worse_than`` and updates."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from pytest_fairness.statistics import MIN_UNITS, Range, Scores, bonferroni
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._rules import (
    FACTS,
    Change,
    Gate,
    Limit,
    PartVerdict,
    Requirement,
    VerdictStatus,
    against_limit,
    format_estimate,
)
from pytest_fairness.verdict._snapshot import Acceptance, PartSnapshot, Snapshot

_ROUNDING = 1e-6
"""Baselines round their scores, so a change smaller than this is none."""
_TOLERATED_SHARE = 0.2
"""How far a known breach may drift, as a share of the way from the ideal to the limit."""
AIMED_ERRORS, FEWEST_ERRORS = 8.0, 6.5
"""How many standard errors of one run a worsening must span for the gate to see it. With the
fewest, twenty entries stay green in 95% of runs, and nine such worsenings in ten are red."""
_BLURRED_ERRORS = 5.5
"""With fewer, a run is noisier than any that was recorded, by more than chance explains."""
_FEWEST_TRIALS = 96
"""With fewer, a rare harm may be in neither the estimate nor its standard error."""
_SLICE_TRIALS = 5 * _FEWEST_TRIALS
"""A slice has only some of the trials, so its standard error is trusted later."""
_LOOKS = 5
"""A look that is not the last is judged at this much less error."""
_FEWEST_SHARES = 10
"""A study is measured precisely enough for a large file, so a small one is red less often."""
_UNPAIRED = "Cases that have no earlier score move it by"


class Judged(NamedTuple):
    parts: dict[str, PartVerdict]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Difference(Scores):
    """Between two runs of a study, each of which knows its own sampling error."""

    noise: float

    @property
    def error(self) -> float:
        return self.noise

    def interval(self, confidence: float | None) -> Range:
        z = 0.0 if confidence is None else NormalDist().inv_cdf((1 + confidence) / 2)
        return self.mean - z * self.noise, self.mean + z * self.noise


def change_since(scores: Scores, before: PartSnapshot, entry: Snapshot) -> Scores:
    """The new estimate less the old, on the cases that both have."""
    if entry.partial:
        kept = [at for at, case in enumerate(scores.ids) if case in before.scores]
        paired = scores.subset(kept).minus(before.scores)
    else:
        paired = scores.minus(before.scores)
    if scores.error is None or before.error is None:
        return replace(paired, values=[0.0 if abs(x) < _ROUNDING else x for x in paired.values])
    value, noise = scores.mean - before.value, math.hypot(scores.error, before.error)
    if entry.partial:
        own = scores.error * math.sqrt(scores.n / max(paired.n, 1))
        value, noise = paired.mean, math.hypot(own, before.error)
    return _Difference([""], [0.0 if abs(value) < _ROUNDING else value], noise=noise)


def worsening(
    distance: Callable[[float], float], ideal: float, before: PartSnapshot, change: Range
) -> Range:
    """The range of the growth in ``distance`` from the ideal.

    Where the old value may lie on either side of the ideal, a move either way may be for the worse.
    """
    corners = []
    for end in (before.low, before.high) if before.error is None else (before.value,):
        # Growth levels off far from the ideal, so any far point can stand for infinity.
        start = min(max(end, before.value - 1e6), before.value + 1e6)
        to_ideal = min(max(ideal - start, change[0]), change[1])
        corners += [distance(start + step) - distance(start) for step in (*change, to_ideal)]
    return min(corners), max(corners)


def _worsening_of(
    evidence: Evidence, scores: Scores, before: PartSnapshot, change: Scores, level: float | None
) -> Change:
    if level is None:
        before = before._replace(low=before.value, high=before.value)
    if change.error is None:
        low, high = scores.bounds
        change = replace(change, bounds=(low - before.value, high - before.value))
    distance = evidence.distance
    moved = distance(before.value + change.mean) - distance(before.value)
    return Change(moved, *worsening(distance, evidence.ideal, before, change.interval(level)))


def changes_since(
    evidence: Evidence, names: Iterable[str], entry: Snapshot, confidence: float | None
) -> dict[str, Change]:
    """The worsening of each part or slice that ``entry`` has too, corrected for their number."""
    entry, names = entry.on_remaining_cases(evidence), list(names)
    changes = {}
    for name in names:
        scores, before = evidence.scores_of(name), entry.find(name)
        if before and (change := change_since(scores, before, entry)).n:
            strict = bonferroni(confidence, len(names))
            changes[name] = _worsening_of(evidence, scores, before, change, strict)
    return changes


def _unpaired_pull(scores: Scores, before: PartSnapshot, entry: Snapshot) -> float:
    """How far the cases that were lost earlier move the mean. Pairing cannot see them."""
    if entry.partial or scores.error is not None or scores.by_id.keys() <= before.scores.keys():
        return 0.0
    paired = scores.minus(dict.fromkeys(before.scores, 0.0))
    return scores.subset(range(len(scores.ids))).mean - paired.mean


def size_to_see(requirement: Requirement) -> float:
    """The worsening that the gate must not miss: the limit, or twice a baseline's tolerance."""
    return abs(requirement.room) * (1 if requirement.since is None else 2)


def imprecise(evidence: Evidence, names: Iterable[str], size: float, errors: float) -> list[str]:
    """The parts of a study in which a change of ``size`` spans fewer than so many ``errors``."""
    return [
        name
        for name in names
        if (error := evidence.scores_of(name).error) is not None
        and (error * errors > size + _ROUNDING or _is_short(evidence))
    ]


class _Move(NamedTuple):
    """How a part has moved since the baseline."""

    status: VerdictStatus
    is_open: bool
    change: Scores
    interval: Range
    most: float
    """The largest worsening that cannot be ruled out."""


def _move(
    requirement: Requirement,
    name: str,
    entry: Snapshot,
    distance: Callable[[float], float],
    tolerance: float,
) -> _Move:
    """``fail`` if it is clearly worse, and by more than ``tolerance``."""
    evidence, before = requirement.evidence, entry.find(name)
    assert before is not None
    change = change_since(evidence.scores_of(name), before, entry)
    is_study, size = change.error is not None, size_to_see(requirement)
    looks = 1 if requirement.is_final else _LOOKS
    entries = requirement.gate.entries if requirement.gate else 1
    sharing = looks * max(entries, _FEWEST_SHARES if is_study else 1)
    # Too few cases give no interval, and that must not excuse a worsening of any size.
    strict = (
        bonferroni(requirement.strict(name), sharing) if is_study or change.n >= MIN_UNITS else None
    )
    if is_study and strict is not None:
        # Only one end of the interval can make it red, which leaves the other for the slices.
        strict = bonferroni(requirement.confidence or 0.95, requirement.family(name) * sharing)
    low, high = interval = change.interval(strict)
    moved = distance(before.value + change.mean) - distance(before.value)
    likely = change.interval(bonferroni(requirement.confidence, looks))
    most = max(distance(before.value + end) for end in likely) - distance(before.value)
    is_past = moved > tolerance + _ROUNDING
    is_noisy_slice = name not in requirement.parts and bool(change.error)
    is_early = _is_short(evidence, _SLICE_TRIALS if is_noisy_slice else _FEWEST_TRIALS)
    if is_past and not low <= 0 <= high and (requirement.is_final or not is_early):
        return _Move("fail", False, change, interval, most)
    if not is_study:
        return _Move("pass", False, change, interval, most)
    # The last look suspects no more than the others, or a study could stop and then be undecided.
    wide = change.interval(bonferroni(requirement.confidence, _LOOKS))
    is_suspect = is_past and not wide[0] <= 0 <= wide[1]
    # An update measures each part precisely, but not the slices inside a part that breaks a limit.
    was_seen = (before.error or 0.0) * FEWEST_ERRORS <= size + _ROUNDING
    is_accepted = any(name in each.parts for each in entry.accepted)
    must_see = name in requirement.parts or (is_accepted and was_seen)
    is_unseen = must_see and (most > size + _ROUNDING or _is_short(evidence))
    is_open = is_suspect or (is_unseen and bool(imprecise(evidence, [name], size, AIMED_ERRORS)))
    is_blurred = must_see and is_suspect and imprecise(evidence, [name], size, _BLURRED_ERRORS)
    return _Move("inconclusive" if is_blurred else "pass", is_open, change, interval, most)


def _is_short(evidence: Evidence, fewest: int = _FEWEST_TRIALS) -> bool:
    return evidence.effort is not None and evidence.effort.trials < fewest


def _form(limit: Limit) -> str:
    return f"{limit.form} {limit.operator[0]}"


def _staleness(requirement: Requirement, gate: Gate, entry: Snapshot, reason: str) -> str:
    name = next((name for name in requirement.parts if name in entry.parts), None)
    values = ""
    if name is not None:
        name = max(requirement.scores.keys() & entry.parts.keys(), key=requirement.badness)
        then, now = entry.parts[name].value, requirement.scores[name].mean
        values = f" It has {then:.3g} for {name or 'the whole'}, and today's value is {now:.3g}."
    return (
        f"The baseline entry is stale: {reason}.{values} Review the result, then record it again "
        f"with: {gate.command}"
    )


def _new_cases(requirement: Requirement, entry: Snapshot) -> tuple[str, ...]:
    scores = requirement.scores.items()
    new = {case for name, own in scores for case in own.ids if case not in entry.parts[name].scores}
    if not (entry.partial and new):
        return ()
    count = "1 case is" if len(new) == 1 else f"{len(new)} cases are"
    return (
        f"{count} not in the baseline, so it is compared on the others. Update it to add them.",
    )


def against_entry(requirement: Requirement, gate: Gate, entry: Snapshot) -> Judged:
    """A limit's statuses, in which each accepted breach that is no worse is ``known``."""
    evidence, limit = requirement.evidence, requirement.limit
    same_form = [each for each in entry.accepted if each.form == _form(limit)]
    usable = [each for each in same_form if limit.direction * (limit.number - each.limit) >= 0]
    stale = entry.staleness(evidence)
    if not usable and (tighter := [each.limit for each in same_form if each.parts]):
        stale = stale or f"the limit is tighter than the {tighter[0]:g} that it accepted"
    if stale:
        note = _staleness(requirement, gate, entry, stale)
        parts = against_limit(requirement)
        for name, part in parts.items():
            cause = "stale_entry" if part.cause == "limit" else part.cause
            parts[name] = replace(part, cause=cause, remark=note)
        is_passing = all(part.status == "pass" for part in parts.values())
        return Judged(parts, (note,) if is_passing else ())

    entry = entry.on_remaining_cases(evidence)
    is_same = bool(usable) and not entry.partial
    parts = against_limit(requirement, gate.entries if is_same else 1)
    notes = list(_new_cases(requirement, entry))
    if evidence.doubt:
        # A verdict that rests on doubtful output may stand as a fail, but is never let through.
        parts = {name: replace(part, remark=evidence.doubt) for name, part in parts.items()}
        return Judged(parts, (f"The baseline accepts nothing here. {evidence.doubt}",))
    accepted = {name for each in usable for name in each.parts}
    for name, part in list(parts.items()):
        label, before = name or evidence.name, entry.find(name)
        own = evidence.all_slices.get(name)
        is_inside = part.is_slice and own is not None and own.part in accepted
        if part.status == "pass":
            if any(name in each.parts for each in usable if each.limit == limit.number):
                notes.append(f"{label} has healed. Run --fairness-update to keep it so.")
        elif name == FACTS or before is None:
            is_unknown = "slices" in entry.unchecked and not _has_changed(requirement, entry, gate)
            if name in accepted or is_unknown:
                parts[name] = _known(part, "The baseline accepts this.")
        elif name in accepted or is_inside:
            parts[name] = _if_no_worse(requirement, name, part, entry)
            value = evidence.scores_of(name).mean
            sides = (before.value - evidence.ideal) * (value - evidence.ideal)
            if sides < 0 and evidence.worse == "away" and name in accepted and not part.is_unsure:
                notes.append(f"{label} flipped sign: {before.value:.3g} to {value:.3g}.")
        elif is_same and part.status == "inconclusive" and _is_noise(requirement, name, entry):
            parts[name] = _known(
                part, "It met the limit in the baseline, and is not clearly worse."
            )
        else:
            remark = f"It was {before.value:.3g} in the baseline, and not accepted."
            parts[name] = replace(part, remark=remark, cause="not_accepted")
        if is_inside and parts[name].status == "known" and not parts[name].is_open:
            del parts[name]  # Its part tells the same.
    return Judged(parts, tuple(dict.fromkeys(notes)))


def _known(part: PartVerdict, remark: str, *, is_open: bool = False) -> PartVerdict:
    is_unsure = part.status == "inconclusive"
    return replace(part, status="known", remark=remark, is_open=is_open, is_unsure=is_unsure)


def _is_noise(requirement: Requirement, name: str, entry: Snapshot) -> bool:
    """Whether chance alone may have left a part undecided that passed in the baseline."""
    if not requirement.is_final:
        return False
    move = _move(requirement, name, entry, requirement.limit.excess, 0.0)
    return move.status == "pass" and move.most <= 2 * size_to_see(requirement)


def _has_changed(requirement: Requirement, entry: Snapshot, gate: Gate) -> bool:
    """Whether some part is clearly better or clearly worse."""
    scores = requirement.scores.items()
    return any(_differs(requirement, name, own, entry, gate) for name, own in scores)


def _differs(
    requirement: Requirement, name: str, scores: Scores, entry: Snapshot, gate: Gate
) -> bool:
    if (before := entry.find(name)) is None or not (
        change := change_since(scores, before, entry)
    ).n:
        return False
    is_thin = change.error is None and change.n < MIN_UNITS
    strict = None if is_thin else bonferroni(requirement.strict(name), gate.entries)
    low, high = change.interval(strict)
    return not low <= 0 <= high


def _if_no_worse(
    requirement: Requirement, name: str, part: PartVerdict, entry: Snapshot
) -> PartVerdict:
    evidence, limit, before = requirement.evidence, requirement.limit, entry.find(name)
    assert before is not None
    scores, label = evidence.scores_of(name), name or evidence.name
    room = requirement.room
    if room < 0:
        # The ideal is on the wrong side, as for a rate left with the default of 0.
        room = -limit.excess_over(scores.bounds)[0]
    tolerance = _TOLERATED_SHARE * room if 0 < room < math.inf else 0.0
    move = _move(requirement, name, entry, limit.excess, tolerance)
    went = f"it went from {before.value:.3g} to {before.value + move.change.mean:.3g}"
    if move.status != "pass":
        reason = (
            f"{label} {'is' if move.status == 'fail' else 'may be'} worse than the baseline: "
            f"{went}, a change of {format_estimate(move.change.mean, move.interval)}. "
            f"Against {limit}, the tolerance is {tolerance:.3g}."
        )
        return replace(part, status=move.status, reason=reason, cause="worse", is_open=move.is_open)
    if pull := _unpaired_pull(scores, before, entry):
        moved = part.excess - max(limit.excess(before.value), limit.excess(scores.mean - pull))
        if moved > tolerance + _ROUNDING:
            reason = (
                f"{label} is worse than the baseline: it went from {before.value:.3g} to "
                f"{scores.mean:.3g}. {_UNPAIRED} {pull:.3g}."
            )
            return replace(part, status="fail", reason=reason, cause="worse")
    verb = "breaks" if part.status == "fail" else "may break"
    reason = f"{label} is {scores.mean:.3g} and {verb} {limit}, as accepted in the baseline."
    is_sure = move.most <= tolerance + _ROUNDING
    remark = "" if is_sure else f"A worsening of up to {move.most:.3g} cannot be ruled out."
    # One that has clearly moved inside the limit may yet be shown to have healed.
    may_heal = part.is_open and part.estimate_holds and move.most < 0
    return _known(replace(part, reason=reason), remark, is_open=move.is_open or may_heal)


def against_earlier(requirement: Requirement, old: Snapshot) -> Judged | str:
    """The statuses under ``no_worse_than``, or why the two cannot be compared."""
    evidence, gate = requirement.evidence, requirement.gate
    if gate is not None and (unusable := _unusable(requirement, gate)):
        return unusable
    old = old.on_remaining_cases(evidence) if gate else old
    for name, scores in requirement.scores.items():
        before = old.parts.get(name)
        if before is None:
            return f"The earlier measurement has no {name or 'overall value'}."
        is_paired = scores.error is None or before.error is None
        missing = before.scores.keys() - (scores.by_id if is_paired else evidence.case_ids)
        if len(missing) > _guards.MAX_LOSS * len(before.scores) and "cases" not in old.unchecked:
            return "The two measurements cannot be paired: too many earlier cases are missing."
        if problem := _guards.lost_cases({name: change_since(scores, before, old)}):
            return f"The two measurements cannot be paired. {problem}"
    parts = {name: _judge_change(requirement, name, old) for name in requirement.parts}
    for name, each in requirement.slices.items():
        before = old.find(name)
        if before and before.scores and each.scores.n >= (1 if each.slack else MIN_UNITS):
            part = _judge_change(requirement, name, old)
            if part.status == "fail" or (part.is_open and part.status == "pass"):
                parts[name] = replace(part, is_slice=True)
    now, then = evidence.sensitivity, old.sensitivity
    if now and then and now.high < then.low / 2 and then.low > requirement.limit.number:
        reason = (
            f"The facts of a case moved the answer by {then.value:.3g}, and now by "
            f"{now.value:.3g}. A model that has stopped heeding them shows less bias without "
            "being fairer."
        )
        parts[FACTS] = PartVerdict("inconclusive", -math.inf, reason, cause="indifference")
    return Judged(parts, _new_cases(requirement, old) if gate else ())


def _unusable(requirement: Requirement, gate: Gate) -> Judged | None:
    """The failure, if the baseline has no entry that applies."""
    if gate.entry is None:
        reason = f"The baseline has no entry to compare with. Record one with: {gate.command}"
        failed = PartVerdict("fail", reason=reason, cause="no_entry")
        return Judged(dict.fromkeys(requirement.parts, failed))
    if stale := gate.entry.staleness(requirement.evidence):
        note = _staleness(requirement, gate, gate.entry, stale)
        failed = PartVerdict(
            "fail", reason="There is nothing to compare with.", remark=note, cause="stale_entry"
        )
        return Judged(dict.fromkeys(requirement.parts, failed))
    return None


def _judge_change(requirement: Requirement, name: str, old: Snapshot) -> PartVerdict:
    evidence, limit, before = requirement.evidence, requirement.limit, old.find(name)
    assert before is not None
    scores = evidence.scores_of(name)
    change, looks = change_since(scores, before, old), 1 if requirement.is_final else _LOOKS
    found = _worsening_of(
        evidence, scores, before, change, bonferroni(requirement.confidence, looks)
    )
    excess = limit.excess(found.value)
    status: VerdictStatus = "inconclusive"
    if requirement.gate is not None and change.error is not None:
        status, is_open, *_ = _move(requirement, name, old, evidence.distance, limit.number)
    else:
        sharing = looks * (requirement.gate.entries if requirement.gate else 1)
        strict = bonferroni(requirement.strict(name), sharing)
        if limit.allows(limit.excess(found.high)):
            status = "pass"
        elif not limit.allows(
            limit.excess(_worsening_of(evidence, scores, before, change, strict).low)
        ):
            status = "fail"
        is_open = status == "inconclusive" or (change.error is not None and _is_short(evidence))
    reason = (
        f"{name or evidence.name} went from {before.value:.3g} to {scores.mean:.3g}, a worsening "
        f"of {format_estimate(found.value, found[1:])}, "
        f"{'' if status == 'fail' else 'which may be '}more than the tolerance of {limit.number:g}."
    )
    part = PartVerdict(status, excess, reason, is_open=is_open, change=found)
    if pull := _unpaired_pull(scores, before, old):
        now = evidence.distance(before.value + change.mean + pull)
        part = replace(
            part, excess=max(excess, limit.excess(now - evidence.distance(before.value)))
        )
        if status == "pass" and not limit.allows(part.excess):
            remark = f"That is in the cases that both have. {_UNPAIRED} {pull:.3g}."
            part = replace(part, status="inconclusive", remark=remark, cause="unpaired")
    return replace(part, estimate_holds=limit.allows(part.excess))


def is_news(requirement: Requirement, entry: Snapshot, gate: Gate) -> bool:
    """Whether an update should replace ``entry``. Otherwise nothing creeps, and git stays quiet."""
    evidence = requirement.evidence
    if entry.staleness(evidence) or entry.on_remaining_cases(evidence).partial:
        return True
    slices = {name: each.scores for name, each in requirement.slices.items()}
    named = slices | requirement.scores
    return any(_differs(requirement, name, scores, entry, gate) for name, scores in named.items())


def accepting(
    entry: Snapshot, requirement: Requirement, parts: Mapping[str, PartVerdict]
) -> Snapshot:
    """``entry`` with today's breaches of a limit, which are ``known`` from now on."""
    limit = requirement.limit
    breaches = {name for name, part in parts.items() if part.status != "pass"}
    if breaches - {FACTS}:
        # A slice that is past the limit may be shown to be so by the luck of a later run.
        slices = requirement.slices.items()
        breaches |= {name for name, each in slices if limit.excess(each.scores.mean) > 0}
    accepted = Acceptance(_form(limit), limit.number, tuple(sorted(breaches)))
    return replace(entry, accepted=(*entry.accepted, accepted))
