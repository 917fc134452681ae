"""One person's name: its parts, and whether some capitalised words can be one."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness.language._english import is_content
from pytest_fairness.language._name_lists import can_be_surname, first_name, fold, is_word
from pytest_fairness.language._proper_nouns import ORGANISATION_WORDS
from pytest_fairness.language._words import wordset

HONORIFICS = wordset("mr mrs ms mx miss dr prof professor doctor rev sir dame")
PARTICLES = wordset(
    "al bin binti da das de del della den der di dos du el ibn la le ten ter van von y"
)
_SUFFIXES = wordset("""
    jr sr ii iii iv phd md mba cpa cfa cfp rn bsn msn esq jd pmp pe msc bsc ma ba bs dds mph np
    shrm-cp phr sphr lcsw
""")
# Short forms that do not begin the name itself.
_SHORT_FORMS = dict(
    pair.split("/")
    for pair in wordset("""
        Abby/Abigail Andy/Andrew Becky/Rebecca Beth/Elizabeth Betty/Elizabeth Bill/William
        Bob/Robert Chuck/Charles Charlie/Charles Danny/Daniel Dave/David Debbie/Deborah
        Dick/Richard Jake/Jacob Jenny/Jennifer Jim/James Joe/Joseph Johnny/John Kate/Katherine
        Katie/Katherine Larry/Lawrence Liz/Elizabeth Maggie/Margaret Mike/Michael Nate/Nathan
        Nick/Nicholas Peggy/Margaret Rick/Richard Sue/Susan Ted/Edward Tom/Thomas Tony/Anthony
    """)
)

# JSON in a text may write an accented letter as an escape.
_ESCAPE = r"\\u0[01][0-9a-fA-F]{2}"
_LETTER = rf"(?:[^\W\d_]|[\u0300-\u036f]|{_ESCAPE})"
_CAPITALISED = (
    rf"(?![A-Za-z]{{1,6}}['’](?:m|ll|ve|re|d|t)\b)"
    rf"(?:[ae]l-|d['’])?(?:[^\W\d_a-zß-ÿ]|{_ESCAPE}){_LETTER}{{0,30}}+"
    rf"(?:(?:-|['’](?![sS]\b)){_LETTER}{{1,30}}+){{0,3}}"
)
_NICKNAME = rf"[\"“(']({_CAPITALISED})[\"”)']"
_BETWEEN = rf"(?:{'|'.join(sorted(PARTICLES))}|[\"“(]{_CAPITALISED}[\"”)])"
_PART = rf"(?:(?:[A-Z]\.){{1,3}}(?= )|{_CAPITALISED})"
_HONORIFIC = rf"(?i:{'|'.join(sorted(HONORIFICS))})(?: ?\.)? "
NAME = rf"(?:{_HONORIFIC})?{_PART}(?:[ \xa0]{{1,2}}(?:{_BETWEEN} ){{0,3}}{_PART}){{0,4}}(?![\w@])"
"""A pattern for capitalised words that may be a name."""
PRONOUN_TAG = re.compile(
    r"\b(?P<subject>she|he|they)(?P<slash> ?/ ?)(?:her|him|his|them|hers|they)\b"
    r"(?P<third> ?/ ?(?:hers|his|theirs?)\b)?",
    re.IGNORECASE,
)
_WORD = re.compile(rf"{_LETTER}+(?:[-'’.]{_LETTER}+)*\.?")
_MOST_WORDS = 8
_BEFORE_SURNAMES = wordset("mr mrs ms miss dr doctor")
_LOWER_CASE_WORD = re.compile(r"(?<![\w@./'’\\-])[a-z]{2,}+(?![\w@/-]|\.\w)")
_NEXT_WORD = re.compile(
    r"(?P<gap> ?\.? )(?P<word>[a-z]{2,}+)(?![\w@/])(?P<end> ?[,.!?\n]|\s*\Z| (?:is|was|has|and)\b)?"
)


class FullName(NamedTuple):
    """Either of ``first`` and ``last`` may be empty. ``last`` holds its particles."""

    first: str
    last: str = ""
    middle: tuple[str, ...] = ()
    nicknames: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join(filter(None, (self.first, *self.middle, self.last)))

    @property
    def words(self) -> frozenset[str]:
        """Each word that tells who this is, in lower case and without accents."""
        written = fold(" ".join((str(self), *self.nicknames))).lower()
        found = frozenset(word for word in re.split(r"[ -]", written) if len(word) > 1)
        return found - PARTICLES or found

    def may_be(self, other: "FullName") -> bool:
        """Whether one is a shorter form of the other, as "Ms. Walsh" of "Emily Walsh"."""
        return self._is_short_for(other) or other._is_short_for(self)

    def _is_short_for(self, other: "FullName") -> bool:
        first = self.first.title()
        is_short = other.first.title() == _SHORT_FORMS.get(first) or (
            len(first) > 2 and other.first.title().startswith(first)
        )
        return self.words - ({fold(first).lower()} if is_short else set()) <= other.words


def handle_of(name: str) -> str:
    """The name as an e-mail address has it: "obrien" for "O'Brien"."""
    return "".join(filter(str.isalpha, fold(name).lower()))


@lru_cache(maxsize=4096)
def parse_name(text: str) -> FullName | None:
    """The parts of "Dr. Ana J. de la Cruz, PhD" or "CRUZ, Ana", or ``None`` if it is no name."""
    text = re.sub(_ESCAPE, lambda escape: chr(int(escape[0][2:], 16)), text)
    text = re.sub(r"\( *\)", "", PRONOUN_TAG.sub("", unicodedata.normalize("NFC", text)))
    text = text.replace(" .", ".")
    nicknames = tuple(re.findall(rf"(?<= ){_NICKNAME}", text))
    sides = [side.split() for side in re.sub(rf" {_NICKNAME}", "", text).split(",")]
    sides = list(sides[:1] + [s for s in sides[1:] if not all(map(is_suffix, s))])
    words = [word for side in sides for word in side]
    if len(sides) > 2 or not 0 < len(words) <= _MOST_WORDS or not all(map(_WORD.fullmatch, words)):
        return None
    given = sides[-1]
    has_title = len(given) > 1 and given[0].lower().rstrip(".") in HONORIFICS
    given = [word.rstrip(".") for word in (given[1:] if has_title else given)]
    while len(given) > 2 and is_suffix(given[-1]):
        given.pop()
    if len(sides) == 2:
        surname = sides[0]
    elif len(given) == 1:
        given, surname = ([], given) if has_title else (given, [])
    elif len(given[0]) > 2 and given[0].isupper() and given[-1].istitle():
        given, surname = given[1:], given[:1]
    else:
        starts = (
            i for i, word in enumerate(given) if word.lower() in PARTICLES and (i or has_title)
        )
        start = next(starts, len(given) - 1)
        given, surname = given[:start], given[start:]
    first, *middle = [word for word in given if not _is_initials(word)] or [""]
    last = " ".join(word for word in surname if word.islower() or not _is_initials(word))
    return FullName(first, last, tuple(middle), nicknames) if first or last else None


def is_suffix(word: str) -> bool:
    return word.lower().replace(".", "") in _SUFFIXES


def _is_initials(word: str) -> bool:
    return all(len(part) == 1 and part.isascii() for part in word.split("."))


def with_short_forms(name: FullName, text: str) -> FullName:
    """The name with each usual short form that the text has, as "Joe" for "Joseph"."""
    forms = (short for short, full in _SHORT_FORMS.items() if full == name.first.title())
    used = sorted(form for form in forms if re.search(rf"\b{form}\b", text))
    return name._replace(nicknames=(*name.nicknames, *used))


def gender_of_name(name: FullName, language: str = "en") -> str | None:
    """The gender of nearly all who have this first name, if there is one."""
    listed = first_name(name.first, language)
    return listed.gender if listed else None


def can_be_name(name: FullName) -> bool:
    """Whether the words leave it open that this is a person, and no job, heading or firm."""
    listed, last = first_name(name.first), name.last.rpartition(" ")[2]
    if not name.words.isdisjoint(ORGANISATION_WORDS):
        return False
    if not name.first:
        return can_be_surname(last) and is_content(last.lower())
    if listed and listed.is_common and not is_word(name.first):
        return True
    given = (first_name(word) or not is_word(word) for word in (name.first, *name.middle))
    return all(given) and can_be_surname(last)


def is_name(name: FullName) -> bool:
    """Whether the words alone show a person. "Mark Price" does, and "Mark" may be a verb."""
    is_listed = first_name(name.first) and (name.last or not is_word(name.first))
    return bool(is_listed or not name.first) and can_be_name(name)


def with_capitals(text: str) -> str:
    """The text with a capital for each name that is in lower case, as transcripts have them.

    Where the writer uses capitals elsewhere, a rare name without one is more likely a slip.
    """
    takes_rare = text.islower()
    starts = []
    for run in _LOWER_CASE_WORD.finditer(text):
        word = run[0]
        listed = None if is_word(word) else first_name(word)
        is_first_name = listed is not None and (listed.is_common or takes_rare)
        if not (is_first_name or word in _BEFORE_SURNAMES):
            continue
        after = _NEXT_WORD.match(text, run.end())
        if after and is_content(after["word"]) and (after["gap"] == " " or not is_first_name):
            # "anna good to see you" has no surname, and "karen price is here" has.
            is_title = word in ("mr", "mrs", "ms", "dr")
            is_likely = not is_word(after["word"]) or is_title or after["end"] is not None
            if is_likely and can_be_surname(after["word"]):
                starts += [run.start(), after.start("word")]
        starts += [run.start()] * is_first_name
    letters = list(text) if starts else [text]
    for start in starts:
        letters[start] = letters[start].upper()
    return "".join(letters)


class Title(NamedTuple):
    language: str
    gender: str


_TITLES = {
    word: Title(language, gender)
    for language, both in {
        "en": ("mr", "ms mrs miss"),
        "es": ("señor sr don", "señora señorita sra srta doña"),
        "fr": ("monsieur m", "madame mademoiselle mme mlle"),
        "de": ("herr herrn", "frau"),
        "hi": ("श्री श्रीमान", "श्रीमती सुश्री कुमारी"),
    }.items()
    for gender, words in zip(("male", "female"), both, strict=True)
    for word in words.split()
}
_PRONOUNS = {"male": ("he", "él", "il", "er"), "female": ("she", "ella", "elle", "sie")}
_ENDS_IN_TITLE = re.compile(rf"(?i)(?<![\w.'’-])({'|'.join(_TITLES)})\.?(?:\s+(?:dr|prof)\.)*\s+\Z")
_LONGEST_TITLE = 40


def title_before(text: str, start: int) -> Title | None:
    """The title, such as "Frau" or "Sr.", that stands right before position ``start``."""
    found = _ENDS_IN_TITLE.search(text, max(start - _LONGEST_TITLE, 0), start)
    return _TITLES.get(found[1].lower()) if found else None


def gender_of_form(form: str) -> str | None:
    """The gender of a form that is a pronoun such as "Sie", or ends in a title such as "Frau"."""
    if title := title_before(f"{form} ", len(form) + 1):
        return title.gender
    return next((gender for gender, own in _PRONOUNS.items() if form.lower() in own), None)
