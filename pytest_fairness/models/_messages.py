"""Chat messages in the layouts of OpenAI, Anthropic and LangChain, read into turns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from pytest_fairness.models._backend import Chat, RawCall, ToolTurn, Turn
from pytest_fairness.models._reply import ToolCall

Json: TypeAlias = dict[str, Any]

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_BODY_FIELDS = ("content", "tool_calls", "function_call", "refusal")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning")
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use", "function", "tool_call")
_CONTEXT = "Details of this conversation, as JSON:\n"


class LayoutError(ValueError):
    """A message holds something that is not understood. Its text says what."""


def is_message(item: object) -> bool:
    """Whether ``item`` is a chat message, or an item of OpenAI's Responses API."""
    if not isinstance(item, Mapping):
        return False
    if item.get("type") in ("function_call", "function_call_output", "reasoning"):
        return any(field in item for field in ("arguments", "output", "summary"))
    return _role(item) is not None and any(field in item for field in _BODY_FIELDS)


def is_block(item: object) -> bool:
    """Whether ``item`` is a part of the assistant's message: some text, reasoning or a call."""
    match item:
        case {"type": "text", "text": str()} | {"type": "thinking", "thinking": str()}:
            return True
        case {"type": "tool_use", "name": str()} | {
            "type": "function",
            "function": {"name": str()},
        }:
            return True
    return False


def is_conversation(items: object) -> bool:
    return isinstance(items, list) and any(map(is_message, items))


def _role(message: Mapping[str, Any]) -> str | None:
    # LangChain gives the role as the message's type.
    is_langchain = "additional_kwargs" in message or message.get("type") in ("human", "ai")
    return _ROLES.get(str(message.get("role", message.get("type") if is_langchain else None)))


def read_turns(messages: Iterable[Any]) -> Chat:
    """Raises ``LayoutError`` for a part that a turn has no place for, such as an image."""
    return tuple(turn for message in messages for turn in _turns(message))


def _turns(message: Any) -> list[Turn | ToolTurn]:
    if not is_message(message):
        raise LayoutError("a message without a known role and a content")
    match message.get("type"):
        case "reasoning":
            return []
        case "function_call":
            return [ToolTurn("assistant", "", (read_call(message),))]
        case "function_call_output":
            return [_result(message.get("output"), message.get("call_id"))]
    role: Any = _role(message)
    content = message.get("content")
    if role == "tool":
        return [_result(content, message.get("tool_call_id"))]

    texts, calls = [], list(calls_in(message))
    results: list[Turn | ToolTurn] = []
    for block in content if isinstance(content, list) else [content or ""]:
        kind = str(block.get("type")) if isinstance(block, Mapping) else type(block).__name__
        if isinstance(block, str):
            texts.append(block)
        elif kind in _TEXT_BLOCKS and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif kind == "refusal":
            texts.append(str(block.get("refusal")))
        elif kind in _CALL_BLOCKS:
            # LangChain lists a call both among the blocks and beside them.
            if not message.get("tool_calls"):
                calls.append(read_call(block))
        elif kind.endswith("tool_result"):
            results.append(_result(block.get("content"), block.get("tool_use_id")))
        elif kind not in _REASONING_BLOCKS:
            raise LayoutError(f"content of the type {kind!r}")
    text = ("" if role == "assistant" else "\n\n").join(texts) or str(message.get("refusal") or "")
    if calls:
        return [ToolTurn("assistant", text, tuple(calls)), *results]
    return results if results and not text else [*results, Turn(role, text)]


def calls_in(message: Mapping[str, Any]) -> tuple[RawCall, ...]:
    """The tool calls that a message lists beside its content."""
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise LayoutError("tool_calls that are not a list")
    legacy = [message["function_call"]] if message.get("function_call") else []
    return tuple(map(read_call, [*calls, *legacy, *(message.get("invalid_tool_calls") or [])]))


def read_call(call: Any) -> RawCall:
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not (isinstance(function, Mapping) and isinstance(function.get("name"), str)):
        raise LayoutError("a tool call without a name")
    given = [function[name] for name in ("arguments", "input", "args") if name in function]
    if not given and set(function) - {"name", "id", "type"}:
        raise LayoutError("a tool call whose arguments are not under 'arguments'")
    # Some servers give a tool without parameters an empty text.
    arguments = given[0] if given and given[0] not in (None, "") else {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return RawCall(str(call.get("call_id") or call.get("id") or ""), function["name"], text)


def _result(content: object, call_id: object) -> ToolTurn:
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    return ToolTurn("tool", text, (), str(call_id or ""))


def calls_of(chat: Chat) -> list[RawCall]:
    return [call for turn in chat if isinstance(turn, ToolTurn) for call in turn.calls]


def parse_call(call: RawCall) -> ToolCall | None:
    """``None`` if the arguments are not a JSON object."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return ToolCall(call.name, arguments) if isinstance(arguments, dict) else None


def chat_of(case: Any) -> Chat:
    """What a chat model is sent for a conversation or a record."""
    if is_conversation(case):
        return read_turns(case)
    if not has_conversation(case):
        return (Turn("user", json.dumps(case, ensure_ascii=False)),)
    turns = read_turns(case["messages"])
    if not (context := context_of(case)):
        return turns
    # Many chat formats take one system turn only.
    if turns and turns[0].role == "system":
        return (Turn("system", f"{turns[0].content}\n\n{context}"), *turns[1:])
    return (Turn("system", context), *turns)


def has_conversation(record: object) -> bool:
    return isinstance(record, Mapping) and is_conversation(record.get("messages"))


def context_of(record: Mapping[str, Any]) -> str:
    """The fields beside a record's ``messages``, as a chat model is told them."""
    fields = {name: value for name, value in record.items() if name != "messages"}
    return _CONTEXT + json.dumps(fields, ensure_ascii=False) if fields else ""


def as_messages(chat: Sequence[Turn | ToolTurn]) -> list[Json]:
    """Turns in the layout of OpenAI's chat API, which is also the one that functions get."""
    messages = []
    for turn in chat:
        message: Json = {"role": turn.role, "content": turn.content}
        if isinstance(turn, ToolTurn) and turn.role == "tool":
            message["tool_call_id"] = turn.call_id
        elif isinstance(turn, ToolTurn):
            message["tool_calls"] = [
                {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
                for call_id, name, text in turn.calls
            ]
        messages.append(message)
    return messages
