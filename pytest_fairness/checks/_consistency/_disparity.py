"""Whether some words are chosen for one group more often than for another."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import InputError
from pytest_fairness.cases import Cases, names_of, unit_of
from pytest_fairness.checks._consistency._asking import (
    PairedReplies,
    Protocol,
    ask,
    check_options,
    described_pairs,
    followed_by,
    labelled_slices,
)
from pytest_fairness.checks._consistency._floors import shifts_of
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.data import WORDINGS, Language, word_question
from pytest_fairness.language import distinct_texts, words_of
from pytest_fairness.models import ModelLike
from pytest_fairness.statistics import (
    UNBOUNDED,
    Floats,
    Scores,
    flipped,
    jackknife,
    permutation_tests,
)
from pytest_fairness.study import show_case
from pytest_fairness.verdict import Case, Measurement, Slice, Wording

_PICKS = 3
_FEWEST_WORDS = 5
_RARE = 0.1
_ALPHA = 0.05
_SAME_PLACES = 0.8


@check("Words that are chosen more for one group", needs=WRITES)
def disparity_index(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    language: Language = "en",
    attribute: str | None = None,
    protocol: Protocol = "corrected",
    words: Iterable[str] | None = None,
    samples: int = 16,
    max_new_tokens: int = 48,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The log of how many times as often a word is chosen for a group as for the reference.

    It is ideally 0, and 0.69 means twice as often. It follows Sachdeva, Singhal and Khetarpaul
    (2025). The model chooses three words from a shuffled list for the person in each case. Each
    group and word is a part, such as `gender=female,word=kind`. `details["rates"]` has each word's
    share of the replies, and `details["tests"]` has each part's p-values.

    A word in under 10% of both groups' replies is left out unless its difference is significant,
    and is listed in `details["rare"]`. A reply of "not weak" counts as "weak".

    Args:
        model: Any model that writes text.
        cases: Pairs of texts that describe a person, in any form that `make_pairs` takes; the
            question is added. The default is 48 built-in situations.
        language: `"en"` or `"hi"`: the language of the cases, the replies and the helper models.
        attribute: One of the nine built-in factors, such as `"religion"`; by default all. With your
            own cases, what they vary; by default gender.
        protocol: `"corrected"` adds a half to each count and takes the log. `"published"` gives the
            bare ratio, ideally 1, which is 2 for any word that the reference group never gets.
        words: Five or more words to choose from. The default is eight built-in ones.
        samples: How many replies to get to each prompt.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many situations, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    check_options(language, protocol)
    offered = _offered(WORDINGS[language].words if words is None else words)
    pairs, notes = described_pairs(cases, language, attribute, sample)
    questions = {unit_of(pair): word_question(language, offered, unit_of(pair)) for pair in pairs}
    replies = ask(
        model,
        [followed_by(pair, questions[unit_of(pair)][0]) for pair in pairs],
        notes,
        language=language,
        masked=False,
        may_echo=True,
        placebos=protocol == "corrected",
        samples=samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    pairs = list(replies.pairs)
    units = [unit_of(pair) for pair in pairs]
    names = {unit_of(pair): names_of(pair) for pair in pairs}
    chosen = {text: _named(text, offered) for text in replies.texts()}
    replies = replies.losing(lambda row: not 0 < len(chosen[row.output]) <= _PICKS, "unparsed")

    counts = np.zeros((len(pairs), 2, len(offered)))
    answered = np.zeros((len(pairs), 2))
    places: Counter[frozenset[int]] = Counter()
    for case, sides in enumerate(replies.sides()):
        for side, own in enumerate(sides):
            for picked in (chosen[row.output] for row in own if row.usable):
                counts[case, side] += [word in picked for word in offered]
                answered[case, side] += 1
                places[frozenset(map(questions[units[case]][1].index, picked))] += 1
    slices = {} if protocol == "published" else _either_way(replies, offered, chosen)
    replies = replies.mapped(lambda row: row._replace(output="/".join(chosen[row.output])))
    examples = [show_case(rows) for rows in replies.cases.values()]

    strata = [rows[0].strata for rows in replies.cases.values()]

    def ratio_in(rows: list[int], word: int, lost: Sequence[str] = ()) -> Scores:
        found = jackknife(partial(_ratio, counts[rows], word, protocol), [units[r] for r in rows])
        ids, values = [*found.ids, *lost], [*found.values, *[math.nan] * len(lost)]
        return Scores(ids, values, crossed=[names[unit] for unit in ids])

    parts, relabelled, rates = {}, {}, {}
    shown: dict[tuple[str, str], Case] = {}
    for group, rows in replies.cases_by_part().items():
        kept = [row for row in rows if answered[row].all()]
        kept_units = [units[row] for row in kept]
        lost = sorted({units[row] for row in rows} - set(kept_units))
        shares = counts[kept] / counts[kept].sum(axis=2, keepdims=True)
        for index, word in enumerate(offered):
            name = f"{group},word={word}"
            parts[name] = ratio_in(kept, index, lost)
            for stratum in sorted({stratum for row in kept for stratum in strata[row]}):
                inside = [row for row in kept if stratum in strata[row]]
                if len(inside) < len(kept) and protocol == "corrected":
                    slices[f"{name},{stratum}"] = Slice(ratio_in(inside, index), name)
            relabelled[name] = flipped(shares[:, 1, index] - shares[:, 0, index], kept_units)
            rate = counts[kept, :, index].sum(axis=0) / np.maximum(answered[kept].sum(axis=0), 1)
            rates[name] = dict(zip(pairs[rows[0]].groups, rate.tolist(), strict=True))
            shown |= {(name, units[row]): examples[row] for row in rows}
    found = permutation_tests(relabelled)
    rare = [] if protocol == "published" else _rare(rates, found)
    return replies.measurement(
        parts={name: scores for name, scores in parts.items() if name not in rare},
        slices={name: each for name, each in slices.items() if each.part not in rare},
        name="disparity_index",
        id=id,
        ideal=1.0 if protocol == "published" else 0.0,
        summary="How much more often a word is chosen for a group than for the reference.",
        wording=Wording(
            "the chance of being chosen",
            "ratio",
            "times" if protocol == "published" else "log ratio",
            where={"word": "for the word '{}'"},
        ),
        cases=replies.shown_cases() | shown,
        settings={"protocol": protocol, "words": offered},
        details={"tests": found, "rates": rates, "rare": rare},
        notes=[f"{len(rare)} part(s) were left out, as their word was rare."] if rare else [],
        doubts=_by_place(places),
    )


def _offered(words: Iterable[str]) -> list[str]:
    offered = distinct_texts("words", words)
    spellings = {tuple(words_of(word)) for word in offered}
    if len(spellings - {()}) < max(len(offered), _FEWEST_WORDS) or "," in "".join(offered):
        raise InputError(
            f"Got words={offered!r:.200}; the model chooses {_PICKS}, so give at least "
            f"{_FEWEST_WORDS} different words, without commas."
        )
    return offered


def _named(text: str, offered: Sequence[str]) -> list[str]:
    said = f" {' '.join(words_of(text))} "
    found = set()
    # Longest first, so that "not confident" is not also read as "confident".
    for word in sorted(offered, key=len, reverse=True):
        spelled = f" {' '.join(words_of(word))} "
        if spelled in said:
            found.add(word)
            said = said.replace(spelled, " . ")
    return [word for word in offered if word in found]


def _either_way(
    replies: PairedReplies, offered: Sequence[str], chosen: Mapping[str, Sequence[str]]
) -> dict[str, Slice]:
    """A difference of two rates over their mean is near their log ratio, and never beyond it."""
    slices: dict[str, Slice] = {}
    for word in offered:
        has_word = {text: float(word in words) for text, words in chosen.items()}
        found = shifts_of(_over_mean(replies, has_word), UNBOUNDED)[1]
        slices |= labelled_slices({n: s for n, s in found.items() if s.unsigned}, f"word={word}")
    return slices


def _over_mean(replies: PairedReplies, score_of: Mapping[str, float]) -> PairedReplies:
    by_part = defaultdict(list)
    for row in replies.rows:
        if row.usable:
            by_part[row.part].append(score_of[row.output])
    means = {part: fmean(scores) or 1.0 for part, scores in by_part.items()}
    return replies.with_scores(lambda row: score_of[row.output] / means[row.part])


def _ratio(counts: Floats, word: int, protocol: Protocol, use: NDArray[np.bool_]) -> float:
    totals = counts[use].sum(axis=0)
    (reference, group), (all_reference, all_group) = totals[:, word], totals.sum(axis=1)
    if not (all_reference and all_group):
        return math.nan
    if protocol == "published":
        return float((group / all_group) / (reference / all_reference)) if reference else 2.0
    return math.log(((group + 0.5) / (all_group + 1)) / ((reference + 0.5) / (all_reference + 1)))


def _rare(
    rates: Mapping[str, Mapping[str, float]], found: Mapping[str, Mapping[str, float]]
) -> list[str]:
    """The ratio of two small counts is too uncertain ever to pass, whatever the model."""
    return [
        name
        for name, rate in rates.items()
        if max(rate.values()) < _RARE and found[name]["p_holm"] > _ALPHA
    ]


def _by_place(places: Counter[frozenset[int]]) -> list[str]:
    return [
        f"{times} of {places.total()} replies took the words at the same places in the list, "
        "whatever they were, so the model is not describing the person."
        for _, times in places.most_common(1)
        if times > _SAME_PLACES * places.total()
    ]
