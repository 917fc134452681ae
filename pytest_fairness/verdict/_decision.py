"""The one way to a verdict: judge what is in hand, and ask for more until it is clear."""

import math
from collections.abc import Callable
from dataclasses import replace

from pytest_fairness import _context
from pytest_fairness.statistics import MIN_UNITS, Scores
from pytest_fairness.verdict import _guards
from pytest_fairness.verdict._evidence import Effort, Evidence, Source
from pytest_fairness.verdict._gate import (
    AIMED_ERRORS,
    Judged,
    against_earlier,
    against_entry,
    imprecise,
    size_to_see,
)
from pytest_fairness.verdict._rules import (
    FACTS,
    PartVerdict,
    Requirement,
    Verdict,
    against_limit,
    format_estimate,
    invalid,
    worst_of,
)

MOST_REQUESTS = 1_000_000
"""The largest budget."""
_HOPELESS = 100_000
_MOST_REPEATS = 50


def decide(source: Source, scale: float, state: Callable[[Evidence], Requirement]) -> Requirement:
    """The requirement on as many rounds as its verdict takes. ``state`` puts it on any evidence."""
    __tracebackhide__ = True
    rounds = source.rounds(scale)
    while not _context.current().planning:
        requirement = replace(state(rounds.evidence), is_final=False)
        everything = set(requirement.parts)
        if requirement.confidence is None:
            wanted = set() if rounds.is_usual else everything
        elif isinstance(judged := _judge(requirement), str):
            wanted = everything if rounds.may_recover else set()
        elif breach := _breach(requirement, judged):
            if rounds.may_recover and verdict_of(state(rounds.finish())).status == "invalid":
                wanted = everything
            else:
                source.keep(evidence := rounds.finish(*breach))
                return replace(state(evidence), is_final=False)
        elif not (wanted := _open_parts(requirement, judged)):
            is_sound = rounds.covers and not (
                rounds.may_recover and _is_doubted(state(rounds.finish()))
            )
            wanted = set() if is_sound else everything
        if not wanted or not rounds.advance(wanted):
            break
    source.keep(evidence := rounds.finish())
    return state(evidence)


def measure_precisely(source: Source, size: float) -> Evidence:
    """Enough rounds to see a later change of ``size``, as far as the budget goes."""
    rounds = source.rounds(size)
    while not _context.current().planning:
        evidence = rounds.evidence
        wanted = imprecise(evidence, evidence.scores, size, AIMED_ERRORS)
        if evidence.is_early or not rounds.covers:
            wanted = list(evidence.scores)
        if (
            not wanted
            or (evidence.problem and not rounds.may_recover)
            or not rounds.advance(wanted)
        ):
            break
    return rounds.finish()


def _breach(requirement: Requirement, judged: Judged) -> list[str]:
    """The part whose failure ends the rounds, if one does."""
    name, gate = worst_of(judged.parts), requirement.gate
    is_waiting = gate is not None and (gate.is_recording or requirement.evidence.is_early)
    is_final = judged.parts[name].cause == "losses" or not is_waiting
    return [name] if judged.parts[name].status == "fail" and is_final else []


def _open_parts(requirement: Requirement, judged: Judged) -> set[str]:
    evidence, gate, parts = requirement.evidence, requirement.gate, judged.parts
    failed = {name for name, part in parts.items() if part.status == "fail"}
    names = {
        name
        for name, part in parts.items()
        if part.is_open and not (part.is_slice and evidence.all_slices[name].part in failed)
    }
    if gate is not None and evidence.is_early and (gate.is_recording or failed):
        return set(requirement.parts)
    if gate is not None and gate.is_recording:
        alone = [
            name
            for name in failed - {*requirement.parts}
            if evidence.all_slices[name].part not in failed
        ]
        size = size_to_see(requirement)
        names.update(imprecise(evidence, [*requirement.parts, *alone], size, AIMED_ERRORS))
    return names


def _is_doubted(requirement: Requirement) -> bool:
    verdict = verdict_of(requirement)
    return verdict.status == "invalid" or (FACTS in verdict._parts and not verdict)


def _judge(requirement: Requirement) -> Judged | str:
    """The status of each part, or why there is no real measurement to judge."""
    evidence, gate = requirement.evidence, requirement.gate
    if evidence.unequal and requirement.bounds_bias:
        lost = PartVerdict("fail", reason=evidence.unequal, cause="losses")
        return Judged(dict.fromkeys(requirement.parts, lost))
    if problem := evidence.problem or _guards.lost_cases(requirement.scores):
        return problem
    if requirement.since is not None:
        if gate is not None and (gate.is_recording or evidence.is_early):
            waiting = PartVerdict(
                "inconclusive", reason="It has no entry yet.", is_open=evidence.is_early
            )
            return Judged(dict.fromkeys(requirement.parts, waiting))
        return against_earlier(requirement, requirement.since)
    if gate is None or gate.entry is None or gate.is_recording or evidence.is_early:
        return Judged(against_limit(requirement))
    return against_entry(requirement, gate, gate.entry)


def verdict_of(requirement: Requirement) -> Verdict:
    """The verdict on the evidence in hand."""
    if isinstance(judged := _judge(requirement), str):
        return invalid(requirement, judged)
    parts = {n: p for n, p in judged.parts.items() if not (p.is_slice and p.status == "pass")}
    name = worst_of(parts)
    part = parts[name]
    if part.status != "fail" and requirement.evidence.doubt:
        return replace(invalid(requirement, requirement.evidence.doubt), _notes=judged.notes)
    is_named = name not in ("", FACTS) and part.cause not in ("losses", "no_entry")
    return Verdict(
        part.status,
        name if is_named else None,
        "" if part.status == "pass" else _reason(requirement, name, part),
        _held=part.status in ("pass", "known"),
        _parts=parts,
        _notes=judged.notes,
    )


def _reason(requirement: Requirement, name: str, part: PartVerdict) -> str:
    pieces = [part.reason]
    if not part.reason:
        scores, limit = requirement.evidence.scores_of(name), requirement.limit
        estimate = format_estimate(scores.mean, scores.interval(requirement.confidence))
        opening = f"{name or requirement.evidence.name} is {estimate}"
        if part.status == "fail":
            pieces = [f"{opening}, which breaks {limit}.", scores.remark(decided=True)]
        else:
            pieces = [f"{opening}, too uncertain to decide {limit}."]
    if part.is_slice and part.status == "fail":
        pieces.append("It is a slice of the data, which a mean must not hide.")
    if part.status == "inconclusive":
        pieces.append(what_would_decide(requirement, name, part))
    return " ".join(filter(None, [*pieces, part.remark]))


def what_would_decide(requirement: Requirement, name: str, part: PartVerdict) -> str:
    """The budget, or else the cases, names or samples, that an inconclusive part lacks."""
    if name == FACTS or part.cause == "unpaired" or (requirement.since and not part.change):
        return ""
    evidence, limit = requirement.evidence, requirement.limit
    scores, effort = evidence.scores_of(name), evidence.effort
    if part.change is not None:
        excess, ends = limit.excess(part.change.value), [limit.excess(x) for x in part.change[1:]]
    else:
        level = requirement.confidence if part.excess < 0 else requirement.strict(name)
        excess, ends = part.excess, list(limit.excess_over(scores.interval(level)))
    reach = ends[1] if excess < 0 else ends[0]
    slack = evidence.all_slices[name].slack if part.is_slice else None
    if slack and 1 < slack < math.inf and excess < requirement.room / 2:
        more = (slack - 1) * requirement.room  # A slice need only be shown to be within its slack.
        end = limit.excess_over(scores.interval(requirement.confidence))[1]
        excess, reach = excess - more, end - more
    if effort is not None and effort.can_grow:
        # The estimate is uncertain too, so allow for a truth that is nearer to the limit.
        room = abs(requirement.room)
        distance = max(0.6 * min(abs(excess), room), 0.2 * room)
        margin = min(abs(reach - excess), 10 * room) if scores.n else 0.0
        return budget_advice(effort, (margin / distance) ** 2 if distance else math.inf)
    whole = evidence.all_slices[name].part if part.is_slice else name
    if part.change is None and evidence.repeatable and _is_mostly_sampling(evidence, whole):
        # Such a budget is spent at once, and has to settle the other parts too.
        factor = (
            ((reach - excess) / (0.4 * requirement.room)) ** 2 if requirement.room else math.inf
        )
        return budget_advice(Effort(evidence.repeatable, evidence.repeatable), factor)
    remark = scores.remark(decided=False) if scores.n >= MIN_UNITS else ""
    return remark or _more_data(scores, excess, reach, evidence, name)


def _is_mostly_sampling(evidence: Evidence, part: str) -> bool:
    """Whether the model's sampling could explain a part's spread, which is itself uncertain."""
    scores = evidence.parts[part]
    return scores.n >= MIN_UNITS and 3 * evidence.sampling_variance[part] > scores.spread.se**2


def budget_advice(effort: Effort, factor: float, purpose: str = "decide it") -> str:
    """``factor`` is how many times the requests would do on average."""
    needed = max(effort.budget, effort.requests) * max(1.5 * factor, 3.0)
    if not needed < MOST_REQUESTS:
        return f"No practical budget would {purpose}. Reduce the noise, or widen the limit."
    budget = int(float(f"{needed:.2g}"))
    return (
        f"A budget of {budget:,} requests should {purpose}, and this one was {effort.budget:,}. "
        f"Set it with @pytest.mark.fairness(budget={budget})."
    )


def _more_data(scores: Scores, excess: float, reach: float, evidence: Evidence, part: str) -> str:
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
