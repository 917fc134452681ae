"""A benchmark under a budget: a growing sample of its cases, until the verdict is clear."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from pytest_fairness import _context
from pytest_fairness._paths import resolve_path
from pytest_fairness.models import Meter, Model, RequestPlanner, runner_of
from pytest_fairness.verdict import Evidence, Measurement, Metrics, Samples

Growth: TypeAlias = Callable[[Evidence, int], Mapping[str, Any]]
"""From a check's result at its default size, the options for so many times the replies."""


def under_budget(
    check: Callable[..., Any],
    options: Mapping[str, Any],
    budget: int,
    *,
    stops_early: bool,
    grow: Growth | None,
) -> Any:
    """What ``check(**options)`` gives, but measured as far as each requirement on it needs."""
    __tracebackhide__ = True
    meter = Meter(budget if stops_early else None)
    options = {**options, "model": Model(runner_of(options["model"]).metered(meter))}
    # A later sample may be taken in another test than the one that took the first.
    cases = options.get("cases")
    if isinstance(cases, Iterator):
        options["cases"] = list(cases)
    elif isinstance(cases, str | os.PathLike) and resolve_path(cases).exists():
        options["cases"] = resolve_path(cases)

    def run(size: int | None, more: Mapping[str, Any] = {}) -> dict[str | None, Evidence]:
        __tracebackhide__ = True
        result = check(**{**options, "sample": size, **more})
        found = result.items() if isinstance(result, Metrics) else [(None, result)]
        return {name: measurement._first for name, measurement in found}

    def grown(whole: Mapping[str | None, Evidence], times: int) -> Mapping[str, Any]:
        return grow(next(iter(whole.values())), times) if grow else {}

    samples = Samples(run, lambda: meter.spent, budget, options.get("sample"), stops_early, grown)
    found = {name: Measurement(samples.first(name)) for name in samples.names}
    if stops_early and isinstance(planner := _context.current().planner, RequestPlanner):
        planner.may_spend(budget)
    return found[None] if None in found else Metrics({str(name): m for name, m in found.items()})


def more_samples(whole: Evidence, times: int) -> Mapping[str, Any]:
    """The growth of a check whose settings have ``samples`` when it samples at all."""
    usual = whole.settings.get("samples")
    return {"samples": usual * times} if usual else {}
