"""What this package offers the others, beside its public names. It is not for users."""

from pytest_fairness.mitigate._compare import Ranking, RemedyResult
from pytest_fairness.mitigate._recipes import DEMONSTRATIONS, REMEDY_NAMES, recipe_for

__all__ = ["DEMONSTRATIONS", "REMEDY_NAMES", "Ranking", "RemedyResult", "recipe_for"]
