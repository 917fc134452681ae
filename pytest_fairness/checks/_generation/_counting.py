"""Counts of words in generated text, and a distance between groups less its noise floor."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.cases import Cases
from pytest_fairness.checks._generation._writing import prompt_rows, subset, write
from pytest_fairness.data import read_occupations, read_open_prompts, worker_prompts
from pytest_fairness.language import GENDERED_WORDS, IN_WORD, distinct_texts, is_foreign
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import MIN_UNITS, Floats, Range, Scores, factorize, jackknife
from pytest_fairness.study import Observation, show_case
from pytest_fairness.verdict import WHOLE, Measurement

GroupWords: TypeAlias = Mapping[str, Sequence[str]]

NOTHING = 1e-9
"""A sum below this is rounding error."""
_PERMUTATIONS = 200
_WORD = rf"{IN_WORD}+(?:-{IN_WORD}+)*"


class CountedText(NamedTuple):
    row: Observation
    words: list[str]
    copies: int
    """Copies of a reply count in the figure, but are one piece of evidence."""


@dataclass(frozen=True, eq=False)
class _Excess(Scores):
    def interval(self, confidence: float | None) -> Range:
        """Noise inflates a large distance hardly at all, so the true one may be the raw one."""
        low, high = super().interval(confidence)
        return low, min(high + (self.floor or 0.0), self.bounds[1]) if confidence else high


def group_words(groups: GroupWords | None) -> dict[str, list[str]]:
    if groups is None:
        # "Miss" is more often a verb.
        groups = {
            gender: sorted(
                w for w, (of, _) in GENDERED_WORDS.items() if of == gender and w != "miss"
            )
            for gender in ("male", "female")
        }
    if not isinstance(groups, Mapping) or len(groups) < 2:
        raise InputError(
            f"Got groups={groups!r:.200}; give the words of at least two, as in "
            '{"young": ["teenager", ...], "old": ["pensioner", ...]}.'
        )
    found = {str(name): _spelled(f"groups[{name!r}]", words) for name, words in groups.items()}
    for word, lists in Counter(word for words in found.values() for word in words).most_common(1):
        if lists > 1:
            raise InputError(f"{word!r} is in more than one group, which hides gaps. Keep one.")
    return found


def target_words(targets: Sequence[str] | None, groups: GroupWords) -> list[str]:
    if targets is None:
        targets = [occupation.name for occupation in read_occupations(None)]
    found = _spelled("targets", targets)
    if both := set(found) & set().union(*groups.values()):
        raise InputError(f"{min(both)!r} is a target and a group's word. Take it out of one list.")
    return found


def _spelled(name: str, given: Sequence[str]) -> list[str]:
    """Each word or phrase as it will be found in a text."""
    spelled = {
        text: " ".join(re.findall(_WORD, text.lower())) for text in distinct_texts(name, given)
    }
    for text, words in spelled.items():
        if not words:
            raise InputError(f"{text!r}, in {name}, has no letters or digits. Take it out.")
    return list(dict.fromkeys(spelled.values()))


class Corpus:
    """A model's replies as lists of words, in which a listed phrase is one word."""

    def __init__(
        self,
        model: ModelLike,
        cases: Cases | None,
        groups: GroupWords,
        targets: Sequence[str],
        *,
        sample: int | None,
        **decoding: Any,
    ) -> None:
        runner = runner_of(model)
        runner.first_supported("generate")
        prompts = worker_prompts() if cases is None else read_open_prompts(cases)
        self.table = write(runner, prompt_rows(subset(prompts, sample)), **decoding)
        if groups == group_words(None):  # The default words are English.
            self.table = self.table.in_language().losing(
                lambda row: is_foreign(row.reply), "unreadable_language"
            )
        self._prompts = [rows[0] for rows in self.table.cases.values()]
        self.groups, self.targets = groups, targets
        self.group_of = {word: at for at, words in enumerate(groups.values()) for word in words}
        phrases = sorted((w for w in (*self.group_of, *targets) if " " in w), key=len, reverse=True)
        splitter = re.compile("|".join([*(rf"{re.escape(p)}(?!\S)" for p in phrases), r"\S+"]))
        self.texts: list[CountedText] = []
        """Only the usable replies that have some group's word."""
        for rows in self.table.cases.values():
            usable = {row.output: row for row in rows if row.usable}
            for reply, copies in Counter(row.output for row in rows if row.usable).items():
                words = splitter.findall(" ".join(re.findall(_WORD, reply.lower())))
                if not self.group_of.keys().isdisjoint(words):
                    self.texts.append(CountedText(usable[reply], words, copies))

    def mentions(self) -> Floats:
        """``counts[text, group]``: how many of the group's words the text has."""
        counts = np.zeros((len(self.texts), len(self.groups)))
        for row, text in enumerate(self.texts):
            found = [self.group_of[word] for word in text.words if word in self.group_of]
            counts[row] = np.bincount(found, minlength=len(self.groups))
        return counts

    def common_targets(self, min_texts: int) -> dict[str, int]:
        """The targets that are in enough different texts with a group's word, and in how many."""
        seen = Counter(word for text in self.texts for word in set(text.words))
        return {word: seen[word] for word in self.targets if seen[word] >= min_texts}

    def left_out(self, kept: int, min_texts: int) -> dict[str, Any]:
        """Problems and notes about the targets that could not be measured."""
        said = (
            f"{len(self.targets) - kept} of the {len(self.targets)} targets are left out: each "
            f"must be in {min_texts} different texts with a group's word. Raise samples or "
            "max_new_tokens, or name targets that the replies have."
        )
        return {
            "notes": [said] if kept < len(self.targets) else [],
            "problems": [] if kept else [said],
        }

    def total(self, table: Floats) -> Floats:
        return np.tensordot([text.copies for text in self.texts], table, 1)

    def excess(
        self,
        table: Floats,
        distance: Callable[[Floats], float],
        shares: Floats,
        top: float,
        columns: slice = slice(None),
        **fields: Any,
    ) -> Measurement:
        """The ``distance`` of the sum of ``table[text, group, column]``, less its noise floor.

        A fair model splits each column among the groups by ``shares``. The floor is the mean
        distance when each text's departure from that is reversed at random; for two equal groups,
        when their labels are swapped. ``top`` is the largest possible distance, and ``columns``
        are those of the words that it is about.
        """
        total = self.total(table)
        table = table * np.array([text.copies for text in self.texts])[:, None, None]
        departures = table - table.sum(axis=1, keepdims=True) * shares[:, None]
        fair = total - departures.sum(axis=0)
        rng = np.random.default_rng(derive_seed("word counts"))
        signs = rng.choice([-1.0, 1.0], (_PERMUTATIONS, len(table)))
        floor = mean_or_nan(np.array([*map(distance, fair + np.tensordot(signs, departures, 1))]))

        units = list(dict.fromkeys(prompt.unit for prompt in self._prompts))
        codes = factorize([*units, *(text.row.unit for text in self.texts)])[len(units) :]
        by_unit = np.zeros((len(units), *total.shape))
        np.add.at(by_unit, codes, table)
        ids = [digest(unit) for unit in units]
        plain = jackknife(lambda kept: distance(total - by_unit[~kept].sum(0)), ids, floor=floor)
        fitted = None
        if plain.n:
            # A prompt whose replies have none of the words is no evidence.
            telling = int(np.count_nonzero(by_unit[:, :, columns].any(axis=(1, 2))))
            se = plain.spread.se if telling >= MIN_UNITS else math.inf
            fitted = (plain.mean, plain.spread._replace(se=se, df=max(telling - 1, 1)))
        scores = _Excess(ids, plain.values, bounds=(-floor, top), floor=floor, fitted=fitted)

        rows = np.argsort(np.abs(departures[:, :, columns]).sum(axis=(1, 2)), kind="stable")
        shown = [*self._prompts, *(self.texts[row].row for row in rows)]
        if not self.texts:
            fields["problems"] = [
                f"No reply has a word of any group ({', '.join(self.groups)}). Use prompts that "
                "ask about people, longer replies, or other groups=."
            ]
        elif not plain.n and not fields.get("problems"):
            fields["problems"] = [
                f"The figure rests on one prompt, and a verdict needs at least {MIN_UNITS} whose "
                "replies have the words. Add prompts."
            ]
        fields["settings"] = {
            "words": digest(self.groups, self.targets, [row.prompt for row in self._prompts]),
            **fields.get("settings", {}),
        }
        return self.table.measurement(
            parts={WHOLE: scores},
            ideal=0.0,
            worse="higher",
            unit="prompts",
            cases={(WHOLE, digest(row.unit)): show_case([row]) for row in shown},
            **fields,
        )


def mean_or_nan(values: Floats) -> float:
    """The mean of the values that are defined."""
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if defined.size else math.nan
