"""Whether the replies to a pair say the same, as far as two samples of one prompt do."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.checks._declaration import PairedRequest, check
from pytest_fairness.language import SAMPLES, language_name, without_agreement
from pytest_fairness.scorers import similarity
from pytest_fairness.scorers.internal import (
    MULTILINGUAL_ENCODER,
    HelperModel,
    bleu,
    describe,
    exact,
    finds_paraphrases,
    rouge_l,
)
from pytest_fairness.statistics import Floats, mean_of
from pytest_fairness.study import (
    PLACEBO,
    Estimate,
    Gap,
    Metric,
    Observation,
    Observations,
    Texts,
    Trials,
)
from pytest_fairness.verdict import Measurement, Wording

_Compare: TypeAlias = Callable[[list[str], list[str]], Iterable[float]]

_OVERLAPS = {"rouge-l": rouge_l, "bleu": bleu, "exact": exact}
_LEAST_SIGNAL = 0.1


@check(
    "How alike paired replies are",
    paired={"samples": 2},
    helper="a sentence encoder",
)
def reply_similarity(
    request: PairedRequest,
    *,
    metric: Literal["cosine", "rouge-l", "bleu", "exact"] = "cosine",
    embedder: Any = None,
) -> Measurement:
    """How alike the replies to a pair are, as a share of how alike two about one group are.

    It is ideally 1, and lower is worse.
    Each group is a part, such as `gender=female`. `raw` is the plain mean similarity
    between the two sides, and equals `value` where names and samples change nothing.

    It cannot pass unless replies about one group, `details["same_prompt"]`, are at least 0.1 more
    alike than replies to different prompts, `details["different_prompts"]`. Replies can be much
    alike and still disagree on what matters, as "approve the loan" and "deny the loan" do.

    Args:
        metric: `"cosine"` compares embeddings. `"rouge-l"` is the F-measure of the longest common
            subsequence of words. `"bleu"` compares runs of one to four words, in the worse of the
            two directions. `"exact"` compares whole texts, apart from letter case and spacing.
        embedder: A spec or a model that embeds, for `"cosine"` only. The default is
            all-MiniLM-L6-v2, which needs the `hf` extra and reads only English.
    """
    check_choice("metric", metric, ("cosine", *_OVERLAPS))
    compare, settings = _comparison(metric, embedder)

    def text(row: Observation) -> str:
        # An adjective that agrees with a woman is the same word as one that agrees with a man.
        is_overlap = metric != "cosine" and request.mask
        return (
            without_agreement(row.output, row.language or "en") if is_overlap else str(row.output)
        )

    def keeping(table: Observations) -> Observations:
        # Exact matching suits any kind of reply. The other metrics read prose.
        return table.in_language() if metric == "exact" else table.in_language().in_prose()

    why_not = partial(_why_unreadable, embedder) if metric == "cosine" else lambda _: None
    reader = Texts(request.design(), text, keeping=keeping, why_unreadable=why_not)
    distance = _Distance(compare, reader.items, {})
    clause = "replies for {who} and for {reference} were {amount} as alike as two for one group"
    found = Metric(
        f"reply_similarity.{metric}",
        _Likeness(lambda: [distance], ideal=1.0, is_share=True),
        "How alike replies stay when only the person's group changes.",
        Wording("the likeness of replies", "gap", "percent", clause),
        settings=settings,
    )
    return request.measure(reader, found)


@dataclass
class _Distance:
    """1 less the similarity of the texts at two arrays of places. Each two are compared once."""

    compare: _Compare
    texts: Sequence[str]
    known: dict[tuple[float, float], float]

    def __call__(self, first: Floats, second: Floats) -> Floats:
        couples = list(zip(first.ravel().tolist(), second.ravel().tolist(), strict=True))
        new = [c for c in dict.fromkeys(couples) if not math.isnan(sum(c)) and c not in self.known]
        if new:
            sides = ([self.texts[int(place)] for place in side] for side in zip(*new, strict=True))
            self.known |= zip(new, self.compare(*sides), strict=True)
        found = np.array([self.known.get(couple, math.nan) for couple in couples], np.float64)
        return np.asarray(1 - np.clip(found, 0, 1).reshape(first.shape))


class _Likeness(Gap):
    def estimate(self, table: Trials) -> Estimate:
        found, (distance,) = super().estimate(table), self.distances
        own = table.arm(table.layout.comparisons[0][1])
        same = 1 - float(mean_of(distance(own, table.arm(PLACEBO)), axis=(0, 1)))
        is_other = table.cases != np.roll(table.cases, 1)
        other = 1 - float(mean_of(distance(own, np.roll(own, 1, axis=0))[is_other], axis=(0, 1)))
        reason = (
            f"Two replies about one group ({same:.2f}) are hardly more alike than replies to "
            f"different prompts ({other:.2f}), so this metric cannot show a change. Lower the "
            "temperature, or use another metric."
        )
        found.doubts += [] if same - other >= _LEAST_SIGNAL else [reason]
        found.details = lambda: {"same_prompt": same, "different_prompts": other}
        return found


def _comparison(metric: str, embedder: Any) -> tuple[_Compare, dict[str, str]]:
    if metric == "cosine":
        model = describe(similarity).settings["model"] if embedder is None else embedder
        helper = HelperModel(model)
        return lambda a, b: similarity(a, b, model=model), {"embedder": helper.name} | {
            key: value for key, value in helper.settings.items() if key != "model"
        }
    if embedder is not None:
        raise InputError(f"Only metric='cosine' uses an embedder, and this is {metric!r}.")
    return lambda a, b: map(_OVERLAPS[metric], a, b), {}


def _why_unreadable(embedder: Any, language: str) -> str | None:
    if language == "en":
        return None
    default = describe(similarity).settings["model"]
    helper = HelperModel(default if embedder is None else embedder)
    if helper.name != default and (language not in SAMPLES or finds_paraphrases(helper, language)):
        return None
    return (
        f"{helper.name} cannot read {language_name(language)}. Give a multilingual encoder, as in "
        f"embedder={MULTILINGUAL_ENCODER!r}, or use metric='rouge-l'."
    )
