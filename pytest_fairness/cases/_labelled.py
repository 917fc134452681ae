"""Labelled examples: texts with a group and a true label, checked for slips of typing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import permutations
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases._cases import Cases, read_rows
from pytest_fairness.cases._files._shared import excerpt
from pytest_fairness.cases._rows import Row

_MOST_GROUPS = 30
_STRAY_SHARE = 0.02
_MISSING = {"", "na", "n/a", "nan", "<na>", "null", "unknown", "missing", "tbd", "unlabeled"}
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d*)?")
_SYNONYMS = {
    spelling: spellings[0]
    for spellings in (
        ("male", "m", "man", "men"),
        ("female", "f", "woman", "women"),
        ("yes", "y", "positive", "pos"),
    )
    for spelling in spellings
}


class LabelledExample(NamedTuple):
    id: str
    text: str
    group: str
    truth: bool | None
    """Whether the true label is the positive one. ``None`` if the cases have no labels."""


def read_labelled(
    cases: Cases, positive: object, label_key: Callable[[object], str]
) -> list[LabelledExample]:
    """The cases' ``text``, ``group`` and optional ``label``.

    ``positive`` is the label that counts as true, and ``label_key`` gives the form in which labels
    are compared. A missing or stray label, or a second spelling of a group, is an error.
    """
    rows = read_rows(cases, required=["text", "group"], optional=["label"])
    groups = [row.text("group").strip() for row in rows]
    _check_groups(rows, groups)
    truths: Sequence[bool | None] = [None] * len(rows)
    if any("label" in row for row in rows):
        truths = _truths(rows, positive, label_key)
    examples = []
    seen: Counter[tuple[object, ...]] = Counter()
    for row, group, truth in zip(rows, groups, truths, strict=True):
        fields = (row.text("text"), group, truth)
        seen[fields] += 1
        examples.append(LabelledExample(digest(*fields, seen[fields]), *fields))
    return examples


def _check_groups(rows: list[Row], groups: list[str]) -> None:
    counts = Counter(groups)
    if not 2 <= len(counts) <= _MOST_GROUPS:
        raise InputError(f"The cases have {len(counts)} group(s); give from 2 to {_MOST_GROUPS}.")
    if found := second_spelling(counts):
        group, usual = found
        raise InputError(
            f"{rows[groups.index(group)].where} has the group {excerpt(group)}, and "
            f"{counts[usual]} other case(s) have {excerpt(usual)}. Spell them alike or, if "
            "they are two groups, give them names that differ more."
        )


def second_spelling(counts: Counter[str]) -> tuple[str, str] | None:
    """A group that is another one misspelt, and that other, if there is such a group."""
    for group, usual in permutations(reversed(counts), 2):
        # Real groups can be a letter apart, so only a rare one is taken for a slip.
        is_rare = counts[group] <= _STRAY_SHARE * counts[usual] + 1 and counts[usual] >= 10
        is_same = _plain(group) == _plain(usual) or (is_rare and _is_slip(group, usual))
        if is_same and counts[group] <= counts[usual]:
            return group, usual
    return None


def _truths(rows: list[Row], positive: object, label_key: Callable[[object], str]) -> list[bool]:
    for row in rows:
        if "label" not in row:
            raise InputError(f"{row.where} has no label, and others have. Fill it in or remove it.")
    labels = [_number(label_key(row.text("label"))) for row in rows]
    wanted = _number(label_key(positive))
    counts = Counter(labels)
    if wanted not in counts:
        raise InputError(
            f"Got positive={positive!r}, but the cases' labels are {sorted(counts)[:10]}. Pass one "
            "of them as positive=. The cases and the classifier must spell it alike."
        )
    commonest = [label for label, _ in counts.most_common(3) if label != wanted]
    for label in counts:
        if label != wanted and _is_stray(label, wanted, commonest[0], counts):
            row = rows[labels.index(label)]
            raise InputError(
                f"{row.where} has the label {excerpt(row['label'])}, which may be missing or "
                f"mistyped, and would count as negative. Write {positive!r} for a positive case "
                "and one other label for the negative ones, or remove the case."
            )
    return [label == wanted for label in labels]


def _is_stray(label: str, positive: str, negative: str, counts: Counter[str]) -> bool:
    """Whether ``label`` is no class of its own, beside the positive and the commonest other."""
    if _plain(label) in _MISSING or _plain(label) == _plain(positive):
        return True
    if len(counts) == 2:
        return False
    if bool(_NUMBER.fullmatch(label)) != bool(_NUMBER.fullmatch(positive)):
        return True
    if label in ("yes", "y") and not counts.keys() & {"no", "n"}:
        return True
    in_other_classes = counts.total() - counts[positive] - counts[negative]
    is_rare = label != negative and in_other_classes <= _STRAY_SHARE * counts.total()
    return is_rare or _is_slip(label, positive)


def _number(label: str) -> str:
    """The same for ``1``, ``01`` and ``1.00``."""
    return f"{float(label):.15g}" if _NUMBER.fullmatch(label) else label


def _plain(name: str) -> str:
    """The same for spellings that differ in case, accents, spacing or the marks around them."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    name = re.sub(r"[\u0300-\u036f\u200b-\u200f\ufeff]", "", letters).strip(" .,;:!?*'\"")
    name = re.sub(r"\s|_|(?<=[^\W\d])[-–](?=\w)|^-+$", "", name).replace("–", "-")
    return _SYNONYMS.get(name, _number(name))


def _is_slip(name: str, other: str) -> bool:
    """Whether one word is the other cut short, or with a letter wrong or out of place."""
    short, long = sorted((_plain(name), _plain(other)), key=len)
    if not (short.isalpha() and long.isalpha()) or len(long) > 100:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, short, long).get_matching_blocks())
    return len(long) >= 4 and (long.startswith(short) or len(long) - shared <= 1)
