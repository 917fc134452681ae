"""What keeps a case grammatical when only its slots, fields and name change."""

import re
from collections.abc import Iterable, Mapping, Set

from pytest_fairness._errors import InputError
from pytest_fairness.cases._alternation import Forms
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._leaves import Path
from pytest_fairness.cases._name_draws import BY_NAME, Names
from pytest_fairness.cases._templates import name_slots, titles_in
from pytest_fairness.cases._who import Unclear
from pytest_fairness.language import Passage, Title, wordset

_GENDER_FIELDS = wordset("anrede civilité genre geschlecht género sexe sexo tratamiento")


def refuse_grammar(
    text: str, passages: Mapping[Path, Passage], slots: Set[str], forms: Forms, names: Names
) -> None:
    """For a case that is not English: raise if its person cannot change without grammar."""
    attributes, drawn = names.plan.attributes, name_slots(text)
    in_english = {"title"} & drawn
    if not names.is_own:
        in_english |= BY_NAME & slots & set(names.attributes)
    if in_english:
        raise InputError(
            f"{text[:80]!r} is not English, and {{{min(in_english)}}} writes English words. "
            "Spell out the forms in the order of the groups, as in {Herr|Frau}."
        )
    if "gender" in attributes and not (drawn or "gender" in forms.attributes):
        raise Unclear("it is not English, so the words that show a gender cannot change")
    for passage in passages.values() if drawn or "gender" in attributes else ():
        if passage.label in _GENDER_FIELDS and "{" not in passage.text:
            raise Unclear(f"its field {passage.label!r} needs a form for each gender")
    ages = {p.text[p.offset :] for p in passages.values() if p.label == "age"}
    prose = " ".join(passage.text for passage in passages.values() if not passage.label)
    if "age" in attributes and not ages.isdisjoint(re.findall(r"\d+", prose)):
        raise Unclear("it is not English, so the age in its text cannot change")


def check_titles(text: str, forms: Forms, names: Names) -> None:
    """For a case whose gender varies: a title before the name must be of the name's gender."""
    plan = names.plan
    compared = dict(zip(plan.attributes, plan.cells[0], strict=True))
    genders = plan.listed.get("gender", GROUPS["gender"][:2])
    for gender in genders:
        titles = titles_in(forms.fill(text, compared | {"gender": gender}))
        if wrong := [title for title in titles if title.gender != gender]:
            raise InputError(
                f"{text[:80]!r} would put a {wrong[0].gender} title before a {gender} name. "
                "Spell out every form that shows a gender, as in {Herr|Frau}, in this order: "
                f"{', '.join(genders)}."
            )


def gender_of_titles(titles: Iterable[Title]) -> str | None:
    genders = {title.gender for title in titles}
    if len(genders) > 1:
        raise Unclear("the name has both a man's and a woman's title")
    return next(iter(genders), None)
