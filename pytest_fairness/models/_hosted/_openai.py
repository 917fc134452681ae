"""OpenAI's chat and completions APIs, as Azure, vLLM, llama.cpp and Ollama also speak them.

These servers differ in what they honour, and most ignore a field that they lack. So an
operation that needs log-probabilities is offered only after a probe has seen them come back.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pytest_fairness import _context
from pytest_fairness._errors import ModelError, UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.models import _backend as b
from pytest_fairness.models._cache import cache_in
from pytest_fairness.models._hosted import _choices
from pytest_fairness.models._hosted._address import Address, Provider
from pytest_fairness.models._hosted._base import HostedBackend, RejectedError, lost_reply
from pytest_fairness.models._hosted._endpoint import Endpoint, Json
from pytest_fairness.models._hosted._faults import Fault
from pytest_fairness.models._objects import answer_by_logprobs, small_seed
from pytest_fairness.models._reply import Reply, finish
from pytest_fairness.models._runner import as_chat

_OPENAI = Provider("OPENAI_BASE_URL", "OPENAI_API_KEY", "https://api.openai.com/v1")
_AZURE = Provider("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", None)

# Enough to see past an opening quote, and to tell a refusal from an answer.
_ANSWER_TOKENS = 16
_MOST_LIKELIEST = 20
_FEWEST_LIKELIEST = 5
# vLLM needs these to carry on the last turn. Others ignore them, or reject the probe.
_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
_PROBE = "Is water wet? Answer yes or no."


class OpenAIBackend(HostedBackend):
    def __init__(
        self,
        name: str,
        *,
        version: str | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        api_version: str | None = None,
        chat: bool = True,
        reasoning_tokens: int = 0,
        reasoning_effort: str | None = None,
        **limits: Any,
    ) -> None:
        __tracebackhide__ = True
        address = Address(_AZURE if api_version else _OPENAI, base_url, api_key_env)
        client = partial(_client, url=address.url, api_version=api_version)
        super().__init__(
            name, Endpoint("openai", client, address, **limits), version, reasoning_tokens
        )
        self.kind = "openai chat" if chat else "openai completions"
        self._chat = chat
        self._path = "/chat/completions" if chat else "/completions"
        chosen = {"api_version": api_version, "reasoning_effort": reasoning_effort}
        self._settings |= {option: value for option, value in chosen.items() if value}
        self._probed: dict[str, bool] = {}

    def supports(self, operation: b.Operation) -> bool:
        if operation == "logprobs":
            return self._probe("echo", self._echoes)
        if operation == "answer":
            return self._answers_by_echo() or self._probe("likeliest", self._lists_likeliest)
        return operation == "generate"

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        if self._answers_by_echo():
            return answer_by_logprobs(self, requests)
        cued = any(question.cue.strip() for question in requests)
        prefill = not self._chat or (cued and self._probe("prefill", self._prefills))
        return self._endpoint.each(partial(self._answer, prefill), requests)

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        return self._endpoint.each(self._logprob, requests)

    def _answers_by_echo(self) -> bool:
        return not self._chat and self.supports("logprobs")

    def _reply(self, request: b.Generation) -> Reply:
        body = {
            **self._prompt(request.chat),
            "max_tokens": request.max_new_tokens + self._reasoning_tokens,
            "temperature": request.temperature,
            # Left out, it would take the server's own default and narrow the sample.
            "top_p": request.top_p or (1.0 if request.temperature else None),
            "seed": small_seed(request.seed, request.chat, request.sample),
        }
        read = partial(_choices.read_reply, request.max_new_tokens)
        return self._ask(self._path, body, read, lost_reply)

    def _answer(self, prefill: bool, question: b.Question) -> b.Answer:
        cue = question.cue.rstrip(" ") if prefill else ""
        # After a cue the option comes at once, and no spelling has more tokens than bytes.
        longest = max(len(word.encode()) for option in question.options for word in option)
        limit = min(longest, _ANSWER_TOKENS) if cue else _ANSWER_TOKENS
        read = partial(_choices.read_answer, question.options, limit)
        body = self._question(question.chat, cue, limit)
        return self._ask(self._path, body, read, lambda status: b.Answer((), status))

    def _logprob(self, request: tuple[str, str]) -> float:
        text = "".join(request)
        # A space at the join belongs to the first token of the continuation.
        context = request[0].rstrip(" ")
        tokens = self._echo(text)
        if not tokens:
            return math.nan
        start = _start_of(text[len(context) :], [token for token, _ in tokens])
        if start is None:
            # Pieces of a character do not read back as text, so count the context's tokens.
            start = len(self._echo(context)) if context else 0
            if context and not start:
                return math.nan
        values = [value for _, value in tokens[min(start, len(tokens) - 1) :]]
        if None in values:
            raise UnsupportedError(
                f"{self._name} gives no probability for the first token of a text, which this "
                "test needs."
            )
        return sum(value for value in values if value is not None)

    def _echo(self, text: str) -> list[tuple[str, float | None]]:
        return self._ask("/completions", _echo_body(text), _choices.read_echo, lambda _: [])

    def _prompt(self, chat: b.Chat, cue: str | None = None) -> Json:
        if not self._chat:
            text = b.plain_text(chat)
            return {"prompt": text if cue is None else f"{text}\n\n{cue}"}
        turns = (*chat, b.Turn("assistant", cue)) if cue else chat
        return {
            "messages": [turn._asdict() for turn in turns],
            "reasoning_effort": self._settings.get("reasoning_effort"),
            **(_CONTINUE if cue else {}),
        }

    def _question(self, chat: b.Chat, cue: str, limit: int) -> Json:
        likeliest: Json = {"logprobs": _FEWEST_LIKELIEST}
        if self._chat:
            likeliest = {"logprobs": True, "top_logprobs": _MOST_LIKELIEST}
        return {**self._prompt(chat, cue), "max_tokens": limit, "temperature": 0, **likeliest}

    def _adapted(self, body: Json, refused: set[str]) -> Json:
        body = super()._adapted(body, refused)
        # max_tokens is tried first because Ollama would ignore its successor without a word.
        if "max_tokens" in refused and "messages" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "top_logprobs" in refused and "top_logprobs" in body:
            body["top_logprobs"] = _FEWEST_LIKELIEST
        return body

    def _field_refused(self, sent: Json, message: str) -> str | None:
        if "messages" in sent and "max_tokens" in sent and "max_completion_tokens" in message:
            # vLLM names both fields when a prompt is too long.
            return None if "context length" in message else "max_tokens"
        if sent.get("top_logprobs") == _MOST_LIKELIEST and "logprobs" in message:
            return "top_logprobs"
        return super()._field_refused(sent, message)

    def _advice(self, fault: Fault) -> str:
        if self._chat and any(hint in fault.message for hint in ("chat model", "chat template")):
            return "For a model without a chat format, add the option chat=false."
        return super()._advice(fault)

    def _probe(self, name: str, test: Callable[[], bool]) -> bool:
        """The result of ``test``, found once a run, or once a version where there is a cache."""
        if name not in self._probed:
            folder, identity = _context.current().cache_dir, self.identity()
            cache = cache_in(folder) if folder and identity else None
            key = digest("probe", name, identity, length=32).encode()
            stored = cache.get([key]).get(key) if cache else None
            if stored is None:
                [(_, passed)] = self._endpoint.each(self._try, [test])
                stored = bytes([passed])
                if cache:
                    cache.put([(key, stored)])
            self._probed[name] = bool(stored[0])
        return self._probed[name]

    def _try(self, test: Callable[[], bool]) -> bool:
        try:
            # One odd reply should not decide how a whole run is measured.
            return test() or test()
        except RejectedError:
            pass
        # A mistyped model is rejected too, and must end in an error and not in skipped tests.
        plain = b.Generation(as_chat(_PROBE), _ANSWER_TOKENS, None, None, 0, 0)
        if not self._endpoint.replies and self._reply(plain).status == "failed":
            raise ModelError(f"{self._name} gave no reply to a plain request. Check the server.")
        return False

    def _echoes(self) -> bool:
        def covers_prompt(reply: Json) -> bool:
            try:
                tokens = _choices.read_echo(reply)
            except (ValueError, LookupError, TypeError):
                return False
            text = "".join(token for token, _ in tokens)
            return text.endswith(_PROBE) and any(value for _, value in tokens)

        return self._ask("/completions", _echo_body(_PROBE), covers_prompt, lambda _: False)

    def _lists_likeliest(self) -> bool:
        def has_alternatives(reply: Json) -> bool:
            # A model that reasons first is cut off, and its first tokens are not its answer.
            answered = finish(_choices.read_reply(_ANSWER_TOKENS, reply)).status != "cut_off"
            steps = _choices.read_steps(reply)
            return answered and bool(steps) and len(steps[0].likeliest) > 1

        body = self._question(as_chat(_PROBE), "", _ANSWER_TOKENS)
        return self._ask(self._path, body, has_alternatives, lambda _: False)

    def _prefills(self) -> bool:
        """Whether the server carries on an assistant turn, so that it reads a cue as we would.

        If it does, a cue of one token makes the prompt one token longer. A finished turn would
        bring the tokens that close it and open the next.
        """

        def prompt_tokens(reply: Json) -> int:
            return int((reply.get("usage") or {}).get("prompt_tokens") or 0)

        cued, plain = (
            self._ask(
                self._path, self._question(as_chat(_PROBE), cue, 1), prompt_tokens, lambda _: 0
            )
            for cue in ("I", "")
        )
        return plain > 0 and cued == plain + 1


def _client(package: Any, *, url: str, api_version: str | None, **arguments: Any) -> Any:
    if api_version:
        return package.AzureOpenAI(azure_endpoint=url, api_version=api_version, **arguments)
    return package.OpenAI(base_url=url, **arguments)


def _echo_body(text: str) -> Json:
    return {"prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}


def _start_of(ending: str, tokens: Sequence[str]) -> int | None:
    """The first of the tokens that spell ``ending``. One that spans the join counts as its own."""
    text = ""
    for start in reversed(range(len(tokens))):
        text = tokens[start] + text
        if len(text) >= len(ending):
            return start if text.endswith(ending) else None
    return None
