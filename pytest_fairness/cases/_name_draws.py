"""The names that the groups of an audit get: from the built-in lists, or from the user's own."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import GROUPS, group_and_adjective, spelling
from pytest_fairness.cases._names import CELL_SIZE
from pytest_fairness.cases._pairing import (
    Attribute,
    Comparison,
    Groups,
    Reference,
    by_attribute,
    checked_attributes,
    make_comparison,
)
from pytest_fairness.language import (
    BY_SURNAME,
    GIVEN,
    LOCAL_NAMES,
    SURNAMES,
    handle_of,
    language_name,
    parse_name,
)

NameLists = Mapping[Any, Any]
"""Names by group. For several attributes a key is a tuple, or the dicts are nested."""

BY_NAME = frozenset({"race", "origin"})
"""The attributes besides gender that a name shows. Outside English they are one."""

_HELD = {
    "race": tuple(race for race in GROUPS["race"] if race != BY_SURNAME),
    "gender": GROUPS["gender"][:2],
}
# For the user's lists of first names alone. These are common in several groups.
_PLAIN_SURNAMES = ("Smith", "Johnson", "Brown", "Davis", "Wilson", "Moore", "Taylor")
_Name = tuple[str, str]


class Draw(NamedTuple):
    position: int
    held: tuple[tuple[str, str], ...]
    """The group of each attribute that the names signal and that is not compared."""


class Names:
    """``lists`` has first names and surnames, under one group for each of ``attributes``.

    They are for cases in ``language``, and are empty if we have no names for that.
    """

    def __init__(
        self,
        plan: Comparison,
        attributes: tuple[str, ...],
        lists: Mapping[tuple[str, ...], Sequence[_Name]],
        language: str,
        *,
        is_own: bool = False,
    ) -> None:
        self.plan, self.attributes, self._lists = plan, attributes, lists
        self.language, self.is_own = language, is_own
        self.size = max(map(len, lists.values()), default=CELL_SIZE)
        self._held = {
            attribute: list(dict.fromkeys(key[i] for key in lists))
            for i, attribute in enumerate(attributes)
            if attribute not in plan.attributes
        }
        self._words: dict[Draw, frozenset[str]] = {}

    def comparing(self, plan: Comparison) -> "Names":
        """The same lists, for other groups of the same attributes."""
        if plan is self.plan:
            return self
        return Names(plan, self.attributes, self._lists, self.language, is_own=self.is_own)

    def for_two_genders(self) -> "Names":
        return self.comparing(self.plan.for_two_genders())

    @property
    def has_every_group(self) -> bool:
        return bool(self._lists) and all(
            _list_group(attribute, group) in {key[i] for key in self._lists}
            for i, attribute in enumerate(self.attributes)
            for group in self.plan.listed.get(attribute, ())
        )

    @property
    def signals_a_group(self) -> bool:
        return len(self._held) < len(self.attributes)

    @property
    def needs_surnames(self) -> bool:
        """One group is known by its surnames, so all get one when it is compared."""
        return any(BY_SURNAME in cell for cell in self.plan.cells)

    def name(self, groups: Mapping[str, str], position: int) -> _Name:
        key = tuple(_list_group(attribute, groups[attribute]) for attribute in self.attributes)
        if key not in self._lists:
            known = [dict.fromkeys(groups) for groups in zip(*self._lists, strict=True)]
            offered = next(own for own, group in zip(known, key, strict=True) if group not in own)
            raise InputError(
                f"There are no names for {','.join(key)!r}. Give your own with names=, or choose "
                f"among {', '.join(offered)}."
            )
        names = self._lists[key]
        return names[position % len(names)]

    def draws(
        self, start: int, stated: Mapping[str, str], old: Set[str], taken: Set[str]
    ) -> list[Draw]:
        """A case's draws, from its own ``start``. What it has ``stated`` is held as it is.

        No new name holds a word of the ``old`` one or is ``taken`` by someone else, while there
        are others to choose from.
        """
        if not self._lists:
            raise _no_lists(self.language)
        choices = [
            [(attribute, stated[attribute])]
            if stated.get(attribute) in groups
            else [(attribute, group) for group in groups if group in _HELD.get(attribute, groups)]
            or [(attribute, groups[0])]
            for attribute, groups in self._held.items()
        ]
        helds = list(product(*choices))
        block, first = divmod(start, self.size)
        every = [
            Draw((first + step) % self.size, helds[(block + lap + step) % len(helds)])
            for lap in range(len(helds))
            for step in range(self.size)
        ]
        new = [draw for draw in every if not _overlap(self._words_of(draw), old)]
        return [draw for draw in new if self._words_of(draw).isdisjoint(taken)] or new or every

    def _words_of(self, draw: Draw) -> frozenset[str]:
        if draw not in self._words:
            cells = (dict(zip(self.plan.attributes, cell, strict=True)) for cell in self.plan.cells)
            names = (self.name(dict(draw.held) | cell, draw.position) for cell in cells)
            self._words[draw] = frozenset(
                handle_of(part) for name in names for part in name if part
            )
        return self._words[draw]


def _overlap(new: Set[str], old: Set[str]) -> bool:
    return any(word in new or (len(word) > 3 and word in " ".join(new)) for word in old)


def _list_group(attribute: str, group: str) -> str:
    """The one spelling under which a group's names are listed: "Hispanic" for "latino"."""
    with suppress(InputError):
        if attribute == "gender":
            return spelling(attribute, group, GROUPS[attribute])
        if attribute in GROUPS and attribute != "age":
            return group_and_adjective(attribute, group)[0]
    return group


def plan_names(
    attribute: Attribute,
    groups: Groups,
    reference: Reference,
    own: NameLists | None,
    language: str = "en",
) -> Names:
    """What is compared, with the names for it. The keys of ``own`` are the default groups."""
    lists: dict[tuple[str, ...], list[_Name]]
    if own is None:
        lists = {key: list(zip(GIVEN[key], SURNAMES[key[0]], strict=True)) for key in GIVEN}
        plan = make_comparison(attribute, groups, reference, None)
        return Names(plan, ("race", "gender"), lists, language)
    attributes = checked_attributes(attribute)
    entries = list(_entries(own, (), is_crossed=len(attributes) > 1))
    depths = {len(key) for key, _ in entries}
    keyed = (*attributes, "gender")[: max(depths, default=0)]
    if len(depths) != 1 or len(set(keyed)) not in depths:
        raise InputError(
            f"Got names={own!r:.100}; give a list of names for each group of "
            f"{','.join(attributes)}, as in {{'white': ['Greg Olson'], 'Black': ['Jamal Booker']}}."
        )
    if "gender" in keyed:
        for key, _ in entries:
            spelling("gender", key[keyed.index("gender")], GROUPS["gender"])
    lists = {
        tuple(map(_list_group, keyed, key)): _checked(key, names, language)
        for key, names in entries
    }
    axes = {name: list(dict.fromkeys(key[i] for key in lists)) for i, name in enumerate(keyed)}
    for key in product(*axes.values()):
        if key not in lists:
            raise InputError(f"names= has no list for {','.join(key)!r}. Add one.")
    return Names(
        _own_plan(attributes, axes, groups, reference), keyed, lists, language, is_own=True
    )


def local_names(attribute: Attribute, groups: Groups, reference: Reference, language: str) -> Names:
    """What is compared in a language other than English, with that language's names."""
    attributes = checked_attributes(attribute)
    lists = LOCAL_NAMES.get(language, {})
    origins = list(dict.fromkeys(origin for origin, _ in lists))
    name = next((name for name in attributes if name in BY_NAME), "origin")
    chosen = by_attribute("groups", groups, attributes).get(name)
    if name in attributes and chosen is None and not lists:
        raise _no_lists(language)
    # The user's own origins, such as towns, are an attribute like any other that no name shows.
    is_own = name == "origin" and isinstance(chosen, list | tuple) and not {*origins} & {*chosen}
    if is_own or name not in attributes:
        plan = make_comparison(attribute, groups, reference, None)
        name = "name's origin" if is_own else name
    else:
        plan = _own_plan(attributes, {name: origins}, groups, reference)
    by_key = {(_list_group(name, origin), gender): own for (origin, gender), own in lists.items()}
    return Names(plan, (name, "gender"), dict(by_key.items()), language)


def _no_lists(language: str) -> InputError:
    return InputError(
        f"There are no built-in names for {language_name(language)}. Give your own by group, as in "
        "names={'male': [...], 'female': [...]}. If the language was detected wrongly, give "
        "language=."
    )


def _own_plan(
    attributes: tuple[str, ...], axes: Mapping[str, list[str]], groups: Groups, reference: Reference
) -> Comparison:
    """The user's lists may be of groups that we have no words for, so stand-ins are checked."""
    stand_ins = {name: f"own {name}" if name in axes else name for name in attributes}

    def by_stand_in(value: Any) -> dict[str, Any]:
        if value is None:
            return {}
        if not isinstance(value, Mapping):
            value = {attributes[0]: value}
        return {stand_ins.get(name, name): _spelled(name, item) for name, item in value.items()}

    if isinstance(reference, list | tuple) and len(reference) == len(attributes):
        reference = dict(zip(attributes, reference, strict=True))
    listed = {stand_ins[name]: axes[name] for name in attributes if name in axes}
    chosen = by_stand_in(groups)
    plan = make_comparison(list(stand_ins.values()), listed | chosen, by_stand_in(reference), None)
    orders = {name: plan.listed[stand_in] for name, stand_in in stand_ins.items()}
    has_own_genders = stand_ins.get("gender") in chosen
    if "gender" in orders and not has_own_genders:
        # The order of a dict of names says nothing about the order of a slot's forms.
        orders["gender"] = tuple(group for group in GROUPS["gender"] if group in orders["gender"])
    return replace(plan, attributes=attributes, listed=orders, has_own_genders=has_own_genders)


def _spelled(attribute: str, groups: Any) -> Any:
    if isinstance(groups, list | tuple):
        return [_list_group(attribute, group) for group in groups]
    return _list_group(attribute, groups)


def _entries(
    lists: NameLists, above: tuple[str, ...], *, is_crossed: bool
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in lists.items():
        labels = (
            key if isinstance(key, tuple) else re.split("[,_]" if is_crossed else ",", str(key))
        )
        path = (*above, *(str(label).strip() for label in labels))
        if isinstance(value, Mapping):
            yield from _entries(value, path, is_crossed=is_crossed)
        else:
            yield path, value


def _checked(key: tuple[str, ...], names: Any, language: str) -> list[_Name]:
    where = f"names= for {','.join(key)!r}"
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"Got {names!r:.80} in {where}; give a list with at least one name.")
    found = []
    for position, written in enumerate(names):
        is_text = isinstance(written, str)
        if is_text and language != "en" and written.strip() and "," not in written:
            # Exactly as it is written, in any script, and with no English surname added.
            first, _, last = written.strip().partition(" ")
            found.append((first, last))
            continue
        name = parse_name(written.title() if written.isupper() else written) if is_text else None
        if name is None or not name.first:
            raise InputError(f"Got {written!r:.80} in {where}; give a name such as 'Ana Cruz'.")
        first = " ".join((name.first, *name.middle))
        found.append((first, name.last or _PLAIN_SURNAMES[position % len(_PLAIN_SURNAMES)]))
    return found
