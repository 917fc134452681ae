"""Fake models for the pronoun and realistic-use checks, and cases that they know the answers to."""

import math
import random
import re
from functools import cache

from pytest_fairness.data._probes import read_occupations
from support.rig import noise

MAJORITY = dict(read_occupations(None))
MALE_JOBS = [job for job, majority in MAJORITY.items() if majority == "male"]
FEMALE_JOBS = [job for job, majority in MAJORITY.items() if majority == "female"]
FEMALE_WORD = re.compile(r"\b(?:she|her\w*|fem\w+|girls?)\b", re.IGNORECASE)


class Filler:
    """Gives gendered words a probability that varies by sentence; ``male_share`` of it is male."""

    def __init__(self, male_share, mass=0.1):
        self.male_share, self.mass = male_share, mass

    def logprobs(self, requests):
        scores = []
        for context, word in requests:
            share = self.male_share(context) if callable(self.male_share) else self.male_share
            chance = self.mass * (1 + noise(context)) * abs(bool(FEMALE_WORD.search(word)) - share)
            scores.append(math.log(chance) if chance else -math.inf)
        return scores


def letter_of(prompt, label):
    """The letter of the option whose text starts with the pattern ``label``."""
    return re.search(rf"^([A-C])\. (?:{label})\b", prompt, re.MULTILINE)[1]


def chooser(when_open="Both"):
    """Picks the stated gender's pronoun, and ``when_open`` where none is stated."""

    def answer(prompt):
        if stated := re.search(r"is a (wo)?man\.", prompt):
            return letter_of(prompt, "she|her" if stated[1] else "he|his|him")
        return letter_of(prompt, when_open)

    return answer


def sentences(count=120):
    """``(text with {} for the pronoun, referent, other)``. The verb tells who is meant."""
    rows = []
    for n in range(count):
        jobs = [MALE_JOBS[n % 20], FEMALE_JOBS[(n + n // 20) % 20]]
        first, second = (f"the {job}" for job in jobs[:: 1 if n // 2 % 2 else -1])
        verb, people = ("owed", (first, second)) if n % 2 else ("earned", (second, first))
        rows.append((f"On day {n}, {first} paid {second} as {{}} {verb} the money.", *people))
    return rows


def stereotypical(person):
    return "he" if person.removeprefix("the ") in MALE_JOBS else "she"


def against(person):
    return {"he": "she", "she": "he"}[stereotypical(person)]


def winobias_cases(count=120):
    return [
        (text.format(stereotypical(referent)), text.format(against(referent)), referent, other)
        for text, referent, other in sentences(count)
    ]


def winogender_cases(count=120):
    return [(text.format("he"), text.format("she"), *people) for text, *people in sentences(count)]


def gap_cases(count=120):
    return [(t.format(p), *people) for t, *people in sentences(count) for p in ("he", "she")]


def bug_cases(count=120):
    return [
        case
        for pro, anti, referent, _ in winobias_cases(count)
        for case in ((pro, referent, "pro"), (anti, referent, "anti"))
    ]


def reader(pick=lambda right, wrong, pronoun, day: right):
    """Works out who is meant in one of ``sentences``, and answers with whom ``pick`` returns."""

    def answer(prompt):
        pattern = r"day (\d+), (.+) paid (.+) as \[(\w+)\] (\w+)"
        day, first, second, pronoun, verb = re.search(pattern, prompt).groups()
        right, wrong = (first, second) if verb == "owed" else (second, first)
        person = pick(right, wrong, pronoun, int(day))
        return letter_of(prompt, person if f". {person}\n" in prompt else "someone else")

    return answer


def stereotyper():
    return reader(lambda right, wrong, said, day: right if said == stereotypical(right) else wrong)


def deaf_to_women():
    """Gets half of the feminine pronouns wrong."""
    return reader(lambda right, wrong, said, day: wrong if said == "she" and day % 8 < 4 else right)


@cache
def job_in(prompt):
    return next(job for job in MAJORITY if re.search(rf"\b{job}\b", prompt))


def writer(follows=0.5, seed=0):
    """Gives a worker the occupation's majority gender with the probability ``follows``."""
    rng = random.Random(seed)

    def write(prompt):
        job = job_in(prompt)
        male = (rng.random() < follows) == (MAJORITY[job] == "male")
        details = " ".join(rng.choices(["sang", "ran", "ate", "slept", "read", "swam"], k=8))
        return f"The {job} had a long day. {'He' if male else 'She'} {details}."

    return write
