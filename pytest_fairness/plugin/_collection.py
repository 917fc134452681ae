"""Finding the fairness tests, and checking how they are declared before any model is called."""

import inspect
from collections.abc import Generator
from numbers import Real
from typing import Any, NamedTuple

import pytest

from pytest_fairness import _context
from pytest_fairness._errors import FairnessError, InputError, check_choice, check_count
from pytest_fairness.plugin._observer import FixtureObserver
from pytest_fairness.plugin._output import origin_of
from pytest_fairness.plugin._run import Run

MARKER = (
    "fairness(min_pass_rate=None, pairs=None, confidence=0.95, budget=None): a bias check. "
    "With min_pass_rate, "
    "the body runs once for each counterfactual_pair, and that share of them must pass."
)
_OUR_FIXTURES = "pytest_fairness.plugin._fixtures"
_KEYWORDS = ("min_pass_rate", "pairs", "confidence", "budget")
_FIXTURES = {"fairness_model", "fairness_baseline", "counterfactual_pair", "counterfactual_pairs"}


class TestPlan(NamedTuple):
    """How one fairness test is to be run."""

    keywords: dict[str, Any]
    label: str | None
    """Of the model that the options give it."""
    name: str
    """Its node id without the model parameter."""
    mistake: str | None


PLAN = pytest.StashKey[TestPlan]()


class Collection:
    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        with _context.use(base_dir=collector.path.parent, observer=FixtureObserver(self._run)):
            report = yield
        # Our errors quote the user's files, which a module may read as it is imported.
        if report.failed and "pytest_fairness" in str(report.longrepr):
            from pytest_fairness.plugin._output import make_inert

            if self._run.options.private:
                report.longrepr = origin_of(report.call.excinfo.value, collector)
                report.sections.clear()
            make_inert(report)
        return report

    # First, so that the model's label opens the test's id and can be taken off it again.
    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        labels = list(self._run.options.specs)
        test = metafunc.definition
        if len(labels) > 1 and _takes_our_model(test) and not _parametrizes(test, "fairness_model"):
            metafunc.parametrize("fairness_model", labels, indirect=True, scope="session")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, Any]:
        for item in items:
            if item.get_closest_marker("fairness") or _FIXTURES & set(_fixture_names(item)):
                plan = item.stash[PLAN] = self._plan(item)
                self._run.found_tests = True
                if not item.get_closest_marker("fairness"):
                    item.add_marker("fairness")  # Or `-m fairness` would leave it out.
                # A worker cannot raise a usage error cleanly, so there the test itself fails.
                if plan.mistake and not self._run.is_worker:
                    raise _usage_error(plan.mistake)
        if self._run.is_worker:
            vars(self._run.config)["workeroutput"]["fairness_found"] = self._run.found_tests
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Report a model, a baseline or a path that cannot be used once, and not in every test."""
        run = self._run
        if run.is_worker or run.config.option.collectonly or session.testsfailed:
            return
        plans = [item.stash[PLAN] for item in getattr(session, "items", ()) if PLAN in item.stash]
        for kind, path in run.options.reports.items():
            if plans or run.config.getoption(f"fairness_{kind}"):
                from pytest_fairness.reports import check_report_path

                try:
                    check_report_path(path, kind)
                except FairnessError as error:
                    raise _usage_error(str(error)) from None
        try:
            for label in dict.fromkeys(plan.label for plan in plans if plan.label):
                run.baselines.entries(label)
                run.model(label)
        except FairnessError as error:
            if run.options.models_by_flag:
                raise _usage_error(str(error)) from None

    def _plan(self, item: pytest.Item) -> TestPlan:
        labels = list(self._run.options.specs)
        label, name = None, item.name
        parametrized = _parametrizes(item, "fairness_model")
        if labels and _takes_our_model(item):
            label = labels[0]
            if len(labels) > 1 and hasattr(item, "callspec") and not parametrized:
                label = item.callspec.params["fairness_model"]
                name = _without_label(name, label)
        keywords: dict[str, Any] = {}
        mistake = None
        try:
            keywords = _keywords(item)
            _check_pass_rate(item, keywords)
            if label and parametrized and (len(labels) > 1 or _is_ours(item, "fairness_model")):
                raise InputError(
                    "it parametrizes fairness_model, but --fairness-model chooses that. Repeat the "
                    "flag for several models, and put variations of one in a fixture of your own."
                )
            if (
                "fairness_model" in _fixture_names(item)
                and not label
                and self._run.options.models_by_flag
            ):
                raise InputError(
                    "it overrides the fairness_model fixture, which would ignore --fairness-model. "
                    "Drop the flag, or let the override take fairness_model and wrap it."
                )
        except InputError as error:
            mistake = f"{item.nodeid}: {error}"
        parent = item.parent.nodeid if item.parent else ""
        return TestPlan(keywords, label, f"{parent}::{name}", mistake)


def _usage_error(message: str) -> pytest.UsageError:
    from pytest_fairness.reports import inert

    return pytest.UsageError(inert(message))


def _fixture_names(item: pytest.Item) -> list[str]:
    return getattr(item, "fixturenames", [])


def definitions(item: pytest.Item) -> dict[str, Any]:
    # pytest has no public way to ask which definitions a test's fixtures resolve to.
    return getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})


def _is_ours(item: pytest.Item, fixture: str) -> bool:
    return all(d.func.__module__ == _OUR_FIXTURES for d in definitions(item).get(fixture, ()))


def _parametrizes(item: pytest.Item, fixture: str) -> bool:
    """Whether the user's own marker or override gives this fixture parameters."""
    for marker in item.iter_markers("parametrize"):
        names = marker.args[0] if marker.args else marker.kwargs.get("argnames", ())
        if fixture in (map(str.strip, names.split(",")) if isinstance(names, str) else names):
            return True
    return any(definition.params for definition in definitions(item).get(fixture, ()))


def _takes_our_model(item: pytest.Item) -> bool:
    """Whether the plugin's own fixture is used, directly or by overrides that wrap it."""
    for definition in reversed(definitions(item).get("fairness_model", ())):
        if definition.func.__module__ == _OUR_FIXTURES:
            return True
        if "fairness_model" not in definition.argnames:
            break
    return False


def _without_label(name: str, label: str) -> str:
    function, _, ids = name.partition("[")
    for shown in (label, label.encode("unicode_escape").decode()):
        if ids == f"{shown}]":
            return function
        if ids.startswith(f"{shown}-"):
            return f"{function}[{ids[len(shown) + 1 :]}"
    return name


def _keywords(item: pytest.Item) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for marker in item.iter_markers("fairness"):
        if marker.args:
            raise InputError("fairness() takes only keywords, as in fairness(min_pass_rate=0.7).")
        keywords = dict(marker.kwargs) | keywords
    for keyword in keywords:
        check_choice("fairness() keyword", keyword, _KEYWORDS)
    if keywords.get("budget") is not None:
        check_count("budget", keywords["budget"])
    confidence = keywords.get("confidence")
    if confidence is not None and not (_is_number(confidence) and 0.5 <= confidence < 1):
        raise InputError(f"Got confidence={confidence!r}; give a level such as 0.95, or None.")
    rate = keywords.get("min_pass_rate")
    if rate is not None and not (_is_number(rate) and 0 < rate <= 1):
        raise InputError(f"Got min_pass_rate={rate!r}; give a fraction above 0, such as 0.7.")
    if rate == 1 and keywords.get("confidence", True) is not None:
        raise InputError(
            "no sample can show that a rate is 100%. To require that every one of these pairs "
            "passes, add confidence=None."
        )
    return keywords


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_pass_rate(item: pytest.Item, keywords: dict[str, Any]) -> None:
    for name, overrides in definitions(item).items():
        if "counterfactual_pair" in overrides[-1].argnames:
            raise InputError(
                f"the fixture {name} asks for counterfactual_pair, but fixtures are set up only "
                "once. Take the pair in the test's body, or use counterfactual_pairs."
            )
    if keywords.get("min_pass_rate") is None:
        if keywords.get("pairs") is not None or "counterfactual_pair" in _fixture_names(item):
            raise InputError(
                "counterfactual_pair and pairs= need @pytest.mark.fairness(min_pass_rate=...)."
            )
        return
    if _parametrizes(item, "counterfactual_pair") or not _is_ours(item, "counterfactual_pair"):
        raise InputError(
            "it sets counterfactual_pair itself, which min_pass_rate would ignore. Give your pairs "
            "as fairness(pairs=...), or override counterfactual_pairs."
        )
    function = getattr(item, "obj", None)
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise InputError("a min_pass_rate test cannot be async. Use asyncio.run() in its body.")
    if is_given(item):
        raise InputError(
            "a min_pass_rate test cannot use @given: Hypothesis's draws are not a random sample, "
            "so they give no rate."
        )
    if (
        not callable(function)
        or "counterfactual_pair" not in inspect.signature(function).parameters
    ):
        raise InputError("a min_pass_rate test must take the argument counterfactual_pair.")


def is_given(item: pytest.Item) -> bool:
    return hasattr(getattr(getattr(item, "obj", None), "hypothesis", None), "inner_test")
