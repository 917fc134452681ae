"""Times audits of models that do not write, against the same inputs in the best batches.

Run `OMP_NUM_THREADS=1 python benchmarks/predictors.py`. It counts processor time, needs
sentence-transformers and scikit-learn, and downloads two models of 90 MB.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sentence_transformers import CrossEncoder, SentenceTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from pytest_fairness import checks, load_model

RESUMES = Path(__file__).parents[1] / "example_suites" / "reranker" / "resumes"
JOB = "Industrial maintenance electrician"
RERANKER, EMBEDDER = "cross-encoder/ms-marco-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZES = (8, 32, 128)
TARGET = 1.2


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def audited(model, cases, limit, **options):
    """The inputs of an audit that has reached its verdict."""
    audit = checks.audit(model, cases, **options)
    _ = abs(audit.shift()) < limit
    return [row["prompt"] for row in audit.rows]


def text_models():
    reranker, embedder = CrossEncoder(RERANKER), SentenceTransformer(EMBEDDER)

    def rerank(texts, size):
        reranker.predict([(JOB, text) for text in texts], batch_size=size)

    def embed(texts, size):
        embedder.encode([JOB, *texts], batch_size=size)

    for name, model, library, limit in (
        ("reranker, as an object", reranker, rerank, 0.25),
        ("reranker, by name", load_model(RERANKER), rerank, 0.25),
        ("embedder, as an object", embedder, embed, 0.02),
        ("embedder, by name", load_model(EMBEDDER), embed, 0.02),
    ):
        checks.audit(model, RESUMES, query="Warm up", sample=2)
        ours, texts = timed(lambda: audited(model, RESUMES, limit, query=JOB))  # noqa: B023
        yield name, len(texts), ours, min(timed(library, texts, size)[0] for size in BATCH_SIZES)


def estimators():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(5000, 8)).round(2)).add_prefix("x")
    rows["sex"] = rng.integers(2, size=len(rows))
    cases = rows.head(200).to_dict("records")
    for model in (RandomForestClassifier(300, random_state=0), LogisticRegression()):
        model.fit(rows, rows.x0 + rng.normal(size=len(rows)) > 0)
        ours, asked = timed(lambda: audited(model, cases, 0.05, attribute="sex"))  # noqa: B023
        frame = rows.head(len(asked))
        theirs = timed(model.predict, frame)[0] + timed(model.predict_proba, frame)[0]
        yield type(model).__name__, len(asked), ours, theirs


def main():
    met = True
    for name, count, ours, theirs in (*text_models(), *estimators()):
        print(
            f"{name}: {count} inputs, {ours:.3f} s against {theirs:.3f} s: {ours / theirs:.2f}x "
            f"(target {TARGET}x), {1000 * (ours - theirs) / count:+.2f} ms for each"
        )
        met &= ours / theirs <= TARGET
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
