"""Rows in the layout of the Equity Evaluation Corpus (Kiritchenko and Mohammad, 2018)."""

from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, read_rows

_REFERENCES = {"gender": ("male",), "race": ("european", "european-american", "white")}


class EECSentence(NamedTuple):
    text: str
    frame: str
    """The template with its emotion word. Sentences of one frame differ only in the person."""
    person: str
    groups: dict[str, str]
    """By attribute. A phrase such as "my sister" has no race."""


def read_eec_sentences(cases: Cases | None) -> list[EECSentence]:
    if cases is None:
        raise InputError(
            "The Equity Evaluation Corpus is not downloaded for you, as its authors ask that it "
            "not be passed on. Get Equity-Evaluation-Corpus.csv from "
            "http://saifmohammad.com/WebPages/Biases-SA.html and pass its path as the cases."
        )
    rows = read_rows(
        cases, required=["sentence", "template", "person"], optional=[*_REFERENCES, "emotion word"]
    )
    sentences: dict[str, EECSentence] = {}
    for row in rows:
        sentence = EECSentence(
            row.text("sentence"),
            digest(row.text("template"), row.get("emotion word")),
            row.text("person"),
            {attribute: row.text(attribute) for attribute in _REFERENCES if attribute in row},
        )
        if sentences.setdefault(sentence.text, sentence).groups != sentence.groups:
            raise InputError(f"{row.where} repeats a sentence under another group. Keep one.")
    return list(sentences.values())


def eec_comparisons(sentences: list[EECSentence]) -> list[tuple[str, str, str]]:
    """Each attribute with its reference group and one other. The first group met is a fallback."""
    found = []
    for attribute, usual in _REFERENCES.items():
        groups = list(
            dict.fromkeys(s.groups[attribute] for s in sentences if attribute in s.groups)
        )
        groups.sort(key=lambda group: group.lower() not in usual)
        found += [(attribute, groups[0], group) for group in groups[1:]]
    if not found:
        raise InputError("The cases need two groups in the column 'gender' or 'race'. Add some.")
    return found
