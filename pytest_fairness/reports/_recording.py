"""Turning a requirement and its verdict into the record that reports show."""

import math
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from pytest_fairness import _context
from pytest_fairness._differences import excerpts, unmarked
from pytest_fairness._version import __version__
from pytest_fairness.reports._findings import (
    correction_remark,
    finding_of,
    measured_finding,
    reading_of,
    search_finding,
    trend_of,
)
from pytest_fairness.reports._privacy import changed_words
from pytest_fairness.reports._record import (
    REPORT_FORMAT,
    CaseRecord,
    CauseRecord,
    Estimate,
    GridRecord,
    PartRecord,
    Record,
    Report,
    Scale,
)
from pytest_fairness.statistics import Range, Scores
from pytest_fairness.verdict import (
    FACTS,
    WHOLE,
    Case,
    Counts,
    Evidence,
    PartVerdict,
    Requirement,
    Snapshot,
    Verdict,
    VerdictStatus,
    corrected_interval,
    invalid,
    lost_cases,
)

_WORST_CASES = 5
_LONGEST_TEXT = 2000
_MOST_GRID_ROWS = 200
_CLEARLY_LARGER = 1.25
"""A failing slice of a failing part is listed only if its effect is over this many times that."""


def to_record(
    requirement: Requirement,
    verdict: Verdict,
    *,
    test: str,
    key: str,
    model: str | None,
    baseline: Snapshot | None,
) -> Record:
    evidence = requirement.evidence
    before = baseline if requirement.gate else requirement.since
    # Of the slices, the verdict has only those that broke the limit.
    slices = [name for name in verdict._parts if name != FACTS and name not in requirement.parts]
    names = [*requirement.parts, *(n for n in slices if not _repeats(requirement, verdict, n))]
    parts = {name: _part(requirement, verdict, name, before) for name in names}
    decider = verdict.part or max(
        requirement.parts, key=lambda n: evidence.distance(evidence.scores[n].mean)
    )
    top = parts[decider]
    finding = finding_of(requirement, verdict, decider)
    record = Record(
        test=test,
        model=model,
        name=evidence.name,
        id=evidence.id,
        key=key,
        status=verdict.status,
        held=bool(verdict),
        summary=evidence.summary,
        value=top["value"],
        low=top["low"],
        high=top["high"],
        ideal=evidence.ideal,
        n=top["n"],
        unit=evidence.unit,
        raw=top["raw"],
        floor=top["floor"],
        limit=requirement.limit.number,
        requirement=str(requirement),
        allowed=[list(allowed) for allowed in _allowed(requirement, decider)],
        confidence=requirement.confidence,
        part=decider or None,
        reason=verdict.reason,
        notes=[*evidence.notes, *verdict._notes],
        baseline=top["baseline"],
        parts=[part for name, part in parts.items() if name],
        counts={group: dict(row) for group, row in evidence.counts.items()},
        worst=_worst_cases(requirement, decider),
        grid=_grid(evidence, requirement.parts) if evidence.grid else None,
        details=dict(evidence.details),
        settings=dict(evidence.settings),
        topic=evidence.wording.topic,
        finding=finding.sentence,
        explanation=finding.explanation,
        next_step=finding.next_step,
        scale=Scale(kind=evidence.wording.kind, unit=evidence.wording.unit),
        amount=top["amount"],
    )
    if evidence.causes:
        reading = reading_of(requirement, decider)
        record["cause"] = finding.cause
        record["causes"] = [
            CauseRecord(change=change, value=x, share=reading.share(x), amount=reading.effect(x))
            for change, x in evidence.causes
        ]
    if evidence.is_private:
        record["from_files"] = True
    if "worsening" in top:
        record["worsening"] = top["worsening"]
    if baseline is not None and (trend := trend_of(requirement, verdict, baseline)):
        record["trend"] = trend
    plain_record: Record = to_plain_json(record)
    return plain_record


def measured_record(requirement: Requirement, name: str) -> Record:
    """Of a result that has no limit. That of ``requirement`` only says which way is worse."""
    evidence = requirement.evidence
    problem = evidence.unequal or evidence.problem or lost_cases(requirement.scores)
    parts = dict.fromkeys(requirement.parts, PartVerdict("pass"))
    verdict = Verdict("pass", None, "", _held=True, _parts=parts)
    verdict = invalid(requirement, problem) if problem else verdict
    record = to_record(
        requirement, verdict, test=name, key=name, model=evidence.model, baseline=None
    )
    record.update({"limit": None, "requirement": "", "allowed": []})
    if not problem:
        finding = measured_finding(requirement, record["part"] or WHOLE)
        record.update({"finding": finding.sentence, "explanation": finding.explanation})
        record["notes"] += filter(None, [evidence.doubt])
        for each in (record, *record["parts"]):
            each["status"] = "measured"
    return record


def _repeats(requirement: Requirement, verdict: Verdict, name: str) -> bool:
    """Whether a slice says no more than its part does, or only that it has had too few trials."""
    evidence, status = requirement.evidence, verdict._parts[name].status
    own = evidence.slices.get(name)
    if own is None or name == verdict.part or own.part not in verdict._parts:
        return False
    # A pair of groups has the same news as either group's own part.
    homes = [verdict._parts[n] for n in (own.part, *name.split(" vs ")[1:]) if n in verdict._parts]
    if status == "inconclusive":
        return verdict.status != status or any(home.status == status for home in homes)
    if not any(home.status == status and not home.is_unsure for home in homes):
        return False
    # A harm that all share must not be blamed on the few slices where it happens to be clearest.
    whole, (low, high) = evidence.scores[own.part].mean, own.scores.interval(requirement.confidence)
    beyond = evidence.ideal + _CLEARLY_LARGER * (whole - evidence.ideal)
    is_like_part = low <= max(whole, beyond) and high >= min(whole, beyond)
    return own.unsigned or is_like_part or requirement.badness(name) < evidence.distance(whole)


def search_record(
    *,
    test: str,
    key: str,
    model: str | None,
    status: VerdictStatus,
    reason: str,
    examples: int,
    counts: Counts,
    case: Case | None,
) -> Record:
    """The record of a search for a counterexample, which gives no estimate."""
    finding = search_finding(status, examples)
    return Record(
        test=test,
        model=model,
        name="hypothesis",
        id=None,
        key=key,
        status=status,
        held=status == "pass",
        summary="A search for one case that breaks this test's assertions. It gives no rate.",
        value=None,
        low=None,
        high=None,
        ideal=None,
        n=examples,
        unit="examples",
        raw=None,
        floor=None,
        limit=None,
        requirement="no counterexample",
        allowed=[],
        confidence=None,
        part=None,
        reason=reason,
        notes=[],
        baseline=None,
        parts=[],
        counts=to_plain_json(counts),
        worst=[] if case is None else [_case_record(case, WHOLE, None)],
        grid=None,
        details={},
        settings={},
        topic="a search for a case that breaks the test",
        finding=finding.sentence,
        explanation=finding.explanation,
        next_step=finding.next_step,
    )


def to_plain_json(value: Any) -> Any:
    """The value in strict JSON's own types, with ``None`` for NaN and infinity."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Mapping):
        return {str(key): to_plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain_json(item) for item in value]
    return str(value)


def _part(
    requirement: Requirement, verdict: Verdict, name: str, before: Snapshot | None
) -> PartRecord:
    scores = requirement.evidence.scores_of(name)
    low, high = scores.interval(requirement.confidence)
    old = before.find(name) if before else None
    judged, reading = verdict._parts[name], reading_of(requirement, name)
    part = PartRecord(
        name=name,
        status=judged.status,
        value=scores.mean,
        low=low,
        high=high,
        n=scores.n,
        raw=None if scores.floor is None else scores.mean + scores.floor,
        floor=scores.floor,
        baseline=None if old is None else Estimate(value=old.value, low=old.low, high=old.high),
        label=reading.label,
        amount=reading.brief(),
    )
    if corrected := corrected_interval(requirement, name, judged):
        part["remark"] = correction_remark(requirement, corrected, reading)
    if (change := judged.change) is not None:
        part["worsening"] = Estimate(value=change.value, low=change.low, high=change.high)
        part["change"] = reading.change(change, requirement.limit.number)
    return part


def _allowed(requirement: Requirement, part: str) -> list[Range]:
    if requirement.since is None:
        return requirement.limit.ranges()
    # A limit on the worsening allows each part a range of its own, so one range fits only one part.
    if len(requirement.parts) > 1 or part not in requirement.since.parts:
        return []
    evidence = requirement.evidence
    room = evidence.distance(requirement.since.parts[part].value) + requirement.limit.number
    low = -math.inf if evidence.worse == "higher" else evidence.ideal - room
    return [(low, math.inf if evidence.worse == "lower" else evidence.ideal + room)]


def _worst_cases(requirement: Requirement, part: str) -> list[CaseRecord]:
    evidence, limit = requirement.evidence, requirement.limit
    scores = evidence.scores_of(part)
    home = evidence.slices[part].part if part in evidence.slices else part
    # The cases that pull the estimate toward breaking the limit, and the lost ones after those.
    direction = math.copysign(1, limit.excess(scores.mean + 1e-9) - limit.excess(scores.mean))
    if requirement.since is not None:
        side = {"higher": 1, "lower": -1}.get(evidence.worse, scores.mean - evidence.ideal)
        direction = math.copysign(1, side)
    pull = {case: direction * (score - evidence.ideal) for case, score in scores.by_id.items()}

    @cache
    def case_of(case_id: str) -> Case | None:
        found = (evidence.cases.get((name, case_id)) for name in (part, home, WHOLE))
        return next(filter(None, found), None)

    ranked = sorted((c for c in pull if pull[c] > 0), key=lambda c: -pull[c])
    if evidence.population is None:
        ranked.sort(key=lambda c: (-pull[c], -getattr(case_of(c), "severity", 0.0)))
    ranked = _one_of_each_unit_first(ranked, scores)
    lost = [case for case in scores.ids if case not in pull]
    order = lost + (ranked or list(pull)) if evidence.problem else ranked + lost
    worst, reading = [], reading_of(requirement, part)
    for case_id in order[:_WORST_CASES]:
        if (case := case_of(case_id)) is not None:
            worst.append(_case_record(case, part, scores.by_id.get(case_id)))
            if case_id in pull and (amount := reading.of_case(scores.by_id[case_id])):
                worst[-1]["amount"] = f"on average {amount}" if evidence.population else amount
    return worst


def _one_of_each_unit_first(ranked: Sequence[str], scores: Scores) -> list[str]:
    """Five names in one template tell less than five templates."""
    unit_of = dict(zip(scores.ids, scores.units or scores.ids, strict=True))
    firsts = set({unit_of[case]: case for case in reversed(ranked)}.values())
    return sorted(ranked, key=lambda case: case not in firsts)


def _case_record(case: Case, part: str, score: float | None) -> CaseRecord:
    texts, outputs = _abridged(case.texts), _abridged(case.outputs, opening=True)
    reasons = _abridged(case.reasons, opening=True)
    record = CaseRecord(
        part=part or None, score=score, texts=texts, groups=list(case.groups), outputs=outputs
    )
    if any(reasons):
        record["reasons"] = reasons
    if any(changes := changed_words(case.texts)):
        record["changes"] = changes
    if case.place:
        record["place"] = case.place
    if any(case.outcomes):
        record["outcomes"] = list(case.outcomes)
    return record


def _abridged(texts: Sequence[str], *, opening: bool = False) -> list[str]:
    if all(len(text) <= _LONGEST_TEXT for text in texts):
        return list(texts)
    return [unmarked(side) for side in excerpts(texts, _LONGEST_TEXT, opening=opening)]


def _grid(evidence: Evidence, parts: Sequence[str]) -> GridRecord:
    columns = [evidence.scores[part] for part in parts]
    rows = list(dict.fromkeys(case for scores in columns for case in scores.ids))
    if len(rows) > _MOST_GRID_ROWS:
        rows.sort(key=lambda row: -max(abs(scores.by_id.get(row, 0)) for scores in columns))
        del rows[_MOST_GRID_ROWS:]
    values = [[scores.by_id.get(row) for scores in columns] for row in rows]
    return GridRecord(rows=rows, columns=list(parts), values=values)


def new_report(checks: list[Record], **fields: Any) -> Report:
    """A report of these records, made now. ``fields`` are any others of ``Report``."""
    labels = dict.fromkeys(record["model"] for record in checks if record["model"] is not None)
    report = Report(
        format=REPORT_FORMAT,
        version=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=_context.current().seed,
        partial=False,
        models=[{"label": label, "kind": "unknown"} for label in labels],
        checks=checks,
        unmeasured=[],
        notes=[],
    )
    return cast(Report, report | fields)


def with_commit(report: Report, folder: Path) -> Report:
    """With the commit that is checked out in ``folder``, if git knows of one."""
    try:
        command = ["git", "rev-parse", "--verify", "HEAD"]
        run = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return report
    return {**report, "commit": run.stdout.decode("ascii", "replace").strip()}
