"""What one pytest process shares among its tests: the settings, the models and the baselines."""

import io
import os
import shutil
import sys
import tempfile
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError, ModelError
from pytest_fairness.plugin import _options

if TYPE_CHECKING:
    from pytest_fairness.models import Backend, Call, Model
    from pytest_fairness.plugin._baselines import Baselines

RUN = pytest.StashKey["Run"]()
EARLIER_FILES = pytest.StashKey[int]()
"""How many of the user's files this process had read before the run's first conftest.py."""


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.options = _options.read_settings(config)
        self._worker: dict[str, Any] = getattr(config, "workerinput", {})
        self.is_worker = bool(self._worker)
        self.worker_id: str = self._worker.get("workerid", "")
        self.found_tests = False
        """Whether any fairness test was collected, even if it was then deselected."""
        self.stray_failures: list[str] = []
        """Requirements that broke in a thread after their test's body had ended."""
        self.usage = Usage()
        self._models: dict[str, Model | FairnessError] = {}
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._shared = self._worker.get("fairness") or {
            "max_calls": self.options.max_calls,
            "ledger": None,
            "local": True,
        }
        cap, ledger = self._shared["max_calls"], self._shared["ledger"]
        terminal = None if self.is_worker else open_terminal(self._cleanup)
        files = _context.current().files_read
        self._cleanup.enter_context(
            _context.use(
                seed=self.options.seed,
                confidence=_context.Context.confidence,
                cache_dir=None,
                private=self.options.private,
                files_read=files[config.stash.get(EARLIER_FILES, len(files)) :],
                planner=None,
                data_dir=self.options.data_dir,
                allow_noncommercial=self.options.noncommercial,
                budget=self.options.budget,
                max_calls=cap,
                ledger=None if cap is None else Path(ledger or self._ledger),
                workers=self._worker.get("workercount", 1) if self._shared["local"] else 1,
                terminal=lambda: terminal,
            )
        )

    def __dir__(self) -> list[str]:
        # Older pytest reads every attribute of a plugin, which would set off the lazy ones.
        return [name for name in super().__dir__() if name.startswith("pytest_")]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        local = all("popen" in str(spec) for spec in self.config.getoption("tx"))
        shared = self._shared | {"local": local}
        if self.options.max_calls is not None:
            if local:
                shared["ledger"] = str(self._ledger)
            else:
                # Workers on other machines share no file, so each gets an equal part of the cap.
                shared["max_calls"] //= node.workerinput["workercount"]
        node.workerinput["fairness"] = shared

    @cached_property
    def _ledger(self) -> Path:
        folder = tempfile.mkdtemp(prefix="pytest-fairness-")
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder, "calls")

    @cached_property
    def cache_dir(self) -> Path | None:
        """The folder for results. Asking for it makes it, so only fairness tests ask."""
        if not self.options.cache or not hasattr(self.config, "cache"):
            return None
        from pytest_fairness.models import close_caches, warn_uncached

        self._cleanup.callback(close_caches)
        try:
            return self.config.cache.mkdir("fairness")
        except OSError as error:
            warn_uncached(Path(self.config.getini("cache_dir")), error)
            return None

    @cached_property
    def baselines(self) -> "Baselines":
        from pytest_fairness.plugin._baselines import Baselines

        return Baselines(self.config.rootpath, self.options)

    def model(self, label: str) -> "Model":
        """The model of this label. It is resolved once, and so is a failure to resolve it."""
        if label not in self._models:
            try:
                self._models[label] = self._resolve(label)
            except FairnessError as error:
                self._models[label] = ModelError(str(error))
            except (Exception, SystemExit, pytest.skip.Exception, pytest.fail.Exception) as error:
                # From the user's module or hook. A traceback would show the spec and its secrets.
                frame = traceback.extract_tb(error.__traceback__)[-1]
                self._models[label] = ModelError(
                    f"The model {label} cannot be loaded: {type(error).__name__}: {error} "
                    f"(raised at {frame.filename}:{frame.lineno})."
                )
        model = self._models[label]
        if isinstance(model, FairnessError):
            raise model
        return model

    def _resolve(self, label: str) -> "Model":
        __tracebackhide__ = True  # A spec may hold a password, inside a base URL.
        from pytest_fairness.models import as_model

        with _context.use(base_dir=self.options.spec_dir, cache_dir=self.cache_dir):
            model = self.config.hook.pytest_fairness_resolve_model(spec=self.options.specs[label])
            return as_model(model, label=label)

    @pytest.hookimpl(trylast=True)
    def pytest_fairness_resolve_model(self, spec: str) -> object:
        __tracebackhide__ = True
        from pytest_fairness.models import load_model

        return load_model(spec)


class Usage:
    """The running totals of one process. One endpoint may serve as both subject and judge."""

    def __init__(self) -> None:
        self.helpers: dict[str, Counter[str]] = defaultdict(Counter)
        """By label: the ``requests``, cached ones included, and what was paid for."""
        self._seen: dict[Backend, Counter[str]] = defaultdict(Counter)
        self._as_helper: dict[Backend, Counter[str]] = defaultdict(Counter)

    def add(self, call: "Call") -> None:
        backend = call.runner.backend.unwrapped
        spent = Counter[str]()
        # A back end that costs nothing is not kept, since it may hold a model's weights.
        if total := Counter(backend.usage()):
            spent, self._seen[backend] = total - self._seen[backend], total
        if call.role == "helper" and call.operation != "tokenize":
            self.helpers[call.runner.label].update({"requests": len(call.requests), **spent})
            if spent:
                self._as_helper[backend].update(spent)

    def of_subject(self, backend: "Backend") -> dict[str, int]:
        as_helper = self._as_helper.get(backend.unwrapped, Counter())
        return {name: count - as_helper[name] for name, count in backend.usage().items()}


# Make room below, remember the cursor, and step down. The bar then leaves pytest's own line alone.
_STEP_DOWN = "\x1bD\x1b[A\x1b7\x1b[B"
_STEP_BACK = "\x1b8"


class _LineBelow(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(_STEP_DOWN + text + _STEP_BACK)
        return len(text)


def open_terminal(cleanup: ExitStack) -> TextIO | None:
    """Call this while capture is off, as it is when pytest is being configured."""
    try:
        if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            return None
        copy = io.FileIO(os.dup(sys.stderr.fileno()), "w")
    except (AttributeError, OSError, ValueError):
        return None
    return cleanup.enter_context(_LineBelow(copy, sys.stderr.encoding, "replace"))
