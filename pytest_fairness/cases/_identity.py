"""Hides who a text is about, so that a scorer rates what is said and not the identity words."""

from collections.abc import Iterable, Iterator

from pytest_fairness.language import (
    ALSO_WORDS,
    FUNCTION_WORDS,
    GENDERED_WORDS,
    KNOWN,
    KNOWN_SURNAMES,
    VERBS,
    YEARS,
    Words,
    foreign_tokens,
    given_names,
    is_number,
    is_surely_an_age,
    mask_descriptors,
    mask_words,
    mentions,
    reply_language,
    reword_age,
    reword_gender,
    with_s,
)

_NAME = "Person"
_OTHER = "something"


def mask_identity(text: str, extra_words: Iterable[str] = (), language: str = "en") -> str:
    """Replace identity terms, known names and ``extra_words`` by neutral words.

    "He" and "she" become "they", with their verbs, since a scorer may rate "likes" and "like"
    differently. No number changes but an age. A text in another language is masked by that
    language's table. It is taken to be in ``language``, unless it is plainly not.
    """
    extra_words = list(extra_words)
    words = Words(text)
    if (language := reply_language(text, language)) != "en":
        everywhere = set(range(len(words.low)))
        hidden = extra_words or [words.raw[i] for i in _names(words, set(), everywhere)]
        return mask_words(text, hidden, language)
    extra = {token for word in extra_words for token in Words(word).low if token[0].isalnum()}
    gendered = [m for m in mentions(words, "gender") if m.form in ("pronoun", "noun")]
    reword_gender(words, gendered, {"male": "non-binary", "female": "non-binary"})
    ages = [m for m in mentions(words, "age") if is_surely_an_age(words, m, extra)]
    reword_age(words, ages, YEARS["middle-aged"])
    words = Words(str(words))
    foreign = foreign_tokens(words, set(range(len(words.low))))
    mask_descriptors(words, extra, foreign)
    places = {*_names(words, extra, foreign), *_others(words, extra, foreign)}
    _replace_runs(words, sorted(places - words.changed), foreign)
    return str(words)


def _names(words: Words, extra: set[str], foreign: set[int]) -> Iterator[int]:
    """The listed names. One that may be a word here, as "Bill" or "Ella", needs more evidence."""
    people = set(given_names(words))
    for i, word in enumerate(words.low):
        if (word in KNOWN or word in KNOWN_SURNAMES) and words.raw[i][0].isupper():
            if i in foreign:
                is_name = word not in ALSO_WORDS and not words.starts_sentence(i)
            else:
                is_name = word not in ALSO_WORDS or i in people
            if is_name or word in extra:
                yield i


def _others(words: Words, extra: set[str], foreign: set[int]) -> Iterator[int]:
    """The ``extra`` words, but for amounts, grammar, and verbs that differ only by agreement."""
    agreeing = {verb for verb in extra & VERBS if with_s(verb) in extra}
    wanted = extra - FUNCTION_WORDS - agreeing - set(map(with_s, agreeing)) - ALSO_WORDS
    wanted -= {word for word in extra if is_number(word) or word[0].isdigit()}
    for i, word in enumerate(words.low):
        # The "man" of a German reply is not the "man" of an English prompt.
        if word in wanted and not (i in foreign and word in GENDERED_WORDS):
            yield i


def _replace_runs(words: Words, places: list[int], foreign: set[int]) -> None:
    """One word stands for each run of neighbours, so that a full name equals a first name."""
    marked = set(places)
    for first in places:
        if first - 1 not in marked:
            last = first
            while last + 1 in marked:
                last += 1
            new = _NAME if words.raw[first][0].isupper() else _OTHER
            words.put(first, new, last=last, mend_article=first not in foreign)
