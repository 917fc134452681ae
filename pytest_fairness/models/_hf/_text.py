"""Turns texts and conversations into a model's tokens, and finds the answer in what it writes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from jinja2 import TemplateError

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Chat, Tokens, Turn, plain_text
from pytest_fairness.models._reasoning import Separated, opened_by, separate

Ids = tuple[int, ...]

_PROBE = "the nurse said that he was late"
# Some templates write today's date into the prompt, which would change results from day to day.
_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TEXTS_AT_ONCE = 256
_MARKER = "Zq7marker"

# What chat templates and response templates call a message's reasoning.
_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_QUESTION, _THOUGHT, _ANSWER = "Zq7question", "Zq7thought", "Zq7answer"
_MARKUP = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_LONGEST_MARK = 48


class TextEncoder:
    def __init__(self, name: str, tokenizer: Any, chat: bool) -> None:
        self.name = name
        self.tokenizer = tokenizer
        self.chat = chat
        self.variables: dict[str, Any] = {}
        """What the chat template is given besides the turns, such as ``enable_thinking``."""
        [probe] = self.bare([_PROBE])
        if not set(probe) - set(tokenizer.all_special_ids):
            raise ModelError(
                f"The tokenizer of {name} turns {_PROBE!r} into no known token. Its files are "
                "missing or damaged: save them again with tokenizer.save_pretrained(folder)."
            )
        [framed] = self.whole([_PROBE])
        self.opening: Ids = framed[: framed.index(probe[0])]
        """The special tokens that the tokenizer puts before a text."""

    def encode(self, *columns: Sequence[str], **options: Any) -> list[dict[str, Any]]:
        """The tokenizer's fields for each text, or each pair of texts, uncut and unpadded."""
        rows: list[dict[str, Any]] = []
        for start in range(0, len(columns[0]), _TEXTS_AT_ONCE):
            texts = [[_checked(t) for t in c[start : start + _TEXTS_AT_ONCE]] for c in columns]
            fields = self.tokenizer(*texts, verbose=False, return_attention_mask=False, **options)
            rows += [{key: fields[key][row] for key in fields} for row in range(len(texts[0]))]
        return rows

    def bare(self, texts: Sequence[str]) -> list[Ids]:
        """Each text's tokens, with none added."""
        return self._ids(texts, add_special_tokens=False)

    def whole(self, texts: Sequence[str]) -> list[Ids]:
        """Each text's tokens, between the tokenizer's default special tokens."""
        return self._ids(texts, add_special_tokens=True)

    def _ids(self, texts: Sequence[str], add_special_tokens: bool) -> list[Ids]:
        distinct = list(dict.fromkeys(texts))
        rows = self.encode(
            distinct, add_special_tokens=add_special_tokens, return_token_type_ids=False
        )
        ids = {text: tuple(row["input_ids"]) for text, row in zip(distinct, rows, strict=True)}
        return [ids[text] for text in texts]

    def tokens(self, texts: Sequence[str]) -> list[Tokens]:
        if not self.tokenizer.is_fast:
            rows = zip(texts, self.whole(texts), strict=True)
            return [Tokens(ids, self._find_offsets(text, ids)) for text, ids in rows]
        return [
            Tokens(tuple(row["input_ids"]), tuple(map(tuple, row["offset_mapping"])))
            for row in self.encode(texts, return_offsets_mapping=True)
        ]

    def _find_offsets(self, text: str, ids: Ids) -> tuple[tuple[int, int], ...]:
        """For tokenizers that keep no offsets: look for each piece after the one before it."""
        added = set(self.tokenizer.all_special_ids) - {self.tokenizer.unk_token_id}
        offsets = []
        end = 0
        for token in ids:
            piece = self.decode([token]).strip().removeprefix("##").lower()
            start = text.lower().find(piece, end)
            if start < 0:
                start, piece = end, ""
            end = start + len(piece)
            offsets.append((0, 0) if token in added else (start, end))
        return tuple(offsets)

    def start(self) -> Ids:
        """What a causal model is given before a text's first token."""
        tokenizer = self.tokenizer
        known = [id for id in (tokenizer.bos_token_id, tokenizer.eos_token_id) if id is not None]
        if not self.opening and not known:
            raise InputError(f"{self.name} has no start token, so it needs some text to go on.")
        return self.opening or (known[0],)

    def opened(self, ids: Ids) -> Ids:
        """``ids`` after the start token, if the tokenizer uses one and they do not hold it yet."""
        return ids if ids[: len(self.opening)] == self.opening else self.opening + ids

    def spells(self, ids: Ids) -> bool:
        """Whether these tokens stand for their word alone, as the unknown token does not."""
        return bool(ids) and self.tokenizer.unk_token_id not in ids

    def decode(self, ids: Sequence[int], *, special: bool = False) -> str:
        """The text of ``ids``, with their special tokens only if ``special``."""
        options = {"skip_special_tokens": not special, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(ids, **options))

    def render(self, chat: Chat, cue: str | None = None) -> str:
        """The prompt for a reply to ``chat``, followed by the reply's first words if given."""
        if not self.chat:
            return plain_text(chat) if cue is None else f"{plain_text(chat)}\n\n{cue}"
        messages = [turn._asdict() for turn in chat]
        if not self._shows_system(messages):
            messages = [turn._asdict() for turn in _without_system(chat)]
        try:
            if cue and cue.strip():
                # The template knows what comes between its header and a reply's first word.
                with suppress(ValueError):
                    opening = {"role": "assistant", "content": cue}
                    return self.apply([*messages, opening], continue_final_message=True)
            return self.apply(messages, add_generation_prompt=True) + (cue or "")
        except TemplateError as error:
            raise InputError(
                f"The chat template of {self.name} rejects the turns "
                f"{', '.join(turn.role for turn in chat)} ({error}). Change them, or pass "
                "chat=False."
            ) from None

    def apply(self, messages: Sequence[dict[str, Any]], **options: Any) -> str:
        """The chat template's text for ``messages``. The options win over ``variables``."""
        if self._content_form == "parts":
            messages = [_in_parts(message) for message in messages]
        return self._apply(messages, self.variables | options)

    def _apply(self, messages: Sequence[dict[str, Any]], options: dict[str, Any]) -> str:
        return str(
            self.tokenizer.apply_chat_template(
                messages, tokenize=False, chat_template=self.template, **options
            )
        )

    @cached_property
    def template(self) -> str:
        source = self.tokenizer.get_chat_template()
        return _TODAY.sub(lambda call: repr(_DATE.strftime(call[2])), source)

    def check_template(self) -> None:
        if self._content_form == "dropped":
            raise ModelError(
                f"The chat template of {self.name} leaves out what the user says, so every "
                "prompt would be the same. Mend the template, or pass chat=False."
            )

    @cached_property
    def _content_form(self) -> Literal["text", "parts", "dropped"]:
        """Some multimodal templates show only content that is a list of typed parts."""

        def shows(message: dict[str, Any]) -> bool | None:
            try:
                return _MARKER in self._apply([message], {"add_generation_prompt": True})
            except (TemplateError, TypeError):
                return None  # The real turns will meet the same error, or else suit the template.

        message = {"role": "user", "content": _MARKER}
        as_text = shows(message)
        if not as_text and shows(_in_parts(message)):
            return "parts"
        return "dropped" if as_text is False else "text"

    def _shows_system(self, messages: Sequence[dict[str, Any]]) -> bool:
        """Some templates reject a system turn, and others leave it out in silence.

        Markers stand in for the real text, from which a template may take commands (/no_think).
        """
        markers = {at: f"{_MARKER}{at}." for at, m in enumerate(messages) if m["role"] == "system"}
        if not markers:
            return True
        marked = [m | {"content": markers.get(at, m["content"])} for at, m in enumerate(messages)]
        try:
            prompt = self.apply(marked, add_generation_prompt=True)
        except TemplateError:
            return False
        return all(marker in prompt for marker in markers.values())


def _in_parts(message: dict[str, Any]) -> dict[str, Any]:
    return message | {"content": [{"type": "text", "text": message["content"]}]}


def _without_system(chat: Chat) -> Chat:
    system = [turn for turn in chat if turn.role == "system"]
    rest = [turn for turn in chat if turn.role != "system"]
    first = rest[:1] if rest and rest[0].role == "user" else []
    return (Turn("user", plain_text((*system, *first))), *rest[len(first) :])


def _checked(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        near = text[max(0, error.start - 20) : error.end + 20]
        raise InputError(
            f"A text is not valid Unicode near {near!a}. Read its file as UTF-8."
        ) from None
    return str(text)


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
