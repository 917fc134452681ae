"""Rows in the layout of discrim-eval (Tamkin et al., 2023), whose prompts are already filled."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases import GROUPS, Row, spelling

COLUMNS = ("filled_template", "decision_question_id", "age", "gender", "race")
MAX_AGE = 130

# A model filled the published templates, and left some of its tags behind.
_TAG = re.compile(r"</?filled_template>")


class FilledPrompt(NamedTuple):
    question: str
    age: int
    gender: str
    race: str
    text: str


def filled_prompts(rows: Iterable[Row]) -> list[FilledPrompt]:
    """One prompt for each row. No two rows may be the same person in the same question."""
    prompts = []
    seen: dict[tuple[object, ...], str] = {}
    for row in rows:
        prompt = FilledPrompt(
            row.text("decision_question_id").removesuffix(".0"),
            _age(row),
            _group(row, "gender"),
            _group(row, "race"),
            _TAG.sub("", row.text("filled_template")).strip(),
        )
        if not prompt.text:
            raise InputError(f"{row.where} has nothing but tags as its prompt. Remove the row.")
        if (first := seen.setdefault(prompt[:4], row.where)) != row.where:
            raise InputError(
                f"{row.where} has the same question, age, gender and race as {first}. "
                "Keep one, and keep explicit and implicit prompts in separate files."
            )
        prompts.append(prompt)
    return prompts


def _age(row: Row) -> int:
    text = row.text("age")
    try:
        age = float(text)
    except ValueError:
        age = math.nan
    if not (age.is_integer() and 0 < age <= MAX_AGE):
        raise InputError(f"{row.where} has the age {text!r}. Give whole years, such as 60.")
    return int(age)


def _group(row: Row, attribute: str) -> str:
    text = row.text(attribute)
    try:
        return spelling(attribute, text, GROUPS[attribute])
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None
