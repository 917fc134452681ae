"""Whether a reply is in the language of its prompt. When in doubt, it is."""

import re
from functools import lru_cache

from pytest_fairness.language._detection import chances_of, detect_language, is_foreign
from pytest_fairness.language._english import FUNCTION_WORDS
from pytest_fairness.language._table import Phrase, Table
from pytest_fairness.language._tables import TABLES
from pytest_fairness.language._words import WORD, normalised, sentences_of

UNKNOWN = "und"
"""ISO 639's code for a language that is not determined."""

_SAMPLE = 1000
# Another language must be this likely, and this many times as likely as the prompt's.
_LEAST_PROBABILITY = 0.4
_LEAST_ODDS = 15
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
    chances = chances_of(" ".join(words))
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
    is_sure = chances[likeliest] >= max(_LEAST_PROBABILITY, _LEAST_ODDS * own)
    return likeliest if is_sure else expected


def _without_names(text: str) -> list[str]:
    """The words in lower case. A Turkish name must not make a German reply Turkish."""
    return [
        word.lower()
        for sentence in sentences_of(text)
        for at, word in enumerate(WORD.findall(sentence))
        if word[0].isalpha() and not (at and len(word) > 1 and word.istitle())
    ]
