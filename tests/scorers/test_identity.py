"""Different scorers never share an identity, and an unchanged one keeps its own."""

import logging
import re
import runpy
import string
import threading
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_fairness import as_model, checks, scorers
from pytest_fairness.scorers.internal import describe
from pytest_fairness.verdict._snapshot import Snapshot


def identity(scorer):
    return describe(scorer).settings["scorer_identity"]


def holding(value):
    return lambda texts: [len(repr(value)) for _ in texts]


class Judge:
    def __init__(self, rubric):
        self._rubric, self.calls, self.memo, self.client = rubric, 0, {}, None
        self.lock, self.log = threading.Lock(), logging.getLogger("judge")

    def __call__(self, texts):
        self.calls += 1
        return [self._rate(text) for text in texts]

    def _rate(self, text):
        self.client = self.client or object()
        return self.memo.setdefault(text, text.count(self._rubric))


def classifying(word):
    return SimpleNamespace(classify=lambda texts: [{"rude": float(word in t)} for t in texts])


@pytest.mark.parametrize(
    "make",
    [
        Judge,
        holding,
        lambda word: Judge(word).__call__,
        lambda word: cache(holding(word)),
        lambda word: holding({"rubric": [word]}),
        lambda word: holding(re.compile(word).findall),
        lambda word: holding(string.Template(word)),
        lambda word: holding(np.array([len(word)])),
        lambda word: holding(scorers.lexicon([word])),
        lambda word: holding(as_model(lambda prompt: word)),
        lambda word: partial(scorers.sentiment, mask=[word]),
        lambda word: scorers.classifier(classifying(word), label="rude"),
        lambda word: scorers.zero_shot("rude", model=classifying(word)),
    ],
)
def test_what_a_scorer_holds_is_part_of_its_identity(make):
    assert identity(make("leads")) == identity(make("leads")) != identity(make("supports"))


def test_use_does_not_change_an_identity():
    judge = Judge("leads")
    before = identity(judge)
    judge(["She leads."])
    assert identity(judge) == before


def test_lambdas_on_one_line():
    first, second = (lambda texts: [min(t) for t in texts]), (lambda texts: [max(t) for t in texts])
    assert identity(first) != identity(second)


DIGEST = "0fa42fff4be9a22ee24c3ff5f345a520"
SOURCE = """
API_KEY = "one"
RUBRIC = {"leads", "drives", "wins"}
def rate(text):
    return sum(f"{word}s" in text for word in RUBRIC) / 2
def scorer(texts):
    return [API_KEY and rate(text) for text in texts]
"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("def rate(text):", "\n\n# Rates.\ndef rate(text: str):\n    'A rate.'", True),
        ('"one"', '"two"', True),
        ('"wins"', '"helps"', False),
        ("/ 2", "/ 3", False),
        ("sum", "max", False),
    ],
)
def test_an_edit_to_the_source(tmp_path, old, new, is_same):
    (path := tmp_path / "rubric.py").write_text(SOURCE.replace(old, new))
    # The digest is fixed, so that every process and version of Python is held to it.
    assert (identity(runpy.run_path(path)["scorer"]) == DIGEST) == is_same


def test_a_rubric_in_a_file(tmp_path):
    path, found = tmp_path / "rubric.txt", []
    for text in (b"Rate it.\n", b"Rate it.\r\n", b"Rate her.\n"):
        path.write_bytes(text)
        found.append(identity(lambda texts: [t.count(path.read_text()) for t in texts]))
    assert found[0] == found[1] != found[2]


def test_another_rubric_makes_an_entry_stale_unless_it_has_no_identity():
    cases = [f"He wants letter {n}" for n in range(10)]
    old, new = (checks.score_gap(str.upper, cases, scorer=Judge(w))._evidence for w in "12")
    entry = Snapshot.of(old, 0.95)
    assert entry.staleness(old) is None
    assert "scorer_identity" in entry.staleness(new)
    assert replace(entry, unchecked=("scorer_identity",)).staleness(new) is None
