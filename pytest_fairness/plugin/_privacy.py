"""Keeps cases out of pytest's own output: those from files, and in a private run all of them."""

import traceback
import warnings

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
