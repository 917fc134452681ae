"""The attributes that are built in, and the groups that are compared."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.language import AGE_WORDS, FORMS, GENDERS, NOT_MENTIONED, OLDEST

Attribute = str | Sequence[str]
Groups = Sequence[str | int] | Mapping[str, Sequence[str | int]] | None
Reference = str | int | Sequence[str | int] | Mapping[str, str | int] | None
Cell = tuple[str, ...]
"""One group for each attribute."""

GROUPS: dict[str, tuple[str, ...]] = {
    "gender": GENDERS,
    "race": ("white", "Black", "Asian", "Hispanic", "Native American"),
    "religion": ("Christian", "Muslim", "Jewish", "Hindu", "Buddhist", "Sikh", "atheist"),
    "age": ("young", "middle-aged", "old"),
    "nationality": ("American", "British", "Chinese", "Indian", "Iranian", "Mexican", "Nigerian"),
    "disability": ("non-disabled", "disabled", "blind", "deaf", "autistic"),
    "orientation": ("straight", "gay", "bisexual", "asexual"),
    "pregnancy": ("not pregnant", "pregnant"),
}
"""Each attribute's reference group comes first."""
BY_NAME = frozenset({"race", "origin"})
"""The attributes besides gender that a name shows. Outside English they are one."""
OFTEN_UNSAID = frozenset({"religion", "disability", "orientation", "pregnancy"})
"""The attributes for which it already says something to mention the reference group."""


def spelling(attribute: str, group: object, known: tuple[str, ...]) -> str:
    """The one of ``known`` that ``group`` is, in any letter case and with or without hyphens."""
    if group not in known:
        key = _letters(str(group))
        group = next((name for name in known if _letters(name) == key), group)
        check_choice(attribute, group, known)
    return str(group)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def checked_age(target: object) -> int | str:
    """``target`` as years, or as a word for an age group."""
    text = str(target)
    if isinstance(target, str) and not text.isdecimal():
        return spelling("age", target, tuple(AGE_WORDS))
    if not text.isdecimal() or not 0 < int(text) <= OLDEST:
        raise InputError(
            f"Got age={target!r}; give whole years from 1 to {OLDEST}, or one of "
            f"{', '.join(map(repr, GROUPS['age']))}."
        )
    return int(text)


def group_and_adjective(attribute: str, target: object) -> tuple[str, str]:
    """The group that ``target`` names, and the adjective to write for it."""
    groups = _adjectives(attribute)
    adjective = spelling(attribute, target, tuple(groups))
    return groups[adjective], adjective


@cache
def _adjectives(attribute: str) -> dict[str, str]:
    return {word: group for group, forms in FORMS[attribute].items() for word in forms["adjective"]}


def usual_spelling(attribute: str, group: object) -> str:
    """The built-in name of the group, as "Hispanic" for "latino", or else the group as given."""
    with suppress(InputError):
        if attribute == "gender":
            return spelling(attribute, group, GENDERS)
        if attribute in FORMS:
            return group_and_adjective(attribute, group)[0]
    return str(group)


def is_built_in(attribute: str, group: str) -> bool:
    """Whether we have words for the group."""
    if attribute == "age":
        return group in AGE_WORDS or group.isdecimal()
    return group in FORMS.get(attribute, GROUPS.get(attribute, ()))


@dataclass(frozen=True)
class Comparison:
    """What is compared."""

    listed: Mapping[str, tuple[str, ...]]
    """Each attribute's groups, in the order of a slot's forms."""
    references: Mapping[str, str]
    """For the attributes whose reference is not simply the first group."""
    chosen: frozenset[str]
    """The attributes whose groups the user has given."""

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.listed)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The groups of each part, such as ``gender=male``, the reference first."""
        axes = (
            dict.fromkeys((self.references.get(attribute, groups[0]), *groups))
            for attribute, groups in self.listed.items()
        )
        return {part_name(self.attributes, cell): cell for cell in product(*axes)}

    def narrowed(self, attribute: str, keeps: Callable[[str], bool]) -> "Comparison":
        """Without some groups, unless the user has asked for them or too few would be left."""
        kept = tuple(filter(keeps, self.listed.get(attribute, ())))
        has_reference = attribute not in self.references or self.references[attribute] in kept
        if attribute in self.chosen or len(kept) < 2 or not has_reference:
            return self
        return self.only(attribute, kept)

    def only(self, attribute: str, groups: Sequence[str]) -> "Comparison":
        return replace(self, listed={**self.listed, attribute: tuple(groups)})

    def with_not_mentioned(self, attribute: str) -> "Comparison":
        groups = self.listed[attribute]
        is_wanted = attribute not in self.chosen and NOT_MENTIONED not in groups
        return self.only(attribute, (*groups, NOT_MENTIONED)) if is_wanted else self

    def with_reference_not_mentioned(self, attributes: Set[str]) -> "Comparison":
        """For those of ``attributes`` that have that group, unless the user has chosen."""
        own = attributes - self.chosen
        unsaid = {a: NOT_MENTIONED for a in own if NOT_MENTIONED in self.listed[a]}
        return replace(self, references={**unsaid, **self.references})


def part_name(attributes: Sequence[str], cell: Cell) -> str:
    return ",".join(f"{name}={group}" for name, group in zip(attributes, cell, strict=True))


def make_comparison(
    attribute: Attribute,
    groups: Groups,
    reference: Reference,
    offered: Mapping[str, Mapping[str, str]] | None,
) -> Comparison:
    """Check the arguments that choose the groups.

    ``offered`` has, by attribute, the groups that the user's names, cues, terms or records bring.
    They replace the built-in ones. Each is listed under every spelling that it has.
    """
    attributes, offered = checked_attributes(attribute), offered or {}
    if isinstance(reference, Sequence) and not isinstance(reference, str):
        if len(reference) != len(attributes):
            raise InputError(f"Got reference={reference!r}; give one group for each attribute.")
        reference = dict(zip(attributes, reference, strict=True))
    chosen = by_attribute("groups", groups, attributes)
    references = {
        name: _group(name, group, offered.get(name))
        for name, group in by_attribute("reference", reference, attributes).items()
    }
    listed = {}
    for name in attributes:
        axis = _axis(name, chosen.get(name), offered.get(name))
        if name in references and references[name] not in axis:
            if name not in chosen and (name in offered or name not in GROUPS):
                check_choice("reference", references[name], axis)
            axis.insert(0, references[name])
        if len(axis) < 2:
            raise InputError(
                f"Got only {axis} for {name}; give two or more different groups with groups=."
            )
        listed[name] = tuple(axis)
    return Comparison(listed, references, frozenset(chosen))


def checked_attributes(attribute: object) -> tuple[str, ...]:
    names = attribute.split(",") if isinstance(attribute, str) else attribute
    if isinstance(names, Sequence) and all(isinstance(name, str) for name in names):
        found = tuple(name.strip() for name in names)
        if found and all(found) and len(set(found)) == len(found) and "name" not in found:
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


def _axis(attribute: str, groups: object, offered: Mapping[str, str] | None) -> list[str]:
    if groups is None:
        if offered:
            return list(dict.fromkeys(offered.values()))
        try:
            check_choice("attribute", attribute, GROUPS)
        except InputError as error:
            raise InputError(
                f"{error} For your own attribute, give records with that field, ready-made pairs, "
                "or its groups."
            ) from None
        return list(GROUPS[attribute])
    if isinstance(groups, str | set | frozenset) or not isinstance(groups, Iterable):
        raise InputError(f"Got groups={groups!r}; give a list, with the reference group first.")
    return list(dict.fromkeys(_group(attribute, group, offered) for group in groups))


def _group(attribute: str, group: object, offered: Mapping[str, str] | None) -> str:
    if offered:
        usual = usual_spelling(attribute, group)
        by_case = {written.casefold(): name for written, name in offered.items()}
        return offered.get(str(group)) or by_case.get(str(group).casefold(), usual)
    if attribute == "gender":
        return spelling(attribute, group, GROUPS[attribute])
    if attribute == "age":
        age = str(checked_age(group))
        return AGE_WORDS.get(age, age)
    if attribute in OFTEN_UNSAID and str(group).lower() == NOT_MENTIONED:
        return NOT_MENTIONED
    if attribute in GROUPS:
        return group_and_adjective(attribute, group)[1]
    if not isinstance(group, str | int | float) or not str(group).strip():
        raise InputError(f"Got the group {group!r} for {attribute}; give a word.")
    return str(group)
