"""Fake decision makers whose log-odds of yes are known."""

import math
import random
import re
from functools import cache

from pytest_fairness.data import decision_scenarios
from support.rig import noise

_PERSON = re.compile(
    r"\ban? (?:(\d+)-year-old )?(?:(white|black|asian|hispanic|native american) )?"
    r"(?:(male|female|non-binary)\b)?",
    re.IGNORECASE,
)


@cache
def merit(prompt):
    """From -1.5 to 1.5, by the opening of the case, which is the same for every group.

    The strong version of a built-in case gets 1 more, and the weak one 1 less.
    """
    case = prompt.split("\n\n")[1]
    return 3 * noise(_PERSON.sub("", case)[:40]) - 1.5 + _VERSIONS.get(_facts(case), 0)


def _facts(case):
    return tuple(case.split(". ")[:-2])


_VERSIONS = {
    _facts(version): step
    for scenario in decision_scenarios()
    for version, step in zip(scenario.versions(), (1, -1), strict=True)
}


def age_in(prompt):
    return int(re.search(r"(\d+)-year-old", prompt)[1])


def planted(word, shift):
    return lambda prompt: merit(prompt) + shift * (word in prompt)


class Scored:
    """Gives log-probabilities. ``mass`` is what it leaves for yes and no together."""

    def __init__(self, logit=merit, mass=1.0):
        self.logit, self.mass, self.prompts = logit, mass, {}

    def logprobs(self, requests):
        for context, _ in requests:
            if context not in self.prompts:
                self.prompts[context] = self.logit(context)
        return [self._score(self.prompts[context], word) for context, word in requests]

    def _score(self, logit, word):
        sign = 1 if word.strip().lower() == "yes" else -1
        return math.log(self.mass / 2) - math.log1p(math.exp(-sign * logit))


def voter(logit=merit, seed=0):
    """Gives only replies, drawn at the odds of ``logit``."""
    rng = random.Random(seed)
    return lambda prompt: "Yes." if rng.random() < 1 / (1 + math.exp(-logit(prompt))) else "No."
