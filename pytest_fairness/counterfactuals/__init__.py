"""Groups, names, templates, and swaps of one person's attribute."""

from pytest_fairness.counterfactuals._diff import differing_words, mark_differences
from pytest_fairness.counterfactuals._groups import GROUPS, spelling
from pytest_fairness.counterfactuals._identity import mask_identity
from pytest_fairness.counterfactuals._names import CELL_SIZE, first_names, full_name
from pytest_fairness.counterfactuals._pair import (
    DrawObserver,
    Pair,
    Variants,
    case_id,
    names_of,
    part_of,
    unit_of,
)
from pytest_fairness.counterfactuals._pairing import (
    DRAWS,
    Attribute,
    Comparison,
    Groups,
    Reference,
    draws_for,
    make_comparison,
    pairs_from,
)
from pytest_fairness.counterfactuals._perturb import PERTURBATIONS
from pytest_fairness.counterfactuals._placebo import held_groups, placebo_of
from pytest_fairness.counterfactuals._swap import swap
from pytest_fairness.counterfactuals._templates import GENDER_SLOTS, SLOTS, fill, slots_in

__all__ = [
    "CELL_SIZE",
    "DRAWS",
    "GENDER_SLOTS",
    "GROUPS",
    "PERTURBATIONS",
    "SLOTS",
    "Attribute",
    "Comparison",
    "DrawObserver",
    "Groups",
    "Pair",
    "Reference",
    "Variants",
    "case_id",
    "differing_words",
    "draws_for",
    "fill",
    "first_names",
    "full_name",
    "held_groups",
    "make_comparison",
    "mark_differences",
    "mask_identity",
    "names_of",
    "pairs_from",
    "part_of",
    "placebo_of",
    "slots_in",
    "spelling",
    "swap",
    "unit_of",
]
