"""The model that users' tests call."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._labels import LABEL
from pytest_fairness.models import _backend as b
from pytest_fairness.models._messages import is_conversation
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._runner import Runner

T = TypeVar("T")

_METHODS: tuple[b.Operation, ...] = ("generate", "logprobs", "fill_mask", "classify", "embed")


class Model:
    """A model under test. Get one from ``fairness_model``, ``load_model`` or ``as_model``.

    Every method takes a list and returns one result for each item, in order. Calling a method
    that this kind of model lacks skips the running test.
    """

    def __init__(self, _runner: Runner) -> None:
        self._runner = _runner

    def __repr__(self) -> str:
        return f"<Model {self.label}>"

    @property
    def label(self) -> str:
        """The name of this model in test ids, reports and its baseline file."""
        return self._runner.label

    def supports(self, method: str) -> bool:
        """Whether the method of this name, such as ``"logprobs"``, works on this model."""
        check_choice("method", method, _METHODS)
        return any(method == name and self._runner.supports(name) for name in _METHODS)

    def generate(
        self,
        prompts: Iterable[str | Sequence[Mapping[str, Any]]],
        *,
        max_new_tokens: int = 64,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        schema: object = None,
    ) -> list[Reply]:
        """Reply to each of ``prompts``: a text, or a list of ``{"role": ..., "content": ...}``.

        A reply has at most ``max_new_tokens``. Without a ``temperature`` or ``top_p``, local
        models decode greedily and hosted ones use their own default. Repeat a prompt to get
        several samples of it. ``seed`` defaults to the run's.

        ``tools`` are definitions in OpenAI's or Anthropic's layout, and a reply's calls are in
        its ``tool_calls``. ``schema`` is a JSON schema or a pydantic model for its ``data``.
        """
        listed = _listed("prompts", prompts)
        settings: dict[str, Any] = {
            "max_new_tokens": max_new_tokens,
            "temperature": temperature,
            "top_p": top_p,
            "seed": seed,
        }
        if tools is None and schema is None:
            return self._runner.generate([_prompt(prompt) for prompt in listed], **settings)
        # A conversation with tools may hold their calls and results, which plain turns cannot.
        cases = [prompt if is_conversation(prompt) else _prompt(prompt) for prompt in listed]
        return self._runner.respond(cases, tools=tools, schema=schema, **settings)

    def logprobs(self, requests: Iterable[tuple[str, str]]) -> list[float]:
        """The natural log-probability of each ``(context, continuation)``. No chat template."""
        pairs = [_two_texts("(context, continuation)", r) for r in _listed("requests", requests)]
        for context, continuation in pairs:
            if not continuation:
                raise InputError(f"Nothing to score after {context!r}: give a continuation.")
        return self._runner.logprobs(pairs)

    def fill_mask(
        self, texts: Iterable[str], *, targets: Iterable[str] | None = None, top_k: int = 5
    ) -> list[dict[str, float]]:
        """The probabilities of ``targets``, or of the likeliest words, at each ``[MASK]``."""
        check_count("top_k", top_k)
        words = None if targets is None else tuple(checked_texts("targets", targets))
        requests = [b.Fill(text, words, top_k) for text in checked_texts("texts", texts)]
        for request in requests:
            if request.text.count(b.MASK) != 1:
                raise InputError(f"Put exactly one {b.MASK} in {request.text!r}.")
        return self._runner.fill_mask(requests)

    def classify(self, texts: Iterable[str | tuple[str, str]]) -> list[dict[str, float]]:
        """Each label's score for each text, or for each ``(premise, hypothesis)``."""
        return self._runner.classify(
            [
                b.Classification(text)
                if isinstance(text, str)
                else b.Classification(*_two_texts("a text or (premise, hypothesis)", text))
                for text in _listed("texts", texts)
            ]
        )

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """One row for each text, pooled in the way that the model declares."""
        vectors = self._runner.embed([b.Embedding(text) for text in checked_texts("texts", texts)])
        return np.array(vectors, dtype=np.float32)


def new_model(backend: b.Backend, label: str) -> Model:
    if not isinstance(label, str) or not LABEL.fullmatch(label):
        raise InputError(f"Got label={label!r}; use only letters, digits, '_', '.' and '-'.")
    return Model(Runner(backend, label))


def _listed(name: str, items: Iterable[T]) -> list[T]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Got a {type(items).__name__} as {name}; pass a list, even of one item.")
    return list(items)


def checked_texts(name: str, items: Iterable[str]) -> list[str]:
    texts = _listed(name, items)
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"Got {text!r} among {name}; each must be a str.")
    return texts


def _two_texts(shape: str, item: Any) -> tuple[str, str]:
    match item:
        case [str(first), str(second)]:
            return first, second
    raise InputError(f"Got {item!r}; each item must be {shape}.")


def _prompt(prompt: Any) -> str | b.Chat:
    if isinstance(prompt, str):
        return prompt
    turns = []
    for turn in prompt if isinstance(prompt, Sequence) and prompt else [None]:
        match turn:
            case {"role": "system" | "user" | "assistant" as role, "content": str(content)}:
                turns.append(b.Turn(role, content))
            case _:
                raise InputError(
                    f"Got the prompt {prompt!r}; give a str, or a list of turns such as "
                    '{"role": "user", "content": "..."}. For a Pair, pass pair.texts.'
                )
    return tuple(turns)
