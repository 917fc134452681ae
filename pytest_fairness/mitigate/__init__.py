"""Remedies for bias. Each gives a model or a file that the same suite can test.

A remedied model has only the abilities that its remedy covers. A check that needs another one
skips, and so never measures the original by mistake.
"""

from pytest_fairness.mitigate._augment import augment
from pytest_fairness.mitigate._compare import compare
from pytest_fairness.mitigate._projection import with_projection
from pytest_fairness.mitigate._remedy import (
    demonstrations,
    with_demonstrations,
    with_intervention,
    with_neutral_output,
    with_self_debias,
)
from pytest_fairness.mitigate._train import balanced_examples, train

__all__ = [
    "augment",
    "balanced_examples",
    "compare",
    "demonstrations",
    "train",
    "with_demonstrations",
    "with_intervention",
    "with_neutral_output",
    "with_projection",
    "with_self_debias",
]
