"""What every result offers in a notebook or a script. The work is that of ``reports``."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_fairness.reports import Display


class Result:
    """It shows its finding and a plot, in a notebook and under ``print``."""

    def _judged(self) -> Sequence[tuple[Any, Any]]:
        """Each requirement on it, with its verdict. A result without a limit has ``None``."""
        raise NotImplementedError

    def _display(self) -> "Display":
        from pytest_fairness.reports import Display

        return Display(self._judged())

    def __str__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html()

    def to_dict(self) -> dict[str, Any]:
        """The figures and the finding as plain data for a tracker, with no case or reply.

        It has the `status`, `finding`, `value`, `low`, `high`, `n`, `limit`, `causes` and `parts`.
        """
        return self._display().worst()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a report, as a test run does.

        Args:
            path: Its ending chooses the format: `.html`, `.json`, `.md` or `.csv`.
        """
        self._display().save(path)


class Results(Result):
    """Several measurements, shown together."""

    def _results(self) -> Sequence[Result]:
        raise NotImplementedError

    def _judged(self) -> Sequence[tuple[Any, Any]]:
        return [each for result in self._results() for each in result._judged()]

    def to_dict(self) -> dict[str, Any]:
        """The plain data of each measurement, by name. See `Measurement.to_dict`."""
        return self._display().by_name()
