"""A measurement under a budget, which takes as many looks as each requirement on it needs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness.statistics import MIN_UNITS
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._looks import Look, Looks, look_confidence
from pytest_fairness.verdict._measurement import Judging, Measurement, note_read, settle
from pytest_fairness.verdict._verdict import Requirement, Verdict

_FEWEST_TO_PASS = 60
"""So many units show a kind of case that is one in twenty, with a chance of 95%."""
_SIZES = ("samples", "names")
"""Settings that a later look raises, and that do not change what is measured."""


@runtime_checkable
class LookObserver(Protocol):
    def preview(self, requirement: Requirement, verdict: Verdict) -> Verdict | None:
        """The verdict after the baseline, with nothing recorded. ``None`` asks for more data."""


class SequentialMeasurement(Measurement):
    """Its figures are those of the look that last decided, or else of the default size."""

    _looks: Looks[Any]
    _read: Callable[[Any], Measurement]
    _part: str | None
    _first: Measurement
    _found: dict[int, Measurement]

    def __init__(
        self, _looks: Looks[Any], _read: Callable[[Any], Measurement], _part: str | None = None
    ) -> None:
        first = _read(_looks.first().result)
        vars(self).update(_looks=_looks, _read=_read, _part=_part, _first=first, _found={1: first})
        vars(self).update(_measurement=self, _form=first._form)

    def _each(self) -> Iterator[tuple[int, Look[Any]]]:
        """Each look, with this measurement read from it."""
        for number, look in self._looks:
            if number not in self._found:
                self._found[number] = self._read(look.result)
            note_read(self._found[number])
            yield number, look

    def __getattr__(self, name: str) -> Any:
        if name not in ("_evidence", "_parts", "_is_part", "_worst_name", "_worst", "_interval"):
            raise AttributeError(name)
        for taken in self._each():
            if taken[1].complete:
                break
        self._adopt(self._chosen(*taken))
        return vars(self)[name]

    def _adopt(self, measurement: Measurement) -> None:
        vars(self).update(vars(measurement), _measurement=self)

    @property
    def name(self) -> str:
        return self._first.name

    @property
    def ideal(self) -> float:
        return self._first.ideal

    def __getitem__(self, part: str) -> Measurement:
        if self._part is not None or not _has_part(self._first, part):
            super().__getitem__(part)  # Raises, unless only the first look lacks the part.
        return SequentialMeasurement(self._looks, self._read, part)

    @property
    def parts(self) -> Mapping[str, Measurement]:
        whole = SequentialMeasurement(self._looks, self._read, self._part)
        return {name: self[name] for name in whole._part_names()}

    def __repr__(self) -> str:
        if "_evidence" in vars(self):
            return super().__repr__()
        return f"<{self.name}, to be measured within a budget of {self._looks.budget}>"

    def _in_full(self) -> Measurement:
        *_, last = self._each()
        return self._chosen(*last)

    def _decide(self, judge: Judging) -> Verdict:
        __tracebackhide__ = True
        confidence = _context.current().confidence
        for number, look in self._each():
            if self._part is not None and not _has_part(self._found[number], self._part):
                continue
            chosen = self._chosen(number, look)
            requirement, verdict = judge(chosen, look_confidence(confidence, number, is_last=False))
            if self._looks.stops_early and _is_clear(requirement, verdict, look.complete):
                break
        else:
            chosen = self._chosen(number, look)
            requirement, verdict = judge(chosen, look_confidence(confidence, number, is_last=True))
        self._adopt(chosen)
        return settle(requirement, verdict)

    def _chosen(self, number: int, look: Look[Any]) -> Measurement:
        """One look's measurement, or its part, saying what it cost."""
        evidence, budget = self._found[number]._evidence, self._looks.budget
        note = f"Spent {look.spent:,} of a budget of {budget:,} requests, at look {number}."
        if not self._looks.stops_early:
            note = f"This check cannot stop early, so it was made in full: {look.spent:,} requests."
        usual = self._first._evidence.settings
        evidence = replace(
            evidence,
            notes=[*evidence.notes, note],
            details={**evidence.details, "requests": look.spent},
            settings={
                key: usual.get(key, value) if key in _SIZES else value
                for key, value in evidence.settings.items()
            },
            looks=self._looks,
        )
        chosen = Measurement(evidence)
        note_read(chosen)
        return chosen if self._part is None else chosen[self._part]


def _has_part(measurement: Measurement, part: str) -> bool:
    try:
        measurement[part]
    except KeyError:
        return False
    return True


def _is_clear(requirement: Requirement, verdict: Verdict, complete: bool) -> bool:
    """Whether to stop. A small sample may fail a test, but no guard or slice is skipped to pass."""
    evidence = requirement.evidence
    if verdict.status == "invalid" and not any(row["usable"] for row in evidence.counts.values()):
        return True
    if requirement.confidence is None:
        return complete  # A fixed list of cases is no sample, so all of it counts.
    observer = _context.current().observer
    seen = observer.preview(requirement, verdict) if isinstance(observer, LookObserver) else verdict
    if seen is None:
        return False
    if seen.status in ("invalid", "fail"):
        # The guards are set for whole samples. In a small one they may be set off by chance.
        return complete or seen.status == "fail"
    if any(part.is_open for part in seen._parts.values()):
        return False
    return complete or not _may_hide_something(requirement, seen)


def _may_hide_something(requirement: Requirement, verdict: Verdict) -> bool:
    evidence: Evidence = requirement.evidence
    if min(scores.n for scores in requirement.scores.values()) < _FEWEST_TO_PASS:
        return True
    if any(sum(row.values()) > row["usable"] for row in evidence.counts.values()):
        return True
    if not requirement.whole:
        return False
    thin = [*(each.scores for each in evidence.slices.values()), *evidence.parts.values()]
    if any(scores.n < MIN_UNITS for scores in thin):
        return True
    return requirement.since is None and any(
        requirement.limit.excess(scores.mean) > 0 and name not in verdict._parts
        for name, scores in requirement.slices.items()
    )
