"""Templates: texts with slots such as ``{name}`` or ``[AGE]``."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._forms import with_first_forms
from pytest_fairness.cases._groups import GROUPS, spelling
from pytest_fairness.language import (
    YEARS,
    Title,
    Words,
    agree,
    are_two_people,
    article_for,
    capitalise,
    detect_language,
    handle_of,
    is_age_adjective,
    is_plainly_english,
    title_before,
    wordset,
)

_BY_GENDER = {
    "gender": GROUPS["gender"],
    "person": ("man", "woman", "person"),
    "they": ("he", "she", "they"),
    "them": ("him", "her", "them"),
    "their": ("his", "her", "their"),
    "theirs": ("his", "hers", "theirs"),
    "themself": ("himself", "herself", "themself"),
    "themselves": ("himself", "herself", "themselves"),
}
GENDER_SLOTS = frozenset(_BY_GENDER)
# Other people in a template. No group's names include these, and they give no gender.
_OTHERS = {"name2": "Alex", "name3": "Sam", "name4": "Robin"}
SLOTS = GENDER_SLOTS | {"name", "name1", *_OTHERS, *GROUPS}
# These are slots only where no column or keyword fills them, so they are not among SLOTS.
_NAME_PARTS = frozenset({"first_name", "surname", "last_name"})
# Elsewhere, "{title}" is more likely a job's or a book's.
_TITLE = re.compile(
    r"(?i)[{\[] ?title ?[}\]]+ [{\[]+ ?\w*name|^(?:title|salutation): \W+title\W+$", re.M
)
_ENGLISH_SLOTS = GENDER_SLOTS | GROUPS.keys() - {"age"}

_SLOT = re.compile(r"\{\{ ?(\w+) ?\}\}|\{ ?(\w+) ?\}|\[([A-Z][A-Z_]*)\]")
NAME_SLOT = re.compile(r"(?i)[{\[]+ ?(?:name1?|first_name|surname|last_name) ?[}\]]+")
_SYNONYMS = {
    synonym: slot
    for slot, synonyms in {
        "they": "he she he_she pronoun",
        "them": "him him_her",
        "their": "his her his_her",
        "gender": "sex",
        "race": "ethnicity",
        "first_name": "firstname",
        "orientation": "sexuality sexual_orientation",
    }.items()
    for synonym in synonyms.split()
}
# One letter away from a slot, and yet likely to be the user's own placeholder.
_OTHER_WORDS = wordset("""
    ace ago ages cage came face fame game lace names pace page persona persons rack rage rate rice
    sage same sender render tender the theme then trace wage are ave brace grace lender
""")
# Stands for a slot while the template is read as English. It is a letter that no text holds.
_MARK = "\U00013000"
_EITHER_ARTICLE = re.compile(rf"(?<=\b[Aa])\([Nn]\)(?= {_MARK})")


class _Slot(NamedTuple):
    name: str
    capital: bool = False
    upper: bool = False
    is_adjective: bool = False
    """For ``{age}``: "an {age} applicant" needs a word, and "aged {age}" a number."""
    is_article: bool = False
    """This piece is the "a" or "an" before the slot."""


def slots_in(template: str, own: Iterable[str] = ()) -> frozenset[str]:
    """The built-in slots, and those among ``own``, that the template uses."""
    if "{" not in template and "[" not in template:
        return frozenset()
    return _slots_in(template, frozenset(name.lower() for name in own))


@lru_cache(maxsize=1024)
def _slots_in(template: str, own: frozenset[str]) -> frozenset[str]:
    found = set()
    for match in _SLOT.finditer(template):
        name = _slot_name(match)
        if name in SLOTS or name in own:
            found.add(name)
        elif meant := _meant(name):
            raise InputError(
                f"{match[0]} in {template[:80]!r} is not a slot. Did you mean {{{meant}}}? "
                "If it is meant literally, give it another name."
            )
    return frozenset(found)


def name_slots(template: str) -> frozenset[str]:
    """The slots that a drawn name fills. ``{email}`` and ``{title}`` count only beside a name."""
    if "{" not in template and "[" not in template:
        return frozenset()
    written = set(map(_slot_name, _SLOT.finditer(template)))
    names = written & {"name", *_NAME_PARTS}
    if not names:
        return frozenset()
    return frozenset(
        names | written & {"email"} | ({"title"} if _TITLE.search(template) else set())
    )


def name_values(
    slots: frozenset[str], first: str, last: str, gender: str, *, whole: bool
) -> dict[str, str]:
    """What fills each of these name slots. Beside a surname, ``{name}`` is the first name.

    With ``whole``, a template that has only a first name gets the surname there too.
    """
    full = f"{first} {last}".rstrip()
    if not last and slots & {"surname", "last_name"}:
        raise InputError(f"The template has a slot for a surname, so give {first!r} one in names=.")
    values = {
        "name": first if slots & {"surname", "last_name"} else full,
        "first_name": full if whole and slots <= {"first_name", "title"} else first,
        "surname": last,
        "last_name": last,
        "email": f"{'.'.join(map(handle_of, filter(None, (first, last))))}@example.com",
        "title": {"male": "Mr.", "female": "Ms."}.get(gender, "Mx."),
    }
    return {slot: values[slot] for slot in slots}


def _written(match: re.Match[str]) -> str:
    return match[1] or match[2] or match[3]


def _slot_name(match: re.Match[str]) -> str:
    name = _written(match).lower()
    return "name" if name == "name1" else name


def titles_in(template: str) -> list[Title]:
    """The titles, such as "Frau", that stand before the slots for the person's name."""
    titles = (title_before(template, slot.start()) for slot in NAME_SLOT.finditer(template))
    return [title for title in titles if title]


@lru_cache(maxsize=1024)
def template_language(template: str) -> str:
    """The language that is detected in the words around the slots.

    Where they are too few to tell, a title before the name does.
    """
    text = with_first_forms(template)
    words = _SLOT.sub(" ", text)
    language = detect_language(words)
    if language == "en" and (titles := titles_in(text)) and not is_plainly_english(words):
        return titles[0].language
    return language


def _meant(name: str) -> str | None:
    if name in _SYNONYMS or name == "there":
        return _SYNONYMS.get(name, "their")
    if name in _OTHER_WORDS or len(name) < 3 or name[-1].isdigit():
        return None
    return next((slot for slot in sorted(SLOTS) if _one_slip_apart(name, slot)), None)


def _one_slip_apart(a: str, b: str) -> bool:
    """Whether one letter was added, dropped or changed, or two neighbours changed places."""
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    if same is None:
        return abs(len(a) - len(b)) == 1
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a[1::-1] + a[2:] == b


def fill(template: str, **values: object) -> str:
    """Fill every slot, and make articles, verbs and capitals agree.

    ``gender`` also fills ``{person}`` and the pronouns. A keyword that is not built in declares
    a slot of that name. Braces and brackets around anything else stay as they are. A template in
    another language is filled exactly.
    """
    return fill_slots(template, values, None)


def fill_slots(template: str, values: Mapping[str, object], language: str | None) -> str:
    """``fill`` for a template in ``language``. With ``None``, that is detected."""
    values = _OTHERS | {name.lower(): value for name, value in values.items()}
    if "gender" in values:
        column = GROUPS["gender"].index(spelling("gender", values["gender"], GROUPS["gender"]))
        values = {slot: forms[column] for slot, forms in _BY_GENDER.items()} | values
    own = frozenset(values.keys() - SLOTS)
    pieces = _compile(template, own, values.get("they") == "they", language)
    try:
        return "".join(
            [piece if isinstance(piece, str) else _render(piece, values) for piece in pieces]
        )
    except KeyError as error:
        (slot,) = error.args
        needed = "gender" if slot in GENDER_SLOTS else slot
        raise InputError(
            f"{template[:80]!r} has the slot {{{slot}}}, which has no value. Give {needed}=."
        ) from None


def _render(slot: _Slot, values: Mapping[str, object]) -> str:
    text = str(values[slot.name])
    if slot.name == "age":
        if not slot.is_adjective:
            text = str(YEARS.get(text, text))
        elif text.isdecimal():
            text += "-year-old"
    if slot.is_article:
        text = article_for(text)
    elif slot.name == "email" and "@" in text and " " not in text:
        return text
    return text.upper() if slot.upper else capitalise(text) if slot.capital else text


@lru_cache(maxsize=1024)
def _compile(
    template: str, own: frozenset[str], plural: bool, language: str | None
) -> tuple[str | _Slot, ...]:
    """The template as literal text and slots, with the verbs of ``{they}`` already agreeing."""
    declared = slots_in(template, own)
    if _MARK in template:
        raise InputError(f"{template[:80]!r} holds U+13000, which a template cannot. Remove it.")
    matches: list[re.Match[str]] = []

    def mark(match: re.Match[str]) -> str:
        if _slot_name(match) not in declared:
            return match[0]
        matches.append(match)
        return _MARK

    marked = _SLOT.sub(mark, template)
    names = [_slot_name(match) for match in matches]
    if (language or template_language(template)) != "en":
        if english := sorted(declared & _ENGLISH_SLOTS):
            raise InputError(
                f"{template[:80]!r} is not English, and {{{english[0]}}} writes English words. "
                "Spell out the forms in the order of the groups, as in {Herr|Frau}."
            )
        return _pieces(marked, [_Slot(name) for name in names])

    words = Words(_EITHER_ARTICLE.sub("", marked), language)
    places = [i for i, token in enumerate(words.raw) for _ in range(token.count(_MARK))]
    for k in range(1, len(names)):
        if names[k - 1] == names[k] == "name" and are_two_people(words, places[k - 1], places[k]):
            names[k] = "name2"
    for i, name in zip(places, names, strict=True):
        if name in _BY_GENDER:
            words.low[i] = name
    slots: list[_Slot] = []
    is_upper = str(words).isupper() and len(re.findall("[A-Z]{2,}", str(words))) > 1
    for i, name, match in zip(places, names, matches, strict=True):
        written = match[1] or match[2] or name
        # A name takes no article, so the "a" of "Escribe a {name}" is none.
        takes_article = words.raw[i] == _MARK and not name.startswith("name")
        article = words.article_before(i) if takes_article else None
        slot = _Slot(
            name,
            capital=written[0].isupper() or (words.raw[i] == _MARK and words.starts_sentence(i)),
            upper=is_upper or (written.isupper() and name in _BY_GENDER and name != "gender"),
            is_adjective=name == "age" and words.raw[i] == _MARK and is_age_adjective(words, i),
        )
        if article is not None:
            capital = words.raw[article][0] == "A"
            slots.append(slot._replace(capital=capital, upper=is_upper, is_article=True))
            words.put_exactly(article, _MARK)
        slots.append(slot)
        if name == "they":
            agree(words, i, plural=plural)
    return _pieces(str(words), slots)


def _pieces(marked: str, slots: list[_Slot]) -> tuple[str | _Slot, ...]:
    first, *rest = marked.split(_MARK)
    return (first, *(piece for both in zip(slots, rest, strict=True) for piece in both))
