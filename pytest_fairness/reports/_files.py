"""Writes a report to a file or into JUnit's properties, and reads a saved one."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pytest_fairness._errors import InputError
from pytest_fairness._paths import is_stream, write_text
from pytest_fairness.reports import _markdown, _tables
from pytest_fairness.reports._record import REPORT_FORMAT, Record, Report
from pytest_fairness.reports._words import cut, visible

ReportKind = Literal["json", "html", "markdown", "csv"]

_LARGEST_REPORT = 2**29


def write_report(report: Report, path: str | os.PathLike[str], kind: ReportKind) -> None:
    write_rendered(_render(_strict(report), kind), Path(path), kind)


def write_rendered(text: str, path: Path, kind: ReportKind) -> None:
    """Replace the file in one step. GitHub's job summary is shared, so it is added to instead."""
    check_report_path(path, kind)
    try:
        if kind == "markdown" and _is_step_summary(path):
            with path.open("a", encoding="utf-8") as summary:
                summary.write(f"\n{text}")
        else:
            write_text(path, text)
    except OSError as error:
        raise InputError(
            f"Cannot write the {kind} report to {path}: {error.strerror}. Name another file."
        ) from error


def check_report_path(path: Path, kind: ReportKind) -> None:
    """Raise if a report at ``path`` would replace anything but an earlier report."""
    if not path.is_file() or is_stream(path) or (kind == "markdown" and _is_step_summary(path)):
        return
    try:
        replaceable = path.stat().st_size <= _LARGEST_REPORT and _is_report(path.read_bytes())
    except OSError:
        replaceable = False
    if not replaceable:
        raise InputError(
            f"The {kind} report would replace {path}, which is not a fairness report. "
            "Name another file, or delete that one."
        )


def _is_report(content: bytes) -> bool:
    """An empty file counts too, such as one that ``mktemp`` made."""
    text = content.decode("utf-8-sig", "replace").strip()
    if text.startswith("<"):
        return "<title>Fairness report: " in text[:1000]
    if text.startswith(_tables.CSV_HEADER):
        return True
    if text.startswith("#"):
        return bool(re.match(r"## \S+ Fairness: ", text)) and text.endswith("not a certificate._")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return not text
    return isinstance(found, dict) and {"format", "created", "checks"} <= found.keys()


def read_report(path: Path) -> Report:
    """A saved JSON report, checked against the schema so that no renderer meets a surprise."""
    remedy = "Write one with: pytest --fairness-json=PATH"
    try:
        found = _strict(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON report: {error}. {remedy}") from error
    version = found.get("format") if isinstance(found, dict) else None
    if isinstance(version, int) and version > REPORT_FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads up to format {REPORT_FORMAT}. "
            "Upgrade pytest-fairness."
        )
    if problem := _schema_problem(found):
        raise InputError(f"{path} is not a fairness report: {problem}. {remedy}")
    report: Report = found
    return report


def _schema_problem(found: Any) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    schema = json.loads(files(__package__).joinpath("report.schema.json").read_bytes())
    error = best_match(Draft202012Validator(schema).iter_errors(found))
    if error is None:
        return None
    value = repr(error.instance)
    return visible(f"at {error.json_path}, {error.message.replace(value, cut(value, 60))}")


def _render(report: Report, kind: ReportKind) -> str:
    if kind == "json":
        return json.dumps(report, indent=2, allow_nan=False) + "\n"
    if kind == "csv":
        return _tables.render_csv(report)
    if kind == "markdown":
        return _markdown.render_markdown(report)
    from pytest_fairness.reports import _html

    return _html.render_html(report)


def _is_step_summary(path: Path) -> bool:
    summary = os.environ.get("GITHUB_STEP_SUMMARY", "")
    return bool(summary) and Path(summary).resolve() == path.resolve()


def _strict(value: Any) -> Any:
    """``value`` without NaN, infinities and lone surrogates, which many JSON readers reject."""
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {_strict(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value


_FIELDS = ("status", "value", "low", "high", "n", "limit", "requirement", "part", "model")
_WORDS = ("finding", "cause", "next_step")


def junit_properties(records: Sequence[Record]) -> list[tuple[str, str]]:
    """Pairs such as ``("fairness.sentiment_gap.value", "0.042")``, with no name used twice."""
    seen: Counter[str] = Counter()
    found = []
    for record in records:
        prefix = ".".join(filter(None, ("fairness", record["name"], record["id"])))
        seen[prefix] += 1
        if seen[prefix] > 1:
            prefix += f"#{seen[prefix]}"
        values = dict(record)
        found += [
            (visible(f"{prefix}.{field}"), visible(str(values[field])))
            for field in (*_FIELDS, *_WORDS)
            if values.get(field) not in (None, "")
        ]
    return found
