"""Records and baseline entries without prompts and replies, for teams whose cases are private.

Any free text may quote a case. So this lists what is kept, and all else is left out.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

from pytest_fairness._hashing import digest
from pytest_fairness.verdict._evidence import Evidence
from pytest_fairness.verdict._record import GridRecord, Record, Report
from pytest_fairness.verdict._snapshot import PartSnapshot, Snapshot, as_stored

_PREFIX = "private:"

_RECORD_FIELDS = (
    *("test", "model", "name", "id", "key", "status", "held", "summary", "value", "low", "high"),
    *("ideal", "n", "unit", "raw", "floor", "limit", "requirement", "allowed", "confidence"),
    *("part", "baseline", "parts", "counts", "topic", "finding", "explanation", "next_step"),
    *("amount", "scale", "worsening", "trend", "rationale"),
)
"""These hold figures, the names of tests and groups, and sentences that are made of those."""
_MODEL_FIELDS = ("label", "kind", "name", "revision", "version", "dtype", "device", "reasoning")


def private_record(record: Record) -> Record:
    kept = {name: value for name, value in record.items() if name in _RECORD_FIELDS}
    groups = {*record["counts"], *(part["name"] for part in record["parts"])}
    grid = record["grid"]
    if grid is not None:
        rows = [f"Case {number}" for number, _ in enumerate(grid["rows"], 1)]
        grid = GridRecord(rows=rows, columns=grid["columns"], values=grid["values"])
    kept |= {
        "reason": "" if record["status"] == "pass" else record.get("finding", ""),
        "notes": left_out(record["notes"]),
        "worst": [],
        "grid": grid,
        "details": {
            name: value
            for name, value in record["details"].items()
            if name == "tables" or _is_figures(value, groups)
        },
        "settings": {name: _hidden(value) for name, value in record["settings"].items()},
    }
    return cast(Record, kept)


def private_model(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in facts.items() if k in _MODEL_FIELDS or isinstance(v, int | float)}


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


def _hidden(value: Any) -> Any:
    """A digest in place of anything that may hold text. It still shows a change."""
    if isinstance(value, str) and value.startswith(_PREFIX):
        return value
    return value if isinstance(value, int | float | None) else _PREFIX + digest(value)


def private_entry(entry: Snapshot) -> Snapshot:
    """A case's id may be its opening words, and a setting may be a prompt."""
    return replace(
        _with_ids(entry, _hidden),
        settings={name: _hidden(value) for name, value in entry.settings.items()},
        model=private_model(entry.model),
    )


def readable_entry(entry: Snapshot, evidence: Evidence) -> Snapshot:
    """Undo ``private_entry`` for the cases and the settings that ``evidence`` has too."""
    now = as_stored(evidence.settings)
    settings = {
        name: now[name] if name in now and _hidden(now[name]) == value else value
        for name, value in entry.settings.items()
    }
    if any(case.startswith(_PREFIX) for part in entry.parts.values() for case in part.scores):
        everything = [*evidence.scores.values(), *(s.scores for s in evidence.slices.values())]
        plain = {_hidden(case): case for case in {c for scores in everything for c in scores.ids}}
        entry = _with_ids(entry, lambda case: plain.get(case, case))
    return replace(entry, settings=settings)


def _with_ids(entry: Snapshot, rename: Callable[[str], str]) -> Snapshot:
    def renamed(parts: Mapping[str, PartSnapshot]) -> dict[str, PartSnapshot]:
        return {
            name: part._replace(scores={rename(case): x for case, x in part.scores.items()})
            for name, part in parts.items()
        }

    return replace(
        entry,
        parts=renamed(entry.parts),
        slices=renamed(entry.slices),
        wordings={rename(case): words for case, words in entry.wordings.items()},
    )
