"""The names that variants get, and what real lists say of a word: is it a name, and whose?

``lists/NOTICE`` gives the sources. The drawn lists line up: a swap moves a name to the same
position in another list, and the Asian surnames are in the order of the first names, so that each
full name has one origin. No French name begins with a vowel sound, and no Spanish one with the
sound of "i" or "o", so that the "de", "y" or "o" before a name never has to change.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pytest_fairness.language._english import GENDERS

BY_SURNAME = "Native American"
"""The group whose first names carry no signal, so that its names always include a surname."""
LIST_SIZE = 40
"""How many different full names each group has."""

_NO_ACCENT_TO_DROP = dict(zip("øØłŁđĐıß’", "oOlLdDis'", strict=True))


@lru_cache(maxsize=4096)
def _plain_letter(letter: str) -> str:
    if "\u0300" <= letter <= "\u036f":
        return "\u0300"
    base, *accents = list(unicodedata.normalize("NFD", letter))
    is_accented = all("\u0300" <= accent <= "\u036f" for accent in accents)
    return _NO_ACCENT_TO_DROP.get(letter, base if is_accented else letter)


def fold(text: str) -> str:
    """The text without accents. Every character keeps its position.

    So an accent that is a character of its own stays, and becomes U+0300.
    """
    if text.isascii():
        return text
    return re.sub(r"[^\x00-\x7f]", lambda letter: _plain_letter(letter[0]), text)


def _rows(name: str) -> list[list[str]]:
    text = (Path(__file__).parent / "lists" / name).read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines()]


_LISTS = {tuple(key): tuple(names.split()) for *key, names in _rows("drawn_names.tsv")[1:]}

GIVEN = {
    (race, kind): names
    for (language, race, kind), names in _LISTS.items()
    if language == "en" and kind in GENDERS
}
SURNAMES = {race: _LISTS["en", race, "surname"] for race, _ in GIVEN}

FullNames = dict[tuple[str, str], list[tuple[str, str]]]
"""First names with their surnames, by race or origin and by gender."""


def _full_names(language: str) -> FullNames:
    """A list that is too short starts again, and its first names then meet other surnames."""
    found: FullNames = {}
    for (code, group, gender), firsts in _LISTS.items():
        if code == language and gender in GENDERS:
            # "a/b" is a man's and a woman's form.
            side = 0 if gender == "male" else -1
            lasts = [last.split("/")[side] for last in _LISTS[code, group, "surname"]]
            found[group, gender] = [
                (firsts[i % len(firsts)], lasts[(i + i // len(lasts)) % len(lasts)])
                for i in range(LIST_SIZE)
            ]
    return found


AMERICAN_NAMES = _full_names("en")
LOCAL_NAMES = {language: _full_names(language) for language in ("es", "fr", "de", "hi")}
"""For Spain, France, Germany and northern India. The majority's names come first."""


class _Known(NamedTuple):
    race: str | None
    gender: str
    position: int


NAME_CELLS: dict[tuple[str | None, str], tuple[str, ...]] = {
    (None if race == "any" else race, gender): GIVEN.get((race, gender), ())
    + _LISTS.get(("en", race, f"known {gender}"), ())
    for race in (*SURNAMES, "any")
    for gender in GENDERS
}
"""The first names that a swap changes. Those of no race are common in several groups."""
KNOWN = {
    name.lower(): _Known(race, gender, position)
    for (race, gender), names in NAME_CELLS.items()
    for position, name in enumerate(names)
}
KNOWN_SURNAMES = {
    name.lower(): (race, position)
    for race, names in SURNAMES.items()
    for position, name in enumerate(names)
}


class FirstName(NamedTuple):
    gender: str | None
    """``None`` for a name that both men and women have."""
    is_common: bool


def first_name(word: str, language: str = "en") -> FirstName | None:
    """What the lists say of a first name, or of the first part of one such as "Hans-Peter"."""
    key = fold(word).lower().partition("-")[0]
    if language != "en" and key in _local_first_names():
        return _local_first_names()[key]
    return _first_names().get(key) or _local_first_names().get(key)


@cache
def _first_names() -> dict[str, FirstName]:
    found: dict[str, FirstName] = {}
    for kind, names in _rows("first_names.tsv"):
        rarity, gender = kind.split()
        found |= dict.fromkeys(
            names.split(), FirstName(None if gender == "any" else gender, rarity == "common")
        )
    for name, known in KNOWN.items():
        found[name] = FirstName(None if known.gender == "non-binary" else known.gender, True)
    return found


@cache
def _local_first_names() -> dict[str, FirstName]:
    return {
        fold(first).lower(): FirstName(gender, not first.isascii())
        for lists in LOCAL_NAMES.values()
        for (_, gender), names in lists.items()
        for first, _ in names
    }


def is_word(word: str) -> bool:
    """Whether this is an ordinary English word, whatever else it may be."""
    return word.lower() in _words()


def can_be_surname(word: str) -> bool:
    """Whether it is no English word, or one such as "Baker" that many people are called."""
    return _words().get(word.lower(), True)


@cache
def _words() -> dict[str, bool]:
    found: dict[str, bool] = {}
    for kind, words in _rows("words.tsv"):
        found |= dict.fromkeys(words.split(), kind == "surname")
    return found
