"""Rounds for a measurement whose interval is across its cases: ever larger samples of them."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from pytest_fairness._errors import OverBudgetError
from pytest_fairness.statistics import MIN_UNITS, at_any_size
from pytest_fairness.verdict._evidence import Effort, Evidence, Slice, Source
from pytest_fairness.verdict._measurement import note_replaced

Results: TypeAlias = Mapping[str | None, Evidence]
"""A check's metrics by name, or its only one under ``None``."""

_FIRST_SIZE = 16
_LEAST_GROWTH = 1.2


class _Sample(NamedTuple):
    size: int | None
    results: Results
    spent: int


class Samples:
    """One check at sizes that double, and that depend on costs alone and never on results.

    ``run`` gives its results at a size, with any further options, and ``spent`` the requests so
    far. ``most`` is the user's own ``sample``. ``grown`` gives the options for more replies.
    """

    def __init__(
        self,
        run: Callable[..., Results],
        spent: Callable[[], int],
        budget: int,
        most: int | None = None,
        stops_early: bool = True,
        grown: Callable[[Results, int], Mapping[str, Any]] = lambda results, times: {},
    ) -> None:
        __tracebackhide__ = True
        self._run, self._spent, self._most, self._grown = run, spent, most, grown
        self.budget, self.stops_early = budget, stops_early
        self.taken: list[_Sample] = []
        self.last: int | None = None if stops_early else 0
        """The place of the largest sample, once it is known. Its own interval then holds."""
        self._is_whole, self._has_grown = not stops_early, not stops_early
        size = min(_FIRST_SIZE, most or _FIRST_SIZE) if stops_early else most
        while not self.taken:
            try:
                self._take(size)
            except OverBudgetError as error:
                size = min((size or 0) - 1, (size or 0) * budget // error.needed)
                if size < MIN_UNITS:
                    raise
        self.names = list(self.taken[0].results)
        self._sources = {name: _Metric(self, name) for name in self.names}

    def first(self, name: str | None) -> Evidence:
        return self._sources[name].rounds(0.0).evidence

    def _take(self, size: int | None, *more: Mapping[str, Any]) -> None:
        __tracebackhide__ = True
        results = self._run(size, *more)
        for evidence in results.values():
            note_replaced(evidence)
        self.taken.append(_Sample(size, results, self._spent()))

    def extend(self) -> None:
        """Take the next sample, or find that the last one is the largest."""
        __tracebackhide__ = True
        size, _, spent = self.taken[-1]
        growth = min(2.0, self.budget / max(spent, 1))
        self._is_whole = size is None or size == self._most
        if size is not None and not self._is_whole and growth >= _LEAST_GROWTH:
            try:
                self._take(min(math.floor(size * growth), self._most or 2 * size))
            except OverBudgetError:
                pass
            else:
                if self.taken[-1].spent > spent:
                    return
                self._is_whole = bool(self.taken.pop())
        self.last = len(self.taken) - 1

    def grow(self) -> None:
        """After all the cases, once: as many replies to each as the budget allows."""
        __tracebackhide__ = True
        size, results, spent = self.taken[-1]
        times = self.budget // max(spent, 1)
        if self._is_whole and not self._has_grown and times > 1 and self._grown(results, times):
            self._take(size, self._grown(results, times))
        self._has_grown = True

    def can_grow(self) -> bool:
        return self.stops_early and (
            not self._is_whole or bool(self._grown(self.taken[0].results, 2))
        )


@dataclass(eq=False)
class _Metric(Source):
    samples: Samples
    name: str | None

    def rounds(self, scale: float) -> "_Walk":
        return _Walk(self, scale, is_early=self.samples.stops_early)


@dataclass
class _Walk:
    source: _Metric
    scale: float
    is_early: bool
    place: int = 0
    covers = True

    @property
    def evidence(self) -> Evidence:
        samples = self.source.samples
        _, results, spent = samples.taken[self.place]
        found, usual = results[self.source.name], samples.taken[0].results[self.source.name]
        note = f"Spent {spent:,} of a budget of {samples.budget:,} requests."
        if not samples.stops_early:
            note = f"This check cannot stop early, so it was made in full: {spent:,} requests."
        # More replies to each case do not change what is measured.
        same = {key: usual.settings[key] for key in found.settings.keys() & {"samples"}}
        found = replace(
            found,
            notes=[*found.notes, note],
            details={**found.details, "requests": spent},
            settings={**found.settings, **same},
            source=self.source,
            effort=Effort(spent, samples.budget, can_grow=samples.can_grow()),
        )
        return self._early(found) if self.is_early else found

    def _early(self, found: Evidence) -> Evidence:
        """With intervals that hold at every size. A pass must then clear every slice too."""
        ideal, scale = found.ideal, self.scale
        slices = {name: Slice(own, name) for name, own in found.parts.items() if found.overall}
        return replace(
            found,
            parts={name: at_any_size(own, ideal, scale) for name, own in found.parts.items()},
            overall=found.overall and at_any_size(found.overall, ideal, scale),
            slices={
                name: each._replace(scores=at_any_size(each.scores, ideal, scale), slack=2)
                for name, each in (slices | dict(found.slices)).items()
            },
            is_early=True,
        )

    @property
    def is_usual(self) -> bool:
        return not self.is_early

    @property
    def may_recover(self) -> bool:
        """The guards are set for whole samples, and a small one may set them off by chance."""
        return self.is_early and any(row["usable"] for row in self.evidence.counts.values())

    def advance(self, names: Collection[str]) -> bool:
        __tracebackhide__ = True
        samples = self.source.samples
        if samples.last is None and self.place == len(samples.taken) - 1:
            samples.extend()
        if self.is_early and self.place == samples.last:
            self.is_early = False
            return True
        if not self.is_early:
            samples.grow()
        self.place += (is_more := self.place < len(samples.taken) - 1)
        return is_more

    def finish(self, breach: str | None = None) -> Evidence:
        return self.evidence
