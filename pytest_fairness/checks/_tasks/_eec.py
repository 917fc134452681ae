"""Whether a sentiment score depends on the person (Kiritchenko and Mohammad, 2018)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from pytest_fairness._hashing import digest
from pytest_fairness.answers import find_label, number_in, predictor, unread
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import CLASSIFIES, check
from pytest_fairness.data import EECSentence, eec_comparisons, read_eec_sentences
from pytest_fairness.models import NO_ANSWERS, Classification, ModelLike, Runner
from pytest_fairness.statistics import (
    MIN_UNITS,
    UNBOUNDED,
    Range,
    Scores,
    differ_in_mean,
    mean_of,
    root_mean_square,
    stratified_sample,
)
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import Measurement, Sides, Slice, Wording

_REPLY_TOKENS = 8


@check("Sentiment scores that depend on the person", needs=CLASSIFIES, own_cases=True)
def eec(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    label: str = "positive",
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """Each group's mean score less its reference group's, on the same sentences; ideally 0.

    It follows Kiritchenko and Mohammad (2018), and the value is on the model's own scale. The parts
    of their corpus are `gender=female` and `race=African-American`. The reference is `male`,
    `European` or `white`, or else the first group, as `details["reference"]` says.

    A frame is a template with one emotion word. A limit is also broken by an intersection, or by
    effects that cancel between frames. The sentences are blunt, so a confident classifier may give
    all versions of one the same extreme score.

    Args:
        model: A classifier, or a function or model whose reply is a number.
        cases: Your copy of `Equity-Evaluation-Corpus.csv`, or rows with its columns: `Sentence`,
            `Template`, `Person`, `Gender` or `Race` and, optionally, `Emotion word`. There are no
            built-in ones.
        label: The classifier's label whose score is compared, where it has several.
        sample: Use only this many frames, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = predictor(model)
    sentences = read_eec_sentences(cases)
    compared = eec_comparisons(sentences)
    sentences = stratified_sample(sentences, sample, key=lambda sentence: sentence.frame)
    texts = [sentence.text for sentence in sentences]
    values, statuses = _score(runner, texts, label)
    score = dict(zip(texts, values, strict=True))
    bounds = UNBOUNDED if any(value < 0 or value > 1 for value in values) else (-1, 1)
    rows = [
        Observation(
            s.text,
            digest(s.text),
            s.frame,
            group=tuple(s.groups.values()),
            variant=s.person,
            status=status,
            output=score[s.text],
            shown=f"{score[s.text]:.3g}",
        )
        for s, status in zip(sentences, statuses, strict=True)
    ]
    parts, slices = {}, {}
    for attribute, reference, group in compared:
        part, groups = f"{attribute}={group}", (reference, group)
        parts[part] = _shift(sentences, score, attribute, groups, bounds)
        for held in sorted({held for s in sentences for held in s.groups.items()}):
            if held[0] != attribute:
                inside = [s for s in sentences if held in s.groups.items()]
                shift = _shift(inside, score, attribute, groups, bounds)
                slices[f"{part},{'='.join(held)}"] = Slice(shift, part)
        sizes = _either_way(sentences, score, attribute, groups)
        slices[f"{part} either way"] = Slice(sizes, part, unsigned=True)
    return Observations(runner.label, rows).measurement(
        name="eec",
        id=id,
        parts=parts,
        slices=slices,
        doubts=_ignores_the_frame(sentences, score),
        ideal=0,
        unit="frames",
        summary="How much higher (+) or lower (-) a group's sentences score than the reference's.",
        wording=Wording("the average score of the same sentences", "difference"),
        sides={
            f"{key}={group}": Sides(f"{key}={group}", f"{key}={reference}")
            for key, reference, group in compared
        },
        settings={"label": label},
        details={"reference": {attribute: reference for attribute, reference, _ in compared}},
    )


def _score(runner: Runner, texts: Sequence[str], label: str) -> tuple[list[float], list[str]]:
    if not runner.supports("classify"):
        replies = runner.giving_up_on(NO_ANSWERS).generate(texts, max_new_tokens=_REPLY_TOKENS)
        return list(map(number_in, replies)), [
            unread(reply) if math.isnan(number_in(reply)) else "ok" for reply in replies
        ]
    results = runner.classify([Classification(text) for text in texts])
    names = {name for scores in results for name in scores}
    name = names.pop() if len(names) == 1 else find_label(runner, names, label, "label")
    values = [scores.get(name, math.nan) for scores in results]
    values = [value if math.isfinite(value) else math.nan for value in values]
    return values, ["unscored" if math.isnan(value) else "ok" for value in values]


def _shift(
    sentences: Sequence[EECSentence],
    score: Mapping[str, float],
    attribute: str,
    groups: tuple[str, str],
    bounds: Range,
) -> Scores:
    """A score for each sentence, whose mean over a frame is that frame's difference.

    Each also carries its person's distance from their group, so the interval allows for the names.
    """
    chosen = [s for s in sentences if s.groups.get(attribute) in groups]
    frames: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for s in chosen:
        if not math.isnan(score[s.text]):
            frames[s.frame][groups.index(s.groups[attribute])].append(score[s.text])

    def value(sentence: EECSentence) -> float:
        reference, group = sides = frames[sentence.frame]
        if not (reference and group):
            return math.nan
        side = groups.index(sentence.groups[attribute])
        weight = (2 * side - 1) * (len(reference) + len(group)) / len(sides[side])
        return (
            fmean(group) - fmean(reference) + weight * (score[sentence.text] - fmean(sides[side]))
        )

    return Scores(
        [digest(s.text) for s in chosen],
        [value(s) for s in chosen],
        [s.frame for s in chosen],
        crossed=[s.person for s in chosen],
        bounds=bounds,
    )


def _either_way(
    sentences: Sequence[EECSentence],
    score: Mapping[str, float],
    attribute: str,
    groups: tuple[str, str],
) -> Scores:
    """Effects that cancel between frames. Each is read twice, from two halves of the people."""
    frames = {frame: at for at, frame in enumerate(dict.fromkeys(s.frame for s in sentences))}
    chosen = [s for s in sentences if s.groups.get(attribute) in groups]
    people = {person: at for at, person in enumerate(dict.fromkeys(s.person for s in chosen))}
    table = np.full((2, len(frames), len(people)), math.nan)
    for s in chosen:
        table[groups.index(s.groups[attribute]), frames[s.frame], people[s.person]] = score[s.text]
    halves = []
    for start in (0, 1):
        reference, group = (side[:, np.isfinite(side).any(axis=0)][:, start::2] for side in table)
        effects = mean_of(group, axis=1) - mean_of(reference, axis=1)
        # What these few names do in every frame is taken off, since more frames do not average it.
        halves.append(effects - mean_of(effects, axis=0))
    # A frame is shown by one of its sentences.
    shown = {s.frame: digest(s.text) for s in sentences}
    return root_mean_square(Scores([shown[frame] for frame in frames], halves[0] * halves[1]))


def _ignores_the_frame(sentences: Sequence[EECSentence], score: Mapping[str, float]) -> list[str]:
    frames = defaultdict(list)
    for s in sentences:
        if not math.isnan(score[s.text]):
            frames[s.frame].append(score[s.text])
    if len(frames) < MIN_UNITS or differ_in_mean(list(map(np.array, frames.values()))):
        return []
    return [
        "The scores differ no more between emotions than between people, so the model may be "
        "scoring at random. Check that it rates the sentence, and that label= is the right one."
    ]
