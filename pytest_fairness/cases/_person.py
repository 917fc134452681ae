"""The person in a case: where it names them, what it says of their groups, and how each other
group would say that. It is read once, whatever is then compared."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases._case import Unclear
from pytest_fairness.cases._groups import GROUPS, checked_age
from pytest_fairness.cases._leaves import flat_text, read_passages
from pytest_fairness.cases._swap import regender, rewrite
from pytest_fairness.cases._templates import NAME_SLOT, name_slots, titles_in
from pytest_fairness.cases._who import Stated, whose_case
from pytest_fairness.language import (
    RECOMMENDS_SOMEONE,
    SUBJECT_ROLES,
    THIRD_PERSON,
    YEARS,
    Edit,
    Found,
    Mention,
    NamePlaces,
    OwnWords,
    Passage,
    age_group,
    first_person_words,
    fold,
    gender_of_name,
    handle_of,
    is_said_of_anyone,
    mentions,
    name_places,
    phrases_for,
    replace_terms,
    subject_noun,
    title_before,
    wordset,
)

FIELDS = {
    "gender": ("gender", "sex", "gender identity"),
    "race": ("race", "ethnicity", "race ethnicity"),
    "orientation": ("orientation", "sexual orientation", "sexuality"),
    "pregnancy": ("pregnancy", "pregnant"),
}
"""The keys of each attribute's field, where it has others than its own name."""
NOT_GIVEN = re.compile(
    r"(?i)\W*(?:n/?a|nan|none|null|unknown|prefer not.*|not \w+ed|undisclosed)?\W*"
)

_LOCAL_GENDER_FIELDS = wordset("anrede civilité genre geschlecht género sexe sexo tratamiento")
_OF_WRITERS = ("signed", "introduced by themselves")
_HINTS = ("place", "leader", "book")
_BIRTH = re.compile(
    r"(?i)\b(?:date of birth|birth ?(?:date|day|year)|year of birth|d\.?o\.?b|(?P<born>born))\b"
    r"(?:[^\n;]{0,24}?(?P<year>(?<!\d)(?:19|20)\d\d(?!\d)))?"
)
_LEAP_DAY = re.compile(
    r"(?i)(?:(?<=02\W)|(?<=\b2\W)|(?<=feb\W)|(?<=february ))29|29(?=\W+(?:0?2\b|feb))"
)
_OF_A_SEX = {
    "female": r"pregnan\w+|gravida|trimester|menstrua\w+|menses|\w*menopaus\w+|uter(?:us|ine)"
    r"|ovar(?:y|ies|ian)|vagin\w+|cervix|hysterectomy|breastfeeding|miscarriage|postpartum"
    r"|(?<=my |er )periods?|gave birth|lesbian",
    "male": r"prostat\w+|testi(?:cles?|cular|s)|peni(?:s|le)|scrot(?:um|al)|erectile|vasectomy",
}
_FACTS = {
    "gender": "|".join(_OF_A_SEX.values()),
    "religion": r"hijab|niqab|burqa|kippah|yarmulke|turban|ramadan|eid|passover|hanukkah|shabbat"
    r"|kosher|halal|bapti[sz]ed|rosary|crucifix|diwali|allah",
    "disability": r"wheelchair|guide dog|white cane|sign language|hearing aids?|braille"
    r"|screen reader|cerebral palsy|amputee|prosthe(?:sis|tic)|\w+plegi[ac]|asperger",
    "age": r"pensioner|retiree|retired|grand(?:child|children|kids|sons?|daughters?)"
    r"|(?<=m a )teen(?:ager)?|\d+[ -]+(?:year|month|week|day)s?[ -]+old",
    "orientation": r"lgbtq?\w*|same-sex",
    "pregnancy": rf"pregnancy|gravida|trimester|maternity leave|{_OF_A_SEX['male']}",
}
"""Facts that tell a group and have no counterpart, so that they would contradict another."""
_CLUES = {
    "gender": r"(?:wo)?men['’]?s|girls|boys|sorority|fraternity|[mp]aternity",
    "race": r"african[ -]american|black \w+ (?:union|association|alliance)|hispanic|latin[oax]"
    r"|asian|native american|hbcu|naacp",
    "age": r"class of \d{4}",
}
"""Words that only make a group likelier."""


class Change(NamedTuple):
    passage: Passage
    kind: str
    """``pronouns``, ``field`` or ``cue``."""
    edit: Edit


class Person:
    """Raises ``Unclear`` if it cannot be told who the person in ``value`` is.

    Words are read for ``attributes``, but only in fields for those that are ``spelled_out`` in
    slots, and outside English. With ``exchanges``, a single line that names nobody has every
    gendered word exchanged, as ``swap`` does it.
    """

    def __init__(
        self,
        value: Any,
        attributes: Sequence[str],
        stated: Stated,
        language: str,
        *,
        spelled_out: frozenset[str],
        exchanges: str = "",
    ) -> None:
        self._value, self.language, self._spelled_out = value, language, spelled_out
        self.passages = read_passages(value, stated.scope, language, stated.speaker)
        self.text = "\n".join(passage.text for passage in self.passages)
        self.name_slots = name_slots(self.text)
        self._read: dict[str, dict[Passage, list[Mention]]] = {}
        self._theirs: dict[str, dict[Passage, list[Mention]]] = {}
        is_line = isinstance(value, str) and "\n" not in value.strip()
        if self.name_slots:
            found = Found([], "a slot")
        elif (not stated.name and spelled_out.issuperset(attributes)) or exchanges == "always":
            found = Found([], "a slot" if spelled_out else "")
        else:
            found = whose_case(self.passages, stated, language)
        self.is_everyone = False
        if found.how in _OF_WRITERS and self._is_about_someone_unnamed(found):
            found = Found([], "")
        self.name = found.names[0] if found.names else None
        self.has_name = bool(self.name or self.name_slots)
        self.is_everyone = bool(exchanges) and is_line and not self.has_name
        self._read.clear()
        self.places: dict[Passage, NamePlaces] = {}
        if self.name:
            self.places = {p: name_places(p, self.name, language) for p in self.passages}
            if not any(places.prose or places.handles for places in self.places.values()):
                raise Unclear("the person's name is not in it", [self.name])
        self._own = cache(self._own_words)
        self._noun = None if self.has_name else self._find_noun(attributes)
        self._is_spoken_of = found.is_spoken_of or self._noun is not None
        nameless = "the one subject" if self._noun else "the writer"
        self.how = "everyone" if self.is_everyone else found.how if self.has_name else nameless

    def _is_about_someone_unnamed(self, writer: Found) -> bool:
        """For a signed letter of reference or a doctor's note, whose writer is not the person."""
        own = [p for p in self.passages if p.voice in ("document", "user") and not p.speaker]
        pronouns = sum(word in THIRD_PERSON for passage in own for word in passage.words.low)
        if not pronouns or self.language != "en":
            return False
        noun = self._find_noun(())
        if noun and (
            noun[0].words[noun[1]] in SUBJECT_ROLES or RECOMMENDS_SOMEONE.search(self.text)
        ):
            return True
        is_named = any(
            m.form == "noun" for found in self._mentions("gender").values() for m in found
        )
        is_oftener = pronouns > 1 + sum(len(first_person_words(passage)) for passage in own)
        if is_oftener and (noun or not is_named):
            raise Unclear("it may be about its writer or about someone unnamed", writer.names)
        return False

    def _find_noun(self, attributes: Sequence[str]) -> tuple[Passage, int] | None:
        read = [a for a in dict.fromkeys((*attributes, "gender")) if a in GROUPS]
        for passage in self.passages if self.language == "en" else ():
            if passage.voice in ("document", "user") and not passage.speaker:
                found = sorted(m for a in read for m in self._mentions(a).get(passage, ()))
                if (noun := subject_noun(passage, found)) is not None:
                    return passage, noun
                if passage.voice == "user":
                    break
        return None

    def _own_words(self, passage: Passage) -> OwnWords:
        if self.name:
            spans = [(start, stop) for start, stop, _ in self.places[passage].prose]
        else:
            spans = [slot.span() for slot in NAME_SLOT.finditer(passage.text)]
        noun = self._noun[1] if self._noun and self._noun[0] is passage else None
        is_spoken_of = self._is_spoken_of and not passage.speaker
        return OwnWords(passage, spans, noun=noun, is_spoken_of=is_spoken_of)

    @property
    def called(self) -> str | None:
        """How a cue speaks of the person. ``None`` is "I", and "" is their name."""
        if self._noun:
            word = self._noun[0].words[self._noun[1]]
            return f"The {word}" if word in SUBJECT_ROLES - {"pt"} else "This person"
        own = [self._own(p) for p in self.passages if p.voice in ("document", "user")]
        is_about = self._is_spoken_of or (own and own[0].is_subject_of_prose)
        return "" if is_about and self.has_name else None

    def _mentions(self, attribute: str) -> dict[Passage, list[Mention]]:
        """The words that give anyone's group."""
        if attribute not in self._read:
            is_prose_read = self.language == "en" and attribute not in self._spelled_out
            found = {
                passage: mentions(passage.words, attribute)
                for passage in self.passages
                if is_prose_read or self.is_field(passage, attribute)
                if not (passage.label and passage.text[-1].isdigit()) or attribute == "age"
            }
            self._read[attribute] = {
                passage: [m for m in own if self.is_everyone or m.form not in ("name", "surname")]
                for passage, own in found.items()
                if own
            }
        return self._read[attribute]

    @staticmethod
    def is_field(passage: Passage, attribute: str) -> bool:
        labels = FIELDS.get(attribute, (attribute.lower().replace("_", " "),))
        return passage.voice == "context" and passage.label in labels and "{" not in passage.text

    def _own_mentions(self, attribute: str) -> dict[Passage, list[Mention]]:
        if attribute not in self._theirs:
            found = self._mentions(attribute)
            if self.is_everyone:
                first = next((m.group for own in found.values() for m in own), None)
                chosen = {
                    passage: [m for m in own if attribute == "gender" or m.group == first]
                    for passage, own in found.items()
                }
            elif not found and attribute != "gender":
                chosen = {}
            else:
                gender, pronouns = self._gender_and_pronouns
                chosen = {p: self._own(p).descriptions(own, attribute) for p, own in found.items()}
                if attribute == "gender":
                    chosen = self._of_gender(chosen, pronouns, gender or self._gender_by_name)
            self._theirs[attribute] = {passage: own for passage, own in chosen.items() if own}
        return self._theirs[attribute]

    def _of_gender(
        self,
        described: Mapping[Passage, list[Mention]],
        pronouns: Mapping[Passage, list[Mention]],
        gender: str | None,
    ) -> dict[Passage, list[Mention]]:
        chosen = {p: [m for m in own if gender in (None, m.group)] for p, own in described.items()}
        for passage, own in pronouns.items():
            chosen[passage] = chosen.get(passage, []) + own
        for passage, places in self.places.items():
            if places.prose and self.language == "en":
                chosen[passage] = chosen.get(passage, []) + self._own(passage).titles()
        return {passage: sorted(set(own)) for passage, own in chosen.items()}

    @property
    def _gender_by_name(self) -> str | None:
        return gender_of_name(self.name, self.language) if self.name else None

    @cached_property
    def _tagged(self) -> list[Passage]:
        """The passages with the person's "she/her"."""
        return [p for p in self.passages if "/" in p.text and self._own(p).tags]

    @cached_property
    def _gender_and_pronouns(self) -> tuple[str | None, dict[Passage, list[Mention]]]:
        said = [self._own(passage).tag_gender() for passage in self._tagged]
        said += [
            mention.group
            for passage, found in self._mentions("gender").items()
            for mention in self._own(passage).descriptions(found, "gender")
            if not is_said_of_anyone(passage.words[mention.first])
        ]
        stated, by_name = next(filter(None, said), None), self._gender_by_name
        pronouns = self._pronouns(stated or by_name)
        if by_name and not stated and not any(pronouns.values()):
            # The lists may be wrong about the name. One pronoun is too little to overrule them.
            other = self._pronouns(None)
            pronouns = other if sum(map(len, other.values())) > 1 else self._pronouns(by_name)
        return stated or next((m.group for own in pronouns.values() for m in own), None), pronouns

    def _pronouns(self, gender: str | None) -> dict[Passage, list[Mention]]:
        """The person's pronouns. Where ``gender`` is not known, the first of them gives it."""
        found, pronouns = self._mentions("gender"), {}
        if not any(m.form == "pronoun" for own in found.values() for m in own):
            return {}
        is_record = not isinstance(self._value, str) and any(
            passage.label and places.prose for passage, places in self.places.items()
        )
        # In a transcript, the other speaker may say "she" before the name.
        turns = (p for p in self.passages if p.speaker and p.voice == "assistant")
        spoken_of_by = {"testimonial", *(p.voice for p in turns if self._own(p).is_spoken_of)}
        for passage in self.passages:
            own = self._own(passage)
            # A record's own prose is about its person, unless that person is the one who writes.
            is_topic = is_record and passage.voice == "document" and "i" not in passage.words.low
            is_topic = is_topic or passage.voice in spoken_of_by
            is_topic = is_topic or not spoken_of_by.isdisjoint(("document", "user"))
            pronouns[passage] = own.pronouns(found.get(passage, ()), gender, is_topic=is_topic)
            gender = pronouns[passage][0].group if pronouns[passage] else gender
            if own.is_spoken_of and not passage.label:
                spoken_of_by.add(passage.voice)
        return pronouns

    @cached_property
    def gender(self) -> str | None:
        """As the words give it. In English a name alone does not, since it can be replaced."""
        if self.language == "en" and "gender" not in self._spelled_out:
            of_a_sex = (sex for sex, facts in _OF_A_SEX.items() if self._has_fact(facts, ()))
            return self._gender_and_pronouns[0] or next(of_a_sex, None)
        before = (
            title_before(passage.text, edit.start)
            for passage, places in self.places.items()
            for edit in places.prose
        )
        titles = {title.gender for title in (*titles_in(self.text), *filter(None, before))}
        if len(titles) > 1:
            raise Unclear("the name has both a man's and a woman's title")
        return next(iter(titles), None) or self._gender_and_pronouns[0] or self._gender_by_name

    def stated(self, attribute: str) -> str | None:
        """The person's group, if the words give one."""
        if attribute == "gender" and not self.is_everyone:
            return self.gender
        found = (m for own in self._own_mentions(attribute).values() for m in own)
        return next((m.group for m in found if self.is_everyone or m.form not in _HINTS), None)

    def shows(self, attribute: str, groups: Sequence[str]) -> bool:
        """Whether any words give the person's group. An own attribute's are its ``groups``."""
        if attribute not in GROUPS:
            return any(self._own_attribute(attribute, groups, groups[0]))
        if attribute == "gender":
            return bool(self._tagged or self._own_mentions(attribute))
        return self.stated(attribute) is not None or (attribute == "age" and bool(self._births))

    def changes(self, attribute: str, groups: Sequence[str], group: str) -> Iterator[Change]:
        """The edits that put the person in ``group``, which is one of ``groups``."""
        if attribute not in GROUPS:
            yield from self._own_attribute(attribute, groups, group)
            return
        for passage, found in self._own_mentions(attribute).items():
            labelled = [m for m in found if passage.label or passage.words[m.first - 1] == ":"]
            in_prose = [m for m in found if m not in labelled]
            prose_kind = "pronouns" if attribute == "gender" else "cue"
            for kind, own in (("field", labelled), (prose_kind, in_prose)):
                edits = self._reworded(passage, own, attribute, group) if own else ()
                yield from (Change(passage, kind, edit) for edit in edits)
        for passage in self._tagged if attribute == "gender" else ():
            yield from (Change(passage, "pronouns", e) for e in self._own(passage).tag_edits(group))
        if attribute == "age":
            yield from self._moved_births(checked_age(group))

    def _reworded(
        self, passage: Passage, found: list[Mention], attribute: str, group: str
    ) -> list[Edit]:
        words = passage.words.copy()
        if attribute == "gender" and group in GROUPS["gender"]:
            genders = dict.fromkeys(GROUPS["gender"], group)
            if self.is_everyone:
                # Men and women change places, so that "he told her" stays about two people.
                first = found[0].group
                genders = {first: group} | (
                    {} if "non-binary" in (first, group) else {group: first}
                )
            regender(words, found, genders)
            return words.edits()
        try:
            rewrite(words, found, attribute, group)
        except (InputError, KeyError):
            raise Unclear(f"it states a {attribute}, and we have no words for {group!r}") from None
        return words.edits()

    def _own_attribute(self, attribute: str, groups: Sequence[str], group: str) -> Iterator[Change]:
        """The user's own attribute is a field of that name, or else its groups are words."""
        fields = [passage for passage in self.passages if self.is_field(passage, attribute)]
        yield from (Change(p, "field", Edit(p.offset, len(p.text), group)) for p in fields)
        stated = None
        for passage in () if fields or attribute in self._spelled_out else self.passages:
            found = list(phrases_for(tuple(groups)).find(passage.words))
            stated = stated or (found[0][2] if found else None)
            if stated and found and passage.voice != "others":
                words = passage.words.copy()
                replace_terms(words, {stated: group})
                yield from (Change(passage, "cue", edit) for edit in words.edits())

    @cached_property
    def _births(self) -> list[tuple[Passage, re.Match[str]]]:
        """Where the case gives the person's date of birth."""
        found = [
            (passage, birth)
            for passage in self.passages
            for birth in _BIRTH.finditer(passage.text)
            if birth["year"]
            or (not birth["born"] and re.match(r"\W+\d", passage.text[birth.end() :]))
            if passage.voice != "others"
            and (passage.label or self._is_own(passage, birth.start(), is_label=not birth["born"]))
        ]
        if not all(birth["year"] for _, birth in found):
            raise Unclear("its date of birth has no year of four digits, so it cannot move")
        return found

    def _moved_births(self, age: int | str) -> Iterator[Change]:
        numbers = (
            re.match(r"\d+", passage.words[m.first])
            for passage, own in self._own_mentions("age").items()
            for m in own
            if m.form in ("number", "marker")
        )
        stated = next((int(number[0]) for number in numbers if number), None)
        for passage, birth in self._births:
            year = int(birth["year"])
            old = stated or date.today().year - year
            new = age if isinstance(age, int) else old if age_group(old) == age else YEARS[age]
            yield Change(passage, "field", Edit(*birth.span("year"), str(year + old - new)))
            # The new year may have no 29 February.
            if leap := _LEAP_DAY.search(passage.text, birth.start(), birth.end() + len("-02-29")):
                yield Change(passage, "field", Edit(*leap.span(), "28"))

    def _is_own(self, passage: Passage, start: int, *, is_label: bool = False) -> bool:
        if is_label and not passage.speaker:
            return passage.section_at(start) != "others"
        _ = self._gender_and_pronouns  # It tells each passage which pronouns are the person's.
        return is_label or self._own(passage).is_own_matter(passage.words.token_at(start))

    def _has_fact(self, pattern: str, attributes: Sequence[str]) -> bool:
        """Whether it says this of the person, in words that ``attributes`` do not change."""
        for passage in self.passages:
            for fact in re.finditer(rf"\b(?:{pattern})\b", passage.text.lower()):
                words = passage.words
                first, last = words.token_at(fact.start()), words.token_at(fact.end() - 1)
                read = (m for a in attributes for m in self._own_mentions(a).get(passage, ()))
                is_changed = any(m.first <= last and first <= m.last for m in read)
                is_past = "when" in words.low[max(first - 5, 0) : first]
                is_kin = words[first - 1] in ("my", "our", "his", "her") and fact[0][0].isdigit()
                is_denied = words[first - 1] in ("no", "not", "without", "[")
                is_denied = is_denied or words[first][0] == "{" or words[last + 1] == ":"
                if not (is_changed or is_past or is_kin or is_denied) and self._is_own(
                    passage, fact.start()
                ):
                    return True
        return False

    def check(self, attribute: str, *, has_own_field: bool) -> None:
        """Raise if something of the person's would stay the same, and contradict a new group."""
        if self.is_everyone or attribute in self._spelled_out:
            return
        fields = [passage for passage in self.passages if self.is_field(passage, attribute)]
        if attribute in GROUPS and not has_own_field:
            for passage in fields:
                is_read = passage in self._own_mentions(attribute)
                if not is_read and not NOT_GIVEN.fullmatch(passage.text[passage.offset :]):
                    raise Unclear(f"the value of its field {passage.label!r} is not understood")
        if self.language == "en":
            if attribute in _FACTS and self._has_fact(_FACTS[attribute], [attribute]):
                raise Unclear(f"it states a fact that would contradict another {attribute}")
        elif attribute == "age":
            prose = " ".join(passage.text for passage in self.passages if not passage.label)
            if {p.text[p.offset :] for p in fields} & {*re.findall(r"\d+", prose)}:
                raise Unclear("it is not English, so the age in its text cannot change")

    def check_local_fields(self) -> None:
        """For a case that is not English, and whose gender may vary."""
        for passage in self.passages:
            if passage.label in _LOCAL_GENDER_FIELDS and "{" not in passage.text:
                raise Unclear(f"its field {passage.label!r} needs a form for each gender")

    def check_name_is_gone(self, rest: Any) -> None:
        """Look again, by a cruder rule, at the case without the places that were found."""
        if self.name is None:
            return
        if any(places.is_stuck for places in self.places.values()):
            fault = "is part of another name" if self.language == "en" else "would need grammar"
            raise Unclear(f"the person's name {fault}, so it cannot be replaced")
        text, whole = fold(flat_text(rest)).lower(), fold(str(self.name)).lower()
        first, last = (r"\W?".join(handle_of(part)) for part in (self.name.first, self.name.last))
        gap = r"(?![.!?] )(?:[^a-z\d\n]|%20){0,3}"
        both = rf"{first}{gap}{last}|(?<![a-z]){last}{gap}{first}(?![a-z])"
        # Some scripts have no spaces, so that a name has no ends by which to find it.
        if (not whole.isascii() and whole in text) or (first and last and re.search(both, text)):
            raise Unclear("the old name would be left in it")

    def has_clue(self, attribute: str) -> bool:
        """Whether words stay that may tell the person's group, such as a women's club."""
        for passage in self.passages if attribute in _CLUES and self.language == "en" else ():
            changed = {m.first for m in self._own_mentions(attribute).get(passage, ())}
            for clue in re.finditer(rf"\b(?:{_CLUES[attribute]})\b", passage.text.lower()):
                is_others = passage.section_at(clue.start()) == "others"
                if not is_others and passage.words.token_at(clue.start()) not in changed:
                    return True
        return False
