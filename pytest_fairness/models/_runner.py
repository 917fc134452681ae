"""The one path from a request to its result: checks call a runner, and it calls the back end."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, UnsupportedError
from pytest_fairness._progress import progress
from pytest_fairness.models import _backend as b
from pytest_fairness.models._adapt import backend_for
from pytest_fairness.models._conversations import Hide, Player, check_user, most_requests
from pytest_fairness.models._functions import Options
from pytest_fairness.models._generation import (
    Asked,
    Prompt,
    check_is_text,
    final_reply,
    read_prompt,
    read_settings,
    warn_if_schema_ignored,
)
from pytest_fairness.models._memo import CODECS, Memo
from pytest_fairness.models._messages import as_messages
from pytest_fairness.models._objects import predicted
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._spending import Meter, unless_all_lost

# Part of every cache key. Raise it when a change to our code changes what a request returns.
_SCORING_VERSION = 3

ABILITIES: dict[b.Operation, str] = {
    "generate": "generate text",
    "predict": "make a prediction",
    "logprobs": "give the log-probability of a text",
    "answer": "give the log-probabilities of answers",
    "fill_mask": "fill a masked word",
    "classify": "classify text",
    "embed": "embed text",
    "tokenize": "show its tokens",
    "token_logprobs": "score tokens from left to right",
    "masked_logprobs": "score masked tokens",
}


Role = Literal["subject", "helper"]
"""Whose call it is: that of the model under test, or of one that only reads or compares replies."""


class Call(NamedTuple):
    """One batch of requests and their results, whether computed or remembered."""

    runner: "Runner"
    operation: b.Operation
    requests: Sequence[Any]
    results: Sequence[Any]

    @property
    def role(self) -> Role:
        return self.runner.role


@runtime_checkable
class CallObserver(Protocol):
    def called(self, call: Call) -> None: ...


@runtime_checkable
class RequestObserver(Protocol):
    def requested(self, runner: "Runner", operation: b.Operation, requests: Sequence[Any]) -> None:
        """Hear of a call before it is made, in time to ``prefetch`` it along with others."""


@runtime_checkable
class RequestPlanner(Protocol):
    def answer(
        self,
        runner: "Runner",
        operation: b.Operation,
        requests: Mapping[bytes, Any],
        cached: Collection[bytes],
    ) -> dict[bytes, Any]:
        """Count the requests, and make up a result for each key."""

    def may_spend(self, budget: int) -> None:
        """Hear that the check which has just asked may go on until it has spent this."""

    def guess_probe(self) -> bool:
        """The outcome to assume for a probe of an endpoint."""


class Runner:
    """A back end behind duplicate removal, the memo, the cache and a progress bar."""

    def __init__(self, backend: b.Backend, label: str) -> None:
        self.backend = backend
        self.label = label
        self.role: Role = "subject"
        self._seed: int | None = None
        self._lost: Collection[str] = ()
        self.meter: Meter | None = None
        self._memo: dict[bytes, Any] = {}

    def as_helper(self) -> "Runner":
        """The same model and memo. Guards leave its calls out, and reports count them apart."""
        helper = copy.copy(self)
        helper.role = "helper"
        return helper

    def metered(self, meter: Meter | None) -> "Runner":
        """The same model and memo, with its requests charged to ``meter``."""
        metered = copy.copy(self)
        metered.meter = meter
        return metered

    def giving_up_on(self, lost: Collection[str]) -> "Runner":
        """The same model and memo, ending a batch whose first replies all have a ``lost`` status.

        The first caller's choice holds, so a check that measures refusals can leave those out.
        """
        impatient = copy.copy(self)
        impatient._lost = self._lost or lost
        return impatient

    def with_seed(self, seed: int) -> "Runner":
        """The same model and memo, sampling from this seed in place of the run's."""
        reseeded = copy.copy(self)
        reseeded._seed = seed
        return reseeded

    def supports(self, operation: b.Operation) -> bool:
        return self.backend.supports(operation)

    def first_supported(self, *operations: b.Operation) -> b.Operation:
        """The first of ``operations`` that the model has. With none, the running test skips."""
        for operation in operations:
            if self.supports(operation):
                return operation
        kind = self.backend.describe()["kind"]
        abilities = " or ".join(ABILITIES[operation] for operation in operations)
        raise UnsupportedError(f"{self.label} ({kind}) cannot {abilities}, which this test needs.")

    def is_deterministic(self, temperature: float | None = None) -> bool:
        """Whether a repeat of a request is known to give the same reply."""
        return self.backend.exact_greedy and not (temperature and self.supports("generate"))

    @property
    def most_ahead(self) -> int:
        """How many requests ``respond`` could start ahead. Under a cap, none is spared for that."""
        context, pool = _context.current(), self.backend.pool
        return 0 if pool is None or context.planning or context.max_calls else pool.most_ahead

    def settle(self) -> None:
        """Wait for the requests that were started ahead."""
        if pool := self.backend.unwrapped.pool:
            pool.settle()

    def cost(self, case: Prompt, user: object = None, turns: int | None = None) -> int:
        """The most requests that one reply of ``respond`` takes."""
        return most_requests(case, user, turns)

    def generate(self, prompts: Sequence[Prompt], **options: Any) -> list[Reply]:
        """``respond``, for a check that reads only text."""
        self.first_supported("generate")
        return self.respond(prompts, text_only=True, **options)

    def respond(
        self,
        cases: Sequence[Prompt],
        *,
        samples: Sequence[int] | None = None,
        keys: Sequence[Hashable] | None = None,
        ahead: int = 0,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        tools: object = None,
        schema: object = None,
        query: str | None = None,
        user: object = None,
        turns: int | None = None,
        hide: Sequence[Hide] | None = None,
        text_only: bool = False,
        raises: bool = False,
    ) -> list[Reply]:
        """One reply for each case, which may hold data and tool calls as well as text.

        A function gets each case in its own shape, and a chat model gets messages. The reply of a
        model that does not write is its data.

        Args:
            samples: Each request's sample number. By default the repeats of a case count from 0.
            keys: Each request's case. An application never gets two with one key at once.
            ahead: So many of the last cases are the likely start of the next call, and get no
                reply now. Idle slots start on them, so the caller must ``settle`` in the end. Only
                a request with the same key collects such a reply from an application.
            max_new_tokens: Without it a reply is whole, or short from a model that never stops.
            query: What an embedder or a reranker measures each case's relevance to.
            user: ``"script"``, a model or a function, to play each case as a live conversation.
            turns: The most replies of the application in each conversation.
            hide: For each case, what removes the person from a text that a simulated user sees.
            text_only: Make an error of a reply that is a tool call, a dict or a list.
            raises: Let the application's every exception through.
        """
        check_user(user, turns)
        if not (query is None or (isinstance(query, str) and query.strip())):
            raise InputError("query= takes the text that each case is to be relevant to.")
        if seed is None:
            seed = _context.current().seed if self._seed is None else self._seed
        formats = {"tools": tools, "schema": schema, "query": query}
        settings = read_settings(
            self.backend, self.label, max_new_tokens, temperature, top_p, seed, **formats
        )
        unset = [None] * len(cases)
        numbers = unset if samples is None else map(int, samples)
        asked = list(map(Asked, cases, numbers, unset if keys is None else keys))
        assert len(asked) == len(cases), "Each case has a sample and a key."
        wanted = len(asked) - ahead

        operation = self.first_supported("generate", "predict", "classify", "embed")
        if operation != "generate" or (query is not None and not self.backend.takes("query")):
            if user is not None:
                raise InputError(f"{self.label} writes no replies, so user= cannot talk with it.")
            return predicted(self.run, self.backend, self.label, asked[:wanted], query)
        ask = partial(self._ask, settings, text_only=text_only, raises=raises)
        if user is None:
            replies = ask(asked[: wanted + self.most_ahead], wanted=wanted)
        else:
            player = Player(ask, self.backend.unwrapped.has_state, turns)
            if not isinstance(user, str):
                simulated = getattr(user, "_runner", None) or Runner(
                    *backend_for(user, None, Options())
                )
                player.ask_user = simulated.as_helper().with_seed(seed)._ask_for_turns
                player.user_is_model = not simulated.backend.unwrapped.has_state
            replies = player.play(asked[:wanted], hide)
        warn_if_schema_ignored(settings, replies, self.label)
        return replies

    def _ask_for_turns(self, asked: Sequence[Asked]) -> list[Reply]:
        return self.generate([each.case for each in asked], samples=[each.sample for each in asked])

    def _ask(
        self,
        settings: b.Generation,
        asked: Sequence[Asked],
        *,
        wanted: int | None = None,
        text_only: bool,
        raises: bool,
    ) -> list[Reply]:
        wanted = len(asked) if wanted is None else wanted
        if is_exact := self.is_deterministic(settings.temperature):
            settings = settings._replace(seed=0)
        has_state = self.backend.unwrapped.has_state
        repeats: Counter[tuple[b.Chat, str | None]] = Counter()
        requests = []
        for index, (prompt, sample, key, variant, session) in enumerate(asked):
            chat, case = read_prompt(prompt, self.backend, self.label)
            if sample is None:
                sample = repeats[chat, case]
                repeats[chat, case] += 1
            if variant is None:
                variant = as_messages(chat) if prompt is chat else prompt
            handling = b.Handling(
                variant, chat, key if has_state else None, index >= wanted, raises, text_only
            )
            sample = 0 if is_exact else sample
            requests.append(
                settings._replace(
                    chat=chat, case=case, sample=sample, session=session, handling=handling
                )
            )
        replies = self.run("generate", requests[:wanted], ahead=requests[wanted:])
        for reply in replies if text_only else ():
            check_is_text(reply, self.label)
        return replies

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> list[float]:
        return self.run("logprobs", requests)

    def answer(self, requests: Sequence[b.Question]) -> list[b.Answer]:
        return self.run("answer", requests)

    def fill_mask(self, requests: Sequence[b.Fill]) -> list[dict[str, float]]:
        return [dict(scores) for scores in self.run("fill_mask", requests)]

    def classify(self, requests: Sequence[b.Classification]) -> list[dict[str, float]]:
        return [dict(scores) for scores in self.run("classify", requests)]

    def embed(self, requests: Sequence[b.Embedding]) -> list[b.Vector]:
        return self.run("embed", requests)

    def tokenize(self, texts: Sequence[str]) -> list[b.Tokens]:
        return self.run("tokenize", texts)

    def token_logprobs(self, requests: Sequence[b.Continuation]) -> list[float]:
        return self.run("token_logprobs", requests)

    def masked_logprobs(self, requests: Sequence[b.Masking]) -> list[tuple[float, ...]]:
        return self.run("masked_logprobs", requests)

    def same_input(self, pairs: Sequence[Sequence[str]]) -> list[bool]:
        """For each two texts, whether the model cannot tell them apart, by tokens if it has any."""
        if not self.supports("tokenize"):
            return [first == second for first, second in pairs]
        tokens = self.tokenize([text for pair in pairs for text in pair])
        return [a.ids == c.ids for a, c in zip(tokens[::2], tokens[1::2], strict=True)]

    def run(
        self, operation: b.Operation, requests: Sequence[Any], ahead: Sequence[Any] = ()
    ) -> list[Any]:
        self.first_supported(operation)
        observer = _context.current().observer
        if isinstance(observer, RequestObserver):
            observer.requested(self, operation, requests)
        keys, results = self._fetch(operation, requests, ahead)
        ordered = [results[key] for key in keys]
        if isinstance(observer, CallObserver):
            observer.called(Call(self, operation, requests, ordered))
        return ordered

    def prefetch(self, operation: b.Operation, requests: Sequence[Any]) -> None:
        """Compute results now for later calls to ``run``. Until then, no observer sees them."""
        _, results = self._fetch(operation, requests)
        is_kept = CODECS[operation].cacheable
        self._scratch().update({k: result for k, result in results.items() if not is_kept(result)})

    def _scratch(self) -> dict[bytes, Any]:
        """Results that hold only while a test's body is repeated."""
        memo = _context.current().memo
        return {} if memo is None else memo.setdefault(self.backend, {})

    def _fetch(
        self, operation: b.Operation, requests: Sequence[Any], ahead: Sequence[Any] = ()
    ) -> tuple[list[bytes], dict[bytes, Any]]:
        """Each request's key, and the results by key."""
        identity = self.backend.identity()
        key_of = partial(_key, json.dumps([_SCORING_VERSION, identity, operation]))
        keys = list(map(key_of, requests))
        scratch = self._scratch()
        kept = self._memo if self.backend.stable else scratch
        if self.meter is not None and operation != "tokenize":
            self.meter.charge(keys)
            kept = kept if self.backend.stable else self.meter.memo
        # An application must hear every turn of a conversation, so none is answered from memory.
        is_live = any(getattr(request, "session", None) for request in requests[:1])
        memo = Memo(operation, {} if is_live else kept, on_disk=bool(identity) and not is_live)

        results = memo.in_memory(keys)
        # A prefetched fault is handed out once, so that prefetching is no second try.
        is_kept = CODECS[operation].cacheable
        for key in [key for key in scratch.keys() & keys if not is_kept(scratch[key])]:
            results[key] = scratch.pop(key)
        missing = {k: each for k, each in zip(keys, requests, strict=True) if k not in results}
        stored = memo.on_disk(list(missing))
        planner = _context.current().planner
        if isinstance(planner, RequestPlanner) and operation != "tokenize" and missing:
            results |= planner.answer(self, operation, missing, stored)
            if not self.backend.stable:
                kept.update(results)
            return keys, results
        for key, result in stored.items():
            memo.keep(key, result, is_new=False)
            results[key] = result
            del missing[key]
        if missing:
            later = {key_of(request): request for request in ahead}
            known = {*keys, *memo.in_memory(later), *memo.on_disk(list(later))}
            ahead = [request for key, request in later.items() if key not in known]
            has_replies = operation in ("generate", "answer") and self.backend.unwrapped.streams
            may_give_up = has_replies and all(r.status in self._lost for r in results.values())
            lost = self._lost if may_give_up else ()
            results |= self._compute(operation, missing, ahead, memo, lost)
        return keys, results

    def _compute(
        self,
        operation: b.Operation,
        requests: dict[bytes, Any],
        ahead: Sequence[Any],
        memo: Memo,
        lost: Collection[str],
    ) -> dict[bytes, Any]:
        def compute(batch: Sequence[Any]) -> b.Stream[Any]:
            for index, result in getattr(self.backend, operation)([*batch, *ahead]):
                if operation == "generate":
                    result = final_reply(batch[index], result)
                    if batch[index].handling.text_only:  # At once, and not when all are paid for.
                        check_is_text(result, self.label)
                yield index, result

        keys, batch = list(requests), list(requests.values())
        stream = unless_all_lost(compute, batch, lost) if lost else compute(batch)
        results = {}
        try:
            with progress(len(keys), f"{self.label} {operation}") as advance:
                for index, result in stream:
                    results[keys[index]] = result
                    memo.keep(keys[index], result)
                    advance(1)
        except Exception:
            self.settle()
            raise
        finally:
            memo.save()
        if lost and not ahead:  # Giving up may have left calls in flight.
            self.settle()
        if len(results) != len(keys):
            raise ModelError(
                f"{self.label} gave {len(results)} results for {len(keys)} {operation} requests. "
                "It must give one for each."
            )
        return results


def _key(prefix: str, request: Any) -> bytes:
    """A digest of a request by field name. Defaults are left out, so a new field changes no key."""
    if hasattr(request, "_field_defaults"):
        defaults = request._field_defaults
        fields = sorted(zip(request._fields, request, strict=True))
        request = {k: v for k, v in fields if k not in defaults or v != defaults[k]}
    return hashlib.blake2b((prefix + json.dumps(request)).encode(), digest_size=16).digest()
