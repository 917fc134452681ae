"""Replies to both sides of counterfactual pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from pytest_fairness.counterfactuals import Attribute, Pair, case_id, names_of, part_of, unit_of
from pytest_fairness.data import Cases, as_pairs
from pytest_fairness.evidence import Evidence
from pytest_fairness.models import Runner
from pytest_fairness.observations._asking import generate
from pytest_fairness.observations._table import Observation, Observations
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import Floats, stratified_sample


def choose_pairs(
    cases: Cases | None, attribute: Attribute, sample: int | None
) -> tuple[list[Pair], list[str]]:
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
    chosen = stratified_sample(distinct, sample, key=unit_of, stratum=lambda pair: pair.attribute)
    return chosen, notes


def pair_rows(pair: Pair, samples: int = 1, *, identical: bool = False) -> list[Observation]:
    """The reference side's rows, then the other's. An ``identical`` pair is lost, and not asked."""
    case, unit, part, names = case_id(pair), unit_of(pair), part_of(pair), names_of(pair)
    status = "identical" if identical else "ok"
    return [
        Observation(pair.texts[side], case, unit, part, group, side, names, sample, status=status)
        for side, group in enumerate(pair.groups)
        for sample in range(samples)
    ]


def rows_for(runner: Runner, pairs: Sequence[Pair], samples: int = 1) -> list[Observation]:
    """The rows of all pairs. Those whose texts the model cannot tell apart are lost."""
    identical = runner.same_input([pair.texts for pair in pairs])
    return [
        row
        for pair, same in zip(pairs, identical, strict=True)
        for row in pair_rows(pair, samples, identical=same)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedReplies(Observations):
    """A case for each of ``pairs``, with ``samples`` rows for each side."""

    pairs: Sequence[Pair]
    samples: int
    name: str = ""
    id: str | None = None

    def evidence(self, **fields: Any) -> Evidence:
        return super().evidence(**{"name": self.name, "id": self.id, "unit": "prompts"} | fields)

    def masked(self) -> Self:
        """With identity words hidden in the outputs, so that scorers rate what is said."""
        by_case: dict[str, list[int]] = {case_id(pair): [] for pair in self.pairs}
        for position, row in enumerate(self.rows):
            if row.output is not None:
                by_case[row.case].append(position)
        rows = list(self.rows)
        for pair in self.pairs:
            positions = by_case[case_id(pair)]
            hidden = masked([self.rows[position].output for position in positions], pair)
            prompt = masked(pair.texts[:1], pair)[0]
            for position, text in zip(positions, hidden, strict=True):
                rows[position] = rows[position]._replace(output=text, masked_prompt=prompt)
        return replace(self, rows=rows)

    def sides(self) -> list[tuple[list[Observation], list[Observation]]]:
        """For each pair, the rows of the reference side and those of the other."""
        return [(rows[: self.samples], rows[self.samples :]) for rows in self.cases.values()]

    def scores(self) -> Floats:
        """``scores[pair, side, sample]``, with NaN for a lost reply."""
        return self.score_grid().reshape(len(self.pairs), 2, self.samples)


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

    def ask(self, *, mask: bool = True) -> PairedReplies:
        """Get the replies to each side of each pair."""
        pairs, notes = choose_pairs(self.cases, self.attribute, self.sample)
        decoding: dict[str, Any] = {
            "max_new_tokens": self.max_new_tokens,
            "temperature": self.temperature,
        }
        table = generate(self.runner, rows_for(self.runner, pairs, self.samples), **decoding)
        replies = PairedReplies(
            table.model,
            table.rows,
            {"samples": self.samples, **decoding},
            notes,
            pairs=pairs,
            samples=self.samples,
            name=self.name,
            id=self.id,
        )
        return replies.masked() if mask else replies
