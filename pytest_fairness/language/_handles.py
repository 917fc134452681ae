"""A name as e-mail addresses, links, user names and file names spell it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pytest_fairness.language._full_names import FullName, handle_of
from pytest_fairness.language._name_lists import first_name, fold
from pytest_fairness.language._words import Edit, with_edits

_EMAIL = r"(?P<local>[^\W_][\w.+'%-]{0,63})@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
_LINK = r"(?:https?://)?(?:[\w-]{1,63}\.){1,4}[a-z]{2,12}/(?P<path>[\w/@%.~-]{0,200}[^\W_])"
_START = r"(?:(?<=\\[nt])|(?<![^\W_]|[.\\-]))"
ADDRESS = re.compile(rf"{_START}(?:{_EMAIL}|{_LINK})")
_HOST = re.compile(r"(?:[a-zA-Z\d-]+\.)+(?!pdf|docx?|png|jpe?g|txt)[a-z]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
# A shorter part of a name turns up inside other words by chance.
_DISTINCT_LENGTH = 5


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
