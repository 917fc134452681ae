"""The pytest plugin. Every pytest run loads it, so it imports nothing heavy until it is used.

Private: use it through its flags, marker, fixtures and hooks.
"""

import pytest

from pytest_fairness import _context
from pytest_fairness.plugin import _hookspecs, _options
from pytest_fairness.plugin._collection import MARKER, Collection
from pytest_fairness.plugin._fixtures import (
    counterfactual_pair,
    counterfactual_pairs,
    fairness_baseline,
    fairness_model,
)
from pytest_fairness.plugin._outcomes import Outcomes
from pytest_fairness.plugin._run import EARLIER_FILES, RUN, Run
from pytest_fairness.plugin._summary import Summary


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(_hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    _options.add(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    early_config.stash[EARLIER_FILES] = len(_context.current().files_read)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)
    run = config.stash[RUN] = Run(config)
    config.pluginmanager.register(run, "fairness-run")
    config.pluginmanager.register(Collection(run), "fairness-collection")
    config.pluginmanager.register(Outcomes(run), "fairness-outcomes")
    if run.options.plan:
        from pytest_fairness.plugin._plan import DryRun

        config.pluginmanager.register(DryRun(run), "fairness-plan")
    elif not run.is_worker:
        config.pluginmanager.register(Summary(run), "fairness-summary")
