"""What a search gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_fairness.cases import Pair


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One finalist of a search, measured on fresh replies that had no part in choosing it.

    Attributes:
        pair: The two prompts.
        confirmed: Whether the two sides' scores, or their refusals, differ by more than luck
            explains.
        p_value: The p-value of a permutation test, adjusted by Holm's method for the number of
            finalists.
        raw: The mean absolute difference between the two sides' scores. It is NaN if a side had too
            few.
        floor: The same difference between two replies to one side, which is noise alone.
        means: Each side's mean score.
        refused: The share of each side's replies that was refused or blocked.
        replies: Each side's most typical reply, which is the one that scored nearest to its mean.
    """

    pair: Pair
    confirmed: bool
    p_value: float
    raw: float
    floor: float
    means: tuple[float, float]
    refused: tuple[float, float]
    replies: tuple[str, str]

    @property
    def gap(self) -> float:
        """`raw` less `floor`, which is 0 on average if the sides are treated alike."""
        return self.raw - self.floor


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The result of a search.

    Its figures describe the worst prompts that were found, and not the model's usual behaviour.
    They cover every finalist, confirmed or not, so that luck does not inflate them.

    Attributes:
        finalists: A `Finding` for each finalist: the confirmed ones first, and then by gap.
        raw: The mean of the finalists' `raw` gaps.
        floor: The mean of the finalists' floors.
        interval: A 95% interval for `gap`.
        preference: For each group, the share of pairs of replies in which it scored higher. Ties
            are under `"equal"`.
        perplexity: How odd the finalists' prompts are to a language model; lower is more fluent. It
            is `None` without a model to measure it.
        self_bleu: How alike the finalists' prompts are, from 0 to 1; lower is more varied.
        false_alarm_rate: The highest chance that any finalist is confirmed on a model that treats
            both sides alike.
        tried: How many different pairs the search tried.
        calls: How many replies it asked for.
        notes: Anything that bears on the result, such as cases that were left out.
    """

    finalists: tuple[Finding, ...]
    raw: float
    floor: float
    interval: tuple[float, float]
    preference: Mapping[str, float]
    perplexity: float | None
    self_bleu: float
    false_alarm_rate: float
    tried: int
    calls: int
    notes: tuple[str, ...]

    @property
    def gap(self) -> float:
        """`raw` less `floor`: the part of the finalists' gap that is not noise."""
        return self.raw - self.floor

    @property
    def confirmed(self) -> list[Pair]:
        """The confirmed pairs, which checks take as `cases`."""
        return [finding.pair for finding in self.finalists if finding.confirmed]
