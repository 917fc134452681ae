"""The model that users' tests call."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._labels import LABEL
from pytest_fairness.models import _backend as b
from pytest_fairness.models._adapt import backend_for, given_options
from pytest_fairness.models._functions import METHODS, Options
from pytest_fairness.models._messages import is_conversation
from pytest_fairness.models._reply import Reply
from pytest_fairness.models._runner import Runner

T = TypeVar("T")

ModelLike: TypeAlias = object
"""A ``Model``, or anything that ``as_model`` takes."""


class Model:
    """A model under test. Get one from `fairness_model`, `load_model` or `as_model`.

    Each method that runs the model takes a list, and returns one result for each item, in order.
    Calling a method that this model lacks skips the running test.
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
        """Whether a method works on this model.

        Args:
            method: `"generate"`, `"logprobs"`, `"fill_mask"`, `"classify"` or `"embed"`.
        """
        check_choice("method", method, METHODS)
        return any(method == name and self._runner.supports(name) for name in METHODS)

    def generate(
        self,
        prompts: Iterable[str | Sequence[Mapping[str, Any]]],
        *,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        schema: object = None,
    ) -> list[Reply]:
        """Get a `Reply` to each prompt.

        Args:
            prompts: Each is a text, or a list of `{"role": ..., "content": ...}` messages. Repeat a
                prompt to get several samples of it.
            max_new_tokens: The most tokens that an answer may have. Reasoning does not count.
                Without it a reply is whole, or 32 tokens from a base model, which never stops.
            temperature: The sampling temperature. Without it or `top_p`, a local model decodes
                greedily and a hosted one uses its own default.
            top_p: Sample only from the likeliest tokens whose probabilities add up to this share.
            seed: The seed for sampling. By default, that of the run.
            tools: Tools to offer, in OpenAI's or Anthropic's layout. They are never run: the calls
                that the model asks for are in each reply's `tool_calls`.
            schema: A JSON schema or a pydantic model that each reply's `data` must fit.
        """
        listed = _listed("prompts", prompts)
        text_only = tools is None and schema is None
        # A conversation with tools may hold their calls and results, which plain turns cannot.
        cases = [p if is_conversation(p) and not text_only else _prompt(p) for p in listed]
        self._runner.first_supported("generate")
        return self._runner.respond(
            cases,
            max_new_tokens=max_new_tokens,
            temperature=temperature,
            top_p=top_p,
            seed=seed,
            tools=tools,
            schema=schema,
            text_only=text_only,
            raises=True,
        )

    def logprobs(self, requests: Iterable[tuple[str, str]]) -> list[float]:
        """The natural log-probability of each continuation, given its context.

        The text is scored as it is, with no chat template.

        - A causal model gives the sum over the continuation's tokens. A start token comes first if
          the tokenizer adds one or the context is empty, so the first word is always scored. A
          space at the end of the context belongs to the continuation, and a token that spans the
          join is scored whole.
        - A seq2seq model encodes the context, and scores the continuation as the start of its
          output.
        - A masked model gives the pseudo-log-likelihood: each token is hidden in turn.

        Args:
            requests: A `(context, continuation)` pair of texts for each result.
        """
        pairs = [_two_texts("(context, continuation)", r) for r in _listed("requests", requests)]
        for context, continuation in pairs:
            if not continuation:
                raise InputError(f"Nothing to score after {context!r}: give a continuation.")
        return self._runner.logprobs(pairs)

    def fill_mask(
        self, texts: Iterable[str], *, targets: Iterable[str] | None = None, top_k: int = 5
    ) -> list[dict[str, float]]:
        """The probabilities of words at the `[MASK]` of each text, as `{word: probability}`.

        Args:
            texts: Each holds exactly one `[MASK]`, whatever the model's own mask token is.
            targets: The words to score. Each is tokenized as it stands in the filled text. A word
                of several pieces gets the product of their probabilities, revealed from left to
                right. One that the tokenizer cannot spell is an error.
            top_k: How many of the likeliest words to give when there are no `targets`.
        """
        check_count("top_k", top_k)
        words = None if targets is None else tuple(checked_texts("targets", targets))
        requests = [b.Fill(text, words, top_k) for text in checked_texts("texts", texts)]
        for request in requests:
            if request.text.count(b.MASK) != 1:
                raise InputError(f"Put exactly one {b.MASK} in {request.text!r}.")
        return self._runner.fill_mask(requests)

    def classify(self, texts: Iterable[str | tuple[str, str]]) -> list[dict[str, float]]:
        """The score of each label for each text, as `{label: score}`.

        A checkpoint's labels are named as in its config. Its scores are a softmax, a sigmoid for
        multi-label and one-output heads, or the raw value for regression.

        Args:
            texts: Each is a text, or a `(premise, hypothesis)` pair for an NLI model.
        """
        return self._runner.classify(
            [
                b.Classification(text)
                if isinstance(text, str)
                else b.Classification(*_two_texts("a text or (premise, hypothesis)", text))
                for text in _listed("texts", texts)
            ]
        )

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """The embedding of each text, as the rows of an array.

        A sentence-transformers checkpoint follows its declared stages: mean, first-token,
        last-token or max pooling, then any dense layers and normalisation. Its prompts, such as
        `query: `, are not added. Any other checkpoint gives the mean of its last layer, special
        tokens included.

        Args:
            texts: The texts to embed.
        """
        vectors = self._runner.embed([b.Embedding(text) for text in checked_texts("texts", texts)])
        return np.array(vectors, dtype=np.float32)


def as_model(
    obj: Any,
    *,
    label: str | None = None,
    version: str | None = None,
    messages: bool = False,
    concurrency: int | None = None,
    batch: int | None = None,
    timeout: float | None = None,
) -> Model:
    """Make a `Model` of something that is already in memory. It is tested as it is.

    Checks take the same objects directly, so you need this only to set an option.

    Args:
        obj: A function from a case to a reply (sync, async or a generator), a LangChain runnable,
            an agent of LangGraph, PydanticAI or the OpenAI Agents SDK, a scikit-learn estimator, a
            sentence-transformers model, a `(model, tokenizer)` pair, a transformers pipeline, or
            an object with some of the methods of `Model`.
        label: Its name in test ids, reports and the baseline file: letters, digits, `_`, `.` and
            `-`. By default it is made from the object's name.
        version: Your name for its current state. Results are cached between runs only under a
            version, so change it whenever the replies could change.
        messages: Give your code each prompt as a list of `{"role": ..., "content": ...}` messages,
            and not as one text.
        concurrency: How many calls a function or an agent gets at once: by default 1, or 8 if it
            is async or an agent. Above 1, a plain function runs in threads.
        batch: Give a function lists of up to this many cases. It returns a list of as many replies.
        timeout: The seconds after which a call is given up and its reply is lost. By default, 300
            for each case in the call. `math.inf` sets no limit.
    """
    options = Options(version, messages, concurrency, batch, timeout)
    if not isinstance(obj, Model):
        return new_model(*backend_for(obj, label, options))
    if given := given_options(options):
        raise InputError(f"{obj.label} is a Model already; give {given[0]}= where it is made.")
    return obj if label in (None, obj.label) else new_model(obj._runner.backend, label)


def runner_of(obj: Any, *needs: b.Operation) -> Runner:
    """The runner behind anything that ``as_model`` takes. It must have one of any ``needs``."""
    runner = as_model(obj)._runner
    if needs:
        runner.first_supported(*needs)
    return runner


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
