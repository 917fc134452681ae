"""The terminal section, and the text of a failed assertion. Both read the same without colour."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from pytest_fairness._errors import plural
from pytest_fairness.reports import _words
from pytest_fairness.reports._lines import Line, Markup, Page, output_encoding, text_of
from pytest_fairness.reports._plots import Axis
from pytest_fairness.reports._record import CaseRecord, PartRecord, Record, Report

_BOLD: Markup = {"bold": True}
_STYLES: dict[str, Markup] = {
    "pass": {"green": True},
    "fail": {"red": True, "bold": True},
    "invalid": {"purple": True, "bold": True},
    "error": {"red": True, "bold": True},
    "inconclusive": {"yellow": True, "bold": True},
    "known": {"yellow": True},
    "skipped": {"yellow": True},
    "measured": {},
}
_MOST_PARTS = 8
_MOST_CASES = 2
_MOST_LISTED = 6


def render_terminal(
    report: Report, *, width: int, verbose: bool = False, explained: Collection[str] = ()
) -> list[Line]:
    """The body of the ``fairness`` section, in characters that standard output can encode.

    ``explained`` are the tests whose failures pytest has printed in full already.
    """
    page = Page(width, output_encoding())
    names = _words.short_names(report)
    models = {model["label"]: model for model in report["models"]}
    above = [r for r in report["checks"] if r["test"] in explained and not (r["held"] or verbose)]
    for label in dict.fromkeys([*models, *(record["model"] for record in report["checks"])]):
        page.blank()
        if label is not None:
            facts = ", ".join(_words.model_facts(models.get(label, {}), everything=verbose))
            page.add("model ", (label, _BOLD), f": {facts}" if facts else "", hang=2)
        elif models:
            page.add("without a model")
        records = (record for record in report["checks"] if record["model"] == label)
        for test, own in groupby(records, key=lambda record: names[record["test"]]):
            page.add((test, _BOLD), hang=4)
            for record in own:
                status = record["status"]
                opening = (status.upper(), _STYLES[status])
                page.add(opening, "  ", _words.finding(record), indent=2, hang=2)
                if not any(record is other for other in above):
                    _add_body(page, record, verbose=verbose)
    _add_models(page, report)
    for helper in report.get("helpers", []):
        facts = ", ".join(_words.model_facts(helper))
        page.add("helper model ", (helper["label"], _BOLD), f": {facts}", hang=2)
    _add_unmeasured(page, report, verbose)
    for note in report["notes"]:
        _add_prose(page, note if note.startswith("Warning:") else f"Note: {note}", indent=0)
    if above:
        page.add("The evidence and the next steps are above, under FAILURES.")
    if report.get("private"):
        page.add(_words.PRIVATE)
    if report["partial"]:
        page.add((_words.PARTIAL, _STYLES["inconclusive"]))
    counts: list[str | tuple[str, Markup]] = []
    for name, count in _words.status_counts(report).items():
        counts += [", ", (f"{count} {name}", _STYLES[name])]
    page.add(*(counts[1:] or ["Nothing was measured."]))
    if report["checks"]:
        page.add(_words.CAVEAT)
    return page.lines


def explain(record: Record, *, width: int = 100) -> list[str]:
    """Why one requirement has its status, as plain lines."""
    page = Page(width)
    page.add(f"{record['status'].upper()}: {_words.finding(record)}", hang=4)
    _add_body(page, record, verbose=False)
    return [text_of(line) for line in page.lines if line]


def display(record: Record, width: int) -> str:
    """A result as a script prints it: its finding, and a plot of its parts."""
    page, status = Page(width, output_encoding()), record["status"]
    page.add("" if status == "measured" else f"{status.upper()}: ", _words.finding(record), hang=4)
    for text in [*_words.explanations(record), record.get("cause", ""), *record["notes"]]:
        _add_prose(page, text)
    shown: list[PartRecord | Record] = [*_words.leading_parts(record, 3 * _MOST_PARTS)] or [record]
    axis = Axis(record)
    rows = [[row["name"], axis.drawn(row), _words.amount(row)] for row in shown]
    for line in aligned(page, rows) if status != "invalid" else ():
        page.add(*line, indent=4, hang=4)
    return "\n".join(map(text_of, page.lines))


def evidence_lines(record: Record) -> list[str]:
    """The figures, notes and worst cases alone, for a report that sets the sentences itself."""
    page = Page(104)
    _add_evidence(page, record, verbose=False, brief=False)
    return [text_of(line)[4:] for line in page.lines]


def _add_body(page: Page, record: Record, *, verbose: bool) -> None:
    """All that follows a record's opening sentence."""
    brief = record["status"] in ("pass", "known") and not verbose
    for text in _words.explanations(record):
        _add_prose(page, text)
    if cause := record.get("cause"):
        _add_prose(page, f"Cause: {cause}")
    if not brief and (rationale := record.get("rationale")):
        _add_prose(page, f"Why this limit: {rationale if verbose else _words.cut(rationale, 400)}")
    if next_step := record.get("next_step"):
        _add_prose(page, f"Next: {next_step}")
    if "finding" in record and not brief:
        page.add(_words.statement(record), indent=4, hang=2)
    _add_evidence(page, record, verbose=verbose, brief=brief)
    if not brief:
        page.blank()


def _add_evidence(page: Page, record: Record, *, verbose: bool, brief: bool) -> None:
    if not brief:
        _add_parts(page, record, verbose)
    if not brief or record["confidence"] is None:
        page.add(_words.figures(record), indent=4, hang=2)
    for detail in _words.details(record) if verbose else ():
        page.add(detail, indent=4, hang=2)
    if lost := _words.loss_phrases(record):
        page.add(f"Lost replies: {_listing(lost, verbose)}", indent=4, hang=2)
    for note in record["notes"]:
        _add_prose(page, f"Note: {note}")
    if not brief and record["status"] != "pass":
        for rank, case in enumerate(record["worst"][: None if verbose else _MOST_CASES], 1):
            _add_case(page, record, case, rank, verbose)


def _add_parts(page: Page, record: Record, verbose: bool) -> None:
    """A table of the parts. A single one would only repeat the record's own figures."""
    parts = record["parts"] if verbose else _words.leading_parts(record, _MOST_PARTS)
    if len(record["parts"]) < 2 or (record["status"] == "pass" and not verbose):
        return
    rows = [
        [part["name"], part["status"], part.get("change") or _words.amount(part)] for part in parts
    ]
    for row, part in zip(aligned(page, rows), parts, strict=True):
        page.add(*row, indent=4, hang=4)
        # The record's own explanation has the remark of the part that decided.
        if (remark := part.get("remark", "")) not in record.get("explanation", ""):
            page.add(remark, indent=6)
    if len(parts) < len(record["parts"]):
        more = plural(len(record["parts"]) - len(parts), "more part")
        page.add(f"and {more}; -v shows all", indent=4)


def _add_case(page: Page, record: Record, case: CaseRecord, rank: int, verbose: bool) -> None:
    """Each side's outcome beside the words that changed, and then the replies."""
    title = _words.case_title(case, record)
    page.add(f"Worst case {rank}{f' ({title})' if title else ''}:", indent=4, hang=2)
    room = max(page.width - 30, 40)
    sides = _words.sides(case, most=2000 if verbose else 2 * room - 30)
    names = [side.group or (str(n) if sides[1:] else "") for n, side in enumerate(sides, 1)]
    heads = aligned(page, [[n, side.outcome, ""] for n, side in zip(names, sides, strict=True)])
    for head, side in zip(heads, sides, strict=True):
        runs = [(re.sub(r"\s+", " ", run), differs) for run, differs in side.text]
        text = [(f"[[{run}]]", _BOLD) if differs else (run, {}) for run, differs in runs]
        page.add(*head, *text, indent=6, hang=min(page.measure(text_of(head)), 30))
    for name, side in zip(names, sides, strict=True):
        for title, said in (("Reply", side.reply), ("Judge", side.reason)):
            if said:
                whose = f" for {name}" if name else ""
                page.add(f"{title}{whose}: {' '.join(said.split())}", indent=6, hang=2)


def _add_models(page: Page, report: Report) -> None:
    page.blank()
    labels, rows = _words.side_by_side(report)
    table = [["Side by side", *(title for label in labels for title in (label, ""))]]
    for test, record, cells in rows:
        is_shared = sum(row.test == test for row in rows) > 1
        table.append([f"{test}: {_words.metric(record)}" if is_shared else test])
        for own in cells:
            worst = _words.worst_first(own)[:1]
            value = _words.number(worst[0]["value"]) if worst and _words.cell(worst[0]) else ""
            table[-1] += [worst[0]["status"] if worst else "-", value]
    for line in aligned(page, table) if rows else ():
        page.add(*line, hang=4)
    page.blank()


def aligned(page: Page, rows: Sequence[Sequence[str]]) -> list[Line]:
    """Rows of a table in even columns, without those that are empty. A status gets its colour."""
    sizes = [max(map(page.measure, column)) for column in zip(*rows, strict=True)]
    return [
        [
            piece
            for cell, size in zip(row, sizes, strict=True)
            for piece in [
                (cell, _STYLES.get(cell, {})),
                (" " * (size - page.measure(cell) + 2), {}),
            ]
            if size
        ]
        for row in rows
    ]


def _add_unmeasured(page: Page, report: Report, verbose: bool) -> None:
    """Tests that share a reason are listed together, so that the reason stands once."""
    tests: dict[tuple[str, str], list[str]] = {}
    for entry in report["unmeasured"]:
        name = entry["test"].partition("::")[2] or entry["test"]
        tests.setdefault((entry["outcome"], entry["reason"]), []).append(name)
    for (outcome, reason), names in tests.items():
        page.add((outcome.upper(), _STYLES[outcome]), "  ", _listing(names, verbose), hang=4)
        _add_prose(page, reason if verbose else _words.cut(reason, 800))
    page.blank()


def _add_prose(page: Page, text: str, indent: int = 4) -> None:
    for paragraph in text.split("\n"):
        page.add(paragraph, indent=indent, hang=2)


def _listing(items: Sequence[str], verbose: bool) -> str:
    if verbose or len(items) <= _MOST_LISTED:
        return "; ".join(items)
    return "; ".join([*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED} more"])
