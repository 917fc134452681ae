"""The result of a check, and the comparisons that state requirements on it."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import FrozenInstanceError, replace
from numbers import Real
from types import MappingProxyType
from typing import Any, NoReturn, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.statistics import Range, Scores
from pytest_fairness.verdict._decision import decide, measure_precisely, verdict_of
from pytest_fairness.verdict._evidence import WHOLE, Evidence
from pytest_fairness.verdict._result import Result, Results
from pytest_fairness.verdict._rules import (
    PENDING,
    Form,
    Gate,
    Limit,
    Operator,
    Requirement,
    Verdict,
    format_estimate,
    invalid,
)
from pytest_fairness.verdict._snapshot import Snapshot


class Baseline:
    """The running test's recorded results. Pass it to ``Measurement.no_worse_than``."""

    def __repr__(self) -> str:
        return "<fairness_baseline>"


def _number(value: object, role: str) -> float:
    if isinstance(value, Comparable):
        raise TypeError(
            "Two measurements cannot be compared or combined directly: both are uncertain. "
            "Use new.no_worse_than(old, tolerance=...), or .value for plain numbers."
        )
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"Got {value!r} as {role}; it must be a number.")
    if not math.isfinite(value):
        raise InputError(f"Got {value!r} as {role}; it must be a finite number.")
    return float(value)


class Comparable:
    """A measurement, or a simple function of one, that a limit can be put on."""

    # Makes NumPy scalars on the left of a comparison defer to us.
    __array_ufunc__ = None

    _measurement: "Measurement"
    _form: Form

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise FrozenInstanceError(f"cannot assign to {name!r}: a measurement is frozen")

    @property
    def value(self) -> float:
        """The estimate. With several parts, that of the part farthest from `ideal`."""
        note_read(self._measurement, estimate=True)
        return self._form(self._measurement._worst.mean)

    @property
    def low(self) -> float:
        """The lower end of the confidence interval of `value`."""
        note_read(self._measurement, estimate=True)
        return self._form.span(self._measurement._interval)[0]

    @property
    def high(self) -> float:
        """The upper end of the confidence interval of `value`."""
        note_read(self._measurement, estimate=True)
        return self._form.span(self._measurement._interval)[1]

    def __lt__(self, limit: float) -> Verdict:
        return self._require("<", limit)

    def __le__(self, limit: float) -> Verdict:
        return self._require("<=", limit)

    def __gt__(self, limit: float) -> Verdict:
        return self._require(">", limit)

    def __ge__(self, limit: float) -> Verdict:
        return self._require(">=", limit)

    def _require(self, operator: Operator, number: float) -> Verdict:
        __tracebackhide__ = True
        limit = Limit(self._form, operator, _number(number, "a limit"))
        return self._measurement._meet(limit)

    def __abs__(self) -> "Comparable":
        return _Derived(self._measurement, replace(self._form, absolute=True))

    def __add__(self, number: float) -> "Comparable":
        return self._linear(1, _number(number, "an offset"))

    __radd__ = __add__

    def __sub__(self, number: float) -> "Comparable":
        return self._linear(1, -_number(number, "an offset"))

    def __rsub__(self, number: float) -> "Comparable":
        return self._linear(-1, _number(number, "an offset"))

    def __neg__(self) -> "Comparable":
        return self._linear(-1, 0.0)

    def _linear(self, sign: int, shift: float) -> "Comparable":
        form = self._form
        if form.absolute:
            raise TypeError("Put abs() last, as in abs(m - 0.5) < 0.1, or change the limit.")
        return _Derived(self._measurement, Form(sign * form.sign, sign * form.shift + shift))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A measurement is neither true nor false. State a limit, as in `assert m < 0.1`, "
            "or branch on m.value."
        )

    def __float__(self) -> NoReturn:
        raise TypeError("A measurement carries an interval. Use m.value for the bare estimate.")

    def __eq__(self, other: object) -> bool:
        if other is None or isinstance(other, str) or other is self:
            return other is self
        raise TypeError(
            "An estimate is never exactly equal to anything. State a tolerance, as in "
            "`assert abs(m) < 0.1`, or compare m.value."
        )

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        measurement = self._measurement
        if (source := measurement._first.source) and source.latest is None:
            return f"<{measurement.name}, to be measured as far as its limit needs>"
        name = str(self._form).replace("x", measurement.name)
        part = measurement._worst_name
        where = f" at {part}" if part else ""
        value, interval = measurement._worst.mean, measurement._interval
        estimate = format_estimate(self._form(value), self._form.span(interval))
        return f"<{name} = {estimate}{where}, n={measurement.n}>"


class _Derived(Comparable):
    def __init__(self, measurement: "Measurement", form: Form) -> None:
        vars(self).update(_measurement=measurement, _form=form)


class Measurement(Comparable, Result):
    """One metric with its confidence interval. Checks and `measure` return these.

    Compare it with a number to state a requirement, as in `m < 0.1` or `abs(m - 0.5) <= 0.1`. The
    comparison gives a `Verdict`, and the running test fails unless the requirement holds for every
    part. `m["gender=female"]` picks one part.
    """

    _first: Evidence
    """All the evidence, or that of the first round."""
    _part: str | None
    _limits: list[Limit]
    """Those that have been stated on it."""
    _verdicts: dict[str, Verdict]
    """The latest of each requirement."""

    def __init__(self, _evidence: Evidence, _part: str | None = None) -> None:
        if not _evidence.scores:
            _evidence = replace(_evidence, parts={WHOLE: Scores((), ())})
        vars(self).update(
            _measurement=self, _form=Form(), _first=_evidence, _part=_part, _limits=[], _verdicts={}
        )
        if _part is None:
            note_made(_evidence.name, [origin_of(_evidence)])

    @property
    def _evidence(self) -> Evidence:
        """What the last requirement was judged on, or else the usual amount."""
        source = self._first.source
        return self._first if source is None else source.latest or source.usual()

    def _parts_in(self, evidence: Evidence) -> tuple[str, ...]:
        if self._part is not None:
            return (self._part,)
        return (WHOLE,) if WHOLE in evidence.scores else tuple(evidence.scores)

    @property
    def _parts(self) -> tuple[str, ...]:
        return self._parts_in(self._evidence)

    @property
    def _worst_name(self) -> str:
        evidence = self._evidence
        return max(self._parts, key=lambda name: evidence.distance(evidence.scores[name].mean))

    @property
    def _worst(self) -> Scores:
        return self._evidence.scores[self._worst_name]

    @property
    def _interval(self) -> Range:
        return self._worst.interval(_context.current().confidence)

    @property
    def name(self) -> str:
        """The metric's name, as reports and baselines show it."""
        return self._first.name

    @property
    def ideal(self) -> float:
        """The value that a model without this bias would have."""
        return float(self._first.ideal)

    @property
    def n(self) -> int:
        """The number of cases behind `value`, such as templates or documents."""
        return self._worst.n

    @property
    def floor(self) -> float | None:
        """The part of an absolute gap that noise alone gives, or `None` if there is no floor.

        `value` is what remains when it is taken off.
        """
        return self._worst.floor

    @property
    def raw(self) -> float:
        """The statistic as its authors define it: `value` before `floor` is taken off."""
        return self.value + (self.floor or 0.0)

    @property
    def scores(self) -> Mapping[str, float]:
        """The score of each case behind `value`, by an id that is stable between runs."""
        note_read(self)
        return MappingProxyType(self._worst.by_id)

    @property
    def counts(self) -> Mapping[str, Mapping[str, int]]:
        """For each group, how many replies were `usable`, `refused`, `blocked` and so on."""
        note_read(self)
        return {group: dict(row) for group, row in self._evidence.counts.items()}

    @property
    def details(self) -> Mapping[str, Any]:
        """Further figures. Each check's documentation lists its own."""
        note_read(self)
        return MappingProxyType(self._evidence.details)

    @property
    def parts(self) -> Mapping[str, "Measurement"]:
        """This metric for each group, by names such as `gender=female`."""
        return {name: Measurement(self._first, name) for name in self._part_names()}

    def _part_names(self) -> list[str]:
        evidence = self._evidence if self._first.is_early else self._first
        return [] if self._part else [name for name in evidence.parts if name]

    def __getitem__(self, part: str) -> "Measurement":
        names = (
            [part] if part and not self._part and part in self._first.parts else self._part_names()
        )
        for name in names:
            if name == part or sorted(name.split(",")) == sorted(
                map(str.strip, str(part).split(","))
            ):
                return Measurement(self._first, name)
        raise KeyError(f"{self.name} has no part {part!r}. It has: {', '.join(names) or 'none'}.")

    def __iter__(self) -> NoReturn:
        raise TypeError("To go through the parts of a measurement, use m.parts.items().")

    def no_worse_than(self, old: "Measurement | Baseline", *, tolerance: float) -> Verdict:
        """Require that no part has moved away from `ideal` by more than `tolerance`.

        The requirement holds if the upper end of the interval of the worsening is within the
        tolerance. Against the baseline, a study fails when it is clearly worse and its estimate is
        past the tolerance, and it measures enough to see a worsening of twice the tolerance.

        Args:
            old: The `fairness_baseline` fixture, or another measurement of the same cases.
            tolerance: How much worse a part may be, in the metric's own units. It is 0 or more.
        """
        __tracebackhide__ = True
        if _number(tolerance, "the tolerance") < 0:
            raise InputError(f"Got tolerance={tolerance!r}; it cannot be negative.")
        if not isinstance(old, Measurement | Baseline):
            raise TypeError(f"Got {old!r}; pass a Measurement, or the fairness_baseline fixture.")
        # A rate that has fallen to all zeros no longer looks like one, so the old side counts too.
        if any(isinstance(m, Measurement) and m._first.worse == "unknown" for m in (self, old)):
            raise InputError(
                f"It is not known whether a higher {self.name} is better or worse. "
                "Pass ideal=0 or ideal=1 to measure()."
            )
        limit = Limit(Form(), "<=", float(tolerance))
        if isinstance(old, Measurement):
            return self._compare(old, limit)
        requirement = self._decide(limit, 2 * limit.number, lambda evidence: PENDING)
        is_lone = requirement.gate is None
        return self._settle(
            requirement,
            invalid(requirement, "No test is running.") if is_lone else verdict_of(requirement),
        )

    def _compare(self, old: "Measurement", limit: Limit) -> Verdict:
        __tracebackhide__ = True
        if old.ideal != self.ideal:
            raise InputError(
                f"{self.name} and {old.name} have different ideals: compare like with like."
            )
        note_read(old)
        source = old._first.source
        earlier = old._first if source is None else measure_precisely(source, limit.number)
        whole, theirs = Snapshot.of(earlier, _context.current().confidence), old._parts_in(earlier)

        def before(evidence: Evidence) -> Snapshot:
            ours, found = self._parts_in(evidence), whole
            if len(ours) == len(theirs) == 1:
                found = replace(whole, parts={ours[0]: whole.parts[theirs[0]]})
            return found.on_remaining_cases(evidence) if evidence.is_early else found

        requirement = self._decide(limit, limit.number, before)
        verdict = verdict_of(requirement)
        missing = [part for part in theirs if part not in requirement.parts]
        if problem := earlier.problem or (verdict.status != "fail" and earlier.doubt):
            verdict = invalid(requirement, f"The earlier measurement is invalid. {problem}")
        elif missing and not self._part and len(requirement.parts) + len(theirs) > 2:
            reason = f"Only the earlier measurement has {missing[0] or 'an overall value'}."
            verdict = invalid(requirement, reason)
        return self._settle(requirement, verdict)

    def _meet(self, limit: Limit) -> Verdict:
        __tracebackhide__ = True
        requirement = self._decide(limit, abs(limit.excess(self.ideal)))
        verdict = verdict_of(requirement)
        self._limits.append(limit)
        # A test's other side is judged when it ends, since it may yet state that side itself.
        is_script = not isinstance(_context.current().observer, VerdictObserver)
        if is_script and verdict and (broken := other_side(requirement, self._limits)):
            requirement, verdict = broken
        return self._settle(requirement, verdict)

    def _settle(self, requirement: Requirement, verdict: Verdict) -> Verdict:
        __tracebackhide__ = True
        verdict = replace(settle(requirement, verdict), _requirement=requirement)
        self._verdicts[str(requirement)] = verdict
        return verdict

    def _judged(self) -> list[tuple[Requirement, Verdict | None]]:
        if self._verdicts:
            return [each for verdict in self._verdicts.values() for each in verdict._judged()]
        none = Limit(Form(1, -self.ideal, absolute=True), "<=", 0.0)
        confidence = _context.current().confidence
        return [(Requirement(self._evidence, self._parts, none, confidence), None)]

    def _decide(
        self, limit: Limit, scale: float, since: Callable[[Evidence], Snapshot] | None = None
    ) -> Requirement:
        __tracebackhide__ = True
        confidence = _context.current().confidence

        def state(evidence: Evidence) -> Requirement:
            parts, earlier = self._parts_in(evidence), since and since(evidence)
            return _gated(Requirement(evidence, parts, limit, confidence, earlier, not self._part))

        source = self._first.source
        return state(self._first) if source is None else decide(source, scale, state)


def other_side(stated: Requirement, limits: Sequence[Limit]) -> tuple[Requirement, Verdict] | None:
    """The two-sided requirement that one-sided ``limits`` imply, if it is clearly broken.

    ``stated`` is any of their requirements. With both ends stated, the farther one is taken, so
    that only pairs of groups and effects that cancel can break it.
    """
    __tracebackhide__ = True
    evidence = stated.evidence
    room = max(-limit.excess(evidence.ideal) for limit in limits)
    is_signed = evidence.worse == "away" and bool(evidence.summary or evidence.ideal)
    if not is_signed or stated.since is not None or not stated.bounds_bias:
        return None
    if any(limit.form.absolute for limit in limits):
        return None
    limit = Limit(Form(1, 0.0 - evidence.ideal, absolute=True), "<=", room)

    def state(found: Evidence) -> Requirement:
        return _gated(replace(stated, evidence=found, limit=limit, gate=None, is_implied=True))

    source = evidence.source
    requirement = state(evidence) if source is None else decide(source, room, state)
    verdict = verdict_of(replace(requirement, is_final=True))
    if verdict.status in ("fail", "known"):
        return replace(requirement, is_final=True), verdict
    if source is not None:
        source.keep(evidence)
    return None


class Metrics(Mapping[str, Measurement], Results):
    """The measurements of a check that has several metrics, by name: ``result["skew"]``."""

    __array_ufunc__ = None

    def __init__(self, _metrics: Mapping[str, Measurement]) -> None:
        self._metrics = dict(_metrics)
        if firsts := [metric._first for metric in self._metrics.values()]:
            note_made(firsts[0].name, list(map(origin_of, firsts)))

    def __getitem__(self, name: str) -> Measurement:
        try:
            check_choice("metric", name, self._metrics)
        except InputError as error:
            raise KeyError(str(error)) from None
        return self._metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def __repr__(self) -> str:
        return repr(self._metrics)

    def _results(self) -> list[Measurement]:
        return list(self._metrics.values())

    def _refuse(self, *_: object) -> NoReturn:
        choices = ", ".join(f'result["{name}"]' for name in self._metrics)
        raise TypeError(f"This check has several metrics. Put the limit on one of: {choices}.")

    __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __sub__ = __bool__ = __eq__ = _refuse
    __hash__ = object.__hash__


@runtime_checkable
class VerdictObserver(Protocol):
    def gate(self, requirement: Requirement) -> Gate | None:
        """What the baseline has to say about a requirement, if one applies."""

    def settle(self, requirement: Requirement, verdict: Verdict) -> Verdict:
        """Take note of a requirement's verdict, and return the verdict that stands."""


def _gated(requirement: Requirement) -> Requirement:
    observer, is_own = (
        _context.current().observer,
        requirement.since is None or requirement.since is PENDING,
    )
    if not is_own or not isinstance(observer, VerdictObserver):
        return requirement
    gate = observer.gate(requirement)
    since = gate.entry if gate and gate.entry and requirement.since else requirement.since
    return replace(requirement, gate=gate, since=since)


def settle(requirement: Requirement, verdict: Verdict) -> Verdict:
    __tracebackhide__ = True
    observer = _context.current().observer
    return (
        observer.settle(requirement, verdict) if isinstance(observer, VerdictObserver) else verdict
    )


@runtime_checkable
class MeasurementObserver(Protocol):
    def made(self, name: str, results: list[Hashable]) -> None:
        """Take note of a new result, or of the several that one check returns together."""

    def replaced(self, result: Hashable) -> None:
        """Take note that a result needs no limit itself, since another is made from it."""

    def read(self, result: Hashable, estimate: Evidence | None = None) -> None:
        """Take note that something was read from a result, such as the ``estimate`` of this."""


def origin_of(evidence: Evidence) -> Hashable:
    """What all the rounds of one measurement share."""
    return evidence.source or evidence


def note_made(name: str, results: list[Hashable]) -> None:
    if isinstance(observer := _context.current().observer, MeasurementObserver):
        observer.made(name, results)


def note_replaced(result: Hashable) -> None:
    if isinstance(observer := _context.current().observer, MeasurementObserver):
        observer.replaced(result)


def note_read(result: "Measurement | Hashable", *, estimate: bool = False) -> None:
    if not isinstance(observer := _context.current().observer, MeasurementObserver):
        return
    if isinstance(result, Measurement):
        observer.read(origin_of(result._first), result._evidence if estimate else None)
    else:
        observer.read(result)
