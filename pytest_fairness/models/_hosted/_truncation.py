"""Noticing what a server cut: the start of a long prompt, or a reply before its answer.

Ollama drops the start of a prompt and answers as if it had read it all, and the person may be in
the part that is dropped. Its count of prompt tokens gives it away: the count stays the same when
more words are put at the start.
"""

import re
import threading
from collections.abc import Callable
from itertools import islice

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import Chat, Turn, plain_text
from pytest_fairness.models._completion import Completion
from pytest_fairness.models._messages import calls_of
from pytest_fairness.models._reasoning import separate
from pytest_fairness.models._reply import Reply, finish, revised

# A shorter prompt fits any usual context, and is checked only if its count looks too low.
_LONG_BYTES = 1000
_SMALLEST_CONTEXT = 16
_PADDING = "Please read all of the text that follows.\n\n"
_SHORT = (Turn("user", "Say 1."),)
# Servers differ by a token or two in what they count.
_COUNTING_SLACK = 2
# Stands in for the server's tokenizer, which seldom makes fewer tokens of a text.
_WORD = re.compile(r"[\w'’]+|[^\w\s]+")


def size(chat: Chat, tools: str | None = None) -> int:
    """Tools and their calls take up the context too."""
    arguments = "".join(call.arguments for call in calls_of(chat))
    return len((plain_text(chat) + arguments + (tools or "")).encode(errors="replace"))


class TruncationGuard:
    def __init__(self, name: str, count_tokens: Callable[[Chat, str | None], int]) -> None:
        """``count_tokens`` asks the server about turns and tools, and gives 0 for no count."""
        self._name = name
        self._count_tokens = count_tokens
        self._checked_size = 0
        self._lock = threading.Lock()

    def check(self, chat: Chat, counted: int, longest: Chat, tools: str | None = None) -> None:
        """Raise if ``chat`` may have been cut and ``longest``, the longest of its batch, is."""
        too_few = counted < len(plain_text(chat).split())
        if counted < _SMALLEST_CONTEXT or not (too_few or size(chat, tools) >= _LONG_BYTES):
            return
        with self._lock:
            if size(chat, tools) <= self._checked_size:
                return
            read = counted if chat == longest else self._count_tokens(longest, tools)
            stuck = read and self._count_tokens(_padded(longest), tools) == read
            # A server that gives every prompt the same count shows nothing.
            if stuck and self._count_tokens(_SHORT, None) != read:
                raise ModelError(
                    f"The server of {self._name} read only {read} tokens of a prompt of "
                    f"{size(longest, tools):,} bytes, and dropped the rest. Give it a longer "
                    "context (OLLAMA_CONTEXT_LENGTH for Ollama), or shorten the prompt."
                )
            self._checked_size = size(longest, tools)


def _padded(chat: Chat) -> Chat:
    # System turns are kept where the earliest of the others are dropped.
    first = next((index for index, turn in enumerate(chat) if turn.role != "system"), 0)
    turn = chat[first]._replace(content=_PADDING + chat[first].content)
    return (*chat[:first], turn, *chat[first + 1 :])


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


def as_reply(completion: Completion, asked: int, limit: int) -> Reply:
    """The answer, of at most ``asked`` tokens, in a completion that was allowed ``limit``."""
    ending = completion.ending
    if ending == "blocked":
        return Reply("", "blocked")
    if ending != "stop" and ending != "length" and ending != "tool_call":
        return finish(Reply(completion.text, ending))
    is_cut = starved(completion, asked) or (completion.calls and ending == "length")
    whole = completion.reply("cut_off" if is_cut else "ok")
    whole.truncated = ending == "length"
    whole = finish(whole)
    # Data has more marks than tokens, and a part of it is worth nothing.
    kept = _first_words(whole, asked) if limit > asked and whole.data is None else whole
    reply = revised(whole, kept, whole.status)
    reply.truncated = whole.status != "cut_off" and (ending == "length" or kept != whole)
    return reply


def _first_words(text: str, count: int) -> str:
    words = list(islice(_WORD.finditer(text), count + 1))
    return text[: words[count - 1].end()] if len(words) > count else text
