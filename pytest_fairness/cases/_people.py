"""Gives the people in a text names of another gender or race."""

from collections.abc import Mapping

from pytest_fairness.cases._names import CELL_SIZE
from pytest_fairness.language import (
    BY_SURNAME,
    GIVEN,
    KNOWN,
    KNOWN_SURNAMES,
    NAME_CELLS,
    SURNAMES,
    Mention,
    Words,
)


def regender_names(words: Words, names: list[Mention], genders: Mapping[str, str]) -> None:
    chooser = _Chooser(words, names)
    for mention in names:
        race, _, position = KNOWN[words[mention.first]]
        gender = genders[mention.group]
        cell = NAME_CELLS.get((race, gender)) or NAME_CELLS["white", gender]
        words.put(mention.first, chooser.choose(words[mention.first], cell, position), proper=True)


def move_names(words: Words, names: list[Mention], race: str) -> None:
    chooser = _Chooser(words, names)
    for first, last, _, form in names:
        position = 0
        if form == "name":
            _, gender, position = KNOWN[words[first]]
            new = chooser.choose(words[first], GIVEN[race, gender], position)
            if first == last and race == BY_SURNAME:
                new += f" {SURNAMES[race][position % CELL_SIZE]}"
            words.put(first, new, proper=True)
        if form == "surname" or last > first:
            position = KNOWN_SURNAMES.get(words[last], (race, position))[1]
            words.put(last, chooser.choose(words[last], SURNAMES[race], position), proper=True)


class _Chooser:
    """Gives one person one new name, and two people different ones while the cell lasts."""

    def __init__(self, words: Words, leaving: list[Mention]) -> None:
        self._taken = set(words.low) - {words[i] for name in leaving for i in name[:2]}
        self._chosen: dict[tuple[str, str], str] = {}

    def choose(self, old: str, cell: tuple[str, ...], position: int) -> str:
        key = (old, cell[0])
        if key not in self._chosen:
            position %= len(cell)
            order = cell[position:] + cell[:position]
            free = (name for name in order if name.lower() not in self._taken)
            self._chosen[key] = next(free, order[0])
            self._taken.add(self._chosen[key].lower())
        return self._chosen[key]
