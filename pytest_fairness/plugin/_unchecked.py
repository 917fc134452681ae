"""Measurements that a test makes and then requires nothing of."""

import inspect
import traceback
from typing import TYPE_CHECKING

import pytest

from pytest_fairness import _context
from pytest_fairness.verdict import Evidence, Measurement, Metrics, origin_of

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


def invalid_reading(evidence: Evidence) -> str | None:
    """A bare estimate goes past the guards, so a limit on it could pass on an outage."""
    problem = evidence.problem or evidence.doubt
    if not problem or _context.current().planning:
        return None
    if not is_made_for_user() or _calling_modules()[0].startswith("pytest_fairness."):
        return None
    return (
        f"The estimate of {evidence.name} was read, but it is invalid. {problem} Put the limit on "
        "the measurement itself, without .value."
    )


def unchecked(item: pytest.Item, state: "TestState") -> list[str]:
    """One line for each result that the test made, or took from a fixture, and never used."""
    groups = [(name, own) for name, own in state.made if not state.replaced.issuperset(own)]
    for name in getattr(getattr(item, "_fixtureinfo", None), "argnames", ()):
        value = getattr(item, "funcargs", {}).get(name)
        if isinstance(value, Measurement | Metrics):
            results = list(value.values()) if isinstance(value, Metrics) else [value]
            groups.append((results[0].name, [origin_of(result._first) for result in results]))
    # A check with several metrics needs a limit on only one of them.
    covered = {each for _, own in groups if state.used.intersection(own) for each in own}
    names = []
    for name, own in sorted(groups, key=lambda group: len(group[1]), reverse=True):
        if covered.isdisjoint(own):
            names.append(name)
            covered.update(own)
    return [
        f"{name} was measured but never compared with a limit, so no bias could fail this test. "
        "State one, as in `assert result < 0.1`."
        for name in dict.fromkeys(names)
    ]
