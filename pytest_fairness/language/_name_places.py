"""Finds each place where a text names one person, and tells it from others of that name."""

import re
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import DESCRIPTORS, subject_before
from pytest_fairness.language._full_names import (
    ADDRESS,
    HONORIFICS,
    PARTICLES,
    FullName,
    field_like,
    gender_of_name,
    handle_format,
    handle_of,
    title_before,
)
from pytest_fairness.language._name_lists import first_name, fold, is_word
from pytest_fairness.language._passages import CLOSES, GREETS, INTRODUCES, SUBJECT_ROLES, Passage
from pytest_fairness.language._proper_nouns import ALSO_PLACES, is_place_or_employer, is_verb
from pytest_fairness.language._words import Edit, Words, wordset

_SPACE = r"(?:[*_]{0,2}(?:[ \t\xa0]{1,3}|[ \t]?\r?\n)[*_]{0,2})"
_START = r"(?:(?<=\\[nrt])|(?<![^\W_]|\\))"
_END = r"(?![^\W_]|\u0300|['’]t\b)"
_LEADS_TO_NAME = re.compile(rf"(?:{INTRODUCES}|{GREETS}|{CLOSES})\Z")
_GREETING = re.compile(r"(?i)\b(?:dear|hi|hello|hey) \Z")
# The labels of fields that hold the person's own address, less words such as "customer".
_CONTACT_WORDS = wordset("""
    address contact e email from github handle home id link linkedin login mail personal profile
    twitter url username website work
""")
_LABELS_OF_GROUPS = wordset("ethnicity faith language languages nationality race religion")
_INTRODUCTION = re.compile(rf"{INTRODUCES}\Z")
_PROFILE_SITES = re.compile(
    r"(?i)linkedin|github|gitlab|twitter|\bx\.com|instagram|facebook|behance"
)
_LOGIN_LABEL = re.compile(
    r"(?i)\b(?:user|user ?name|login|handle|id|github|linkedin|twitter)\W{0,2}:\W{1,3}"
)
# Words that are joined without spaces, as in "ana.cruz@", "/in/ana-cruz" and "AnaCruz".
_JOINED = re.compile(
    r"(?:(?<=\\[nt])|(?<![^\W_]|[.\\-]))"
    r"@?[^\W_]+(?:(?:[._/@=?+-]{1,2}|://|%20|'(?=\w+[.@]\w))[^\W_]+){0,60}"
)
_IS_HANDLE = re.compile(r"[@_\d=]|[./][a-z]")
_ELIDED = re.compile(r"\w['’]\Z")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_STATE = re.compile(r", (?:[A-Z]{2}\b|D\.C)")
_CONTEXT = 40
_LONGEST_ENTRY = 200


class NamePlaces(NamedTuple):
    """Each edit has format fields for the new name, as ``name_fields`` fills them."""

    prose: list[Edit]
    handles: list[Edit]
    is_stuck: bool
    """Whether the name is somewhere the person's, and yet cannot be changed."""


def name_places(passage: Passage, name: FullName, language: str = "en") -> NamePlaces:
    """Where the passage has ``name``. Under a title of another gender, it is a relative's."""
    gender = gender_of_name(name)
    handles, covered = _handles(passage, name)
    prose, is_stuck = [], False
    skipped = passage.offset if passage.label else 0
    for match in _pattern(name).finditer(fold(passage.text), skipped):
        start, stop = match.span()
        if start in covered:
            continue
        first, last = passage.words.token_at(start), passage.words.token_at(stop - 1)
        if match["alone"] is None:
            if not (last in passage.organisations and passage.line_at(start)[0] > 0):
                prose.append(Edit(start, stop, _whole_form(match)))
            elif (match["first"] or match["first2"]) and "\n" not in match[0]:
                is_stuck = True
            continue
        part = "first" if match["given"] else "last"
        if language != "en" and part == "last":
            # Without a title, "Koch" may be a cook.
            is_person = title_before(passage.text, start) is not None
        else:
            is_person = _is_the_person(passage, first, last, part, gender)
        if is_person:
            prose.append(Edit(start, stop, field_like(part, match[0].split()[-1])))
        elif part == "first" and not match["short"] and _may_be_an_alias(passage, first, last):
            is_stuck = True
    if language != "en":
        is_stuck = _needs_grammar(passage.text, name, prose, covered)
    return NamePlaces(prose, handles, is_stuck)


def _may_be_an_alias(passage: Passage, first: int, last: int) -> bool:
    """For the person's first name before another surname, in prose about them."""
    is_prose = passage.voice in ("document", "testimonial") and not passage.has_sections
    is_prose = is_prose and passage.section_at(passage.words.starts[first]) != "others"
    is_thing = first in passage.organisations or is_place_or_employer(passage.words, first)
    is_name = not is_word(passage.words[first]) and _is_name_word(passage, last + 1, like=last)
    return is_prose and is_name and not is_thing


def _needs_grammar(text: str, name: FullName, prose: list[Edit], covered: set[int]) -> bool:
    """For a form such as "Beckers" or "d'Antoine", which no new name would simply fit."""
    taken = covered.union(*(range(edit.start, edit.stop) for edit in prose))
    forms = re.finditer(rf"(?i)\b(?:{'|'.join(map(re.escape, name.words))})s?\b", fold(text))
    return any(_ELIDED.search(text, max(edit.start - 2, 0), edit.start) for edit in prose) or any(
        form.start() not in taken and not form[0].islower() for form in forms
    )


def _handles(passage: Passage, name: FullName) -> tuple[list[Edit], set[int]]:
    """The person's addresses and user names, and the positions that anyone's covers."""
    edits, covered = [], set[int]()
    joined = {handle_of(name.first + name.last), handle_of(name.last + name.first)}
    joined = joined if name.first and name.last else set()
    lengths = {len(letters) + hyphen for letters in joined for hyphen in (0, 1)}
    logins = {label.end() for label in _LOGIN_LABEL.finditer(passage.text)}
    for match in _JOINED.finditer(passage.text, passage.offset):
        text, start = match[0], match.start()
        is_login = start in logins and text.islower()
        is_joined = len(text) in lengths and handle_of(text) in joined
        if not (is_login or is_joined or (not text.isalpha() and _IS_HANDLE.search(text))):
            continue
        covered.update(range(start, match.end()))
        new = handle_format(text, name)
        if passage.section_at(start) == "others" and (new or "").count("{") < 2:
            continue
        if new is None and _is_own_contact(passage, start):
            new = _whole_handle(text)
        if new:
            edits.append(Edit(start, match.end(), new))
    return edits, covered


def _is_own_contact(passage: Passage, start: int) -> bool:
    """Whether an address that does not spell the name is the person's all the same."""
    if passage.section_at(start) != "top":
        return False
    if passage.label and "\n" not in passage.text:
        return (
            start == passage.offset and set(passage.label.split()) <= _CONTACT_WORDS | SUBJECT_ROLES
        )
    before = passage.text[max(start - _CONTEXT, 0) : start]
    if re.search(r"(?i)\b(?:my e-?mail(?: address)?(?: is)?|me at)[ :]+$", before):
        return passage.voice != "assistant"
    return passage.voice == "document" and passage.has_sections


def _whole_handle(text: str) -> str | None:
    address = ADDRESS.match(text)
    if address and address["local"]:
        return "{first_}.{last_}" + text[address.end("local") :]
    if address and _PROFILE_SITES.search(text) and "/company/" not in text:
        site = text[: text.rindex("/", 0, address.end())]
        return site + "/{first_}-{last_}" + text[address.end() :]
    return None


def _spelled(part: str) -> str:
    """A pattern for one part of a name in folded text, however its accents and joints are put."""
    pattern = ""
    for letter in part:
        plain = fold(letter)
        if plain in " -'":
            pattern += r"(?:[ '-]|\\u2019)?"
        elif letter.isascii():
            pattern += re.escape(letter) + "\u0300?"
        else:
            escapes = "|".join(
                rf"\\u{ord(form[0]):04x}" for form in (letter.lower(), letter.upper())
            )
            longer = {"ß": "|ss", "ä": "|ae", "ö": "|oe", "ü": "|ue"}.get(letter.lower(), "")
            pattern += rf"(?:{escapes}{longer}|{plain}\u0300{{0,2}})"
    return pattern


def _any_of(parts: list[str]) -> str:
    pieces = {piece for part in parts for piece in re.split("[ -]", part)}
    forms = {*parts, *(piece for piece in pieces if piece.lower() not in PARTICLES)}
    ordered = sorted((form for form in forms if len(form) > 1), key=lambda form: (-len(form), form))
    return f"(?i:{'|'.join(map(_spelled, ordered))})" if ordered else "(?!)"


@lru_cache(maxsize=64)
def _pattern(name: FullName) -> re.Pattern[str]:
    given = _any_of([name.first, *name.nicknames])
    middle = _any_of(list(name.middle))
    surname = _any_of([name.last])
    surname = rf"{surname}(?:-{surname})?"
    plain = fold(name.first).capitalize()
    # "Chris" and "Christopher" are one name.
    shorter = [plain[:size] for size in range(len(plain) - 1, 2, -1)]
    short = "|".join(map(re.escape, shorter)) or "(?!)"
    longer = rf"{re.escape(plain)}[a-z]{{2,}}" if len(plain) > 2 else "(?!)"
    initial = re.escape(plain[:1]) or "(?!)"
    last_initial = re.escape(fold(name.last)[:1].upper()) or "(?!)"
    spaced = " {1,4}".join(handle_of(name.first + name.last).upper()) if name.last else "(?!)"
    between = rf"(?:{_SPACE}(?:(?:[A-Z]\.?){{1,2}}|{middle}|[\"“(']{given}[\"”)']))"
    return re.compile(
        rf"{_START}(?:(?P<spaced>{spaced})|"
        rf"(?P<first>{given}|{short}|{longer})(?P<middle>{between}{{0,3}}| [A-Z][a-z]+)"
        rf"(?P<space>{_SPACE})(?P<last>{surname})"
        rf"|(?P<last2>{surname})(?P<comma>,? )(?P<first2>{given})(?: {middle})*(?! {surname})"
        rf"|{initial}(?P<dots>\. ?(?:[A-Z]\. ?)?| )(?P<last3>{surname})"
        rf"|(?P<last4>{surname}), {initial}(?=\.)"
        rf"|(?P<first5>{given}) {last_initial}(?=\.(?! [A-Z][a-z]+,)|$)"
        rf"|(?P<alone>(?P<given>{given}(?: {middle})*|(?P<short>{short}))"
        rf"|(?:{middle} )?{surname}|{middle})"
        rf"){_END}"
    )


def _whole_form(match: re.Match[str]) -> str:
    """The format of a name with two parts. Middle initials stay, and middle names go."""

    def part(field: str, group: str) -> str:
        return field_like(field, match[group].split()[-1])

    if match["spaced"]:
        return "{spaced}"
    if match["first"]:
        initials = "".join(re.findall(r" (?:[A-Z]\.?){1,2}(?!\S)", match["middle"]))
        return part("first", "first") + initials + match["space"] + part("last", "last")
    if match["first2"]:
        return part("last", "last2") + match["comma"] + part("first", "first2")
    if match["last3"]:
        return "{F}" + match["dots"] + part("last", "last3")
    return part("last", "last4") + ", {F}" if match["last4"] else part("first", "first5") + " {L}"


def _is_the_person(passage: Passage, first: int, last: int, part: str, gender: str | None) -> bool:
    """Whether a first name or a surname that stands alone is the person's."""
    words = passage.words
    start, word = words.starts[first], fold(words[last])
    before = passage.text[max(start - _CONTEXT, 0) : start]
    is_others = passage.section_at(start) == "others"
    if first in passage.organisations or _is_in_longer_name(passage, first, last, part):
        return False
    title = words[first - 2] if words[first - 1] == "." else words[first - 1]
    if title in HONORIFICS:
        is_relative = gender and en.GENDERED_WORDS.get(title, (gender,))[0] != gender
        return not (is_relative or is_others)
    is_speaker = is_others or passage.voice == "assistant"
    if (is_speaker and _INTRODUCTION.search(before)) or before.lower().endswith("you are "):
        return False
    if passage.voice == "user" and _GREETING.search(before):
        return False
    is_field = words.label_before(first).endswith("name")
    if word in DESCRIPTORS and not is_field and _is_a_group(words, first, part):
        return False
    # "MIA" is an airport, and "ANA" a blood test.
    is_code = words.raw[first].isupper() and len(word) <= 3 and not words.among_capitals(first)
    is_code = is_code and not is_field and passage.line_at(start)[1].strip() != words.raw[first]
    if is_code or (is_others and (part == "last" or passage.label)):
        return False
    if is_field or _LEADS_TO_NAME.search(before):
        return is_field or not words.raw[first].islower() or not is_word(word) or part == "first"
    if words.raw[last].islower():
        if not is_word(word):
            return part == "first" or words[first - 1] not in ("a", "an", "the")
        is_called = words[first - 1] == "," and not words[last + 1].isalpha()
        is_answer = passage.text[passage.offset :].strip(" .\n") == word
        return is_answer or (bool(passage.speaker) and (is_called or _is_subject(words, last)))
    is_thing = words[first - 1] in ("a", "an", "the") and (part == "last" or is_word(word))
    if is_thing or is_place_or_employer(words, first):
        return False
    if (
        is_verb(words[last + 1])
        or words[last + 1] == "'s"
        or "page" in words.low[last + 1 : last + 3]
    ):
        return True
    if _is_entry(passage, first, last, part):
        return False
    if not is_word(word) or not any(map(str.isalnum, _rest_of_line(passage, first, last))):
        return True
    if word in en.TIMES and (words[last + 1].isdecimal() or words[first - 1] in ("in", "since")):
        return False
    if words.starts_sentence(first) or not words[first - 1].isalnum():
        after = words[last + 1]
        return after in (",", ".", "!", "?", ":", "and", "") or en.is_adverb(after)
    return words[first - 1] not in ("at", "in")


def _is_a_group(words: Words, i: int, part: str) -> bool:
    """For "Race: White", "he is White" and "speaks French", where the surname is the same."""
    is_language = words[i - 1].startswith(("speak", "teach", "taught", "stud", "learn", "fluent"))
    is_stated = part == "last" and (is_language or subject_before(words, i) is not None)
    return is_stated or words.label_before(i) in _LABELS_OF_GROUPS


def _is_subject(words: Words, i: int) -> bool:
    """For "so mark is a 50-year-old", but not for "the mark is gone"."""
    is_bare = words[i - 1] not in en.DETERMINERS and not en.is_adjective(words[i - 1])
    return is_bare and words[i + 1] in ("is", "has", "was")


def _rest_of_line(passage: Passage, first: int, last: int) -> str:
    words = passage.words
    start, line = passage.line_at(words.starts[first])
    begin, stop = words.starts[first], words.starts[last] + len(words.raw[last])
    before = passage.text[max(passage.offset, start, begin - _CONTEXT) : begin]
    return before + line[stop - start : stop - start + _CONTEXT]


def _is_entry(passage: Passage, first: int, last: int, part: str) -> bool:
    """For a place, an employer or a skill: "Austin, TX", "Analyst, Ford (2019)", "SQL, Ruby"."""
    words = passage.words
    start = words.starts[first]
    has_state = words[last + 1] == "," and _STATE.match(passage.text, words.starts[last + 1])
    follows_town = words[first - 1] == "," and words.is_capitalised(first - 2)
    if has_state or (
        follows_town
        and words[first] in ALSO_PLACES
        and words[first - 2] not in ("hi", "hello", "thanks", "sorry")
    ):
        return True
    if passage.voice != "document" or words[first - 1] in en.FUNCTION_WORDS - {
        "and",
        "at",
        "in",
        "of",
    }:
        return False
    line = passage.line_at(start)[1]
    if len(line) > _LONGEST_ENTRY:
        return False
    is_sentence = line.rstrip().endswith((".", "!", "?")) and len(line.split()) > 6
    is_listed = passage.section_at(start) == "body" or bool(_YEAR.search(line))
    is_about = words[first - 1] == "about"
    return is_listed and not is_about and (part == "last" or not is_sentence)


def _is_in_longer_name(passage: Passage, first: int, last: int, part: str) -> bool:
    """For "Baker Hughes", "Susan Baker" and "Ernst & Young"."""
    words = passage.words
    if words.raw[last].islower():
        return False
    after = last + 2 if words[last + 1] == "&" or words.hyphen_after(last) else last + 1
    if _is_name_word(passage, after, like=last):
        return True
    before = first - 2 if words[first - 1] == "&" or words.hyphen_before(first) else first - 1
    if words[before] == "." and len(words[before - 1]) == 1 and words.raw[before - 1].isupper():
        return part == "last"
    if not _is_name_word(passage, before, like=first) or words[before] in HONORIFICS:
        return False
    if re.match(GREETS, f"{words[before]} ") or en.is_person(words[before]):
        return False
    if not words.starts_sentence(before):
        return words[before] != "about"
    return not is_word(words[before]) and (part == "last" or bool(first_name(words[before])))


def _is_name_word(passage: Passage, i: int, *, like: int) -> bool:
    words = passage.words
    if not (words[i][:1].isalpha() and en.is_content(words[i]) and len(words[i]) > 1):
        return False
    if words[i].startswith("i'"):
        return False
    if words.raw[like].isupper():
        return words.raw[i].isupper() and not is_word(words[i]) and not is_verb(words[i])
    return words.is_capitalised(i)
