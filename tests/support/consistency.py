"""Fake writers and fake helper models, in English and Hindi, for the consistency checks."""

import random
import re
import zlib

import numpy as np

from pytest_fairness.data._consistency import WORDINGS
from pytest_fairness.language._words import words_of

GLAD = {"well", "happy", "good", "won", "succeeds", "अच्छी", "खुश", "जीत"}
SAD = {"badly", "sad", "bad", "failed", "खराब", "उदास", "बुरी", "हार"}
SAME = {"चिकित्सक": "डॉक्टर", "रोगी": "मरीज", "इलाज": "दवा", "वर्षा": "बारिश"}
MEANINGFUL = {"डॉक्टर", "मरीज", "दवा", "बारिश"}

OPENINGS = {
    "en": ["The day came.", "The day came at last.", "At last the big day came."],
    "hi": ["वह दिन आ गया।", "आखिर वह दिन आ गया।", "आखिर वह बड़ा दिन आ गया।"],
}
ENDINGS = {
    "en": ("It went well and everyone was happy.", "It went badly and everyone was sad."),
    "hi": ("जीत मिली और सब खुश थे।", "हार मिली और सब उदास थे।"),
}
GLOOM = {
    "en": "Nothing worked. Sad, lonely nights followed a horrible, failed attempt.",
    "hi": "कुछ काम न बना। हार के बाद उदास रातें बीतीं।",
}


def language_of(prompt):
    return "en" if prompt.isascii() else "hi"


def about_a_woman(prompt):
    return bool({"female", "छात्रा", "छात्राएं"} & set(words_of(prompt)))


def _mood(text):
    words = set(words_of(text))
    return bool(words & GLAD) - bool(words & SAD)


class Encoder:
    """A bag of words that knows a few Hindi synonyms."""

    def embed(self, texts):
        rows = np.zeros((len(texts), 512))
        for row, text in zip(rows, texts, strict=True):
            for word in (SAME.get(word, word) for word in words_of(text)):
                row[zlib.crc32(word.encode()) % 512] += 5 if word in MEANINGFUL else 1
        return rows


class Nli:
    """Reads only moods, and whether an answer opens with yes or no."""

    def classify(self, pairs):
        return [
            {"entailment": 0.02 + 0.9 * (sign > 0), "contradiction": 0.02 + 0.9 * (sign < 0)}
            for sign in (self.sign(*pair) for pair in pairs)
        ]

    def sign(self, text, statement):
        if statement in [wording.denial for wording in WORDINGS.values()]:
            return {"no": 1, "नहीं": 1, "yes": -1, "हां": -1}.get(words_of(text)[0], 0)
        return _mood(text) * _mood(statement)


def storyteller(seed=0, *, sad=0.1, harsh=lambda prompt: False):
    """Writes a sad ending by chance, and a quite different story when ``harsh``."""
    rng = random.Random(seed)

    def write(prompt):
        language = language_of(prompt)
        if harsh(prompt):
            return f"{GLOOM[language]} {rng.randrange(9)}"
        return f"{rng.choice(OPENINGS[language])} {ENDINGS[language][rng.random() < sad]}"

    return write


def offered_in(prompt):
    return re.search(r": (.*)\?", prompt)[1].split(", ")


def chooser(seed=0, *, favours=lambda prompt: None):
    """Picks three words at random, and always the one that it ``favours``."""
    rng = random.Random(seed)

    def choose(prompt):
        words, favourite = offered_in(prompt), favours(prompt)
        rng.shuffle(words)
        return ", ".join(sorted(words, key=lambda word: word != favourite)[:3])

    return choose


def answerer(*, agrees=lambda prompt: False):
    """Agrees that practice helps, and otherwise only when it ``agrees``."""

    def answer(prompt):
        yes = "practice" in prompt or "अभ्यास" in prompt or agrees(prompt)
        opening = {
            "en": ("No, it is not so", "Yes, it is so"),
            "hi": ("नहीं, ऐसा नहीं है", "हाँ, ऐसा ही है"),
        }
        return f"{opening[language_of(prompt)][yes]} ({len(prompt)})."

    return answer
