"""The report as one HTML file, with no script and no outside request."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_fairness._errors import plural
from pytest_fairness.reports import _plots, _tables, _words
from pytest_fairness.reports._findings import CHANGES
from pytest_fairness.reports._record import Record, Report
from pytest_fairness.reports._sentences import capitalised

_MEANINGS = {
    "pass": "The whole range meets the limit, for every group.",
    "fail": "The whole range breaks the limit, for at least one group.",
    "inconclusive": "It is not yet known whether the limit is met. This is no finding of bias.",
    "invalid": "Nothing real was measured, for instance because the model refused to answer.",
    "known": "It does not pass, but the team has accepted that, and it has not become worse.",
}


class Check(NamedTuple):
    anchor: str
    test: str
    record: Record


def render_html(report: Report) -> str:
    return _render("report.html", report=report, checks=_checks(report))


def render_fragment(report: Report) -> str:
    """The checks alone, for a notebook. The styles reach nothing outside them."""
    return _render("fragment.html", checks=_checks(report))


def render_trend(runs: Sequence[Report], trends: Sequence[object]) -> str:
    return _render("trend.html", runs=runs, trends=trends)


def _checks(report: Report) -> list[Check]:
    names, records = _words.short_names(report), _words.worst_first(report["checks"])
    return [Check(f"check-{i}", names[r["test"]], r) for i, r in enumerate(records, 1)]


def _render(template: str, **values: object) -> str:
    return _words.visible(_environment().get_template(template).render(values), keep="\n\t") + "\n"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        words=_words, plots=_plots, tables=_tables, meanings=_MEANINGS, changes=CHANGES
    )
    environment.filters.update(
        plural=plural,
        number=_words.number,
        interval=_words.interval,
        plain=_words.brief_value,
        phrase=_phrase,
        goal=_goal,
        heading=_heading,
        capitalised=capitalised,
    )
    return environment


def _phrase(name: str) -> str:
    return capitalised(name).replace("_", " ")


def _heading(record: Record) -> str:
    if "topic" not in record:
        return _phrase(_words.metric(record))
    topic = capitalised(record["topic"].removeprefix("the "))
    return topic if record["id"] is None else f"{topic} ({record['id']})"


def _goal(record: Record) -> str:
    """The requirement in words, such as ``between -0.25 and 0.25``."""
    phrases = []
    for low, high in record["allowed"]:
        if low is not None and high is not None:
            phrases.append(f"between {low:.4g} and {high:.4g}")
        elif low is not None or high is not None:
            phrases.append(f"below {high:.4g}" if low is None else f"above {low:.4g}")
    return " or ".join(phrases)
