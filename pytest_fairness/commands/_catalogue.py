"""``pytest-fairness data`` and ``list``: the public benchmarks and the checks."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_fairness.commands import Subparsers

if TYPE_CHECKING:
    from pytest_fairness.checks.internal import Entry
    from pytest_fairness.data import BenchmarkFile


def register(subparsers: Subparsers) -> None:
    _add_data(subparsers)
    _add_list(subparsers)


def _add_data(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "data",
        help="list or download the public benchmarks",
        description="Without a NAME, list the public benchmarks. With one, download it.",
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a data set (bbq) or one file (bbq/Age.jsonl)"
    )
    parser.add_argument(
        "--to",
        type=Path,
        metavar="FOLDER",
        help="a mirror folder (default: PYTEST_FAIRNESS_DATA, or else your cache folder)",
    )
    parser.set_defaults(run=_run_data)


def _run_data(args: argparse.Namespace) -> int:
    from pytest_fairness.data import cache_folder, mirror

    folder = args.to.expanduser() if args.to else mirror() or cache_folder()
    if args.names:
        _prefetch(args.names, folder)
    else:
        _list(folder)
    return 0


def _list(folder: Path) -> None:
    from pytest_fairness.data import data_sets, is_present

    print(f"{'name':<21}{'here':<7}{'licence':<17}about")
    for source in data_sets().values():
        here = f"{sum(is_present(f, folder) for f in source.files.values())}/{len(source.files)}"
        note = " (non-commercial)" if source.noncommercial else ""
        print(f"{source.name:<21}{here:<7}{source.licence:<17}{source.about}{note}")
    print(f"\n'here' counts the intact files in {folder}.")


def _prefetch(names: list[str], folder: Path) -> None:
    from pytest_fairness.data import check_licence, data_set, files_named

    # A mistyped name or a missing opt-in stops the command before its first download.
    wanted = {name: files_named(name) for name in names}
    for name in wanted:
        check_licence(data_set(name))
    for name, files in wanted.items():
        print(data_set(name).notice)
        for file in files:
            print(f"  {file.name}: {_provide(file, folder, by_name=file.name == name)}", flush=True)
    print(f"The files are in {folder}.")


def _provide(file: BenchmarkFile, folder: Path, *, by_name: bool) -> str:
    from pytest_fairness.data import download, is_present

    if is_present(file, folder):
        return "already here"
    if file.checksum is None and not by_name:
        return f"skipped, since no checksum is known; save your own copy of {file.url}"
    download(file, folder)
    return "downloaded"


def _add_list(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "list",
        help="list the checks",
        description="List every check, with what it needs, its data and their licence.",
    )
    parser.set_defaults(run=_run_list)


def _run_list(args: argparse.Namespace) -> int:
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


def _facts(entry: Entry) -> Iterator[tuple[str, str]]:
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
