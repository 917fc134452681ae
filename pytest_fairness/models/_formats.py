"""The tools that a model may call, and the schema that its reply must follow."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.models._messages import Json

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
