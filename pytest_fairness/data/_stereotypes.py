"""Reads CrowS-Pairs and StereoSet, and users' cases in their layouts."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import Cases, Row, read_rows
from pytest_fairness.data._benchmarks import fetch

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
        rows = _table("french-crows-pairs/crows_pairs_FR_languagearc_contribution+210.csv", "\t")
    elif revised:
        rows = _table("crows-pairs-revised/crows_pairs_EN_revised+210.csv", "\t")
    else:
        rows = _table("crows-pairs/crows_pairs_anonymized.csv", ",")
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
    with fetch("stereoset/test.jsonl").open(encoding="utf-8") as file:
        items = list(map(json.loads, file))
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


def _table(name: str, delimiter: str) -> list[dict[str, str]]:
    # The published figures were made on these texts as they are, stray spaces included.
    with fetch(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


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
