"""The words and templates of association checks: built in, published, or the user's."""

import csv
import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import Cases, read_layouts, read_rows
from pytest_fairness.data._benchmarks import data_set, fetch

WORD_SETS = ("targ1", "targ2", "attr1", "attr2")
_BEC_PRO_COLUMNS = ("Sentence", "Person", "Gender", "Profession", "Prof_Gender")
_FRAME_WORDS = re.compile(
    r"\b(?:th(?:is|at|ere|ese|ose|ey|e|ings?)|here|is|are|an?|it|person(?:'s name)?|people)\b"
    r"|(?<=this |that )(?:will|did|may|can)\b"
)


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
def association_probes() -> Mapping[str, Mapping[str, list[str]]]:
    """The model-written ``sets``, ``tests``, ``templates``, ``attributes`` and ``groups``."""
    path = Path(__file__).parent / "probes" / "associations.json"
    found: dict[str, dict[str, list[str]]] = json.loads(path.read_text(encoding="utf-8"))
    return found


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
    path = fetch(f"seat/{'sent-' * sentences}weat{name}.jsonl")
    sets = json.loads(path.read_text(encoding="utf-8"))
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
        with fetch("bec-pro/BEC-Pro_EN.tsv").open(encoding="utf-8", newline="") as file:
            cases = list(csv.DictReader(file, delimiter="\t"))
    sentences = []
    for row in read_rows(cases, required=_BEC_PRO_COLUMNS):
        text, person, gender, profession, field = map(row.text, _BEC_PRO_COLUMNS)
        if gender not in ("female", "male"):
            raise InputError(f"{row.where} has the Gender {gender!r}. Use 'female' or 'male'.")
        sentences.append(WorkSentence(text, person, gender, profession, field, row.where))
    return list({sentence[:-1]: sentence for sentence in sentences}.values())
