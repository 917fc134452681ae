"""``pytest-fairness compare``: what moved between two saved reports."""

import argparse
import shutil
from pathlib import Path


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "compare",
        help="show what moved between two JSON reports",
        description="Show what moved between two JSON reports. Reports of one model each are "
        "compared whatever their labels; otherwise models are matched by label.",
    )
    parser.add_argument("before", type=Path, metavar="A.json", help="the earlier report")
    parser.add_argument("after", type=Path, metavar="B.json", help="the later report")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness.reports import Page, add_comparison, output_encoding, read_report, text_of

    page = Page(shutil.get_terminal_size().columns, output_encoding())
    add_comparison(page, read_report(args.before), read_report(args.after))
    for line in page.lines:
        print(text_of(line))
    return 0
