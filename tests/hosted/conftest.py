import os

import pytest
from support.servers import MockServer

from pytest_fairness.models._hosted import _endpoint


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Every test here has both clients pointed at loopback, and none of the user's keys."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(_endpoint, "_FIRST_WAIT", 0.001)
    monkeypatch.setattr(_endpoint, "_PATIENCE", 3)
    with MockServer() as mock:
        for name, value in mock.environment.items():
            monkeypatch.setenv(name, value)
        yield mock


@pytest.fixture(params=["openai:m", "anthropic:m"])
def spec(request):
    return request.param
