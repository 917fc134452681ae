"""The terminal section, and the text of a failed assertion. Both read the same without colour."""

from collections.abc import Mapping, Sequence

from pytest_fairness.evidence import CaseRecord, PartRecord, Record, Report
from pytest_fairness.reports import _cases, _words
from pytest_fairness.reports._lines import Line, Markup, Page, output_encoding, text_of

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


def render_terminal(report: Report, *, width: int, verbose: bool = False) -> list[Line]:
    """The body of the ``fairness`` section, in characters that standard output can encode."""
    page = Page(width, output_encoding())
    names = _words.short_names(report)
    table = _Table(page, report["checks"], names, verbose=verbose)
    models = {model["label"]: model for model in report["models"]}
    for label in dict.fromkeys([*models, *(record["model"] for record in report["checks"])]):
        page.blank()
        if label is not None:
            facts = ", ".join(_words.model_facts(models.get(label, {}), everything=verbose))
            page.add("model ", (label, _BOLD), f": {facts}" if facts else "", hang=2)
        elif models:
            page.add("without a model")
        _add_records(page, table, [r for r in report["checks"] if r["model"] == label], verbose)
    page.blank()
    for helper in report.get("helpers", []):
        facts = ", ".join(_words.model_facts(helper))
        page.add("helper model ", (helper["label"], _BOLD), f": {facts}", hang=2)
    _add_unmeasured(page, report, verbose)
    for note in report["notes"]:
        _add_prose(page, note if note.startswith("Warning:") else f"note: {note}", indent=0)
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
    opening = f"{record['status'].upper()}: {_words.metric(record)}"
    if record["value"] is not None:
        opening += f" = {_words.number(record['value'])}"
    if record["requirement"]:
        opening += f", required {record['requirement']}"
    page.add(opening, hang=4)
    if record["value"] is not None:
        spread = f"{_words.interval_title([record])} {_words.interval(record)}"
        page.add(f"{spread}, n = {record['n']} {record['unit']}", indent=4, hang=2)
    table = _Table(page, [record], {}, verbose=False)
    _add_evidence(page, table, record, verbose=False, brief=False)
    return [text_of(line) for line in page.lines]


def _figures(row: Record | PartRecord, limit: str) -> tuple[str, ...]:
    return _words.number(row["value"]), _words.interval(row), limit, str(row["n"])


class _Table:
    """Columns that line up across all records. Without room for it, the test heads its rows.

    A part stands indented under its record, and has its status where the record has the limit.
    """

    def __init__(
        self, page: Page, records: Sequence[Record], names: Mapping[str, str], *, verbose: bool
    ) -> None:
        def widest(*texts: str) -> int:
            return max(map(page.measure, texts), default=0)

        self.page, self.names = page, names
        self.titles = ("value", _words.interval_title(records), "limit", "n")
        parts = [part for record in records for part in _shown_parts(record, verbose)]
        rows = [self.titles, *(_figures(part, part["status"]) for part in parts)]
        rows += [_figures(record, record["requirement"]) for record in records]
        self.sizes = [widest(*column) for column in zip(*rows, strict=True)]
        self.status_size = widest("status", *(record["status"] for record in records))
        self.test_size = widest("test", *names.values())
        lead = self.status_size + 2 + widest("metric", *map(_words.metric, records))
        room = page.width - sum(self.sizes) - 2 * len(self.sizes)
        self.inline = bool(names) and lead + self.test_size + 2 <= room
        lead += self.test_size + 2 if self.inline else 2
        lead = max(lead if names else 0, 4 + widest(*(part["name"] for part in parts)))
        self.gap = "  " if lead <= room else " "
        self.lead_size = min(lead, room + len(self.sizes))
        if self.lead_size < lead:
            # One long status should not push the figures of every row onto a second line.
            self.status_size = len("status")

    def add_titles(self) -> None:
        self._add_named("status", "test", "metric", self.titles, _BOLD, _BOLD)

    def add_record(self, record: Record) -> None:
        status, figures = record["status"], _figures(record, record["requirement"])
        test = self.names[record["test"]]
        self._add_named(status.upper(), test, _words.metric(record), figures, _STYLES[status], {})

    def add_part(self, part: PartRecord) -> None:
        figures = _figures(part, part["status"])
        self._add([(part["name"], {})], 4, figures, {}, _STYLES[part["status"]])

    def _add_named(
        self, status: str, test: str, name: str, figures: Sequence[str], tone: Markup, style: Markup
    ) -> None:
        if self.inline:
            name = f"{self.page.pad(test, self.test_size)}  {name}"
        lead = [(self.page.pad(status, self.status_size), tone), (f"  {name}", style)]
        self._add(lead, 0 if self.inline else 2, figures, style, style)

    def _add(
        self, lead: Line, indent: int, figures: Sequence[str], style: Markup, limit_style: Markup
    ) -> None:
        page = self.page
        space = self.lead_size - indent - page.measure(text_of(lead))
        if space < 0:
            page.add(*lead, indent=indent, hang=4)
            lead, indent, space = [], 4, max(self.lead_size - 4, 0)
        cells = [
            (self.gap + page.pad(text, size, right=i in (0, 3)), limit_style if i == 2 else style)
            for i, (text, size) in enumerate(zip(figures, self.sizes, strict=True))
        ]
        page.add(*lead, " " * space, *cells, indent=indent, hang=4)


def _shown_parts(record: Record, verbose: bool) -> list[PartRecord]:
    if len(record["parts"]) == 1:
        return []  # It would only repeat the record's own row.
    if verbose:
        return record["parts"]
    return [] if record["status"] == "pass" else _words.leading_parts(record, _MOST_PARTS)


def _add_records(page: Page, table: _Table, records: Sequence[Record], verbose: bool) -> None:
    if records:
        table.add_titles()
    previous = None
    for record in records:
        test = table.names[record["test"]]
        if not table.inline and test != previous:
            page.add((test, _BOLD), hang=4)
        previous = test
        table.add_record(record)
        start = len(page.lines)
        brief = record["status"] in ("pass", "known") and not verbose
        _add_evidence(page, table, record, verbose=verbose, brief=brief)
        if len(page.lines) > start:
            page.blank()


def _add_evidence(page: Page, table: _Table, record: Record, *, verbose: bool, brief: bool) -> None:
    parts = [] if brief else _shown_parts(record, verbose)
    for part in parts:
        table.add_part(part)
    if parts and len(parts) < len(record["parts"]):
        more = _words.plural(len(record["parts"]) - len(parts), "more part")
        page.add(f"and {more}; -v shows all", indent=4)
    _add_prose(page, record["reason"])
    if record["status"] == "inconclusive" and record["held"]:
        page.add("The test was let through with a warning.", indent=4)
    figures = _words.figures(record)
    if record["part"] is not None and (figures or not parts):
        figures.insert(0, f"at {record['part']}")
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
