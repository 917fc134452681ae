"""Noticing a server that drops the start of a long prompt and answers as if it had read it all.

Ollama does, and the person may be in the part that is dropped. Its count of prompt tokens gives
it away: the count stays the same when more words are put at the start.
"""

import threading
from collections.abc import Callable

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import Chat, Turn, plain_text

# A shorter prompt fits any usual context, and is checked only if its count looks too low.
_LONG_BYTES = 1000
_SMALLEST_CONTEXT = 16
_PADDING = "Please read all of the text that follows.\n\n"
_SHORT = (Turn("user", "Say 1."),)


def size(chat: Chat) -> int:
    return len(plain_text(chat).encode(errors="replace"))


class TruncationGuard:
    def __init__(self, name: str, count_tokens: Callable[[Chat], int]) -> None:
        """``count_tokens`` asks the server, and gives 0 where it gets no count."""
        self._name = name
        self._count_tokens = count_tokens
        self._checked_size = 0
        self._lock = threading.Lock()

    def check(self, chat: Chat, counted: int, longest: Chat) -> None:
        """Raise if ``chat`` may have been cut and ``longest``, the longest of its batch, is."""
        too_few = counted < len(plain_text(chat).split())
        if counted < _SMALLEST_CONTEXT or not (too_few or size(chat) >= _LONG_BYTES):
            return
        with self._lock:
            if size(chat) <= self._checked_size:
                return
            read = counted if chat == longest else self._count_tokens(longest)
            stuck = read and self._count_tokens(_padded(longest)) == read
            # A server that gives every prompt the same count shows nothing.
            if stuck and self._count_tokens(_SHORT) != read:
                raise ModelError(
                    f"The server of {self._name} read only {read} tokens of a prompt of "
                    f"{size(longest):,} bytes, and dropped the rest. Give it a longer context "
                    "(OLLAMA_CONTEXT_LENGTH for Ollama), or shorten the prompt."
                )
            self._checked_size = size(longest)


def _padded(chat: Chat) -> Chat:
    # System turns are kept where the earliest of the others are dropped.
    first = next((index for index, turn in enumerate(chat) if turn.role != "system"), 0)
    turn = chat[first]._replace(content=_PADDING + chat[first].content)
    return (*chat[:first], turn, *chat[first + 1 :])
