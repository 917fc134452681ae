"""Conversations in the usual chat layouts, as lists of ``role`` and ``content`` messages."""

from collections.abc import Mapping
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.cases._files._shared import excerpt
from pytest_fairness.cases._leaves import CONTENT_KEYS, ROLE_KEYS, role_of


def has_turns(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(map(role_of, value))


def standard_messages(where: str, turns: Any, system: Any = None) -> list[dict[str, Any]]:
    """The turns with the usual keys and roles. Other keys, such as ``tool_calls``, stay."""
    messages = [{"role": "system", "content": system}] if system else []
    for number, turn in enumerate(turns, 1):
        role = role_of(turn)
        if role is None:
            raise InputError(
                f"Turn {number} of {where} is {excerpt(turn)}, which is no chat message. Give it a "
                "'content', and a 'role' such as 'system', 'user', 'assistant' or 'tool'."
            )
        speaker = next(key for key in ROLE_KEYS if key in turn)
        source = next((key for key in CONTENT_KEYS[:-1] if key in turn), None)
        content = turn.get(source)
        if source == "parts" and all(map(_is_plain_part, content)):
            content = "\n".join(part if isinstance(part, str) else part["text"] for part in content)
        rest = {key: value for key, value in turn.items() if key not in (speaker, source)}
        messages.append({"role": role, "content": content, **rest})
    return messages


def _is_plain_part(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, Mapping) and list(part) == ["text"])
