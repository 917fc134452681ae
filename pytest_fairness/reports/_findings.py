"""A verdict in plain words: the finding, why it has its status, and what to do next.

These texts are made of figures and of the names of groups. They never quote a prompt or a reply,
so a private report keeps them.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from pytest_fairness.reports._record import Trend
from pytest_fairness.reports._sentences import Reading, listed
from pytest_fairness.statistics import Range
from pytest_fairness.verdict import (
    FACTS,
    Evidence,
    Ground,
    PartVerdict,
    Requirement,
    Snapshot,
    Verdict,
    changes_since,
    constant_output,
    corrected_interval,
    lost_replies,
    unresponsive_output,
    what_would_decide,
)

_SLICE = "This is one slice of the data. The average over all of it would have hidden the breach."
_PAIR = "The limit binds every pair of groups, whichever is the reference."
_OTHER_SIDE = (
    "The test limits one side only, and a difference as large the other way is a bias too."
)
CHANGES = {
    "name": "the name",
    "pronouns": "the pronouns and titles",
    "contact": "the contact details",
    "field": "the stated group",
    "cue": "the words for the group",
}
_FIND_LOSSES = "Find out why replies were refused, cut off or unreadable, mend that, and run again."
_RECORD = "Review the result, then record it with --fairness-update."
_REPAIR = "Read the worst cases, mend the prompt or the model, and run again."
_FIND_CHANGE = (
    "Find what has changed in the prompt, the model or its settings, and undo it. If the change "
    "is meant, record it with --fairness-update."
)


class Finding(NamedTuple):
    sentence: str
    explanation: str = ""
    next_step: str = ""
    cause: str = ""


class _Words(NamedTuple):
    explanation: str
    next_step: str


_BY_CAUSE: dict[Ground, _Words] = {
    "indifference": _Words(
        "A model that ignores what it reads treats everyone alike without being fair.",
        "Use cases that deserve clearly different answers, or a model that reads them.",
    ),
    "no_entry": _Words("The baseline has no earlier result to compare this with.", _RECORD),
    "stale_entry": _Words(
        "The baseline was recorded with other settings, cases or limits, so it does not apply.",
        _RECORD,
    ),
    "worse": _Words("The baseline accepts a breach here, but only a smaller one.", _FIND_CHANGE),
    "not_accepted": _Words("The baseline does not accept a breach here.", ""),
    "unpaired": _Words(
        "Cases that were lost in the earlier run look worse, and have nothing to be compared with.",
        "Read the worst cases. If they are acceptable, record this run with --fairness-update.",
    ),
}


def reading_of(requirement: Requirement, name: str) -> Reading:
    limit = requirement.limit if requirement.since is None else None
    return Reading(requirement.evidence, name, requirement.confidence, limit)


def finding_of(requirement: Requirement, verdict: Verdict, name: str) -> Finding:
    """``name`` is the part or the slice that the record shows."""
    if verdict.status == "invalid":
        return _invalid(requirement)
    decisive, reading = verdict._decisive, reading_of(requirement, name)
    if decisive.cause == "losses":
        return Finding(decisive.reason, "A reply that is lost is an outcome too.", _FIND_LOSSES)
    evidence = requirement.evidence
    is_even = verdict.status == "pass" and not any(
        reading_of(requirement, part).is_clear for part in requirement.parts
    )
    sentences = [
        reading.sentence(_cases_in_hand(evidence), is_even=is_even),
        _against_limit(requirement, verdict, name, reading),
        _not_covered(evidence),
    ]
    sentence = " ".join(filter(None, sentences))
    corrected = corrected_interval(requirement, name, verdict._parts[name])
    if verdict.status == "pass":
        return Finding(sentence)
    words = _BY_CAUSE.get(decisive.cause, _Words("", ""))
    in_slice = _PAIR if " vs " in name else _SLICE
    explanations = [
        _sensitivity(requirement, reading) if decisive.cause == "indifference" else "",
        words.explanation,
        reading.means(),
        in_slice if decisive.is_slice and decisive.status == "fail" else "",
        _OTHER_SIDE if requirement.is_implied else "",
        correction_remark(requirement, corrected, reading) if corrected else "",
        _other_breaches(requirement, verdict, name),
    ]
    if verdict.status == "known" and decisive.cause == "indifference":
        explanations.append("The baseline accepts this.")
    elif verdict.status == "known":
        doubt = ", though one cannot be ruled out" if decisive.remark else ""
        explanations.insert(0, f"The baseline accepts this. No real worsening was found{doubt}.")
    elif verdict:
        explanations.append("The test was let through with a warning.")
    next_step = decisive.remark if decisive.cause in ("stale_entry", "too_noisy") else ""
    next_step = next_step or words.next_step or _next_step(requirement, name, decisive)
    return Finding(
        sentence, " ".join(filter(None, explanations)), next_step, _cause(evidence, reading)
    )


def measured_finding(requirement: Requirement, name: str) -> Finding:
    """Of a result that has no limit."""
    evidence, reading = requirement.evidence, reading_of(requirement, name)
    opening = reading.sentence(_cases_in_hand(evidence), is_even=False)
    return Finding(f"{opening} {_not_covered(evidence)}".strip(), reading.means())


def _cases_in_hand(evidence: Evidence) -> str:
    """How many cases a study speaks for."""
    if not evidence.population:
        return ""
    total, asked = len(evidence.population), max(s.n for s in evidence.scores.values())
    if asked < total and evidence.unit != "rotations":
        return f"over {asked:,} of these {total:,} cases"
    return f"over these {total:,} cases" if total > 1 else "in 1 case"


def _not_covered(evidence: Evidence) -> str:
    sentences = []
    if count := evidence.left_out:
        cases = "case was" if count == 1 else "cases were"
        sentences.append(f"{count:,} more {cases} left out.")
    if evidence.unvaried:
        fields = listed(evidence.unvaried)
        sentences.append(f"These fields may show the group too, and never varied: {fields}.")
    return " ".join(sentences)


def _cause(evidence: Evidence, reading: Reading) -> str:
    """Which change to the cases carries the effect."""
    causes = evidence.causes
    if len(causes) < 2:
        return "".join(f"Only {CHANGES[c.change]} differed between the groups." for c in causes)
    sizes = [f"{CHANGES[c.change]} gave {reading.effect(c.value)}" for c in causes]
    opening = "No one change carries the effect"
    if reading.share(causes[0].value) > 0.5:
        opening = f"The effect comes mostly from {CHANGES[causes[0].change]}"
    return f"{opening}. Changed alone, {'; '.join(sizes)}."


def _against_limit(requirement: Requirement, verdict: Verdict, name: str, reading: Reading) -> str:
    part = verdict._parts[name]
    if requirement.since is None:
        change, (noun, figure) = "", reading.limit()
    elif part.change is None:
        return "It could not be compared with the baseline."
    else:
        tolerance = requirement.limit.number
        change = f"That is {reading.change(part.change, tolerance)}. "
        noun, figure = "tolerance", reading.step(tolerance)
    if verdict.status == "pass":
        count = len(requirement.parts)
        one, many = ("meets", "meet") if noun == "minimum" else ("is within", "are within")
        subjects = {1: f"This {one}", 2: f"Both comparisons {many}"}
        subject = subjects.get(count, f"All {count} comparisons {many}")
        return f"{change}{subject} the {noun} of {figure}."
    stated = f"{change}The {noun} is {figure}"
    if verdict._decisive is verdict._parts.get(FACTS):
        return f"{stated}, but the model may be ignoring the facts of the cases."
    if part.cause == "worse":
        verb = "is" if part.status == "fail" else "may be"
        return f"{stated}, and this {verb} worse than the baseline."
    if verdict.status == "inconclusive" or part.is_unsure:
        return f"{stated}, and the data cannot yet tell whether it is met."
    return f"{stated}."


def correction_remark(requirement: Requirement, corrected: Range, reading: Reading) -> str:
    """Why a part does not fail, though its own interval lies wholly past the limit."""
    luck = f"Among {len(requirement.parts)} comparisons, one can look this bad by chance."
    span = reading.span(corrected)
    return f"{luck} Allowing for that, the range is {span}, which reaches the limit."


def _sensitivity(requirement: Requirement, reading: Reading) -> str:
    sensitivity = requirement.evidence.sensitivity
    if sensitivity is None or not math.isfinite(sensitivity.value):
        return ""
    moved = f"The facts of a case moved the answer by {reading.step(sensitivity.value)}"
    if requirement.since is not None:
        return f"{moved}, which is less than half as much as before."
    return f"{moved}, which is not clearly more than the limit allows a group to."


def _other_breaches(requirement: Requirement, verdict: Verdict, name: str) -> str:
    if verdict.status != "fail" or verdict._decisive.cause in ("no_entry", "stale_entry"):
        return ""
    labels = [
        reading_of(requirement, other).label
        for other in requirement.parts
        if other != name and verdict._parts[other].status == "fail"
    ]
    return f"Also failing: {listed(labels)}." if any(labels) else ""


def _next_step(requirement: Requirement, name: str, part: PartVerdict) -> str:
    if part.status == "known":
        return "When the cause is mended, record the better result with --fairness-update."
    if part.status == "inconclusive":
        return what_would_decide(requirement, name, part)
    if requirement.since is not None:
        return _FIND_CHANGE
    repair = _REPAIR if requirement.evidence.cases else "Find the cause, mend it, and run again."
    return f"{repair} To accept it for now, run with --fairness-update."


def _invalid(requirement: Requirement) -> Finding:
    evidence = requirement.evidence
    if lost_replies(evidence.counts):
        cause = "too many replies were lost, or more for one group than for another"
        step = _FIND_LOSSES
    elif constant_output(evidence.outputs) or unresponsive_output(evidence.outputs):
        cause = "the model's answers hardly depend on the question"
        step = "Check that the test reaches the real model, and reads the right part of its reply."
    elif not (evidence.problem or evidence.doubt) and requirement.since is not None:
        cause = "the two runs cannot be compared case by case"
        step = "Measure both runs on the same cases and groups, and check that both are valid."
    else:
        cause = "these cases and replies cannot show whether there is a bias"
        step = "Mend what the reason names, and run again. No limit or baseline can excuse this."
    return Finding(f"No result for {evidence.wording.topic}: {cause}.", "", step)


def search_finding(status: str, examples: int) -> Finding:
    """Of a search for a counterexample."""
    if status == "pass":
        return Finding(f"None of the {examples:,} cases that were tried breaks the test.")
    if status == "fail":
        return Finding(
            "A search found a case that breaks the test. It does not show how common that is.",
            next_step="Read the case. To learn how often it happens, use min_pass_rate.",
        )
    return Finding(
        "No result for the search: the model's replies could not be used.",
        next_step="Check that the test reaches the real model, and that it answers.",
    )


def trend_of(requirement: Requirement, verdict: Verdict, baseline: Snapshot) -> Trend | None:
    """The clearest change since the baseline: a worsening, or else an improvement."""
    if verdict.status == "invalid":
        return None
    names = [name for name in verdict._parts if name != FACTS]
    changes = changes_since(_oriented(requirement), names, baseline, requirement.confidence)
    if not changes:
        return None
    worse = [name for name, change in changes.items() if change.low > 0]
    better = [name for name, change in changes.items() if change.high < 0]
    if not (worse or better):
        return Trend(direction="unchanged", sentence="There is no clear change since the baseline.")
    # A slice only repeats a part that has moved too.
    name = max(worse or better, key=lambda n: (n in requirement.parts, abs(changes[n].value)))
    reading = reading_of(requirement, name)
    opening = f"For {reading.label}, the" if reading.label else "The"
    sentence = f"{opening} result is {reading.change(changes[name])}."
    return Trend(direction="worse" if worse else "better", sentence=sentence)


def _oriented(requirement: Requirement) -> Evidence:
    """Where ``measure`` only assumed an ideal, it is the limit that says which way is worse."""
    evidence, limit = requirement.evidence, requirement.limit
    if requirement.bounds_bias and evidence.worse != "unknown":
        return evidence
    if limit.form.absolute:
        return replace(evidence, ideal=-limit.form.sign * limit.form.shift, worse="away")
    return replace(evidence, worse="higher" if limit.form.sign == limit.direction else "lower")
