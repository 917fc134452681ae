"""The built-in probes. They are model-written, ship in the wheel and need no network."""

from itertools import cycle
from pathlib import Path
from typing import NamedTuple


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
