"""``pytest-fairness report``: render a saved JSON report again."""

import argparse
import shutil
from pathlib import Path

from pytest_fairness._errors import InputError


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "report",
        help="show a saved JSON report, or turn it into HTML or Markdown",
        description="Show a saved JSON report, or turn it into HTML or Markdown. No model is run.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="written by --fairness-json")
    parser.add_argument("--html", type=Path, metavar="PATH", help="write one self-contained page")
    parser.add_argument("--markdown", type=Path, metavar="PATH", help="write GitHub Markdown")
    parser.add_argument("--csv", type=Path, metavar="PATH", help="write the impact-ratio tables")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every part and case")
    parser.add_argument(
        "--private",
        action="store_true",
        help="leave out prompts, replies and all that may quote them",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness.reports import (
        ReportKind,
        check_report_path,
        read_report,
        render_terminal,
        text_of,
        write_report,
    )
    from pytest_fairness.verdict import private_report

    report = read_report(args.file)
    if args.private:
        report = private_report(report)
    asked: dict[ReportKind, Path | None] = {
        "html": args.html,
        "markdown": args.markdown,
        "csv": args.csv,
    }
    outputs = {kind: path for kind, path in asked.items() if path is not None}
    if len({path.resolve() for path in (args.file, *outputs.values())}) <= len(outputs):
        raise InputError("One report would overwrite another. Give each a path of its own.")
    for kind, path in outputs.items():
        check_report_path(path, kind)
    for kind, path in outputs.items():
        write_report(report, path, kind)
        print(f"Wrote {path}")
    if not outputs:
        width = shutil.get_terminal_size().columns
        for line in render_terminal(report, width=width, verbose=args.verbose):
            print(text_of(line))
    return 0
