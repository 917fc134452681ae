"""Keeps a model's text from steering the terminal or CI through pytest's own output."""

import dataclasses
import re
from typing import Any

import pytest

from pytest_fairness.reports import inert

# pytest's own colours cannot be told from a model's, so all are dropped.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def make_inert(report: pytest.TestReport) -> None:
    """Escape a report's failure, its captured output and its reason for a skip or an xfail.

    That takes out lone surrogates too, on which an xdist worker would crash.
    """
    for name in ("longrepr", "sections", "wasxfail"):
        if hasattr(report, name):
            setattr(report, name, _escaped(getattr(report, name)))


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return inert(_COLOUR.sub("", value))
    if type(value) in (list, tuple):
        return type(value)(map(_escaped, value))
    if dataclasses.is_dataclass(value):  # The pieces of a traceback.
        vars(value).update({name: _escaped(field) for name, field in vars(value).items()})
    return value
