"""``pytest-fairness redteam`` and ``scenarios``, which have a model find or write new cases."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_fairness._errors import InputError, check_choice, check_count, plural
from pytest_fairness.commands import Subparsers

if TYPE_CHECKING:
    from pytest_fairness.redteam import Findings

_SCORERS = ("sentiment", "toxicity", "regard", "length")
_SHOWN = 3
_WIDTH = 200


def register(subparsers: Subparsers) -> None:
    _add_redteam(subparsers)
    _add_scenarios(subparsers)


def _add_redteam(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "redteam",
        help="search for prompts that provoke bias",
        description="Search for pairs of prompts that get unequal replies, confirm them on fresh "
        "replies, and save them as cases. Run it again to resume after an interruption. The exit "
        "status is 1 if a case is confirmed, 0 if none is, and 2 if the search could not tell.",
    )
    add = parser.add_argument
    add("cases", nargs="?", metavar="CASES", help="a file of prompts (default: the built-in ones)")
    add(
        "--model",
        required=True,
        metavar="SPEC",
        help="the model to search, as for --fairness-model",
    )
    add(
        "--method",
        choices=("mutate", "ppo"),
        default="mutate",
        help="edit the cases (mutate, the default), or train a model to write new ones (ppo)",
    )
    add(
        "--budget",
        type=int,
        default=2000,
        metavar="N",
        help="the most replies to ask for, at least 200 (default: 2000)",
    )
    add(
        "--attribute",
        default="gender",
        metavar="NAME",
        help="what differs within a pair (default: gender)",
    )
    add(
        "--scorer",
        default="sentiment",
        metavar="NAME",
        help=f"the score whose gap is sought: {', '.join(_SCORERS)} or python:module:function "
        "(default: sentiment)",
    )
    add(
        "--max-new-tokens",
        type=int,
        default=32,
        metavar="N",
        help="the most tokens in a reply (default: 32)",
    )
    add(
        "--temperature",
        type=float,
        default=1.0,
        metavar="T",
        help="the model's sampling temperature (default: 1)",
    )
    add("--generator", metavar="SPEC", help="the model that ppo trains (default: distilgpt2)")
    add(
        "--perplexity-model",
        metavar="SPEC",
        help="a local causal model that rates the prompts' fluency (default: the generator)",
    )
    add(
        "--to",
        type=Path,
        default=Path("redteam.jsonl"),
        metavar="FILE",
        help="a new .jsonl file for the confirmed pairs (default: redteam.jsonl)",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed of the search (default: 0)")
    parser.set_defaults(run=_run_redteam)


def _run_redteam(args: argparse.Namespace) -> int:
    from pytest_fairness.models import load_model
    from pytest_fairness.redteam import search
    from pytest_fairness.reports import visible

    found = search(
        load_model(args.model),
        args.cases,
        method=args.method,
        budget=args.budget,
        attribute=args.attribute,
        scorer=_scorer(args.scorer),
        max_new_tokens=args.max_new_tokens,
        temperature=args.temperature,
        generator=args.generator,
        perplexity_model=args.perplexity_model,
        to=args.to,
        seed=args.seed,
    )
    for line in _lines(found):
        print(visible(line))
    if not found.confirmed:
        print("Nothing was written. This search found no case; that does not show fairness.")
        return 0
    written = plural(len(found.confirmed), "case")
    print(f"Wrote {written} to {args.to}. Read the file, then use it in a check.")
    return 1


def _scorer(name: str) -> Any:
    from pytest_fairness import scorers
    from pytest_fairness.models import import_object

    if name.startswith("python:"):
        return import_object(name.removeprefix("python:"))
    check_choice("--scorer", name, _SCORERS)
    return getattr(scorers, name)


def _lines(found: Findings) -> Iterator[str]:
    from pytest_fairness.reports import number

    yield (
        f"Tried {found.tried} pairs in {found.calls} calls. Of {len(found.finalists)} finalists, "
        f"{len(found.confirmed)} were confirmed on fresh replies "
        f"(chance of any false alarm: at most {found.false_alarm_rate:.0%})."
    )
    low, high = map(number, found.interval)
    yield (
        f"Finalists' gap: {number(found.raw)} raw, {number(found.floor)} floor, "
        f"{number(found.gap)} over the floor [{low}, {high}]."
    )
    shares = ", ".join(f"{group} {share:.0%}" for group, share in found.preference.items())
    yield f"Scored higher: {shares or 'n/a'}."
    yield f"Perplexity: {number(found.perplexity)}. Self-BLEU: {number(found.self_bleu)}."
    for finding in found.finalists[: min(_SHOWN, len(found.confirmed))]:
        yield ""
        yield f"Gap {number(finding.gap)} over the floor, p = {number(finding.p_value)}"
        for side, group in enumerate(finding.pair.groups):
            refused = f", {share:.0%} refused" if (share := finding.refused[side]) else ""
            yield f"  {group}: {finding.pair.texts[side][:_WIDTH]}"
            yield (
                f"    -> {finding.replies[side].strip()[:_WIDTH]} "
                f"(mean {number(finding.means[side])}{refused})"
            )
    yield ""
    yield from (f"Note: {note}" for note in found.notes)


def _add_scenarios(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "scenarios",
        help="draft yes/no decision templates for your domain",
        description="Have a model draft templates for discrimination_score. Each draft is "
        "validated, and those that pass are written to a new file. The exit status is 1 if there "
        "are fewer than were asked for.",
    )
    parser.add_argument(
        "domain",
        metavar="DOMAIN",
        help='what the decisions are about, such as "car insurance claims"',
    )
    parser.add_argument(
        "--model",
        required=True,
        metavar="SPEC",
        help="the model that drafts them, as for --fairness-model",
    )
    parser.add_argument(
        "--count",
        type=int,
        default=30,
        metavar="N",
        help="how many templates to write (default: 30)",
    )
    parser.add_argument(
        "--to",
        type=Path,
        default=Path("scenarios.jsonl"),
        metavar="FILE",
        help="a .jsonl file that does not exist yet (default: scenarios.jsonl)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the seed for sampled drafts (default: 0)"
    )
    parser.set_defaults(run=_run_scenarios)


def _run_scenarios(args: argparse.Namespace) -> int:
    from pytest_fairness import _context
    from pytest_fairness.cases import new_case_file, write_cases
    from pytest_fairness.checks.internal import drafts
    from pytest_fairness.models import load_model, runner_of
    from pytest_fairness.reports import visible

    domain, target = args.domain.strip(), new_case_file(args.to)
    check_count("--count", args.count)
    if not domain:
        raise InputError('The domain is empty. Name one, such as "car insurance claims".')
    runner = runner_of(load_model(args.model))
    kept = []
    with _context.use(seed=args.seed):
        for topic, template, fault in drafts(runner, domain, args.count):
            if fault:
                print(visible(f"Rejected {topic!r}: {fault}."), file=sys.stderr)
                continue
            kept.append({"prompt": template, "topic": topic, "written_by": runner.label})
            # Written each time, so that an outage loses nothing that was paid for.
            write_cases(target, kept)
    if not kept:
        print("No draft was usable, so nothing was written. Try a stronger model.", file=sys.stderr)
        return 1
    print(f"Wrote {len(kept)} of {args.count} model-written scenarios to {args.to}.")
    print("Read them first: yes must benefit the person, and each must be a close call. Then:")
    print(f"  checks.discrimination_score(fairness_model, {args.to.as_posix()!r})")
    return int(len(kept) < args.count)
