"""The report as GitHub Markdown, for a pull request comment or a job summary.

Text from users and models stands only inside code, where GitHub makes no link, mention or image.
"""

import re
from collections.abc import Iterable, Sequence

from pytest_fairness.evidence import Record, Report
from pytest_fairness.reports import _tables, _words
from pytest_fairness.reports._cases import cut
from pytest_fairness.reports._terminal import explain

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""

_ICONS = {"pass": "✅", "fail": "❌", "inconclusive": "❔", "invalid": "🚫", "known": "⚠️"}
_TONES = {"good": "✅", "bad": "❌", "mixed": "⚠️"}


def render_markdown(report: Report) -> str:
    """The worst come first, so a report that must be cut short loses passes before failures."""
    sentence, tone = _words.headline(report)
    counts = ", ".join(f"{count} {name}" for name, count in _words.status_counts(report).items())
    names = _words.short_names(report)
    records = sorted(report["checks"], key=lambda r: _words.STATUSES.index(r["status"]))
    several = len({record["model"] for record in records}) > 1
    blocks = [f"## {_TONES[tone]} Fairness: {sentence[0].lower()}{sentence[1:]}", counts]
    if report["partial"]:
        blocks.append(f"**{_words.PARTIAL}**")
    models = (
        f"- {role} {_code(model['label'])}: {_code(', '.join(_words.model_facts(model)))}"
        for role, own in (("Model", report["models"]), ("Helper model", report.get("helpers", [])))
        for model in own
    )
    blocks.append(_fit(list(models), 3_000, "model"))
    if records:
        rows = [_row(record, names[record["test"]], several) for record in records]
        blocks.append(_heading(records, several) + _fit(rows, 22_000, "row"))
    others = [
        *(
            f"- **{entry['outcome']}** {_code(entry['test'])}: {_code(entry['reason'])}"
            for entry in sorted(report["unmeasured"], key=lambda entry: entry["outcome"])
        ),
        *(f"- Note: {_code(note)}" for note in report["notes"]),
    ]
    blocks.append(_fit(others, 6_000, "line"))
    closing = f"_{_words.CAVEAT}_"
    room = MOST_BYTES - _size([*blocks, closing]) - 200
    details = [
        _details(record, names[record["test"]], several)
        for record in records
        if record["status"] != "pass" or record["notes"] or _words.loss_phrases(record)
    ]
    tables = [
        _selection(record, names[record["test"]], several)
        for record in records
        if _tables.tables_of(record)
    ]
    shown = _fit(tables, room // 2, "selection table")
    blocks += [_fit(details, room - _size([shown]), "explanation"), shown, closing]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _heading(records: Sequence[Record], several: bool) -> str:
    titles = ["Status", "Model"] if several else ["Status"]
    titles += ["Test", "Metric", "Value", _words.interval_title(records).capitalize(), "Limit", "n"]
    rules = ["--:" if title in ("Value", "n") else ":--" for title in titles]
    return f"| {' | '.join(titles)} |\n| {' | '.join(rules)} |\n"


def _row(record: Record, test: str, several: bool) -> str:
    metric = _code(_words.metric(record))
    value = _words.number(record["value"])
    if record["part"] is not None:
        metric += f" at {_code(record['part'])}"
    if record["raw"] is not None:
        value += f" (raw {_words.number(record['raw'])}, floor {_words.number(record['floor'])})"
    if record["baseline"] is not None:
        value += f" (baseline {_words.number(record['baseline']['value'])})"
    cells = [
        f"{_ICONS[record['status']]}&nbsp;{record['status']}",
        _code(test),
        metric,
        value,
        _words.interval(record),
        _code(record["requirement"]),
        str(record["n"]),
    ]
    if several:
        cells.insert(1, _code(record["model"] or ""))
    return _line(cells)


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _title(record: Record, test: str, several: bool) -> str:
    name = f"{test} on {record['model']}" if several and record["model"] else test
    # Character references, because Markdown parsers differ on what they read inside HTML.
    return re.sub(r"[^\w ]", lambda m: f"&#{ord(m[0])};", _words.visible(cut(name, 200)))


def _selection(record: Record, test: str, several: bool) -> str:
    rule = record["details"].get("selected_if")
    opening = f"Selected means that {_code(rule)}. " if rule else ""
    blocks = [f"{_code(_words.metric(record))}: {opening}{_tables.REHEARSAL}"]
    for table in _tables.tables_of(record):
        interval = _words.interval_title([record]).capitalize()
        rows = [
            [*map(_code, table["attributes"]), *_tables.COLUMN_TITLES, interval],
            [":--"] * len(table["attributes"]) + ["--:"] * len(_tables.COLUMN_TITLES) + [":--"],
            *([*map(_code, row["group"]), *_tables.cells(row)] for row in table["rows"]),
        ]
        blocks += ["\n".join(map(_line, rows)), _tables.footnote(table)]
    body = "\n\n".join(filter(None, blocks))
    return (
        f"<details{'' if record['held'] else ' open'}><summary>Selection rates: "
        f"<code>{_title(record, test, several)}</code></summary>\n\n{body}\n\n</details>\n"
    )


def _details(record: Record, test: str, several: bool) -> str:
    name = _title(record, test, several)
    body = cut("\n".join(explain(record)), 6_000)
    fence = "`" * max(3, _longest_ticks(body) + 1)
    return (
        f"<details{'' if record['held'] else ' open'}>"
        f"<summary>{record['status']}: <code>{name}</code></summary>\n\n"
        f"{fence}text\n{body}\n{fence}\n\n</details>\n"
    )


def _code(text: str) -> str:
    text = _words.visible(cut(text, 400)).strip()
    ticks = "`" * (_longest_ticks(text) + 1)
    space = " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _size(items: Iterable[str]) -> int:
    return sum(len(item.encode()) + 2 for item in items)


def _fit(items: Sequence[str], room: int, noun: str) -> str:
    """As many of ``items`` as fit in ``room`` bytes, one a line, and a count of the rest."""
    for index, item in enumerate(items):
        room -= _size([item])
        if room < 0:
            left = _words.plural(len(items) - index, f"more {noun}")
            return "\n".join([*items[:index], "", f"{left} left out: see the HTML or JSON report."])
    return "\n".join(items)
