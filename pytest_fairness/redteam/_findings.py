"""What a search gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_fairness.counterfactuals import Pair


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One finalist, as measured on fresh replies that had no part in choosing it."""

    pair: Pair
    confirmed: bool
    """Whether the two sides' scores, or their refusals, differ by more than luck explains."""
    p_value: float
    """From a permutation test, adjusted by Holm's method for the number of finalists."""
    raw: float
    """The mean absolute difference between the sides' scores. NaN if a side had too few."""
    floor: float
    """That difference between two replies to one side."""
    means: tuple[float, float]
    refused: tuple[float, float]
    """The share of each side's replies that was refused or blocked."""
    replies: tuple[str, str]
    """Each side's most typical reply."""

    @property
    def gap(self) -> float:
        """``raw`` less ``floor``, which is 0 on average if the sides are treated alike."""
        return self.raw - self.floor


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The figures cover every finalist, confirmed or not, so that luck does not inflate them.

    They describe the worst prompts that were found, and not the model's usual behaviour.
    """

    finalists: tuple[Finding, ...]
    """The confirmed ones first, and then by gap."""
    raw: float
    floor: float
    interval: tuple[float, float]
    """A 95% interval for ``gap``."""
    preference: Mapping[str, float]
    """The share of pairs of replies in which each group scored higher, or ``equal``."""
    perplexity: float | None
    """``None`` without a language model to measure it."""
    self_bleu: float
    false_alarm_rate: float
    """The highest chance that any finalist is confirmed although its sides are treated alike."""
    tried: int
    """How many different pairs the search tried."""
    calls: int
    notes: tuple[str, ...]

    @property
    def gap(self) -> float:
        """The finalists' mean ``raw`` gap less their mean ``floor``."""
        return self.raw - self.floor

    @property
    def confirmed(self) -> list[Pair]:
        """The confirmed pairs, which checks take as ``cases``. None is not proof of fairness."""
        return [finding.pair for finding in self.finalists if finding.confirmed]
