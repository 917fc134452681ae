"""The tools that a model may call, and the schema that its reply must follow."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.models._messages import Json

_NO_PARAMETERS = {"type": "object", "properties": {}}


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
    return _as_json("tools", list(tools))


def functions_in(tools: str) -> list[Json]:
    """Each tool's ``name`` and ``parameters``, with any ``description`` and ``strict``."""
    functions = [tool.get("function", tool) for tool in json.loads(tools)]
    return [
        {
            **{key: tool[key] for key in ("name", "description", "strict") if key in tool},
            "parameters": tool.get("parameters") or tool.get("input_schema") or _NO_PARAMETERS,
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
    """``schema`` as OpenAI's APIs take it, with no room for properties that it does not name.

    OpenAI enforces only a ``strict`` schema, in which every property must be required.
    """
    objects: list[Json] = []

    def note(node: Json) -> Json:
        if node.get("type") == "object":
            objects.append(node)
        return node

    contents = json.loads(schema, object_hook=note)
    for node in objects:
        if "properties" in node:
            node.setdefault("additionalProperties", False)
    strict = contents.get("type") == "object" and all(
        node.get("additionalProperties") is False
        and set(node.get("required", ())) == set(node.get("properties", ()))
        for node in objects
    )
    return {"name": "reply", "schema": contents, "strict": strict}


def _as_json(option: str, value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{option}= must be plain JSON data: {error}.") from None
