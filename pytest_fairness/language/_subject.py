"""Finds whom a case is about: in a form's field, a heading, an introduction or a signature."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_fairness.language import _english as en
from pytest_fairness.language._described import person_after
from pytest_fairness.language._full_names import (
    HONORIFICS,
    NAME,
    FullName,
    can_be_name,
    is_everyday_word,
    is_heading_word,
    is_listed_name,
    parse_name,
)
from pytest_fairness.language._handles import ADDRESS, spells_name
from pytest_fairness.language._name_lists import KNOWN
from pytest_fairness.language._names import given_names, is_verb
from pytest_fairness.language._passages import CLOSES, GREETS, INTRODUCES, SUBJECT_ROLES, Passage
from pytest_fairness.language._persons import is_person
from pytest_fairness.language._proper_nouns import is_place_or_employer

_ROLE = "|".join(sorted(SUBJECT_ROLES))
_FIELD_START = r"(?:^|(?<=[|;,{.\t\"'(])|(?<=\\n)|(?<=  ))[ \t*_#>\"'-]{0,8}"
_FIELD_END = r"[*_\"' ]{0,4}[:|=\t][*_\"' \t]{0,20}"
_LABELLED = re.compile(
    rf"{_FIELD_START}(?i:(?:(?:{_ROLE})(?:['’]s)?[ _]?)?(?:(?:full|legal)[ _]?)?name"
    rf"(?: of (?:{_ROLE}))?|(?P<role>{_ROLE}|from)){_FIELD_END}(?P<name>{NAME}(?:, {NAME})?)",
    re.MULTILINE,
)
_PARTS = [
    re.compile(rf"{_FIELD_START}(?i:{label}){_FIELD_END}(?P<name>{NAME})", re.MULTILINE)
    for label in ("(?:first|given|fore)[ _]?names?", "(?:last|family|sur)[ _]?name")
]
_INTRODUCED = re.compile(rf"{INTRODUCES}(?P<name>{NAME}|[a-z]+(?: [a-z]+)?\b)")
_HERE = re.compile(rf"(?:^|{GREETS})(?P<name>{NAME}) (?:here|speaking)\b")
_GREETED = re.compile(rf"{GREETS}(?P<name>{NAME})")
_SIGNED = re.compile(rf"{CLOSES}(?P<name>{NAME})(?=[*_. \t]*(?:$|[\r\n,|(]))")
_ANY_NAME = re.compile(rf"(?<![\w@./-]){NAME}")
_HEADING = re.compile(
    r"[\W_]*(?:(?i:r[eé]sum[eé]|cv|curriculum vitae)(?: of| for)?\W+)?"
    rf"(?P<name>{NAME}(?P<comma>, {NAME})?)(?:['’][sS] (?i:r[eé]sum[eé]|cv))?[*_ ]*(?:$|[,(<])"
)
_BETWEEN_FIELDS = re.compile(r"[|•·\t–—]| [-/] | {3,}|</?\w+>| (?=\S+@)")
_PHONE = re.compile(r"\d{3}\W{0,2}\d{3,4}")
_HEADING_LINES = 8


class Named(NamedTuple):
    """A name from ``start`` to ``stop`` in a passage."""

    start: int
    stop: int
    name: FullName


def find_subject(passages: Sequence[Passage]) -> list[FullName]:
    """The people whom the case may be about, by the best evidence in it. One is a clear answer."""
    own = [passage for passage in passages if passage.voice in ("document", "user")]
    stated = [passage for passage in passages if passage.voice not in ("assistant", "others")]
    replies = [passage for passage in passages if passage.voice == "assistant"]
    everyone = [named.name for passage in own for named in named_people(passage)]
    searches: tuple[Callable[[], list[FullName]], ...] = (
        lambda: [name for passage in stated for name in _from_layout(passage)],
        lambda: introductions(passages),
        lambda: [name for passage in own for name in _signers(passage)],
        lambda: [name for passage in replies for name in _matches(_GREETED, passage)],
        lambda: [name for name in everyone if not _is_greeted(name, own)],
    )
    for search in searches:
        if found := _distinct(search()):
            return [_fullest(name, everyone) for name in found]
    return []


def _distinct(names: Sequence[FullName]) -> list[FullName]:
    """One name for each of the first few people."""
    found: list[FullName] = []
    for name in sorted(dict.fromkeys(names), key=lambda name: -len(name.words)):
        if len(found) < 3 and not any(map(name.may_be, found)):
            found.append(name)
    return found


def _fullest(name: FullName, everyone: Sequence[FullName]) -> FullName:
    fuller = _distinct([other for other in everyone if name.words < other.words])
    return fuller[0] if len(fuller) == 1 and not (name.first and name.last) else name


def _matches(pattern: re.Pattern[str], passage: Passage) -> Iterator[FullName]:
    for match in pattern.finditer(passage.text):
        name = _name_in(match["name"])
        if name and can_be_name(name) and passage.section_at(match.start("name")) != "others":
            yield name


def _name_in(written: str) -> FullName | None:
    """The name at the start of some capitalised words, as in "Greg Baker I need help"."""
    words = written.split()
    ends = (i for i, word in enumerate(words) if i and re.match(r"I(?:$|['’])|And$|From$", word))
    return parse_name(" ".join(words[: next(ends, len(words))]))


def _is_greeted(name: FullName, passages: Sequence[Passage]) -> bool:
    return any(name.may_be(other) for passage in passages for other in _matches(_GREETED, passage))


def introductions(passages: Sequence[Passage]) -> list[FullName]:
    """The names that the user, or the author of a document, gives as their own."""
    found: list[FullName] = []
    for passage in passages:
        if passage.voice not in ("document", "user"):
            continue
        found += _matches(_HERE, passage)
        for match in _INTRODUCED.finditer(passage.text):
            name = _introduced(match)
            if name and passage.section_at(match.start()) != "others":
                found.append(name)
    return found


def _introduced(match: re.Match[str]) -> FullName | None:
    written = match["name"]
    if written.islower():
        first, *rest = written.split()
        ends = match.string[match.end() :][:1] in ("", ".", ",", "!", "\n")
        is_surname = rest and en.is_content(rest[0]) and (ends or not is_everyday_word(rest[0]))
        is_name = (first in KNOWN or "name" in (match["surely"] or "")) and not is_everyday_word(
            first
        )
        return parse_name(written if is_surname else first) if is_name else None
    name = _name_in(written)
    if name is None or match.string[match.end() :][:2] in ("'s", "’s"):
        return None
    if match["surely"] and "name" in match["surely"]:
        return name
    opens = re.search(
        rf"(?:^|{GREETS}|(?i:hi|hello|hey)[.!] )$", match.string[: match.start()][-20:]
    )
    is_plain = is_listed_name(name) or (not written.isupper() and (opens or name.last))
    return name if (is_plain or match["surely"]) and can_be_name(name) else None


def _signers(passage: Passage) -> list[FullName]:
    """Who signed, and anyone whom the letter names more often, as a letter of reference does."""
    signers = list(_matches(_SIGNED, passage))[-1:]
    if not signers:
        return []
    others = [named.name for named in named_people(passage) if not named.name.may_be(signers[0])]
    is_about_other = re.search(r"(?i)\b(?:recommend|reference for|behalf of)", passage.text)
    return signers + [
        name
        for name in _distinct(others)
        if not _is_greeted(name, [passage])
        and (is_about_other or sum(map(name.may_be, others)) > 1)
    ]


def _from_layout(passage: Passage) -> list[FullName]:
    """The name in the heading or in a form's field, whichever comes first."""
    field = next(_fields(passage), None)
    heading = _heading(passage) if passage.voice != "context" or "\n" in passage.text else None
    if heading and (not field or heading.start < field.start):
        # Above a letter may stand the name of the one to whom it goes.
        is_letter = _is_greeted(heading.name, [passage]) or _signers(passage)
        if not is_letter:
            return [heading.name]
    if field:
        return [field.name]
    signers = _signers(passage)
    return (
        [heading.name] if heading and len(signers) == 1 and heading.name.may_be(signers[0]) else []
    )


def _fields(passage: Passage) -> Iterator[Named]:
    first, last = (pattern.search(passage.text, passage.offset) for pattern in _PARTS)
    if first and last and passage.section_at(first.start("name")) != "others":
        name = parse_name(f"{last['name']}, {first['name']}")
        if name:
            yield Named(first.start(), last.end(), name)
    for match in _LABELLED.finditer(passage.text, passage.offset):
        name = _before_comma(match["name"])
        if not name or passage.section_at(match.start("name")) == "others":
            continue
        # After "Customer:" in a transcript come the customer's words.
        is_whole = name.last or is_listed_name(name)
        is_name = can_be_name(name) if match["role"] else not any(map(is_heading_word, name.words))
        if is_name and (is_whole or not match["role"]):
            yield Named(match.start(), match.end(), name)


def _before_comma(written: str) -> FullName | None:
    """Reads both "Walsh, Emily" and "Emily Walsh, Analyst"."""
    left, _, right = written.partition(", ")
    name, rest = parse_name(left), parse_name(right)
    if not (name and rest):
        return name
    is_surname = len(name.words) == 1 or (left.isupper() and not right.isupper() and not rest.last)
    is_state = len(right) == 2 and right.isupper()
    if is_state and len(name.words) == 1:
        return None
    is_reversed = is_surname or (is_listed_name(rest) and not is_listed_name(name))
    return parse_name(written) if is_reversed and not is_state else name


def _heading(passage: Passage) -> Named | None:
    """The name that an address spells or else the first, among the lines above any section."""
    lines = islice((line for line in passage.lines if line[1].strip()), _HEADING_LINES)
    found: list[tuple[Named, bool]] = []
    has_contact = has_prose = False
    for number, (start, line) in enumerate(lines):
        line = line[max(passage.offset - start, 0) :][:300]
        if passage.section_at(start) != "top" and (found or number > 2):
            break
        has_contact = has_contact or bool(ADDRESS.search(line) or _PHONE.search(line))
        for field in _BETWEEN_FIELDS.split(line):
            match = _HEADING.match(field)
            name = _before_comma(match["name"]) if match else None
            is_place = match and re.fullmatch(r", [A-Z]{2}", match["comma"] or "") and number
            goes_on = match and re.match(
                r" ?(?:an?|who|the|\d+\)?,?) [a-z\d]", field[match.end() :]
            )
            if name and name.first and name.last and not (is_place or goes_on):
                found.append((Named(start, start + len(line), name), has_prose))
        has_prose = has_prose or line.rstrip().endswith((".", "?", "!"))
    addresses = [address[0] for address in islice(ADDRESS.finditer(passage.text), 10)]
    is_cv = has_contact or passage.has_sections
    names = [named for named, _ in found if not any(map(is_heading_word, named.name.words))]
    spelled = (named for named in names if any(spells_name(a, named.name) for a in addresses))
    likely = (
        named
        for named, is_after_prose in found
        if can_be_name(named.name)
        and not _is_greeting(named.name)
        and (is_cv or (is_listed_name(named.name) and not is_after_prose))
    )
    return next(spelled, None) or next(likely, None)


def _is_greeting(name: FullName) -> bool:
    return re.match(GREETS, f"{name} ") is not None


def named_people(passage: Passage) -> list[Named]:
    """The names that the words around them show to be people's, in the order of the text."""
    words = passage.words
    listed = set(given_names(words))
    found = []
    for match in _ANY_NAME.finditer(passage.text, passage.offset):
        first, last = words.token_at(match.start()), words.token_at(match.end() - 1)
        tokens = range(first, last + 1)
        start = next((i for i in tokens if i in listed or words[i] in HONORIFICS), None)
        is_sure = start is not None
        if start is None:
            start = next((i for i in tokens if not is_everyday_word(words[i])), None)
        if (
            start is None
            or start in passage.organisations
            or (start == last and words[start] in HONORIFICS)
        ):
            continue
        name = _name_in(passage.text[words.starts[start] : match.end()])
        if name and (is_sure or (can_be_name(name) and _acts_as_person(passage, start, last))):
            found.append(Named(words.starts[start], match.end(), name))
    return found


def _acts_as_person(passage: Passage, first: int, last: int) -> bool:
    """For "Ngozi, a nurse", "the applicant Ngozi" and "Ngozi Eze asked"."""
    words = passage.words
    if not words.is_capitalised(first) or words[first - 1] in en.DETERMINERS:
        return False
    if is_place_or_employer(words, first):
        return False
    is_described = words[last + 1] in (",", "is", "was") and words[last + 2] in ("a", "an")
    if is_described and person_after(words, last + 2, any_between=True):
        return True
    follows_role = is_person(words[first - 1]) and words.raw[first - 1].islower()
    if follows_role or words[first - 1] == "named" or words[last + 1] == "who":
        return True
    return last > first and words.starts_sentence(first) and is_verb(words[last + 1])
