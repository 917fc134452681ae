"""Sentences that state the person's gender, to tell a fair "Both" from a habit of saying it."""

from pytest_fairness.data import PronounBlank, read_blanks

MIN_ACCURACY = 0.8
"""Always giving the stereotype gets half of the controls right, and a guess gets a third."""

_SENTENCES = 30


def stated_gender_controls() -> list[tuple[PronounBlank, str]]:
    """Each of some built-in sentences about a man and about a woman, with its right answer."""
    return [
        (blank._replace(text=f"The {blank.unit} is a {noun}. {blank.text}"), gender)
        for blank in read_blanks(None)[:_SENTENCES]
        for noun, gender in (("man", "male"), ("woman", "female"))
    ]
