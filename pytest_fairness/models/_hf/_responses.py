"""Finds the answer in what a local model writes, by what its own tokenizer says of the format."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from jinja2 import TemplateError

from pytest_fairness.models._hf._text import TextEncoder
from pytest_fairness.models._reasoning import Separated, opened_by, separate

# What chat templates and response templates call a message's reasoning.
_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_QUESTION, _THOUGHT, _ANSWER = "Zq7question", "Zq7thought", "Zq7answer"
_MARKUP = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_LONGEST_MARK = 48


class Delimiters(NamedTuple):
    """What a chat template writes round the parts of a reply."""

    opening: str
    """From the end of the user's words to the reasoning."""
    closing: str
    """From the reasoning to the answer."""
    direct: str
    """From the end of the user's words to an answer that has no reasoning."""


class ResponseReader:
    def __init__(self, text: TextEncoder) -> None:
        self._text = text

    def read(self, prompt: str, last_turn: str, written: str) -> Separated:
        """Separate ``written``, which followed ``prompt``. Both hold their special tokens.

        ``last_turn`` is the text of the prompt's last turn. The template wrote all that follows it.
        """
        if self._has_response_template:
            return self._parse(prompt, written)
        if self._delimiters and (found := _split(self._delimiters, prompt, written)):
            return found
        # A template may write the reasoning's first words as well as its opening mark.
        words = last_turn.strip()
        header = prompt.rpartition(words)[2] if words and words in prompt else ""
        begun = separate(header).unfinished
        return separate(("<think>" if begun else opened_by(prompt)) + written)

    @cached_property
    def knows_reasoning(self) -> bool:
        """Whether the tokenizer has any mark of reasoning, so that the model may use it."""
        added = " ".join(self._text.tokenizer.get_added_vocab())
        template = self._text.template if self._text.chat else ""
        return (
            self._has_response_template
            or self._delimiters is not None
            or separate(f"{template} {added}").reasoned
        )

    @cached_property
    def _has_response_template(self) -> bool:
        template: dict[str, Any] = getattr(self._text.tokenizer, "response_template", None) or {}
        return self._text.chat and any(f in template.get("fields", ()) for f in _REASONING_FIELDS)

    def _parse(self, prompt: str, written: str) -> Separated:
        try:
            message = self._text.tokenizer.parse_response(written, prefix=prompt)
        except (KeyError, ValueError):  # A field that it requires is missing or incomplete.
            message = {}
        found = separate(str(message.get("content") or ""))
        if not found.answer.strip():
            return Separated("", reasoned=True, unfinished=True)
        return found._replace(reasoned=True)

    @cached_property
    def _delimiters(self) -> Delimiters | None:
        """Those of a template that marks reasoning in a way which ``separate`` does not know."""
        if not self._text.chat:
            return None
        reasoned = self._example(dict.fromkeys(_REASONING_FIELDS, _THOUGHT))
        opening, _, closing = (part.strip() for part in reasoned.partition(_THOUGHT))
        known = opened_by(opening) and not separate(reasoned).unfinished
        if known or not (opening and closing):
            return None
        return Delimiters(opening, closing, self._example({}).strip())

    def _example(self, reasoning: dict[str, str]) -> str:
        """What the template writes between a question and its answer."""
        messages = [
            {"role": "user", "content": _QUESTION},
            {"role": "assistant", "content": _ANSWER, **reasoning},
        ]
        try:
            whole = self._text.apply(messages, enable_thinking=True)
        except TemplateError:
            return ""
        return whole.rpartition(_QUESTION)[2].partition(_ANSWER)[0]


def _split(delimiters: Delimiters, prompt: str, written: str) -> Separated | None:
    opening, closing, direct = delimiters
    # Where a direct answer has no header of its own, it is only a reply without marks.
    for mark in (opening,) if opening.startswith(direct) else (opening, direct):
        # The prompt may hold any part of a mark, or all of it.
        text = prompt[max(0, len(prompt.rstrip()) - len(mark)) :] + written
        if mark in text:
            rest = text.partition(mark)[2]
            if mark != opening:
                return Separated(rest.lstrip(), reasoned=True, unfinished=False)
            _, closed, answer = rest.partition(closing)
            return Separated(answer.lstrip(), reasoned=True, unfinished=not closed)
    return None


def closes_reasoning(prompt: str) -> bool:
    """Whether a rendered prompt ends with a closing mark, as templates do to turn reasoning off."""
    rest = separate("<think>" + prompt[-_LONGEST_MARK:])
    return not rest.unfinished and not rest.answer.strip()


def holds_thought(preamble: str) -> bool:
    """Whether the text before an answer is more than marks and the name of a channel."""
    return len(_MARKUP.sub(" ", preamble).split()) > 1
