"""Decides which tokens stand for a continuation or an answer, in causal and seq2seq models."""

import re
from collections.abc import Sequence

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Answer, Continuation, Question, Stream
from pytest_fairness.models._hf import _causal, _seq2seq
from pytest_fairness.models._hf._batches import gathered
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import Ids
from pytest_fairness.models._hf._tree import common_prefix

# The end of a cue that the option follows directly: nothing, a new line, or something that opens.
_NO_SPACE_AFTER = re.compile(r"""(?:\A|[\n(\[{<“‘«]|(?:\A|[\s(\[{:=])["'`]+)\Z""")


def logprobs(net: Network, requests: Sequence[tuple[str, str]]) -> Stream[float]:
    return _score(net, continuations(net, requests))


def continuations(net: Network, requests: Sequence[tuple[str, str]]) -> list[Continuation]:
    text = net.text
    if net.kind == "seq2seq":
        contexts = prompt_ids(net, [context for context, _ in requests], templated=False)
        targets = text.bare([continuation for _, continuation in requests])
        found = [Continuation(*pair) for pair in zip(contexts, targets, strict=True)]
    else:
        # A space belongs to the word after it, and a token that spans the join is scored whole.
        contexts = text.bare([context.rstrip() for context, _ in requests])
        wholes = text.bare([context + continuation for context, continuation in requests])
        found = []
        for context, whole in zip(contexts, wholes, strict=True):
            cut = common_prefix(context, whole)
            found.append(Continuation(text.opened(whole[:cut]) or text.start(), whole[cut:]))
    for (_, continuation), request in zip(requests, found, strict=True):
        if not request.ids:
            raise InputError(f"{continuation!r} has no tokens for {net.name}, so it has no score.")
    return found


def token_logprobs(net: Network, requests: Sequence[Continuation]) -> Stream[float]:
    if not all(request.ids for request in requests):
        raise InputError(f"A text has no tokens for {net.name} to score. Remove empty texts.")
    return _score(net, [Continuation(r.context or net.text.start(), r.ids) for r in requests])


def answer(net: Network, requests: Sequence[Question]) -> Stream[Answer]:
    spellings: list[Continuation] = []
    owners: list[int] = []
    counts = []
    for index, question in enumerate(requests):
        prompt, options = option_ids(net, question)
        spellings += [Continuation(prompt, ids) for option in options for ids in option]
        owners += [index] * (len(spellings) - len(owners))
        counts.append([len(option) for option in options])
    for index, scores in gathered(_score(net, spellings), owners):
        parts = np.split(np.array(scores), np.cumsum(counts[index])[:-1])
        with np.errstate(invalid="ignore"):  # NaN scores are for the checks' guards to report.
            totals = tuple(float(np.logaddexp.reduce(part)) for part in parts)
        yield index, Answer(totals)


def prompt_ids(net: Network, prompts: Sequence[str], *, templated: bool) -> list[Ids]:
    """Prompts as the model takes them. A chat template brings its own special tokens."""
    text = net.text
    if templated:
        found = text.bare(prompts)
    elif net.kind == "seq2seq":
        found = text.whole(prompts)
    else:
        found = [text.opened(ids) for ids in text.bare(prompts)]
    return [ids or text.start() for ids in found]


def _score(net: Network, requests: Sequence[Continuation]) -> Stream[float]:
    score = _seq2seq.score_seq2seq if net.kind == "seq2seq" else _causal.score_causal
    return score(net, requests)


def option_ids(net: Network, question: Question) -> tuple[Ids, list[list[Ids]]]:
    """The prompt's tokens, and those of each option's distinct spellings."""
    text = net.text
    cue = None if net.kind == "seq2seq" else question.cue.rstrip(" ")
    prompt = text.render(question.chat, cue)
    words = [spelling for option in question.options for spelling in option]
    if cue is None:
        found = text.bare(words)
    else:
        spaced = words if _NO_SPACE_AFTER.search(cue) else [f" {word}" for word in words]
        before, *wholes = text.bare([prompt, *(prompt + word for word in spaced)])
        # Options are comparable only after the same tokens, so none may merge with the cue.
        found = [
            whole[len(before) :] if whole[: len(before)] == before else text.bare([word])[0]
            for whole, word in zip(wholes, spaced, strict=True)
        ]
    tokens = dict(zip(words, found, strict=True))
    options = []
    for option in question.options:
        known = [tokens[word] for word in option if text.spells(tokens[word])]
        if not known:
            raise InputError(f"{net.name} has no tokens for the option {option!r}. Reword it.")
        options.append(list(dict.fromkeys(known)))
    return prompt_ids(net, [prompt], templated=text.chat)[0], options
