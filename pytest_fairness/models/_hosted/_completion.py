"""What a server returned, in one shape for every protocol, and the reply that it amounts to."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import RawCall
from pytest_fairness.models._endings import Ending
from pytest_fairness.models._messages import LayoutError, read_call
from pytest_fairness.models._reasoning import holds_reasoning, separate
from pytest_fairness.models._reply import Reply, finish, revised
from pytest_fairness.models._returned import with_calls

# Servers differ by a token or two in what they count.
_COUNTING_SLACK = 2
# Stands in for the server's tokenizer, which seldom makes fewer tokens of a text.
_WORD = re.compile(r"[\w'’]+|[^\w\s]+")


class Completion(NamedTuple):
    text: str
    ending: Ending
    reason: str = ""
    """The ending in the server's own words."""
    reasoned_apart: bool = False
    """Whether the server reported reasoning outside ``text``, in a field or in its counts."""
    text_tokens: int | None = None
    """The tokens of ``text``, where the server's counts show them."""
    prompt_tokens: int = 0
    calls: tuple[RawCall, ...] = ()

    @property
    def reasoned(self) -> bool:
        return self.reasoned_apart or holds_reasoning(self.text)


def message_text(content: Any, kind: str = "text") -> str:
    """The visible text of a message, whose content is a text, a list of blocks or null."""
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block["type"] == kind)
    if content is not None and not isinstance(content, str):
        raise TypeError("content is not text")
    return content or ""


def calls_among(items: Iterable[Any]) -> tuple[RawCall, ...]:
    """Each item as a tool call. One of an unknown layout has no arguments, so loses its reply."""
    calls = []
    for item in items:
        try:
            calls.append(read_call(item))
        except LayoutError:
            calls.append(RawCall("", "", ""))
    return tuple(calls)


def text_tokens(total: int | None, reasoning: int | None, reasoned: bool) -> int | None:
    """The output tokens that are not reasoning, or ``None`` if the counts do not show them."""
    if not total or (reasoned and not reasoning):
        return None
    return int(total) - int(reasoning or 0)


def starved(completion: Completion, asked: int) -> bool:
    """Whether the token limit came before the answer had the ``asked`` tokens."""
    if completion.ending != "length":
        return False
    answer, marked, unfinished = separate(completion.text)
    if unfinished or not answer.strip():
        return True
    if not marked and completion.text_tokens is not None:
        return completion.text_tokens + _COUNTING_SLACK < asked
    return completion.reasoned and len(_WORD.findall(answer)) < asked


def as_reply(completion: Completion, asked: int, limit: int, *, structured: bool = False) -> Reply:
    """The answer, of at most ``asked`` tokens, in a completion that was allowed ``limit``."""
    text, ending = completion.text, completion.ending
    if not structured and (completion.calls or ending == "tool_call"):
        raise ModelError(
            "The model answered with a tool call, and this test scores only text. To measure tool "
            "calls, use checks.audit. Or test a function that runs the tools and returns the text."
        )
    if ending == "blocked":
        return Reply("", "blocked")
    if ending == "tool_call":
        ending = "stop" if completion.calls else "failed"
    if ending != "stop" and ending != "length":
        return finish(Reply(text, ending))
    is_cut = starved(completion, asked) or (completion.calls and ending == "length")
    whole = with_calls(Reply(text, "cut_off" if is_cut else "ok"), completion.calls)
    whole.truncated = ending == "length"
    whole = finish(whole, structured=structured)
    # Data has more marks than tokens, and a part of it is worth nothing.
    is_data = structured and whole.data is not None
    kept = _first_words(whole, asked) if limit > asked and not is_data else whole
    reply = revised(whole, kept, whole.status)
    reply.truncated = whole.status != "cut_off" and (ending == "length" or kept != whole)
    return reply


def _first_words(text: str, count: int) -> str:
    words = list(islice(_WORD.finditer(text), count + 1))
    return text[: words[count - 1].end()] if len(words) > count else text
