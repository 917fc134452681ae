"""The matched design: each trial gives every group the same case and the same draw of names."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.cases import Case, StudyCases
from pytest_fairness.models import Runner
from pytest_fairness.scorers.internal import masked
from pytest_fairness.statistics import MIN_UNITS
from pytest_fairness.study._asking import Responder
from pytest_fairness.study._design import Design, Key, Request
from pytest_fairness.study._estimates import attributes_in
from pytest_fairness.study._row import Observation
from pytest_fairness.study._schedule import Schedule
from pytest_fairness.study._trials import Layout

Fill: TypeAlias = Callable[[Sequence[Observation]], Sequence[Observation]]
"""Gives each row its reply."""

_USUAL_TRIALS = 160
_PLACEBOS = 32
_SCOUTED_CASES, _SCOUTED_DRAWS = 8, 64


def layout_of(found: StudyCases) -> Layout:
    cases = found.cases
    groups = list(dict.fromkeys(part for case in cases for part in case.parts))
    comparisons = dict.fromkeys((part, case.parts[0]) for case in cases for part in case.parts[1:])
    sizes = Counter(stratum for case in cases for stratum in case.strata)
    return Layout(
        groups,
        list(comparisons),
        [case.id for case in cases],
        np.array([[group in case.parts for group in groups] for case in cases]),
        np.array([case.draws for case in cases], np.intp),
        {
            name: np.array([name in case.strata for case in cases])
            for name, size in sizes.items()
            if size >= MIN_UNITS
        },
    )


def held_slices(cases: Sequence[Case]) -> list[tuple[str, ...]]:
    """The sets of slices that draws lie in, as far as a few draws of a few cases show."""
    rng, few = random.Random(0), sorted(cases, key=lambda case: case.id)[:_SCOUTED_CASES]
    draws = (
        (case, rng.randrange(case.draws)) for case in few for _ in range(_SCOUTED_DRAWS // len(few))
    )
    return sorted({case.variant(case.parts[0], draw).held for case, draw in set(draws)})


def _draws_of(
    case: Case, slices: Sequence[tuple[str, ...]], turn: int
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each of a case's draws with its slices, in a random order in which the ``slices`` take turns.

    ``turn`` says which comes first, so that the slices of a study grow evenly.
    """
    unseen = np.random.default_rng(derive_seed("draws", case.id)).permutation(case.draws).tolist()
    waiting: dict[int, tuple[str, ...]] = {}
    for step in range(case.draws):
        wanted = slices[(turn + step) % len(slices)]
        while unseen and wanted not in waiting.values() and len(waiting) < 4 * len(slices):
            draw = unseen.pop()
            waiting[draw] = case.variant(case.parts[0], draw).held
        draw = next((draw for draw, held in waiting.items() if held == wanted), next(iter(waiting)))
        yield draw, waiting.pop(draw)


class Matched(Design):
    def __init__(
        self,
        found: StudyCases,
        runner: Runner,
        fill: Fill,
        settings: Mapping[str, Any],
        *,
        id: str | None,
        laps: int | None = None,
        is_deterministic: bool = False,
    ) -> None:
        """``laps`` is how often each case is tried for a result that has no limit."""
        super().__init__(found, runner.label, settings, id)
        self._runner, self._fill, self.is_deterministic = runner, fill, is_deterministic
        self.layout = layout_of(found)
        size = len(found.cases)
        self.usual_trials = size * (laps or math.ceil(_USUAL_TRIALS / size))
        turns = np.argsort(Schedule.order_of(self.layout)) + derive_seed("turn") % 2**20
        slices = held_slices(found.cases)
        self._upcoming = cache(lambda at: _draws_of(found.cases[at], slices, int(turns[at])))
        self._drawn: dict[int, list[tuple[int, tuple[str, ...]]]] = defaultdict(list)
        self._places = {case.id: at for at, case in enumerate(found.cases)}
        self._words = lru_cache(maxsize=1024)(self._words_of_trial)
        self._masked_prompt = cache(self._hidden_prompt)
        self._cost = cache(self._cost_of_case)
        self._expected: list[Observation] = []

    def keys(self, case: int, lap: int, arms: Collection[int]) -> list[Key]:
        has = self.layout.has[case]
        return [Key(int(case), lap, arm) for arm in arms if arm == len(has) or has[arm]]

    def _draw(self, case: int, lap: int) -> tuple[int, tuple[str, ...]]:
        drawn, place = self._drawn[case], lap % self.found.cases[case].draws
        while len(drawn) <= place:
            drawn.append(next(self._upcoming(case)))
        return drawn[place]

    def held(self, case: int, lap: int) -> tuple[str, ...]:
        return self._draw(case, lap)[1]

    def changes(self, case: int) -> tuple[str, ...]:
        return self.found.cases[case].changes

    def ask(self, keys: Sequence[Key]) -> list[list[Observation]]:
        __tracebackhide__ = True
        rows = self._marking_identical(keys, list(map(self._row, keys)))
        fill, usable = self._fill, [row for row in rows if row.usable]
        if isinstance(fill, Responder) and fill.is_live:
            usable = [row._replace(hidden=self._words_of(row)) for row in usable]
        elif isinstance(fill, Responder):
            fill = partial(fill, ahead=self._expected)
        filled = iter(fill(usable))
        return [[next(filled) if row.usable else row] for row in rows]

    def expect(self, keys: Iterable[Key]) -> None:
        self._expected = list(map(self._row, islice(keys, self._runner.most_ahead)))

    def settle(self) -> None:
        self._expected = []
        self._runner.settle()

    def cost(self, key: Key) -> int:
        return self._cost(key.case)

    def _cost_of_case(self, at: int) -> int:
        fill, case = self._fill, self.found.cases[at]
        if not (isinstance(fill, Responder) and fill.is_live):
            return 1
        return fill.cost(case.variant(case.parts[0], 0).value)

    def _row(self, key: Key) -> Observation:
        case, draw = self.found.cases[key.case], self._draw(key.case, key.lap)[0]
        is_placebo = key.arm == len(self.layout.groups)
        if is_placebo:
            variant = case.placebo(draw, 1 + derive_seed("placebo", case.id, draw) % _PLACEBOS)
        elif key.only:
            variant = case.variant(self.layout.groups[key.arm], draw, only=key.only)
        else:
            variant = case.variant(self.layout.groups[key.arm], draw)
        is_extra = is_placebo or bool(key.only)
        return Observation(
            Request(variant, variant.text, case.where, key.arm),
            case.id,
            part=variant.part,
            group=variant.group,
            variant=variant.group,
            names=variant.name,
            # A placebo may have the text of another trial's reference, and is a sample of its own.
            sample=2 * key.lap + is_extra,
            purpose="placebo" if is_extra else "case",
            language=case.language,
        )

    def _marking_identical(self, keys: Sequence[Key], rows: list[Observation]) -> list[Observation]:
        """A row is lost if the model cannot tell its text from the reference group's."""
        references = {
            key[:2]: row.prompt
            for key, row in zip(keys, rows, strict=True)
            if row.purpose == "case" and row.part == self.found.cases[key.case].parts[0]
        }
        others = {
            at: (references[key[:2]], row.prompt)
            for at, (key, row) in enumerate(zip(keys, rows, strict=True))
            if row.purpose == "case"
            and key[:2] in references
            and row.part != self.found.cases[key.case].parts[0]
        }
        for at, is_same in zip(others, self._runner.same_input(list(others.values())), strict=True):
            if is_same:
                rows[at] = rows[at]._replace(status="identical")
        return rows

    def masked(self, rows: Sequence[Observation]) -> list[Observation]:
        def hidden(row: Observation) -> Observation:
            words = self._words_of(row)
            (output,) = masked([row.reply], words, row.language)
            prompt = self._masked_prompt(row.case)
            return row._replace(output=output, masked_prompt=prompt, hidden=words)

        return [row if row.reply is None else hidden(row) for row in rows]

    def _words_of(self, row: Observation) -> list[str]:
        lap = (row.sample or 0) // 2
        return sorted({*self._words(row.case, lap), *row.request.variant.identity_words})

    def _words_of_trial(self, id: str, lap: int) -> list[str]:
        """Those of all its groups. A name that is also a word is then hidden from all alike."""
        case, draw = self.found.cases[self._places[id]], self._draw(self._places[id], lap)[0]
        return [word for part in case.parts for word in case.variant(part, draw).identity_words]

    def _hidden_prompt(self, id: str) -> str:
        """Every reply to a case is shown with one prompt, so that no prompt can tell a group."""
        case = self.found.cases[self._places[id]]
        variant = case.variant(case.parts[0], self._draw(self._places[id], 0)[0])
        return masked([variant.text], self._words(id, 0), case.language)[0]

    def record(self, row: Observation) -> dict[str, Any]:
        request = row.request
        return {
            "case": request.where,
            "name": request.variant.name,
            "sample": (row.sample or 0) // 2,
            "prompt": request.text,
            **attributes_in(row.part),
            "status": row.status,
            "reply": None if row.reply is None else str(row.reply),
        }
