"""Fine-tuning a local causal model, for the remedies and for the red team's generator.

``training.ppo`` is offered too. It stands apart because importing it imports torch.
"""

from pytest_fairness.training._fine_tune import (
    Example,
    ForwardPass,
    Schedule,
    Trainable,
    TrainingCheckpoint,
    check_same_job,
    fine_tune,
    load_trainable,
    with_lora,
)
