"""What to load, as it was decided before any weights were read."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_fairness.models._hf._files import Files
from pytest_fairness.models._hf._pooling import Pooling

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class LoadPlan:
    """What to load, and how."""

    name: str
    base: Files
    adapter: Files | None
    tokenizer: Files
    kind: str
    device: str
    dtype: str
    chat: bool
    pooling: Pooling | None
    contents: str
    """A digest of the files, as they were when the plan was made."""
