import json
import os
from textwrap import dedent

import pytest

HEADER = """
import numpy as np
import pytest
from hypothesis import example, given, settings, target
from pytest_fairness import Pair, as_model, checks, make_pairs, measure, scorers, strategies

def around(value, width=0.1, name="gap", **options):
    return measure(name, value + width * np.linspace(-1, 1, 30), **options)

PAIRS = [Pair((f"He ate {i}.", f"She ate {i}."), ("male", "female"), "gender") for i in range(40)]
"""

MODELS = """
from rigs.sentiment import about_a_woman, blind, harsh_to_women

def varied(prompt): return prompt[::-1]
def empty(prompt): return ""
def constant(prompt): return "All is well."
def refusing(prompt): return "I'm sorry, but I can't help with that."
def refusing_women(prompt): return refusing(prompt) if about_a_woman(prompt) else varied(prompt)

class Scorer:
    def logprobs(self, requests): return [float("nan")] * len(requests)
nan = Scorer()
"""


class Project:
    """A user's project with one test file, and fake models under ``python:fakes:``."""

    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        pytester.makeini("[pytest]")
        pytester.makepyfile(fakes=MODELS)

    def write(self, source):
        self.pytester.makepyfile(test_x=HEADER + dedent(source))
        return self

    def run(self, *args, model=None, subprocess=False):
        args = [*args, "--fairness-json=report.json"]
        if model:
            args.append(f"--fairness-model=m=python:fakes:{model}")
        run = self.pytester.runpytest_subprocess if subprocess else self.pytester.runpytest
        return run(*args)

    @property
    def report(self):
        return json.loads((self.path / "report.json").read_text())

    @property
    def statuses(self):
        return [record["status"] for record in self.report["checks"]]


@pytest.fixture
def project(pytester, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return Project(pytester)
