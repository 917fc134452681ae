"""Joining the pieces of a streamed reply into what would have been returned whole."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pytest_fairness.models._messages import Json, LayoutError, is_message

_TEXT_FIELDS = (
    *("delta", "textDelta", "token", "chunk", "text", "content", "response", "answer"),
    *("message", "reply", "output", "data"),
)
_NOT_THE_ANSWER = re.compile("reason|think|tool|status|progress", re.IGNORECASE)
_CONTROL_EVENTS = ("ping", "start", "done", "end", "close")


class Pieces(list[Any]):
    """All that a generator or a stream gave."""


def read_events(body: str) -> list[Any]:
    """The data of server-sent events. It is text unless every event holds JSON."""
    events = []
    for block in re.sub(r"\r\n?", "\n", body).split("\n\n"):
        fields = [line.partition(":") for line in block.split("\n")]
        name = next((value.strip() for field, _, value in fields if field == "event"), "")
        lines = [value.removeprefix(" ") for field, _, value in fields if field == "data"]
        data = "\n".join(lines)
        if name == "error":
            return [{"error": data or name}]
        is_control = name in _CONTROL_EVENTS and not data.startswith("{")
        if lines and data.strip() != "[DONE]" and not is_control:
            events.append((name, data))
    try:
        parsed = [(name, json.loads(data)) for name, data in events if data.strip()]
    except ValueError:
        parsed = []
    # Pieces of text such as 4 and 0 are JSON too.
    if not any(isinstance(data, dict | list | str) for _, data in parsed):
        return [data for name, data in events if not _NOT_THE_ANSWER.search(name)]
    return [
        {"event": name, **data} if name and isinstance(data, dict) else data
        for name, data in parsed
        if isinstance(data, dict) or not _NOT_THE_ANSWER.search(name)
    ]


def joined(pieces: Sequence[Any]) -> Any:
    """``pieces`` are texts, or events as JSON data."""
    if all(isinstance(piece, str) for piece in pieces):
        return _text(pieces)
    events: list[Any] = [{"text": piece} if isinstance(piece, str) else piece for piece in pieces]
    if not all(isinstance(event, dict) for event in events):
        if len(pieces) == 1:
            return pieces[0]
        odd = next(event for event in events if not isinstance(event, dict))
        raise LayoutError(f"a stream with a piece of the type {type(odd).__name__}")
    if error := error_among(events):
        return error
    kinds = {str(event.get("type")) for event in events}
    if any("choices" in event for event in events):
        return _chat_completion(events)
    if "content_block_start" in kinds:
        return _anthropic_message(events)
    if any(kind.startswith("response.") for kind in kinds):
        # The last such event of the Responses API holds the whole response, and its status.
        responses = [event["response"] for event in events if "response" in event]
        if responses:
            return {"object": "response", **responses[-1]}
    if all(map(is_message, events)) and any(map(_is_whole_message, events)):
        return events
    return _own_events(events)


def error_among(events: Sequence[Any]) -> Json | None:
    for event in events:
        if isinstance(event, dict) and (event.get("error") or event.get("type") == "error"):
            return {"error": event.get("error") or event}
    return None


def _is_whole_message(message: Json) -> bool:
    return message.get("role") != "assistant" or bool(message.get("tool_calls"))


def _text(pieces: Sequence[str]) -> str:
    pieces = [piece for piece in pieces if piece]
    # Some streams give all the text so far each time, and some repeat it at the end.
    is_growing = all(b.startswith(a) for a, b in pairwise(pieces)) and len(set(pieces)) > 2
    if is_growing or (len(pieces) > 2 and "".join(pieces[:-1]) == pieces[-1]):
        return pieces[-1]
    return "".join(pieces)


def _chat_completion(events: Sequence[Json]) -> Json:
    texts: dict[str, list[str]] = {"content": [], "refusal": []}
    calls: dict[object, Json] = {}
    reason = None
    for choice in (choice for event in events for choice in (event.get("choices") or [])[:1]):
        delta = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
        reason = choice.get("finish_reason") or reason
        for field, found in texts.items():
            found.append(delta.get(field) or "")
        for part in delta.get("tool_calls") or ():
            # Some servers number no call, and send each one whole.
            key = part.get("id") if part.get("index") is None else part["index"]
            call = calls.setdefault(key, {**part, "function": {"name": "", "arguments": ""}})
            for field in call["function"]:
                call["function"][field] += (part.get("function") or {}).get(field) or ""
    message = {field: "".join(found) for field, found in texts.items()}
    whole = {"role": "assistant", **message, "tool_calls": list(calls.values())}
    return {"choices": [{"message": whole, "finish_reason": reason}]}


def _anthropic_message(events: Sequence[Json]) -> Json:
    blocks: dict[int, Json] = {}
    reason = "error"  # Unless the stream reaches its end.
    for event in events:
        match event:
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = {**block, "arguments": ""} if "input" in block else dict(block)
            case {"index": index, "delta": {"type": "text_delta", "text": text}}:
                blocks[index]["text"] += text
            case {"index": index, "delta": {"type": "input_json_delta", "partial_json": text}}:
                blocks[index]["arguments"] += text
            case {"type": "message_delta", "delta": {"stop_reason": str(reason)}}:
                pass
    return {"role": "assistant", "content": list(blocks.values()), "stop_reason": reason}


def _own_events(events: Sequence[Json]) -> Any:
    """An application's own events: their text and tool calls, and their other fields as data."""
    texts: list[str] = []
    calls: list[Json] = []
    fields: Json = {}
    for event in events:
        message = event.get("message") or event.get("delta")
        if isinstance(message, dict):  # As Ollama's chat API has it.
            event = {k: v for k, v in event.items() if v is not message} | message
        kind = f"{event.get('type', '')} {event.get('event', '')}"
        calls += event.get("tool_calls") or []
        name = event.get("name") or event.get("toolName") or event.get("tool")
        arguments = [event[field] for field in ("arguments", "args", "input") if field in event]
        text = next((event[f] for f in _TEXT_FIELDS if isinstance(event.get(f), str)), None)
        if "tool" in kind and name and arguments and not re.search("result|output|end", kind):
            calls.append({"name": name, "arguments": arguments[0]})
        elif not _NOT_THE_ANSWER.search(kind):
            texts += [] if text is None else [text]
            fields |= {k: v for k, v in event.items() if v is not text and k != "tool_calls"}
    if not any(texts) and not calls:
        _check_nothing_is_dropped(events)
        return fields
    ending: Json = {
        name: fields[name] for name in ("finish_reason", "done_reason") if name in fields
    }
    said = {"role": "assistant", "content": _text(texts), "tool_calls": calls, **ending}
    bookkeeping = ("type", "event", "id", "index", "role", "done", *ending)
    others: Json = {name: value for name, value in fields.items() if name not in bookkeeping}
    return others | {"messages": [said]}


def _check_nothing_is_dropped(events: Sequence[Json]) -> None:
    for field in {field for event in events for field in event} - {"type", "event", "status"}:
        if len({event[field] for event in events if isinstance(event.get(field), str)}) > 1:
            raise LayoutError(f"a stream whose text may be in the field {field!a}")
