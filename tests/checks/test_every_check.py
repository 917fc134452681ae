"""The suite that every check must pass. A new check fails it until it has a rig."""

import inspect
import json
import re

import pytest
from support.catalogue import OF_MODELS
from support.gate import record_of
from support.golden import metrics
from support.rig import FAULTS, broken, rig_of

from pytest_fairness import Measurement, checks
from pytest_fairness.reports._sentences import Reading
from pytest_fairness.verdict._evidence import UNDECLARED

pytestmark = pytest.mark.parametrize("name", OF_MODELS)


@pytest.fixture
def rig(name):
    return rig_of(name)


@pytest.fixture
def run(name, rig, tmp_path):
    return lambda model: getattr(checks, name)(model, **rig.arguments(tmp_path))


def assert_plain(sentence, metric):
    """No code name of a part or a metric, no jargon, and no side that was left unnamed."""
    assert re.fullmatch(r"[A-Z].*\.", sentence), sentence
    assert not re.search(r"[=_{}|]|logit|log.odds|\bnan\b|\binf\b|compared with|\bF1\b", sentence)
    assert not re.match(rf"(?i){re.escape(metric)}\b", sentence), sentence


def test_a_fair_model_passes(rig, run):
    verdict = rig.require(run(rig.fair()))
    assert verdict.status == "pass", verdict.reason


def test_a_planted_bias_fails_and_its_record_shows_cases(name, rig, run):
    result = run(rig.biased())
    record = json.loads(json.dumps(record_of(lambda: rig.require(result)), allow_nan=False))
    assert record["status"] == "fail", record["reason"]
    assert record["low"] <= record["value"] <= record["high"]
    assert record["summary"]
    assert record["next_step"]
    assert_plain(record["finding"], record["name"])
    for evidence in (measurement._evidence for measurement in metrics(name, result)):
        assert evidence.wording is not UNDECLARED, f"Give {evidence.name} a wording=Wording(...)."
        for part in [*evidence.scores, *evidence.slices]:
            reading = Reading(evidence, part, 0.95, None)
            assert_plain(reading.sentence("", is_even=False), evidence.name)
            assert "=" not in reading.label
    assert record["counts"]
    assert record["worst"]
    assert all(
        isinstance(m, Measurement) and m.name.startswith(name) for m in metrics(name, result)
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_model_is_invalid_under_any_limit(name, rig, run, fault):
    for measurement in metrics(name, run(broken(rig.fair(), fault))):
        assert (abs(measurement) < 1e9).status == "invalid", measurement


def test_signature(name):
    check = getattr(checks, name)
    model, cases, *options = inspect.signature(check).parameters.values()
    assert (model.name, cases.name, cases.default) == ("model", "cases", None)
    assert all(option.kind is option.KEYWORD_ONLY for option in options)
    assert {"sample", "id"} <= {option.name for option in options}
    assert check.__doc__
