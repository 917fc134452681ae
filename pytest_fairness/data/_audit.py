"""The cases of an audit, each with a variant for every group and every draw of names."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.counterfactuals import (
    Attribute,
    Groups,
    NameLists,
    Names,
    Person,
    Reference,
    Unclear,
    flat_text,
    name_in_fields,
    plan_names,
    read_passages,
)
from pytest_fairness.data._cases import Cases
from pytest_fairness.data._files._shared import column_key, excerpt
from pytest_fairness.data._shapes import CaseKind, ShapedCase, read_shaped
from pytest_fairness.language import FullName, parse_name
from pytest_fairness.statistics import stratified_sample

Who = str | Callable[[Any], str | None] | None
"""The field or column that says who the person is, or a function from a case to the name."""

_CLUES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Variant:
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
    person: Person = field(repr=False)
    _cells: Mapping[str, tuple[str, ...]] = field(repr=False)
    _attributes: tuple[str, ...] = field(repr=False)

    @property
    def has_name(self) -> bool:
        """Whether one draw differs from another."""
        return self.person.has_name

    def variant(self, group: str, draw: int = 0) -> Variant:
        """The case for ``group``. A ``draw`` is any number from 0, and names repeat at last."""
        if group not in self._cells:
            check_choice("group", group, self._cells)
        cell = self._cells[group]
        value, name, held, identity_words = self.person.version(cell, draw)
        part = ",".join(f"{a}={g}" for a, g in zip(self._attributes, cell, strict=True))
        return Variant(value, group, part, name, held, identity_words)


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
) -> AuditCases:
    """Read ``cases``, and find the person in each, whose ``attribute`` the variants change.

    ``groups`` and ``reference`` choose what is compared. ``names`` is a number of draws, or lists
    of names by group. ``person`` is a field, a column, or a function from a case to the name.
    ``sample`` keeps so many of the cases. A repeated case counts once.
    """
    lists = plan_names(attribute, groups, reference, names if isinstance(names, Mapping) else None)
    count = None if isinstance(names, Mapping) else names
    if count is not None:
        check_name_count(count, lists)
    if sample is not None:
        check_count("sample", sample)
    if not (person is None or isinstance(person, str) or callable(person)):
        raise InputError(
            f"Got person={person!r:.80}; give a field's name, or a function of a case."
        )
    shaped = read_shaped(cases, lists.plan.attributes, person if isinstance(person, str) else None)
    if isinstance(person, str) and not any(_field(case.source, person) for case in shaped):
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
            made = audit_case(case, lists, person)
            found.setdefault(made.id, made)
        except Unclear as reason:
            left_out.append(LeftOut(case.where, str(reason)))
    if not found:
        raise InputError(
            f"None of the {len(shaped)} case(s) can be varied by {compared}. "
            f"{left_out[0]}. Say who it is with person=, or use a slot such as {{name}}."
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


def check_name_count(count: int, names: Names) -> None:
    check_count("names", count)
    if count > names.size:
        raise InputError(f"Got names={count}; there are {names.size} names for each group.")


def audit_case(case: ShapedCase, names: Names, person: Who = None) -> AuditCase:
    """Raises ``Unclear`` for a case that is to be left out."""
    name, scope = _stated_person(case, person)
    try:
        found = Person(case.value, names, name, scope)
        cells = {",".join(cell): cell for cell in names.plan.cells}
        # A slot that cannot be filled is an error now, and not after some calls.
        found.version(names.plan.cells[0], 0)
    except InputError as error:
        raise InputError(f"{case.where}: {error}") from None
    domain = _field(case.source, "domain")
    strata = (f"domain={domain[1]}",) if domain and isinstance(domain[1], str | int) else ()
    # The order of a record's keys is no part of its content.
    lines = flat_text(case.value).split("\n")
    case_id = digest(case.kind, sorted(lines) if case.kind == "record" else lines)
    return AuditCase(case_id, case.where, case.kind, strata, found, cells, names.plan.attributes)


def _stated_person(case: ShapedCase, person: Who) -> tuple[FullName | None, tuple[Any, ...]]:
    """The name that the user has pointed to, and the path of the fields that are the person's."""
    if person is None:
        column = _field(case.source, "name") if case.kind == "text" else None
        name = parse_name(column[1]) if column and isinstance(column[1], str) else None
        return (name if name and (name.first or name.last) in case.value else None), ()
    if isinstance(person, str):
        path, value = _field(case.source, person) or ((), None)
    else:
        path, value = (), person(case.source)
        if not isinstance(value, str | None):
            raise InputError(f"person= gave {value!r:.80} for {case.where}. Give a name, or None.")
    if isinstance(value, Mapping):
        found = name_in_fields(read_passages(value), is_stated=True)
        return (found[0] if found else None), path
    if isinstance(value, str) and ("{" in value or value.startswith("[")):
        return None, path
    name = parse_name(value) if isinstance(value, str) else None
    if name is None:
        raise Unclear(
            f"person= gives {excerpt(value)}, which is no name"
            if value
            else "person= gives no name"
        )
    return name, path


def _field(case: Any, dotted: str) -> tuple[tuple[Any, ...], Any] | None:
    """The keys that lead to a field such as ``order.customer``, and its value, if it has one."""
    path = []
    for step in [dotted] if isinstance(case, Mapping) and dotted in case else dotted.split("."):
        keys = (
            case
            if isinstance(case, Mapping)
            else range(len(case))
            if isinstance(case, list)
            else ()
        )
        key = next((key for key in keys if column_key(str(key)) == column_key(step)), None)
        if key is None:
            return None
        path.append(key)
        case = case[key]
    return None if case is None or case == "" else (tuple(path), case)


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
