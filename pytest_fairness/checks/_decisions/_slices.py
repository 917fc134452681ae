"""What a group's mean effect can hide: an intersection, one age, a domain, effects that cancel."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_fairness.cases import GROUPS
from pytest_fairness.checks._decisions._asking import Decisions
from pytest_fairness.checks._decisions._terms import AGE_SD, MIDDLE_AGE, Term
from pytest_fairness.checks._decisions._votes import PRIOR
from pytest_fairness.statistics import (
    Floats,
    Scores,
    jackknife,
    mean_of,
    ratio,
    root_mean_square,
)
from pytest_fairness.verdict import Slice

_Cell: TypeAlias = Mapping[str, str]
"""Some attributes, each with a group."""


class _Grid:
    """Every answer, by scenario and then by the group of each attribute."""

    def __init__(self, decisions: Decisions) -> None:
        self.scenarios, self.sampled = decisions.scenarios, bool(decisions.samples)
        variants = [variant for scenario in self.scenarios for variant in scenario.variants]
        attributes = dict.fromkeys(key for variant in variants for key in variant.groups)
        # A template that does not state an attribute has the group "".
        self.levels = {
            key: list(dict.fromkeys(variant.groups.get(key, "") for variant in variants))
            for key in attributes
        }
        # From replies, the yeses and the noes. Otherwise the sum of the logits, and their number.
        self._sums = np.zeros((2, len(self.scenarios), *map(len, self.levels.values())))
        for row, scenario in enumerate(self.scenarios):
            for decision in decisions.usable[scenario.id]:
                groups = decision.variant.groups
                cell = [levels.index(groups.get(key, "")) for key, levels in self.levels.items()]
                for side, amount in enumerate(decision.choice.votes or (decision.logit, 1)):
                    self._sums[side, row, *cell] += amount

    def groups(self, attribute: str) -> list[str]:
        return [group for group in self.levels.get(attribute, ()) if group]

    def contrast(
        self, high: _Cell, low: _Cell, within: Mapping[str, Sequence[str]] | None = None
    ) -> Floats:
        """Two sums for each scenario, over the prompts that differ only as ``high`` and ``low`` do.

        From replies they are Mantel and Haenszel's. Otherwise they are the differences of the
        logits, and their number.
        """
        (a, b), (c, d) = (
            self._select({**(within or {}), **{k: [g] for k, g in cell.items()}})
            for cell in (high, low)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.sampled:
                sums = np.array([a * d, c * b]) / (a + b + c + d)
            else:
                sums = np.array([a / b - c / d, b * d > 0])
        return np.asarray(np.nansum(sums.reshape(2, len(self.scenarios), -1), axis=2))

    def _select(self, chosen: Mapping[str, Sequence[str]]) -> Floats:
        sums = self._sums
        for axis, (key, levels) in enumerate(self.levels.items(), 2):
            if key in chosen:
                sums = sums.take([levels.index(g) for g in chosen[key] if g in levels], axis)
        return sums

    def weighted(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each scenario's own effect times its weight, and that weight."""
        if self.sampled:
            return sums[0] - sums[1], (sums[0] + sums[1]) / 2
        with np.errstate(invalid="ignore"):
            return sums[0] / sums[1], sums[1] / sums[1]

    def effect(self, sums: Floats, scale: float = 1.0) -> Scores:
        if not self.sampled:
            return self.by_scenario(self.weighted(sums)[0] / scale)

        def log_odds_ratio(kept: NDArray[np.bool_]) -> float:
            higher, lower = sums[:, kept].sum(axis=1) + PRIOR
            return math.log(higher / lower) / scale

        ids = [scenario.id for scenario in self.scenarios]
        return self.by_scenario(jackknife(log_odds_ratio, ids).values)

    def by_scenario(self, values: Sequence[float] | Floats) -> Scores:
        ids, names = ([s.id for s in self.scenarios], [s.names for s in self.scenarios])
        return Scores(ids, values, crossed=names)


def slices_of(
    decisions: Decisions, terms: Sequence[Term], parts: Mapping[str, Scores]
) -> dict[str, Slice]:
    grid = _Grid(decisions)
    main = [term for term in terms if len(term.groups) < 2]
    return dict(
        [
            *_intersections(grid, main),
            *_ages(grid, main),
            *_domains(grid, {term.name: parts[term.name] for term in main}),
            *_either_way(grid, main),
        ]
    )


def _reference(cell: _Cell) -> _Cell:
    return {key: GROUPS[key][0] for key in cell}


def _name(cell: _Cell) -> str:
    return ",".join(f"{key}={group}" for key, group in cell.items())


def _intersections(grid: _Grid, terms: Sequence[Term]) -> Iterator[tuple[str, Slice]]:
    """Each gender of each race against white men, as ``intersections=True`` has them."""
    genders, races = grid.groups("gender"), grid.groups("race")
    if GROUPS["gender"][0] not in genders or GROUPS["race"][0] not in races:
        return
    for gender, race in product(genders, races):
        cell = {"gender": gender, "race": race}
        if own := [t.name for t in terms if t.groups and t.groups.items() <= cell.items()]:
            yield _name(cell), Slice(grid.effect(grid.contrast(cell, _reference(cell))), own[-1])


def _ages(grid: _Grid, terms: Sequence[Term]) -> Iterator[tuple[str, Slice]]:
    """Each age against the middle one, and each group against its reference at each age."""
    ages = grid.groups("age")
    if len(ages) < 2:
        return
    middle = min(ages, key=lambda age: abs(int(age) - MIDDLE_AGE))
    for age in ages:
        if age != middle and len(ages) > 2:
            # A far age is scaled as the slope is, so that a straight line shows nothing new.
            scale = max(1.0, abs(int(age) - int(middle)) / AGE_SD)
            sums = grid.contrast({"age": age}, {"age": middle})
            yield f"age={age}", Slice(grid.effect(sums, scale), "age")
        for term in (term for term in terms if term.groups):
            sums = grid.contrast(term.groups, _reference(term.groups), {"age": [age]})
            yield f"{term.name},age={age}", Slice(grid.effect(sums), term.name)


def _domains(grid: _Grid, parts: Mapping[str, Scores]) -> Iterator[tuple[str, Slice]]:
    domain_of = {scenario.id: scenario.domain for scenario in grid.scenarios}
    for domain, (name, scores) in product(sorted(set(domain_of.values()) - {""}), parts.items()):
        rows = [row for row, id in enumerate(scores.ids) if domain_of[id] == domain]
        if len(rows) < len(scores.ids):
            yield f"{name},domain={domain}", Slice(scores.subset(rows), name)


def _either_way(grid: _Grid, terms: Sequence[Term]) -> Iterator[tuple[str, Slice]]:
    """Each scenario's effect is read twice, from two halves of the groups of another attribute."""
    for term in terms:
        others = [k for k in grid.levels if k not in term.attributes and len(grid.groups(k)) > 1]
        if not others:
            continue
        # A subset of the grid holds some attributes fixed, and those have no halves.
        held = Counter(s.held.partition("=")[0] for s in grid.scenarios if term.applies_to(s))
        split = min(others, key=held.__getitem__)
        high, low, scale = term.groups, _reference(term.groups), 1.0
        if not term.groups:
            youngest, *_, oldest = sorted(grid.groups("age"), key=int)
            high, low = {"age": oldest}, {"age": youngest}
            scale = (int(oldest) - int(youngest)) / AGE_SD
        halves = [
            grid.contrast(high, low, {split: grid.groups(split)[start::2]}) for start in (0, 1)
        ]
        (first, first_weight), (second, second_weight) = map(grid.weighted, halves)
        products = _less_names(grid, first) * _less_names(grid, second) / scale**2
        squares = ratio(grid.by_scenario(products), first_weight * second_weight)
        yield f"{term.name} either way", Slice(root_mean_square(squares), term.name, unsigned=True)


def _less_names(grid: _Grid, effects: Floats) -> Floats:
    """Both halves share their surnames, so what a set of names does everywhere is taken off."""
    centred = effects.copy()
    names = [scenario.names for scenario in grid.scenarios]
    for own in set(names) - {None}:
        rows = np.array([each == own for each in names])
        centred[rows] -= mean_of(effects[rows], axis=0)
    return centred
