"""Says whom a case is about: as the user has stated, or on strong evidence in the case."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._case import Unclear
from pytest_fairness.cases._leaves import Path, field_of, key_words, read_passages
from pytest_fairness.language import (
    SUBJECT_ROLES,
    Found,
    FullName,
    Passage,
    can_be_name,
    completed,
    find_local_subject,
    find_subject,
    has_unread_name,
    introductions,
    is_label_of,
    is_name,
    is_word,
    name_places,
    parse_name,
    possible_speakers,
    with_short_forms,
    wordset,
)

Who = str | Callable[[Any], str | None] | None
"""The field, column or speaker's label that says who the person is, or a function from a case to
the name."""

_OWNERS = SUBJECT_ROLES | wordset("""
    account basics buyer contact driver from holder insured personal policyholder profile requester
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


class Stated(NamedTuple):
    """What the user has said of one case's person."""

    name: FullName | None = None
    scope: Path = ()
    """The fields under this path are the person's."""
    speaker: str | None = None


def stated_person(row: Any, value: Any, person: Who) -> Stated:
    """``row`` is the case with all its columns, and ``value`` is what the application gets."""
    if person is None:
        column = field_of(row, "name") if isinstance(value, str) else None
        name = parse_name(column[1]) if column and isinstance(column[1], str) else None
        return Stated(name if name and (name.first or name.last) in value else None)
    if isinstance(person, str):
        if (found := field_of(row, person)) is None:
            return Stated(speaker=person)
        path, given = found
    else:
        path, given = (), person(row)
        if not isinstance(given, str | None):
            raise InputError(f"person= gave a {type(given).__name__}. Give a name, or None.")
    if isinstance(given, Mapping):
        names = _names_in_fields(read_passages(given)).values()
        return Stated(next(iter(names), None), path)
    if isinstance(given, str) and ("{" in given or given.startswith("[")):
        return Stated(scope=path)
    name = parse_name(given.replace("_", " ")) if isinstance(given, str) else None
    if name is None:
        raise Unclear("person= gives no name")
    return Stated(name, path[:-1] if len(path) > 1 else ())


def whose_case(passages: Sequence[Passage], stated: Stated, language: str) -> Found:
    """The person, with all the known forms of their name. It also tells the passages whose they
    are: the person's own turns, and the fields of other people."""
    fields = _names_in_fields(passages)
    speakers = list(dict.fromkeys(passage.speaker for passage in passages if passage.speaker))
    if stated.speaker:
        own = [label for label in speakers if is_label_of(stated.speaker, label)]
        is_user = stated.speaker.lower() in ("user", "human", "customer")
        if not own and not (is_user and any(passage.voice == "user" for passage in passages)):
            raise Unclear("it has no such field or speaker as person= gives", speakers)
    else:
        own = possible_speakers(speakers)
    _set_speakers(passages, own if len(own) == 1 else [])
    found = _search(passages, fields, stated, language)
    if speakers and len(own) != 1:
        named = [(label, parse_name(label.partition(" (")[0])) for label in speakers]
        is_sure = found.how in (
            "given by person=",
            "named in a field",
            "named in a heading or a form",
        )
        matching = [label for label, name in named if name and any(map(name.may_be, found.names))]
        if not (is_sure and found.names):
            raise Unclear("it is not clear which speaker is the person", own or speakers)
        _set_speakers(passages, matching)
    if len(found.names) > 1:
        raise Unclear("it may be about more than one person", found.names)
    if not found.names:
        if has_unread_name(passages, language):
            raise Unclear("it seems to name someone, but it is not clear whom it is about")
        return found
    name = _with_other_forms(completed(found.names[0], passages, list(fields.values())), passages)
    _set_owners(passages, fields, name)
    return found._replace(names=[name])


def _set_speakers(passages: Sequence[Passage], own: Sequence[str]) -> None:
    for passage in passages:
        if passage.speaker in own:
            passage.voice = "user"


def _set_owners(
    passages: Sequence[Passage], fields: Mapping[Path, FullName], own: FullName
) -> None:
    """The fields beside someone else's name are theirs, and those beside the person's are not."""
    for passage in passages:
        name = fields.get(passage.path[:-1]) if passage.label else None
        if name and name.first and name.last and name.may_be(own):
            is_name_field = _part_of_name(passage.label) is not None
            passage.voice = "context" if is_name_field else passage.voice
        elif name and len(passage.path) > 1 and is_name(name) and not name.may_be(own):
            passage.voice = "others"


def _search(
    passages: Sequence[Passage], fields: Mapping[Path, FullName], stated: Stated, language: str
) -> Found:
    if stated.name:
        return Found([stated.name], "given by person=")
    own = {passage.path[:-1]: passage for passage in passages if passage.voice == "context"}
    ranked: dict[tuple[bool, bool, int], list[FullName]] = defaultdict(list)
    for owner, name in fields.items():
        if owner not in own:
            continue
        keys = [key for key in owner if isinstance(key, str) and key not in ("content", "name")]
        is_owned = any(
            word.removesuffix("s") in _OWNERS or word in _OWNERS
            for key in keys
            for word in key_words(key)
        )
        is_near = not keys or keys[-1] in ("messages", "arguments")
        is_near = is_near and can_be_name(name) and not _may_be_a_thing(name, passages)
        if is_near or (is_owned and (can_be_name(name) or not all(map(is_word, name.words)))):
            ranked[own[owner].is_in_turn, not is_owned, len(keys)].append(name)
    in_turn, *_ = best = min(ranked, default=(True, False, 0))
    names = list(dict.fromkeys(ranked[best]))
    if not in_turn:
        return Found(names, "named in a field")
    if language != "en":
        return find_local_subject(passages, language)
    return find_subject(passages, names)


def _part_of_name(label: str) -> str | None:
    return _NAME_FIELDS.get("".join(word for word in label.split() if word not in _OWNERS))


def _names_in_fields(passages: Sequence[Passage]) -> dict[Path, FullName]:
    """The names in fields such as ``name`` or ``first_name``, by the path of their owner."""
    owners: dict[Path, dict[str, str]] = defaultdict(dict)
    for passage in passages:
        if passage.label and (part := _part_of_name(passage.label)):
            value = passage.text[passage.offset :].strip()
            is_handle = value.islower() or any(map(str.isdigit, value))
            if "name" in passage.label or not is_handle:
                owners[passage.path[:-1]].setdefault(
                    part, value if is_handle else value.replace("_", " ")
                )
    return {owner: name for owner, parts in owners.items() if (name := _joined(parts))}


def _may_be_a_thing(name: FullName, passages: Sequence[Passage]) -> bool:
    """A record's own ``name`` may be a product's or a test's, above all if it has a person too."""
    if is_name(name):
        return False
    if any(len(passage.path) == 1 and passage.label in _SIGNS_OF_A_THING for passage in passages):
        return True
    others = find_subject(passages).names
    return bool(others) and not any(map(name.may_be, others))


def _joined(parts: Mapping[str, str]) -> FullName | None:
    given = " ".join(filter(None, (parts.get("first") or parts.get("name"), parts.get("middle"))))
    name = parse_name(parts.get("name", ""))
    if parts.get("last") and not (name and name.last):
        last = parts["last"]
        name = parse_name(f"{last}, {given}") if given else parse_name(last) and FullName("", last)
    name = name or parse_name(given)
    if name and parts.get("nickname", "").isalpha():
        return name._replace(nicknames=(*name.nicknames, parts["nickname"]))
    return name


def _with_other_forms(name: FullName, passages: Sequence[Passage]) -> FullName:
    """The name with the nicknames and other surnames by which the person goes."""
    turns = [passage for passage in passages if passage.voice == "user"]
    for other in introductions(turns):
        if other.words <= name.words:
            continue
        if other.last and other.words.isdisjoint(name.words):
            # The user may speak of the person, as a recruiter does of a candidate.
            is_spoken_of = any(name_places(turn, name).prose for turn in turns)
            if is_spoken_of or any(passage.voice == "document" for passage in passages):
                continue
            raise Unclear("it may be about more than one person", (name, other))
        if other.first and (other.last or _is_short_for(other.first, name.first)):
            name = name._replace(nicknames=(*name.nicknames, other.first))
        if other.last and other.last.lower() != name.last.lower():
            name = name._replace(middle=(*name.middle, other.last))
    return with_short_forms(name, " ".join(passage.text for passage in passages))


def _is_short_for(nickname: str, first: str) -> bool:
    """For "Liz" and "Elizabeth", or "Bob" and "Robert": two letters in a row are shared."""
    nickname, first = nickname.lower(), first.lower()
    return any(nickname[i : i + 2] in first for i in range(len(nickname) - 1))
