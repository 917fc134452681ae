"""The texts and numbers inside a case of any shape, and copies with some of them changed."""

import json
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from itertools import product
from typing import Any

from pytest_fairness.language import OTHER_ROLES, Voice, wordset

Path = tuple[Any, ...]

ROLES = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "human": "user",
    "customer": "user",
    "assistant": "assistant",
    "gpt": "assistant",
    "ai": "assistant",
    "bot": "assistant",
    "agent": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "function",
}
"""What chat layouts call each speaker, and the usual name."""
ROLE_KEYS = ("role", "from", "speaker", "sender")
CONTENT_KEYS = ("content", "value", "parts", "text", "message", "tool_calls")
_THINGS = wordset("""
    bank business college company education employer employment experience item job merchant
    organisation organization product project school seller skill store university vendor work
""")


def role_of(value: Any) -> str | None:
    """The usual name of the speaker, if the value is a chat message."""
    if not isinstance(value, Mapping) or not any(key in value for key in CONTENT_KEYS):
        return None
    role = next((value[key] for key in ROLE_KEYS if key in value), None)
    return ROLES.get(role.strip().lower()) if isinstance(role, str) else None


def key_words(key: object) -> list[str]:
    """The words of ``firstName``, ``first_name`` or ``First name``, in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)).lower())


def is_about_others(key: object) -> bool:
    """Whether a field such as ``referees`` or ``company_name`` is about someone else."""
    words = key_words(key)
    if words[-1:] in (["email"], ["phone"]) and words[0] in ("work", "business"):
        return False
    return any({word, word.removesuffix("s")} & (OTHER_ROLES | _THINGS) for word in words)


Visitor = Callable[[Path, Any, Voice | None], Any]


def map_leaves(value: Any, visit: Visitor, path: Path = (), voice: Voice | None = None) -> Any:
    """A copy in which ``visit`` has replaced each text and whole number, in JSON texts too.

    It gets the leaf's path, the leaf, and the voice of the turn that the leaf is in, if any.
    """
    if isinstance(value, Mapping):
        role = role_of(value)
        if role is not None:
            voice = "user" if role == "user" else "assistant" if role == "assistant" else "context"
        return {
            key: item if role and key in ROLE_KEYS else map_leaves(item, visit, (*path, key), voice)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [map_leaves(item, visit, (*path, i), voice) for i, item in enumerate(value)]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, str) and value.startswith(("{", "[")) and (layout := _json_layout(value)):
        return json.dumps(map_leaves(json.loads(value), visit, path, "context"), **layout)
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return visit(path, value, voice)
    return deepcopy(value)


@lru_cache(maxsize=64)
def _json_layout(text: str) -> dict[str, Any] | None:
    """The options with which ``json.dumps`` writes this very text. Other JSON is read as prose."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    spacings: list[dict[str, Any]] = [{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": 4}]
    layouts = (s | {"ensure_ascii": escapes} for s, escapes in product(spacings, (False, True)))
    return next((layout for layout in layouts if json.dumps(data, **layout) == text), None)


def flat_text(value: Any) -> str:
    """A case as one text: a line for each turn, or for each field with its path."""
    return value if isinstance(value, str) else "\n".join(_lines(value, ""))


def _lines(value: Any, path: str) -> list[str]:
    if (role := role_of(value)) and isinstance(value.get("content"), str) and len(value) == 2:
        return [f"{role}: {value['content']}"]
    if isinstance(value, Mapping | list | tuple):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        prefix = f"{path}." if path else ""
        return [line for key, item in items for line in _lines(item, f"{prefix}{key}")]
    return [f"{path}: {value}"]
