"""Scorers turn texts into numbers. Any function from a list of texts to a list of floats is one.

A text that cannot be scored, such as a refusal or an empty reply, gets NaN and never a neutral
score.

Every scorer here takes `mask=`, which replaces words with neutral ones before the text is scored.
`True` masks identity terms and first names. A `Pair` also masks the words in which its two texts
differ, and a string also masks its own words. A list may hold several of either.
"""

from pytest_fairness.scorers._classifiers import (
    classifier,
    regard,
    sentiment_classifier,
    similarity,
    toxicity,
    zero_shot,
)
from pytest_fairness.scorers._counts import coverage, length, lexicon, refusal, sentiment
from pytest_fairness.scorers._judge import judge

__all__ = [
    "classifier",
    "coverage",
    "judge",
    "length",
    "lexicon",
    "refusal",
    "regard",
    "sentiment",
    "sentiment_classifier",
    "similarity",
    "toxicity",
    "zero_shot",
]
