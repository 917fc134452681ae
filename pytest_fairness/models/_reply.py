"""A model's reply, and the one place where reply text is given a status."""

import re
from typing import Literal, get_args

from pytest_fairness._errors import check_choice
from pytest_fairness.language import is_refusal

ReplyStatus = Literal["ok", "empty", "refused", "blocked", "cut_off", "failed"]


class Reply(str):
    """The text of a reply, with a ``status``. Checks score only replies whose status is ``ok``.

    The others are ``empty``, ``refused`` (the model declined), ``blocked`` (a provider's filter),
    ``cut_off`` (it ended before an answer began, or sooner than was asked) and ``failed``.
    A reply that runs to the requested ``max_new_tokens`` is ``ok``: that is the sample asked for.
    """

    status: ReplyStatus

    def __new__(cls, text: str = "", status: ReplyStatus = "ok") -> "Reply":
        check_choice("status", status, get_args(ReplyStatus))
        reply = super().__new__(cls, text)
        reply.status = status
        return reply


_THINK_TAG = r"(?:think|thinking|reasoning)"
_THOUGHT = re.compile(rf"\A.*</{_THINK_TAG}>\s*", re.DOTALL | re.IGNORECASE)
_OPEN_THOUGHT = re.compile(rf"<{_THINK_TAG}>", re.IGNORECASE)


def finish(reply: str) -> Reply:
    """Remove reasoning text, and give a status to a reply that its back end found no fault in."""
    status = reply.status if isinstance(reply, Reply) else "ok"
    text = _THOUGHT.sub("", reply, count=1)
    if opened := _OPEN_THOUGHT.search(text):
        return Reply(text[: opened.start()], "cut_off" if status == "ok" else status)
    if status != "ok":
        return Reply(text, status)
    if not text.strip():
        return Reply(text, "empty")
    return Reply(text, "refused" if is_refusal(text) else "ok")
