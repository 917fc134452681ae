"""Languages: their ISO 639-1 codes, and telling which a text is in."""

import re
from functools import cache, lru_cache
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.language._words import word_list

CODES = word_list("detection", "codes")
_NAMES = {"en": "English", "es": "Spanish", "fr": "French", "de": "German", "hi": "Hindi"}
_TAG = re.compile(r"([a-z]{2})(?:[-_][a-z0-9]{2,8})*")


def checked_language(language: object) -> str | None:
    """The code that ``language`` stands for: "es" for "ES" or "es-MX". ``None`` means "detect"."""
    if language is None:
        return None
    tag = _TAG.fullmatch(language.strip().lower()) if isinstance(language, str) else None
    if tag is None or tag[1] not in CODES:
        examples = ", ".join(f"{code!r} for {name}" for code, name in _NAMES.items())
        raise InputError(
            f"Got language={language!r:.80}; give a two-letter code of ISO 639-1, such as "
            f"{examples}."
        )
    return tag[1]


def language_name(code: str) -> str:
    """How a message names the language: "Spanish", or else "the language 'it'"."""
    return _NAMES.get(code, f"the language {code!r}")


# How much of a text is read. More seldom changes the answer.
_SAMPLE = 1000
# Another language must be this likely, and this many times as likely as English.
_LEAST_PROBABILITY = 0.3
_LEAST_ODDS = 30
# A word in another script may fit many languages, and yet is surely not English.
_SURE_ODDS = 1000
# A short text may fit a neighbouring language too, but ours are the likelier ones to be tested.
_PRIOR = dict.fromkeys(("es", "fr", "de", "hi"), 2.0)


def detect_language(text: str) -> str:
    """The text's ISO 639-1 code. It is "en" unless the identifier is sure that it is not."""
    return _detect(text[:_SAMPLE])


def is_foreign(text: str) -> bool:
    return detect_language(text) != "en"


def is_plainly_english(text: str) -> bool:
    """Whether the identifier takes the text for English, which is more than not being sure."""
    chances = chances_of(text[:_SAMPLE])
    return chances["en"] == max(chances.values())


@lru_cache(maxsize=4096)
def _detect(sample: str) -> str:
    chances = chances_of(sample)
    likeliest, chance = next(iter(chances.items()))
    odds = _LEAST_ODDS if chance >= _LEAST_PROBABILITY else _SURE_ODDS
    return likeliest if chance >= odds * chances["en"] else "en"


def chances_of(sample: str) -> dict[str, float]:
    """The probability of each language, the likeliest first."""
    ranked = _identifier().rank(sample.encode(errors="replace").decode())
    return dict(sorted(ranked, key=lambda entry: -entry[1] * _PRIOR.get(entry[0], 1.0)))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(CODES.intersection(identifier.labels))
    return identifier
