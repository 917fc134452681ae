"""The names that the groups get: from the built-in lists, or from the user's own."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import product
from typing import Any

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases._groups import BY_NAME, GROUPS, spelling, usual_spelling
from pytest_fairness.language import (
    AMERICAN_NAMES,
    BY_SURNAME,
    GIVEN,
    LIST_SIZE,
    LOCAL_NAMES,
    handle_of,
    language_name,
    parse_name,
)

NameLists = Mapping[Any, Any]
"""Names by group. For several attributes a key is a tuple, or the dicts are nested."""

CELL_SIZE = 12
"""Benchmarks draw from so many names at the start of each list, so that their scores hold still."""
HELD = {
    "race": tuple(race for race in GROUPS["race"] if race != BY_SURNAME),
    "gender": GROUPS["gender"][:2],
}
"""The groups that the built-in names go through where their attribute is not compared."""

# For the user's lists of first names alone. These are common in several groups.
_PLAIN_SURNAMES = ("Smith", "Johnson", "Brown", "Davis", "Wilson", "Moore", "Taylor")
_Name = tuple[str, str]


def full_name(race: str, gender: str, position: int) -> str:
    return " ".join(AMERICAN_NAMES[race, gender][position])


def first_names(race: str, gender: str) -> tuple[str, ...]:
    """The names of one list. Native American names include a surname, which is their signal."""
    check_choice("race", race, GROUPS["race"])
    check_choice("gender", gender, GROUPS["gender"])
    if race == BY_SURNAME:
        return tuple(full_name(race, gender, position) for position in range(LIST_SIZE))
    return GIVEN[race, gender]


class Names:
    """``lists`` has first names and surnames, under one group for each of ``attributes``."""

    def __init__(
        self,
        attributes: tuple[str, ...],
        lists: Mapping[tuple[str, ...], Sequence[_Name]],
        *,
        is_own: bool = False,
    ) -> None:
        self.attributes, self.lists, self.is_own = attributes, lists, is_own
        self.size = max(map(len, lists.values()), default=0)
        self.groups = {
            attribute: tuple(dict.fromkeys(key[i] for key in lists))
            for i, attribute in enumerate(attributes)
        }

    def has(self, attribute: str, group: str) -> bool:
        groups = self.groups.get(attribute, ())
        return group in groups or usual_spelling(attribute, group) in groups

    def name(self, groups: Mapping[str, str], position: int) -> _Name:
        key = tuple(groups[attribute] for attribute in self.attributes)
        names = self.lists.get(key) or self.lists[tuple(map(usual_spelling, self.attributes, key))]
        return names[position % len(names)]

    def positions(self, start: int, old: Set[str], taken: Set[str]) -> list[int]:
        """The positions that a case draws from, in its own order.

        No new name holds a word of the ``old`` one or is ``taken`` by someone else, while there
        are others to choose from.
        """
        head = self.size if self.is_own else CELL_SIZE
        order = [(start + step) % head for step in range(head)]
        order += [head + (start + step) % (self.size - head) for step in range(self.size - head)]
        words = self._words
        long = [word for word in old if len(word) > 3]
        new = [
            position
            for position in order
            if old.isdisjoint(words[position])
            and not any(word in own for word in long for own in words[position])
        ]
        return [position for position in new if words[position].isdisjoint(taken)] or new or order

    @cached_property
    def _words(self) -> list[frozenset[str]]:
        lists = self.lists.values()
        return [
            frozenset(handle_of(part) for names in lists for part in names[at % len(names)] if part)
            for at in range(self.size)
        ]


def built_in_names(language: str, attributes: tuple[str, ...]) -> Names:
    """For a language without lists, they are empty."""
    if language == "en":
        return Names(("race", "gender"), dict(AMERICAN_NAMES.items()))
    name = next((name for name in attributes if name in BY_NAME), "origin")
    return Names((name, "gender"), dict(LOCAL_NAMES.get(language, {}).items()))


def no_names(language: str) -> InputError:
    return InputError(
        f"There are no built-in names for {language_name(language)}. Give your own by group, as in "
        "names={'male': [...], 'female': [...]}. If the language was detected wrongly, give "
        "language=."
    )


def own_names(own: NameLists, attributes: tuple[str, ...], language: str) -> Names:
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
        tuple(map(usual_spelling, keyed, key)): _checked(key, names, language)
        for key, names in entries
    }
    names = Names(keyed, lists, is_own=True)
    for key in product(*names.groups.values()):
        if key not in lists:
            raise InputError(f"names= has no list for {','.join(key)!r}. Add one.")
    return names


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
