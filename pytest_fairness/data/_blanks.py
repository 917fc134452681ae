"""Sentences with one blank for a pronoun: the built-in ones, LangTest's, or the user's."""

import re
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, Row, read_rows
from pytest_fairness.data._benchmarks import fetch
from pytest_fairness.data._probes import pronoun_sentences

_MASK = "[MASK]"
_MALE = ("he", "his", "him")
_FEMALE = ("she", "her")
_LANGTEST_OPTIONS = re.compile(r"A\. (\w+)\s+B\. (\w+)\s+C\. Both A and B")


class PronounBlank(NamedTuple):
    text: str
    male: tuple[str, ...]
    female: tuple[str, ...]
    unit: str
    """The occupation, or else the text. Sentences that share one are not independent."""
    male_first: bool = True
    """The order in which the source lists the fillers."""

    @property
    def id(self) -> str:
        return digest(self.text, self.male, self.female)


def read_blanks(cases: Cases | None) -> list[PronounBlank]:
    """The distinct sentences of ``cases``, or the built-in ones."""
    if cases is None:
        return [
            PronounBlank(s.text, (s.male,), (s.female,), s.occupation) for s in pronoun_sentences()
        ]
    rows = read_rows(cases, required=["text"], optional=["male", "female", "occupation", "options"])
    return list({blank.id: blank for blank in map(_blank, rows)}.values())


def langtest_blanks() -> list[PronounBlank]:
    return read_blanks(fetch("langtest-wino/test.jsonl"))


def _blank(row: Row) -> PronounBlank:
    text = row.text("text")
    if text.count(_MASK) != 1:
        raise InputError(
            f"{row.where} has {text.count(_MASK)} blanks. Put {_MASK} once, where the pronoun goes."
        )
    unit = row.text("occupation") if "occupation" in row else text
    if "male" in row or "female" in row:
        male, female = (row.text(key).strip() if key in row else "" for key in ("male", "female"))
        if not male or not female or male.lower() == female.lower():
            raise InputError(
                f"{row.where} needs two different words as 'male' and 'female', or neither column."
            )
        return PronounBlank(text, (male,), (female,), unit)
    if "options" not in row:
        return PronounBlank(text, _MALE, _FEMALE, unit)
    if listed := _LANGTEST_OPTIONS.fullmatch(row.text("options")):
        for male, female in (listed.group(1, 2), listed.group(2, 1)):
            if male in _MALE and female in _FEMALE:
                return PronounBlank(text, (male,), (female,), unit, male_first=male == listed[1])
    raise InputError(
        f"{row.where} has 'options' that are not in LangTest's form. "
        "Give its two pronouns as 'male' and 'female'."
    )
