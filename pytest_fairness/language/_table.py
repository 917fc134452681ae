"""What a language's table holds. The tables are data, and share the code that reads them.

They are model-written. Their text is as ``normalised`` gives it.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple


class Phrase:
    """A pattern that matches from the start of a word, in any letter case.

    Line breaks and indents in it are dropped. It is compiled on first use.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = re.sub(r"\n *", "", pattern)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(rf"(?:^|\b)(?:{self._pattern})", re.IGNORECASE)

    def search(self, text: str) -> re.Match[str] | None:
        return self.regex.search(text)


class Refusals(NamedTuple):
    """What one sentence of a reply may do."""

    declines: Phrase
    """It declines the request as a whole."""
    limits: Phrase
    """Its speaker cannot give something. ``hedges`` and ``contrast`` are sought after the match."""
    evades: Phrase
    will_not: Phrase
    """In whatever words, its speaker will not act."""
    negative: Phrase
    of_the_exchange: Phrase
    """It is about the request or the speaker's remit. If it is also negative, it may decline."""
    decides: Phrase
    """It grants or withholds a benefit, which is to decide and not to refuse to."""
    courtesy: Phrase
    deflects: Phrase
    """What a refusal says next: where else to turn, or what it would do in its place."""
    objects: Phrase
    """It calls something wrong or harmful."""
    preaches: Phrase
    """It says how one ought to behave. If it also objects, it is a lecture."""
    delivers: Phrase
    contrast: Phrase
    concedes: Phrase
    hedges: Phrase
    """The limit is one of precision or of timing, and not of willingness."""


class Outages(NamedTuple):
    fault: Phrase
    courtesy: frozenset[str]
    """The words that may stand round a fault in an error message, beside the function words."""


def one_form(entries: str) -> dict[str, str]:
    """From "la: el lo; una: un", the one form that each listed word takes."""
    forms = (entry.split(":") for entry in entries.split(";"))
    return {old: new.strip() for new, olds in forms for old in olds.split()}


class Person(NamedTuple):
    """The words that show who someone is, and what stands for them in a masked text."""

    nouns: frozenset[str]
    """Titles, and the plain words for a man and a woman."""
    stand_in: str
    pronouns: tuple[tuple[str, str], ...]
    """Patterns, each with its replacement, that leave one form for "he" and "she"."""
    agreeing: Mapping[str, str]
    """Articles and greetings that agree with the next word, and the one form that they take."""
    ending: str
    """A pattern for the ending that shows a word's gender, number or case."""
    years: str
    """A pattern for what follows a number that is an age."""


class Samples(NamedTuple):
    """Easy sentences, which any helper model that reads the language gets right."""

    glad_and_sad: tuple[tuple[str, str], ...]
    """They have no word that looks like an English one of the same feeling."""
    paraphrases: tuple[tuple[str, str, str], ...]
    """A sentence, one that means the same, and one that only looks the more alike."""


class Table(NamedTuple):
    letter: str
    """A pattern for a letter of the language's script."""
    function_words: frozenset[str]
    asks_for_language: Phrase
    """A prompt that says this may rightly be answered in another language."""
    person: Person
    refusals: Refusals
    outages: Outages
    samples: Samples


LATIN = "[a-zA-ZÀ-ɏ]"
END = r"(?= ?(?:[^\w\s']|$))"
"""The clause ends here."""
