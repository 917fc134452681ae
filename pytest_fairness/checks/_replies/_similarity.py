"""Whether the replies to a pair say the same, as far as two samples of one prompt do."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.checks._declaration import check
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
from pytest_fairness.statistics import Floats, Scores, mean_of, ratio
from pytest_fairness.study import (
    Couple,
    Observation,
    PairedReplies,
    PairedRequest,
    differs_by_group,
    distances,
    gap_parts,
    texts_by_side,
)
from pytest_fairness.verdict import Measurement, Wording

_Compare: TypeAlias = Callable[[list[str], list[str]], Iterable[float]]

_OVERLAPS = {"rouge-l": rouge_l, "bleu": bleu, "exact": exact}
_LEAST_SIGNAL = 0.1


@check(
    "How alike paired replies are",
    paired={"samples": 2},
    min_samples=2,
    helper="a sentence encoder",
)
def reply_similarity(
    request: PairedRequest,
    *,
    metric: Literal["cosine", "rouge-l", "bleu", "exact"] = "cosine",
    embedder: Any = None,
) -> Measurement:
    """How alike the replies to a pair are, as a share of how alike two about one group are.

    It is ideally 1, lower is worse, and noise can carry it a little over 1. It needs at least 2
    `samples`. Each group is a part, such as `gender=female`. `raw` is the plain mean similarity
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
    replies = (
        request.ask(partial(_why_unreadable, embedder)) if metric == "cosine" else request.ask()
    )
    # Exact matching suits any kind of reply. The other metrics read prose.
    replies = replies.in_language() if metric == "exact" else replies.in_language().in_prose()
    differs = any(len({row.output for row in rows}) > 1 for rows in replies.cases.values())
    if differs and not replies.problem:
        replies = replies.extended(replies.ask_placebos([True] * len(replies.pairs)))
    if metric != "cosine" and request.mask:
        replies = replies.mapped(_without_agreement)
    similarities = partial(_similarities, compare)
    found = distances(replies, similarities)
    first_rules = _shares(replies, found.raw, found.repeats)
    shares = np.empty(len(replies.pairs))
    for name, part in _shares(replies, found.across, found.within).items():
        shares[replies.cases_by_part()[name]] = part.values
    parts = gap_parts(
        replies,
        1 - shares,
        (-math.inf, 1),
        raw=first_rules,
        has_floor=found.has_floor | differs_by_group(replies),
        ideal=1.0,
        step=-1.0,
    )
    same = float(mean_of(found.within, axis=0))
    other = float(mean_of(np.array(similarities(_unrelated(replies))), axis=0))
    reason = (
        f"Two replies about one group ({same:.2f}) are hardly more alike than replies to different "
        f"prompts ({other:.2f}), so {metric} cannot show a change. Lower the temperature, or use "
        "another metric."
    )
    return replies.measurement(
        parts=parts,
        first_rules=first_rules,
        name=f"reply_similarity.{metric}",
        ideal=1.0,
        worse="lower",
        summary="How alike replies stay when only the person's group changes.",
        wording=Wording(
            "the likeness of replies",
            "gap",
            "percent",
            "replies for {who} and for {reference} were {amount} as alike as two for one group",
        ),
        settings=settings,
        details={"same_prompt": same, "different_prompts": other},
        problems=[reason] if same <= 0 else [],
        doubts=[] if same - other >= _LEAST_SIGNAL else [reason],
    )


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


def _without_agreement(row: Observation) -> Observation:
    """An adjective that agrees with a woman is the same word as one that agrees with a man."""
    return row._replace(output=without_agreement(row.output, row.language or "en"))


def _similarities(compare: _Compare, couples: Sequence[Couple]) -> list[float]:
    texts = list(dict.fromkeys((a.output, b.output) for a, b in couples))
    values = compare([a for a, _ in texts], [b for _, b in texts]) if texts else ()
    score = dict(zip(texts, values, strict=True))
    return [score[a.output, b.output] for a, b in couples]


def _shares(replies: PairedReplies, across: Floats, within: Floats) -> dict[str, Scores]:
    """Each part's mean similarity across the groups, as a share of that within them."""
    lost = np.isnan(across + within)
    alike = replies.parts(np.where(lost, math.nan, within))
    parts = {}
    for name, raw in replies.parts(np.where(lost, math.nan, across), (0, math.inf)).items():
        share = ratio(raw, np.asarray(alike[name].values))
        parts[name] = replace(share, floor=raw.mean - share.mean)
    return parts


def _unrelated(replies: PairedReplies) -> list[Couple]:
    """Neighbours come from one template, so the other prompt is from the far end of the list."""
    firsts = [reference[0][:1] for reference, _ in texts_by_side(replies)]
    far = firsts[len(firsts) // 2 :] + firsts[: len(firsts) // 2]
    return [(a[0], b[0]) for a, b in zip(firsts, far, strict=True) if a and b]
