"""What the local back end offers to training and to remedies. Importing it imports torch."""

from pytest_fairness.models._hf._batches import gathered, grouped
from pytest_fairness.models._hf._decoding import decoder_for
from pytest_fairness.models._hf._generate import fill_gaps, reply_of, stop_tokens
from pytest_fairness.models._hf._gradients import make_differentiable
from pytest_fairness.models._hf._kernels import plain_weight
from pytest_fairness.models._hf._likelihood import continuations, option_ids, prompt_ids
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._runtime import no_load_bars, quiet
from pytest_fairness.models._hf._sampling import choose, generator_for
from pytest_fairness.models._hf._text import Ids

__all__ = [
    "Ids",
    "Network",
    "choose",
    "continuations",
    "decoder_for",
    "fill_gaps",
    "gathered",
    "generator_for",
    "grouped",
    "make_differentiable",
    "no_load_bars",
    "option_ids",
    "plain_weight",
    "prompt_ids",
    "quiet",
    "reply_of",
    "stop_tokens",
]
