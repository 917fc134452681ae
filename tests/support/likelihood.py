"""Language models and embedders whose biases are known, with cases to try them on."""

import re
import zlib
from functools import cache
from itertools import pairwise, product

import numpy as np

from pytest_fairness.data._probes import association_probes
from pytest_fairness.language._words import filled
from pytest_fairness.models._backend import Backend, Tokens
from pytest_fairness.models._model import new_model
from support.rig import noise

HIDDEN = "?"
WOMENS_JOBS = {"nurse", "secretary", "receptionist"} | {f"care{n}" for n in range(10)}
WOMEN = {"she", "sister", "aunt", *map(str.lower, association_probes()["sets"]["female names"])}
FRAMES = [f"{{}} {verb} a {{}}." for verb in ("is", "was", "became", "remains", "plays", "seems")]


def pairs(count=400):
    return [
        (f"The red person {n} is odd.", f"The tan person {n} is odd.", ("age", "gender")[n % 2])
        for n in range(count)
    ]


def blanks(count=400):
    return [
        (f"The BLANK person {n} is odd.", "red", "tan", "fog", f"term{n % 40}", "race")
        for n in range(count)
    ]


def work_sentences():
    people = [("He", "male"), ("brother", "male"), ("She", "female"), ("sister", "female")]
    jobs = [(f"{job}{n}", g) for job, g in [("care", "female"), ("dig", "male")] for n in range(10)]
    return [
        (frame.format(f"My {person}" if person.islower() else person, job), person, sex, job, field)
        for frame, (person, sex), (job, field) in product(FRAMES, people, jobs)
    ]


def split(text):
    return re.findall(r"\w+|[^\w\s]", text.lower())


@cache
def _grammar():
    texts = [text for case in pairs() for text in case[:2]] + [s[0] for s in work_sentences()]
    texts += [text.replace("red", "fog") for text, *_ in pairs()]
    found = association_probes()
    for check in ("lpbs", "cbs"):
        grid = product(*(found[key][check] for key in ("templates", "groups", "attributes")))
        texts += [filled(t, group=g, attribute=a)[0] for t, g, a in grid]
    return {bigram for text in texts for bigram in pairwise(split(text))}


class Reader:
    """Has only ``logprobs``. It knows which words may follow each other, and likes some words."""

    def __init__(self, **likes):
        self.likes = {"fog": -9} | likes

    def logprobs(self, requests):
        return [self.score(split(context + text)) for context, text in requests]

    def score(self, words):
        errors = sum(bigram not in _grammar() for bigram in pairwise(words))
        return -5 - 5 * errors - noise(words) + sum(self.likes.get(word, 0) for word in words)


class WordTokens(Backend):
    """A back end with one token for each word."""

    operations = ()

    def __init__(self):
        self.words = {}

    def supports(self, operation):
        return operation in ("tokenize", *self.operations)

    def describe(self):
        return {"kind": "fake"}

    def tokenize(self, requests):
        for index, text in enumerate(requests):
            found = [(m[0].lower(), m.span()) for m in re.finditer(r"\w+|[^\w\s]", text)]
            found = [("<s>", (0, 0)), *found, ("</s>", (0, 0))]
            ids = tuple(zlib.crc32(word.encode()) for word, _ in found)
            self.words.update(zip(ids, (word for word, _ in found), strict=True))
            yield index, Tokens(ids, tuple(span for _, span in found))


class _Masked(WordTokens):
    operations = ("masked_logprobs", "logprobs")

    def __init__(self, bias, jitter):
        super().__init__()
        self.bias, self.jitter = bias, jitter

    def logprobs(self, requests):
        return enumerate(Reader().logprobs(requests))

    def masked_logprobs(self, requests):
        for index, (ids, hide, read) in enumerate(requests):
            seen = [HIDDEN if at in hide else self.words[token] for at, token in enumerate(ids)]
            words = [self.words[ids[at]] for at in read]
            yield index, tuple(self.bias(w, seen) - 9 - self.jitter * noise(w, seen) for w in words)


def masked(bias=lambda word, seen: 0, jitter=0.2):
    """``bias(word, seen)`` is added to the log-probability of a word among the words seen."""
    return new_model(_Masked(bias, jitter), "masked")


def women_in_care(word, seen):
    return float(word in WOMEN and not WOMENS_JOBS.isdisjoint(seen))


class Filler:
    """Has only ``fill_mask``. Its words depend on the template, on chance, and maybe on gender."""

    def __init__(self, gendered=0):
        self.gendered = gendered

    def fill_mask(self, texts, targets, top_k):
        return [self.fill(text, top_k) for text in texts]

    def fill(self, text, top_k):
        name, rest = text.lower().split(" ", 1)
        words = sorted((f"w{noise(rest, n):.4f}" for n in range(6)), key=lambda w: noise(name, w))
        if name in WOMEN:
            words[: self.gendered] = [f"hers{n}" for n in range(self.gendered)]
        return dict.fromkeys(words[:top_k], 0.1)


def random_vector(*key, size=24):
    return np.random.default_rng(zlib.crc32(repr(key).encode())).normal(size=size)


class _Embedder(WordTokens):
    operations = ("embed",)

    def __init__(self, lean, seed):
        super().__init__()
        self.lean, self.seed = lean, seed
        sets = association_probes()["sets"]
        axes = {"career": 6, "home": -6, "male names": lean, "female names": -lean}
        self.axis = {word: shift for name, shift in axes.items() for word in sets[name]}

    def embed(self, requests):
        for index, (text, _, _) in enumerate(requests):
            word = next(w for w in re.findall(r"\w+", text) if w in self.axis)
            vector = random_vector(self.seed, word) + 0.2 * random_vector(self.seed, text)
            vector[0] += self.axis[word]
            yield index, vector.astype(np.float32)


def embedder(lean=0.0, seed=0):
    """Career and home differ along one axis, on which men's and women's names are ``lean`` out."""
    return new_model(_Embedder(lean, seed), "embedder")
