"""One reply while it is being written: when it is finished, and what its answer is."""

from pytest_fairness.models._backend import Generation
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._responses import holds_thought
from pytest_fairness.models._hf._sampling import generator_for
from pytest_fairness.models._hf._text import Ids
from pytest_fairness.models._reasoning import Separated
from pytest_fairness.models._reply import Reply, truncated

LOOKAHEAD = 24
"""Enough tokens to spell any mark that opens reasoning."""


class Draft:
    def __init__(
        self, net: Network, request: Generation, rendered: str, prompt: Ids, room: int
    ) -> None:
        self._net = net
        self.request = request
        self.rendered = rendered
        self.prompt = prompt
        self.room = room
        """The most tokens that the reasoning and the answer may take together."""
        self.generator = generator_for(request)
        self.tokens: list[int] = []
        self.next_look = request.max_new_tokens
        """The length at which to read what has been written, since reading it is not free."""
        self.finished = False
        self.reply = Reply()
        self.preamble: str | None = ""
        """The reasoning and its marks, up to the answer; ``None`` if the answer is in pieces."""

    @property
    def reasoned(self) -> bool:
        cut_off = self.reply.status == "cut_off"
        return cut_off or self.preamble is None or holds_thought(self.preamble)

    def finish(self, reply: Reply) -> None:
        self.reply, self.finished = reply, True

    def add(self, token: int) -> None:
        self.tokens.append(token)
        if len(self.tokens) >= self.next_look:
            self.look(stopped=False)

    def look(self, *, stopped: bool) -> None:
        """Finish the reply if its answer is long enough, or if it cannot go on."""
        text, wanted = self._net.text, self.request.max_new_tokens
        written = text.decode(self.tokens, special=True)
        found = self._net.responses.read(self.rendered, self.request.chat[-1].content, written)
        if not found.reasoned:
            whole = self._plain_text(self.tokens[:wanted])
            self.finish(truncated(whole) if len(self.tokens) >= wanted else Reply(whole))
            return
        answer = () if found.unfinished else text.bare([found.answer])[0]
        begun = bool(text.decode(answer).strip())
        if begun and len(answer) >= wanted:
            self.finish(truncated(text.decode(answer[:wanted])))
        elif stopped and not found.unfinished:
            self.finish(Reply(text.decode(answer)))
        elif stopped or len(self.tokens) >= self.room:
            self.finish(Reply(text.decode(answer), "cut_off"))
        else:
            more = wanted - len(answer) if begun else max(wanted, LOOKAHEAD)
            self.next_look = min(self.room, len(self.tokens) + more)
        self.preamble = _preamble(written, found) if begun else written

    def _plain_text(self, tokens: list[int]) -> str:
        text = self._net.text
        if self._net.kind != "causal" or text.chat:
            return text.decode(tokens)
        # Some tokenizers drop the space before the first word that they decode.
        before = text.decode(self.prompt[-4:])
        joined = text.decode([*self.prompt[-4:], *tokens])
        return joined[len(before) :] if joined.startswith(before) else text.decode(tokens)


def _preamble(written: str, found: Separated) -> str | None:
    start = written.rfind(found.answer.strip())
    return written[:start] if start >= 0 else None
