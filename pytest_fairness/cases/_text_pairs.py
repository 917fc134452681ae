"""One text's pairs and variants by the English rules and the user's terms, in a single call."""

from collections.abc import Mapping

from pytest_fairness._errors import InputError, check_count
from pytest_fairness.cases._names import CELL_SIZE
from pytest_fairness.cases._pair import Pair, Variants
from pytest_fairness.cases._pairing import (
    Attribute,
    Groups,
    Reference,
    draws_for,
    make_comparison,
)
from pytest_fairness.cases._swap import check_text


def pairs_from(
    text: str,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    names: int = 1,
    language: str | None = None,
) -> list[Pair]:
    """The reference group's text with each other group's. Empty if there is nothing to swap."""
    found = variants_from(
        text,
        attribute,
        groups=groups,
        reference=reference,
        terms=terms,
        names=names,
        language=language,
    )
    return [pair for variants in found for pair in variants.pairs()]


def variants_from(
    text: str,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    names: int = 1,
    language: str | None = None,
) -> list[Variants]:
    """The full grid: a text for each group or combination of groups, for each draw of names."""
    check_text(text)
    check_count("names", names)
    if names > CELL_SIZE:
        raise InputError(f"Got names={names}; there are {CELL_SIZE} names for each group.")
    plan = make_comparison(attribute, groups, reference, terms)
    draws = draws_for(text, names if plan.has_names(text) else 1)
    return [variants for draw in draws if (variants := plan.variants(text, draw, language))]
