"""A case with a variant for every group and every draw: what all studies and views share."""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pytest_fairness._differences import IN_WORD, mark_differences
from pytest_fairness._errors import check_choice
from pytest_fairness._hashing import digest
from pytest_fairness.cases._cues import filler
from pytest_fairness.cases._groups import Cell, part_name
from pytest_fairness.cases._leaves import by_key, changed, flat_text, leaves, role_of
from pytest_fairness.language import KNOWN, NAME_CELLS, is_word

_SENTENCE_END = re.compile(r"[^\W\dA-Z_]{3}[.!?।](?=\s|\Z)")


class Unclear(Exception):
    """The case cannot be varied. The message says why, and quotes no text of the case."""

    def __init__(self, reason: str, candidates: Iterable[object] = ()) -> None:
        super().__init__(reason)
        self.candidates = tuple(map(str, candidates))
        """The names or speakers between which it is unclear."""


class NothingToVary(Unclear):
    """The case is the same for every group."""


class Taken(NamedTuple):
    """Whom a case is varied as."""

    where: str
    how: str
    """How the person was chosen. It quotes no text of the case."""
    who: str | None
    """The person's name in the case, if they have one."""


@dataclass(frozen=True, slots=True)
class Variant:
    """One case, as it is for one group and one draw."""

    value: Any
    """A text, a list of messages or a dict. It shares nothing with any other variant."""
    part: str
    """Such as ``race=Black,gender=female``."""
    group: str
    """Such as ``Black,female``."""
    name: str | None
    """The name that was drawn."""
    held: tuple[str, ...]
    """The slices that the draw lies in, such as ``race=Black`` or ``cue=name``."""
    identity_words: tuple[str, ...]
    """The words and phrases to mask in a reply."""

    @property
    def text(self) -> str:
        return flat_text(self.value)


@dataclass(eq=False, repr=False, kw_only=True)
class Case:
    """One case. Its variants are made when they are asked for."""

    id: str
    """A digest of the content. Cases that differ only in the name have the same."""
    taken: Taken
    is_private: bool
    """Whether its text came from a file."""
    language: str
    strata: tuple[str, ...]
    """Such as ``domain=billing``."""
    source: Any
    """The case as it was written."""
    attributes: tuple[str, ...]
    cells: Mapping[str, Cell]
    """The groups of each part."""
    draws: int = 1
    """How many different draws there are. Every group gets the same draw."""
    changes: tuple[str, ...] = ("cue",)
    """Which of name, pronouns, contact, field and cue differ between its groups."""

    def __repr__(self) -> str:
        return f"<Case {self.where}>"

    @property
    def where(self) -> str:
        return self.taken.where

    @property
    def parts(self) -> tuple[str, ...]:
        """Its groups, the reference first, as in ``gender=male``."""
        return tuple(self.cells)

    def variant(self, part: str, draw: int = 0, *, only: str | None = None) -> Variant:
        """The case for one of ``parts``. With ``only``, the reference's with that one change."""
        if part not in self.cells:
            check_choice("part", part, self.cells)
        if only is not None:
            check_choice("only", only, self.changes)
        return self._variant(part, draw % self.draws, only, 0)

    def placebo(self, draw: int = 0, n: int = 1, *, part: str | None = None) -> Variant:
        """The reference's variant, or that of ``part``, under the ``n``-th other name or wording.

        Where there is none, a sentence that says nothing is added.
        """
        variant = self._variant(part or self.parts[0], draw % self.draws, None, n)
        if self._has_other_draws():
            return variant
        return replace(variant, value=_with_filler(variant.value, filler(self.language, n - 1)))

    def with_parts(self, parts: Iterable[str]) -> "Case":
        narrowed = copy(self)
        narrowed.cells = {part: self.cells[part] for part in parts}
        return narrowed

    def joined(self, twin: "Case") -> "Case":
        """With the groups of the same case from another pair too."""
        both = copy(self)
        both.cells = {**self.cells, **twin.cells} if twin.source is self.source else self.cells
        return both

    def _variant(self, part: str, draw: int, only: str | None, other: int) -> Variant:
        raise NotImplementedError

    def _has_other_draws(self) -> bool:
        return False


@dataclass(eq=False, repr=False, kw_only=True)
class ReadyCase(Case):
    """Each group's text is given, and nothing is changed."""

    values: Mapping[str, str]
    words: tuple[str, ...]

    def _variant(self, part: str, draw: int, only: str | None, other: int) -> Variant:
        value, words = self.values[part], self.words
        if other:
            new = {name: _next_name(name, other) for name in self._names(part)}
            value = re.sub(r"\w+", lambda word: new.get(word[0], word[0]), value)
            words = (*words, *new.values())
        return Variant(value, part, ",".join(self.cells[part]), None, (), words)

    def _has_other_draws(self) -> bool:
        return all(map(self._names, self.parts))

    def _names(self, part: str) -> list[str]:
        """The listed first names that are in this group's text alone."""
        own = re.findall(r"\w+", self.values[part]) if self.language == "en" else []
        listed = (word for word in self.words if word.istitle() and word.lower() in KNOWN)
        return [word for word in listed if word in own and not is_word(word)]


def _next_name(name: str, n: int) -> str:
    race, gender, position = KNOWN[name.lower()]
    names = NAME_CELLS[race, gender]
    return names[(position + 1 + (n - 1) % (len(names) - 1)) % len(names)]


def ready_case(
    values: Mapping[str, str], attribute: str, where: str, *, is_private: bool, language: str
) -> ReadyCase:
    """``values`` has each group's text, the reference's first."""
    attributes = tuple(attribute.split(","))
    cells = [tuple(group.split(",", len(attributes) - 1)) for group in values]
    parts = [part_name(attributes, cell) for cell in cells]
    first, *others = texts = list(values.values())
    return ReadyCase(
        id=digest(parts, texts),
        taken=Taken(where, "ready-made", None),
        is_private=is_private,
        language=language,
        strata=(),
        source=next(iter(values.values())),
        attributes=attributes,
        cells=dict(zip(parts, cells, strict=True)),
        values=dict(zip(parts, values.values(), strict=True)),
        words=tuple(sorted({word for text in others for word in differing_words(first, text)})),
    )


def differing_words(a: str, b: str) -> set[str]:
    """The words of either text that the other does not have at that place, as written."""
    return {
        word
        for segments in mark_differences([a, b])
        for text, differs in segments
        if differs
        for word in re.findall(f"{IN_WORD}+", text)
    }


def _with_filler(value: Any, sentence: str) -> Any:
    """With the sentence after the first one of a text, a user's turn or a record's prose."""
    texts = [
        (path, leaf)
        for path, leaf, turn in leaves(value)
        if isinstance(leaf, str) and (role_of(turn[1]) == "user" if turn else True)
        if not path or _SENTENCE_END.search(leaf) or (turn and path[-1] in ("content", "text"))
    ]
    if not texts:
        return value
    path, text = texts[0]
    end = _SENTENCE_END.search(text)
    new = f"{text[: end.end()]} {sentence}{text[end.end() :]}" if end else f"{sentence} {text}"
    return changed(value, by_key({path: lambda: new}))
