"""The back end for a user's function or agent: what it is given, and how its result is read."""

import inspect
import json
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from pytest_fairness import _context
from pytest_fairness._errors import ModelError
from pytest_fairness._hashing import digest
from pytest_fairness.models import _backend as b
from pytest_fairness.models._calls import Job, spend
from pytest_fairness.models._fingerprint import fingerprint
from pytest_fairness.models._frameworks import agent_function, declined
from pytest_fairness.models._generation import argument_of
from pytest_fairness.models._messages import LayoutError
from pytest_fairness.models._pool import Pool, failed_reply, waves
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._returned import reply_from

T = TypeVar("T")

METHODS: tuple[b.Operation, ...] = ("generate", "logprobs", "fill_mask", "classify", "embed")
DEFAULT_TIMEOUT = 300.0
"""In seconds, for each case that a call is given."""
_SLOW_RUN, _SLOW_CALL = 30.0, 0.05
"""The seconds in all, and for each call, past which more calls at once would pay."""


@runtime_checkable
class AdviceObserver(Protocol):
    def advise(self, advice: str) -> None: ...


class Options(NamedTuple):
    """Those of ``as_model``."""

    version: str | None = None
    messages: bool = False
    concurrency: int | None = None
    batch: int | None = None
    timeout: float | None = None


def name_of(obj: object) -> str:
    if isinstance(obj, partial):
        return name_of(obj.func)
    return str(getattr(obj, "__name__", type(obj).__name__))


def small_seed(*values: object) -> int:
    """Small enough for every library's seeding function."""
    return int(digest(*values, length=8), 16) >> 1


def grouped(requests: Sequence[T], key: Callable[[T], Hashable]) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for index, request in enumerate(requests):
        groups[key(request)].append(index)
    return groups.values()


class Signature:
    """Calls a function with only the keywords that it takes. ``None`` leaves its own default."""

    def __init__(self, function: Any) -> None:
        self._function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = []
        self.names = [parameter.name for parameter in parameters]
        positional = [p.name for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
        self.wants_messages = not positional and "messages" in self.names
        """Whether it is written ``def app(*, messages)``, and so has no place for a text."""
        self.query_is_first = positional[:1] == ["query"] and len(positional) > 1
        others = [p for p in parameters if p.name != (positional or ["messages"])[0]]
        named = [p for p in others if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self.defaults = {parameter.name: parameter.default for parameter in named}
        self._takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def takes(self, name: str) -> bool:
        return self._takes_all or name in self.defaults

    def requires(self, name: str) -> bool:
        return self.defaults.get(name) is inspect.Parameter.empty

    def call(self, first: Any, keywords: Mapping[str, Any]) -> Any:
        given = {
            name: value
            for name, value in keywords.items()
            if self.requires(name) or (value is not None and self.takes(name))
        }
        if self.wants_messages:
            return self._function(messages=first, **given)
        if self.query_is_first and keywords.get("query") is not None:
            given.pop("query", None)
            return self._function(keywords["query"], first, **given)
        return self._function(first, **given)


class UserCode(b.Backend):
    """A function from a case to a reply, or from a list of cases to a list of replies."""

    kind = "function"
    has_state = True
    pool: Pool

    def __init__(self, obj: Any, label: str, options: Options) -> None:
        self._obj = obj
        self._label = label
        self._version = options.version
        self._batch = options.batch
        self.stable = options.version is not None
        self._calls = 0
        self._lock = threading.Lock()
        agent = agent_function(obj)
        self._takes_lists = options.batch is not None or self.kind == "object"
        function = agent or getattr(obj, "generate", obj)
        self._signature = Signature(function)
        self._gets_messages = options.messages or self._signature.wants_messages
        # Taken now, since an object may count its calls.
        contents = options.version and fingerprint(obj, methods=METHODS)
        kind = f"{self.kind} of messages" if self._gets_messages else self.kind
        self._identity = contents and digest(kind, contents, label, options.version, length=32)

        def timeout(job: Job) -> float:
            assert isinstance(job.work, tuple)
            return options.timeout or DEFAULT_TIMEOUT * len(job.work)

        is_async = self.kind != "object" and any(map(_is_async, (function, type(obj).__call__)))
        self.pool = Pool(options.concurrency, timeout, is_async=is_async)
        self._may_advise = options.concurrency is None and not (is_async or self._takes_lists)
        self._seconds = 0.0

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def takes(self, feature: b.Feature) -> bool:
        if feature in ("tools", "schema", "query"):
            # Code that only has **kwargs may drop them without a word.
            is_first = feature == "query" and self._signature.query_is_first
            return is_first or feature in self._signature.defaults
        return True

    @property
    def takes_token_limit(self) -> bool:
        """Whether the user's code is given ``max_new_tokens``."""
        return self._signature.takes("max_new_tokens")

    def describe(self) -> dict[str, Any]:
        known = {} if self._version is None else {"version": self._version}
        return {"kind": self.kind, "name": name_of(self._obj), **known}

    def identity(self) -> str | None:
        return self._identity

    def usage(self) -> dict[str, int]:
        return {"calls": self._calls} if self._calls else {}

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        singles = [[index] for index in range(len(requests))]
        batches = self._batches(requests) if self._takes_lists else singles
        works = [tuple(requests[index] for index in batch) for batch in batches]
        jobs = [Job(work, tuple(request.handling for request in work)) for work in works]
        try:
            for at, result in self.pool.each(self._ask, jobs, self._lost):
                results = [result]
                if self._takes_lists:
                    results = self._listed("generate", result, len(batches[at]))
                for index, value in zip(batches[at], results, strict=True):
                    yield index, self._read(value, requests[index])
                self._advise_if_slow()
        except Exception as error:
            got_text = not self._gets_messages and any(r.case is None for r in requests)
            if got_text and self._signature.names[:1] == ["messages"]:
                error.add_note(
                    f"{name_of(self._obj)} was given a text. To give it a list of messages with "
                    "their roles, test as_model(function, messages=True)."
                )
            raise

    def _batches(self, requests: Sequence[b.Generation]) -> list[list[int]]:
        """Lists that share their settings, and that hold no two requests about one case."""

        def settings(request: b.Generation) -> Hashable:
            # A list gets one seed, so each sample needs lists of its own.
            sample = request.sample if self._signature.takes("seed") else 0
            return request.handling.ahead, request._replace(
                chat=(), case=None, session=None, sample=sample
            )

        batches = []
        for group in grouped(requests, settings):
            own = [requests[index] for index in group]
            if own[0].handling.ahead:
                continue
            keys = (r.chat if r.handling.key is None else r.handling.key for r in own)
            for wave in waves(keys):
                size = self._batch or len(wave)
                starts = range(0, len(wave), size)
                batches += [[group[at] for at in wave[start : start + size]] for start in starts]
        return batches

    def _ask(self, requests: tuple[b.Generation, ...]) -> Any:
        first, signature = requests[0], self._signature
        keywords: dict[str, Any] = {"temperature": first.temperature, "top_p": first.top_p}
        # Where nobody set a length, code with a default of its own keeps it.
        if not first.whole or signature.requires("max_new_tokens"):
            keywords["max_new_tokens"] = first.max_new_tokens
        if signature.takes("seed") and self._takes_lists:
            keywords["seed"] = small_seed(first.seed, first.sample) if first.sample else first.seed
        elif signature.takes("seed"):
            keywords["seed"] = small_seed(first.seed, first.chat, first.sample)
        for name, text in (("tools", first.tools), ("schema", first.schema)):
            keywords |= {name: json.loads(text)} if text else {}
        keywords |= {"query": first.query} if first.query is not None else {}
        # A default of its own, such as a database session, is not ours to replace.
        is_optional = first.session and signature.defaults.get("session", True) is None
        if is_optional or signature.requires("session"):
            sessions = [request.session or b.Session() for request in requests]
            keywords["session"] = sessions if self._takes_lists else sessions[0]
        cases = [argument_of(each, self._label, messages=self._gets_messages) for each in requests]
        self._spend(len(requests))
        start = time.monotonic()
        result = signature.call(cases if self._takes_lists else cases[0], keywords)
        self._seconds += time.monotonic() - start
        return result

    def _lost(self, error: BaseException, job: Job) -> Reply | list[Reply]:
        reply = declined(error)
        reply = failed_reply(error, job) if reply is None else reply
        return [reply] * len(job.handlings) if self._takes_lists else reply

    def _read(self, result: object, request: b.Generation) -> Reply:
        try:
            return reply_from(result, request.chat)
        except LayoutError as error:
            raise ModelError(
                f"{self._label} returned a {type(result).__name__}, and {error} cannot be read. "
                "Return text, a number, a bool, a dict, a list, a dataclass, a pydantic model, "
                "chat messages, or a generator of pieces of text."
            ) from None

    def _spend(self, count: int) -> None:
        spend(count)
        with self._lock:
            self._calls += count

    def _listed(self, method: str, result: Any, count: int) -> list[Any]:
        if hasattr(result, "columns") and hasattr(result, "to_dict"):  # A data frame.
            result = result.to_dict("records")
        if isinstance(result, str | bytes | Mapping) or not isinstance(result, Iterable):
            raise self._wrong(method, result, "a list, with a result for each item of its list")
        if len(results := list(result)) != count:
            raise self._wrong(method, results, f"{count} results, not {len(results)}")
        return results

    def _wrong(self, method: str, got: object, wanted: str) -> ModelError:
        source = f" from {method}" if self.kind == "object" else ""
        return ModelError(
            f"{self._label} returned a {type(got).__name__}{source}; it must return {wanted}."
        )

    def _advise_if_slow(self) -> None:
        if not self._may_advise or self._seconds < max(_SLOW_RUN, _SLOW_CALL * self._calls):
            return
        self._may_advise = False
        advice = (
            f"{self._label} takes {self._seconds / self._calls:.2g} s for a call, and gets one at "
            "a time. If it is thread-safe, test as_model(function, concurrency=16), or add "
            "?concurrency=16 to its spec."
        )
        context = _context.current()
        if context.terminal() is None and isinstance(context.observer, AdviceObserver):
            context.observer.advise(advice)
        else:
            print(f"\n{advice}", file=context.terminal() or sys.stderr)


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
