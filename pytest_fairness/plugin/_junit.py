"""Where the figures go in pytest's JUnit XML. Its default family allows none in a test case."""

from collections.abc import Sequence
from typing import Any

import pytest

from pytest_fairness.reports import Record, junit_properties, visible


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
