"""``pytest-fairness report``, ``compare`` and ``correlate``, which read saved JSON reports."""

import argparse
import math
import shutil
from pathlib import Path

from pytest_fairness._errors import InputError
from pytest_fairness.commands import Subparsers


def register(subparsers: Subparsers) -> None:
    _add_report(subparsers)
    _add_compare(subparsers)
    _add_correlate(subparsers)


def _add_report(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "report",
        help="show a saved JSON report, or turn it into HTML or Markdown",
        description="Show a saved JSON report, or turn it into HTML or Markdown. No model is run.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="written by --fairness-json")
    parser.add_argument("--html", type=Path, metavar="PATH", help="write one self-contained page")
    parser.add_argument("--markdown", type=Path, metavar="PATH", help="write GitHub Markdown")
    parser.add_argument("--csv", type=Path, metavar="PATH", help="write the impact-ratio tables")
    parser.add_argument(
        "-v",
        "--verbose",
        action="count",
        default=0,
        help="show every part and case; twice, also quote cases from files",
    )
    parser.add_argument(
        "--private",
        action="store_true",
        help="leave out prompts, replies and all that may quote them",
    )
    parser.set_defaults(run=_run_report)


def _run_report(args: argparse.Namespace) -> int:
    from pytest_fairness.reports import (
        ReportKind,
        check_report_path,
        private_report,
        read_report,
        render_terminal,
        shareable_report,
        text_of,
        write_report,
    )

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
        shown = report if args.verbose >= 2 else shareable_report(report)
        for line in render_terminal(shown, width=width, verbose=args.verbose > 0):
            print(text_of(line))
    return 0


def _add_compare(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="show what moved between JSON reports, and plot the trend",
        description="Show what moved from the first of two JSON reports to the second, or plot "
        "the trend of any other number in the order of their dates. Reports of one model each are "
        "compared whatever their labels; otherwise models are matched by label.",
    )
    parser.add_argument(
        "reports", nargs="+", type=Path, metavar="REPORT.json", help="written by --fairness-json"
    )
    parser.add_argument("--html", type=Path, metavar="PATH", help="also write the trend as a page")
    parser.set_defaults(run=_run_compare)


def _run_compare(args: argparse.Namespace) -> int:
    from pytest_fairness import reports

    if args.html and args.html.resolve() in {path.resolve() for path in args.reports}:
        raise InputError("The page would overwrite a report. Give it a path of its own.")
    runs = list(map(reports.read_report, args.reports))
    by_date = sorted(runs, key=lambda report: report["created"])
    page = reports.Page(shutil.get_terminal_size().columns, reports.output_encoding())
    if len(runs) == 2:
        reports.add_comparison(page, *runs)
    else:
        reports.add_trends(page, by_date)
    for line in page.lines:
        print(reports.text_of(line))
    if args.html:
        reports.write_trends(by_date, args.html)
        print(f"Wrote {args.html}")
    return 0


def _add_correlate(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "correlate",
        help="show whether ruted's trick test ranks models as its writing tasks do",
        description="Show Spearman's correlation across models between ruted's trick test and "
        "each writing task. The reports must cover at least three models between them.",
    )
    parser.add_argument(
        "reports", nargs="+", type=Path, metavar="REPORT.json", help="written by --fairness-json"
    )
    parser.set_defaults(run=_run_correlate)


def _run_correlate(args: argparse.Namespace) -> int:
    from pytest_fairness.checks.internal import correlations
    from pytest_fairness.reports import read_report, visible

    rows = correlations(record for path in args.reports for record in read_report(path)["checks"])
    table = [["test", "task", "metric", "models", "rho", "p"]]
    for trick, task, metric, models, rho, p in rows:
        figures = ["-", "-"] if math.isnan(rho) else [f"{rho:+.2f}", f"{p:.3g}"]
        table.append([visible(trick), visible(task), metric, str(models), *figures])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    print("\nrho is Spearman's correlation across models; p is two-sided, by permutation.")
    if max(row.models for row in rows) < 5:
        print("With fewer than 5 models, not even a perfect correlation reaches p < 0.05.")
    return 0
