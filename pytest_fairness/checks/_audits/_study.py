"""Where an audit's rows come from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_fairness.study import Observation, Observations


@dataclass(eq=False, kw_only=True)
class Study:
    """Rows that are there already, as a log's are. A subclass may ask an application for them.

    A row's ``reply`` is a ``Reply`` or plain data. Rows with one ``case`` are matched: they differ
    in their ``group`` alone. Cases with one ``unit`` and ``strata`` differ in their draw of names
    alone. A row's ``part`` is its group as measurements name it: ``race=Black,gender=female``.
    """

    first: Observations
    """The rows that are known from the start. A mistaken outcome shows in these."""
    name: str
    """The check's."""
    parts: Sequence[str]
    """The reference group's comes first."""
    id: str | None = None
    unit: str = "cases"
    tools: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The tools that the application was offered, with their arguments, if they are known."""
    has_floor: bool = True
    """Whether a case is tried more than once for each group, with another name or the same."""
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def table(self) -> Observations:
        """All the rows."""
        return self.first

    @property
    def masked(self) -> Observations:
        """With each row's ``output`` and ``masked_prompt`` as a scorer may read them."""
        return self.table

    def columns(self, row: Observation) -> dict[str, Any]:
        """What ``Audit.rows`` says of a row's case."""
        return {"case": row.case}
