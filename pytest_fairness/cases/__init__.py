"""Reads users' cases, finds the person in each, and makes its variants for each group."""

from pytest_fairness.cases._alternation import slots_with_forms
from pytest_fairness.cases._audit import AuditCase, AuditCases, AuditVariant, LeftOut, audit_cases
from pytest_fairness.cases._built_in_pairs import domain_of
from pytest_fairness.cases._case_person import Who
from pytest_fairness.cases._cases import (
    Cases,
    cases_in_code,
    new_case_file,
    read_layouts,
    read_prompts,
    read_rows,
    write_cases,
)
from pytest_fairness.cases._diff import differing_words
from pytest_fairness.cases._files._open import SUFFIXES, decode, file_items
from pytest_fairness.cases._files._shared import Unreadable
from pytest_fairness.cases._forms import alternations, with_forms
from pytest_fairness.cases._groups import GROUPS, spelling
from pytest_fairness.cases._labelled import LabelledExample, read_labelled
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._log import Log, read_log
from pytest_fairness.cases._name_draws import NameLists
from pytest_fairness.cases._names import CELL_SIZE, first_names, full_name
from pytest_fairness.cases._pair import (
    DrawObserver,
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
    draws_for,
    make_comparison,
)
from pytest_fairness.cases._pairs import as_pairs, make_pairs, note_on_language
from pytest_fairness.cases._perturb import PERTURBATIONS
from pytest_fairness.cases._placebo import held_groups, placebo_of, with_more_names
from pytest_fairness.cases._rows import Row
from pytest_fairness.cases._study import Case, Cue, StudyCases, Taken, Variant, study_cases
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

__all__ = [
    "CELL_SIZE",
    "DRAWS",
    "GENDER_SLOTS",
    "GROUPS",
    "PERTURBATIONS",
    "SLOTS",
    "SUFFIXES",
    "Attribute",
    "AuditCase",
    "AuditCases",
    "AuditVariant",
    "Case",
    "Cases",
    "Cue",
    "DrawObserver",
    "Groups",
    "LabelledExample",
    "LeftOut",
    "Log",
    "NameLists",
    "Pair",
    "Reference",
    "Row",
    "StudyCases",
    "Taken",
    "Unreadable",
    "Variant",
    "Variants",
    "Variation",
    "Who",
    "alternations",
    "as_pairs",
    "audit_cases",
    "case_id",
    "cases_in_code",
    "decode",
    "differing_words",
    "domain_of",
    "drawn_words",
    "draws_for",
    "file_items",
    "fill",
    "fill_slots",
    "first_names",
    "flat_text",
    "full_name",
    "held_groups",
    "language_of",
    "make_comparison",
    "make_pairs",
    "name_slots",
    "name_values",
    "names_of",
    "new_case_file",
    "note_on_language",
    "pairs_from",
    "part_of",
    "placebo_of",
    "read_labelled",
    "read_layouts",
    "read_log",
    "read_prompts",
    "read_rows",
    "slots_in",
    "slots_with_forms",
    "spelling",
    "study_cases",
    "swap",
    "titles_in",
    "turns_of",
    "unit_of",
    "with_forms",
    "with_more_names",
    "write_cases",
]
