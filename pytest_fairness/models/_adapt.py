"""Finding the back end for whatever the user has in memory."""

from typing import Any

from pytest_fairness._errors import InputError, check_count
from pytest_fairness._labels import slug
from pytest_fairness.models._backend import Backend
from pytest_fairness.models._frameworks import agent_function
from pytest_fairness.models._functions import METHODS, Options, UserCode, name_of
from pytest_fairness.models._objects import ObjectBackend, Predictor, kind_of_predictor
from pytest_fairness.models._pool import check_timeout


def backend_for(obj: Any, label: str | None, options: Options) -> tuple[Backend, str]:
    """The back end of anything that ``as_model`` takes but a ``Model``, and its label."""
    is_pipeline = _derives_from(obj, "transformers", "Pipeline")
    if is_pipeline or (isinstance(obj, tuple | list) and len(obj) == 2 and _is_network(obj[0])):
        from pytest_fairness.models._hf import from_live

        _check_options(options, "a local network", "version", "messages")
        network, tokenizer = (obj.model, obj.tokenizer) if is_pipeline else obj
        name = getattr(network, "name_or_path", "") or type(network).__name__
        backend = from_live(network, tokenizer, version=options.version)
        return backend, slug(name) if label is None else label
    _reject_near_misses(obj)
    label = slug(name_of(obj)) if label is None else label
    if agent_function(obj):
        _check_options(options, "an agent", "version", "messages", "concurrency", "timeout")
        return UserCode(obj, label, options), label
    if any(callable(getattr(obj, method, None)) for method in METHODS):
        _check_options(options, "an object", "version", "messages", "batch", "timeout")
        return ObjectBackend(obj, label, options), label
    if kind := kind_of_predictor(obj):
        _check_options(options, f"this {kind}", "version", "batch")
        return Predictor(obj, label, options), label
    if callable(obj):
        _check_options(options, "a function", *Options._fields)
        return UserCode(obj, label, options), label
    raise InputError(
        f"Got a {type(obj).__name__} as the model. Give a function from a prompt to a reply, an "
        "agent, an estimator, a (model, tokenizer) pair, a pipeline, or an object with one of: "
        f"{', '.join(METHODS)}."
    )


def check_version(version: object) -> None:
    if version is not None and not (isinstance(version, str) and version):
        raise InputError(f'Got version={version!r}; give a text, such as "2026-03".')


def given_options(options: Options) -> list[str]:
    defaults = Options._field_defaults
    return [name for name, value in options._asdict().items() if value is not defaults[name]]


def _check_options(options: Options, what: str, *allowed: str) -> None:
    check_version(options.version)
    check_timeout(options.timeout)
    if not isinstance(options.messages, bool):
        raise InputError(f"Got messages={options.messages!r}; give True or False.")
    for name in given_options(options):
        if name in ("concurrency", "batch"):
            check_count(name, getattr(options, name))
        if name not in allowed:
            raise InputError(f"{name}= is not for {what}. Leave it out, or test a function.")


def _reject_near_misses(obj: object) -> None:
    if isinstance(obj, str):
        raise InputError("Got a str as the model. To load a model by name, call load_model().")
    if isinstance(obj, type):
        raise InputError(f"Got the class {obj.__name__} as the model; pass an instance of it.")
    if _is_network(obj):
        raise InputError(f"A {type(obj).__name__} needs its tokenizer: pass (model, tokenizer).")


def _is_network(obj: object) -> bool:
    # torch.compile wraps a model in a class of its own.
    obj = getattr(obj, "_orig_mod", obj)
    return _derives_from(obj, "transformers", "PreTrainedModel") or _derives_from(
        obj, "peft", "PeftModel", "PeftMixedModel"
    )


def _derives_from(obj: object, package: str, *names: str) -> bool:
    """``isinstance``, without importing the package."""
    return any(
        base.__name__ in names and base.__module__.partition(".")[0] == package
        for base in type(obj).__mro__
    )
