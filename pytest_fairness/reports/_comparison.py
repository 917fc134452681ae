"""What moved between two reports. It describes; the paired test against a baseline decides."""

from collections.abc import Iterator
from typing import TypeAlias

from pytest_fairness.reports import _words
from pytest_fairness.reports._lines import Page
from pytest_fairness.reports._record import PartRecord, Record, Report

_Figure: TypeAlias = Record | PartRecord


def add_comparison(page: Page, before: Report, after: Report) -> None:
    """Add a block for each requirement that moved, appeared or went, then the counts."""
    for side, report in (("A", before), ("B", after)):
        labels = ", ".join(model["label"] for model in report["models"]) or "no model"
        partial = ", stopped early" if report["partial"] else ""
        page.add(f"{side}: {labels}, {report['created']}, seed {report['seed']}{partial}", hang=3)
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
            model = f" on {record['model']}" if several and record["model"] else ""
            page.blank()
            title = f"{names[record['test']]}{model}: {_words.metric(record)}"
            page.add(f"{title} {record['requirement']}", hang=4)
            _add_rows(page, rows)
    page.blank()
    page.add(", ".join(f"{n} {kind}" for kind, n in counts.items() if n) or "Nothing was measured.")
    if counts["moved"]:
        page.add("A move may be chance. To test one, compare with a baseline.")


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
    if old["requirement"] != new["requirement"]:
        rows.append([f"the limit was {old['requirement']}"])
    if old["n"] != new["n"] and old["part"] == new["part"]:
        rows.append([f"n went from {old['n']} to {new['n']}"])
    was, now = old["settings"], new["settings"]
    if changed := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
        rows.append([f"settings differ: {', '.join(changed)}"])
    return rows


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
