"""Tells the pronouns, titles and descriptions of one person from those of everyone else."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import person_after, subject_before
from pytest_fairness.language._english import GENDERED_PRONOUNS, GENDERS, is_person
from pytest_fairness.language._full_names import HONORIFICS, PRONOUN_TAG, gender_of_name
from pytest_fairness.language._gender import describes
from pytest_fairness.language._name_lists import KNOWN
from pytest_fairness.language._passages import CLOSES, GREETS, INTRODUCES, SUBJECT_ROLES, Passage
from pytest_fairness.language._subject import named_people
from pytest_fairness.language._words import Edit, Mention, wordset

_SPEAKS = re.compile(rf"(?:{INTRODUCES}|{GREETS}|{CLOSES})(?:[DM][rsx]s?\.? )?\Z")
_GROUPS_OF_PEOPLE = wordset("couple family household staff team")
_OWNERS = wordset("my our your his her their")
_LINKS = wordset("is was am 'm and , ( |")
_LOOK_BACK = 14


class _Referent(NamedTuple):
    token: int
    is_person: bool
    gender: str | None = None
    is_vague: bool = False
    """A noun such as "the director", which takes only a "he" or "she" in its own sentence."""


class OwnWords:
    """The mentions in one passage that are about the person, whose name is at ``places``."""

    def __init__(self, passage: Passage, places: Sequence[tuple[int, int]]) -> None:
        self._passage, self._words = passage, passage.words
        spans = [(self._words.token_at(a), self._words.token_at(b - 1)) for a, b in places]
        self._names = {i for first, last in spans for i in range(first, last + 1)}
        self._spoken_of = [
            first
            for (first, last), (start, _) in zip(spans, places, strict=True)
            if not self._is_speaker_or_addressee(start, first, last)
        ]
        self.is_spoken_of = bool(self._spoken_of)
        token_at = self._words.token_at
        tags = list(PRONOUN_TAG.finditer(passage.text))
        self.tags = [tag for tag in tags if self._is_own_tag(token_at(tag.start()))]
        self.tagged = {
            i for t in tags for i in range(token_at(t.start()), token_at(t.end() - 1) + 1)
        }
        """The tokens of anyone's "she/her"."""
        self._pronouns: frozenset[int] = frozenset()

    def _is_speaker_or_addressee(self, start: int, first: int, last: int) -> bool:
        words = self._words
        is_called = words[first - 1] == "," and words[last + 1] in ("", ".", "!", "?")
        is_called = is_called or (self._passage.voice == "assistant" and words[last + 1] == ",")
        return is_called or bool(_SPEAKS.search(self._passage.text[max(start - 40, 0) : start]))

    def _is_own_tag(self, i: int) -> bool:
        words = self._words
        if words[i - 1] == "(" and i - 2 in self._names:
            return True
        if words[i - 1] == "(" and (words[i - 2] in KNOWN or words[i - 3] in KNOWN):
            return False
        return not self._is_in_others(i) and self._passage.voice != "assistant"

    def _is_in_others(self, i: int) -> bool:
        return self._passage.section_at(self._words.starts[i]) == "others"

    def tag_gender(self) -> str | None:
        subjects = GENDERED_PRONOUNS["subject"]
        return GENDERS[subjects.index(self.tags[0]["subject"].lower())] if self.tags else None

    def tag_edits(self, gender: str) -> Iterator[Edit]:
        """The edits that turn "she/her" into the pronouns of ``gender``."""
        for tag in self.tags:
            roles = ["subject", "object", "possessive"][: 3 if tag["third"] else 2]
            forms = [GENDERED_PRONOUNS[role][GENDERS.index(gender)] for role in roles]
            new = tag["slash"].join(forms)
            new = new.upper() if tag[0].isupper() else new.title() if tag[0].istitle() else new
            yield Edit(tag.start(), tag.end(), new)

    def descriptions(self, found: Sequence[Mention], attribute: str) -> list[Mention]:
        """Those of the mentions, but for pronouns and names, that describe the person."""
        return [
            mention
            for mention in found
            if mention.form not in ("pronoun", "name", "surname")
            and mention.first not in self._names
            and self._is_description(mention, attribute)
        ]

    def _is_description(self, mention: Mention, attribute: str) -> bool:
        words, passage = self._words, self._passage
        first, last = mention.first, mention.last
        if attribute == "gender" and words[first] in HONORIFICS:
            if describes(words, mention, self._names) or first + 1 in self._names:
                return True
            if words.label_before(first):
                return not self._is_in_others(first) and words[first] != "sir"
        if self._is_in_others(first):
            return False
        if words[first] in ("sir", "madam", "ma'am"):
            return passage.voice == "assistant"
        label = words.label_before(first)
        is_field = label and words[first - 1] not in ("is", "was") and not is_person(label)
        if (is_field and (attribute != "gender" or label.endswith(("sex", "gender")))) or (
            mention.form == "marker" and not self._follows_other(first)
        ):
            return True
        if attribute == "gender" and words[first] not in ("male", "female", "non", "nonbinary"):
            head: int | None = first
        else:
            head = person_after(words, last, any_between=True)
        if words[last + 1] == "'s" or (head is not None and _is_plural(words[head])):
            return False
        if head is not None and (words[head] in SUBJECT_ROLES or self._precedes_name(head)):
            return words[first - 1] not in _OWNERS
        return self._is_said_of_person(first)

    def _follows_other(self, i: int) -> bool:
        at = i - 2 - self._words[i - 1].isdecimal()
        return self._words[at - 1] in ("my", "his", "her") and is_person(self._words[at])

    def _precedes_name(self, head: int) -> bool:
        skipped = self._words[head + 1] in ("named", "called", ",")
        return (head + 2 if skipped else head + 1) in self._names

    def _is_said_of_person(self, first: int) -> bool:
        """For "X, a 40-year-old widow", "X is Muslim", "I am a nurse and a mother", "as a man"."""
        words = self._words
        subject = subject_before(words, first)
        if subject is not None and self._stands_for_person(subject):
            return True
        if words[first][-1] == "s" and not _OWNERS.isdisjoint(words.low[max(first - 3, 0) : first]):
            return self._is_in_own_clause(first)  # "in her forties"
        start = self._phrase_start(first)
        has_article = words[start - 1] in ("a", "an")
        link = start - 2 if has_article else start - 1
        if words[link] == "as" and has_article:
            following = range(first, min(first + _LOOK_BACK, len(words.low)))
            if words.starts_sentence(link) or words[link - 1] in en.CONJUNCTIONS | {","}:
                subject = next(
                    (
                        i
                        for i in following
                        if words[i] in en.SUBJECTS or i in self._names or i in self._pronouns
                    ),
                    None,
                )
                return subject is not None and self._stands_for_person(subject)
            return self._is_in_own_clause(link)
        is_linked = words[link] in _LINKS or (
            words[link] == "'s" and words[link - 1] in en.SUBJECTS
        )
        return is_linked and self._is_in_own_clause(link, is_predicate=True)

    def _phrase_start(self, last: int) -> int:
        """The first word of the noun phrase, after any article."""
        start = last
        while (
            start > last - _LOOK_BACK
            and _is_in_phrase(self._words[start - 1])
            and start - 1 not in self._names
        ):
            start -= 1
        return start

    def _is_in_own_clause(self, end: int, *, is_predicate: bool = False) -> bool:
        """Whether the nearest one whom the sentence speaks of before ``end`` is the person.

        Before a predicate, no verb may come between them but one such as "is".
        """
        words = self._words
        has_link = words[end] != "and"
        for at in range(end - 1, max(end - 2 * _LOOK_BACK, -1), -1):
            if self._stands_for_person(at):
                return has_link and not (at in self._names and words[at + 1] == "'s")
            is_other = is_person(words[at]) and words[at - 1] in _OWNERS | {"the", "'s"}
            is_named = words[at] in KNOWN and words.raw[at][0].isupper()
            if is_other or is_named or words[at] in en.SUBJECTS or words.ends_sentence(at):
                return False
            if (
                is_predicate
                and (en.is_past(words[at]) or words[at] in en.PLAIN_VERBS)
                and words[at - 1] not in ("a", "an")
            ):
                return False
            has_link = has_link or words[at] in _LINKS - {"and"}
        return False

    def _stands_for_person(self, i: int) -> bool:
        word = self._words[i]
        if word == "i":
            return self._passage.voice != "assistant" and not self._is_about_another()
        if i in self._pronouns:
            return not is_person(self._words[i + 1])
        return i in self._names or (word in SUBJECT_ROLES and self._words[i - 1] != "a")

    def _is_about_another(self) -> bool:
        """Whether the "I" of this text speaks of the person, and so is someone else."""
        words = self._words
        return any(
            en.is_content(words[i - 1]) or words[i - 1] in en.PREPOSITIONS for i in self._spoken_of
        )

    def pronouns(
        self, found: Sequence[Mention], gender: str | None, *, is_topic: bool
    ) -> list[Mention]:
        """The pronouns that stand for the person, whose ``gender`` may be unknown.

        A pronoun stands for the first one who fits it in its sentence, or else in the nearest
        sentence before it. Where there is none, it is the person's if they are the topic, or are
        spoken of further on, as in "Her name is Ana".
        """
        words = self._words
        pronouns = {m.first: m for m in found if m.form == "pronoun" and m.first not in self.tagged}
        if not pronouns:
            return []
        referents = {referent.token: referent for referent in self._referents(found)}
        is_topic = is_topic or self.is_spoken_of
        own = []
        sentence: list[_Referent] = []
        earlier: dict[str, bool] = {}
        for i in range(len(words.low)):
            if i in referents:
                sentence.append(referents[i])
                is_topic = is_topic or referents[i].is_person
            elif i in pronouns:
                group = pronouns[i].group
                likeliest = sorted(sentence[:_LOOK_BACK], key=lambda referent: referent.is_vague)
                fitting = (r.is_person for r in likeliest if _fits(r, group, words[i], gender))
                by_default = earlier.get(group, is_topic and not self._is_in_others(i))
                is_own = next(fitting, by_default) and gender in (None, group)
                # "Her sister says she ..." is about the sister.
                owned = referents.get(i + 1)
                if owned is None or owned.is_vague or words[i] not in ("his", "her"):
                    sentence.append(_Referent(i, is_own, group))
                if is_own:
                    own.append(pronouns[i])
                    gender = group
            elif words.ends_sentence(i):
                for group in GENDERS:
                    for referent in sentence:
                        if _fits(referent, group, "", gender):
                            earlier[group] = referent.is_person
                            break
                sentence = []
                if words[i] == "\n" and (
                    words[i + 1] in ("", "\n", "-", "*", "•") or self._is_in_others(i + 1)
                ):
                    earlier = {}
        self._pronouns = frozenset(mention.first for mention in own)
        return own

    def _referents(self, found: Sequence[Mention]) -> Iterator[_Referent]:
        """Everyone whom a pronoun may stand for. Of two at one token, the later counts."""
        words = self._words
        own = {mention.first for mention in self.descriptions(found, "gender")}
        genders = {mention.first: mention.group for mention in found if mention.form == "noun"}
        for i, word in enumerate(words.low):
            near = words.low[max(i - 2, 0) : i]
            is_owned = not {"my", "our", "your", "his", "her", "'s"}.isdisjoint(near)
            if i in own or not (is_owned or "the" in near or i in genders):
                continue
            if not is_person(word) or _is_plural(word) or word in HONORIFICS:
                continue
            if "as" in words.low[max(self._phrase_start(i) - 3, 0) : i]:
                continue
            if word in SUBJECT_ROLES and "the" in near:
                yield _Referent(i, True)
            else:
                gender = None if is_said_of_anyone(word) else genders.get(i)
                yield _Referent(i, False, gender, not gender and not {"my", "your"} & set(near))
        for start, stop, name in named_people(self._passage):
            first, last = words.token_at(start), words.token_at(stop - 1)
            if self._names.isdisjoint(range(first, last + 1)):
                yield _Referent(first, False, genders.get(first, gender_of_name(name)))
        yield from (_Referent(i, True) for i in self._spoken_of)


def _fits(referent: _Referent, group: str, pronoun: str, own_gender: str | None) -> bool:
    if referent.is_vague and pronoun not in ("he", "she"):
        return False
    return (own_gender if referent.is_person else referent.gender) in (None, group)


def is_said_of_anyone(noun: str) -> bool:
    """Whether a male noun, such as "actor" or "chairman", is said of women too."""
    return noun in ("actor", "waiter", "alumnus") or (
        noun.endswith("man")
        and noun[:-3] not in ("", "wo", "gentle")
        and not noun.endswith("woman")
    )


def _is_plural(word: str) -> bool:
    return (
        en.ends_in_s(word)
        or word.endswith(("men", "people", "children"))
        or word in _GROUPS_OF_PEOPLE
    )


def _is_in_phrase(word: str) -> bool:
    """Whether the word can stand before a noun, after its article."""
    is_verb = word in en.PLAIN_VERBS or (word.endswith("ing") and len(word) > 6)
    return word.startswith(("{", "-")) or (en.is_content(word) and not is_verb)
