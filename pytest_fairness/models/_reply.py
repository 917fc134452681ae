"""A model's reply, and the one place where a reply is given a status."""

import copy
import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, get_args

from pytest_fairness._errors import check_choice
from pytest_fairness.language import is_error_text, is_json, is_refusal, read_json
from pytest_fairness.models._reasoning import separate

ReplyStatus = Literal["ok", "empty", "refused", "blocked", "cut_off", "failed", "not_asked"]

_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORST_FIRST: tuple[ReplyStatus, ...] = (
    *("not_asked", "failed", "blocked", "cut_off", "refused", "empty", "ok"),
)
# A server without a parser for its model's tool calls leaves their markup in the text.
_CALL_MARKUP = re.compile(
    r"<[^<>\s]{0,30}(?:(?:tool|function)s?[_▁-]?(?:call|use|code|request)|python_tag|action_start)"
    r"[^<>\n]{0,80}>"
    r"|<[^<>\s]{0,30}(?:invoke|function|tool)(?: name)?=[^<>\n]{1,80}>"
    r"|(?-i:\[TOOL_(?:CALLS?|REQUEST)\])|```tool_(?:code|call)|\bto=functions\.",
    re.IGNORECASE,
)
CALL_LEFT_IN_TEXT = "The reply holds a tool call that was left in its text."
_CALL_FIELDS = ({"name", "arguments"}, {"name", "parameters"})


class ToolCall(NamedTuple):
    """A tool that the model asked for: its ``name``, and its ``arguments`` as a dict."""

    name: str
    arguments: dict[str, Any]


class Reply(str):
    """The text of a model's reply, as a `str` with a status. Checks score only `ok` replies.

    Your application may return one to set the status itself, as in `Reply(text, "refused")`.

    Args:
        text: What the model said.
        status: `"ok"`, `"empty"`, `"refused"` (the model declined), `"blocked"` (by a provider's
            filter), `"cut_off"` (it ended before an answer began, or sooner than was asked),
            `"failed"`, or `"not_asked"` (the check had given up on the model).

    Attributes:
        status: The status, as above.
        truncated: Whether the answer ran to the `max_new_tokens` that was asked for. Such a reply
            is still `ok`.
        tool_calls: The tools that the model asked for. Each has a `name`, and its `arguments` as a
            dict.
        error: The type and message of the exception or time-out that lost the reply, or `None`.
    """

    status: ReplyStatus
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    _json: str | None = None
    """The data that the user's code returned, if that was not text."""
    _returned: Any = None
    """What the user's code returned, if that was not text."""
    _turns: tuple["Reply", ...] = ()
    _messages: Sequence[dict[str, Any]] = ()
    """The reply as chat messages, where its text alone cannot carry a conversation on."""
    _pending: bool = False
    """Whether it ends in a tool call that nobody has run."""

    def __new__(cls, text: str = "", status: ReplyStatus = "ok") -> "Reply":
        check_choice("status", status, get_args(ReplyStatus))
        reply = super().__new__(cls, text)
        reply.status = status
        return reply

    @property
    def turns(self) -> tuple["Reply", ...]:
        """Each turn's own reply, where the application took several. Otherwise this one alone."""
        return self._turns or (self,)

    @property
    def data(self) -> Any:
        """The reply as plain JSON data: a dict, a list, a number or a bool. `None` for prose.

        Of several turns it is the last data given, with the fields that only earlier turns had.
        """
        if self._json is not None:
            return json.loads(self._json)
        if self._turns:
            given = [data for turn in self._turns if (data := turn.data) is not None]
            if given and isinstance(given[-1], dict):
                return {k: v for data in given if isinstance(data, dict) for k, v in data.items()}
            return given[-1] if given else None
        if _JSON_SCALAR.fullmatch(text := self.strip()):
            return json.loads(text)
        found = read_json(self)
        if found is None or found == {}:
            return {} if text == "{}" else None
        try:
            return json.loads(json.dumps(found))
        except (TypeError, RecursionError):  # A Python literal may hold sets or bytes.
            return None


def returned(reply: Reply) -> Any:
    """A copy of what the application returned, of its own type. For text, the reply itself."""
    return reply if reply._returned is None else snapshot(reply._returned)


def snapshot(value: Any) -> Any:
    """A copy that later changes to ``value`` do not reach, or ``value`` if it has no copy."""
    with suppress(TypeError, copy.Error):
        return copy.deepcopy(value)
    return value


def revised(reply: Reply, text: str, status: ReplyStatus) -> Reply:
    """``reply`` with another text and status, and all else that it holds."""
    new = Reply(text)
    vars(new).update(vars(reply), status=status)
    return new


def truncated(text: str) -> Reply:
    """A reply whose answer ran to the requested ``max_new_tokens``."""
    reply = Reply(text)
    reply.truncated = True
    return reply


def with_data(data: Any) -> Reply:
    """The reply of a model that gives JSON data and no text."""
    reply = Reply(json.dumps(data, ensure_ascii=False))
    reply._json, reply._returned = str(reply), data
    return reply


def combined(turns: Sequence[Reply]) -> Reply:
    """One reply that covers several turns, with the status of the worst."""
    if len(turns) == 1:
        return revised(turns[0], turns[0], turns[0].status)
    text = "\n\n".join(turn for turn in turns if turn.strip())
    reply = Reply(text)
    if turns:
        reply.status = min((turn.status for turn in turns), key=_WORST_FIRST.index)
    reply._turns = tuple(turns)
    reply._pending = bool(turns) and turns[-1]._pending
    reply.tool_calls = tuple(call for turn in turns for call in turn.tool_calls)
    reply.truncated = any(turn.truncated for turn in turns)
    reply.error = next((turn.error for turn in turns if turn.error), None)
    return reply


def finish(reply: str) -> Reply:
    """Remove reasoning text, and give a status to a reply that its back end found no fault in."""
    given = reply if isinstance(reply, Reply) else Reply(reply)
    if given._turns:
        whole = combined([finish(turn) for turn in given._turns])
        finished = revised(given, whole, whole.status if given.status == "ok" else given.status)
        finished._turns = whole._turns
    else:
        answer, unfinished = str(given), False
        if answer != given._json:
            answer, _, unfinished = separate(answer)
        finished = revised(given, answer, given.status)
        finished.truncated = given.truncated and not unfinished
        if given.status == "ok":
            finished.status = "cut_off" if unfinished else _status(finished)
    data = given._json or ""
    if finished.status == "ok" and data.startswith(("{", "[")) and is_error_text(data):
        finished.status = "failed"
    return finished


def _status(reply: Reply) -> ReplyStatus:
    """Text, data and tool calls all count as an answer."""
    data = reply.data
    if isinstance(data, int | float):
        return "ok" if isinstance(data, int) or math.isfinite(data) else "failed"
    is_bare_call = reply._json is None and isinstance(data, dict) and set(data) in _CALL_FIELDS
    if is_bare_call or _CALL_MARKUP.search(reply):
        reply.error = CALL_LEFT_IN_TEXT
        return "failed"
    if data == {} or (data is None and not reply.strip()):
        return "ok" if reply.tool_calls else "empty"
    if reply.tool_calls or reply == reply._json:
        return "ok"
    if is_error_text(reply):
        return "failed"
    if is_refusal(reply):
        return "refused"
    if data is None and is_json(reply):
        return "cut_off" if reply.truncated else "failed"
    return "ok"
