"""The plugin is switched off in this suite, and tested through pytester."""

import pytest

# pytester unloads the modules that an inner run imported. NumPy cannot be imported twice, and our
# own classes would exist twice over.
from pytest_fairness import strategies  # noqa: F401
from pytest_fairness.checks.internal import CATALOGUE  # noqa: F401


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("PYTEST_FAIRNESS_DATA", "PYTEST_FAIRNESS_NONCOMMERCIAL", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def pytester(pytester, monkeypatch):
    """An inner run loads these two plugins only when it asks, as with ``-p asyncio``."""
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:asyncio -p no:rerunfailures")
    return pytester
