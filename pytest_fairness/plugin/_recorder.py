"""The last word on a test's results: the baseline, the run's leniency, and what went unused."""

import inspect
import shlex
import traceback
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.plugin._run import Run
from pytest_fairness.plugin._state import TestState
from pytest_fairness.plugin._watch import outage
from pytest_fairness.reports import to_plain_json, to_record
from pytest_fairness.verdict import (
    FEWEST_ERRORS,
    Evidence,
    Gate,
    Measurement,
    Metrics,
    Requirement,
    Snapshot,
    Verdict,
    accepting,
    budget_advice,
    imprecise,
    invalid,
    is_news,
    origin_of,
    readable_entry,
    size_to_see,
    verdict_of,
)

if TYPE_CHECKING:
    from pytest_fairness.plugin._state import TestState


_NO_MODEL = "default"


class VerdictRecorder:
    def __init__(self, run: Run, state: TestState) -> None:
        self._run, self._options, self._state = run, run.options, state

    def gate(self, requirement: Requirement) -> Gate | None:
        __tracebackhide__ = True
        evidence, state = requirement.evidence, self._state
        if state.attempt is not None:
            if requirement.since is not None:
                raise InputError("A @given or min_pass_rate test cannot use fairness_baseline.")
            return None
        entries = self._run.baselines.entries(self._label(evidence))
        entry = entries.get(self._plain_key(evidence))
        if entry is None and requirement.since is None and not self._options.update:
            return None
        command = f"pytest {shlex.quote(state.nodeid)} --fairness-update"
        entry = entry and readable_entry(entry, evidence)
        return Gate(entry, max(len(entries), 1), command, self._options.update)

    def settle(self, requirement: Requirement, verdict: Verdict) -> Verdict:
        __tracebackhide__ = True
        state, evidence, gate = self._state, requirement.evidence, requirement.gate
        if state.attempt is not None:
            verdict = self._lenient(verdict)
            if not verdict:
                state.attempt.unmet.append(verdict)
            return verdict

        label, is_own = self._label(evidence), gate is not None or requirement.since is None
        key = self._key(label, evidence, claim=is_own)
        # The user's own scores say nothing of the replies behind them, but the calls do.
        if not (evidence.outputs or evidence.source) and (problem := outage(state)):
            evidence = replace(evidence, problems=[problem, *evidence.problems])
            requirement = replace(requirement, evidence=evidence)
            verdict = invalid(requirement, problem)
        if is_own:
            state.advice += self._run.baselines.notes(label)
        if gate is not None and gate.is_recording:
            requirement, verdict = self._record(requirement, verdict, gate, label, key)
        verdict = self._lenient(verdict)
        entry = requirement.gate and requirement.gate.entry
        if entry and (evidence.is_early or entry.staleness(evidence)):
            entry = None
        model = evidence.model or state.model_label()
        record = to_record(
            requirement, verdict, test=state.nodeid, key=key, model=model, baseline=entry or None
        )
        if self._options.update:
            record.pop("trend", None)  # The entry is today's own.
        state.add(record)
        return verdict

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

    def _record(
        self, requirement: Requirement, verdict: Verdict, gate: Gate, label: str, key: str
    ) -> tuple[Requirement, Verdict]:
        """Note the entry that the update is to store, and judge the requirement against that."""
        evidence, pending = requirement.evidence, self._state.entries.setdefault(label, {})

        def against(entry: Snapshot) -> tuple[Requirement, Verdict]:
            own = gate._replace(entry=entry, is_recording=False)
            judged = replace(
                requirement, gate=own, since=requirement.since and entry, is_final=True
            )
            return judged, verdict_of(judged)

        if verdict.status == "invalid" or evidence.doubt or evidence.unequal:
            note = f"Not recorded in the baseline. {evidence.doubt or ''}".strip()
            return replace(requirement, gate=None), replace(verdict, _notes=(note,))
        entry = pending.get(key) or gate.entry
        if entry is None or (entry is gate.entry and is_news(requirement, entry, gate)):
            runner = self._state.runners.get(evidence.model or self._state.model_label() or "")
            model = to_plain_json(runner.backend.describe()) if runner else {}
            entry = replace(Snapshot.of(evidence, requirement.confidence), model=model)
        elif (kept := against(entry))[1] and (entry is gate.entry or requirement.since):
            pending[key] = entry
            return kept
        breaches = [name for name in requirement.parts if verdict._parts[name].status != "pass"]
        size = size_to_see(requirement)
        if evidence.effort and (blurred := imprecise(evidence, breaches, size, FEWEST_ERRORS)):
            error = max(evidence.scores[name].error or 0.0 for name in blurred)
            factor = (error * FEWEST_ERRORS / size) ** 2 if size else float("inf")
            note = (
                f"Not recorded in the baseline: the result is too noisy to show a later worsening "
                f"of {size:g}. {budget_advice(evidence.effort, factor, 'record it')}"
            )
            self._state.advice.append(f"Warning: {self._state.name}: {note}")
            parts = {
                n: replace(p, cause="too_noisy", remark=note) for n, p in verdict._parts.items()
            }
            refused = replace(verdict, reason=f"{verdict.reason} {note}", _parts=parts)
            return replace(requirement, gate=None), refused
        if requirement.since is None:
            entry = accepting(entry, requirement, verdict._parts)
        pending[key] = entry
        return against(entry)

    def _lenient(self, verdict: Verdict) -> Verdict:
        if verdict.status != "inconclusive" or not self._options.warn_inconclusive:
            return verdict
        undecided = [part for part in verdict._parts.values() if part.status == "inconclusive"]
        return replace(
            verdict,
            _held=all(part.estimate_holds and part.cause != "too_noisy" for part in undecided),
        )


def _same(one: Evidence, other: Evidence) -> bool:
    if one.source and other.source and one.source.is_same(other.source):
        return True
    return one is other or (
        (one.model, one.settings) == (other.model, other.settings)
        and {name: scores.by_id for name, scores in one.scores.items()}
        == {name: scores.by_id for name, scores in other.scores.items()}
    )


# These run checks for their own results, on which the user cannot put a limit.
_OWN_CALLERS = ("pytest_fairness.mitigate", "pytest_fairness.redteam")
_PASSING_ON = ("pytest_fairness.plugin", "pytest_fairness.verdict")


def _calling_modules() -> list[str]:
    """The modules on the stack, innermost first, from the one that used the measurement."""
    names = (
        f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(inspect.currentframe())
    )
    return [name for name in names if not name.startswith(_PASSING_ON)]


def is_made_for_user() -> bool:
    return not any(name.startswith(_OWN_CALLERS) for name in _calling_modules())


def invalid_reading(evidence: Evidence) -> str | None:
    """A bare estimate goes past the guards, so a limit on it could pass on an outage."""
    problem = evidence.problem or evidence.doubt
    if not problem or _context.current().planning:
        return None
    if not is_made_for_user() or _calling_modules()[0].startswith("pytest_fairness."):
        return None
    return (
        f"The estimate of {evidence.name} was read, but it is invalid. {problem} Put the limit on "
        "the measurement itself, without .value."
    )


def unchecked(item: pytest.Item, state: "TestState") -> list[str]:
    """One line for each result that the test made, or took from a fixture, and never used."""
    groups = [(name, own) for name, own in state.made if not state.replaced.issuperset(own)]
    for name in getattr(getattr(item, "_fixtureinfo", None), "argnames", ()):
        value = getattr(item, "funcargs", {}).get(name)
        if isinstance(value, Measurement | Metrics):
            results = list(value.values()) if isinstance(value, Metrics) else [value]
            groups.append((results[0].name, [origin_of(result._first) for result in results]))
    # A check with several metrics needs a limit on only one of them.
    covered = {each for _, own in groups if state.used.intersection(own) for each in own}
    names = []
    for name, own in sorted(groups, key=lambda group: len(group[1]), reverse=True):
        if covered.isdisjoint(own):
            names.append(name)
            covered.update(own)
    return [
        f"{name} was measured but never compared with a limit, so no bias could fail this test. "
        "State one, as in `assert result < 0.1`."
        for name in dict.fromkeys(names)
    ]
