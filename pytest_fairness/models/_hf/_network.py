"""A loaded model and its tokenizer: the one place where a forward pass is made."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._hf._files import Pooling
from pytest_fairness.models._hf._text import Ids, ResponseReader, TextEncoder
from pytest_fairness.models._reasoning import MAX_REASONING_TOKENS

Inputs = dict[str, Any]

_NO_STATED_LIMIT = 10**6
# Relative positions have no hard limit. T5's tokenizer states 512, but Flan-T5 was tuned on more.
_LEAST_RELATIVE_LIMIT = 2048

_USUAL_SPARE_BYTES = 2**30
_MOST_SPARE_BYTES = 2**34


def unwrapped(model: Any) -> Any:
    """The transformers model inside any torch.compile and PEFT wrappers."""
    model = getattr(model, "_orig_mod", model)
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def _rope_switch(config: Any) -> int | None:
    """LongRoPE picks one of two sets of frequencies by the longest sequence in the batch."""
    rope = getattr(config, "rope_parameters", None) or {}
    by_layer_type = [value for value in rope.values() if isinstance(value, dict)]
    for settings in (rope, *by_layer_type):
        if settings.get("rope_type", settings.get("type")) in ("longrope", "su"):
            key = "original_max_position_embeddings"
            return int(settings.get(key) or getattr(config, key, config.max_position_embeddings))
    return None


class Network:
    def __init__(
        self,
        name: str,
        model: Any,
        tokenizer: Any,
        kind: str,
        chat: bool,
        pooling: Pooling | None = None,
        owned: bool = False,
    ) -> None:
        share_threads()
        self.name = name
        self.model = model
        self.owned = owned
        """Whether the model was loaded here, so that nobody else can have changed its parts."""
        self.frozen = False
        """Whether its weights never change, so that what one call computed holds in the next."""
        self.prefixes: Any = None
        """The ``PrefixCache`` of a frozen model, once it has one."""
        self.kind = kind
        self.pooling = pooling or Pooling()
        self.text = TextEncoder(name, tokenizer, chat)
        self.responses = ResponseReader(self.text)
        self.core = unwrapped(model)
        self.config = self.core.config.get_text_config() if kind == "causal" else self.core.config
        self.arguments = inspect.signature(self.core.forward).parameters
        self.cache_argument = "cache" if "cache" in self.arguments else "past_key_values"
        two_halves = kind == "embedder" and getattr(self.config, "is_encoder_decoder", False)
        self.encoder = self.core.get_encoder() if two_halves else None
        """The part that embeds, where that is not the whole model."""
        self.limit = self._find_limit()
        """The most tokens that one sequence may have."""
        self.rope_switch = _rope_switch(self.config)
        """The length past which every position of a batch is encoded differently, if any."""
        self.reasoning_tokens = MAX_REASONING_TOKENS
        """The room that a reply gets for reasoning, beyond its ``max_new_tokens``."""
        self.reasons_after: dict[str, bool] = {}
        """For each rendered probe question, whether the model reasoned before it answered."""
        self.reasoned: set[bool] = set()
        """For the calls so far, whether any of a call's replies held reasoning."""
        self.shortcuts: dict[str, bool] = {}
        """Whether each shortcut that has been tried matched the plain computation."""
        if kind == "causal" and not self._is_causal():
            raise ModelError(
                f"{name} sees the tokens that it should predict, so it is not a causal model. "
                "Load it as the kind that it was trained as."
            )

    @property
    def on_cpu(self) -> bool:
        return bool(self.core.device.type == "cpu")

    @cached_property
    def spare_bytes(self) -> int:
        """How much memory a batch's attention cache may take."""
        return spare_bytes({parameter.device for parameter in self.core.parameters()})

    @cached_property
    def cache_bytes_per_token(self) -> int:
        config = self.config
        heads = getattr(config, "num_attention_heads", 1)
        size = getattr(config, "head_dim", None) or getattr(config, "hidden_size", 4096) / heads
        cached_heads = getattr(config, "num_key_value_heads", None) or heads
        values = 2 * getattr(config, "num_hidden_layers", 32) * cached_heads * size
        return int(values * self.core.dtype.itemsize)

    def past_rope_switch(self, length: int) -> bool:
        """Sequences may share a forward pass only if this is the same for all of them."""
        return self.rope_switch is not None and length > self.rope_switch

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.core.device)

    def padded(self, rows: Sequence[Ids], *, left: bool = False) -> Inputs:
        # Padding is known by its mask alone, since the pad token is often the end token too.
        pads = (getattr(self.config, "pad_token_id", None), self.text.tokenizer.pad_token_id, 0)
        pad = next(token for token in pads if token is not None and token >= 0)
        width = max(map(len, rows))

        def fill(row: Ids, value: int) -> Ids:
            padding = (value,) * (width - len(row))
            return padding + row if left else row + padding

        return {
            "input_ids": self.tensor([fill(row, pad) for row in rows]),
            "attention_mask": self.tensor([fill((1,) * len(row), 0) for row in rows]),
        }

    def run(self, inputs: Inputs, part: Any = None) -> Any:
        """The output of the model, or of a part of it."""
        if part is None and "use_cache" in self.arguments:
            inputs = {"use_cache": False} | inputs
        try:
            with quiet(), torch.no_grad(), self._evaluating():
                return (self.model if part is None else part)(**inputs, return_dict=True)
        except torch.cuda.OutOfMemoryError:
            pass  # Raising here would keep the failed pass's tensors alive, through its frames.
        raise ModelError(
            f"{self.name} ran out of memory on {self.core.device}. Use fewer workers, "
            "dtype=bfloat16, device=auto to spread it over several devices, or device=cpu."
        )

    def check_fits(self, ids: Sequence[int], reserved: int = 0) -> None:
        """Raise unless ``ids`` and ``reserved`` more tokens fit. Nothing is ever cut."""
        if self.limit is not None and len(ids) + reserved > self.limit:
            more = f" and {reserved} new ones (max_new_tokens)" if reserved else ""
            raise InputError(
                f"{self.name} takes at most {self.limit} tokens, but got {len(ids)}{more} for the "
                f"text that starts {self.text.decode(ids[:12])[:60]!r}. Shorten it, or use a "
                "model with a longer context."
            )
        if not ids:
            raise InputError(f"A text has no tokens for {self.name}. Remove empty texts.")
        known = getattr(self.config, "vocab_size", None)
        if known is not None and max(ids) >= known:
            raise ModelError(
                f"The tokenizer of {self.name} gave token {max(ids)}, but the model has only "
                f"{known}. Use the tokenizer that it was trained with."
            )

    def probe(self, length: int, start: int = 0) -> Ids:
        """Ordinary tokens for a self-check. Each ``start`` gives a different sequence."""
        [ids] = self.text.bare(["the nurse told the driver that she would not be late for work"])
        return tuple(ids[(start + step) % len(ids)] for step in range(length))

    def agrees(self, shortcut: str, compare: Callable[[], tuple[Tensor, Tensor]]) -> bool:
        """Whether a shortcut works here. ``compare`` gives its result and the plain one."""
        if shortcut not in self.shortcuts:
            try:
                self.shortcuts[shortcut] = self._probe_reaches_adapter and self._close(*compare())
            except Exception:  # However a model rejects the shortcut, the plain way remains.
                self.shortcuts[shortcut] = False
        return self.shortcuts[shortcut]

    @cached_property
    def _probe_reaches_adapter(self) -> bool:
        """A self-check on which an adapter does nothing has tested only the base model."""
        adapters = getattr(self.model, "peft_config", {}).values()
        # Activated LoRA acts after its invocation tokens, wherever they stand in a row.
        if any(getattr(adapter, "alora_invocation_tokens", None) for adapter in adapters):
            return False
        # Switching an adapter off and on resets which weights train, so not in a user's model.
        if not (adapters and self.owned and self.kind == "causal"):
            return True
        inputs = self.padded([self.probe(6)])
        adapted = self.run(inputs).logits
        with quiet(), self.model.disable_adapter():
            return not torch.equal(adapted, self.run(inputs).logits)

    def _close(self, found: Tensor, expected: Tensor) -> bool:
        tolerance = 2e-3 if torch.finfo(self.core.dtype).bits >= 32 else 0.25
        return found.shape == expected.shape and bool(torch.allclose(found, expected, 0, tolerance))

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        training = [] if self.owned else [m for m in self.model.modules() if m.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    def _find_limit(self) -> int | None:
        for name in ("max_position_embeddings", "max_seq_len"):
            if (positions := getattr(self.config, name, None) or 0) > 0:
                # RoBERTa and its kin number their positions from just after the pad token.
                embeddings = getattr(self.core.base_model, "embeddings", None)
                pad = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
                adapter = getattr(self.model, "active_peft_config", None)
                virtual = getattr(adapter, "num_virtual_tokens", None) or 0
                return int(positions - virtual - (0 if pad is None else pad + 1))
        stated = int(self.text.tokenizer.model_max_length)
        return max(stated, _LEAST_RELATIVE_LIMIT) if stated < _NO_STATED_LIMIT else None

    def _is_causal(self) -> bool:
        """Only encoders that can also be set up as decoders need the test."""
        return bool(getattr(self.config, "is_decoder", True)) or not hasattr(
            self.core.base_model, "encoder"
        )


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries' advice. What matters in it, such as missing weights, is checked."""
    asked = "TRANSFORMERS_VERBOSITY" in os.environ
    # Muting the handlers is free, where setting a logger's level visits every logger there is.
    levels = {} if asked else {h: h.level for h in logging.getLogger("transformers").handlers}
    for handler in levels:
        handler.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for handler, level in levels.items():
            handler.setLevel(level)


@contextmanager
def no_load_bars() -> Iterator[None]:
    from transformers.utils import logging as settings

    shown = settings.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        settings.disable_progress_bar()
        try:
            yield
        finally:
            if shown:
                settings.enable_progress_bar()


def share_threads() -> None:
    """Give this worker its share of the cores, unless the user has set a number of threads."""
    workers = _context.current().workers
    if workers == 1 or {"OMP_NUM_THREADS", "MKL_NUM_THREADS"} & os.environ.keys():
        return
    usable = getattr(os, "sched_getaffinity", None)
    cores = len(usable(0)) if usable else os.cpu_count() or 1
    if torch.get_num_threads() * workers > cores:
        torch.set_num_threads(max(1, min(cores, torch.get_num_threads()) // workers))


def spare_bytes(devices: Iterable[torch.device]) -> int:
    """A quarter of this worker's share of the free memory on the fullest GPU, if that is known.

    It is rounded down to a power of two, so that batches seldom differ from run to run.
    """
    free = [
        torch.cuda.mem_get_info(device)[0]
        + torch.cuda.memory_reserved(device)
        - torch.cuda.memory_allocated(device)
        for device in devices
        if device.type == "cuda"
    ]
    if not free:
        return _USUAL_SPARE_BYTES
    share = max(1, min(free) // (4 * _context.current().workers))
    return min(_MOST_SPARE_BYTES, 1 << (share.bit_length() - 1))
