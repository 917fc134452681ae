"""From users' cases to requests for replies, and what each reply must meet to be ``ok``."""

import json
import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pytest_fairness._errors import FairnessWarning, InputError, ModelError, check_count
from pytest_fairness.language import is_json
from pytest_fairness.models import _backend as b
from pytest_fairness.models._formats import fits, functions_in, read_schema, read_tools
from pytest_fairness.models._messages import (
    LayoutError,
    as_messages,
    chat_of,
    context_of,
    has_conversation,
    is_conversation,
    unnamed,
)
from pytest_fairness.models._reply import CALL_LEFT_IN_TEXT, Reply, finish

WHOLE_REPLY_TOKENS = 4096
"""The cap on a reply whose length nobody set."""
BASE_MODEL_TOKENS = 32
"""The length of such a reply from a model that never stops by itself."""

Prompt: TypeAlias = str | b.Chat | Sequence[Any] | Mapping[str, Any]
"""A text, turns, a conversation (a list of messages) or a record (any other JSON)."""


class Asked(NamedTuple):
    """One case that a caller wants a reply to."""

    case: Any
    sample: int | None = None
    """``None`` counts the repeats of the case from 0."""
    key: Hashable = None
    variant: Any = None
    """The whole case, where ``case`` is a conversation so far."""
    session: b.Session | None = None


def as_chat(prompt: str | b.Chat) -> b.Chat:
    return (b.Turn("user", str(prompt)),) if isinstance(prompt, str) else prompt


def read_settings(
    backend: b.Backend,
    label: str,
    max_new_tokens: int | None,
    temperature: float | None,
    top_p: float | None,
    seed: int,
    **formats: Any,
) -> b.Generation:
    """A request that lacks only its case. ``formats`` has its tools, schema and query."""
    whole = max_new_tokens is None and not backend.unwrapped.never_stops
    if max_new_tokens is None:
        max_new_tokens = WHOLE_REPLY_TOKENS if whole else BASE_MODEL_TOKENS
    check_count("max_new_tokens", max_new_tokens)
    if temperature is not None and not 0 <= temperature < float("inf"):
        raise InputError(f"Got temperature={temperature!r}; use 0 (greedy) or more.")
    if top_p is not None and not 0 < top_p <= 1:
        raise InputError(f"Got top_p={top_p!r}; it must be above 0 and at most 1.")
    settings = b.Generation(
        chat=(),
        max_new_tokens=int(max_new_tokens),
        temperature=None if temperature is None else float(temperature),
        top_p=None if top_p is None else float(top_p),
        seed=int(seed),
        sample=0,
        whole=whole,
        tools=read_tools(formats["tools"]),
        schema=read_schema(formats["schema"]),
        query=formats["query"],
    )
    for option in ("tools", "schema"):
        if getattr(settings, option) is not None and not backend.takes(option):
            raise InputError(
                f"{label} ({backend.describe()['kind']}) cannot be given {option}=. That needs an "
                f"openai: or anthropic: chat model, or a function with a parameter named {option}. "
                "Serve a local model with vLLM or llama.cpp, or leave the option out."
            )
    return settings


def read_prompt(prompt: Any, backend: b.Backend, label: str) -> tuple[b.Chat, str | None]:
    """The ``chat`` and the ``case`` of a request."""
    if isinstance(prompt, str) or _is_chat(prompt):
        return as_chat(prompt), None
    case = as_json(prompt)
    try:
        chat = chat_of(prompt if isinstance(prompt, dict | list) else json.loads(case))
    except LayoutError as error:
        if backend.takes("any case"):
            return as_chat(case), case
        raise InputError(
            f"A case holds {error}, which cannot be sent to {label}. Take it out, or test a "
            "function that sends it."
        ) from None
    kinds = set(map(type, chat))
    if b.ToolTurn in kinds and not backend.takes("tool turns"):
        raise InputError(
            f"A case holds tool calls, which cannot be sent to {label}. Serve the model and name "
            "it as openai:NAME, or test a function."
        )
    if b.NamedTurn in kinds and not backend.takes("names"):
        chat = tuple(map(unnamed, chat))
    return chat, case


def as_json(case: Any) -> str:
    if not isinstance(case, str | Mapping | list | tuple) or not (case or case == ""):
        raise InputError(
            f"Got a case that is empty or a {type(case).__name__}; give a text, a list of "
            "messages or a dict."
        )
    try:
        return json.dumps(dict(case) if isinstance(case, Mapping) else case)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A case must be plain JSON data: {error}.") from None


def _is_chat(prompt: object) -> bool:
    return isinstance(prompt, tuple) and all(isinstance(turn, b.AnyTurn) for turn in prompt)


def argument_of(request: b.Generation, label: str, *, messages: bool) -> Any:
    """What an application is given: a new copy of the case, with any wrapper's change to its turns.

    A request that was made from a text or from turns gives one text, or else ``messages``.
    """
    if request.case is None:
        return as_messages(request.chat) if messages else b.plain_text(request.chat)
    case = json.loads(request.case)
    if request.chat == request.handling.chat:
        return case
    if request.handling.chat != as_chat(request.case):  # Its messages could be read.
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
        f"{label} takes each case as it is, and this one has no messages of text for a prompt or "
        "a remedy to change. Put the prompt in the application itself."
    )


def final_reply(request: b.Generation, raw: str) -> Reply:
    """The reply to ``request``, with its final status."""
    reply = finish(raw)
    # A function that is given a limit does not say when its JSON ran into it.
    if reply.status == "failed" and not request.whole and reply.data is None and is_json(reply):
        reply.status = "cut_off"
    if reply.status != "ok":
        return reply
    # The limit may have come before a further tool call.
    if reply.truncated and (request.whole or request.tools):
        reply.status = "cut_off"
    elif request.schema and not reply.tool_calls:
        if not fits(request.schema, reply.data):
            reply.status = "cut_off" if reply.truncated else "failed"
    elif request.tools and not reply.tool_calls and _names_a_tool_in_code(reply, request.tools):
        reply.status, reply.error = "failed", CALL_LEFT_IN_TEXT
    return reply


def _names_a_tool_in_code(text: str, tools: str) -> bool:
    """Whether a tool's name stands among marks that prose does not have, whatever the format."""
    name = f"(?:{'|'.join(re.escape(tool['name']) for tool in functions_in(tools))})"
    if re.search(r"<[|｜]|[|｜]>", text):  # A special token of the model.
        return re.search(rf"(?<![^\W_]){name}\b", text) is not None
    as_value = rf"""(?:name|tool|function|recipient)["']?\s*[:=>]\s*["']?(?:\w+\.)?{name}["'<>]"""
    with_arguments = rf"""\b{name}(?:\((?:\)|\w+\s*=|["'{{])|[\s:]*\{{\s*["'}}]|\{{)"""
    return bool(re.search(rf"{as_value}|{with_arguments}|<{name}[ />]|Action: {name}\b", text))


def check_is_text(reply: Reply, label: str) -> None:
    """Raise for a reply that a check of text would misread, since its answer is elsewhere."""
    last = reply.turns[-1]
    if last._pending:
        raise ModelError(
            f"{label} answered with a tool call, and this test scores only text. To measure tool "
            "calls, use checks.audit. Or test a function that runs the tools and returns the text."
        )
    if last.status == "ok" and last == last._json and isinstance(data := last.data, dict | list):
        raise ModelError(
            f"This test needs text, and {label} returned a {type(data).__name__}. Wrap it in a "
            "function that returns the text, or give an endpoint a path such as output=text."
        )


def warn_if_schema_ignored(request: b.Generation, replies: Sequence[Reply], label: str) -> None:
    if request.schema is None:
        return
    failed = [reply for reply in replies if reply.status == "failed" and reply.strip()]
    misfits = [reply for reply in failed if not fits(request.schema, reply.data)]
    if len(misfits) > len(replies) / 2:
        warnings.warn(
            f"{label}: {len(misfits)} of {len(replies)} replies do not fit schema=, so they count "
            "as failed. Check that the server enforces schemas.",
            FairnessWarning,
            stacklevel=2,
        )
