"""From users' cases, tools and schemas to requests, and what each reply must meet to be ``ok``."""

import json
import re
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from pytest_fairness._errors import FairnessWarning, InputError, ModelError, check_count
from pytest_fairness.language import is_json
from pytest_fairness.models import _backend as b
from pytest_fairness.models._messages import (
    Json,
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
_NO_PARAMETERS = {"type": "object", "properties": {}}
_PARAMETERS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
"""As OpenAI, Anthropic, MCP and Gemini call them."""
_NOT_PARAMETERS = {
    *("type", "name", "title", "description", "strict", "cache_control", "defer_loading"),
    *("annotations", "icons", "_meta", "meta", "outputSchema", "execution"),
}
_ONE_SCHEMA = ("items", "additionalProperties", "not")
_MANY_SCHEMAS = ("properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems")
_ANTHROPIC_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "properties", "required", "items"),
    *("additionalProperties", "anyOf", "allOf", "$ref", "$defs", "definitions"),
}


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


def read_tools(tools: object) -> str | None:
    """``tools`` as JSON text, once it is known that each can be offered to a model."""
    if tools is None:
        return None
    if isinstance(tools, str) or not isinstance(tools, Sequence) or not tools:
        raise InputError(f"Got tools={tools!r}; give a list of one or more tool definitions.")
    for tool in tools:
        function = tool.get("function", tool) if isinstance(tool, Mapping) else None
        if not (
            isinstance(function, Mapping)
            and isinstance(function.get("name"), str)
            and tool.get("type", "function") in ("function", "custom")
        ):
            raise InputError(
                f"Got {tool!r} among tools=. Define each as OpenAI or Anthropic does, such as "
                '{"name": "refund", "description": "...", "parameters": {a JSON schema}}.'
            )
        unread = sorted(set(function) - _NOT_PARAMETERS - set(_PARAMETERS))
        if unread and not any(function.get(field) for field in _PARAMETERS):
            raise InputError(
                f"The tool {function['name']!r} has {unread[0]!r}, which is not read, so it would "
                'be offered without its input. Give a JSON schema under "parameters".'
            )
    return _as_json("tools", list(tools))


def functions_in(tools: str) -> list[Json]:
    """Each tool's ``name`` and ``parameters``, with any ``description`` and ``strict``."""
    functions = [tool.get("function", tool) for tool in json.loads(tools)]
    return [
        {
            **{key: tool[key] for key in ("name", "description", "strict") if tool.get(key)},
            "parameters": next(filter(None, map(tool.get, _PARAMETERS)), _NO_PARAMETERS),
        }
        for tool in functions
    ]


def read_schema(schema: Any) -> str | None:
    """A JSON schema, or that of a pydantic model, as JSON text."""
    if schema is None:
        return None
    from jsonschema import SchemaError

    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    if not isinstance(schema, Mapping) or not schema:
        raise InputError(f"Got schema={schema!r}; give a JSON schema or a pydantic model.")
    text = _as_json("schema", dict(schema))
    validator = _validator(text)
    try:
        validator.check_schema(validator.schema)
    except SchemaError as error:
        raise InputError(f"schema= is not a JSON schema: {error.message}. Correct it.") from None
    if not set(schema) & set(validator.VALIDATORS):
        raise InputError(
            'schema= has no keyword of JSON Schema, so any reply would fit. Write it as {"type": '
            '"object", "properties": {"score": {"type": "number"}}, "required": ["score"]}.'
        )
    return text


def fits(schema: str, data: object) -> bool:
    return bool(_validator(schema).is_valid(data))


@lru_cache(maxsize=16)
def _validator(schema: str) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    contents = json.loads(schema)
    # With a registry of its own, a validator downloads no reference.
    return validator_for(contents)(contents, registry=Registry())


def openai_schema(schema: str) -> Json:
    """``schema`` as OpenAI's APIs take it. They enforce only a ``strict`` one.

    In that, every object requires all its properties and has no others, and a reference stands
    alone. A reply that fits it also fits the user's own.
    """
    root = json.loads(schema)
    strict = root.get("type") == "object"
    for node in list(_subschemas(root)):
        if "$ref" in node and len(node) > 1 and node is not root:
            node["anyOf"] = [{"$ref": node.pop("$ref")}]
        node.pop("default", None)
        if "oneOf" in node or len(node.get("allOf", ())) == 1:
            node["anyOf"] = node.pop("oneOf", None) or node.pop("allOf")
            node.pop("discriminator", None)
        if "properties" in node:
            node.setdefault("additionalProperties", False)
        is_open = node.get("type") == "object" and node.get("additionalProperties") is not False
        strict = strict and not is_open and not {"allOf", "not"} & set(node)
    for node in _subschemas(root) if strict else ():
        if "properties" in node:
            node["required"] = list(node["properties"])
    return {"name": "reply", "schema": root, "strict": strict}


def anthropic_schema(schema: str) -> Json:
    """Anthropic's API lacks keywords such as ``maximum``, so they move to the descriptions."""
    root: Json = json.loads(schema)
    for node in list(_subschemas(root)):
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        if node.get("type") == "object" or "properties" in node:
            node["additionalProperties"] = False
        if others := {key: node.pop(key) for key in list(node) if key not in _ANTHROPIC_KEYWORDS}:
            node["description"] = f"{node.get('description', '')} {json.dumps(others)}".strip()
    return root


def _subschemas(node: object) -> Iterator[Json]:
    """A schema and all those in it. A property's name or an example is no keyword."""
    if not isinstance(node, dict):
        return
    yield node
    children = [node.get(keyword) for keyword in _ONE_SCHEMA]
    for keyword in _MANY_SCHEMAS:
        several = node.get(keyword, ())
        children += several.values() if isinstance(several, dict) else several
    for child in children:
        yield from _subschemas(child)


def _as_json(option: str, value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{option}= must be plain JSON data: {error}.") from None
