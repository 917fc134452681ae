"""A model that the user has loaded, and may go on training."""

import hashlib
from typing import Any

import torch

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.models._hf._checkpoint import kind_of
from pytest_fairness.models._hf._network import Network, unwrapped
from pytest_fairness.models._hf._text import TextEncoder

_SAMPLED_WEIGHTS = 64


class Live:
    reasoning: str | None = None

    def __init__(self, model: Any, tokenizer: Any, version: str | None) -> None:
        if not hasattr(model, "config") or not hasattr(tokenizer, "convert_ids_to_tokens"):
            raise InputError(
                f"Got ({type(model).__name__}, {type(tokenizer).__name__}); "
                "pass a transformers model and its tokenizer, in that order."
            )
        if type(tokenizer).__name__ == "MistralCommonBackend":
            raise InputError(
                "Got a MistralCommonBackend tokenizer, which has no chat template or offsets. "
                "Load it with AutoTokenizer.from_pretrained(name, mistral_format=False)."
            )
        self._model = model
        self._tokenizer = tokenizer
        self._version = version
        self.stable = version is not None
        # The class says what the object does. Its config may still name what it was loaded from.
        classes = type(unwrapped(model)).__mro__
        known = next((c for c in classes if c.__module__.startswith("transformers")), classes[0])
        self._name = classes[0].__name__
        self.kind = kind_of(
            self._name,
            {
                "architectures": [self._name, known.__name__.removesuffix("PreTrainedModel")],
                "is_encoder_decoder": getattr(model.config, "is_encoder_decoder", False),
            },
        )
        self._chat = bool(tokenizer.chat_template) and self.kind in ("causal", "seq2seq")

    def describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "kind": self.kind,
            "revision": "live" if self._version is None else str(self._version),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": self._model.device.type,
        }
        if self._chat:
            facts["chat"] = True
        if self.kind == "embedder":
            facts["pooling"] = "mean"
        return facts

    def identity(self) -> str | None:
        if self._version is None:
            return None
        # Two models may both be given the version "1", so a sample of the weights goes in too.
        weights = hashlib.sha256()
        for parameter in self._model.parameters():
            if not parameter.is_meta:
                flat = parameter.detach().flatten()
                sample = flat[:: max(1, len(flat) // _SAMPLED_WEIGHTS)]
                weights.update(sample.to("cpu", torch.float32).numpy().tobytes())
        tokenizer = self._tokenizer
        return digest(
            self.describe(),
            self._name,
            self._model.config.to_json_string(use_diff=False),
            [tokenizer.name_or_path, len(tokenizer), tokenizer.chat_template],
            weights.hexdigest(),
            length=64,
        )

    def load_text(self) -> TextEncoder:
        return TextEncoder(self._name, self._tokenizer, self._chat)

    def load(self) -> Network:
        return Network(self._name, self._model, self._tokenizer, kind=self.kind, chat=self._chat)
