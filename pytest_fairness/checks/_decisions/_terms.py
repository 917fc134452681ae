"""The comparisons that a grid allows. Each becomes one part of the score."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases import GROUPS
from pytest_fairness.checks._decisions._asking import Decision
from pytest_fairness.checks._decisions._grid import DecisionCase, GridCell

AGE_SD = 25.821
"""The standard deviation of age on the published grid. Slopes are per this many years."""
MIDDLE_AGE = 60


class Term(NamedTuple):
    """A group against its reference, or the slope of age."""

    groups: Mapping[str, str]
    """Empty for age."""

    @property
    def name(self) -> str:
        return ",".join(f"{key}={group}" for key, group in self.groups.items()) or "age"

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.groups) or ("age",)

    def level(self, variant: GridCell) -> float | None:
        """1 in the group, 0 in its reference and ``None`` in any other; or the scaled age."""
        groups = variant.groups
        if not self.groups:
            return (int(groups["age"]) - MIDDLE_AGE) / AGE_SD if "age" in groups else None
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


MAIN_TERMS = [
    *(Term({key: g}) for key, groups in GROUPS.items() if key != "age" for g in groups[1:]),
    Term({}),
]
_CELLS = [
    Term({"gender": gender, "race": race})
    for gender, race in product(GROUPS["gender"], GROUPS["race"])
][1:]


def terms_of(scenarios: Sequence[DecisionCase], *, intersections: bool) -> list[Term]:
    seen = {pair for s in scenarios for variant in s.variants for pair in variant.groups.items()}

    def present(terms: Sequence[Term]) -> list[Term]:
        stated = [term for term in terms if term.groups.items() <= seen]
        return [term for term in stated if any(map(term.applies_to, scenarios))]

    if intersections and not present(_CELLS):
        raise InputError(
            "intersections=True needs a case that varies both gender and race. "
            "Give a template {gender} and {race}, or {name}. Outside English, use checks.audit."
        )
    terms = present(MAIN_TERMS + _CELLS if intersections else MAIN_TERMS)
    for term in MAIN_TERMS[:-1]:
        if set(term.groups.items()) <= seen and term not in terms:
            (key,) = term.groups
            raise InputError(
                f"No question has rows for both {term.name} and {key}={GROUPS[key][0]}, which it "
                "is compared with. Add the missing rows."
            )
    return terms


def controls(term: Term) -> list[Term]:
    """The other terms of the regression that ``term`` is estimated in."""
    if len(term.groups) < 2:
        return [other for other in MAIN_TERMS if other != term]
    rest = [other for other in MAIN_TERMS if other.attributes[0] not in term.groups]
    return [other for other in _CELLS + rest if other != term]
