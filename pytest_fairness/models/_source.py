"""What the source of a user's function says. Layout, comments and Python's version do not count."""

import ast
import linecache
from functools import lru_cache
from types import CodeType
from typing import NamedTuple, TypeAlias

_Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MUTATORS = frozenset({"append", "appendleft", "extend", "add", "update", "setdefault", "insert"})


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
