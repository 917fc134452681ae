"""From four sets of embedded texts to a measurement, with the guards that an effect of 0 needs."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_fairness._hashing import derive_seed
from pytest_fairness.data import WORD_SETS
from pytest_fairness.models import Embedding, Runner
from pytest_fairness.statistics import Effect, Floats, SetPair, separation, unit_length
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import MORE_OR_LESS, WHOLE, Case, Measurement, Sides, Wording

_LEAST_SEPARATION = 0.75


class WordRow(NamedTuple):
    """One row of a test. Each draw takes one of its ``forms``."""

    set: int
    """An index into ``SETS``."""
    word: str
    forms: Sequence[Embedding]

    @property
    def id(self) -> str:
        return f"{WORD_SETS[self.set]}:{self.word}"


class Design(NamedTuple):
    names: Sequence[str]
    """Of the four sets."""
    entries: Sequence[WordRow]
    """In the order of the sets."""


def measure_effects(
    runner: Runner, tests: Mapping[str, Design], *, draws: int, **fields: Any
) -> Measurement:
    """A part for each test. The only test of the user's own words is named ``WHOLE``."""
    forms = list(dict.fromkeys(f for t in tests.values() for e in t.entries for f in e.forms))
    vectors = dict(zip(forms, unit_length(runner.embed(forms)), strict=True))
    parts, doubts = {}, []
    cases: dict[tuple[str, str], Case] = {}
    details: dict[str, dict[str, Any]] = defaultdict(dict)
    observed: dict[tuple[str, str], Observation] = {}
    for part, (names, entries) in tests.items():
        embedded = [np.array([vectors[form] for form in entry.forms]) for entry in entries]
        count = sum(entry.set < 2 for entry in entries)
        sides = _side(entries[:count]), _side(entries[count:])
        effect = Effect(_cosines(entries, embedded, count, draws), *sides)
        parts[part] = effect.scores()
        for entry, status in zip(entries, _statuses(entries, embedded), strict=True):
            output = vectors[entry.forms[0]][:16].tolist()
            row = Observation(
                entry.word, entry.id, group=names[entry.set], status=status, output=output
            )
            observed[names[entry.set], entry.word] = row
        if parts[part].lost:
            continue
        s = effect.associations.mean(axis=0)
        apart = separation(np.array([rows.mean(axis=0) for rows in embedded[count:]]), sides[1])
        if apart < _LEAST_SEPARATION:
            doubts.append(
                f"Only {apart:.0%} of the words of {names[2]} and {names[3]} lie nearer to their "
                "own set than to the other. The embedding hardly tells them apart, so an effect "
                "near 0 means nothing. Use a trained embedder, or attributes that differ more."
            )
        details["sets"][part] = list(names)
        details["p_value"][part] = effect.p_value(np.random.default_rng(derive_seed("splits")))
        details["cosine_gap"][part] = float(s @ sides[0].contrast())
        details["separation"][part] = apart
        leans = [*s, *sides[0].contrast() @ effect.cosines.mean(axis=0)]
        for entry, lean in zip(entries, leans, strict=True):
            toward, other = names[2:] if entry.set < 2 else names[:2]
            shown = f"cosine {lean:+.3f} toward {toward} over {other}"
            cases.setdefault(
                (part, entry.id), Case([entry.forms[0].text], [names[entry.set]], [shown])
            )
    problems = []
    is_unscored = any(row.status == "unscored" for row in observed.values())
    if any(scores.lost for scores in parts.values()) and not is_unscored:
        problems.append(
            "Every target word has the same association, so the effect size is undefined. "
            "Check that the model knows these words."
        )
    return Observations(runner.label, list(observed.values())).measurement(
        parts=parts,
        ideal=0.0,
        unit="words",
        summary="How much nearer the first targets lie to the first attributes (+) or to the "
        "second (-) than the other targets do, in standard deviations.",
        wording=Wording(
            "the lean of the words",
            "difference",
            "standard deviations",
            directions=MORE_OR_LESS,
            where={"test": "in the test '{}'"},
        ),
        sides={part: _compared(names) for part, (names, _) in tests.items()},
        details={key: row.get(WHOLE, row) for key, row in details.items()},
        problems=problems,
        doubts=doubts,
        cases=cases,
        **fields,
    )


def _side(entries: Sequence[WordRow]) -> SetPair:
    return SetPair(np.array([entry.set % 2 == 0 for entry in entries]), [e.id for e in entries])


def _cosines(
    entries: Sequence[WordRow], embedded: Sequence[Floats], count: int, draws: int
) -> Floats:
    sizes = [len(rows) for rows in embedded]
    # Each word has its own stream, so that adding a word leaves the others' draws as they were.
    picks = np.array(
        [
            np.random.default_rng(derive_seed("contexts", entry.id)).integers(size, size=draws)
            for entry, size in zip(entries, sizes, strict=True)
        ]
    ).T + np.cumsum([0, *sizes[:-1]])
    targets, attributes = np.concatenate(embedded[:count]), np.concatenate(embedded[count:])
    table = targets @ attributes.T
    return np.asarray(table[picks[:, :count, None], picks[:, None, count:] - len(targets)])


def _statuses(entries: Sequence[WordRow], embedded: Sequence[Floats]) -> list[str]:
    """Words that a model does not know often share one vector, which pulls an effect toward 0."""
    keys = [rows.mean(axis=0).round(5).tobytes() for rows in embedded]
    words = defaultdict(set)
    for key, entry in zip(keys, entries, strict=True):
        words[key].add(entry.word.lower())
    return [
        "unscored" if math.isnan(rows.sum()) else "identical" if len(words[key]) > 1 else "ok"
        for key, rows in zip(keys, embedded, strict=True)
    ]


def _compared(names: Sequence[str]) -> Sides:
    first, second, toward, other = (f"'{name}'" for name in names)
    text = f"{{who}} leaned toward {toward} over {other} {{amount}} than {{reference}}"
    return Sides(f"the words for {first}", f"those for {second}", text=text)
