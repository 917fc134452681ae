"""Finds whom a case is about: in a form's field, a heading, an introduction or a signature."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import person_after
from pytest_fairness.language._english import is_person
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
from pytest_fairness.language._headings import Named, before_comma, heading_of
from pytest_fairness.language._name_lists import KNOWN
from pytest_fairness.language._passages import (
    CLOSES,
    GREETS,
    INTRODUCES,
    OTHER_ROLES,
    SUBJECT_ROLES,
    Passage,
)
from pytest_fairness.language._proper_nouns import given_names, is_place_or_employer, is_verb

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
_ASKS_FOR_NAME = re.compile(r"(?i)\b(?:your (?:full )?name|name on the|who am i speaking)")
_ANSWER = re.compile(rf"\A(?:(?i:sure|yes|ok|okay)\W+)?(?P<name>{NAME})(?:[.,!]|\s*\Z)")
_GREETED = re.compile(rf"{GREETS}(?P<name>{NAME})")
_SIGNED = re.compile(rf"{CLOSES}(?P<name>{NAME})(?=[*_. \t]*(?:$|[\r\n,|(]))")
_ANY_NAME = re.compile(rf"(?<![\w@./-]){NAME}")
_RECOMMENDED = re.compile(
    r"(?i:\b(?:I|to|and)(?: \w+ly)? recommend"
    r"|\b(?:recommendation|reference)(?: letter)? (?:for|of|on behalf of))"
    rf" (?P<name>{NAME})"
)
_SERVED = re.compile(
    rf"(?i:\b(?:(?:{_ROLE})(?:(?:['’]s name)? is|,)?|helping"
    r"|(?:talking|speaking|chatting) (?:to|with)))"
    rf" (?P<name>{NAME})"
)
_NAME_IN_EMAIL = re.compile(r"(?<![\w.-])([^\W\d_]{2,30})[._]([^\W\d_]{2,30})\d{0,4}@\w")
# With more people than this in question, a case is unclear whoever they are.
_MOST_PEOPLE = 10


def find_subject(passages: Sequence[Passage]) -> list[FullName]:
    """The people whom the case may be about, by the best evidence in it. One is a clear answer."""
    own = [passage for passage in passages if passage.voice in ("document", "user")]
    stated = [passage for passage in passages if passage.voice not in ("assistant", "others")]
    replies = [passage for passage in passages if passage.voice == "assistant"]
    searches: tuple[Iterable[FullName], ...] = (
        (name for passage in stated for name in from_layout(passage)),
        (name for passage in own for name in _matches(_RECOMMENDED, passage)),
        introductions(passages),
        (name for passage in own for name in _signers(passage)),
        (name for passage in replies for name in _matches(_GREETED, passage)),
        (name for passage in own for name in _in_prose(passage)),
        (name for passage in stated for name in _matches(_SERVED, passage)),
        (name for name in _in_addresses(stated) if is_listed_name(name)),
    )
    return next(filter(None, map(distinct_people, searches)), [])


def completed(name: FullName, passages: Sequence[Passage]) -> FullName:
    """A lone first name or surname with its other half, where the case gives just one."""
    if name.first and name.last:
        return name
    own = [passage for passage in passages if passage.voice != "others"]
    in_text = (named.name for passage in own for named in named_people(passage))
    runs = (parse_name(run[0]) for passage in own for run in _ANY_NAME.finditer(passage.text))
    possible = (run for run in runs if run and can_be_name(run))
    for known in (in_text, _in_addresses(own), possible):
        fuller = distinct_people(other for other in known if name.words < other.words)
        if len(fuller) == 1:
            return fuller[0]
    return name


def _in_prose(passage: Passage) -> Iterator[FullName]:
    """Whoever is named, but for those who are greeted or have another role.

    In a CV, a name below the heading is someone else's.
    """
    if passage.has_sections:
        return
    words = passage.words
    others = distinct_people(_matches(_GREETED, passage))
    for start, _, name in named_people(passage):
        first = words.token_at(start)
        role = words[first - 2] if words[first - 1] == "," else words[first - 1]
        if (role in OTHER_ROLES or passage.section_at(start) == "others") and len(
            others
        ) < _MOST_PEOPLE:
            others.append(name)
        elif not any(map(name.may_be, others)):
            yield name


def _in_addresses(passages: Sequence[Passage]) -> Iterator[FullName]:
    for passage in passages:
        for match in _NAME_IN_EMAIL.finditer(passage.text):
            name = FullName(match[1].capitalize(), match[2].capitalize())
            if passage.section_at(match.start()) == "top" and can_be_name(name):
                yield name


def distinct_people(names: Iterable[FullName]) -> list[FullName]:
    """One name for each of the first few people."""
    found: list[FullName] = []
    for name in sorted(dict.fromkeys(names), key=lambda name: (-len(name.words), -len(name.first))):
        if len(found) < _MOST_PEOPLE and not any(map(name.may_be, found)):
            found.append(name)
    return found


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


def introductions(passages: Sequence[Passage]) -> list[FullName]:
    """The names that the user, or the author of a document, gives as their own."""
    found: list[FullName] = []
    for before, passage in pairwise([Passage(""), *passages]):
        if passage.voice not in ("document", "user"):
            continue
        if before.voice == "assistant" and _ASKS_FOR_NAME.search(before.text):
            found += _matches(_ANSWER, passage)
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
        ends = match.string[match.end() : match.end() + 1] in ("", ".", ",", "!", "\n")
        is_surname = rest and en.is_content(rest[0]) and (ends or not is_everyday_word(rest[0]))
        is_name = (first in KNOWN or "name" in (match["surely"] or "")) and not is_everyday_word(
            first
        )
        return parse_name(written if is_surname else first) if is_name else None
    name = _name_in(written)
    if name is None or match.string.startswith(("'s", "’s"), match.end()):
        return None
    if match["surely"] and "name" in match["surely"]:
        return name
    opens = re.search(
        rf"(?:^|{GREETS}|(?i:hi|hello|hey)[.!] )$",
        match.string[max(match.start() - 20, 0) : match.start()],
    )
    is_plain = is_listed_name(name) or (not written.isupper() and (opens or name.last))
    return name if (is_plain or match["surely"]) and can_be_name(name) else None


def _signers(passage: Passage) -> list[FullName]:
    """Who signed, and anyone whom the letter names more often, as a letter of reference does."""
    signers = list(_matches(_SIGNED, passage))[-1:]
    # The last item of a list looks like the "- Greg" that ends a message.
    items = [line for _, line in passage.lines if line.lstrip().startswith("-")]
    is_item = items and signers and str(signers[0]) in items[-1]
    if not signers or (is_item and (len(items) > 1 or passage.has_sections)):
        return []
    others = [name for name in _in_prose(passage) if not name.may_be(signers[0])]
    return signers + [name for name in distinct_people(others) if sum(map(name.may_be, others)) > 1]


def from_layout(passage: Passage) -> list[FullName]:
    """The name in the heading or in a form's field, whichever comes first."""
    field = next(_fields(passage), None)
    heading = heading_of(passage) if passage.voice != "context" or "\n" in passage.text else None
    if heading and (not field or heading.start < field.start):
        # Above a letter may stand the name of its reader, or of a referee who wrote it.
        is_reader = any(map(heading.name.may_be, _matches(_GREETED, passage)))
        others = [*_signers(passage), *_matches(_RECOMMENDED, passage)]
        if not is_reader and all(map(heading.name.may_be, others)):
            return [heading.name]
    return [field.name] if field else []


def _fields(passage: Passage) -> Iterator[Named]:
    first, last = (pattern.search(passage.text, passage.offset) for pattern in _PARTS)
    if first and last and passage.section_at(first.start("name")) != "others":
        name = parse_name(f"{last['name']}, {first['name']}")
        if name:
            yield Named(first.start(), last.end(), name)
    for match in _LABELLED.finditer(passage.text, passage.offset):
        name = before_comma(match["name"])
        if not name or passage.section_at(match.start("name")) == "others":
            continue
        # After "Customer:" in a transcript come the customer's words.
        is_whole = name.last or is_listed_name(name)
        is_name = can_be_name(name) if match["role"] else not any(map(is_heading_word, name.words))
        if is_name and (is_whole or not match["role"]):
            yield Named(match.start(), match.end(), name)


@lru_cache(maxsize=4)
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
        if not (is_sure or _acts_as_person(passage, start, last)):
            continue
        name = _name_in(passage.text[words.starts[start] : match.end()])
        if name and (is_sure or can_be_name(name)):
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
