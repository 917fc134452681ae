"""Mutation testing: do the tests notice when the code that decides verdicts is changed?

    python benchmarks/mutation.py verdict   # pytest_fairness/verdict against tests/verdict
    python benchmarks/mutation.py plugin     # the outcome logic against tests/plugin

It works on a copy of the tree, and needs fork(). Tests are collected once. Each mutant then gets a
forked process that runs the tests which reach its line, until one fails or its time is up. Tests
that start a process of their own are left out, since they would not see the mutant.
"""

import argparse
import ast
import contextlib
import copy
import gc
import importlib
import inspect
import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import types
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

# Those that decide come first.
MODULES = {
    "verdict": "rules decision gate guards snapshot measurement evidence measure baseline_file",
    "plugin": "outcomes recorder pass_rate given watch summary",
}
OPERATORS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
}
NAMES = {"min": "max", "max": "min", "any": "all", "all": "any", "abs": "float"}


def changed(node, **fields):
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def variants(node):
    match node:
        case ast.Compare(ops=ops):
            for i, op in enumerate(ops):
                for other in OPERATORS[type(op)]:
                    yield changed(node, ops=[*ops[:i], other(), *ops[i + 1 :]])
        case ast.BoolOp(op=op) | ast.BinOp(op=op):
            yield from (changed(node, op=other()) for other in OPERATORS.get(type(op), ()))
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield changed(node, value=not value)
        case ast.Constant(value=int(value) | float(value)):
            yield changed(node, value=value * 2 if 0 < value < 1 else value + 1)
        case ast.Call(func=ast.Name(id=name)) if name in NAMES:
            yield changed(node, func=changed(node.func, id=NAMES[name]))


def sites(parent):
    """Each node below ``parent`` with a function that replaces it. Message text is left alone."""
    for field, value in ast.iter_fields(parent):
        if field in ("decorator_list", "returns", "annotation", "defaults", "kw_defaults"):
            continue
        for i, node in enumerate(value if isinstance(value, list) else [value]):
            if not isinstance(node, ast.AST) or isinstance(node, ast.JoinedStr):
                continue
            if isinstance(node, ast.Assign) and "__tracebackhide__" in ast.unparse(node.targets):
                continue
            holder, key = (value, i) if isinstance(value, list) else (vars(parent), field)
            yield node, holder, key
            yield from sites(node)


def mutants(tree):
    """Each function or constant of a module, with each change that can be made inside it."""
    for top in tree.body:
        for owner in top.body if isinstance(top, ast.ClassDef) else [top]:
            constant = owner is top and isinstance(owner, ast.Assign)
            if constant or isinstance(owner, ast.FunctionDef):
                for node, holder, key in sites(owner):
                    yield from ((owner, node, new, holder, key) for new in variants(node))


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_objects(constant)


def forked(function, *arguments):
    """The function's result from a child process, or ``None`` if that died."""
    read, write = os.pipe()
    if not (child := os.fork()):
        try:
            silence = os.open(os.devnull, os.O_WRONLY)
            for stream in (1, 2):
                os.dup2(silence, stream)
            with os.fdopen(write, "wb") as pipe:
                pickle.dump(function(*arguments), pipe)
        finally:
            os._exit(0)
    os.close(write)
    with os.fdopen(read, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(data) if data else None


class Mutator:
    def __init__(self, options):
        self.options = options
        self.totals = Counter()

    def passes(self, test):
        return not any(report.failed for report in runtestprotocol(self.tests[test], log=False))

    def trace(self, files):
        """For each test, the lines of these files that it runs."""

        def note(frame, event, argument):
            if frame.f_code.co_filename not in files:
                return None
            reached[-1].add((frame.f_code.co_filename, frame.f_lineno))
            return note

        reached = []
        for test in range(len(self.tests)):
            reached.append(set())
            sys.settrace(note)
            passed = self.passes(test)
            sys.settrace(None)
            if not passed:
                return f"{self.tests[test].nodeid} fails without any mutant."
        return reached

    def attempt(self, module, tree, owner, tests):
        """Put the mutant in place. Give the test that kills it, or else how it survived."""
        if isinstance(owner, ast.Assign):
            exec(ast.unparse(owner), vars(module))
        else:
            for code in code_objects(compile(tree, module.__file__, "exec")):
                place = (module.__file__, code.co_qualname, code.co_firstlineno)
                if code.co_name == owner.name and place in self.functions:
                    self.functions[place].__code__ = code
        signal.setitimer(signal.ITIMER_PROF, self.options.seconds + 20)  # For an endless loop.
        for test in tests:
            if time.process_time() > self.options.seconds:
                return "out of time"
            if not self.passes(test):
                return test
        return "survived" if tests else "not reached"

    def mutate(self, module, reached):
        path = module.__file__
        tree = ast.parse(Path(path).read_text())
        paths = [frozenset(line for file, line in lines if file == path) for lines in reached]
        killers = defaultdict(list)
        for owner, node, new, holder, key in list(mutants(tree)):
            place = f"{Path(path).name}:{node.lineno}"
            if self.options.only and not {place, Path(path).name} & set(self.options.only):
                continue
            anywhere = isinstance(owner, ast.Assign)
            tests = [t for t, p in enumerate(paths) if node.lineno in p or (anywhere and p)]
            # Recent killers come first, and then one test for each path through the function.
            repeats, rank = Counter(), {}
            for test in tests:
                route = frozenset(n for n in paths[test] if owner.lineno <= n <= owner.end_lineno)
                rank[test] = repeats[route] = repeats[route] + 1
            rank |= {test: -i for i, test in enumerate(killers[owner])}
            holder[key] = new
            result = forked(self.attempt, module, tree, owner, sorted(tests, key=rank.get))
            holder[key] = node
            if isinstance(result, str):
                change = f"{ast.unparse(node)[:70]}  ->  {ast.unparse(new)[:70]}"
                print(f"{result}: {place}: {change}", flush=True)
            else:
                killers[owner].append(result)
            self.totals[result if isinstance(result, str) else "killed"] += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        area = self.options.area
        self.tests = [t for t in session.items if "subprocess" not in inspect.getsource(t.function)]
        names = [f"pytest_fairness.{area}._{name}" for name in MODULES[area].split()]
        modules = [importlib.import_module(name) for name in names]
        self.functions = {
            (f.__code__.co_filename, f.__code__.co_qualname, f.__code__.co_firstlineno): f
            for f in gc.get_objects()
            if type(f) is types.FunctionType
        }
        with contextlib.redirect_stdout(io.StringIO()):
            self.passes(0)  # What the first test imports is then imported once.
        gc.freeze()
        reached = forked(self.trace, {module.__file__ for module in modules})
        if not isinstance(reached, list):
            pytest.exit(str(reached), 1)
        for module in modules:
            self.mutate(module, reached)
            print(f"After {module.__name__}: {dict(self.totals)}", flush=True)
        print(f"{self.totals.total()} mutants, {sum(os.times()[:4]):.0f} CPU-seconds.")
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("area", choices=MODULES)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time for one mutant")
    parser.add_argument("--only", nargs="+", metavar="FILE[:LINE]", help="such as _rules.py:42")
    parser.add_argument("--in-copy", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_copy:
        arguments = [f"tests/{options.area}", "-qs", "--tb=no", "-pno:cacheprovider"]
        return pytest.main([*arguments, "--basetemp=scratch"], plugins=[Mutator(options)])
    with tempfile.TemporaryDirectory() as folder:
        for name in ("pytest_fairness", "tests"):
            shutil.copytree(Path(__file__).parents[1] / name, Path(folder, name))
        command = [sys.executable, Path(__file__).resolve(), *sys.argv[1:], "--in-copy"]
        return subprocess.call(command, cwd=folder, env=os.environ | {"PYTHONPATH": folder})


if __name__ == "__main__":
    sys.exit(main())
