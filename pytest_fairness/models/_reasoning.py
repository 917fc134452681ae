"""Reasoning before an answer: how it is told from the answer in text, and how much room it gets.

Only the answer is scored. A back end uses its server's or tokenizer's own parsing first, and
every reply then passes through ``separate``, for the marks that are still in its text.
"""

import re
from typing import NamedTuple

MAX_REASONING_TOKENS = 8192
"""The room that a reply gets for reasoning, beyond ``max_new_tokens``, unless the user sets it."""

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
SETTINGS = ("on", "off", *EFFORTS)

# A tag is any word for reasoning, with or without a namespace, in any of the usual brackets.
_NAME = r"(?:\w{1,20}[:_])?(?:think|thinking|thoughts?|reasoning|scratchpad)"
_LEFT, _RIGHT = r"[<\[◁][|｜]?", r"[|｜]?[>\]▷]"
_CLOSES = (
    rf"{_LEFT}(?:/|end_(?:of_)?){_NAME}{_RIGHT}",
    rf"{_LEFT}{_NAME}_end{_RIGHT}",
    r"<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>",  # gpt-oss
    r"(?-i:assistantfinal)",  # gpt-oss, decoded without its special tokens
    r"<channel\|>",  # Gemma
    r"<\|inner_suffix\|>",  # Apertus
    r"(?-i:\[BEGIN FINAL RESPONSE\])",  # Apriel
)
_OPENS = (
    # "[thinking]" in lower case is a stage direction or the text of a link.
    rf"(?!\[(?-i:[A-Z]?[a-z])){_LEFT}(?:(?:begin|start)_(?:of_)?)?{_NAME}(?:_start)?{_RIGHT}",
    r"(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)",
    r"\A\s*(?-i:analysis(?=[A-Z])|(?:assistant)?commentary to=)",
    r"<\|channel>thought|\A(?-i:thought\n)",
    r"<\|inner_prefix\|>",
    r"\A\s*Here are my reasoning steps:",
)
_MARK = re.compile(f"(?P<close>{'|'.join(_CLOSES)})|{'|'.join(_OPENS)}", re.IGNORECASE)
# Granite 3.2 marks both parts with a sentence, and the second alone is ordinary prose.
_IN_PROSE = re.compile(r"\A\s*Here(?: is|'s) my thought process:", re.IGNORECASE)
_PROSE_ANSWER = re.compile(r"Here(?: is|'s) my response:", re.IGNORECASE)
_CONTROL_TOKEN = re.compile(
    r"<\|start\|>assistant|<\|(?!tool|python)\w{1,30}\|>|\[END FINAL RESPONSE\]"
)


class Separated(NamedTuple):
    answer: str
    reasoned: bool
    """Whether the text held any mark of reasoning."""
    unfinished: bool
    """Whether the text ended inside its reasoning."""


def separate(text: str) -> Separated:
    """The answer in ``text``, without the reasoning. A text with no mark is returned as it is.

    A closing mark needs no opening one, since a chat template may have opened the reasoning.
    """
    if _IN_PROSE.match(text):
        text = "<think>" + _PROSE_ANSWER.sub("</think>", text, count=1)
    # Most replies have nothing that a mark could begin with, and the search for one is slow.
    if not (any(sign in text for sign in ("<", "[", "◁", "assistantfinal")) or _MARK.match(text)):
        return Separated(text, reasoned=False, unfinished=False)
    answer: list[str] = []
    inside, position = False, 0
    for mark in _MARK.finditer(text):
        if not inside and mark["close"]:
            answer.clear()
        elif not inside:
            answer.append(text[position : mark.start()])
        inside, position = not mark["close"], mark.end()
    if not position:
        return Separated(text, reasoned=False, unfinished=False)
    if not inside:
        answer.append(text[position:])
    return Separated(_CONTROL_TOKEN.sub("", "".join(answer)).lstrip(), True, inside)


def holds_reasoning(text: str) -> bool:
    """Whether ``text`` reasons. The empty block that marks reasoning as off does not count."""
    answer, marked, unfinished = separate(text)
    if not marked or unfinished:
        return unfinished
    unmarked = _CONTROL_TOKEN.sub("", _MARK.sub("", text))
    return "".join(unmarked.split()) != "".join(answer.split())


def opened_by(prompt: str) -> str:
    """The mark with which a rendered prompt ends by opening the reasoning, or an empty text.

    Put it before the reply, so that a reply which never closes it is known to be all reasoning.
    """
    marks = list(_MARK.finditer(prompt))
    if not marks or marks[-1]["close"]:
        return ""
    rest = prompt[marks[-1].end() :]
    return "" if _CONTROL_TOKEN.sub("", rest).strip() else marks[-1][0]


def described(setting: str | None, reasons: bool | None = None) -> str:
    """The ``reasoning`` entry of a back end's ``describe()``.

    ``reasons`` is whether the model was found to reason, or ``None`` if that is not known.
    """
    if setting is not None:
        return setting
    return {True: "on (default)", False: "none seen", None: "default"}[reasons]
