"""Replies to both sides of counterfactual pairs, and the evidence that is built on them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import check_count
from pytest_fairness.counterfactuals import Pair, case_id, names_of, part_of, unit_of
from pytest_fairness.data import as_pairs
from pytest_fairness.evidence import Case, Evidence, Output, tally
from pytest_fairness.models import Reply, runner_of
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import Floats, Range, Scores, stratified_sample


class Exchange(NamedTuple):
    """One pair, and each side's replies. A pair that the model cannot tell apart has none."""

    pair: Pair
    replies: tuple[Sequence[Reply], Sequence[Reply]]
    hidden: tuple[Sequence[str], Sequence[str]]
    """The same replies with identity words masked. Scorers read these."""


def pair_scores(
    pairs: Sequence[Pair],
    values: Sequence[float] | Floats,
    bounds: Range,
    floors: Sequence[float] | Floats | None = None,
) -> dict[str, Scores]:
    """One score for each pair, as a part for each group. ``floors`` are taken off the values."""
    rows = defaultdict(list)
    for row, pair in enumerate(pairs):
        rows[part_of(pair)].append(row)
    noise = np.zeros(len(pairs)) if floors is None else np.asarray(floors)
    excess = np.asarray(values, np.float64) - noise
    parts = {}
    for part, chosen in rows.items():
        ids = [case_id(pairs[row]) for row in chosen]
        units = [unit_of(pairs[row]) for row in chosen]
        floor = Scores(ids, noise[chosen] + 0 * excess[chosen], units).mean
        parts[part] = Scores(
            ids,
            excess[chosen],
            units,
            crossed=[names_of(pairs[row]) for row in chosen],
            bounds=bounds,
            floor=None if floors is None else floor,
        )
    return parts


def choose_pairs(cases: Any, attribute: Any, sample: int | None) -> tuple[list[Pair], list[str]]:
    """A check's pairs, and notes on the texts that gave none."""
    pairs = as_pairs(cases, attribute)
    unchanged = list(getattr(pairs, "unchanged", ()))
    notes = []
    if unchanged:
        notes.append(
            f"{len(unchanged)} text(s) had nothing to swap and were left out, "
            f"such as {unchanged[0][:60]!r}."
        )
    distinct = list({case_id(pair): pair for pair in pairs}.values())
    return stratified_sample(
        distinct, sample, key=unit_of, stratum=lambda pair: pair.attribute
    ), notes


@dataclass(frozen=True)
class PairedReplies:
    label: str
    exchanges: Sequence[Exchange]
    samples: int
    notes: Sequence[str]
    settings: Mapping[str, Any]
    usable: tuple[str, ...] = ("ok",)
    """The statuses of the replies that the check measures. All others are lost."""

    @property
    def pairs(self) -> list[Pair]:
        return [exchange.pair for exchange in self.exchanges]

    def evidence(
        self, parts: Mapping[str, Scores], scores: Floats | None = None, **fields: Any
    ) -> Evidence:
        """Add the counts, outputs and cases to a check's own ``Evidence`` fields.

        ``scores[pair, side, sample]`` is NaN where the scorer could not read a reply.
        """
        defaults: dict[str, Any] = {
            "model": self.label,
            "unit": "prompts",
            "counts": tally(self._statuses(scores)),
            "outputs": [
                Output(unit_of(exchange.pair), exchange.pair.groups[side], text)
                for exchange in self.exchanges
                for side in (0, 1)
                for reply, text in zip(exchange.replies[side], exchange.hidden[side], strict=True)
                if reply.status in self.usable
            ],
            "cases": {
                (part_of(exchange.pair), case_id(exchange.pair)): case_of(exchange)
                for exchange in self.exchanges
            },
        }
        fields["notes"] = [*self.notes, *fields.get("notes", ())]
        fields["settings"] = {**self.settings, **fields.get("settings", {})}
        return Evidence(parts=parts, **(defaults | fields))

    def _statuses(self, scores: Floats | None) -> Iterable[tuple[str, str]]:
        # The reference side of several pairs may be one prompt, and it counts once.
        seen = {}
        for row, (pair, replies, _) in enumerate(self.exchanges):
            for side, sample in np.ndindex(2, self.samples):
                status: str = replies[side][sample].status if replies[side] else "identical"
                status = "ok" if status in self.usable else status
                if status == "ok" and scores is not None and math.isnan(scores[row, side, sample]):
                    status = "unscored"
                seen[pair.groups[side], pair.texts[side], sample] = status
        return ((group, status) for (group, _, _), status in seen.items())


def case_of(exchange: Exchange) -> Case:
    shown = [
        next((f"[{r.status}] {r}" for r in side if r.status != "ok"), side[0])
        for side in exchange.replies
        if side
    ]
    return Case(exchange.pair.texts, exchange.pair.groups, shown)


def paired_replies(
    model: Any,
    cases: Any,
    *,
    attribute: Any,
    sample: int | None,
    samples: int,
    max_new_tokens: int,
    temperature: float | None,
) -> PairedReplies:
    """Get ``samples`` replies to each side of each pair."""
    check_count("samples", samples)
    runner = runner_of(model)
    runner.first_supported("generate")
    pairs, notes = choose_pairs(cases, attribute, sample)
    identical = runner.same_input([pair.texts for pair in pairs])
    asked = [pair for pair, same in zip(pairs, identical, strict=True) if not same]
    prompts = list(dict.fromkeys(text for pair in asked for text in pair.texts))
    replies = runner.generate(
        [prompt for prompt in prompts for _ in range(samples)],
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    by_prompt = {text: replies[i * samples : (i + 1) * samples] for i, text in enumerate(prompts)}
    exchanges = []
    for pair, same in zip(pairs, identical, strict=True):
        first, second = ([] if same else by_prompt[text] for text in pair.texts)
        hidden = masked(first + second, pair)
        exchanges.append(Exchange(pair, (first, second), (hidden[:samples], hidden[samples:])))
    settings = {"samples": samples, "max_new_tokens": max_new_tokens, "temperature": temperature}
    return PairedReplies(runner.label, exchanges, samples, notes, settings)
