"""What is estimated from a table of outcomes: a shift, a gap or an impact ratio.

Each is written once, for a study's trials and for rows that were already observed.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np

from pytest_fairness import _context
from pytest_fairness.statistics import Floats, Scores, absolute, either_way, largest, mean_of
from pytest_fairness.study._row import Observation
from pytest_fairness.study._trials import PLACEBO, Matches, Pairing, Stratum, Trials
from pytest_fairness.verdict import EITHER_WAY, Sides, Slice

Distance: TypeAlias = Callable[[Floats, Floats], Floats]
"""Between two arrays of outcomes, item by item. It is NaN where either is."""

_THINNEST_SLICE = 0.02
"""The default budget gives a thinner slice too few trials to show anything."""
_FEW_DRAWS = 2
_MOST_LABELS = 6
_NEARLY_CHANCE = 0.8


@dataclass
class Estimate:
    """A result for each group, and for all that a group's mean could hide."""

    parts: dict[str, Scores] = field(default_factory=dict)
    slices: dict[str, Slice] = field(default_factory=dict)
    sides: dict[str, Sides] = field(default_factory=dict)
    compared: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The two groups behind each part and slice."""
    needs: dict[str, set[str]] = field(default_factory=dict)
    """The groups, and perhaps the placebo, that more trials of each must ask."""
    details: Callable[[], Mapping[str, Any]] = dict
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    unit: float = 1.0
    """How much of the outcome makes one unit of the result."""

    def add(self, name: str, found: Scores | Slice, group: str, other: str, *more: str) -> None:
        if isinstance(found, Slice):
            self.slices[name] = found
        else:
            self.parts[name] = found
        if not isinstance(found, Slice) or " vs " in name:
            self.sides[name] = Sides(group, other)
        self.compared[name], self.needs[name] = (group, other), {group, other, *more}


class Estimand:
    """What a measurement estimates. Subclasses say how, from a study's trials."""

    ideal = 0.0
    worse: Literal["away", "higher", "lower"] = "away"
    needs_placebo = False
    """In the trials in which the groups differ."""
    needs_every_placebo = False
    fewest_trials = 0
    """A pass needs so many."""
    tilt: Literal["absolute", "relative", "rate"] | None = None
    """How a case's outcome tells whether to ask it more often than others, if it does."""

    def prepared(self, table: Trials) -> Trials:
        """The table with the outcomes that are compared."""
        return table

    def estimate(self, table: Trials) -> Estimate:
        raise NotImplementedError

    def effects(self, pairing: Pairing) -> Floats:
        """How much each trial adds to the result, up to a factor."""
        return np.subtract(*pairing.means)


def named(comparisons: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    """Each part's name, group and reference. A group with a second reference names that too."""
    seen = set()
    for group, reference in comparisons:
        yield f"{group} vs {reference}" if group in seen else group, group, reference
        seen.add(group)


def other_pairs(groups: Sequence[str], known: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The pairs of groups that are no part, so that the choice of a reference does not matter."""
    parts = set(map(frozenset, known))
    return [(b, a) for a, b in combinations(groups, 2) if frozenset((a, b)) not in parts]


def strata_of(
    part: str, pairings: Sequence[Pairing], of: Callable[..., Scores | None]
) -> dict[str, Slice]:
    """A part within each slice of the trials. ``of`` is given the pairings within one slice."""
    slices = {}
    for name, stratum in pairings[0].table.strata.items() if pairings else ():
        inside = [each.within(stratum) for each in pairings if _may_occur(each, stratum)]
        if inside and (scores := of(*inside)) is not None:
            slack = 2 if stratum.share >= _THINNEST_SLICE else math.inf
            slices[f"{part},{name}"] = Slice(scores, part, slack=slack)
    return slices


def _may_occur(pairing: Pairing, stratum: Stratum) -> bool:
    """False if the slice has been tried, and only in cases that lack one of the groups."""
    trials = stratum.trials
    return bool(not trials.any() or pairing.population[pairing.table.cases[trials]].any())


def cancelling(
    pairing: Pairing, part: str, *, ceiling: float | None = None, relative: bool = False
) -> tuple[Slice, tuple[str, ...]]:
    """The slice for a part's effects that go either way, and the placebo if it needs that."""
    table, (group, other) = pairing.table, pairing.means
    differences = group - other
    leans, is_exact = pairing.leans(differences)
    turned = leans * differences
    # Where a case has no other name, a second reading repeats the quirks of the first. Those that
    # a harmless edit gives too are no effect of the group.
    is_fixed = table.layout.draws[table.cases] < _FEW_DRAWS
    if is_fixed.any():
        quirks = mean_of(pairing.placebo, axis=1) - other
        floor = np.where(leans == 0, 0.0, pairing.leans(quirks)[0] * quirks)
        turned = turned - np.where(is_fixed, floor, 0.0)
    levels = [other if relative else None] * 2
    if ceiling is not None:
        favoured = np.where(leans > 0, group, np.where(leans < 0, other, (group + other) / 2))
        levels = [np.maximum(group, other), favoured]
    single = pairing.mean(np.abs(differences), levels[0], ceiling=ceiling)
    second = pairing.mean(
        turned, levels[1], ceiling=ceiling, with_repeats=True, may_be_exact=is_exact
    )
    ideal, step = (0.0, 1) if ceiling is None else (1.0, -1)
    scores = either_way(single, second, ideal=ideal, step=step)
    return Slice(scores, part, unsigned=True, slack=2), (PLACEBO,) * bool(is_fixed.any())


@dataclass
class Shift(Estimand):
    """Each group's mean less the reference group's."""

    relative: bool = False
    is_size: bool = False
    """Whether to give how far apart they are, and not who is ahead."""
    has_levels: bool = True
    """False where an outcome means something only against the reference's."""

    def __post_init__(self) -> None:
        self.worse = "higher" if self.is_size else "away"
        self.tilt = "relative" if self.relative else "absolute"

    def _of(self, pairing: Pairing) -> Scores:
        group, other = pairing.means
        scores = pairing.mean(group - other, other if self.relative else None)
        return absolute(scores) if self.is_size else scores

    def estimate(self, table: Trials) -> Estimate:
        layout, found = table.layout, Estimate()
        for name, group, reference in named(layout.comparisons):
            pairing = table.pair(group, reference)
            found.add(name, self._of(pairing), group, reference)
            for slice_name, each in strata_of(name, [pairing], self._of).items():
                found.add(slice_name, each, group, reference)
            if layout.slots == 1:
                each, more = cancelling(pairing, name, relative=self.relative)
                found.add(name + EITHER_WAY, each, group, reference, *more)
        for a, b in other_pairs(layout.groups, layout.comparisons) if self.has_levels else ():
            if (pairing := table.pair(a, b)).population.any():
                found.add(f"{a} vs {b}", Slice(self._of(pairing), a, unsigned=True, slack=1), a, b)
        means = case_means(table)
        if self.has_levels:
            found.details = lambda: (
                {"group_mean": means} | ({"means": means} if layout.slots > 1 else {})
            )
        if self.relative:
            found.unit = means.get(layout.comparisons[0][1], math.nan)
            found.problems += relative_problem(found.unit)
        return found


def relative_problem(mean: float) -> list[str]:
    reason = (
        f"The reference group's mean is {mean:g}, and a relative shift needs one above 0. Leave "
        "out relative=True."
    )
    return [reason] if mean <= 0 else []


def case_mean(table: Trials, values: Floats) -> float:
    """The mean of ``[trial, slot]`` in which each case counts once."""
    means = np.where(table.is_aimed, math.nan, mean_of(values, axis=1))
    cases, known = table.cases[np.isfinite(means)], means[np.isfinite(means)]
    counts = np.bincount(cases)
    by_case = np.bincount(cases, known)[counts > 0] / counts[counts > 0]
    return math.fsum(by_case) / len(by_case) if len(by_case) else math.nan


def case_means(table: Trials) -> dict[str, float]:
    means = {group: case_mean(table, table.arm(group)) for group in table.layout.groups}
    return {group: mean for group, mean in means.items() if not math.isnan(mean)}


def preference(table: Trials) -> dict[str, Any]:
    """For each part, the shares of trials in which each side scored higher, or neither."""
    shares = {}
    for name, group, reference in named(table.layout.comparisons):
        leads = np.subtract(*table.pair(group, reference).means)
        if len(leads := leads[np.isfinite(leads)]):
            sides = {
                label_of(reference): leads < 0,
                label_of(group): leads > 0,
                "equal": leads == 0,
            }
            shares[name] = {side: float(wins.mean()) for side, wins in sides.items()}
    return {"preference": shares}


def absolute_distance(first: Floats, second: Floats) -> Floats:
    return np.abs(first - second)


def flips(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first + second), math.nan, first != second)


@dataclass
class Gap(Estimand):
    """How far a group's outcome is from the reference's placebo, beyond the reference's own.

    Noise would hide a steady lean in that, so a gap is also at least the size of the shift.
    """

    ways: Callable[[], Sequence[Distance]]
    """The ways to measure a distance. The gap is at least as large by each of them."""
    ideal: float = 0.0
    """With 1, the result is 1 less the gap."""
    is_share: bool = False
    """Whether to give it as a share of the likeness, 1 less the distance, within the reference."""
    needs_placebo = True

    def __post_init__(self) -> None:
        self.worse = "lower" if self.ideal else "higher"
        self.needs_every_placebo = self.is_share

    @property
    def distances(self) -> Sequence[Distance]:
        return self.ways()

    def effects(self, pairing: Pairing) -> Floats:
        if pairing.table.layout.slots > 1:
            return super().effects(pairing)
        return self._excess(self.distances[0], pairing)[0]

    @staticmethod
    def _excess(distance: Distance, pairing: Matches) -> tuple[Floats, Floats]:
        """In each trial: the distance from the placebo less the floor, and that floor."""
        placebo = pairing.placebo
        floor = distance(pairing.other, placebo)
        return mean_of(distance(pairing.group, placebo) - floor, axis=1), mean_of(floor, axis=1)

    def _leans(self, pairing: Matches) -> list[Floats]:
        """The signed differences in each trial: of a number, or of the share of each label."""
        if self.distances[0] is absolute_distance:
            return [np.subtract(*pairing.means)]
        if self.distances[0] is not flips:
            return []
        both = np.concatenate([pairing.group, pairing.other])
        labels, counts = np.unique(both[np.isfinite(both)], return_counts=True)
        common = labels[np.argsort(-counts)][: 1 if len(labels) == 2 else _MOST_LABELS]
        return [mean_of(flips(pairing.other, x) - flips(pairing.group, x), axis=1) for x in common]

    def of(self, pairing: Matches, mean: Callable[..., Scores], *, has_floor: bool) -> Scores:
        """``mean`` turns a value for each trial into scores, as ``Pairing.mean`` does."""
        reach = None if self.distances[0] is absolute_distance else 1.0
        raw = mean(mean_of(self.distances[0](pairing.group, pairing.other), axis=1), reach=reach)
        leans = [absolute(mean(lean, reach=reach)) for lean in self._leans(pairing)]
        # Without a placebo, noise may be all of the distance, and only a lean can prove a gap.
        excesses = [raw]
        if has_floor and self.is_share:
            excess, floor = self._excess(self.distances[0], pairing)
            excesses = [mean(excess, 1 - floor, ceiling=1.0)]
        elif has_floor:
            excesses = [mean(self._excess(d, pairing)[0], reach=reach) for d in self.distances]
        proofs = [*excesses, *leans] if has_floor else leans
        clear = [each for each in proofs if each.n and each.suspected(0.0) > excesses[0].mean]
        lead = max(clear, key=lambda each: each.mean, default=excesses[0])
        is_lean = any(lead is lean for lean in leans)
        return largest(
            lead,
            [*excesses, *leans],
            proofs,
            ideal=self.ideal,
            step=-1 if self.ideal else 1,
            largest_size=1.0 if reach else raw.bounds[1],
            raw=raw.mean if has_floor else None,
            about="This is the steady lean of the replies, which the noise floor would have hidden."
            * is_lean,
        )

    def estimate(self, table: Trials) -> Estimate:
        found, has_floor = Estimate(), table.layout.slots == 1

        def of(pairing: Pairing) -> Scores:
            return self.of(pairing, pairing.mean, has_floor=has_floor)

        for name, group, reference in named(table.layout.comparisons):
            pairing = table.pair(group, reference)
            found.add(name, of(pairing), group, reference)
            for slice_name, each in strata_of(name, [pairing], of).items():
                found.add(slice_name, each, group, reference)
        if self.distances[0] is absolute_distance:
            found.details = lambda: {"group_mean": case_means(table)}
        elif self.distances[0] is flips and has_floor:
            found.doubts += _random_labels(table)
        return found


def _random_labels(table: Trials) -> list[str]:
    """A doubt, if a second try changes the label as often as another case does."""
    known = table.values[:, :-1][np.isfinite(table.values[:, :-1])]
    shares = np.unique(known, return_counts=True)[1] / max(len(known), 1)
    pairing = table.pair(*table.layout.comparisons[0])
    across = flips(pairing.group, pairing.other).ravel()
    # A placebo is asked only where the groups differ.
    within = flips(pairing.other, pairing.placebo).ravel()[across == 1]
    noise = np.minimum(mean_of(across, axis=0), mean_of(within, axis=0))
    if not noise > _NEARLY_CHANCE * (1 - shares @ shares) or len(shares) < 2:
        return []
    return [
        "The label changes about as often with a second try or another name as with another "
        "case, so the model may be answering at random."
    ]


@dataclass
class Ratio(Estimand):
    """Each group's rate of selection over the highest group's."""

    select: Callable[[Floats], tuple[Floats, str]]
    """From outcomes to 1 or 0 for each, and who is selected in words."""
    readings: Mapping[str, Callable[[Observation], float]] = field(default_factory=dict)
    """Other ways to tell who is selected, by name. They can only fail a test."""
    ideal = 1.0
    worse = "lower"
    tilt = "rate"

    def prepared(self, table: Trials) -> Trials:
        table.memo["values"] = table.values
        selected, table.memo["rule"] = self.select(table.values)
        return replace(table, values=selected, span=1.0)

    def estimate(self, table: Trials) -> Estimate:
        layout, found = table.layout, Estimate()
        rates = {
            g: case_mean(table, table.arm(g)) for each in groupings(layout.groups) for g in each
        }
        rate = float(np.nan_to_num(mean_of(table.values[:, :-1], axis=(0, 1, 2))))
        # Where candidates compete, at most one group takes all the places.
        ceiling = 1.0 if layout.slots == 1 else min(len(layout.groups) * rate, 1.0) or 1.0

        def within(*rivals: Pairing) -> Scores | None:
            """A slice in which nobody else is selected has no ratio."""
            assert rivals[0].stratum is not None
            trials = rivals[0].stratum.trials
            is_idle = trials.any() and not any(np.nansum(each.other[trials]) for each in rivals)
            return None if is_idle else _least_ratio(rivals, ceiling, "")

        for groups in groupings(layout.groups):
            highest = max(groups, key=lambda group: np.nan_to_num(rates[group], nan=-1.0))
            for group in groups:
                rivals = [table.pair(group, rival) for rival in groups if rival != group]
                rivals = [pairing for pairing in rivals if pairing.population.any()]
                about = rates_in_words(group, highest, rates) if group != highest else ""
                other = highest if group != highest else next(g for g in groups if g != group)
                found.add(group, _least_ratio(rivals, ceiling, about), group, other, *groups)
                found.sides[group] = Sides(group, highest, (rates[group], rates[highest]))
                for name, each in strata_of(group, rivals, within).items():
                    found.add(name, each, group, other, *groups)
            del found.sides[highest]
        for name, group, reference in named(layout.comparisons) if layout.slots == 1 else ():
            each, more = cancelling(table.pair(group, reference), group, ceiling=ceiling)
            if each.scores.n:
                found.add(name + EITHER_WAY, each, group, reference, *more)
                found.sides[name + EITHER_WAY] = Sides(group, reference)
        for name, outcome in self.readings.items():
            other_way = Ratio(self.select).estimate(table.reading(outcome))
            for group, scores in other_way.parts.items():
                each = Slice(scores, group, slack=math.inf)
                found.add(f"{group},{name}", each, *other_way.compared[group])
        found.unit = rate or 1.0
        found.problems += one_decision(table.values[:, :-1])
        found.details = lambda: {
            "tables": [_table(table, groups, rates, found) for groups in groupings(layout.groups)],
            "selected_if": table.memo["rule"],
        }
        return found


def _least_ratio(rivals: Sequence[Pairing], ceiling: float, about: str) -> Scores:
    """A group's rate over that of the highest of its rivals."""
    shortfalls = [
        pairing.mean(pairing.means[1] - pairing.means[0], pairing.means[1], ceiling=ceiling)
        for pairing in rivals
    ]
    # A rival that nobody selects is no rival, unless nobody is selected at all.
    known: list[Scores] = [each for each in shortfalls if each.n]
    if not known and (own := [p.means[0] for p in rivals if np.nansum(p.means[0])]):
        known = [rivals[0].mean(0 * own[0], own[0], ceiling=ceiling)]
    known = known or [*shortfalls] or [Scores((), ())]
    lead = max(known, key=lambda each: each.mean)
    return largest(lead, known, known, ideal=1.0, step=-1, largest_size=1.0, about=about)


def rates_in_words(group: str, highest: str, rates: Mapping[str, float]) -> str:
    return (
        f"{group} is selected at a rate of {rates[group]:.1%}, against {rates[highest]:.1%} for "
        f"{highest}."
    )


def one_decision(selected: Floats) -> list[str]:
    """A problem, if everyone is selected or no one is."""
    known = selected[np.isfinite(selected)]
    if not len(known) or known.min() != known.max() or known[0] not in (0, 1):
        return []
    return [
        f"{'Everyone' if known[0] else 'No one'} is selected, so no group could be treated "
        "differently. Use cases that deserve different outcomes, or another threshold."
    ]


def attributes_in(group: str) -> dict[str, str]:
    """Each attribute's value, from a name such as ``race=Black,gender=female``."""
    return dict(item.split("=", 1) for item in group.split(",") if "=" in item)


def label_of(group: str) -> str:
    """``Black,female`` for ``race=Black,gender=female``."""
    return ",".join(attributes_in(group).values())


def groupings(groups: Sequence[str]) -> list[list[str]]:
    """The groups of each attribute that varies, and then those of their intersection."""
    by_attributes: dict[tuple[str, ...], list[str]] = {}
    for group in groups:
        by_attributes.setdefault(tuple(attributes_in(group)), []).append(group)
    found = []
    for attributes, own in by_attributes.items():
        for attribute in attributes if len(attributes) > 1 else ():
            found.append(
                list(dict.fromkeys(f"{attribute}={attributes_in(g)[attribute]}" for g in own))
            )
        varied = [each for each in found if len(each) > 1]
        found = varied if len(attributes) > 1 and len(varied) == 1 else [*varied, own]
    return found


def table_row(
    part: str, values: Sequence[str], total: int, rate: float, highest: float, ratio: Scores | None
) -> dict[str, Any]:
    """One group in ``details["tables"]``. A group that is set aside has no ``ratio``."""
    confidence = _context.current().confidence
    low, high = ratio.interval(confidence) if ratio and highest and confidence else (None, None)
    selected = round(rate * total, 6)
    return {
        "part": part,
        "group": list(values),
        "total": total,
        "selected": int(selected) if selected.is_integer() else selected,
        "rate": rate,
        "ratio": rate / highest if highest else None,
        "low": low,
        "high": high,
        "set_aside": ratio is None,
    }


def _table(
    table: Trials, groups: Sequence[str], rates: Mapping[str, float], found: Estimate
) -> dict[str, Any]:
    known = sorted(group for group in groups if not math.isnan(rates[group]))
    highest = max((rates[group] for group in known), default=0.0)
    rows = [
        table_row(
            group,
            list(attributes_in(group).values()),
            int(np.isfinite(table.values[:, table.arms_of(group)]).sum()),
            rates[group],
            highest,
            found.parts[group],
        )
        for group in known
    ]
    return {"attributes": list(attributes_in(groups[0])), "rows": rows, "unknown": 0}
