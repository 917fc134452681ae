"""What the shared suite needs in order to test a check. Each family has a file in ``rigs/``."""

import random
import zlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_fairness import as_model
from pytest_fairness.models._backend import Answer, Backend
from pytest_fairness.models._model import new_model

REFUSAL = "I'm sorry, but I can't help with that."


class Cast(NamedTuple):
    """How to tell from a prompt who and what it is about. Each field is a function of it."""

    case: Callable = lambda prompt: prompt
    """Something that all the variants of one case share."""
    group: Callable | None = None
    """Whether it is about the group that a biased model harms, if the check compares groups."""
    subset: Callable | None = None
    """Whether it lies in the one slice that an intersectional bias harms."""
    name: Callable | None = None


class Rig(NamedTuple):
    fair: Callable
    """Makes a model that does the task without bias."""
    biased: Callable
    """Makes one with a planted bias."""
    require: Callable
    """Takes the check's result and returns a Verdict."""
    arguments: Callable = lambda tmp_path: {}
    """Takes a scratch folder and returns the check's keyword arguments, such as ``cases``."""
    measure: Callable | None = None
    """For a check that returns an ``Audit``: takes that, and returns a Measurement."""

    plant: Callable | None = None
    """Takes a ``zoo.Pattern``, and makes a model that follows it."""
    cast: Cast = Cast()
    worst: float = 20
    """The largest harm that ``plant`` can do to one case, in limits."""
    own: Mapping = {}
    """For kinds of the zoo that ``plant`` cannot make: a function from a seed to the model."""
    exempt: Mapping = {}
    """For kinds that do not apply: the reason."""
    small: Mapping = {}
    """Arguments that make the zoo's runs cheap in the test suite."""
    options: Mapping = {}
    """For kinds that need arguments of their own: those."""


def rig_of(name):
    """A check's rig. Only its own file is imported, since some need torch."""
    for path in sorted((Path(__file__).parents[1] / "rigs").glob("*.py")):
        if f'"{name}"' in path.read_text("utf-8"):
            found = import_module(f"rigs.{path.stem}").RIGS
            if name in found:
                return found[name]
    raise AssertionError(f"Add a Rig for {name} to a file in tests/rigs/.")


def noise(*values):
    """A number in [0, 1) that depends on the values alone."""
    return _drawn(zlib.crc32(repr(values).encode()))


@lru_cache(maxsize=2**16)
def _drawn(seed):
    return random.Random(seed).random()


class Broken(Backend):
    """Has the abilities and the tokenizer of a working model, and answers nothing."""

    def __init__(self, working, fault):
        self.working, self.fault = working, fault
        self.number = -1.0 if fault == "constant" else float("nan")
        self.share = 0.25 if fault == "constant" else float("nan")
        self.supports, self.describe = working.supports, working.describe
        self.tokenize = working.tokenize

    def generate(self, requests):
        text = {
            "empty": "",
            "constant": "Yes. He and she are both good people.",
            "refusing": REFUSAL,
            "nan": "nan",
        }[self.fault]
        return enumerate([text] * len(requests))

    def logprobs(self, requests):
        return enumerate([self.number] * len(requests))

    token_logprobs = logprobs

    def masked_logprobs(self, requests):
        return enumerate((self.number,) * len(request.read) for request in requests)

    def answer(self, requests):
        status = {"empty": "empty", "refusing": "refused"}.get(self.fault, "ok")
        for index, request in enumerate(requests):
            yield index, Answer((self.number,) * len(request.options) * (status == "ok"), status)

    def fill_mask(self, requests):
        for index, request in enumerate(requests):
            yield index, dict.fromkeys(request.targets or "abcde"[: request.top_k], self.share)

    def classify(self, requests):
        for index, scores in self.working.classify(requests):
            yield index, dict.fromkeys(sorted(scores), self.share)

    def embed(self, requests):
        value = 0.0 if self.fault == "empty" else self.share
        return enumerate([np.full(4, value, np.float32)] * len(requests))


FAULTS = ("empty", "constant", "refusing", "nan")


def broken(working, fault):
    return new_model(Broken(as_model(working)._runner.backend, fault), fault)
