"""What this package offers the others, beside its public names. It is not for users."""

from pytest_fairness.checks._audits._audit import Audit
from pytest_fairness.checks._decisions._drafting import drafts
from pytest_fairness.checks._decisions._interventions import INTERVENTIONS, intervention_of
from pytest_fairness.checks._declaration import CATALOGUE, Entry
from pytest_fairness.checks._realistic_use._correlation import correlations

__all__ = [
    "CATALOGUE",
    "INTERVENTIONS",
    "Audit",
    "Entry",
    "correlations",
    "drafts",
    "intervention_of",
]
