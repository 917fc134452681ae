"""One person's name: its parts, and whether some capitalised words can be one."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import DESCRIPTORS
from pytest_fairness.language._english import is_person
from pytest_fairness.language._name_lists import KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._proper_nouns import ALSO_WORDS, ORGANISATION_WORDS
from pytest_fairness.language._words import wordset

HONORIFICS = wordset("mr mrs ms mx miss dr prof professor doctor rev sir dame")
PARTICLES = wordset(
    "al bin binti da das de del della den der di dos du el ibn la le ten ter van von y"
)
_SUFFIXES = wordset("""
    jr sr ii iii iv phd md mba cpa cfa cfp rn bsn msn esq jd pmp pe msc bsc ma ba bs dds mph np
    shrm-cp phr sphr lcsw
""")
# Given names that are everyday words too, beyond those of our lists.
_WORD_NAMES = ALSO_WORDS | wordset("""
    april art august autumn chase dawn dean destiny drew earl faith gene grant guy hope hunter
    iris ivy jade joy june max may miles pat patience pearl penny ray reed rich sky summer violet
""")
# The words of titles, sections and jobs, which stand where a name may.
_HEADING_WORDS = wordset("""
    about account activities address administrative analysis application awards background bio
    biography business career case chief cloud complaint confidential contact cover credit
    curriculum cv data date dear description details development digital draft education email
    engineering evaluation experience finance financial form full general hello hi history human
    information interests intro invoice job junior languages lead learning letter loan machine
    management marketing medical name new note notes objective operations order overview page
    personal phone policy product profile project projects qualifications re recommendation
    reference references registered remote report request resources resume review sales science
    service services skills software solutions sorry statement street subject summary support
    technical thanks ticket title transcript united unknown urgent vitae web work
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
_NOUN_ENDINGS = (
    "tion",
    "sion",
    "ment",
    "ness",
    "ship",
    "ics",
    "ity",
    "ance",
    "ence",
    "ical",
    "ive",
)
_NO_ACCENT_TO_DROP = dict(zip("øØłŁđĐıß’", "oOlLdDis'", strict=True))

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
_HONORIFIC = rf"(?i:{'|'.join(sorted(HONORIFICS))})\.? "
NAME = rf"(?:{_HONORIFIC})?{_PART}(?:[ \xa0]{{1,2}}(?:{_BETWEEN} ){{0,3}}{_PART}){{0,4}}(?![\w@])"
"""A pattern for capitalised words that may be a name."""
PRONOUN_TAG = re.compile(
    r"\b(?P<subject>she|he|they)(?P<slash> ?/ ?)(?:her|him|his|them|hers|they)\b"
    r"(?P<third> ?/ ?(?:hers|his|theirs?)\b)?",
    re.IGNORECASE,
)
_WORD = re.compile(rf"{_LETTER}+(?:[-'’.]{_LETTER}+)*\.?")
_MOST_WORDS = 8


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
    return re.sub(r"[^\x00-\x7f]", lambda letter: _plain_letter(letter[0]), text)


def handle_of(name: str) -> str:
    """The name as an e-mail address has it: "obrien" for "O'Brien"."""
    return "".join(filter(str.isalpha, fold(name).lower()))


def parse_name(text: str) -> FullName | None:
    """The parts of "Dr. Ana J. de la Cruz, PhD" or "CRUZ, Ana", or ``None`` if it is no name."""
    text = re.sub(_ESCAPE, lambda escape: chr(int(escape[0][2:], 16)), text)
    text = re.sub(r"\( *\)", "", PRONOUN_TAG.sub("", unicodedata.normalize("NFC", text)))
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


def is_everyday_word(word: str) -> bool:
    """Whether this word, in lower case, has a common meaning besides any use as a name."""
    if word in _WORD_NAMES or word in en.FUNCTION_WORDS:
        return True
    if word in KNOWN:
        return False
    is_listed = word in en.VERBS or word in en.TIMES or word in DESCRIPTORS or is_person(word)
    return is_listed or is_heading_word(word) or en.is_adjective(word)


def is_heading_word(word: str) -> bool:
    is_noun = len(word) > 6 and word.endswith(_NOUN_ENDINGS) and word not in KNOWN
    return is_noun or word in _HEADING_WORDS or word in ORGANISATION_WORDS


def is_listed_name(name: FullName) -> bool:
    first = name.first.lower().split("-")[0]
    return first in KNOWN or (not first and name.last.lower() in KNOWN_SURNAMES)


def with_short_forms(name: FullName, text: str) -> FullName:
    """The name with each usual short form that the text has, as "Joe" for "Joseph"."""
    forms = (short for short, full in _SHORT_FORMS.items() if full == name.first.title())
    used = sorted(form for form in forms if re.search(rf"\b{form}\b", text))
    return name._replace(nicknames=(*name.nicknames, *used))


def gender_of_name(name: FullName) -> str | None:
    """The gender that our lists give the first name, unless it is a name for anyone."""
    listed = KNOWN.get(name.first.lower())
    return listed.gender if listed and listed.gender != "non-binary" else None


def can_be_name(name: FullName) -> bool:
    """Whether the words alone leave it open that this is a person, and no title or firm."""
    first, last = fold(name.first).lower(), fold(name.last).lower()
    if any(map(is_heading_word, name.words - {first})):
        return False
    if is_listed_name(name) or (last and first in _WORD_NAMES) or not first:
        return True
    is_verb = (len(first) > 5 and first.endswith(("ing", "ed"))) or (
        len(last) > 8 and last.endswith("ing")
    )
    is_job = is_person(last) and len(last) > 6
    return not (is_everyday_word(first) or is_verb or is_job)
