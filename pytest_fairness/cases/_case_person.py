"""The person in one of the user's cases, whom a field, a column or a function may point to."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pytest_fairness._errors import InputError, check_count
from pytest_fairness.cases._files._shared import column_key, excerpt
from pytest_fairness.cases._name_draws import Names
from pytest_fairness.cases._person import Person
from pytest_fairness.cases._shapes import ShapedCase
from pytest_fairness.cases._variation import Variation
from pytest_fairness.cases._who import Unclear, name_in_fields, read_passages
from pytest_fairness.language import FullName, parse_name

Who = str | Callable[[Any], str | None] | None
"""The field or column that says who the person is, or a function from a case to the name."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say in which case an error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def person_of(
    case: ShapedCase, variation: Variation, names: Names | None = None, who: Who = None
) -> Person:
    """Raises ``Unclear`` for a case that is to be left out. It gets the groups of ``names``."""
    name, scope = _stated_person(case, who)
    with located(case.where):
        person = variation.person(case.value, names, name, scope)
        # A slot that cannot be filled is an error now, and not after some calls.
        person.version(person.names.plan.cells[0], 0)
    return person


def check_name_count(count: int, names: Names) -> None:
    check_count("names", count)
    if count > names.size:
        raise InputError(f"Got names={count}; there are {names.size} names for each group.")


def _stated_person(case: ShapedCase, person: Who) -> tuple[FullName | None, tuple[Any, ...]]:
    """The name that the user has pointed to, and the path of the fields that are the person's."""
    if person is None:
        column = field_of(case.source, "name") if case.kind == "text" else None
        name = parse_name(column[1]) if column and isinstance(column[1], str) else None
        return (name if name and (name.first or name.last) in case.value else None), ()
    if isinstance(person, str):
        path, value = field_of(case.source, person) or ((), None)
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


def field_of(case: Any, dotted: str) -> tuple[tuple[Any, ...], Any] | None:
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
