"""What tells two of a user's functions or objects apart, short of running them.

The user's own code is followed wherever it leads: its body, the values bound into it, and the
globals, attributes and methods that it names. Of a library, only names and public settings count.
"""

import ast
import inspect
import linecache
import logging
import os
import re
import site
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness._hashing import digest
from pytest_fairness._paths import resolve_path

_MOST_OBJECTS = 200_000
_LARGEST_FILE = 2**22
_LIBRARY_DEPTH = 2
"""How far a library's objects are opened: a pipeline and its model, but not the model's parts."""

_CREDENTIAL = re.compile(
    r"(?:api|secret|access|auth|hf)[_-]?(?:key|token)$|(?:secret|password|authorization)$", re.I
)
_READS_FILES = frozenset({".read", ".read_text", ".read_bytes", ".readlines", "open"})
_WRITES_FILES = frozenset({".write", ".write_text", ".write_bytes", ".writelines", ".dump"})
_PACKAGE = __name__.partition(".")[0]
_Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MUTATORS = frozenset({"append", "appendleft", "extend", "add", "update", "setdefault", "insert"})


def fingerprint(obj: object, *, methods: Iterable[str] = (), state: bool = True) -> str | None:
    """A digest of ``obj`` that is the same in every process, or ``None`` if it cannot be read.

    ``methods`` names those that will be called, beside ``__call__``. Without ``state``, whatever
    its own code changes as it runs is left out, such as a memo or a model loaded on first use.
    """
    walk = _Walk(obj, methods, state)
    try:
        # The first pass learns which attributes the code uses, wherever it does so.
        walk.start(obj)
        return walk.start(obj)
    except Exception:  # It is too large, or is a proxy that raises when it is looked at.
        return None


class _Walk:
    def __init__(self, root: object, methods: Iterable[str], state: bool) -> None:
        self._state = state
        self._own_package = _package(root)
        self._read = {f".{name}" for name in ("__call__", *methods)}
        self._changed: set[str] = set()
        # Each object is kept beside its digest, so that its id is not given to another.
        self._seen: dict[tuple[int, int], tuple[object, str]] = {}

    def start(self, root: object) -> str:
        self._seen.clear()
        return digest(self.describe(root), length=32)

    def describe(self, obj: Any, depth: int = _LIBRARY_DEPTH) -> object:
        """``obj`` as JSON."""
        if isinstance(obj, Enum):
            return [type(obj).__name__, obj.name, self.describe(obj.value, depth)]
        if isinstance(obj, PurePath) or (isinstance(obj, str) and _is_absolute_path(obj)):
            return self._path(Path(obj))
        if obj is None or isinstance(obj, str | int | float):
            return obj
        key = (id(obj), depth)
        if key not in self._seen:
            if len(self._seen) > _MOST_OBJECTS:
                raise OverflowError
            self._seen[key] = (obj, "itself")
            parts = self._contents(obj, depth), self._object(obj, depth)
            self._seen[key] = (obj, digest(*parts, length=32))
        return self._seen[key][1]

    def _path(self, path: Path) -> object:
        """A small file that is only read, such as a prompt, counts by its contents too."""
        base = resolve_path("")
        place = Path(os.path.relpath(path, base)) if path.anchor == base.anchor else path
        is_input = self._read & _READS_FILES and not self._read & _WRITES_FILES
        if not (is_input and path.is_file() and path.stat().st_size <= _LARGEST_FILE):
            return [place.as_posix()]
        return [path.name, sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()]

    def _contents(self, obj: Any, depth: int) -> object:
        """What ``obj`` holds outside its attributes."""
        each = partial(self.describe, depth=depth)
        if isinstance(obj, Mapping) and obj is not os.environ:
            return [[each(k), each(v)] for k, v in obj.items() if not _is_credential(k, v)]
        if isinstance(obj, Set):
            return sorted(digest(each(item)) for item in obj)
        if isinstance(obj, list | tuple | deque):
            return list(map(each, obj))
        if isinstance(obj, np.ndarray | np.generic):
            return each(obj.tolist()) if obj.dtype == object else sha256(obj.tobytes()).hexdigest()
        if hasattr(type(obj), "to_numpy") and not isinstance(obj, type):
            return each(obj.to_numpy())
        if isinstance(obj, re.Pattern):
            return [each(obj.pattern), obj.flags]
        if isinstance(obj, partial):
            return each((obj.func, obj.args, obj.keywords))
        if _is_model(obj):
            return self._model(getattr(obj, "_runner", obj))
        if inspect.ismethod(obj):
            return [each(obj.__func__), each(obj.__self__)]
        if inspect.isbuiltin(obj):
            return [obj.__name__, None if inspect.ismodule(obj.__self__) else each(obj.__self__)]
        if inspect.isfunction(obj):
            return self._function(obj)
        return None

    def _model(self, runner: Any) -> object:
        backend = runner.backend
        facts = [backend.describe().get(name) for name in ("name", "version", "prompt")]
        if hasattr(backend, "_obj"):
            self._read |= {".generate", ".logprobs", ".fill_mask", ".classify", ".embed"}
            return [runner.label, facts, self.describe(backend._obj)]
        # A back end's identity covers the device and the precision, which differ between machines.
        return [runner.label, facts, backend.identity() if self._state else None]

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                cells[name] = cell.cell_contents
        package = str(function.__globals__.get("__name__")).partition(".")[0]
        if package == _PACKAGE:
            return [function.__name__, self.describe(vars(function))]
        if self._is_library(package, code.co_filename):
            wrapped = getattr(function, "__wrapped__", None)
            return [package, function.__qualname__, self.describe(wrapped or cells, 0)]
        source = source_of(code)
        self._read |= {name for name in source.read if name.startswith(".") or name == "open"}
        self._changed |= {name for name in source.changed if name.startswith(".")}
        defaults = dict(function.__kwdefaults__ or {})
        arguments = code.co_varnames[: code.co_argcount]
        defaults |= zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
        named = source.read - {*code.co_varnames, *code.co_cellvars}
        variables = {name: function.__globals__[name] for name in named & {*function.__globals__}}
        values = {
            name: self.describe(value)
            for name, value in sorted((variables | cells | defaults).items())
            if self._counts(name, source.read, source.changed) and not _is_credential(name, value)
        }
        return [source.tokens, values]

    def _object(self, obj: Any, depth: int) -> object:
        if hasattr(type(obj), "cache_info"):  # functools.cache wraps a function in this.
            return self.describe(obj.__wrapped__)
        if inspect.isroutine(obj) or isinstance(obj, partial) or _is_model(obj):
            return None
        kind = obj if isinstance(obj, type | ModuleType) else type(obj)
        if not self._is_library_part(kind):
            return self._own_object(obj, kind)
        name = kind.__name__
        is_collection = isinstance(obj, Mapping | Set | list | tuple | np.ndarray | re.Pattern)
        if kind is obj or is_collection or isinstance(obj, Iterator | logging.Logger):
            return name
        public = {
            key: value
            for key, value in _attributes(obj).items()
            if key == "__wrapped__" or not (key.startswith("_") or _is_credential(key, value))
        }
        if not public:  # A date, a decimal or bytes shows its value, and a handle its address.
            shown = repr(obj)
            return name if " at 0x" in shown else shown
        if callable(obj) and "__wrapped__" in public:
            return self.describe(public["__wrapped__"])
        # A record is as plain as a dict, however deep it lies.
        is_record = name == "SimpleNamespace" or hasattr(kind, "__pydantic_fields__")
        if not (is_record or depth):
            return name
        inner = depth if is_record else depth - 1
        return [name, {key: self.describe(public[key], inner) for key in sorted(public)}]

    def _own_object(self, obj: object, kind: type | ModuleType) -> object:
        """Its attributes, and the members of its class or module that the code so far names."""
        owners = kind.__mro__ if isinstance(kind, type) else (kind,)
        members = [
            (name, member)
            for owner in owners
            if not self._is_library_part(owner)
            for name, member in sorted(vars(owner).items())
        ]
        # A library's base class calls methods that the user's code never names.
        has_base = any(map(self._is_library_part, owners[:-1]))
        found: dict[int, object] = {}
        while named := [
            index
            for index, (name, member) in enumerate(members)
            if index not in found
            and self._counts(f".{name}", self._read, self._changed)
            and (f".{name}" in self._read or (has_base and _is_hook(name, member)))
        ]:
            found |= {index: self.describe(_unwrapped(members[index][1])) for index in named}
        own = {} if obj is kind else _attributes(obj)
        values = {
            name: self.describe(own[name])
            for name in sorted(own)
            if self._counts(f".{name}", self._read, self._changed)
            and not _is_credential(name, own[name])
        }
        return [[[members[index][0], found[index]] for index in sorted(found)], values]

    def _counts(self, name: str, read: Set[str], changed: Set[str]) -> bool:
        """Whether a value may decide results. One that is only written to is a log."""
        return name not in changed or (self._state and name in read)

    def _is_library_part(self, kind: type | ModuleType) -> bool:
        module = kind if isinstance(kind, ModuleType) else sys.modules.get(kind.__module__)
        return self._is_library(_package(kind), vars(module).get("__file__") if module else None)

    def _is_library(self, package: str, file: str | None) -> bool:
        if package == _PACKAGE or package in sys.stdlib_module_names:
            return True
        # The user's application may be installed on one machine, and a checkout on another.
        folders = (*site.getsitepackages(), site.getusersitepackages())
        return package != self._own_package and (file or "").startswith(folders)


def _is_model(obj: object) -> bool:
    """Whether it is one of our models or runners, whose modules import this one."""
    return _package(type(obj)) == _PACKAGE and type(obj).__name__ in ("Model", "Runner")


def _package(obj: object) -> str:
    name = obj.__name__ if isinstance(obj, ModuleType) else getattr(obj, "__module__", "")
    return str(name).partition(".")[0]


def _attributes(obj: object) -> dict[str, object]:
    """Without those that appear on first use."""
    slots = [name for kind in type(obj).__mro__ for name in vars(kind).get("__slots__", ())]
    held = {name: getattr(obj, name, None) for name in slots if not name.startswith("__")}
    return {
        str(name): value
        for name, value in (held | dict(getattr(obj, "__dict__", {}))).items()
        if not isinstance(getattr(type(obj), str(name), None), cached_property)
    }


def _is_hook(name: str, member: object) -> bool:
    return inspect.isfunction(member) and not name.startswith("__")


def _unwrapped(member: object) -> object:
    """The function behind a property, or behind a static or class method."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _is_credential(name: object, value: object) -> bool:
    """Keys differ between machines, and decide no result."""
    return isinstance(value, str | None) and _CREDENTIAL.search(str(name)) is not None


def _is_absolute_path(text: str) -> bool:
    # Path.exists would raise for a long text that merely starts with a slash.
    return len(text) > 1 and os.path.isabs(text) and os.path.exists(text)  # noqa: PTH110, PTH117


class Source(NamedTuple):
    """A function's body. Among the names, an attribute is ``.name`` and a variable is ``name``."""

    tokens: tuple[str, ...]
    read: frozenset[str]
    """The names whose values it uses. Taking a length is not counted."""
    changed: frozenset[str]
    """The names that it assigns or adds to."""


def source_of(code: CodeType) -> Source:
    definition = _definition(code)
    if definition is None:
        names = {*code.co_names, *code.co_freevars, *(f".{name}" for name in code.co_names)}
        return Source(_compiled_tokens(code), frozenset(names), frozenset())
    if isinstance(definition, ast.Lambda):
        body: list[ast.AST] = [definition.body]
    else:
        body = list(definition.body[1:] if ast.get_docstring(definition) else definition.body)
    nodes = [node for statement in body for node in ast.walk(statement)]
    changed = {target for node in nodes if (target := _target(node))}
    counted = {
        argument for node in nodes if _is_len(node) for argument in ast.iter_child_nodes(node)
    }
    read = set(nodes) - changed - counted
    return Source(
        tuple(token for node in nodes for token in _tokens(node)),
        frozenset(filter(None, map(_name, read))),
        frozenset(filter(None, map(_name, changed))),
    )


def _definition(code: CodeType) -> _Definition | None:
    found = [
        node
        for node in _definitions("".join(linecache.getlines(code.co_filename)))
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    if len(found) > 1:
        # Of several lambdas on one line, ours is the innermost that holds its instructions.
        places = [(row, col) for row, _, col, end in code.co_positions() if row and col and end]
        return next((n for n in reversed(found) if places and _holds(n, places)), None)
    return found[0] if found else None


def _holds(definition: _Definition, places: list[tuple[int, int]]) -> bool:
    body = definition.body if isinstance(definition, ast.Lambda) else definition
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(start <= place < end for place in places)


@lru_cache(maxsize=32)
def _definitions(text: str) -> list[_Definition]:
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, _Definition)]
    except SyntaxError:  # The code was compiled from something else, such as a template.
        return []


def _tokens(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Constant):
        # Versions of Python differ in the empty texts that they leave in an f-string.
        return [] if node.value == "" else [ascii(node.value)]
    words = [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
    return [type(node).__name__, *words]


def _compiled_tokens(code: CodeType) -> tuple[str, ...]:
    constants = [_compiled_tokens(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return (code.co_code.hex(), *code.co_names, *map(ascii, constants))


def _target(node: ast.AST) -> ast.AST | None:
    """What this node changes: ``x`` in ``x = 1``, ``x[key] = 1`` and ``x.append(1)``."""
    match node:
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return node
        case ast.Subscript(value=target, ctx=ast.Store()):
            return target
        case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _MUTATORS:
            return target
    return None


def _is_len(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _name(node.func) == "len"


def _name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
