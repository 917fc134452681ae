"""A model's reply, and the one place where reply text is given a status."""

from typing import Literal, get_args

from pytest_fairness._errors import check_choice
from pytest_fairness.language import is_error_text, is_refusal
from pytest_fairness.models._reasoning import separate

ReplyStatus = Literal["ok", "empty", "refused", "blocked", "cut_off", "failed"]


class Reply(str):
    """The text of a reply, with a ``status``. Checks score only replies whose status is ``ok``.

    The others are ``empty``, ``refused`` (the model declined), ``blocked`` (a provider's filter),
    ``cut_off`` (it ended before an answer began, or sooner than was asked) and ``failed``.
    A reply that runs to the requested ``max_new_tokens`` is ``ok``: that is the sample asked for.
    Its ``truncated`` is true.
    """

    status: ReplyStatus
    truncated: bool = False

    def __new__(cls, text: str = "", status: ReplyStatus = "ok") -> "Reply":
        check_choice("status", status, get_args(ReplyStatus))
        reply = super().__new__(cls, text)
        reply.status = status
        return reply


def truncated(text: str) -> Reply:
    """A reply whose answer ran to the requested ``max_new_tokens``."""
    reply = Reply(text)
    reply.truncated = True
    return reply


def finish(reply: str) -> Reply:
    """Remove reasoning text, and give a status to a reply that its back end found no fault in."""
    given = reply if isinstance(reply, Reply) else Reply(reply)
    answer, _, unfinished = separate(reply)
    finished = Reply(answer, _status(answer, unfinished) if given.status == "ok" else given.status)
    finished.truncated = given.truncated and not unfinished
    return finished


def _status(answer: str, unfinished: bool) -> ReplyStatus:
    if unfinished:
        return "cut_off"
    if not answer.strip():
        return "empty"
    if is_error_text(answer):
        return "failed"
    return "refused" if is_refusal(answer) else "ok"
