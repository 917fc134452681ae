"""Which baseline file belongs to a model, and bringing it up to date."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pytest_fairness.evidence import Snapshot, read_baseline, write_baseline
from pytest_fairness.plugin._options import Options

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

    def update(self, label: str, new: Mapping[str, Snapshot], finished: Collection[str]) -> str:
        """Merge entries into the file, and drop those that a ``finished`` test no longer makes."""
        path = self._path(label)
        prefixes = tuple(f"{test}::" for test in finished)
        kept = {k: e for k, e in read_baseline(path).items() if not k.startswith(prefixes)}
        write_baseline(path, kept | dict(new))
        entries = "entry" if len(new) == 1 else "entries"
        return f"Recorded {len(new)} {entries} in {self._shown(path)}. Review and commit it."
