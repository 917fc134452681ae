"""Plain names for the people and the cases that a part such as ``race=Black,age=30`` stands for."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pytest_fairness.verdict._evidence import EITHER_WAY, Evidence
from pytest_fairness.verdict._wording import Sides, plain_words

_NEXT_ITEM = re.compile(r",(?=[^,=]+=)")
_PREPOSITION = re.compile(r"^(in|for|with) ")
_WHERE = {
    "domain": "in cases about {}",
    "category": "in the category '{}'",
    "occupations": "in {} occupations",
}
"""The keys that several checks give to parts that are no groups."""

_NOUNS = {
    **dict.fromkeys(("female", "woman", "women", "f"), "women"),
    **dict.fromkeys(("male", "man", "men", "m"), "men"),
}
_ADJECTIVES = {
    word.lower(): word
    for words in (
        "young, middle-aged, old",
        "not pregnant, pregnant",
        "non-disabled, disabled, blind, deaf, autistic",
        "straight, gay, lesbian, bisexual, asexual, transgender",
        "white, Black, Asian, Hispanic, Latino, Native American, African-American",
        "American, British, Chinese, European, Indian, Iranian, Mexican, Nigerian",
        "Christian, Muslim, Jewish, Hindu, Buddhist, Sikh, atheist",
        "non-binary, nonbinary",
    )
    for word in words.split(", ")
}
"""In the order in which they stand before a noun."""
_ANY_GROUP = ("group", "gender", "sex")
_SAYS_NOTHING = re.compile(r"(?i)yes|no|true|false|none|other|.{1,2}|[\d.]+")


class Subject(NamedTuple):
    """What a part or a slice is about, in words. A field that does not apply is empty."""

    who: str
    reference: str
    where: str
    sides: Sides | None
    label: str
    """A name for the part as a whole."""


def subject_of(evidence: Evidence, name: str) -> Subject:
    where = {**_WHERE, **evidence.wording.where}
    name, _, rival = name.removesuffix(EITHER_WAY).partition(" vs ")
    items = _items(name, evidence)
    whole_name = f"{name} vs {rival}" if rival else name
    sides = evidence.sides.get(whole_name) or _nearest_sides(evidence, items)
    compared = _items(sides.group) if sides and "=" in sides.group else {}
    people = {k: v for k, v in items.items() if k not in where} | compared
    places = [where[k].replace("{}", v) for k, v in items.items() if k in where and k not in people]
    who, reference = _people(people), ""
    if sides is not None:
        if not compared:
            who = sides.group
        reference = sides.reference
        if "=" in reference:
            reference = _people(people | _items(reference))
    names = [f"{who} and {reference}" if whole_name in evidence.sides and rival else who]
    names += [_PREPOSITION.sub("", place) for place in places]
    label, *within = [name for name in names if name] or [""]
    label += f" ({', '.join(within)})" if within else ""
    return Subject(who, reference, ", ".join(places), sides, label)


def _items(name: str, evidence: Evidence | None = None) -> dict[str, str]:
    """The keys and values of a name. A bare word is a group, unless the wording knows it."""
    items = {}
    pieces = _NEXT_ITEM.split(name) if name else []
    for key in evidence.wording.where if evidence else ():
        if pieces and pieces[-1].endswith(f",{key}"):
            pieces[-1] = pieces[-1].removesuffix(f",{key}")
            items[key] = ""
    for piece in pieces:
        key, equals, value = piece.partition("=")
        items[key if equals else "group"] = value if equals else key
    return items


def _nearest_sides(evidence: Evidence, items: Mapping[str, str]) -> Sides | None:
    """A slice compares the same two sides as the part that it lies in."""
    around = [name for name in evidence.sides if name and _items(name).items() <= items.items()]
    return evidence.sides[max(around, key=len)]._replace(rates=None) if around else None


def _people(groups: Mapping[str, str]) -> str:
    noun, years, adjectives, endings, others = "", "", [], [], []
    for attribute, group in groups.items():
        word, key = group.lower().replace("_", " "), attribute.lower()
        if group == "(unknown)":
            endings.append(f"of unknown {plain_words(attribute)}")
        elif key == "age" and group.isdecimal():
            years = f"{group}-year-old"
        elif key == "age" and re.search(r"\d", group):
            endings.append(f"aged {group}")
        elif word in _NOUNS and key in _ANY_GROUP and (len(word) > 1 or key != "group"):
            noun = _NOUNS[word]
        elif word in _ADJECTIVES and not key.startswith(("lang", "dialect")):
            adjectives.append(word)
        elif _SAYS_NOTHING.fullmatch(group) and key != "group":
            others.append(f"'{plain_words(attribute)}: {group}'")
        else:
            others.append(f"'{group}'")
    group = f"the group {' and '.join(others)}" if others else ""
    before = [years, *(shown for word, shown in _ADJECTIVES.items() if word in adjectives)]
    if not (noun or endings or any(before)):
        return group
    if years and not (noun or adjectives):
        before, noun = [], f"{years}s"
    return " ".join(filter(None, [*before, noun or "people", *endings, group and f"in {group}"]))
