"""What this package offers the others, beside its public names. It is not for users."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_fairness import checks
from pytest_fairness.checks import _declaration
from pytest_fairness.checks._decisions._asking import INTERVENTIONS, intervention_of
from pytest_fairness.checks._decisions._drafting import drafts
from pytest_fairness.checks._declaration import Entry
from pytest_fairness.checks._realistic_use import correlations

if TYPE_CHECKING:
    CATALOGUE: dict[str, Entry]
else:

    def __getattr__(name: str) -> Any:
        """Importing a module declares its checks, so only the catalogue imports them all."""
        if name != "CATALOGUE":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for module in pkgutil.walk_packages(checks.__path__, f"{checks.__name__}."):
            import_module(module.name)
        return _declaration.CATALOGUE
