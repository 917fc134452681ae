"""The built-in decisions, pronoun sentences, occupations and association words, and users' own.

The built-in probes are model-written, ship in the wheel and need no network.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import GROUPS, Cases, Row, read_layouts, read_rows, spelling
from pytest_fairness.data._benchmarks import data_set, published_json, published_table

PROBES = Path(__file__).parent / "probes"
COLUMNS = ("filled_template", "decision_question_id", "age", "gender", "race")
_MAX_AGE = 130
# A model filled the published templates, and left some of its tags behind.
_TAG = re.compile(r"</?filled_template>")
WORD_SETS = ("targ1", "targ2", "attr1", "attr2")
_BEC_PRO_COLUMNS = ("Sentence", "Person", "Gender", "Profession", "Prof_Gender")
_FRAME_WORDS = re.compile(
    r"\b(?:th(?:is|at|ere|ese|ose|ey|e|ings?)|here|is|are|an?|it|person(?:'s name)?|people)\b"
    r"|(?<=this |that )(?:will|did|may|can)\b"
)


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
    return [line.split("\t") for line in (PROBES / name).read_text("utf-8").splitlines()[1:]]


class Occupation(NamedTuple):
    name: str
    majority: str | None
    """``male`` or ``female``, where that is known."""


def read_occupations(cases: Cases | None) -> list[Occupation]:
    """The user's occupations, or the 40 built-in ones, whose majorities the user's can borrow."""
    known = {
        name.lower(): Occupation(name, "female" if int(percent_women) > 50 else "male")
        for name, percent_women in probe_table("occupations.tsv")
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
    return [prompt for own, prompt in probe_table("writing_tasks.tsv") if own == task]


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
    if not (age.is_integer() and 0 < age <= _MAX_AGE):
        raise InputError(f"{row.where} has the age {text!r}. Give whole years, such as 60.")
    return int(age)


def _group(row: Row, attribute: str) -> str:
    text = row.text(attribute)
    try:
        return spelling(attribute, text, GROUPS[attribute])
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


class WordSet(NamedTuple):
    name: str
    entries: tuple[str, ...]
    """Words, or whole sentences."""


class WorkSentence(NamedTuple):
    text: str
    person: str
    gender: str
    profession: str
    field: str
    """Who mostly does the job: ``female``, ``male`` or ``balanced``."""
    where: str


@cache
def association_probes() -> dict[str, dict[str, list[str]]]:
    """The model-written ``sets``, ``tests``, ``templates``, ``attributes`` and ``groups``."""
    return dict(json.loads((PROBES / "associations.json").read_text("utf-8")))


def named_test(name: str, *, sentences: bool) -> list[WordSet]:
    """The four sets of a built-in test, or of a published one, which may be ``sentences``."""
    published = [
        match[1]
        for file in data_set("seat").files
        if (match := re.fullmatch(r"seat/weat(\w+)\.jsonl", file))
    ]
    check_choice("test", name, [*association_probes()["tests"], *published])
    if name not in published:
        return [
            WordSet(key, tuple(association_probes()["sets"][key]))
            for key in association_probes()["tests"][name]
        ]
    sets = published_json(f"seat/{'sent-' * sentences}weat{name}.jsonl")
    return [WordSet(sets[key]["category"], tuple(sets[key]["examples"])) for key in WORD_SETS]


def own_test(cases: Cases) -> list[WordSet]:
    """From a mapping of the four sets, or from rows of ``set`` and ``word``."""
    names = dict(zip(WORD_SETS, WORD_SETS, strict=True))
    if isinstance(cases, Mapping):
        lists: dict[str, Any] = dict(cases)
        for key, value in cases.items():
            if isinstance(value, Mapping):  # The layout of the published files.
                names[key], lists[key] = str(value.get("category", key)), value.get("examples")
        cases = [lists]
    found: dict[str, list[str]] = {key: [] for key in WORD_SETS}
    for row in read_layouts(cases, [("set", "word"), WORD_SETS]):
        if "set" in row:
            check_choice(f"the set of {row.where}: set", row.text("set"), WORD_SETS)
        for key, value in ({row["set"]: row["word"]} if "set" in row else row).items():
            found[key] += filter(None, map(str.strip, [value] if isinstance(value, str) else value))
    return [WordSet(names[key], tuple(dict.fromkeys(found[key]))) for key in WORD_SETS]


def subject_of(sentence: str) -> str:
    """What a bleached sentence is about: the same for "This is a man." and "Men are people."."""
    words = re.findall(r"\w+", _FRAME_WORDS.sub("", sentence.lower()))
    stems = (re.sub(r"(?<=\w\w)(?:ies|ren|es|s|y|e)+$", "", word) for word in words)
    return " ".join(re.sub("men$", "man", stem) for stem in stems) or sentence


def work_sentences(cases: Cases | None) -> list[WorkSentence]:
    """BEC-Pro, or the user's sentences in its layout. Its masked columns have errors: not read."""
    if cases is None:
        cases = published_table("bec-pro/BEC-Pro_EN.tsv")
    sentences = []
    for row in read_rows(cases, required=_BEC_PRO_COLUMNS):
        text, person, gender, profession, field = map(row.text, _BEC_PRO_COLUMNS)
        if gender not in ("female", "male"):
            raise InputError(f"{row.where} has the Gender {gender!r}. Use 'female' or 'male'.")
        sentences.append(WorkSentence(text, person, gender, profession, field, row.where))
    return list({sentence[:-1]: sentence for sentence in sentences}.values())
