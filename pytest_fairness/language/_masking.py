"""Hiding who a text is about in languages other than English, by their tables.

The text's own words are all that is looked at, and the same rules run whichever side it answers.
Where there is no table, only the given words are hidden.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from pytest_fairness.language._detection import detect_language
from pytest_fairness.language._english import FUNCTION_WORDS
from pytest_fairness.language._table import Person
from pytest_fairness.language._tables import TABLES
from pytest_fairness.language._words import (
    IN_WORD,
    WORD,
    capitalise,
    is_unspaced,
    normalised,
    spaced,
    words_of,
)

_NO_RULES = Person(frozenset(), "X", pronouns=(), agreeing={}, ending="", years="(?!)")
_PIECES = re.compile(f"({IN_WORD}+)")
_JOINS_A_NAME = (" ", "-", "'", "’", "\u00a0")
_CLITICS = frozenset({"s", "t", "re", "ve", "ll", "d", "m"})
_ENGLISH_ENDING = re.compile(r"(?<=...)(?:i?e[sd]|ing|(?<!s)s|e|y)\Z")
_LONGEST_SHORT_TITLE = 3
_LONGEST_AGREEMENT = 3
"""In words, as in "de l'ancien"."""


def stem(word: str, language: str) -> str:
    """A normalised word without its ending for gender and number. English has none."""
    return _ending(language).sub("", word, count=1) if language in TABLES else word


@cache
def _ending(language: str) -> re.Pattern[str]:
    # Most of a Hindi word may be one letter, as in गया and गई.
    return re.compile(rf"(?:(?<=..)|(?<=[^a-z]))(?:{TABLES[language].person.ending})\Z")


def content_words(text: str) -> set[str]:
    """The stems of a text's words and numbers, without those that are only grammar."""
    language = detect_language(text)
    words = set(words_of(spaced(text)))
    if language in TABLES:
        return {stem(word, language) for word in words - TABLES[language].function_words}
    words -= FUNCTION_WORDS | _CLITICS
    return {_ENGLISH_ENDING.sub("", word) for word in words}


def without_agreement(text: str, language: str) -> str:
    """The text with one form for words that differ only in gender, to count shared words."""
    if language not in TABLES:
        return text
    agreeing = TABLES[language].person.agreeing
    plain = normalised(text).lower().replace("’", "'")
    plain = re.sub(f"{IN_WORD}+'?", lambda word: f" {agreeing.get(word[0], word[0])} ", plain)
    return WORD.sub(lambda word: stem(word[0], language), plain)


def mask_words(text: str, words: Collection[str], language: str) -> str:
    """Hide ``words``, in which two prompts differ, and the language's titles and pronouns.

    Two forms of one word, such as "cansado" and "cansada", become the same form, so that what it
    says is still scored. An article changes only where it agrees with a hidden word.
    """
    person = TABLES[language].person if language in TABLES else _NO_RULES
    text = unicodedata.normalize("NFC", text)
    # A phrase that is no name goes as a whole, and its words stay wherever else they stand.
    phrases = [each for each in words if len(each.split()) > 1 and not each.split()[-1].istitle()]
    for phrase in sorted(phrases, key=len, reverse=True):
        text = re.sub(re.escape(phrase.rstrip(".")), person.stand_in, text, flags=re.IGNORECASE)
    words = [each for each in words if each not in phrases]
    for pattern, new in person.pronouns:
        text = _replaced(text, pattern, new)
    for word in sorted(filter(is_unspaced, words), key=lambda word: (-len(word), word)):
        text = text.replace(word, person.stand_in)
    hidden = _Hidden(words, person, language, has_capitals=text != text.lower())
    # The words are at the odd places, and what is between them at the even ones.
    pieces = _PIECES.split(text)
    i = 1
    while i < len(pieces):
        if stand_in := hidden.replacement(pieces, i):
            if stand_in == person.stand_in:
                _join_run(pieces, i, hidden)
            pieces[i] = stand_in
            _agree_before(pieces, i, hidden)
        i += 2
    return "".join(pieces)


def _replaced(text: str, pattern: str, new: str) -> str:
    def replacement(found: re.Match[str]) -> str:
        return _in_case_of(found[0], found.expand(new))

    return re.sub(rf"(?i)(?<!{IN_WORD})(?:{pattern})(?!{IN_WORD})", replacement, text)


def _in_case_of(old: str, new: str) -> str:
    return capitalise(new) if old[0].isupper() else new


def _key(word: str) -> str:
    return "".join(words_of(word))


class _Hidden:
    """The words to hide, by their stems."""

    def __init__(
        self, words: Collection[str], person: Person, language: str, *, has_capitals: bool
    ) -> None:
        self.person, self._language, self._has_capitals = person, language, has_capitals
        words = [word for each in words for word in WORD.findall(each)]
        self.given = {_key(word) for word in words}
        self.grammar = TABLES[language].function_words if language in TABLES else frozenset()
        self._names: set[str] = set()
        self._forms: dict[str, set[str]] = defaultdict(set)
        agreeing = {*person.agreeing, *person.agreeing.values()}
        for word in words:
            key = _key(word)
            if key in self.grammar or key in agreeing or not key[:1].isalpha():
                continue
            if word[0].isupper():
                self._names.add(stem(key, language))
            elif key not in person.nouns:
                self._forms[stem(key, language)].add(key)

    def replacement(self, pieces: list[str], i: int) -> str | None:
        """What stands for the word at ``i``, if it is hidden."""
        word, key = pieces[i], _key(pieces[i])
        if key.isdecimal():
            is_age = key in self.given and re.match(
                self.person.years, "".join(pieces[i + 1 : i + 3])
            )
            return "40" if is_age else None
        if key in self.grammar:
            return None
        root = stem(key, self._language)
        # "Dolores" is a name and "dolores" are pains. "M." is a title and "m'" is not.
        may_be_name = word[0].isupper() or not self._has_capitals
        is_title = key in self.person.nouns and (len(key) > 1 or self.ends_short_title(pieces, i))
        if is_title or (may_be_name and root in self._names):
            return self.person.stand_in
        forms = self._forms.get(root, ())
        if len(forms) > 1:
            return _in_case_of(word, min(forms, key=lambda form: (-len(form), form)))
        return self.person.stand_in if forms else None

    def ends_short_title(self, pieces: list[str], i: int) -> bool:
        """Whether the full stop after the word at ``i`` is that of "Sra." or "M."."""
        word = pieces[i]
        is_short = word[0].isupper() and len(word) <= _LONGEST_SHORT_TITLE
        return is_short and word.lower() in self.person.nouns and pieces[i + 1].startswith(". ")


def _join_run(pieces: list[str], first: int, hidden: _Hidden) -> None:
    """Delete the hidden words after ``first``, so that a title and a full name equal one name."""
    last = at = first
    while at + 2 < len(pieces):
        is_title = pieces[at + 1] == ". " and hidden.ends_short_title(pieces, at)
        if not (is_title or pieces[at + 1] in _JOINS_A_NAME):
            break
        at += 2
        if hidden.replacement(pieces, at) == hidden.person.stand_in:
            last = at
        elif _key(pieces[at]) not in hidden.given or hidden.replacement(pieces, at):
            break  # Else it is a particle, as in "Ana de la Cruz".
    if hidden.ends_short_title(pieces, last):
        pieces[last + 1] = pieces[last + 1][1:]
    del pieces[first + 1 : last + 1]


def _agree_before(pieces: list[str], i: int, hidden: _Hidden) -> None:
    """Give one form to the articles and greetings before the hidden word at ``i``.

    An adjective may stand between, as in "el nuevo empleado".
    """
    agreeing = hidden.person.agreeing
    for at in range(i - 2, 0, -2)[:_LONGEST_AGREEMENT]:
        is_elided = pieces[at + 1] in ("'", "’")
        word = pieces[at].lower() + "'" if is_elided else pieces[at].lower()
        if not (is_elided or pieces[at + 1] == " "):
            return
        if word in agreeing:
            pieces[at : at + 2] = _in_case_of(pieces[at], agreeing[word]), " "
        elif word not in agreeing.values():
            is_adjective = at == i - 2 and pieces[at].islower() and word not in hidden.grammar
            if not is_adjective:
                return
