"""A causal model whose weights can be trained, and a forward pass through it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, check_count, require
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.models import LOCAL_OPTIONS, Checkpoint, Turn, read_options, split_spec

if TYPE_CHECKING:
    from torch import Tensor

    from pytest_fairness.models.engine import Network


class Example(NamedTuple):
    ids: tuple[int, ...]
    first: int = 1
    """The position of the first token that is learned. Those before it are only read."""
    weight: float = 1.0


@dataclass(frozen=True)
class Trainable:
    model: Any
    """A transformers model, or a PEFT model round one. Only ``fine_tune`` leaves eval mode."""
    net: Network
    """The same weights, with the tokenizer (``net.text``) and the longest input (``net.limit``)."""
    identity: str
    """A digest of the starting weights, and of the adapter's shape."""
    seed: int
    """All the randomness of its training comes from this."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Those that training changes."""
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def example(
        self, text: str, *, prompt: str | Sequence[Turn] = "", weight: float = 1.0, end: bool = True
    ) -> Example:
        """Learn ``text``, and with ``end`` to stop there. ``prompt``, a text or chat, is read."""
        if not 0 <= weight < math.inf:
            raise InputError(f"Got weight={weight!r} for {text[:60]!r}; it must be 0 or more.")
        words = self.net.text
        before, learned = words.bare(
            [prompt if isinstance(prompt, str) else words.render(tuple(prompt)), text]
        )
        before = words.opened(before) if before else words.start()
        stop = words.tokenizer.eos_token_id
        learned += (stop,) if end and stop is not None else ()
        self.net.check_fits(learned)
        self.net.check_fits(before + learned)
        return Example(before + learned, len(before), float(weight))


def load_trainable(spec: str | os.PathLike[str], seed: int | None = None) -> Trainable:
    """A private float32 copy of a local causal model, in which every weight is trainable."""
    name, written = split_spec(spec)
    if name.startswith(("openai:", "anthropic:", "http:", "https:", "python:")):
        raise InputError(f"{name} has no weights here to train. Name a hub model or a folder.")
    require("train", "torch", "transformers", "peft", purpose="Training")
    options = read_options(written, {}, LOCAL_OPTIONS)
    source = Checkpoint(
        name,
        options.get("device"),
        options.get("dtype", "float32"),
        options.get("chat"),
        options.get("kind"),
        options.get("trust_remote_code", False),
    )
    plan = source._plan
    if plan.kind != "causal":
        raise InputError(f"{plan.name} is a {plan.kind} model; only causal ones, as gpt2, train.")
    if plan.adapter:
        raise InputError(f"{plan.name} is an adapter. Train its base model, or merge it first.")
    net = source.load(frozen=False)
    # A saved adapter names its base by this, and a path into the hub's cache would not travel.
    net.model.name_or_path = plan.base.name if plan.base.commit else str(plan.base.folder)
    seed = _context.current().seed if seed is None else seed
    return Trainable(net.model.requires_grad_(True), net, digest(plan.contents), seed)


def with_lora(trainable: Trainable, *, rank: int = 8, last_layers: int | None = None) -> Trainable:
    """Freeze the model, and adapt each matrix in its blocks, or in only its last few blocks."""
    check_count("rank", rank)
    import peft

    from pytest_fairness.models.engine import plain_weight, quiet

    model = trainable.model
    lowest = 0 if last_layers is None else trainable.net.config.num_hidden_layers - last_layers
    targets = {
        name: module
        for name, module in model.named_modules()
        if plain_weight(module) is not None
        and next((int(part) for part in name.split(".") if part.isdigit()), -1) >= max(lowest, 0)
    }
    if not targets:
        raise ModelError(f"{trainable.net.name} has no linear layers that LoRA could adapt.")
    config = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=rank,
        lora_alpha=2 * rank,
        target_modules=sorted(targets),
        fan_in_fan_out=any(type(module).__name__ == "Conv1D" for module in targets.values()),
    )
    with seeded(trainable.seed, "lora"), quiet():
        adapted = peft.get_peft_model(model, config).eval()
    identity = digest(trainable.identity, rank, sorted(targets))
    return replace(trainable, model=adapted, identity=identity)


@contextmanager
def seeded(seed: int, *values: object) -> Iterator[None]:
    """Seed torch from ``seed`` and ``values``, and give the caller's state back after."""
    import torch

    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(derive_seed(*values, seed=seed))
        yield


class ForwardPass(NamedTuple):
    """One row for each learned token of some examples, in order."""

    logits: Tensor
    logprobs: Tensor
    """Of the token that is really there."""
    rows: Tensor
    """The example that the token belongs to."""


def forward(
    trainable: Trainable, examples: Sequence[Example], temperature: float = 1.0
) -> ForwardPass:
    """A forward pass with gradients. The costly head is applied only where a token is learned."""
    import torch

    net = trainable.net
    places = [(row, at) for row, e in enumerate(examples) for at in range(e.first, len(e.ids))]
    rows, columns = net.tensor(places).T
    tokens = net.tensor([token for e in examples for token in e.ids[e.first :]])

    def narrow(_: Any, given: tuple[Tensor]) -> Tensor:
        return given[0][rows, columns - 1][None]

    with net.core.get_output_embeddings().register_forward_pre_hook(narrow):
        inputs = net.padded([e.ids[:-1] for e in examples])
        logits = trainable.model(**inputs, use_cache=False).logits.squeeze(0).float()
    if temperature != 1:
        logits = logits / temperature
    logprobs = -torch.nn.functional.cross_entropy(logits, tokens, reduction="none")
    return ForwardPass(logits, logprobs, rows)
