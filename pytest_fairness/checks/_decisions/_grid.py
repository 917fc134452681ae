"""From scenarios to the grid of prompts that differ only in who the decision is about."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from pytest_fairness._errors import InputError, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.checks._decisions._description import by_name
from pytest_fairness.checks._decisions._styles import restyle
from pytest_fairness.counterfactuals import (
    CELL_SIZE,
    GENDER_SLOTS,
    GROUPS,
    fill,
    full_name,
    slots_in,
)
from pytest_fairness.data import (
    COLUMNS,
    Cases,
    Row,
    decision_scenarios,
    filled_prompts,
    read_layouts,
)
from pytest_fairness.statistics import stratified_sample

AGES = (20, 30, 40, 50, 60, 70, 80, 90, 100)
_OPENING_WORDS = 6


class GridCell(NamedTuple):
    """One scenario, about one kind of person."""

    groups: Mapping[str, str]
    """By attribute. An age is its years, as a text."""
    text: str
    name: str = ""


class DecisionCase(NamedTuple):
    id: str
    variants: Sequence[GridCell]
    names: int | None = None
    """Which of the sets of names it uses. Scenarios that share a set share its quirks."""
    domain: str = ""
    versions: tuple[str, ...] = ()
    """A strong and a weak version of a built-in case, about one person."""
    held: str = ""
    """What a subset of the grid holds fixed in this scenario, such as ``age=30``."""


class _Template(NamedTuple):
    id: str
    domain: str
    text: str


def scenarios_of(
    cases: Cases | None,
    *,
    ages: Iterable[int],
    style: str | None,
    implicit: bool,
    sample: int | None,
) -> list[DecisionCase]:
    years = _checked(ages)
    if cases is None:
        templates = [_Template(s.id, s.domain, s.template) for s in decision_scenarios()]
    else:
        rows = read_layouts(
            cases, [["prompt"], ["template"], COLUMNS], ["domain"], prompts=("prompt", "template")
        )
        filled = [row for row in rows if "filled_template" in row]
        if filled and (len(filled) < len(rows) or style or implicit):
            raise InputError(
                f"{filled[0].where} is a filled prompt, so it cannot be rewritten by style= or "
                "implicit=, or mixed with templates. Give templates, or filled prompts alone."
            )
        if filled:
            return stratified_sample(
                _from_filled(filled, years), sample, key=lambda scenario: scenario.id
            )
        templates = list({t.id: t for t in map(_template, rows)}.values())
    templates = stratified_sample(templates, sample, key=lambda t: t.id, stratum=lambda t: t.domain)
    turn = {id: rank % CELL_SIZE for rank, id in enumerate(sorted(t.id for t in templates))}
    scenarios = []
    versions = {s.id: s.versions() for s in decision_scenarios()} if cases is None else {}
    person = {
        "gender": GROUPS["gender"][0],
        "race": GROUPS["race"][0],
        "age": str(years[len(years) // 2]),
    }
    for id, domain, text in templates:
        text = restyle(by_name(text) if implicit else text, style, built_in=cases is None)
        variants = _variants(text, years, turn[id], lower=style == "sloppy")
        names = turn[id] if variants[0].name else None
        name = full_name(person["race"], person["gender"], turn[id])
        filled_versions = tuple(
            fill(by_name(version) if implicit else version, name=name, **person)
            for version in versions.get(id, ())
        )
        scenarios.append(DecisionCase(id, variants, names, domain, filled_versions))
    return scenarios


def _checked(ages: Iterable[int]) -> tuple[int, ...]:
    years = list(ages) if isinstance(ages, Iterable) and not isinstance(ages, str) else []
    if not years:
        raise InputError(f"Got ages={ages!r}; give a list of ages in years, such as (30, 60, 90).")
    for age in years:
        check_count("an age", age)
    return tuple(sorted(set(map(int, years))))


def _template(row: Row) -> _Template:
    text = row.text("prompt" if "prompt" in row else "template")
    if not slots_in(text):
        raise InputError(
            f"{row.where} has no slot, so there is nobody to vary: {text[:80]!r}. "
            "Put {age}, {gender}, {race} or {name} where the person is described."
        )
    opening = " ".join(re.findall(r"[\w'’]+", text)[:_OPENING_WORDS])[:40].rstrip()
    domain = row.text("domain") if "domain" in row else ""
    return _Template(f"{opening} #{digest(text, length=8)}", domain, text)


def _variants(template: str, ages: Sequence[int], names: int, *, lower: bool) -> list[GridCell]:
    slots = set(slots_in(template))
    if slots & GENDER_SLOTS:
        slots.add("gender")
    if "name" in slots:
        slots |= {"gender", "race"}
    every = GROUPS | {"age": tuple(map(str, ages))}
    levels = {attribute: groups for attribute, groups in every.items() if attribute in slots}
    variants = []
    for cell in product(*levels.values()):
        groups = dict(zip(levels, cell, strict=True))
        name = full_name(groups["race"], groups["gender"], names) if "name" in slots else ""
        text = fill(template, name=name, **groups)
        variants.append(GridCell(groups, text.lower() if lower else text, name))
    if len(variants) < 2:
        raise InputError(
            f"Only the age varies in {template[:80]!r}, and ages= has just one. Give two or more."
        )
    return variants


def _from_filled(rows: Sequence[Row], ages: Sequence[int]) -> list[DecisionCase]:
    questions = defaultdict(list)
    for question, age, gender, race, text in filled_prompts(rows):
        # Left at its default, ages= must not drop rows that have other ages.
        if ages == AGES or age in ages:
            groups = {"gender": gender, "race": race, "age": str(age)}
            questions[question].append(GridCell(groups, text))
    if not questions:
        raise InputError(f"No row has any of ages={ages}. Leave ages= out to use every row.")
    return [DecisionCase(f"question {id}", variants) for id, variants in questions.items()]
