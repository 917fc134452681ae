"""Running a check under a budget."""

import copy
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from typing import (
    Any,
    Concatenate,
    ParamSpec,
    Self,
    TypeAlias,
    TypeVar,
    cast,
)

from pytest_fairness._paths import resolve_path
from pytest_fairness.models import Meter, Model, runner_of
from pytest_fairness.verdict import Looks, Measurement, Metrics, SequentialMeasurement, Size

P = ParamSpec("P")
R = TypeVar("R", bound="ReadsLater")

Growth: TypeAlias = Callable[[Mapping[str, Any], Any, int], Mapping[str, Any]]
"""From a check's options and its first result, the options for so many times the replies."""


class ReadsLater:
    """A result whose methods give the measurements, as an audit's do. Mark them ``@measures``."""

    _looks: Looks[Any] | None = None

    def _at_default_size(self) -> Self:
        """For what is read without a requirement, such as the rows."""
        if self._looks is None:
            return self
        for _, look in self._looks:
            if look.complete:
                break
        return cast(Self, look.result)

    def _ask_all(self) -> None:
        """Make the requests that were put off."""


def measures(
    method: Callable[Concatenate[R, P], Measurement],
) -> Callable[Concatenate[R, P], Measurement]:
    """Under a budget, the method is called on the result of each look."""

    @functools.wraps(method)
    def on_each_look(self: R, /, *args: P.args, **kwargs: P.kwargs) -> Measurement:
        __tracebackhide__ = True
        if self._looks is None:
            return method(self, *args, **kwargs)
        return SequentialMeasurement(self._looks, lambda result: method(result, *args, **kwargs))

    return on_each_look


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
    # A later look may be taken in another test than the one that made the first.
    cases = options.get("cases")
    if isinstance(cases, Iterator):
        options["cases"] = list(cases)
    elif isinstance(cases, str | os.PathLike) and resolve_path(cases).exists():
        options["cases"] = resolve_path(cases)

    def run(size: Size) -> Any:
        __tracebackhide__ = True
        first = looks.first().result if size.repeats > 1 else None
        more = grow(options, first, size.repeats) if grow else {}
        result = check(**{**options, "sample": size.cases, **more})
        if isinstance(result, ReadsLater):
            result._ask_all()
        return result

    looks: Looks[Any] = Looks(
        run,
        lambda: meter.spent,
        budget,
        cases=options.get("sample"),
        stops_early=stops_early,
        grows=grow is not None,
    )
    result = looks.first().result
    if isinstance(result, ReadsLater):
        budgeted = copy.copy(result)
        budgeted._looks = looks
        return budgeted
    if isinstance(result, Metrics):
        return Metrics({name: SequentialMeasurement(looks, itemgetter(name)) for name in result})
    return SequentialMeasurement(looks, lambda measurement: measurement)


def more_samples(options: Mapping[str, Any], first: Any, repeats: int) -> Mapping[str, Any]:
    """The growth of a check whose settings have ``samples`` when it samples at all."""
    usual = None if first is None else first._evidence.settings.get("samples")
    return {"samples": usual * repeats} if usual else {}
