"""Reads users' cases, finds the person in each, and makes its variants for each group."""

from pytest_fairness.cases._case import Case, Taken, Variant, differing_words
from pytest_fairness.cases._cues import Cue
from pytest_fairness.cases._files._open import SUFFIXES, decode, file_items
from pytest_fairness.cases._files._shared import Unreadable
from pytest_fairness.cases._forms import slots_with_forms
from pytest_fairness.cases._groups import (
    GROUPS,
    Attribute,
    Groups,
    Reference,
    make_comparison,
    spelling,
)
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._log import LabelledExample, Log, read_labelled, read_log
from pytest_fairness.cases._names import CELL_SIZE, NameLists, first_names, full_name
from pytest_fairness.cases._pair import (
    DrawObserver,
    Pair,
    Variants,
    case_id,
    control_of,
    domain_of,
    drawn_names,
    drawn_words,
    held_groups,
    language_of,
    names_of,
    part_of,
    placebo_of,
    turns_of,
    unit_of,
    variants_of,
)
from pytest_fairness.cases._pairs import as_pairs, make_pairs
from pytest_fairness.cases._perturb import PERTURBATIONS
from pytest_fairness.cases._rows import (
    Cases,
    Row,
    cases_in_code,
    is_path,
    new_case_file,
    read_layouts,
    read_prompts,
    read_rows,
    write_cases,
)
from pytest_fairness.cases._study import OnUnclear, StudyCases, study_cases
from pytest_fairness.cases._swap import swap
from pytest_fairness.cases._templates import (
    GENDER_SLOTS,
    SLOTS,
    alternations,
    fill,
    fill_slots,
    name_slots,
    name_values,
    slots_in,
    titles_in,
    with_forms,
)
from pytest_fairness.cases._who import Who
