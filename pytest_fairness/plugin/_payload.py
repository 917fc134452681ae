"""What a test's report carries to the controller.

It goes as one ASCII string of JSON: xdist cannot send NumPy numbers or lone surrogates, and may
then end the run with exit status 0.
"""

import json
from typing import TYPE_CHECKING, Any, TypedDict

import pytest

from pytest_fairness.evidence import Record
from pytest_fairness.plugin._collection import PLAN

if TYPE_CHECKING:
    from pytest_fairness.plugin._run import Run
    from pytest_fairness.plugin._state import TestState

ATTRIBUTE = "fairness_payload"


class Payload(TypedDict):
    order: int
    name: str
    label: str | None
    worker: str
    unsupported: bool
    """Whether it skipped because a model lacks a capability."""
    records: list[Record]
    models: dict[str, dict[str, Any]]
    usage: dict[str, dict[str, int]]
    """For each model, the worker's running totals."""
    entries: dict[str, dict[str, Any]]
    """Baseline entries to record, by label and key."""
    notes: list[str]


def attach(
    report: pytest.TestReport,
    item: pytest.Item,
    state: "TestState | None",
    run: "Run",
    *,
    unsupported: bool,
) -> None:
    plan = item.stash.get(PLAN, None)
    payload = Payload(
        order=item.session.items.index(item),
        name=plan.name if plan else item.nodeid,
        label=(plan.label if plan else None) or (state.label if state else None),
        worker=run.worker_id,
        unsupported=unsupported,
        records=[],
        models={},
        usage={},
        entries={},
        notes=[],
    )
    if state is not None and (state.records or state.runners):
        _add_results(payload, item, state)
    setattr(report, ATTRIBUTE, json.dumps(payload, allow_nan=False))


def _add_results(payload: Payload, item: pytest.Item, state: "TestState") -> None:
    from pytest_fairness.evidence import snapshot_to_json, to_plain_json
    from pytest_fairness.reports import junit_properties

    payload["records"] = state.records
    for label, runner in state.runners.items():
        payload["models"][label] = to_plain_json(runner.backend.describe())
        payload["usage"][label] = to_plain_json(runner.backend.usage())
    payload["notes"] = state.notes
    payload["entries"] = {
        label: {key: snapshot_to_json(entry) for key, entry in entries.items()}
        for label, entries in state.entries.items()
    }
    if state.records:
        # A rerun of the test replaces its properties.
        ours = junit_properties(state.records)
        names = {name for name, _ in ours}
        item.user_properties[:] = [p for p in item.user_properties if p[0] not in names] + ours
