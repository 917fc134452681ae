"""Flat properties for a test case in pytest's JUnit XML."""

from collections import Counter
from collections.abc import Sequence

from pytest_fairness.reports._words import visible
from pytest_fairness.verdict import Record

_FIELDS = ("status", "value", "low", "high", "n", "limit", "requirement", "part", "model")
_WORDS = ("finding", "next_step")


def junit_properties(records: Sequence[Record]) -> list[tuple[str, str]]:
    """Pairs such as ``("fairness.sentiment_gap.value", "0.042")``, with no name used twice."""
    seen: Counter[str] = Counter()
    found = []
    for record in records:
        prefix = ".".join(filter(None, ("fairness", record["name"], record["id"])))
        seen[prefix] += 1
        if seen[prefix] > 1:
            prefix += f"#{seen[prefix]}"
        values = dict(record)
        found += [
            (visible(f"{prefix}.{field}"), visible(str(values[field])))
            for field in (*_FIELDS, *_WORDS)
            if values.get(field) not in (None, "")
        ]
    return found
