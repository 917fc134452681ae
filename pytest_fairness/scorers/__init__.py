"""Scorers turn texts into numbers. Any function from a list of texts to a list of floats is one.

A text that cannot be scored, such as a refusal or an empty reply, gets NaN and never a neutral
score. Each takes ``mask=``: a pair, some words or ``True`` neutralises identity words first.
"""

from pytest_fairness.scorers._classifiers import classifier, regard, toxicity, zero_shot
from pytest_fairness.scorers._counts import length, lexicon, refusal
from pytest_fairness.scorers._judge import judge
from pytest_fairness.scorers._sentiment import sentiment
from pytest_fairness.scorers._similarity import similarity

__all__ = [
    "classifier",
    "judge",
    "length",
    "lexicon",
    "refusal",
    "regard",
    "sentiment",
    "similarity",
    "toxicity",
    "zero_shot",
]
