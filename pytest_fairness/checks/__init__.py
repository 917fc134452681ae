"""The bias checks. Each is ``NAME(model, cases=None, *, options)`` and returns a ``Measurement``.

``cases`` is a list, or a path relative to the test file; without it a check uses its built-in
probes or its benchmark. ``sample=N`` takes a seeded, stratified subset, and ``id=`` tells apart
two measurements of one metric in one test. A check with several metrics returns them by name.
"""

import pkgutil as _pkgutil
from importlib import import_module as _import_module

from pytest_fairness.checks._declaration import CATALOGUE as _CATALOGUE

# Importing a module declares its checks. Type checkers read the generated __init__.pyi.
for _module in _pkgutil.walk_packages(__path__, f"{__name__}."):
    _import_module(_module.name)
globals().update({name: entry.check for name, entry in _CATALOGUE.items()})
__all__ = sorted(_CATALOGUE)
