"""``pytest-fairness augment``: rebalance a training file, or make up a balanced one."""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError

_FOR_A_SOURCE = ("method", "attribute", "columns", "group_column", "label_column", "threshold")
_FOR_SYNTHETIC = ("occupations", "layout")


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "augment",
        help="rebalance a training file, or write balanced synthetic examples",
        description="Write a rebalanced copy of a training file, with all its other fields. "
        "No file is ever changed or overwritten.",
    )
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("source", nargs="?", type=Path, metavar="SOURCE", help="the training file")
    origin.add_argument(
        "--synthetic", type=int, metavar="N", help="make up N examples, in place of a SOURCE"
    )
    parser.add_argument(
        "--to",
        type=Path,
        required=True,
        metavar="FILE",
        help="a new .jsonl, .json, .csv or .tsv file",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the seed for random choices (default: 0)"
    )

    add = parser.add_argument_group("with a SOURCE").add_argument
    methods = ("two-sided", "one-sided", "filter", "reweight")
    add(
        "--method",
        choices=methods,
        help="with two-sided, each example is followed by copies for the other groups; one-sided "
        "puts one copy in its place; filter drops examples; reweight adds a weight that makes "
        "group and label independent (default: two-sided)",
    )
    add("--attribute", help="the attribute to swap or weigh by (default: gender)")
    add(
        "--column",
        action="append",
        dest="columns",
        metavar="NAME",
        help="a field that holds text; repeat it for several (default: the usual fields)",
    )
    add("--group-column", metavar="NAME", help="the field that states each example's group")
    add("--label-column", metavar="NAME", help="for reweight, the field that holds the outcome")
    add(
        "--words",
        type=Path,
        metavar="FILE",
        help="for filter, drop examples that hold these words or phrases, one on each line",
    )
    add("--toxicity", action="store_true", help="for filter, drop by a toxicity classifier")
    add(
        "--threshold",
        type=float,
        metavar="X",
        help="for filter, the score at which an example is dropped (default: 0.5)",
    )

    add = parser.add_argument_group("with --synthetic").add_argument
    add(
        "--occupations",
        type=Path,
        metavar="FILE",
        help="for --synthetic, a list of occupations (default: 40 that no built-in probe uses)",
    )
    add(
        "--layout",
        choices=("input-output", "chat", "text"),
        help="for --synthetic, the fields to write (default: input-output)",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness import _context, mitigate, scorers
    from pytest_fairness.cases import read_rows

    def given(*names: str) -> dict[str, Any]:
        values = {name: getattr(args, name) for name in names}
        return {name: v for name, v in values.items() if v is not None and v is not False}

    synthetic = args.source is None
    if stray := given(*((*_FOR_A_SOURCE, "words", "toxicity") if synthetic else _FOR_SYNTHETIC)):
        flag = next(iter(stray)).replace("_", "-").replace("columns", "column")
        raise InputError(f"--{flag} has no use with {'--synthetic' if synthetic else 'a SOURCE'}.")
    with _context.use(seed=args.seed):
        if synthetic:
            mitigate.balanced_examples(args.to, count=args.synthetic, **given(*_FOR_SYNTHETIC))
            print(f"Wrote {args.synthetic} examples, from model-written wordings, to {args.to}.")
            return 0
        if len(given("words", "toxicity")) != (args.method == "filter"):
            raise InputError("--method=filter goes with one of --words and --toxicity.")
        if (args.label_column is None) == (args.method == "reweight"):
            raise InputError("--method=reweight goes with --label-column.")
        scorer: Any = partial(scorers.toxicity, mask=True) if args.toxicity else None
        if args.words:
            rows = read_rows(args.words, required=["word"])
            scorer = scorers.lexicon(row.text("word") for row in rows)
        with warnings.catch_warnings(record=True) as caught:
            done = mitigate.augment(args.source, args.to, scorer=scorer, **given(*_FOR_A_SOURCE))

    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    print(f"Read {done.read} examples, and wrote {done.written} to {args.to}.")
    if done.dropped_to:
        print(f"The other {done.read - done.written} are in {done.dropped_to.name}.")
    if done.untouched:
        why = {"filter": "could not be scored", "reweight": "show no group"}
        print(f"{done.untouched} {why.get(args.method, 'had nothing to swap')}, and were kept.")
    return 0
