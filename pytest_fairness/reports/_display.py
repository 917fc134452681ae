"""Results outside a test run: their text, their HTML in a notebook, their data and their files."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_fairness import _context
from pytest_fairness._errors import check_choice
from pytest_fairness.reports import _words
from pytest_fairness.reports._files import ReportKind, write_report
from pytest_fairness.reports._privacy import private_report, shareable
from pytest_fairness.reports._recording import measured_record, new_report, to_record, with_commit
from pytest_fairness.reports._terminal import display
from pytest_fairness.verdict import Requirement, Verdict

_KINDS: dict[str, ReportKind] = {".html": "html", ".json": "json", ".md": "markdown", ".csv": "csv"}
_NOTHING = "Nothing was measured yet. Name an outcome, as in audit.shift('score')."
_FIGURES = ("status", "value", "low", "high", "n")
_ABOUT = ("name", "model", "finding", "part", "ideal", "limit", "requirement", "causes")


class Display:
    def __init__(self, judged: Sequence[tuple[Requirement, Verdict | None]]) -> None:
        records = []
        for requirement, verdict in judged:
            evidence = requirement.evidence
            name = evidence.name if evidence.id is None else f"{evidence.name}[{evidence.id}]"
            if verdict is None:
                records.append(measured_record(requirement, name))
            else:
                about: dict[str, Any] = {"test": name, "key": name, "model": evidence.model}
                records.append(to_record(requirement, verdict, baseline=None, **about))
        report = new_report(records)
        self._report = private_report(report) if _context.current().private else report

    def text(self) -> str:
        """As in a terminal, cases from files are not quoted."""
        width = shutil.get_terminal_size((100, 24)).columns
        shown = [display(shareable(record), width) for record in self._report["checks"]]
        return "\n\n".join(shown) or _NOTHING

    def html(self) -> str:
        from pytest_fairness.reports._html import render_fragment

        return render_fragment(self._report) if self._report["checks"] else f"<p>{_NOTHING}</p>"

    def by_name(self) -> dict[str, dict[str, Any]]:
        """Of several requirements on one measurement, the worst speaks."""
        found: dict[str, dict[str, Any]] = {}
        for record in _words.worst_first(self._report["checks"]):
            data = {name: record.get(name, []) for name in (*_ABOUT, *_FIGURES)}
            data["parts"] = {
                part["name"]: {name: part.get(name) for name in _FIGURES}
                for part in record["parts"]
            }
            found.setdefault(record["key"], data)
        return found

    def worst(self) -> dict[str, Any]:
        return next(iter(self.by_name().values()))

    def save(self, path: str | os.PathLike[str]) -> None:
        ending = Path(path).suffix.lower()
        check_choice("ending", ending, _KINDS)
        write_report(with_commit(self._report, Path()), path, _KINDS[ending])
