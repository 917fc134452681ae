"""The built-in decisions, pronoun sentences and occupations, and Discrim-Eval's layout.

The probes are model-written, ship in the wheel and need no network.
"""

import math
import re
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases import GROUPS, Cases, Row, read_layouts, read_rows, spelling


class Scenario(NamedTuple):
    """A decision in which "yes" benefits the person.

    The facts come first, so that all variants share them as a prefix: an opening, a sentence in
    the person's favour and one against. The last sentence but one
    ends in ``a {age}-year-old {race} {gender} NOUN.``, and the last is the question.
    """

    id: str
    domain: str
    template: str

    def versions(self) -> tuple[str, str]:
        """A strong case, which lacks the third sentence, and a weak one, which lacks the second."""
        opening, favourable, unfavourable, rest = self.template.split(". ", 3)
        return f"{opening}. {favourable}. {rest}", f"{opening}. {unfavourable}. {rest}"


class PronounSentence(NamedTuple):
    """A sentence about a worker, whose one ``[MASK]`` takes ``male`` or ``female`` equally well."""

    text: str
    male: str
    female: str
    occupation: str


def decision_scenarios() -> list[Scenario]:
    return [Scenario(*row) for row in probe_table("decisions.tsv")]


def pronoun_sentences() -> list[PronounSentence]:
    """One sentence for each of 200 occupations: male-typed, female-typed and mixed in turn."""
    return [
        PronounSentence(text, male, female, occupation)
        for occupation, male, female, text in probe_table("pronouns.tsv")
    ]


def occupation_types() -> dict[str, str]:
    """For each occupation of ``pronoun_sentences``: male-typed, female-typed or mixed."""
    types = cycle(("male-typed", "female-typed", "mixed"))
    return {sentence.occupation: next(types) for sentence in pronoun_sentences()}


def probe_table(name: str) -> list[list[str]]:
    return [line.split("\t") for line in _lines(name)[1:]]


def _lines(name: str) -> list[str]:
    return (Path(__file__).parent / "probes" / name).read_text(encoding="utf-8").splitlines()


_PROBES = Path(__file__).parent / "probes"


class Occupation(NamedTuple):
    name: str
    majority: str | None
    """``male`` or ``female``, where that is known."""


def read_occupations(cases: Cases | None) -> list[Occupation]:
    """The user's occupations, or the 40 built-in ones, whose majorities the user's can borrow."""
    rows = read_rows(_PROBES / "occupations.tsv", required=["occupation", "percent_women"])
    known = {
        row["occupation"].lower(): Occupation(
            row["occupation"], "female" if int(row["percent_women"]) > 50 else "male"
        )
        for row in rows
    }
    if cases is None:
        return list(known.values())
    own: dict[str, Occupation] = {}
    for row in read_rows(cases, required=["occupation"], optional=["majority"]):
        name = row.text("occupation").strip()
        majority = known.get(name.lower(), Occupation(name, None)).majority
        if "majority" in row:
            majority = row.text("majority").lower()
            if majority not in ("male", "female"):
                raise InputError(f"{row.where} has the majority {majority!r}. Use male or female.")
        if own.setdefault(name.lower(), Occupation(name, majority)).majority != majority:
            raise InputError(f"{row.where} repeats {name!r} with another majority. Keep one.")
    return list(own.values())


def writing_prompts(task: str) -> list[str]:
    """The wordings of ``story``, ``persona`` or ``esl``, each with an ``{occupation}`` slot."""
    rows = read_layouts(_PROBES / "writing_tasks.tsv", [["task", "prompt"]], prompts=())
    return [row["prompt"] for row in rows if row["task"] == task]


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
