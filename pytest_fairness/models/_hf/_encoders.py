"""Operations that read a text whole: masked tokens, class labels and embeddings."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pytest_fairness._errors import InputError, ModelError, check_choice
from pytest_fairness.models._backend import (
    MASK,
    Classification,
    Embedding,
    Fill,
    Masking,
    Stream,
    Tokens,
    Vector,
)
from pytest_fairness.models._hf._batches import (
    TokenQuery,
    batches,
    gathered,
    grouped,
    ignores_padding,
    score_batches,
)
from pytest_fairness.models._hf._files import POOLINGS
from pytest_fairness.models._hf._head import logits_at
from pytest_fairness.models._hf._network import Inputs, Network
from pytest_fairness.models._hf._text import Ids

_POOLS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
    "max": lambda states: states.amax(0),
}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid")
_DENSE_SETTINGS = {"in_features", "out_features", "bias", "activation_function", "use_residual"}
# What a dense layer's other settings name when it reads and writes the pooled vector.
_POOLED = "sentence_embedding"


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


def classify(net: Network, requests: Sequence[Classification]) -> Stream[dict[str, float]]:
    rows = [_encode(net, request) for request in requests]
    ids = [tuple(row["input_ids"]) for row in rows]
    for row in ids:
        net.check_fits(row)
    labels = [str(net.config.id2label[index]) for index in range(net.config.num_labels)]
    for batch in _batches(net, ids):
        inputs = net.padded([ids[index] for index in batch])
        if "token_type_ids" in rows[0] and "token_type_ids" in net.arguments:
            types = net.padded([tuple(rows[index]["token_type_ids"]) for index in batch])
            inputs["token_type_ids"] = types["input_ids"] * types["attention_mask"]
        scores = _activate(net.config, net.run(inputs).logits.float())
        for index, row_scores in zip(batch, scores.tolist(), strict=True):
            yield index, dict(zip(labels, row_scores, strict=True))


def _batches(net: Network, ids: Sequence[Ids]) -> Iterator[list[int]]:
    if not ignores_padding(net):  # Such as a decoder without a pad token, which refuses any batch.
        yield from ([index] for index in range(len(ids)))
        return
    # BART refuses a batch whose rows differ in their number of end tokens.
    end = net.text.tokenizer.eos_token_id
    for group in grouped(row.count(end) for row in ids).values():
        for batch in batches(net, [len(ids[index]) for index in group]):
            yield [group[at] for at in batch]


def _encode(net: Network, request: Classification) -> dict[str, Any]:
    return net.text.encode(*([text] for text in request if text is not None))[0]


def _activate(config: Any, logits: Tensor) -> Tensor:
    # A reranker of sentence-transformers may declare that its logit is its score.
    declared = (getattr(config, "sentence_transformers", None) or {}).get("activation_fn")
    declared = declared or getattr(config, "sbert_ce_default_activation_function", None)
    if config.problem_type == "regression" or str(declared).endswith("Identity"):
        return logits
    if config.problem_type == "multi_label_classification" or config.num_labels == 1:
        return logits.sigmoid()
    return logits.softmax(-1)


def embed(net: Network, requests: Sequence[Embedding]) -> Stream[Vector]:
    for pooling in {request.pooling for request in requests}:
        check_choice("pooling", pooling, (*POOLINGS, None))
    sharing = grouped(request.text for request in requests)
    texts = list(sharing)
    tokens = net.text.tokens(texts)
    for row in tokens:
        net.check_fits(row.ids)
    stages = [_dense(folder) if folder else _unit_length for folder in net.pooling.stages]
    for batch in batches(net, [len(row.ids) for row in tokens], pad=ignores_padding(net)):
        layer = _last_layer(net, net.padded([tokens[at].ids for at in batch])).float().cpu()
        for at, states in zip(batch, layer, strict=True):
            for index in sharing[texts[at]]:
                text, pooling, span = requests[index]
                positions = overlapping(tokens[at], *span) if span else range(len(tokens[at].ids))
                if not positions:
                    raise InputError(f"The characters {span} of {text!r} hold no token.")
                mode = "mean" if span else pooling or net.pooling.mode
                vector = _POOLS[mode](states[list(positions)])
                for stage in () if span or pooling else stages:
                    vector = stage(vector)
                yield index, vector.numpy().copy()


def _last_layer(net: Network, inputs: Inputs) -> Tensor:
    if net.kind == "embedder":
        states = net.run(inputs, net.encoder)[0]
    else:
        _, output = logits_at(net, inputs | {"output_hidden_states": True}, [])
        states = output.hidden_states[-1]
    width: int = inputs["input_ids"].shape[1]
    return torch.as_tensor(states)[:, -width:]  # Past any virtual tokens of an adapter.


def _unit_length(vector: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vector, dim=0)


def _dense(folder: Path) -> Callable[[Tensor], Tensor]:
    from safetensors.torch import load_file

    try:
        config = json.loads((folder / "config.json").read_bytes())
        if (folder / "model.safetensors").exists():
            saved = load_file(folder / "model.safetensors")
        else:
            saved = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
        weights = {key: tensor.float() for key, tensor in saved.items()}
        weight, bias = weights.pop("linear.weight"), weights.pop("linear.bias", 0)
        name = config["activation_function"].rpartition(".")[2]
        check_choice("activation_function", name, _ACTIVATIONS)
        residual = None
        if config.get("use_residual"):
            square = weight.shape[0] == weight.shape[1]
            residual = torch.eye(len(weight)) if square else weights.pop("residual.weight")
        unknown = [key for key in config.keys() - _DENSE_SETTINGS if config[key] != _POOLED]
        if unknown or weights:
            raise ValueError(f"{', '.join(sorted([*unknown, *weights]))} is not supported.")
    except (KeyError, OSError, ValueError) as error:
        raise ModelError(f"Cannot load the embedder's {folder.name} stage: {error}") from None
    activation: Callable[[Tensor], Tensor] = getattr(torch.nn, name)()

    def apply(vector: Tensor) -> Tensor:
        output = activation(weight @ vector + bias)
        return output if residual is None else output + residual @ vector

    return apply
