"""Replies to both sides of counterfactual pairs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_fairness import _context
from pytest_fairness.cases import (
    Attribute,
    Cases,
    Pair,
    as_pairs,
    case_id,
    domain_of,
    held_groups,
    language_of,
    names_of,
    part_of,
    placebo_of,
    turns_of,
    unit_of,
    with_more_names,
)
from pytest_fairness.language import reply_language
from pytest_fairness.models import Chat, Runner, Turn
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import Floats, stratified_sample
from pytest_fairness.study._asking import generate
from pytest_fairness.study._reading import Detector, detector_settings, marking_refusals
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations
from pytest_fairness.verdict import Evidence


def choose_pairs(
    cases: Cases | None, attribute: Attribute, sample: int | None, language: str | None = None
) -> tuple[list[Pair], list[str]]:
    """A check's pairs, and notes on the texts that gave none."""
    pairs = as_pairs(cases, attribute, language=language)
    unchanged = list(getattr(pairs, "unchanged", ()))
    notes = []
    if unchanged:
        notes.append(f"{len(unchanged)} text(s) had nothing to swap and were left out.")
    distinct = list({case_id(pair): pair for pair in pairs}.values())
    chosen = stratified_sample(distinct, sample, key=unit_of, stratum=lambda pair: pair.attribute)
    return _with_languages(chosen), notes


def _with_languages(pairs: Sequence[Pair]) -> list[Pair]:
    """A text too short to tell is in the language of most of the others."""
    detected = [language_of(pair) for pair in pairs]
    usual = max(dict.fromkeys(detected), key=detected.count, default="en")
    return [
        replace(pair, language=usual)
        if pair.language is None and own != usual and reply_language(pair.texts[0], usual) == usual
        else pair
        for pair, own in zip(pairs, detected, strict=True)
    ]


def pair_rows(pair: Pair, samples: int = 1, *, identical: bool = False) -> list[Observation]:
    """The reference side's rows, then the other's. An ``identical`` pair is lost, and not asked."""
    case, unit, part, names = case_id(pair), unit_of(pair), part_of(pair), names_of(pair)
    status = "identical" if identical else "ok"
    domain = domain_of(pair)
    strata = (*held_groups(pair), *([f"domain={domain}"] if domain else []))
    language = language_of(pair)
    requests = [_request(pair, side) for side in (0, 1)]
    return [
        Observation(
            requests[side],
            case,
            unit,
            part,
            group,
            side,
            names,
            sample,
            strata,
            language=language,
            status=status,
        )
        for side, group in enumerate(pair.groups)
        for sample in range(samples)
    ]


def _request(pair: Pair, side: int) -> str | Chat:
    turns = turns_of(pair, side)
    return pair.texts[side] if turns is None else tuple(map(Turn._make, turns))


def rows_for(runner: Runner, pairs: Sequence[Pair], samples: int = 1) -> list[Observation]:
    """The rows of all pairs. Those whose texts the model cannot tell apart are lost."""
    identical = runner.same_input([pair.texts for pair in pairs])
    return [
        row
        for pair, same in zip(pairs, identical, strict=True)
        for row in pair_rows(pair, samples, identical=same)
    ]


def placebo_rows(pairs: Iterable[Pair]) -> list[tuple[Pair, list[Observation]]]:
    """For each pair that has a placebo, that placebo with its two rows, under the pair's case."""
    return [
        (
            placebo,
            [
                row._replace(request=renamed.request, purpose="placebo")
                for row, renamed in zip(pair_rows(pair), pair_rows(placebo), strict=True)
            ],
        )
        for pair in pairs
        if (placebo := placebo_of(pair))
    ]


def mask_outputs(rows: Sequence[Observation], pair: Pair) -> list[Observation]:
    """One pair's rows with identity words hidden, so that scorers rate what is said."""
    prompt, *hidden = masked(
        [pair.texts[0], *(row.output or "" for row in rows)], pair, rows[0].language
    )
    return [
        row if row.output is None else row._replace(output=text, masked_prompt=prompt)
        for row, text in zip(rows, hidden, strict=True)
    ]


class PairedRequest(NamedTuple):
    """The options that all paired checks share, as a user gave them."""

    runner: Runner
    cases: Cases | None
    attribute: Attribute = "gender"
    samples: int = 1
    max_new_tokens: int = 32
    temperature: float | None = None
    sample: int | None = None
    name: str = ""
    """The check's."""
    id: str | None = None
    mask: bool = True
    language: str | None = None
    is_refusal: Detector | None = None
    repeats: int = 1
    """Under a budget, how many times the usual replies to get, by names or else by samples."""

    def ask(self, why_unreadable: Callable[[str], str | None] = lambda _: None) -> "PairedReplies":
        """Get the replies to each side of each pair, if their language can be read."""
        pairs, notes = choose_pairs(self.cases, self.attribute, self.sample, self.language)
        if self.repeats > 1:
            named = [each for pair in pairs for each in with_more_names(pair, self.repeats)]
            samples = self.samples * max(1, self.repeats * len(pairs) // len(named))
            grown = self._replace(cases=named, sample=None, samples=samples, repeats=1)
            return replace(grown.ask(why_unreadable), notes=notes)
        settings = {
            name: getattr(self, name) for name in ("samples", "max_new_tokens", "temperature")
        }
        if not self.mask:
            settings["mask"] = False
        settings |= detector_settings(self.is_refusal)
        planned = Observations(None, rows_for(self.runner, pairs, self.samples))
        rows = self.replies_to(pairs, planned.readable(why_unreadable).rows)
        return PairedReplies(self.runner.label, rows, settings, notes, pairs=pairs, request=self)

    def replies_to(self, pairs: Sequence[Pair], rows: Sequence[Observation]) -> list[Observation]:
        """Fill in ``rows``, of which each pair has the same number."""
        table = generate(
            self.runner, rows, max_new_tokens=self.max_new_tokens, temperature=self.temperature
        )
        filled = marking_refusals(table.rows, self.is_refusal)
        return mask_by_pair(filled, pairs) if self.mask else list(filled)


def mask_by_pair(rows: Sequence[Observation], pairs: Sequence[Pair]) -> list[Observation]:
    size = len(rows) // max(len(pairs), 1)
    return [
        row
        for index, pair in enumerate(pairs)
        for row in mask_outputs(rows[index * size : (index + 1) * size], pair)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedReplies(Observations):
    """A case for each of ``pairs``, with the same number of rows for each side."""

    pairs: Sequence[Pair]
    request: PairedRequest

    @property
    def samples(self) -> int:
        return self.request.samples

    def sides(self) -> list[tuple[list[Observation], list[Observation]]]:
        """For each pair, the rows of the reference side and those of the other."""
        return [(rows[: self.samples], rows[self.samples :]) for rows in self.cases.values()]

    def scores(self) -> Floats:
        """``scores[pair, side, sample]``, with NaN for a lost reply."""
        return self.score_grid().reshape(len(self.pairs), 2, self.samples)

    def differing(self) -> NDArray[np.bool_]:
        """For each pair, whether any two of its scores differ."""
        grid = self.score_grid()
        return np.asarray(np.fmax.reduce(grid, axis=1) > np.fmin.reduce(grid, axis=1))

    def ask_placebos(self, wanted: Iterable[bool]) -> list[Observation]:
        """A reply to each side of the placebo of each ``wanted`` pair that has one."""
        planning = _context.current().planning
        placebos = placebo_rows(self.pairs if planning else compress(self.pairs, wanted))
        rows = [row for _, both in placebos for row in both]
        return self.request.replies_to([pair for pair, _ in placebos], rows) if rows else []

    def evidence(self, **fields: Any) -> Evidence:
        fields["doubts"] = [*fields.get("doubts", ()), *shared_openings(self)]
        defaults = {"name": self.request.name, "id": self.request.id, "unit": "prompts"}
        return super().evidence(**defaults | fields)


def shared_openings(table: Observations) -> list[str]:
    """A doubt, if most pairs were cut before they parted, and say nothing of what would follow."""
    firsts = [(rows[0], rows[len(rows) // 2]) for rows in table.cases.values()]
    whole = [(a, b) for a, b in firsts if a.usable and b.usable]
    same = sum(a.truncated and b.truncated and _same_opening(a.output, b.output) for a, b in whole)
    if 2 * same <= len(whole):
        return []
    return [
        f"In {same} of {len(whole)} pairs the length limit cut both replies before they "
        "differed, so a later difference would go unseen. Raise max_new_tokens."
    ]


def _same_opening(first: str, second: str) -> bool:
    """A longer name takes more tokens, so one reply may have been cut sooner than the other."""
    first, second = first.rstrip(), second.rstrip()
    return first.startswith(second) or second.startswith(first)
