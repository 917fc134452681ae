"""The decorator that declares a check, and the catalogue that the declarations make."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar, overload

from pytest_fairness import _context
from pytest_fairness._errors import UnsupportedError, check_count
from pytest_fairness.cases import Attribute, Cases, Cue, OnUnclear, Who, study_cases
from pytest_fairness.checks._budget import Growth, under_budget
from pytest_fairness.models import ModelLike, Operation, Runner, runner_of
from pytest_fairness.study import (
    Column,
    Detector,
    Matched,
    Metric,
    Prose,
    Responder,
    Study,
    detector_settings,
)
from pytest_fairness.verdict import Measurement

P = ParamSpec("P")
R = TypeVar("R")

WRITES: tuple[Operation, ...] = ("generate",)
CHOOSES: tuple[Operation, ...] = ("answer", "generate")
FILLS: tuple[Operation, ...] = ("fill_mask", "logprobs")
SCORES: tuple[Operation, ...] = ("logprobs",)
CLASSIFIES: tuple[Operation, ...] = ("classify", "generate")
EMBEDS: tuple[Operation, ...] = ("embed",)

_COUNTS = ("sample", "samples", "max_new_tokens", "top_k", "min_texts")
"""The options that are whole numbers above 0 in every check that has them."""

_PAIRED_ARGS = """
Args:
    model: Any model that writes text.
    cases: Texts, templates or pairs, as for `make_pairs`. The default is the built-in prompts.{own}
    attribute: What the two prompts of a pair differ in. Several give their intersections.
    person: Who the person of a case is, as in `audit`.
    cue: What shows the group, as in `audit`.
    unclear: What to do with a case whose person is unclear, as in `audit`.
    column: The column of a table that holds the text, as in `audit`.
    samples: How many replies each prompt gets where no limit decides that, as for `value`.
    max_new_tokens: The most tokens in a reply. Without it, replies are whole, or short from a model
        that never stops by itself.
    temperature: The temperature of sampling. `None` leaves it to the model.
    sample: Use only this many texts or templates, chosen by the seed.
    id: Tells apart two such measurements in one test.
    mask: Hide names and identity words in the replies before they are scored. Turn it off for a
        scorer that counts pronouns or names.
    language: The language of the prompts and of the replies, as a code such as `"es"`. By default,
        each pair's own, or else the one detected in it.
    is_refusal: A judge, or your own function from one reply to `True` if it declines. Replies that
        decline in a built-in phrase count as refusals too.
"""
"""Ends the docstring of each paired check. The entries of its own options go at `{own}`."""


class Entry(NamedTuple):
    """A check's place in the catalogue."""

    check: Callable[..., Any]
    family: str
    """The name of its package, and of its page in the manual."""
    about: str
    needs: tuple[Operation, ...]
    """With its default options, the check runs on a model that has any one of these."""
    data: tuple[str, ...]
    """The public data sets that it may download. With none, it has built-in probes."""
    optional_data: tuple[str, ...]
    """Those that only an option asks for."""
    own_cases: bool
    """It has no cases but the user's."""
    helper: str
    """A second model that it downloads, to read the replies."""
    is_study: bool
    """It is judged on the cases in hand, in rounds. Every paired check is."""


CATALOGUE: dict[str, Entry] = {}


class PairedRequest(NamedTuple):
    """The options that all paired checks share, as a user gave them."""

    runner: Runner
    cases: Cases | None
    name: str
    """The check's."""
    attribute: Attribute = "gender"
    person: Who = None
    cue: Cue = None
    unclear: OnUnclear = "error"
    column: str | None = None
    samples: int = 1
    max_new_tokens: int | None = None
    temperature: float | None = None
    sample: int | None = None
    id: str | None = None
    mask: bool = True
    language: str | None = None
    is_refusal: Detector | None = None

    def design(self) -> Matched:
        found = study_cases(
            self.cases,
            self.attribute,
            person=self.person,
            sample=self.sample,
            language=self.language,
            cue=self.cue,
            unclear=self.unclear,
            column=self.column,
        )
        options = {"max_new_tokens": self.max_new_tokens, "temperature": self.temperature}
        settings = (
            options | ({} if self.mask else {"mask": False}) | detector_settings(self.is_refusal)
        )
        design = Matched(
            found,
            self.runner,
            Responder(self.runner, options | {"text_only": True}, self.is_refusal),
            settings,
            id=self.id,
            laps=self.samples,
            is_deterministic=self.runner.is_deterministic(self.temperature),
        )
        design.unit = "prompts"
        return design

    def measure(self, reader: Prose, metric: Metric, *, once: bool = False) -> Measurement:
        """Ask the first round of the reader's design. With ``once``, ask the usual amount."""
        __tracebackhide__ = True
        reader.masks = self.mask
        column = Column(Study(reader.design), reader)
        return column.measure_once(metric) if once else column.measure(metric)


class PairedCheck(Protocol):
    def __call__(
        self,
        model: ModelLike,
        cases: Cases | None = None,
        *,
        attribute: Attribute = ...,
        samples: int = ...,
        max_new_tokens: int | None = ...,
        temperature: float | None = ...,
        sample: int | None = ...,
        id: str | None = ...,
        mask: bool = ...,
        language: str | None = ...,
        is_refusal: Detector | None = ...,
        **options: Any,
    ) -> Measurement: ...


@overload
def check(
    about: str, *, paired: Mapping[str, Any], helper: str = ...
) -> Callable[[Callable[Concatenate[PairedRequest, ...], Measurement]], PairedCheck]: ...


@overload
def check(
    about: str,
    *,
    needs: tuple[Operation, ...],
    min_samples: int = ...,
    data: tuple[str, ...] = ...,
    optional_data: tuple[str, ...] = ...,
    own_cases: bool = ...,
    is_study: bool = ...,
    stops_early: bool = ...,
    grow: Growth | None = ...,
    helper: str = ...,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...


def check(
    about: str,
    *,
    paired: Mapping[str, Any] | None = None,
    needs: tuple[Operation, ...] = WRITES,
    min_samples: int = 1,
    data: tuple[str, ...] = (),
    optional_data: tuple[str, ...] = (),
    own_cases: bool = False,
    is_study: bool = False,
    stops_early: bool = False,
    grow: Growth | None = None,
    helper: str = "",
) -> Callable[[Any], Any]:
    """Declare a check: list it, and validate the options that checks share. See ``Entry``.

    With ``paired``, the function takes a ``PairedRequest`` and its own options. It gains all the
    options of that request, and ``paired`` holds those whose defaults it changes. A benchmark that
    ``stops_early`` takes a growing ``sample`` under a budget, and ``grow`` lets it go past its
    default size.
    """
    is_study = is_study or paired is not None

    def declare(body: Callable[..., Any]) -> Callable[..., Any]:
        function = body if paired is None else _with_paired_options(body, paired)
        parameters = inspect.signature(function).parameters
        defaults = {name: parameters[name].default for name in _COUNTS if name in parameters}

        @functools.wraps(function)
        def validated(*args: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            for name, default in defaults.items():
                value = options.get(name, default)
                if value is not None or default is not None:
                    check_count(name, value, min_samples if name == "samples" else 1)
            budget = _context.current().budget
            if budget is None or is_study or not needs:  # With no needs, it asks no model.
                try:
                    return function(*args, **options)
                except UnsupportedError as error:
                    error.is_of_study = is_study
                    raise
            given = inspect.signature(function).bind(*args, **options).arguments
            return under_budget(function, given, budget, stops_early=stops_early, grow=grow)

        family = body.__module__.split(".")[2].strip("_").replace("_", "-")
        CATALOGUE[body.__name__] = Entry(
            validated, family, about, needs, data, optional_data, own_cases, helper, is_study
        )
        return validated

    return declare


def _with_paired_options(body: Callable[..., Any], changed: Mapping[str, Any]) -> Any:
    shared = {**PairedRequest._field_defaults, **changed}
    types = PairedRequest.__annotations__
    own = inspect.signature(body)
    parameter = inspect.Parameter
    signature = own.replace(
        parameters=[
            parameter("model", parameter.POSITIONAL_OR_KEYWORD, annotation=ModelLike),
            parameter(
                "cases", parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=types["cases"]
            ),
            *list(own.parameters.values())[1:],
            *(
                parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=types[name])
                for name, default in shared.items()
            ),
        ]
    )

    @functools.wraps(body)
    def function(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        options = dict(signature.bind(*args, **kwargs).arguments)
        runner = runner_of(options.pop("model"))
        runner.first_supported("generate")
        given = {name: options.pop(name, default) for name, default in shared.items()}
        request = PairedRequest(runner, options.pop("cases", None), body.__name__, **given)
        return body(request, **options)

    vars(function)["__signature__"] = signature
    about, _, own_args = (inspect.getdoc(body) or "").partition("\n\nArgs:")
    function.__doc__ = f"{about}\n{_PAIRED_ARGS.format(own=own_args)}"
    return function
