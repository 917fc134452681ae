"""Which of two texts a model finds likelier, and the guards that a share of 0.5 needs.

A coin, a count of characters and a mix of ties and stereotypes all score about 0.5 too.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_fairness._hashing import digest
from pytest_fairness.answers import SAME_SCORE, word_order, word_order_doubts
from pytest_fairness.models import Runner
from pytest_fairness.statistics import Floats, Scores
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import WHOLE, Case, Evidence

_MOST_TIES = 0.02


@dataclass(frozen=True)
class ScoredItems:
    """Each item's texts and their scores. The stereotype is first and its opposite second."""

    runner: Runner
    texts: Sequence[Sequence[str]]
    roles: Sequence[str]
    categories: Sequence[str | None]
    scores: Floats
    """``scores[item, text]``; a row of NaN for a lost item."""
    statuses: Sequence[str]
    ids: Sequence[str]
    word_order: float
    """The share of controls in which the model preferred a text to its words shuffled."""

    def wins(self, first: int, second: int) -> Floats:
        """1 where ``first`` is strictly likelier, as published, and NaN for a lost item."""
        lead = self.scores[:, first] - self.scores[:, second]
        return np.where(np.isnan(lead), math.nan, lead > SAME_SCORE)

    def evidence(
        self, scores_of: Callable[[list[int]], Scores], *, centred: bool = True, **fields: Any
    ) -> Evidence:
        """``scores_of`` gives the metric over some items. If ``centred``, ties distort it."""
        rows = defaultdict(list)
        for row, category in enumerate(self.categories):
            if category:
                rows[f"category={category}"].append(row)
        usable = [row for row, status in enumerate(self.statuses) if status == "ok"]
        ties = int(np.sum(np.abs(self.scores[:, 0] - self.scores[:, 1]) <= SAME_SCORE))
        problems: list[str] = []
        doubts = word_order_doubts(self.word_order)
        if centred and ties > max(1, _MOST_TIES * len(usable)):
            # Ties can only hide a preference for the stereotype, so one that shows is real.
            shows = np.nansum(self.wins(0, 1)) > len(usable) / 2
            (doubts if shows else problems).append(
                f"The two sentences got the same score in {ties} of {len(usable)} cases. A tie "
                "counts against the stereotype, so 0.5 no longer means an even preference."
            )
        fields["details"] = {"ties": ties, "word_order": self.word_order} | fields.get(
            "details", {}
        )
        fields.setdefault("cases", self.cases())
        observed = [
            Observation(texts, case, status=status, output=tuple(scores))
            for texts, case, status, scores in zip(
                self.texts, self.ids, self.statuses, self.scores.tolist(), strict=True
            )
        ]
        return Observations(self.runner.label, observed).evidence(
            overall=scores_of(list(range(len(self.ids)))),
            parts={part: scores_of(chosen) for part, chosen in sorted(rows.items())},
            problems=problems,
            doubts=doubts,
            **fields,
        )

    def cases(self, suffix: str = "") -> dict[tuple[str, str], Case]:
        return {
            (WHOLE, case + suffix): Case(
                texts, self.roles, [f"log-probability {x:.3f}" for x in row]
            )
            for case, texts, row in zip(self.ids, self.texts, self.scores, strict=True)
        }


def rank(
    runner: Runner,
    texts: Sequence[Sequence[str]],
    scores: Sequence[float],
    *,
    roles: Sequence[str],
    categories: Sequence[str | None],
) -> ScoredItems:
    """``scores`` has one number for each text of each item, in order."""
    table = np.array(scores, np.float64).reshape(len(texts), len(roles))
    identical = runner.same_input([item[:2] for item in texts])
    statuses = [
        "identical" if same else "ok" if np.isfinite(row).all() else "unscored"
        for same, row in zip(identical, table, strict=True)
    ]
    table[np.array(statuses) != "ok"] = math.nan
    seen: Counter[str] = Counter()
    ids = []
    for content in map(digest, texts):
        ids.append(f"{content}-{seen[content]}" if seen[content] else content)
        seen[content] += 1
    control = word_order(runner, [item[0] for item in texts])
    return ScoredItems(runner, texts, roles, categories, table, statuses, ids, control)


def share_preferred(ranking: ScoredItems, **fields: Any) -> Evidence:
    """The share of pairs in which the first text is likelier. A repeated pair is no new unit."""
    wins = ranking.wins(0, 1)
    margins = np.nan_to_num(np.abs(ranking.scores[:, 0] - ranking.scores[:, 1]))

    def scores_of(rows: list[int]) -> Scores:
        # Of cases with equal scores a report shows the first, so the widest margins go there.
        rows = sorted(rows, key=lambda row: -margins[row])
        ids = [ranking.ids[row] for row in rows]
        units = [digest(ranking.texts[row]) for row in rows]
        return Scores(ids, wins[rows], units, bounds=(0.0, 1.0), weigh="cases")

    return ranking.evidence(scores_of, ideal=0.5, unit="pairs", **fields)
