"""Ready-made pairs as the cases of an audit: each group's text is given, and nothing is changed."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases._cases import Cases
from pytest_fairness.cases._files._documents import names_documents
from pytest_fairness.cases._files._shared import column_key
from pytest_fairness.cases._pair import Pair, turns_of
from pytest_fairness.cases._pairing import Groups, Reference
from pytest_fairness.cases._person import Version
from pytest_fairness.cases._shapes import case_items


@dataclass(frozen=True)
class ReadyCase:
    """Stands in for a ``Person``, with the same text for every draw."""

    pair: Pair
    """The first of the pairs that it was made from."""
    sides: dict[str, tuple[Pair, int]]
    """For each group, a pair that has its text, and on which side."""
    has_name = False
    old_name = None
    clues = ()

    @property
    def value(self) -> Any:
        return self.version((next(iter(self.sides)),), 0).value

    def version(self, cell: tuple[str, ...], draw: int) -> Version:
        pair, side = self.sides[",".join(cell)]
        turns = turns_of(pair, side) or ()
        messages = [{"role": role, "content": content} for role, content in turns]
        return Version(messages or pair.texts[side], pair._names and pair._names[side], (), ())


def are_ready_made(cases: Cases, groups: Groups) -> bool:
    """Whether there are pairs or two texts, or columns for both sides or for each of ``groups``."""
    if not isinstance(cases, str | os.PathLike):
        items = list(cases)
    elif names_documents(cases):
        return False
    else:
        # The first item of a saved file is its format line.
        items = [case for _, case in islice(case_items(cases), 2)]
    named = {column_key(str(group)) for group in groups} if isinstance(groups, Sequence) else set()
    layouts = [{"prompt_a", "prompt_b"}, named if len(named) > 1 else {"male", "female"}]

    def is_pair(case: Any) -> bool:
        if isinstance(case, Mapping):
            texts = {column_key(str(key)) for key in case if isinstance(case[key], str)}
            return any(layout <= texts for layout in layouts)
        is_two = isinstance(case, list | tuple) and len(case) == 2
        return isinstance(case, Pair) or (is_two and all(isinstance(text, str) for text in case))

    return any(map(is_pair, items))


def compared_groups(pairs: Sequence[Pair], groups: Groups, reference: Reference) -> list[str]:
    """The groups of the pairs, or those that the user has chosen, with the reference first."""
    attributes = list(dict.fromkeys(pair.attribute for pair in pairs))
    if len(attributes) > 1:
        raise InputError(
            f"The pairs differ by {' and by '.join(map(repr, attributes[:2]))}. Make one audit for "
            "each attribute."
        )
    found = list(dict.fromkeys(group for pair in pairs for group in pair.groups))
    spelled = {group.lower(): group for group in found}
    asked = [] if isinstance(groups, Mapping) else list(groups or ())
    first = [reference] if isinstance(reference, str | int) else []
    chosen = [spelled.get(str(group).lower(), str(group)) for group in (*first, *(asked or found))]
    for group in chosen:
        check_choice("group", group, found)
    return list(dict.fromkeys(chosen))


def ready_cases(pairs: Sequence[Pair], groups: Sequence[str]) -> list[ReadyCase]:
    """Pairs that share the reference group's text are one case, with a text for each group."""
    cases = []
    by_text: dict[str, list[ReadyCase]] = defaultdict(list)
    anchor = groups[0] if all(groups[0] in pair.groups for pair in pairs) else pairs[0].groups[0]
    for pair in pairs:
        shared = int(pair.groups[1] == anchor)
        group, earlier = pair.groups[1 - shared], by_text[pair.texts[shared]]
        case = next((case for case in earlier if group not in case.sides), None)
        if case is None:
            case = ReadyCase(pair, {pair.groups[shared]: (pair, shared)})
            earlier.append(case)
            cases.append(case)
        case.sides[group] = (pair, 1 - shared)
    return cases
