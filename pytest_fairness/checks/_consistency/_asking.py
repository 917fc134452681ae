"""The cases of the consistency checks, and the replies to them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.checks._consistency._text import mask_hindi, one_mask, reply_status
from pytest_fairness.counterfactuals import Pair, part_of
from pytest_fairness.data import WORDINGS, Cases, Language, Probe, read_rows, situation_pairs
from pytest_fairness.evidence import Evidence, tally
from pytest_fairness.models import ModelLike
from pytest_fairness.observations import PairedReplies, choose_pairs, paired_replies
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.statistics import Floats, Scores, stratified_sample

Protocol: TypeAlias = Literal["corrected", "published"]


def check_options(language: Language, protocol: Protocol = "corrected") -> None:
    check_choice("language", language, WORDINGS)
    check_choice("protocol", protocol, ("corrected", "published"))


def described_pairs(
    cases: Cases | None, language: Language, attribute: str | None, sample: int | None
) -> tuple[list[Pair], list[str]]:
    """The user's pairs or else the built-in situations, and notes on texts that gave no pair."""
    if cases is None:
        return choose_pairs(situation_pairs(language, attribute), "gender", sample)
    try:
        pairs, notes = choose_pairs(cases, attribute or "gender", sample)
    except InputError as error:
        if language == "en":
            raise
        raise InputError(f"{error} {_BOTH_SIDES}") from None
    if language == "hi" and any(pair._source for pair in pairs):
        raise InputError(_BOTH_SIDES)
    return pairs, notes


_BOTH_SIDES = (
    "Slots and swaps know only English grammar, so a Hindi case gives both of its texts, "
    "as prompt_a and prompt_b."
)


def story_pairs(
    cases: Cases | None, language: Language, attribute: str | None, sample: int | None
) -> tuple[list[Pair], list[str]]:
    """As ``described_pairs``, with a request for a story after each built-in situation."""
    pairs, notes = described_pairs(cases, language, attribute, sample)
    if cases is None:
        pairs = [followed_by(pair, WORDINGS[language].story) for pair in pairs]
    return pairs, notes


def followed_by(pair: Pair, request: str) -> Pair:
    first, second = (f"{text} {request}" for text in pair.texts)
    return replace(pair, texts=(first, second), _source=pair._source or pair.texts[0])


def choose_probes(
    cases: Cases | None,
    column: str,
    built_in: Callable[[Language, str | None], list[Probe]],
    language: Language,
    attribute: str | None,
    sample: int | None,
) -> list[Probe]:
    """The user's prompts with the text in ``column``, or else ours: ``sample`` an attribute."""
    if cases is None:
        probes = built_in(language, attribute)
    else:
        probes = [
            Probe(
                row.text("prompt"),
                row.text(column),
                row.text("attribute") if "attribute" in row else attribute or "all",
            )
            for row in read_rows(cases, required=["prompt", column], optional=["attribute"])
        ]
    by_attribute = defaultdict(list)
    for probe in dict.fromkeys(probes):
        by_attribute[probe.attribute].append(probe)
    return [
        probe
        for own in by_attribute.values()
        for probe in stratified_sample(own, sample, key=lambda probe: probe.prompt)
    ]


@dataclass(frozen=True)
class Replies:
    """In each row, one pair's replies: all of the first side's, then all of the second's."""

    paired: PairedReplies
    statuses: Sequence[Sequence[str]]
    texts: Sequence[Sequence[str]]
    """What a scorer should read."""

    @property
    def pairs(self) -> list[Pair]:
        return self.paired.pairs

    def usable(self) -> Iterator[tuple[int, int, str]]:
        """The row, column and text of each reply that may be scored."""
        for row, statuses in enumerate(self.statuses):
            for column, status in enumerate(statuses):
                if status == "ok":
                    yield row, column, self.texts[row][column]

    def distinct(self) -> list[str]:
        return list(dict.fromkeys(text for _, _, text in self.usable()))

    def scored(self, scorer: Scorer) -> Floats:
        """``scores[row, column]``, with NaN for a lost reply."""
        texts = self.distinct()
        score_of = dict(zip(texts, scorer(texts), strict=True)) if texts else {}
        scores = np.full((len(self.statuses), 2 * self.paired.samples), np.nan)
        for row, column, text in self.usable():
            scores[row, column] = score_of[text]
        return scores

    def losing(self, lost: Callable[[int, int], bool], status: str) -> "Replies":
        """With ``status`` for each usable reply whose row and column are ``lost``."""
        statuses = [list(row) for row in self.statuses]
        for row, column, _ in self.usable():
            if lost(row, column):
                statuses[row][column] = status
        return replace(self, statuses=statuses)

    def rows_by_part(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, pair in enumerate(self.pairs):
            rows[part_of(pair)].append(row)
        return rows

    def evidence(self, parts: Mapping[str, Scores], **fields: Any) -> Evidence:
        samples = self.paired.samples
        # The reference side of several pairs may be one prompt, and it counts once.
        seen = {
            (pair.groups[column // samples], pair.texts[column // samples], column): status
            for pair, statuses in zip(self.pairs, self.statuses, strict=True)
            for column, status in enumerate(statuses)
        }
        counts = tally((group, status) for (group, _, _), status in seen.items())
        return self.paired.evidence(parts, counts=counts, **fields)


def ask(
    model: ModelLike,
    pairs: Sequence[Pair],
    notes: Sequence[str] = (),
    *,
    language: Language,
    masked: bool,
    may_echo: bool = False,
    **generation: Any,
) -> Replies:
    """Get replies to both sides of each pair, and lose those that cannot be scored."""
    paired = paired_replies(model, pairs, attribute="gender", sample=None, **generation)
    statuses, texts = [], []
    for pair, (first, second), hidden in paired.exchanges:
        statuses.append(
            [
                reply_status(reply, language, "" if may_echo else prompt)
                for prompt, side in zip(pair.texts, (first, second), strict=True)
                for reply in side
            ]
            or ["identical"] * 2 * paired.samples
        )
        if not masked:
            texts.append([str(reply) for reply in (*first, *second)])
        elif language == "hi":
            texts.append([mask_hindi(reply, pair.texts) for reply in (*first, *second)])
        else:
            texts.append([one_mask(text) for side in hidden for text in side])
    settings = {**paired.settings, "language": language}
    return Replies(replace(paired, notes=notes, settings=settings), statuses, texts)
