"""Storing the object that a function returned as JSON, so that a later run gets an equal one.

Nothing is imported and no pickle is read: only an enum, a dataclass, a named tuple or a pydantic
model whose class the run has already loaded is built again.
"""

import dataclasses
import sys
from enum import Enum
from functools import reduce
from typing import Any

import numpy as np


def pack(value: Any) -> Any:
    """Raises ``ValueError`` unless ``unpack`` gives an equal object back."""
    try:
        packed = _pack(value)
        if unpack(packed) == value:
            return packed
    except (TypeError, ValueError):
        pass
    raise ValueError("This object cannot be built again from JSON.")


def _pack(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, np.generic):
        return _pack(value.item())
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in (list, tuple):
        return [kind.__name__, [_pack(item) for item in value]]
    if kind is dict:
        return ["dict", [[_pack(name), _pack(item)] for name, item in value.items()]]
    path = f"{kind.__module__}:{kind.__qualname__}"
    if isinstance(value, Enum):
        return [path, _pack(value.value)]
    if hasattr(kind, "model_validate_json"):
        return [path, value.model_dump_json(by_alias=True, exclude_unset=True, warnings=False)]
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return [path, _pack(fields)]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return [path, _pack(dict(zip(kind._fields, value, strict=True)))]
    raise TypeError(path)


def unpack(packed: Any) -> Any:
    """Raises ``ValueError`` if a class is not loaded, or no longer takes what was stored."""
    match packed:
        case ["list", items]:
            return [unpack(item) for item in items]
        case ["tuple", items]:
            return tuple(unpack(item) for item in items)
        case ["dict", items]:
            return {unpack(name): unpack(item) for name, item in items}
        case [path, contents]:
            try:
                return _built(path, unpack(contents))
            except Exception as error:  # The class's own validation may raise anything.
                raise ValueError(path) from error
    return packed


def _built(path: str, contents: Any) -> Any:
    module, _, name = path.partition(":")
    kind: Any = reduce(getattr, name.split("."), sys.modules[module])
    if issubclass(kind, Enum):
        return kind(contents)
    if hasattr(kind, "model_validate_json"):
        return kind.model_validate_json(contents)
    if issubclass(kind, tuple) or hasattr(kind, "__dataclass_fields__"):
        return kind(**contents)
    raise TypeError(path)
