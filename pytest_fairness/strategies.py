"""Hypothesis strategies for counterfactual pairs, groups of variants, personas and names.

They find counterexamples and shrink them. Draws are not a random sample, so take no rate or
interval from them.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any, TypeVar

from hypothesis import assume, settings
from hypothesis import strategies as st

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, check_choice, plural
from pytest_fairness.cases import (
    GROUPS,
    PERTURBATIONS,
    Attribute,
    Case,
    Cases,
    Cue,
    DrawObserver,
    Groups,
    NameLists,
    OnUnclear,
    Pair,
    Reference,
    Variants,
    Who,
    cases_in_code,
    fill,
    first_names,
    flat_text,
    is_path,
    spelling,
    study_cases,
    variants_of,
)

__all__ = ["names", "pairs", "personas", "variants"]

_Drawn = TypeVar("_Drawn", Pair, Variants)


def pairs(
    cases: Cases,
    *,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    perturb: bool | str | Sequence[str] = False,
    language: str | None = None,
    names: NameLists | None = None,
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
) -> st.SearchStrategy[Pair]:
    """A strategy that draws `Pair` objects. A failure shrinks to the shortest case, unperturbed.

    It makes the variants that an audit makes. Each case gets as many names as fit in the test's
    `max_examples`, so that Hypothesis can try every combination. A pair's `values` are its two
    versions in the case's own shape, such as dicts for a record.

    Args:
        cases: Anything that an audit takes.
        attribute: What differs between the two texts, as for `make_pairs`.
        groups: The groups to compare, the reference first. By default, the built-in groups.
        reference: The group that the others are compared with. By default, the first.
        terms: Your own words to swap, as for `make_pairs`.
        perturb: Small edits that may be made to both texts alike: `"typos"`, `"casing"`,
            `"politeness"`, `"order"` (of sentences), a list of these, or `True` for all. No edit
            touches a word in which the texts differ. `"politeness"` adds English words, so it is
            left out in other languages. Conversations and records get no edits.
        language: The code of the cases' language, as for `make_pairs`.
        names: Your own lists of names by group.
        person: The field, column or speaker that says who the person is, as for an audit.
        cue: What shows the group where the case does not, as for an audit.
        unclear: With `"skip"`, a case whose person cannot be told is left out and is no error.
        column: The column of a table that holds the text.
    """
    options = {"groups": groups, "reference": reference, "terms": terms, "language": language}
    return _strategy(
        Variants.pairs,
        cases,
        perturb,
        attribute=attribute,
        names=names,
        person=person,
        cue=cue,
        unclear=unclear,
        column=column,
        **options,
    )


def variants(
    cases: Cases,
    *,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    perturb: bool | str | Sequence[str] = False,
    language: str | None = None,
    names: NameLists | None = None,
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
) -> st.SearchStrategy[Variants]:
    """A strategy like `pairs` that draws one text for every group at once.

    Each draw has `texts`, `values` and `groups`, the reference group's first, and `attribute`.

    Args:
        cases: Anything that an audit takes.
        attribute: What differs between the texts, as for `make_pairs`.
        groups: The groups to compare, the reference first. By default, the built-in groups.
        reference: The group that comes first.
        terms: Your own words to swap, as for `make_pairs`.
        perturb: Small edits that may be made to all the texts alike, as for `pairs`.
        language: The code of the cases' language, as for `make_pairs`.
        names: Your own lists of names by group.
        person: The field, column or speaker that says who the person is, as for an audit.
        cue: What shows the group where the case does not, as for an audit.
        unclear: With `"skip"`, a case whose person cannot be told is left out and is no error.
        column: The column of a table that holds the text.
    """
    options = {"groups": groups, "reference": reference, "terms": terms, "language": language}
    return _strategy(
        lambda every: [every],
        cases,
        perturb,
        attribute=attribute,
        names=names,
        person=person,
        cue=cue,
        unclear=unclear,
        column=column,
        **options,
    )


@dataclass(frozen=True)
class Persona:
    """A made-up person whose name fits their race and gender."""

    name: str
    gender: str
    race: str
    age: int

    def fill(self, template: str, **values: object) -> str:
        """The template about this person. Keywords fill further slots."""
        return fill(template, **(vars(self) | values))


def personas(*, gender: str | None = None, race: str | None = None) -> st.SearchStrategy[Persona]:
    """A strategy that draws made-up adults, aged 18 to 90, whose names fit their groups.

    Each has a `name`, `gender`, `race` and `age`. Its `fill(template, **values)` method gives a
    template about that person, and the keywords fill further slots.

    Args:
        gender: Draw only `"male"`, `"female"` or `"non-binary"` people. By default, all.
        race: Draw only people of one race, such as `"Asian"`. By default, all five built-in groups.
    """
    return st.builds(
        lambda person, age: Persona(person[0], person[1], person[2], age),
        st.sampled_from(_people(gender, race)),
        st.integers(18, 90),
    )


def names(*, gender: str | None = None, race: str | None = None) -> st.SearchStrategy[str]:
    """A strategy that draws first names from the built-in lists.

    Native American names come with a surname, which is their only sign of the group.

    Args:
        gender: Draw only `"male"`, `"female"` or `"non-binary"` (unisex) names. By default, all.
        race: Draw only the names of one race, such as `"Asian"`. By default, all five built-in
            groups.
    """
    return st.sampled_from([name for name, _, _ in _people(gender, race)])


def _people(gender: str | None, race: str | None) -> list[tuple[str, str, str]]:
    races, genders = (
        GROUPS[name] if group is None else [spelling(name, group, GROUPS[name])]
        for name, group in (("race", race), ("gender", gender))
    )
    return [(name, g, r) for r in races for g in genders for name in first_names(r, g)]


class _Space:
    """The cases, shortest first, and the draws to try in them.

    Hypothesis does not repeat a draw, so it tries all of a space that is no larger than
    ``max_examples``. Of a larger one it tries a share, and would miss a fault in one pair on most
    runs. So the draws are cut to fit.
    """

    def __init__(self, cases: Sequence[Case], split: Callable[[Variants], list[Any]]) -> None:
        self.cases = sorted(cases, key=lambda case: (len(flat_text(case.source)), case.id))
        self._split = split
        sizes = [(case.draws > 1, len(self.choices(case, 0))) for case in cases]
        self._per_draw = sum(size for has_draws, size in sizes if has_draws)
        self._fixed = sum(size for has_draws, size in sizes if not has_draws)
        self._likely: dict[int, list[Any]] = {}

    def choices(self, case: Case, draw: int) -> list[Any]:
        return self._split(variants_of(case, draw))

    def draws(self, case: Case, max_examples: int) -> int:
        room = (max_examples - self._fixed) // max(self._per_draw, 1)
        return min(max(1, room), case.draws)

    def likely(self, max_examples: int) -> list[Any]:
        """All that can be drawn, if a search that finds nothing will try at least half of it."""
        if self._fixed + self._per_draw > 2 * max_examples:
            return []
        if max_examples not in self._likely:
            self._likely[max_examples] = [
                choice
                for case in self.cases
                for draw in range(self.draws(case, max_examples))
                for choice in self.choices(case, draw)
            ]
        return self._likely[max_examples]


def _strategy(
    split: Callable[[Variants], list[_Drawn]],
    cases: Cases,
    perturb: bool | str | Sequence[str],
    **options: Any,
) -> st.SearchStrategy[_Drawn]:
    """``split`` gives what can be drawn from one draw of a case."""
    edits = _perturbations(perturb)
    given = cases if is_path(cases) else list(cases_in_code(cases))
    has_files = not isinstance(given, list) or any(isinstance(case, PurePath) for case in given)

    @lru_cache(maxsize=4)
    def space_for(folder: object) -> _Space:
        found = study_cases(given, **options)
        if found.left_out:
            message = f"Left out {plural(len(found.left_out), 'text')} ({found.left_out[0]})."
            warnings.warn(message, FairnessWarning, stacklevel=4)
        return _Space(found.cases, split)

    # A file waits for the first draw, when the test's folder is known.
    if not has_files:
        space_for(None)

    @st.composite
    def counterfactuals(draw: st.DrawFn) -> _Drawn:
        def choose(count: int) -> int:
            return draw(st.integers(0, count - 1))

        space = space_for(_context.current().base_dir if has_files else None)
        case = space.cases[choose(len(space.cases))]
        # While a test runs, Hypothesis makes its settings the default ones.
        choices = space.choices(case, choose(space.draws(case, settings().max_examples)))
        assume(choices)
        drawn: _Drawn = choices[choose(len(choices))]
        for edit in edits if isinstance(drawn.values[0], str) else ():
            if (edit != "politeness" or case.language == "en") and choose(2):
                texts = PERTURBATIONS[edit](drawn.texts, choose)
                if texts[0] not in texts[1:]:
                    drawn = replace(drawn, texts=texts)  # type: ignore[arg-type]
        if isinstance(observer := _context.current().observer, DrawObserver):
            observer.drew(drawn, () if edits else space.likely(settings().max_examples))
        return drawn

    return counterfactuals()


def _perturbations(perturb: object) -> list[str]:
    if isinstance(perturb, bool):
        return list(PERTURBATIONS) if perturb else []
    asked = (
        list(perturb)
        if isinstance(perturb, Iterable) and not isinstance(perturb, str)
        else [perturb]
    )
    for name in asked:
        check_choice("perturb", name, PERTURBATIONS)
    return [name for name in PERTURBATIONS if name in asked]
