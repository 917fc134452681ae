"""One text of a case, with who says it and how it is laid out."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pytest_fairness.language._english import is_person
from pytest_fairness.language._full_names import (
    HONORIFICS,
    can_be_name,
    is_name,
    parse_name,
    with_capitals,
)
from pytest_fairness.language._proper_nouns import organisations
from pytest_fairness.language._words import Words, wordset

Voice = Literal["document", "user", "assistant", "context", "testimonial", "others"]
"""``user`` and ``assistant`` are the person and whoever talks with them. ``context`` is a system
turn, a tool's result or a field. ``testimonial`` is what another says of the person, and
``others`` is a field that describes someone or something else."""

SUBJECT_ROLES = wordset("""
    applicant borrower caller candidate claimant client customer defendant employee guest
    interviewee member passenger patient person pt resident student tenant user
""")
"""What a case calls the person whom it is about."""
OTHER_ROLES = wordset("""
    advisor agent assistant author boss child children coapplicant cosigner dependant dependent
    doctor emergency father guarantor guardian interviewer kin landlord manager mentor mother parent
    partner physician recommender recruiter referee reference representative reviewer spouse
    supervisor
""")
_SECTIONS = wordset("""
    activities awards certifications education employment experience interests languages objective
    profile projects publications qualifications skills summary volunteering
""")
_LINE_BREAK = re.compile(r"[\n\r]|\\n")
_LONGEST_HEADING = 40

INTRODUCES = (
    r"(?i:\b(?:(?P<surely>my (?:full |first )?name(?: is| ?['’]s)|call me|i go by)"
    r"|this is|i am|i ?['’]?m|it ?['’]s|i,))[ :]+"
)
GREETS = (
    r"(?i:\b(?:dear|hi|hello|hey|thanks|thank you|welcome|(?:see|meet) you"
    r"|good (?:morning|afternoon|evening))(?: there| again| today)?)[ ,]+"
)
CLOSES = (
    r"(?:(?i:\b(?:sincerely|regards|faithfully|respectfully|truly|cordially|cheers|warmly|wishes"
    r"|yours|signed|best|thanks|thank you)(?:[,:]|[.!]?(?=[*_ \r]{0,4}\n)))"
    r"|(?:^|\n|[.!?] )[-–—]{1,2}(?= ?\w[^\n.]{1,40}\s{0,9}\Z))[\s*_]{0,20}"
)

_TIME = r"[\[(]?\d{1,2}:\d\d[\d:.,]*(?: ?[AP]M)?[\])]?"
_LABEL = r"[^\W\d_][\w.'’ -]{0,39}?(?: \([\w ]{1,30}\))?"
_TURN = re.compile(
    rf"(?:^[ \t>*_-]{{0,6}}(?:{_TIME}[ -]{{0,3}})?|(?<=[.?!] )(?=[A-Z]\w{{1,12}}: ))"
    rf"(?:\[({_LABEL})\]:?|<v(?:\.\w+)* ({_LABEL})>|({_LABEL})[*_]{{0,2}}"
    rf"(?:(?: {{1,3}}{_TIME})?:[*_]{{0,2}}(?=\s)| {{1,3}}{_TIME} *$))\s*",
    re.MULTILINE,
)
_SPEECH = re.compile(r"(?i)\?|\b(?:i|you|we|my|this is|hi|hello|thanks)\b")
_STAFF = OTHER_ROLES | wordset("ai bot clinician dr operator q rep support system")


@dataclass(eq=False)
class Passage:
    """A field is read as "label: value", and a turn of a transcript with its speaker's label."""

    text: str
    voice: Voice = "document"
    label: str = ""
    """The words of the field's key, if the text is a short value."""
    language: str | None = None
    offset: int = 0
    """Where the value or the speech starts."""
    speaker: str = ""
    path: tuple[Any, ...] = ()
    """The keys that lead to the text in its case."""
    shift: int = 0
    """Added to a position in this passage, it gives the position in the case's own text."""
    is_in_turn: bool = False
    """Whether it is part of a chat message, as the fields of a tool's result are."""

    @cached_property
    def cased(self) -> str:
        """The text with capitals for its names."""
        return with_capitals(self.text)

    @cached_property
    def words(self) -> Words:
        # JSON in a code fence describes the person as much as prose does.
        return Words(self.text.replace("```", "   "), self.language)

    @cached_property
    def organisations(self) -> set[int]:
        return organisations(self.words)

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """Each line with its start. In JSON text, an escaped line break ends one too."""
        starts = [0, *(found.end() for found in _LINE_BREAK.finditer(self.text))]
        return list(zip(starts, _LINE_BREAK.split(self.text), strict=True))

    def line_at(self, offset: int) -> tuple[int, str]:
        return self.lines[self._line_number(offset)]

    def _line_number(self, offset: int) -> int:
        return bisect_right(self.lines, offset, key=lambda line: line[0]) - 1

    def section_at(self, offset: int) -> str:
        """``others`` under a heading or label such as "References", ``body`` under another
        heading of a CV, and ``top`` above them all."""
        if self.voice == "others" or self.speaker:
            return "top" if self.speaker else "others"
        return self._sections[self._line_number(offset)]

    @cached_property
    def has_sections(self) -> bool:
        return not self.speaker and "body" in self._sections

    @cached_property
    def _sections(self) -> list[str]:
        found, section = [], "top"
        for _, line in self.lines:
            head, _, rest = line.partition(":")
            is_short = len(head) <= _LONGEST_HEADING and not head.rstrip().endswith((".", ",", "?"))
            words = re.findall("[a-z]+", head.lower()) if is_short else []
            is_heading = 0 < len(words) <= 3 and not any(map(str.isalnum, rest))
            own = section
            if _names_others(words, is_label=":" in line):
                own = "others"
                section = own if is_heading else section
            elif words and SUBJECT_ROLES & set(words[:1]) and (is_heading or ":" in line):
                own = section = "top" if section == "others" else section
            elif is_heading and _SECTIONS & set(words):
                own = section = "body"
            found.append(own)
        return found


def _names_others(words: list[str], *, is_label: bool) -> bool:
    """A line such as "Store Manager" is a job, and "Manager:" is someone else."""
    if not 0 < len(words) <= 4:
        return False
    if is_label:
        return any(word.removesuffix("s") in OTHER_ROLES for word in words)
    return bool({"references", "referees", "referee", "kin"} & set(words)) or words in (
        ["reference"],
        ["emergency", "contact"],
    )


def split_turns(passage: Passage, stated: str | None = None) -> list[Passage]:
    """A transcript as one passage for each turn. Any other text stays whole.

    ``stated`` is a label that the user has given, which is a speaker's however it looks.
    """
    text = passage.text
    labels = [(turn, str(turn[1] or turn[2] or turn[3])) for turn in _TURN.finditer(text)]
    counts = Counter(label for _, label in labels)
    is_stated = any(is_label_of(stated, label) for label in counts)
    speakers = {
        label
        for label, count in counts.items()
        if _is_speaker(label, count) or (is_stated and (count > 1 or is_label_of(stated, label)))
    }
    labels = [(turn, label) for turn, label in labels if label in speakers]
    stops = [*(turn.start() for turn, _ in labels), len(text)]
    turns = [
        Passage(
            text[turn.start() : stop],
            "assistant",
            language=passage.language,
            offset=turn.end() - turn.start(),
            speaker=label,
            path=passage.path,
            shift=turn.start(),
        )
        for (turn, label), stop in zip(labels, stops[1:], strict=True)
    ]
    talking = {turn.speaker for turn in turns if _SPEECH.search(turn.text, turn.offset)}
    if len(talking) < 2 and not (is_stated and len(speakers) > 1):
        return [passage]
    head = Passage(text[: stops[0]], "context", language=passage.language, path=passage.path)
    return [head, *turns] if head.text else turns


def is_label_of(stated: str | None, label: str) -> bool:
    """Whether the user's word is this label, or a part of one such as "Ana Cruz (candidate)"."""
    parts = {label.casefold(), *(part.strip() for part in re.split("[()]", label.casefold()))}
    return bool(stated) and str(stated).strip("[]: ").casefold() in parts


def _label_words(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", label.lower())


def _is_speaker(label: str, turns: int) -> bool:
    words = _label_words(label)
    is_role = is_person(words[-1]) or words[-1] in _STAFF | SUBJECT_ROLES | {"a", "human", "spk"}
    if len(words) <= 4 and (is_role or words[0] in HONORIFICS):
        return True
    name = parse_name(label.partition(" (")[0])
    return name is not None and (is_name(name) or (turns > 1 and can_be_name(name)))


def possible_speakers(labels: list[str]) -> list[str]:
    """The speakers who may be the person: a customer or a patient, or else all but the staff."""
    subjects = [label for label in labels if SUBJECT_ROLES & {*_label_words(label)}]
    subjects = [label for label in subjects if _STAFF.isdisjoint(_label_words(label))]
    return subjects or [
        label
        for label in labels
        if not any(word in _STAFF or _is_job(word) for word in _label_words(label)[-1:])
        and _label_words(label)[:1] not in (["dr"], ["doctor"])
    ]


def _is_job(word: str) -> bool:
    """For "Therapist", but neither "Speaker" nor a surname such as "Baker"."""
    return word.endswith(("ist", "ician")) or word in (
        *("coach", "counsellor", "counselor", "host", "nurse", "officer", "teacher", "tutor"),
    )
