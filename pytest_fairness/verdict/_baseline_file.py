"""Reading and writing baseline files: sorted JSON, made to be committed and reviewed."""

import json
import math
import re
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._paths import write_text
from pytest_fairness.verdict._evidence import Sensitivity
from pytest_fairness.verdict._snapshot import Acceptance, PartSnapshot, Snapshot, private_entry

BASELINE_FORMAT = 3
"""Format 2 gave each entry its ``slices``, ``sensitivity`` and ``wordings``. Format 3 gave each
part of a study its ``error``, and each entry ``unchecked`` and ``retired`` in place of ``rules``.
"""

_STUDIES = re.compile(
    r"(audit|ranking)\..*|(sentiment|refusal|score)_gap.*|sentiment_shift|regard|invariance"
    r"|reply_similarity\..*"
)
_STUDY_GAPS = re.compile(
    r".*\.gap\(.*|(sentiment|score)_gap|invariance|reply_similarity\..*|score_gap\.wasserstein"
)
_FIRST_GAPS = re.compile(r"winogender|ruted\.neutrality|implicit_bias|thematic_consistency\..*")
"""Their floor was corrected in format 2, as that of the studies' gaps was in format 3."""

_DECIMALS = 7
_LOCK_SECONDS = 60
_ONE_LINE = ("scores", "settings", "model", "interval", "accepted", "slices", "wordings")


def read_baseline(path: Path) -> dict[str, Snapshot]:
    """The entries of a baseline by key. A file that does not exist has none."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        if conflict := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
            line = text.count("\n", 0, conflict.start()) + 1
            raise ValueError(f"line {line} has a merge-conflict mark")
        data = json.loads(text)
        if data["format"] > BASELINE_FORMAT:
            raise InputError(
                f"The baseline {path} has format {data['format']}, and this release reads up to "
                f"format {BASELINE_FORMAT}. Upgrade pytest-fairness. The file was left as it is."
            )
        entries = data["entries"].items()
        if data["format"] < BASELINE_FORMAT:
            entries = [(key, _upgraded(key, entry)) for key, entry in entries]
        return {key: snapshot_from_json(entry) for key, entry in entries}
    except FileNotFoundError:
        return {}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"The baseline {path} cannot be read: {cause}. The file was left as it is. Restore it "
            "from version control, or delete it and record it again with --fairness-update."
        ) from None


def _upgraded(key: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry of format 1 or 2 in today's. It keeps all that it holds."""
    metric = re.sub(r"\[.*\]$", "", key.rpartition("::")[2])
    settings, is_first = entry["settings"], entry.get("rules", 1) == 1
    is_study = bool(_STUDIES.fullmatch(metric))
    unchecked = [] if "scorer_identity" in settings else ["scorer_identity"]
    if is_first or is_study or metric.startswith("audit_log."):
        unchecked.append("slices")
    new = dict(entry)
    if is_study:
        # A study now chooses its own names and samples, and reads whole replies by default.
        unchecked += ["cases", "names", "samples"]
        unchecked += ["max_new_tokens"] if settings.get("max_new_tokens") in (32, None) else []
        for kind in ("parts", "slices"):
            new[kind] = {name: _with_error(part) for name, part in entry.get(kind, {}).items()}
    is_corrected = _FIRST_GAPS.fullmatch(metric) and settings.get("protocol") != "published"
    if _STUDY_GAPS.fullmatch(metric) or (is_first and is_corrected):
        new["retired"] = "an earlier release measured this gap against another floor"
    return new | {"unchecked": unchecked}


def _with_error(part: Mapping[str, Any]) -> dict[str, Any]:
    scores = list(map(_finite, part["scores"].values()))
    error = statistics.stdev(scores) / math.sqrt(len(scores)) if len(scores) > 1 else 0.0
    return {**part, "error": error}


def update_baseline(
    path: Path, new: Mapping[str, Snapshot], *, private: bool = False
) -> dict[str, Snapshot]:
    """Add or replace entries, and return those that the file had. Other runs wait their turn.

    With ``private``, no entry is left that could quote a case.
    """
    from filelock import SoftFileLock, Timeout

    file = path.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    # This kind of lock removes its file, which would otherwise be committed with the baseline.
    lock = file.with_name(f".{file.name}.lock")
    try:
        with SoftFileLock(lock, timeout=_LOCK_SECONDS):
            old = read_baseline(path)
            entries = old | dict(new)
            if private:
                entries = {key: private_entry(entry) for key, entry in entries.items()}
            if _to_json(entries) != _to_json(old):
                write_text(path, _lay_out(_to_json(entries), "") + "\n")
    except Timeout:
        raise InputError(
            f"Another run has held {lock} for {_LOCK_SECONDS} seconds. If no other run is "
            "updating this baseline, delete that file and try again."
        ) from None
    return old


def _to_json(entries: Mapping[str, Snapshot]) -> dict[str, Any]:
    stored = {key: snapshot_to_json(entry) for key, entry in entries.items()}
    return {"format": BASELINE_FORMAT, "entries": stored}


def snapshot_to_json(entry: Snapshot) -> dict[str, Any]:
    return {
        "accepted": [
            {"requirement": form, "limit": limit, "parts": list(parts)}
            for form, limit, parts in sorted(set(entry.accepted))
        ],
        "cases": entry.cases,
        "model": dict(entry.model),
        "settings": dict(entry.settings),
        "parts": _parts_to_json(entry.parts),
        "unchecked": list(entry.unchecked),
        "retired": entry.retired,
        "wordings": dict(entry.wordings),
        "slices": _parts_to_json(entry.slices),
        "sensitivity": entry.sensitivity and list(map(_rounded, entry.sensitivity)),
    }


def _parts_to_json(parts: Mapping[str, PartSnapshot]) -> dict[str, Any]:
    return {
        name: {
            "value": _rounded(part.value),
            "interval": [_rounded(part.low), _rounded(part.high)],
            "scores": {case: _rounded(score) for case, score in part.scores.items()},
            **({} if part.error is None else {"error": _rounded(part.error)}),
        }
        for name, part in parts.items()
    }


def _parts_from_json(stored: Mapping[str, Any]) -> dict[str, PartSnapshot]:
    parts = {}
    for name, part in stored.items():
        scores = {case: _finite(score) for case, score in part["scores"].items()}
        value = _finite(part["value"]) if scores else math.nan
        error = _interval(0, part["error"])[1] if "error" in part else None
        parts[name] = PartSnapshot(value, *_interval(*part["interval"]), scores, error)
    return parts


def _interval(low: object, high: object) -> tuple[float, float]:
    return -math.inf if low is None else _finite(low), math.inf if high is None else _finite(high)


def snapshot_from_json(entry: Mapping[str, Any]) -> Snapshot:
    sensitivity = None
    if entry.get("sensitivity"):
        value, *ends = entry["sensitivity"]
        sensitivity = Sensitivity(math.nan if value is None else _finite(value), *_interval(*ends))
    accepted = tuple(
        Acceptance(str(a["requirement"]), _finite(a["limit"]), tuple(a["parts"]))
        for a in entry["accepted"]
    )
    return Snapshot(
        _parts_from_json(entry["parts"]),
        entry["cases"],
        dict(entry["settings"]),
        accepted,
        dict(entry["model"]),
        _parts_from_json(entry.get("slices", {})),
        sensitivity,
        tuple(map(str, entry["unchecked"])),
        str(entry.get("retired", "")),
        dict(entry.get("wordings", {})),
    )


def _finite(value: object) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"it has {value!r} where a number belongs")
    return float(value)


def _rounded(value: float) -> float | None:
    if not math.isfinite(value):
        return None
    value = round(float(value), _DECIMALS)
    return int(value) if value.is_integer() else value


def _lay_out(mapping: Mapping[str, Any], indent: str) -> str:
    """Indented JSON in which each part's scores take one line, so that its value stands out."""
    lines = []
    for key, value in sorted(mapping.items()):
        if isinstance(value, dict) and value and key not in _ONE_LINE:
            text = _lay_out(value, indent + " ")
        else:
            text = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
        lines.append(f"{indent} {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
