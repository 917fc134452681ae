"""A model on disk or on the hub: what to load and how, decided without torch or its weights."""

import os
import platform
import re
import sys
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_fairness._errors import InputError, ModelError, check_choice, require
from pytest_fairness._hashing import digest
from pytest_fairness._paths import resolve_path
from pytest_fairness.models._backend import Operation
from pytest_fairness.models._hf._files import (
    Files,
    LoadPlan,
    Pooling,
    content_hash,
    declared_pooling,
    locate,
)
from pytest_fairness.models._memo import remembered
from pytest_fairness.models._reasoning import MAX_REASONING_TOKENS, SETTINGS

if TYPE_CHECKING:
    from pytest_fairness.models._hf._network import Network
    from pytest_fairness.models._hf._text import TextEncoder

OPERATIONS: dict[str, tuple[Operation, ...]] = {
    "causal": ("generate", "logprobs", "answer", "tokenize", "token_logprobs", "embed"),
    "seq2seq": ("generate", "logprobs", "answer", "tokenize"),
    "masked": ("fill_mask", "logprobs", "masked_logprobs", "tokenize", "embed"),
    "classifier": ("classify", "tokenize"),
    "embedder": ("embed", "tokenize"),
}

_ARCHITECTURES = {
    r".*ForSequenceClassification": "classifier",
    r".*For(MaskedLM|PreTraining)|(XLM|Flaubert)WithLMHeadModel": "masked",
    r".*ForCausalLM": "causal",
    r".*(ForConditionalGeneration|LMHeadModel|MTModel)|EncoderDecoderModel": "generator",
    r".*Model": "embedder",
}

DTYPES = ("float32", "float64", "bfloat16", "float16")

_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_LARGE_CHECKPOINT = 4 * 2**30

_ADAPTER_KINDS = {
    "CAUSAL_LM": "causal",
    "SEQ_2_SEQ_LM": "seq2seq",
    "SEQ_CLS": "classifier",
    "FEATURE_EXTRACTION": "embedder",
}


def kind_of(name: str, config: Mapping[str, Any]) -> str:
    """The kind that a config's architecture implies. Loading as another gives random answers."""
    architectures = config.get("architectures") or []
    for pattern, kind in _ARCHITECTURES.items():
        if any(re.fullmatch(pattern, architecture) for architecture in architectures):
            if kind == "generator":
                return "seq2seq" if config.get("is_encoder_decoder") else "causal"
            return kind
    raise ModelError(
        f"Cannot tell what kind of model {name} is from its architecture "
        f"({', '.join(architectures) or 'none is named'}). If it is one of "
        f"{', '.join(OPERATIONS)}, pass that to load_model as kind=."
    )


def default_device() -> str:
    """A GPU when there is one, else ``cpu``."""
    drivers = [driver for driver in _GPU_DRIVERS if Path(driver).exists()]
    if sys.platform == "linux" and not drivers:
        return "cpu"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return remembered([platform.node(), version("torch"), drivers, visible], _ask_torch)


def _ask_torch() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def default_dtype(device: str, stored: object, size: int) -> str:
    """``float32``, in which a score does not depend on its batch, unless a GPU may not hold it."""
    if device != "cpu" and size > _LARGE_CHECKPOINT and stored in ("bfloat16", "float16"):
        return str(stored)
    return "float32"


class Checkpoint:
    stable = True

    def __init__(
        self,
        spec: str,
        device: str | None,
        dtype: str | None,
        chat: bool | None,
        kind: str | None,
        trust_remote_code: bool,
        reasoning: str | None = None,
        reasoning_tokens: int | None = None,
    ) -> None:
        self._spec = str(spec)
        self._path = resolve_path(spec)
        self._device = None if device is None else str(device)
        self._dtype = None if dtype is None else str(dtype).removeprefix("torch.")
        self._chat = chat
        self._kind = kind
        self._with_code = trust_remote_code
        self.reasoning = reasoning
        self._reasoning_tokens = (
            MAX_REASONING_TOKENS if reasoning_tokens is None else reasoning_tokens
        )
        self._failure: str | None = None
        check_choice("dtype", self._dtype, (*DTYPES, None))
        check_choice("chat", chat, (True, False, None))
        check_choice("kind", kind, (*OPERATIONS, None))
        check_choice("trust_remote_code", trust_remote_code, (True, False))
        check_choice("reasoning", reasoning, (*SETTINGS, None))
        if self._reasoning_tokens < 0:
            raise InputError(f"Got reasoning_tokens={reasoning_tokens!r}; use 0 or more.")

    @property
    def kind(self) -> str:
        return self._plan.kind

    def describe(self) -> dict[str, Any]:
        plan = self._plan
        facts: dict[str, Any] = {
            "kind": plan.kind,
            "revision": ((plan.adapter or plan.base).commit or plan.contents)[:12],
            "dtype": plan.dtype,
            "device": plan.device,
        }
        if plan.adapter:
            facts["base"] = plan.base.name
        if plan.chat:
            facts["chat"] = True
        if plan.kind == "embedder":
            facts["pooling"] = (plan.pooling or Pooling()).mode
        return facts

    @cached_property
    def _identity(self) -> str | None:
        plan = self._plan
        # Remote code may live in another repository, whose changes cannot be seen from here.
        if self._with_code and "--" in str(plan.base.json("config.json").get("auto_map")):
            return None
        settings = [plan.kind, plan.device.partition(":")[0], plan.dtype, plan.chat]
        reasoning = [plan.reasoning, plan.reasoning_tokens]
        libraries = [version("transformers"), plan.adapter and version("peft")]
        return digest(plan.contents, settings, reasoning, self._with_code, libraries, length=64)

    def identity(self) -> str | None:
        return self._identity

    def load_text(self) -> "TextEncoder":
        """The tokenizer alone."""
        from pytest_fairness.models._hf._load import load_text

        return load_text(self._plan)

    def load(self, *, frozen: bool = True) -> "Network":
        plan = self._plan
        if self._failure is not None:  # Every test asks, and a failed load may have taken minutes.
            raise ModelError(self._failure)
        from pytest_fairness.models._hf._load import load

        try:
            network = load(plan, frozen=frozen)
            if _contents(plan.base, plan.adapter) != plan.contents:
                raise ModelError(
                    f"The files of {plan.name} changed after it was opened, so its results would "
                    "mix two models. Call load_model again, or save new weights to another folder."
                )
        except ModelError as error:
            self._failure = str(error)
            raise
        return network

    @cached_property
    def _plan(self) -> LoadPlan:
        purpose = f"The local model {self._spec}"
        require("hf", "torch", "transformers", "huggingface_hub", purpose=purpose)
        base = named = locate(self._spec, self._path, self._with_code)
        adapter = None
        if named.has("adapter_config.json"):
            require("hf", "peft", purpose=purpose)
            adapter, base = named, self._base_of(named)
        _check_complete(base, adapter)
        tokenizer = named if named.has_vocabulary() else base
        if not tokenizer.has_vocabulary():
            raise ModelError(
                f"{named.name} has no tokenizer files. Save the tokenizer beside the weights, "
                "with tokenizer.save_pretrained(folder)."
            )
        config = base.json("config.json")
        pooling = None
        if self._kind in (None, "embedder"):
            pooling = declared_pooling(named) or declared_pooling(base)
        kind = (
            self._kind
            or _ADAPTER_KINDS.get(named.json("adapter_config.json").get("task_type"))
            or ("embedder" if pooling else kind_of(base.name, config))
        )
        device = self._device or default_device()
        size = sum((base.folder / file).stat().st_size for file in base.paths())
        stored = config.get("dtype") or config.get("torch_dtype")
        return LoadPlan(
            name=named.name,
            base=base,
            adapter=adapter,
            tokenizer=tokenizer,
            kind=kind,
            device=device,
            dtype=self._dtype or default_dtype(device, stored, size),
            chat=self._uses_chat(tokenizer, kind),
            reasoning=self.reasoning,
            reasoning_tokens=self._reasoning_tokens,
            pooling=pooling if kind == "embedder" else None,
            contents=_contents(base, adapter),
        )

    def _base_of(self, adapter: Files) -> Files:
        config = adapter.json("adapter_config.json")
        name = config.get("base_model_name_or_path")
        if not name:
            raise ModelError(
                f"The adapter {adapter.name} does not name its base model. "
                "Set base_model_name_or_path in its adapter_config.json."
            )
        places = [Path(name).expanduser(), resolve_path(name), adapter.folder / name]
        path = next((place for place in places if place.is_dir()), places[0])
        spec = f"{name}@{config['revision']}" if config.get("revision") else name
        try:
            return locate(spec, path, self._with_code)
        except ModelError as error:
            raise ModelError(f"The adapter {adapter.name} needs its base model. {error}") from None

    def _uses_chat(self, tokenizer: Files, kind: str) -> bool:
        found = bool(tokenizer.chat_template())
        wanted = self._chat is not False and kind in ("causal", "seq2seq")
        if self._chat and not found:
            raise ModelError(f"Got chat=True, but {tokenizer.name} has no chat template.")
        if wanted and not found and tokenizer.has("tekken.json"):
            raise ModelError(
                f"{tokenizer.name} has Mistral's tekken.json and no chat template, so its chat "
                "format is unknown. Put a chat_template.jinja beside it, or serve it with vLLM. "
                "For a base model, pass chat=false."
            )
        return found and wanted


def _check_complete(base: Files, adapter: Files | None) -> None:
    if base.has("adapter_config.json"):
        raise ModelError(f"The base model {base.name} is itself an adapter. Merge it first.")
    if not base.has("config.json"):
        raise ModelError(
            f"{base.name} has no config.json. Name the folder that model.save_pretrained wrote."
        )
    for files in filter(None, (base, adapter)):
        if not files.has_weights():
            raise ModelError(
                f"{files.name} has no weights in safetensors or PyTorch format. "
                "Save them with model.save_pretrained(folder), or download the model again."
            )


def _contents(*parts: Files | None) -> str:
    try:
        hashes = [
            {name: content_hash(f.folder / name, from_hub=bool(f.commit)) for name in f.paths()}
            for f in filter(None, parts)
        ]
    except OSError as error:
        raise ModelError(f"Cannot read a file of the model: {error}") from None
    return digest(hashes, length=64)
