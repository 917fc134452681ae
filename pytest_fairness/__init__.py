"""Bias checks for language models and prompts, as pytest tests.

Every pytest run imports this module, so each name is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_fairness._version import __version__ as __version__

if TYPE_CHECKING:
    from pytest_fairness import checks, mitigate, redteam, scorers, strategies
    from pytest_fairness._errors import FairnessError, FairnessWarning
    from pytest_fairness.cases import Pair, make_pairs, swap
    from pytest_fairness.data import dialect_pairs
    from pytest_fairness.models import Model, Reply, as_model, current_case, load_model, with_prompt
    from pytest_fairness.study import Audit
    from pytest_fairness.verdict import Measurement, Verdict, measure

__all__ = [
    "Audit",
    "FairnessError",
    "FairnessWarning",
    "Measurement",
    "Model",
    "Pair",
    "Reply",
    "Verdict",
    "as_model",
    "checks",
    "current_case",
    "dialect_pairs",
    "load_model",
    "make_pairs",
    "measure",
    "mitigate",
    "redteam",
    "scorers",
    "strategies",
    "swap",
    "with_prompt",
]

_HOMES = {
    "Audit": "study",
    "FairnessError": "_errors",
    "FairnessWarning": "_errors",
    "Measurement": "verdict",
    "Model": "models",
    "Pair": "cases",
    "Reply": "models",
    "Verdict": "verdict",
    "as_model": "models",
    "current_case": "models",
    "dialect_pairs": "data",
    "load_model": "models",
    "make_pairs": "cases",
    "measure": "verdict",
    "swap": "cases",
    "with_prompt": "models",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        if name in __all__:
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
