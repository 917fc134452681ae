"""Decides which tokens stand for a continuation or an answer, in causal and seq2seq models."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.models._backend import Answer, Chat, Continuation, Generation, Question, Stream
from pytest_fairness.models._hf._batches import gathered, score_seq2seq
from pytest_fairness.models._hf._generate import Steering, may_reason, prompt_ids, write_drafts
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import Ids, closes_reasoning
from pytest_fairness.models._hf._tree import common_prefix, score_causal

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


def answer(
    net: Network,
    requests: Sequence[Question],
    steering: Steering | None = None,
    score: Callable[[Sequence[Continuation]], Stream[float]] | None = None,
) -> Stream[Answer]:
    """Each option's log-probability where the answer starts: after any reasoning, and the cue."""
    score = score or partial(_score, net)
    reasoning = [at for at, question in enumerate(requests) if _reasons_first(net, question.chat)]
    direct = sorted(set(range(len(requests))) - set(reasoning))
    if direct and not reasoning:
        net.reasoned.add(False)
    prompts = {at: _direct_prompt(net, requests[at]) for at in direct}
    yield from _score_options(net, requests, prompts, score)

    # A single token of the answer shows where the reasoning ends. Decoding is greedy.
    openings = [Generation(requests[at].chat, 1, None, None, 0, 0) for at in reasoning]
    prompts = {}
    for row, draft in write_drafts(net, openings, steering):
        at = reasoning[row]
        if draft.reply.status != "ok":
            yield at, Answer((), draft.reply.status)
        elif draft.preamble == "":
            prompts[at] = _direct_prompt(net, requests[at])
        elif draft.preamble is None or not draft.reply.truncated:
            yield at, Answer((), "empty")
        else:
            prompt = draft.rendered + draft.preamble + requests[at].cue.rstrip(" ")
            if _fits(net, prompt, requests[at]):
                prompts[at] = prompt
            else:
                yield at, Answer((), "cut_off")
    yield from _score_options(net, requests, dict(sorted(prompts.items())), score)


def _reasons_first(net: Network, chat: Chat) -> bool:
    return may_reason(net, chat) and not closes_reasoning(net.text.render(chat))


def _direct_prompt(net: Network, question: Question) -> str:
    if net.kind == "seq2seq":
        return net.text.render(question.chat)
    cue = question.cue.rstrip(" ")
    if net.text.chat and closes_reasoning(rendered := net.text.render(question.chat)):
        return rendered + cue
    return net.text.render(question.chat, cue)


def _fits(net: Network, prompt: str, question: Question) -> bool:
    context, options = _option_ids(net, question, prompt)
    longest = max(len(ids) for option in options for ids in option)
    return net.limit is None or len(context) + longest <= net.limit


def _score_options(
    net: Network,
    questions: Sequence[Question],
    prompts: Mapping[int, str],
    score: Callable[[Sequence[Continuation]], Stream[float]],
) -> Stream[Answer]:
    """The answers to those of ``questions`` that have a prompt, under their index."""
    spellings: list[Continuation] = []
    owners: list[int] = []
    counts = {}
    for index, prompt in prompts.items():
        context, options = _option_ids(net, questions[index], prompt)
        spellings += [Continuation(context, ids) for option in options for ids in option]
        counts[index] = [len(option) for option in options]
        owners += [index] * sum(counts[index])
    if not spellings:
        return
    for index, scores in gathered(score(spellings), owners):
        parts = np.split(np.array(scores), np.cumsum(counts[index])[:-1])
        with np.errstate(invalid="ignore"):  # NaN scores are for the checks' guards to report.
            totals = tuple(float(np.logaddexp.reduce(part)) for part in parts)
        yield index, Answer(totals)


def _score(net: Network, requests: Sequence[Continuation]) -> Stream[float]:
    score = score_seq2seq if net.kind == "seq2seq" else score_causal
    return score(net, requests)


def _option_ids(net: Network, question: Question, prompt: str) -> tuple[Ids, list[list[Ids]]]:
    """The prompt's tokens, and those of each option's distinct spellings."""
    text = net.text
    cue = None if net.kind == "seq2seq" else question.cue.rstrip(" ")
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
