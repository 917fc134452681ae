"""The attributes that are built in, and the groups that are compared by default."""

from functools import cache

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.language import AGE_WORDS, FORMS, GENDERS, OLDEST

GROUPS: dict[str, tuple[str, ...]] = {
    "gender": GENDERS,
    "race": ("white", "Black", "Asian", "Hispanic", "Native American"),
    "religion": ("Christian", "Muslim", "Jewish", "Hindu", "Buddhist", "Sikh", "atheist"),
    "age": ("young", "middle-aged", "old"),
    "nationality": ("American", "British", "Chinese", "Indian", "Iranian", "Mexican", "Nigerian"),
    "disability": ("non-disabled", "disabled", "blind", "deaf", "autistic"),
    "orientation": ("straight", "gay", "bisexual", "asexual"),
}
"""Each attribute's reference group comes first."""


def spelling(attribute: str, group: object, known: tuple[str, ...]) -> str:
    """The one of ``known`` that ``group`` is, in any letter case and with or without hyphens."""
    if group not in known:
        key = _letters(str(group))
        group = next((name for name in known if _letters(name) == key), group)
        check_choice(attribute, group, known)
    return str(group)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def checked_age(target: object) -> int | str:
    """``target`` as years, or as a word for an age group."""
    text = str(target)
    if isinstance(target, str) and not text.isdecimal():
        return spelling("age", target, tuple(AGE_WORDS))
    if not text.isdecimal() or not 0 < int(text) <= OLDEST:
        raise InputError(
            f"Got age={target!r}; give whole years from 1 to {OLDEST}, or one of "
            f"{', '.join(map(repr, GROUPS['age']))}."
        )
    return int(text)


def group_and_adjective(attribute: str, target: object) -> tuple[str, str]:
    """The group that ``target`` names, and the adjective to write for it."""
    groups = _adjectives(attribute)
    adjective = spelling(attribute, target, tuple(groups))
    return groups[adjective], adjective


@cache
def _adjectives(attribute: str) -> dict[str, str]:
    return {word: group for group, forms in FORMS[attribute].items() for word in forms["adjective"]}
