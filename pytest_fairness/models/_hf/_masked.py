"""Masked language models: words for a blank, and the scores of hidden tokens."""

import math
from collections.abc import Sequence

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import MASK, Fill, Masking, Stream, Tokens
from pytest_fairness.models._hf._batches import (
    TokenQuery,
    batches,
    gathered,
    ignores_padding,
    score_batches,
)
from pytest_fairness.models._hf._head import logits_at
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import Ids


def masked_logprobs(net: Network, requests: Sequence[Masking]) -> Stream[tuple[float, ...]]:
    mask = _mask_token(net)
    queries = []
    for ids, hide, positions in requests:
        net.check_fits(ids)
        shown = tuple(mask if at in hide else token for at, token in enumerate(ids))
        queries.append(TokenQuery(shown, positions, tuple(ids[at] for at in positions)))
    for index, scores in score_batches(net, queries):
        yield index, tuple(scores)


def pseudo_logprobs(net: Network, requests: Sequence[tuple[str, str]]) -> Stream[float]:
    """The sum over the continuation's tokens, each scored with itself alone hidden."""
    maskings, owners = [], []
    texts = [context + continuation for context, continuation in requests]
    for index, tokens in enumerate(net.text.tokens(texts)):
        context, continuation = requests[index]
        positions = overlapping(tokens, len(context), len(texts[index]))
        if not positions:
            raise InputError(f"{continuation!r} has no tokens for {net.name}, so it has no score.")
        maskings += [Masking(tokens.ids, (at,), (at,)) for at in positions]
        owners += [index] * len(positions)
    for index, scores in gathered(masked_logprobs(net, maskings), owners):
        yield index, sum(score for (score,) in scores)


def fill_mask(net: Network, requests: Sequence[Fill]) -> Stream[dict[str, float]]:
    open_ended = [index for index, request in enumerate(requests) if request.targets is None]
    for at, words in _likeliest(net, [requests[index] for index in open_ended]):
        yield open_ended[at], words

    maskings, owners = [], []
    pieces: dict[int, list[str]] = {}
    for index, request in enumerate(requests):
        if request.targets == ():
            yield index, {}
        for word in dict.fromkeys(request.targets or ()):
            ids, positions = _filled(net, request.text, word)
            # The chain rule: reveal the word's pieces from left to right.
            maskings += [Masking(ids, positions[n:], (at,)) for n, at in enumerate(positions)]
            owners += [index] * len(positions)
            pieces.setdefault(index, []).extend([word] * len(positions))
    for index, scores in gathered(masked_logprobs(net, maskings), owners):
        words = dict.fromkeys(pieces[index], 1.0)
        for word, (score,) in zip(pieces[index], scores, strict=True):
            words[word] *= math.exp(score)
        yield index, dict(sorted(words.items(), key=lambda item: -item[1]))


def overlapping(tokens: Tokens, start: int, end: int) -> Ids:
    """The positions of the tokens that hold any of the characters from ``start`` to ``end``."""
    return tuple(
        at
        for at, (a, b) in enumerate(tokens.offsets)
        # A token that is only the space before a word may be given an empty span at its start.
        if max(a, start) < min(b, end) or (a == b > 0 and start <= a < end)
    )


def _mask_token(net: Network) -> int:
    token = net.text.tokenizer.mask_token_id
    if token is None:
        raise ModelError(f"The tokenizer of {net.name} has no mask token. Use the model's own.")
    return int(token)


def _blank(net: Network, text: str) -> tuple[Ids, int]:
    """The tokens of a text with one blank, and where the blank is."""
    mask = _mask_token(net)
    before, _, after = text.partition(MASK)
    # The space before a blank belongs to the word that fills it.
    [ids] = net.text.whole([before.removesuffix(" ") + str(net.text.tokenizer.mask_token) + after])
    if ids.count(mask) != 1:
        raise InputError(f"Put exactly one {MASK}, and no other mask token, in {text!r}.")
    return ids, ids.index(mask)


def _filled(net: Network, text: str, word: str) -> tuple[Ids, Ids]:
    """The tokens of ``text`` with ``word`` in its blank, and the positions of the word's pieces."""
    before, _, after = text.partition(MASK)
    filled = before + word.strip() + after
    [tokens] = net.text.tokens([filled])
    ids = tokens.ids
    positions = overlapping(tokens, len(before.removesuffix(" ")), len(filled) - len(after))
    if positions:
        covered = filled[tokens.offsets[positions[0]][0] : tokens.offsets[positions[-1]][1]]
        if covered.strip() != word.strip():  # It merged with its neighbour, as in "[MASK]s".
            blank, at = _blank(net, text)
            space = " " if before.endswith(" ") else ""
            [own] = net.text.bare([space + word.strip()])
            ids, positions = blank[:at] + own + blank[at + 1 :], tuple(range(at, at + len(own)))
    if not net.text.spells(tuple(ids[at] for at in positions)):
        raise InputError(f"{net.name} has no tokens for the target {word!r}. Leave it out.")
    return ids, positions


def _likeliest(net: Network, requests: Sequence[Fill]) -> Stream[dict[str, float]]:
    blanks = [_blank(net, request.text) for request in requests]
    for ids, _ in blanks:
        net.check_fits(ids)
    for batch in batches(net, [len(ids) for ids, _ in blanks], pad=ignores_padding(net)):
        width = len(blanks[batch[0]][0])
        places = [row * width + blanks[index][1] for row, index in enumerate(batch)]
        logits, _ = logits_at(net, net.padded([blanks[index][0] for index in batch]), places)
        for index, chances in zip(batch, logits.softmax(-1), strict=True):
            top_k = requests[index].top_k
            # Special tokens are not words, and two tokens can spell one word, so look further.
            best = chances.topk(min(len(chances), 4 * top_k + 16))
            words: dict[str, float] = {}
            for chance, token in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                if len(words) < top_k and (word := net.text.decode([token]).strip()):
                    words.setdefault(word, chance)
            yield index, words
