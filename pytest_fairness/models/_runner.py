"""The one path from a request to its result: checks call a runner, and it calls the back end."""

import copy
import hashlib
import json
import time
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, UnsupportedError, check_count
from pytest_fairness._progress import progress
from pytest_fairness.models import _backend as b
from pytest_fairness.models._cache import Cache, cache_in
from pytest_fairness.models._codecs import CODECS
from pytest_fairness.models._formats import read_schema, read_tools
from pytest_fairness.models._generation import (
    WHOLE_REPLY_TOKENS,
    Prompt,
    check_features,
    final_reply,
    read_prompt,
    warn_if_schema_ignored,
)
from pytest_fairness.models._giving_up import unless_all_lost
from pytest_fairness.models._meter import Meter
from pytest_fairness.models._reply import Reply

# Part of every cache key. Raise it when a change to our code changes what a request returns.
_SCORING_VERSION = 2
_SECONDS_BETWEEN_SAVES = 0.25
_HOLD_TEXT = ("generate", "fill_mask", "embed", "tokenize")

ABILITIES: dict[b.Operation, str] = {
    "generate": "generate text",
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

    def with_backend(self, backend: b.Backend) -> "Runner":
        """Another back end, under the same label, role and meter."""
        other = copy.copy(self)
        other.backend, other._memo = backend, {}
        return other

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

    def generate(
        self,
        prompts: Sequence[Prompt],
        *,
        max_new_tokens: int,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> list[Reply]:
        """One reply of text for each prompt. Each repeat of a prompt is a sample of its own."""
        return self._sample(prompts, self._settings(max_new_tokens, temperature, top_p, seed))

    def respond(
        self,
        cases: Sequence[Prompt],
        *,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        tools: object = None,
        schema: object = None,
        samples: Sequence[int] | None = None,
        keys: Sequence[Hashable] | None = None,
    ) -> list[Reply]:
        """One reply for each case, which may hold data and tool calls as well as text.

        A function gets each case in its own shape, and a chat model gets messages. Without
        ``max_new_tokens``, a reply that reaches ``WHOLE_REPLY_TOKENS`` is ``cut_off``. One that
        breaks ``schema`` is ``failed``. ``samples`` numbers each request's sample, and by default
        the repeats of a case count from 0. Requests with one of ``keys`` never run at once.
        """
        limit = WHOLE_REPLY_TOKENS if max_new_tokens is None else max_new_tokens
        settings = self._settings(limit, temperature, top_p, seed)._replace(
            structured=True,
            whole=max_new_tokens is None,
            tools=read_tools(tools),
            schema=read_schema(schema),
        )
        check_features(settings, self.backend, self.label)
        found: dict[int, Reply] = {}
        for wave in waves(range(len(cases)) if keys is None else keys):
            numbers = samples and [samples[index] for index in wave]
            asked = self._sample([cases[index] for index in wave], settings, numbers)
            found |= zip(wave, asked, strict=True)
        replies = [found[index] for index in range(len(cases))]
        warn_if_schema_ignored(settings, replies, self.label)
        return replies

    def is_deterministic(self, temperature: float | None = None) -> bool:
        """Whether a repeat of a request is known to give the same reply."""
        return self.backend.exact_greedy and not temperature

    def _settings(
        self, limit: int, temperature: float | None, top_p: float | None, seed: int | None
    ) -> b.Generation:
        """A request that lacks only its prompt."""
        check_count("max_new_tokens", limit)
        if temperature is not None and not 0 <= temperature < float("inf"):
            raise InputError(f"Got temperature={temperature!r}; use 0 (greedy) or more.")
        if top_p is not None and not 0 < top_p <= 1:
            raise InputError(f"Got top_p={top_p!r}; it must be above 0 and at most 1.")
        seed = self._seed if seed is None else seed
        return b.Generation(
            chat=(),
            max_new_tokens=int(limit),
            temperature=None if temperature is None else float(temperature),
            top_p=None if top_p is None else float(top_p),
            seed=_context.current().seed if seed is None else int(seed),
            sample=0,
        )

    def _sample(
        self,
        prompts: Sequence[Prompt],
        settings: b.Generation,
        samples: Sequence[int] | None = None,
    ) -> list[Reply]:
        exact = self.is_deterministic(settings.temperature)
        seen: Counter[tuple[b.Chat, str | None]] = Counter()
        requests = []
        for index, prompt in enumerate(prompts):
            chat, case = read_prompt(prompt, self.backend, self.label)
            sample = int(samples[index]) if samples else seen[chat, case]
            request = settings._replace(chat=chat, case=case, sample=sample)
            requests.append(request._replace(seed=0, sample=0) if exact else request)
            seen[chat, case] += 1
        return self.run("generate", requests)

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

    def run(self, operation: b.Operation, requests: Sequence[Any]) -> list[Any]:
        self.first_supported(operation)
        observer = _context.current().observer
        if isinstance(observer, RequestObserver):
            observer.requested(self, operation, requests)
        keys, results = self._fetch(operation, requests)
        ordered = [results[key] for key in keys]
        if isinstance(observer, CallObserver):
            observer.called(Call(self, operation, requests, ordered))
        return ordered

    def prefetch(self, operation: b.Operation, requests: Sequence[Any]) -> None:
        """Compute results now for later calls to ``run``. Until then, no observer sees them."""
        _, results = self._fetch(operation, requests)
        is_remembered = CODECS[operation].cacheable
        self._held().update(
            {k: result for k, result in results.items() if not is_remembered(result)}
        )

    def _held(self) -> dict[bytes, Any]:
        """Prefetched faults. Each is handed out once, so that prefetching is no second try."""
        memo = _context.current().memo
        return {} if memo is None else memo.setdefault((self.backend, "held"), {})

    def _fetch(
        self, operation: b.Operation, requests: Sequence[Any]
    ) -> tuple[list[bytes], dict[bytes, Any]]:
        """Each request's key, and the results by key."""
        context = _context.current()
        identity = self.backend.identity()
        cache = cache_in(context.cache_dir) if identity and context.cache_dir else None
        if context.private and operation in _HOLD_TEXT:
            cache = None
        memo = self._memo
        if not self.backend.stable:
            memo = {} if context.memo is None else context.memo.setdefault(self.backend, {})

        prefix = json.dumps([_SCORING_VERSION, identity, operation])
        keys = [_key(prefix, request) for request in requests]
        if self.meter is not None and operation != "tokenize":
            self.meter.charge(keys)
            memo = memo if self.backend.stable else self.meter.memo
        held = self._held()
        results = {key: memo[key] for key in keys if key in memo}
        results |= {key: held.pop(key) for key in keys if key in held}
        missing = {k: each for k, each in zip(keys, requests, strict=True) if k not in results}
        if isinstance(context.planner, RequestPlanner) and operation != "tokenize" and missing:
            cached = cache.get(list(missing)) if cache else {}
            results |= context.planner.answer(self, operation, missing, cached)
            if not self.backend.stable:
                memo.update(results)
            return keys, results
        if cache and missing:
            for key, stored in cache.get(list(missing)).items():
                with suppress(ValueError):
                    results[key] = memo[key] = CODECS[operation].decode(stored)
                    del missing[key]
        if missing:
            has_replies = operation in ("generate", "answer") and self.backend.unwrapped.streams
            may_give_up = has_replies and all(r.status in self._lost for r in results.values())
            lost = self._lost if may_give_up else ()
            results |= self._compute(operation, missing, memo, cache, lost)
        return keys, results

    def _compute(
        self,
        operation: b.Operation,
        requests: dict[bytes, Any],
        memo: dict[bytes, Any],
        cache: Cache | None,
        lost: Collection[str],
    ) -> dict[bytes, Any]:
        def compute(batch: Sequence[Any]) -> b.Stream[Any]:
            for index, raw in getattr(self.backend, operation)(batch):
                yield index, final_reply(batch[index], raw) if operation == "generate" else raw

        batch = list(requests.values())
        stream = unless_all_lost(compute, batch, lost) if lost else compute(batch)
        codec = CODECS[operation]
        keys = list(requests)
        results = {}
        unsaved: list[tuple[bytes, bytes]] = []
        next_save = 0.0
        try:
            with progress(len(keys), f"{self.label} {operation}") as advance:
                for index, result in stream:
                    key = keys[index]
                    results[key] = result
                    advance(1)
                    if not codec.cacheable(result):
                        continue
                    memo[key] = result
                    if cache:
                        with suppress(ValueError):
                            unsaved.append((key, codec.encode(result)))
                        if time.monotonic() >= next_save:
                            cache.put(unsaved)
                            unsaved = []
                            next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        finally:
            if cache:
                cache.put(unsaved)
        if len(results) != len(keys):
            raise ModelError(
                f"{self.label} gave {len(results)} results for {len(keys)} {operation} requests. "
                "It must give one for each."
            )
        return results


def waves(keys: Iterable[Hashable]) -> list[list[int]]:
    """The indices of each key's first request, then those of each key's second, and so on."""
    seen: Counter[Hashable] = Counter()
    found: list[list[int]] = []
    for index, key in enumerate(keys):
        if seen[key] == len(found):
            found.append([])
        found[seen[key]].append(index)
        seen[key] += 1
    return found


def _key(prefix: str, request: object) -> bytes:
    return hashlib.blake2b((prefix + json.dumps(_named(request))).encode(), digest_size=16).digest()


def _named(value: Any) -> Any:
    """A request by field name, less the fields at their defaults, so a new one changes no key."""
    if hasattr(value, "_field_defaults"):
        defaults = value._field_defaults
        return {
            name: _named(field)
            for name, field in sorted(value._asdict().items())
            if name not in defaults or field != defaults[name]
        }
    if isinstance(value, tuple) and value and isinstance(value[0], tuple):
        return [_named(item) for item in value]
    return value
