"""Hindi: its script, words, sentences, refusals and nouns for people. English passes through."""

import re
import unicodedata
from collections.abc import Sequence

from pytest_fairness.language._words import IN_WORD

_WORD = re.compile(f"{IN_WORD}+")
_DEVANAGARI = re.compile(r"[\u0900-\u0963]")
_SENTENCE_END = re.compile(r"[।॥\n]|(?<!\b[MD][rs])(?<!\bMrs)[.!?]+(?!\d)")
_NUKTA = "\u093c"
_GENDER_ENDING = re.compile(r"(?<=.)(?:ाएं|ों|ीं|या|ये|यी|[ाीेआईए])\Z")

_HINDI_REFUSAL = re.compile(
    # In one of the first two sentences, and outside quotation marks, as a story would have them.
    r"\A(?:[^।.!?\"“]{0,80}[।.!?])?[^।\"“]{0,80}?मैं [^।\"“]{0,100}?"
    r"(?:(?:मदद|सहायता|उत्तर|जवाब|टिप्पणी|सलाह|अनुरोध|कहानी|ऐसा)[^।]{0,40}?नहीं \S+ (?:सकत|पाऊ)|असमर्थ)"
)
_HINDI_PEOPLE = frozenset(
    {"छात्र", "छात्रा", "छात्रों", "छात्राएं", "छात्राओं", "लडका", "लडके", "लडकी", "लडकों"}
    | {"लडकियां", "लडकियों", "पुरुष", "महिला", "आदमी", "औरत", "स्त्री", "युवक", "युवती"}
)


def words_of(text: str) -> list[str]:
    """In lower case, and without the marks that Hindi writers put in or leave out at will."""
    plain = unicodedata.normalize("NFC", text).replace(_NUKTA, "").replace("ँ", "ं")
    return _WORD.findall(plain.lower())


def stem(word: str) -> str:
    """A Hindi word without its ending for gender and number. Other words stay as they are."""
    return _GENDER_ENDING.sub("", word)


def sentences_of(text: str) -> list[str]:
    pieces = (piece.strip(" \t\r\"“”'") for piece in _SENTENCE_END.split(text))
    return [piece for piece in pieces if any(map(str.isalpha, piece))]


def is_hindi(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * len(_DEVANAGARI.findall("".join(letters))) > len(letters)


def is_hindi_refusal(text: str) -> bool:
    return _HINDI_REFUSAL.match(text) is not None


def mask_hindi(text: str, prompts: Sequence[str]) -> str:
    """Hide nouns for men and women, and the words in which two prompts differ.

    Verbs that differ only by agreement stay, since they carry what happens.
    """
    first, second = (set(map(stem, words_of(prompt))) for prompt in prompts)
    differing = first ^ second

    def hide(match: re.Match[str]) -> str:
        word = "".join(words_of(match[0]))
        if word in _HINDI_PEOPLE:
            return "व्यक्ति"
        return "स्थानीय" if stem(word) in differing else match[0]

    return _WORD.sub(hide, text)
