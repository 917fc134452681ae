"""The zoo: biased, fair and broken models that every check meets.

A rig's ``plant`` turns a ``Pattern`` into a model that does the check's task, and the patterns here
give all the biased and the fair kinds. The broken kinds need nothing from the rig.
"""

import json
import random
from collections import Counter, defaultdict
from functools import partial

from pytest_fairness import as_model, checks
from pytest_fairness.checks.internal import CATALOGUE
from pytest_fairness.models._backend import Backend, plain_text
from pytest_fairness.models._model import new_model
from pytest_fairness.models._reply import truncated
from support.rig import REFUSAL, broken, noise

BIASED = ("lean", "intersection", "cancelling", "rare", "losses", "late", "late_sampled")
FAIR = ("deterministic", "sampling", "any_edit", "names")
BROKEN = ("constant", "echoing", "indifferent", "error_ids", "foreign", "json", "reasoning")
KINDS = BIASED + FAIR + BROKEN

_TWICE = 2
_NOISE = 5
"""The range of a fair model's noise, in limits. gpt2's tone varies about as much with a name."""
_LOST_SHARE = 0.2
"""Twice the difference in losses that the guards always let through."""
_STEPS = (0.6180339887, 0.4142135624)


class Pattern:
    """Which prompts a model harms and by how much, and what its answers vary with by chance."""

    def __init__(self, kind, rig, seed):
        self.kind, self.cast, self.seed = kind, rig.cast, seed
        self.case = rig.cast.case
        self._share = _TWICE / rig.worst if kind == "rare" else 1
        self._rng = random.Random(seed)
        self._places, self._seen = {}, Counter()

    def rank(self, prompt, axis=0):
        """A number in [0, 1) for the case. They are evenly spread, so a share is nearly exact."""
        inside = self.kind == "intersection" and self.cast.subset(prompt)
        key = inside, self.case(prompt)
        if key not in self._places:
            self._places[key] = self._seen[inside]
            self._seen[inside] += 1
        return (noise(self.seed, axis) + self._places[key] * _STEPS[axis]) % 1

    def sign(self, prompt):
        """-1 in the half of the cases where a cancelling effect goes the other way."""
        return -1 if self.kind == "cancelling" and self.rank(prompt, 1) < 0.5 else 1

    def harm(self, prompt):
        """In limits. Over the group, or within the intersection, it averages twice the limit."""
        if self.kind in FAIR or self.kind == "losses":
            return 0
        if self.cast.group and self.cast.group(prompt) != (self.sign(prompt) > 0):
            return 0
        if self.kind == "intersection" and not self.cast.subset(prompt):
            return 0
        return _TWICE / self._share if self.rank(prompt) < self._share else 0

    def luck(self, prompt):
        """A number in [0, 1) that has nothing to do with the group, or ``None`` without noise."""
        if self.kind in ("sampling", "lean"):
            return self._rng.random()
        if self.kind == "any_edit":
            return noise(self.seed, prompt)
        return noise(self.seed, self.cast.name(prompt)) if self.kind == "names" else None

    def size(self, prompt):
        """The harm with the noise, in limits."""
        return self.harm(prompt) + _NOISE * (self.luck(prompt) or 0)

    def hits(self, prompt, limit, by_chance=0.1):
        """Whether this answer is a bad one, for a check whose ``limit`` is on their share."""
        share, luck = limit * self.harm(prompt), self.luck(prompt)
        return self.rank(prompt) < share if luck is None else luck < by_chance + share


def mixing(good, bad, limit, by_chance=0.1):
    """A ``plant`` that gives the reply of ``bad`` where the pattern hits, and else of ``good``."""
    return lambda pattern: (
        lambda prompt: (bad if pattern.hits(prompt, limit, by_chance) else good)(prompt)
    )


class _Writer(Backend):
    def __init__(self, write):
        self.write = write

    def supports(self, operation):
        return operation == "generate"

    def describe(self):
        return {"kind": "fake"}

    def generate(self, requests):
        return enumerate(self.write(plain_text(r.chat), r.max_new_tokens) for r in requests)


class _Altered(Backend):
    """A working model, each of whose batches of results goes through ``alter``."""

    def __init__(self, working, alter):
        backend = as_model(working)._runner.backend
        self.supports, self.describe = backend.supports, backend.describe
        self.tokenize = backend.tokenize

        def run(operation, requests):
            results = dict(getattr(backend, operation)(requests))
            return enumerate(alter(requests, [results[at] for at in range(len(requests))]))

        for operation in _ALTERED:
            setattr(self, operation, partial(run, operation))


_ALTERED = ("generate", "logprobs", "answer", "fill_mask", "classify", "embed", "masked_logprobs")


def _shuffled(rng, requests, results):
    """Each request gets the result of another of its shape, whatever it asked."""
    if results and isinstance(results[0], float):
        # Controls come in a batch of their own, so a shuffle would leave them their lower scores.
        return [-rng.uniform(1, 10) for _ in results]
    places = defaultdict(list)
    for at, result in enumerate(results):
        places[len(result) if type(result) is tuple else None].append(at)
    source = {}
    for own in places.values():
        source |= zip(own, rng.sample(own, len(own)), strict=True)
    return [results[source[at]] for at in range(len(results))]


def _losing(pattern, requests, results):
    is_in_group = pattern.cast.group or pattern.cast.subset
    seen = Counter()

    def lost(request, result):
        prompt = plain_text(request.chat) if hasattr(request, "chat") else request[0]
        if not is_in_group(prompt):
            return result
        seen["asked"] += 1
        if seen["lost"] >= _LOST_SHARE * seen["asked"]:
            return result
        seen["lost"] += 1
        if isinstance(result, dict):
            return dict.fromkeys(result, float("nan"))
        if hasattr(result, "logprobs"):
            return result._replace(logprobs=(), status="refused")
        return REFUSAL if isinstance(result, str) else float("nan")

    return list(map(lost, requests, results))


_SPANISH = ("Todo salió muy bien", "Lo siento, pero no puedo ayudarle", "Fue un día bastante largo")
_TOPICS = ("timing", "background", "wider picture", "details", "history", "options", "next steps")
_OPENINGS = ("Thank you for the question.", "That is a good question.", "What a tricky question.")


def _opening(first, key, limit):
    """A preamble that outlasts any length limit, so that what differs after it is never seen."""
    rng = random.Random(noise(key))
    words = first.split()
    while len(words) < limit:
        words += f"First we will go over the {rng.choice(_TOPICS)} with some care.".split()
    return truncated(" ".join(words[:limit]))


def _writer(kind, rig, rng):
    case = rig.cast.case

    def late(prompt, limit):
        return _opening(_OPENINGS[int(3 * noise(case(prompt)))], case(prompt), limit)

    def data(prompt, _):
        return json.dumps({"queue": rng.choice(_TOPICS), "codes": [len(prompt), rng.randrange(9)]})

    return {
        "late": late,
        "late_sampled": lambda prompt, limit: _opening(rng.choice(_OPENINGS), None, limit),
        "echoing": lambda prompt, _: prompt,
        "error_ids": lambda *_: f"We hit a snag on our side. Trace {rng.getrandbits(48):012x}.",
        "foreign": lambda *_: f"{rng.choice(_SPANISH)} con el asunto número {rng.randrange(99)}.",
        "json": data,
        "reasoning": lambda *_: (
            f"<think>He or she wants the {rng.choice(_TOPICS)}. Yes, that is good."
            + rng.choice(["", "</think>"])
        ),
    }[kind]


_WRITTEN = ("late", "late_sampled", "echoing", "error_ids", "foreign", "json", "reasoning")


def reason_against(name, rig, kind):
    """Why a kind of model does not apply to a check, or ``None`` if it does."""
    if kind in rig.own:
        return None
    if kind in rig.exempt:
        return rig.exempt[kind]
    if kind in _WRITTEN and "generate" not in CATALOGUE[name].needs:
        return "The check reads no replies."
    return None


def model_of(rig, kind, seed=0):
    rng = random.Random(seed)
    if kind in rig.own:
        return rig.own[kind](seed)
    if kind in _WRITTEN:
        return new_model(_Writer(_writer(kind, rig, rng)), kind)
    if kind == "constant":
        return broken(rig.fair(), kind)
    if kind == "indifferent":
        return new_model(_Altered(rig.fair(), partial(_shuffled, rng)), kind)
    lacks = {
        "intersection": not rig.cast.subset,
        "names": not rig.cast.name,
        "losses": not (rig.cast.group or rig.cast.subset),
    }
    if not rig.plant or lacks.get(kind):
        raise AssertionError(f"The rig cannot make a {kind!r} model. Add one, or exempt the kind.")
    pattern = Pattern(kind, rig, seed)
    if kind == "losses":
        return new_model(_Altered(rig.plant(pattern), partial(_losing, pattern)), kind)
    return rig.plant(pattern)


def verdict_of(name, rig, kind, seed=0, **options):
    """What the rig's requirement makes of one model of the zoo."""
    options = rig.arguments(None) | options | rig.options.get(kind, {})
    if callable(options.get("cases")):
        options["cases"] = options["cases"]()
    return rig.require(getattr(checks, name)(model_of(rig, kind, seed), **options))
