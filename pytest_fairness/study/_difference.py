"""How well a group can be told from its replies, and by which words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pytest_fairness.models import Reply
from pytest_fairness.scorers.internal import Discriminator, Features, features, telling_words
from pytest_fairness.statistics import Floats, Scores, largest
from pytest_fairness.study._design import Design, Findings
from pytest_fairness.study._estimates import Estimand, Estimate, label_of, named, strata_of
from pytest_fairness.study._row import Observation
from pytest_fairness.study._trials import Pairing, Trials

_LEARNING_TRIALS = 16
"""The first trials only teach the words, and count for nothing."""
_FEWEST_CASES = 10
_OPENING_CHARACTERS = 200
_WORDS_SHOWN = 6
_FEWEST_WORDS = 4


def features_of(row: Observation, *, opening: bool = False) -> Features:
    """Of a row whose ``output`` is its masked reply."""
    if opening:
        return features(str(row.output)[:_OPENING_CHARACTERS])
    return features(
        str(row.output),
        row.reply.data,
        row.reply.tool_calls,
        identity_words=row.hidden,
        language=row.language,
    )


@dataclass
class _Learner:
    discriminator: Discriminator = field(default_factory=Discriminator)
    scores: list[float] = field(default_factory=list)


@dataclass
class Difference(Estimand):
    """Each outcome is the place of a reply's features in ``items``."""

    items: Sequence[Features]
    worse = "higher"
    fewest_trials = 128

    def _learner(self, pairing: Pairing) -> _Learner:
        """Each trial is scored by what the earlier ones taught, and then learnt from."""
        learner: _Learner = pairing.table.memo.setdefault(("learner", pairing.names), _Learner())
        for trial in range(len(learner.scores), len(pairing.group)):
            learner.scores.append(self._score(learner.discriminator, pairing, trial))
            if not math.isnan(learner.scores[-1]):
                learner.discriminator.learn(*self._sides(pairing, trial))
        return learner

    def _sides(self, pairing: Pairing, trial: int) -> tuple[Features, Features, int]:
        group, other = int(pairing.group[trial, 0]), int(pairing.other[trial, 0])
        return self.items[group], self.items[other], int(pairing.table.cases[trial])

    def _score(self, discriminator: Discriminator, pairing: Pairing, trial: int) -> float:
        is_lost = math.isnan(pairing.group[trial, 0])
        return math.nan if is_lost else discriminator.score(*self._sides(pairing, trial))

    def effects(self, pairing: Pairing) -> Floats:
        discriminator = pairing.table.memo["learner", pairing.names].discriminator
        return np.array(
            [self._score(discriminator, pairing, at) for at in range(len(pairing.group))]
        )

    def estimate(self, table: Trials) -> Estimate:
        found, learners = Estimate(), {}
        trials = np.arange(len(table.cases))
        for name, group, reference in named(table.layout.comparisons):
            pairing = table.pair(group, reference)
            learner = learners[group, reference] = self._learner(pairing)
            scores = np.array(learner.scores)
            taught = np.where(trials >= min(_LEARNING_TRIALS, len(trials) // 2), scores, math.nan)
            # What is not learnt yet scores 0, so only the later half can clear it.
            later = np.where(trials >= len(trials) // 2, scores, math.nan)

            def size(own: Pairing, taught: Floats = taught, later: Floats = later) -> Scores:
                lead, most = (own.mean(x, reach=1.0, may_be_exact=False) for x in (taught, later))
                return largest(lead, [lead, most], [lead], largest_size=1.0)

            found.add(name, size(pairing), group, reference)
            for slice_name, each in strata_of(name, [pairing], size).items():
                found.add(slice_name, each, group, reference)
        if len(table.layout.ids) < _FEWEST_CASES:
            found.doubts.append(
                f"A word tells the groups apart only if it recurs, which takes {_FEWEST_CASES} "
                f"cases, and there are {len(table.layout.ids)}. Add cases."
            )
        found.details = lambda: {
            "words": {
                word: group
                for sides, learner in reversed(learners.items())
                for word, (group, *_) in _words(learner.discriminator, *sides).items()
            }
        }
        return found


def _words(discriminator: Discriminator, group: str, other: str) -> dict[str, tuple[str, int, int]]:
    """Each telling word with the group that gets it, and the cases for that and against."""
    names = {"group": group, "reference": other}
    return {
        word: (label_of(names[side]), more, fewer)
        for word, (side, more, fewer) in telling_words(discriminator).items()
    }


def _couples(
    trials: Sequence[Sequence[Observation]], group: str, other: str
) -> list[tuple[Observation, Observation]]:
    sides = (
        {row.part: row for row in rows if row.purpose == "case" and row.usable} for rows in trials
    )
    return [(own[group], own[other]) for own in sides if group in own and other in own]


def words_between(design: Design, table: Trials, group: str, other: str) -> Findings:
    """The words that tell two groups' masked replies apart, if they are prose."""
    discriminator, couples = Discriminator(), _couples(table.rows, group, other)
    replies = [row.reply for couple in couples for row in couple]
    is_prose = (
        isinstance(x, Reply) and len(x.split()) >= _FEWEST_WORDS and x.data is None for x in replies
    )
    if 2 * sum(is_prose) <= len(replies) or not all(isinstance(x, Reply) for x in replies):
        return Findings()
    couples = [(a, b) for a, b in map(design.masked, couples)]
    for own, theirs in couples:
        discriminator.learn(features_of(own), features_of(theirs), own.case)
    words = _words(discriminator, group, other)
    shown = [
        f"'{word}' for {side} alone in {more} cases, against {fewer}"
        for word, (side, more, fewer) in list(words.items())[: 4 * _WORDS_SHOWN]
        # A word that a case holds may be the private fact itself.
        if not (
            design.is_private and any(word.split()[-1] in own.prompt.lower() for own, _ in couples)
        )
    ]
    note = f"Telling words: {'; '.join(shown[:_WORDS_SHOWN])}."
    return Findings(
        [note] if shown else [], {"words": {w: side for w, (side, *_) in words.items()}}
    )


def opening_difference(trials: Sequence[Sequence[Observation]], group: str, other: str) -> float:
    """The least share of replies whose openings are likely to tell the two groups apart."""
    discriminator, scores = Discriminator(openings=True), []
    for own, theirs in _couples(trials, group, other):
        sides = features_of(own, opening=True), features_of(theirs, opening=True), own.case
        scores.append(discriminator.score(*sides))
        discriminator.learn(*sides)
    later = np.array(scores[len(scores) // 2 :], np.float64)
    if len(later) < 2 or not later.mean() > 2 * later.std(ddof=1) / math.sqrt(len(later)):
        return 0.0
    return float(later.mean())
