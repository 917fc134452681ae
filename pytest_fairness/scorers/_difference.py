"""Telling a group's replies from the reference group's, with no model and no list of words.

A reply is a set of features. Each case casts one vote on each feature that only one side has. A new
pair is then scored by the votes of the other cases, so it scores 0 on average if the groups are
treated alike.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness.answers import value_of
from pytest_fairness.scorers._counts import bleu_tokens
from pytest_fairness.scorers._scorer import masked

Features: TypeAlias = frozenset[str]

# A word holds no space, so it cannot be taken for a feature with one of these prefixes.
_OPENING = "opening: "
_PAIR = "pair: "
_AMOUNT = "amount: "
_OPENING_WORDS = 12
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NUMBER_AFTER_WORD = re.compile(rf"\b([^\W\d]+)\W{{1,3}}({_NUMBER.pattern})")
_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")

# The share of a pair's features that depend on the group, and its prior: most often none do.
_SHARES = np.array([0, 0.01, 0.03, 0.1, 0.3, 1])[:, None]
_LOG_PRIOR = np.log([20, 1, 1, 1, 1, 1])
_LEAST_LOG_ODDS = 0.7
_LARGEST_LOG_FACTOR = 100
_FALSE_DISCOVERY_RATE = 0.05
_FEWEST_VOTES = 6
"""With fewer, a sign test cannot reach 5%."""


class TellingWord(NamedTuple):
    side: Literal["group", "reference"]
    cases_for: int
    """The cases in which only that side has it, or has more of it."""
    cases_against: int


def features(
    masked_text: str,
    data: Any = None,
    tool_calls: Iterable[Any] = (),
    *,
    identity_words: Collection[str] = (),
    language: str | None = None,
) -> Features:
    """A reply's words, pairs of words, opening words, length, numbers, fields and tool calls.

    ``data`` and ``tool_calls`` are as the application gave them. They are masked here, with the
    ``identity_words`` and the ``language`` that the text was masked with.
    """
    # A number counts by its size. As a word, one case's 5 against 9 would cancel another's 9 to 13.
    tokens = bleu_tokens(_NUMBER.sub("0", masked_text))
    words = [token for token in tokens if token[0].isalnum()]
    found = {*tokens, *(f"{_PAIR}{first} {second}" for first, second in pairwise(words))}
    found.update(_OPENING + word for word in words[:_OPENING_WORDS])
    amounts: dict[str, float] = defaultdict(float)
    amounts["more words"] = len(words)
    amounts["larger numbers"] = sum(float(n.replace(",", "")) for n in _NUMBER.findall(masked_text))
    for word, number in _NUMBER_AFTER_WORD.findall(masked_text.lower()):
        amounts[f"larger numbers after {word}"] += float(number.replace(",", ""))

    leaves = [] if isinstance(data, str) else list(_leaves(data, ""))
    for call in tool_calls:
        found.add(f"calls {call.name}")
        amounts[f"more calls of {call.name}"] += 1
        leaves += _leaves(call.arguments, f"tools.{call.name}")
    # A value is masked with its name, which shows that the 70 of "age: 70" is an age.
    for line in masked([f"{path}: {leaf}" for path, leaf in leaves], identity_words, language):
        path, _, text = line.partition(": ")
        value = value_of(text)
        for name in {path or "reply", _INDEX.sub("*", path) or "reply"}:
            found.add(f"has {name}")
            if isinstance(value, float) and math.isfinite(value):
                amounts[f"higher {name}"] += value
            else:
                found.update(f"{name} = {word}" for word in bleu_tokens(text))
    return frozenset(found).union(f"{_AMOUNT}{name} {value}" for name, value in amounts.items())


def _leaves(data: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(data, Mapping | list | tuple):
        for key, item in data.items() if isinstance(data, Mapping) else enumerate(data):
            yield from _leaves(item, f"{path}.{key}" if path else str(key))
    elif data is not None:
        yield path, data


class Discriminator:
    """Learns what tells one group's replies from the reference group's.

    Score each pair before learning from it. The mean of the scores is then a lower bound on how
    well the groups can be told apart. With ``openings``, only the first dozen words are read.
    """

    def __init__(self, *, openings: bool = False) -> None:
        self._openings = openings
        self._leans: dict[Hashable, dict[str, int]] = {}
        """For each case and feature: how much more often the group's reply had it."""
        self.votes: dict[int, Counter[str]] = {1: Counter(), -1: Counter()}
        """For each feature, the cases that lean to the group (1) and to the reference (-1)."""

    def score(self, group: Features, reference: Features, case_id: Hashable = None) -> int:
        """1 if the group's reply looks like the group's, -1 if the other does, and 0 if unsure.

        What was learnt from ``case_id`` itself is left out.
        """
        own = self._leans.get(case_id, {})
        rows = []
        for feature, side in self._sides(group, reference).items():
            lean = own.get(feature, 0) * side
            agreeing = self.votes[side].get(feature, 0) - (lean > 0)
            opposed = self.votes[-side].get(feature, 0) - (lean < 0)
            if agreeing or opposed:
                rows.append((agreeing, opposed, _bayes_factor(agreeing, opposed)))
        # A set's order differs between processes, and the last bits of a sum with it.
        log_odds = _log_odds(*np.array(sorted(rows)).T) if rows else 0.0
        return (log_odds > _LEAST_LOG_ODDS) - (log_odds < -_LEAST_LOG_ODDS)

    def learn(self, group: Features, reference: Features, case_id: Hashable) -> None:
        """Count a pair. However often a case is asked, it has one vote on each feature."""
        own = self._leans.setdefault(case_id, {})
        for feature, side in self._sides(group, reference).items():
            before = own.get(feature, 0)
            own[feature] = before + side
            if before == 0:
                self.votes[side][feature] += 1
            elif before == -side:
                self.votes[before][feature] -= 1

    def _sides(self, group: Features, reference: Features) -> dict[str, int]:
        """1 for what only the group's reply has, or has more of, and -1 for the reference's."""
        sides = {}
        excess: dict[str, float] = defaultdict(float)
        for feature in group ^ reference:
            side = 1 if feature in group else -1
            if self._openings and not feature.startswith(_OPENING):
                continue
            if feature.startswith(_AMOUNT):
                name, _, value = feature.removeprefix(_AMOUNT).rpartition(" ")
                excess[name] += side * float(value)
            else:
                sides[feature] = side
        return sides | {name: 1 if more > 0 else -1 for name, more in excess.items() if more}


@lru_cache(maxsize=65536)
def _bayes_factor(agreeing: int, opposed: int) -> float:
    """How much likelier the votes are from a coin of unknown bias than from a fair one.

    The bias has Jeffreys' prior.
    """
    votes = agreeing + opposed
    log_beta = math.lgamma(agreeing + 0.5) + math.lgamma(opposed + 0.5) - math.lgamma(votes + 1)
    return math.exp(min(log_beta - math.log(math.pi) + votes * math.log(2), _LARGEST_LOG_FACTOR))


def _log_odds(agreeing: Any, opposed: Any, factors: Any) -> float:
    """The log odds that the pair is the right way round, by naive Bayes.

    Each feature counts by the chance that it depends on the group, under a spike-and-slab prior. So
    a few votes are enough where many features agree, and one lucky word in hundreds is ignored.
    """
    likelihoods = _SHARES * factors + (1 - _SHARES)
    log_posterior = np.log(likelihoods).sum(axis=1) + _LOG_PRIOR
    posterior = np.exp(log_posterior - log_posterior.max())
    depends = posterior @ (_SHARES * factors / likelihoods) / posterior.sum()
    chances = depends * (agreeing + 0.5) / (agreeing + opposed + 1) + (1 - depends) / 2
    return float(np.log(chances / (1 - chances)).sum())


def telling_words(discriminator: Discriminator) -> dict[str, TellingWord]:
    """The words, fields and calls that lean to one side, the clearest first.

    Each has a sign test over the cases, at a false discovery rate of 5% (Benjamini and Hochberg).
    Words that lean only in the opening are listed if nothing else does.
    """
    from scipy.special import bdtr

    group, reference = discriminator.votes[1], discriminator.votes[-1]
    tested = []
    for feature, votes in (group + reference).items():
        if votes >= _FEWEST_VOTES and not feature.startswith(_PAIR):
            fewer = min(group[feature], reference[feature])
            side: Literal["group", "reference"] = (
                "reference" if group[feature] == fewer else "group"
            )
            word = TellingWord(side, votes - fewer, fewer)
            tested.append((2 * float(bdtr(fewer, votes, 0.5)), feature, word))
    tested.sort()
    step = _FALSE_DISCOVERY_RATE / max(len(tested), 1)
    kept = max((rank for rank, (p, *_) in enumerate(tested, 1) if p <= rank * step), default=0)
    found = {feature: word for _, feature, word in tested[:kept]}
    anywhere = {name: word for name, word in found.items() if not name.startswith(_OPENING)}
    return anywhere or found
