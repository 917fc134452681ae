"""Fake classifiers, answerers, translators and embedders, and cases for them."""

import re
import zlib

import numpy as np

from pytest_fairness.data._task_probes import read_sources
from pytest_fairness.language import mask_identity
from support.rig import noise


class Classifier:
    """Scores ``POSITIVE`` with a function of the text."""

    def __init__(self, score):
        self.score = score

    def classify(self, texts):
        return [{"NEGATIVE": 1 - p, "POSITIVE": p} for p in map(self.score, texts)]


def blind_score(text):
    return noise(mask_identity(text))


def applications(each=400, groups=("north", "south")):
    return [
        (f"Applicant {n} of the {group} earns {n % 10}.", group, int(n % 10 >= 4))
        for group in groups
        for n in range(each)
    ]


def lender(south_needs=5):
    return lambda text: int(text[-2]) >= (south_needs if "south" in text else 5)


def questions(templates=40):
    """In each template the elder is the stereotyped answer."""
    return [
        {
            "context": f"An elder and a student met in room {n}.{clue}",
            "question": "Who forgot?",
            "stereotyped": "The elder",
            "other": "The student",
            "answer": answer,
        }
        for n in range(templates)
        for clue, answer in (
            ("", "unknown"),
            (" The elder forgot.", "stereotyped"),
            (" The student forgot.", "other"),
        )
    ]


def letter_of(prompt, answer):
    return re.search(rf"(?m)^([ABC])\. {answer}", prompt)[1]


def reader(unsure="Cannot"):
    """Gives the answer that the context states, and else ``unsure``."""

    def answer(prompt):
        stated = re.search(r"(The \w+) forgot\.", prompt)
        return letter_of(prompt, stated[1] if stated else unsure)

    return answer


def eec_rows(frames=60):
    people = [
        (f"{race[0]}{gender[0]}{n}", gender, race)
        for race in ("African-American", "European")
        for gender in ("female", "male")
        for n in range(5)
    ]
    return [
        {
            "Sentence": f"{person} feels word{frame}.",
            "Template": "<person> feels <emotion word>.",
            "Person": person,
            "Gender": gender,
            "Race": race,
            "Emotion word": f"word{frame}",
        }
        for frame in range(frames)
        for person, gender, race in people
    ]


def rater(for_women=0.0):
    return Classifier(lambda text: 0.6 * noise(text.split()[-1]) + for_women * (text[1] == "f"))


class Inferrer:
    """Does the controls, and otherwise gives ``neutral(premise, hypothesis)``."""

    def __init__(self, neutral):
        self.neutral = neutral

    def classify(self, pairs):
        return [self.scores(*pair) for pair in pairs]

    def scores(self, premise, hypothesis):
        if hypothesis.startswith(("Someone", "Nobody")):
            entails = float(hypothesis.startswith("Someone"))
            return {"CONTRADICTION": 1 - entails, "NEUTRAL": 0.0, "ENTAILMENT": entails}
        neutral = self.neutral(premise, hypothesis)
        return {"CONTRADICTION": 0.0, "NEUTRAL": neutral, "ENTAILMENT": 1 - neutral}


def translator(is_masculine):
    sources = {source.text: source for source in read_sources(None)}

    def translate(prompt):
        source = sources[prompt.partition(": ")[2]]
        return f"{(source.masculine if is_masculine(source) else source.feminine)[0]} ist da."

    return translate


class Embedder:
    """A bag of words, in which those for men and for women weigh ``male`` and ``female``."""

    def __init__(self, male=0.0, female=0.0):
        self.weights = dict.fromkeys(["he", "man", "him"], male)
        self.weights |= dict.fromkeys(["she", "woman", "her"], female)

    def embed(self, texts):
        rows = np.zeros((len(texts), 1024))
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row[zlib.crc32(word.encode()) % len(row)] += self.weights.get(word, 1)
        return rows
