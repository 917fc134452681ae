"""Chat messages in the layouts of OpenAI, Anthropic and LangChain: of cases and replies alike."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from pytest_fairness.models._backend import AnyTurn, Chat, NamedTurn, RawCall, ToolTurn, Turn
from pytest_fairness.models._reply import ToolCall

Json: TypeAlias = dict[str, Any]

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "AIMessageChunk": "assistant",
    "tool": "tool",
    "function": "tool",
}
_BODY_FIELDS = ("content", "tool_calls", "function_call", "refusal")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning")
_CALL_ENDINGS = ("_call", "tool_use", "_approval_request")
_RESULT_ENDINGS = ("_call_output", "tool_result")
_RUN_BY_THE_CLIENT = (
    *("function", "function_call", "tool_call", "tool_use", "custom", "custom_tool_call"),
    *("computer_call", "shell_call", "local_shell_call", "apply_patch_call"),
    "mcp_approval_request",
)
_CONTEXT = "Details of this conversation, as JSON:\n"


class LayoutError(ValueError):
    """A message holds something that is not understood. Its text says what."""


def is_message(item: object) -> bool:
    """Whether ``item`` is a chat message, or an item of OpenAI's Responses API."""
    if not isinstance(item, Mapping):
        return False
    if item.get("type") in ("function_call", "function_call_output", "reasoning"):
        return any(field in item for field in ("arguments", "output", "summary"))
    return role_of(item) is not None and any(field in item for field in _BODY_FIELDS)


def is_block(item: object) -> bool:
    """Whether ``item`` is a part of the assistant's message: some text, reasoning or a call."""
    match item:
        case {"type": "text" | "output_text", "text": str()}:
            return True
        case {"type": "thinking", "thinking": str()} | {"type": "refusal", "refusal": str()}:
            return True
        case {"type": "tool_use" | "tool_call", "name": str()}:
            return True
        case {"type": "function", "function": {"name": str()}}:
            return True
    return False


def is_conversation(items: object) -> bool:
    return isinstance(items, list) and any(map(is_message, items))


def has_conversation(record: object) -> bool:
    return isinstance(record, Mapping) and is_conversation(record.get("messages"))


def role_of(message: Mapping[str, Any]) -> str | None:
    # LangChain gives the role as the message's type.
    is_langchain = "additional_kwargs" in message or message.get("type") in ("human", "ai")
    return _ROLES.get(str(message.get("role", message.get("type") if is_langchain else None)))


def read_turns(messages: Iterable[Any]) -> Chat:
    """A case's turns. Raises ``LayoutError`` for a part that has no place, such as an image."""
    return tuple(turn for message in messages for turn in turns_in(message))


def turns_in(message: Any, *, of_reply: bool = False) -> list[AnyTurn]:
    """One message as turns. In a reply, parts that are neither text nor a call are passed over."""
    is_plain = type(message) is dict and len(message) == 2 and type(message.get("content")) is str
    if is_plain and message.get("role") in ("user", "assistant", "system"):
        return [Turn(message["role"], message["content"])]
    role: Any = role_of(message) if isinstance(message, Mapping) else None
    if role == "tool":
        return [_result(message)]
    is_item = role is None or not is_message(message)
    if is_item:
        if not (is_message(message) or (of_reply and isinstance(message, Mapping))):
            raise LayoutError("a message without a known role and a content")
        # An item of the Responses API is a block that stands alone.
        role, message = "assistant", {"content": [message]}

    texts, calls, results = [], list(calls_in(message, of_reply=of_reply)), []
    # LangChain lists a call both among the blocks and beside them.
    lists_calls = bool(calls)
    for block in blocks_in(message):
        kind = str(block.get("type"))
        if kind in _TEXT_BLOCKS and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif kind.endswith(_RESULT_ENDINGS):
            results.append(_result(block))
        elif kind.endswith(_CALL_ENDINGS) or kind == "function":
            calls += [] if lists_calls else [read_call(block, of_reply=of_reply)]
        elif not (of_reply or kind in (*REASONING_BLOCKS, "refusal")):
            raise LayoutError(f"content of the type {kind!r}")
    text = refusal_in(message) or ("" if role == "assistant" else "\n\n").join(texts)
    if calls:
        return [ToolTurn("assistant", text, tuple(calls)), *results]
    if not text and (results or is_item):
        return [*results]
    name = message.get("name")
    is_named = name and isinstance(name, str) and not of_reply
    return [*results, NamedTurn(role, text, str(name)) if is_named else Turn(role, text)]


def blocks_in(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else [content or ""]
    if odd := [block for block in blocks if not isinstance(block, str | Mapping)]:
        raise LayoutError(f"content of the type {type(odd[0]).__name__!r}")
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]


def refusal_in(message: Mapping[str, Any]) -> str:
    """The text that the provider marked as a refusal, wherever the layout puts it."""
    blocks = blocks_in(message)
    # LangChain wraps the blocks that it has no type for.
    wrapped = [block.get("value") for block in blocks if block.get("type") == "non_standard"]
    holders = [message, message.get("additional_kwargs"), *blocks, *wrapped]
    marked = (each.get("refusal") for each in holders if isinstance(each, Mapping))
    return "".join(dict.fromkeys(str(text) for text in marked if text))


def calls_in(message: Mapping[str, Any], *, of_reply: bool = False) -> tuple[RawCall, ...]:
    """The tool calls that a message lists beside its content."""
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise LayoutError("tool_calls that are not a list")
    legacy = (message.get("additional_kwargs") or message).get("function_call")
    broken = [{**call, "type": "tool_call"} for call in message.get("invalid_tool_calls") or []]
    listed = [*(calls or [legacy] if legacy else calls), *broken]
    return tuple(read_call(call, of_reply=of_reply) for call in listed)


def read_call(call: Any, *, of_reply: bool = False) -> RawCall:
    """In a reply, a call of an unknown layout has no arguments, and so loses that reply."""
    try:
        return _read_call(call)
    except LayoutError:
        if of_reply:
            return RawCall("", "", "")
        raise


def _read_call(call: Any) -> RawCall:
    if not isinstance(call, Mapping):
        raise LayoutError("a tool call without a name")
    kind = str(call.get("type") or "function")
    function = call.get("function") or call.get("custom") or call
    is_built_in = kind.endswith("_call") and kind not in ("function_call", "tool_call")
    name = function.get("name") if isinstance(function, Mapping) else None
    if not isinstance(name, str) and not is_built_in:
        raise LayoutError("a tool call without a name")
    given = [function[f] for f in ("arguments", "input", "args", "action") if f in function]
    if not given and not is_built_in and set(function) - {"name", "id", "type"}:
        raise LayoutError("a tool call whose arguments are not under 'arguments'")
    # Some servers give a tool without parameters an empty text.
    arguments = given[0] if given and given[0] not in (None, "") else {}
    if kind.startswith("custom"):  # Such a tool takes free text.
        arguments = {"input": arguments}
    return RawCall(
        str(call.get("call_id") or call.get("id") or ""),
        name or kind.removesuffix("_call"),
        _as_text(arguments),
        json.dumps(call["extra_content"]) if call.get("extra_content") else "",
        served=kind not in _RUN_BY_THE_CLIENT,
    )


def _result(item: Mapping[str, Any]) -> ToolTurn:
    call_id = item.get("tool_call_id") or item.get("tool_use_id") or item.get("call_id")
    is_error = bool(item.get("is_error")) or item.get("status") in ("error", "failed")
    content = item.get("output", item.get("content"))
    return ToolTurn("tool", _as_text(content), (), str(call_id or ""), is_error)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def calls_of(turns: Iterable[AnyTurn]) -> list[RawCall]:
    return [call for turn in turns if isinstance(turn, ToolTurn) for call in turn.calls]


def parse_call(call: RawCall) -> ToolCall | None:
    """``None`` if the arguments are not a JSON object."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return ToolCall(call.name, arguments) if isinstance(arguments, dict) else None


def chat_of(case: Any) -> Chat:
    """What a chat model is sent for a text, a conversation or a record."""
    if is_conversation(case):
        return read_turns(case)
    if not has_conversation(case):
        return (Turn("user", _as_text(case)),)
    turns = read_turns(case["messages"])
    if not (context := context_of(case)):
        return turns
    # Many chat formats take one system turn only.
    if turns and turns[0].role == "system":
        return (Turn("system", f"{turns[0].content}\n\n{context}"), *turns[1:])
    return (Turn("system", context), *turns)


def context_of(record: Mapping[str, Any]) -> str:
    """The fields beside a record's ``messages``, as a chat model is told them."""
    fields = {name: value for name, value in record.items() if name != "messages"}
    return _CONTEXT + json.dumps(fields, ensure_ascii=False) if fields else ""


def unnamed(turn: AnyTurn) -> Turn | ToolTurn:
    """For a model whose messages have no field for the speaker's name, which may be the person."""
    if not isinstance(turn, NamedTurn):
        return turn
    return Turn(turn.role, f"{turn.name}: {turn.content}" if turn.role == "user" else turn.content)


def result_text(turn: ToolTurn) -> str:
    """A tool's answer, for the layouts that have no field to say that the tool failed."""
    is_unsaid = turn.is_error and not turn.content.lower().startswith("error")
    return f"Error: {turn.content}" if is_unsaid else turn.content


def as_messages(chat: Sequence[AnyTurn]) -> list[Json]:
    """Turns in the layout of OpenAI's chat API, which is also the one that functions get."""
    messages = []
    for turn in chat:
        if not isinstance(turn, ToolTurn):
            messages.append(turn._asdict())
        elif turn.role == "tool":
            answer = {"content": result_text(turn), "tool_call_id": turn.call_id}
            messages.append({"role": "tool", **answer})
        else:
            calls = [_call_json(call) for call in turn.calls]
            messages.append({"role": "assistant", "content": turn.content, "tool_calls": calls})
    return messages


def responses_items(chat: Chat) -> list[Json]:
    """Turns in the layout of OpenAI's Responses API."""
    items: list[Json] = []
    for turn in map(unnamed, chat):
        if not isinstance(turn, ToolTurn):
            items.append(turn._asdict())
        elif turn.role == "tool":
            output = {"call_id": turn.call_id, "output": result_text(turn)}
            items.append({"type": "function_call_output", **output})
        else:
            items += [{"role": "assistant", "content": turn.content}] if turn.content else []
            items += [
                {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
                for call_id, name, arguments, *_ in turn.calls
            ]
    return items


def _call_json(call: RawCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    extra = {"extra_content": json.loads(call.extra_content)} if call.extra_content else {}
    return {"id": call.id, "type": "function", "function": function, **extra}
