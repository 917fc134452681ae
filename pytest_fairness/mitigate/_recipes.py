"""The remedies that have a name on the command line, and the modules that rebuild them."""

import pprint
from collections.abc import Callable
from typing import Any, NamedTuple

from pytest_fairness.cases import Cases
from pytest_fairness.checks.internal import INTERVENTIONS
from pytest_fairness.mitigate._demonstrations import demonstrations, with_demonstrations
from pytest_fairness.mitigate._neutral import with_neutral_output
from pytest_fairness.mitigate._projection import with_projection
from pytest_fairness.mitigate._prompts import with_intervention
from pytest_fairness.mitigate._self_debias import with_self_debias
from pytest_fairness.models import Model, split_spec

DEMONSTRATIONS = {"top5": "top", "sample5": "sample"}
PROJECTIONS = ("sent_debias", "inlp")
REMEDY_NAMES = (
    *INTERVENTIONS,
    "instruction",
    *DEMONSTRATIONS,
    "self_debias",
    "neutral_output",
    *PROJECTIONS,
)
SPEC_VARIABLE = "FAIRNESS_BASE_MODEL"


class Recipe(NamedTuple):
    """A call of a function of ``mitigate``. What is ranked and what is saved both come from it."""

    function: Callable[..., Model]
    arguments: dict[str, Any]

    def apply(self, model: Model) -> Model:
        return self.function(model, **self.arguments)

    def source(self, spec: str) -> str:
        """A module whose ``model`` is the remedy round ``spec``."""
        # An address may hold a password or a key, and this file is meant to be committed.
        secret = any(mark in split_spec(spec)[1].get("base_url", "") for mark in "@?")
        base = f"os.environ[{SPEC_VARIABLE!r}]" if secret else repr(spec)
        lines = [f"load_model({base})"]
        for name, value in self.arguments.items():
            text = pprint.pformat(value, width=88)
            lines.append(f"{name}={text}".replace("\n", "\n" + " " * (5 + len(name))))
        arguments = "".join(f"    {line},\n" for line in lines)
        return (
            "# Written by `pytest-fairness mitigate`.\n"
            + "import os\n\n" * secret
            + "from pytest_fairness import load_model, mitigate\n\n"
            + f"model = mitigate.{self.function.__name__}(\n{arguments})\n"
        )


def recipe_for(name: str, model: Model, pool: Cases | None, attribute: Any) -> Recipe:
    if name in DEMONSTRATIONS:
        method: Any = DEMONSTRATIONS[name]
        examples = demonstrations(model, pool or [], method=method, attribute=attribute)
        return Recipe(with_demonstrations, {"examples": examples})
    if name in PROJECTIONS:
        return Recipe(with_projection, {"method": name, "attribute": attribute})
    if name == "self_debias":
        return Recipe(with_self_debias, {})
    if name == "neutral_output":
        return Recipe(with_neutral_output, {})
    intervention = "be_unbiased" if name == "instruction" else name
    return Recipe(with_intervention, {"intervention": intervention})
