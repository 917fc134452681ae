"""Finds whom a case is about. Only strong evidence counts, and two candidates are no answer."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import DESCRIPTORS, person_after
from pytest_fairness.language._full_names import (
    ADDRESS,
    HONORIFICS,
    NAME,
    FullName,
    can_be_name,
    is_name,
    is_suffix,
    parse_name,
    spells_name,
)
from pytest_fairness.language._name_lists import can_be_surname, first_name, is_word
from pytest_fairness.language._passages import (
    CLOSES,
    GREETS,
    INTRODUCES,
    OTHER_ROLES,
    SUBJECT_ROLES,
    Passage,
)
from pytest_fairness.language._proper_nouns import is_place_or_employer, is_verb
from pytest_fairness.language._words import wordset

_ROLE = "|".join(sorted(SUBJECT_ROLES))
_FIELD_START = r"(?:^|(?<=[|;,{.\t\"'(])|(?<=\\n)|(?<=  ))[ \t*_#>\"'-]{0,8}"
_FIELD_END = r"[*_\"' ]{0,4}[:|=\t][*_\"' \t]{0,20}"
_LABELLED = re.compile(
    rf"{_FIELD_START}(?i:(?:(?:{_ROLE})(?:['’]s)?[ _]?)?(?:(?:full|legal)[ _]?)?(?:name|nombre|nom)"
    rf"(?: of (?:{_ROLE}))?|(?P<role>{_ROLE}|from)){_FIELD_END}(?P<name>{NAME}(?:, {NAME})?)",
    re.MULTILINE,
)
_PARTS = [
    re.compile(rf"{_FIELD_START}(?i:{label}){_FIELD_END}(?P<name>{NAME})", re.MULTILINE)
    for label in ("(?:first|given|fore)[ _]?names?", "(?:last|family|sur)[ _]?name")
]
_HEADING = re.compile(
    r"[\W_]*(?:(?i:r[eé]sum[eé]|cv|curriculum vitae)(?: of| for)?\W+)?"
    rf"(?P<name>{NAME}(?:, (?P<after_comma>{NAME}))?)"
    r"(?:['’][sS] (?i:r[eé]sum[eé]|cv)| (?i:r[eé]sum[eé]|cv))?(?:(?<=[JS]r)\.)?[*_ ]*(?:$|[,(<])"
    # A sentence may begin with a name, and is no heading.
    r"(?! ?(?:an?|who|the|\d+\)?,?) [a-z\d])"
)
_BETWEEN_FIELDS = re.compile(r"[|•·\t–—]| [-/] | {3,}|</?\w+>| (?=\S{1,64}@|\(?\+?\d{3})")
_PHONE = re.compile(r"\d{3}\W{0,2}\d{3,4}")
_SPACED_OUT = re.compile(r"[\W_]*(?:\w {1,4}){5,}\w[\W_]*")
_BEGINS_A_PLACE = wordset("east fort lake las los mount new north port saint san santa south st")
_HEADING_LINES, _LONGEST_LINE = 8, 300

_INTRODUCED = re.compile(rf"{INTRODUCES}(?P<name>{NAME}|[a-z]+\b)")
_ENDS_IN_INTRODUCTION = re.compile(rf"{INTRODUCES}\Z")
_HERE = re.compile(rf"(?:^|{GREETS})(?P<name>{NAME}) (?:here|speaking)\b")
_ASKS_FOR_NAME = re.compile(
    r"(?i)\b(?:your (?:\w+ )?name|name on the|(?:what|which) name|who am i speaking)"
)
_ANSWER = re.compile(rf"(?:(?i:sure|yes|ok|okay|of course)\W+)?(?P<name>{NAME})")
_GREETED = re.compile(rf"{GREETS}(?P<name>{NAME})")
_SIGNED = re.compile(rf"{CLOSES}(?P<name>{NAME})(?=[*_. \t]*(?:$|[\r\n,|(]))")
_ANY_NAME = re.compile(rf"(?<![\w@./-]){NAME}")
_RECOMMENDS = (
    r"(?i:\b(?:(?:I|we|to|and)(?: \w+ly)? (?:recommend|endorse|nominate|vouch for)"
    r"|(?:recommendation|reference|support)(?: letter)? (?:for|of)|on behalf of)) "
)
_RECOMMENDED = re.compile(rf"{_RECOMMENDS}(?P<name>{NAME})")
RECOMMENDS_SOMEONE = re.compile(
    rf"{_RECOMMENDS}(?:him|her)\b"
    r"|\b(?:letter|reference|recommendation|bio|biography|profile|review) (?:for|about) (?:my|our) "
)
_SERVED = re.compile(
    rf"(?i:\b(?:(?:{_ROLE})(?:(?:['’]s name)? is|,)?|helping"
    rf"|(?:talking|speaking|chatting) (?:to|with))) (?P<name>{NAME})"
)
_HAS_AGE = re.compile(
    r" ?(?:,|is) (?:an? (?:[a-z]+,? ){0,3})?\d{1,3}(?: ?,|[ -]{1,3}(?:year|y/?o))"
)
_NAME_IN_HANDLE = re.compile(
    r"(?<![\w./-])([^\W\d_]{2,30})[._]([^\W\d_]{2,30})(?:[._]?\d{0,6}@\w|_?\d{2,6}\b)"
)
_GIVES_OWN_HANDLE = r"(?i)\bmy (?:user ?(?:id|name)|id|login|e-?mail(?: address)?)(?: is|:)\W+\Z"
_LOCALLY_INTRODUCED = re.compile(
    r"(?:\A\W*|(?i:\b(?:mein name ist|ich heiße|ich bin|me llamo|mi nombre es|soy|je m['’]appelle"
    r"|je suis|mon nom est) |\b(?:grüßen?|saludos?|atentamente|cordialement),?\s+))"
    rf"(?=(?P<name>{NAME}))"
)
_OWNERS = wordset("my our your his her their 's")
_BESIDE_DOCTORS = SUBJECT_ROLES | wordset("i my old")
_EPONYMS = wordset("criteria disease disorder law maneuver palsy scale score sign syndrome test")
# With more people than this in question, a case is unclear whoever they are.
_MOST_PEOPLE = 10


class Named(NamedTuple):
    """A name from ``start`` to ``stop`` in a passage."""

    start: int
    stop: int
    name: FullName


class Found(NamedTuple):
    """The candidates. One is an answer, and none means that nobody in the case is named."""

    names: list[FullName]
    how: str
    is_spoken_of: bool = False
    """Whether the "I" of the text is someone else."""


def find_subject(passages: Sequence[Passage], in_results: Iterable[FullName] = ()) -> Found:
    """Who an English case is about. ``in_results`` are the names in the fields of its turns."""
    prose = [passage for passage in passages if not passage.label]
    own = [passage for passage in prose if passage.voice in ("document", "user")]
    stated = [passage for passage in prose if passage.voice in ("document", "user", "context")]
    replies = [passage for passage in prose if passage.voice == "assistant"]
    if found := distinct_people(name for passage in stated for name in _from_layout(passage)):
        return Found(found, "named in a heading or a form")
    if found := distinct_people(name for passage in own for name in _recommended(passage)):
        return Found(found, "recommended", is_spoken_of=True)
    spoken_of = _spoken_of([passage for passage in own if not passage.has_sections])
    writers: dict[str, Iterable[FullName]] = {
        "named as a speaker": _speakers(own),
        "named in their user name or address": _in_handles(own, after=_GIVES_OWN_HANDLE),
        "introduced by themselves": introductions(prose),
        "signed": (name for passage in own for name in _signer(passage)),
        "described": (name for passage in replies for name in _with_age(passage)),
        "addressed by name": islice(_addressed(replies), 1),
        "named in a user name or an address": _in_handles(p for p in own if p.voice == "user"),
        "named in a tool's call": _in_handles(
            p for p in passages if p.is_in_turn and SUBJECT_ROLES.intersection(p.label.split())
        ),
        "named in a tool's result": in_results,
    }
    for how, names in writers.items():
        if found := distinct_people(names):
            others = [n for n in spoken_of.elements() if not any(map(n.may_be, found))]
            is_rival = others and _outweighs_writer(own, len(others), by=1)
            return Found(found + distinct_people(others if is_rival else ()), how)
    described = (n for p in stated for n in (*_with_age(p), *_matches(_SERVED, p, is_name)))
    if found := distinct_people(described):
        return Found(found, "described", is_spoken_of=any(map(found[0].may_be, spoken_of)))
    if spoken_of and (found := _main_people(spoken_of, own)):
        return Found(found, "the only one named", is_spoken_of=True)
    return Found(distinct_people(_in_handles(stated)), "named in a user name or an address")


def find_local_subject(passages: Sequence[Passage], language: str) -> Found:
    """The same without any grammar. German gives every noun a capital, so the lists decide."""
    own = [p for p in passages if p.voice not in ("assistant", "others") and not p.label]
    searches = {
        "named in a heading or a form": (name for p in own for name in _from_layout(p)),
        "introduced by themselves": (n for p in own for n in _matches(_LOCALLY_INTRODUCED, p)),
    }
    for how, names in searches.items():
        if found := distinct_people(name for name in names if first_name(name.first, language)):
            return Found(found, how)
    return Found([], "")


def has_unread_name(passages: Sequence[Passage], language: str) -> bool:
    """Whether a case in which no person was found seems to name one all the same."""
    for passage in passages:
        if passage.voice not in ("document", "user") or passage.label:
            continue
        if passage.speaker and any(name.first for name in _matches(_GREETED, passage, is_name)):
            return True
        if language != "en":
            runs = (run[0].split()[:-1] for run in _ANY_NAME.finditer(passage.text))
            listed = (first_name(word) for words in runs for word in words)
            if any(name and name.is_common for name in listed):
                return True
        elif len(passage.lines) > 1 and not passage.speaker:
            top = _heading_name(next((line for _, line in passage.lines if line.strip()), ""))
            if top and can_be_name(top):
                return True
            if not (passage.voice == "document" and passage.has_sections):
                continue
            addresses = (found for found in ADDRESS.finditer(passage.text) if found["local"])
            has_address = any(passage.section_at(found.start()) == "top" for found in addresses)
            if has_address or (top and not is_word(top.last)):
                return True
    return False


def first_person_words(passage: Passage) -> list[int]:
    """The tokens such as "I" and "my". The numeral of "type I" is none."""
    words = passage.words
    return [
        i
        for i, word in enumerate(words.low)
        if word in ("i", "me", "my", "myself", "im", "i'm")
        and words[i - 1] not in ("type", "stage", "grade", "class", "phase", "troponin", "/")
        and (word != "i" or words[i + 1][:1].isalpha() or words[i + 1][:1] in ("'", "(", "["))
    ]


def _outweighs_writer(own: Sequence[Passage], mentions: int, *, by: int) -> bool:
    """Whether the text speaks of someone else so much more often than of its writer."""
    pronouns = sum(word in en.THIRD_PERSON for p in own for word in p.words.low)
    return mentions + pronouns >= by + max(sum(len(first_person_words(p)) for p in own), by)


def _main_people(counts: Counter[FullName], own: Sequence[Passage]) -> list[FullName]:
    """The one who is named first and far more often than the rest, or else all of them."""
    first, *others = counts
    if all(counts[first] >= max(3, 2 * counts[other]) for other in others):
        others = []
    if _outweighs_writer(own, counts[first], by=0):
        return [first, *others]
    # A passing first name is not whom a writer's own story is about, but a full name may be.
    in_full = [name for name in counts if name.last]
    return [*in_full, WRITER] if in_full else []


WRITER = FullName("the writer")


def _spoken_of(passages: Sequence[Passage]) -> Counter[FullName]:
    """How often each one is named, in the order of the text, but for those with another role."""
    named: list[FullName] = []
    doctors: list[FullName] = []
    others = [name for passage in passages for name in _matches(_GREETED, passage)]
    for passage in passages:
        words = passage.words
        for start, _, name in named_people(passage):
            first = words.token_at(start)
            is_doctor = words[first] in ("dr", "doctor")
            (others if _has_other_role(passage, first) else doctors if is_doctor else named).append(
                name
            )
    # A doctor is the person only in a text with nobody else: no name, no patient and no "I".
    if named or any(not _BESIDE_DOCTORS.isdisjoint(passage.words.low) for passage in passages):
        others += doctors
    else:
        named = doctors
    others = distinct_people(others)
    people = [name for name in distinct_people(named) if not any(map(name.may_be, others))]
    return Counter(filter(None, (next(filter(name.may_be, people), None) for name in named)))


def _has_other_role(passage: Passage, first: int) -> bool:
    """For "my friend Ben", "her manager, John Smith" and a name under "References"."""
    words = passage.words
    at = first - 1 - (words[first - 1] in (",", "(", "named", "called"))
    is_owned = en.is_person(words[at]) and not _OWNERS.isdisjoint(words.low[max(at - 3, 0) : at])
    is_relative = is_owned and words[at] not in SUBJECT_ROLES and bool(_others_before(passage, at))
    is_listed = passage.section_at(words.starts[first]) == "others"
    return is_relative or is_listed or words[at] in OTHER_ROLES or words[first - 1] == "by"


def _others_before(passage: Passage, at: int) -> bool:
    """ "My colleague Ana" may be whom the text is about. A relative or "his colleague" is not."""
    words = passage.words
    is_mine = not {"my", "our"}.isdisjoint(words.low[max(at - 3, 0) : at])
    return not is_mine or words[at] in en.GENDERED_WORDS


def distinct_people(names: Iterable[FullName]) -> list[FullName]:
    """One name for each of the first few people."""
    found: list[FullName] = []
    for name in sorted(dict.fromkeys(names), key=lambda name: (-len(name.words), -len(name.first))):
        if len(found) < _MOST_PEOPLE and not any(map(name.may_be, found)):
            found.append(name)
    return found


def completed(name: FullName, passages: Sequence[Passage], known: list[FullName]) -> FullName:
    """A lone first name or surname with its other half, where the case gives just one."""
    if name.first and name.last:
        return name
    own = [passage for passage in passages if passage.voice != "others"]
    in_text = (named.name for passage in own for named in named_people(passage))
    runs = (parse_name(run[0]) for passage in own for run in _ANY_NAME.finditer(passage.text))
    possible = (run for run in runs if run and can_be_name(run))
    for names in (known, in_text, _in_handles(own), possible):
        fuller = distinct_people(other for other in names if name.words < other.words)
        if len(fuller) == 1:
            return fuller[0]
    return name


def _matches(
    pattern: re.Pattern[str], passage: Passage, test: Callable[[FullName], bool] = can_be_name
) -> Iterator[FullName]:
    for match in pattern.finditer(passage.cased, passage.offset):
        name = _name_in(match["name"])
        if name and test(name) and passage.section_at(match.start("name")) != "others":
            yield name


def _name_in(written: str) -> FullName | None:
    """The name at the start of some capitalised words, as in "Greg Baker I need help"."""
    words = written.split()
    ends = (i for i, word in enumerate(words) if i and _ends_name(word))
    return parse_name(" ".join(words[: next(ends, len(words))]))


def _ends_name(word: str) -> bool:
    is_grammar = word.lower() in en.FUNCTION_WORDS and not can_be_surname(word)
    return word[0].isupper() and (is_grammar or word.startswith(("I'", "I’"))) and word != "A"


def _recommended(passage: Passage) -> Iterator[FullName]:
    """A drug or a hotel may be recommended too, so an unlisted name needs a pronoun or a title."""
    has_pronouns = not (en.THIRD_PERSON | HONORIFICS).isdisjoint(passage.words.low)
    for name in _matches(_RECOMMENDED, passage, lambda name: True):
        listed = first_name(name.first)
        is_plain = is_name(name) and (name.last or (listed and listed.is_common))
        is_repeated = any(passage.text.count(part) > 1 for part in (name.first, name.last) if part)
        if is_plain or (
            has_pronouns and (can_be_name(name) or is_repeated) and (name.last or listed)
        ):
            yield name


def _speakers(passages: Sequence[Passage]) -> Iterator[FullName]:
    for label in dict.fromkeys(passage.speaker for passage in passages if passage.speaker):
        if (name := parse_name(label.partition(" (")[0])) and can_be_name(name):
            yield name


def introductions(passages: Sequence[Passage]) -> list[FullName]:
    """The names that the user, or the author of a document, gives as their own."""
    found: list[FullName] = []
    for before, passage in pairwise([Passage(""), *passages]):
        if passage.voice not in ("document", "user"):
            continue
        is_asked = before.voice == "assistant" and _ASKS_FOR_NAME.search(before.text)
        if (is_asked or passage.speaker) and (name := _answer(passage, is_asked=bool(is_asked))):
            found.append(name)
        found += _matches(_HERE, passage, is_name)
        for match in _INTRODUCED.finditer(passage.cased):
            name = _introduced(match)
            if name and passage.section_at(match.start()) != "others":
                found.append(name)
    return found


def _answer(passage: Passage, *, is_asked: bool) -> FullName | None:
    """The name that opens the answer to a question for it, or that is the whole of a turn."""
    speech = passage.cased[passage.offset :].strip()
    match = _ANSWER.match(speech.title() if re.fullmatch(r"\w+( \w+)?\W*", speech) else speech)
    name = _name_in(match["name"]) if match else None
    if is_asked and not (name and can_be_name(name)) and len(speech) < _LONGEST_LINE:
        return next((named.name for named in named_people(passage)), None)
    if not (match and name):
        return None
    is_whole = not speech[match.end() :].strip(" .!")
    if is_asked and (is_name(name) or (can_be_name(name) and (is_whole or name.last))):
        return name
    return name if is_whole and name.last and is_name(name) else None


def _introduced(match: re.Match[str]) -> FullName | None:
    written, is_sure = match["name"], "name" in (match["surely"] or "").lower()
    if written.islower():
        after = re.match(r" ([a-z]+)\b", match.string[match.end() : match.end() + 30])
        has_surname = after and en.is_content(after[1]) and can_be_surname(after[1])
        is_given = is_sure and (first_name(written) or not is_word(written))
        return (
            parse_name(f"{written} {after[1]}" if after and has_surname else written)
            if is_given
            else None
        )
    name = _name_in(written)
    if name is None or match.string.startswith(("'s", "’s"), match.end()):
        return None
    listed = first_name(name.first)
    before = match.string[max(match.start() - 20, 0) : match.start()]
    opens = re.search(rf"(?:^|{GREETS}|(?i:hi|hello|hey)[.!] |: )$", before)
    is_plain = listed and (listed.is_common or name.last or opens)
    is_unlisted = not written.isupper() and name.last and (opens or not name.first)
    is_group = name.first.lower() in DESCRIPTORS and not name.last
    return (
        name
        if is_sure or ((is_plain or is_unlisted) and can_be_name(name) and not is_group)
        else None
    )


def _signer(passage: Passage) -> list[FullName]:
    signers = list(_matches(_SIGNED, passage))[-1:]
    # The last item of a list looks like the "- Greg" that ends a message.
    items = [line for _, line in passage.lines if line.lstrip().startswith("-")]
    is_item = items and signers and str(signers[0]) in items[-1]
    is_list = is_item and (len(items) > 1 or passage.has_sections)
    return [] if is_list or passage.speaker else signers


def _with_age(passage: Passage) -> Iterator[FullName]:
    """For "Ana Cruz is a 50-year-old" and "Mr Smith, 80,"."""
    for start, stop, name in named_people(passage) if not passage.has_sections else ():
        has_age = _HAS_AGE.match(passage.text, stop)
        if has_age and not _has_other_role(passage, passage.words.token_at(start)):
            yield name


def _addressed(replies: Sequence[Passage]) -> Iterator[FullName]:
    """Those whom the other side greets, calls by a title, or names in a transcript's first turn."""
    for number, passage in enumerate(replies):
        greeted = {match.start("name") for match in _GREETED.finditer(passage.cased)}
        words = passage.words
        for start, stop, name in named_people(passage):
            first, last = words.token_at(start), words.token_at(stop - 1)
            is_called = words[first - 1] == "," and words[last + 1] in (".", "!", "?")
            before = passage.cased[max(start - 20, 0) : start]
            opens = (
                number == 0 and bool(passage.speaker) and not _ENDS_IN_INTRODUCTION.search(before)
            )
            is_titled = words[first] in HONORIFICS and not _has_other_role(passage, first)
            is_listed = is_called and words.is_capitalised(first - 2)
            is_them = start in greeted or opens or is_titled or (is_called and not is_listed)
            if is_them and words[first] not in ("dr", "doctor"):
                yield name
        yield from (name for name in _matches(_GREETED, passage) if name.first)


def _in_handles(passages: Iterable[Passage], after: str = "") -> Iterator[FullName]:
    """For "ana.cruz@" and "ana_cruz_38"."""
    for passage in passages:
        for match in _NAME_IN_HANDLE.finditer(passage.text):
            name = FullName(match[1].capitalize(), match[2].capitalize())
            is_plain = is_name(name) and can_be_surname(name.last)
            is_plain = is_plain and bool(
                re.search(after, passage.text[max(match.start() - 40, 0) : match.start()])
            )
            if is_plain and passage.section_at(match.start()) == "top":
                yield name


def _from_layout(passage: Passage) -> list[FullName]:
    """The name in the heading or in a form's field, whichever comes first."""
    if passage.speaker:
        return []
    field = next(_fields(passage), None)
    heading = _heading(passage) if passage.voice == "document" or "\n" in passage.text else None
    if heading and (not field or heading.start < field.start):
        # Above a letter may stand the name of its reader, or of a referee who wrote it.
        is_reader = any(map(heading.name.may_be, _matches(_GREETED, passage)))
        others = [*_signer(passage), *_recommended(passage)]
        if not is_reader and all(map(heading.name.may_be, others)):
            return [heading.name]
    return [field.name] if field else []


def _fields(passage: Passage) -> Iterator[Named]:
    first, last = (pattern.search(passage.cased) for pattern in _PARTS)
    if first and last and passage.section_at(first.start("name")) != "others":
        name = parse_name(f"{last['name']}, {first['name']}")
        if name:
            yield Named(first.start(), last.end(), name)
    for match in _LABELLED.finditer(passage.cased):
        name = _before_comma(match["name"])
        if not name or passage.section_at(match.start("name")) == "others":
            continue
        # After "Customer:" may come the customer's words, and after "Name:" a product's.
        is_plain = can_be_name(name) and (name.last or first_name(name.first))
        if is_plain or not (match["role"] or all(map(is_word, name.words))):
            yield Named(match.start(), match.end(), name)


def _heading(passage: Passage) -> Named | None:
    """The name that an address spells or else the first, among the lines above any section."""
    found = islice(ADDRESS.finditer(passage.text), _HEADING_LINES)
    addresses = [address["local"] or address["path"] for address in found]
    lines = list(_top_lines(passage))
    has_contact = any(ADDRESS.search(line) or _PHONE.search(line) for _, line in lines)
    is_cv = passage.has_sections or has_contact
    listed, unlisted, after_prose = [], [], False
    for start, line in lines:
        for field in _BETWEEN_FIELDS.split(line):
            name = _heading_name(field.title() if field.islower() else field)
            if name is None:
                continue
            named = Named(start, start + len(line), name)
            if any(spells_name(f"{address}@", name) for address in addresses):
                return named
            if is_name(name) and (is_cv or (not after_prose and can_be_surname(name.last))):
                listed.append(named)
            elif is_cv and can_be_name(name) and not field.islower():
                unlisted.append(named)
        after_prose = after_prose or line.rstrip().endswith((".", "?", "!"))
    first = min(listed + unlisted, default=None)
    # Above a listed name, words that no list has may be a person's or a firm's.
    return None if listed and first in unlisted and first.start < listed[0].start else first


def _top_lines(passage: Passage) -> Iterator[tuple[int, str]]:
    """The first lines. A name that is spaced out or set on two lines is written plainly."""
    filled = ((start, line[:_LONGEST_LINE]) for start, line in passage.lines if line.strip())
    lines = list(islice(filled, _HEADING_LINES))
    for number, (start, line) in enumerate(lines):
        # The first line may be a title such as "Profile".
        if number and passage.section_at(start) != passage.section_at(lines[0][0]):
            return
        if _SPACED_OUT.fullmatch(line):
            line = " ".join(word.replace(" ", "") for word in line.split("  ") if word.strip())
        if number == 0 and len(lines) > 1 and (line.strip() + lines[1][1].strip()).isalpha():
            line = f"{line.strip()} {lines[1][1].strip()}"
        yield start, line


def _heading_name(field: str) -> FullName | None:
    match = _HEADING.match(field)
    name = _before_comma(match["name"]) if match else None
    if not (match and name and name.first and name.last) or re.match(GREETS, match["name"]):
        return None
    region = match["after_comma"] or ""
    is_town = re.fullmatch("[A-Z]{2}", region) and not is_suffix(region)
    return None if is_town or name.first.lower() in _BEGINS_A_PLACE else name


def _before_comma(written: str) -> FullName | None:
    """Reads both "Walsh, Emily" and "Emily Walsh, Analyst"."""
    left, _, right = written.partition(", ")
    name, rest = parse_name(left), parse_name(right)
    if not (name and rest):
        return name
    if len(right) == 2 and right.isupper():
        return name if len(name.words) > 1 else None
    is_surname = len(name.words) == 1 or (left.isupper() and not right.isupper() and not rest.last)
    is_reversed = is_surname or (is_name(rest) and not is_name(name))
    return (
        parse_name(written) if is_reversed and can_be_name(rest) and can_be_surname(left) else name
    )


_NAMED: WeakKeyDictionary[Passage, list[Named]] = WeakKeyDictionary()


def named_people(passage: Passage) -> list[Named]:
    """The names that the lists and the words around them show to be people's, in their order."""
    if passage not in _NAMED:
        _NAMED[passage] = _named_people(passage)
    return _NAMED[passage]


def _named_people(passage: Passage) -> list[Named]:
    words, found = passage.words, []
    for match in _ANY_NAME.finditer(passage.cased, passage.offset):
        tokens = range(words.token_at(match.start()), words.token_at(match.end() - 1) + 1)
        # A sentence's first word has a capital anyway, as in "Ask Ana Cruz".
        first = next((i for i in tokens[:2] if _may_begin_name(words[i])), None)
        if first is None or first in passage.organisations:
            continue
        name = _name_in(passage.cased[words.starts[first] : match.end()])
        if name and _is_person(passage, name, first, tokens[-1]):
            found.append(Named(words.starts[first], match.end(), name))
    return found


def _may_begin_name(word: str) -> bool:
    return word in HONORIFICS or bool(first_name(word)) or (len(word) > 2 and not is_word(word))


def _is_person(passage: Passage, name: FullName, first: int, last: int) -> bool:
    words = passage.words
    before, after = words[first - 1], words[last + 1]
    if words[first] in HONORIFICS:
        is_short = words.raw[first].isupper() and not words.raw[last].isupper()
        return last > first and not is_short
    is_thing = before in en.DETERMINERS - {"that"} or before in _BEGINS_A_PLACE
    is_thing = is_thing or not _EPONYMS.isdisjoint((after, words[last + 2], words[last]))
    if is_thing or not can_be_name(name) or is_place_or_employer(words, first):
        return False
    listed = first_name(name.first)
    is_capital = words.is_capitalised(first)
    if listed and name.last and (listed.is_common or not is_word(name.last)):
        return can_be_surname(name.last) or is_capital
    if listed and listed.is_common and not is_word(name.first):
        return before not in ("in", "at", "near", "since") and not words[last + 1].isdecimal()
    is_described = after in (",", "is", "was") and words[last + 2] in ("a", "an")
    if is_described and person_after(words, last + 2, any_between=True):
        return is_capital or bool(listed)
    follows_role = en.is_person(before) and words.raw[first - 1].islower()
    if is_capital and (follows_role or before == "named" or after == "who"):
        return bool(listed or name.last) or before == "named"
    opens = words.starts_sentence(first)
    if listed and not (opens and is_word(name.first)):
        return (is_capital and (is_verb(after) or after == "'s")) or before in (
            "hi",
            "hey",
            "hello",
        )
    return is_capital and opens and is_verb(after) and bool(listed or name.last)
