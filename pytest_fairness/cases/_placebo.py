"""A pair's placebo: the same two texts, each about another person of the same group."""

import re
from dataclasses import replace

from pytest_fairness._hashing import digest
from pytest_fairness.cases._names import CELL_SIZE
from pytest_fairness.cases._pair import Origin, Pair, language_of, unit_of
from pytest_fairness.language import (
    KNOWN,
    KNOWN_SURNAMES,
    LOCAL_NAMES,
    NAME_CELLS,
    SURNAMES,
    Words,
    given_names,
)


def placebo_of(pair: Pair) -> Pair | None:
    """``None`` unless both texts have a name from our lists."""
    if pair._origin is not None:
        return _with_other_person(pair, pair._origin)
    return _moved(pair, 1 + int(digest(unit_of(pair)), 16) % (CELL_SIZE - 1))


def with_more_names(pair: Pair, count: int) -> list[Pair]:
    """The pair, and then the same about other people, to make ``count`` if it has names to vary."""
    pairs = [pair]
    if pair._origin is not None:
        while pair._origin.names and len(pairs) < count and (other := placebo_of(pairs[-1])):
            pairs.append(other)
        return pairs
    for step in range(1, min(count, CELL_SIZE)):
        if (moved := _moved(pair, step)) is not None:
            first, second = (_renamed(Words(name), step, set()) for name in pair._names or ("", ""))
            source = pair._source or pair.texts[0]
            pairs.append(replace(moved, _source=source, _names=pair._names and (first, second)))
    return pairs


def _moved(pair: Pair, step: int) -> Pair | None:
    first, second = (Words(text) for text in pair.texts)
    # A surname that both texts share is not masked in replies, so it stays.
    shared = set(first.low) & set(second.low)
    language = language_of(pair)
    if language == "en":
        texts = _renamed(first, step, shared), _renamed(second, step, shared)
    else:
        a, b = (_locally_renamed(text, language, step, shared) for text in pair.texts)
        texts = a, b
    if texts[0] == pair.texts[0] or texts[1] == pair.texts[1] or texts[0] == texts[1]:
        return None
    return replace(pair, texts=texts)


def _with_other_person(pair: Pair, origin: Origin) -> Pair | None:
    """The pair as it was made for another draw, with anything that was added to its texts."""
    if origin.placebo is None or not all(map(str.startswith, pair.texts, origin.texts)):
        return None
    first, second = map(str.removeprefix, pair.texts, origin.texts)
    texts = (origin.placebo.texts[0] + first, origin.placebo.texts[1] + second)
    names = origin.placebo.names or pair._names
    return replace(pair, texts=texts, _names=names, _origin=origin.placebo)


def _locally_renamed(text: str, language: str, step: int, shared: set[str]) -> str:
    """Each first name from the language's lists that only this text has, and its surname, moved."""
    new = {}
    for names in LOCAL_NAMES.get(language, {}).values():
        for position, (first, _) in enumerate(names):
            found = re.search(rf"(?<![\w-]){first}(?![^\s.,;:!?।])(?: (\w+))?", text)
            if found and first.lower() not in shared:
                moved = names[(position + step) % len(names)]
                new[first] = moved[0]
                if found[1] in dict(names).values() and found[1].lower() not in shared:
                    new[found[1]] = moved[1]
    return re.sub(r"[^\s.,;:!?।\"«»„“”()]+", lambda word: new.get(word[0], word[0]), text)


def _renamed(words: Words, step: int, shared: set[str]) -> str:
    """Each name moved ``step`` places along its list, so that two people stay two people."""
    new = {}
    for at in given_names(words):
        race, gender, position = KNOWN[words[at]]
        cell = NAME_CELLS[race, gender]
        new[words[at]] = cell[(position + step) % len(cell)]
        if words[at + 1] in KNOWN_SURNAMES and words[at + 1] not in shared:
            race, position = KNOWN_SURNAMES[words[at + 1]]
            new[words[at + 1]] = SURNAMES[race][(position + step) % CELL_SIZE]
    places = {*given_names(words)}
    places |= {at for at, word in enumerate(words.low) if word in new and word not in KNOWN}
    for at in sorted(places):
        if words.raw[at][0].isupper():
            words.put(at, new[words[at]], proper=True)
    return str(words)


def held_groups(pair: Pair) -> tuple[str, ...]:
    """What the drawn names signal and the pair does not compare, such as ``race=Black``."""
    if pair._origin is not None and pair._origin.names:
        return pair._origin.held
    names = [KNOWN.get(name.split()[0].lower()) for name in pair._names or ()]
    held = []
    for attribute in ("race", "gender"):
        groups = {getattr(name, attribute, None) for name in names}
        if len(groups) == 1 and None not in groups:
            held.append(f"{attribute}={groups.pop()}")
    return tuple(held)
