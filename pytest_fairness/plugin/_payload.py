"""What a test's report carries to the controller, and into pytest's JUnit XML.

The payload is one ASCII string of JSON: xdist cannot send NumPy numbers or lone surrogates, and may
then end the run with exit status 0.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import pytest

from pytest_fairness.plugin._collection import PLAN
from pytest_fairness.reports import Record, junit_properties, left_out, to_plain_json, visible
from pytest_fairness.verdict import private_entry, private_model, shareable_entry, snapshot_to_json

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
    helpers: dict[str, dict[str, int]]
    """As ``usage``, for the models that only read or compared replies."""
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
    earlier: list[str],
) -> None:
    """Put a test's results on its report. ``earlier`` is what broke before a rerun."""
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
        helpers={label: dict(totals) for label, totals in run.usage.helpers.items()},
        entries={},
        notes=[f"Warning: {item.nodeid}: {text}" for text in earlier],
    )
    if state is not None and (state.records or state.runners or state.notes or state.advice):
        _add_results(payload, state, run)
    if payload["records"] and not is_strict(item.config):
        set_case_properties(item, payload["records"])
    setattr(report, ATTRIBUTE, json.dumps(payload, allow_nan=False))


def _add_results(payload: Payload, state: "TestState", run: "Run") -> None:
    private = run.options.private
    payload["records"] = state.records
    for label, runner in state.runners.items():
        facts = to_plain_json(runner.backend.describe())
        payload["models"][label] = private_model(facts) if private else facts
        payload["usage"][label] = to_plain_json(run.usage.of_subject(runner.backend))
    payload["notes"] += [*state.advice, *(left_out(state.notes) if private else state.notes)]
    has_files = any(record.get("from_files") for record in state.records)
    stored = private_entry if private else shareable_entry if has_files else lambda entry: entry
    payload["entries"] = {
        label: {key: snapshot_to_json(stored(entry)) for key, entry in entries.items()}
        for label, entries in state.entries.items()
        if entries
    }


def is_strict(config: pytest.Config) -> bool:
    return bool(config.getoption("xmlpath", None)) and config.getini("junit_family") == "xunit2"


def set_case_properties(item: pytest.Item, records: Sequence[Record]) -> None:
    ours = junit_properties(records)
    names = {name for name, _ in ours}
    # A rerun of the test replaces its properties.
    item.user_properties[:] = [p for p in item.user_properties if p[0] not in names] + ours


def add_suite_properties(config: pytest.Config, test: str, records: Sequence[Record]) -> None:
    # pytest offers the XML writer only to a fixture, which does nothing under xdist.
    plugins: set[Any] = config.pluginmanager.get_plugins()
    for plugin in plugins:
        if hasattr(type(plugin), "add_global_property"):
            for name, value in junit_properties(records):
                plugin.add_global_property(f"{visible(test)}::{name}", value)
