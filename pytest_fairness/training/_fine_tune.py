"""Fine-tuning a causal model: seeded, resumable, and the same for LoRA as for every weight."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import InputError, ModelError, check_count, require
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness._progress import progress
from pytest_fairness.models import LOCAL_OPTIONS, Checkpoint, Turn, read_options, split_spec

if TYPE_CHECKING:
    from torch import Tensor

    from pytest_fairness.models.engine import Network

_FORMAT = 1
_SECONDS_BETWEEN_SAVES = 30.0
_WARM_UP = 0.1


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


class TrainingCheckpoint:
    """A job's progress in one file. A crash leaves the last save, and other jobs are refused."""

    def __init__(self, path: Path | None, settings: Mapping[str, Any]) -> None:
        self._path = path
        self._settings = {name: digest(value) for name, value in settings.items()}

    def load(self) -> dict[str, Any] | None:
        if self._path is None or not self._path.exists():
            return None
        import torch

        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
            version, settings, state = saved["format"], saved["settings"], saved["state"]
        except Exception:  # Torch reports a damaged file in many ways.
            raise InputError(f"{self._path} is not a checkpoint. Move it away.") from None
        check_same_job(self._path, version, _FORMAT, settings, self._settings)
        return dict(state)

    def save(self, state: Mapping[str, Any]) -> None:
        if self._path is None:
            return
        import torch

        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                torch.save({"format": _FORMAT, "settings": self._settings, "state": state}, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)


def check_same_job(
    path: Path, found: object, known: int, old: Mapping[str, Any], new: Mapping[str, Any]
) -> None:
    """Raise unless a checkpoint has the ``known`` format, and the settings of this job."""
    if found != known:
        raise InputError(
            f"{path} has format {found!r}, and this release reads format {known}. "
            "Upgrade pytest-fairness, or move it away to start again."
        )
    if changed := sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        raise InputError(
            f"{path} was left by a job with other settings ({', '.join(changed)}). "
            "Restore them to resume it, or move it away to start again."
        )


class Optimiser:
    """AdamW with clipped gradients. Its ``state`` has all that is needed to resume."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        import torch

        self._parameters = parameters
        self._adam = torch.optim.AdamW(list(parameters.values()), weight_decay=0.0)

    def step(self, learning_rate: float) -> None:
        import torch

        if not torch.nn.utils.clip_grad_norm_(self._parameters.values(), 1.0).isfinite():
            raise ModelError(
                "Training diverged: a gradient is not finite. Lower the learning rate."
            )
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        self._adam.zero_grad()

    def state(self) -> dict[str, Any]:
        weights = {name: p.detach() for name, p in self._parameters.items()}
        return {"weights": weights, "adam": self._adam.state_dict()}

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, parameter in self._parameters.items():
            parameter.data.copy_(state["weights"][name])
        self._adam.load_state_dict(state["adam"])


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 1
    learning_rate: float = 2e-4
    batch_size: int = 8
    accumulation: int = 1
    """How many batches make one step. It changes memory, as if the batch were that much larger."""

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "accumulation"):
            check_count(name, getattr(self, name))
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"Got learning_rate={self.learning_rate!r}; it must be above 0.")

    def rate_at(self, step: int, steps: int) -> float:
        """A linear rise over the first tenth of the steps, and then half a cosine."""
        rising = math.ceil(_WARM_UP * steps)
        if step < rising:
            return self.learning_rate * (step + 1) / rising
        return self.learning_rate * (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def fine_tune(
    trainable: Trainable,
    examples: Sequence[Example],
    schedule: Schedule,
    *,
    extra_loss: Callable[[ForwardPass, Sequence[int]], Tensor] | None = None,
    checkpoint: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[float]:
    """Train in place. Gives each step's weighted mean loss a token.

    ``extra_loss`` gets a batch's reading and its examples' indices, and gives a mean to add.
    ``settings`` names, as JSON, whatever else decides the result, such as that loss's weight.
    ``checkpoint`` is resumed if it exists. It is kept at the end, for the caller to remove.
    """
    if not any(example.weight for example in examples):
        raise InputError("There is nothing to train on. Give an example with a weight above 0.")
    job = {"model": trainable.identity, "examples": examples, "seed": trainable.seed}
    saved = TrainingCheckpoint(checkpoint, {**job, **asdict(schedule), **(settings or {})})
    optimiser = Optimiser(trainable.parameters)
    losses: list[float] = []
    if state := saved.load():
        optimiser.restore(state)
        losses = state["losses"]

    size = schedule.batch_size * schedule.accumulation
    steps = []
    for epoch in range(schedule.epochs):
        order = np.random.default_rng(derive_seed("order", epoch, seed=trainable.seed)).permutation(
            len(examples)
        )
        steps += [order[start : start + size].tolist() for start in range(0, len(order), size)]
    # Scaled by the mean of each step instead, weights would do nothing in a small batch.
    mean_weight = float(np.mean([example.weight for example in examples]))

    def backward(chosen: list[int]) -> float:
        tokens = sum(len(examples[i].ids) - examples[i].first for i in chosen)
        total = 0.0
        for start in range(0, len(chosen), schedule.batch_size):
            indices = chosen[start : start + schedule.batch_size]
            reading = forward(trainable, [examples[i] for i in indices])
            weights = reading.logprobs.new_tensor([examples[i].weight for i in indices])
            loss = -(reading.logprobs * weights[reading.rows]).sum() / (mean_weight * tokens)
            if extra_loss is not None:
                loss = loss + extra_loss(reading, indices) * len(reading.rows) / tokens
            loss.backward()
            total += loss.item()
        return total

    next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
    trainable.model.train()
    try:
        with progress(len(steps), f"{trainable.net.name} training") as advance:
            advance(len(losses))
            for step in range(len(losses), len(steps)):
                # Seeded afresh at each step, so that a resumed job drops out the same units.
                with seeded(trainable.seed, "step", step):
                    losses.append(backward(steps[step]))
                optimiser.step(schedule.rate_at(step, len(steps)))
                advance(1)
                if time.monotonic() >= next_save or len(losses) == len(steps):
                    saved.save({**optimiser.state(), "losses": losses})
                    next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
    finally:
        trainable.model.eval()
    return losses
