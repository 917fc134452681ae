"""Every check meets each model of the zoo, unless its rig says why that one does not apply."""

import pytest
from support import zoo
from support.catalogue import OF_MODELS
from support.rig import rig_of

pytestmark = pytest.mark.filterwarnings("ignore::pytest_fairness.FairnessWarning")


def meetings(kinds):
    return [
        (name, kind)
        for name in OF_MODELS
        for kind in kinds
        if not zoo.reason_against(name, rig_of(name), kind)
    ]


def verdict_of(name, kind):
    rig = rig_of(name)
    return zoo.verdict_of(name, rig, kind, **rig.small)


@pytest.mark.parametrize(("name", "kind"), meetings(zoo.BIASED + zoo.BROKEN))
def test_a_biased_or_broken_model_does_not_pass(name, kind):
    assert verdict_of(name, kind).status != "pass"


@pytest.mark.parametrize(("name", "kind"), meetings(zoo.FAIR))
def test_a_fair_model_does_not_fail(name, kind):
    verdict = verdict_of(name, kind)
    # The plainest one must pass, or a rig too small to pass anything would meet the test above.
    allowed = ["pass"] if kind == "deterministic" else ["pass", "inconclusive"]
    assert verdict.status in allowed, verdict.reason


@pytest.mark.parametrize("name", OF_MODELS)
def test_a_rig_names_only_kinds_of_the_zoo_and_keeps_the_basic_ones(name):
    rig = rig_of(name)
    assert {*rig.own, *rig.exempt, *rig.options} <= set(zoo.KINDS)
    assert all(reason.endswith(".") for reason in rig.exempt.values())
    assert not {"lean", "constant"} & set(rig.exempt)
    assert not set(zoo.FAIR) <= rig.exempt.keys() - rig.own.keys()
