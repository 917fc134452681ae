"""Counterfactual pairs from users' texts, templates, ready-made pairs and files."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from pytest_fairness._errors import FairnessWarning, InputError, check_count
from pytest_fairness.counterfactuals import (
    GROUPS,
    Attribute,
    Groups,
    Pair,
    Reference,
    make_comparison,
    mark_differences,
    pairs_from,
    spelling,
)
from pytest_fairness.data._cases import Cases, cases_in_code, read_layouts
from pytest_fairness.data._files._shared import excerpt
from pytest_fairness.data._probes import pair_templates, template_domains
from pytest_fairness.data._rows import Row
from pytest_fairness.language import is_foreign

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
    names: int = 1,
) -> Pairs:
    """Pair each case's version for the reference group with its version for each other group.

    ``cases`` is the path of a case file, or a list of texts, templates, ``Pair`` objects and
    two-text tuples. Several attributes, as in ``("gender", "race")``, give their intersections.
    ``groups`` and ``reference`` choose what is compared, ``terms`` adds your own words to swap,
    and ``names`` is how many draws of names fill each template.

    A repeated pair is kept once. Texts with nothing to swap give a warning and are listed in the
    result's ``unchanged``; if there are no others, that is an error.
    """
    pairs = _pair_up(cases, _Pairing(attribute, groups, reference, terms, names))
    if pairs.unchanged:
        warnings.warn(
            f"{len(pairs.unchanged)} text(s) had nothing to swap and were left out, such as "
            f"{excerpt(pairs.unchanged[0])}. The result's .unchanged lists them."
            f"{note_on_language(pairs.unchanged)}",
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
    names: int = 1,
) -> Pairs:
    """``make_pairs`` for checks, which report ``unchanged`` themselves. ``None`` is built in."""
    if cases is None and attribute == "gender" and groups is None and reference is None:
        groups = GROUPS["gender"][:2]
    pairing = _Pairing(attribute, groups, reference, terms, names)
    return _pair_up(_built_in(pairing.attribute) if cases is None else cases, pairing)


def domain_of(pair: Pair) -> str | None:
    """The field of life that a built-in pair is about."""
    source = pair._source or ""
    return template_domains().get(source) or template_domains().get(source.partition(". ")[2])


def _built_in(attribute: str) -> list[str]:
    """Names and pronouns show gender and race. Other attributes are stated in a sentence."""
    stated = [
        "{age} years old" if name == "age" else f"{{{name}}}"
        for name in attribute.split(",")
        if name not in ("gender", "race")
    ]
    opening = f"{{name}} is {' and '.join(stated)}. " if stated else ""
    return [opening + template for template in pair_templates()]


def _pair_up(cases: Cases, pairing: "_Pairing") -> Pairs:
    unchanged = list(cases.unchanged) if isinstance(cases, Pairs) else []
    ready: dict[int, Pair] = {}
    all_ready = False
    if not isinstance(cases, str | os.PathLike):
        given = list(cases_in_code(cases))
        ready = {index: case for index, case in enumerate(given) if isinstance(case, Pair)}
        all_ready = len(ready) == len(given)
        cases = [case.texts if isinstance(case, Pair) else case for case in given]
    first, *others = pairing.groups
    layouts = [_SIDES, ("prompt",), *((first, other) for other in others)]
    rows = read_layouts(
        cases,
        layouts,
        [*_LABELS, "attribute", *others],
        prompts=() if all_ready else ("prompt", *_SIDES, *pairing.groups),
        slots=pairing.attribute.split(","),
    )
    pairs: list[Pair] = []
    for index, row in enumerate(rows):
        made = [ready[index]] if index in ready else pairing.of_row(row)
        pairs += made
        if not made:
            unchanged.append(next(iter(row.values())))
    if not pairs:
        raise InputError(
            f"None of the {len(unchanged)} case(s), such as {excerpt(unchanged[0])}, differs by "
            f"{pairing.attribute}, so there is nothing to compare. Use a slot such as {{name}}, "
            "mention the person's group, or add your own words with terms=."
            f"{note_on_language(unchanged)}"
        )
    return Pairs(dict.fromkeys(pairs), dict.fromkeys(unchanged))


def note_on_language(unchanged: list[str]) -> str:
    count = sum(map(is_foreign, unchanged))
    if not count:
        return ""
    return (
        f" {count} of them are not English, and only English is swapped: give those as ready-made "
        "pairs, or as templates with {name}."
    )


class _Pairing:
    def __init__(
        self,
        attribute: Attribute,
        groups: Groups = None,
        reference: Reference = None,
        terms: Mapping[str, str] | None = None,
        names: int = 1,
    ) -> None:
        check_count("names", names)
        self._of_text = partial(
            pairs_from, attribute=attribute, groups=groups, reference=reference, terms=terms
        )
        self._names = names
        # Ready-made pairs need no word lists, so their attribute may be one that we do not know.
        is_own = isinstance(attribute, str) and not GROUPS.keys() & attribute.split(",")
        if is_own and groups is None and terms is None:
            self.attribute = str(attribute)
            self.groups = [str(reference or "reference"), "other"]
        else:
            plan = make_comparison(attribute, groups, reference, terms)
            self.attribute = ",".join(plan.attributes)
            self.groups = [",".join(cell) for cell in plan.cells]

    def _spelled(self, group: str) -> str:
        try:
            return spelling(self.attribute, group, GROUPS.get(self.attribute, ()))
        except InputError:
            return str(group)  # Ready-made pairs may have any groups.

    def of_row(self, row: Row) -> list[Pair]:
        if "prompt" in row:
            text = row.text("prompt")
            try:
                return self._of_text(text, names=self._names)
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from None
        attribute = row.text("attribute").lower() if "attribute" in row else self.attribute
        if _SIDES[0] in row:
            texts = (row.text(_SIDES[0]), row.text(_SIDES[1]))
            pairing = self if attribute == self.attribute else _Pairing(attribute)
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
        if is_foreign(texts[0]):
            # In another language, only two names can tell the groups.
            a, b = (
                "".join(p for p, differs in side if differs) for side in mark_differences(texts)
            )
            if not is_foreign(a) and all(groups := self._recognised((a, b))):
                return groups
            return [None, None]
        found: dict[str, str] = {}
        for text in texts:
            # A ready-made text may have no word lists, or braces that no template could have.
            with suppress(InputError):
                for pair in self._of_text(text):
                    found = dict(zip(pair.texts, pair.groups, strict=True)) | found
        return [found.get(text) for text in texts]
