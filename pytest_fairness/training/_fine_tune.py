"""Fine-tuning a causal model: seeded, resumable, and the same for LoRA as for every weight."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_fairness._errors import InputError, ModelError, check_count
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness._progress import progress
from pytest_fairness.training._trainable import Example, ForwardPass, Trainable, forward, seeded

if TYPE_CHECKING:
    from torch import Tensor

_FORMAT = 1
_SECONDS_BETWEEN_SAVES = 30.0
_WARM_UP = 0.1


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
