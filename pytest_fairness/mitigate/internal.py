"""What this package offers the others, beside its public names. It is not for users."""

from pytest_fairness.mitigate._compare import (
    DEMONSTRATIONS,
    REMEDY_NAMES,
    Ranking,
    RemedyResult,
    recipe_for,
)
