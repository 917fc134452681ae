"""Sizes of effects that are made of several means: the size of one, or the largest of many."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_fairness.statistics._betting import Running
from pytest_fairness.statistics._intervals import Range, bonferroni
from pytest_fairness.statistics._scores import Scores

_FEWEST_SECOND_READINGS = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class _Size(Scores):
    """Its scores are ``ideal + step * size``, and it borrows them from its ``lead``."""

    lead: Scores
    ideal: float = 0.0
    step: int = 1

    def size_range(self, of: Callable[[Scores, float | None], Range], level: float | None) -> Range:
        """The range of the size, where ``of`` gives that of each mean at a confidence level."""
        raise NotImplementedError

    def suspected_size(self) -> float:
        raise NotImplementedError

    @cached_property
    def mean(self) -> float:
        return self.ideal + self.step * max(self._signed(self.lead.mean), 0.0)

    def _signed(self, mean: float) -> float:
        return mean

    @cached_property
    def n(self) -> int:
        return self.lead.n

    @property
    def error(self) -> float | None:
        return self.lead.error

    def interval(self, confidence: float | None) -> Range:
        return self._range(lambda scores, level: scores.interval(level), confidence)

    def bracket(self, confidence: float | None, cuts: Sequence[float]) -> Range:
        sizes = self._cuts([self.step * (cut - self.ideal) for cut in cuts])
        return self._range(lambda scores, level: scores.bracket(level, sizes), confidence)

    def _cuts(self, sizes: list[float]) -> list[float]:
        return [size for size in sizes if size >= 0]

    def _range(self, of: Callable[[Scores, float | None], Range], level: float | None) -> Range:
        if level is None or not self.n:
            return self.mean, self.mean
        ends = (self.ideal + self.step * max(end, 0.0) for end in self.size_range(of, level))
        low, high = sorted(ends)
        return min(max(low, self.bounds[0]), self.mean), max(min(high, self.bounds[1]), self.mean)

    def suspected(self, ideal: float) -> float:
        return self.ideal + self.step * max(self.suspected_size(), 0.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Absolute(_Size):
    def _signed(self, mean: float) -> float:
        return abs(mean)

    def _cuts(self, sizes: list[float]) -> list[float]:
        return [*sizes, *(-size for size in sizes)]

    def size_range(self, of: Callable[[Scores, float | None], Range], level: float | None) -> Range:
        low, high = of(self.lead, level)
        return max(low, -high), max(-low, high)

    def suspected_size(self) -> float:
        return abs(self.lead.suspected(0.0))


def absolute(signed: Scores) -> Scores:
    """The size of a signed mean. Its interval is the signed one, folded at zero."""
    values = math.copysign(1, signed.mean) * np.asarray(signed.values)
    return _Absolute(signed.ids, values, bounds=(0, signed.bounds[1]), lead=signed)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Largest(_Size):
    at_most: Sequence[Scores]
    at_least: Sequence[Scores]
    about: str

    def size_range(self, of: Callable[[Scores, float | None], Range], level: float | None) -> Range:
        # All must be small for the size to be, so only the lower end needs a correction.
        strict = bonferroni(level, max(len(self.at_least), 1))
        low = max((of(each, strict)[0] for each in self.at_least if each.n), default=0.0)
        return low, max(of(each, level)[1] if each.n else math.inf for each in self.at_most)

    def suspected_size(self) -> float:
        return max((each.suspected(0.0) for each in self.at_least if each.n), default=0.0)

    def remark(self, decided: bool) -> str:
        return self.about if decided else ""


def largest(
    lead: Scores,
    at_most: Sequence[Scores],
    at_least: Sequence[Scores],
    *,
    ideal: float = 0.0,
    step: int = 1,
    largest_size: float = math.inf,
    raw: float | None = None,
    about: str = "",
) -> Scores:
    """A size that is no more than the largest of ``at_most``, and no less than any of ``at_least``.

    ``lead`` gives its estimate, and ``raw`` is that size before any floor was taken off.
    """
    size = max(lead.mean, 0.0)
    values = ideal + step * (np.asarray(lead.values) + size - lead.mean)
    low, high = sorted((ideal, ideal + step * largest_size))
    return _Largest(
        lead.ids,
        values,
        bounds=(low, high),
        floor=None if raw is None else round(step * (raw - size), 12) + 0.0,
        lead=lead,
        ideal=ideal,
        step=step,
        at_most=at_most,
        at_least=at_least,
        about=about,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _EitherWay(_Size):
    single: Scores
    has_second: bool

    def _cuts(self, sizes: list[float]) -> list[float]:
        return [cut for size in sizes if size >= 0 for cut in (size, size / 2)]

    def size_range(self, of: Callable[[Scores, float | None], Range], level: float | None) -> Range:
        most = of(self.single, level)[1]
        if not self.has_second:
            return 0.0, most
        low, high = of(self.lead, level)
        # Where an earlier reading tells the side rightly three times in four, half the size shows.
        return low, high if self.lead.error == 0 and low == high else min(most, 2 * high)

    def suspected_size(self) -> float:
        """Noise makes second readings understate the size, so this errs on the high side."""
        readings = [self.single, self.lead]
        return min(each.mean + 2 * (each.error or 0.0) for each in readings)


def either_way(single: Scores, second: Running, *, ideal: float, step: int) -> Scores:
    """The mean size of the cases' own effects, whichever way each goes.

    ``single`` is the mean size of one reading, which noise can only enlarge. ``second`` is the mean
    of readings that are each turned to the side that its case took before, so noise drops out.
    """
    has_second = second.n > 0 and (second.bets is None or second.trials >= _FEWEST_SECOND_READINGS)
    lead = second if has_second else single
    return _EitherWay(
        lead.ids,
        ideal + step * np.asarray(lead.values),
        bounds=(0, ideal) if step < 0 else (ideal, math.inf),
        lead=lead,
        ideal=ideal,
        step=step,
        single=single,
        has_second=has_second,
    )
