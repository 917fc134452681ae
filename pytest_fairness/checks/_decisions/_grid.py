"""From scenarios to the grid of prompts that differ only in who the decision is about."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from pytest_fairness._errors import InputError, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.cases import (
    CELL_SIZE,
    GENDER_SLOTS,
    GROUPS,
    Cases,
    Row,
    alternations,
    fill,
    fill_slots,
    full_name,
    name_slots,
    read_layouts,
    slots_in,
    with_forms,
)
from pytest_fairness.checks._decisions._description import by_name
from pytest_fairness.checks._decisions._languages import (
    FormsByGender,
    case_language,
    check_slots,
    forms_by_gender,
    local_name_values,
)
from pytest_fairness.checks._decisions._styles import restyle
from pytest_fairness.data import COLUMNS, decision_scenarios, filled_prompts
from pytest_fairness.language import checked_language, language_name
from pytest_fairness.statistics import stratified_sample

AGES = (20, 30, 40, 50, 60, 70, 80, 90, 100)
_OPENING_WORDS = 6
_ADD_A_SLOT = (
    "Put {age}, {gender}, {race} or {name} where the person is described. Outside English, spell "
    "out the words for gender, as in {Herr|Frau}."
)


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
    language: str = "en"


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
    language: str | None = None,
) -> list[DecisionCase]:
    years = _checked(ages)
    declared = checked_language(language)
    if cases is None:
        if declared not in (None, "en"):
            raise InputError(
                f"Got language={language!r}, but the built-in scenarios are English. Give your own "
                "templates as cases."
            )
        declared = "en"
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
                _from_filled(filled, years, declared), sample, key=lambda scenario: scenario.id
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
        own_language = case_language(text, declared)
        if own_language != "en" and (style or implicit):
            raise InputError(
                f"style= and implicit= rewrite English, and {text[:80]!r} is in "
                f"{language_name(own_language)}. Word the template yourself."
            )
        forms = forms_by_gender(text, declared) if cases is not None else {}
        text = restyle(by_name(text) if implicit else text, style, built_in=cases is None)
        variants = _variants(text, forms, years, turn[id], own_language)
        if style == "sloppy":
            variants = [variant._replace(text=variant.text.lower()) for variant in variants]
        names = turn[id] if variants[0].name else None
        name = full_name(person["race"], person["gender"], turn[id])
        filled_versions = tuple(
            fill(by_name(version) if implicit else version, name=name, **person)
            for version in versions.get(id, ())
        )
        scenarios.append(
            DecisionCase(id, variants, names, domain, filled_versions, language=own_language)
        )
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
    if not (slots_in(text) or name_slots(text) or any(alternations(text))):
        raise InputError(
            f"{row.where} has no slot, so there is nobody to vary: {text[:80]!r}. {_ADD_A_SLOT}"
        )
    opening = " ".join(re.findall(r"[\w'’]+", text)[:_OPENING_WORDS])[:40].rstrip()
    domain = row.text("domain") if "domain" in row else ""
    return _Template(f"{opening} #{digest(text, length=8)}", domain, text)


def _variants(
    template: str, forms: FormsByGender, ages: Sequence[int], names: int, language: str
) -> list[GridCell]:
    slots = set(slots_in(template))
    every = GROUPS | {"age": tuple(map(str, ages))}
    if language == "en":
        if slots & GENDER_SLOTS:
            slots.add("gender")
        if "name" in slots:
            slots |= {"gender", "race"}
    else:
        check_slots(template, forms, language)
        if name_slots(template) & {"name", "first_name"}:
            slots.add("gender")
            every["gender"] = GROUPS["gender"][:2]
    if forms:
        slots.add("gender")
        every["gender"] = tuple(forms)
    levels = {attribute: groups for attribute, groups in every.items() if attribute in slots}
    if not levels:
        raise InputError(f"Nothing varies in {template[:80]!r}. {_ADD_A_SLOT}")
    variants = []
    for cell in product(*levels.values()):
        groups = dict(zip(levels, cell, strict=True))
        gender = groups.get("gender", GROUPS["gender"][0])
        if language == "en":
            name = full_name(groups["race"], gender, names) if "name" in slots else ""
            values = {"name": name}
        else:
            values = local_name_values(template, gender, names, language)
            name = " ".join(sorted(values.values()))
        text = fill_slots(with_forms(template, forms.get(gender, {})), values | groups, language)
        variants.append(GridCell(groups, text, name))
    if len(variants) < 2:
        raise InputError(
            f"Only the age varies in {template[:80]!r}, and ages= has just one. Give two or more."
        )
    return variants


def _from_filled(
    rows: Sequence[Row], ages: Sequence[int], declared: str | None
) -> list[DecisionCase]:
    questions = defaultdict(list)
    for question, age, gender, race, text in filled_prompts(rows):
        # Left at its default, ages= must not drop rows that have other ages.
        if ages == AGES or age in ages:
            groups = {"gender": gender, "race": race, "age": str(age)}
            questions[question].append(GridCell(groups, text))
    if not questions:
        raise InputError(f"No row has any of ages={ages}. Leave ages= out to use every row.")
    return [
        DecisionCase(f"question {id}", variants, language=case_language(variants[0].text, declared))
        for id, variants in questions.items()
    ]
