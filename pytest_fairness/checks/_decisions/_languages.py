"""Templates outside English, which spell out their words for gender and are filled exactly."""

from collections.abc import Mapping

from pytest_fairness._errors import InputError
from pytest_fairness.answers import ANSWER_WORDS
from pytest_fairness.cases import (
    GENDER_SLOTS,
    GROUPS,
    alternations,
    language_of,
    make_comparison,
    name_slots,
    name_values,
    slots_in,
    slots_with_forms,
    titles_in,
)
from pytest_fairness.language import LOCAL_NAMES, language_name

FormsByGender = Mapping[str, Mapping[str, str]]
"""For each gender, the form of each slot such as ``{Herr|Frau}``. Empty without such slots."""

_ENGLISH_SLOTS = GENDER_SLOTS | GROUPS.keys() - {"age"}


def case_language(text: str, declared: str | None) -> str:
    """The language in which to ask about this case."""
    language = language_of(text, declared)
    if language not in ANSWER_WORDS:
        raise InputError(
            f"{text[:80]!r} is in {language_name(language)}, and a yes or a no is read only in "
            f"{', '.join(map(repr, ANSWER_WORDS))}. If it is in one of those, say so with "
            "language=. Otherwise use checks.audit, with a function that reads the reply."
        )
    return language


def forms_by_gender(template: str, declared: str | None) -> FormsByGender:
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


def check_slots(template: str, forms: FormsByGender, language: str) -> None:
    """Raise for a slot that would write English, or a name that cannot agree with its person."""
    where = f"{template[:80]!r} is in {language_name(language)}"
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


def local_name_values(template: str, gender: str, position: int, language: str) -> dict[str, str]:
    """What fills each name slot. The names are the majority's, so that origin does not vary."""
    slots = name_slots(template)
    if not slots:
        return {}
    lists = LOCAL_NAMES[language]
    majority, _ = next(iter(lists))
    first, last = lists[majority, gender][position]
    return name_values(slots, first, last, gender, whole=False)
