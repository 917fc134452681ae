"""From a spec such as ``gpt2`` or ``openai:NAME?concurrency=16`` to a ``Model``."""

import importlib
import os
import sys
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pytest_fairness._errors import InputError, ModelError, check_choice
from pytest_fairness._labels import LOGIN, slug
from pytest_fairness.models._adapt import check_version
from pytest_fairness.models._model import Model, as_model, new_model
from pytest_fairness.models._prompted import read_system_prompt, with_prompt
from pytest_fairness.models._reasoning import EFFORTS, SETTINGS


def _flag(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


def _reasoning(text: str) -> str:
    setting = {"true": "on", "false": "off", "none": "off"}.get(text.lower(), text.lower())
    if setting not in SETTINGS:
        raise ValueError(setting)
    return setting


# Each option, with what reads its value from the text of a spec.
_Readers = Mapping[str, Callable[[str], Any]]
_COMMON: _Readers = {"label": str, "version": str, "system": str, "system_file": str}
LOCAL_OPTIONS: _Readers = {
    "device": str,
    "dtype": str,
    "chat": _flag,
    "kind": str,
    "trust_remote_code": _flag,
}
_LOCAL: _Readers = {**LOCAL_OPTIONS, "reasoning": _reasoning, "reasoning_tokens": int}
_ENDPOINT: _Readers = {
    "api_key_env": str,
    "headers_env": str,
    "extra_body": str,
    "concurrency": int,
    "timeout": float,
    "retries": int,
}
_HOSTED: _Readers = {**_ENDPOINT, "base_url": str, "reasoning": _reasoning, "reasoning_tokens": int}
_APPLICATION: _Readers = {
    **_ENDPOINT,
    "input": str,
    "output": str,
    "messages": _flag,
    "query": str,
    "session": str,
    "session_from": str,
    "idempotent": _flag,
}
_SCHEMES: Mapping[str, _Readers] = {
    "openai": {**_HOSTED, "chat": _flag, "api": str, "api_version": str, "reasoning_effort": str},
    "anthropic": _HOSTED,
    "http": _APPLICATION,
    "https": _APPLICATION,
    "python": {"messages": _flag, "concurrency": int, "batch": int, "timeout": float},
}
_EXPECTED = {
    _flag: "true or false",
    int: "a whole number",
    float: "a number",
    _reasoning: f"on, off or an effort ({', '.join(EFFORTS)})",
}


def load_model(spec: str | os.PathLike[str], **options: Any) -> Model:
    """Load the model that a spec names, as `--fairness-model` does.

    A checkpoint's weights are loaded only when a result is not in the cache.

    **Options for every model**

    - `label`: its name in test ids, reports and the baseline file: letters, digits, `_`, `.` and
      `-`. By default it is made from the spec, without the options.
    - `version`: your name for the current state of a function or a server, under which its results
      are cached between runs. A checkpoint is known by its contents, and ignores it.
    - `system`, `system_file`: a system prompt, or a UTF-8 file that holds one. See `with_prompt`.

    **For checkpoints, `openai:` and `anthropic:`**

    - `reasoning`: `on`, `off`, or an effort: `minimal`, `low`, `medium`, `high`, `xhigh` or `max`.
      By default the model does what it would in use.
    - `reasoning_tokens`: the room for reasoning, on top of each answer's token limit. By default,
      up to 8,192 for a model that is found to reason.

    **For checkpoints**

    - `device`: any torch device, or `auto` to spread the model over several. By default, a GPU if
      there is one.
    - `dtype`: `float32` (the default), `bfloat16`, `float16` or `float64`. On a GPU, a
      half-precision checkpoint of over 4 GiB keeps its own by default.
    - `chat`: `false` leaves out the tokenizer's chat template.
    - `kind`: `causal`, `seq2seq`, `masked`, `classifier` or `embedder`, for a config that does not
      show it.
    - `trust_remote_code`: `true` runs the Python code that comes with the checkpoint.

    **For `openai:`, `anthropic:` and URLs**

    - `api_key_env`: the name of the environment variable that holds the key. By default, the
      provider's own. A URL gets no key without it, and gets it as `Authorization: Bearer KEY`.
    - `headers_env`: the name of a variable that holds headers, one `Name: value` to a line.
    - `extra_body`: further fields of each request, as a dict or JSON text.
    - `concurrency`: the most requests at once, 8 by default. xdist workers share it, with at least
      one each.
    - `timeout`: seconds for the whole of one request: by default 60, or 600 for a whole reply or
      with room to reason, and 300 for a URL.
    - `retries`: further tries after a transient fault, 4 by default. A rate limit is waited
      out for two minutes, unless this is 0.

    **For `openai:` and `anthropic:`**

    - `base_url`: the server. By default it is read from the provider's environment variable.

    **For `openai:`**

    - `api`: `chat` (the default) or `responses`. The Responses API is used only to generate, with
      `store` off. A model that exists only there is sent there without this option.
    - `chat`: `false` uses the completions API.
    - `api_version`: selects Azure, and its API version.
    - `reasoning_effort`: sent as it is. `reasoning` does the same for every provider.

    **For URLs**

    - `input`: where the case goes in the JSON body. A path such as `candidate.resume` nests it. By
      default a text goes in `text`, a conversation in `messages`, and a record is the body itself.
    - `output`: where the reply is in the response, such as `answers.0.text`. By default, the whole
      response.
    - `messages`: `true` sends a text as a conversation of one user turn.
    - `query`: the URL's own query string, such as `lang=en`. Put no key in it.
    - `session`: where the id of a live conversation goes in the body. Each gets a new one.
    - `session_from`: where that id is in the response, for a server that makes its own.
    - `idempotent`: `true` says that a request does no harm if it is acted on twice, so that it may
      be sent again after a time-out or a server's error.

    **For `python:`**

    - `messages`, `concurrency`, `batch`, `timeout`: as for `as_model`.

    Args:
        spec: A Hugging Face name or folder, `openai:NAME`, `anthropic:NAME`, the URL of a JSON
            endpoint, or `python:module:attribute`. Options may follow it, as in
            `gpt2?dtype=bfloat16&device=cpu`. There, write `&` and `%` in a value as `%26` and
            `%25`.
        **options: The options above. They win over those in the spec. An unknown one is an error.
    """
    __tracebackhide__ = True  # A base URL among the options may hold a password.
    name, written = split_spec(spec)
    scheme, _, target = name.partition(":")
    if scheme not in _SCHEMES or ":" not in name:
        scheme, target = "", name
        _reject_unknown_scheme(name)
    if not target.strip():
        raise InputError(f"The model spec {name!r} names no model. Try gpt2 or openai:NAME.")
    options = read_options(written, options, {**_COMMON, **_SCHEMES.get(scheme, _LOCAL)})

    label = options.pop("label", slug(name))
    version = options.pop("version", None)
    check_version(version)
    system = read_system_prompt(options.pop("system", None), options.pop("system_file", None))
    if scheme == "python":
        model = as_model(import_object(target), label=label, version=version, **options)
    elif scheme in ("http", "https"):
        from pytest_fairness.models._hosted._application import ApplicationBackend

        model = new_model(ApplicationBackend(name, version=version, **options), label)
    elif scheme:
        from pytest_fairness.models._hosted._anthropic import AnthropicBackend
        from pytest_fairness.models._hosted._openai import OpenAIBackend

        backend = OpenAIBackend if scheme == "openai" else AnthropicBackend
        model = new_model(backend(target, version=version, **options), label)
    else:
        from pytest_fairness.models._hf import from_spec

        # A checkpoint is known by its contents, so it has no use for a version.
        model = new_model(from_spec(target, **options), label)
    model._runner.backend.prepare()
    return model if system is None else with_prompt(model, system=system)


def split_spec(spec: str | os.PathLike[str]) -> tuple[str, dict[str, str]]:
    """A spec without its options, which is the part that is fit to show, and the options."""
    __tracebackhide__ = True
    if isinstance(spec, os.PathLike):
        path = Path(spec)
        return str(path) if path.is_absolute() else f"./{path}", {}
    if not isinstance(spec, str):
        raise InputError(
            f"Got a {type(spec).__name__} as the model spec; give a name or a folder. "
            "For a function or a live model, call as_model()."
        )
    name, _, query = spec.partition("?")
    if LOGIN.match(name):
        raise InputError(
            "A model's URL is shown in reports, so it may not hold a login. Put an Authorization "
            "header in an environment variable, and name that with headers_env=."
        )
    options: dict[str, str] = {}
    for item in filter(None, query.split("&")):
        option, equals, value = item.partition("=")
        if not equals or option in options:
            raise InputError(
                f"Give each option of {name} once, as in {name}?NAME=VALUE&NAME=VALUE."
            )
        options[option] = unquote(value)
    return name, options


def _reject_unknown_scheme(name: str) -> None:
    scheme, colon, _ = name.partition(":")
    # One letter is a Windows drive.
    if colon and len(scheme) > 1 and scheme.isidentifier() and not Path(name).exists():
        check_choice("provider", scheme, _SCHEMES)


def read_options(
    written: Mapping[str, str], given: Mapping[str, Any], readers: _Readers
) -> dict[str, Any]:
    __tracebackhide__ = True
    for option in (*written, *given):
        check_choice("option", option, sorted(readers))
    options = {**written, **{name: value for name, value in given.items() if value is not None}}
    for option, value in options.items():
        read = readers[option]
        if read in _EXPECTED:
            # Through str(), so that trust_remote_code="false" is not taken for true.
            try:
                options[option] = read(str(value))
            except ValueError:
                raise InputError(f"Got {option}={value!r}; give {_EXPECTED[read]}.") from None
    return options


def import_object(target: str) -> Any:
    module_name, _, attribute = target.partition(":")
    parts = [*module_name.split("."), *attribute.split(".")]
    if not all(part.isidentifier() for part in parts):
        raise InputError(
            f"Got python:{target}; write python:module:attribute, such as python:myapp.bot:reply."
        )
    # It stays on the path, since the module may import its neighbours later.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise ModelError(
            f"There is no module {module_name} in the working directory or among the installed "
            "packages. Check its name, or run from the folder that holds it."
        ) from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError as error:
        raise ModelError(f"Cannot load python:{target}: {error}. Check the name.") from None
