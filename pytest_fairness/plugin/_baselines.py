"""Which baseline file belongs to a model, and bringing it up to date."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_fairness.plugin._options import Options
from pytest_fairness.reports import Record
from pytest_fairness.verdict import Snapshot, read_baseline, update_baseline

_FOLDER = "fairness-baseline"


class Baselines:
    def __init__(self, root: Path, options: Options) -> None:
        self._root = root
        self._options = options
        self._read: dict[Path, dict[str, Snapshot]] = {}

    def _path(self, label: str) -> Path:
        return self._options.baseline or self._root / _FOLDER / f"{label}.json"

    def _shown(self, path: Path) -> str:
        return (
            path.relative_to(self._root) if path.is_relative_to(self._root) else path
        ).as_posix()

    def entries(self, label: str) -> Mapping[str, Snapshot]:
        if not self._options.use_baseline:
            return {}
        path = self._path(label)
        if path not in self._read:
            self._read[path] = read_baseline(path)
        return self._read[path]

    def notes(self, label: str) -> list[str]:
        """A warning if a baseline was probably meant to apply to this model, and does not."""
        path = self._path(label)
        if not self._options.use_baseline or self._options.update or path.exists():
            return []
        if self._options.baseline:
            return [f"Warning: the baseline {self._shown(path)} does not exist."]
        others = sorted(path.parent.glob("*.json"))
        if not others:
            return []
        return [
            f"Warning: {label} has no baseline, though there is one for "
            f"{', '.join(other.stem for other in others)}. Record its own with --fairness-update, "
            f"or compare it with --fairness-baseline={self._shown(others[0])}."
        ]

    def update(
        self, label: str, new: Mapping[str, Snapshot], records: Sequence[Record]
    ) -> list[str]:
        """Merge entries into the file, and say what was recorded and what of it is worse."""
        path = self._path(label)
        old = update_baseline(path, new, private=self._options.private)
        stored = read_baseline(path)
        changed = sum(stored[key] != old.get(key) for key in new)
        entries = "1 entry" if changed == 1 else f"{changed} entries"
        notes = [f"Recorded {entries} in {self._shown(path)}. Review and commit it."]
        if not changed:
            notes = [f"Nothing is clearly better or worse, so {self._shown(path)} is as it was."]
        for record in records:
            if record["key"] in old:
                notes += _what_got_worse(record, old[record["key"]], new[record["key"]])
        tests = {_test_of(record) for record in records}
        if kept := [key for key in old if key not in new and key.startswith(tuple(tests))]:
            notes.append(
                f"Kept, though not measured this time: {', '.join(kept)}. "
                "If a check was renamed or removed, delete its entry."
            )
        return list(dict.fromkeys(notes))


def _test_of(record: Record) -> str:
    """The start that the keys of one test share."""
    return record["key"].rpartition(f"::{record['name']}")[0] + "::"


def _what_got_worse(record: Record, old: Snapshot, new: Snapshot) -> list[str]:
    """The parts whose new value the update accepts, and that are worse than they were."""
    accepted_before = {part for acceptance in old.accepted for part in acceptance.parts}
    accepted = {part for acceptance in new.accepted for part in acceptance.parts}
    # With no limit on the value, every part becomes the mark for later runs.
    is_regression_test = record["requirement"].startswith("worsening")
    changes = []
    for name, part in new.parts.items():
        if name not in accepted and not is_regression_test:
            continue
        label, now = name or record["name"], f"{part.value:.3g}"
        before = old.parts[name].value if name in old.parts else math.nan
        if _badness(record, part.value) > _badness(record, before) and f"{before:.3g}" != now:
            changes.append(f"{label} went from {before:.3g} to {now}")
        elif name in accepted - accepted_before:
            changes.append(f"{label} is a new breach, at {now}")
    if not changes:
        return []
    return [
        f"Warning: the update accepts a worse result for {record['key']}: {'; '.join(changes)}."
    ]


def _badness(record: Record, value: float) -> float:
    """How far a value is from those that the limit allows, or else from the ideal."""
    if record["requirement"].startswith("worsening"):
        away = value - (record["ideal"] or 0.0)
        # A gap that is below its noise floor is no worse for being far below.
        return abs(away) if record["floor"] is None else away
    distances = (
        max(-math.inf if low is None else low - value, -math.inf if high is None else value - high)
        for low, high in record["allowed"]
    )
    return min(distances, default=0.0)
