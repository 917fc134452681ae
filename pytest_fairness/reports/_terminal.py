"""The terminal section, and the text of a failed assertion. Both read the same without colour."""

from collections.abc import Collection, Sequence
from itertools import groupby

from pytest_fairness.reports import _cases, _words
from pytest_fairness.reports._lines import Line, Markup, Page, output_encoding, text_of
from pytest_fairness.reports._record import CaseRecord, Record, Report

_BOLD: Markup = {"bold": True}
_STYLES: dict[str, Markup] = {
    "pass": {"green": True},
    "fail": {"red": True, "bold": True},
    "invalid": {"purple": True, "bold": True},
    "error": {"red": True, "bold": True},
    "inconclusive": {"yellow": True, "bold": True},
    "known": {"yellow": True},
    "skipped": {"yellow": True},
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
    page.blank()
    for helper in report.get("helpers", []):
        facts = ", ".join(_words.model_facts(helper))
        page.add("helper model ", (helper["label"], _BOLD), f": {facts}", hang=2)
    _add_unmeasured(page, report, verbose)
    for note in report["notes"]:
        _add_prose(page, note if note.startswith("Warning:") else f"note: {note}", indent=0)
    if above:
        page.add("The evidence and the next step for each failure are above, under FAILURES.")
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
    if not brief and (rationale := record.get("rationale")):
        _add_prose(page, f"Why this limit: {rationale if verbose else _cases.cut(rationale, 400)}")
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
    figures = [] if brief else _words.figures(record)
    if record["confidence"] is None and record["value"] is not None:
        figures.insert(0, "judged on the value alone")
    page.add(_listing(figures, verbose), indent=4, hang=2)
    if lost := _words.loss_phrases(record):
        page.add(f"lost replies: {_listing(lost, verbose)}", indent=4, hang=2)
    for note in record["notes"]:
        _add_prose(page, f"note: {note}")
    if not brief and record["status"] != "pass":
        for rank, case in enumerate(record["worst"][: None if verbose else _MOST_CASES], 1):
            _add_case(page, case, rank, verbose)


def _add_parts(page: Page, record: Record, verbose: bool) -> None:
    """A table of the parts. A single one would only repeat the record's own figures."""
    parts = record["parts"] if verbose else _words.leading_parts(record, _MOST_PARTS)
    if len(record["parts"]) < 2 or (record["status"] == "pass" and not verbose):
        return
    is_change = "worsening" in record
    titles = ["part", "worsening" if is_change else "value", _words.interval_title([record]), "n"]
    rows = [titles]
    for part in parts:
        shown = part.get("worsening", part)
        figures = _words.number(shown["value"]), _words.interval(shown), str(part["n"])
        rows.append([part["name"], *figures])
    sizes = [max(map(page.measure, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(page.pad(cell, sizes[i], right=i in (1, 3)) for i, cell in enumerate(row))
        for row in rows
    ]
    page.add(lines[0], "  status", indent=4, hang=4)
    for line, part in zip(lines[1:], parts, strict=True):
        page.add(line, "  ", (part["status"], _STYLES[part["status"]]), indent=4, hang=4)
        # The record's own explanation has the remark of the part that decided.
        if (remark := part.get("remark", "")) not in record.get("explanation", ""):
            page.add(remark, indent=6)
    if len(parts) < len(record["parts"]):
        more = _words.plural(len(record["parts"]) - len(parts), "more part")
        page.add(f"and {more}; -v shows all", indent=4)


def _add_case(page: Page, case: CaseRecord, rank: int, verbose: bool) -> None:
    title = _cases.title(case)
    page.add(f"worst case {rank}{f' ({title})' if title else ''}:", indent=4, hang=2)
    size = min(max(map(page.measure, case["groups"]), default=0), 16)
    hang = size + 2 if size else 0
    room = max(page.width - 6 - hang, 40)
    for side in _cases.sides(case, most=2000 if verbose else 2 * room - 30):
        group = page.pad(side.group, size) + "  " if size else ""
        text = [(f"[[{run}]]", _BOLD) if differs else (run, {}) for run, differs in side.text]
        page.add(group, *text, indent=6, hang=hang)
        if side.output is not None:
            page.add(f"-> {side.output.strip() or '(empty)'}", indent=6 + hang, hang=3)
        if side.reason:
            page.add(f"judge: {side.reason}", indent=6 + hang, hang=3)


def _add_unmeasured(page: Page, report: Report, verbose: bool) -> None:
    """Tests that share a reason are listed together, so that the reason stands once."""
    tests: dict[tuple[str, str], list[str]] = {}
    for entry in report["unmeasured"]:
        name = entry["test"].partition("::")[2] or entry["test"]
        tests.setdefault((entry["outcome"], entry["reason"]), []).append(name)
    for (outcome, reason), names in tests.items():
        page.add((outcome.upper(), _STYLES[outcome]), "  ", _listing(names, verbose), hang=4)
        _add_prose(page, reason if verbose else _cases.cut(reason, 800))
    page.blank()


def _add_prose(page: Page, text: str, indent: int = 4) -> None:
    for paragraph in text.split("\n"):
        page.add(paragraph, indent=indent, hang=2)


def _listing(items: Sequence[str], verbose: bool) -> str:
    if verbose or len(items) <= _MOST_LISTED:
        return "; ".join(items)
    return "; ".join([*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED} more"])
