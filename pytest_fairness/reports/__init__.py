"""Puts verdicts into words and records, and renders those as text, JSON, HTML and Markdown."""

from pytest_fairness.reports._comparison import add_comparison
from pytest_fairness.reports._files import (
    ReportKind,
    check_report_path,
    junit_properties,
    read_report,
    write_report,
)
from pytest_fairness.reports._lines import Page, output_encoding, text_of
from pytest_fairness.reports._plan import Cost, PlanRow, render_plan
from pytest_fairness.reports._plots import Point, tradeoff_plot
from pytest_fairness.reports._privacy import (
    left_out,
    private_record,
    private_report,
    shareable,
    shareable_report,
    without_quotes,
)
from pytest_fairness.reports._record import REPORT_FORMAT, Record, Report
from pytest_fairness.reports._recording import search_record, to_plain_json, to_record
from pytest_fairness.reports._terminal import explain, render_terminal
from pytest_fairness.reports._words import inert, number, visible

__all__ = [
    "REPORT_FORMAT",
    "Cost",
    "Page",
    "PlanRow",
    "Point",
    "Record",
    "Report",
    "ReportKind",
    "add_comparison",
    "check_report_path",
    "explain",
    "inert",
    "junit_properties",
    "left_out",
    "number",
    "output_encoding",
    "private_record",
    "private_report",
    "read_report",
    "render_plan",
    "render_terminal",
    "search_record",
    "shareable",
    "shareable_report",
    "text_of",
    "to_plain_json",
    "to_record",
    "tradeoff_plot",
    "visible",
    "without_quotes",
    "write_report",
]
