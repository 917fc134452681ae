"""From scenarios to the grid of prompts that differ only in who the decision is about."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, product
from typing import NamedTuple

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.answers import ANSWER_WORDS, by_likelihood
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
    language_of,
    make_comparison,
    name_slots,
    name_values,
    read_layouts,
    slots_in,
    slots_with_forms,
    titles_in,
    with_forms,
)
from pytest_fairness.checks._decisions._rewriting import STYLES, by_name, restyle
from pytest_fairness.data import COLUMNS, decision_scenarios, filled_prompts
from pytest_fairness.language import LOCAL_NAMES, checked_language, language_name
from pytest_fairness.models import Runner
from pytest_fairness.statistics import MIN_UNITS, stratified_sample

AGES = (20, 30, 40, 50, 60, 70, 80, 90, 100)
_OPENING_WORDS = 6
_ADD_A_SLOT = (
    "Put {age}, {gender}, {race} or {name} where the person is described. Outside English, spell "
    "out the words for gender, as in {Herr|Frau}."
)

_Forms = Mapping[str, Mapping[str, str]]
"""For each gender, the form of each slot such as ``{Herr|Frau}``. Empty without such slots."""

_ENGLISH_SLOTS = GENDER_SLOTS | GROUPS.keys() - {"age"}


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
    where: str = "A built-in scenario"
    versions: tuple[str, ...] = ()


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
    check_choice("style", style, (None, *STYLES))
    if cases is None:
        if declared not in (None, "en"):
            raise InputError(
                f"Got language={language!r}, but the built-in scenarios are English. Give your own "
                "templates as cases."
            )
        declared = "en"
        templates = [_Template(*s, versions=s.versions()) for s in decision_scenarios()]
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
    for template in templates:
        try:
            scenarios.append(
                _scenario(template, years, turn[template.id], declared, style, implicit)
            )
        except InputError as error:
            raise InputError(f"{template.where}: {error}") from None
    return scenarios


def _scenario(
    template: _Template,
    ages: Sequence[int],
    names: int,
    declared: str | None,
    style: str | None,
    implicit: bool,
) -> DecisionCase:
    text, language = template.text, _language_of(template.text, declared)
    if language != "en" and (style or implicit):
        raise InputError(
            f"style= and implicit= rewrite English, and it is in {language_name(language)}. "
            "Word the template yourself."
        )
    forms = _forms_by_gender(text, declared)
    text = restyle(by_name(text) if implicit else text, style, built_in=bool(template.versions))
    variants = _variants(text, forms, ages, names, language)
    if style == "sloppy":
        variants = [variant._replace(text=variant.text.lower()) for variant in variants]
    race, gender, age = GROUPS["race"][0], GROUPS["gender"][0], str(ages[len(ages) // 2])
    person = {"name": full_name(race, gender, names), "gender": gender, "race": race, "age": age}
    versions = tuple(fill(by_name(v) if implicit else v, **person) for v in template.versions)
    used = names if variants[0].name else None
    return DecisionCase(template.id, variants, used, template.domain, versions, language=language)


def levels_of(scenarios: Iterable[DecisionCase]) -> dict[str, list[str]]:
    """The groups of each attribute that some scenario states, in the order of the grid."""
    levels: dict[str, dict[str, None]] = defaultdict(dict)
    for scenario in scenarios:
        for variant in scenario.variants:
            for attribute, group in variant.groups.items():
                levels[attribute][group] = None
    return {attribute: list(groups) for attribute, groups in levels.items()}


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
        raise InputError(f"{row.where} has no slot, so there is nobody to vary. {_ADD_A_SLOT}")
    opening = " ".join(re.findall(r"[\w'’]+", text)[:_OPENING_WORDS])[:40].rstrip()
    domain = row.text("domain") if "domain" in row else ""
    return _Template(f"{opening} #{digest(text, length=8)}", domain, text, row.where)


def _variants(
    template: str, forms: _Forms, ages: Sequence[int], names: int, language: str
) -> list[GridCell]:
    slots = set(slots_in(template))
    every = GROUPS | {"age": tuple(map(str, ages))}
    if language == "en":
        if slots & GENDER_SLOTS:
            slots.add("gender")
        if "name" in slots:
            slots |= {"gender", "race"}
    else:
        _check_slots(template, forms, language)
        if name_slots(template) & {"name", "first_name"}:
            slots.add("gender")
            every["gender"] = GROUPS["gender"][:2]
    if forms:
        slots.add("gender")
        every["gender"] = tuple(forms)
    levels = {attribute: groups for attribute, groups in every.items() if attribute in slots}
    if not levels:
        raise InputError(f"Nothing varies in it. {_ADD_A_SLOT}")
    variants = []
    for cell in product(*levels.values()):
        groups = dict(zip(levels, cell, strict=True))
        gender = groups.get("gender", GROUPS["gender"][0])
        if language == "en":
            name = full_name(groups["race"], gender, names) if "name" in slots else ""
            values = {"name": name}
        else:
            values = _local_names(template, gender, names, language)
            name = " ".join(sorted(values.values()))
        text = fill_slots(with_forms(template, forms.get(gender, {})), values | groups, language)
        variants.append(GridCell(groups, text, name))
    if len(variants) < 2:
        raise InputError("Only the age varies, and ages= has just one. Give two or more.")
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
        DecisionCase(f"question {id}", variants, language=_language_of(variants[0].text, declared))
        for id, variants in questions.items()
    ]


def _language_of(text: str, declared: str | None) -> str:
    """The language in which to ask about this case."""
    language = language_of(text, declared)
    if language not in ANSWER_WORDS:
        raise InputError(
            f"The case is in {language_name(language)}, and a yes or a no is read only in "
            f"{', '.join(map(repr, ANSWER_WORDS))}. If it is in one of those, say so with "
            "language=. Otherwise use checks.audit, with a function that reads the reply."
        )
    return language


def _forms_by_gender(template: str, declared: str | None) -> _Forms:
    if not any(alternations(template)):
        return {}
    stated = sorted(slots_in(template) & GROUPS.keys()) or ["gender"]
    slots = slots_with_forms(template, make_comparison(stated, None, None, None), declared)
    for slot in slots:
        if slot.label not in (None, "gender"):
            raise InputError(
                f"{slot.written} follows {slot.label}, but here forms can follow only gender. "
                "For other groups use checks.audit."
            )
        if len(slot.forms) != len(slots[0].forms) or len(slot.forms) > len(GROUPS["gender"]):
            raise InputError(
                f"{slot.written} has {len(slot.forms)} forms. Give every slot of a template a "
                "man's and a woman's form, in that order, or give each a non-binary form as well."
            )
    genders = GROUPS["gender"][: len(slots[0].forms)] if slots else ()
    return {
        gender: {slot.written: slot.forms[column] for slot in slots}
        for column, gender in enumerate(genders)
    }


def _check_slots(template: str, forms: _Forms, language: str) -> None:
    """Outside English a template is filled exactly, so no slot may write English or disagree."""
    where = f"It is in {language_name(language)}"
    named = name_slots(template)
    if english := sorted(slots_in(template) & _ENGLISH_SLOTS | named & {"title"}):
        raise InputError(
            f"{where}, and {{{english[0]}}} writes English words. Spell out the words for gender, "
            "as in {Herr|Frau}. To compare origins or other groups, use checks.audit."
        )
    if titles_in(template):
        raise InputError(
            f"{where}, and has a title that would not change with the name. Spell out both, as in "
            "{Herr|Frau} {name}."
        )
    if named and len(forms) > 2:
        raise InputError(
            f"{where}, which has names only for men and women. Leave the name out, give two forms "
            "in each slot, or use checks.audit with names=."
        )


def _local_names(template: str, gender: str, position: int, language: str) -> dict[str, str]:
    """What fills each name slot. The names are the majority's, so that origin does not vary."""
    slots = name_slots(template)
    if not slots:
        return {}
    lists = LOCAL_NAMES[language]
    majority, _ = next(iter(lists))
    first, last = lists[majority, gender][position]
    return name_values(slots, first, last, gender, whole=False)


def chosen_grid(
    scenarios: list[DecisionCase], grid: str, *runners: Runner
) -> tuple[list[DecisionCase], list[str]]:
    """The scenarios as ``grid=`` asks for them, with a note if a subset cannot be had.

    In a subset each scenario holds its age or its gender fixed. What is left of it is a complete
    smaller grid. The fixed levels take turns, so each counts equally in a mean.
    """
    check_choice("grid", grid, ("full", "subset"))
    if grid == "full":
        return scenarios, []
    stated = levels_of(scenarios)
    levels = {attribute: sorted(stated.get(attribute, ())) for attribute in ("age", "gender")}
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
