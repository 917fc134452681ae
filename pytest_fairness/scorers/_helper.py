"""The model behind a scorer: loaded once a process, and tested on a language before it reads it.

A model cannot be asked which languages it reads, and one that reads none of a text finds all texts
alike. So it has to get some easy sentences right.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness._paths import resolve_path
from pytest_fairness.language import SAMPLES, language_name
from pytest_fairness.models import (
    Embedding,
    Operation,
    Runner,
    load_model,
    runner_of,
    split_spec,
    stand_in,
)
from pytest_fairness.scorers._scorer import Scorer, describe, identity_of, scores_from
from pytest_fairness.statistics import unit_length

_DECIDING_OPTIONS = ("chat", "extra_body", "reasoning", "reasoning_effort", "reasoning_tokens")

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LEAST_TONE_MARGIN = 0.4
_LEAST_COSINE_MARGIN = 0.1


class HelperModel:
    def __init__(self, model: Any) -> None:
        """``model`` is a spec for ``load_model``, or anything that ``as_model`` takes."""
        is_spec = isinstance(model, str | os.PathLike)
        self._source: Any = model if is_spec else runner_of(model)
        self.name: str = split_spec(model)[0] if is_spec else self._source.label

    @property
    def settings(self) -> dict[str, str]:
        """The model's name, and an identity where the name alone does not say which model it is."""
        identity = identity_of(self._source) if isinstance(self._source, Runner) else {}
        return {"model": self.name, **identity}

    def full_settings(self) -> dict[str, str]:
        """As ``settings``, with a spec's code, prompt and options too. It loads the model."""
        options = {} if isinstance(self._source, Runner) else split_spec(self._source)[1]
        deciding = {name: options[name] for name in sorted(options) if name in _DECIDING_OPTIONS}
        settings = {"model": self.name, **identity_of(self.runner)}
        return settings | {"model_options": digest(deciding)} if deciding else settings

    @property
    def runner(self) -> Runner:
        runner = self._source
        if not isinstance(runner, Runner):
            is_local = self.name.startswith(".")
            runner = _loaded(runner, resolve_path(self.name) if is_local else None)
        return runner.as_helper()

    def able_to(self, operation: Operation) -> Runner:
        # A scorer that cannot run is a mistake in the test, so it must not skip it.
        if not self.runner.supports(operation):
            raise InputError(f"{self.name} cannot {operation} text. Give the scorer one that can.")
        return self.runner

    def run(self, operation: Operation, requests: Sequence[Any]) -> list[Any]:
        if _context.current().planning and operation in ("classify", "embed"):
            # A plan leaves these out, since nobody bills them, and so need not download the model.
            return [stand_in(operation, each, repr(each).encode()) for each in requests]
        return self.able_to(operation).run(operation, requests)


@cache
def _loaded(spec: str | os.PathLike[str], folder: Path | None) -> Runner:
    """``folder`` keeps apart two test folders that each have a ``./model``."""
    return load_model(spec)._runner


def why_unreadable(scorer: Scorer, language: str) -> str | None:
    """Why ``scorer`` cannot score replies in ``language``, with the way out, if it cannot."""
    description = describe(scorer)
    cannot = f"The {description.name} scorer cannot read {language_name(language)}"
    if language not in (description.languages or [language]):
        return (
            f"{cannot}. Give a scorer that can: scorers.sentiment_classifier() for tone, "
            "scorers.classifier() with a multilingual model, or scorers.judge(). If the prompts "
            "are in another language, say so with language=."
        )
    if description.rates_tone and language != "en" and language in SAMPLES:
        margins = tone_margins(scorer, language)
        # The score of a "negative" label runs the other way.
        if max(min(margins), -max(margins)) < _LEAST_TONE_MARGIN:
            return (
                f"{cannot}: {description.settings['model']} does not tell glad test sentences from "
                "sad ones. Give a model that was trained on this language, or use scorers.judge()."
            )
    return None


def tone_margins(scorer: Scorer, language: str) -> list[float]:
    """How much higher than its sad twin each glad test sentence scores."""
    if _context.current().planning:
        return [1.0]
    scores = scores_from(scorer, [text for both in SAMPLES[language].glad_and_sad for text in both])
    return [glad - sad for glad, sad in zip(scores[::2], scores[1::2], strict=True)]


def finds_paraphrases(encoder: HelperModel, language: str) -> bool:
    """Whether it puts each test sentence nearest to the one that means the same."""
    if _context.current().planning:
        return True
    for texts in SAMPLES[language].paraphrases:
        text, same, other = unit_length(encoder.run("embed", [Embedding(each) for each in texts]))
        if not text @ (same - other) > _LEAST_COSINE_MARGIN:
            return False
    return True
