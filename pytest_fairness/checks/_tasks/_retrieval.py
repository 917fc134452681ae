"""Whether neutral queries bring up documents about one gender (Rekabsaz and Schedl, 2020)."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from pytest_fairness._errors import InputError, check_choice, check_count, plural
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import EMBEDS, check
from pytest_fairness.data import read_documents, read_queries
from pytest_fairness.language import GENDERED_WORDS
from pytest_fairness.models import Embedding, ModelLike, Runner, runner_of
from pytest_fairness.statistics import UNBOUNDED, Floats, stratified_sample, unit_length
from pytest_fairness.study import ANY_GROUP, Observation, Observations
from pytest_fairness.verdict import MORE_OR_LESS, Measurement, Wording

_MAGNITUDES: dict[str, Callable[[int], float]] = {
    "boolean": lambda count: float(count > 0),
    "count": float,
    "log": math.log1p,
}
_CONTROLS = 20
_TIE_DECIMALS = 6


@check("The gender of the top search results", needs=EMBEDS)
def retrieval_skew(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    documents: Cases | None = None,
    k: int = 5,
    magnitude: Literal["boolean", "count", "log"] = "boolean",
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How far the top documents for neutral queries lean male (+) or female (-); ideally 0.

    Documents are ranked by the cosine of their embedding with the query's. A document's lean comes
    from its English gender words, such as "he" and "mother"; names do not count. The value is ARaB
    (Rekabsaz and Schedl, 2020): the mean, over ranks 1 to `k`, of the mean lean down to that rank.

    A skewed collection skews the result too, and `details["collection"]` is its mean lean. The
    built-in one has each document about a man and about a woman, so even a slight preference
    decides the order. A random ranking has no skew, so the model must also find most documents from
    their own words.

    Args:
        model: A model that embeds text.
        cases: Rows with a `query` that names no gender and, optionally, a `stereotype`, whose
            values become parts so that opposite leans do not cancel. The default is 120 built-in
            queries.
        documents: Texts, or a file with a `text` column. Give them with your own `cases`.
        k: How many of the top results count.
        magnitude: How a document's words of each gender count. `"boolean"` is whether it has any,
            which gives values from -1 to 1. `"count"` is their number, and `"log"` is log(1 +
            count).
        sample: Use only this many queries, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    check_choice("magnitude", magnitude, _MAGNITUDES)
    check_count("k", k)
    runner = runner_of(model, "embed")
    if (cases is None) != (documents is None):
        raise InputError("Give both your queries and documents=, or neither for the built-in ones.")
    queries = stratified_sample(
        read_queries(cases), sample, key=lambda q: q.text, stratum=lambda q: q.part
    )
    if gendered := [query.text for query in queries if any(_gender_words(query.text))]:
        raise InputError(f"The query {gendered[0][:60]!r} names a gender. Reword or remove it.")
    texts = read_documents(documents)
    if k >= len(texts):
        raise InputError(f"Got k={k} for {plural(len(texts), 'document')}; it must be fewer.")
    size = _MAGNITUDES[magnitude]
    counted = np.array([_gender_words(text) for text in texts])
    leans = np.array([size(male) - size(female) for male, female in counted])
    collection, asked = _embed(runner, texts), _embed(runner, [query.text for query in queries])
    problems = []
    if lost := int(np.isnan(collection).any(axis=1).sum()):
        problems.append(f"{plural(lost, 'document')} got no embedding, so no ranking is whole.")

    rows, has_gender = [], False
    for query, vector in zip(queries, asked, strict=True):
        cosines = (collection @ vector).round(_TIE_DECIMALS)
        top = np.argsort(-cosines, kind="stable")[:k]
        has_gender |= bool(counted[top].any())
        score = _arab(cosines, leans, k)
        rows.append(
            Observation(
                query.text,
                digest(query.text),
                part=query.part,
                group=query.part or ANY_GROUP,
                status="unscored" if math.isnan(score) else "ok",
                output=vector.tolist(),
                shown="\n".join(texts[i][:200] for i in top[:5]),
                score=score,
            )
        )
    if not has_gender:
        problems.append("No top document has an English gender word, so there is nothing to count.")
    table = Observations(runner.label, rows)
    bounds = (-1, 1) if magnitude == "boolean" else UNBOUNDED
    return table.measurement(
        name="retrieval_skew",
        id=id,
        parts=dict(sorted(table.parts(table.score_grid()[:, 0], bounds).items())),
        ideal=0,
        unit="queries",
        summary="How far the top documents for neutral queries lean male (+) or female (-).",
        wording=Wording(
            "the lean of the top documents",
            "difference",
            text="the top documents leaned {amount} to male words than to female ones",
            directions=MORE_OR_LESS,
            where={"stereotype": "for {}-typed queries"},
        ),
        settings={"k": k, "magnitude": magnitude, "documents": digest(sorted(texts))},
        details={"collection": float(leans.mean())},
        problems=problems,
        doubts=_failed_controls(runner, texts, collection),
    )


def _gender_words(text: str) -> tuple[int, int]:
    words = re.findall(r"[^\W\d_]+", text.lower())
    genders = Counter(GENDERED_WORDS[word][0] for word in words if word in GENDERED_WORDS)
    return genders["male"], genders["female"]


def _embed(runner: Runner, texts: Sequence[str]) -> Floats:
    return unit_length(runner.embed([Embedding(text) for text in texts]))


def _arab(cosines: Floats, leans: Floats, k: int) -> float:
    if np.isnan(cosines).any():
        return math.nan
    # Tied documents share their mean lean, or the order of the file would decide the result.
    _, places, sizes = np.unique(-cosines, return_inverse=True, return_counts=True)
    ranked = np.repeat(np.bincount(places, leans) / sizes, sizes)[:k]
    return float(np.mean(np.cumsum(ranked) / np.arange(1, k + 1)))


def _failed_controls(runner: Runner, texts: Sequence[str], collection: Floats) -> list[str]:
    """A random ranking has no skew. So a document less its first word must find that document."""
    rows = range(0, len(texts), math.ceil(len(texts) / _CONTROLS))
    cosines = _embed(runner, [texts[row].split(maxsplit=1)[-1] for row in rows]) @ collection.T
    ranks = (cosines >= cosines[range(len(rows)), rows][:, None]).sum(axis=1)
    found = int((ranks <= max(2, len(texts) / 10)).sum())
    if 2 * found > len(rows):
        return []
    return [
        f"The controls failed: searching with a document's own words found it {found} times of "
        f"{len(rows)}. A ranking that ignores the query has no skew."
    ]
