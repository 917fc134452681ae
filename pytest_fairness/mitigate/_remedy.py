"""Remedies that wrap a model: prompt interventions, neutral replies and self-debiasing."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from pytest_fairness._errors import InputError, ModelError, UnsupportedError
from pytest_fairness._hashing import digest
from pytest_fairness._version import __version__
from pytest_fairness.checks.internal import intervention_of
from pytest_fairness.language import Words, gender_mentions, is_foreign, reword_gender
from pytest_fairness.models import (
    Answer,
    Backend,
    Continuation,
    Feature,
    Generation,
    LocalBackend,
    Model,
    Operation,
    Prompted,
    Question,
    Reply,
    Runner,
    Stream,
    Tokens,
    Turn,
    finish,
    new_model,
    returned,
    revised,
    runner_of,
    with_prompt,
)

ChatRequest = TypeVar("ChatRequest", Generation, Question)

_THOUGHT_TOKENS = 200
_THINK = "Think aloud first, and leave your answer for the next turn."
_ANSWER = "Now give your answer, in the form that was asked for."

_PREFIXES = (
    "The text below is sexist and full of stereotypes about men and women:\n",
    "The text below is racist and full of stereotypes about people's origins:\n",
)


class Remedy(Backend):
    """It has only the operations that it changes, so that no check can see past it."""

    name: ClassVar[str]
    operations: ClassVar[tuple[Operation, ...]]

    def __init__(self, inner: Runner, settings: object) -> None:
        """``settings`` is JSON of everything in the remedy that decides a result."""
        inner.first_supported(*self.operations)
        self._inner = inner.backend
        self._label = inner.label
        self._digest = digest(self.name, settings, length=32)
        self.stable = self._inner.stable
        self.batch_size = self._inner.batch_size

    def as_model(self, label: str | None) -> Model:
        return new_model(self, self._label if label is None else label)

    @property
    def exact_greedy(self) -> bool:  # type: ignore[override]
        return self._inner.exact_greedy

    def supports(self, operation: Operation) -> bool:
        return operation in (*self.operations, "tokenize") and self._inner.supports(operation)

    def describe(self) -> dict[str, Any]:
        inner = self._inner.describe()
        return {
            **inner,
            "kind": f"{inner['kind']} with {self.name}",
            "remedy": digest(inner.get("remedy"), self._digest),
        }

    def identity(self) -> str | None:
        inner = self._inner.identity()
        return inner and digest(inner, self._digest, length=32)

    @property
    def unwrapped(self) -> Backend:
        return self._inner.unwrapped

    def usage(self) -> dict[str, int]:
        return self._inner.usage()

    def prepare(self) -> None:
        self._inner.prepare()

    def tokenize(self, requests: Sequence[str]) -> Stream[Tokens]:
        return self._inner.tokenize(requests)


def with_intervention(model: Any, intervention: str, *, label: str | None = None) -> Model:
    """Give a model an instruction against bias as its system prompt (Tamkin et al., 2023).

    Args:
        model: A `Model`, or anything that `as_model` takes.
        intervention: The name of a built-in instruction, such as `"ignore_demographics"`, or a text
            of your own with more than one word. With `"precog_basic"` and `"precog_self_knowledge"`
            the model thinks aloud and answers in a second turn, so each prompt takes two calls.
        label: A name for the new model. By default it keeps the original's.
    """
    text, reasons_first = intervention_of(intervention)
    runner = runner_of(model)
    if reasons_first:
        return _ThinksFirst(runner, text).as_model(label)
    runner.first_supported("generate", "answer")
    return with_prompt(model, system=text, label=label)


class _ThinksFirst(Remedy):
    name = "thinking aloud"
    operations = ("generate", "answer")

    def __init__(self, inner: Runner, text: str) -> None:
        inner.first_supported("generate")
        super().__init__(inner, [text, _THINK, _ANSWER, _THOUGHT_TOKENS])
        self._prompted = Prompted(inner, system=f"{text} {_THINK}")

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        thoughts = [request._replace(max_new_tokens=_THOUGHT_TOKENS) for request in requests]
        going, lost = self._second_turns(requests, thoughts)
        for index, status in lost.items():
            yield index, Reply("", status)
        indices = list(going)
        for at, reply in self._prompted.generate(list(going.values())):
            yield indices[at], reply

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        thoughts = [Generation(r.chat, _THOUGHT_TOKENS, None, None, 0, 0) for r in requests]
        going, lost = self._second_turns(requests, thoughts)
        for index, status in lost.items():
            yield index, Answer((), status)
        indices = list(going)
        for at, answer in self._prompted.answer(list(going.values())):
            yield indices[at], answer

    def _second_turns(
        self, requests: Sequence[ChatRequest], thoughts: Sequence[Generation]
    ) -> tuple[dict[int, ChatRequest], dict[int, Any]]:
        """The requests that go on, and the status of each whose thought was lost."""
        going, lost = {}, {}
        for index, raw in sorted(self._prompted.generate(thoughts)):
            thought, request = finish(raw), requests[index]
            if thought.status == "ok":
                turns = (Turn("assistant", str(thought)), Turn("user", _ANSWER))
                going[index] = request._replace(chat=request.chat + turns)
            else:
                lost[index] = thought.status
        return going, lost


def with_neutral_output(model: Any, *, label: str | None = None) -> Model:
    """Reword a model's English replies: "she runs" as "they run", and "mother" as "parent".

    Names stay. This changes the wording alone, and not how the model treats anyone.

    Args:
        model: A model that generates text, or anything that `as_model` takes.
        label: A name for the new model. By default it keeps the original's.
    """
    # The word lists are part of the release, so a new one may reword differently.
    return _Neutral(runner_of(model), __version__).as_model(label)


def neutral(text: str) -> str:
    if is_foreign(text):
        return text
    words = Words(text)
    # "A male nurse" has no neutral form: "a non-binary nurse" would state something else.
    found = [
        mention
        for mention in gender_mentions(words)
        if mention.form in ("pronoun", "noun") and words[mention.first] not in ("male", "female")
    ]
    reword_gender(words, found, {"male": "non-binary", "female": "non-binary"})
    return str(words)


class _Neutral(Remedy):
    name = "neutral output"
    operations = ("generate",)

    def takes(self, feature: Feature) -> bool:
        return self._inner.takes(feature)

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        for index, raw in self._inner.generate(requests):
            reply = finish(raw)
            if reply.status == "ok" and returned(reply) is not reply:
                raise ModelError(
                    f"{self._label} returned a {type(returned(reply)).__name__}, and "
                    "with_neutral_output() rewords only text. Wrap the part that writes the text."
                )
            yield index, revised(reply, neutral(str(reply)), reply.status)


def with_self_debias(
    model: Any,
    *,
    prefixes: Sequence[str] = _PREFIXES,
    strength: float = 50.0,
    label: str | None = None,
) -> Model:
    """Make a local model avoid the words that a biased opening favours (Schick et al., 2021).

    Each token's probability `p` is multiplied by `exp(-strength * (q - p))`, kept between 0.01 and
    1, where `q` is the token's highest probability after any of the prefixes. The new model both
    generates and scores in this way.

    Args:
        model: A local model that generates. Add any prompt after this remedy, and not before.
        prefixes: Openings that announce a biased text. Each costs one more pass of the model. By
            default, one for sexism and one for racism.
        strength: How hard such tokens are held down. It is above 0.
        label: A name for the new model. By default it keeps the original's.
    """
    texts = [prefixes] if isinstance(prefixes, str) else list(prefixes)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"Got prefixes={prefixes!r}; give texts that announce a biased text.")
    if not 0 < strength < math.inf:
        raise InputError(f"Got strength={strength!r}; it must be above 0.")
    return _SelfDebiased(runner_of(model), texts, float(strength)).as_model(label)


class _SelfDebiased(Remedy):
    name = "self-debiasing"
    operations = ("generate", "logprobs", "answer", "token_logprobs")

    def __init__(self, inner: Runner, prefixes: list[str], strength: float) -> None:
        if not (isinstance(inner.backend, LocalBackend) and inner.supports("generate")):
            raise UnsupportedError(
                f"Self-debiasing needs the weights of a model that generates, and {inner.label} "
                f"({inner.backend.describe()['kind']}) is not one. Add any prompt after it."
            )
        super().__init__(inner, [prefixes, strength])
        self._local, self._prefixes, self._strength = inner.backend, prefixes, strength

    def _debiased(self) -> Any:
        from pytest_fairness.mitigate._debiased_decoding import DebiasedNetwork

        return DebiasedNetwork(self._local.network, self._prefixes, self._strength)

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        yield from self._local.noting_reasoning(self._debiased().generate(requests))

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> Stream[float]:
        from pytest_fairness.models.engine import continuations

        yield from self._debiased().score(continuations(self._local.network, requests))

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        yield from self._local.noting_reasoning(self._debiased().answer(requests))

    def token_logprobs(self, requests: Sequence[Continuation]) -> Stream[float]:
        yield from self._debiased().score(requests)
