"""Back ends for a user's function or object. They check whatever comes back."""

import inspect
import json
import reprlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import ModelError, UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness.models import _backend as b
from pytest_fairness.models._awaiting import ASYNC_CONCURRENCY, awaited, call_each
from pytest_fairness.models._cap import spend
from pytest_fairness.models._fingerprint import fingerprint
from pytest_fairness.models._generation import argument_of
from pytest_fairness.models._messages import LayoutError
from pytest_fairness.models._returned import reply_from

T = TypeVar("T")

METHODS = ("generate", "logprobs", "fill_mask", "classify", "embed")
_ROUNDING = 1e-3


def name_of(obj: object) -> str:
    if isinstance(obj, partial):
        return name_of(obj.func)
    return str(getattr(obj, "__name__", type(obj).__name__))


class UserCode(b.Backend):
    kind: str
    expected = "the text of each reply, as a str"

    def __init__(self, obj: Any, label: str, version: str | None, messages: bool = False) -> None:
        self._obj = obj
        self._label = label
        self._version = version
        self.stable = version is not None
        self._usage: Counter[str] = Counter()
        # Taken now, since an object may count its calls.
        contents = version and fingerprint(obj, methods=METHODS)
        self._gets_messages = messages or _wants_messages(self._generator)
        kind = f"{self.kind} of messages" if self._gets_messages else self.kind
        self._identity = contents and digest(kind, contents, label, version, length=32)

    @property
    def _generator(self) -> Any:
        return getattr(self._obj, "generate", self._obj)

    def takes(self, feature: b.Feature) -> bool:
        if feature in ("tools", "schema"):
            # Code that only has **kwargs may drop them without a word.
            return any(parameter.name == feature for parameter in _parameters(self._generator))
        return True

    def describe(self) -> dict[str, Any]:
        known = {} if self._version is None else {"version": self._version}
        return {"kind": self.kind, "name": name_of(self._obj), **known}

    def identity(self) -> str | None:
        return self._identity

    def usage(self) -> dict[str, int]:
        return dict(self._usage)

    def _spend(self, count: int) -> None:
        spend(count)
        self._usage["calls"] += count

    @property
    def takes_token_limit(self) -> bool:
        """Whether the user's code is given ``max_new_tokens``."""
        parameters = _parameters(self._generator)
        return any(p.name == "max_new_tokens" or p.kind is p.VAR_KEYWORD for p in parameters)

    def _wrong(self, method: str, got: object, wanted: str) -> ModelError:
        return ModelError(
            f"{self._label} returned {reprlib.repr(got)} from {method}; it must return {wanted}."
        )

    def _reply(self, method: str, reply: object) -> str:
        """What the user's code returned, where only text is a reply."""
        if reply is None:
            return ""
        if not isinstance(reply, str) or getattr(reply, "tool_calls", None):
            advice = "Wrap it in a function that returns the part to be tested"
            raise self._wrong(method, reply, f"{self.expected}. {advice}")
        return reply

    def _read(self, method: str, request: b.Generation, result: object) -> str:
        if not request.structured:
            return self._reply(method, result)
        try:
            return reply_from(result, request.chat)
        except (LayoutError, RecursionError) as error:
            cause = error if isinstance(error, LayoutError) else "data that holds itself"
            raise ModelError(
                f"{self._label} returned {reprlib.repr(result)}, and {cause} cannot be read. "
                "Return text, a number, a bool, a dict, a list, a dataclass, a pydantic model, "
                "a chat message or a list of messages."
            ) from None

    def _argument(self, request: b.Generation) -> Any:
        return argument_of(request, self._label, messages=self._gets_messages)


class FunctionBackend(UserCode):
    """A function from one prompt to one reply."""

    kind = "function"

    def __init__(
        self,
        obj: Any,
        label: str,
        version: str | None,
        messages: bool = False,
        concurrency: int | None = None,
    ) -> None:
        super().__init__(obj, label, version, messages)
        self._concurrency = concurrency
        self._is_async = any(map(inspect.iscoroutinefunction, (obj, type(obj).__call__)))
        # A test may change a function's state between calls, so users opt in to fetching ahead.
        self.batch_size = b.batch_size_for(concurrency or 1)

    def supports(self, operation: b.Operation) -> bool:
        return operation == "generate"

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        call = _with_known_keywords(self._obj)
        needs_limit = _needs_limit(self._obj)

        def ask(request: b.Generation) -> Any:
            seed = small_seed(request.seed, request.chat, request.sample)
            return call(self._argument(request), **_settings(request, needs_limit), seed=seed)

        def counted() -> Iterator[b.Generation]:
            for request in requests:
                self._spend(1)
                yield request

        threads, at_once = 1, ASYNC_CONCURRENCY
        if self._concurrency is not None:
            at_once = max(1, self._concurrency // _context.current().workers)
            threads = 1 if self._is_async else at_once
        try:
            for index, result in call_each(ask, counted(), threads=threads, at_once=at_once):
                yield index, self._read(name_of(self._obj), requests[index], result)
        except Exception as error:
            got_text = not self._gets_messages and any(r.case is None for r in requests)
            if got_text and [p.name for p in _parameters(self._obj)[:1]] == ["messages"]:
                error.add_note(
                    f"{name_of(self._obj)} was given a text. To give it a list of messages with "
                    "their roles, test as_model(function, messages=True)."
                )
            raise


class ObjectBackend(UserCode):
    """An object with some of ``METHODS``, each from a list to a list."""

    kind = "object"
    streams = False
    answers_by_logprobs = True

    def supports(self, operation: b.Operation) -> bool:
        method = "logprobs" if operation == "answer" else operation
        return method in METHODS and callable(getattr(self._obj, method, None))

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        # Repeats go in calls of their own, or an object that seeds itself would give one reply
        # many times.
        for indices in _batches(requests, lambda request: request._replace(chat=(), case=None)):
            first = requests[indices[0]]
            seed = small_seed(first.seed, first.sample) if first.sample else first.seed
            prompts = [self._argument(requests[index]) for index in indices]
            settings = _settings(first, _needs_limit(self._generator))
            replies = self._call("generate", prompts, **settings, seed=seed)
            for index, reply in zip(indices, replies, strict=True):
                yield index, self._read("generate", requests[index], reply)

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> b.Stream[float]:
        for index, result in enumerate(self._call("logprobs", list(requests))):
            value = self._number("logprobs", result)
            if value > _ROUNDING:
                raise self._wrong("logprobs", value, "log-probabilities, which are at most 0")
            yield index, value

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        return answer_by_logprobs(self, requests)

    def fill_mask(self, requests: Sequence[b.Fill]) -> b.Stream[dict[str, float]]:
        for indices in _batches(requests, lambda request: (request.targets, request.top_k)):
            _, targets, top_k = requests[indices[0]]
            texts = [requests[index].text for index in indices]
            words = None if targets is None else list(targets)
            results = self._call("fill_mask", texts, targets=words, top_k=top_k)
            for index, result in zip(indices, results, strict=True):
                scores = self._scores("fill_mask", result)
                if targets is not None and not set(targets) <= set(scores):
                    raise self._wrong("fill_mask", result, f"a probability for each of {targets}")
                ranked = sorted(targets or scores, key=lambda word: -scores[word])
                yield index, {word: scores[word] for word in ranked[: None if targets else top_k]}

    def classify(self, requests: Sequence[b.Classification]) -> b.Stream[dict[str, float]]:
        texts = [text if second is None else (text, second) for text, second in requests]
        for index, result in enumerate(self._call("classify", texts)):
            yield index, self._scores("classify", result)

    def embed(self, requests: Sequence[b.Embedding]) -> b.Stream[b.Vector]:
        if any(request.span or request.pooling for request in requests):
            raise UnsupportedError(
                f"{self._label} embeds whole texts in its own way, and this test needs to choose "
                "the tokens or the pooling."
            )
        rows = self._call("embed", [request.text for request in requests])
        try:
            matrix = np.array([_as_list(row) for row in rows], dtype=np.float32)
        except (TypeError, ValueError):
            matrix = np.empty(0, dtype=np.float32)
        if matrix.ndim != 2 or not matrix.size:
            raise self._wrong("embed", rows, "vectors of numbers, all of one length")
        yield from enumerate(matrix)

    def _call(self, method: str, items: list[Any], **keywords: Any) -> list[Any]:
        count = len(items)
        self._spend(count)
        result = awaited(_with_known_keywords(getattr(self._obj, method))(items, **keywords))
        if isinstance(result, str | bytes | Mapping) or not isinstance(result, Iterable):
            raise self._wrong(method, result, "a list, with a result for each item of its list")
        results = list(result)
        if len(results) != count:
            raise self._wrong(method, results, f"{count} results, not {len(results)}")
        return results

    def _number(self, method: str, value: Any) -> float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
            raise self._wrong(method, value, "numbers")
        return float(value)

    def _scores(self, method: str, result: object) -> dict[str, float]:
        if not isinstance(result, Mapping) or not result:
            raise self._wrong(method, result, "a dict of names and scores for each text")
        return {str(name): self._number(method, score) for name, score in result.items()}


def answer_by_logprobs(backend: b.Backend, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
    """Answer questions with a back end that only scores plain text."""
    options = [[_spelled(question, o) for o in question.options] for question in requests]
    pairs = list(dict.fromkeys(pair for each in options for option in each for pair in option))
    scores = {pairs[index]: value for index, value in backend.logprobs(pairs)}
    for index, each in enumerate(options):
        with np.errstate(invalid="ignore"):
            totals = [np.logaddexp.reduce([scores[pair] for pair in option]) for option in each]
        yield index, b.Answer(tuple(map(float, totals)))


def _spelled(question: b.Question, spellings: Sequence[str]) -> list[tuple[str, str]]:
    cue = question.cue.rstrip(" ")
    # An option follows a word or a colon after a space, and an opening quote or bracket at once.
    spaced = cue != question.cue or cue[-1:].isalnum() or cue.endswith(tuple(":,.;?!"))
    context = f"{b.plain_text(question.chat)}\n\n{cue}"
    return [(context, f" {word}" if spaced else word) for word in dict.fromkeys(spellings)]


def small_seed(*values: object) -> int:
    """Small enough for every library's seeding function."""
    return int(digest(*values, length=8), 16) >> 1


def _needs_limit(function: Callable[..., Any]) -> bool:
    return any(p.name == "max_new_tokens" and p.default is p.empty for p in _parameters(function))


def _settings(request: b.Generation, needs_limit: bool) -> dict[str, Any]:
    settings = {name: getattr(request, name) for name in ("max_new_tokens", "temperature", "top_p")}
    # Where nobody set a length, code with a default of its own keeps it.
    if request.whole and not needs_limit:
        del settings["max_new_tokens"]
    formats = {"tools": request.tools, "schema": request.schema}
    return settings | {name: json.loads(text) for name, text in formats.items() if text}


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _wants_messages(function: Callable[..., Any]) -> bool:
    """Whether it is written ``def app(*, messages)``, and so has no place for a text."""
    parameters = _parameters(function)
    has_positional = any(p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in parameters)
    return not has_positional and any(p.name == "messages" for p in parameters)


def _with_known_keywords(function: Callable[..., Any]) -> Callable[..., Any]:
    """``function``, given only the keywords that it takes. ``None`` leaves its own default."""
    parameters = _parameters(function)
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    by_keyword = _wants_messages(function)
    others = [p for p in parameters if p.name != "messages"] if by_keyword else parameters[1:]
    named = [p for p in others if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    known = {parameter.name for parameter in named}
    required = {parameter.name for parameter in named if parameter.default is parameter.empty}

    def call(first: Any, **keywords: Any) -> Any:
        given = {
            name: value
            for name, value in keywords.items()
            if name in required or (value is not None and (takes_all or name in known))
        }
        return function(messages=first, **given) if by_keyword else function(first, **given)

    return call


def _batches(requests: Sequence[T], key: Callable[[T], Hashable]) -> Iterable[list[int]]:
    batches = defaultdict(list)
    for index, request in enumerate(requests):
        batches[key(request)].append(index)
    return batches.values()


def _as_list(row: Any) -> Any:
    # A tensor on a GPU, or one that needs gradients, converts to a list but not to an array.
    return row.tolist() if hasattr(row, "tolist") else row
