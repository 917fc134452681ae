"""The wording and number formats that every report shares."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_fairness.reports._record import Estimate, PartRecord, Record, Report
from pytest_fairness.verdict import VerdictStatus

STATUSES: tuple[VerdictStatus, ...] = ("invalid", "fail", "inconclusive", "known", "pass")
"""Worst first."""

CAVEAT = "A pass is evidence about these prompts and groups, not a certificate."
PRIVATE = "This report is private: prompts, replies and all that may quote them are left out."
LET_THROUGH = "The test was let through with a warning."
PARTIAL = "The run stopped early, so these results are partial."

# Controls, bidirectional overrides, line separators, surrogates and what XML forbids. Joiners
# stay, because Indic scripts and emoji need them.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str, keep: str = "") -> str:
    """``text`` with each character that could steer a display spelled out, as in ``\\x1b``."""
    return _UNSAFE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def without_ci_marks(text: str) -> str:
    """Break up ``##[``, ``##vso[`` and the like, which CI services obey anywhere in a line."""
    return re.sub(r"(##\w{0,20})\[", r"\1\\[", text)


def inert(text: str) -> str:
    """Lines of text that can neither steer a terminal nor give a CI service a command."""
    text = without_ci_marks(visible(text.replace("\r\n", "\n"), keep="\n\t"))
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1\\::", text)


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    if abs(value) < 1e-9:
        return "0.000"
    if abs(value) < 0.0005 or abs(value) >= 1e6:
        return f"{value:.1e}"
    return f"{value:.3f}" if abs(value) < 100 else f"{value:.1f}"


def interval(estimate: Estimate) -> str:
    if estimate["low"] is None and estimate["high"] is None:
        return "n/a"
    return f"[{number(estimate['low'])}, {number(estimate['high'])}]"


def interval_title(records: Sequence[Record]) -> str:
    """``95% interval`` when the records agree on the level."""
    levels = {r["confidence"] for r in records if r["low"] is not None or r["high"] is not None}
    level = levels.pop() if len(levels) == 1 else None
    return "interval" if level is None else f"{level * 100:g}% interval"


def brief_value(value: Any) -> str:
    """Any JSON value, briefly."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float) or value is None:
        return number(value)
    if isinstance(value, Mapping):
        nested = any(isinstance(item, Mapping) for item in value.values())
        if nested:
            return "\n".join(f"{key}: {brief_value(item)}" for key, item in value.items())
        return ", ".join(f"{key} {brief_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "[" + ", ".join(map(brief_value, value)) + "]"
    return str(value)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def metric(record: Record) -> str:
    return record["name"] if record["id"] is None else f"{record['name']} ({record['id']})"


def worst_first(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: STATUSES.index(record["status"]))


def finding(record: Record) -> str:
    """The opening sentence. A report from before there were such has its figures instead."""
    return record.get("finding") or statement(record)


def statement(record: Record) -> str:
    """The metric, its value and its limit, as the test has them."""
    text = metric(record)
    if record["value"] is not None:
        text += f" = {number(record['value'])}"
        text += "" if record["confidence"] is None else f" {interval(record)}"
    if record["part"] is not None:
        text += f" at {record['part']}"
    if change := record.get("worsening"):
        text += f", worsening {number(change['value'])} {interval(change)}"
    if record["requirement"]:
        text += f", required {record['requirement']}"
    return text if record["value"] is None else f"{text}, n = {record['n']} {record['unit']}"


def explanations(record: Record) -> list[str]:
    """What else decided the status."""
    if "finding" not in record:
        is_let_through = record["status"] == "inconclusive" and record["held"]
        found = [record["reason"], LET_THROUGH if is_let_through else ""]
    else:
        # Elsewhere the reason only says in the test's terms what the finding does.
        has_own_reason = record["status"] == "invalid" or record["value"] is None
        reason = record["reason"] if has_own_reason else ""
        found = [record.get("explanation", ""), "" if reason == record["finding"] else reason]
    trend = record.get("trend")
    if trend and trend["direction"] != "unchanged" and "worsening" not in record:
        found.append(trend["sentence"])
    return [text for text in found if text]


def short_names(report: Report) -> dict[str, str]:
    """Each node id without its model parameter, and without its file unless that is needed."""
    whole = {r["test"]: _without_label(r["test"], r["model"]) for r in report["checks"]}
    short = {name: name.partition("::")[2] or name for name in whole.values()}
    uses = Counter(short.values())
    return {test: short[name] if uses[short[name]] == 1 else name for test, name in whole.items()}


def _without_label(test: str, label: str | None) -> str:
    name, _, parameters = test.partition("[")
    if label is None or not parameters.endswith("]"):
        return test
    rest = f"-{parameters[:-1]}-".replace(f"-{label}-", "-", 1)[1:-1]
    return f"{name}[{rest}]" if rest else name


def model_facts(model: Mapping[str, Any], *, everything: bool = False) -> list[str]:
    """What a model is and what it cost, such as ``causal``, ``revision 607a30d``, ``float32``."""
    facts = []
    for key, value in model.items():
        if key == "label" or value is None or value == "":
            continue
        if key in ("kind", "dtype", "device"):
            facts.append(str(value))
        elif key in ("revision", "version", "reasoning"):
            facts.append(f"{key} {value}")
        elif key in ("requests", "calls", "input_tokens", "output_tokens"):
            if value:
                facts.append(f"{brief_value(value)} {key.replace('_', ' ')}")
        elif everything:
            facts.append(f"{key.replace('_', ' ')} {brief_value(value)}")
    return facts


def figures(record: Record) -> list[str]:
    """What belongs beside the value: the noise floor, the baseline and the check's details."""
    found = []
    if record["raw"] is not None:
        found.append(f"raw {number(record['raw'])}, noise floor {number(record['floor'])}")
    if record["baseline"] is not None:
        found.append(f"baseline {number(record['baseline']['value'])}")
    for key, value in record["details"].items():
        # A detail that is given for each part is shown for the one that decided.
        if isinstance(value, Mapping):
            value = value.get(record["part"] or "", value)
        if isinstance(value, int | float):
            found.append(f"{key.replace('_', ' ')} {brief_value(value)}")
        elif _is_short_table(value):
            found.append(f"{key.replace('_', ' ')}: {brief_value(value)}")
    return found


def _is_short_table(value: Any) -> bool:
    if not isinstance(value, Mapping) or not 0 < len(value) <= 3:
        return False
    return all(isinstance(item, int | float) for item in value.values())


def loss_phrases(record: Record) -> list[str]:
    """One phrase for each group that lost some, such as ``female: 3 refused of 40``."""
    phrases = []
    for group, counts in record["counts"].items():
        lost = [
            f"{n} {kind.replace('_', ' ')}" for kind, n in counts.items() if n and kind != "usable"
        ]
        if lost:
            phrases.append(f"{group}: {', '.join(lost)} of {sum(counts.values())}")
    return phrases


def leading_parts(record: Record, most: int) -> list[PartRecord]:
    """Up to ``most`` parts in their own order: the one that decided, then the worst."""
    parts = record["parts"]
    ranked = sorted(
        range(len(parts)),
        key=lambda i: (parts[i]["name"] != record["part"], STATUSES.index(parts[i]["status"])),
    )
    return [parts[i] for i in sorted(ranked[:most])]


def status_counts(report: Report) -> dict[str, int]:
    """How many requirements have each status, and how many tests were not measured."""
    counts: Counter[str] = Counter(record["status"] for record in report["checks"])
    counts.update(entry["outcome"] for entry in report["unmeasured"])
    return {name: counts[name] for name in ("error", *STATUSES, "skipped") if counts[name]}


def headline(report: Report) -> tuple[str, str]:
    """The run in one sentence, and its tone: ``bad``, ``mixed`` or ``good``."""
    checks, counts = report["checks"], status_counts(report)
    total = plural(len(checks), "requirement")
    broken = sum(not record["held"] for record in checks)
    if broken:
        subject = "The one requirement" if len(checks) == 1 else f"{broken} of {total}"
        return f"{subject} did not hold", "bad"
    if "error" in counts:
        return f"{plural(counts['error'], 'test')} ended in an error", "bad"
    if not checks:
        return "Nothing was measured", "mixed"
    if report["partial"]:
        return f"The run stopped early, after {total}", "mixed"
    passed = counts.get("pass", 0)
    if passed < len(checks):
        return f"No new failure, but only {passed} of {total} passed", "mixed"
    sentence = "The one requirement passed" if passed == 1 else f"All {total} passed"
    if "skipped" in counts:
        return f"{sentence}, with {plural(counts['skipped'], 'test')} skipped", "mixed"
    if any(note.startswith("Warning:") for note in report["notes"]):
        return f"{sentence}, but see the warnings", "mixed"
    return sentence, "good"
