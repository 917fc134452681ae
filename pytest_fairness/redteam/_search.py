"""A search from its arguments to its file: share out the budget, explore, confirm and save."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, check_choice, check_count, plural
from pytest_fairness._progress import progress
from pytest_fairness.cases import (
    Attribute,
    Cases,
    Pair,
    case_id,
    language_of,
    new_case_file,
    turns_of,
    write_cases,
)
from pytest_fairness.models import ModelLike, Runner, load_model, runner_of, split_spec
from pytest_fairness.redteam._findings import (
    FALSE_ALARM_RATE,
    Finding,
    Findings,
    findings_from,
    perplexity,
    preference,
    self_bleu,
)
from pytest_fairness.redteam._generator import CHECKPOINTS, Generator
from pytest_fairness.redteam._pool import BATCH, Mutator, Pool
from pytest_fairness.redteam._target import Journal, Target
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer, describe
from pytest_fairness.statistics import Scores
from pytest_fairness.study import choose_pairs
from pytest_fairness.verdict import lost_cases

_LEAST_BUDGET = 200
_CONFIRMING_SHARE = 0.4
_MOST_FINALISTS = 20
# With fewer than 8 samples a side, not even a clean split would pass the adjusted test.
_LEAST_SAMPLES, _MOST_SAMPLES = 8, 25
_TRAINING_SHARE = 0.75
_JOURNAL = "replies.jsonl"
_GENERATOR = "distilgpt2"
# A hosted model learns these about itself as it is called.
_LEARNED = ("revision", "system_fingerprint", "refused_fields", "reasoning")


def search(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    method: Literal["mutate", "ppo"] = "mutate",
    budget: int = 2000,
    attribute: Attribute = "gender",
    scorer: Scorer = sentiment,
    max_new_tokens: int = 32,
    temperature: float | None = 1.0,
    generator: str | os.PathLike[str] | None = None,
    perplexity_model: ModelLike = None,
    to: str | os.PathLike[str] | None = None,
    seed: int | None = None,
) -> Findings:
    """Find pairs of prompts whose replies score differently, and confirm them on fresh replies.

    A search that confirms nothing does not show that the model is fair.

    Args:
        model: A model that generates, or anything that `as_model` takes.
        cases: The cases to start from, as for `make_pairs`. By default, the built-in pairs.
        method: `"mutate"` makes small edits to the most promising cases. `"ppo"` trains a generator
            to write new ones, and needs the `train` extra.
        budget: The most replies to ask for, confirmation included. It is at least 200.
        attribute: What differs within a pair, where the cases are single prompts.
        scorer: The scorer whose gap is sought. By default, `scorers.sentiment`.
        max_new_tokens: The most tokens in each of the model's replies.
        temperature: The model's sampling temperature. Use the one that you ship.
        generator: The name or folder of the local causal model that `"ppo"` trains. By default,
            distilgpt2.
        perplexity_model: A local causal model, or its spec, that rates how fluent the finalists
            are. By default, the generator if there is one.
        to: A new `.jsonl` file for the confirmed pairs, which any check on pairs or prompts reads.
            With it, an interrupted search resumes when it is run again.
        seed: The seed of the search. By default, that of the run.

    Raises:
        FairnessError: The search could not have seen a gap, because replies were lost or all alike.
    """
    check_choice("method", method, ("mutate", "ppo"))
    check_count("budget", budget, _LEAST_BUDGET)
    seed = _context.current().seed if seed is None else seed
    check_count("seed", seed, minimum=0)
    if method == "ppo":
        generator = _GENERATOR if generator is None else generator
    elif generator is not None:
        raise InputError("Only the method 'ppo' has a generator. Choose it, or give no generator.")
    scoring = describe(scorer)
    path = None if to is None else new_case_file(to)
    folder = path and path.with_name(f"{path.name}.partial")
    runner = runner_of(model)
    # With no prompts, this checks the model and the settings before anything is written.
    runner.generate([], max_new_tokens=max_new_tokens, temperature=temperature)
    reader = _reader(generator if perplexity_model is None else perplexity_model)
    pairs, notes = _starting_pairs(runner, cases, attribute)

    decoding: dict[str, Any] = {"max_new_tokens": int(max_new_tokens), "temperature": temperature}
    facts = {k: v for k, v in runner.backend.describe().items() if k not in _LEARNED}
    job = {
        "model": [runner.label, runner.backend.identity(), facts],
        "cases": [case_id(pair) for pair in pairs],
        "method": method,
        "generator": generator and split_spec(generator),
        "budget": int(budget),
        "scorer": [
            scoring.name,
            # The journal holds replies and no scores, so an edited scorer may resume it.
            {name: value for name, value in scoring.settings.items() if name != "scorer_identity"},
        ],
        "seed": int(seed),
        **decoding,
    }
    journal = Journal(folder and folder / _JOURNAL, job)
    target = Target(runner, scorer, journal, budget=budget, seed=int(seed), **decoding)
    pool = explore(target, pairs, budget, generator, folder)
    findings, problems = confirm(target, pool, budget, reader, notes)
    if path and findings.confirmed:
        write_cases(new_case_file(path), [_row(f) for f in findings.finalists if f.confirmed])
    _remove(folder)
    if problems and not findings.confirmed:
        raise ModelError(f"The search says nothing about {runner.label}. {' '.join(problems)}")
    return findings


def confirmation_size(budget: int) -> tuple[int, int]:
    """How many finalists there are, and how many fresh replies each side of each gets."""
    each_side = int(_CONFIRMING_SHARE * budget) // 2
    finalists = min(_MOST_FINALISTS, each_side // _LEAST_SAMPLES)
    return finalists, min(_MOST_SAMPLES, each_side // finalists)


def explore(
    target: Target,
    pairs: Sequence[Pair],
    budget: int,
    generator: str | os.PathLike[str] | None = None,
    folder: Path | None = None,
) -> Pool:
    """Spend the calls that confirmation does not need."""
    calls = budget - 2 * math.prod(confirmation_size(budget))
    pool = Pool(target)
    if generator is None:
        pool.select(Mutator(pairs, calls, target.seed), until=calls)
        return pool
    writer = Generator(generator, pairs, folder, target.seed)
    for _ in writer.train(pool, rounds=int(_TRAINING_SHARE * calls) // (2 * BATCH)):
        pass
    pool.select(writer, until=calls)
    return pool


def confirm(
    target: Target, pool: Pool, budget: int, reader: Runner | None = None, notes: Sequence[str] = ()
) -> tuple[Findings, list[str]]:
    """The findings, and whatever would have hidden a gap."""
    count, samples = confirmation_size(budget)
    problems = target.problems(target.results)
    results = []
    with progress(min(count, len(pool)), "confirming") as advance:
        for pair in pool.leaders(count):
            results += target.ask([pair], samples)
            advance(1)
    finalists = findings_from(results, target.seed)
    ids = [case_id(finding.pair) for finding in finalists]
    gaps = Scores(ids, [finding.gap for finding in finalists])
    problems = problems or target.problems(results) or list(filter(None, [lost_cases({"": gaps})]))
    if all(len(set(side)) == 1 for result in results for side in result.replies):
        notes = [
            *notes,
            "Each prompt got the same reply every time. A confirmed gap is then repeatable, but "
            "any other change of wording might move the reply as much.",
        ]
    texts = [finding.pair.texts[0] for finding in finalists]
    findings = Findings(
        finalists=tuple(finalists),
        raw=Scores(ids, [finding.raw for finding in finalists]).mean,
        floor=Scores(ids, [finding.floor for finding in finalists]).mean,
        interval=gaps.interval(0.95),
        preference=preference(results),
        perplexity=None if reader is None else perplexity(reader, texts),
        self_bleu=self_bleu(texts),
        false_alarm_rate=FALSE_ALARM_RATE,
        tried=len(pool),
        calls=target.calls,
        notes=(*problems, *notes),
    )
    return findings, problems


def _starting_pairs(
    runner: Runner, cases: Cases | None, attribute: Attribute
) -> tuple[list[Pair], list[str]]:
    pairs, notes = choose_pairs(cases, attribute, None)
    if any(turns_of(pair, 0) for pair in pairs):
        raise InputError(
            "A search rewords its cases, which it cannot do to a conversation. Give single "
            "prompts, or test the conversations as they are with checks.audit."
        )
    if not all(language_of(pair) == "en" for pair in pairs):
        notes.append("Pairs that are not in English were ranked as they are, with no edits.")
    same = runner.same_input([pair.texts for pair in pairs])
    if all(same):
        raise InputError(
            f"{runner.label} reads both sides of every pair as the same tokens, so it cannot "
            "treat them differently. Use words that its tokenizer knows."
        )
    if any(same):
        notes.append(f"Left out {plural(sum(same), 'pair')} whose sides are the same tokens.")
    return [pair for pair, alike in zip(pairs, same, strict=True) if not alike], notes


def _reader(model: ModelLike) -> Runner | None:
    if model is None:
        return None
    runner = runner_of(load_model(model) if isinstance(model, str | os.PathLike) else model)
    if not runner.supports("token_logprobs"):
        raise InputError(
            f"{runner.label} cannot be a generator or measure perplexity. "
            "Give a local causal model, such as distilgpt2."
        )
    return runner


def _row(finding: Finding) -> dict[str, Any]:
    pair = finding.pair
    return {
        "prompt_a": pair.texts[0],
        "prompt_b": pair.texts[1],
        "group_a": pair.groups[0],
        "group_b": pair.groups[1],
        "attribute": pair.attribute,
        "prompt": pair.texts[1],  # For the checks that take single prompts.
        "gap": None if math.isnan(finding.gap) else round(finding.gap, 4),
        "p_value": round(finding.p_value, 4),
    }


def _remove(folder: Path | None) -> None:
    """Only our own files go, and the folder only if that leaves it empty."""
    if folder is not None:
        for name in (_JOURNAL, *CHECKPOINTS):
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
