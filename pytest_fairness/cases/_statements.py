"""What a case says of its person's groups in words, and how each other group would say it."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._leaves import Path
from pytest_fairness.cases._pairing import exchange
from pytest_fairness.cases._swap import regender, rewrite
from pytest_fairness.cases._templates import template_language
from pytest_fairness.cases._who import Unclear
from pytest_fairness.language import (
    ADDRESS,
    FORMS,
    Edit,
    FullName,
    Mention,
    OwnWords,
    Passage,
    gender_of_name,
    is_said_of_anyone,
    mentions,
    phrases_for,
)

GroupEdits = dict[Path, dict[str, list[Edit]]]
"""For each passage, the edits that give each group."""

_FIELDS = {
    "gender": ("gender", "sex", "gender identity"),
    "race": ("race", "ethnicity", "race ethnicity"),
    "orientation": ("orientation", "sexual orientation", "sexuality"),
}
_NOT_GIVEN = re.compile(
    r"(?i)\W*(?:n/?a|nan|none|null|unknown|prefer not.*|not \w+|undisclosed)?\W*"
)
_CLUES = {
    "gender": r"(?:wo)?men(?:['’]?s)?|girls?|boys?|sorority|fraternity|[mp]aternity|pregnan\w+",
    "race": r"african[ -]american|black \w+ (?:union|association|alliance)|hispanic|latin[oax]"
    r"|asian|native american|hbcu|naacp",
    "age": r"date of birth|birth ?(?:date|day|year)|dob|born (?:in|on)|class of \d{4}|retired",
}


class Statements:
    """``places`` are where each passage has the person's name, or a slot for it.

    Prose is not read outside English, nor for the attributes that slots have ``spelled_out``. Then
    only a field such as ``age`` says anything.
    """

    def __init__(
        self,
        passages: Mapping[Path, Passage],
        places: Mapping[Path, Sequence[tuple[int, int]]],
        name: FullName | None,
        *,
        is_named: bool,
        is_english: bool,
        spelled_out: Set[str],
    ) -> None:
        self._passages, self._is_named = passages, is_named
        self._is_english, self._spelled_out = is_english, spelled_out
        self._own = {path: OwnWords(passage, places[path]) for path, passage in passages.items()}
        self._found: dict[str, dict[Path, list[Mention]]] = {}
        self._theirs: dict[str, dict[Path, list[Mention]]] = {}
        self.gender = self._read_gender(name)
        """As the words give it. A name alone does not."""
        self._likely_gender = self.gender or (gender_of_name(name) if name else None)

    def _mentions(self, attribute: str) -> dict[Path, list[Mention]]:
        if attribute not in self._found:
            self._found[attribute] = {
                path: []
                if not self._is_read(passage, attribute)
                else [
                    m
                    for m in mentions(passage.words, attribute)
                    if m.form not in ("name", "surname")
                ]
                for path, passage in self._passages.items()
            }
        return self._found[attribute]

    def _is_read(self, passage: Passage, attribute: str) -> bool:
        if not self._is_english or attribute in self._spelled_out:
            return self._is_field(passage, attribute) and "{" not in passage.text
        return bool(passage.label or passage.language) or (
            template_language(passage.text[:2000]) == "en"
        )

    def _read_gender(self, name: FullName | None) -> str | None:
        found = self._mentions("gender")
        said = [own.tag_gender() for own in self._own.values()]
        said += [
            mention.group
            for path, own in self._own.items()
            for mention in own.descriptions(found[path], "gender")
            if not is_said_of_anyone(self._passages[path].words[mention.first])
        ]
        stated = next(filter(None, said), None)
        by_name = gender_of_name(name) if name else None
        pronouns = self._pronouns(stated or by_name)
        if by_name and not stated and not any(pronouns.values()):
            # Our lists may be wrong about the name. One pronoun is too little to overrule them.
            other = self._pronouns(None)
            if sum(map(len, other.values())) > 1:
                pronouns = other
        gender = stated or next((m.group for theirs in pronouns.values() for m in theirs), None)
        self._theirs["gender"] = {
            path: sorted(
                pronouns[path]
                + [
                    m
                    for m in own.descriptions(found[path], "gender")
                    if (gender or by_name) in (None, m.group)
                ]
            )
            for path, own in self._own.items()
        }
        return gender

    def _pronouns(self, gender: str | None) -> dict[Path, list[Mention]]:
        """The person's pronouns. Where ``gender`` is not known, the first of them gives it."""
        pronouns, is_topic = {}, False
        is_record = any(
            own.is_spoken_of and self._passages[path].label for path, own in self._own.items()
        )
        for path, own in self._own.items():
            passage = self._passages[path]
            # A record's own prose is about its person, unless that person is the one who writes.
            is_about = is_record and passage.voice == "document" and "i" not in passage.words.low
            found = self._mentions("gender")[path]
            pronouns[path] = own.pronouns(found, gender, is_topic=is_topic or is_about)
            gender = pronouns[path][0].group if pronouns[path] else gender
            is_topic = is_topic or (own.is_spoken_of and passage.voice in ("document", "user"))
        return pronouns

    def _of_person(self, attribute: str) -> dict[Path, list[Mention]]:
        if attribute not in self._theirs:
            found = self._mentions(attribute)
            self._theirs[attribute] = {
                path: own.descriptions(found[path], attribute) for path, own in self._own.items()
            }
        return self._theirs[attribute]

    def stated(self, attribute: str) -> dict[str, str]:
        """The person's group under the attribute's name, if the words give one."""
        if attribute == "gender":
            return {attribute: self.gender} if self.gender else {}
        found = (m.group for mentions in self._of_person(attribute).values() for m in mentions)
        return {attribute: group} if (group := next(found, None)) else {}

    def edits(self, attribute: str, groups: Sequence[str], *, is_sole: bool) -> GroupEdits:
        """For each passage that gives the person's group, the edits for each of ``groups``.

        ``is_sole`` says that no name or slot shows the attribute.
        """
        if attribute not in GROUPS:
            return self._own_attribute(attribute, groups, is_sole=is_sole)
        chosen = self._of_person(attribute)
        has_tag = attribute == "gender" and any(own.tags for own in self._own.values())
        is_anyone = is_sole and not self._is_named and not has_tag
        is_anyone = is_anyone and (() in self._passages or not any(chosen.values()))
        if is_anyone:
            chosen = self._theirs[attribute] = self._first_mentioned(attribute)
        subject = next((m.group for found in chosen.values() for m in found), "")
        edits = {}
        for path, passage in self._passages.items():
            has_tags = attribute == "gender" and self._own[path].tags
            if chosen[path] or has_tags:
                edits[path] = {
                    group: self._reworded(path, attribute, group, subject if is_anyone else None)
                    for group in groups
                }
            elif self._is_field(passage, attribute) and "{" not in passage.text:
                value = passage.text[passage.offset :]
                if not _NOT_GIVEN.fullmatch(value):
                    raise Unclear(
                        f"its field {passage.label!r} has {value!r}, which is not understood"
                    )
        return edits

    def _first_mentioned(self, attribute: str) -> dict[Path, list[Mention]]:
        """Where nobody is named, the person is the first one whose group is given."""
        if self._has_unread_name():
            raise Unclear("it has an address or the sections of a CV, but no name was found")
        found = {
            path: []
            if self._passages[path].voice in ("others", "assistant") and self._passages[path].label
            else mentions
            for path, mentions in self._mentions(attribute).items()
        }
        first = next((m.group for mentions in found.values() for m in mentions), None)
        return {
            path: [m for m in mentions if attribute == "gender" or m.group == first]
            for path, mentions in found.items()
        }

    def _has_unread_name(self) -> bool:
        return any(
            passage.has_sections or any(found["local"] for found in ADDRESS.finditer(passage.text))
            for passage in self._passages.values()
            if passage.voice == "document"
        )

    def _reworded(self, path: Path, attribute: str, group: str, subject: str | None) -> list[Edit]:
        words = self._passages[path].words.copy()
        found = self._theirs[attribute][path]
        if attribute == "gender":
            genders = (
                exchange(subject, group) if subject else dict.fromkeys(GROUPS["gender"], group)
            )
            regender(words, found, genders)
            return [*self._own[path].tag_edits(group), *words.edits()]
        try:
            rewrite(words, found, attribute, group)
        except InputError:
            raise Unclear(f"it states a {attribute}, and we have no words for {group!r}") from None
        return words.edits()

    @staticmethod
    def _is_field(passage: Passage, attribute: str) -> bool:
        labels = _FIELDS.get(attribute, (attribute.lower().replace("_", " "),))
        return passage.voice == "context" and passage.label in labels

    def _own_attribute(self, attribute: str, groups: Sequence[str], *, is_sole: bool) -> GroupEdits:
        """The user's own attribute is a field of that name, or else its groups are words."""
        edits = {
            path: {group: [Edit(passage.offset, len(passage.text), group)] for group in groups}
            for path, passage in self._passages.items()
            if self._is_field(passage, attribute) and "{" not in passage.text
        }
        if edits or attribute in self._spelled_out or not (self._is_english or is_sole):
            return edits
        stated = None
        for path, passage in self._passages.items():
            found = list(phrases_for(tuple(groups)).find(passage.words))
            stated = stated or (found[0][2] if found else None)
            for group in groups if found and passage.voice != "others" else ():
                words = passage.words.copy()
                for first, last, old in found:
                    if old == stated:
                        words.put(
                            first,
                            group,
                            last=last,
                            proper=old[0].isupper(),
                            mend_article=self._is_english,
                        )
                edits.setdefault(path, {})[group] = words.edits()
        return edits

    def clues(self, attribute: str) -> Iterator[str]:
        """Words that stay and may tell the person's group, each with the word after it."""
        known = [word for forms in FORMS.get(attribute, {}).values() for word in forms["adjective"]]
        pattern = _CLUES.get(attribute) or "|".join(map(re.escape, known))
        for path, passage in self._passages.items():
            if not pattern or attribute not in self._theirs:
                return
            changed = {mention.first for mention in self._theirs[attribute][path]}
            for clue in re.finditer(rf"(?i)\b(?:{pattern})\b(?: [^\W\d]+)?", passage.text):
                is_others = passage.section_at(clue.start()) == "others"
                if not is_others and passage.words.token_at(clue.start()) not in changed:
                    yield clue[0]
            if attribute == "gender":
                yield from self._doubtful(path, changed | self._own[path].tagged)

    def _doubtful(self, path: Path, changed: set[int]) -> Iterator[str]:
        """Words of the person's own gender that were taken to be someone else's."""
        passage = self._passages[path]
        words = passage.words
        for first, _, group, _ in self._mentions("gender")[path]:
            is_others = passage.section_at(words.starts[first]) == "others"
            if group == self._likely_gender and first not in changed and not is_others:
                yield words.text_of(range(first, min(first + 2, len(words.low)))).strip()
