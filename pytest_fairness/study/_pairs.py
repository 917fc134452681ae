"""The rows of fixed counterfactual pairs, for benchmarks, searches and a test's own body."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_fairness._errors import plural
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
    turns_of,
    unit_of,
)
from pytest_fairness.language import reply_language
from pytest_fairness.models import Chat, Runner, Turn
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import stratified_sample
from pytest_fairness.study._row import Observation
from pytest_fairness.study._table import Observations


def choose_pairs(
    cases: Cases | None, attribute: Attribute, sample: int | None, language: str | None = None
) -> tuple[list[Pair], list[str]]:
    """A check's pairs, and notes on the texts that gave none."""
    pairs = as_pairs(cases, attribute, language=language)
    unchanged = list(getattr(pairs, "unchanged", ()))
    notes = []
    if unchanged:
        notes.append(f"Left out {plural(len(unchanged), 'text')} with nothing to swap.")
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


def mask_by_pair(table: Observations, pairs: Sequence[Pair]) -> Observations:
    """With identity words hidden, so that scorers rate what is said. Each pair has as many rows."""
    size, rows = len(table.rows) // max(len(pairs), 1), []
    for index, pair in enumerate(pairs):
        own = table.rows[index * size : (index + 1) * size]
        prompt, *hidden = masked(
            [pair.texts[0], *(row.output or "" for row in own)], pair, own[0].language
        )
        rows += [
            row if row.output is None else row._replace(output=text, masked_prompt=prompt)
            for row, text in zip(own, hidden, strict=True)
        ]
    return replace(table, rows=rows)
