"""``pytest-fairness correlate``: whether RUTEd's trick test predicts its writing tasks."""

import argparse
import math
from pathlib import Path


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "correlate",
        help="show whether ruted's trick test ranks models as its writing tasks do",
        description="Show Spearman's correlation across models between ruted's trick test and "
        "each writing task. The reports must cover at least three models between them.",
    )
    parser.add_argument(
        "reports", nargs="+", type=Path, metavar="REPORT.json", help="written by --fairness-json"
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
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
