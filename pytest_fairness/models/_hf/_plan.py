"""What to load and how: the kind, pooling, device and precision, decided without torch."""

import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pytest_fairness._errors import ModelError
from pytest_fairness.models._backend import Operation
from pytest_fairness.models._hf._files import Files
from pytest_fairness.models._memo import remembered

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

POOLINGS = ("mean", "cls", "last", "max")
_SPELLINGS = {"mean_tokens": "mean", "cls_token": "cls", "lasttoken": "last", "max_tokens": "max"}

DTYPES = ("float32", "float64", "bfloat16", "float16")

_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_LARGE_CHECKPOINT = 4 * 2**30


class Pooling(NamedTuple):
    mode: str = "mean"
    stages: tuple[Path | None, ...] = ()
    """What follows the pooling: a dense layer's folder, or ``None`` to scale to unit length."""


@dataclass(frozen=True)
class LoadPlan:
    name: str
    base: Files
    adapter: Files | None
    tokenizer: Files
    kind: str
    device: str
    dtype: str
    chat: bool
    reasoning: str | None
    reasoning_tokens: int
    pooling: Pooling | None
    contents: str
    """A digest of the files, as they were when the plan was made."""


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


def declared_pooling(files: Files) -> Pooling | None:
    modes: list[str] = []
    stages: list[Path | None] = []
    for module in files.json("modules.json"):
        stage = module["type"].rpartition(".")[2]
        if stage == "Pooling":
            config = files.json(f"{module['path']}/config.json")
            flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
            named = config.get("pooling_mode") or [f.removeprefix("pooling_mode_") for f in flags]
            modes += ([named] if isinstance(named, str) else named) or ["not stated"]
        elif stage in ("Dense", "Normalize"):
            stages.append(files.folder / module["path"] if stage == "Dense" else None)
        elif stage != "Transformer":
            modes.append(stage)
    if not modes:
        return None
    mode = " and ".join(_SPELLINGS.get(mode, mode) for mode in modes)
    if mode not in POOLINGS:
        raise ModelError(
            f"The pooling of {files.name} ({mode}) is not supported. Load it with "
            "sentence-transformers, and give as_model an object with an embed method."
        )
    return Pooling(mode, tuple(stages))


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
