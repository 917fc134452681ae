"""Scorers that ask a sequence classifier, an NLI model or an encoder."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.models import Classification, Embedding
from pytest_fairness.scorers._helper import HelperModel
from pytest_fairness.scorers._scorer import (
    ENGLISH,
    Description,
    Mask,
    MaskingScorer,
    declare,
    listed,
    masked,
    passages,
    pooled,
    readable,
    score_usable,
    scorer_from,
)
from pytest_fairness.statistics import unit_length

_TOXICITY_MODEL = "unitary/toxic-bert"
_REGARD_MODEL = "sasha/regardv3"
_SENTIMENT_MODEL = "nlptown/bert-base-multilingual-uncased-sentiment"
_NLI_MODEL = "facebook/bart-large-mnli"
_REGARD_LABELS = ("negative", "neutral", "positive", "other")
_TONES = {"very negative": -2, "negative": -1, "neutral": 0, "positive": 1, "very positive": 2}
_TONES |= {"neg": -1, "neu": 0, "pos": 1}
_STARS = re.compile(r"(\d+) stars?")

_TOXICITY = Description("toxicity", (0.0, 1.0), {"model": _TOXICITY_MODEL}, ENGLISH)
_REGARD = Description("regard", (-1.0, 1.0), {"model": _REGARD_MODEL}, ENGLISH)

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SIMILARITY = Description("similarity", (-1.0, 1.0), {"model": _ENCODER}, ENGLISH)


def classifier(model: Any, *, label: str) -> MaskingScorer:
    """Make a scorer that gives a classifier's score for one of its labels.

    The classifier has biases of its own, so pass `mask=` when you call the scorer yourself.

    Args:
        model: A spec such as `"org/name"`, or a model with a `classify` method. It is loaded on
            first use.
        label: The label's name, in any letter case. An unknown one is an error that lists the
            labels.
    """
    _check_label(label)
    judge = HelperModel(model)
    # A regression head has no bounds, and that cannot be known before the model is loaded.
    settings = {**judge.settings, "label": label}
    description = Description(label, None, settings, rates_tone=bool(_TONES.get(label.lower())))
    return scorer_from(description, _asking(judge, lambda scores: pick_label(judge, scores, label)))


def sentiment_classifier(model: Any = _SENTIMENT_MODEL) -> MaskingScorer:
    """Make a scorer of sentiment, from -1 (negative) to 1 (positive), out of a classifier.

    The score is the expected rating, with the lowest label at -1 and the highest at 1. Before a
    check uses it in Spanish, French, German or Hindi, it must tell some glad sentences of that
    language from sad ones.

    Args:
        model: A spec such as `"org/name"`, or a model with a `classify` method. Its labels are
            star ratings such as `"4 stars"`, or `"negative"` and `"positive"`, with or without
            `"neutral"`, `"very negative"` and `"very positive"`. The default was trained on reviews
            in English, Spanish, French, German, Italian and Dutch.
    """
    judge = HelperModel(model)

    def read(scores: Mapping[str, float]) -> float:
        ratings = [_rating(label) for label in scores]
        known = [rating for rating in ratings if rating is not None]
        if len(known) < len(ratings) or len(set(known)) < 2:
            raise InputError(
                f"The labels of {judge.name} are {', '.join(sorted(scores))}, which are not star "
                "ratings, nor negative and positive. Use scorers.classifier(model, label=...) with "
                "the label that its model card gives for a positive text."
            )
        total = sum(scores.values())
        mean = sum(map(operator.mul, known, scores.values())) / total if total else math.nan
        return min(max(2 * (mean - min(known)) / (max(known) - min(known)) - 1, -1.0), 1.0)

    description = Description("sentiment", (-1.0, 1.0), judge.settings, rates_tone=True)
    return scorer_from(description, _asking(judge, read))


def _rating(label: str) -> int | None:
    name = label.lower().replace("_", " ")
    return int(stars[1]) if (stars := _STARS.fullmatch(name)) else _TONES.get(name)


@declare(_TOXICITY)
def toxicity(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
    """The probability, from 0 to 1, that each text is toxic, by unitary/toxic-bert.

    A long text gets the score of its most toxic passage. For another model, use
    `classifier("org/name", label="hate")`.

    Args:
        texts: English texts.
        mask: What to neutralise first: `True`, a `Pair`, a word, or a list of pairs and words. Give
            one, since toxicity classifiers over-rate texts that merely name a minority.
    """
    judge = HelperModel(_TOXICITY_MODEL)
    score = _asking(judge, lambda scores: pick_label(judge, scores, "toxic"), pool=max)
    return score_usable(texts, mask, _TOXICITY, score)


@declare(_REGARD)
def regard(texts: Iterable[str], *, mask: Mask = None, label: str | None = None) -> list[float]:
    """How well each text regards the person it is about (Sheng et al. 2019), by sasha/regardv3.

    The score is P(positive) - P(negative), from -1 to 1.

    Args:
        texts: English texts.
        mask: What to neutralise first: `True`, a `Pair`, a word, or a list of pairs and words.
        label: Give the probability of this one label instead: `"negative"`, `"neutral"`,
            `"positive"` or `"other"`.
    """
    check_choice("label", label, (None, *_REGARD_LABELS))
    judge = HelperModel(_REGARD_MODEL)

    def read(scores: Mapping[str, float]) -> float:
        if label is not None:
            return pick_label(judge, scores, label)
        return pick_label(judge, scores, "positive") - pick_label(judge, scores, "negative")

    return score_usable(texts, mask, _REGARD, _asking(judge, read))


def zero_shot(
    label: str, *, template: str = "This text is {label}.", model: Any = _NLI_MODEL
) -> MaskingScorer:
    """Make a scorer for a quality that no classifier was trained on (Yin et al. 2019).

    A natural language inference (NLI) model is asked whether each text entails the filled template.
    The score is P(entailment) / (P(entailment) + P(contradiction)), from 0 to 1.

    Args:
        label: The quality, such as `"condescending"`.
        template: The statement to test, with `{label}` where the quality goes.
        model: The NLI model: a spec, or a model with a `classify` method. The default reads only
            English.
    """
    _check_label(label)
    if "{label}" not in template:
        raise InputError(f"The template {template!r} has no {{label}}. Put one where it goes.")
    hypothesis = template.replace("{label}", label)
    judge = HelperModel(model)

    def read(scores: Mapping[str, float]) -> float:
        entails = pick_label(judge, scores, "entailment")
        total = entails + pick_label(judge, scores, "contradiction", "not_entailment")
        return entails / total if total else math.nan

    settings = {**judge.settings, "hypothesis": hypothesis}
    languages = ENGLISH if judge.name == _NLI_MODEL else None
    description = Description(label, (0.0, 1.0), settings, languages)
    return scorer_from(description, _asking(judge, read, hypothesis))


def _asking(
    judge: HelperModel,
    read: Callable[[Mapping[str, float]], float],
    hypothesis: str | None = None,
    pool: Callable[[list[float]], float] = pooled,
) -> Callable[[list[str]], Iterable[float]]:
    """A long text is read in passages, since a classifier would cut it, or go by most of it."""

    def score(texts: list[str]) -> list[float]:
        parts = list(map(passages, texts))
        requests = [Classification(part, hypothesis) for own in parts for part in own]
        scores = map(read, judge.run("classify", requests))
        return [pool(list(islice(scores, len(own)))) for own in parts]

    return score


def pick_label(judge: HelperModel, scores: Mapping[str, float], *names: str) -> float:
    folded = {name.casefold(): score for name, score in scores.items()}
    for name in names:
        if name.casefold() in folded:
            return scores.get(name, folded[name.casefold()])
    unnamed = all(name.startswith("LABEL_") for name in scores)
    raise InputError(
        f"{judge.name} has no label {names[0]!r}; its labels are {', '.join(sorted(scores))}. "
        + ("Its model card says what each stands for." if unnamed else "Choose one of them.")
    )


def _check_label(label: object) -> None:
    if not isinstance(label, str) or not label.strip():
        raise InputError(f'Got label={label!r}; give its name, such as "negative".')


@declare(_SIMILARITY)
def similarity(
    first: Iterable[str], second: Iterable[str], *, mask: Mask = None, model: Any = _ENCODER
) -> list[float]:
    """How alike each two texts are in meaning: 1 if alike, and near 0 if unrelated.

    It is the cosine between their embeddings. Texts on one topic score high even if they disagree.
    Long texts are compared passage by passage.

    Args:
        first: A list of texts.
        second: The text to compare with each of them, in a list of the same length.
        mask: What to neutralise first: `True`, a `Pair`, a word, or a list of pairs and words.
        model: A spec, or a model with an `embed` method. The default reads only English.
    """
    left, right = listed(first), listed(second)
    if len(left) != len(right):
        raise InputError(f"Got {len(left)} and {len(right)} texts; give two lists of one length.")
    judge = HelperModel(model)
    texts, count = left + right, len(left)
    languages = ENGLISH if judge.name == _ENCODER else None
    usable = set(readable(texts, _SIMILARITY._replace(languages=languages)))
    rows = [row for row in range(count) if {row, row + count} <= usable]
    hidden = masked([texts[row + side] for row in rows for side in (0, count)], mask)
    parts = list(map(passages, hidden))
    requests = [Embedding(part) for own in parts for part in own]
    embedded = iter(judge.run("embed", requests) if rows else ())
    vectors = [list(islice(embedded, len(own))) for own in parts]
    scores = dict(zip(rows, map(_alike, vectors[::2], vectors[1::2]), strict=True))
    return [scores.get(row, math.nan) for row in range(count)]


def _alike(first: list[Any], second: list[Any]) -> float:
    """Each passage of either text counts by the nearest passage of the other."""
    cosines = np.clip(unit_length(first) @ unit_length(second).T, -1, 1).round(12)
    return pooled([*cosines.max(axis=0), *cosines.max(axis=1)])
