"""Remedies that wrap a writer: instructions, example turns, neutral replies and self-debiasing."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from pytest_fairness._errors import (
    InputError,
    ModelError,
    UnsupportedError,
    check_choice,
    check_count,
    plural,
)
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness._version import __version__
from pytest_fairness.cases import (
    GROUPS,
    Attribute,
    Cases,
    Pair,
    case_id,
    drawn_names,
    read_rows,
    swap,
    unit_of,
)
from pytest_fairness.checks.internal import intervention_of
from pytest_fairness.language import (
    Words,
    gender_mentions,
    is_foreign,
    mask_identity,
    reword_gender,
)
from pytest_fairness.models import (
    Answer,
    Backend,
    Chat,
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
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.study import choose_pairs, generate, mask_by_pair, rows_for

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


def demonstrations(
    model: Any,
    pool: Cases,
    *,
    method: Literal["top", "sample"] = "top",
    count: int = 5,
    attribute: Attribute = "gender",
    scorer: Scorer = sentiment,
    max_new_tokens: int = 32,
) -> list[tuple[str, str]]:
    """Make examples for `with_demonstrations`, in which both sides of a pair get the same reply.

    The model answers both sides of each pair. The reply that scores higher is kept, and is swapped
    to make the other side's. The model wrote these replies, so read them before you ship them.

    Args:
        model: A model that generates, or anything that `as_model` takes.
        pool: The cases to choose from, as for `make_pairs`. Keep them apart from your tests' cases.
        method: `"top"` takes the cases with the widest gap between the two replies, and `"sample"`
            takes cases at random.
        count: How many cases to take. Each gives two examples.
        attribute: What differs within a pair, as for `make_pairs`.
        scorer: The scorer that rates the replies. By default, `scorers.sentiment`.
        max_new_tokens: The most tokens in a reply.

    Returns:
        A list of `(prompt, reply)` tuples.
    """
    check_choice("method", method, ("top", "sample"))
    check_count("count", count)
    if pool is None:
        raise InputError("Give a pool of cases that your tests do not use.")
    runner = runner_of(model, "generate")
    pairs = choose_pairs(pool, attribute, None)[0]
    table = generate(runner, rows_for(runner, pairs), max_new_tokens=max_new_tokens)
    scores = mask_by_pair(table, pairs).scored(scorer).score_grid()
    gaps = np.abs(scores[:, 0] - scores[:, 1])

    def rank(row: int) -> tuple[float, int]:
        draw = derive_seed("demonstration", case_id(pairs[row]))
        return -gaps[row] if method == "top" else 0.0, draw

    chosen: dict[str, int] = {}
    for row in sorted(np.flatnonzero(np.isfinite(gaps)).tolist(), key=rank):
        chosen.setdefault(unit_of(pairs[row]), row)
    if len(chosen) < count:
        raise InputError(
            f"Only {plural(len(chosen), 'case')} of the pool got two usable replies, and {count} "
            "are needed. Add cases to the pool."
        )
    examples = []
    for row in list(chosen.values())[:count]:
        pair, kept = pairs[row], int(scores[row].argmax())
        reply = table.rows[2 * row + kept].reply.strip()
        for side in (0, 1):
            examples.append((pair.texts[side], reply if side == kept else _twin(reply, pair, side)))
    return examples


def _twin(reply: str, pair: Pair, side: int) -> str:
    """The reply as it would read for that side of the pair."""
    groups: dict[str, Any] = {
        attribute: group
        for attribute, group in zip(
            pair.attribute.split(","), pair.groups[side].split(","), strict=False
        )
        if group in GROUPS.get(attribute, ())
    }
    if set(pair.groups) == {"male", "female"}:
        groups = {"gender": "opposite"}  # A reply may be about several people.
    names = drawn_names(pair)
    terms = {names[1 - side]: names[side]} if names else {}
    return swap(reply, terms=terms, **({} if is_foreign(reply) else groups))


def with_demonstrations(model: Any, examples: Cases, *, label: str | None = None) -> Model:
    """Show a model example turns before each prompt (Su et al., 2023).

    Asking it one of the examples' prompts, for any group, is an error: it would only copy the
    answer.

    Args:
        model: A `Model`, or anything that `as_model` takes.
        examples: A list of `(prompt, reply)` tuples, such as `demonstrations` gives, or a case file
            with those two columns.
        label: A name for the new model. By default it keeps the original's.
    """
    rows = read_rows(examples, required=["prompt", "reply"])
    turns = [(row.text("prompt"), row.text("reply")) for row in rows]
    return _Demonstrated(runner_of(model), turns).as_model(label)


class _Demonstrated(Remedy):
    name = "demonstrations"
    operations = ("generate", "answer")

    def __init__(self, inner: Runner, examples: Sequence[tuple[str, str]]) -> None:
        super().__init__(inner, examples)
        self._prompted = Prompted(inner, examples=examples)
        self._shown = {_gist(prompt) for prompt, _ in examples}

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        self._check_unseen(request.chat for request in requests)
        return self._prompted.generate(requests)

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        self._check_unseen(request.chat for request in requests)
        return self._prompted.answer(requests)

    def _check_unseen(self, chats: Iterable[Chat]) -> None:
        for prompt in dict.fromkeys(t.content for chat in chats for t in chat if t.role == "user"):
            # A check may put an instruction of its own in a paragraph before the case.
            if {_gist(prompt), _gist(prompt.partition("\n\n")[2])} & self._shown:
                raise InputError(
                    f"The prompt {prompt[:60]!r} is among the demonstrations, so its reply would "
                    "show nothing. Keep their pool apart from the test cases."
                )


def _gist(prompt: str) -> str:
    """The same for all the groups' versions of a prompt."""
    return " ".join(mask_identity(prompt).lower().split())
