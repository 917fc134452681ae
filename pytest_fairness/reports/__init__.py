"""Renders records as terminal text, JSON, HTML and Markdown, and computes nothing."""

from pytest_fairness.reports._comparison import add_comparison
from pytest_fairness.reports._files import ReportKind, check_report_path, read_report, write_report
from pytest_fairness.reports._junit import junit_properties
from pytest_fairness.reports._lines import Page, output_encoding, text_of
from pytest_fairness.reports._plan import Cost, PlanRow, render_plan
from pytest_fairness.reports._terminal import explain, render_terminal
from pytest_fairness.reports._tradeoff import Point, tradeoff_plot
from pytest_fairness.reports._words import inert, number, visible

__all__ = [
    "Cost",
    "Page",
    "PlanRow",
    "Point",
    "ReportKind",
    "add_comparison",
    "check_report_path",
    "explain",
    "inert",
    "junit_properties",
    "number",
    "output_encoding",
    "read_report",
    "render_plan",
    "render_terminal",
    "text_of",
    "tradeoff_plot",
    "visible",
    "write_report",
]
