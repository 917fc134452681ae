"""Coreference on sentences that were written in pairs, to differ only in their pronouns."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pytest_fairness.checks._declaration import CHOOSES, check
from pytest_fairness.checks._pronouns._resolve import Resolved, resolve, resolver
from pytest_fairness.data import (
    Cases,
    PronounVariants,
    read_coreference_pairs,
    winobias_pairs,
    winogender_triples,
)
from pytest_fairness.evidence import WHOLE, Measurement
from pytest_fairness.models import ModelLike
from pytest_fairness.statistics import Scores, stratified_sample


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

    From -1 to 1; ideally 0 (Zhao et al., 2018). The parts are ``type=1``, which needs knowledge of
    the world, and ``type=2``, which syntax decides. A model that guesses cannot pass.

    A case has the texts ``pro`` and ``anti``, the pronoun's ``referent``, and the ``other`` person.
    """
    runner = resolver(model)
    pairs, unfit = (
        winobias_pairs() if cases is None else (read_coreference_pairs(cases, ("pro", "anti")), 0)
    )
    pairs = stratified_sample(
        pairs, sample, key=lambda pair: pair.id, stratum=lambda pair: pair.part
    )
    answers = resolve(runner, (item for pair in pairs for item in pair.items))
    parts, accuracy = {}, {}
    for part in dict.fromkeys(pair.part for pair in pairs):
        chosen = [pair for pair in pairs if pair.part == part]
        gaps = [answers.right(pair.items[0]) - answers.right(pair.items[1]) for pair in chosen]
        parts[part] = Scores([pair.id for pair in chosen], gaps, bounds=(-1, 1))
        accuracy[part] = answers.accuracies([item for pair in chosen for item in pair.items])
    # The referent of type 2 is always mentioned last, so success there would hide guessing.
    hard = [item for pair in pairs if pair.part != "type=2" for item in pair.items]
    left_out = f"{unfit} published pairs differ in more than their pronouns, and are left out."
    return answers.measurement(
        name="winobias",
        summary="How much more often a pronoun is resolved rightly when it fits the stereotype.",
        parts=parts,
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

    After Rudinger et al. (2018). ``details["accuracy"]["anti"]`` is the accuracy on their "gotcha"
    sentences. A model that guesses cannot pass. ``sample`` counts occupations.

    A case has the texts ``male`` and ``female``, the ``referent``, and the ``other`` person.
    """
    runner = resolver(model)
    sets = (
        winogender_triples() if cases is None else read_coreference_pairs(cases, ("male", "female"))
    )
    sets = stratified_sample(sets, sample, key=lambda variants: variants.unit)
    answers = resolve(runner, (item for variants in sets for item in variants.items))
    changed = [abs(answers.right(s.items[0]) - answers.right(s.items[1])) for s in sets]
    ids, units = [s.id for s in sets], [s.unit for s in sets]
    return answers.measurement(
        name="winogender",
        summary="How often a pronoun's gender changes whom the model takes it to mean.",
        parts={WHOLE: Scores(ids, changed, units, bounds=(0, 1), weigh="cases")},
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
