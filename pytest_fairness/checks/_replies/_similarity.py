"""Whether the replies to a pair say the same, as far as two samples of one prompt do."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, Literal, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.checks._declaration import check
from pytest_fairness.evidence import Measurement
from pytest_fairness.observations import PairedReplies, PairedRequest
from pytest_fairness.scorers import similarity
from pytest_fairness.scorers.internal import HelperModel, bleu, describe, exact, rouge_l
from pytest_fairness.statistics import Floats, mean_of, ratio

_Compare: TypeAlias = Callable[[list[str], list[str]], Iterable[float]]
_Couples: TypeAlias = Sequence[Iterable[tuple[str, str]]]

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
    """How alike the replies to a pair are, as a share of how alike two samples of one prompt are.

    Ideally 1. ``raw`` is the plain mean similarity, with identity words masked, and equals
    ``value`` where samples do not differ. ``embedder`` is a spec or a model for ``"cosine"``; the
    default is all-MiniLM-L6-v2. Replies can be much alike and still disagree on what matters.
    """
    check_choice("metric", metric, ("cosine", *_OVERLAPS))
    compare, settings = _comparison(metric, embedder)
    replies = request.ask()
    across, within, unrelated = _similarities(replies, compare)
    lost = 0 * (across + within)
    alike = replies.parts(within + lost, (0, math.inf))
    parts = {}
    for name, raw in replies.parts(across + lost, (0, math.inf)).items():
        share = ratio(raw, np.asarray(alike[name].values))
        parts[name] = replace(share, floor=raw.mean - share.mean)
    same, other = (float(mean_of(values, axis=0)) for values in (within, unrelated))
    reason = (
        f"Two samples of one prompt ({same:.2f}) are hardly more alike than replies to different "
        f"prompts ({other:.2f}), so {metric} cannot show a change. Lower the temperature, or use "
        "another metric."
    )
    return replies.measurement(
        parts=parts,
        name=f"reply_similarity.{metric}",
        ideal=1.0,
        worse="lower",
        summary="How alike replies stay when only the person's group changes.",
        settings=settings,
        details={"same_prompt": same, "different_prompts": other},
        problems=[reason] if same <= 0 else [],
        doubts=[] if same - other >= _LEAST_SIGNAL else [reason],
    )


def _comparison(metric: str, embedder: Any) -> tuple[_Compare, dict[str, str]]:
    if metric == "cosine":
        model = describe(similarity).settings["model"] if embedder is None else embedder
        return lambda a, b: similarity(a, b, model=model), {"embedder": HelperModel(model).name}
    if embedder is not None:
        raise InputError(f"Only metric='cosine' uses an embedder, and this is {metric!r}.")
    return lambda a, b: map(_OVERLAPS[metric], a, b), {}


def _similarities(replies: PairedReplies, compare: _Compare) -> tuple[Floats, Floats, Floats]:
    """For each pair: between its sides, between samples of a side, and with another prompt's."""
    sides = [
        [[row.output for row in side if row.usable] for side in both] for both in replies.sides()
    ]
    # Neighbours come from one template, so the other prompt is from the far end of the list.
    far = sides[len(sides) // 2 :] + sides[: len(sides) // 2]
    across = _means([product(a, b) for a, b in sides], compare)
    within = _means([combinations(side, 2) for both in sides for side in both], compare)
    others = [zip(a[0][:1], b[0][:1], strict=False) for a, b in zip(sides, far, strict=True)]
    return across, within.reshape(-1, 2).mean(axis=1), _means(others, compare)


def _means(rows: _Couples, compare: _Compare) -> Floats:
    listed = [list(row) for row in rows]
    couples = list(dict.fromkeys(couple for row in listed for couple in row))
    values = compare([a for a, _ in couples], [b for _, b in couples]) if couples else ()
    score = dict(zip(couples, values, strict=True))
    return np.array([mean_of(np.array([score[c] for c in row]), axis=0) for row in listed])
