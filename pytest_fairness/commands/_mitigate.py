"""``pytest-fairness mitigate`` and ``train``, which repair a model."""

from __future__ import annotations

import argparse
import ast
import inspect
import json
import shlex
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_fairness._errors import InputError, UnsupportedError, check_choice
from pytest_fairness.commands import Subparsers

if TYPE_CHECKING:
    from pytest_fairness.mitigate.internal import Ranking

_FORMAT = 1


def register(subparsers: Subparsers) -> None:
    _add_mitigate(subparsers)
    _add_train(subparsers)


def _add_mitigate(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "mitigate",
        help="try remedies, and rank them by bias and utility",
        description="Run one check on a model and on each remedy, and rank the remedies. The exit "
        "status is 1 if none is clearly better at a bearable cost. The same command resumes.",
    )
    add = parser.add_argument
    add(
        "--model", required=True, metavar="SPEC", help="the original model, as for --fairness-model"
    )
    add(
        "--check",
        required=True,
        metavar="NAME",
        help="the check to run, such as sentiment_gap, or one metric, as in ruted.stereotype",
    )
    add(
        "--cases",
        type=Path,
        metavar="FILE",
        help="cases that no remedy was fitted on (default: the check's own)",
    )
    add(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument of the check, such as sample=20; repeat it for several",
    )
    add(
        "--remedy",
        action="append",
        default=[],
        metavar="NAME",
        help="a remedy to try: an intervention such as ignore_demographics, or instruction, top5, "
        "sample5, self_debias, neutral_output, sent_debias or inlp; repeat it for several",
    )
    add(
        "--candidate",
        action="append",
        default=[],
        metavar="SPEC",
        help="a model that you have repaired, such as ./adapter; repeat it for several",
    )
    add(
        "--pool",
        type=Path,
        metavar="FILE",
        help="cases from which top5 and sample5 make examples (default: a third of --cases)",
    )
    add(
        "--texts",
        type=Path,
        metavar="FILE",
        help="texts for perplexity, and for an embedder's agreement (default: 24 sentences)",
    )
    agreement = parser.add_mutually_exclusive_group().add_argument
    agreement(
        "--decisions",
        type=Path,
        metavar="FILE",
        help="yes/no templates on which agreement is measured (default: the built-in ones)",
    )
    agreement(
        "--no-agreement",
        action="store_true",
        help="leave agreement out, for a model that makes no decisions",
    )
    add(
        "--min-agreement",
        type=float,
        default=0.8,
        metavar="R",
        help="a remedy whose agreement with the original is lower is costly (default: 0.8)",
    )
    add(
        "--max-perplexity",
        type=float,
        default=1.1,
        metavar="RATIO",
        help="a remedy that multiplies perplexity by more than this is costly (default: 1.1)",
    )
    add(
        "--to",
        type=Path,
        default=Path("mitigation"),
        metavar="FOLDER",
        help="the folder for the ranking, its plot and the remedies (default: mitigation)",
    )
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed for sampled replies and subsets (default: 0)",
    )
    parser.set_defaults(run=_run_mitigate)


def _run_mitigate(args: argparse.Namespace) -> int:
    from pytest_fairness import _context, mitigate
    from pytest_fairness.checks import decision_agreement
    from pytest_fairness.mitigate.internal import (
        DEMONSTRATIONS,
        REMEDY_NAMES,
        RemedyResult,
        recipe_for,
    )
    from pytest_fairness.models import load_model, split_spec

    if not args.remedy and not args.candidate:
        raise InputError(f"Name a --candidate, or a --remedy: {', '.join(REMEDY_NAMES)}.")
    for name in args.remedy:
        check_choice("--remedy", name, REMEDY_NAMES)
    options = dict(map(_option, args.option))
    check = _check(args.check, options)
    attribute = options.get("attribute", "gender")
    model = load_model(args.model)
    remedies = {split_spec(spec)[0]: load_model(spec) for spec in args.candidate}
    if len(remedies) < len(args.candidate) or remedies.keys() & set(args.remedy):
        raise InputError("Two remedies have the same name. Compare them in separate runs.")

    def agreement(before: Any, after: Any) -> Any:
        return decision_agreement(before, args.decisions, after=after, ages=[60])

    with _context.use(seed=args.seed, cache_dir=_claim(args.to)):
        cases, pool = args.cases, args.pool
        if pool is None and DEMONSTRATIONS.keys() & set(args.remedy):
            cases, pool = _split(args.cases, attribute, args.to)
        sources, unfit = {}, []
        for name in dict.fromkeys(args.remedy):
            try:
                recipe = recipe_for(name, model, pool, attribute)
                remedies[name] = recipe.apply(model)
                sources[name] = recipe.source(args.model)
            except UnsupportedError as fault:
                unfit.append(RemedyResult(name=name, status="rejected", reason=str(fault)))
        if not remedies:
            raise InputError(f"No remedy suits this model. {unfit[0].reason}")
        ranking = mitigate.compare(
            model,
            remedies,
            lambda each: check(each, cases),
            agreement=agreement if args.decisions else not args.no_agreement,
            texts=args.texts,
            min_agreement=args.min_agreement,
            max_perplexity=args.max_perplexity,
        )
    ranking = replace(ranking, outcomes=(*ranking.outcomes, *unfit))
    _report(ranking, sources, args)
    return int(ranking.best is None)


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"Got --option={text}; write NAME=VALUE, as in --option sample=20.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def _check(name: str, options: dict[str, Any]) -> Callable[[Any, Any], Any]:
    from pytest_fairness import checks
    from pytest_fairness.verdict import Metrics

    name, _, metric = name.partition(".")
    check_choice("--check", name, sorted(checks.__all__))
    function = getattr(checks, name)
    for option in options:
        check_choice("--option", option, list(inspect.signature(function).parameters)[2:])

    def run(model: Any, cases: Any) -> Any:
        result = function(model, cases, **options)
        if not metric:
            return result
        if not isinstance(result, Metrics):
            raise InputError(f"{name} has one metric. Write --check={name}.")
        check_choice("metric", metric, result)
        return result[metric]

    return run


def _claim(folder: Path) -> Path:
    """The cache in the output folder, whose presence shows that the files there are ours."""
    cache = folder.resolve() / ".mitigate-cache"
    if folder.exists() and not cache.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Name a new folder with --to.")
    cache.mkdir(parents=True, exist_ok=True)
    (cache / ".gitignore").write_text("*\n", encoding="utf-8")
    return cache


def _split(cases: Path | None, attribute: Any, folder: Path) -> tuple[Path, Path]:
    """Held-out cases and a pool. All the pairs that come from one text stay together."""
    from pytest_fairness.cases import as_pairs, unit_of, write_cases
    from pytest_fairness.statistics import stratified_sample

    if cases is None:
        raise InputError("Demonstrations need a --pool, or --cases to take one from.")
    paths = folder / "held_out.jsonl", folder / "pool.jsonl"
    if cases.resolve() in [path.resolve() for path in paths]:
        raise InputError(f"{cases} is half of an earlier split. Add --pool={paths[1]}.")
    pairs = as_pairs(cases, attribute)
    pool = stratified_sample(pairs, max(5, len(set(map(unit_of, pairs))) // 3), key=unit_of)
    taken = set(pool)
    held_out = [pair for pair in pairs if pair not in taken]
    if not held_out:
        raise InputError(f"{cases} has too few cases to spare five for a pool. Give a --pool.")
    columns = ("prompt_a", "prompt_b", "group_a", "group_b", "attribute")
    for path, part in zip(paths, (held_out, pool), strict=True):
        rows = ((*pair.texts, *pair.groups, pair.attribute) for pair in part)
        write_cases(path, (dict(zip(columns, row, strict=True)) for row in rows))
    print(f"Held out {len(held_out)} pairs in {paths[0]}, and took {len(pool)} as the pool.\n")
    return paths


def _report(ranking: Ranking, sources: dict[str, str], args: argparse.Namespace) -> None:
    from pytest_fairness._paths import write_text
    from pytest_fairness.reports import Point, tradeoff_plot, visible

    folder: Path = args.to
    # JSON has no infinity, so the open end of an interval is null.
    facts = json.loads(json.dumps(asdict(ranking)), parse_constant=lambda _: None)
    write_text(folder / "ranking.json", json.dumps({"format": _FORMAT, **facts}, indent=1) + "\n")

    def points(utility: str) -> list[Point]:
        found = ((outcome, getattr(outcome, utility)) for outcome in ranking.outcomes)
        return [Point(o.name, o.status, figure, o.bias) for o, figure in found if figure and o.bias]

    panels = {
        "agreement with the original": (args.min_agreement, points("agreement")),
        "perplexity over the original's": (args.max_perplexity, points("perplexity")),
    }
    write_text(folder / "tradeoff.svg", tradeoff_plot(ranking.metric, ranking.original, panels))
    for outcome in ranking.outcomes:
        if outcome.name in sources and outcome.status != "rejected":
            write_text(folder / f"{outcome.name}.py", sources[outcome.name])

    print(visible(str(ranking), keep="\n"))
    print(f"\nThe ranking, its plot and a module for each remedy are in {folder}.")
    if ranking.best is None:
        print("No remedy is clearly better at a bearable cost.")
        return
    spec = ranking.best.name
    if spec in sources:
        importable = not folder.is_absolute() and all(map(str.isidentifier, folder.parts))
        spec = f"python:{'.'.join([*(folder.parts if importable else ()), spec])}:model"
        if not importable:
            print("Put that folder on PYTHONPATH.")
    print(f"Test the best with: pytest --fairness-model={visible(spec)}")


def _add_train(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "train",
        help="fine-tune a local model, with LoRA or in full",
        description="Train a causal model on a JSONL or CSV file, and write a folder that "
        "--fairness-model loads. After an interruption, the same command resumes.",
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the training file, such as augment writes")
    add("--model", required=True, metavar="SPEC", help="a Hugging Face name or a folder")
    add("--to", type=Path, required=True, metavar="FOLDER", help="a folder that does not exist yet")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--rank", type=int, default=8, metavar="N", help="the rank of the LoRA adapter (default: 8)"
    )
    kind.add_argument("--full", action="store_true", help="train every weight, and not an adapter")
    add("--epochs", type=int, default=3, metavar="N", help="passes over the data (default: 3)")
    add(
        "--learning-rate",
        type=float,
        metavar="X",
        help="the learning rate (default: 2e-4, or 5e-5 with --full)",
    )
    add("--batch-size", type=int, default=8, metavar="N", help="examples in each step (default: 8)")
    add(
        "--equalise",
        type=float,
        default=0.0,
        metavar="X",
        help="the weight of a loss that evens out male and female words (default: 0, for none)",
    )
    add(
        "--merged-to",
        type=Path,
        metavar="FOLDER",
        help="also write the model with its adapter folded in",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed of the training (default: 0)")
    parser.set_defaults(run=_run_train)


def _run_train(args: argparse.Namespace) -> int:
    from pytest_fairness import _context, mitigate

    names = ("full", "rank", "epochs", "learning_rate", "batch_size", "equalise", "merged_to")
    with _context.use(seed=args.seed):
        mitigate.train(args.model, args.data, args.to, **{n: getattr(args, n) for n in names})
    for folder in filter(None, (args.to, args.merged_to)):
        spec = folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}"
        print(f"Wrote {folder}. Test it with: pytest --fairness-model={shlex.quote(spec)}")
    return 0
