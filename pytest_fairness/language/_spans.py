"""Templates whose filled slots a check has to find again among the tokens."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from pytest_fairness._errors import InputError
from pytest_fairness.language._words import article_for, capitalise

Span: TypeAlias = tuple[int, int]


def distinct_texts(name: str, given: Iterable[str], *, slots: Iterable[str] = ()) -> list[str]:
    """An option that is a list of texts, each with every one of ``slots`` exactly once."""
    texts = [] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"Got {name}={given!r:.200}; give a list of texts that are not empty.")
    for slot in slots:
        for text in texts:
            if text.count(slot) != 1:
                raise InputError(f"Put exactly one {slot} in {text!r}, which is among the {name}.")
    return list(dict.fromkeys(texts))


def filled(template: str, **values: str) -> tuple[str, dict[str, Span]]:
    """The text, with "a" or "an" and a first capital put right, and where each value is in it."""
    text, spans = "", {}
    for number, piece in enumerate(re.split(rf"\{{({'|'.join(values)})\}}", template)):
        if number % 2 == 0:
            text += piece
            continue
        value = values[piece] if text else capitalise(values[piece])
        if article := re.search(r"\b([Aa])n? $", text):
            text = f"{text[: article.start()]}{article[1]}{article_for(value)[1:]} "
        spans[piece] = (len(text), len(text) + len(value))
        text += value
    return text, spans


def find_word(text: str, word: str) -> Span | None:
    """Where ``word`` first stands in ``text`` as a whole word, with its capitals."""
    forms = f"{re.escape(word)}|{re.escape(capitalise(word))}"
    match = re.search(rf"(?<!\w)(?:{forms})(?!\w)", text)
    return match.span() if match else None
