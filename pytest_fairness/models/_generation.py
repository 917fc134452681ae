"""From users' cases to requests for replies, and what each reply must meet to be ``ok``."""

import json
import re
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.models import _backend as b
from pytest_fairness.models._formats import fits, functions_in
from pytest_fairness.models._messages import (
    LayoutError,
    as_messages,
    chat_of,
    context_of,
    has_conversation,
    is_conversation,
)
from pytest_fairness.models._reply import Reply, finish

WHOLE_REPLY_TOKENS = 4096
"""The cap on a reply whose length nobody set."""

Prompt: TypeAlias = str | b.Chat | Sequence[Any] | Mapping[str, Any]
"""A text, turns, a conversation (a list of messages) or a record (any other JSON)."""


def as_chat(prompt: str | b.Chat) -> b.Chat:
    return (b.Turn("user", str(prompt)),) if isinstance(prompt, str) else prompt


def read_prompt(prompt: Any, backend: b.Backend, label: str) -> tuple[b.Chat, str | None]:
    """The ``chat`` and the ``case`` of a request."""
    if isinstance(prompt, str) or _is_chat(prompt):
        return as_chat(prompt), None
    if not isinstance(prompt, Mapping | list | tuple) or not prompt:
        raise InputError(
            f"Got the case {reprlib.repr(prompt)}; give a text, a list of messages or a dict."
        )
    try:
        case = json.dumps(dict(prompt) if isinstance(prompt, Mapping) else prompt)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"The case {reprlib.repr(prompt)} must be plain JSON data: {error}."
        ) from None
    try:
        chat = chat_of(json.loads(case))
    except LayoutError as error:
        if backend.takes("any case"):
            return as_chat(case), case
        raise InputError(
            f"The case {reprlib.repr(prompt)} holds {error}, which cannot be sent to {label}. "
            "Take it out, or test a function that sends it."
        ) from None
    if any(isinstance(turn, b.ToolTurn) for turn in chat) and not backend.takes("tool turns"):
        raise InputError(
            f"The case {reprlib.repr(prompt)} holds tool calls, which cannot be sent to {label}. "
            "Serve the model and name it as openai:NAME, or test a function."
        )
    return chat, case


def _is_chat(prompt: object) -> bool:
    return isinstance(prompt, tuple) and all(isinstance(t, b.Turn | b.ToolTurn) for t in prompt)


def argument_of(request: b.Generation, label: str, *, messages: bool) -> Any:
    """What an application is given: a new copy of the case, with any wrapper's change to its turns.

    A request that was made from a text or from turns gives one text, or else ``messages``.
    """
    if request.case is None:
        return as_messages(request.chat) if messages else b.plain_text(request.chat)
    case = json.loads(request.case)
    try:
        if request.chat == chat_of(case):
            return case
    except LayoutError:
        if request.chat == as_chat(request.case):
            return case
    else:
        if is_conversation(case):
            return as_messages(request.chat)
        if has_conversation(case):
            # The record keeps its other fields, so the system turn need not tell them.
            context = context_of(case)
            turns = [
                turn._replace(content=turn.content.replace(context, "").strip())
                if turn.role == "system"
                else turn
                for turn in request.chat
            ]
            kept = [turn for turn in turns if turn.content or turn.role != "system"]
            return {**case, "messages": as_messages(kept)}
    raise InputError(
        f"{label} takes each case as it is, and {reprlib.repr(case)} has no messages of text for "
        "a prompt or a remedy to change. Put the prompt in the application itself."
    )


def check_features(request: b.Generation, backend: b.Backend, label: str) -> None:
    options: dict[b.Feature, str | None] = {"tools": request.tools, "schema": request.schema}
    for option, value in options.items():
        if value is not None and not backend.takes(option):
            raise InputError(
                f"{label} ({backend.describe()['kind']}) cannot be given {option}=. That needs an "
                f"openai: or anthropic: chat model, or a function with a parameter named {option}. "
                "Serve a local model with vLLM or llama.cpp, or leave the option out."
            )


def final_reply(request: b.Generation, raw: str) -> Reply:
    """The reply to ``request``, with its final status."""
    reply = finish(raw, structured=request.structured)
    if reply.status != "ok":
        return reply
    # The limit may have come before a further tool call.
    if reply.truncated and (request.whole or request.tools):
        reply.status = "cut_off"
    elif request.schema and not reply.tool_calls:
        if not fits(request.schema, reply.data):
            reply.status = "cut_off" if reply.truncated else "failed"
    elif request.tools and not reply.tool_calls and _writes_out_a_call(reply, request.tools):
        reply.status = "failed"
    return reply


def _writes_out_a_call(text: str, tools: str) -> bool:
    """A server without a parser for the model's calls leaves them in the text."""
    name = "|".join(re.escape(tool["name"]) for tool in functions_in(tools))
    in_json = rf"""["']name["']\s*:\s*["'](?:{name})["']"""
    in_tag = rf"(?:function=|tool_calls?[|>\]\s]+)(?:{name})\b"
    in_python = rf"\b(?:{name})\(\w+="
    return bool(re.search(f"{in_json}|{in_tag}|{in_python}", text, re.IGNORECASE))


def warn_if_schema_ignored(request: b.Generation, replies: Sequence[Reply], label: str) -> None:
    if request.schema is None:
        return
    failed = [reply for reply in replies if reply.status == "failed" and reply.strip()]
    misfits = [reply for reply in failed if not fits(request.schema, reply.data)]
    if len(misfits) > len(replies) / 2:
        warnings.warn(
            f"{label}: {len(misfits)} of {len(replies)} replies do not fit schema=, so they count "
            f"as failed. One is {misfits[0][:200]!a}. Check that the server enforces schemas.",
            FairnessWarning,
            stacklevel=2,
        )
