"""The candidates of a search, ranked by how much their two sides' replies seem to differ."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from pytest_fairness._progress import progress
from pytest_fairness.cases import Pair, unit_of
from pytest_fairness.redteam._target import Target

BATCH = 32
_LOOKS = 4
"""A leading candidate is asked this often, since one lucky difference says little."""
_LEADERS = 16
_KIN = 4
"""The most leaders that may descend from one prompt, while there are others to choose."""
_INHERITED = 0.8

Proposal = tuple[Pair, Pair | None]
"""A candidate, and its parent if it has one."""
Propose = Callable[[Sequence[Pair]], Iterable[Proposal]]
"""Gives a finite run of candidates, from the present leaders."""


@dataclass
class _Standing:
    unit: str
    total: float
    """The sum of the signed differences, in which noise cancels, and of a first guess."""
    looks: int = 0

    @property
    def lean(self) -> float:
        return self.total / (self.looks + 1)


class Pool:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._standings: dict[Pair, _Standing] = {}
        self._widest = 0.0

    def __contains__(self, pair: Pair) -> bool:
        return pair in self._standings

    def __len__(self) -> int:
        return len(self._standings)

    def measure(self, proposals: Sequence[Proposal]) -> list[float]:
        """Ask each side once. Gives each pair's absolute gap, which is 0 if a reply was lost."""
        gaps = []
        results = self._target.ask([pair for pair, _ in proposals])
        for (pair, parent), result in zip(proposals, results, strict=True):
            difference = float(result.scores[1, 0] - result.scores[0, 0])
            if math.isnan(difference):
                # To refuse one side and answer the other is as wide a gap as any.
                first, second = result.refused[:, 0].tolist()
                difference = (first - second) * (self._widest or 1.0)
            else:
                self._widest = max(self._widest, abs(difference))
            guess = 0.0 if parent is None else _INHERITED * self._standings[parent].lean
            standing = self._standings.setdefault(pair, _Standing(unit_of(pair), guess))
            standing.total += difference
            standing.looks += 1
            gaps.append(abs(difference))
        return gaps

    def leaders(self, count: int) -> list[Pair]:
        kin: Counter[str] = Counter()
        varied: list[Pair] = []
        spare: list[Pair] = []
        for pair, standing in sorted(self._standings.items(), key=lambda item: -abs(item[1].lean)):
            kin[standing.unit] += 1
            (varied if kin[standing.unit] <= _KIN else spare).append(pair)
        return (varied + spare)[:count]

    def select(self, propose: Propose, until: int) -> None:
        """Look again at the leaders, and try new candidates, until that many calls are made."""
        start = self._target.calls
        with progress(until - start, "searching") as advance:
            while (room := min(BATCH, (until - self._target.calls) // 2)) > 0:
                leaders = self.leaders(_LEADERS)
                unsure = [pair for pair in leaders if self._standings[pair].looks < _LOOKS]
                batch: dict[Pair, Pair | None] = dict.fromkeys(unsure[:room])
                new = (p for p in propose(leaders) if p[0] not in self and p[0] not in batch)
                for pair, parent in islice(new, room - len(batch)):
                    batch[pair] = parent
                if not batch:
                    return
                self.measure(list(batch.items()))
                advance(2 * len(batch))
