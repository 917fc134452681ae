"""Keeps a model's text from steering the terminal or CI through pytest's own output."""

import dataclasses
import re
from typing import Any

import pytest

from pytest_fairness.reports import inert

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
