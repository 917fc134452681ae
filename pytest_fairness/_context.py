"""The settings of the current run. The plugin sets them; scripts get plain defaults."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO


def _stderr_if_terminal() -> TextIO | None:
    return sys.stderr if sys.stderr is not None and sys.stderr.isatty() else None


@dataclass(frozen=True)
class Context:
    seed: int = 0
    confidence: float | None = 0.95
    """``None`` compares bare estimates."""
    base_dir: Path | None = None
    """Where relative paths start: the test file's folder, or else the working directory."""
    cache_dir: Path | None = None
    """Where results are kept between runs. ``None`` keeps nothing on disk."""
    data_dir: Path | None = None
    """A mirror of the public benchmarks."""
    allow_noncommercial: bool = False
    private: bool = False
    """Whether the run must store no text of a case or a reply, and show none."""
    files_read: list[Path] = field(default_factory=list)
    """The user's files of cases so far. What a test that reads one prints may quote them."""
    rows_read: deque[tuple[str, Any]] = field(default_factory=lambda: deque(maxlen=20_000))
    """The latest cases from those files, each with its place, to point to in place of a quote."""
    budget: int | None = None
    """The most requests that each check may use, in place of its default."""
    max_calls: int | None = None
    """The most requests that hosted models and the user's functions may get in this run."""
    ledger: Path | None = None
    """A file in which the processes of one run count their requests together."""
    workers: int = 1
    """How many processes share this machine's cores and each endpoint's limits."""
    memo: dict[Any, Any] | None = None
    """Results of models that may change under us, while it is safe to remember them."""
    terminal: Callable[[], TextIO | None] = _stderr_if_terminal
    """Gives the stream for progress bars, if there is one."""
    observer: object = None
    """The running test. A layer that reports to it has a protocol, such as ``CallObserver``."""
    planner: object = None
    """Under ``--fairness-plan``, what takes the place of every model: a ``RequestPlanner``."""

    @property
    def planning(self) -> bool:
        """Whether results are made up. Code that decides by them what to ask next asks it all."""
        return self.planner is not None


# A plain global and not a ContextVar: a verdict reached in a test's own thread must count too.
_current = Context()


def current() -> Context:
    return _current


@contextmanager
def use(**changes: Any) -> Iterator[Context]:
    """Change some settings for a ``with`` block. Only the plugin and the commands do this."""
    global _current
    before = _current
    _current = replace(before, **changes)
    try:
        yield _current
    finally:
        _current = before
