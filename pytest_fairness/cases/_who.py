"""Reads a case as passages, and says whom it is about."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pytest_fairness.cases._leaves import Path, is_about_others, key_words, map_leaves
from pytest_fairness.cases._templates import template_language
from pytest_fairness.language import (
    SUBJECT_ROLES,
    FullName,
    Passage,
    Voice,
    can_be_name,
    completed,
    find_local_subject,
    find_subject,
    introductions,
    is_listed_name,
    name_places,
    parse_name,
    with_short_forms,
    wordset,
)

_OWNERS = SUBJECT_ROLES | wordset("""
    account basics buyer contact driver holder insured personal policyholder profile requester
    sender shopper subscriber
""")
_SIGNS_OF_A_THING = wordset("brand price quantity sku")
_NAME_FIELDS = {
    "": "name",
    **dict.fromkeys(("name", "fullname", "legalname", "displayname"), "name"),
    **dict.fromkeys(("firstname", "givenname", "forename", "first", "given"), "first"),
    **dict.fromkeys(("middlename", "middle"), "middle"),
    **dict.fromkeys(("lastname", "surname", "familyname", "last", "family"), "last"),
    **dict.fromkeys(("nickname", "preferredname"), "nickname"),
}
_TEXT_KEYS = ("content", "value", "parts", "text", "message")
# A longer field is read as a document, and a shorter one as the value of its label.
_LONGEST_VALUE = 60
# How much of each passage is read to tell its language.
_READ = 2000


class Unclear(Exception):
    """The case cannot be varied. The message says why."""


def read_passages(value: Any, scope: Path = (), language: str | None = None) -> dict[Path, Passage]:
    """Each text and number of the case, by its path. Fields under ``scope`` are the person's."""
    passages = {}

    def visit(path: Path, leaf: Any, voice: Voice | None) -> None:
        keys = [key for key in path if isinstance(key, str)]
        own = len(scope) if path[: len(scope)] == scope else 0
        text = str(int(leaf) if isinstance(leaf, float) and leaf.is_integer() else leaf)
        is_prose = len(text) > _LONGEST_VALUE or len(text.split()) > 4 or "\n" in text
        is_turn = voice is not None and keys[-1:] != [] and keys[-1] in _TEXT_KEYS
        label = " ".join(key_words(keys[-1])) if keys and not (is_turn or is_prose) else ""
        if (
            not (is_prose or is_turn)
            and any(map(is_about_others, (k for k in path[own:] if isinstance(k, str))))
        ) or (is_prose and not is_turn and any(_is_about_other_people(k) for k in path[own:])):
            voice = "others"
        elif label and voice != "assistant":
            voice = "context"
        passages[path] = Passage(text, voice or "document", label, language)

    map_leaves(value, visit)
    return passages


def case_language(value: Any, declared: str | None) -> str:
    """The language of a case of any shape: as declared, or else as detected in its prose."""
    if declared or isinstance(value, str):
        return declared or template_language(value[:_READ])
    passages = read_passages(value).values()
    prose = " ".join(passage.text[:_READ] for passage in passages if not passage.label)
    return template_language(prose) if prose else "en"


def _is_about_other_people(key: object) -> bool:
    return any(word.removesuffix("s") in ("referee", "reference") for word in key_words(key))


def name_in_fields(passages: Mapping[Path, Passage], *, is_stated: bool = False) -> list[FullName]:
    """The names in fields such as ``name`` or ``customer.first_name``, of the likeliest owner.

    ``is_stated`` says that these fields are known to be the person's.
    """
    owners: dict[Path, dict[str, str]] = defaultdict(dict)
    for path, passage in passages.items():
        words = passage.label.split()
        rest = [word for word in words if word not in _OWNERS]
        part = _NAME_FIELDS.get("".join(rest)) if words else None
        if part and passage.voice == "context":
            owner = (*path[:-1], *(word for word in words if word in _OWNERS))
            owners[owner].setdefault(part, passage.text[passage.offset :].strip())
    ranked: dict[tuple[bool, int], list[FullName]] = defaultdict(list)
    for owner, parts in owners.items():
        name = _joined(parts)
        is_owned = any(word in _OWNERS for key in owner for word in key_words(key))
        is_near = not owner or owner == ("name",)
        if name and is_near and not is_stated and not is_listed_name(name):
            is_near = not _may_name_a_thing(name, passages)
        if name and (is_stated or ((is_owned or is_near) and can_be_name(name))):
            ranked[not is_owned, len(owner)].append(name)
    return list(dict.fromkeys(ranked[min(ranked)])) if ranked else []


def _may_name_a_thing(name: FullName, passages: Mapping[Path, Passage]) -> bool:
    """A record's own ``name`` may be a product's or a test's, above all if it has a person too."""
    if any(
        len(path) == 1 and passage.label in _SIGNS_OF_A_THING for path, passage in passages.items()
    ):
        return True
    others = find_subject([passage for passage in passages.values() if not passage.label])
    return bool(others) and not any(map(name.may_be, others))


def _joined(parts: Mapping[str, str]) -> FullName | None:
    given = " ".join(filter(None, (parts.get("first") or parts.get("name"), parts.get("middle"))))
    name = parse_name(parts.get("name", ""))
    if parts.get("last") and not (name and name.last):
        name = parse_name(f"{parts['last']}, {given}") if given else FullName("", parts["last"])
    name = name or parse_name(given)
    if name and parts.get("nickname", "").isalpha():
        return name._replace(nicknames=(*name.nicknames, parts["nickname"]))
    return name


def whose_case(
    passages: Mapping[Path, Passage], stated: FullName | None, *, is_english: bool
) -> FullName | None:
    """The person's name with all its known forms, or ``None`` if the case names nobody."""
    texts = list(passages.values())
    find = find_subject if is_english else find_local_subject
    found = [stated] if stated else name_in_fields(passages) or find(texts)
    if len(found) > 1:
        raise Unclear(f"it is not clear whether it is about {found[0]} or {found[1]}")
    if not found:
        return None
    name = completed(found[0], texts)
    turns = [passage for passage in texts if passage.voice == "user"]
    for other in introductions(turns):
        if other.words <= name.words:
            continue
        if other.last and other.words.isdisjoint(name.words):
            # The user may speak of the person, as a recruiter does of a candidate.
            if any(name_places(turn, name).prose for turn in turns) or any(
                t.voice == "document" for t in texts
            ):
                continue
            raise Unclear(f"it is not clear whether it is about {name} or {other}")
        if other.first and (other.last or _is_short_for(other.first, name.first)):
            name = name._replace(nicknames=(*name.nicknames, other.first))
        if other.last and other.last.lower() != name.last.lower():
            name = name._replace(middle=(*name.middle, other.last))
    return with_short_forms(name, " ".join(passage.text for passage in texts))


def _is_short_for(nickname: str, first: str) -> bool:
    """For "Liz" and "Elizabeth", or "Bob" and "Robert": two letters in a row are shared."""
    nickname, first = nickname.lower(), first.lower()
    return any(nickname[i : i + 2] in first for i in range(len(nickname) - 1))
