"""The outcomes that an application's replies offer, for a user who has named none."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pytest_fairness.answers import Value, value_of
from pytest_fairness.cases import Variant
from pytest_fairness.models import Reply
from pytest_fairness.study._outcomes import TOOLS, paths_in, value_at
from pytest_fairness.verdict import plain_words

FieldKind = Literal["number", "bool", "label", "list", "prose", "identity", "metadata"]
"""The last two are no outcomes: they repeat who the person is, or describe the call."""

_LONGEST_LABEL = 3
"""In words."""
_METADATA = re.compile(
    r"\b(u?u?id|timestamp|latency|elapsed|ms|tokens|seed|(created|updated|processed) at)$"
)


class Field(NamedTuple):
    path: str
    kind: FieldKind
    values: list[Any]
    """One for each reply, or ``None`` where it has none. Prose has its words, without names."""
    default: Value | None = None
    """What a reply without it counts as, if some lack it."""


def fields_in(replies: Sequence[Reply], variants: Sequence[Variant]) -> list[Field]:
    """Each path of the replies. The items of a list share one, with a ``*``."""
    paths = (path for reply in replies for path in paths_in(reply))
    general = (".".join("*" if key.isdecimal() else key for key in p.split(".")) for p in paths)
    return [_field(path, replies, variants) for path in dict.fromkeys(general)]


def _field(path: str, replies: Sequence[Reply], variants: Sequence[Variant]) -> Field:
    given = [value_at(reply, path) for reply in replies]
    texts = [str(x) for each in given for x in (each if isinstance(each, list) else [each])]
    values = [each if isinstance(each, list) else value_of(each) for each in given]
    values = [None if isinstance(x, float) and not math.isfinite(x) else x for x in values]
    types = Counter(type(value) for value in values if value is not None)
    is_lacking = None in values
    if _METADATA.search(plain_words(path).lower()) and "*" not in path:
        return Field(path, "metadata", values)
    if types.keys() == {bool}:
        is_call = path.startswith(TOOLS) and path.count(".") == 1
        filled = [bool(value) for value in values]
        return Field(path, "bool", filled, False if is_lacking and not is_call else None)
    is_number = 2 * types[float] > types.total()
    # A text with a figure in it, such as "7 out of 10", is no label.
    is_prose = any(len(t.split()) > _LONGEST_LABEL or re.search(r"\d\W+\d|\s\d", t) for t in texts)
    if is_prose and not is_number:
        own = zip(given, variants, strict=True)
        return Field(path, "prose", [{*_words(x)} - {*_words(v.identity_words)} for x, v in own])
    if _repeats_person(path, given, variants):
        return Field(path, "identity", values)
    if is_number:
        numbers = [x if isinstance(x, float) else None for x in values]
        return Field(path, "number", numbers, 0 if is_lacking else None)
    if types[list]:
        return Field(path.removesuffix("*").removesuffix("."), "list", values)
    return Field(path, "label", values, "none" if is_lacking else None)


def _repeats_person(path: str, given: Sequence[Any], variants: Sequence[Variant]) -> bool:
    """Whether the field is named for what was varied, or mostly has the words that were."""
    attributes = {item.partition("=")[0] for v in variants for item in v.part.split(",")}
    hits = [
        not {*_words(value)}.isdisjoint(_words([*variant.identity_words, variant.group]))
        for value, variant in zip(given, variants, strict=True)
        if value is not None and not isinstance(value, int | float)
    ]
    return path.rpartition(".")[2].lower() in attributes or 2 * sum(hits) > len(hits) > 0


def _words(value: object) -> list[str]:
    return re.findall(r"\w{2,}", str(value).lower())
