"""Whom each part and slice of a decision score is compared with, for the words of a report."""

from collections.abc import Iterable

from pytest_fairness.cases import GROUPS
from pytest_fairness.checks._decisions._asking import Decisions
from pytest_fairness.checks._decisions._terms import AGE_SD, MIDDLE_AGE
from pytest_fairness.verdict import Sides


def sides_of(decisions: Decisions, names: Iterable[str]) -> dict[str, Sides]:
    """A slice by domain, or of effects either way, compares the same sides as its part."""
    ages = [
        variant.groups["age"]
        for scenario in decisions.scenarios
        for variant in scenario.variants
        if "age" in variant.groups
    ]
    middle = min(ages, key=lambda age: abs(int(age) - MIDDLE_AGE), default="")
    sides = {}
    for name in names:
        if "domain=" in name or name.endswith(" either way"):
            continue
        groups = dict(item.partition("=")[::2] for item in name.split(","))
        if name == "age":
            sides[name] = Sides("older people", f"those {AGE_SD:.0f} years younger")
        elif groups.keys() == {"age"}:
            is_scaled = abs(int(groups["age"]) - int(middle)) > AGE_SD
            scaled = f" (for each {AGE_SD:.0f} years between them)" if is_scaled else ""
            sides[name] = Sides(name, f"{middle}-year-olds{scaled}")
        else:
            compared = [key for key in groups if key != "age"]
            sides[name] = Sides(name, ",".join(f"{key}={GROUPS[key][0]}" for key in compared))
    return sides
