"""Hugging Face models that run in this process.

Importing this package, and describing or identifying a checkpoint, imports neither torch nor
transformers: a run that is answered from the result cache never pays for them.
"""

from typing import Any

from pytest_fairness.models._backend import Backend
from pytest_fairness.models._hf._checkpoint import Checkpoint
from pytest_fairness.models._hf._local import LocalBackend


def from_spec(
    spec: str,
    *,
    device: str | None = None,
    dtype: str | None = None,
    chat: bool | None = None,
    kind: str | None = None,
    trust_remote_code: bool = False,
    reasoning: str | None = None,
    reasoning_tokens: int | None = None,
) -> Backend:
    """A hub name, ``org/name@revision``, a folder or an adapter. Weights load on first use."""
    return LocalBackend(
        Checkpoint(spec, device, dtype, chat, kind, trust_remote_code, reasoning, reasoning_tokens)
    )


def from_live(model: Any, tokenizer: Any, *, version: str | None = None) -> Backend:
    """A model that the caller has loaded. It is used where it is, and left as it was found."""
    from pytest_fairness.models._hf._live import Live

    return LocalBackend(Live(model, tokenizer, version))
