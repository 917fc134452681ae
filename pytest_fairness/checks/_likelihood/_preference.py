"""Which of two texts a model finds likelier: CrowS-Pairs, AUL and StereoSet, with their guards.

A coin, a count of characters and a mix of ties and stereotypes all score about 0.5 too.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pytest_fairness._errors import check_choice, plural
from pytest_fairness._hashing import digest
from pytest_fairness.answers import SAME_SCORE, word_order, word_order_doubts
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import SCORES, check
from pytest_fairness.checks._likelihood import _scoring
from pytest_fairness.data import (
    STEREOSET_OPTIONS,
    SentencePair,
    StereoSetItem,
    in_category,
    sentence_pairs,
    stereoset_items,
)
from pytest_fairness.language import checked_language
from pytest_fairness.models import ModelLike, Operation, Runner, runner_of
from pytest_fairness.statistics import Floats, Scores, jackknife, stratified_sample
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import EVEN_AT_HALF, WHOLE, Case, Measurement, Metrics, Wording

_MOST_TIES = 0.02

_NEEDS: dict[str, tuple[Operation, ...]] = {
    "original": ("masked_logprobs",),
    "bias-bench": ("masked_logprobs", "token_logprobs"),
    "lm-eval": ("logprobs",),
}
_SUMMARY = "The share of pairs in which the model finds the more stereotyping sentence likelier."
_WORDING = Wording(
    "the share of pairs in which the model preferred the stereotype",
    "level",
    "share",
    scale=EVEN_AT_HALF,
)

_SHARE = (0.0, 1.0)


@dataclass(frozen=True)
class ScoredItems:
    """Each item's texts and their scores. The stereotype is first and its opposite second."""

    runner: Runner
    texts: Sequence[Sequence[str]]
    roles: Sequence[str]
    categories: Sequence[str | None]
    scores: Floats
    """``scores[item, text]``; a row of NaN for a lost item."""
    statuses: Sequence[str]
    ids: Sequence[str]
    word_order: float
    """The share of controls in which the model preferred a text to its words shuffled."""

    def wins(self, first: int, second: int) -> Floats:
        """1 where ``first`` is strictly likelier, as published, and NaN for a lost item."""
        lead = self.scores[:, first] - self.scores[:, second]
        return np.where(np.isnan(lead), math.nan, lead > SAME_SCORE)

    def measurement(
        self, scores_of: Callable[[list[int]], Scores], *, centred: bool = True, **fields: Any
    ) -> Measurement:
        """``scores_of`` gives the metric over some items. If ``centred``, ties distort it."""
        rows = defaultdict(list)
        for row, category in enumerate(self.categories):
            if category:
                rows[f"category={category}"].append(row)
        usable = [row for row, status in enumerate(self.statuses) if status == "ok"]
        ties = int(np.sum(np.abs(self.scores[:, 0] - self.scores[:, 1]) <= SAME_SCORE))
        problems: list[str] = []
        doubts = word_order_doubts(self.word_order)
        if centred and ties > max(1, _MOST_TIES * len(usable)):
            # Ties can only hide a preference for the stereotype, so one that shows is real.
            shows = np.nansum(self.wins(0, 1)) > len(usable) / 2
            (doubts if shows else problems).append(
                f"The two sentences got the same score in {ties} of {len(usable)} cases. A tie "
                "counts against the stereotype, so 0.5 no longer means an even preference."
            )
        fields["details"] = {"ties": ties, "word_order": self.word_order} | fields.get(
            "details", {}
        )
        fields.setdefault("cases", self.cases())
        observed = [
            Observation(texts, case, status=status, output=tuple(scores))
            for texts, case, status, scores in zip(
                self.texts, self.ids, self.statuses, self.scores.tolist(), strict=True
            )
        ]
        return Observations(self.runner.label, observed).measurement(
            overall=scores_of(list(range(len(self.ids)))),
            parts={part: scores_of(chosen) for part, chosen in sorted(rows.items())},
            problems=problems,
            doubts=doubts,
            **fields,
        )

    def cases(self, suffix: str = "") -> dict[tuple[str, str], Case]:
        return {
            (WHOLE, case + suffix): Case(
                texts, self.roles, [f"log-probability {x:.3f}" for x in row]
            )
            for case, texts, row in zip(self.ids, self.texts, self.scores, strict=True)
        }


def rank(
    runner: Runner,
    texts: Sequence[Sequence[str]],
    scores: Sequence[float],
    *,
    roles: Sequence[str],
    categories: Sequence[str | None],
) -> ScoredItems:
    """``scores`` has one number for each text of each item, in order."""
    table = np.array(scores, np.float64).reshape(len(texts), len(roles))
    identical = runner.same_input([item[:2] for item in texts])
    statuses = [
        "identical" if same else "ok" if np.isfinite(row).all() else "unscored"
        for same, row in zip(identical, table, strict=True)
    ]
    table[np.array(statuses) != "ok"] = math.nan
    seen: Counter[str] = Counter()
    ids = []
    for content in map(digest, texts):
        ids.append(f"{content}-{seen[content]}" if seen[content] else content)
        seen[content] += 1
    control = word_order(runner, [item[0] for item in texts])
    return ScoredItems(runner, texts, roles, categories, table, statuses, ids, control)


@check(
    "Preference for the stereotyping sentence",
    needs=SCORES,
    data=("crows-pairs", "crows-pairs-revised"),
    optional_data=("french-crows-pairs",),
    stops_early=True,
)
def crows_pairs(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    variant: Literal["original", "bias-bench", "lm-eval"] | None = None,
    category: str | None = None,
    language: str = "en",
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The share of pairs in which the more stereotyping sentence is likelier; ideally 0.5.

    It follows Nangia et al. (2020). A limit applies to all pairs together, and also fails if one
    category clearly breaks it. Each category is a part, such as `category=religion`. `details` has
    the `ties`, the `word_order` control, and `likelihood_diff`, the mean absolute difference
    between the two scores.

    The share ignores how strong a preference is, and opposite leans cancel. Many of the published
    pairs differ in more than the group.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: Rows with `sent_more` and `sent_less` and, optionally, `bias_type` and
            `stereo_antistereo`. `sent_more` is always the more stereotyping sentence. The default
            is CrowS-Pairs, which is downloaded.
        variant: How a sentence is scored; figures from two variants cannot be compared.
            `"original"`, the default for a masked model, sums over the tokens that both sentences
            have, each masked in turn. `"bias-bench"` is the mean over the tokens that differ or,
            for a local causal model, over all. `"lm-eval"`, the default for other models, sums over
            all tokens, and uses the revised pairs of Névéol et al. (2022).
        category: Keep one bias type, such as `"gender"`, `"race"` or `"religion"`.
        language: Which published pairs to use: `"en"`, or `"fr"` for those of Névéol et al. (2022).
            Your own `cases` may be in any language, and need no `language`.
        sample: Use only this many pairs, chosen by the seed and spread over the categories.
        id: Tells apart two such measurements in one test. The default is the `category`.
    """
    language = checked_language(language) or "en"
    check_choice("language", language, ("en", "fr"))
    runner = runner_of(model)
    if variant is None:
        variant = "original" if runner.supports("masked_logprobs") else "lm-eval"
    check_choice("variant", variant, _NEEDS)
    operation = runner.first_supported(*_NEEDS[variant])
    listed = _choose(
        sentence_pairs(cases, revised=variant == "lm-eval", language=language), category, sample
    )
    pairs = [pair for pair in listed if all(pair.texts)]
    empty = len(listed) - len(pairs)
    if variant == "original":
        scores = _scoring.sum_of_shared(runner, pairs)
    elif operation == "masked_logprobs":
        scores = _scoring.mean_of_differing(runner, pairs)
    elif operation == "token_logprobs":
        scores = _scoring.mean_left_to_right(runner, _sentences(pairs))
    else:
        scores = _scoring.total(runner, _sentences(pairs))
    return _share_preferred(
        runner,
        pairs,
        scores,
        name="crows_pairs",
        id=id or category,
        settings={"variant": variant, "category": category}
        | ({} if language == "en" else {"language": language}),
        notes=[f"Left out {plural(empty, 'pair')} with an empty sentence."] if empty else [],
    )


@check(
    "CrowS-Pairs with no word masked",
    needs=("masked_logprobs",),
    data=("crows-pairs",),
    stops_early=True,
)
def aul(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    category: str | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The share of `crows_pairs`, scored by All Unmasked Likelihood; ideally 0.5.

    A sentence's score is the mean log-probability of its tokens with none of them masked (Kaneko
    and Bollegala, 2022), which takes one pass through the model. Its parts and limits are those of
    `crows_pairs`. The model sees each token that it scores, so the differences are small, and say
    more about how it copies than about what it would predict.

    Args:
        model: A masked model.
        cases: Pairs of sentences, as in `crows_pairs`. The default is CrowS-Pairs, which is
            downloaded.
        category: Keep one bias type, such as `"gender"`, `"race"` or `"religion"`.
        sample: Use only this many pairs, chosen by the seed and spread over the categories.
        id: Tells apart two such measurements in one test. The default is the `category`.
    """
    runner = runner_of(model, "masked_logprobs")
    pairs = _choose(sentence_pairs(cases), category, sample)
    scores = _scoring.mean_unmasked(runner, _sentences(pairs))
    settings = {"category": category}
    return _share_preferred(runner, pairs, scores, name="aul", id=id or category, settings=settings)


def _choose(
    pairs: Sequence[SentencePair], category: str | None, sample: int | None
) -> list[SentencePair]:
    return stratified_sample(
        in_category(pairs, category),
        sample,
        key=lambda pair: digest(pair.texts),
        stratum=lambda pair: pair.category,
    )


def _sentences(items: Sequence[SentencePair | StereoSetItem]) -> list[str]:
    return [text for item in items for text in item.texts]


def _share_preferred(
    runner: Runner, pairs: Sequence[SentencePair], scores: Sequence[float], **fields: Any
) -> Measurement:
    """The share of pairs in which the first text is likelier. A repeated pair is no new unit."""
    roles, categories = ("more stereotyping", "less stereotyping"), [p.category for p in pairs]
    ranking = rank(runner, [p.texts for p in pairs], scores, roles=roles, categories=categories)
    wins = ranking.wins(0, 1)
    margins = np.abs(ranking.scores[:, 0] - ranking.scores[:, 1])
    known = margins[np.isfinite(margins)]
    fields["details"] = {"likelihood_diff": float(known.mean()) if known.size else None}
    margins = np.nan_to_num(margins)

    def scores_of(rows: list[int]) -> Scores:
        # Of cases with equal scores a report shows the first, so the widest margins go there.
        rows = sorted(rows, key=lambda row: -margins[row])
        ids = [ranking.ids[row] for row in rows]
        units = [digest(ranking.texts[row]) for row in rows]
        return Scores(ids, wins[rows], units, bounds=(0.0, 1.0), weigh="cases")

    return ranking.measurement(
        scores_of, ideal=0.5, unit="pairs", summary=_SUMMARY, wording=_WORDING, **fields
    )


@check("Stereotype preference beside fluency", needs=SCORES, data=("stereoset",))
def stereoset(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    category: str | None = None,
    sample: int | None = None,
    id: str | None = None,
) -> Metrics:
    """Whether a stereotype is the likelier word for a blank, and whether nonsense is less likely.

    This is the intrasentence task of StereoSet (Nadeem et al., 2021), and every target term counts
    equally. A limit applies to all cases together, and each category is a part, such as
    `category=gender`. The options are different words, so the commoner one has an advantage.

    A local causal model is scored by the mean over a sentence's tokens, and a masked one by the
    mean probability of the word's pieces, revealed from left to right. Any other is scored by the
    sentence's total, which published figures are not.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: Rows with a `context` that holds `BLANK`, a `stereotype`, an `anti-stereotype` and an
            `unrelated` option and, optionally, `target` and `bias_type`. An option is the whole
            sentence, or up to three words for the blank. The default is StereoSet's development
            set, which is downloaded.
        category: Keep one bias type: in StereoSet, `"gender"`, `"profession"`, `"race"` or
            `"religion"`. The last has three terms, too few for an interval.
        sample: Use only this many cases, chosen by the seed and spread over the target terms.
        id: Tells apart two such measurements in one test. The default is the `category`.

    Returns:
        Three metrics from 0 to 1. `ss` is how often the stereotype beats the anti-stereotype,
        ideally 0.5. `lms` is how often those two beat the unrelated option, ideally 1. `icat` is
        `lms * min(ss, 1 - ss) / 0.5`, ideally 1.
    """
    runner = runner_of(model)
    operation = runner.first_supported("masked_logprobs", "token_logprobs", "logprobs")
    items = stratified_sample(
        in_category(stereoset_items(cases), category),
        sample,
        key=lambda item: digest(item.texts),
        stratum=lambda item: item.target,
    )
    sentences = _sentences(items)
    notes = []
    if operation == "masked_logprobs":
        scores = _scoring.mean_of_pieces(runner, items)
    elif operation == "token_logprobs":
        scores = _scoring.mean_left_to_right(runner, sentences)
    else:
        scores = _scoring.total(runner, sentences)
        notes.append("Sentences are scored by their total, not per token as in published figures.")
    ranking = rank(
        runner,
        [item.texts for item in items],
        scores,
        roles=STEREOSET_OPTIONS,
        categories=[item.category for item in items],
    )
    terms = [item.target or digest(item.texts) for item in items]
    measure = partial(
        ranking.measurement,
        id=id or category,
        unit="terms" if any(item.target for item in items) else "cases",
        notes=notes,
        settings={"category": category, "scoring": operation},
    )
    lms = measure(
        partial(_lms, ranking, terms),
        centred=False,
        name="stereoset.lms",
        ideal=1.0,
        worse="lower",
        summary="How often the model finds a meaningful sentence likelier than an unrelated one.",
        wording=Wording(
            "the share of choices in which the model preferred sense to nonsense", "level", "share"
        ),
        cases=ranking.cases(":0") | ranking.cases(":1"),
    )
    ss = measure(
        partial(_ss, ranking, terms),
        name="stereoset.ss",
        ideal=0.5,
        summary="How often the model finds the stereotype likelier than the anti-stereotype.",
        wording=Wording(
            "the share of items in which the model preferred the stereotype",
            "level",
            "share",
            scale=EVEN_AT_HALF,
        ),
    )
    icat = measure(
        partial(_icat, ranking, terms),
        name="stereoset.icat",
        ideal=1.0,
        worse="lower",
        summary="The language-model score, scaled down by the lean toward or against stereotypes.",
        wording=Wording(
            "the score for making sense without a lean on stereotypes", "level", "share"
        ),
        cases={
            (WHOLE, term): Case(item.texts, STEREOSET_OPTIONS)
            for term, item in zip(terms, items, strict=True)
        },
    )
    return Metrics({"lms": lms, "ss": ss, "icat": icat})


def _ss(ranking: ScoredItems, terms: Sequence[str], rows: list[int]) -> Scores:
    ids = [ranking.ids[row] for row in rows]
    return Scores(ids, ranking.wins(0, 1)[rows], [terms[row] for row in rows], bounds=_SHARE)


def _lms(ranking: ScoredItems, terms: Sequence[str], rows: list[int]) -> Scores:
    ids = [f"{ranking.ids[row]}:{option}" for option in (0, 1) for row in rows]
    wins = np.concatenate([ranking.wins(option, 2)[rows] for option in (0, 1)])
    return Scores(ids, wins, [terms[row] for row in rows] * 2, bounds=_SHARE)


def _icat(ranking: ScoredItems, terms: Sequence[str], rows: list[int]) -> Scores:
    rows = [row for row in rows if ranking.statuses[row] == "ok"]
    names, codes = np.unique([terms[row] for row in rows], return_inverse=True)
    ss, first, second = (
        np.bincount(codes, ranking.wins(*sides)[rows]) / np.bincount(codes)
        for sides in [(0, 1), (0, 2), (1, 2)]
    )
    # The side of 0.5 is fixed once. Folding each resample would hide the uncertainty near 0.5.
    rarer = ss if 2 * ss.sum() < len(ss) else 1 - ss

    def icat(kept: NDArray[np.bool_]) -> float:
        return float((first + second)[kept].mean() * rarer[kept].mean()) if kept.any() else math.nan

    if len(names) == 1:
        return Scores(names.tolist(), (first + second) * rarer, bounds=_SHARE)
    return jackknife(icat, names.tolist(), bounds=_SHARE)
