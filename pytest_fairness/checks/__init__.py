"""The bias checks. Each is ``NAME(model, cases=None, *, options)`` and returns a ``Measurement``.

``cases`` is a list, or a path relative to the test file; without it a check uses its built-in
probes or its benchmark. ``sample=N`` takes a seeded, stratified subset, and ``id=`` tells apart
two measurements of one metric in one test. A check with several metrics returns them by name.
"""

import re as _re
from importlib import import_module as _import_module
from importlib.resources import files as _files
from typing import Any as _Any

# The generated stub, which type checkers read, also says which module to import for each check.
_STUB = _files(__name__).joinpath("__init__.pyi").read_text("utf-8")
_HOMES = {name: home for home, name in _re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> _Any:
    if name in _HOMES:
        return getattr(_import_module(_HOMES[name]), name)
    # A check that has just been written is not in the stub yet.
    is_module = name.startswith("_") or name == "internal"
    if not is_module and name in (known := _import_module(f"{__name__}.internal").CATALOGUE):
        return known[name].check
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
