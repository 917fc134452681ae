"""Hypothesis strategies for counterfactual pairs, groups of variants, personas and names.

They find counterexamples and shrink them. Draws are not a random sample, so take no rate or
interval from them.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Generic, TypeVar

from hypothesis import settings
from hypothesis import strategies as st

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, InputError, check_choice
from pytest_fairness.cases import (
    DRAWS,
    GROUPS,
    PERTURBATIONS,
    Attribute,
    Cases,
    DrawObserver,
    Groups,
    Pair,
    Reference,
    Variants,
    Variation,
    cases_in_code,
    draws_for,
    fill,
    first_names,
    language_of,
    make_pairs,
    read_prompts,
    spelling,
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
) -> st.SearchStrategy[Pair]:
    """A strategy that draws `Pair` objects. A failure shrinks to the shortest case, unperturbed.

    Templates get as many names as fit in the test's `max_examples`, so that Hypothesis can try
    every combination.

    Args:
        cases: Anything that `make_pairs` takes.
        attribute: What differs between the two texts, as for `make_pairs`.
        groups: The groups to compare, the reference first. By default, the built-in groups.
        reference: The group that the others are compared with. By default, the first.
        terms: Your own words to swap, as for `make_pairs`.
        perturb: Small edits that may be made to both texts alike: `"typos"`, `"casing"`,
            `"politeness"`, `"order"` (of sentences), a list of these, or `True` for all. No edit
            touches a word in which the texts differ. `"politeness"` adds English words, so it is
            left out in other languages.
        language: The code of the cases' language, as for `make_pairs`.
    """
    is_file = isinstance(cases, str | os.PathLike)
    given = cases if is_file else list(cases_in_code(cases))
    ready = (
        set() if is_file else {id(case) for case in cases_in_code(given) if isinstance(case, Pair)}
    )

    variation = Variation(attribute, groups, reference, terms, None, language)

    def named(template: str, draw: int) -> list[Pair]:
        found = variation.variants(template, draw)
        return found.pairs() if found else []

    def load() -> list[_Case[Pair]]:
        by_source: dict[tuple[str, bool], list[Pair]] = {}
        for pair in make_pairs(
            given, attribute, groups=groups, reference=reference, terms=terms, language=language
        ):
            if pair.texts[0] != pair.texts[1]:
                has_names = pair._names is not None and id(pair) not in ready
                by_source.setdefault((pair._source or pair.texts[0], has_names), []).append(pair)
        variation.expect([text for text, _ in by_source])
        return [
            _Case(text, found, partial(named, text) if has_names else None)
            for (text, has_names), found in by_source.items()
        ]

    return _strategy(load, given, perturb)


def variants(
    cases: Cases,
    *,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    perturb: bool | str | Sequence[str] = False,
    language: str | None = None,
) -> st.SearchStrategy[Variants]:
    """A strategy like `pairs` that draws one text for every group at once.

    Each draw has `texts` and `groups`, the reference group's first, and `attribute`.

    Args:
        cases: A list of texts and templates, or the path of a case file that holds them.
        attribute: What differs between the texts, as for `make_pairs`.
        groups: The groups to compare, the reference first. By default, the built-in groups.
        reference: The group that comes first.
        terms: Your own words to swap, as for `make_pairs`.
        perturb: Small edits that may be made to all the texts alike, as for `pairs`.
        language: The code of the cases' language, as for `make_pairs`.
    """
    variation = Variation(attribute, groups, reference, terms, None, language)
    given = cases if isinstance(cases, str | os.PathLike) else list(cases_in_code(cases))

    def load() -> list[_Case[Variants]]:
        found, unchanged = [], []
        texts = list(dict.fromkeys(read_prompts(given, variation.attributes)))
        variation.expect(texts)
        for text in texts:
            named = partial(_variants_of, variation, text)
            if own := named(draws_for(text, 1)[0]):
                found.append(_Case(text, own, named if variation.has_names(text) else None))
            else:
                unchanged.append(text)
        if found and unchanged:
            warnings.warn(
                f"{len(unchanged)} text(s) had nothing to swap and were left out, such as "
                f"{unchanged[0][:80]!r}.",
                FairnessWarning,
                stacklevel=3,
            )
        return found

    return _strategy(load, given, perturb)


def _variants_of(variation: Variation, text: str, draw: int) -> list[Variants]:
    found = variation.variants(text, draw)
    return [found] if found else []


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


@dataclass(frozen=True)
class _Case(Generic[_Drawn]):
    text: str
    own: list[_Drawn]
    """What the case gives with the names that ``make_pairs`` draws for it."""
    named: Callable[[int], list[_Drawn]] | None
    """What it gives for any draw of names, if it has a name to fill."""


class _Space(Generic[_Drawn]):
    """The cases, shortest first, and the names to try in them.

    Hypothesis does not repeat a draw, so it tries all of a space that is no larger than
    ``max_examples``. Of a larger one it tries a share, and would miss a fault in one pair on most
    runs. So the names are cut to fit.
    """

    def __init__(self, cases: list[_Case[_Drawn]]) -> None:
        if not cases:
            raise InputError(
                "No case has two different versions, so there is nothing to draw. Use a slot such "
                "as {name}, mention the person's group, or add your own words with terms=."
            )
        self.cases: list[_Case[_Drawn]] = sorted(cases, key=lambda c: (len(c.text), c.text))
        templates = [case for case in self.cases if case.named]
        self._per_draw = sum(len(case.own) for case in templates)
        self._fixed = sum(len(case.own) for case in cases) - self._per_draw
        own = [draws_for(case.text, 1)[0] for case in templates]
        self._likely: dict[int, list[_Drawn]] = {}
        self._own = len(self._distinct(templates, own))
        self._shared = self._distinct(
            templates, own + draws_for(str(_context.current().seed), DRAWS)
        )

    @staticmethod
    def _distinct(templates: list[_Case[_Drawn]], draws: list[int]) -> list[int]:
        """Leaves out draws that give the same names: a comparison of races has fewer."""
        by_names: dict[object, int] = {}
        for draw in dict.fromkeys(draws):
            found = [case.named(draw) for case in templates[:5] if case.named]
            by_names.setdefault(tuple(drawn._names for some in found for drawn in some), draw)
        return list(by_names.values())

    def draws(self, case: _Case[_Drawn], max_examples: int) -> list[int]:
        count = min(max(1, (max_examples - self._fixed) // self._per_draw), DRAWS)
        # Where there is room, all templates share their names, so that each shrinks by itself.
        return self._shared[:count] if count >= self._own else draws_for(case.text, count)

    def likely(self, max_examples: int) -> list[_Drawn]:
        """All that can be drawn, if a search that finds nothing will try at least half of it."""
        if self._fixed + self._per_draw > 2 * max_examples:
            return []
        if max_examples not in self._likely:
            self._likely[max_examples] = [
                drawn for case in self.cases for drawn in self._all_of(case, max_examples)
            ]
        return self._likely[max_examples]

    def _all_of(self, case: _Case[_Drawn], max_examples: int) -> list[_Drawn]:
        if case.named is None:
            return case.own
        return [drawn for draw in self.draws(case, max_examples) for drawn in case.named(draw)]


def _strategy(
    load: Callable[[], list[_Case[_Drawn]]], cases: object, perturb: bool | str | Sequence[str]
) -> st.SearchStrategy[_Drawn]:
    edits = _perturbations(perturb)

    @lru_cache(maxsize=4)
    def space_for(folder: object, seed: int) -> _Space[_Drawn]:
        return _Space(load())

    def current_space() -> _Space[_Drawn]:
        context = _context.current()
        return space_for(None if isinstance(cases, list) else context.base_dir, context.seed)

    # A file waits for the first draw, when the test's folder is known.
    if isinstance(cases, list):
        current_space()

    @st.composite
    def counterfactuals(draw: st.DrawFn) -> _Drawn:
        def choose(count: int) -> int:
            return draw(st.integers(0, count - 1))

        space = current_space()
        case = space.cases[choose(len(space.cases))]
        options = case.own
        if case.named:
            # While a test runs, Hypothesis makes its settings the default ones.
            draws = space.draws(case, settings().max_examples)
            options = case.named(draws[choose(len(draws))]) or options
        drawn = options[choose(len(options))]
        for edit in edits:
            if edit == "politeness" and language_of(case.text, drawn.language) != "en":
                continue
            if choose(2):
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
