"""What pytest's own output may hold: no private case, and nothing that steers a terminal."""

import dataclasses
import re
import traceback
import warnings
from typing import Any

import pytest

from pytest_fairness._errors import FairnessWarning

PRIVATE_RUN = "Run without --fairness-private to see it."
VERBOSE = "Run with -vv to see it."
_LONGEST_NAME = 24
LEFT_OUT = f"The full text of this failure may quote a case. {PRIVATE_RUN}"


class PrivateRunWarning(FairnessWarning):
    """A warning that quotes no prompt and no reply, so that a private run can show it."""


def passes_through_us(error: BaseException) -> bool:
    """Whether it was raised in a check, or in an application that a check called."""
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__))
    return any(
        name.startswith("pytest_fairness.") and not name.startswith("pytest_fairness.plugin")
        for name in modules
    )


def origin_of(
    error: BaseException, node: pytest.Item | pytest.Collector, how: str = PRIVATE_RUN
) -> str:
    """The kind of an error and its last line in the test's file, in place of all that it says."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(node.path)]
    where = f" at {node.path.name}:{lines[-1]}" if lines else ""
    return f"{type(error).__name__}{where}.{how and f' Its text may quote a case. {how}'}"


def without_passages(message: str) -> str:
    """One of our messages, without any quotation that is longer than a field's name."""
    from pytest_fairness.reports import without_quotes

    kept = without_quotes(message, longer_than=_LONGEST_NAME)
    return message if kept == message else f"{kept} {VERBOSE}"


def withhold_from_warning(message: warnings.WarningMessage) -> None:
    if isinstance(warning := message.message, FairnessWarning):
        warning.args = (without_passages(str(warning)),)


def conceal_warning(message: warnings.WarningMessage) -> None:
    warning = message.message
    if isinstance(warning, FairnessWarning):
        message.line = ""  # Or the line of source is shown, which may spell out the cases.
        if not isinstance(warning, PrivateRunWarning):
            warning.args = (f"The text of this warning may quote a case. {PRIVATE_RUN}",)


# pytest's own colours cannot be told from a model's, so all are dropped.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def make_inert(report: pytest.TestReport | pytest.CollectReport) -> None:
    """Escape a report's failure, captured output, reason for a skip or an xfail, and subtest name.

    That takes out lone surrogates too, on which an xdist worker would crash.
    """
    for name in ("longrepr", "sections", "wasxfail", "context"):
        if hasattr(report, name):
            setattr(report, name, _escaped(getattr(report, name)))


def _escaped(value: Any) -> Any:
    from pytest_fairness.reports import inert

    if isinstance(value, str):
        return inert(_COLOUR.sub("", value))
    if type(value) in (list, tuple):
        return type(value)(map(_escaped, value))
    if type(value) is dict:
        return {key: _escaped(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):  # The pieces of a traceback, or a subtest's name.
        for field in dataclasses.fields(value):
            if hasattr(value, field.name):
                object.__setattr__(value, field.name, _escaped(getattr(value, field.name)))
    return value
