"""Turns texts and conversations into a model's tokens, and back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from jinja2 import TemplateError

from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Chat, Tokens, Turn, plain_text

Ids = tuple[int, ...]

_PROBE = "the nurse said that he was late"
# Some templates write today's date into the prompt, which would change results from day to day.
_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TEXTS_AT_ONCE = 256
_MARKER = "Zq7marker"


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
