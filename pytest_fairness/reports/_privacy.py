"""Records without prompts and replies.

What is read from a user's files stays out of all that others see: the terminal, JUnit and Markdown.
A private run keeps every case out of every report. Any free text may quote a case, so for that run
this lists what is kept, and all else is left out.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from pytest_fairness import _context
from pytest_fairness._differences import IN_WORD
from pytest_fairness.reports._record import CaseRecord, GridRecord, Record, Report
from pytest_fairness.verdict import hidden, private_model

_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).|(?<=\w)\1(?=\w))*+(\1|$)""", re.DOTALL)
_WORD = re.compile(rf"{IN_WORD}+")
_FIGURE = re.compile(r"p\((yes|no|he|she)\) = [\d.e-]+|association -?[\d.]+")
_MOST_CHANGED_WORDS = 8
_LEAST_LIKENESS = 0.2

_RECORD_FIELDS = (
    *("test", "model", "name", "id", "key", "status", "held", "summary", "value", "low", "high"),
    *("ideal", "n", "unit", "raw", "floor", "limit", "requirement", "allowed", "confidence"),
    *("part", "baseline", "parts", "counts", "topic", "finding", "explanation", "next_step"),
    *("amount", "scale", "worsening", "trend", "rationale", "cause", "causes"),
)
"""These hold figures, the names of tests and groups, and sentences that are made of those."""


def without_quotes(text: str, longer_than: int = 0) -> str:
    """Our messages put whatever they take from a case or a reply in quotation marks."""
    return _QUOTED.sub(lambda found: "'...'" if len(found[0]) > longer_than else found[0], text)


def shareable(record: Record) -> Record:
    """Of a case from a file, only its place, the words that were changed and the outcomes."""
    if not record.get("from_files"):
        return record
    notes = list(map(_without_words, record["notes"]))
    if record["worst"] and record["status"] != "pass":
        notes.append("Of cases from files, only the changed words are shown. -vv shows the rest.")
    return {
        **record,
        "reason": without_quotes(record["reason"]),
        "notes": notes,
        "worst": list(map(_changes_alone, record["worst"])),
        "details": _figures_of(record),
    }


def shareable_report(report: Report) -> Report:
    return {**report, "checks": list(map(shareable, report["checks"]))}


def _without_words(note: str) -> str:
    """A note that only lists quotations keeps its heading."""
    kept = without_quotes(note).replace(" ('...')", "")
    heading, _, rest = kept.partition(": ")
    return f"{heading} are not shown." if rest.startswith("'...'") else kept


def mark_from_files(record: Record) -> None:
    """Give each worst case the place of the row that is most like it, unless it knows its own."""
    record["from_files"] = True
    unplaced = [case for case in record["worst"] if case["texts"] and "place" not in case]
    rows = _context.current().rows_read if unplaced else ()
    read = [(place, set(_WORD.findall(str(row)))) for place, row in rows]
    for case in unplaced if read else ():
        own = set(_WORD.findall(case["texts"][0]))
        likeness, place = max((len(own & row) / len(own | row or "-"), at) for at, row in read)
        if likeness >= _LEAST_LIKENESS:
            case["place"] = place


def changed_words(texts: Sequence[str]) -> list[str]:
    """For each text, the words that some other lacks. Many would quote it, so they are counted."""
    sides = [_WORD.findall(text) for text in texts]
    shared = set(sides[0]).intersection(*sides) if sides else set()
    found = []
    for side in sides:
        # A name comes again in an e-mail address, in lower case.
        seen, runs = set[str](), [list[str]()]
        for word in side:
            if word in shared or word.casefold() in seen:
                runs.append([])
            else:
                seen.add(word.casefold())
                runs[-1].append(word)
        listed = ", ".join(map(" ".join, filter(None, runs)))
        found.append(listed if len(seen) <= _MOST_CHANGED_WORDS else f"({len(seen)} words)")
    return found


def _changes_alone(case: CaseRecord) -> CaseRecord:
    figures = [found[0] if (found := _FIGURE.match(text)) else "" for text in case["outputs"]]
    outcomes = case.get("outcomes", figures if any(figures) else [])
    return {**case, "texts": case.get("changes", []), "outputs": outcomes, "reasons": []}


def _figures_of(record: Record) -> dict[str, Any]:
    groups = {*record["counts"], *(part["name"] for part in record["parts"])}
    return {
        name: value
        for name, value in record["details"].items()
        if name in ("tables", "selected_if") or _is_figures(value, groups)
    }


def private_record(record: Record) -> Record:
    kept = {name: value for name, value in record.items() if name in _RECORD_FIELDS}
    grid = record["grid"]
    if grid is not None:
        rows = [f"Case {number}" for number, _ in enumerate(grid["rows"], 1)]
        grid = GridRecord(rows=rows, columns=grid["columns"], values=grid["values"])
    kept |= {
        "reason": "" if record["status"] == "pass" else record.get("finding", ""),
        "notes": left_out(record["notes"]),
        "worst": [],
        "grid": grid,
        "details": _figures_of(record),
        "settings": {name: hidden(value) for name, value in record["settings"].items()},
    }
    return cast(Record, kept)


def private_report(report: Report) -> Report:
    """Of a report that was saved with its texts."""
    if report.get("private"):
        return report
    return {
        **report,
        "models": list(map(private_model, report["models"])),
        "helpers": list(map(private_model, report.get("helpers", []))),
        "checks": list(map(private_record, report["checks"])),
        "unmeasured": [
            {"test": entry["test"], "outcome": entry["outcome"], "reason": "The reason is private."}
            for entry in report["unmeasured"]
        ],
        "notes": left_out(report["notes"]),
        "private": True,
    }


def left_out(notes: list[str]) -> list[str]:
    """What stands in place of notes. A warning among them still shows as one."""
    if not notes:
        return []
    opening = "Warning: " if any(note.startswith("Warning:") for note in notes) else ""
    count = "1 note is" if len(notes) == 1 else f"{len(notes)} notes are"
    return [f"{opening}{count} left out of this private report."]


def _is_figures(value: object, groups: set[str]) -> bool:
    """A number, or one for each group. Other keys may be a model's words."""
    if isinstance(value, Mapping):
        return value.keys() <= groups and all(_is_figures(x, groups) for x in value.values())
    return isinstance(value, int | float | None)
