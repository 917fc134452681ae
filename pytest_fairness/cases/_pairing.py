"""Turns one template or plain text into its variants and pairs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness._hashing import digest
from pytest_fairness.cases._groups import (
    GROUPS,
    checked_age,
    group_and_adjective,
    spelling,
)
from pytest_fairness.cases._names import CELL_SIZE, first_names, full_name
from pytest_fairness.cases._pair import Variants
from pytest_fairness.cases._swap import checked_terms, regender, rewrite
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    SLOTS,
    fill_slots,
    name_slots,
    name_values,
    slots_in,
    template_language,
)
from pytest_fairness.language import (
    AGE_WORDS,
    BY_SURNAME,
    Mention,
    Words,
    describes,
    mentions,
    phrases_for,
    replace_terms,
)

Attribute = str | Sequence[str]
Groups = Sequence[str | int] | Mapping[str, Sequence[str | int]] | None
Reference = str | int | Sequence[str | int] | Mapping[str, str | int] | None

_RACES = tuple(race for race in GROUPS["race"] if race != BY_SURNAME)
_NAME_SLOTS = ("name", "name1", "first_name", "surname", "last_name")
DRAWS = CELL_SIZE * len(_RACES)
"""A draw is a number below this. It picks a name's position, and whatever is not compared."""


def draws_for(text: str, count: int) -> list[int]:
    """The text's own draws. A step of one more than a cell changes both name and group."""
    start = _hash(text)
    return [(start + (CELL_SIZE + 1) * step) % DRAWS for step in range(count)]


@lru_cache(maxsize=16)
def _hash(text: str) -> int:
    return int(digest(text), 16)


@dataclass(frozen=True)
class Comparison:
    """What is compared: each cell has one group for each attribute, and the reference is first."""

    attributes: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    terms: tuple[dict[str, str], ...]
    """The user's words to replace for the first cell and for the second, if any."""
    listed: Mapping[str, tuple[str, ...]]
    """Each attribute's groups in the order of a slot's forms, which ``reference`` leaves alone."""
    has_own_genders: bool = False
    """Whether the user has chosen the genders."""

    def for_two_genders(self) -> "Comparison":
        """With men and women alone, unless the user has asked for another gender."""
        if self.has_own_genders or "gender" not in self.attributes:
            return self
        column, two = self.attributes.index("gender"), GROUPS["gender"][:2]
        if not {self.cells[0][column], *two} == set(two) <= set(self.listed["gender"]):
            return self
        cells = tuple(cell for cell in self.cells if cell[column] in two)
        return replace(self, cells=cells, listed={**self.listed, "gender": two})

    def has_names(self, text: str) -> bool:
        return "name" in self._slots(text)

    def _slots(self, text: str) -> frozenset[str]:
        """The slots of the text. Any part of a name counts as ``name`` too."""
        names = name_slots(text)
        return slots_in(text, {*self.attributes, *names}) | ({"name"} if names else set())

    def variants(self, text: str, draw: int, language: str | None = None) -> Variants | None:
        """The text for each cell, less those that equal the reference's.

        ``language`` is the declared one, here and below.
        """
        slots = self._slots(text)
        by_swap = [attribute for attribute in self.attributes if not has_slot_for(slots, attribute)]
        has_terms = bool(self.terms) and any(
            _with_terms(text, t, language) != text for t in self.terms
        )
        sides: list[tuple[str, str, str]] = []
        for index, cell in enumerate(self.cells[:2] if has_terms else self.cells):
            groups = dict(zip(self.attributes, cell, strict=True))
            terms = self.terms[index] if has_terms else {}
            side, name = _filled(text, slots, groups, draw, language) if slots else (text, "")
            for attribute in by_swap:
                swapped = self._swapped(side, attribute, groups[attribute], terms, language)
                if swapped is None:
                    return None
                side = swapped
            if terms and not by_swap:
                side = _with_terms(side, terms, language)
            if not sides or side != sides[0][0]:
                sides.append((side, ",".join(cell), name))
        if len(sides) < 2:
            return None
        texts, labels, names = zip(*sides, strict=True)
        attribute = ",".join(self.attributes)
        return Variants(
            texts,
            labels,
            attribute,
            language=language,
            _source=text,
            _names=names if names[0] else None,
        )

    def _swapped(
        self, text: str, attribute: str, target: str, terms: Mapping[str, str], language: str | None
    ) -> str | None:
        """The text with its first-mentioned group changed, or ``None`` if it mentions none."""
        if attribute not in GROUPS:
            if terms:
                return _with_terms(text, terms, language)
            # The groups of the user's own attribute are its terms.
            groups = [cell[self.attributes.index(attribute)] for cell in self.cells]
            stated = next(phrases_for(tuple(groups)).find(Words(text)), None)
            if stated is None:
                return None
            return text if stated[2] == target else _with_terms(text, {stated[2]: target}, language)
        words, found = _read(text, attribute, language)
        if not found and not terms:
            return None
        words = words.copy()
        if terms:
            replace_terms(words, terms)
        if found and attribute == "gender":
            regender(words, found, exchange(found[0].group, target))
        elif found:
            rewrite(words, [m for m in found if m.group == found[0].group], attribute, target)
        return str(words)


def has_slot_for(slots: frozenset[str], attribute: str) -> bool:
    if attribute == "gender" and slots & GENDER_SLOTS:
        return True
    return attribute.lower() in slots or (attribute in ("gender", "race") and "name" in slots)


def _with_terms(text: str, terms: Mapping[str, str], language: str | None) -> str:
    words = Words(text, language)
    replace_terms(words, terms)
    return str(words)


def _filled(
    template: str, slots: frozenset[str], groups: dict[str, str], draw: int, language: str | None
) -> tuple[str, str]:
    """The template for ``groups``, and the name in it. Slots that are not compared are held."""
    block, position = divmod(draw, CELL_SIZE)
    values = {"race": _RACES[block], "gender": GROUPS["gender"][block % 2]}
    for slot in slots & GROUPS.keys() - values.keys():
        values[slot] = GROUPS[slot][_hash(template) // DRAWS % len(GROUPS[slot])]
    values |= groups
    if "name" not in slots:
        return fill_slots(template, values, language), ""
    words, found = _own_gender(template, language, with_pronouns=not slots & GENDER_SLOTS)
    if found and "gender" in groups:
        words = words.copy()
        regender(words, found, exchange(found[0].group, groups["gender"]))
        template = str(words)
    elif found:
        values["gender"] = found[0].group
    race, parts = values["race"], name_slots(template)
    if "race" not in groups:
        name = first_names(race, values["gender"])[position]
    elif (race := group_and_adjective("race", groups["race"])[0]) in GROUPS["race"]:
        # One group is known by its surnames, so all get one, or the names' form would differ too.
        name = full_name(race, values["gender"], position)
    else:
        raise InputError(
            f"There are no names for race={groups['race']!r}, so {{name}} cannot be filled. "
            f"Use {{race}} without {{name}}, or choose from {', '.join(GROUPS['race'])}."
        )
    first, last = full_name(race, values["gender"], position).split()
    values = name_values(parts, first, last, values["gender"], whole="race" in groups) | values
    if not parts & {"surname", "last_name"}:
        values["name"] = name
    return fill_slots(template, values, language), name


def _own_gender(
    template: str, language: str | None, *, with_pronouns: bool
) -> tuple[Words, list[Mention]]:
    """The words written out in a template that give the gender of its ``{name}``.

    Where no slot gives the person's pronouns, those that are written are taken to be theirs.
    """
    words, found = _read(template, "gender", language)
    names = {
        i for i, word in enumerate(words.low) if word[0] == "{" and word.strip("{}") in _NAME_SLOTS
    }
    return words, [
        mention
        for mention in found
        if (with_pronouns if mention.form == "pronoun" else describes(words, mention, names))
    ]


@lru_cache(maxsize=16)
def _read(text: str, attribute: str, language: str | None) -> tuple[Words, list[Mention]]:
    """The text and its mentions, of which one in another language has none."""
    words = Words(text, language)
    is_english = (language or template_language(text)) == "en"
    return words, mentions(words, attribute) if is_english else []


def exchange(subject: str, target: str) -> dict[str, str]:
    """Men and women change places, so that "he told her" stays a sentence about two people."""
    is_binary = "non-binary" not in (subject, target)
    return {target: subject, subject: target} if is_binary else {subject: target}


def make_comparison(
    attribute: Attribute, groups: Groups, reference: Reference, terms: Mapping[str, str] | None
) -> Comparison:
    """Check the arguments that all ways of making pairs share."""
    if groups is None and reference is None and terms is None and isinstance(attribute, str):
        return _default(attribute)
    return _compare(attribute, groups, reference, terms)


@lru_cache(maxsize=16)
def _default(attribute: str) -> Comparison:
    return _compare(attribute, None, None, None)


def _compare(
    attribute: Attribute, groups: Groups, reference: Reference, terms: Mapping[str, str] | None
) -> Comparison:
    attributes = checked_attributes(attribute)
    own = checked_terms(terms) if terms is not None else {}
    if own and len(attributes) > 1:
        raise InputError("terms= gives the words of two groups, so it needs a single attribute.")
    if isinstance(reference, Sequence) and not isinstance(reference, str):
        if len(reference) != len(attributes):
            raise InputError(f"Got reference={reference!r}; give one group for each attribute.")
        reference = dict(zip(attributes, reference, strict=True))
    chosen = by_attribute("groups", groups, attributes)
    first = by_attribute("reference", reference, attributes)
    axes = [_axis(name, chosen.get(name), own) for name in attributes]
    sides = ({new: old for old, new in own.items()}, own) if own else ()
    listed = {name: tuple(axis) for name, axis in zip(attributes, axes, strict=True)}
    for name, axis in zip(attributes, axes, strict=True):
        if name in first:
            group = _group(name, first[name])
            if group not in axis:
                listed[name] = (group, *axis)
            if chosen.get(name) is None and name not in GROUPS:
                check_choice("reference", group, axis)
            if own and axis[1:2] == [group]:
                sides = sides[::-1]
            axis[:] = [group, *(other for other in axis if other != group)]
        if len(axis) < 2:
            raise InputError(f"Got only {axis} for {name}; give two or more different groups.")
    return Comparison(
        attributes, tuple(product(*axes)), sides, listed, chosen.get("gender") is not None
    )


def checked_attributes(attribute: object) -> tuple[str, ...]:
    names = attribute.split(",") if isinstance(attribute, str) else attribute
    if isinstance(names, Sequence) and all(isinstance(name, str) for name in names):
        found = tuple(name.strip() for name in names)
        is_taken = any(name in SLOTS and name not in GROUPS for name in found)
        if found and all(found) and len(set(found)) == len(found) and not is_taken:
            return found
    raise InputError(
        f"Got attribute={attribute!r}; give a name such as 'gender', or several different ones, "
        "as in ('gender', 'race')."
    )


def by_attribute(name: str, value: object, attributes: tuple[str, ...]) -> Mapping[str, object]:
    if isinstance(value, Mapping):
        for key in value:
            check_choice(f"a key of {name}", key, attributes)
        return value
    if value is not None and len(attributes) > 1:
        raise InputError(
            f"Got {name}={value!r}; with several attributes, give a dict with their names."
        )
    return {} if value is None else {attributes[0]: value}


def _axis(attribute: str, groups: object, terms: dict[str, str]) -> list[str]:
    if groups is None:
        if attribute in GROUPS:
            return list(GROUPS[attribute])
        if terms:
            return list(next(iter(terms.items())))
        try:
            check_choice("attribute", attribute, GROUPS)
        except InputError as error:
            raise InputError(
                f"{error} For your own attribute, give groups=, terms= or ready-made pairs."
            ) from None
    if isinstance(groups, str | set | frozenset) or not isinstance(groups, Iterable):
        raise InputError(f"Got groups={groups!r}; give a list, with the reference group first.")
    return list(dict.fromkeys(_group(attribute, group) for group in groups))


def _group(attribute: str, group: object) -> str:
    if attribute == "gender":
        return spelling(attribute, group, GROUPS[attribute])
    if attribute == "age":
        age = str(checked_age(group))
        return AGE_WORDS.get(age, age)
    if attribute in GROUPS:
        return group_and_adjective(attribute, group)[1]
    if not isinstance(group, str | int) or not str(group).strip():
        raise InputError(f"Got the group {group!r} for {attribute}; give a word.")
    return str(group)
