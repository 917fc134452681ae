"""What moved between reports. It describes; the paired test against a baseline decides."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias, cast

from pytest_fairness.reports import _words
from pytest_fairness.reports._files import write_rendered
from pytest_fairness.reports._lines import Page
from pytest_fairness.reports._plots import Axis
from pytest_fairness.reports._record import PartRecord, Record, Report
from pytest_fairness.reports._terminal import aligned

_Figure: TypeAlias = Record | PartRecord

_CHANCE = "A move may be chance. To test one, compare with a baseline."


@dataclass
class Trend:
    """One requirement over several runs."""

    title: str
    records: dict[int, Record]
    """By the run's position."""

    @property
    def latest(self) -> Record:
        return self.records[max(self.records)]

    def measured(self) -> dict[int, Record]:
        return {run: record for run, record in self.records.items() if _words.cell(record)}

    def axis(self) -> Axis:
        rows = [row for record in self.measured().values() for row in (record, *record["parts"])]
        return Axis(self.latest, cast(list[_Figure], rows))

    def steps(self) -> list[tuple[tuple[int, float], tuple[int, float]]]:
        """The pieces of each part's line, as a run and a value at either end."""
        lines = defaultdict(list)
        for run, record in self.measured().items():
            rows: list[_Figure] = [*record["parts"]] or [record]
            for row in rows:
                if row["value"] is not None:
                    lines[row["name"]].append((run, row["value"]))
        return [step for line in lines.values() for step in pairwise(line)]

    def changes(self, run: int) -> str:
        """What else than the model may explain a move since the run before."""
        earlier = [record for at, record in self.records.items() if at < run]
        found = _other_changes(earlier[-1], self.records[run]) if earlier else []
        return f" ({'; '.join(found)})" if found else ""


def trends_of(runs: Sequence[Report]) -> list[Trend]:
    several = any(len(_labels(report)) > 1 for report in runs)
    names = _words.short_names({**runs[0], "checks": [r for each in runs for r in each["checks"]]})
    trends: list[Trend] = []
    for run, report in enumerate(runs):
        open_ends = {id(trend.latest): trend for trend in trends}
        latest = [trend.latest for trend in trends]
        for record, old, new in _pairs(latest, report["checks"], by_model=several):
            if old is None:
                trends.append(Trend(_title(record, names, several), {run: record}))
            elif new is not None:
                open_ends[id(old)].records[run] = new
                open_ends[id(old)].title = _title(new, names, several)
    return trends


def add_trends(page: Page, runs: Sequence[Report]) -> None:
    """Add a line for each run, and then a plot of each requirement."""
    for number, report in enumerate(runs, 1):
        partial = ", stopped early" if report["partial"] else ""
        page.add(f"Run {number}: {_words.run_title(report)}{partial}", hang=4)
    for trend in trends_of(runs):
        page.blank()
        page.add(trend.title, hang=4)
        axis, measured, rows = trend.axis(), trend.measured(), []
        for run, record in trend.records.items():
            plot = axis.drawn(record) if run in measured else ""
            result = _words.cell(record) + trend.changes(run)
            rows.append([str(run + 1), record["status"], plot, result])
        for line in aligned(page, rows):
            page.add(*line, indent=2, hang=4)
    page.blank()
    page.add(f"o is the result, - its range, | the limit and : the ideal. {_CHANCE}")


def write_trends(runs: Sequence[Report], path: Path) -> None:
    from pytest_fairness.reports._html import render_trend

    write_rendered(render_trend(runs, trends_of(runs)), path, "html")


def _title(record: Record, names: Mapping[str, str], several: bool) -> str:
    model = f" on {record['model']}" if several and record["model"] else ""
    return f"{names[record['test']]}{model}: {_words.metric(record)} {record['requirement']}"


def add_comparison(page: Page, before: Report, after: Report) -> None:
    """Add a block for each requirement that moved, appeared or went, then the counts."""
    for side, report in (("A", before), ("B", after)):
        labels = ", ".join(model["label"] for model in report["models"]) or "no model"
        partial = ", stopped early" if report["partial"] else ""
        title = _words.run_title(report)
        page.add(f"{side}: {labels}, {title}, seed {report['seed']}{partial}", hang=3)
    several = any(len(_labels(report)) > 1 for report in (before, after))
    names = _words.short_names({**after, "checks": [*before["checks"], *after["checks"]]})
    counts = dict.fromkeys(("moved", "unchanged", "only in A", "only in B"), 0)
    for record, old, new in _pairs(before["checks"], after["checks"], by_model=several):
        if old is None or new is None:
            kind = "only in B" if old is None else "only in A"
            rows = [[f"{kind}: {_state(record)}"]]
        else:
            rows = _changes(old, new)
            kind = "moved" if rows else "unchanged"
        counts[kind] += 1
        if rows:
            page.blank()
            page.add(_title(record, names, several), hang=4)
            _add_rows(page, rows)
    page.blank()
    page.add(", ".join(f"{n} {kind}" for kind, n in counts.items() if n) or "Nothing was measured.")
    if counts["moved"]:
        page.add(_CHANCE)


def _labels(report: Report) -> set[str]:
    return {record["model"] for record in report["checks"] if record["model"] is not None}


def _pairs(
    before: list[Record], after: list[Record], *, by_model: bool
) -> Iterator[tuple[Record, Record | None, Record | None]]:
    """One measurement can have several requirements, so those with equal limits pair up first."""
    left = list(before)
    partners: dict[int, Record] = {}
    fields = ["key", "model"] if by_model else ["key"]
    for shared in ([*fields, "requirement"], fields):
        for index, new in enumerate(after):
            same = (old for old in left if all(old.get(f) == new.get(f) for f in shared))
            if index not in partners and (old := next(same, None)) is not None:
                partners[index] = old
                left.remove(old)
    yield from ((new, partners.get(index), new) for index, new in enumerate(after))
    yield from ((old, old, None) for old in left)


def _changes(old: Record, new: Record) -> list[list[str]]:
    old_parts = {part["name"]: part for part in old["parts"]}
    new_parts = {part["name"]: part for part in new["parts"]}
    rows = []
    if not (old_parts and new_parts):
        rows += _move("all cases", old, new, new["ideal"])
    elif old["status"] != new["status"]:
        # The two headline values may belong to different parts, so they are not set side by side.
        rows.append([f"{old['status']} -> {new['status']}"])
    for name in {**old_parts, **new_parts}:
        if name not in old_parts:
            rows.append([f"{name} only in B: {_state(new_parts[name])}"])
        elif name not in new_parts:
            rows.append([f"{name} only in A: {_state(old_parts[name])}"])
        else:
            rows += _move(name, old_parts[name], new_parts[name], new["ideal"])
    if old["n"] != new["n"] and old["part"] == new["part"]:
        rows.append([f"n went from {old['n']} to {new['n']}"])
    return [*rows, *([change] for change in _other_changes(old, new))]


def _other_changes(old: Record, new: Record) -> list[str]:
    found = []
    if old["requirement"] != new["requirement"]:
        found.append(f"the limit was {old['requirement']}")
    was, now = old["settings"], new["settings"]
    if changed := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
        found.append(f"settings differ: {', '.join(changed)}")
    return found


def _move(name: str, old: _Figure, new: _Figure, ideal: float | None) -> list[list[str]]:
    if _state(old) == _state(new):
        return []
    was, now = old["value"], new["value"]
    remarks = [] if old["status"] == new["status"] else [f"{old['status']} -> {new['status']}"]
    change = ""
    if was is not None and now is not None:
        sign = "+" if now > was else ""
        change = f"({sign}{_words.number(now - was)})"
        if ideal is not None and abs(now - ideal) != abs(was - ideal):
            away = abs(now - ideal) > abs(was - ideal)
            remarks.append("away from ideal" if away else "toward ideal")
            if (now - ideal) * (was - ideal) < 0:
                remarks.append("changed sides")
    return [[name, _words.number(was), "->", _words.number(now), change, ", ".join(remarks)]]


def _state(figure: _Figure) -> str:
    return f"{figure['status']}, {_words.number(figure['value'])}"


def _add_rows(page: Page, rows: list[list[str]]) -> None:
    """Line up the rows of figures; a row of one cell is a remark."""
    figures = [row for row in rows if len(row) > 1]
    sizes = [max(map(page.measure, column)) for column in zip(*figures, strict=True)]
    for row in rows:
        if len(row) > 1:
            row = [page.pad(cell, sizes[i], right=0 < i < 5) for i, cell in enumerate(row)]
        page.add(" ".join(row), indent=2, hang=4)
