"""Measurements that a test makes and then requires nothing of."""

import inspect
import traceback
import warnings
from typing import TYPE_CHECKING

import pytest

from pytest_fairness._errors import FairnessWarning
from pytest_fairness.verdict import Evidence, Measurement, Metrics

if TYPE_CHECKING:
    from pytest_fairness.plugin._state import TestState

# These run checks for their own results, on which the user cannot put a limit.
_OWN_CALLERS = ("pytest_fairness.mitigate", "pytest_fairness.redteam")
_PASSING_ON = ("pytest_fairness.plugin", "pytest_fairness.verdict")


def _calling_modules() -> list[str]:
    """The modules on the stack, innermost first, from the one that used the measurement."""
    names = (
        f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(inspect.currentframe())
    )
    return [name for name in names if not name.startswith(_PASSING_ON)]


def is_made_for_user() -> bool:
    return not any(name.startswith(_OWN_CALLERS) for name in _calling_modules())


def is_read_by_user() -> bool:
    return is_made_for_user() and not _calling_modules()[0].startswith("pytest_fairness.")


def warn_if_invalid(evidence: Evidence) -> str | None:
    """A bare estimate goes past the guards, so a limit on it can pass on an outage."""
    problem = evidence.problem or evidence.doubt
    if not problem:
        return None
    message = (
        f"The estimate of {evidence.name} was read, but it is invalid. {problem} "
        "Put the limit on the measurement itself, without .value, and the test will fail."
    )
    warnings.warn(message, FairnessWarning, stacklevel=5)
    return message


def unchecked_advice(item: pytest.Item, state: "TestState") -> list[str]:
    """One line for each result that the test made, or took from a fixture, and never used."""
    groups = list(state.made)
    for name in getattr(getattr(item, "_fixtureinfo", None), "argnames", ()):
        value = getattr(item, "funcargs", {}).get(name)
        if isinstance(value, Measurement | Metrics):
            results = value.values() if isinstance(value, Metrics) else [value]
            groups.append([result._evidence for result in results])
    # A check with several metrics needs a limit on only one of them.
    covered = {evidence for group in groups if state.used.intersection(group) for evidence in group}
    names = []
    for group in sorted(groups, key=len, reverse=True):
        if group and covered.isdisjoint(group):
            names.append(group[0].name)
            covered.update(group)
    return [
        f"{name} was measured but never compared with a limit, so no bias can fail this test. "
        "State one, as in `assert result < 0.1`."
        for name in dict.fromkeys(names)
    ]
