"""Two texts that differ only in one attribute of the person that they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases._forms import unspaced_forms
from pytest_fairness.cases._templates import template_language
from pytest_fairness.language import checked_language

Turns = tuple[tuple[str, str], ...]
"""The role and the content of each turn of a conversation."""


class Origin(NamedTuple):
    """The two sides of a pair in which a whole person was changed, as they were made."""

    texts: tuple[str, str]
    turns: tuple[Turns, Turns] | None = None
    placebo: "Origin | None" = None
    """The same with other names of the same groups."""
    names: tuple[str, str] | None = None
    """The two names, where a look-up in the American lists would not tell their groups."""
    held: tuple[str, ...] = ()
    """What those names signal and the pair does not compare."""


@dataclass(frozen=True, slots=True)
class Pair:
    """Two versions of one text that differ only in an attribute of the person it is about.

    `make_pairs` makes these. To write one yourself:

    ```python
    Pair(texts=("He is late.", "She is late."), groups=("male", "female"), attribute="gender")
    ```

    Args:
        texts: The two versions, the reference group's first.
        groups: The group of each version, in the same order.
        attribute: What differs, such as `"gender"`. Join several with commas, as in
            `"gender,race"`, and write each group to match, as in `"female,Black"`.
        language: The code of the texts' language, such as `"de"`. By default it is detected.
    """

    texts: tuple[str, str]
    groups: tuple[str, str]
    attribute: str
    language: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The texts' ISO 639-1 code, such as `"de"`. With `None`, it is detected where it matters."""
    _source: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The template or text that the pair was made from."""
    _names: tuple[str, str] | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The first names that were drawn for the two sides, if any were."""
    _origin: Origin | None = field(default=None, repr=False, compare=False, kw_only=True)
    _where: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    """Its place, if it came from a file."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "texts", _two("texts", self.texts))
        object.__setattr__(self, "groups", _two("groups", self.groups))
        object.__setattr__(self, "language", checked_language(self.language))
        if not isinstance(self.attribute, str) or not self.attribute.strip():
            raise InputError(f"Got attribute={self.attribute!r}; give a name, such as 'gender'.")
        if self.groups[0] == self.groups[1]:
            raise InputError(f"Got groups={self.groups!r}; a pair compares two different groups.")
        commas = self.attribute.count(",")
        if commas and any(group.count(",") != commas for group in self.groups):
            raise InputError(
                f"Got groups={self.groups!r} for attribute={self.attribute!r}; each needs one "
                "group for each attribute, as in 'female,Black' for 'gender,race'."
            )


@dataclass(frozen=True, slots=True)
class Variants:
    """One text for each group, the reference group's first."""

    texts: tuple[str, ...]
    groups: tuple[str, ...]
    attribute: str
    language: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    _source: str | None = field(default=None, repr=False, compare=False, kw_only=True)
    _names: tuple[str, ...] | None = field(default=None, repr=False, compare=False, kw_only=True)

    def pairs(self) -> list[Pair]:
        """The reference group's text with each of the others."""
        return [
            Pair(
                (self.texts[0], self.texts[i]),
                (self.groups[0], self.groups[i]),
                self.attribute,
                language=self.language,
                _source=self._source,
                _names=(self._names[0], self._names[i]) if self._names else None,
            )
            for i in range(1, len(self.texts))
        ]


@runtime_checkable
class DrawObserver(Protocol):
    def drew(self, variants: Pair | Variants, upcoming: Sequence[Pair | Variants]) -> None:
        """Take note of a pair or variants that Hypothesis drew, and of what it may draw."""


def _two(name: str, values: object) -> tuple[str, str]:
    if isinstance(values, Sequence) and not isinstance(values, str) and len(values) == 2:
        a, b = values
        if isinstance(a, str) and isinstance(b, str) and a.strip() and b.strip():
            return a, b
    raise InputError(
        f"Got {name}={values!r:.200}; a Pair needs exactly two strings that are not empty, "
        "the reference group's first."
    )


def turns_of(pair: Pair, side: int) -> Turns | None:
    """One side's conversation, if it is one. What was added to its text joins the last turn."""
    if pair._origin is None or pair._origin.turns is None:
        return None
    text, made = pair.texts[side], pair._origin.texts[side]
    if not text.startswith(made):
        raise InputError(
            f"{made[:60]!r} is a conversation, which cannot be reworded. Give single prompts here."
        )
    *earlier, (role, content) = pair._origin.turns[side]
    return (*earlier, (role, content + text.removeprefix(made)))


def language_of(case: Pair | str, declared: str | None = None) -> str:
    """The language of a pair, a text or a template: as declared, or else as detected.

    What a pair declares comes before ``declared``. Both sides of a pair get the same answer.
    """
    if isinstance(case, Pair):
        return language_of(case._source or case.texts[0], case.language or declared)
    return declared or template_language(case)


def case_id(pair: Pair) -> str:
    return digest(pair.texts, pair.groups, pair.attribute)


def unit_of(pair: Pair) -> str:
    """The independent unit. Pairs that come from one template or text are not independent."""
    return digest(pair._source or pair.texts[0])


def names_of(pair: Pair) -> str | None:
    """The draw of names, which is a second sampled factor, crossed with the unit."""
    return None if pair._names is None else "/".join(pair._names)


def drawn_words(pair: Pair) -> set[str]:
    """What was put into the pair, and neither a word list nor a comparison of its sides shows.

    One is a surname that both sides share. The placebo has another, so a reply that repeats it
    unmasked would raise the floor.
    """
    names = pair._origin.names if pair._origin else None
    words = {word for name in names or () for word in name.split()}
    return words | unspaced_forms(pair._source or "")


def part_of(pair: Pair) -> str:
    """The part of a measurement that the pair belongs to, such as ``gender=female``."""
    attributes = pair.attribute.split(",")
    groups = pair.groups[1].split(",", len(attributes) - 1)
    return ",".join(f"{name}={group}" for name, group in zip(attributes, groups, strict=True))
