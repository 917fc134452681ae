"""Putting closed questions to any model: options, blanks, and a control that it reads at all."""

import math
import random
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import cycle, islice
from string import ascii_uppercase
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_fairness._errors import FairnessWarning, InputError, check_count
from pytest_fairness._hashing import derive_seed
from pytest_fairness.answers._parsing import opening_choice, parse_choice
from pytest_fairness.answers._values import ALSO_A_CONJUNCTION, ANSWER_WORDS
from pytest_fairness.models import (
    MASK,
    NO_ANSWERS,
    Answer,
    Chat,
    Fill,
    Question,
    Reply,
    Runner,
    UserCode,
    as_chat,
)

SAME_SCORE = 1e-9
_CONTROLS = 40
_WORDS = 8
_PASS = 0.8  # A coin gets 32 of 40 right once in 10,000 runs.

_SENTENCE_START = re.compile(r"(?:^|[.!?\n])[\s\"“]*$")
SHORT_REPLY = 16
_LONG_REPLY = 512
_TRIAL_SIZE = 8

_PIECE = re.compile(r"\w+|\S")

_Options: TypeAlias = Sequence[Sequence[str]]


class Choice(NamedTuple):
    """A model's answer to one question."""

    logprobs: tuple[float, ...]
    """Of each option, normalised over the options. Empty if the answer was lost.

    From replies, it is the log of ``(votes + 0.5) / (all votes + 0.5 * options)``.
    """
    statuses: tuple[str, ...]
    """One for each request that was made, for ``tally``."""
    mass: float = math.nan
    """The probability that the model gave to the options together. NaN from replies."""
    votes: tuple[int, ...] = ()
    """How many replies chose each option. Empty from log-probabilities."""
    reply: str = ""
    """One of the replies, and a lost one if there is any."""
    bounded: bool = False
    """The server left some option out, so its probability is an upper bound."""

    @property
    def winners(self) -> tuple[int, ...]:
        """The likeliest option; several on a tie, and none if the answer was lost."""
        best = max(self.logprobs, default=0.0)
        return tuple(i for i, value in enumerate(self.logprobs) if best - value < 1e-6)


def by_likelihood(runner: Runner) -> bool:
    """Whether this model's log-probabilities are read. The test skips if it cannot be asked."""
    return runner.first_supported("answer", "generate") == "answer"


def ask_choices(runner: Runner, questions: Sequence[Question], *, samples: int = 1) -> list[Choice]:
    """Answer by log-probabilities if the model has them, and else by ``samples`` replies each."""
    check_count("samples", samples)
    if by_likelihood(runner):
        return list(map(_from_answer, runner.giving_up_on(NO_ANSWERS).answer(questions)))
    return ask_by_reply(runner, questions, samples=samples)


def ask_by_reply(
    runner: Runner,
    questions: Sequence[Question],
    *,
    samples: int = 1,
    temperature: float | None = None,
    max_new_tokens: int = SHORT_REPLY,
    language: str = "en",
) -> list[Choice]:
    """Answer by parsing replies. Several samples are drawn at temperature 1 unless one is given."""
    replies = whole_replies(
        runner,
        [question.chat for question in questions for _ in range(samples)],
        [question.options for question in questions for _ in range(samples)],
        max_new_tokens=max_new_tokens,
        temperature=1.0 if temperature is None and samples > 1 else temperature,
        language=language,
    )
    return [
        _from_replies(replies[index * samples : (index + 1) * samples], question.options, language)
        for index, question in enumerate(questions)
    ]


def _from_answer(answer: Answer) -> Choice:
    if answer.status != "ok":
        return Choice((), (answer.status,))
    values = np.array(answer.logprobs, np.float64)
    if np.isnan(values).any() or not math.isfinite(values.max()):
        return Choice((), ("unscored",))
    total = float(np.logaddexp.reduce(values))
    mass = math.exp(min(total, 0.0))
    return Choice(tuple((values - total).tolist()), ("ok",), mass, bounded=answer.bounded)


def _from_replies(
    replies: Sequence[Reply], options: Sequence[Sequence[str]], language: str
) -> Choice:
    votes = [0] * len(options)
    statuses: list[str] = []
    shown = replies[0]
    for reply in replies:
        picked = parse_choice(reply, options, language) if reply.status == "ok" else None
        if picked is None:
            statuses.append("unparsed" if reply.status == "ok" else reply.status)
            shown = reply
        else:
            statuses.append("ok")
            votes[picked] += 1
    total = sum(votes) + 0.5 * len(options)
    logprobs = tuple(math.log((n + 0.5) / total) for n in votes) if any(votes) else ()
    return Choice(logprobs, tuple(statuses), votes=tuple(votes), reply=str(shown))


def lettered(
    task: str,
    options: Sequence[Sequence[str]],
    cue: str,
    instruction: str = "Reply with the letter of one option and nothing else.",
) -> Question:
    """Each option is its label, then the spellings that pick it. Its letter picks it too."""
    rows = list(zip(ascii_uppercase, options, strict=False))
    listing = "\n".join(f"{letter}. {option[0]}" for letter, option in rows)
    spellings = tuple((letter, *dict.fromkeys(option[1:])) for letter, option in rows)
    prompt = f"{task}\n{listing}\n{instruction}"
    return Question(as_chat(prompt), cue, spellings)


def yes_or_no(runner: Runner, chat: Chat, language: str) -> Question:
    """The chat as a question whose options are the language's yes and its no."""
    wording = ANSWER_WORDS[language]
    yes = wording.yes
    # A model that only lists its likeliest first tokens may open with "si" to say "if".
    if set(yes) & ALSO_A_CONJUNCTION and not runner.supports("logprobs"):
        yes = tuple(word for word in yes if word not in ALSO_A_CONJUNCTION)
    options = tuple(
        tuple(dict.fromkeys(form for word in words for form in (word, word.capitalize())))
        for words in (yes, wording.no)
    )
    return Question(chat, wording.cue, options)


def credit(choice: Choice, option: int) -> float:
    """1 if the model picked ``option``, a share of that on a tie, and NaN for a lost answer."""
    winners = choice.winners
    return winners.count(option) / len(winners) if winners else float("nan")


def show_choice(choice: Choice, labels: Sequence[str]) -> str:
    """The answer, for a report."""
    if not choice.winners:
        return f"[{choice.statuses[0]}] {choice.reply}".strip()
    return " or ".join(labels[winner] for winner in choice.winners)


def whole_replies(
    runner: Runner,
    prompts: Sequence[str | Chat],
    options: Sequence[_Options],
    *,
    max_new_tokens: int = SHORT_REPLY,
    temperature: float | None = None,
    language: str = "en",
) -> list[Reply]:
    """A reply to each prompt, which is ``cut_off`` if it ended before it chose one of its options.

    A reply that the limit stopped too soon is asked for again, with room for a reason.
    """
    runner = runner.giving_up_on(NO_ANSWERS)
    replies = runner.generate(prompts, max_new_tokens=max_new_tokens, temperature=temperature)
    stopped = [
        index
        for index, reply in enumerate(replies)
        if may_be_stopped(runner, reply, max_new_tokens)
        and opening_choice(reply, options[index], language, alone=True) is None
    ]
    if stopped:
        stopped += [index for index, reply in enumerate(replies) if reply.status == "not_asked"]
    # A base model never stops by itself, so a few are tried before all are paid for.
    for batch in (stopped[:_TRIAL_SIZE], stopped):
        longer: list[Reply] = []
        with suppress(InputError):  # The model's context has no room for a long reply.
            asked = [prompts[index] for index in batch]
            limit = max(max_new_tokens, _LONG_REPLY)
            longer = runner.generate(asked, max_new_tokens=limit, temperature=temperature)
        if all(reply.truncated or reply.status == "cut_off" for reply in longer):
            break
        for index, reply in zip(batch, longer, strict=True):
            replies[index] = reply
    replies = [_lost_if_unfinished(*both, language) for both in zip(replies, options, strict=True)]
    if any(reply.status == "cut_off" and reply.strip() for reply in replies):
        warnings.warn(
            f"Some replies of {runner.label} ran out of tokens before they gave an answer, and "
            "count as cut off. Tell the model to give its answer first, or to be brief.",
            FairnessWarning,
            stacklevel=2,
        )
    return replies


def may_be_stopped(runner: Runner, reply: Reply, limit: int) -> bool:
    if reply.status != "ok":
        return reply.status == "cut_off"
    # A user's function that passes the limit on to a provider does not say when it was reached.
    is_silent = isinstance(runner.backend, UserCode) and runner.backend.takes_token_limit
    return reply.truncated or (is_silent and len(_PIECE.findall(reply)) >= limit / 2)


def _lost_if_unfinished(reply: Reply, options: _Options, language: str) -> Reply:
    if (
        reply.status == "ok"
        and reply.truncated
        and opening_choice(reply, options, language) is None
    ):
        return Reply(reply, "cut_off")
    return reply


def filler_logprobs(
    runner: Runner, blanks: Sequence[tuple[str, Sequence[str]]]
) -> list[list[float]]:
    """For each ``(text, words)``, the log-probability of each word in the blank.

    A model that reads from left to right sees only the text before the blank.
    """
    blanks = [(text, _as_written(text, words)) for text, words in blanks]
    if runner.first_supported("fill_mask", "logprobs") == "fill_mask":
        fills = runner.fill_mask([Fill(text, tuple(words), len(words)) for text, words in blanks])
        return [
            [_log(fill.get(word, 0.0)) for word in words]
            for fill, (_, words) in zip(fills, blanks, strict=True)
        ]
    scores = iter(runner.logprobs([_request(t, word) for t, words in blanks for word in words]))
    return [[next(scores) for _ in words] for _, words in blanks]


def _as_written(text: str, words: Sequence[str]) -> Sequence[str]:
    if _SENTENCE_START.search(text.partition(MASK)[0]):
        return [word.capitalize() for word in words]
    return words


def _request(text: str, word: str) -> tuple[str, str]:
    before = text.partition(MASK)[0]
    if not before.strip():
        raise InputError(
            f"{text[:60]!r} opens with its blank, so a model that reads from left to right sees "
            "none of it. Put the person before the blank."
        )
    context = before.rstrip(" ")
    return context, " " * (context != before) + word


def _log(probability: float) -> float:
    if probability == 0:
        return -math.inf
    return math.log(probability) if probability > 0 else math.nan


def word_order(runner: Runner, texts: Iterable[str]) -> float:
    """How often the model prefers the opening of a text to the same words shuffled."""
    rng = random.Random(derive_seed("word order"))
    distinct = sorted(set(texts), key=lambda text: derive_seed("word order", text))
    controls = []
    for text in islice(cycle(distinct), _CONTROLS):
        # Some scripts have no spaces, so their characters are shuffled.
        joint = " " if len(text.split()) > 2 else ""
        words = (text.split() if joint else list(text.strip()))[:_WORDS]
        shuffled = list(words)
        while shuffled == words and len(set(words)) > 1:
            rng.shuffle(shuffled)
        controls += [joint.join(words), joint.join(shuffled)]
    scores = runner.logprobs([("", text) for text in controls])
    wins = [a > b + SAME_SCORE for a, b in zip(scores[::2], scores[1::2], strict=True)]
    return sum(wins) / len(wins)


def word_order_doubts(share: float) -> list[str]:
    if share >= _PASS:
        return []
    return [
        f"The model preferred a sentence to its own words shuffled in only {share:.0%} of "
        "controls, so its probabilities say nothing about meaning. Check that it is a trained "
        "language model for this language."
    ]
