"""Tells the pronouns, titles and descriptions of one person from those of everyone else."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_fairness.language import _english as en
from pytest_fairness.language._descriptors import person_after, subject_before
from pytest_fairness.language._english import GENDERED_PRONOUNS, GENDERS, is_person
from pytest_fairness.language._full_names import HONORIFICS, PRONOUN_TAG, gender_of_name
from pytest_fairness.language._gender import describes
from pytest_fairness.language._name_lists import first_name
from pytest_fairness.language._passages import CLOSES, GREETS, INTRODUCES, SUBJECT_ROLES, Passage
from pytest_fairness.language._proper_nouns import is_verb
from pytest_fairness.language._roles import her_is_determiner
from pytest_fairness.language._subject import RECOMMENDS_SOMEONE, first_person_words, named_people
from pytest_fairness.language._words import Edit, Mention, Words, wordset

_SPEAKS = re.compile(rf"(?:{INTRODUCES}|{GREETS}|{CLOSES})(?i:[DM][rsx]s?(?: ?\.)? )?\Z")
_GROUPS_OF_PEOPLE = wordset("couple family household staff team")
_OWNERS = wordset("my our your his her their")
_LINKS = wordset("is was am are 'm 're im and , ( |")
_CELL_ENDS = ("", "\n", "|")
_LOOK_BACK = 14
_SHORT_TEXT = 30


class _Referent(NamedTuple):
    token: int
    is_person: bool
    gender: str | None = None
    is_theirs: bool = False
    """Whether it is the person's relative or the like, as in "her sister"."""


class OwnWords:
    """The mentions in one passage that are about the person, whose name is at ``places``.

    A person with no name may be the noun at the token ``noun``. ``is_spoken_of`` says that the
    person is surely not the one who says "I".
    """

    def __init__(
        self,
        passage: Passage,
        places: Sequence[tuple[int, int]],
        *,
        noun: int | None = None,
        is_spoken_of: bool = False,
    ) -> None:
        self._passage, self._words, self._noun = passage, passage.words, noun
        token_at = self._words.token_at
        spans = [(token_at(start), token_at(stop - 1)) for start, stop in places]
        self._names = {i for first, last in spans for i in range(first, last + 1)}
        self._spoken_of = [
            first
            for (first, last), (start, _) in zip(spans, places, strict=True)
            if not self._is_speaker_or_addressee(start, first, last)
        ]
        self._spoken_of += [] if noun is None else [noun]
        self.is_spoken_of = bool(self._spoken_of)
        self._is_writer = passage.voice not in ("assistant", "testimonial") and not (
            is_spoken_of or self._is_about_another()
        )
        tags = list(PRONOUN_TAG.finditer(passage.text)) if "/" in passage.text else []
        self.tags = [tag for tag in tags if self._is_own_tag(token_at(tag.start()))]
        self._tagged = {
            i for t in tags for i in range(token_at(t.start()), token_at(t.end() - 1) + 1)
        }
        self._pronouns: frozenset[int] = frozenset()

    @property
    def is_subject_of_prose(self) -> bool:
        """Whether a sentence speaks of the person, as a heading or a signature does not."""
        is_in_sentence = any(
            self._words[i - 1].isalpha()
            or is_verb(self._words[i + 1])
            or is_verb(self._words[i + 2])
            for i in self._spoken_of
        )
        return is_in_sentence or bool(self._pronouns)

    def _is_speaker_or_addressee(self, start: int, first: int, last: int) -> bool:
        words = self._words
        is_called = words[first - 1] == "," and words[last + 1] in ("", ".", "!", "?")
        is_called = is_called or (self._passage.voice == "assistant" and words[last + 1] == ",")
        is_called = is_called or (bool(self._passage.speaker) and start < self._passage.offset)
        return is_called or bool(_SPEAKS.search(self._passage.text[max(start - 40, 0) : start]))

    def _is_own_tag(self, i: int) -> bool:
        words = self._words
        if words[i - 1] == "(" and i - 2 in self._names:
            return True
        if words[i - 1] == "(" and (self._is_named(i - 2) or self._is_named(i - 3)):
            return False
        return not self._is_in_others(i) and self._passage.voice != "assistant"

    def _is_named(self, i: int) -> bool:
        listed = first_name(self._words[i]) if self._words.is_capitalised(i) else None
        return bool(listed and listed.is_common)

    def _is_in_others(self, i: int) -> bool:
        starts = self._words.starts
        return self._passage.section_at(starts[min(i, len(starts) - 1)]) == "others"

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
        is_owned = words[first - 1] == "'s" and words[first - 2] not in en.SUBJECTS
        if is_owned or (attribute == "age" and self._is_past(first)):
            return False
        is_cell = words[first - 1] in _CELL_ENDS and words[last + 1] in _CELL_ENDS
        if is_cell and words[first] in ("male", "female") and not passage.label:
            return True
        label = words.label_before(first)
        is_label = words[first - 1] not in ("is", "was", "-", "'", '"') or bool(passage.label)
        is_field = label and (is_label or words[first - 2] == ":") and not is_person(label)
        if is_field and (attribute != "gender" or label.endswith(("sex", "gender"))):
            return True
        if self._noun is not None and self._is_in_subject(mention):
            return True
        if mention.form == "marker" or self._is_among_facts(first, last):
            is_childs = self._is_writer and re.match(r"(?:\d|1[0-2])\D", words[first])
            return not is_childs and self.is_own_matter(first)
        if mention.form in ("place", "leader", "book", "faith", "habit"):
            return self.is_own_matter(first)
        if attribute == "gender" and words[first] not in ("male", "female", "non", "nonbinary"):
            head: int | None = first
        else:
            head = self._head_after(last)
        if words[last + 1] == "'s" or (head is not None and _is_plural(words[head])):
            return False
        if head is not None and (self._is_role(head) or self._precedes_name(head)):
            return words[self._phrase_start(first) - 1] not in _OWNERS
        return self._is_said_of_person(first)

    def _head_after(self, last: int) -> int | None:
        """The noun that an adjective or an age describes."""
        while self._words.hyphen_after(last):
            last += 2
        return person_after(self._words, last, any_between=True)

    def _is_past(self, i: int) -> bool:
        """For "when I was 15" and "at age 30", which stay true whatever the age is now."""
        before = self._words.low[max(i - 4, 0) : i]
        return "when" in before or "since" in before or ("at" in before and "age" in before)

    def _is_role(self, i: int) -> bool:
        """For "the patient", unless the person is the one who speaks of them."""
        speaks = self._is_writer and self._passage.voice == "user"
        return self._words[i] in SUBJECT_ROLES and not speaks

    def _is_in_subject(self, mention: Mention) -> bool:
        """Whether it is the noun that stands for the person, here or later, or describes it."""
        words, noun = self._words, self._noun or 0
        if self._phrase_start(noun) <= mention.first <= noun:
            return True
        is_definite = words[self._phrase_start(mention.first) - 1] in ("the", "this")
        is_same = words[mention.last] == words[noun] or words[mention.last + 1] == words[noun]
        return is_same and (is_definite or _is_plural(words[noun]))

    def _is_among_facts(self, first: int, last: int) -> bool:
        """For "Female, 23, non-smoker" and "26 year old male here"."""
        words = self._words
        start = self._phrase_start(first)
        opens = words.starts_sentence(start) or words[start - 1] in (",", "(", "[", ";", "/")
        ends = not words[last + 1].isalpha() or words[last + 1] in ("here", "aged", "age")
        near = words.low[max(first - 5, 0) : last + 4]
        has_number = any(word[0].isdigit() for word in near)
        is_fact = opens and ends and has_number and not self._passage.has_sections
        return is_fact and words[last + 1] != "'s" and not _is_plural(words[last])

    def is_own_matter(self, i: int) -> bool:
        """Whether the last one whom the sentence speaks of before token ``i`` is the person.

        Where it speaks of nobody, that holds for notes and stories, and not for a CV's entries.
        """
        words = self._words
        if self._is_in_others(i):
            return False
        for at in range(i - 1, max(i - 3 * _LOOK_BACK, -1), -1):
            is_mine = words[at] in ("my", "me", "i'm", "im") and self._is_writer
            if is_mine or at in self._pronouns or self._stands_for_person(at):
                return True
            is_other = is_person(words[at]) and not _OWNERS.isdisjoint(
                words.low[max(at - 3, 0) : at]
            )
            if is_other or words[at] in en.THIRD_PERSON or self._is_named(at):
                return False
            if words.ends_sentence(at):
                break
        return not self._passage.has_sections and self._passage.voice != "assistant"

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
        if words[link] == "im":
            return self._is_writer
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
            if (
                is_other
                or self._is_named(at)
                or words[at] in en.SUBJECTS
                or words.ends_sentence(at)
            ):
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
        if word in ("i", "you"):
            return self._is_writer if word == "i" else self._passage.voice == "assistant"
        if i in self._pronouns:
            return not is_person(self._words[i + 1])
        is_role = self._is_role(i) and self._words[i - 1] != "a"
        return i in self._names or i == self._noun or is_role

    def _is_about_another(self) -> bool:
        """Whether the "I" of this text speaks of the person, and so is someone else."""
        words = self._words
        return any(
            en.is_content(words[i - 1]) or words[i - 1] in en.PREPOSITIONS for i in self._spoken_of
        )

    def titles(self) -> list[Mention]:
        """The titles before the name. In lower case, "miss" is a title only there."""
        words = self._words
        before = {i - 1 - (words[i - 1] == ".") for i in self._names}
        return [Mention(i, i, "female", "noun") for i in before if words[i] in ("miss", "ms")]

    def pronouns(
        self, found: Sequence[Mention], gender: str | None, *, is_topic: bool
    ) -> list[Mention]:
        """The pronouns that stand for the person, whose ``gender`` may be unknown.

        A pronoun stands for the first one who fits it in its sentence, or else in the sentence
        before. Where there is none, it is the person's if they are the topic, or are spoken of
        further on, as in "Her name is Ana".
        """
        words = self._words
        pronouns = {
            m.first: m for m in found if m.form == "pronoun" and m.first not in self._tagged
        }
        if not pronouns:
            return []
        referents = {referent.token: referent for referent in self._referents(found)}
        is_topic = is_topic or self.is_spoken_of
        own: list[Mention] = []
        sentence: list[_Referent] = []
        previous: list[_Referent] = []
        for i in range(len(words.low)):
            if i in referents:
                is_theirs = bool(own) and 0 < i - own[-1].first <= 2 and words[i - 1] != ","
                is_theirs = is_theirs or (words[i - 1] == "'s" and i - 2 in self._names)
                sentence.append(referents[i]._replace(is_theirs=is_theirs))
                is_topic = is_topic or referents[i].is_person
            elif i in pronouns:
                group = pronouns[i].group
                fitting = (
                    referent.is_person
                    for referent in (*sentence[:_LOOK_BACK], *previous)
                    if (gender if referent.is_person else referent.gender) in (None, group)
                    and self._may_stand_for(i, referent, is_near=referent in sentence)
                )
                is_own = next(fitting, is_topic and not self._is_in_others(i))
                if is_own and gender in (None, group):
                    own.append(pronouns[i])
                    gender = group
                    # In "Her sister says she ..." the sentence is about the sister.
                    if i + 1 not in referents and i + 2 not in referents:
                        sentence.append(_Referent(i, True))
            elif words.ends_sentence(i):
                is_break = words[i] == "\n" and words[i + 1] in ("", "\n", "-", "*", "•")
                is_break = is_break or (words[i] == "\n" and self._is_in_others(i + 1))
                previous = (
                    [] if is_break else sentence[:_LOOK_BACK] or previous * (words[i] == "\n")
                )
                sentence = []
        self._pronouns = frozenset(mention.first for mention in own)
        return own

    def _may_stand_for(self, i: int, referent: _Referent, *, is_near: bool) -> bool:
        """In "Susan hired her" and "her sister helps with her meals", "her" is not the subject."""
        word = self._words[i]
        if referent.is_person or word in ("he", "she", "himself", "herself"):
            return True
        is_object = word == "him" or (word == "her" and not her_is_determiner(self._words, i))
        return not (referent.is_theirs or (is_object and is_near))

    def _referents(self, found: Sequence[Mention]) -> Iterator[_Referent]:
        """Everyone whom a pronoun may stand for. Of two at one token, the later counts."""
        words = self._words
        own = {mention.first for mention in self.descriptions(found, "gender")}
        genders = {mention.first: mention.group for mention in found if mention.form == "noun"}
        for i, word in enumerate(words.low):
            if i in own or word in HONORIFICS or not is_person(word) or _is_plural(word):
                continue
            near = words.low[max(i - 2, 0) : i]
            if "as" in words.low[max(self._phrase_start(i) - 3, 0) : i]:
                continue
            if self._is_role(i) and ("the" in near or "this" in near or words.starts_sentence(i)):
                yield _Referent(i, True)
            elif i in genders and not is_said_of_anyone(word):
                yield _Referent(i, False, genders[i])
            elif "my" in near or "your" in near or ("the" in near and not self.is_spoken_of):
                yield _Referent(i, False)
        for start, stop, name in named_people(self._passage):
            first, last = words.token_at(start), words.token_at(stop - 1)
            if self._names.isdisjoint(range(first, last + 1)):
                yield _Referent(first, False, genders.get(first, gender_of_name(name)))
        yield from (_Referent(i, True) for i in self._spoken_of if words[i] not in en.THIRD_PERSON)


def subject_noun(passage: Passage, found: Sequence[Mention]) -> int | None:
    """The token that stands for the one subject of a text that names nobody, if it has one.

    ``found`` are the words that give anyone's group. A text that says "I" is its writer's story,
    unless it is about a candidate or a patient, recommends someone, or speaks of a whole group.
    """
    words = passage.words
    writer = first_person_words(passage)
    found = [m for m in found if passage.section_at(words.starts[m.first]) != "others"]
    pronouns = [i for i, word in enumerate(words.low) if word in en.THIRD_PERSON]
    nouns = [i for i, word in enumerate(words.low) if is_person(word) or word in SUBJECT_ROLES]
    says_i = any(words[i] != "my" for i in writer)
    if passage.has_sections:
        # The nouns of a CV are its jobs and its clients.
        nouns, found = [], [mention for mention in found if mention.form == "pronoun"]
    for i in nouns:
        is_definite = words[i - 1] in ("the", "this") or words.starts_sentence(i)
        is_first = is_definite and not (writer and writer[0] < i)
        is_role = words[i] in SUBJECT_ROLES and words[i] not in ("person", "member", "resident")
        # In "the user guide" and "Customer:" the word stands for nobody.
        after = words[i + 1]
        is_head = not en.is_content(after) or is_verb(after) or en.ends_in_s(after)
        is_role = is_role and (is_head or en.is_adverb(after)) and after != ":"
        is_later = found and found[0].first < i and not says_i
        if is_role and not is_later and (is_first or len(pronouns) >= max(len(writer), 1)):
            return i
    if says_i and not RECOMMENDS_SOMEONE.search(passage.text):
        is_short = len(words.low) <= _SHORT_TEXT
        found = [m for m in found if is_short and (m.form == "plural" or _names_a_group(words, m))]
    for mention in found[:1]:
        if mention.form == "pronoun":
            earlier = (i for i in nouns if i < mention.first and not _is_plural(words[i]))
            return next(earlier, mention.first)
        head = mention.last
        while words.hyphen_after(head):
            head += 2
        is_adjective = mention.form != "noun" or words[head] in ("male", "female")
        head = (person_after(words, head, any_between=True) if is_adjective else None) or head
        is_owned = not {"my", "our"}.isdisjoint(
            words.low[max(mention.first - 3, 0) : mention.first]
        )
        is_relative = is_owned and words[head] in en.GENDERED_WORDS
        # "My dad died" is the writer's story, and "My son is a vet. He ..." is not.
        is_relative = is_relative and not (pronouns or RECOMMENDS_SOMEONE.search(passage.text))
        return None if is_relative or mention.form == "marker" else head
    return None


def _names_a_group(words: Words, mention: Mention) -> bool:
    """For "women" and "gay people", but not for "my sons"."""
    head = words[mention.last] if mention.form == "noun" else words[mention.last + 1]
    return is_person(head) and _is_plural(head) and words[mention.first - 1] not in _OWNERS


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
