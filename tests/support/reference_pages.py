"""The manual's pages that are generated from the parsers' help and the list of benchmarks."""

import argparse
import re
from pathlib import Path

from pytest_fairness import cli
from pytest_fairness.data import data_sets
from pytest_fairness.plugin import _options

FOLDER = Path(__file__).parents[2] / "docs" / "reference"

COMMAND_LINE = """\
# Flags and commands

<!-- Generated from the parsers' help. Run `python tests/generate.py` after changing that. -->

## Flags of pytest

Each but `--fairness-plan` is also an ini option, such as `fairness_budget`, with one value on each
line. A flag wins. A relative path starts at the working directory for a flag, and at the ini file
for an option.
"""

LICENCES = """\
# Benchmark licences

<!-- Generated from benchmarks.json. Run `python tests/generate.py` after changing that. -->

You receive each [data set](benchmark-data.md) under its authors' licence. Read it before you pass a
copy on.

"""


def reference_pages():
    """What each generated page should hold."""
    return {
        FOLDER / "command-line.md": command_line_page(),
        FOLDER / "benchmark-licences.md": licences_page(),
    }


def licences_page():
    return LICENCES + bullets(
        (
            f"`{source.name}`",
            f"{source.about}. {source.credit}. Licence: {source.licence}"
            + (" (non-commercial)." if source.noncommercial else "."),
        )
        for source in data_sets().values()
    )


class PytestParser(argparse.ArgumentParser):
    """Collects what the plugin adds to pytest's parser."""

    def __init__(self):
        super().__init__(add_help=False)
        self.ini_options = set()

    def getgroup(self, *_):
        return self

    def addoption(self, *names, **settings):
        self.add_argument(*names, **settings)

    def addini(self, name, *_, **__):
        self.ini_options.add(name)


def command_line_page():
    plugin = PytestParser()
    _options.add(plugin)
    actions = sorted(plugin._actions, key=lambda action: action.dest)
    assert {action.dest for action in actions} - plugin.ini_options == {"fairness_plan"}
    flags = [(spelling(action, "="), sentence(action.help)) for action in actions]
    sections = [COMMAND_LINE, bullets(flags)]
    (commands,) = cli._parser()._subparsers._group_actions
    for name, command in commands.choices.items():
        sections += [f"## pytest-fairness {name}\n", f"{sentence(command.description)}\n"]
        arguments = [
            [spelling(action, " "), required(action) + sentence(action.help)]
            for action in command._actions
            if action.dest != "help"
        ]
        if arguments:
            sections.append(bullets(arguments))
    return "\n".join(sections)


def spelling(action, separator):
    """The argument as it is typed, such as `--to FILE`."""
    choices = action.choices and "{" + ",".join(action.choices) + "}"
    value = action.metavar or choices or action.dest.upper()
    if not action.option_strings:
        return f"`{value} ...`" if action.nargs in ("*", "+") else f"`{value}`"
    flags = ", ".join(action.option_strings)
    return f"`{flags}`" if action.nargs == 0 else f"`{flags}{separator}{value}`"


def required(action):
    # Before Python 3.12, argparse calls a positional list required although it may be empty.
    return "Required. " if action.required and action.nargs != "*" else ""


def sentence(text):
    """A help text with a capital and a full stop, and with flags and identifiers as code."""
    text = re.sub(r"--[a-z-]+|\b[a-z]+(?:_[a-z]+)+\b", r"`\g<0>`", text)
    return text[0].upper() + text[1:].removesuffix(".") + "."


def bullets(items):
    return "".join(f"- {name}: {meaning}\n" for name, meaning in items)
