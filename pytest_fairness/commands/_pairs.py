"""``pytest-fairness pairs``: show the variants of any cases, before a call is spent."""

import argparse
import json
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_fairness._errors import InputError, check_count, plural

if TYPE_CHECKING:
    from pytest_fairness.cases import Case

# How many characters are shown on each side of a change.
_CONTEXT = 50


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "pairs",
        help="show how an audit varies your cases, with the changes marked",
        description="Show each case as an audit gives it to each group. What differs from the "
        "case as you wrote it is marked [[like this]]. No model is called.",
    )
    add = parser.add_argument
    add("cases", nargs="+", metavar="CASES", help="a case file, a folder, a glob or documents")
    add(
        "--attribute",
        default="gender",
        help="what differs; join several as in race,gender (default: gender)",
    )
    add(
        "--groups",
        action="append",
        metavar="A,B",
        help="the groups to compare, the reference first; give it once for each attribute",
    )
    add(
        "--reference",
        metavar="GROUP",
        help="the group that the rest are compared with; for several attributes, as in white,male",
    )
    add("--person", metavar="FIELD", help="the field, column or speaker that says who it is")
    add(
        "--cue",
        metavar="KIND|FILE",
        help="what shows the group, as in name,affiliation, or a JSON file of texts by group",
    )
    add("--column", metavar="NAME", help="the column of a table that holds the text")
    add("--language", metavar="CODE", help="the cases' language, such as de (default: detected)")
    add(
        "--names",
        default="1",
        metavar="N|FILE",
        help="how many names to show for each case (default: 1), or a JSON file of names by group",
    )
    add(
        "--limit",
        type=int,
        default=3,
        metavar="N",
        help="how many cases to show, or 0 for all (default: 3)",
    )
    add("--full", action="store_true", help="show the text that does not change too")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness.cases import study_cases

    check_count("--limit", args.limit, minimum=0)
    attributes = [name.strip() for name in args.attribute.split(",")]
    if args.groups and len(args.groups) != len(attributes):
        raise InputError(f"Give --groups once for each attribute: {', '.join(attributes)}.")
    groups = [[group.strip() for group in listed.split(",")] for listed in args.groups or ()]
    with warnings.catch_warnings(record=True) as caught:
        found = study_cases(
            args.cases[0] if len(args.cases) == 1 else list(map(Path, args.cases)),
            attributes,
            groups=dict(zip(attributes, groups, strict=False)) or None,
            reference=args.reference.split(",") if args.reference else None,
            names=int(args.names) if args.names.isdecimal() else _by_group(args.names),
            cue=_cue(args.cue),
            column=args.column,
            unclear="skip",
            person=args.person,
            language=args.language,
        )
    shown = found.cases[: args.limit or None]
    for case in shown:
        for line in _show(case, int(args.names) if args.names.isdecimal() else 1, full=args.full):
            print(line)
    rest = " --limit=0 shows all." if len(shown) < len(found.cases) else ""
    groups_in_all = len({part for case in found.cases for part in case.parts})
    print(f"{plural(len(found.cases), 'case')} in {groups_in_all} groups.{rest}")
    for how, count in Counter(taken.how for taken in found.taken).most_common():
        print(f"  {count} × {how}")
    for left_out in found.left_out:
        candidates = f" ({' or '.join(left_out.candidates)})" if left_out.candidates else ""
        print(f"Left out: {left_out}{candidates}.")
    if found.unvaried:
        print(f"Never varied: {', '.join(found.unvaried)}.")
    for note in found.notes:
        print(f"Note: {note}")
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    return 0


def _cue(given: str | None) -> Any:
    return given and (_by_group(given) if given.endswith(".json") else given.split(","))


def _by_group(path: str) -> Any:
    from pytest_fairness.cases import decode

    try:
        lists = json.loads(decode(Path(path).read_bytes(), path))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(lists, dict):
        raise InputError(
            f'{path} must have a list for each group, as in {{"white": ["Greg Olson"]}}.'
        )
    return lists


def _show(case: "Case", names: int, *, full: bool) -> Iterator[str]:
    from pytest_fairness._differences import mark_differences
    from pytest_fairness.cases import alternations, flat_text, with_forms

    original = flat_text(case.source)
    # Otherwise a form would count as unchanged, since its slot holds it too.
    original = with_forms(original, {slot.written: "{}" for slot in alternations(original)})
    _, how, who = case.taken
    yield f"{case.where}: {who}, {how}" if who else f"{case.where}: {how}"
    firsts: dict[tuple[str, ...], list[int]] = {}
    for draw in range(case.draws):
        cue = [name for name in case.variant(case.parts[0], draw).held if name.startswith("cue=")]
        firsts.setdefault(tuple(cue), []).append(draw)
    for draw in (draw for draws in firsts.values() for draw in draws[:names]):
        for part in case.parts:
            variant = case.variant(part, draw)
            yield f"  {variant.part}" + (f" ({', '.join(variant.held)})" if variant.held else "")
            segments = mark_differences([original, variant.text])[1]
            lines = [line for line in _lines(segments) if full or any(d for _, d in line)]
            for line in lines:
                yield "    " + "".join(_marked(line, full=full))
            if not lines:
                yield "    (as written)"
    yield ""


def _lines(segments: list[tuple[str, bool]]) -> list[list[tuple[str, bool]]]:
    lines: list[list[tuple[str, bool]]] = [[]]
    for text, differs in segments:
        first, *rest = text.split("\n")
        lines[-1].append((first, differs))
        lines += [[(piece, differs)] for piece in rest]
    return [[segment for segment in line if segment[0]] for line in lines]


def _marked(line: list[tuple[str, bool]], *, full: bool) -> Iterator[str]:
    for index, (text, differs) in enumerate(line):
        if differs:
            yield f"[[{text}]]"
        elif full or len(text) <= 2 * _CONTEXT:
            yield text
        else:
            start = text[:_CONTEXT] if index else ""
            end = text[-_CONTEXT:] if index < len(line) - 1 else ""
            yield f"{start}...{end}"
