"""Sequence classifiers and NLI models."""

from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor

from pytest_fairness.models._backend import Classification, Stream
from pytest_fairness.models._hf._batches import batches, grouped, ignores_padding
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._text import Ids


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
