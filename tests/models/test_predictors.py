"""Models that do not write answer in data, and in batches."""

from types import SimpleNamespace

import numpy as np
import pytest

from pytest_fairness import FairnessError, as_model
from pytest_fairness.models import runner_of

RECORDS = [{"name": "Al", "sex": sex, "pay": pay} for sex in "FM" for pay in range(10)]


def data_of(model, cases, **options):
    return [reply.data for reply in runner_of(model).respond(cases, **options)]


def test_a_classifier_gives_each_labels_probability():
    model = SimpleNamespace(classify=lambda texts: [{"yes": len(t) / 10} for t in texts])
    assert data_of(model, ["a", "abc"]) == [{"yes": 0.1}, {"yes": 0.3}]
    broken = SimpleNamespace(classify=lambda texts: [{"yes": float("nan")}])
    assert runner_of(broken).respond(["a"])[0].status == "failed"


def test_each_sample_of_a_noisy_classifier_is_its_own():
    rng = np.random.default_rng(0)
    model = SimpleNamespace(classify=lambda texts: [{"yes": rng.random()} for _ in texts])
    first, second = data_of(model, ["a", "a"], samples=[0, 1])
    assert first != second


def test_an_estimator_gets_one_data_frame_of_its_own_columns():
    pytest.importorskip("sklearn")
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame = pd.DataFrame(RECORDS)[["pay", "sex"]]
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression())
    model.fit(frame, np.where(frame.pay > 4, "lend", "deny"))
    found = data_of(model, RECORDS)
    assert [row["prediction"] for row in found] == list(model.predict(frame))
    assert [row["lend"] for row in found] == pytest.approx(model.predict_proba(frame)[:, 1])
    with pytest.raises(FairnessError, match="'pay'"):
        data_of(model, [{"sex": "F"}])


def test_the_texts_of_a_csv_file_get_the_types_that_the_estimator_knows():
    pytest.importorskip("sklearn")
    import pandas as pd
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeRegressor

    frame = pd.DataFrame({"sex": [0, 1, 0, 1], "zip": ["02", "02", "07", "07"]})
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    model = make_pipeline(*steps, DecisionTreeRegressor()).fit(frame, [1, 2, 3, 4])
    found = data_of(model, frame.astype(str).to_dict("records"))
    assert [row["prediction"] for row in found] == [1, 2, 3, 4]


class Reranker:
    rank = print

    def __init__(self):
        self.batches = []

    def predict(self, pairs):
        self.batches.append(len(pairs))
        return np.array([text.count(query) for query, text in pairs], dtype=np.float32)


def test_a_reranker_is_called_in_batches():
    whole, limited = Reranker(), Reranker()
    for model in (whole, as_model(limited, batch=2)):
        assert data_of(model, ["a", "aa", "b"], query="a") == [1, 2, 0]
    assert (whole.batches, limited.batches) == ([3], [2, 1])


@pytest.mark.parametrize(
    "model",
    [
        SimpleNamespace(embed=lambda texts: [[t.count("a"), t.count("b")] for t in texts]),
        SimpleNamespace(classify=lambda pairs: [{"score": float(q in t)} for q, t in pairs]),
        lambda text, query: float(query in text),
        lambda query, text: float(query in text),
    ],
)
def test_relevance_to_a_query(model):
    assert data_of(model, ["aa", "b"], query="a") == [1, 0]


@pytest.mark.parametrize(
    ("model", "options"),
    [(Reranker(), {}), (SimpleNamespace(embed=print), {}), (str.upper, {"query": "a"})],
)
def test_a_query_that_is_missing_or_has_no_use_is_an_error(model, options):
    with pytest.raises(FairnessError, match="query="):
        data_of(model, ["a"], **options)
