"""Reading the JSON in a reply."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_FENCE = re.compile(r"\A```\w*|```\Z")
_OBJECT_START = re.compile(r"""\{\s*(?:"[^"\n]*"|'[^'\n]*')\s*:""")


def read_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The JSON object or list that is the whole text, fenced or not, or else its one object.

    A dict as Python prints it counts too. The result is ``None`` for plain prose, and an empty
    dict where the JSON is broken or cut short, or where there are several objects.
    """
    body = _FENCE.sub("", text.strip()).strip()
    if body.startswith("[") and isinstance(items := _literal(body), list):
        return items
    start = _OBJECT_START.search(body)
    if start is None:
        return None
    fields = _literal(body[start.start() : body.rfind("}") + 1])
    return {str(name): value for name, value in fields.items()} if isinstance(fields, dict) else {}


def is_json(text: str) -> bool:
    """Whether the text is JSON as a whole, and not prose that quotes some."""
    body = _FENCE.sub("", text.strip()).strip()
    return body.startswith(("{", "[")) and read_json(body) is not None


def _literal(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return None
