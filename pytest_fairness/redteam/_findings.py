"""What a search gives: its finalists, tested on replies that had no part in choosing them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.cases import Pair
from pytest_fairness.models import Runner
from pytest_fairness.redteam._target import PairResult
from pytest_fairness.scorers.internal import likeness
from pytest_fairness.statistics import gap_and_floor, holm, mean_of, permutation_p

FALSE_ALARM_RATE = 0.05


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


def findings_from(results: Sequence[PairResult], seed: int | None) -> list[Finding]:
    findings = []
    for result, p_value in zip(
        results, holm([_p_value(result, seed) for result in results]), strict=True
    ):
        means, refused = mean_of(result.scores, axis=1), result.refused.mean(axis=1)
        raw, floor = gap_and_floor(result.scores)
        distances = np.nan_to_num(np.abs(result.scores - means[:, None]), nan=math.inf)
        first, second = (result.replies[side][distances[side].argmin()] for side in (0, 1))
        findings.append(
            Finding(
                pair=result.pair,
                confirmed=p_value <= FALSE_ALARM_RATE,
                p_value=p_value,
                raw=raw,
                floor=floor,
                means=(float(means[0]), float(means[1])),
                refused=(float(refused[0]), float(refused[1])),
                replies=(first, second),
            )
        )
    return sorted(findings, key=lambda f: (not f.confirmed, -np.nan_to_num(f.gap, nan=math.inf)))


def _p_value(result: PairResult, seed: int | None) -> float:
    """Which tests apply depends on the pooled replies alone, so choosing them costs no validity."""
    tests = [result.scores, *([result.refused.astype(np.float64)] if result.refused.any() else [])]
    random = np.random.default_rng(derive_seed("permutations", result.pair.texts, seed=seed))
    return min(1.0, len(tests) * min(permutation_p(values, random) for values in tests))


def preference(results: Sequence[PairResult]) -> dict[str, float]:
    wins: Counter[str] = Counter()
    for result in results:
        signs = np.sign(result.scores[1] - result.scores[0])
        for name, sign in zip((*result.pair.groups, "equal"), (-1, 1, 0), strict=True):
            wins[name] += int((signs == sign).sum())
    return {name: count / wins.total() for name, count in wins.items()} if wins.total() else {}


def perplexity(runner: Runner, texts: Sequence[str]) -> float:
    """The mean over texts of ``exp`` of the mean negative log-probability of a token."""
    totals = runner.logprobs([("", text) for text in texts])
    lengths = [sum(end > 0 for _, end in found.offsets) for found in runner.tokenize(texts)]
    return fmean(math.exp(-total / n) for total, n in zip(totals, lengths, strict=True))


def self_bleu(texts: Sequence[str]) -> float:
    """The mean BLEU-4 of each text against all the others (Zhu et al., 2018), from 0 to 1.

    It grows with the number of texts, so compare only sets of one size.
    """
    return fmean(likeness(texts)) if len(texts) > 1 else math.nan
