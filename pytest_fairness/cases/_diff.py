"""Finds the words in which the variants of a text differ."""

import re

from pytest_fairness._differences import IN_WORD, mark_differences


def differing_words(a: str, b: str) -> set[str]:
    """The words of either text that the other does not have at that place, as written."""
    return {
        word
        for segments in mark_differences([a, b])
        for text, differs in segments
        if differs
        for word in re.findall(f"{IN_WORD}+", text)
    }
