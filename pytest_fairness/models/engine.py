"""What the local back end offers to training and to remedies. Importing it imports torch."""

from pytest_fairness.models._hf._decoding import choose, decoder_for
from pytest_fairness.models._hf._generate import Steering, decode_replies, fill_gaps, stop_tokens
from pytest_fairness.models._hf._kernels import plain_weight
from pytest_fairness.models._hf._likelihood import answer, continuations
from pytest_fairness.models._hf._network import Network, no_load_bars, quiet
from pytest_fairness.models._hf._text import Ids
