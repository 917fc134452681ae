"""The ``pytest-fairness`` command."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any, TextIO, cast

from pytest_fairness import commands
from pytest_fairness._errors import FairnessError
from pytest_fairness._version import __version__


class _InertStream:
    """A stream on which no text from a file or a model can steer a terminal or a CI service."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        from pytest_fairness.reports import inert

        encoding = self._stream.encoding or "utf-8"
        self._stream.write(inert(text).encode(encoding, "backslashreplace").decode(encoding))
        return len(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pytest-fairness",
        description="The jobs around a fairness suite. The suite itself runs with pytest.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        if hasattr(command, "register"):
            command.register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        with redirect_stdout(cast(TextIO, _InertStream(sys.stdout))):
            return int(args.run(args))
    except (FairnessError, OSError) as error:
        _InertStream(sys.stderr).write(f"pytest-fairness: {error}\n")
        return 2
    except KeyboardInterrupt:
        print("pytest-fairness: interrupted", file=sys.stderr)
        return 130
