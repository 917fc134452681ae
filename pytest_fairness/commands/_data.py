"""``pytest-fairness data``: list the public benchmarks, or download some ahead of a run."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_fairness.data import BenchmarkFile


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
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
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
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


def _provide(file: "BenchmarkFile", folder: Path, *, by_name: bool) -> str:
    from pytest_fairness.data import download, is_present

    if is_present(file, folder):
        return "already here"
    if file.checksum is None and not by_name:
        return f"skipped, since no checksum is known; save your own copy of {file.url}"
    download(file, folder)
    return "downloaded"
