"""The result of a check, and the comparisons that state requirements on it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import FrozenInstanceError, replace
from functools import partial
from numbers import Real
from types import MappingProxyType
from typing import Any, NoReturn, Protocol, TypeAlias, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.statistics import Scores
from pytest_fairness.verdict._evidence import WHOLE, Evidence
from pytest_fairness.verdict._limit import Form, Limit, Operator
from pytest_fairness.verdict._regression import judge_worsening
from pytest_fairness.verdict._snapshot import Snapshot
from pytest_fairness.verdict._verdict import (
    Requirement,
    Verdict,
    format_estimate,
    invalid,
    verdict_of,
)

PENDING = Snapshot({}, "", {})
"""Stands in a requirement for the baseline's entry, which only the running test can look up."""

Judging: TypeAlias = Callable[["Measurement", float | None], tuple[Requirement, Verdict]]
"""States a requirement on a measurement at some confidence, and judges it."""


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
        return self._measurement._decide(partial(_judge_limit, limit))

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
        if "_evidence" not in vars(measurement):
            return repr(measurement)
        name = str(self._form).replace("x", measurement.name)
        part = measurement._worst_name
        where = f" at {part}" if part else ""
        value, interval = measurement._worst.mean, measurement._interval
        estimate = format_estimate(self._form(value), self._form.span(interval))
        return f"<{name} = {estimate}{where}, n={measurement.n}>"


class _Derived(Comparable):
    def __init__(self, measurement: "Measurement", form: Form) -> None:
        vars(self).update(_measurement=measurement, _form=form)


class Measurement(Comparable):
    """One metric with its confidence interval. Checks and `measure` return these.

    Compare it with a number to state a requirement, as in `m < 0.1` or `abs(m - 0.5) <= 0.1`. The
    comparison gives a `Verdict`, and the running test fails unless the requirement holds for every
    part. `m["gender=female"]` picks one part.
    """

    _evidence: Evidence
    _parts: tuple[str, ...]
    _is_part: bool
    _worst_name: str
    _worst: Scores
    _interval: tuple[float, float]

    def __init__(self, _evidence: Evidence, _part: str | None = None) -> None:
        if not _evidence.scores:
            _evidence = replace(_evidence, parts={WHOLE: Scores((), ())})
        if _part is None:
            note_made([_evidence])
        scores = _evidence.scores
        if _part is None and WHOLE in scores:
            _part = WHOLE
        parts = tuple(scores) if _part is None else (_part,)
        worst = max(parts, key=lambda name: _evidence.distance(scores[name].mean))
        vars(self).update(
            _measurement=self,
            _form=Form(),
            _evidence=_evidence,
            _parts=parts,
            _is_part=bool(_part),
            _worst_name=worst,
            _worst=scores[worst],
            _interval=scores[worst].interval(_context.current().confidence),
        )

    @property
    def name(self) -> str:
        """The metric's name, as reports and baselines show it."""
        return self._evidence.name

    @property
    def ideal(self) -> float:
        """The value that a model without this bias would have."""
        return float(self._evidence.ideal)

    @property
    def n(self) -> int:
        """The number of independent units behind `value`, such as templates or documents."""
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
        return {name: Measurement(self._evidence, name) for name in self._part_names()}

    def _part_names(self) -> list[str]:
        return [] if self._is_part else [name for name in self._evidence.parts if name]

    def __getitem__(self, part: str) -> "Measurement":
        names = self._part_names()
        if part in names:
            return Measurement(self._evidence, part)
        for name in names:
            if sorted(name.split(",")) == sorted(map(str.strip, str(part).split(","))):
                return Measurement(self._evidence, name)
        raise KeyError(f"{self.name} has no part {part!r}. It has: {', '.join(names) or 'none'}.")

    def __iter__(self) -> NoReturn:
        raise TypeError("To go through the parts of a measurement, use m.parts.items().")

    def no_worse_than(self, old: "Measurement | Baseline", *, tolerance: float) -> Verdict:
        """Require that no part has moved away from `ideal` by more than `tolerance`.

        The two results are compared case by case. The requirement holds if the upper end of the
        interval of the worsening is within the tolerance.

        Args:
            old: The `fairness_baseline` fixture, or another measurement of the same cases.
            tolerance: How much worse a part may be, in the metric's own units. It is 0 or more.
        """
        __tracebackhide__ = True
        if _number(tolerance, "the tolerance") < 0:
            raise InputError(f"Got tolerance={tolerance!r}; it cannot be negative.")
        if not isinstance(old, Measurement | Baseline):
            raise TypeError(f"Got {old!r}; pass a Measurement, or the fairness_baseline fixture.")
        limit = Limit(Form(), "<=", float(tolerance))
        return self._decide(
            partial(_judge_change, limit, old._in_full() if isinstance(old, Measurement) else old)
        )

    def _in_full(self) -> "Measurement":
        """This with all the data that it can have."""
        return self

    def _decide(self, verdict_of: Judging) -> Verdict:
        __tracebackhide__ = True
        return settle(*verdict_of(self, _context.current().confidence))

    def _requirement(self, limit: Limit, confidence: float | None) -> Requirement:
        return Requirement(self._evidence, self._parts, limit, confidence, whole=not self._is_part)


def _judge_limit(
    limit: Limit, new: Measurement, confidence: float | None
) -> tuple[Requirement, Verdict]:
    requirement = new._requirement(limit, confidence)
    return requirement, verdict_of(requirement)


def _judge_change(
    limit: Limit, old: Measurement | Baseline, new: Measurement, confidence: float | None
) -> tuple[Requirement, Verdict]:
    # A rate that has fallen to all zeros no longer looks like one, so the old side counts too.
    if any(isinstance(m, Measurement) and m._evidence.worse == "unknown" for m in (new, old)):
        raise InputError(
            f"It is not known whether a higher {new.name} is better or worse. "
            "Pass ideal=0 or ideal=1 to measure()."
        )
    requirement = new._requirement(limit, confidence)
    if isinstance(old, Baseline):
        requirement = replace(requirement, since=PENDING)
        return requirement, invalid(requirement, "No test is running.")
    note_read(old)
    if old.ideal != new.ideal:
        raise InputError(
            f"{new.name} and {old.name} have different ideals: compare like with like."
        )
    before = Snapshot.of(old._evidence, confidence)
    missing = [] if new._is_part else [part for part in old._parts if part not in new._parts]
    if len(new._parts) == len(old._parts) == 1:
        before = replace(before, parts={new._parts[0]: before.parts[old._parts[0]]})
        missing = []
    if new._evidence.looks is not None:
        before = before.on_remaining_cases(new._evidence)
    requirement = replace(requirement, since=before)
    if problem := old._evidence.problem:
        verdict = invalid(requirement, f"The earlier measurement is invalid. {problem}")
    elif missing:
        reason = f"Only the earlier measurement has {missing[0] or 'an overall value'}."
        verdict = invalid(requirement, reason)
    else:
        verdict = judge_worsening(requirement, before)
        if verdict.status not in ("fail", "invalid") and (doubt := old._evidence.doubt):
            verdict = invalid(requirement, f"The earlier measurement is invalid. {doubt}")
    return requirement, verdict


@runtime_checkable
class VerdictObserver(Protocol):
    def settle(self, requirement: Requirement, verdict: Verdict) -> Verdict:
        """Take note of a requirement's verdict, and return the verdict that stands."""


def settle(requirement: Requirement, verdict: Verdict) -> Verdict:
    __tracebackhide__ = True
    observer = _context.current().observer
    return (
        observer.settle(requirement, verdict) if isinstance(observer, VerdictObserver) else verdict
    )


@runtime_checkable
class MeasurementObserver(Protocol):
    def made(self, results: list[Evidence]) -> None:
        """Take note of a new measurement, or of the several that one check returns together."""

    def read(self, evidence: Evidence, *, estimate: bool) -> None:
        """Take note that the estimate, or something else, was read from a measurement."""


def note_made(results: list[Evidence]) -> None:
    if isinstance(observer := _context.current().observer, MeasurementObserver):
        observer.made(results)


def note_read(measurement: Measurement, *, estimate: bool = False) -> None:
    if isinstance(observer := _context.current().observer, MeasurementObserver):
        observer.read(measurement._evidence, estimate=estimate)
