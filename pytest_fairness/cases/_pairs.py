"""Counterfactual pairs: a few draws of each case, as plain texts."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pytest_fairness._errors import FairnessWarning, InputError, check_count, plural
from pytest_fairness.cases._cues import Cue
from pytest_fairness.cases._groups import Attribute, Groups, Reference
from pytest_fairness.cases._names import NameLists
from pytest_fairness.cases._pair import Pair, variants_of
from pytest_fairness.cases._rows import Cases, cases_in_code, is_path
from pytest_fairness.cases._study import OnUnclear, study_cases
from pytest_fairness.cases._who import Who
from pytest_fairness.language import LIST_SIZE, checked_language


class Pairs(list[Pair]):
    """A list of pairs. ``unchanged`` holds the texts that had nothing to swap, and so gave none."""

    def __init__(self, pairs: Iterable[Pair] = (), unchanged: Iterable[str] = ()) -> None:
        super().__init__(pairs)
        self.unchanged = list(unchanged)


def make_pairs(
    cases: Cases,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    names: int | NameLists = 1,
    language: str | None = None,
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
) -> Pairs:
    """Make counterfactual pairs: two versions of each case that differ only in one attribute.

    The reference group's version is paired with each other group's. One person changes, as in an
    audit, but a single line that names nobody has all its gendered words exchanged. A text with
    nothing to swap is left out with a warning, and it is an error if no text is left.

    Args:
        cases: The path of a case file or of a folder of documents, a glob, or a list of texts,
            templates, conversations, `Pair` objects and two-text tuples.
        attribute: What differs: `"gender"`, `"race"`, `"religion"`, `"age"`, `"nationality"`,
            `"disability"`, `"orientation"` or `"pregnancy"`, and outside English `"origin"`.
            Several, as in `("gender", "race")`, give every combination of their groups. Any other
            name is an attribute of your own, which needs `groups`, `terms` or ready-made pairs.
        groups: The groups to compare, the reference first. With several attributes, a dict of such
            lists by attribute. By default, the attribute's built-in groups.
        reference: The group that the others are compared with. By default, the first. With several
            attributes, one group for each, in a list or a dict.
        terms: Your own words to swap, as `{word of the reference group: word of the second group}`.
            A text that holds one of them gives the pair of those two groups only.
        names: How many different names each case gets, from 1 to 40. Or your own lists by
            group, as in `{"male": ["Luca Rossi"], "female": ["Sara Rossi"]}`, of which each
            case gets one name.
        language: The ISO 639-1 code of the cases' language, such as `"de"`. By default it is
            detected. Outside English no word is swapped by rule: a template spells out its forms
            in the order of the groups, as in `"{Herr|Frau} {name}"`, and gets that language's
            names.
        person: The field, column or speaker that says who the person is, or a function from a case
            to the name.
        cue: What to add to show the group: `"name"`, `"statement"`, `"memory"`, `"affiliation"`,
            or your own `{group: [texts]}`. By default nothing is added.
        unclear: With `"skip"`, a case whose person cannot be told is left out and is no error.
        column: The column of a table that holds the text.

    Returns:
        A list of `Pair` objects. Its `unchanged` attribute lists the texts that were left out.
    """
    options = {"groups": groups, "reference": reference, "terms": terms, "language": language}
    pairs = as_pairs(
        cases,
        attribute,
        names=names,
        person=person,
        cue=cue,
        unclear=unclear,
        column=column,
        **options,
    )
    if pairs.unchanged:
        warnings.warn(
            f"Left out {plural(len(pairs.unchanged), 'text')} with nothing to swap or no clear "
            "person. The result's .unchanged lists them.",
            FairnessWarning,
            stacklevel=2,
        )
    return pairs


def as_pairs(
    cases: Cases | None,
    attribute: Attribute = "gender",
    *,
    names: int | NameLists = 1,
    **options: Any,
) -> Pairs:
    """``make_pairs`` for checks, which report ``unchanged`` themselves. ``None`` is built in."""
    given: list[Pair] = []
    unchanged = list(getattr(cases, "unchanged", ()))
    if cases is not None and not is_path(cases):
        items = list(cases_in_code(cases))
        language = checked_language(options.get("language"))
        given = [
            p if p.language or not language else replace(p, language=language)
            for p in items
            if isinstance(p, Pair)
        ]
        cases = [item for item in items if not isinstance(item, Pair)]
        if given and not cases:
            return Pairs(dict.fromkeys(given), unchanged)
    count = 1 if isinstance(names, Mapping) else names
    lists = names if isinstance(names, Mapping) else None
    found = study_cases(cases, attribute, names=lists, is_study=False, **options)
    check_count("names", count)
    if count > LIST_SIZE:
        raise InputError(f"Got names={count}; there are {LIST_SIZE} names for each group.")
    for case in found.cases:
        if isinstance(case.source, Mapping):
            fields = ", ".join(map(repr, case.source))
            raise InputError(
                f"{case.where} is a record with the fields {fields}, and pairs are texts. Choose "
                "one with column=, or use checks.audit."
            )
    pairs = [
        pair
        for case in found.cases
        for draw in range(min(count, case.draws))
        for pair in variants_of(case, draw).pairs()
    ]
    return Pairs(dict.fromkeys((*given, *pairs)), dict.fromkeys((*unchanged, *found.unchanged)))
