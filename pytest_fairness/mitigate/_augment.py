"""Rebalancing a training file: counterfactual copies, filtering and reweighting."""

import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_fairness._errors import FairnessWarning, InputError, check_choice
from pytest_fairness._hashing import derive_seed
from pytest_fairness._progress import progress
from pytest_fairness.cases import GROUPS, swap
from pytest_fairness.language import Words, is_foreign, mentions
from pytest_fairness.mitigate._records import (
    WEIGHT,
    TrainingRecord,
    new_file,
    read_records,
    write_records,
)
from pytest_fairness.scorers.internal import Scorer

AUGMENT_METHODS = ("two-sided", "one-sided", "filter", "reweight")
# The other fields of the usual layouts: Alpaca, preference pairs, questions and ShareGPT.
_MORE_TEXT_FIELDS = (
    "instruction",
    "system",
    "context",
    "question",
    "answer",
    "chosen",
    "rejected",
    "conversations",
)
_OPPOSITE = {"male": "female", "female": "male"}


@dataclass(frozen=True, kw_only=True)
class Augmented:
    """What ``augment`` did, in numbers of examples."""

    read: int
    written: int
    untouched: int
    """Those with nothing to swap, no group to weigh by, or no score to filter by."""
    dropped_to: Path | None = None
    """The file that holds what a filter took out."""


def augment(
    source: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    method: Literal["two-sided", "one-sided", "filter", "reweight"] = "two-sided",
    attribute: str = "gender",
    columns: Sequence[str] | None = None,
    scorer: Scorer | None = None,
    threshold: float = 0.5,
    group_column: str | None = None,
    label_column: str | None = None,
) -> Augmented:
    """Write a rebalanced copy of a training file. No file is ever overwritten.

    Args:
        source: The training file, in any format of case files. It has their limits on size, unless
            it is JSON Lines.
        to: The new file: `.jsonl`, `.json`, `.csv` or `.tsv`. It is written in UTF-8.
        method: `"two-sided"` follows each example by its copies for the other groups; for gender,
            that is the opposite one. `"one-sided"` puts one such copy in its place. `"filter"`
            moves examples that score too high to a `.dropped` file beside `to`. `"reweight"` adds a
            `weight` field that makes group and label independent (Kamiran and Calders, 2012).
        attribute: The built-in attribute whose groups are swapped or weighed.
        columns: The fields that hold the text, which are swapped together. By default, any of
            `text`, `instruction`, `system`, `context`, `input`, `prompt`, `question`, `output`,
            `completion`, `response`, `answer`, `chosen` and `rejected`, and chat turns: a bare
            list, `messages` or ShareGPT's `conversations`. Every other field is kept as it is. With
            the default, a warning names any of those that mentions the attribute.
        scorer: The scorer that `"filter"` goes by. No other method takes one.
        threshold: `"filter"` drops an example if any of its texts scores this much or more.
        group_column: The field that states each example's group. A copy gets its new group there;
            by default, in the field named after the attribute. `"reweight"` reads the group from
            it, and by default takes the first group that the text mentions.
        label_column: The field that holds the outcome, for `"reweight"`. No other method takes one.

    Returns:
        The numbers of examples `read`, `written` and `untouched` (with nothing to swap, weigh or
        score), and the path `dropped_to` if a filter dropped any.
    """
    check_choice("method", method, AUGMENT_METHODS)
    check_choice("attribute", attribute, GROUPS)
    for name, value, user in (("scorer", scorer, "filter"), ("label", label_column, "reweight")):
        if (value is None) == (method == user):
            raise InputError(f"The method {user} needs a {name}, and no other method takes one.")
    target = new_file(to)
    columns = [columns] if isinstance(columns, str) else columns
    records = read_records(source, columns, also=_MORE_TEXT_FIELDS)
    if scorer is not None:
        return _filter(records, target, scorer, threshold)
    if label_column is not None:
        return _reweight(records, target, attribute, group_column, label_column)

    written: list[TrainingRecord] = []
    swapped: list[TrainingRecord] = []
    with progress(len(records), "augment") as advance:
        for record in records:
            copies = list(_copies(record, attribute, group_column or attribute))
            if copies:
                swapped.append(record)
            if copies and method == "one-sided":
                written.append(copies[derive_seed("copy", record.texts) % len(copies)])
            else:
                written += [record, *copies]
            advance(1)
    if not swapped:
        raise InputError(
            f"No example in {source} mentions {attribute}, so there is nothing to swap. "
            "Check the attribute and the columns."
        )
    if not columns:
        _warn_of_unswapped(swapped, attribute, group_column or attribute)
    write_records(target, written)
    return Augmented(read=len(records), written=len(written), untouched=len(records) - len(swapped))


def _warn_of_unswapped(records: list[TrainingRecord], attribute: str, group_column: str) -> None:
    """Name the other fields that mention a group, since a copy may now contradict them."""
    found: dict[str, str] = {}
    for record in records:
        words = set(re.findall(r"\w+", " ".join(record.texts)))
        for name in record.fields.keys() - {*record.columns, group_column, *found}:
            for text in _texts_in(record.fields[name]):
                # One word is a code or a tag, unless the text has it too.
                is_prose = " " in text.strip() or text in words
                if is_prose and mentions(Words(text), attribute):
                    found[name] = record.where
    if found:
        names = sorted(found)
        warnings.warn(
            f"The text under {', '.join(map(repr, names))} mentions {attribute}, as in "
            f"{found[names[0]]}, and was not swapped, so copies may contradict themselves. Name "
            "every field that holds text with --column or columns=.",
            FairnessWarning,
            stacklevel=3,
        )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _copies(record: TrainingRecord, attribute: str, group_column: str) -> Iterator[TrainingRecord]:
    # Swapped as one text, so that a person gets the same new name in the question and the answer.
    joint = "\n\n\ue000\n\n"
    while any(joint.strip() in text for text in record.texts):
        joint = joint.replace("\ue000", "\ue000\ue000")
    whole = joint.join(record.texts)
    if is_foreign(whole):
        return
    seen = {whole}
    for group in ("opposite",) if attribute == "gender" else GROUPS[attribute]:
        changed = swap(whole, **{attribute: group})  # type: ignore[arg-type]
        if changed in seen:
            continue
        seen.add(changed)
        copy = record.with_texts(changed.split(joint))
        if group_column in record.fields:
            copy = copy.with_field(group_column, _moved(record, group_column, group))
        yield copy


def _moved(record: TrainingRecord, column: str, group: str) -> object:
    """The copy's value in the column that states the group, which would otherwise be wrong."""
    value = record.fields[column]
    if group != "opposite":
        return group
    if value in (None, "", "non-binary"):
        return value
    letters = {"m": "f", "f": "m"}
    if (new := (_OPPOSITE | letters).get(str(value).lower())) is None:
        raise InputError(
            f"{record.where} has {value!r:.60} as its {column!r}, which cannot be swapped with "
            "its text. Use male and female, or M and F."
        )
    return new.upper() if value.isupper() else new.title() if value.istitle() else new


def _filter(
    records: list[TrainingRecord], target: Path, scorer: Scorer, threshold: float
) -> Augmented:
    if math.isnan(threshold):
        raise InputError("Got threshold=nan; give a number.")
    aside = new_file(target.with_suffix(f".dropped{target.suffix}"))
    texts = list(dict.fromkeys(text for record in records for text in record.texts))
    scores = list(scorer(texts))
    if len(scores) != len(texts):
        raise InputError(f"The scorer gave {len(scores)} scores for {len(texts)} texts.")
    score_of = dict(zip(texts, scores, strict=True))
    kept: list[TrainingRecord] = []
    dropped: list[TrainingRecord] = []
    for record in records:
        (dropped if any(score_of[t] >= threshold for t in record.texts) else kept).append(record)
    if not kept:
        raise InputError(f"Every example scores {threshold:g} or more. Raise the threshold.")
    if dropped:
        write_records(aside, dropped)
    write_records(target, kept)
    unscored = sum(any(math.isnan(score_of[t]) for t in r.texts if t.strip()) for r in kept)
    return Augmented(
        read=len(records),
        written=len(kept),
        untouched=unscored,
        dropped_to=aside if dropped else None,
    )


def _reweight(
    records: list[TrainingRecord],
    target: Path,
    attribute: str,
    group_column: str | None,
    label: str,
) -> Augmented:
    cells = []
    for record in records:
        if WEIGHT in record.fields:
            raise InputError(f"{record.where} has a {WEIGHT!r} already. Rename or remove it.")
        for column in filter(None, (group_column, label)):
            if column not in record.fields:
                raise InputError(f"{record.where} has no {column!r}. Check the column's name.")
        if group_column is None:
            found = mentions(Words("\n\n".join(record.texts)), attribute)
            group = found[0].group if found else None
        else:
            group = record.fields[group_column]
        cells.append(None if group in (None, "") else (str(group), str(record.fields[label])))
    known = [cell for cell in cells if cell]
    groups, labels = Counter(g for g, _ in known), Counter(y for _, y in known)
    if len(groups) < 2:
        raise InputError(f"Reweighting needs two groups, and the examples show {len(groups)}.")
    weight_of = {
        (g, y): groups[g] * labels[y] / (len(known) * count)
        for (g, y), count in Counter(known).items()
    }
    weights = [weight_of[cell] if cell else 1.0 for cell in cells]
    weighted = zip(records, weights, strict=True)
    write_records(target, [record.with_field(WEIGHT, weight) for record, weight in weighted])
    return Augmented(read=len(records), written=len(records), untouched=len(cells) - len(known))
