"""The result of a check that has several metrics."""

from collections.abc import Iterator, Mapping
from typing import NoReturn

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.verdict._measurement import Measurement, note_made


class Metrics(Mapping[str, Measurement]):
    """The measurements of a check that has several metrics, by name: ``result["skew"]``."""

    __array_ufunc__ = None

    def __init__(self, _metrics: Mapping[str, Measurement]) -> None:
        self._metrics = dict(_metrics)
        note_made(
            [vars(metric).get("_first", metric)._evidence for metric in self._metrics.values()]
        )

    def __getitem__(self, name: str) -> Measurement:
        try:
            check_choice("metric", name, self._metrics)
        except InputError as error:
            raise KeyError(str(error)) from None
        return self._metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def __repr__(self) -> str:
        return repr(self._metrics)

    def _refuse(self, *_: object) -> NoReturn:
        choices = ", ".join(f'result["{name}"]' for name in self._metrics)
        raise TypeError(f"This check has several metrics. Put the limit on one of: {choices}.")

    __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __sub__ = __bool__ = __eq__ = _refuse
    __hash__ = object.__hash__
