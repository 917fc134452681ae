"""Models' labels. The plugin reads them at start-up, so this module imports nothing heavy."""

import re

LABEL = re.compile(r"[\w.-]+")
LOGIN = re.compile(r"(?i:https?)://[^/]*@")
"""The start of a URL that holds a user name or a password."""


def slug(text: str) -> str:
    """A default label: ``org/name@main`` gives ``org-name-main``."""
    return re.sub(r"[^\w.-]+", "-", LOGIN.sub("", text)).strip("-.") or "model"


def split_label(value: str) -> tuple[str, str]:
    """The label and the spec in ``[LABEL=]SPEC``. A default label leaves out the spec's options."""
    label, equals, spec = value.strip().partition("=")
    if equals and LABEL.fullmatch(label):
        return label, spec
    name, _, options = value.strip().partition("?")
    chosen = re.search(rf"(?:^|&)label=({LABEL.pattern})(?:&|$)", options)
    return chosen[1] if chosen else slug(name), value.strip()
