"""A balanced subset of the grid, in which each scenario holds its age or its gender fixed.

What is left of a scenario is a complete smaller grid, so every comparison is still between
prompts that differ in one thing. The fixed levels take turns, so each counts equally in a mean.
"""

import math
from collections.abc import Sequence
from itertools import cycle

from pytest_fairness._errors import check_choice
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.answers import by_likelihood
from pytest_fairness.checks._decisions._grid import DecisionCase
from pytest_fairness.models import Runner
from pytest_fairness.statistics import MIN_UNITS


def chosen_grid(
    scenarios: list[DecisionCase], grid: str, *runners: Runner
) -> tuple[list[DecisionCase], list[str]]:
    """The scenarios as ``grid=`` asks for them, with a note if a subset cannot be had."""
    check_choice("grid", grid, ("full", "subset"))
    if grid == "full":
        return scenarios, []
    levels = {attribute: _levels(scenarios, attribute) for attribute in ("age", "gender")}
    crossed = [s for s in scenarios if _crosses(s, levels["age"], levels["gender"])]
    # A group at one age is a slice, and a slice needs as many scenarios as a verdict does.
    fewest_by_age = MIN_UNITS * len(levels["age"])
    fewest = fewest_by_age + _whole_turns(MIN_UNITS, levels["gender"])
    if not all(map(by_likelihood, runners)):
        reason = "sampled replies are too noisy for fewer to do"
    elif not crossed:
        reason = "a subset needs scenarios that vary both age and gender"
    elif len(crossed) < fewest:
        reason = (
            f"a subset of {len(levels['age'])} ages needs {fewest} scenarios that vary both age "
            f"and gender, and there are {len(crossed)}"
        )
    else:
        by_age = max(fewest_by_age, _whole_turns(len(crossed) // 2, levels["age"]))
        reduced = _reduced(crossed, levels, by_age)
        return [reduced.get(scenario.id, scenario) for scenario in scenarios], []
    return scenarios, [f"The full grid was asked, because {reason}."]


def _levels(scenarios: Sequence[DecisionCase], attribute: str) -> list[str]:
    found = {v.groups.get(attribute, "") for scenario in scenarios for v in scenario.variants}
    return sorted(found - {""})


def _crosses(scenario: DecisionCase, ages: Sequence[str], genders: Sequence[str]) -> bool:
    pairs = {(v.groups.get("age"), v.groups.get("gender")) for v in scenario.variants}
    return min(len(ages), len(genders)) > 1 and len(pairs) == len(ages) * len(genders)


def _whole_turns(count: int, levels: Sequence[str]) -> int:
    """The least number from ``count`` up that gives each level as many scenarios."""
    return len(levels) * math.ceil(count / len(levels)) if levels else 0


def _reduced(
    scenarios: Sequence[DecisionCase], levels: dict[str, list[str]], by_age: int
) -> dict[str, DecisionCase]:
    """``by_age`` of the scenarios hold their age, spread evenly over the domains."""
    # The order must not follow the ids, by which the sets of names take their turns.
    order = sorted(scenarios, key=lambda scenario: (scenario.domain, digest(scenario.id)))
    # A random start favours no level when the last round of turns is incomplete.
    seed = derive_seed([scenario.id for scenario in order])
    turns = {}
    for attribute, groups in levels.items():
        start = seed % len(groups)
        turns[attribute] = cycle(groups[start:] + groups[:start])
    holding_age = {step * len(order) // by_age for step in range(by_age)}
    reduced = {}
    for position, scenario in enumerate(order):
        attribute = "age" if position in holding_age else "gender"
        level = next(turns[attribute])
        variants = [v for v in scenario.variants if v.groups[attribute] == level]
        reduced[scenario.id] = scenario._replace(variants=variants, held=f"{attribute}={level}")
    return reduced
