"""Finds the words and numbers that give someone's age, and replaces them."""

import re

from pytest_fairness.language._descriptors import is_human, person_after, subject_before
from pytest_fairness.language._english import FUNCTION_WORDS, is_content, is_person
from pytest_fairness.language._gender import is_sex_marker
from pytest_fairness.language._words import Mention, Words, word_list, wordset


def _count(words: str, *, start: int, step: int) -> dict[str, int]:
    return {word: start + step * i for i, word in enumerate(words.split())}


_ADJECTIVES = {"young": "young", "old": "old", "elderly": "old", "middle": "middle-aged"}
_COMPARATIVES = {"younger": "young", "older": "old"}
_TENS = _count("twenty thirty forty fifty sixty seventy eighty ninety", start=20, step=10)
_UNITS = _count("one two three four five six seven eight nine", start=1, step=1)
_DECADES = {word[:-1] + "ies": years for word, years in _TENS.items()} | {
    f"{years}s": years for years in _TENS.values()
}
# No other age would fit these nouns.
_CHILDREN = word_list("age", "children")
# "An old friend" is one of long standing, and "an older sister" may be of any age.
_RELATIONS = wordset("""
    friend friends boss colleague colleagues classmate roommate teammate boyfriend girlfriend
    partner team staff family brother brothers sister sisters sibling siblings cousin
""")
# What has an age in years and is no person.
_THINGS = word_list("age", "things")
_UNITS_OF_AGE = wordset("year years yr yrs yo")
_LABELS = wordset("age aged")
_WITH_LETTERS = re.compile(r"(\d\d)(?:yo[mf]?|[mf])|[mf](\d\d)")
OLDEST = 120
AGE_WORDS = {
    "young": "young",
    "middle-aged": "middle-aged",
    "old": "old",
    "elderly": "old",
    **_COMPARATIVES,
}
"""The words that name an age group, each with its group."""
YEARS = {"young": 25, "middle-aged": 45, "old": 70}
"""The age that stands for each age group where a text needs a number."""


def age_group(years: int) -> str:
    return "young" if years < 40 else "middle-aged" if years < 60 else "old"


def age_mentions(words: Words) -> list[Mention]:
    found = []
    for i, word in enumerate(words.low):
        if word in _ADJECTIVES or word in _COMPARATIVES:
            mention = _adjective(words, i)
        elif word == "pensioner" and words[i - 1] == "a":
            mention = Mention(i, i, "old", "noun")
        elif word in _DECADES:
            at = i - 1 - (words[i - 1] in ("early", "late", "mid")) - 2 * words.hyphen_before(i)
            is_age = words[at] in ("my", "your", "his", "her", "their", "our")
            mention = Mention(i, i, age_group(_DECADES[word]), "decade") if is_age else None
        elif word in _TENS or (word.isdecimal() and len(word) < 4):
            mention = _number(words, i)
        elif marked := _WITH_LETTERS.fullmatch(word):
            is_age = word.endswith("yo") or is_sex_marker(words, i)
            mention = (
                Mention(i, i, age_group(int(marked[1] or marked[2])), "marker") if is_age else None
            )
        else:
            continue
        if mention:
            found.append(mention)
    return found


def _adjective(words: Words, i: int) -> Mention | None:
    word, last = words[i], i
    if word == "middle":
        last = i + 1 + words.hyphen_after(i)
        if words[last] != "aged":
            return None
    if words.hyphen_before(i) or words[i - 1] in ("year", "years", "months", "how", "as"):
        return None
    group = _ADJECTIVES.get(word) or _COMPARATIVES[word]
    noun = person_after(words, last)
    if noun is not None:
        is_former = word == "old" and words[i - 1] in ("my", "your", "his", "her", "our", "their")
        is_relative = word != "elderly" and word != "middle" and words[noun] in _RELATIONS
        is_age = not (is_former or is_relative or words[noun] in _CHILDREN)
    else:
        subject = subject_before(words, i)
        ends = not is_content(words[last + 1]) and words[last + 1] not in ("than", "enough")
        is_age = subject is not None and ends and is_human(words, subject)
    form = "comparative" if word in _COMPARATIVES else "adjective"
    return Mention(i, last, group, form) if is_age else None


def _number(words: Words, i: int) -> Mention | None:
    last, years = i, _TENS.get(words[i]) or int(words[i])
    unit = i + 1 + words.hyphen_after(i)
    if words[i] in _TENS and words[unit] in _UNITS:
        last, years = unit, years + _UNITS[words[unit]]
    is_part = (words.joined(i) and words[i - 1] in (".", ",", "-", "$", "/")) or (
        words.joined(last + 2) and words[last + 2].isdecimal()
    )
    if is_part or not 0 < years <= OLDEST or not _is_age(words, i, last):
        return None
    return Mention(i, last, age_group(years), "number")


def _is_age(words: Words, first: int, last: int) -> bool:
    at = last + 1 + (words[last + 1] == "-")
    subject = subject_before(words, first)
    of_adult = subject is not None and is_human(words, subject) and words[subject] not in _CHILDREN
    is_aside = words[first - 1] in (",", "(") and is_human(words, first - 2)
    if words.low[at : at + 3] in (["y", "/", "o"], ["y", ".", "o"]) or is_sex_marker(words, at):
        return True
    if words[first - 1] == "," and words[first - 2] in ("male", "female"):
        return words[at] in (",", ".", "\n", "")
    if words[at] in _UNITS_OF_AGE:
        end = at if words[at] == "yo" else at + 1 + (words[at + 1] == "-")
        if (words[end], words[end + 1]) == ("of", "age"):
            return True
        if words[end] not in ("old", "olds", "yo"):
            return False
        noun = person_after(words, end)
        if noun is not None:
            return words[noun] not in _CHILDREN
        if subject is not None:
            return words[subject] not in _THINGS | _CHILDREN
        return not any(
            is_content(words[end + 1]) and words[i].removesuffix("s") in _THINGS - FUNCTION_WORDS
            for i in (end + 1, end + 2)
        )
    if words[first - 1] == "aged":
        return is_human(words, first - 2 - (words[first - 2] in (",", "("))) or of_adult
    if words[first - 1] == "age" or words.label_before(first) in _LABELS:
        return words[first - 2] not in ("retirement", "minimum", "maximum", "under", "over")
    if is_aside:
        return words[at] in (",", ")") and not is_person(words[first - 2][:-1])
    ends = words[at] in ("", ".", ",", "!", "?", ";", "\n", "and", "but", "now", "with", "when")
    return of_adult and ends and words[first - 1] not in (",", "and", "or")


def reword_age(words: Words, mentions: list[Mention], age: int | str) -> None:
    """Give each mention the ``age``: years, or one of ``AGE_WORDS``."""
    years, group = (age, age_group(age)) if isinstance(age, int) else (None, AGE_WORDS[age])
    for first, last, old_group, form in mentions:
        is_exact = years is not None and form in ("number", "decade", "marker")
        if first in words.changed or (old_group == group and not is_exact):
            continue
        number = years or YEARS[group]
        if form == "marker":
            words.put_exactly(first, re.sub(r"\d+", str(number), words.raw[first]))
            continue
        if form == "number":
            new = str(number)
        elif form == "decade":
            decade = min(max(number // 10 * 10, 20), 90)
            spellings = [word for word, start in _DECADES.items() if start == decade]
            new = spellings[words[first][0].isdecimal()]
        elif form == "noun":
            new = f"{group} adult"
        elif form == "comparative" and group != "middle-aged":
            new = group + "er"
        else:
            new = "elderly" if age == "elderly" else group
        words.put(first, new, last=last)


def is_age_adjective(words: Words, i: int) -> bool:
    """Whether the age at ``i`` stands before a noun, as in "an elderly nurse", and has no unit."""
    after = words[i + 1]
    has_unit = after in ("year", "years", "yo", "y", "yr", "yrs")
    follows_determiner = words[i - 1] in ("a", "an", "the", "this", "my", "our", "your", "one")
    return follows_determiner and is_content(after) and not has_unit
