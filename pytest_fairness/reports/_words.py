"""What every format shares: wording, numbers, the table of models and a worst case's layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any, NamedTuple

from pytest_fairness._differences import GAP, Marked, excerpts, unmarked
from pytest_fairness._errors import plural
from pytest_fairness.reports._record import CaseRecord, Estimate, PartRecord, Record, Report, Status
from pytest_fairness.reports._sentences import capitalised, listed

STATUSES: tuple[Status, ...] = ("invalid", "fail", "inconclusive", "known", "pass", "measured")
"""Worst first."""

CAVEAT = "A pass is evidence about these cases and groups, not a certificate."
PRIVATE = "This report is private: prompts, replies and all that may quote them are left out."
LET_THROUGH = "The test was let through with a warning."
PARTIAL = "The run stopped early, so these results are partial."
_UNMET: dict[Status, str] = {
    "fail": "failed",
    "invalid": "gave no result",
    "inconclusive": "could not be decided",
}
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{1,15}\.(\d{3,})(?![\w]|\.\d)")
_LONGEST_OUTCOME = 24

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
    return f"{value:,.{3 if abs(value) < 1 else 2 if abs(value) < 10 else 1}f}"


def interval(estimate: Estimate) -> str:
    if estimate["low"] is None and estimate["high"] is None:
        return "n/a"
    return f"[{number(estimate['low'])}, {number(estimate['high'])}]"


def amount(figure: Record | PartRecord) -> str:
    """An estimate with its interval. A report from before there were words has its figures."""
    return figure.get("amount") or f"{number(figure['value'])} {interval(figure)}"


def label(name: str | None, record: Record) -> str:
    """A part's plain name, if the record has one."""
    labels = (part.get("label") for part in record["parts"] if part["name"] == name)
    return next(labels, None) or name or ""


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
        if any(isinstance(item, Mapping) for item in value.values()):
            return "\n".join(f"{key}: {brief_value(item)}" for key, item in value.items())
        return ", ".join(f"{brief_value(item)} for {key}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(brief_value, value))
    return str(value)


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


def run_title(report: Report) -> str:
    """When it was made, and at which commit."""
    try:
        when = datetime.fromisoformat(report["created"])
        when = when.astimezone(UTC) if when.tzinfo else when
        moment = f"{when.day} {when:%B %Y, %H:%M} UTC"
    except (ValueError, OverflowError):
        moment = report["created"]
    return f"{moment}, commit {report['commit'][:7]}" if "commit" in report else moment


def model_facts(model: Mapping[str, Any], *, everything: bool = False) -> list[str]:
    """What a model is and what it cost, such as ``causal``, ``revision 607a30d``, ``float32``."""
    facts = []
    for key, value in model.items():
        if key == "label" or value in (None, "", "unknown"):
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


def figures(record: Record) -> str:
    """What belongs beside the value: the noise floor, the baseline and the cost."""
    found = []
    if record["confidence"] is None and record["value"] is not None:
        found.append("It was judged on the value alone.")
    if record["floor"]:
        raw, floor = number(record["raw"]), number(record["floor"])
        found.append(f"The raw figure is {raw}, and noise alone gives {floor}.")
    if record["baseline"] is not None:
        found.append(f"The baseline has {number(record['baseline']['value'])}.")
    if isinstance(requests := record["details"].get("requests"), int):
        found.append(f"It took {plural(requests, 'request')}.")
    return " ".join(found)


def details(record: Record) -> list[str]:
    """The check's further figures that fit on a line each."""
    found = []
    for key, value in record["details"].items():
        # A detail that is given for each part is shown for the one that decided.
        if isinstance(value, Mapping) and isinstance(value.get(record["part"] or ""), Mapping):
            value = value[record["part"]]
        items = list(value.values()) if isinstance(value, Mapping) else [value]
        is_short = 0 < len(items) <= 6 and all(isinstance(item, int | float) for item in items)
        if is_short and key not in ("requests", "means"):
            found.append(f"{capitalised(key.replace('_', ' '))}: {brief_value(value)}")
    return found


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
    unmet = Counter(record["status"] for record in checks if not record["held"])
    if unmet:
        # An undecided result is no finding of bias, so it is never counted as a failure.
        (count, verb), *rest = [(unmet[s], verb) for s, verb in _UNMET.items() if unmet[s]]
        subject = "The one requirement" if len(checks) == 1 else f"{count} of {total}"
        sentence = listed([f"{subject} {verb}", *(f"{n} {verb}" for n, verb in rest)])
        is_open = unmet.keys() == {"inconclusive"} and "error" not in counts
        return sentence, "mixed" if is_open else "bad"
    if "error" in counts:
        return f"{plural(counts['error'], 'test')} ended in an error", "bad"
    if not checks:
        return "Nothing was measured", "mixed"
    if report["partial"]:
        return f"The run stopped early, after {total}", "mixed"
    passed = counts.get("pass", 0)
    if "measured" in counts:
        others = f", and {passed} passed" if passed else ""
        return f"{plural(counts['measured'], 'result')} without a limit{others}", "mixed"
    if passed < len(checks):
        return f"No new failure, but only {passed} of {total} passed", "mixed"
    sentence = "The one requirement passed" if passed == 1 else f"All {total} passed"
    if "skipped" in counts:
        return f"{sentence}, with {plural(counts['skipped'], 'test')} skipped", "mixed"
    if any(note.startswith("Warning:") for note in report["notes"]):
        return f"{sentence}, but see the warnings", "mixed"
    return sentence, "good"


class Row(NamedTuple):
    """One requirement in the table of models."""

    test: str
    record: Record
    cells: list[list[Record]]
    """Its results for each model."""


def side_by_side(report: Report) -> tuple[list[str], list[Row]]:
    """The models that share a requirement, and a row for each requirement on any of them."""
    names, found = short_names(report), defaultdict(list)
    # The models of a run share a key. Those of a test's own parameters share only its name.
    tests: dict[str, str] = {}
    for record in report["checks"]:
        test = tests.setdefault(record["key"], names[record["test"]])
        if record["model"] is not None:
            found[test, metric(record), record["requirement"]].append(record)
    models = [dict.fromkeys(r["model"] or "" for r in own) for own in found.values()]
    labels = list(dict.fromkeys(name for own in models if len(own) > 1 for name in own))
    rows = [
        Row(test, own[0], [[r for r in own if r["model"] == name] for name in labels])
        for (test, *_), own in found.items()
    ]
    return labels, [row for row in rows if any(row.cells)]


def cell(record: Record) -> str:
    """A result in a few words, for a table of models or of runs."""
    if record["status"] == "invalid" or record["value"] is None:
        return ""
    who = label(record["part"], record)
    return f"{capitalised(who)}: {amount(record)}" if who else amount(record)


class Side(NamedTuple):
    """One side of a worst case. Any field may be empty."""

    group: str
    outcome: str
    text: Marked
    """With what the sides share folded away."""
    reply: str
    """If it says more than the outcome."""
    reason: str
    """A judge's."""


def sides(case: CaseRecord, *, most: int) -> list[Side]:
    """The case's texts and replies, each cut to about ``most`` characters."""
    outcomes, replies = case.get("outcomes", []), []
    for output, outcome in zip_longest(case["outputs"], outcomes[: len(case["outputs"])]):
        reply = _rounded(output.removeprefix(f"{outcome}: ").strip(), 7) or "(empty)"
        read = _rounded(outcome or "").lower()
        is_outcome = _rounded(reply).lower() in (read, read.partition(" = ")[2].strip("'"))
        replies.append("" if is_outcome else reply)
    if not outcomes and all(len(reply) <= _LONGEST_OUTCOME for reply in replies):
        outcomes, replies = replies, []
    # Replies differ in many words, so theirs are found but not marked.
    replies = list(map(unmarked, excerpts(replies, most, opening=True)))
    columns = case["groups"], outcomes, excerpts(case["texts"], most), replies
    return [
        Side(group or "", _rounded(outcome or ""), text or [], reply or "", cut(why or "", most))
        for group, outcome, text, reply, why in zip_longest(*columns, case.get("reasons", []))
    ]


def case_title(case: CaseRecord, record: Record) -> str:
    """Where the case is, and what it gave over all its trials."""
    result = case.get("amount") or label(case["part"], record)
    if not case.keys() & {"amount", "outcomes"} and case["score"] is not None:
        result = f"a score of {number(case['score'])}" + (result and f" for {result}")
    return ", ".join(filter(None, [case.get("place"), result]))


def _rounded(text: str, decimals: int = 3) -> str:
    """With each number of so many decimals or more cut to a few digits."""

    def shorter(match: re.Match[str]) -> str:
        x = float(match[0])
        short = f"{x:.3g}" if x < 1 else f"{x:.2f}".rstrip("0").rstrip(".")
        return short if len(match[1]) >= decimals else match[0]

    return _LONG_NUMBER.sub(shorter, text)


def cut(text: str, most: int) -> str:
    """At most ``most`` characters, ending between words where a space is near."""
    if len(text) <= most:
        return text
    head = text[: most - len(GAP)]
    return (head[: head.rfind(" ") + 1] if " " in head[-15:] else head) + GAP
