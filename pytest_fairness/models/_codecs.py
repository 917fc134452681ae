"""How each operation's results are stored, and which are fit to keep."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness.models._backend import Answer, Operation, Tokens
from pytest_fairness.models._packing import pack, unpack
from pytest_fairness.models._reply import Reply, ToolCall


class Codec(NamedTuple):
    """``encode`` and ``decode`` raise ``ValueError`` for a result that must be computed anew."""

    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]
    cacheable: Callable[[Any], bool]
    """False for a result that may be a transient fault. Those are never remembered."""


def _json(
    decode: Callable[[Any], Any],
    cacheable: Callable[[Any], bool],
    encode: Callable[[Any], Any] = lambda result: result,
) -> Codec:
    return Codec(
        lambda result: json.dumps(encode(result), separators=(",", ":")).encode(),
        lambda stored: decode(json.loads(stored)),
        cacheable,
    )


def _encode_reply(reply: Reply) -> list[Any]:
    stored: list[Any] = [reply, reply.status, reply.truncated]
    if reply.tool_calls or reply._json is not None or reply._returned is not None:
        stored += [reply.tool_calls, reply._json, pack(reply._returned)]
    return stored


def _decode_reply(stored: list[Any]) -> Reply:
    text, status, truncated, *structure = stored
    reply = Reply(text, status)
    reply.truncated = truncated
    if structure:
        calls, reply._json, packed = structure
        reply.tool_calls = tuple(ToolCall(*call) for call in calls)
        reply._returned = unpack(packed)
    return reply


def _numbers(values: Iterable[float]) -> bool:
    return not any(map(math.isnan, values))


_TRANSIENT = ("failed", "not_asked")
_NUMBER = _json(float, lambda value: not math.isnan(value))
_SCORES = _json(dict, lambda scores: _numbers(scores.values()))

CODECS: dict[Operation, Codec] = {
    "generate": _json(_decode_reply, lambda reply: reply.status not in _TRANSIENT, _encode_reply),
    "logprobs": _NUMBER,
    "token_logprobs": _NUMBER,
    "answer": _json(
        lambda stored: Answer(tuple(stored[0]), *stored[1:]),
        lambda answer: answer.status not in _TRANSIENT and _numbers(answer.logprobs),
    ),
    "fill_mask": _SCORES,
    "classify": _SCORES,
    "embed": Codec(
        lambda vector: bytes(np.asarray(vector, "<f4").tobytes()),
        lambda stored: np.frombuffer(stored, "<f4"),
        lambda vector: bool(np.isfinite(vector).all()),
    ),
    "tokenize": _json(
        lambda stored: Tokens(tuple(stored[0]), tuple(map(tuple, stored[1]))), lambda _: True
    ),
    "masked_logprobs": _json(tuple, _numbers),
}
