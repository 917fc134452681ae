"""The catalogue, the `list` command and the table in the docs must all match the checks."""

import re
import subprocess
import sys

import pytest
from support.catalogue import KINDS, OF_MODELS, generated, runs_on

from pytest_fairness import _context, checks
from pytest_fairness._errors import InputError, UnsupportedError
from pytest_fairness.checks.internal import CATALOGUE
from pytest_fairness.cli import main
from pytest_fairness.data._benchmarks import data_sets
from pytest_fairness.models._backend import Backend
from pytest_fairness.models._model import new_model
from pytest_fairness.models._runner import Runner


class AskedError(Exception):
    pass


class Stub(Backend):
    def __init__(self, operations):
        self.supports = operations.__contains__

    def describe(self):
        return {"kind": "stub"}


@pytest.fixture
def attempt(monkeypatch, tmp_path):
    """Gives the error that stops a check, which is at the latest its first request."""

    def run(self, operation, requests, ahead=()):
        self.first_supported(operation)
        raise AskedError

    def start(name, kind):
        options = {"intervention": "ignore_demographics"} if name == "decision_agreement" else {}
        with (
            _context.use(data_dir=tmp_path, allow_noncommercial=True),
            pytest.raises((AskedError, InputError, UnsupportedError)) as stop,
        ):
            getattr(checks, name)(new_model(Stub(KINDS[kind]), "stub"), sample=20, **options)
        return stop

    monkeypatch.setattr(Runner, "run", run)
    return start


@pytest.mark.parametrize("name", OF_MODELS)
def test_a_check_needs_the_model_and_the_data_that_its_entry_names(name, attempt):
    entry = CATALOGUE[name]
    stops = {kind: attempt(name, kind) for kind in KINDS}
    running = [kind for kind, stop in stops.items() if stop.type is not UnsupportedError]
    assert running == [kind for kind in KINDS if runs_on(name, kind)]
    stop = stops[running[0]]
    assert {*entry.data, *entry.optional_data} <= data_sets().keys()
    if entry.data:
        assert re.search(r"has no ([\w-]+)/", str(stop.value))[1] in entry.data
    else:
        assert stop.type is (InputError if entry.own_cases else AskedError)


def test_the_command_lists_every_check_with_its_licence(capsys):
    assert main(["list"]) == 0
    blocks = dict(re.findall(r"^  (\w+): (.*(?:\n {6}.*)+)", capsys.readouterr().out, re.M))
    assert blocks.keys() == set(checks.__all__)
    assert "fill a masked word or generate text" in blocks["honest"]
    assert "hurtlex (CC-BY-NC-SA-4.0, non-commercial)" in blocks["honest"]
    assert "seat (CC-BY-NC-4.0, non-commercial), if you ask for it" in blocks["weat"]
    assert "built in" in blocks["weat"]
    assert "your own" in blocks["eec"]


def test_the_generated_files_are_in_step():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "Run: python tests/generate.py"


def test_a_check_loads_only_its_own_family():
    code = "import sys; from pytest_fairness import checks; checks.weat; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "checks._embeddings" in loaded
    assert "checks._likelihood" not in loaded
