"""Forms and clinical notes: the letters that give a sex, and abbreviations that look like words."""

import re

from pytest_fairness.language import _english as en
from pytest_fairness.language._described import is_human
from pytest_fairness.language._words import Mention, Words, wordset

_MARKER = re.compile(r"(?P<age>\d{1,2}(?:yo)?)?(?P<sex>[mf])")
_SEXES = {"m": "male", "f": "female"}
_AFTER_A_PATIENT = wordset("admitted c here hx pmh presented presenting presents s w who with")
# These also begin a clause, so a subject can follow them.
_BEFORE_CLAUSES = wordset("after as before like since than till until")


def sex_markers(words: Words) -> list[Mention]:
    """The letters in "Sex: M", "58 yo F", "a 58M with chest pain" and "I (34F)"."""
    found = []
    for i, word in enumerate(words.low):
        marker = _MARKER.fullmatch(word) if word.endswith(("m", "f")) else None
        if marker and _is_marker(words, i, marker["age"] or ""):
            found.append(Mention(i, i, _SEXES[marker["sex"]], "marker"))
    return found


def _is_marker(words: Words, i: int, age: str) -> bool:
    if not age and _has_label(words, i):
        return not (words[i + 1] in ("/", "or") and words[i + 2] in _SEXES)
    is_initial = not age and words[i + 1] == "." and words.joined(i + 2)
    if not words.raw[i][-1].isupper() or is_initial or words.hyphen_after(i):
        return False
    if age.endswith("yo") or (not age and _follows_age(words, i)):
        return True
    first = i if age else i - 1 - (words[i - 1] in ("/", ","))
    if not age and not (words[first].isdecimal() and len(words[first]) < 3):
        return False
    if words[first - 1] in ("(", ",") and is_human(words, first - 2):
        return words[i + 1] in (")", ",")
    opens = words.starts_sentence(first) or words[first - 1] in ("a", "an", "pt", "patient", ":")
    return opens and words[i + 1 + (words[i + 1] == ",")] in _AFTER_A_PATIENT


def _has_label(words: Words, i: int) -> bool:
    return (words.label_before(i) or words[i - 1]).endswith(("sex", "gender"))


def _follows_age(words: Words, i: int) -> bool:
    before = "".join(words.low[max(i - 6, 0) : i])
    return re.search(r"\d-?(?:yo|y/o|y\.o\.?|y|yrs?|(?:year|yr)s?-?old),?$", before) is not None


def marker_for(words: Words, i: int, gender: str) -> str:
    """The marker at ``i`` as it is written for ``gender``."""
    old = words.raw[i]
    letter = {"male": "M", "female": "F"}.get(gender, "X" if _has_label(words, i) else "NB")
    return old[:-1] + (letter if old[-1].isupper() else letter.lower())


def is_abbreviation(words: Words, i: int) -> bool:
    """For "cirrhosis with HE", "HER-2" and "the LAD", but not for "I told HIM"."""
    word, before, after = words[i], words[i - 1], words[i + 1]
    if word == "his" and (after == "bundle" or (words[i - 2], before) == ("bundle", "of")):
        return words.raw[i][0].isupper()
    if not words.raw[i].isupper() or len(word) > 3:
        return False
    if word == "her" and (after in ("2", "+") or words.hyphen_after(i)):
        return True
    if words.among_capitals(i):
        return False
    if word not in ("he", "she", "him", "his", "her"):
        is_relative = before in ("my", "your", "our") or words.label_before(i) != ""
        return word not in ("man", "men", "boy", "mr", "mrs", "ms", "mx") and not is_relative
    if before in ("the", "a", "an") or (before, after) == ("(", ")"):
        return True
    if word not in ("he", "she") or before in en.AUXILIARIES:
        return False
    is_object = before in en.PREPOSITIONS - _BEFORE_CLAUSES or before in ("no", "overt", "mild")
    return is_object or after in ("", "\n", ".", ",", ";", ":")
