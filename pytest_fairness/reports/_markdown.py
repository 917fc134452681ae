"""The report as GitHub Markdown, for a pull request comment or a job summary.

Text from users and models stands inside code, where GitHub makes no link, mention or image. Only
plain words and numbers stand outside it.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from pytest_fairness._errors import plural
from pytest_fairness.reports import _tables, _words
from pytest_fairness.reports._privacy import shareable_report
from pytest_fairness.reports._record import Record, Report
from pytest_fairness.reports._terminal import evidence_lines
from pytest_fairness.reports._words import cut

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""

_ICONS = {
    "pass": "✅",
    "fail": "❌",
    "inconclusive": "❔",
    "invalid": "🚫",
    "known": "⚠️",
    "measured": "📏",
}
_TRENDS = {"worse": "🔺 **Worse:**", "better": "🟢 **Better:**"}
_PLAIN = re.compile(
    r"""[('"]*(-?[$€£]?\d[\d,.]*%?(-year-olds?)?|[^\W\d_]+(['’-][^\W\d_]+)*)[)'",.:;?]*"""
)
_TONES = {"good": "✅", "bad": "❌", "mixed": "⚠️"}


def render_markdown(report: Report) -> str:
    """The worst come first, so a report that must be cut short loses passes before failures."""
    report = shareable_report(report)
    sentence, tone = _words.headline(report)
    counts = ", ".join(f"{count} {name}" for name, count in _words.status_counts(report).items())
    names = _words.short_names(report)
    records = _words.worst_first(report["checks"])
    several = len({record["model"] for record in records}) > 1
    blocks = [f"## {_TONES[tone]} Fairness: {sentence[0].lower()}{sentence[1:]}"]
    if report["partial"]:
        blocks.append(f"**{_words.PARTIAL}**")
    if changes := _changes(records, names, several):
        blocks += ["### Since the baseline", _fit(changes, 8_000, "line"), "### All results"]
    blocks += [counts, _words.PRIVATE if report.get("private") else ""]
    models = (
        f"- {role} {_code(model['label'])}: {_code(', '.join(_words.model_facts(model)))}"
        for role, own in (("Model", report["models"]), ("Helper model", report.get("helpers", [])))
        for model in own
    )
    blocks.append(_fit(list(models), 3_000, "model"))
    if records:
        rows = [_row(record, names[record["test"]], several) for record in records]
        blocks.append(_heading(several) + _fit(rows, 26_000, "row"))
    blocks.append(_side_by_side(report))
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


def _changes(records: Sequence[Record], names: Mapping[str, str], several: bool) -> list[str]:
    """What a reviewer asks first. It is empty for a run that has no baseline."""

    def name(record: Record) -> str:
        model = f" on {_code(record['model'])}" if several and record["model"] else ""
        return _code(names[record["test"]]) + model

    compared = [(record, record["trend"]) for record in records if "trend" in record]
    if not compared:
        return []
    lines = [
        f"- {opening} {name(record)} ({record['status']}). {_prose(_words.finding(record))}"
        + ("" if "worsening" in record else f" {_prose(trend['sentence'])}")
        for direction, opening in _TRENDS.items()
        for record, trend in compared
        if trend["direction"] == direction
    ]
    lines += [
        f"- ➕ **Not compared**, as it is new, changed or invalid: {name(record)} "
        f"({record['status']})."
        for record in records
        if "trend" not in record
    ]
    if same := sum(trend["direction"] == "unchanged" for _, trend in compared):
        lines.append(f"- No clear change in {plural(same, 'requirement')}.")
    return lines


def _side_by_side(report: Report) -> str:
    labels, rows = _words.side_by_side(report)
    lines = [_line(["Test", "Limit", *map(_code, labels)]), _line([":--"] * (2 + len(labels)))]
    for test, record, cells in rows:
        results = [
            "; ".join(f"{_badge(r)} {_prose(_words.cell(r))}" for r in own) or "not measured"
            for own in cells
        ]
        limit = f"{_words.metric(record)} {record['requirement']}"
        lines.append(_line([_code(test), _code(limit), *results]))
    return f"### Side by side\n\n{_fit(lines, 8_000, 'row')}" if rows else ""


def _badge(record: Record) -> str:
    return f"{_ICONS[record['status']]}&nbsp;{record['status']}"


def _heading(several: bool) -> str:
    titles = ["Status", "Finding", *(["Model"] if several else []), "Test", "Figures"]
    return f"{_line(titles)}\n{_line([':--'] * len(titles))}\n"


def _row(record: Record, test: str, several: bool) -> str:
    return _line(
        [
            _badge(record),
            _prose(record["finding"]) if "finding" in record else _code(record["reason"]),
            *([_code(record["model"] or "")] if several else []),
            _code(test),
            _code(_words.statement(record)),
        ]
    )


def _prose(text: str) -> str:
    """A sentence, in which each word that is more than letters or a number is set as code."""
    runs = groupby(cut(text, 1_000).split(), key=lambda word: bool(_PLAIN.fullmatch(word)))
    pieces = []
    for is_plain, run in runs:
        words = " ".join(run)
        stop = "." if words.endswith(".") else ""
        pieces.append(words if is_plain else _code(words.removesuffix(stop)) + stop)
    return " ".join(pieces)


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _title(record: Record, test: str, several: bool) -> str:
    name = f"{test} on {record['model']}" if several and record["model"] else test
    # Character references, because Markdown parsers differ on what they read inside HTML.
    return re.sub(r"[^\w ]", lambda m: f"&#{ord(m[0])};", _words.visible(cut(name, 200)))


def _selection(record: Record, test: str, several: bool) -> str:
    rule, titles = record["details"].get("selected_if"), _tables.titles(record)
    opening = f"Selected means that {_code(rule)}. " if rule else ""
    blocks = [f"{_code(_words.metric(record))}: {opening}{_tables.REHEARSAL}"]
    for table in _tables.tables_of(record):
        interval = _words.interval_title([record]).capitalize()
        rows = [
            [*map(_code, table["attributes"]), *titles, interval],
            [":--"] * len(table["attributes"]) + ["--:"] * len(titles) + [":--"],
            *([*map(_code, row["group"]), *_tables.cells(row)] for row in table["rows"]),
        ]
        blocks += ["\n".join(map(_line, rows)), _tables.footnote(table)]
    body = "\n\n".join(filter(None, blocks))
    return (
        f"<details{'' if record['held'] else ' open'}><summary>{titles[2]}s: "
        f"<code>{_title(record, test, several)}</code></summary>\n\n{body}\n\n</details>\n"
    )


def _details(record: Record, test: str, several: bool) -> str:
    # A reason may quote a reply, so it stands as code.
    reasons = [text for text in _words.explanations(record) if text == record["reason"]]
    texts = {
        "Why this status": " ".join(t for t in _words.explanations(record) if t not in reasons),
        "Cause": record.get("cause"),
        "Why this limit": record.get("rationale"),
        "Next": record.get("next_step"),
    }
    blocks = [f"**{title}:** {_prose(text)}" for title, text in texts.items() if text]
    lines = [_words.visible(line) for text in reasons for line in textwrap.wrap(text, 100)]
    if body := cut("\n".join([*lines, *evidence_lines(record)]), 6_000):
        fence = "`" * max(3, _longest_ticks(body) + 1)
        blocks.append(f"{fence}text\n{body}\n{fence}")
    summary = f"<summary>{record['status']}: <code>{_title(record, test, several)}</code></summary>"
    opening = f"<details{'' if record['held'] else ' open'}>{summary}"
    return "\n\n".join([opening, *blocks, "</details>\n"])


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
            left = plural(len(items) - index, f"more {noun}")
            return "\n".join([*items[:index], "", f"{left} left out: see the HTML or JSON report."])
    return "\n".join(items)
