"""YAML, loaded so that every value is text and no part of a text is dropped unseen."""

import json
import re
from functools import partial
from typing import Any

import yaml

from pytest_fairness._errors import InputError
from pytest_fairness.cases._files._shared import (
    MAX_COLUMNS,
    MAX_DEPTH,
    ListWithLines,
    LocatedValue,
    Unreadable,
    over_limit,
    repeated_key,
)

_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# As in "order #42" or "so tired #monday". A comment that is meant has a space after its sign.
_CUT = re.compile(r" #(?:[^\s#]| \d).*")


_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?")


def yaml_documents(text: str, name: str, *, typed: bool = False) -> list[LocatedValue]:
    """Each document in the text of the file ``name``, with its place.

    With ``typed``, what JSON would read as a number or a bool is one.
    """
    # A no-break space, pasted from a web page, is not YAML's.
    text = text.replace("\xa0", " ").lstrip("\ufeff")
    loader: Any = partial(_Loader, name=name, typed=typed)
    try:
        return list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        before = text.encode()[: getattr(error, "position", 0)]
        line = mark.line + 1 if mark else before.count(b"\n") + 1
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise InputError(
            f"{name} line {line} is not valid YAML: {cause}. Indent with spaces, not tabs, and put "
            "quotation marks around a text that starts with '{', '[' or '*', or holds ': '."
        ) from None


class _Loader(_BaseLoader):  # type: ignore[misc]
    """PyYAML's loader of plain strings, with line numbers, ``<<`` keys and a limit on nesting."""

    def __init__(self, text: str, name: str, typed: bool) -> None:
        super().__init__(text)
        self._typed = typed
        self._text, self._name, self._depth = text, name, 0

    def _where(self, node: yaml.Node) -> str:
        return f"{self._name} line {node.start_mark.line + 1}"

    def descend_resolver(self, parent: yaml.Node, index: object) -> None:
        # The C parser recurses with no limit, so a deep file would crash the interpreter.
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise over_limit(self._where(parent), MAX_DEPTH, "levels of nesting")

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_document(self, node: yaml.Node) -> LocatedValue:
        return self._where(node), super().construct_document(node)

    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        if node.style:
            return node.value
        if _CUT.match(self._text, node.end_mark.index):
            return Unreadable(
                f"{self._where(node)} has words after ' #', which YAML drops as a "
                "comment. Put quotation marks around the whole text, or around the text alone if "
                "that is a comment."
            )
        if self._typed and _JSON_SCALAR.fullmatch(node.value):
            return json.loads(node.value)
        return None if node.value in ("", "~", "null") else node.value

    def construct_sequence(self, node: yaml.SequenceNode) -> ListWithLines:
        items = ListWithLines(super().construct_sequence(node))
        items.lines = [item.start_mark.line + 1 for item in node.value]
        return items

    def construct_mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        where = self._where(node)
        mapping: dict[str, Any] = {}
        for key, value in self.construct_pairs(node):
            key = json.dumps(key) if isinstance(key, int | float) else key
            if not isinstance(key, str):
                raise InputError(
                    f"{where} has a key that is not a text. "
                    "Put quotation marks around a text that starts with '{' or '['."
                )
            if key in mapping:
                raise repeated_key(where, key)
            mapping[key] = value
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise InputError(f"{where} has a '<<' key that does not refer to a mapping.")
            mapping = base | mapping
            if len(mapping) > MAX_COLUMNS:
                raise over_limit(where, MAX_COLUMNS, "columns")
        return mapping
