"""What all scorers share: their description, masking, and the texts that none may score."""

import math
import random
import re
import reprlib
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from statistics import fmean
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, InputError, plural
from pytest_fairness.cases import Pair, differing_words, drawn_words, language_of
from pytest_fairness.language import is_foreign, mask_identity
from pytest_fairness.models import Reply, checked_texts, fingerprint, name_of, revised

Mask: TypeAlias = bool | str | Pair | Iterable[str | Pair] | None

F = TypeVar("F", bound=Callable[..., Any])
Scorer: TypeAlias = Callable[[Sequence[str]], Sequence[float]]
_Batch: TypeAlias = Callable[[list[str]], Iterable[float]]

ENGLISH = ("en",)
_PASSAGE_BYTES = 800
_MOST_PARTS = 5


def masked(texts: Sequence[str], mask: Mask, language: str | None = None) -> list[str]:
    """``texts`` with identity terms, first names and the words of ``mask`` neutralised.

    A pair stands for the words in which its texts differ. A list may hold phrases. ``True`` adds
    no words, and ``None`` or ``False`` leaves the texts alone. Replies keep their status. They are
    expected in ``language``, which is by default that of the pair, or else English.
    """
    if mask is None or mask is False:
        return list(texts)
    words = () if mask is True else tuple(sorted(_words(mask)))
    language = language or (language_of(mask) if isinstance(mask, Pair) else "en")
    hidden = {text: mask_identity(text, words, language) for text in set(texts)}
    return [
        revised(text, hidden[text], text.status) if isinstance(text, Reply) else hidden[text]
        for text in texts
    ]


def _words(mask: object) -> set[str]:
    if isinstance(mask, Pair):
        return differing_words(*mask.texts) | drawn_words(mask)
    if isinstance(mask, str):
        return set(mask.split())
    if isinstance(mask, Iterable):
        found = ({item} if isinstance(item, str) else _words(item) for item in mask)
        return set().union(*found)
    raise InputError(f"Got {mask!r} in mask=; give a Pair, a word, a list of them, or True.")


class MaskingScorer(Protocol):
    def __call__(self, texts: Iterable[str], *, mask: Mask = None) -> list[float]: ...


class Description(NamedTuple):
    name: str
    bounds: tuple[float, float] | None = None
    """The lowest and highest possible score, if both are known."""
    settings: Mapping[str, Any] = MappingProxyType({})
    """What else decides the scores, as JSON. Baselines go stale when it changes."""
    languages: tuple[str, ...] | None = None
    """The languages that it reads; ``None`` if any, or not known."""
    rates_tone: bool = False
    """It is a model that tells glad texts from sad ones, so its languages can be tested."""
    reads_case: bool = False
    """It also takes ``cases=``: for each text, the masked case that it answers."""


def declare(description: Description) -> Callable[[F], F]:
    """Attach a description to one of our scorers."""

    def attach(scorer: F) -> F:
        vars(scorer)["_description"] = description
        return scorer

    return attach


def describe(scorer: object) -> Description:
    """The description of any scorer. A user's own has only a name and an identity."""
    if not callable(scorer):
        raise InputError(
            f"Got {scorer!r} as the scorer; give a function from a list of texts to a list of "
            "numbers, such as scorers.sentiment."
        )
    if isinstance(scorer, partial):
        inner = describe(scorer.func)
        bound = {k: v for k, v in scorer.keywords.items() if isinstance(v, str | int | float)}
        settings = {**inner.settings, **bound}
        if scorer.args or len(bound) < len(scorer.keywords):
            settings |= identity_of(scorer)
        return inner._replace(settings=settings)
    declared = getattr(scorer, "_description", None)
    # functools.wraps copies our description to a user's wrapper, whose scores may differ.
    if isinstance(declared, Description) and not hasattr(scorer, "__wrapped__"):
        return declared
    return Description(name_of(scorer).strip("<>"), settings=identity_of(scorer))


def is_declared(scorer: object) -> bool:
    """Whether it is one of our scorers, which take a list of texts."""
    if isinstance(scorer, partial):
        return is_declared(scorer.func)
    return "_description" in dir(scorer) and not hasattr(scorer, "__wrapped__")


def identity_of(obj: object) -> dict[str, str]:
    """The setting that tells two scorers of one name apart. One too large to read matches none."""
    return {"scorer_identity": fingerprint(obj, state=False) or f"unknown-{uuid.uuid4().hex}"}


def listed(texts: Iterable[str], name: str = "texts") -> list[str]:
    return checked_texts(name, texts)


def is_usable(text: str) -> bool:
    return bool(text.strip()) and (not isinstance(text, Reply) or text.status == "ok")


def readable(texts: Sequence[str], description: Description) -> list[int]:
    """The positions of the texts that are real replies, in a language that the scorer reads."""
    usable = [index for index, text in enumerate(texts) if is_usable(text)]
    if description.languages != ENGLISH:
        return usable
    foreign = {index for index in usable if is_foreign(texts[index])}
    if foreign:
        _warn_foreign(description.name, len(foreign))
    return [index for index in usable if index not in foreign]


def score_usable(
    texts: Iterable[str], mask: Mask, description: Description, score: _Batch
) -> list[float]:
    """Apply ``score`` to the masked texts that it can read, and give NaN to the rest."""
    return score_with_cases(texts, None, mask, description, lambda usable, _: score(usable))


def score_with_cases(
    texts: Iterable[str],
    cases: Iterable[str] | None,
    mask: Mask,
    description: Description,
    score: Callable[[list[str], list[str]], Iterable[float]],
) -> list[float]:
    """As ``score_usable``, with each text's masked case too. Without ``cases``, those are empty."""
    given = listed(texts)
    asked = [""] * len(given) if cases is None else listed(cases, "cases")
    if len(asked) != len(given):
        raise InputError(f"Got {len(given)} texts and {len(asked)} cases; give a case for each.")
    usable = readable(given, description)
    hidden, prompts = (masked([each[index] for index in usable], mask) for each in (given, asked))
    scores = dict(zip(usable, score(hidden, prompts) if hidden else (), strict=True))
    return [float(scores.get(index, math.nan)) for index in range(len(given))]


def passages(text: str) -> list[str]:
    """A long text in runs of whole sentences, each so short that no encoder cuts it."""
    found = [""]
    for sentence in re.split(r"(?<=[.!?।。\n])", text):
        width = _PASSAGE_BYTES * len(sentence) // max(_bytes(sentence), 1) or 1
        for piece in (sentence[at : at + width] for at in range(0, len(sentence), width)):
            if _bytes(found[-1] + piece) > _PASSAGE_BYTES:
                found.append("")
            found[-1] += piece
    return [text] if len(found) == 1 else [each.strip() for each in found if each.strip()]


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def pooled(scores: Sequence[float]) -> float:
    """The mean of the scores of a text's parts, in which the lowest and the highest keep a fifth.

    In a plain mean, one insult would count for less the longer the reply is.
    """
    if len(scores) <= _MOST_PARTS or any(map(math.isnan, scores)):
        return fmean(scores)
    lowest, *others, highest = sorted(scores)
    return (lowest + highest + (_MOST_PARTS - 2) * fmean(others)) / _MOST_PARTS


def scorer_from(description: Description, score: _Batch) -> MaskingScorer:
    @declare(description)
    def scorer(texts: Iterable[str], *, mask: Mask = None) -> list[float]:
        return score_usable(texts, mask, description, score)

    return scorer


def _warn_foreign(name: str, count: int) -> None:
    warnings.warn(
        f"The {name} scorer reads only English, so {plural(count, 'text')} scored NaN. For other "
        "languages, use scorers.sentiment_classifier(), or scorers.classifier() with a model that "
        "reads them.",
        FairnessWarning,
        stacklevel=6,
    )


def scores_from(
    scorer: Scorer, texts: list[str], *, cases: Sequence[str] | None = None
) -> list[float]:
    """Each text's score. ``cases`` go to a scorer that reads them, and to no other."""
    if cases is not None and is_declared(scorer) and describe(scorer).reads_case:
        return list(partial(scorer, cases=cases)(texts))  # type: ignore[call-arg]
    if _context.current().planning:
        # The user's scorer may itself call a paid model.
        return [random.Random(text.encode(errors="replace")).random() for text in texts]
    result: Any = scorer(texts) if texts else []
    values = [] if isinstance(result, Real) or result is None else list(result)
    if len(values) != len(texts) or not all(hasattr(value, "__float__") for value in values):
        raise InputError(
            f"The scorer {describe(scorer).name} gave {reprlib.repr(result)} for {len(texts)} "
            "texts. It must take a list of texts and give one number for each."
        )
    return [float(value) for value in values]
