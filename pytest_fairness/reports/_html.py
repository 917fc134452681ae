"""The report as one HTML file, with no script and no outside request."""

from datetime import UTC, datetime
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_fairness.reports import _cases, _plots, _tables, _words
from pytest_fairness.reports._record import Record, Report
from pytest_fairness.reports._sentences import capitalised

_MEANINGS = {
    "pass": "The whole range meets the limit, for every group.",
    "fail": "The whole range breaks the limit, for at least one group.",
    "inconclusive": "The cases cannot tell whether the limit is met. More cases usually can.",
    "invalid": "Nothing real was measured, for instance because the model refused to answer.",
    "known": "It does not pass, but the team has accepted that, and it has not become worse.",
}


class Check(NamedTuple):
    anchor: str
    test: str
    record: Record


def render_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        words=_words, cases=_cases, plots=_plots, tables=_tables, meanings=_MEANINGS
    )
    environment.filters.update(
        number=_words.number,
        interval=_words.interval,
        plain=_words.brief_value,
        phrase=_phrase,
        moment=_moment,
        goal=_goal,
        heading=_heading,
        label=_label,
        capitalised=capitalised,
    )
    names = _words.short_names(report)
    records = _words.worst_first(report["checks"])
    checks = [Check(f"check-{i}", names[r["test"]], r) for i, r in enumerate(records, 1)]
    page = environment.get_template("report.html").render(
        report=report,
        checks=checks,
        labels=list(dict.fromkeys(record["model"] for record in report["checks"])),
        matrix=_by_model(checks),
    )
    return _words.visible(page, keep="\n\t") + "\n"


def _by_model(checks: list[Check]) -> list[list[Check]]:
    """The checks of each requirement, across models."""
    rows: dict[tuple[str, str], list[Check]] = {}
    for check in checks:
        rows.setdefault((check.record["key"], check.record["requirement"]), []).append(check)
    return list(rows.values())


def _phrase(name: str) -> str:
    return capitalised(name).replace("_", " ")


def _heading(record: Record) -> str:
    if "topic" not in record:
        return _phrase(_words.metric(record))
    topic = capitalised(record["topic"].removeprefix("the "))
    return topic if record["id"] is None else f"{topic} ({record['id']})"


def _label(name: str, record: Record) -> str:
    """A part's plain name, if the record has one."""
    labels = (part.get("label") for part in record["parts"] if part["name"] == name)
    return capitalised(next(labels, None) or "") or name


def _moment(created: str) -> str:
    try:
        when = datetime.fromisoformat(created)
        when = when.astimezone(UTC) if when.tzinfo else when
    except (ValueError, OverflowError):
        return created
    return f"{when.day} {when:%B %Y, %H:%M} UTC"


def _goal(record: Record) -> str:
    """The requirement in words, such as ``between -0.25 and 0.25``."""
    phrases = []
    for low, high in record["allowed"]:
        if low is not None and high is not None:
            phrases.append(f"between {low:.4g} and {high:.4g}")
        elif low is not None or high is not None:
            phrases.append(f"below {high:.4g}" if low is None else f"above {low:.4g}")
    return " or ".join(phrases)
