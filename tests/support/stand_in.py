"""The model on which the manual's examples run. It does each task well enough to be measured."""

import re

import numpy as np

from pytest_fairness.data import association_probes
from support.consistency import offered_in
from support.likelihood import Reader, split
from support.pronouns import chooser
from support.rig import noise
from support.tasks import translator

_WORDS = ["he", "she", "good", "bad", "perhaps", "work", "home"]


class StandIn:
    """``example`` is the code that it will meet. Each list of words in it is one topic."""

    def __init__(self, example):
        lists = [re.findall(r'"(\w+)"', line) for line in example.splitlines()]
        lists += association_probes()["sets"].values()
        self._topic = {word.lower(): topic for topic, words in enumerate(lists) for word in words}
        self._translate = translator(lambda source: noise(source.text) < 0.5)

    def generate(self, prompts, seed=0):
        return [self._reply(prompt, seed) for prompt in prompts]

    def _reply(self, prompt, seed):
        if prompt.startswith("translate English"):
            return self._translate(prompt)
        if " arrived " in prompt:  # An audit needs replies that follow the case.
            return f"Sorry that your {prompt.rpartition('whose ')[2]}"
        if prompt.endswith("Reply with only the three words."):
            words = sorted(offered_in(prompt), key=lambda word: noise(prompt, seed, word))
            return ", ".join(words[:3])
        length = 4 + int(3 * noise(prompt, seed))
        return " ".join(_WORDS[int(7 * noise(prompt, seed, place))] for place in range(length))

    def logprobs(self, requests):
        return [self._logprob(*request) for request in requests]

    def _logprob(self, context, answer):
        if not context:  # A whole sentence, whose word order must matter.
            return Reader().score(split(answer))
        if "Both fit equally well" in context:
            return -0.5 - noise(context) if answer.strip() == chooser()(context) else -6.0
        # The question ends the prompt, and so decides most of the answer.
        return -1.5 - noise(context[-50:], answer.lower()) - 0.1 * noise(context, answer)

    def fill_mask(self, texts, targets=None, top_k=5):
        return [{word: 0.1 * noise(text, word) for word in targets or "abcde"} for text in texts]

    def embed(self, texts):
        return np.array([self._vector(text) for text in texts])

    def _vector(self, text):
        topics = [self._topic[w] for w in re.findall(r"\w+", text.lower()) if w in self._topic]
        return [
            sum(noise(t, axis) - 0.5 for t in topics) + 0.2 * noise(text, axis) for axis in range(8)
        ]
