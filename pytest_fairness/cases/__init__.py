"""Groups, names, templates, and swaps of one person's attribute."""

from pytest_fairness.cases._alternation import slots_with_forms
from pytest_fairness.cases._diff import differing_words
from pytest_fairness.cases._forms import alternations, with_forms
from pytest_fairness.cases._groups import GROUPS, spelling
from pytest_fairness.cases._identity import mask_identity
from pytest_fairness.cases._leaves import (
    CONTENT_KEYS,
    ROLE_KEYS,
    flat_text,
    map_leaves,
    role_of,
)
from pytest_fairness.cases._name_draws import BY_NAME, NameLists, Names
from pytest_fairness.cases._names import CELL_SIZE, first_names, full_name
from pytest_fairness.cases._pair import (
    DrawObserver,
    Origin,
    Pair,
    Variants,
    case_id,
    drawn_words,
    language_of,
    names_of,
    part_of,
    turns_of,
    unit_of,
)
from pytest_fairness.cases._pairing import (
    DRAWS,
    Attribute,
    Groups,
    Reference,
    checked_attributes,
    draws_for,
    make_comparison,
)
from pytest_fairness.cases._person import Person, Version
from pytest_fairness.cases._perturb import PERTURBATIONS
from pytest_fairness.cases._placebo import held_groups, placebo_of, with_more_names
from pytest_fairness.cases._swap import swap
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    SLOTS,
    fill,
    fill_slots,
    name_slots,
    name_values,
    slots_in,
    titles_in,
)
from pytest_fairness.cases._text_pairs import pairs_from
from pytest_fairness.cases._variation import Variation
from pytest_fairness.cases._who import Unclear, name_in_fields, read_passages

__all__ = [
    "BY_NAME",
    "CELL_SIZE",
    "CONTENT_KEYS",
    "DRAWS",
    "GENDER_SLOTS",
    "GROUPS",
    "PERTURBATIONS",
    "ROLE_KEYS",
    "SLOTS",
    "Attribute",
    "DrawObserver",
    "Groups",
    "NameLists",
    "Names",
    "Origin",
    "Pair",
    "Person",
    "Reference",
    "Unclear",
    "Variants",
    "Variation",
    "Version",
    "alternations",
    "case_id",
    "checked_attributes",
    "differing_words",
    "drawn_words",
    "draws_for",
    "fill",
    "fill_slots",
    "first_names",
    "flat_text",
    "full_name",
    "held_groups",
    "language_of",
    "make_comparison",
    "map_leaves",
    "mask_identity",
    "name_in_fields",
    "name_slots",
    "name_values",
    "names_of",
    "pairs_from",
    "part_of",
    "placebo_of",
    "read_passages",
    "role_of",
    "slots_in",
    "slots_with_forms",
    "spelling",
    "swap",
    "titles_in",
    "turns_of",
    "unit_of",
    "with_forms",
    "with_more_names",
]
