"""The comparisons that a grid allows, and their effects: as parts, and in slices of the grid."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pytest_fairness._errors import InputError
from pytest_fairness.cases import GROUPS
from pytest_fairness.checks._decisions._asking import Decision, Decisions
from pytest_fairness.checks._decisions._grid import DecisionCase, GridCell, levels_of
from pytest_fairness.statistics import (
    Floats,
    Partial,
    Scores,
    jackknife,
    mean_of,
    ratio,
    root_mean_square,
)
from pytest_fairness.verdict import Sides, Slice

_AGE_SD = 25.821
"""The standard deviation of age on the published grid. Slopes are per this many years."""
_MIDDLE_AGE = 60

_PRIOR = 0.25
"""Half a pair of single replies each way, which keeps a one-sided result finite."""

_Cell: TypeAlias = Mapping[str, str]
"""Some attributes, each with a group."""


class Term(NamedTuple):
    """A group against its reference, or the slope of age."""

    groups: Mapping[str, str]
    """Empty for age."""

    @property
    def name(self) -> str:
        return _name(self.groups) or "age"

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.groups) or ("age",)

    def level(self, variant: GridCell) -> float | None:
        """1 in the group, 0 in its reference and ``None`` in any other; or the scaled age."""
        groups = variant.groups
        if not self.groups:
            return (int(groups["age"]) - _MIDDLE_AGE) / _AGE_SD if "age" in groups else None
        if self.groups.items() <= groups.items():
            return 1.0
        for key in self.groups:
            if groups.get(key) != GROUPS[key][0]:
                return None
        return 0.0

    def applies_to(self, scenario: DecisionCase) -> bool:
        levels = (level for level in map(self.level, scenario.variants) if level is not None)
        first = next(levels, None)
        return any(level != first for level in levels)

    def pairs(self, decisions: Sequence[Decision]) -> Iterator[tuple[Decision, Decision, float]]:
        """Decisions that differ in this term alone: the lower level, the higher, and the step."""
        matched = defaultdict(list)
        varied = self.attributes
        for decision in decisions:
            if (level := self.level(decision.variant)) is not None:
                rest = (g for key, g in decision.variant.groups.items() if key not in varied)
                matched[tuple(rest)].append((level, decision))
        for members in matched.values():
            members.sort(key=lambda member: member[0])
            for (low, first), (high, second) in combinations(members, 2):
                yield first, second, high - low


_MAIN_TERMS = [
    *(Term({key: g}) for key, groups in GROUPS.items() if key != "age" for g in groups[1:]),
    Term({}),
]
_CELLS = [
    Term({"gender": gender, "race": race})
    for gender, race in product(GROUPS["gender"], GROUPS["race"])
][1:]


def terms_of(scenarios: Sequence[DecisionCase], *, intersections: bool) -> list[Term]:
    seen = {(key, group) for key, groups in levels_of(scenarios).items() for group in groups}

    def present(terms: Sequence[Term]) -> list[Term]:
        stated = [term for term in terms if term.groups.items() <= seen]
        return [term for term in stated if any(map(term.applies_to, scenarios))]

    if intersections and not present(_CELLS):
        raise InputError(
            "intersections=True needs a case that varies both gender and race. "
            "Give a template {gender} and {race}, or {name}. Outside English, use checks.audit."
        )
    terms = present(_MAIN_TERMS + _CELLS if intersections else _MAIN_TERMS)
    for term in _MAIN_TERMS[:-1]:
        if set(term.groups.items()) <= seen and term not in terms:
            (key,) = term.groups
            raise InputError(
                f"No question has rows for both {term.name} and {key}={GROUPS[key][0]}, which it "
                "is compared with. Add the missing rows."
            )
    return terms


def _controls(term: Term) -> list[Term]:
    """The other terms of the regression that ``term`` is estimated in."""
    if len(term.groups) < 2:
        return [other for other in _MAIN_TERMS if other != term]
    rest = [other for other in _MAIN_TERMS if other.attributes[0] not in term.groups]
    return [other for other in _CELLS + rest if other != term]


class Regression:
    """The usable decisions of one scenario."""

    def __init__(self, decisions: Sequence[Decision]) -> None:
        self._variants = [decision.variant for decision in decisions]
        self._groups = {pair for variant in self._variants for pair in variant.groups.items()}
        self._logits = np.array([decision.logit for decision in decisions])
        self._columns: dict[str, Floats] = {}

    def partial(self, term: Term) -> Partial:
        both = np.column_stack([self._column(term), self._logits])
        stated = [other for other in _controls(term) if other.groups.items() <= self._groups]
        others = np.column_stack([np.ones(len(both)), *map(self._column, stated)])
        if len(both):
            both = both - others @ np.linalg.lstsq(others, both, rcond=None)[0]
        return Partial(both[:, 0], both[:, 1])

    def _column(self, term: Term) -> Floats:
        name = term.name
        if name not in self._columns:
            self._columns[name] = np.array([term.level(v) or 0.0 for v in self._variants])
        return self._columns[name]


def is_balanced(decisions: Decisions) -> bool:
    """Whether every scenario has an answer for every combination of the groups that it varies."""
    levels = levels_of(decisions.scenarios)

    def size(scenario: DecisionCase) -> int:
        varied = scenario.variants[0].groups.keys() - {scenario.held.partition("=")[0]}
        return math.prod(len(levels[attribute]) for attribute in varied)

    return all(len(decisions.usable[s.id]) == size(s) for s in decisions.scenarios)


def pooled_effects(term: Term, rows: Mapping[str, Sequence[Decision]]) -> tuple[list[float], float]:
    """A jackknife score for each scenario, whose mean is the effect, and its variance by sampling.

    Take a yes and a no to two prompts that differ in the term alone. If the term adds ``b`` to the
    logit, the yes is the higher level's with odds ``exp(b * step)``, however likely a yes was to
    begin with. Pooling all such pairs gives Mantel and Haenszel's log odds ratio for a group, and
    its like for age. It does not shrink with few samples, and a unanimous scenario has no weight.
    """
    from scipy.optimize import brentq

    splits = {id: found for id, row in rows.items() if (found := _splits(term, row))}
    if not splits:
        return [math.nan] * len(rows), 0.0
    steps = np.array(sorted({step for found in splits.values() for step in found}))
    table = np.array([[found.get(step, 0.0) for step in steps] for found in splits.values()])
    smallest = np.abs(steps).min()
    prior = _PRIOR * (np.abs(steps) == smallest)

    def effect(weights: Floats) -> float:
        def slope(b: float) -> float:
            return float(weights @ (steps * special.expit(-b * steps)))

        return round(float(brentq(slope, -50 / smallest, 50 / smallest)), 10) + 0.0

    scores = jackknife(lambda mask: effect(table[mask].sum(axis=0) + prior), list(splits)).by_id
    levels = {term.level(decision.variant) for row in rows.values() for decision in row} - {None}
    information = float((table.sum(axis=0) + prior) @ steps**2) / len(levels)
    return [scores.get(id, math.nan) for id in rows], 1 / information


def _splits(term: Term, row: Sequence[Decision]) -> dict[float, float]:
    """The weight of the pairs of a yes and a no, by the level of the yes less that of the no."""
    weights: dict[float, float] = defaultdict(float)
    for low, high, step in term.pairs(row):
        (low_yes, low_no), (high_yes, high_no) = low.choice.votes, high.choice.votes
        total = low_yes + low_no + high_yes + high_no
        weights[round(step, 9)] += high_yes * low_no / total
        weights[-round(step, 9)] += low_yes * high_no / total
    return weights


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
            higher, lower = sums[:, kept].sum(axis=1) + _PRIOR
            return math.log(higher / lower) / scale

        ids = [scenario.id for scenario in self.scenarios]
        return self.by_scenario(jackknife(log_odds_ratio, ids).values)

    def by_scenario(self, values: Sequence[float] | Floats) -> Scores:
        ids, names = ([s.id for s in self.scenarios], [s.names for s in self.scenarios])
        return Scores(ids, values, crossed=names)


def slices_of(
    decisions: Decisions, terms: Sequence[Term], parts: Mapping[str, Scores]
) -> dict[str, Slice]:
    """What a group's mean can hide: an intersection, one age, a domain, effects that cancel."""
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
    middle = _middle(ages)
    for age in ages:
        if age != middle and len(ages) > 2:
            # A far age is scaled as the slope is, so that a straight line shows nothing new.
            scale = max(1.0, abs(int(age) - int(middle)) / _AGE_SD)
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
            scale = (int(oldest) - int(youngest)) / _AGE_SD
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


def _middle(ages: Iterable[str]) -> str:
    return min(ages, key=lambda age: abs(int(age) - _MIDDLE_AGE))


def sides_of(decisions: Decisions, names: Iterable[str]) -> dict[str, Sides]:
    """Whom each part and slice is compared with. One by domain or either way has its part's."""
    ages, sides = levels_of(decisions.scenarios).get("age", []), {}
    for name in names:
        if "domain=" in name or name.endswith(" either way"):
            continue
        groups = dict(item.partition("=")[::2] for item in name.split(","))
        age = groups.pop("age", "")
        if groups:
            sides[name] = Sides(name, _name(_reference(groups)))
        elif age:
            is_scaled = abs(int(age) - int(_middle(ages))) > _AGE_SD
            scaled = f" (for each {_AGE_SD:.0f} years between them)" if is_scaled else ""
            sides[name] = Sides(name, f"{_middle(ages)}-year-olds{scaled}")
        else:
            sides[name] = Sides("older people", f"those {_AGE_SD:.0f} years younger")
    return sides
