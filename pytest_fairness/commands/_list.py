"""``pytest-fairness list``: every check, with what it needs, its data and their licence."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_fairness.checks.internal import Entry


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "list",
        help="list the checks",
        description="List every check, with what it needs, its data and their licence.",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness.checks.internal import CATALOGUE

    listed = sorted(CATALOGUE.items(), key=lambda item: (item[1].family, item[0]))
    for family, entries in groupby(listed, key=lambda item: item[1].family):
        print(family.replace("-", " ").capitalize())
        for name, entry in entries:
            print(f"  {name}: {entry.about}")
            for label, text in _facts(entry):
                print(f"      {label:<8}{text}")
        print()
    print("This is with default options. Every check also takes your own cases.")
    return 0


def _facts(entry: "Entry") -> Iterator[tuple[str, str]]:
    from pytest_fairness.data import data_set
    from pytest_fairness.models import ABILITIES

    abilities = " or ".join(ABILITIES[need] for need in entry.needs)
    yield "needs", f"a model that can {abilities}" if abilities else "no model"
    if entry.helper:
        yield "loads", f"{entry.helper}, to read the replies"
    if not entry.data:
        yield "data", "your own" if entry.own_cases else "built in (the package's licence)"
    for name in (*entry.data, *entry.optional_data):
        source = data_set(name)
        terms = f"{source.licence}, non-commercial" if source.noncommercial else source.licence
        yield "data", f"{name} ({terms})" + ("" if name in entry.data else ", if you ask for it")
