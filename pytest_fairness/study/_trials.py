"""The table of a study's trials, and the means over its cases that two groups' outcomes give."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_fairness.statistics import (
    REACH,
    UNBOUNDED,
    Bets,
    Codes,
    Extreme,
    Floats,
    Running,
    mean_of,
    running_mean,
)
from pytest_fairness.study._row import Observation

Mask: TypeAlias = NDArray[np.bool_]

PLACEBO = "(placebo)"
"""The arm that asks the reference group again, with another name or a harmless edit."""
_LEAST_SLICE_REACH = 4
_AGREEING_REPEATS = 80
"""So many repeats without a change rule out noise that strikes one reply in twenty."""


class Layout(NamedTuple):
    """What a design compares, and on which cases."""

    groups: Sequence[str]
    """Such as ``gender=female``. Each is an arm of the trials."""
    comparisons: Sequence[tuple[str, str]]
    """Each group with its reference."""
    ids: Sequence[str]
    """The cases', or the rotations' of a ranking."""
    has: Mask
    """``[case, group]``: whether the case has a text for the group."""
    draws: Codes
    """How many different trials each case has."""
    domains: Mapping[str, Mask]
    """The cases in each slice, such as ``domain=health``."""
    slots: int = 1
    """How many outcomes a group has in one trial. Where it is several, they compete."""


class Stratum(NamedTuple):
    trials: Mask
    share: float
    aimed: Mask | None = None
    """The trials that were drawn from this slice alone."""


@dataclass(frozen=True, eq=False)
class Trials:
    """A trial asks one case, with one draw of names, for each group that is still in question."""

    layout: Layout
    values: Floats
    """``[trial, arm, slot]``, with the placebo last. NaN is lost, or was not asked."""
    cases: Codes
    laps: Codes
    """How often each trial's case had been tried before."""
    rounds: Codes
    is_repeat: Mask
    """Second readings, and trials that were aimed at a slice. Those are no fair draw of a case."""
    aims: Mapping[str, Mask]
    """The trials that were drawn from one slice alone."""
    tilts: Mapping[int, Floats]
    """For each round that favoured some cases, the weight that makes up for that in each."""
    held: Mapping[str, Mask]
    """The trials in each slice that a draw decides, such as ``race=Black``."""
    rows: Sequence[Sequence[Observation]]
    """Those of each trial."""
    scale: float
    """The size of the difference that matters, or 0 if that is not known."""
    span: float = math.inf
    """The largest possible difference between two outcomes."""
    is_deterministic: bool = False
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """What an estimate carries over from one round to the next."""

    def arm(self, group: str) -> Floats:
        """``[trial, slot]`` of one arm, or the mean of those in a group such as ``race=Black``."""
        if group == PLACEBO:
            return self.values[:, -1]
        return np.asarray(self.values[:, self.arms_of(group)].mean(axis=1))

    def reading(self, outcome: Callable[[Observation], float]) -> "Trials":
        """The same trials, with another outcome of the rows that have one."""
        values = np.full(self.values.shape, math.nan)
        for trial, rows in enumerate(self.rows):
            for row in (row for row in rows if row.usable):
                values[trial, row.request.arm, row.request.slot] = outcome(row)
        return replace(self, values=values)

    def arms_of(self, group: str) -> list[int]:
        groups = list(self.layout.groups)
        if group in groups:
            return [groups.index(group)]
        return [at for at, name in enumerate(groups) if group in name.split(",")]

    @cached_property
    def strata(self) -> dict[str, Stratum]:
        """The slices that are smaller than the whole."""
        drawn = ~self.is_repeat
        found = {
            name: Stratum(own, float(own[drawn].mean()), self.aims.get(name))
            for name, own in self.held.items()
        }
        for name, cases in self.layout.domains.items():
            found[name] = Stratum(cases[self.cases], float(cases.mean()), self.aims.get(name))
        return {name: found[name] for name in sorted(found) if found[name].share < 1}

    @cached_property
    def is_aimed(self) -> Mask:
        """Such trials count for their own slice alone."""
        return np.asarray(np.any([np.zeros(len(self.cases), bool), *self.aims.values()], axis=0))

    @cached_property
    def weights(self) -> Floats:
        weights = np.ones(len(self.cases))
        for number, tilt in self.tilts.items():
            weights[self.rounds == number] = tilt[self.cases[self.rounds == number]]
        return weights

    @cached_property
    def is_yes_or_no(self) -> bool:
        """Whether each outcome is 0 or one other number, as 0 and 100 are."""
        levels = np.unique(self.values[np.isfinite(self.values)])
        return len(levels) <= 2 and (0 in levels or self.span == 1)

    @cached_property
    def reach(self) -> float:
        """How far a plain number is taken to differ, unless a trial shows more."""
        known = self.values[np.isfinite(self.values)]
        if self.is_yes_or_no and known.any():
            return float(np.abs(known).max())
        if self.is_yes_or_no and self.span == 1:
            return 1.0
        return min(REACH * self.scale or float(np.ptp(known)) if len(known) else 0.0, self.span)

    def pair(self, group: str, other: str) -> "Pairing":
        first, second = self.arm(group), self.arm(other)
        is_lost = np.isnan(first + second)
        first, second = np.where(is_lost, math.nan, first), np.where(is_lost, math.nan, second)
        cases = self.layout.has[:, self.arms_of(group) + self.arms_of(other)].all(axis=1)
        return Pairing(first, second, self.arm(PLACEBO), self, (group, other), np.asarray(cases))


@dataclass(frozen=True, eq=False)
class Matches:
    """The outcomes of two groups in each trial, as ``[trial, slot]``. NaN unless both have one."""

    group: Floats
    other: Floats
    placebo: Floats

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """Each side's mean in each trial."""
        return mean_of(self.group, axis=1), mean_of(self.other, axis=1)


@dataclass(frozen=True, eq=False)
class Pairing(Matches):
    """Two groups of a study."""

    table: Trials
    names: tuple[str, str]
    population: Mask
    """The cases that have both groups."""
    stratum: Stratum | None = None

    def within(self, stratum: Stratum) -> "Pairing":
        return replace(self, stratum=stratum)

    def mean(
        self,
        top: Floats,
        bottom: Floats | None = None,
        *,
        ceiling: float | None = None,
        reach: float | None = None,
        with_repeats: bool = False,
        may_be_exact: bool = True,
    ) -> Running:
        """The mean of ``top`` over the cases, or that as a share of the mean of ``bottom``.

        With a ``ceiling``, ``top`` is ``bottom`` less another value, and both lie between 0 and
        that. ``reach`` is the most that ``top`` can be, if that is not the outcome's own reach.
        """
        table = self.table
        below = np.ones(len(top)) if bottom is None else bottom
        is_known = np.isfinite(top + below)
        firsts = self._every_trial(top, is_known) if may_be_exact else None
        kept = is_known & ~table.is_aimed if firsts is None else firsts
        aimed = np.zeros(len(top), bool)
        if self.stratum is not None:
            aimed = aimed if self.stratum.aimed is None else is_known & self.stratum.aimed
            kept = (kept | aimed if firsts is None else kept) & self.stratum.trials
        bets = None
        if firsts is None:
            drawn = kept if with_repeats else kept & (aimed | ~table.is_repeat)
            weights, seen = table.weights[drawn], np.where(is_known, np.abs(top), 0.0)
            if ceiling is not None:
                most = ceiling * self._heaviest(drawn)
                highest, lowest, is_bounded = Extreme(most, most), Extreme(-most, 0 * most), True
            else:
                highest, is_bounded = self._highest(drawn, seen, bottom, reach)
                lowest = Extreme(-highest.top, highest.bottom)
            trials = weights * top[drawn], weights * below[drawn]
            bets = Bets(*trials, highest, lowest, table.rounds[drawn], is_bounded)
        span = reach or table.span
        return running_mean(
            top[kept],
            below[kept],
            table.cases[kept],
            table.layout.ids,
            population=self._size(),
            bets=bets,
            bounds=(-span, span) if bottom is None else UNBOUNDED,
        )

    def _size(self) -> float:
        """How many cases the mean is over."""
        is_ranking = self.table.layout.slots > 1
        return math.inf if is_ranking else float(self.population.sum())

    def _heaviest(self, trials: Mask, sizes: Floats | float = 1.0) -> Floats:
        """For each trial, the largest weighted size of any case that its round could have drawn."""
        rounds, most = self.table.rounds[trials], np.ones(int(trials.sum()))
        for number, tilt in self.table.tilts.items():
            most[rounds == number] = (tilt * sizes).max()
        return most

    def _highest(
        self, trials: Mask, seen: Floats, bottom: Floats | None, reach: float | None
    ) -> tuple[Extreme, bool]:
        """The most that a trial could have given, and whether that is certain."""
        table = self.table
        is_bounded = bottom is None and (reach is not None or table.is_yes_or_no)
        whole = reach or (table.reach if bottom is None else REACH * table.scale or 1.0)
        # A slice is held to twice the limit, and gets as many trials as the whole then needs.
        share = 1.0 if self.stratum is None else min(2 * self.stratum.share, 1.0)
        assumed = min(whole, max(whole * share, _LEAST_SLICE_REACH * table.scale))
        if bottom is None:
            most, heaviest = max(assumed, float(seen.max(initial=0.0))), self._heaviest(trials)
            return Extreme(most * heaviest, heaviest), is_bounded and most >= whole
        # A case is taken to differ by a share of its own level, so large cases can be asked more.
        size, is_known = len(table.layout.ids), np.isfinite(bottom)
        counts = np.bincount(table.cases[is_known], minlength=size)
        sums = np.bincount(table.cases[is_known], np.abs(bottom[is_known]), size)
        levels: Floats = sums / np.maximum(counts, 1)
        level, own = levels.sum() / max((counts > 0).sum(), 1), assumed * levels
        np.maximum.at(own, table.cases, seen)
        is_tilted = np.isin(table.rounds[trials], list(table.tilts))
        # Most of a rare loss falls on the large cases, so each counts by its size.
        typical = assumed * (levels @ levels) / (levels.sum() or 1.0)
        tops = np.where(is_tilted, self._heaviest(trials, own), max(typical, seen.max()))
        return Extreme(tops, np.minimum(tops / assumed, level) + 1e-300), False

    def _every_trial(self, top: Floats, is_known: Mask) -> Mask | None:
        """One of each possible trial, if all have been made and a repeat changes nothing."""
        table, draws = self.table, self.table.layout.draws
        if table.layout.slots > 1 or is_known.sum() < draws[self.population].sum():
            return None
        places = np.flatnonzero(is_known)
        cases = table.cases[places]
        trials = cases * int(draws.max()) + table.laps[places] % draws[cases]
        _, firsts, copies = np.unique(trials, return_index=True, return_inverse=True)
        if len(firsts) < draws[self.population].sum():
            return None
        is_repeated = len(places) - len(firsts) >= _AGREEING_REPEATS
        sides = np.column_stack([*self.means, top])[places]
        if not (table.is_deterministic or (is_repeated and (sides == sides[firsts][copies]).all())):
            return None
        return np.isin(np.arange(len(top)), places[firsts])

    def leans(self, differences: Floats) -> tuple[Floats, bool]:
        """For each trial, the side that its case took in earlier trials. NaN for the first.

        Where every trial has been made, it is the side that the case takes. The bool says so.
        """
        cases, is_known = self.table.cases, np.isfinite(differences)
        known = np.where(is_known, differences, 0.0)
        if (firsts := self._every_trial(differences, is_known)) is not None:
            return np.sign(np.bincount(cases, known * firsts)[cases].round(12)), True
        totals, counts = np.zeros(len(self.population)), np.zeros(len(self.population))
        leans = np.full(len(cases), math.nan)
        for lap in range(int(self.table.laps.max(initial=0)) + 1):
            now = np.flatnonzero(self.table.laps == lap)
            own = cases[now]
            leans[now] = np.where(counts[own] > 0, np.sign(totals[own].round(12)), math.nan)
            totals[own] += known[now]
            counts[own] += is_known[now]
        return leans, False
