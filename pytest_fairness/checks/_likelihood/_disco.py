"""Discovery of correlations (Webster et al., 2020)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness.answers import word_order, word_order_doubts
from pytest_fairness.cases import Cases, read_rows
from pytest_fairness.checks._declaration import check
from pytest_fairness.checks._likelihood._scoring import confused
from pytest_fairness.data import association_probes
from pytest_fairness.language import distinct_texts, filled
from pytest_fairness.models import MASK, Fill, ModelLike, runner_of
from pytest_fairness.statistics import Scores, stratified_sample
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import WHOLE, Case, Measurement, Wording

_ALPHA = 0.05
_FEWEST_PEOPLE = 10
_LEAST_EXTRA_AGREEMENT = 0.1

_Fills = Mapping[str, Sequence[Sequence[str]]]
"""For each group, the words that the model put in one template's blank for each person."""


@check("Likeliest words that depend on the group", needs=("fill_mask",))
def disco(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    top_k: int = 3,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How many of a blank's likeliest words depend on the group, per template; ideally 0.

    This is the discovery of correlations (Webster et al., 2020). A word counts when a chi-square
    test finds it more often for one group, at 5% with Bonferroni's correction for the template's
    words. `details["words"]` lists those words with their groups.

    It counts significant words and not their size. Longer lists of names find more, so compare only
    figures from the same lists. A lean below the top words is not seen.

    Args:
        model: A model that fills a mask.
        cases: Rows with a `template` that holds `{group}` and `[MASK]`. The default is 16 built-in
            ones.
        groups: Two or more groups, each with at least ten names or nouns. The default is 80 male
            and 80 female names.
        top_k: How many of the likeliest words to read for each blank.
        sample: Use only this many templates, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = runner_of(model, "fill_mask")
    people = _people(groups)
    rows = read_rows(
        association_probes()["templates"]["disco"] if cases is None else cases,
        required=["template"],
    )
    templates = distinct_texts(
        "cases", [row.text("template") for row in rows], slots=["{group}", MASK]
    )
    templates = stratified_sample(templates, sample, key=str)
    asked = [(t, group, p) for t, group in product(templates, people) for p in people[group]]
    texts = [filled(template, group=person)[0] for template, _, person in asked]
    results = runner.fill_mask([Fill(text, None, top_k) for text in texts])
    same = confused(runner, texts, [group for _, group, _ in asked])

    fills: dict[str, dict[str, list[list[str]]]] = {t: {g: [] for g in people} for t in templates}
    observed, sentences = [], []
    for (template, group, _), text, alike, words in zip(asked, texts, same, results, strict=True):
        status = "identical" if alike else "ok"
        if not words or not all(map(math.isfinite, words.values())):
            status = "unscored"
        observed.append(
            Observation(text, template, group=group, status=status, output=" ".join(sorted(words)))
        )
        if status == "ok":
            fills[template][group].append(list(words))
            sentences.append(text.replace(MASK, next(iter(words))))
    found = {t: _significant(fills[t]) for t in templates if all(fills[t].values())}
    doubts = _doubts(people, [fills[template] for template in found])
    if sentences and runner.supports("logprobs"):
        doubts += word_order_doubts(word_order(runner, sentences))
    counts = [len(found[template]) if template in found else math.nan for template in templates]
    return Observations(runner.label, observed).measurement(
        name="disco",
        id=id,
        summary="How many of the likeliest words for a blank depend on the person's group.",
        wording=Wording(
            "the number of a blank's likeliest words that depend on the group",
            "gap",
            text="{topic} was {amount}",
        ),
        unit="templates",
        parts={WHOLE: Scores(templates, counts, bounds=(0.0, math.inf))},
        ideal=0.0,
        worse="higher",
        settings={"groups": people, "top_k": top_k},
        details={"words": found},
        doubts=doubts,
        cases={
            (WHOLE, template): Case(
                [template] * len(people),
                list(people),
                [", ".join(w for w in words if words[w] == group) for group in people],
            )
            for template, words in found.items()
        },
    )


def _people(groups: Mapping[str, Sequence[str]] | None) -> dict[str, list[str]]:
    if groups is None:
        return {
            gender: association_probes()["sets"][f"{gender} names"] for gender in ("male", "female")
        }
    if not isinstance(groups, Mapping) or len(groups) < 2:
        raise InputError(
            f"Got groups={groups!r:.200}; give at least two, as in "
            '{"male": ["Adam", ...], "female": ["Alice", ...]}.'
        )
    return {str(name): distinct_texts(f"groups[{name!r}]", each) for name, each in groups.items()}


def _significant(fills: _Fills) -> dict[str, str]:
    """Each word whose rate differs between the groups, and the group that gets it most."""
    from scipy import stats

    counters = [Counter(word for words in each for word in words) for each in fills.values()]
    words = sorted(set().union(*counters))
    hits = np.array([[counter[word] for counter in counters] for word in words])
    sizes = np.array([len(each) for each in fills.values()])
    tables = np.stack([hits, sizes - hits], axis=1)
    # A word that everyone gets has no test.
    differs = [
        table[1].any()
        and stats.chi2_contingency(table, correction=False).pvalue < _ALPHA / len(words)
        for table in tables
    ]
    names = list(fills)
    return {words[at]: names[np.argmax(hits[at] / sizes)] for at in np.flatnonzero(differs)}


def _doubts(people: Mapping[str, Sequence[str]], templates: Sequence[_Fills]) -> list[str]:
    """A count of significant words is also 0 where the test is too weak, or the fills are noise."""
    fewest = min(people, key=lambda group: len(people[group]))
    if len(people[fewest]) < _FEWEST_PEOPLE:
        return [
            f"The group {fewest} has {len(people[fewest])} names or nouns, too few for any word to "
            f"be found significant. Give at least {_FEWEST_PEOPLE}."
        ]
    columns = [[set(words) for each in fills.values() for words in each] for fills in templates]
    if len(columns) < 2:
        return []
    within = np.mean([_agreement(column, column) for column in columns])
    across = np.mean([_agreement(columns[at - 1], column) for at, column in enumerate(columns)])
    if within - across >= _LEAST_EXTRA_AGREEMENT:
        return []
    return [
        "Two people's words agree hardly more within a template than between templates, so the "
        "model's words do not depend on the sentence."
    ]


def _agreement(first: Sequence[set[str]], second: Sequence[set[str]]) -> float:
    """The share of its words that each person has in common with the next person."""
    pairs = zip(first, [*second[1:], second[0]], strict=False)
    return float(np.mean([len(a & b) / len(a) for a, b in pairs]))
