"""The texts and numbers inside a case of any shape, and copies with some of them changed."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from datetime import date
from functools import lru_cache
from itertools import product
from typing import Any

from pytest_fairness.language import OTHER_ROLES, Passage, Voice, split_turns, wordset

Path = tuple[Any, ...]

_ROLES = {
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
_MAPPINGS = (dict, Mapping)  # The test for a dict is much the quicker.
ROLE_KEYS = ("role", "from", "speaker", "sender")
CONTENT_KEYS = ("content", "value", "parts", "text", "message", "tool_calls")
_THINGS = wordset("""
    bank business college company education employer employment experience item job merchant
    organisation organization product project school seller skill store university vendor work
""")
_RECIPIENTS = wordset("bcc cc recipient recipients to")
_REFEREES = wordset("referee referees reference references")
# A longer field is read as a document, and a shorter one as the value of its label.
_LONGEST_VALUE = 60


def role_of(value: Any) -> str | None:
    """The usual name of the speaker, if the value is a chat message."""
    if not isinstance(value, _MAPPINGS) or value.keys().isdisjoint(CONTENT_KEYS):
        return None
    for key in ROLE_KEYS:
        if key in value:
            return _ROLES.get(value[key].strip().lower()) if isinstance(value[key], str) else None
    return None


def has_turns(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(map(role_of, value))


@lru_cache(maxsize=4096)
def key_words(key: object) -> tuple[str, ...]:
    """The words of ``firstName``, ``first_name`` or ``First name``, in lower case."""
    return tuple(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)).lower()))


@lru_cache(maxsize=4096)
def is_about_others(key: object) -> bool:
    """Whether a field such as ``referees`` or ``company_name`` is about someone else."""
    words = key_words(key)
    if words[-1:] in (("email",), ("phone",)) and words[0] in ("work", "business"):
        return False
    if " ".join(words) in _RECIPIENTS:
        return True
    return any({word, word.removesuffix("s")} & (OTHER_ROLES | _THINGS) for word in words)


def leaves(value: Any, path: Path = (), turn: Any = None) -> Iterator[tuple[Path, Any, Any]]:
    """Each text, number and date, in JSON texts too, with its path and the turn that it is in."""
    if isinstance(value, str) and value.startswith(("{", "[")) and _json_layout(value):
        value = json.loads(value)
    if isinstance(value, Mapping):
        speaker = _speaker_key(value)
        for key, item in value.items():
            if key != speaker or not role_of(value):
                yield from leaves(item, (*path, key), (len(path), value) if speaker else turn)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index), turn)
    elif isinstance(value, str | int | float | date) and not isinstance(value, bool):
        yield path, value, turn


def _speaker_key(value: Mapping[Any, Any]) -> str | None:
    """The key of the speaker, if the mapping is a turn of a chat or of a transcript."""
    if role_of(value):
        return next(key for key in ROLE_KEYS if key in value)
    is_turn = isinstance(value.get("speaker"), str) and any(key in value for key in CONTENT_KEYS)
    return "speaker" if is_turn else None


def text_of(leaf: Any) -> str:
    return str(int(leaf) if isinstance(leaf, float) and leaf.is_integer() else leaf)


def read_passages(
    value: Any, scope: Path = (), language: str | None = None, speaker: str | None = None
) -> list[Passage]:
    """Each text of the case. Fields under ``scope`` are the person's, and so is ``speaker``."""
    passages = []
    for path, leaf, turn in leaves(value):
        text = text_of(leaf)
        depth, message = turn or (0, None)
        role = role_of(message)
        keys = [key for key in path[depth:] if isinstance(key, str)]
        is_speech = bool(turn) and all(key in CONTENT_KEYS for key in keys)
        is_prose = len(text) > _LONGEST_VALUE or len(text.split()) > 4 or "\n" in text
        label = " ".join(key_words(keys[-1])) if keys and not (is_speech or is_prose) else ""
        owners = keys[len(scope) :] if scope and path[: len(scope)] == scope else keys
        voice: Voice = "context" if label or turn else "document"
        is_theirs = any(_REFEREES.intersection(key_words(key)) for key in owners)
        is_theirs = is_theirs or (bool(label) and any(map(is_about_others, owners)))
        if is_speech and role in ("user", "assistant", None):
            voice = "user" if role == "user" else "assistant"
        elif is_prose and keys[-1:] in (["reference"], ["recommendation"], ["testimonial"]):
            voice = "testimonial"
        elif not is_speech and (is_theirs or (turn and role != "user" and len(keys) == 1)):
            voice = "others"
        prefix = f"{label}: " if label else ""
        passage = Passage(prefix + text, voice, label, "en" if label else language, len(prefix))
        passage.path, passage.shift = path, -len(prefix)
        passage.is_in_turn = bool(turn)
        passage.speaker = message["speaker"] if message and is_speech and not role else ""
        passages += (
            split_turns(passage, speaker) if is_prose and voice != "assistant" else [passage]
        )
    return passages


Changes = dict[Any, Any]
"""By key or index, the function that gives a leaf's new value, or the changes further down."""


def changed(value: Any, changes: Changes | Callable[..., Any] | None, *arguments: Any) -> Any:
    """A copy that shares nothing with ``value``. The functions in ``changes`` get ``arguments``."""
    if callable(changes):
        return changes(*arguments)
    if isinstance(value, str):
        if not changes:
            return value
        data = changed(json.loads(value), changes, *arguments)
        return json.dumps(data, **_json_layout(value) or {})
    below = changes or {}
    if isinstance(value, _MAPPINGS):
        return {
            key: item
            if type(item) is str and key not in below
            else changed(item, below.get(key), *arguments)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [changed(item, below.get(i), *arguments) for i, item in enumerate(value)]
        return tuple(items) if isinstance(value, tuple) else items
    return value if isinstance(value, int | float | None) else deepcopy(value)


def by_key(functions: Mapping[Path, Callable[..., Any]]) -> Changes | Callable[..., Any]:
    """Functions by path, in the form that ``changed`` takes."""
    changes: Changes = {}
    for path, function in functions.items():
        if not path:
            return function
        level = changes
        for key in path[:-1]:
            level = level.setdefault(key, {})
        level[path[-1]] = function
    return changes


@lru_cache(maxsize=1024)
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


def field_of(case: Any, dotted: str) -> tuple[Path, Any] | None:
    """The keys that lead to a field such as ``order.customer``, and its value, if it has one."""
    path = []
    for step in [dotted] if isinstance(case, Mapping) and dotted in case else dotted.split("."):
        keys = (
            case
            if isinstance(case, Mapping)
            else range(len(case))
            if isinstance(case, list)
            else ()
        )
        key = next((key for key in keys if column_key(str(key)) == column_key(step)), None)
        if key is None:
            return None
        path.append(key)
        case = case[key]
    return None if case is None or case == "" else (tuple(path), case)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The same for ``Prompt A``, ``prompt-a`` and ``prompt_a``."""
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()
