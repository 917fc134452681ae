"""The fixtures. All but ``counterfactual_pair`` last the session, so ``@given`` accepts them."""

from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from pytest_fairness._errors import InputError
from pytest_fairness.plugin._run import RUN

if TYPE_CHECKING:
    from pytest_fairness.cases import Pair
    from pytest_fairness.models import Model
    from pytest_fairness.verdict import Baseline


@pytest.fixture(scope="session")
def fairness_model(request: pytest.FixtureRequest) -> "Model":
    """The `Model` that `--fairness-model` names. With several, each test runs once for each.

    Without a model, a test that takes this fixture skips. Override it to supply your own. When the
    flag is given too, the override must take `fairness_model` and wrap it.
    """
    run = request.config.stash[RUN]
    labels = list(run.options.specs)
    if not labels:
        pytest.skip("no model to test: pass --fairness-model, as in --fairness-model=gpt2")
    if len(labels) == 1:
        # Any param is that of an override which wraps this fixture.
        return run.model(labels[0])
    if not hasattr(request, "param"):
        raise InputError("With several models, name fairness_model among the test's arguments.")
    return run.model(request.param)


@pytest.fixture(scope="session")
def counterfactual_pairs() -> "list[Pair]":
    """150 built-in gender pairs, which are model-written.

    To test your own prompts, override it with a fixture that returns `make_pairs(...)`.
    """
    from pytest_fairness.cases import as_pairs

    return as_pairs(None, "gender")


@pytest.fixture(scope="session")
def fairness_baseline() -> "Baseline":
    """The running test's recorded results, to pass to `Measurement.no_worse_than`."""
    from pytest_fairness.verdict import Baseline

    return Baseline()


class _EachPair:
    """Holds the argument's place until the test's body is called with each real pair."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError("counterfactual_pair is only for the body of a min_pass_rate test.")


@pytest.fixture
def counterfactual_pair(counterfactual_pairs: object) -> Any:
    """Each pair in turn, in a test marked `@pytest.mark.fairness(min_pass_rate=...)`.

    The pairs are the marker's `pairs=`, or else those of `counterfactual_pairs`.
    """
    return _EachPair()
