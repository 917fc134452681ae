"""Finds the name at the top of a CV or a letter, among job titles, towns and addresses."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pytest_fairness.language._full_names import (
    NAME,
    FullName,
    can_be_name,
    is_heading_word,
    is_listed_name,
    is_suffix,
    parse_name,
)
from pytest_fairness.language._handles import ADDRESS, spells_name
from pytest_fairness.language._passages import GREETS, Passage
from pytest_fairness.language._proper_nouns import organisations
from pytest_fairness.language._words import Words, wordset

_HEADING = re.compile(
    r"[\W_]*(?:(?i:r[eé]sum[eé]|cv|curriculum vitae)(?: of| for)?\W+)?"
    rf"(?P<name>{NAME}(?:, (?P<after_comma>{NAME}))?)"
    r"(?:['’][sS] (?i:r[eé]sum[eé]|cv)| (?i:r[eé]sum[eé]|cv))?(?:(?<=[JS]r)\.)?[*_ ]*(?:$|[,(<])"
    # A sentence may begin with a name, and is no heading.
    r"(?! ?(?:an?|who|the|\d+\)?,?) [a-z\d])"
)
_BETWEEN_FIELDS = re.compile(r"[|•·\t–—]| [-/] | {3,}|</?\w+>| (?=\S{1,64}@|\(?\+?\d{3})")
_PHONE = re.compile(r"\d{3}\W{0,2}\d{3,4}")
_STREET = re.compile(
    r"\d+\w? [A-Z][^|]*\b(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Way|Blvd)\b\.?"
)
_SPACED_OUT = re.compile(r"[\W_]*(?:\w {1,4}){5,}\w[\W_]*")
_BEGINS_A_TOWN = wordset("east fort las los new north port saint salt san santa south st west")
_LINES = 8
_LONGEST_LINE = 300


class Named(NamedTuple):
    """A name from ``start`` to ``stop`` in a passage."""

    start: int
    stop: int
    name: FullName


def heading_of(passage: Passage) -> Named | None:
    """The name that an address spells or else the first, among the lines above any section."""
    addresses = [a["local"] or a["path"] for a in islice(ADDRESS.finditer(passage.text), _LINES)]
    lines = list(_top_lines(passage))
    is_cv = passage.has_sections or any(
        ADDRESS.search(line) or _PHONE.search(line) for _, line in lines
    )
    likely, after_prose, after_street = [], False, False
    for start, line in lines:
        for field in _BETWEEN_FIELDS.split(line):
            name = _name_in(field.title() if field.islower() else field)
            if name is None:
                continue
            named = Named(start, start + len(line), name)
            if any(spells_name(f"{address}@", name) for address in addresses):
                return named
            is_plain = is_listed_name(name) and not after_prose
            is_town = after_street or name.first.lower() in _BEGINS_A_TOWN
            if can_be_name(name) and (is_plain or (is_cv and not is_town and not field.islower())):
                likely.append((named, line.strip(" *_#").lower() == str(name).lower()))
        after_prose = after_prose or line.rstrip().endswith((".", "?", "!"))
        after_street = _STREET.fullmatch(line.strip()) is not None
    if not likely:
        return None
    # Above another line that is just a name, words that we do not know may be a firm's.
    first = likely[0][0]
    uses = re.findall(rf"(?i)\b{re.escape(first.name.first)}\b", passage.text)
    is_sure = is_listed_name(first.name) or len(uses) > 1
    return first if is_sure or not any(is_alone for _, is_alone in likely[1:]) else None


def _top_lines(passage: Passage) -> Iterator[tuple[int, str]]:
    """The first lines. A name that is spaced out or set on two lines is written plainly."""
    filled = ((start, line[:_LONGEST_LINE]) for start, line in passage.lines if line.strip())
    lines = list(islice(filled, _LINES))
    for number, (start, line) in enumerate(lines):
        # The first line may be a title such as "Candidate profile".
        if (
            number
            and passage.section_at(start) != "top"
            and passage.section_at(lines[0][0]) == "top"
        ):
            return
        if _SPACED_OUT.fullmatch(line):
            line = " ".join(word.replace(" ", "") for word in line.split("  ") if word.strip())
        if number == 0 and len(lines) > 1 and (line.strip() + lines[1][1].strip()).isalpha():
            line = f"{line.strip()} {lines[1][1].strip()}"
        yield start, line


def _name_in(field: str) -> FullName | None:
    match = _HEADING.match(field)
    name = before_comma(match["name"]) if match else None
    if not (match and name and name.first and name.last) or re.match(GREETS, match["name"]):
        return None
    region = match["after_comma"] or ""
    is_town = re.fullmatch("[A-Z]{2}", region) and not is_suffix(region)
    is_firm = organisations(Words(str(name))) or is_heading_word(name.first.lower())
    return None if is_town or is_firm else name


def before_comma(written: str) -> FullName | None:
    """Reads both "Walsh, Emily" and "Emily Walsh, Analyst"."""
    left, _, right = written.partition(", ")
    name, rest = parse_name(left), parse_name(right)
    if not (name and rest):
        return name
    if len(right) == 2 and right.isupper():
        return name if len(name.words) > 1 else None
    is_surname = len(name.words) == 1 or (left.isupper() and not right.isupper() and not rest.last)
    is_reversed = is_surname or (is_listed_name(rest) and not is_listed_name(name))
    return (
        parse_name(written) if is_reversed and (is_listed_name(rest) or can_be_name(rest)) else name
    )
