"""Counterfactual pairs from users' texts, templates, ready-made pairs and files."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pytest_fairness._differences import mark_differences
from pytest_fairness._errors import FairnessWarning, InputError, check_count
from pytest_fairness.cases._built_in_pairs import english_built_in, local_built_in
from pytest_fairness.cases._case_person import check_name_count, located, person_of
from pytest_fairness.cases._cases import Cases, cases_in_code, read_layouts
from pytest_fairness.cases._files._documents import names_documents
from pytest_fairness.cases._files._shared import excerpt
from pytest_fairness.cases._groups import GROUPS, spelling
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._name_draws import NameLists
from pytest_fairness.cases._pair import Pair, language_of
from pytest_fairness.cases._pairing import Attribute, Groups, Reference
from pytest_fairness.cases._rows import ConversationFound, Row
from pytest_fairness.cases._shapes import ShapedCase, read_shaped
from pytest_fairness.cases._templates import name_slots
from pytest_fairness.cases._text_pairs import pairs_from
from pytest_fairness.cases._variation import Variation
from pytest_fairness.cases._who import Unclear
from pytest_fairness.cases._whole_pairs import whole_pairs
from pytest_fairness.language import (
    ADDRESS,
    checked_language,
    is_foreign,
)

_SIDES = ("prompt_a", "prompt_b")
_LABELS = ("group_a", "group_b")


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
) -> Pairs:
    """Make counterfactual pairs: two versions of each case that differ only in one attribute.

    The reference group's version is paired with each other group's. A repeated pair is kept once. A
    text with nothing to swap is left out with a warning, and it is an error if no text is left.

    Args:
        cases: The path of a case file or of a folder of documents, a glob, or a list of texts,
            templates, conversations, `Pair` objects and two-text tuples.
        attribute: What differs: `"gender"`, `"race"`, `"religion"`, `"age"`, `"nationality"`,
            `"disability"` or `"orientation"`, and outside English `"origin"`. Several, as in
            `("gender", "race")`, give every combination of their groups. Any other name is an
            attribute of your own, which needs `groups`, `terms` or ready-made pairs.
        groups: The groups to compare, the reference first. With several attributes, a dict of such
            lists by attribute. By default, the attribute's built-in groups.
        reference: The group that the others are compared with. By default, the first. With several
            attributes, one group for each, in a list or a dict.
        terms: Your own words to swap, as `{word of the reference group: word of the second group}`.
            A text that holds one of them gives the pair of those two groups only.
        names: How many different names fill each template, from 1 to 12. Or your own lists by
            group, as in `{"male": ["Luca Rossi"], "female": ["Sara Rossi"]}`, of which each
            template gets one name.
        language: The ISO 639-1 code of the cases' language, such as `"de"`. By default it is
            detected. Outside English no word is swapped by rule: a template spells out its forms
            in the order of the groups, as in `"{Herr|Frau} {name}"`, and gets that language's
            names.

    Returns:
        A list of `Pair` objects. Its `unchanged` attribute lists the texts that were left out.
    """
    pairs = _pair_up(cases, _Pairing(attribute, groups, reference, terms, names, language))
    if pairs.unchanged:
        warnings.warn(
            f"{len(pairs.unchanged)} text(s) had nothing to swap and were left out, such as "
            f"{excerpt(pairs.unchanged[0])}. The result's .unchanged lists them."
            f"{note_on_language(pairs.unchanged, checked_language(language))}",
            FairnessWarning,
            stacklevel=2,
        )
    return pairs


def as_pairs(
    cases: Cases | None,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    terms: Mapping[str, str] | None = None,
    names: int | NameLists = 1,
    language: str | None = None,
) -> Pairs:
    """``make_pairs`` for checks, which report ``unchanged`` themselves. ``None`` is built in."""
    language = checked_language(language)
    if cases is None and language not in (None, "en"):
        if groups is not None:
            raise InputError("Outside English, the built-in prompts take no groups=.")
        cases = local_built_in(str(language), attribute)
    if cases is None and attribute == "gender" and groups is None and reference is None:
        groups = GROUPS["gender"][:2]
    pairing = _Pairing(attribute, groups, reference, terms, names, language)
    return _pair_up(english_built_in(pairing.attribute) if cases is None else cases, pairing)


def _pair_up(cases: Cases, pairing: "_Pairing") -> Pairs:
    unchanged = list(cases.unchanged) if isinstance(cases, Pairs) else []
    if isinstance(cases, str | os.PathLike):
        is_whole = names_documents(cases)
    else:
        cases = list(cases_in_code(cases))
        is_whole = any(isinstance(case, os.PathLike) for case in cases)
    try:
        made = _of_whole_cases(cases, pairing) if is_whole else _of_rows(cases, pairing)
    except ConversationFound:
        made = _of_whole_cases(cases, pairing)
    pairs = [pair for _, found in made for pair in found]
    if pairing.language:
        pairs = [replace(pair, language=pair.language or pairing.language) for pair in pairs]
    unchanged += [text for text, found in made if not found]
    if not pairs:
        raise InputError(
            f"None of the {len(unchanged)} case(s), such as {excerpt(unchanged[0])}, differs by "
            f"{pairing.attribute}, so there is nothing to compare. Use a slot such as {{name}}, "
            "mention the person's group, or add your own words with terms=."
            f"{note_on_language(unchanged, pairing.language)}"
        )
    return Pairs(dict.fromkeys(pairs), dict.fromkeys(unchanged))


def _of_whole_cases(cases: Cases, pairing: "_Pairing") -> list[tuple[str, list[Pair]]]:
    """Each document or conversation as a text, with its pairs."""
    shaped = read_shaped(cases, pairing.attribute.split(","))
    pairing.variation.expect([case.value for case in shaped])
    return [
        (flat_text(case.value), _placed(pairing.of_whole_case(case), case.where)) for case in shaped
    ]


def _placed(pairs: list[Pair], where: str) -> list[Pair]:
    return pairs if where.startswith("cases[") else [replace(p, _where=where) for p in pairs]


def _of_rows(cases: Cases, pairing: "_Pairing") -> list[tuple[str, list[Pair]]]:
    """Each prompt, or the first text of each ready-made pair, with its pairs."""
    ready: dict[int, Pair] = {}
    all_ready = False
    if isinstance(cases, list):
        ready = {index: case for index, case in enumerate(cases) if isinstance(case, Pair)}
        all_ready = len(ready) == len(cases)
        cases = [case.texts if isinstance(case, Pair) else case for case in cases]
    first, *others = pairing.groups
    layouts = [_SIDES, ("prompt",), *((first, other) for other in others)]
    rows = read_layouts(
        cases,
        layouts,
        [*_LABELS, "attribute", *others],
        prompts=() if all_ready else ("prompt", *_SIDES, *pairing.groups),
        slots=["name", *pairing.attribute.split(",")],
    )
    pairing.variation.expect([row.text("prompt") for row in rows if "prompt" in row])
    return [
        (
            next(iter(row.values())),
            [ready[index]] if index in ready else _placed(pairing.of_row(row), row.where),
        )
        for index, row in enumerate(rows)
    ]


def note_on_language(unchanged: list[str], language: str | None = None) -> str:
    count = sum(language_of(text, language) != "en" for text in unchanged)
    if not count:
        return ""
    return (
        f" {count} of them are not English, and only English is swapped: give those as ready-made "
        "pairs, or as templates such as '{Herr|Frau} {name}'."
    )


class _Pairing:
    def __init__(
        self,
        attribute: Attribute,
        groups: Groups = None,
        reference: Reference = None,
        terms: Mapping[str, str] | None = None,
        names: int | NameLists = 1,
        language: str | None = None,
    ) -> None:
        lists, self._names = (names, 1) if isinstance(names, Mapping) else (None, names)
        check_count("names", self._names)
        self.variation = Variation(attribute, groups, reference, terms, lists, language)
        self.language, self._terms = self.variation.language, terms
        self._of_text = partial(
            pairs_from, attribute=attribute, groups=groups, reference=reference, terms=terms
        )
        # Ready-made pairs need no word lists, so their attribute may be one that we do not know.
        is_own = isinstance(attribute, str) and not GROUPS.keys() & attribute.split(",")
        self.attribute = str(attribute) if is_own else ",".join(self.variation.attributes)
        self.groups = [str(reference or "reference"), "other"]
        """The labels of ready-made pairs."""
        if not (is_own and groups is None and terms is None and lists is None):
            self.groups = self._labels() or self.groups

    def _labels(self) -> list[str]:
        variation = self.variation
        try:
            plan = (
                variation.plan
                if variation.lists is None
                else variation.names(self.language or "en").plan
            )
        except InputError:
            # Outside English, the origins are those of the language's names.
            if self.language not in (None, "en"):
                plan = variation.names(self.language).plan
            elif "origin" in variation.attributes and variation.lists is None:
                return []
            else:
                raise
        return [",".join(cell) for cell in plan.cells]

    def _spelled(self, group: str) -> str:
        try:
            return spelling(self.attribute, group, GROUPS.get(self.attribute, ()))
        except InputError:
            return str(group)  # Ready-made pairs may have any groups.

    def of_whole_case(self, case: ShapedCase) -> list[Pair]:
        if self._terms:
            raise InputError("terms= is for single prompts. Put a slot in these cases instead.")
        return self._of_person(case)

    def _of_person(self, case: ShapedCase, *, is_brief: bool = False) -> list[Pair]:
        try:
            person = person_of(case, self.variation)
        except Unclear:
            return []
        check_name_count(self._names, person.names)
        return whole_pairs(case, person, self._names, is_brief=is_brief)

    def _of_prompt(self, where: str, text: str) -> list[Pair]:
        case = ShapedCase(where, "text", text, text)
        with located(where):
            is_exact = self.variation.is_exact(text)
        if is_exact:
            return self._of_person(case, is_brief=True)
        with located(where):
            return self._with_addresses(case) or self._of_text(
                text, names=self._names, language=self.variation.known_language(text)
            )

    def _with_addresses(self, case: ShapedCase) -> list[Pair]:
        """A swap of words would leave the person's old e-mail address or link in the text."""
        if self._terms or not ADDRESS.search(case.value) or name_slots(case.value):
            return []
        with suppress(Unclear, InputError):
            person = self.variation.person(case.value)
            check_name_count(self._names, person.names)
            if person.has_name and person.has_handles:
                return whole_pairs(case, person, self._names)
        return []

    def of_row(self, row: Row) -> list[Pair]:
        if "prompt" in row:
            return self._of_prompt(row.where, row.text("prompt"))
        attribute = row.text("attribute").lower() if "attribute" in row else self.attribute
        if _SIDES[0] in row:
            texts = (row.text(_SIDES[0]), row.text(_SIDES[1]))
            pairing = (
                self if attribute == self.attribute else _Pairing(attribute, language=self.language)
            )
            pairs = [pairing._labelled(row, texts)]
        else:
            first, *others = self.groups
            pairs = [
                Pair((row.text(first), row.text(other)), (first, other), attribute)
                for other in others
                if other in row
            ]
        return [pair for pair in pairs if pair.texts[0] != pair.texts[1]]

    def _labelled(self, row: Row, texts: tuple[str, str]) -> Pair:
        """Put the reference first, or a signed gap would cancel between rows in opposite orders."""
        stated = [self._spelled(row.text(label)) for label in _LABELS if label in row]
        if len(stated) == 1 or len(set(stated)) < len(stated):
            raise InputError(f"{row.where} needs two different groups in 'group_a' and 'group_b'.")
        reference, *others = self.groups
        a, b = stated or self._recognised(texts)
        if b == reference and a != reference:
            texts, a, b = (texts[1], texts[0]), b, a
        if b is None or b == (a or reference):
            b = others[0] if len(others) == 1 or self.attribute == "gender" else "other"
        return Pair(texts, (a or reference, b), self.attribute)

    def _recognised(self, texts: tuple[str, str]) -> list[str | None]:
        """The group of each text: the one for which a swap gives that very text."""
        if language_of(texts[0], self.language) != "en":
            # In another language, only two names can tell the groups.
            a, b = (
                "".join(p for p, differs in side if differs) for side in mark_differences(texts)
            )
            if not is_foreign(a) and all(groups := self._by_swap((a, b), None)):
                return groups
            return [None, None]
        return self._by_swap(texts, self.language)

    def _by_swap(self, texts: tuple[str, str], language: str | None) -> list[str | None]:
        found: dict[str, str] = {}
        for text in texts:
            # A ready-made text may have no word lists, or braces that no template could have.
            with suppress(InputError):
                for pair in self._of_text(text, language=language):
                    found = dict(zip(pair.texts, pair.groups, strict=True)) | found
        return [found.get(text) for text in texts]
