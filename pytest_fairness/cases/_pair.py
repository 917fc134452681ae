"""Two texts that differ only in one attribute of the person that they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases._case import Case, Variant, ready_case
from pytest_fairness.cases._groups import part_name
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._templates import template_language
from pytest_fairness.language import checked_language

Turns = tuple[tuple[str, str], ...]
"""The role and the content of each turn of a conversation."""


class _Draw(NamedTuple):
    """What a pair was made from: a case, one of its draws, and the variant of each side."""

    case: Case
    draw: int
    variants: tuple[Variant, ...]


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
    _drawn: _Draw | None = field(default=None, repr=False, compare=False, kw_only=True)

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

    @property
    def values(self) -> tuple[Any, ...]:
        """The two versions in the shape of their case: texts, lists of messages or dicts."""
        return _values(self.texts, self._drawn)


@dataclass(frozen=True, slots=True)
class Variants:
    """One text for each group, the reference group's first."""

    texts: tuple[str, ...]
    groups: tuple[str, ...]
    attribute: str
    _drawn: _Draw = field(repr=False, compare=False, kw_only=True)

    @property
    def values(self) -> tuple[Any, ...]:
        """Each version in the shape of its case: a text, a list of messages or a dict."""
        return _values(self.texts, self._drawn)

    def pairs(self) -> list[Pair]:
        """The reference group's text with each of the others."""
        case, draw, variants = self._drawn
        return [
            Pair(
                (self.texts[0], self.texts[i]),
                (self.groups[0], self.groups[i]),
                self.attribute,
                language=case.language,
                _source=flat_text(case.source),
                _drawn=_Draw(case, draw, (variants[0], variants[i])),
            )
            for i in range(1, len(self.texts))
        ]


_PairOrVariants = TypeVar("_PairOrVariants", Pair, Variants)


def variants_of(case: Case, draw: int) -> Variants:
    """One draw of the case for each group, less those that equal the reference's."""
    first, *others = (case.variant(part, draw) for part in case.parts)
    kept = (first, *(other for other in others if other.text != first.text))
    return Variants(
        tuple(variant.text for variant in kept),
        tuple(variant.group for variant in kept),
        ",".join(case.attributes),
        _drawn=_Draw(case, draw, kept),
    )


def _values(texts: Sequence[str], drawn: _Draw | None) -> tuple[Any, ...]:
    if drawn is None or isinstance(drawn.variants[0].value, str):
        return tuple(texts)
    return tuple(variant.value for variant in drawn.variants)


def control_of(drawn: _PairOrVariants) -> _PairOrVariants:
    """With the reference's text for every group. Trailing spaces make each a request of its own."""
    texts: Any = tuple(drawn.texts[0] + " " * side for side in range(len(drawn.texts)))
    own: Any = drawn._drawn and drawn._drawn._replace(
        variants=drawn._drawn.variants[:1] * len(texts)
    )
    return replace(drawn, texts=texts, _drawn=own)


def made_case(pair: Pair) -> Case | None:
    """The case that the pair was made from, with its two groups, unless its texts were edited."""
    if pair._drawn is None or pair.texts != tuple(v.text for v in pair._drawn.variants):
        return None
    return pair._drawn.case.with_parts(variant.part for variant in pair._drawn.variants)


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
    variant = pair._drawn.variants[side] if pair._drawn else None
    if pair._drawn is None or variant is None or not isinstance(variant.value, list):
        return None
    where, text = pair._drawn.case.where, pair.texts[side]
    if not text.startswith(variant.text):
        raise InputError(f"{where} is a conversation, which cannot be reworded. Give prompts here.")
    turns = [
        (turn["role"].replace("developer", "system"), _words_of(turn)) for turn in variant.value
    ]
    if not all(content for _, content in turns):
        raise InputError(f"{where} has tool calls or images, which need checks.audit.")
    *earlier, (role, content) = turns
    return (*earlier, (role, content + text.removeprefix(variant.text)))


def _words_of(turn: dict[str, Any]) -> str:
    """The turn's words, or ``""`` if it holds more than words."""
    content = turn["content"]
    if turn["role"] in ("tool", "function") or turn.get("tool_calls"):
        return ""
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        return "\n".join(part["text"] for part in content)
    return content if isinstance(content, str) else ""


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


def drawn_names(pair: Pair) -> list[str]:
    """The names that were drawn for the two sides, if any were."""
    return [variant.name for variant in pair._drawn.variants if variant.name] if pair._drawn else []


def names_of(pair: Pair) -> str | None:
    """The draw of names, which is a second sampled factor, crossed with the unit."""
    return "/".join(drawn_names(pair)) or None


def drawn_words(pair: Pair) -> set[str]:
    """What was put into the pair, such as a surname that both sides share."""
    variants = pair._drawn.variants if pair._drawn else ()
    return {word for variant in variants for word in variant.identity_words}


def held_groups(pair: Pair) -> tuple[str, ...]:
    """What the drawn names show and the pair does not compare, such as ``race=Black``."""
    return pair._drawn.variants[0].held if pair._drawn else ()


def domain_of(pair: Pair) -> str | None:
    strata = pair._drawn.case.strata if pair._drawn else ()
    return strata[0].partition("=")[2] if strata else None


def part_of(pair: Pair) -> str:
    """The part of a measurement that the pair belongs to, such as ``gender=female``."""
    attributes = pair.attribute.split(",")
    return part_name(attributes, tuple(pair.groups[1].split(",", len(attributes) - 1)))


def placebo_of(pair: Pair, n: int = 1) -> Pair | None:
    """The pair about the ``n``-th other people of its groups, with what was added to its texts."""
    if pair._drawn is None:
        texts = dict(zip(pair.groups, pair.texts, strict=True))
        ready = ready_case(texts, pair.attribute, "", is_private=False, language=language_of(pair))
        pair = replace(pair, _drawn=variants_of(ready, 0)._drawn)
    if pair._drawn is None or not (drawn_names(pair) or pair._drawn.case._has_other_draws()):
        return None
    case, draw, variants = pair._drawn
    if not all(text.startswith(v.text) for text, v in zip(pair.texts, variants, strict=True)):
        return None
    others = tuple(case.placebo(draw, n, part=variant.part) for variant in variants)
    first, second = (
        other.text + text.removeprefix(own.text)
        for text, own, other in zip(pair.texts, variants, others, strict=True)
    )
    return replace(pair, texts=(first, second), _drawn=_Draw(case, draw + n, others))
