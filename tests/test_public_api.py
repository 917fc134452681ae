"""Main is released, so what is public must keep working.

A line may be added to ``public_api.txt``, or gain an optional argument. None may be removed.
To print today's lines, run this file.
"""

import inspect
from pathlib import Path

import pytest_fairness
from pytest_fairness import cli
from pytest_fairness.plugin import _fixtures, _hookspecs, _options

PRIVATE_CONSTRUCTORS = ("Audit", "Measurement", "Model", "Verdict")


def signature(function):
    """Names, kinds and defaults, without annotations."""
    found = inspect.signature(function)
    parameters = [
        p.replace(
            annotation=p.empty,
            default=... if callable(p.default) and p.default is not p.empty else p.default,
        )
        for p in found.parameters.values()
        if not p.name.startswith("_")
    ]
    return str(found.replace(parameters=parameters, return_annotation=found.empty))


def python_names(module, prefix=""):
    for name in module.__all__:
        value, path = getattr(module, name), prefix + name
        if inspect.ismodule(value):
            yield from python_names(value, f"{path}.")
        elif not inspect.isclass(value):
            yield path + signature(value)
        elif issubclass(value, BaseException):
            yield path
        else:
            yield path if name in PRIVATE_CONSTRUCTORS else path + signature(value)
            members = {*dir(value), *getattr(value, "__annotations__", ())} - {*dir(str)}
            for member in sorted(m for m in members if not m.startswith("_")):
                method = getattr(value, member, None)
                yield f"{path}.{member}" + (signature(method) if inspect.isfunction(method) else "")


def plugin_names():
    class Parser:
        def __init__(self):
            self.names = []

        def getgroup(self, *_):
            return self

        def addoption(self, name, *_, **__):
            self.names.append(f"option {name}")

        addini = addoption

    parser = Parser()
    _options.add(parser)
    yield from parser.names
    for name, value in vars(_hookspecs).items():
        if name.startswith("pytest_"):
            yield f"hook {name}{signature(value)}"
    yield from (f"fixture {name}" for name in vars(_fixtures) if name.startswith(("fair", "count")))


def command_names():
    for name, parser in cli._parser()._subparsers._group_actions[0].choices.items():
        for action in parser._actions:
            if action.dest != "help":
                yield f"command {name} {'/'.join(action.option_strings) or action.dest}"
        yield f"command {name}"


def public_api():
    return sorted([*python_names(pytest_fairness), *plugin_names(), *command_names()])


def test_the_public_surface_is_the_pinned_one():
    pinned = Path(__file__).with_name("public_api.txt").read_text("utf-8").splitlines()
    assert public_api() == pinned


if __name__ == "__main__":
    print("\n".join(public_api()))
