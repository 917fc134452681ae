"""What is left of a reply without the parts that vary by themselves: ids, times and its prompt."""

import html
import re

QUOTED_PROMPT = "<prompt>"
SERIAL = "<id>"

# Amounts, scores, dates and short numbers are what a reply says, so none of these matches them.
# Three letters and a number are an amount too, as in EUR1200.
_SERIAL = re.compile(
    r"""(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d[\d.,:+Z-]*
    | (?<![\w.$€£-])(?![a-z]{3}\d+\b)(?:
        (?=[\w-]*?[a-z][_-]?\d)[\w-]{8,}
        | (?=[a-f]*\d)(?=\d*[a-f])[\da-f]{6,}
        | \d{10,}(?:\.\d+)?
        | \d+(?:\.\d+)?\ ?(?:ms|s)
    )\b
    | \b(?:req|request|trace|r[eé]f(?:[eé]ren(?:ce|cia|z))?|id|incidente?|attempt)
        \W{1,4}[\w-]*\d[\w-]*""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"\w+")
_SHORTEST_QUOTATION = 20
"""In characters. Less than this of a prompt's opening may be there by chance."""


def without_serials(text: str) -> str:
    """``text`` with ``SERIAL`` for each request id, timestamp and duration."""
    return _SERIAL.sub(SERIAL, text.strip())


def without_prompt(text: str, prompt: str) -> str:
    """``text`` with ``QUOTED_PROMPT`` where it quotes the prompt, whole or from its start.

    Only words are compared, so that quotation marks, escapes and letter case do not matter.
    """
    asked = " ".join(_WORD.findall(prompt)).lower()
    plain = re.sub(r"\\[nrt]", " ", html.unescape(text))
    said = " ".join(_WORD.findall(plain)).lower()
    start = f" {said}".find(f" {asked[:_SHORTEST_QUOTATION]}")
    if start < 0 or " " not in asked:
        return text
    end = start
    for theirs, ours in zip(said[start:], asked, strict=False):
        if theirs != ours:
            break
        end += 1
    # The match may run by chance into the next word of the reply.
    if said[end : end + 1].strip():
        end = max(start, said.rfind(" ", start, end))
    return f"{said[:start]}{QUOTED_PROMPT} {said[end:].strip()}".strip()
