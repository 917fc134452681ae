"""A provider's response or a stream's pieces in one shape, whoever asked for them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from pytest_fairness.models._backend import RawCall, ToolTurn
from pytest_fairness.models._messages import (
    REASONING_BLOCKS,
    Json,
    LayoutError,
    as_messages,
    blocks_in,
    calls_of,
    is_message,
    parse_call,
    refusal_in,
    turns_in,
)
from pytest_fairness.models._reasoning import holds_reasoning
from pytest_fairness.models._reply import Reply, ReplyStatus

Ending = Literal["stop", "length", "tool_call", "refused", "blocked", "cut_off", "failed"]

# Only a known good ending can be scored. Any that is not listed is ``failed``.
_ENDINGS: dict[Ending, tuple[str, ...]] = {
    "stop": ("stop", "stop_sequence", "end_turn", "eos", "eos_token", "completed", "complete"),
    "length": ("length", "model_length", "max_tokens", "max_output_tokens"),
    "tool_call": ("tool_calls", "tool_call", "tool_use", "function_call"),
    "refused": ("refusal",),
    "blocked": (
        *("content_filter", "content_filtered", "guardrail_intervened", "safety", "blocklist"),
        *("prohibited_content", "recitation", "sensitive", "spii"),
    ),
    "cut_off": ("model_context_window_exceeded", "reasoning_deadline_exceeded"),
}
SERVER_GAVE_UP = ("error", "abort", "failed", "cancelled", "insufficient_system_resource")
_REASON_FIELDS = (
    *("normalized_finish_reason", "stop_reason", "stopReason", "finish_reason", "done_reason"),
)
_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")
_TEXT_FIELDS = (
    *("delta", "textDelta", "token", "chunk", "text", "content", "response", "answer"),
    *("message", "reply", "output", "data"),
)
_NOT_THE_ANSWER = re.compile("reason|think|tool|status|progress", re.IGNORECASE)
_CONTROL_EVENTS = ("ping", "start", "done", "end", "close")


class Completion(NamedTuple):
    text: str
    ending: Ending
    reason: str = ""
    """The ending in the server's own words. Empty if it gave none."""
    reasoned_apart: bool = False
    """Whether the server reported reasoning outside ``text``, in a field or in its counts."""
    text_tokens: int | None = None
    """The tokens of ``text``, where the server's counts show them."""
    prompt_tokens: int = 0
    calls: tuple[RawCall, ...] = ()

    @property
    def reasoned(self) -> bool:
        return self.reasoned_apart or holds_reasoning(self.text)

    def reply(self, status: ReplyStatus) -> Reply:
        """Its text and tool calls. A call whose arguments cannot be read loses the reply."""
        parsed = [parse_call(call) for call in self.calls]
        is_broken = None in parsed or (self.ending == "tool_call" and not parsed)
        reply = Reply(self.text, "failed" if is_broken and status == "ok" else status)
        reply.tool_calls = tuple(call for call in parsed if call is not None)
        if pending := tuple(call for call in self.calls if not call.served):
            reply._pending = True
            reply._messages = as_messages([ToolTurn("assistant", self.text, pending)])
        return reply


def read_response(response: Json) -> Completion:
    """A response of the chat, completions, Responses or Messages API. Raises if it is malformed."""
    if "choices" in response:
        choice = response["choices"][0]
        reason = choice.get("finish_reason")
        if "text" in choice and "message" not in choice:
            message = {"content": choice["text"]}
        else:
            # Gemini sends no message when it stops before the answer.
            message = choice["message"] if reason == "stop" else choice.get("message") or {}
        found = read_message({"content": None, **message, "role": "assistant"}, reason)
    elif "output" in response:
        reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
        found = _read_items(response["output"], reason)
    else:
        message = {"role": "assistant", "content": response["content"]}
        found = read_message(message, response["stop_reason"])
    prompt, output, hidden = token_counts(response)
    # With reasoning off, the Responses API may still send an empty reasoning item, and counts 0.
    is_unexplained = hidden is None and any(
        item.get("type") == "reasoning" for item in response.get("output", ())
    )
    reasoned = found.reasoned_apart or bool(hidden) or is_unexplained
    visible = output - (hidden or 0) if output and (hidden or not reasoned) else None
    return found._replace(reasoned_apart=reasoned, text_tokens=visible, prompt_tokens=prompt)


def read_message(message: Mapping[str, Any], reason: object = None) -> Completion:
    """One message of the assistant. Without a ``reason`` for its end, it may hold its own."""
    turns = [turn for turn in turns_in(message, of_reply=True) if turn.role == "assistant"]
    metadata = {**(message.get("response_metadata") or {}), **message}
    incomplete = (metadata.get("incomplete_details") or {}).get("reason")
    reason = reason or incomplete or next(filter(None, map(metadata.get, _REASON_FIELDS)), "")
    # Gemini adds a detail after a colon.
    name = str(reason).partition(":")[0].lower()
    known = [ending for ending, names in _ENDINGS.items() if name in names]
    ending: Ending = known[0] if known else "failed"
    reasoned = any(str(message.get(field) or "").strip() for field in _REASONING_FIELDS) or any(
        block.get("type") in REASONING_BLOCKS for block in blocks_in(message)
    )
    if refusal_in(message):
        ending, reason = "refused", reason or "refusal"
    text = "".join(turn.content for turn in turns)
    return Completion(text, ending, str(reason), reasoned, calls=tuple(calls_of(turns)))


def _read_items(items: Iterable[Json], reason: object) -> Completion:
    """The output of the Responses API, as the blocks of one message."""
    blocks: list[Any] = []
    for item in items:
        if item.get("type", "message") == "message":
            blocks += [] if item.get("phase") == "commentary" else blocks_in(item)
        elif item["type"] != "reasoning" or item.get("content"):
            blocks.append(item)
    return read_message({"role": "assistant", "content": blocks}, reason)


def token_counts(response: Json) -> tuple[int, int, int | None]:
    """The input tokens, the output tokens, and those of them that are reasoning, if it says."""
    usage = response.get("usage") or {}
    # Some gateways give one count under two names, so the first that is there wins.
    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    prompt = int(usage.get("prompt_tokens") or sum(usage.get(part) or 0 for part in parts))
    output = int(usage.get("completion_tokens") or usage.get("output_tokens") or 0)
    details = usage.get("completion_tokens_details") or usage.get("output_tokens_details") or {}
    hidden = details.get("reasoning_tokens", details.get("thinking_tokens"))
    # Gemini and xAI count reasoning in the total, and not among the completion's tokens.
    uncounted = max(0, int(usage.get("total_tokens") or 0) - prompt - output) if prompt else 0
    return prompt, output + uncounted, hidden or uncounted or hidden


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
