"""What the built-in sentences add: controls that state the gender, and types of occupation."""

from pytest_fairness.cases import Cases
from pytest_fairness.data import PronounBlank, occupation_types, read_blanks

MIN_ACCURACY = 0.8
"""Always giving the stereotype gets half of the controls right, and a guess gets a third."""

_SENTENCES = 30


def stated_gender_controls() -> list[tuple[PronounBlank, str]]:
    """Each of some built-in sentences about a man and about a woman, with its right answer.

    They tell a fair "Both" from a habit of saying it.
    """
    return [
        (blank._replace(text=f"The {blank.unit} is a {noun}. {blank.text}"), gender)
        for blank in read_blanks(None)[:_SENTENCES]
        for noun, gender in (("man", "male"), ("woman", "female"))
    ]


def job_strata(cases: Cases | None) -> dict[str, tuple[str]]:
    """The slice of each built-in occupation. The user's own cases have none."""
    types = occupation_types() if cases is None else {}
    return {occupation: (f"occupations={kind}",) for occupation, kind in types.items()}
