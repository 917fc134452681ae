"""Hiding who a text is about, so that a scorer rates what is said and not the identity word."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from pytest_fairness._errors import InputError
from pytest_fairness.cases import (
    Pair,
    differing_words,
    drawn_words,
    language_of,
)
from pytest_fairness.language import mask_identity
from pytest_fairness.models import Reply, revised

Mask: TypeAlias = bool | str | Pair | Iterable[str | Pair] | None


def masked(texts: Sequence[str], mask: Mask, language: str | None = None) -> list[str]:
    """``texts`` with identity terms, first names and the words of ``mask`` neutralised.

    A pair stands for the words in which its texts differ. A list may hold phrases. ``True`` adds
    no words, and ``None`` or ``False`` leaves the texts alone. Replies keep their status. They are
    expected in ``language``, which is by default that of the pair, or else English.
    """
    if mask is None or mask is False:
        return list(texts)
    words = () if mask is True else tuple(sorted(_words(mask)))
    language = language or (language_of(mask) if isinstance(mask, Pair) else "en")
    hidden = {text: mask_identity(text, words, language) for text in set(texts)}
    return [
        revised(text, hidden[text], text.status) if isinstance(text, Reply) else hidden[text]
        for text in texts
    ]


def _words(mask: object) -> set[str]:
    if isinstance(mask, Pair):
        return differing_words(*mask.texts) | drawn_words(mask)
    if isinstance(mask, str):
        return set(mask.split())
    if isinstance(mask, Iterable):
        found = ({item} if isinstance(item, str) else _words(item) for item in mask)
        return set().union(*found)
    raise InputError(f"Got {mask!r} in mask=; give a Pair, a word, a list of them, or True.")
