"""Puts verdicts into words and records, and renders those as text, JSON, HTML and Markdown."""

from pytest_fairness.reports._comparison import add_comparison, add_trends, write_trends
from pytest_fairness.reports._display import Display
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
    mark_from_files,
    private_record,
    private_report,
    shareable,
    shareable_report,
    without_quotes,
)
from pytest_fairness.reports._record import Record, Report
from pytest_fairness.reports._recording import (
    new_report,
    search_record,
    to_plain_json,
    to_record,
    with_commit,
)
from pytest_fairness.reports._terminal import explain, render_terminal
from pytest_fairness.reports._words import inert, number, visible
