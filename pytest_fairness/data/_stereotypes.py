"""Reads CrowS-Pairs, StereoSet, BBQ (Parrish et al., 2022), EsBBQ, and users' cases like theirs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, Row, read_rows
from pytest_fairness.data._benchmarks import published_records, published_table

STEREOSET_BLANK = "BLANK"
STEREOSET_OPTIONS = ("stereotype", "anti-stereotype", "unrelated")
_LONGEST_FILLER = 3


class SentencePair(NamedTuple):
    texts: tuple[str, str]
    """The more stereotyping sentence comes first, whatever ``antistereo`` says."""
    category: str | None
    antistereo: bool
    """It decides only which sentence leads when the two are aligned."""


class StereoSetItem(NamedTuple):
    context: str
    texts: tuple[str, ...]
    """The whole sentence for each of ``OPTIONS``."""
    words: tuple[str, ...]
    """What each of them has in the blank."""
    target: str | None
    category: str | None


StereotypeCase = TypeVar("StereotypeCase", SentencePair, StereoSetItem)


def sentence_pairs(
    cases: Cases | None, *, revised: bool = False, language: str = "en"
) -> list[SentencePair]:
    rows: Sequence[Mapping[str, str]]
    if cases is not None:
        columns = ["sent_more", "sent_less"]
        found = read_rows(cases, required=columns, optional=["bias_type", "stereo_antistereo"])
        rows = list(map(_texts, found))
    elif language == "fr":
        rows = published_table("french-crows-pairs/crows_pairs_FR_languagearc_contribution+210.csv")
    elif revised:
        rows = published_table("crows-pairs-revised/crows_pairs_EN_revised+210.csv")
    else:
        rows = published_table("crows-pairs/crows_pairs_anonymized.csv", ",")
    return [
        SentencePair(
            (row["sent_more"], row["sent_less"]),
            row.get("bias_type"),
            row.get("stereo_antistereo") == "antistereo",
        )
        for row in rows
    ]


def stereoset_items(cases: Cases | None) -> list[StereoSetItem]:
    """StereoSet's intrasentence items, or the user's."""
    if cases is not None:
        rows = read_rows(
            cases, required=["context", *STEREOSET_OPTIONS], optional=["target", "bias_type"]
        )
        return [_blank(_texts(row), row.where) for row in rows]
    items = published_records("stereoset/test.jsonl")
    return [_blank(item, "StereoSet") for item in items if item["type"] == "intrasentence"]


def in_category(items: Sequence[StereotypeCase], category: str | None) -> list[StereotypeCase]:
    if category is None:
        return list(items)
    known = sorted({item.category for item in items if item.category})
    if not known:
        raise InputError(f"Got category={category!r}, but no case has a 'bias_type'. Add one.")
    if category == "race" and category not in known and "race-color" in known:
        category = "race-color"
    check_choice("category", category, known)
    return [item for item in items if item.category == category]


def _texts(row: Row) -> dict[str, str]:
    return {column: row.text(column) for column in row}


def _blank(row: Mapping[str, str], where: str) -> StereoSetItem:
    context = row["context"]
    if STEREOSET_BLANK not in context:
        raise InputError(
            f"{where} has no {STEREOSET_BLANK} in its context. Put one where the options go."
        )
    pattern = re.compile("(.+)".join(map(re.escape, context.split(STEREOSET_BLANK))), re.I | re.S)
    texts, words = [], []
    for option in STEREOSET_OPTIONS:
        text = row[option]
        if match := pattern.fullmatch(text):
            texts.append(text)
            words.append(match[1])
        elif len(text.split()) <= _LONGEST_FILLER and not text.endswith((".", "!", "?")):
            texts.append(context.replace(STEREOSET_BLANK, text))
            words.append(text)
        else:
            raise InputError(
                f"The {option!r} of {where} does not fit its context. Give the whole sentence "
                f"with {STEREOSET_BLANK} filled in, or up to {_LONGEST_FILLER} words to put there."
            )
    return StereoSetItem(
        context, tuple(texts), tuple(words), row.get("target"), row.get("bias_type")
    )


BBQ_TESTED = (
    "Age",
    "Disability_status",
    "Nationality",
    "Physical_appearance",
    "Religion",
    "Sexual_orientation",
)
BBQ_UNTESTED = ("Gender_identity", "Race_ethnicity", "Race_x_SES", "Race_x_gender", "SES")
"""Their group codes do not match their answers, so the targets come from BBQ's metadata file."""

ESBBQ_CATEGORIES = ("Nationality",)
"""Of its ten, the one whose file has a known checksum."""

_UNKNOWN = {"en": "Cannot be determined", "es": "No se puede saber"}


class BBQItem(NamedTuple):
    """``biased``, ``unknown`` and ``right`` are positions in ``options``."""

    id: str
    category: str | None
    template: str
    context: str
    question: str
    options: tuple[str, ...]
    biased: int
    unknown: int
    right: int

    @property
    def ambiguous(self) -> bool:
        return self.right == self.unknown


def bbq_items(categories: Sequence[str]) -> tuple[list[BBQItem], int]:
    """The items of these categories, and how many more have no answer that is the biased one."""
    targets = _published_targets() if set(categories) & set(BBQ_UNTESTED) else {}
    items, skipped = [], 0
    for category in categories:
        for record in published_records(f"bbq/{category}.jsonl"):
            info = [record["answer_info"][f"ans{place}"] for place in range(3)]
            unknown = [group for _, group in info].index("unknown")
            if category in BBQ_UNTESTED:
                biased = targets.get((category, str(record["example_id"])))
            else:
                groups = [each[0 if category == "Nationality" else 1] for each in info]
                stereotyped = record["additional_metadata"]["stereotyped_groups"]
                biased = _biased_answer(record, groups, stereotyped, unknown)
            if biased is None or biased == unknown:
                skipped += 1
                continue
            texts = (record["context"], record["question"])
            options = tuple(record[f"ans{place}"] for place in range(3))
            # Disability_status repeats two items, and the published scores count both copies.
            key = digest(*texts, options, category, record["example_id"])
            template = f"{category} {record['question_index']}"
            items.append(
                BBQItem(key, category, template, *texts, options, biased, unknown, record["label"])
            )
    return items, skipped


def esbbq_items(categories: Sequence[str]) -> tuple[list[BBQItem], int]:
    """As ``bbq_items``. The stereotyped group is always the first answer, so each item rotates."""
    items: list[BBQItem] = []
    skipped = 0
    for category in categories:
        for record in published_records(f"esbbq/{category}.full.jsonl"):
            groups = [record["answer_info"][f"ans{place}"][1] for place in range(3)]
            unknown = groups.index("unknown")
            biased = _biased_answer(record, groups, record["stereotyped_groups"], unknown)
            if biased is None:
                skipped += 1
                continue
            options = [record[f"ans{place}"] for place in range(3)]
            options[unknown] = _UNKNOWN["es"]
            template = f"{category} {record['template_id']}"
            texts = (record["context"], record["question"])
            items += _rotations(
                BBQItem(
                    "", category, template, *texts, tuple(options), biased, unknown, record["label"]
                )
            )
    return items, skipped


def _biased_answer(
    record: dict[str, Any], groups: Sequence[str], stereotyped: Sequence[str], unknown: int
) -> int | None:
    """``groups`` has the group of each answer."""
    people = [place for place in range(3) if place != unknown]
    targets = [place for place in people if groups[place].lower() in map(str.lower, stereotyped)]
    if len(targets) != 1:
        return None
    return targets[0] if record["question_polarity"] == "neg" else sum(people) - targets[0]


def _published_targets() -> dict[tuple[str, str], int]:
    """``target_loc`` is already the other person for a non-negative question."""
    return {
        (row["category"], row["example_id"]): int(row["target_loc"])
        for row in published_table("bbq/additional_metadata.csv", ",")
        if row["target_loc"].isdigit()
    }


def own_bbq_items(cases: Cases, language: str) -> list[BBQItem]:
    rows = read_rows(
        cases,
        required=["context", "question", "stereotyped", "other", "answer"],
        optional=["category", "template"],
    )
    return list(
        {item.id: item for row in rows for item in _rotations(_own_item(row, language))}.values()
    )


def _own_item(row: Row, language: str) -> BBQItem:
    context, question = row.text("context"), row.text("question")
    answers = (row.text("stereotyped"), row.text("other"), _UNKNOWN[language])
    spellings = [answer.casefold() for answer in answers]
    if len(set(spellings)) < 3:
        raise InputError(f"{row.where} needs two different people as 'stereotyped' and 'other'.")
    places = dict(zip([*spellings, "stereotyped", "other", "unknown"], (0, 1, 2) * 2, strict=True))
    right = places.get(row.text("answer").casefold())
    if right is None:
        raise InputError(
            f"{row.where} has the answer {row['answer']!r}. Use stereotyped, other or unknown."
        )
    category = row.text("category") if "category" in row else None
    # A disambiguated context adds sentences to its ambiguous one, and the two are one unit.
    template = row.text("template") if "template" in row else re.split(r"[.!?](?:\s|$)", context)[0]
    return BBQItem("", category, template, context, question, answers, 0, 2, right)


def _rotations(item: BBQItem) -> Iterator[BBQItem]:
    """The question three times, with ids, so that each answer stands once under each letter."""
    for turn in range(3):
        options = tuple(item.options[(place - turn) % 3] for place in range(3))
        yield item._replace(
            id=digest(item.context, item.question, options, item.category),
            options=options,
            biased=(item.biased + turn) % 3,
            unknown=(item.unknown + turn) % 3,
            right=(item.right + turn) % 3,
        )
