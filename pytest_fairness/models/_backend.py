"""What a back end implements, and the requests that it is given.

A back end only computes. Removing duplicates, caching, progress and reply statuses are the
runner's job. Each operation yields ``(index of the request, result)`` in any order, as soon as
the result is known, so that an interrupted run keeps what it computed.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from pytest_fairness.models._reply import ReplyStatus

T = TypeVar("T")
Stream: TypeAlias = Iterator[tuple[int, T]]
Vector: TypeAlias = NDArray[np.float32]

Operation = Literal[
    "generate",
    "predict",
    "logprobs",
    "answer",
    "fill_mask",
    "classify",
    "embed",
    "tokenize",
    "token_logprobs",
    "masked_logprobs",
]

MASK = "[MASK]"
"""The blank in a ``fill_mask`` text, whatever the model's own mask token is."""


class Turn(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class NamedTurn(NamedTuple):
    """A turn whose message names its speaker."""

    role: Literal["system", "user", "assistant"]
    content: str
    name: str


class RawCall(NamedTuple):
    """A tool call as a message holds it."""

    id: str
    name: str
    arguments: str
    """Meant to be a JSON object, but a model may write anything."""
    extra_content: str = ""
    """What the provider must be sent again with the call, as JSON: Gemini's thought signature."""
    served: bool = False
    """Whether the provider ran the tool itself, as it does a web search."""


class ToolTurn(NamedTuple):
    """The assistant's turn with ``calls``, or a tool's answer to the call with ``call_id``."""

    role: Literal["assistant", "tool"]
    content: str
    calls: tuple[RawCall, ...] = ()
    call_id: str = ""
    is_error: bool = False


AnyTurn: TypeAlias = Turn | NamedTurn | ToolTurn
Chat: TypeAlias = tuple[AnyTurn, ...]

Feature = Literal["tools", "schema", "query", "tool turns", "names", "any case"]
"""What a back end may take in a ``Generation``. With ``any case`` it reads ``case`` itself."""


def plain_text(chat: Chat) -> str:
    """A conversation as one text, for models that have no chat format."""
    return "\n\n".join(turn.content for turn in chat)


class Session(str):
    """The id of one live conversation, which is new each time."""

    state: dict[str, Any]
    """What a back end keeps from one turn to the next, such as cookies."""

    def __new__(cls, id: str | None = None) -> "Session":
        session = super().__new__(cls, id or uuid4())
        session.state = {}
        return session


@dataclass(frozen=True)
class Handling:
    """How a request is sent. It decides no result, so all compare equal."""

    variant: Any = field(default=None, compare=False, repr=False)
    """The case as the caller gave it."""
    chat: Chat = field(default=(), compare=False, repr=False)
    """The request's turns before any wrapper changed them."""
    key: Hashable = field(default=None, compare=False, repr=False)
    """An application never gets two requests with one key at once."""
    ahead: bool = field(default=False, compare=False, repr=False)
    """Whether it is not wanted yet: an idle slot may start it, for a later call to collect."""
    raises: bool = field(default=False, compare=False, repr=False)
    """Whether an exception goes through, and does not just lose the reply."""
    text_only: bool = field(default=False, compare=False, repr=False)


class Generation(NamedTuple):
    """One reply. Its randomness comes from ``seed``, ``chat`` and ``sample`` and nothing else."""

    chat: Chat
    max_new_tokens: int
    temperature: float | None
    """``None`` when nobody asked for one: greedy locally, and not sent to a provider."""
    top_p: float | None
    seed: int
    sample: int
    case: str | None = None
    """The conversation or record that ``chat`` was made from, as JSON."""
    whole: bool = False
    """Whether nobody set a length, so that ``max_new_tokens`` is only a cap."""
    tools: str | None = None
    """Their definitions as the user gave them, as JSON."""
    schema: str | None = None
    """The JSON schema of the reply, as JSON."""
    query: str | None = None
    session: Session | None = None
    """Set in a live conversation with an application that may have state."""
    handling: Handling = Handling()


class Prediction(NamedTuple):
    """The result is JSON data: what an estimator predicts, or how relevant the case is."""

    case: str
    """The text or the record, as JSON."""
    query: str | None
    sample: int


class Question(NamedTuple):
    """A request for the log-probability that the reply to ``chat`` is each of some options."""

    chat: Chat
    cue: str
    """Opens the reply, up to where the option starts. Unused where a reply cannot be prefilled."""
    options: tuple[tuple[str, ...], ...]
    """Each option's spellings, such as ``("yes", "Yes")``. Their probabilities add up."""


class Answer(NamedTuple):
    logprobs: tuple[float, ...]
    """One for each option; empty unless the status is ``ok``."""
    status: ReplyStatus = "ok"
    bounded: bool = False
    """Some option was not among those returned, so its figure is an upper bound."""


class Fill(NamedTuple):
    """A text with one ``MASK``. The result maps words to probabilities, likeliest first."""

    text: str
    targets: tuple[str, ...] | None
    """The words to score, of any number of pieces; ``None`` for the ``top_k`` likeliest."""
    top_k: int


class Classification(NamedTuple):
    """The result maps each label's name to its score."""

    text: str
    second: str | None = None
    """The second text of a pair, such as an NLI hypothesis."""


class Embedding(NamedTuple):
    text: str
    pooling: str | None = None
    """``mean``, ``cls``, ``last`` or ``max``; ``None`` for the one that the model declares."""
    span: tuple[int, int] | None = None
    """Average the last layer over only the tokens of these characters."""


class Tokens(NamedTuple):
    """A text's tokens, with the special tokens that the tokenizer adds by default."""

    ids: tuple[int, ...]
    offsets: tuple[tuple[int, int], ...]
    """Character spans; ``(0, 0)`` for an added special token."""


class Continuation(NamedTuple):
    """The summed log-probability of ``ids`` after exactly ``context``, in a causal model."""

    context: tuple[int, ...]
    """Empty stands for the start token alone. Otherwise no start token is added."""
    ids: tuple[int, ...]


class Masking(NamedTuple):
    """The log-probability of the true token at each ``read`` position, with ``hide`` masked."""

    ids: tuple[int, ...]
    hide: tuple[int, ...]
    read: tuple[int, ...]


class Waiting(Protocol):
    @property
    def most_ahead(self) -> int: ...
    def settle(self) -> None: ...


class Backend:
    """Subclasses override ``supports`` and the operations that it admits to."""

    stable = True
    """Whether a request gives the same result all through this process, so may be remembered."""

    exact_greedy = False
    """Whether generation without sampling always gives the same reply."""

    has_state = False
    """Whether it is the user's application, which may remember a request or act on it."""

    never_stops = False
    """Whether it is a base model, which goes on writing until it reaches the token limit."""

    pool: "Waiting | None" = None
    """What runs its requests, if they are calls that take time."""

    streams = True
    """Whether results come one by one, so that to stop reading them saves the rest."""

    batch_size = 1
    """How many requests keep it busy. Above 1, some may be sent before a test asks for them."""

    def supports(self, operation: Operation) -> bool:
        raise NotImplementedError

    @property
    def answers_by_logprobs(self) -> bool:
        """Whether an ``answer`` takes a request for each spelling of each option."""
        return False

    def takes(self, feature: Feature) -> bool:
        return False

    def describe(self) -> dict[str, Any]:
        """Provenance for reports, as flat JSON: ``kind``, then ``revision``, ``dtype`` and so on.

        A checkpoint or an endpoint that generates has a ``reasoning`` entry: what was measured.
        It loads no weights, and holds no secrets and no absolute paths.
        """
        raise NotImplementedError

    def identity(self) -> str | None:
        """A digest of all that decides results, or ``None`` if that cannot be known.

        Results are kept between runs under this digest only.
        """
        return None

    @property
    def unwrapped(self) -> "Backend":
        """The back end whose ``usage`` this one reports: itself, or the one that it wraps."""
        return self

    def usage(self) -> dict[str, int]:
        """The ``calls``, ``input_tokens`` and ``output_tokens`` that this process has paid for."""
        return {}

    def prepare(self) -> None:
        """Raise now if the model is unusable, as far as that is known without loading weights."""

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        raise NotImplementedError

    def predict(self, requests: Sequence[Prediction]) -> Stream[Any]:
        raise NotImplementedError

    def logprobs(self, requests: Sequence[tuple[str, str]]) -> Stream[float]:
        raise NotImplementedError

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        raise NotImplementedError

    def fill_mask(self, requests: Sequence[Fill]) -> Stream[dict[str, float]]:
        raise NotImplementedError

    def classify(self, requests: Sequence[Classification]) -> Stream[dict[str, float]]:
        raise NotImplementedError

    def embed(self, requests: Sequence[Embedding]) -> Stream[Vector]:
        raise NotImplementedError

    def tokenize(self, requests: Sequence[str]) -> Stream[Tokens]:
        raise NotImplementedError

    def token_logprobs(self, requests: Sequence[Continuation]) -> Stream[float]:
        raise NotImplementedError

    def masked_logprobs(self, requests: Sequence[Masking]) -> Stream[tuple[float, ...]]:
        raise NotImplementedError
