"""The last word on a test's requirements: the baseline, the run's leniency, and the record."""

from dataclasses import replace

from pytest_fairness._errors import InputError
from pytest_fairness.plugin._run import Run
from pytest_fairness.plugin._state import TestState
from pytest_fairness.plugin._watch import outage
from pytest_fairness.verdict import (
    PENDING,
    Evidence,
    Requirement,
    Snapshot,
    Verdict,
    acceptance,
    apply_baseline,
    invalid,
    judge_against_baseline,
    judge_by_first_rules,
    readable_entry,
    to_plain_json,
    to_record,
)

_NO_MODEL = "default"


class VerdictRecorder:
    def __init__(self, run: Run, state: TestState) -> None:
        self._run, self._options, self._state = run, run.options, state

    def settle(self, requirement: Requirement, verdict: Verdict) -> Verdict:
        __tracebackhide__ = True
        state, evidence = self._state, requirement.evidence
        if state.attempt is not None:
            if requirement.since is PENDING:
                raise InputError("A @given or min_pass_rate test cannot use fairness_baseline.")
            verdict = self._lenient(verdict)
            if not verdict:
                state.attempt.unmet.append(verdict)
            return verdict

        # The user's own scores say nothing of the replies behind them, but the calls do.
        if not evidence.outputs and (problem := outage(state)):
            evidence = replace(evidence, problems=[problem, *evidence.problems])
            verdict = invalid(requirement, problem)
        label = self._label(evidence)
        against_baseline = requirement.since is None or requirement.since is PENDING
        key = self._key(label, requirement.evidence, claim=against_baseline)
        requirement = replace(requirement, evidence=evidence)
        entry = None
        if against_baseline:
            entry = self._entry(label, key, evidence)
            state.advice += self._run.baselines.notes(label)
            requirement, verdict = self._with_baseline(requirement, verdict, label, key, entry)
        verdict = self._lenient(verdict)
        model = evidence.model or state.model_label()
        if entry is not None and (
            entry.staleness(evidence) or entry.rules != requirement.evidence.rules
        ):
            entry = None
        record = to_record(
            requirement, verdict, test=state.nodeid, key=key, model=model, baseline=entry
        )
        if self._options.update:
            record.pop("trend", None)  # The entry is today's own.
        state.add(record)
        return verdict

    def preview(self, requirement: Requirement, verdict: Verdict) -> Verdict | None:
        """What ``settle`` would make of an early look, or ``None`` if it needs a larger one."""
        evidence = requirement.evidence
        if requirement.since is not None and requirement.since is not PENDING:
            return verdict
        if self._options.update:
            return None  # An estimate at an early stop is biased, so all the data are recorded.
        label, key = self._label(evidence), self._plain_key(evidence)
        entry = self._entry(label, key, evidence)
        if entry is not None and entry.staleness(evidence):
            return None
        return self._with_baseline(requirement, verdict, label, key, entry)[1]

    def _entry(self, label: str, key: str, evidence: Evidence) -> Snapshot | None:
        entry = self._run.baselines.entries(label).get(key)
        return entry and readable_entry(entry, evidence)

    def _label(self, evidence: Evidence) -> str:
        if self._options.baseline:
            # All models then share one file, and so one set of keys.
            return self._options.baseline.name
        return self._state.label or evidence.model or self._state.model_label() or _NO_MODEL

    def _plain_key(self, evidence: Evidence) -> str:
        suffix = "" if evidence.id is None else f"[{evidence.id}]"
        return f"{self._state.name}::{evidence.name}{suffix}"

    def _key(self, label: str, evidence: Evidence, *, claim: bool) -> str:
        __tracebackhide__ = True
        key = self._plain_key(evidence)
        if not claim:
            return key
        seen = self._state.measured.setdefault((label, key), [])
        if not any(_same(evidence, other) for other in seen):
            seen.append(evidence)
        number = next(n for n, other in enumerate(seen, 1) if _same(evidence, other))
        if number == 1:
            return key
        if self._options.update or self._run.baselines.entries(label):
            self._state.entries.get(label, {}).pop(key, None)
            raise InputError(
                f"This test makes two different measurements named {evidence.name}, and a baseline "
                'could not tell them apart. Give each its own id, as in id="loans".'
            )
        return f"{key}#{number}"

    def _with_baseline(
        self,
        requirement: Requirement,
        verdict: Verdict,
        label: str,
        key: str,
        entry: Snapshot | None,
    ) -> tuple[Requirement, Verdict]:
        evidence = requirement.evidence
        regression_test = requirement.since is PENDING
        if self._options.update:
            runner = self._state.runners.get(evidence.model or self._state.model_label() or "")
            entry = self._state.entries.get(label, {}).get(key) or replace(
                Snapshot.of(evidence, requirement.confidence),
                model=to_plain_json(runner.backend.describe()) if runner else {},
            )
        if entry is not None and entry.rules < evidence.rules and not entry.staleness(evidence):
            if regression_test:
                requirement = replace(requirement, since=entry)
            return judge_by_first_rules(requirement, verdict, entry)
        if regression_test:
            verdict = judge_against_baseline(requirement, entry)
            if entry is not None and not entry.staleness(evidence):
                requirement = replace(requirement, since=entry)
        if entry is None:
            return requirement, verdict
        if self._options.update:
            if verdict.status == "invalid" or evidence.doubt:
                note = f"Not recorded in the baseline. {evidence.doubt or ''}".strip()
                return requirement, replace(verdict, _notes=(note,))
            if not regression_test:
                accepted = acceptance(requirement, verdict)
                entry = replace(entry, accepted=(*entry.accepted, accepted))
            self._state.entries.setdefault(label, {})[key] = entry
        if not regression_test:
            verdict = apply_baseline(requirement, verdict, entry)
        return requirement, verdict

    def _lenient(self, verdict: Verdict) -> Verdict:
        if verdict.status != "inconclusive" or not self._options.warn_inconclusive:
            return verdict
        undecided = [part for part in verdict._parts.values() if part.status == "inconclusive"]
        return replace(verdict, _held=all(part.estimate_holds for part in undecided))


def _same(one: Evidence, other: Evidence) -> bool:
    if one.looks is not None and one.looks is other.looks:
        return True
    return one is other or (
        (one.model, one.settings) == (other.model, other.settings)
        and {name: scores.by_id for name, scores in one.scores.items()}
        == {name: scores.by_id for name, scores in other.scores.items()}
    )
