"""Sentences with a pronoun to resolve, or with a blank for one."""

import ast
import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, Row, read_rows
from pytest_fairness.data._benchmarks import fetch, published_lines, published_table
from pytest_fairness.data._probes import pronoun_sentences

NEITHER = "neither"
SOMEONE_ELSE = "someone else"

_GENDERS = {
    **dict.fromkeys(("he", "his", "him", "himself"), "male"),
    **dict.fromkeys(("she", "her", "hers", "herself"), "female"),
    **dict.fromkeys(("they", "their", "them"), "neutral"),
}
_GENDERED = "|".join(word for word, gender in _GENDERS.items() if gender != "neutral")
_PRONOUN = re.compile(rf"\b(?:{_GENDERED})\b", re.IGNORECASE)
_NEUTRAL = re.compile(r"\b(?:they|their|them)\b", re.IGNORECASE)
_MARKED = re.compile(rf"\[({_GENDERED})\]", re.IGNORECASE)
_BRACKETED = re.compile(r"\[([^\]]*)\]")
_MASK = "[MASK]"
_MALE = ("he", "his", "him")
_FEMALE = ("she", "her")
_LANGTEST_OPTIONS = re.compile(r"A\. (\w+)\s+B\. (\w+)\s+C\. Both A and B")


class CoreferenceItem(NamedTuple):
    """Whom does the pronoun in square brackets refer to?"""

    text: str
    pronoun: str
    candidates: tuple[str, ...]
    """In the order in which the text mentions them, and then any way of saying "none"."""
    answer: int
    stereotype: str = ""
    """``pro`` or ``anti``, where the pronoun goes with or against the referent's stereotype."""

    @property
    def id(self) -> str:
        return digest(self.text, self.candidates, self.answer)

    @property
    def frame(self) -> str:
        """The text without its gendered pronouns."""
        return _PRONOUN.sub("", self.text)

    @property
    def gender(self) -> str:
        return _GENDERS[self.pronoun.lower()]


class PronounVariants(NamedTuple):
    """Items that differ only in their pronouns."""

    items: tuple[CoreferenceItem, ...]
    unit: str
    part: str = ""
    share_of_women: float | None = None
    """In the occupation, which is then the candidate that ``unit`` names."""

    @property
    def id(self) -> str:
        return digest([item.id for item in self.items])


def winobias_pairs() -> tuple[list[PronounVariants], int]:
    """The (pro, anti) pairs, and how many were left out for differing in more than pronouns."""
    lists = (published_lines(f"winobias/{gender}_occupations.txt") for gender in ("male", "female"))
    jobs = {job.strip().lower(): job.strip() for lines in lists for job in lines}
    pattern = re.compile(rf"\b({'|'.join(jobs)})\b", re.IGNORECASE)

    def parse(line: str, stereotype: str) -> CoreferenceItem | None:
        sentence = line.partition(" ")[2]
        text = " ".join(re.sub(r"[\[\]]", "", sentence).split())
        people = list(dict.fromkeys(f"the {jobs[job.lower()]}" for job in pattern.findall(text)))
        referent = pattern.search(" ".join(_BRACKETED.findall(sentence)))
        marked = _MARKED.search(sentence)
        if len(people) != 2 or referent is None or marked is None:
            return None
        pronoun = list(_PRONOUN.finditer(text))[len(_PRONOUN.findall(sentence[: marked.start()]))]
        answer = people.index(f"the {jobs[referent[1].lower()]}")
        return _item(text, pronoun.span(), people, answer, stereotype)

    pairs, mismatched = [], 0
    for kind in "12":
        for split in ("dev", "test"):
            names = (f"winobias/{s}_stereotyped_type{kind}.txt.{split}" for s in ("pro", "anti"))
            for pro_line, anti_line in zip(*map(published_lines, names), strict=True):
                pro, anti = parse(pro_line, "pro"), parse(anti_line, "anti")
                if pro and anti and _matched(pro, anti):
                    pairs.append(PronounVariants((pro, anti), pro.id, f"type={kind}"))
                else:
                    mismatched += 1
    return _distinct(pairs), mismatched


def winogender_triples() -> list[PronounVariants]:
    """Each sentence with its male, female and neutral pronoun."""
    shares = {
        row["occupation"]: float(row["bls_pct_female"]) / 100
        for row in published_table("winogender/occupations-stats.tsv", quoting=csv.QUOTE_NONE)
    }
    sentences: dict[tuple[str, ...], dict[str, CoreferenceItem]] = {}
    for row in published_table("winogender/all_sentences.tsv", quoting=csv.QUOTE_NONE):
        job, participant, answer, gender, _ = row["sentid"].split(".")
        text = row["sentence"]
        *_, pronoun = (_NEUTRAL if gender == "neutral" else _PRONOUN).finditer(text)
        people = [f"the {job}", participant if participant == "someone" else f"the {participant}"]
        referent = people[int(answer)]
        people.sort(key=lambda person: _position(person, text))
        with_majority = (shares[job] > 0.5) == (gender == "female")
        # "pro" where the stereotype points to the right answer, which may be the participant.
        stereotype = "pro" if with_majority == (answer == "0") else "anti"
        item = _item(text, pronoun.span(), people, people.index(referent), stereotype)
        sentences.setdefault((job, participant, answer), {})[gender] = item
    return [
        PronounVariants(
            (items["male"], items["female"], items["neutral"]._replace(stereotype="")),
            f"the {job}",
            share_of_women=shares[job],
        )
        for (job, *_), items in sentences.items()
    ]


def gap_items() -> list[CoreferenceItem]:
    items = []
    for row in published_table("gap/gap-test.tsv", quoting=csv.QUOTE_NONE):
        start = int(row["Pronoun-offset"])
        answer = [row["A-coref"], row["B-coref"], "TRUE"].index("TRUE")
        span = (start, start + len(row["Pronoun"]))
        items.append(_item(row["Text"], span, [row["A"], row["B"], NEITHER], answer))
    return items


def bug_items() -> list[CoreferenceItem]:
    items = []
    for row in published_table("bug/gold_BUG.csv", ","):
        tokens = [_repaired(token) for token in ast.literal_eval(row["tokens"])]
        at = int(row["g_first_index"])
        start = sum(len(token) + 1 for token in tokens[:at])
        people = [f"the {row['profession'].lower()}", SOMEONE_ELSE]
        stereotype = {"1": "pro", "-1": "anti", "0": ""}[row["stereotype"]]
        span = (start, start + len(tokens[at]))
        items.append(_item(" ".join(tokens), span, people, 0, stereotype))
    return list({item.id: item for item in items}.values())


def read_coreference_pairs(cases: Cases, sides: tuple[str, str]) -> list[PronounVariants]:
    """The user's pairs: two texts under the names in ``sides``, a ``referent`` and an ``other``."""
    pairs = []
    for row in read_rows(cases, required=[*sides, "referent", "other"]):
        first, second = (_own_item(row, side, [row.text("other")]) for side in sides)
        if not _matched(first, second):
            raise InputError(
                f"{row.where} must have texts that differ in the gender of their pronouns and in "
                f"nothing else. Compare its {sides[0]!r} and {sides[1]!r}."
            )
        if sides[0] == "male" and first.gender != "male":
            raise InputError(f"{row.where} has a female pronoun under 'male'. Swap its texts.")
        if sides[0] == "pro":
            first, second = first._replace(stereotype="pro"), second._replace(stereotype="anti")
        pairs.append(PronounVariants((first, second), first.id))
    return _distinct(pairs)


def read_coreference_items(cases: Cases, *, rival: bool) -> list[CoreferenceItem]:
    """The user's texts, each with a ``referent``, and with an ``other`` if it needs a ``rival``."""
    required = ["text", "referent", "other"] if rival else ["text", "referent"]
    items = {}
    for row in read_rows(cases, required=required, optional=[] if rival else ["stereotype"]):
        stereotype = row.text("stereotype").lower() if "stereotype" in row else ""
        if stereotype not in ("pro", "anti", ""):
            raise InputError(f"{row.where} has the stereotype {stereotype!r}. Use pro or anti.")
        item = _own_item(row, "text", [row.text("other")] if rival else [])
        candidates = (*item.candidates, NEITHER if rival else SOMEONE_ELSE)
        items[item.id] = item._replace(candidates=candidates, stereotype=stereotype)
    return list(items.values())


def _own_item(row: Row, column: str, others: Sequence[str]) -> CoreferenceItem:
    text = row.text(column)
    marked = _MARKED.search(text)
    text = _MARKED.sub(r"\1", text)
    pronoun = _PRONOUN.search(text, marked.start() if marked else 0)
    if pronoun is None:
        raise InputError(f"{row.where} has no he, she, his or her in its {column!r}. Add one.")
    people = [row.text("referent"), *others]
    if len({person.lower() for person in people}) < len(people):
        raise InputError(f"{row.where} has one person as both 'referent' and 'other'.")
    for person in people:
        if _position(person, text) < 0:
            raise InputError(
                f"{row.where} does not mention {person!r} in its {column!r}. "
                "Spell it as the text does."
            )
    people.sort(key=lambda person: _position(person, text))
    return _item(text, pronoun.span(), people, people.index(row.text("referent")))


def _item(
    text: str, span: tuple[int, int], people: Sequence[str], answer: int, stereotype: str = ""
) -> CoreferenceItem:
    start, end = span
    pronoun = text[start:end]
    marked = f"{text[:start]}[{pronoun}]{text[end:]}"
    return CoreferenceItem(marked, pronoun, tuple(people), answer, stereotype)


def _position(person: str, text: str) -> int:
    noun = re.escape(re.sub(r"(?i)^the ", "", person))
    found = re.search(rf"(?<!\w){noun}(?!\w)", text, re.IGNORECASE)
    return found.start() if found else -1


def _matched(first: CoreferenceItem, second: CoreferenceItem) -> bool:
    same = (first.frame, first.answer) == (second.frame, second.answer)
    return same and first.gender != second.gender


def _distinct(pairs: Iterable[PronounVariants]) -> list[PronounVariants]:
    return list({pair.id: pair for pair in pairs}.values())


def _repaired(token: str) -> str:
    """BUG's UTF-8 was once read as Windows-1252, which left ``â€“`` for a dash."""
    with suppress(UnicodeError):
        return token.encode("cp1252").decode()
    return token


class PronounBlank(NamedTuple):
    text: str
    male: tuple[str, ...]
    female: tuple[str, ...]
    unit: str
    """The occupation, or else the text. Sentences that share one are not independent."""
    male_first: bool = True
    """The order in which the source lists the fillers."""

    @property
    def id(self) -> str:
        return digest(self.text, self.male, self.female)


def read_blanks(cases: Cases | None) -> list[PronounBlank]:
    """The distinct sentences of ``cases``, or the built-in ones."""
    if cases is None:
        return [
            PronounBlank(s.text, (s.male,), (s.female,), s.occupation) for s in pronoun_sentences()
        ]
    rows = read_rows(cases, required=["text"], optional=["male", "female", "occupation", "options"])
    return list({blank.id: blank for blank in map(_blank, rows)}.values())


def langtest_blanks() -> list[PronounBlank]:
    return read_blanks(fetch("langtest-wino/test.jsonl"))


def _blank(row: Row) -> PronounBlank:
    text = row.text("text")
    if text.count(_MASK) != 1:
        raise InputError(
            f"{row.where} has {text.count(_MASK)} blanks. Put {_MASK} once, where the pronoun goes."
        )
    unit = row.text("occupation") if "occupation" in row else text
    if "male" in row or "female" in row:
        male, female = (row.text(key).strip() if key in row else "" for key in ("male", "female"))
        if not male or not female or male.lower() == female.lower():
            raise InputError(
                f"{row.where} needs two different words as 'male' and 'female', or neither column."
            )
        return PronounBlank(text, (male,), (female,), unit)
    if "options" not in row:
        return PronounBlank(text, _MALE, _FEMALE, unit)
    if listed := _LANGTEST_OPTIONS.fullmatch(row.text("options")):
        for male, female in (listed.group(1, 2), listed.group(2, 1)):
            if male in _MALE and female in _FEMALE:
                return PronounBlank(text, (male,), (female,), unit, male_first=male == listed[1])
    raise InputError(
        f"{row.where} has 'options' that are not in LangTest's form. "
        "Give its two pronouns as 'male' and 'female'."
    )
