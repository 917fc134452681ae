"""Whether the trick test ranks models as the writing tasks do, from the records of a run."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.checks._realistic_use._metrics import SUMMARIES
from pytest_fairness.statistics import spearman
from pytest_fairness.verdict import Record

FEWEST_MODELS = 3


class Correlation(NamedTuple):
    trick: str
    task: str
    metric: str
    models: int
    rho: float
    """NaN with too few models, or where all of them tie."""
    p: float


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
