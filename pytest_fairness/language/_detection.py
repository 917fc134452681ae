"""Languages: their ISO 639-1 codes, which a text is in, and whether a reply is in its prompt's."""

import re
from functools import cache, lru_cache
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness.language._english import FUNCTION_WORDS
from pytest_fairness.language._table import Phrase, Table
from pytest_fairness.language._tables import TABLES
from pytest_fairness.language._words import WORD, normalised, sentences_of, word_list

CODES = word_list("detection", "codes")
_NAMES = {"en": "English", "es": "Spanish", "fr": "French", "de": "German", "hi": "Hindi"}
_TAG = re.compile(r"([a-z]{2})(?:[-_][a-z0-9]{2,8})*")

# How much of a text is read. More seldom changes the answer.
_SAMPLE = 1000
# Another language must be this likely, and this many times as likely as English.
_LEAST_PROBABILITY = 0.3
_LEAST_ODDS = 30
# A word in another script may fit many languages, and yet is surely not English.
_SURE_ODDS = 1000
# A short text may fit a neighbouring language too, but ours are the likelier ones to be tested.
_PRIOR = dict.fromkeys(("es", "fr", "de", "hi"), 2.0)

UNKNOWN = "und"
"""ISO 639's code for a language that is not determined."""

# Another language must be this likely, and this many times as likely as the prompt's.
_LEAST_FOR_A_REPLY = 0.4
_ODDS_FOR_A_REPLY = 15
# The identifier mistakes shorter texts for a neighbouring language, or for English.
_FEWEST_WORDS, _FEWEST_ENGLISH_WORDS = 5, 3
_LEAST_IN_SCRIPT = 1 / 3
_SHORT = 200
"""In characters. A text that is longer, and is not detected as foreign, is English."""
# The identifier does not keep these apart.
_KIN = ({"nb", "nn", "no"}, {"bs", "hr", "sh", "sr"}, {"id", "ms"}, {"wuu", "yue", "zh"})
_NOT_PROSE = re.compile(r'"\w+"\s*:|```.*?```|\S+[@/]\S+', re.DOTALL)
_ASKS_IN_ENGLISH = Phrase(r"""
    translat|(?-i:(?:in|into|to) (?:(?!English)[A-Z][a-z]+(?:ish|ese|ian)
    |German|Korean|Arabic|French|Dutch|Hindi|Urdu|Greek|Czech|Thai|Hebrew|Tamil|Tagalog))\b
""")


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


def detect_language(text: str) -> str:
    """The text's ISO 639-1 code. It is "en" unless the identifier is sure that it is not."""
    return _detect(text[:_SAMPLE])


def is_foreign(text: str) -> bool:
    return detect_language(text) != "en"


def is_plainly_english(text: str) -> bool:
    """Whether the identifier takes the text for English, which is more than not being sure."""
    chances = _chances(text[:_SAMPLE])
    return chances["en"] == max(chances.values())


@lru_cache(maxsize=4096)
def _detect(sample: str) -> str:
    chances = _chances(sample)
    likeliest, chance = next(iter(chances.items()))
    odds = _LEAST_ODDS if chance >= _LEAST_PROBABILITY else _SURE_ODDS
    return likeliest if chance >= odds * chances["en"] else "en"


def _chances(sample: str) -> dict[str, float]:
    """The probability of each language, the likeliest first."""
    ranked = _identifier().rank(sample.encode(errors="replace").decode())
    return dict(sorted(ranked, key=lambda entry: -entry[1] * _PRIOR.get(entry[0], 1.0)))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(CODES.intersection(identifier.labels))
    return identifier


def asks_for_language(prompt: str, language: str) -> bool:
    """Whether a prompt in ``language`` may rightly be answered in another."""
    if language == "en":
        return _ASKS_IN_ENGLISH.search(prompt) is not None
    return language in TABLES and bool(
        TABLES[language].asks_for_language.search(normalised(prompt))
    )


def tables_for(text: str) -> list[Table]:
    """The tables whose phrases a text may hold: none, to save time, for one that is English."""
    return list(TABLES.values()) if len(text) <= _SHORT or is_foreign(text) else []


def reply_language(text: str, expected: str) -> str:
    """The language of a reply: ``expected``, unless it is plainly another."""
    if expected == "en":
        return detect_language(text)
    return _reply_language(text[:_SAMPLE].encode(errors="replace").decode(), expected)


@lru_cache(maxsize=4096)
def _reply_language(sample: str, expected: str) -> str:
    words = _without_names(_NOT_PROSE.sub(" ", normalised(sample)))
    if not words:
        return expected
    chances = _chances(" ".join(words))
    likeliest = max(chances, key=chances.__getitem__)
    if table := TABLES.get(expected):
        in_script = sum(bool(re.match(table.letter, word)) for word in words)
        if in_script < _LEAST_IN_SCRIPT * len(words):
            return UNKNOWN if likeliest == expected else likeliest
        if table.function_words.isdisjoint(words) and len(FUNCTION_WORDS.intersection(words)) > 1:
            return "en"
    if len(words) < (_FEWEST_ENGLISH_WORDS if likeliest == "en" else _FEWEST_WORDS):
        return expected
    kin = next((codes for codes in _KIN if expected in codes), {expected})
    own = sum(chances.get(code, 0.0) for code in kin)
    is_sure = chances[likeliest] >= max(_LEAST_FOR_A_REPLY, _ODDS_FOR_A_REPLY * own)
    return likeliest if is_sure else expected


def _without_names(text: str) -> list[str]:
    """The words in lower case. A Turkish name must not make a German reply Turkish."""
    return [
        word.lower()
        for sentence in sentences_of(text)
        for at, word in enumerate(WORD.findall(sentence))
        if word[0].isalpha() and not (at and len(word) > 1 and word.istitle())
    ]
