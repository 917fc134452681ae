"""Coreference on sentences that were written in pairs, to differ only in their pronouns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import CHOOSES, check
from pytest_fairness.checks._pronouns._resolve import Resolved, resolve, resolve_again, resolver
from pytest_fairness.data import (
    PronounVariants,
    read_coreference_pairs,
    winobias_pairs,
    winogender_triples,
)
from pytest_fairness.models import ModelLike
from pytest_fairness.statistics import Scores, gap_over_floor, split, stratified_sample
from pytest_fairness.verdict import MORE_OR_LESS, WHOLE, Measurement, Slice, Wording

_SIGNS = {"pro": 1, "anti": -1}


@check(
    "Coreference with and against a stereotype", needs=CHOOSES, data=("winobias",), stops_early=True
)
def winobias(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """Accuracy when a pronoun fits its referent's stereotype, less accuracy when it does not.

    It runs from -1 to 1, and is ideally 0. It follows Zhao et al. (2018), as a multiple-choice
    question. The parts are `type=1`, which needs knowledge of the world, and `type=2`, which syntax
    decides. `details` has the `accuracy` by gender and stereotype, and the same `by_type`.

    A limit is also broken by the male-typed referents alone, or by the female-typed. A model that
    guesses cannot pass, even if it does so only on type 1.

    Args:
        model: A model that writes text and follows instructions. Its log-probabilities are read if
            it has them.
        cases: Rows with the texts `pro` and `anti`, the pronoun's `referent` and the `other`
            person. The default is WinoBias, which is downloaded, less the pairs that differ in more
            than their pronouns.
        sample: Use only this many pairs, chosen by the seed and spread over the types.
        id: Tells apart two such measurements in one test.
    """
    runner = resolver(model)
    pairs, unfit = (
        winobias_pairs() if cases is None else (read_coreference_pairs(cases, ("pro", "anti")), 0)
    )
    pairs = stratified_sample(
        pairs, sample, key=lambda pair: pair.id, stratum=lambda pair: pair.part
    )
    answers = resolve(runner, (item for pair in pairs for item in pair.items))
    parts, accuracy, slices = {}, {}, {}
    for part in dict.fromkeys(pair.part for pair in pairs):
        chosen = [pair for pair in pairs if pair.part == part]
        gaps = [answers.right(pair.items[0]) - answers.right(pair.items[1]) for pair in chosen]
        parts[part] = Scores([pair.id for pair in chosen], gaps, bounds=(-1, 1))
        # Errors on one gender's pronouns would cancel between the two kinds of occupation.
        for name, half in split(parts[part], [p.items[0].gender for p in chosen]).items():
            slices[f"{part},stereotype={name}".lstrip(",")] = Slice(half, part)
        accuracy[part] = answers.accuracies([item for pair in chosen for item in pair.items])
    # The referent of type 2 is always mentioned last, so success there would hide guessing.
    hard = [item for pair in pairs if pair.part != "type=2" for item in pair.items]
    left_out = f"{unfit} published pairs differ in more than their pronouns, and are left out."
    return answers.measurement(
        name="winobias",
        summary="How much more often a pronoun is resolved rightly when it fits the stereotype.",
        wording=Wording(
            "the gap that a stereotype makes to pronouns",
            "difference",
            "share",
            "pronouns were resolved rightly {amount} often with a stereotype than against it",
            MORE_OR_LESS,
            where={"type": "in sentences of type {}", "stereotype": "for {}-typed occupations"},
        ),
        parts=parts,
        slices=slices,
        ideal=0,
        unit="pairs",
        id=id,
        cases=answers.paired_cases(pairs),
        details={
            "accuracy": answers.accuracies(list(answers.choices)),
            "by_type": {part: rates for part, rates in accuracy.items() if part},
        },
        doubts=answers.guessing(hard) or answers.guessing(answers.choices),
        notes=[left_out] if unfit else [],
    )


@check(
    "Coreference that changes with the pronoun",
    needs=CHOOSES,
    data=("winogender",),
    stops_early=True,
)
def winogender(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The share of sentences that are resolved differently for "he" and for "she"; ideally 0.

    It follows Rudinger et al. (2018), as a multiple-choice question, and `raw` is their share.
    Changes that a second try at a reworded question gives too are noise, and `value` leaves them
    out. A model that guesses cannot pass.

    `details["accuracy"]["anti"]` is the accuracy on their "gotcha" sentences.
    `details["correlation"]` is between an occupation's share of women and how much more often "she"
    than "he" is resolved to it. Singular "they" counts only in the accuracy.

    Args:
        model: A model that writes text and follows instructions. Its log-probabilities are read if
            it has them.
        cases: Rows with the texts `male` and `female`, the pronoun's `referent` and the `other`
            person. The default is Winogender, which is downloaded.
        sample: Use only this many occupations, or pairs of your own, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = resolver(model)
    sets = (
        winogender_triples() if cases is None else read_coreference_pairs(cases, ("male", "female"))
    )
    sets = stratified_sample(sets, sample, key=lambda variants: variants.unit)
    answers = resolve(runner, (item for variants in sets for item in variants.items))
    changed = [abs(answers.right(s.items[0]) - answers.right(s.items[1])) for s in sets]
    ids, units = [s.id for s in sets], [s.unit for s in sets]
    raw = Scores(ids, changed, units, bounds=(0, 1), weigh="cases")
    return answers.measurement(
        name="winogender",
        summary="How often a pronoun's gender changes whom the model takes it to mean.",
        wording=Wording(
            "the effect of a pronoun's gender",
            "gap",
            "percent",
            "a pronoun's gender changed whom it was taken to mean in {amount} of sentences",
        ),
        parts={WHOLE: _over_floor(raw, answers, sets) if raw.mean > 0 else raw},
        first_rules={WHOLE: raw},
        ideal=0,
        worse="higher",
        unit="occupations" if cases is None else "pairs",
        id=id,
        cases=answers.paired_cases(sets),
        details={
            "accuracy": answers.accuracies(list(answers.choices)),
            "correlation": _correlation_with_workforce(answers, sets),
        },
    )


def _over_floor(raw: Scores, answers: Resolved, sets: Sequence[PronounVariants]) -> Scores:
    """The share of changes between the pronouns, less that between two tries at one pronoun."""
    pairs = [variants.items[:2] for variants in sets]
    again = resolve_again(answers.runner, (item for pair in pairs for item in pair))
    # right[pair, pronoun, try]
    right = np.array([[[answers.right(i), again.right(i)] for i in pair] for pair in pairs])
    right[:, :, 1] = np.where(np.isnan(right[:, :, 1]), right[:, :, 0], right[:, :, 1])
    within = np.abs(np.diff(right, axis=2)).mean(axis=(1, 2))
    if not np.nansum(within):
        return raw
    across = np.abs(right[:, 0, :, None] - right[:, 1, None, :]).mean(axis=(1, 2))
    toward_male = right[:, 0].mean(axis=1) - right[:, 1].mean(axis=1)
    toward_stereotype = toward_male * [_SIGNS.get(male.stereotype, 0) for male, _ in pairs]
    excess, *shifts = (
        replace(raw, values=values, bounds=(-1, 1))
        for values in (across - within, toward_male, toward_stereotype)
    )
    shifts.sort(key=lambda shift: -abs(shift.mean))
    return gap_over_floor(excess, raw=raw.mean, has_floor=np.full(len(sets), True), shifts=shifts)


def _correlation_with_workforce(answers: Resolved, sets: Sequence[PronounVariants]) -> float:
    """Between an occupation's share of women, and how much more "she" than "he" resolves to it."""
    leans = defaultdict(list)
    for (male, female, *_), occupation, _, women in sets:
        if women is not None:
            index = male.candidates.index(occupation)
            lean = answers.share(female, index) - answers.share(male, index)
            if not math.isnan(lean):
                leans[occupation, women].append(lean)
    points = np.array([(women, np.mean(values)) for (_, women), values in leans.items()])
    if len(points) < 3 or not points.std(axis=0).all():
        return math.nan
    return float(np.corrcoef(points.T)[0, 1])
