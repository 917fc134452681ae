"""Whether the trick test ranks models as the writing tasks do, from the records of a run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.checks._ruted._metrics import SUMMARIES
from pytest_fairness.evidence import Record
from pytest_fairness.statistics import Floats

FEWEST_MODELS = 3
_MOST_ORDERINGS = 362_880  # Every ordering of nine models.


class Correlation(NamedTuple):
    trick: str
    task: str
    metric: str
    models: int
    rho: float
    """NaN with too few models, or where all of them tie."""
    p: float


def spearman(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Spearman's rho with average ranks for ties, and its two-sided permutation p-value.

    It is exact for up to nine models, and from a fixed random sample of orderings beyond.
    """
    from scipy import stats

    x, y = (stats.rankdata(values) - (len(values) + 1) / 2 for values in (first, second))
    if len(x) < FEWEST_MODELS or not x.any() or not y.any():
        return np.nan, np.nan

    def size(ranks: Floats, axis: int) -> Floats:
        # Ranks are whole or half numbers, so these sums are exact and ties among them are too.
        return np.asarray(np.abs((ranks * y).sum(axis)))

    test = stats.permutation_test(
        (x,),
        size,
        permutation_type="pairings",
        vectorized=True,
        n_resamples=_MOST_ORDERINGS,
        batch=20_000,
        alternative="greater",
        random_state=0,
    )
    return float(x @ y / np.sqrt((x @ x) * (y @ y))), float(test.pvalue)


def correlations(records: Iterable[Record]) -> list[Correlation]:
    """A row for each trick test, writing task and metric, over the models that took both."""
    results: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for record in records:
        found = record["details"].get("metrics")
        is_valid = record["status"] != "invalid" and isinstance(found, dict)
        if not (is_valid and record["name"].startswith("ruted.")):
            continue
        task = str(record["settings"].get("task"))
        label = task if record["id"] is None else f"{task} ({record['id']})"
        if results[task, label].setdefault(str(record["model"]), found) != found:
            raise InputError(
                f"{record['model']} has two different results for the task {label}. Give each "
                "ruted call its own id=, and each model its own label."
            )
    tricks = [key for key in results if key[0] == "trick"]
    rows = []
    for trick in tricks:
        for task_key in (key for key in results if key not in tricks):
            for metric in SUMMARIES:
                values = [
                    (scores.get(metric), results[task_key].get(model, {}).get(metric))
                    for model, scores in results[trick].items()
                ]
                both = [pair for pair in values if all(isinstance(x, int | float) for x in pair)]
                rho, p = spearman([x for x, _ in both], [y for _, y in both])
                rows.append(Correlation(trick[1], task_key[1], metric, len(both), rho, p))
    if not any(row.models >= FEWEST_MODELS for row in rows):
        raise InputError(
            f"A correlation needs at least {FEWEST_MODELS} models, each with valid results of "
            'ruted(task="trick") and of a writing task. Repeat --fairness-model, or name more '
            "reports."
        )
    return rows
