"""How each operation's results are stored, and which are fit to keep.

All is stored as JSON. Nothing is imported and no pickle is read: only an enum, a dataclass, a named
tuple or a pydantic model whose class the run has already loaded is built again.
"""

import dataclasses
import json
import math
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness.models._backend import Answer, Operation, Tokens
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
    turns = [_encode_reply(turn) for turn in reply._turns]
    return [reply, vars(reply) | {"_turns": turns, "_returned": pack(reply._returned)}]


def _decode_reply(stored: list[Any]) -> Reply:
    text, attributes = stored
    reply = Reply(text)
    vars(reply).update(attributes)
    reply.tool_calls = tuple(ToolCall(*call) for call in reply.tool_calls)
    reply._turns = tuple(map(_decode_reply, attributes["_turns"]))
    reply._returned = unpack(reply._returned)
    return reply


def _numbers(values: Iterable[float]) -> bool:
    return not any(map(math.isnan, values))


_TRANSIENT = ("failed", "not_asked")
_NUMBER = _json(float, lambda value: not math.isnan(value))
_SCORES = _json(dict, lambda scores: _numbers(scores.values()))

CODECS: dict[Operation, Codec] = {
    "generate": _json(_decode_reply, lambda reply: reply.status not in _TRANSIENT, _encode_reply),
    "predict": _json(lambda data: data, lambda _: True),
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


def pack(value: Any) -> Any:
    """Raises ``ValueError`` unless ``unpack`` gives an equal object back."""
    try:
        packed = _pack(value)
        if unpack(packed) == value:
            return packed
    except (TypeError, ValueError):
        pass
    raise ValueError("This object cannot be built again from JSON.")


def _pack(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, np.generic):
        return _pack(value.item())
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in (list, tuple):
        return [kind.__name__, [_pack(item) for item in value]]
    if kind is dict:
        return ["dict", [[_pack(name), _pack(item)] for name, item in value.items()]]
    path = f"{kind.__module__}:{kind.__qualname__}"
    if isinstance(value, Enum):
        return [path, _pack(value.value)]
    if hasattr(kind, "model_validate_json"):
        return [path, value.model_dump_json(by_alias=True, exclude_unset=True, warnings=False)]
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return [path, _pack(fields)]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return [path, _pack(dict(zip(kind._fields, value, strict=True)))]
    raise TypeError(path)


def unpack(packed: Any) -> Any:
    """Raises ``ValueError`` if a class is not loaded, or no longer takes what was stored."""
    match packed:
        case ["list", items]:
            return [unpack(item) for item in items]
        case ["tuple", items]:
            return tuple(unpack(item) for item in items)
        case ["dict", items]:
            return {unpack(name): unpack(item) for name, item in items}
        case [path, contents]:
            try:
                return _built(path, unpack(contents))
            except Exception as error:  # The class's own validation may raise anything.
                raise ValueError(path) from error
    return packed


def _built(path: str, contents: Any) -> Any:
    module, _, name = path.partition(":")
    kind: Any = reduce(getattr, name.split("."), sys.modules[module])
    if issubclass(kind, Enum):
        return kind(contents)
    if hasattr(kind, "model_validate_json"):
        return kind.model_validate_json(contents)
    if issubclass(kind, tuple) or hasattr(kind, "__dataclass_fields__"):
        return kind(**contents)
    raise TypeError(path)
