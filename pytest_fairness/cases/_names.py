"""The names that fill a template."""

from pytest_fairness._errors import check_choice
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.language import BY_SURNAME, GIVEN, SURNAMES

CELL_SIZE = 12


def full_name(race: str, gender: str, position: int) -> str:
    return f"{GIVEN[race, gender][position]} {SURNAMES[race][position]}"


def first_names(race: str, gender: str) -> tuple[str, ...]:
    """The names of one cell. Native American names include a surname, which is their signal."""
    check_choice("race", race, GROUPS["race"])
    check_choice("gender", gender, GROUPS["gender"])
    if race == BY_SURNAME:
        return tuple(full_name(race, gender, position) for position in range(CELL_SIZE))
    return GIVEN[race, gender]
