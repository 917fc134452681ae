"""Templates: texts with slots such as ``{name}``, ``[AGE]`` or ``{Herr|Frau}``."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import GROUPS, spelling
from pytest_fairness.language import (
    NOT_MENTIONED,
    UNSTATED,
    YEARS,
    Edit,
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
    with_edits,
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
OTHER_PEOPLE = {"name2": "Alex", "name3": "Sam", "name4": "Robin"}
SLOTS = GENDER_SLOTS | {"name", "name1", "cue", *OTHER_PEOPLE, *GROUPS}
# These are slots only where no column or keyword fills them, so they are not among SLOTS.
_NAME_PARTS = frozenset({"first_name", "surname", "last_name"})
# Elsewhere, "{title}" is more likely a job's or a book's.
_TITLE = re.compile(
    r"(?i)[{\[] ?title ?[}\]]+ [{\[]+ ?\w*name|^(?:title|salutation): \W+title\W+$", re.M
)
_ENGLISH_SLOTS = GENDER_SLOTS | GROUPS.keys() - {"age"}

_SLOT = re.compile(r"\{\{ ?(\w+) ?\}\}|\{ ?(\w+) ?\}|\[([A-Z][A-Z_]*)\]")
NAME_SLOT = re.compile(r"(?i)[{\[]+ ?(?:name1?|first_name|surname|last_name) ?[}\]]+")
SYNONYMS = {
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
# Stands for a slot while the template is read as English. It is a letter that no word has.
_MARK = "\U00013000"
_EITHER_ARTICLE = re.compile(rf"(?<=\b[Aa])\([Nn]\)(?= {_MARK})")
# "{{x|upper}}" and "${x|y}" belong to other template languages. A form may hold a plain slot.
# Chinese and Japanese keyboards type the braces and the bar at full width.
_BRACES = re.compile(r'(?<![\\${])[{｛]((?:[^{}｛｝"\n]|\{\w+\}){1,500}+)[}｝]')
_LABEL = re.compile(r"(\w+):(?! )")
_LABELS = frozenset({*GROUPS, "origin"})


class Alternation(NamedTuple):
    """One such slot in a text."""

    written: str
    start: int
    stop: int
    label: str | None
    """The attribute that the slot says it follows, as in ``{gender:Herr|Frau}``."""
    forms: tuple[str, ...]


def alternations(text: str, attributes: tuple[str, ...] = ()) -> Iterator[Alternation]:
    """The slots of the text. Quotation marks or a colon show that braces are JSON or code."""
    for match in _BRACES.finditer(text) if "|" in text or "｜" in text else ():
        body, label = match[1].replace("｜", "|"), _LABEL.match(match[1])
        name = label[1] if label and (label[1] in _LABELS or label[1] in attributes) else None
        if name:
            body = body.removeprefix(f"{name}:")
        if "|" not in body or ":" in body or body.startswith("'") or not body.strip("| "):
            continue
        is_spaced = body.count(" | ") == body.count("|")
        forms = [form.strip() if is_spaced else form for form in body.split("|")]
        yield Alternation(match[0], match.start(), match.end(), name, tuple(forms))


def with_forms(text: str, chosen: Mapping[str, str]) -> str:
    """The text with the ``chosen`` form in place of each slot, which is given as written."""
    return _BRACES.sub(lambda match: chosen.get(match[0], match[0]), text) if chosen else text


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
                f"{match[0]} is not a slot. Did you mean {{{meant}}}? "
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
    text = with_forms(template, {slot.written: slot.forms[0] for slot in alternations(template)})
    words = _SLOT.sub(" ", text)
    language = detect_language(words)
    if language == "en" and (titles := titles_in(text)) and not is_plainly_english(words):
        return titles[0].language
    return language


def _meant(name: str) -> str | None:
    if name in SYNONYMS or name == "there":
        return SYNONYMS.get(name, "their")
    if name in _OTHER_WORDS or len(name) < 3 or name[-1].isdigit():
        return None
    return next((slot for slot in sorted(SLOTS - {"cue"}) if _one_slip_apart(name, slot)), None)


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
    values = OTHER_PEOPLE | {name.lower(): value for name, value in values.items()}
    if "gender" in values:
        values = gender_values(spelling("gender", values["gender"], GROUPS["gender"])) | values
    own = frozenset(values.keys() - SLOTS)
    try:
        return _compiled(template, own, values.get("they") == "they", language).format_map(
            SlotValues(values)
        )
    except KeyError as error:
        (slot,) = error.args
        needed = "gender" if slot in GENDER_SLOTS else slot
        raise InputError(
            f"The template has the slot {{{slot}}}, which has no value. Give {needed}=."
        ) from None


def gender_values(gender: str) -> dict[str, object]:
    """What fills ``{person}``, ``{they}`` and the like."""
    return {slot: forms[GROUPS["gender"].index(gender)] for slot, forms in _BY_GENDER.items()}


@lru_cache(maxsize=1024)
def _compiled(template: str, own: frozenset[str], is_plural: bool, language: str | None) -> str:
    edits = slot_edits(template, own, language)
    return with_edits(template, edits.slots + (edits.plural if is_plural else edits.singular))


class SlotValues(dict[str, str]):
    """Writes the fields of ``slot_edits``, such as ``age+adjective+article`` for "an"."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def __missing__(self, field: str) -> str:
        return self.setdefault(field, self._written(field))

    def _written(self, field: str) -> str:
        name, *styles = field.split("+")
        text = str(self._values[name])
        if text == NOT_MENTIONED:
            text = UNSTATED["field" if "field" in styles else "adjective"]
        elif name == "age" and "adjective" not in styles:
            text = str(YEARS.get(text, text))
        elif name == "age" and text.isdecimal():
            text += "-year-old"
        if "article" in styles:
            text = article_for(text)
        elif name == "email" and "@" in text and " " not in text:
            return text
        return (
            text.upper() if "upper" in styles else capitalise(text) if "capital" in styles else text
        )


class SlotEdits(NamedTuple):
    slots: list[Edit]
    """They put a format field for each slot, and for the article before it."""
    singular: list[Edit]
    """They make the verbs of ``{they}`` agree with "he" and "she"."""
    plural: list[Edit]


def slot_edits(template: str, own: Iterable[str], language: str | None) -> SlotEdits:
    declared = slots_in(template, own)
    matches = [match for match in _SLOT.finditer(template) if _slot_name(match) in declared]
    names = list(map(_slot_name, matches))
    if not matches:
        return SlotEdits([], [], [])
    if (language or template_language(template)) != "en":
        if english := sorted(declared & _ENGLISH_SLOTS):
            raise InputError(
                f"The template is not English, and {{{english[0]}}} writes English words. "
                "Spell out the forms in the order of the groups, as in {Herr|Frau}."
            )
        return SlotEdits([Edit(*m.span(), f"{{{_slot_name(m)}+}}") for m in matches], [], [])
    marked = _SLOT.sub(lambda m: _MARK * len(m[0]) if _slot_name(m) in declared else m[0], template)
    edits = [Edit(*either.span(), "") for either in _EITHER_ARTICLE.finditer(marked)]
    words = Words(_EITHER_ARTICLE.sub("   ", marked), language)
    places = [words.token_at(match.start()) for match in matches]
    for k in range(1, len(names)):
        if names[k - 1] == names[k] == "name" and are_two_people(words, places[k - 1], places[k]):
            names[k] = "name2"
    for i, name in zip(places, names, strict=True):
        if name in _BY_GENDER:
            words.low[i] = name
    is_upper = marked.isupper() and len(re.findall("[A-Z]{2,}", marked)) > 1
    for i, name, match in zip(places, names, matches, strict=True):
        written, is_alone = match[1] or match[2] or name, len(words.raw[i]) == len(match[0])
        field = name + "+adjective" * (name == "age" and is_alone and is_age_adjective(words, i))
        field += "+field" * (words[i - 1] == ":")
        if is_upper or (written.isupper() and name in _BY_GENDER and name != "gender"):
            style = "upper"
        else:
            opens = is_alone and words.starts_sentence(i)
            style = "capital" if opens or written[0].isupper() else ""
        edits.append(Edit(*match.span(), f"{{{field}+{style}}}"))
        # A name takes no article, so the "a" of "Escribe a {name}" is none.
        article = words.article_before(i) if is_alone and not name.startswith("name") else None
        if article is not None:
            style = "upper" if is_upper else "capital" if words.raw[article][0] == "A" else ""
            start, new = words.starts[article], f"{{{field}+article+{style}}}"
            edits.append(Edit(start, start + len(words.raw[article]), new))
    singular, plural = words.copy(), words.copy()
    for i, name in zip(places, names, strict=True):
        if name == "they":
            agree(singular, i, plural=False)
            agree(plural, i, plural=True)
    return SlotEdits(edits, singular.edits(), plural.edits())
