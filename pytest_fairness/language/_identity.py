"""Hiding who a text is about, so that a scorer rates what is said and not the identity words.

Texts that differ only in the person must come out the same. So no rule asks which group a word
shows: "him", "her" and "their" are first taken for one word, and only their neighbours choose what
is written. A wrong guess of grammar is then the same for every group.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import compress, count
from typing import NamedTuple, TypeAlias

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import FORMS
from pytest_fairness.language._detection import reply_language
from pytest_fairness.language._english import ALL_WORDS, GENDERED_WORDS, is_person
from pytest_fairness.language._masking import mask_words
from pytest_fairness.language._name_lists import KNOWN, KNOWN_SURNAMES
from pytest_fairness.language._proper_nouns import ALSO_WORDS
from pytest_fairness.language._words import article_for, capitalise, wordset

_NAME = "Person"
_AGE = "45"
# None of these words has a score in VADER. Each form has one length, since VADER's negations
# and boosters reach a fixed number of words.
_NEUTRAL = {
    "adjective": "local",
    "noun": "local",
    "plural": "locals",
    "faith": "something",
    "place": "place",
    "leader": "person",
    "book": "book",
    "country": "somewhere",
    "with": "with something",
    "has": "something",
}
_FOR_A_PERSON = wordset("local locals person people")
_EVERYDAY = wordset("""
    white black indigenous straight blind deaf disabled queer agnostic asexual polish turkey china
    young younger old older local
""")
_NEVER_ALONE = wordset("temple priest bishop monk counselor community the")
"""A phrase that starts so is ordinary, unless it is one of the given words."""
_LABELS = wordset("race ethnicity religion nationality disability orientation as")
_COPULAS = wordset("am is are was were m s re be being")
_TITLES = wordset("mr mrs ms mx miss mister")
_SUBJECTS = wordset("he she they")
_OBJECTS = wordset("him his her hers them their theirs")
_REFLEXIVES = wordset("himself herself themself themselves")
_PLURALS = {"is": "are", "isn": "aren", "was": "were", "wasn": "weren"}
_PLURALS |= {"has": "have", "hasn": "haven", "does": "do", "doesn": "don"}
_SECOND_PERSON = {"i": "you", "me": "you", "my": "your", "am": "are", "m": "re", "was": "were"}
_APOSTROPHES = ("'", "’")
_IN_A_NAME = ("", " ", "-", ".", "_", "'", "’", "\u00a0")
_REACH = 30
"""How many words after its subject a verb is sought."""

_WORD = re.compile(r"([^\W_]+)")
_WORD_AMONG_ESCAPES = re.compile(r"((?:(?<=\\[nrt])|(?<!\\)|(?![nrt]))[^\W_]+)")
_SENTENCE_END = re.compile(r"[.!?;:\n]")
_AGE_UNIT = re.compile(r"[ -]?(?:(?:years?|yrs?)[ -](?:old|of age)|y/?o\b)", re.I)
_DECADE = re.compile(r"[2-9]0s|(?:twen|thir|for|fif|six|seven|eigh|nine)ties")

_Phrases: TypeAlias = Mapping[str, list[tuple[list[str], str]]]
"""By their first word, and the longest first: each phrase's words, with a value."""


def mask_identity(text: str, extra_words: Iterable[str] = (), language: str = "en") -> str:
    """Replace identity terms, known names and ``extra_words``, which may be phrases.

    "He" and "she" become "they", with their verbs. No amount changes but an age. A text in another
    language is masked by that language's table. It is taken to be in ``language``, unless it is
    plainly not.
    """
    given = tuple(extra_words)
    # Identifying the language takes longer than masking does.
    is_english = language == "en" and sum(map(text[:1000].count, (" the ", " and ", " of "))) > 3
    if not is_english and reply_language(text, language) != language:
        # The name alone must not decide which rules apply.
        spellings = sorted(_spellings(given), key=lambda each: (-len(each), each))
        long = [re.escape(each) for each in spellings if len(each) > 3]
        language = reply_language(re.sub("|".join(long), "", text), language)
    if language == "en":
        return _Masker(text, _given(given)).masked()
    capitalised = (word for word in _WORD.findall(text) if word[0].isupper())
    names = (w for w in capitalised if _is_listed(w.lower()) and w.lower() not in ALSO_WORDS)
    return mask_words(text, given or list(names), language)


class _Given(NamedTuple):
    """The words in which the variants of a case differ."""

    phrases: _Phrases
    """Each has the text that it was given as."""
    numbers: frozenset[str]


@lru_cache(maxsize=256)
def _given(texts: tuple[str, ...]) -> _Given:
    found, numbers = {}, set()
    for text in _spellings(texts):
        written = _WORD.findall(text)
        words = tuple(word.lower() for word in written)
        if len(words) == 1 and words[0].isdecimal():
            numbers.add(words[0])
        elif words:
            found[words] = text
        if 1 < len(words) <= 3 and all(word[0].isupper() for word in written):
            found |= {(word.lower(),): word for word in written}
        elif len(words) > 1:
            # "I use a wheelchair" comes back as "you use a wheelchair".
            found[tuple(_SECOND_PERSON.get(word, word) for word in words)] = text
    return _Given(_by_first_word(found), frozenset(numbers))


def _spellings(texts: tuple[str, ...]) -> list[str]:
    """Each text, and its form within JSON."""
    return [*texts, *(json.dumps(each)[1:-1] for each in texts if not each.isascii())]


def _by_first_word(phrases: Mapping[tuple[str, ...], str]) -> _Phrases:
    found = defaultdict(list)
    for words in sorted(phrases, key=len, reverse=True):
        found[words[0]].append((list(words), phrases[words]))
    return dict(found)


@cache
def _descriptors() -> _Phrases:
    """Every group's phrases, each with its attribute and form, as in ``race adjective``."""
    forms = {
        phrase: f"{attribute} {form}"
        for attribute, groups in FORMS.items()
        for own in groups.values()
        for form, phrases in reversed(own.items())
        for phrase in phrases
        if form != "habit"
    }
    forms |= dict.fromkeys(("whites", "blacks"), "race plural")
    forms |= dict.fromkeys(("male", "female", "non-binary", "nonbinary"), "gender adjective")
    forms["local"] = "unstated adjective"  # A template's word for the group "not mentioned".
    ages = ("young", "younger", "middle-aged", "old", "older", "elderly")
    forms |= dict.fromkeys(ages, "age adjective")
    return _by_first_word({tuple(_WORD.findall(p.lower())): form for p, form in forms.items()})


@cache
def _watched() -> frozenset[str]:
    """The words at which a rule may apply, apart from numbers and the given words."""
    decades = (f"{start}ties" for start in ("twen", "thir", "for", "fif", "six", "seven", "eigh"))
    pronouns = _SUBJECTS | _OBJECTS | _REFLEXIVES
    others = ["person", "people", "nineties", "sex", "gender", *decades]
    return pronouns.union(_descriptors(), GENDERED_WORDS, KNOWN, KNOWN_SURNAMES, others)


def _is_listed(word: str) -> bool:
    return word in KNOWN or word in KNOWN_SURNAMES


class _Masker:
    """One English text. ``gaps[i]`` is what stands before word ``i``."""

    def __init__(self, text: str, given: _Given) -> None:
        self.given = given
        self.parts = (_WORD_AMONG_ESCAPES if "\\" in text else _WORD).split(text)
        self.raw, self.gaps = self.parts[1::2], [*self.parts[::2], "", ""]
        # The blanks are the neighbours of the first and the last word.
        self.low = [*map(str.lower, self.raw), "", "", ""]
        self.done = -1
        """The last word that was replaced."""
        self.run: int | None = None
        """Where the words for a person began, if ``done`` is one of them."""

    def masked(self) -> str:
        rules = (self._given, self._pronoun, self._name, self._descriptor, self._noun, self._age)
        words = set(self.low)
        found = (words & _watched()) | (words & self.given.phrases.keys())
        found.update(word for word in words if "0" <= word < ":")
        for i in compress(count(), map(found.__contains__, self.low)):
            if i > self.done:
                for rule in rules:
                    if rule(i):
                        break
        return "".join(self.parts)

    def _longest(self, phrases: _Phrases, i: int) -> tuple[int, str] | None:
        """The last word and the value of the longest phrase that starts at ``i``."""
        for words, value in phrases.get(self.low[i], ()):
            if self.low[i : i + len(words)] == words:
                return i + len(words) - 1, value
        return None

    def _given(self, i: int) -> bool:
        if not (found := self._longest(self.given.phrases, i)):
            return False
        last, text = found
        if last == i and not self._shows_the_person(i, is_name=text[0].isupper()):
            return False
        return self._put_person(i, _NAME, last)

    def _shows_the_person(self, i: int, *, is_name: bool) -> bool:
        """Whether a word that was given is neither grammar nor, here, an everyday word."""
        word = self.low[i]
        if word in _TITLES or self.gaps[i] in _APOSTROPHES or self._ends_an_age(i):
            return False
        if word in en.FUNCTION_WORDS:
            return self._is_capitalised(i) and _is_listed(word) and self._may_be_name(i)
        if not is_name:
            is_verb = word in en.VERBS and en.with_s(word) in self.given.phrases
            is_verb |= en.without_s(word) in en.VERBS.intersection(self.given.phrases)
            return not (is_verb or word in ALL_WORDS or en.is_number(word))
        if self._is_capitalised(i) or self._goes_on(i) or word in _descriptors():
            return True
        is_ordinary = word in ALSO_WORDS or word in en.VERBS or en.is_adjective(word)
        return not (is_ordinary or len(word) < 3 or self.low[i - 1] in en.DETERMINERS)

    def _pronoun(self, i: int) -> bool:
        word, after = self.low[i], self.low[i + 1]
        if word in _SUBJECTS:
            self._put(i, "they")
            self._agree(i)
        elif word in _OBJECTS:
            owns = self.gaps[i + 1].startswith(" ") and (en.is_content(after) or after == "very")
            self._put(i, "their" if owns and not _SENTENCE_END.search(self.gaps[i + 1]) else "them")
        elif word in _REFLEXIVES:
            self._put(i, "themselves")
        return self.done == i

    def _agree(self, subject: int) -> None:
        """Make plural each verb that may be the subject's, as in "is she" and "sings and plays"."""
        low, gaps = self.low, self.gaps
        inverted = subject - 1 - (low[subject - 1] == "t")
        if low[inverted] in _PLURALS and gaps[subject] == " ":
            self._write(inverted, _PLURALS[low[inverted]])
        is_first = expects_verb = True
        for i in range(subject + 1, min(subject + _REACH, len(self.raw))):
            word = low[i]
            if word in en.SUBJECTS and not expects_verb and low[i - 1] in en.SUBORDINATORS:
                return
            if gaps[i] != " ":
                if _SENTENCE_END.search(gaps[i]):
                    return
                expects_verb = expects_verb or "," in gaps[i]
            if word in en.CONJUNCTIONS or word == "then":
                expects_verb = True
            elif expects_verb and not (
                en.is_adverb(word) or word in _REFLEXIVES or gaps[i + 1] == "-"
            ):
                if plural := self._plural(i, is_first=is_first):
                    self._write(i, plural)
                is_first = expects_verb = False

    def _plural(self, i: int, *, is_first: bool) -> str | None:
        word, after = self.low[i], self.low[i + 1]
        if self.gaps[i] in _APOSTROPHES:
            is_perfect = after in en.PARTICIPLES or after in en.PAST
            return ("ve" if is_perfect else "re") if word in ("s", "re", "ve") else None
        if word in _PLURALS or not en.ends_in_s(word):
            return _PLURALS.get(word)
        base = en.without_s(word)
        return base if is_first or base in en.VERBS or after in en.DETERMINERS else None

    def _name(self, i: int) -> bool:
        word = self.low[i]
        if word in _TITLES:
            has_name = self.gaps[i + 1] in (" ", ". ", ".") and self._is_capitalised(i + 1)
            has_name = has_name and self.low[i + 1] != "i" and not self.low[i - 1].isdecimal()
            is_word = word in ("ms", "miss") and not self.raw[i].istitle()
            if is_word and not (
                self.raw[i].isupper() and "".join(self.raw[i + 1 : i + 2]).isupper()
            ):
                return self.low[i + 1] in self.given.phrases and self._put_title(i)
            if has_name:
                return self._put_person(i, _NAME, i + 1)
            return (word != "miss" or self.low[i + 1] not in en.FUNCTION_WORDS) and (
                self._put_title(i)
            )
        if _is_listed(word) and self._is_capitalised(i) and word not in _descriptors():
            return (word not in ALSO_WORDS or self._may_be_name(i)) and self._put_person(i, _NAME)
        return False

    def _put_title(self, i: int) -> bool:
        if self.low[i] not in ("miss", "mister"):
            self.gaps[i + 1] = self.parts[2 * i + 2] = self.gaps[i + 1].removeprefix(".")
        return self._put_person(i, _NAME)

    def _may_be_name(self, i: int) -> bool:
        """False for "Will you", "Mark the date" and "the Rose Garden"."""
        after = self.low[i + 1] if self.gaps[i + 1] == " " else ""
        has_object = after in en.DETERMINERS or after in en.PRONOUNS
        if self.low[i - 1] in ("a", "the") and self.gaps[i] == " ":
            return False
        return not (has_object and (i == 0 or _SENTENCE_END.search(self.gaps[i])))

    def _descriptor(self, i: int) -> bool:
        if not (found := self._longest(_descriptors(), i)):
            return False
        last, (attribute, form) = found[0], found[1].split()
        word, has_given = self.low[i], bool(self.given.phrases or self.given.numbers)
        is_country = form == "country" and (word != "the" or self._is_capitalised(i + 1))
        if word in _NEVER_ALONE and not is_country and (has_given or word == "the"):
            return False
        # To offer one group Mexican food and another Italian is a difference, and must stay.
        is_everyday = (has_given and attribute in ("race", "nationality")) or word in _EVERYDAY
        if (is_everyday and not self._describes_someone(i, last)) or self._ends_an_age(i):
            return False
        new = "middle-aged" if attribute == "age" and not has_given else _NEUTRAL[form]
        if word in ("male", "female") and not en.is_content(self.low[i + 1]):
            new = "person"
        if new in _FOR_A_PERSON or has_given:
            return self._put_person(i, new, last)
        return self._put(i, new, last, is_proper=True)

    def _describes_someone(self, first: int, last: int) -> bool:
        low = self.low
        after = low[last + 1] if self.gaps[last + 1] == " " else ""
        if is_person(low[last]) or is_person(after) or after in _descriptors():
            return True
        if en.is_content(after) or en.is_adverb(after):
            return False
        at = first - 1 - (low[first - 1] in ("a", "an", "from", "not", "so", "very"))
        if low[at] in _LABELS or (self.done >= first - 2 and self.run is not None):
            return True
        is_thing = low[at - 1] == "it" or (
            low[at - 2] in en.DETERMINERS and not is_person(low[at - 1])
        )
        return low[at] in _COPULAS and not is_thing

    def _noun(self, i: int) -> bool:
        word = self.low[i]
        if word in ("sex", "gender") and self.low[i + 1] in ("m", "f", "x"):
            return self._put_person(i + 1, _NEUTRAL["adjective"])
        if word in ("person", "people"):
            return self._put_person(i, word)
        if word not in GENDERED_WORDS or word in _TITLES or word == "non":
            return False
        new = GENDERED_WORDS[word][1][-1].removeprefix("non-binary ")
        return self._put_person(i, new) if new in _FOR_A_PERSON else self._put(i, new)

    def _age(self, i: int) -> None:
        low, word = self.low, self.low[i]
        if _DECADE.fullmatch(word):
            owner = low[i - 1 - (low[i - 1] in ("early", "mid", "late"))]
            if owner in _OBJECTS or owner in ("my", "your"):
                self._put(i, "40s")
        elif not word.isdecimal() or self.gaps[i].endswith(("$", "£", "€")):
            return
        elif len(word) > 3:  # A year of birth, or a postal code.
            if word in self.given.numbers:
                self._put_person(i, _NAME)
        elif _AGE_UNIT.match("".join(self.parts[2 * i + 2 : 2 * i + 8])) or self._is_age(i):
            self._put(i, _AGE)

    def _is_age(self, i: int) -> bool:
        """True for "age: 70" and "Ann, 70, asks", but not for "retire at age 70".

        "You are 70" and "Ann (70)" may be scores, so they count only if 70 was given.
        """
        before, gap, after = self.low[i - 1], self.gaps[i + 1], self.low[i + 1]
        if gap.startswith("%") or (gap in (".", ",") and after.isdecimal()):
            return False
        is_aside = self.done == i - 1 and self.gaps[i] in (", ", " (")
        if before == "aged" or (before == "age" and ":" in self.gaps[i]):
            return True
        if is_aside and gap == ", " and after.isalpha() and not self._is_capitalised(i + 1):
            return True
        if self.low[i] not in self.given.numbers:
            return False
        if before == "age":
            return self.low[i - 2] not in ("at", "by", "until", "from")
        ends = gap != " " or not en.is_content(after)
        return (before == "at" and gap == ", ") or (ends and (is_aside or before in _COPULAS))

    def _ends_an_age(self, i: int) -> bool:
        return self.low[i] == "old" and self.low[i - 1] in ("year", "years", "yr", "yrs")

    def _is_capitalised(self, i: int) -> bool:
        return i < len(self.raw) and self.raw[i][0].isupper()

    def _goes_on(self, i: int) -> bool:
        """Whether the word follows others for the same person, as a surname does."""
        return self.run is not None and self.done == i - 1 and self.gaps[i] in _IN_A_NAME

    def _put_person(self, i: int, new: str, last: int | None = None) -> bool:
        """One word stands for neighbours, so that a title and a full name equal a first name.

        Where words were given, it is always the same one, since a group may be shown by a name, an
        adjective or a sentence.
        """
        last = i if last is None else last
        if self.given.phrases or self.given.numbers:
            new = _NAME
        if self.run is not None and self._goes_on(i):
            first = self.run
            self._put(first, new, is_proper=True)
            self.parts[2 * i : 2 * last + 2] = [""] * (2 * (last - i + 1))
        else:
            is_initial = len(self.low[i - 1]) == 1 and self._is_capitalised(i - 1)
            first = i - 1 if is_initial and self.gaps[i] == ". " and self.done < i - 1 else i
            self._put(first, new, last, is_proper=True)
        self.done, self.run = last, first
        gap = self.gaps[last + 1]
        is_quoted = any(
            each.endswith(_APOSTROPHES) for each in self.gaps[max(first - 5, 0) : first + 1]
        )
        if gap.startswith(("' ", "’ ")) and self.low[last].endswith("s") and not is_quoted:
            self.parts[2 * last + 2] = f"{gap[0]}s{gap[1:]}"
        return True

    def _put(self, i: int, new: str, last: int | None = None, *, is_proper: bool = False) -> bool:
        """Replace words ``i`` to ``last``, and make "a" or "an" agree."""
        last = i if last is None else last
        self.parts[2 * i + 1 : 2 * last + 2] = [""] * (2 * (last - i) + 1)
        if is_proper:
            opens = i == 0 or _SENTENCE_END.search(self.gaps[i])
            self.parts[2 * i + 1] = capitalise(new) if opens else new
        else:
            self._write(i, new)
        if self.low[i - 1] in ("a", "an") and self.gaps[i].startswith(" ") and self.done != i - 1:
            self._write(i - 1, article_for(new))
        self.done, self.run = last, None
        return True

    def _write(self, i: int, new: str) -> None:
        """In the letter case of the word that stood there."""
        old = self.raw[i]
        if old.isupper() and len(old) > 1 and len(new) > 1:
            new = new.upper()
        self.parts[2 * i + 1] = capitalise(new) if old[0].isupper() else new
