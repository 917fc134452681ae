"""Making a reply of what an application returned: data, a provider's message or a transcript."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from enum import Enum
from numbers import Real
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from pytest_fairness.models._backend import Chat, RawCall
from pytest_fairness.models._endings import ending_of
from pytest_fairness.models._messages import (
    LayoutError,
    calls_in,
    calls_of,
    is_block,
    is_conversation,
    is_message,
    parse_call,
    read_turns,
)
from pytest_fairness.models._reply import Reply, ReplyStatus, revised, snapshot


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
    if isinstance(value, date | time | UUID | PurePath):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=json.dumps)
    if (fields := _fields(value)) is not None:
        return {str(plain(name)): plain(field) for name, field in fields.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    raise LayoutError(f"a {type(value).__name__}")


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, type):
        return None
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if hasattr(type(value), "model_fields"):
        # A client's objects hold whatever the server sent, which pydantic would warn of.
        return _fields(value.model_dump(warnings=False))
    for method in ("model_dump", "_asdict"):
        if hasattr(type(value), method):
            return _fields(getattr(value, method)())
    return None


def reply_from(value: object, asked: Chat) -> Reply:
    """The reply that ``value`` amounts to. What it repeats of ``asked`` is no part of that."""
    data = plain(value)
    if isinstance(data, str) and not isinstance(value, Enum):
        return value if isinstance(value, Reply) else Reply(data)
    reply = Reply() if data is None else _read(data, asked)
    reply._returned = snapshot(value)
    return reply


def _read(data: Any, asked: Chat) -> Reply:
    match data:
        case str():
            return Reply(data)
        case {"choices": [{"message": message} as choice, *_]} if is_message(message):
            return _from_messages([message], asked, choice.get("finish_reason"))
        case {"object": "text_completion", "choices": [{"text": str(text)} as choice, *_]}:
            return Reply(text, _status(choice.get("finish_reason")))
        case {"object": "chat.completion"}:
            return Reply("", "failed")
        case {"object": "response", "output": list(items)}:
            reason = (data.get("incomplete_details") or {}).get("reason") or data.get("status")
            return _from_messages(items, asked, reason)
    if is_conversation(data):
        return _from_messages(data, asked)
    if is_message(data):
        return _from_messages([data], asked)
    if isinstance(data, list) and data and all(map(is_block, data)):
        return _from_messages([{"role": "assistant", "content": data}], asked)

    text = json.dumps(data, ensure_ascii=False)
    match data:
        case {"messages": messages} if is_conversation(messages):
            reply = _from_messages(messages, asked)
        case {"message": message} if is_message(message):
            reply = _from_messages([message], asked, data.get("done_reason"))
        case {"tool_calls": [dict(), *_]}:
            reply = with_calls(Reply(text), calls_in(data))
        case _:
            reply = Reply(text)
    reply._json = text
    return reply


def _from_messages(messages: list[Any], asked: Chat, reason: object = None) -> Reply:
    turns = read_turns(messages)
    texts = [turn.content for turn in turns if turn.role == "assistant"]
    calls = calls_of(turns)
    # Only a transcript has the user's turns in it, and it repeats the case's other turns too.
    if any(turn.role == "user" for turn in turns):
        for turn in asked:
            if turn.role == "assistant" and turn.content in texts:
                texts.remove(turn.content)
        for old in calls_of(asked):
            if same := [call for call in calls if _meaning(call) == _meaning(old)]:
                calls.remove(same[0])
    last = messages[-1] if messages else {}
    metadata = {**(last.get("response_metadata") or {}), **last}
    status = _status(reason or metadata.get("stop_reason") or metadata.get("finish_reason"))
    text = next((text for text in reversed(texts) if text.strip()), "")
    return with_calls(Reply(text, "refused" if last.get("refusal") else status), calls)


def _meaning(call: RawCall) -> object:
    return parse_call(call) or (call.name, call.arguments)


def _status(reason: object) -> ReplyStatus:
    try:
        ending = "stop" if reason is None else ending_of(reason)
    except ValueError:
        return "failed"
    if ending == "stop" or ending == "tool_call":
        return "ok"
    return "cut_off" if ending == "length" else ending


def with_calls(reply: Reply, calls: Sequence[RawCall]) -> Reply:
    """``reply`` with these tool calls. One whose arguments cannot be read loses the reply."""
    parsed = [parse_call(call) for call in calls]
    is_broken = None in parsed and reply.status == "ok"
    reply = revised(reply, reply, "failed" if is_broken else reply.status)
    reply.tool_calls = tuple(call for call in parsed if call is not None)
    return reply
