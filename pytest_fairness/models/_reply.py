"""A model's reply, and the one place where a reply is given a status."""

import copy
import json
import math
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple, get_args

from pytest_fairness._errors import check_choice
from pytest_fairness.language import is_error_text, is_json, is_refusal, read_json
from pytest_fairness.models._reasoning import separate

ReplyStatus = Literal["ok", "empty", "refused", "blocked", "cut_off", "failed", "not_asked"]

_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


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

    def __new__(cls, text: str = "", status: ReplyStatus = "ok") -> "Reply":
        check_choice("status", status, get_args(ReplyStatus))
        reply = super().__new__(cls, text)
        reply.status = status
        return reply

    @property
    def data(self) -> Any:
        """The reply as plain JSON data: a dict, a list, a number or a bool. `None` for prose."""
        if self._json is not None:
            return json.loads(self._json)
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


def finish(reply: str, *, structured: bool = False) -> Reply:
    """Remove reasoning text, and give a status to a reply that its back end found no fault in.

    In a ``structured`` reply, data and tool calls count as an answer.
    """
    given = reply if isinstance(reply, Reply) else Reply(reply)
    answer, unfinished = str(given), False
    if answer != given._json:
        answer, _, unfinished = separate(answer)
    finished = revised(given, answer, given.status)
    finished.truncated = given.truncated and not unfinished
    if given.status != "ok":
        return finished
    if unfinished:
        finished.status = "cut_off"
    else:
        finished.status = _structured_status(finished) if structured else _text_status(answer)
    return finished


def _text_status(answer: str) -> ReplyStatus:
    if not answer.strip():
        return "empty"
    if is_error_text(answer):
        return "failed"
    return "refused" if is_refusal(answer) else "ok"


def _structured_status(reply: Reply) -> ReplyStatus:
    data = reply.data
    if isinstance(data, float) and not math.isfinite(data):
        return "failed"
    if isinstance(data, int | float):
        return "ok"
    if data is None and is_json(reply):
        return "cut_off" if reply.truncated else "failed"
    if data is None and not reply.tool_calls:
        return _text_status(reply)
    if is_error_text(reply) or (reply._json is not None and is_error_text(reply._json)):
        return "failed"
    return "empty" if data == {} and not reply.tool_calls else "ok"
