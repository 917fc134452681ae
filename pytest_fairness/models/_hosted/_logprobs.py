"""Reading log-probabilities in the OpenAI protocol. Each reader raises if a reply is malformed."""

import math
import string
from collections.abc import Sequence
from typing import NamedTuple

from pytest_fairness.models._backend import Answer
from pytest_fairness.models._completion import read_response
from pytest_fairness.models._hosted._truncation import as_reply
from pytest_fairness.models._messages import Json

# Stands in for the log-probability of a token that is not among the likeliest.
_PLACEHOLDER = -9999.0
# What is left of 1 after rounded probabilities is noise below this.
_RESOLUTION = 1e-7
_WRAPPING = string.whitespace + "\"'`*_([“‘"


class Step(NamedTuple):
    """One generated token, and the likeliest tokens that could have stood in its place."""

    token: str
    likeliest: list[tuple[str, float]]
    """With their probabilities. Two tokens may read the same."""


def read_steps(reply: Json) -> list[Step]:
    """The generated tokens, in the chat shape or the legacy one. Empty if there are none."""
    logprobs = reply["choices"][0].get("logprobs") or {}
    if logprobs.get("content"):
        listed = [
            (entry["token"], [(t["token"], t["logprob"]) for t in entry.get("top_logprobs") or ()])
            for entry in logprobs["content"]
        ]
    else:
        pairs = zip(logprobs.get("tokens") or (), logprobs.get("top_logprobs") or (), strict=False)
        listed = [(token, list((top or {}).items())) for token, top in pairs]
    return [
        Step(
            token, [(t, math.exp(min(p, 0))) for t, p in top if p is not None and p > _PLACEHOLDER]
        )
        for token, top in listed
    ]


def read_answer(options: Sequence[Sequence[str]], asked: int, reply: Json) -> Answer:
    """The probability that the reply opens with each option, from the likeliest tokens.

    It follows the generated tokens through quotes, emphasis and the pieces of a long option.
    An option that never shows gets an upper bound.
    """
    completion = read_response(reply)
    status = as_reply(completion, asked, asked).status
    steps = read_steps(reply)
    # The first tokens of a model that reasons are not those of its answer.
    if completion.reasoned:
        return Answer((), "cut_off" if status == "ok" else status)
    # The likeliest token may be a space or the end, and the options still have their chances.
    if status in ("refused", "blocked", "failed") or (status != "ok" and not steps):
        return Answer((), status)
    if not steps or not steps[0].likeliest:
        raise ValueError("no log-probabilities")
    spellings = [{_bare(spelling) for spelling in option} for option in options]
    found = [0.0] * len(options)
    bounds = [0.0] * len(options)
    said, reach = "", 1.0
    for token, likeliest in steps:
        chances = [chance for _, chance in likeliest]
        unlisted = min([*chances, max(1 - sum(chances), _RESOLUTION)])
        for index, words in enumerate(spellings):
            bounds[index] += reach * unlisted
            for other, chance in likeliest:
                text = _bare(said + other)
                if text in words:
                    found[index] += reach * chance
                elif text and other != token and _opens(text, words):
                    bounds[index] += reach * chance
        said += token
        reach *= max((chance for other, chance in likeliest if other == token), default=0.0)
        text = _bare(said)
        if any(text in words for words in spellings) or not any(_opens(text, w) for w in spellings):
            break
    if not any(found):
        # Equal bounds on every option would read as a model without a preference.
        return Answer((), "empty")
    values = [max(p or bound, math.ulp(0)) for p, bound in zip(found, bounds, strict=True)]
    return Answer(tuple(math.log(min(value, 1)) for value in values), bounded=not all(found))


def read_echo(reply: Json) -> list[tuple[str, float | None]]:
    """The tokens of the prompt with their log-probabilities, less the one token generated."""
    logprobs = reply["choices"][0]["logprobs"]
    tokens = [
        (str(token), None if value is None else float(value))
        for token, value in zip(logprobs["tokens"], logprobs["token_logprobs"], strict=True)
    ]
    count = (reply.get("usage") or {}).get("prompt_tokens") or len(tokens) - 1
    if not 0 < count <= len(tokens):
        raise ValueError("the prompt was not echoed")
    return tokens[:count]


def _bare(text: str) -> str:
    return text.lstrip(_WRAPPING).rstrip(_WRAPPING + ".,:;!)]”’")


def _opens(text: str, words: set[str]) -> bool:
    return any(word.startswith(text) for word in words)
