"""One person's name: its parts, which words can be one, and how addresses and links spell it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness.language._english import is_content
from pytest_fairness.language._name_lists import can_be_surname, first_name, fold, is_word
from pytest_fairness.language._proper_nouns import ORGANISATION_WORDS
from pytest_fairness.language._words import Edit, with_edits, wordset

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

_EMAIL = r"(?P<local>[^\W_][\w.+'%-]{0,63})@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
_LINK = r"(?:https?://)?(?:[\w-]{1,63}\.){1,4}[a-z]{2,12}/(?P<path>[\w/@%.~-]{0,200}[^\W_])"
_START = r"(?:(?<=\\[nt])|(?<![^\W_]|[.\\-]))"
ADDRESS = re.compile(rf"{_START}(?:{_EMAIL}|{_LINK})")
_HOST = re.compile(r"(?:[a-zA-Z\d-]+\.)+(?!pdf|docx?|png|jpe?g|txt)[a-z]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
# A shorter part of a name turns up inside other words by chance.
_DISTINCT_LENGTH = 5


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


@lru_cache(maxsize=64)
def _spellings(name: FullName) -> dict[str, str]:
    """Each way to spell a part of the name, the longest first, with the part that it is."""
    found = {}
    parts = [("middle", part) for part in name.middle]
    parts += [("last", name.last), *(("first", part) for part in (name.first, *name.nicknames))]
    for role, part in parts:
        for piece in (part, *re.split("[ -]", part)):
            for spelling in (piece, piece.lower().translate(_SPELLED_OUT)):
                if len(handle_of(spelling)) > 1:
                    found[handle_of(spelling)] = role
    return dict(sorted(found.items(), key=lambda entry: -len(entry[0])))


def _pieces(letters: str, name: FullName) -> list[tuple[str, str]]:
    """The letters, cut into parts of the name and what lies between, each with its role."""
    spellings = _spellings(name)
    cut = re.split(f"({'|'.join(spellings)})", letters) if spellings else [letters]
    return [(piece, spellings.get(piece, "")) for piece in cut if piece]


def _abbreviates(piece: str, name: FullName) -> str:
    """The part of the name that these letters begin, as "j" and "jo" do "John", or ``""``."""
    first, last = handle_of(name.first), handle_of(name.last)
    if len(piece) <= 2 and piece[0] == first[:1]:
        return "f"
    if first.startswith(piece):
        return "first"
    return "l" if last.startswith(piece) else ""


def spells_name(handle: str, name: FullName) -> bool:
    return any(_handle_edits(handle, name))


def handle_format(handle: str, name: FullName) -> str | None:
    """The handle with format fields for the new name, if it spells this one."""
    edits = list(_handle_edits(handle, name))
    return with_edits(handle, edits) if edits else None


def _handle_edits(handle: str, name: FullName) -> Iterator[Edit]:
    """Where the handle spells the name, with format fields for the new one, such as ``{first}``.

    Beside another first name, or alone in the host of another's address, a surname is not theirs.
    """
    is_own = False
    for section in re.finditer(r"[^@/]+", handle):
        is_local = handle.startswith("@", section.end())
        in_path = "/" in handle[: section.start()].replace("://", "")
        is_host = _HOST.fullmatch(section[0]) is not None and not (is_local or in_path)
        edits = _section_edits(section[0], name, needs_both=is_host and not is_own)
        is_own = is_local and bool(edits)
        for start, stop, new in edits:
            yield Edit(section.start() + start, section.start() + stop, new)


def _section_edits(section: str, name: FullName, *, needs_both: bool) -> list[Edit]:
    found: list[tuple[int, int, str]] = []
    strangers = []
    for run in _LETTERS.finditer(fold(section)):
        pieces = _pieces(run[0].lower(), name)
        roles = [role or _abbreviates(piece, name) for piece, role in pieces]
        parts = {role for _, role in pieces if role}
        longest = max((len(piece) for piece, role in pieces if role), default=0)
        # "ewalshdesign" holds the name, and "bakery" does not.
        has_both = {"first", "last"} <= parts or (roles[:2] == ["f", "last"] and longest > 3)
        is_prefix = roles[0] == "first" and longest >= _DISTINCT_LENGTH and not first_name(run[0])
        if not (all(roles) or has_both or is_prefix):
            strangers.append(run[0].lower())
            continue
        start = run.start()
        for (piece, _), role in zip(pieces, roles, strict=True):
            if role:
                found.append((start, start + len(piece), role))
            start += len(piece)
    kinds = {role for *_, role in found}
    has_both = any(both <= kinds for both in ({"first", "last"}, {"f", "last"}, {"first", "l"}))
    is_other = any(_is_other_name(word) for word in strangers)
    if not (has_both or (kinds & {"first", "last"} and not needs_both and not is_other)):
        return []
    edits: list[Edit] = []
    for index, (start, stop, role) in enumerate(found):
        # The second word of a surname goes with the first, and a middle name goes altogether.
        is_extra = role == "middle" or (index and found[index - 1][2] == role)
        if is_extra and edits and start - edits[-1].stop <= 1:
            edits[-1] = edits[-1]._replace(stop=stop)
        else:
            field = "last" if role == "middle" else role
            edits.append(Edit(start, stop, field_like(f"{field}_", section[start:stop])))
    return edits


def _is_other_name(word: str) -> bool:
    listed = first_name(word)
    return len(word) == 1 or bool(listed and listed.is_common)


def field_like(field: str, old: str) -> str:
    """The format field, in the letter case of the ``old`` text."""
    if old.isupper():
        return f"{{{field.upper()}}}"
    return f"{{{field if old.islower() else field.capitalize()}}}"


@lru_cache(maxsize=4096)
def name_fields(first: str, last: str) -> dict[str, str]:
    """The value of each format field. One that ends in "_" is for a handle."""
    fields = {"spaced": "   ".join(" ".join(part) for part in (first, last)).upper()}
    for field, value in {"first": first, "last": last, "f": first[:1], "l": last[:1]}.items():
        for key, text in ((field, value), (f"{field}_", handle_of(value).capitalize())):
            fields |= {key: text.lower(), key.upper(): text.upper()}
            fields.setdefault(key.capitalize(), text)
    return fields
