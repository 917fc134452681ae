"""Making a reply of what an application returned: data, messages, a stream or an agent's result."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import reduce
from itertools import groupby
from numbers import Real
from operator import add
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from pytest_fairness.models._backend import AnyTurn, Chat, RawCall
from pytest_fairness.models._completion import (
    Completion,
    Pieces,
    joined,
    read_message,
    read_response,
)
from pytest_fairness.models._messages import (
    Json,
    LayoutError,
    as_messages,
    calls_in,
    calls_of,
    has_conversation,
    is_block,
    is_conversation,
    is_message,
    parse_call,
    turns_in,
)
from pytest_fairness.models._reply import Reply, combined, snapshot


def reply_from(value: Any, asked: Chat) -> Reply:
    """The reply that ``value`` amounts to. What it repeats of ``asked`` is no part of that.

    Raises ``LayoutError`` if it cannot be read.
    """
    if isinstance(value, str) and not isinstance(value, Enum):
        return value if isinstance(value, Reply) else Reply(value)
    try:
        return _reply_from(value, asked)
    except RecursionError:
        raise LayoutError("data that holds itself") from None
    except (LookupError, TypeError, AttributeError):
        raise LayoutError("a message or a response with a field missing or out of shape") from None


def _reply_from(value: Any, asked: Chat) -> Reply:
    if isinstance(value, Pieces):
        data = joined(_plain_pieces(value))
        reply = read_data(data, asked)
        reply._returned = data if reply == reply._json else None
        return reply
    if hasattr(value, "new_messages") and hasattr(value, "output"):
        return _from_run(list(_pydantic_ai_messages(value)), value.output)
    if hasattr(value, "new_items") and hasattr(value, "final_output"):
        items = [plain(getattr(item, "raw_item", None)) for item in value.new_items]
        return _from_run(items, value.final_output)
    reply = read_data(plain(value), asked)
    reply._returned = snapshot(value)
    return reply


def plain(value: Any) -> Any:
    """``value`` as JSON data. Raises ``LayoutError`` for a type that has no such form."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):  # The numbers and arrays of numpy, pandas and torch.
        return plain(value.to_dict() if hasattr(value, "to_dict") else value.tolist())
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, date | time | UUID | PurePath):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=json.dumps)
    if hasattr(type(value), "model_fields"):
        return _plain_model(value)
    if (fields := _fields(value)) is not None:
        return {str(plain(name)): plain(field) for name, field in fields.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    raise LayoutError(f"a {type(value).__name__}")


def _plain_model(model: Any) -> Any:
    """A pydantic model. Its own JSON would make a text of a decimal, so that comes second."""
    # A client's objects hold whatever the server sent, which pydantic would warn of.
    fields = model.model_dump(warnings=False)
    if not isinstance(fields, dict):
        return model.model_dump(mode="json", warnings=False)
    data = {}
    for name, field in fields.items():
        try:
            data[name] = plain(field)
        except LayoutError as error:
            try:
                data |= model.model_dump(mode="json", include={name}, warnings=False)
            except ValueError:
                raise error from None
    return data


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, type):
        return None
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    for method in ("model_dump", "_asdict"):
        if hasattr(type(value), method):
            return _fields(getattr(value, method)())
    return None


def _plain_pieces(pieces: Sequence[Any]) -> list[Any]:
    if pieces and all(isinstance(piece, bytes) for piece in pieces):
        return [b"".join(pieces).decode(errors="replace")]
    # LangGraph pairs each chunk with its metadata, and LangChain's chunks add up to messages.
    chunks = [p[0] if isinstance(p, tuple) and p and _is_langchain(p[0]) else p for p in pieces]
    if not all(map(_is_langchain, chunks)):
        return [plain(piece) for piece in pieces if piece is not None]
    runs = groupby(chunks, lambda chunk: chunk.type.endswith("Chunk") or id(chunk))
    messages = [reduce(add, run) for _, run in runs]
    return [plain(message) for message in messages]


def _is_langchain(value: object) -> bool:
    return hasattr(value, "additional_kwargs")


def read_data(data: Any, asked: Chat) -> Reply:
    """The reply in JSON data."""
    match data:
        case None:
            return Reply()
        case str():
            return Reply(data)
        case {"choices": [{"message": message}, *_]} if is_message(message):
            return _from_completion(read_response(data))
        case {"object": "text_completion", "choices": [_, *_]}:
            return _from_completion(read_response(data))
        case {"object": "response", "output": list()}:
            return _from_completion(read_response({"status": None, **data}))
        case {"object": "chat.completion"}:
            return Reply("", "failed")
    if is_conversation(data):
        return _from_messages(data, asked)
    if is_message(data):
        return _from_messages([data], asked)
    if isinstance(data, list) and data and all(map(is_block, data)):
        return _from_messages([{"role": "assistant", "content": data}], asked)

    if has_conversation(data):
        reply = _from_messages(data["messages"], asked)
        others = {name: field for name, field in data.items() if name != "messages"}
        reply._json = json.dumps(others, ensure_ascii=False) if others else None
        return reply
    text = json.dumps(data, ensure_ascii=False)
    match data:
        case {"message": message} if is_message(message):
            reply = _from_completion(read_message(message, data.get("done_reason")))
        case {"tool_calls": [dict(), *_]}:
            reply = Completion(text, "stop", calls=calls_in(data, of_reply=True)).reply("ok")
        case _:
            reply = Reply(text)
    reply._json = text
    return reply


def _from_completion(completion: Completion) -> Reply:
    """A function need not say why its reply ended, and any limit that it reached is its own."""
    ending = completion.ending if completion.reason else "stop"
    if ending == "stop" or ending == "tool_call":
        return completion.reply("ok")
    return completion.reply("cut_off" if ending == "length" else ending)


def _from_messages(messages: Sequence[Any], asked: Chat) -> Reply:
    """Every new turn of the assistant."""
    turns = [turns_in(message, of_reply=True) for message in messages]
    # Only a transcript has the user's turns in it, and it repeats the case's other turns too.
    is_transcript = any(turn.role == "user" for own in turns for turn in own)
    old = Counter(said for turn in asked for said in _said(turn)) if is_transcript else Counter()
    replies: list[Reply] = []
    history: list[AnyTurn] = []
    for message, own in zip(messages, turns, strict=True):
        said = Counter(said for turn in own for said in _said(turn))
        if said and said <= old:
            old -= said
            continue
        history += [turn for turn in own if turn.role in ("assistant", "tool")]
        if any(turn.role == "assistant" for turn in own):
            reply = _from_completion(read_message(message))
            replies += [reply] if said or reply.status != "ok" else []
    whole = combined(replies)
    if len(history) > 1:
        whole._messages = as_messages(history)
    return whole


def _said(turn: AnyTurn) -> Iterator[object]:
    """What a turn of the assistant or a tool holds, in a form that no layout changes."""
    if turn.role in ("assistant", "tool") and turn.content.strip():
        yield turn.role, turn.content
    yield from map(_meaning, calls_of([turn]))


def _meaning(call: RawCall) -> tuple[str, str]:
    parsed = parse_call(call)
    return call.name, call.arguments if parsed is None else json.dumps(parsed[1], sort_keys=True)


def _from_run(messages: Sequence[Any], output: Any) -> Reply:
    """An agent's run: its new messages, and then its final output if they do not end in that."""
    steps = _from_messages([message for message in messages if message], ())
    final = reply_from(output, ())
    turns = [turn for turn in steps.turns if turn or turn.tool_calls or turn.status != "ok"]
    if turns and not turns[-1].tool_calls and turns[-1].status == "ok":
        is_same = turns[-1] == final or (final._json is not None and turns[-1].data is not None)
        turns = turns[:-1] if is_same else turns
    reply = combined([*turns, final] if final else turns)
    reply._json, reply._returned, reply._messages = final._json, final._returned, steps._messages
    return reply


def _pydantic_ai_messages(result: Any) -> Iterator[Json]:
    responses = [message for message in result.new_messages() if message.kind == "response"]
    # A typed output is asked for as a call of a tool that the agent's author never defined.
    output_tool = getattr(result, "_output_tool_name", None) or "final_result"
    for response in responses:
        details = getattr(response, "provider_details", None) or {}
        yield {
            "role": "assistant",
            "content": "".join(part.content for part in response.parts if part.part_kind == "text"),
            "tool_calls": [
                {"id": part.tool_call_id, "name": part.tool_name, "args": part.args}
                for part in response.parts
                if part.part_kind.endswith("tool-call") and part.tool_name != output_tool
            ],
            "refusal": details.get("refusal"),
            "finish_reason": getattr(response, "finish_reason", None),
        }
