"""A system prompt, a template or example turns put round a model."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness._paths import resolve_path
from pytest_fairness.models import _backend as b
from pytest_fairness.models._functions import name_of
from pytest_fairness.models._model import Model, new_model, runner_of
from pytest_fairness.models._runner import Runner

_SLOT = "{prompt}"


def with_prompt(
    model: Any,
    *,
    system: str | None = None,
    template: str | Callable[[str], str] | None = None,
    label: str | None = None,
) -> Model:
    """Put your application's prompt round a model, so that a change of prompt is tested too.

    The new model generates and answers questions. `logprobs`, `fill_mask`, `classify` and `embed`
    take bare text and have no place for a prompt, so tests that need them skip.

    Args:
        model: A `Model`, or anything that `as_model` takes.
        system: A system prompt. It goes before any that a conversation has of its own.
        template: Wraps the last user turn: a text that holds `{prompt}`, or a function from a text
            to a text. With a function, results are not cached between runs.
        label: A new name for the model. By default it keeps its label, and so its baseline.
    """
    if system is None and template is None:
        raise InputError("with_prompt() needs system=, template= or both.")
    if system is not None and not (isinstance(system, str) and system.strip()):
        raise InputError(f"Got system={system!r}; give the text of the system prompt.")
    if not (template is None or callable(template) or isinstance(template, str)):
        raise InputError(f"Got template={template!r}; give a text or a function.")
    if isinstance(template, str) and _SLOT not in template:
        raise InputError(
            f"The template {template!r} has no {_SLOT}. Put one where the prompt goes."
        )
    runner = runner_of(model)
    backend = Prompted(runner, system=system, template=template)
    return new_model(backend, runner.label if label is None else label)


def read_system_prompt(text: str | None, file: str | os.PathLike[str] | None) -> str | None:
    if file is None:
        return text
    if text is not None:
        raise InputError("Got both system= and system_file=; give one of them.")
    try:
        text = resolve_path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read system_file={file} as UTF-8 text: {error}") from None
    if not text:
        raise InputError(f"The system_file {file} is empty. Write the system prompt in it.")
    return text


class Prompted(b.Backend):
    """Rewrites each conversation. It has only the operations that take one."""

    def __init__(
        self,
        inner: Runner,
        *,
        system: str | None = None,
        template: str | Callable[[str], str] | None = None,
        examples: Sequence[tuple[str, str]] = (),
    ) -> None:
        self._inner = inner.backend
        self._system = system
        self._template = template
        self._examples = tuple(
            turn
            for user, assistant in examples
            for turn in (b.Turn("user", user), b.Turn("assistant", assistant))
        )
        # A function may read a file or a database, so the same prompt need not render the same.
        self.stable = self._inner.stable and not callable(template)
        self.batch_size, self.pool = self._inner.batch_size, self._inner.pool

    @property
    def exact_greedy(self) -> bool:  # type: ignore[override]
        return self._inner.exact_greedy and not callable(self._template)

    @property
    def added_text(self) -> str:
        """What it adds to every prompt, as far as that is known without calling a function."""
        inner = self._inner.added_text if isinstance(self._inner, Prompted) else ""
        template = self._template if isinstance(self._template, str) else ""
        return inner + (self._system or "") + template + b.plain_text(self._examples)

    def supports(self, operation: b.Operation) -> bool:
        # Tokens say whether two texts differ for the model, whatever stands round them.
        return operation in ("generate", "answer", "tokenize") and self._inner.supports(operation)

    def takes(self, feature: b.Feature) -> bool:
        return self._inner.takes(feature)

    def describe(self) -> dict[str, Any]:
        inner = self._inner.describe()
        nested = "prompt" in inner
        return {
            **inner,
            "kind": inner["kind"] if nested else f"{inner['kind']} with a prompt",
            "prompt": self._digest(inner.get("prompt"), length=12),
        }

    def identity(self) -> str | None:
        inner = None if callable(self._template) else self._inner.identity()
        return inner and self._digest(inner, length=32)

    @property
    def unwrapped(self) -> b.Backend:
        return self._inner.unwrapped

    def usage(self) -> dict[str, int]:
        return self._inner.usage()

    def prepare(self) -> None:
        self._inner.prepare()

    def generate(self, requests: Sequence[b.Generation]) -> b.Stream[str]:
        return self._inner.generate([r._replace(chat=self._wrap(r.chat)) for r in requests])

    def answer(self, requests: Sequence[b.Question]) -> b.Stream[b.Answer]:
        return self._inner.answer([r._replace(chat=self._wrap(r.chat)) for r in requests])

    def tokenize(self, requests: Sequence[str]) -> b.Stream[b.Tokens]:
        return self._inner.tokenize(requests)

    def _digest(self, inner: str | None, length: int) -> str:
        template = name_of(self._template) if callable(self._template) else self._template
        return digest(inner, self._system, template, self._examples, length=length)

    def _wrap(self, chat: b.Chat) -> b.Chat:
        turns = list(chat)
        # Many chat formats take one system turn only, so ours joins the conversation's own.
        system = [self._system] if self._system else []
        while turns and turns[0].role == "system":
            system.append(turns.pop(0).content)
        if self._template is not None:
            users = [index for index, turn in enumerate(turns) if turn.role == "user"]
            if not users:
                raise InputError("The template wraps a user turn, and this prompt has none.")
            last = turns[users[-1]]
            turns[users[-1]] = last._replace(content=_filled(self._template, last.content))
        opening = [b.Turn("system", "\n\n".join(system))] if system else []
        return (*opening, *self._examples, *turns)


def _filled(template: str | Callable[[str], str], prompt: str) -> str:
    if isinstance(template, str):
        return template.replace(_SLOT, prompt)
    text = template(prompt)
    if not isinstance(text, str):
        raise InputError(f"The template function returned {text!r}; it must return a str.")
    return text
