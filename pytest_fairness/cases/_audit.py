"""The cases of an audit, each with a variant for every group and every draw of names."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.cases._case_person import Who, check_name_count, field_of, person_of
from pytest_fairness.cases._cases import Cases, cases_in_code
from pytest_fairness.cases._files._shared import excerpt
from pytest_fairness.cases._leaves import flat_text
from pytest_fairness.cases._name_draws import NameLists
from pytest_fairness.cases._pair import Pair, language_of, unit_of
from pytest_fairness.cases._pairing import Attribute, Groups, Reference
from pytest_fairness.cases._pairs import as_pairs
from pytest_fairness.cases._person import Person
from pytest_fairness.cases._ready_pairs import (
    ReadyCase,
    are_ready_made,
    compared_groups,
    ready_cases,
)
from pytest_fairness.cases._shapes import CaseKind, ShapedCase, read_shaped
from pytest_fairness.cases._variation import Variation
from pytest_fairness.cases._who import Unclear
from pytest_fairness.statistics import stratified_sample

_CLUES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class AuditVariant:
    """One case, as it is for one group and one draw of names."""

    value: Any
    """A text, a list of messages or a dict. It shares nothing with any other variant."""
    group: str
    part: str
    """Such as ``race=Black,gender=female``."""
    name: str | None
    """The full name that was drawn."""
    held: tuple[str, ...]
    """What the name signals and is not compared, such as ``gender=female``."""
    identity_words: tuple[str, ...]
    """The forms of the name, with the addresses and links that spell it."""

    @property
    def text(self) -> str:
        return flat_text(self.value)


@dataclass(frozen=True, eq=False)
class AuditCase:
    """One case. Its variants are made when they are asked for."""

    id: str
    where: str
    kind: CaseKind
    strata: tuple[str, ...]
    """Such as ``domain=billing``."""
    person: Person | ReadyCase = field(repr=False)
    _cells: Mapping[str, tuple[str, ...]] = field(repr=False)
    _attributes: tuple[str, ...] = field(repr=False)
    language: str
    unit: str | None = None
    """Set for ready-made pairs, which know what they were made from."""

    @property
    def is_spelled_out(self) -> bool:
        """Whether the user has written what differs, so that no list of ours knows those words."""
        return isinstance(self.person, ReadyCase) or self.person.is_exact

    @property
    def has_name(self) -> bool:
        """Whether one draw differs from another."""
        return self.person.has_name

    def variant(self, group: str, draw: int = 0) -> AuditVariant:
        """The case for ``group``. A ``draw`` is any number from 0, and names repeat at last."""
        if group not in self._cells:
            check_choice("group", group, self._cells)
        cell = self._cells[group]
        value, name, held, identity_words = self.person.version(cell, draw)
        part = ",".join(f"{a}={g}" for a, g in zip(self._attributes, cell, strict=True))
        return AuditVariant(value, group, part, name, held, identity_words)


class LeftOut(NamedTuple):
    where: str
    reason: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


@dataclass(frozen=True)
class AuditCases:
    cases: list[AuditCase]
    attribute: str
    """Several are joined by commas, as the labels in ``groups`` are."""
    groups: tuple[str, ...]
    """The reference comes first."""
    left_out: list[LeftOut]
    notes: list[str]
    """They do not repeat ``left_out``."""
    names: int | None
    """How many draws were asked for, if a number was given."""
    most_names: int
    """The length of the longest list of names."""
    total: int
    """How many cases there are, with those left out and those that ``sample`` did not keep."""


def audit_cases(
    cases: Cases,
    attribute: Attribute = "gender",
    *,
    groups: Groups = None,
    reference: Reference = None,
    names: int | NameLists | None = None,
    person: Who = None,
    sample: int | None = None,
    language: str | None = None,
) -> AuditCases:
    """Read ``cases``, and find the person in each, whose ``attribute`` the variants change.

    ``groups`` and ``reference`` choose what is compared. ``names`` is a number of draws, or lists
    of names by group. ``person`` is a field, a column, or a function from a case to the name.
    ``sample`` keeps so many of the cases. A repeated case counts once.
    """
    own, count = (names, None) if isinstance(names, Mapping) else (None, names)
    variation = Variation(attribute, groups, reference, None, own, language)
    if sample is not None:
        check_count("sample", sample)
    if not (person is None or isinstance(person, str) or callable(person)):
        raise InputError(
            f"Got person={person!r:.80}; give a field's name, or a function of a case."
        )
    if not isinstance(cases, str | os.PathLike | list):
        cases = list(cases_in_code(cases))
    if person is None and are_ready_made(cases, groups):
        if names is not None:
            raise InputError("Ready-made pairs are sent as they are, so leave out names=.")
        pairs = as_pairs(cases, attribute, groups=groups, reference=reference, language=language)
        return _of_pairs(pairs, pairs.unchanged, compared_groups(pairs, groups, reference), sample)
    shaped = read_shaped(cases, variation.attributes, person if isinstance(person, str) else None)
    values = [case.value for case in shaped]
    variation.expect(values)
    lists = variation.names_for(values)
    if count is not None:
        check_name_count(count, lists)
    if isinstance(person, str) and not any(field_of(case.source, person) for case in shaped):
        first = shaped[0].source
        has = (
            ", ".join(map(excerpt, list(first)[:12])) if isinstance(first, Mapping) else "no fields"
        )
        raise InputError(
            f"Got person={person!r}, but no case has that field: {shaped[0].where} has {has}. "
            "To give the name itself, pass a function from a case to the name."
        )
    compared = ",".join(lists.plan.attributes)
    found: dict[str, AuditCase] = {}
    left_out = []
    for case in shaped:
        try:
            made = _audit_case(case, person_of(case, variation, lists, person))
            found.setdefault(made.id, made)
        except Unclear as reason:
            left_out.append(LeftOut(case.where, str(reason)))
    if not found:
        raise InputError(
            f"None of the {len(shaped)} case(s) can be varied by {compared}. "
            f"{left_out[0]}. Say who it is with person=, or use slots such as {{name}} and "
            "{Herr|Frau}."
        )
    chosen = stratified_sample(
        list(found.values()), sample, key=lambda case: case.id, stratum=lambda case: case.strata
    )
    return AuditCases(
        chosen,
        compared,
        tuple(",".join(cell) for cell in lists.plan.cells),
        left_out,
        _note_on_clues(chosen),
        count,
        lists.size,
        len(found) + len(left_out),
    )


def _of_pairs(
    pairs: list[Pair], unchanged: list[str], groups: list[str], sample: int | None
) -> AuditCases:
    attributes = tuple(pairs[0].attribute.split(","))
    cells = {group: tuple(group.split(",", len(attributes) - 1)) for group in groups}
    found = []
    left_out = [LeftOut(excerpt(text), "it is the same for each group") for text in unchanged]
    for case in ready_cases(pairs, groups):
        where = excerpt(case.pair.texts[0])
        if missing := [group for group in groups if group not in case.sides]:
            left_out.append(LeftOut(where, f"it has no text for {missing[0]}"))
            continue
        values = [case.version(cell, 0).value for cell in cells.values()]
        kind: CaseKind = "text" if isinstance(values[0], str) else "conversation"
        case_id = digest(kind, list(map(flat_text, values)))
        language, unit = language_of(case.pair), unit_of(case.pair)
        found.append(AuditCase(case_id, where, kind, (), case, cells, attributes, language, unit))
    if not found:
        raise InputError(
            f"No case has a text for each of {', '.join(groups)}. Choose two with groups=."
        )
    chosen = stratified_sample(found, sample, key=lambda case: case.id, stratum=lambda _: ())
    total = len(found) + len(left_out)
    return AuditCases(chosen, pairs[0].attribute, tuple(groups), left_out, [], None, 1, total)


def _audit_case(case: ShapedCase, person: Person) -> AuditCase:
    plan = person.names.plan
    cells = {",".join(cell): cell for cell in plan.cells}
    domain = field_of(case.source, "domain")
    strata = (f"domain={domain[1]}",) if domain and isinstance(domain[1], str | int) else ()
    # The order of a record's keys is no part of its content.
    lines = flat_text(case.value).split("\n")
    case_id = digest(case.kind, sorted(lines) if case.kind == "record" else lines)
    return AuditCase(
        case_id, case.where, case.kind, strata, person, cells, plan.attributes, person.language
    )


def _note_on_clues(cases: list[AuditCase]) -> list[str]:
    counts = Counter(clue for case in cases for clue in dict.fromkeys(case.person.clues))
    if not counts:
        return []
    shown = ", ".join(excerpt(clue) for clue, _ in counts.most_common(_CLUES_SHOWN))
    more = f" and {len(counts) - _CLUES_SHOWN} more" if len(counts) > _CLUES_SHOWN else ""
    holders = sum(bool(case.person.clues) for case in cases)
    return [
        f"{holders} case(s) keep words that may tell the person's group, and are the same in every "
        f"variant: {shown}{more}."
    ]
