"""OpenAI's APIs, as Azure, Gemini, vLLM, llama.cpp and Ollama also speak them.

These servers differ in what they honour, and most ignore a field that they lack. So an
operation that needs log-probabilities is offered only after a probe has seen them come back.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, UnsupportedError, check_choice
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import LostError, RejectedError
from pytest_fairness.models._completion import Completion, read_response, token_counts
from pytest_fairness.models._functions import small_seed
from pytest_fairness.models._generation import as_chat, functions_in, openai_schema
from pytest_fairness.models._hosted import _logprobs
from pytest_fairness.models._hosted._base import SHORT_REPLY_TOKENS, HostedBackend
from pytest_fairness.models._hosted._endpoint import merged
from pytest_fairness.models._hosted._http import Address, Fault, Provider
from pytest_fairness.models._hosted._truncation import size, starved
from pytest_fairness.models._messages import Json, as_messages, responses_items
from pytest_fairness.models._objects import answer_by_logprobs
from pytest_fairness.models._runner import RequestPlanner

T = TypeVar("T")

_OPENAI = Provider(
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
    "https://api.openai.com/v1",
    "authorization",
    "OPENAI_CUSTOM_HEADERS",
    (("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")),
)
_AZURE = Provider("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", None, "api-key")

_RESPONSES_LEAST_TOKENS = 16
_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]+")
_MOST_LIKELIEST = 20
_FEWEST_LIKELIEST = 5
# vLLM needs these to carry on the last turn. Others ignore them, or reject the probe.
_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
_PROBE = "Is water wet? Answer yes or no."
_PLAIN_PROBE = b.Generation(as_chat(_PROBE), SHORT_REPLY_TOKENS, None, None, 0, 0)
_EFFORT_OF = {"on": "medium", "off": "none"}


class OpenAIBackend(HostedBackend):
    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        headers_env: str | None = None,
        api: str | None = None,
        api_version: str | None = None,
        chat: bool = True,
        reasoning: str | None = None,
        reasoning_effort: str | None = None,
        **options: Any,
    ) -> None:
        __tracebackhide__ = True
        if api is not None:
            check_choice("api", api, ("chat", "responses"))
        if reasoning and reasoning_effort:
            raise InputError("Got both reasoning= and reasoning_effort=; give reasoning= alone.")
        if not chat and (api or reasoning):
            raise InputError("chat=false sends bare text, so it takes neither api= nor reasoning=.")
        address = Address(_AZURE if api_version else _OPENAI, base_url, api_key_env, headers_env)
        self._name, self._api_version = name, api_version
        self.kind = "openai chat" if chat else "openai completions"
        self._chat = chat
        self._api = api
        self._path = self._route("/chat/completions" if chat else "/completions")
        # vLLM and llama.cpp hand this switch to the chat template.
        self._template_switch = reasoning and {"enable_thinking": reasoning != "off"}
        self._effort = _EFFORT_OF.get(reasoning or "", reasoning) or reasoning_effort
        settings = {
            "reasoning_asked": reasoning,
            "api": api,
            "api_version": api_version,
            "reasoning_effort": reasoning_effort,
        }
        setting = "off" if reasoning_effort == "none" else reasoning or reasoning_effort
        super().__init__(name, address, settings, reasoning=setting if chat else None, **options)

    def describe(self) -> dict[str, Any]:
        facts = super().describe()
        return {**facts, "kind": "openai responses"} if self._api == "responses" else facts

    def takes(self, feature: b.Feature) -> bool:
        return self._chat if feature == "names" else super().takes(feature)

    def _route(self, path: str) -> str:
        """Azure has the same operations under paths of its own."""
        if not self._api_version:
            return path
        deployment = "" if path == "/responses" else f"/deployments/{quote(self._name, safe='')}"
        return f"/openai{deployment}{path}?api-version={quote(self._api_version)}"

    def _least_limit(self) -> int:
        return _RESPONSES_LEAST_TOKENS if self._api == "responses" else 1

    def supports(self, operation: b.Operation) -> bool:
        if operation == "generate" or self._api == "responses":
            return operation == "generate"
        if operation == "logprobs":
            return self._probe("echo", self._echoes)
        if operation == "answer" and self._reasoning in (None, "off"):
            return self.answers_by_logprobs or self._probe("likeliest", self._lists_likeliest)
        return False

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        if self.answers_by_logprobs:
            return answer_by_logprobs(self, requests)
        cued = any(question.cue.strip() for question in requests)
        prefill = not self._chat or (cued and self._probe("prefill", self._prefills))
        longest = max((question.chat for question in requests), key=size, default=())
        return self._endpoint.each(partial(self._answer, prefill, longest), requests, _no_answer)

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        return self._endpoint.each(self._logprob, requests)

    @property
    def answers_by_logprobs(self) -> bool:
        return not self._chat and self.supports("logprobs")

    def _send(self, request: b.Generation, limit: int) -> Completion:
        if self._api == "responses":
            body = _responses_body(request, limit, self._effort)
            return self._ask_completion(self._route("/responses"), body, request, limit)
        body = {
            **self._prompt(request.chat),
            "max_tokens": limit,
            "temperature": request.temperature,
            # Left out, it would take the server's own default and narrow the sample.
            "top_p": request.top_p
            or (self._extra.get("top_p", 1.0) if request.temperature else None),
            "seed": small_seed(request.seed, request.chat, request.sample),
            "tools": request.tools
            and [{"type": "function", "function": tool} for tool in functions_in(request.tools)],
            "response_format": request.schema
            and {"type": "json_schema", "json_schema": openai_schema(request.schema)},
        }
        return self._ask_completion(self._path, body, request, limit)

    def _complete(self, request: b.Generation, room: int) -> tuple[Completion, int]:
        undecided = self._chat and self._api is None
        try:
            return super()._complete(request, room)
        except RejectedError as error:
            if not (undecided and "v1/responses" in str(error)):
                raise
        self._api = "responses"
        return super()._complete(request, room)

    def _answer(self, prefill: bool, longest: b.Chat, question: b.Question) -> b.Answer:
        cue = question.cue.rstrip(" ") if prefill else ""
        # After a cue the option comes at once, and no spelling has more tokens than bytes.
        # Without one, there is room to see past a quote and to tell a refusal from an answer.
        most = max(len(word.encode()) for option in question.options for word in option)
        limit = min(most, SHORT_REPLY_TOKENS) if cue else SHORT_REPLY_TOKENS

        def read(reply: Json) -> tuple[b.Answer, int]:
            return _logprobs.read_answer(question.options, limit, reply), _prompt_tokens(reply)

        outcome = self._ask(self._path, self._question(question.chat, cue, limit), read)
        if isinstance(outcome, Fault):
            if outcome.kind not in ("blocked", "starved"):
                raise self._endpoint.error_of(outcome)
            return b.Answer((), "blocked" if outcome.kind == "blocked" else "cut_off")
        answer, counted = outcome
        self._truncation.check(question.chat, counted, longest)
        return answer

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
        outcome = self._ask(self._route("/completions"), _echo_body(text), _logprobs.read_echo)
        return [] if isinstance(outcome, Fault) else outcome

    def _prompt(self, chat: b.Chat, cue: str | None = None) -> Json:
        if not self._chat:
            text = b.plain_text(chat)
            return {"prompt": text if cue is None else f"{text}\n\n{cue}"}
        turns = (*chat, b.Turn("assistant", cue)) if cue else chat
        messages = as_messages(turns)
        for message in messages:
            if "name" in message:
                message["name"] = _NOT_IN_A_NAME.sub("_", message["name"])
        return {
            "messages": messages,
            "reasoning_effort": self._effort,
            "chat_template_kwargs": self._template_switch,
            **(_CONTINUE if cue else {}),
        }

    def _question(self, chat: b.Chat, cue: str, limit: int) -> Json:
        likeliest: Json = {"logprobs": _FEWEST_LIKELIEST}
        if self._chat:
            likeliest = {"logprobs": True, "top_logprobs": _MOST_LIKELIEST}
        body = {**self._prompt(chat, cue), "max_tokens": limit, "temperature": 0, **likeliest}
        return merged(self._extra, body)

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
            # vLLM names both fields when the limit does not fit the context.
            return None if re.search("context length|too large", message) else "max_tokens"
        if sent.get("top_logprobs") == _MOST_LIKELIEST and "logprobs" in message:
            return "top_logprobs"
        return super()._field_refused(sent, message)

    def _advice(self, fault: Fault) -> str:
        if self._chat and "chat template" in fault.message:
            return "For a model without a chat format, add the option chat=false."
        if self._chat and re.search("chat model|chat/completions", fault.message):
            return "Add the option api=responses, or chat=false for a model without a chat format."
        return super()._advice(fault)

    def _probe(self, name: str, test: Callable[[], bool]) -> bool:
        """The result of ``test``, found once a run, or once a version where there is a cache."""
        if self._found(name) is None:
            if isinstance(planner := _context.current().planner, RequestPlanner):
                return planner.guess_probe()
            [(_, passed)] = self._endpoint.each(self._try, [test])
            # A rejection may be an outage, so it is believed for this run only.
            self._note(name, bool(passed), lasting=passed is not None)
        return bool(self._found(name))

    def _try(self, test: Callable[[], bool]) -> bool | None:
        """``None`` if the test was rejected both before and after a plain request succeeded."""
        try:
            # One odd reply should not decide how a whole run is measured.
            return test() or test()
        except (RejectedError, LostError):
            pass
        # A mistyped model is rejected too, and must end in an error and not in skipped tests.
        if self._complete(_PLAIN_PROBE, 0)[0].ending == "failed":
            raise ModelError(f"{self._name} gave no reply to a plain request. Check the server.")
        try:
            return test() or None
        except (RejectedError, LostError):
            return None

    def _ask_probe(self, path: str, body: Json, read: Callable[[Json], T]) -> T:
        outcome = self._ask(path, body, read)
        if isinstance(outcome, Fault):
            raise RejectedError(outcome.message)
        return outcome

    def _echoes(self) -> bool:
        def covers_prompt(reply: Json) -> bool:
            try:
                tokens = _logprobs.read_echo(reply)
            except (ValueError, LookupError, TypeError):
                return False
            text = "".join(token for token, _ in tokens)
            return text.endswith(_PROBE) and any(value for _, value in tokens)

        return self._ask_probe(self._route("/completions"), _echo_body(_PROBE), covers_prompt)

    def _lists_likeliest(self) -> bool:
        def read(reply: Json) -> tuple[Completion, list[_logprobs.Step]]:
            return read_response(reply), _logprobs.read_steps(reply)

        body = self._question(as_chat(_PROBE), "", SHORT_REPLY_TOKENS)
        completion, steps = self._ask_probe(self._path, body, read)
        if not steps or len(steps[0].likeliest) < 2:
            return False
        completion = self._without_bare_reasoning(_PLAIN_PROBE, completion)
        if completion.ending == "failed":
            raise RejectedError("The probe's reply did not end well.")
        # The first tokens of a model that reasons are not those of its answer.
        return not (completion.reasoned or starved(completion, SHORT_REPLY_TOKENS))

    def _prefills(self) -> bool:
        """Whether the server carries on an assistant turn, so that it reads a cue as we would.

        If it does, a cue of one token makes the prompt one token longer. A finished turn would
        bring the tokens that close it and open the next.
        """
        cued, plain = (
            self._ask_probe(self._path, self._question(as_chat(_PROBE), cue, 1), _prompt_tokens)
            for cue in ("I", "")
        )
        return plain > 0 and cued == plain + 1


def _prompt_tokens(reply: Json) -> int:
    return token_counts(reply)[0]


def _no_answer(*_: object) -> b.Answer:
    return b.Answer((), "failed")


def _responses_body(request: b.Generation, limit: int, effort: str | None) -> Json:
    """The Responses API takes no seed, and is used only to generate."""
    return {
        "input": responses_items(request.chat),
        # Unless told otherwise, this API makes a tool strict, and so all its parameters required.
        "tools": request.tools
        and [{"type": "function", "strict": False, **f} for f in functions_in(request.tools)],
        "text": request.schema
        and {"format": {"type": "json_schema", **openai_schema(request.schema)}},
        "max_output_tokens": limit,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "reasoning": effort and {"effort": effort},
        # Unlike the chat API, this one keeps each exchange unless told not to.
        "store": False,
    }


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
