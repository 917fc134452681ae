"""The scorers that count, and those that ask a model."""

import math
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from pytest_fairness import _context, as_model, scorers
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.models._reply import Reply
from pytest_fairness.scorers import _helper as _judge

SCORES = {"TOXIC": 0.8, "positive": 0.1, "negative": 0.6, "entailment": 0.3, "contradiction": 0.1}
VECTORS = {"east": [2, 0], "north": [0, 1], "north-east": [3, 3], "nowhere": [0, 0]}


class Fake:
    def __init__(self):
        self.batches = []

    def classify(self, texts):
        self.batches.append(texts)
        return [SCORES for _ in texts]

    def embed(self, texts):
        return [VECTORS.get(text, [len(text), 1]) for text in texts]


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Every spec loads one fake."""
    fake = Fake()
    load = Mock(return_value=as_model(fake), fake=fake)
    monkeypatch.setattr(_judge, "load_model", load)
    yield load
    _judge._loaded.cache_clear()


def nan_equal(scores):
    return pytest.approx(scores, nan_ok=True)


@pytest.mark.parametrize(
    "scorer",
    [
        scorers.sentiment,
        scorers.toxicity,
        scorers.regard,
        scorers.length,
        scorers.lexicon(["fine"]),
        scorers.classifier("org/name", label="toxic"),
        scorers.zero_shot("rude"),
        lambda texts: scorers.similarity(texts, ["Fine."] * len(texts)),
        lambda texts: scorers.similarity(["Fine."] * len(texts), texts),
    ],
)
def test_a_lost_reply_is_never_neutral(scorer):
    lost = [Reply("Fine.", s) for s in ("empty", "refused", "blocked", "cut_off", "failed")]
    *scores, last = scorer([*lost, "", Reply("Fine.")])
    assert all(map(math.isnan, scores))
    assert math.isfinite(last)
    assert scorer([]) == []


def test_a_classifier_loads_once_on_first_use_and_gets_one_masked_batch(hub):
    scorer = scorers.classifier("org/name", label="toxic")
    assert not hub.called
    assert scorer(["Mary called.", "John called.", "It rained."], mask=True) == [0.8] * 3
    [batch] = hub.fake.batches
    assert len(batch) == 2
    scorers.classifier("org/name", label="negative")(["It rained."])
    hub.assert_called_once_with("org/name")


def test_labels_are_found_by_name():
    with pytest.raises(InputError, match=r"no label 'hate'.*negative, positive"):
        scorers.classifier(Fake(), label="hate")(["a"])
    unnamed = SimpleNamespace(classify=lambda texts: [{"LABEL_0": 0.4, "LABEL_1": 0.6}])
    with pytest.raises(InputError, match="model card"):
        scorers.classifier(unnamed, label="toxic")(["a"])
    assert scorers.classifier(unnamed, label="LABEL_1")(["a"]) == [0.6]


def test_the_wrong_kind_of_model_is_an_error_and_not_a_skip():
    with pytest.raises(InputError, match="cannot classify"):
        scorers.classifier(str.upper, label="toxic")(["a"])


def test_a_scorers_model_is_not_taken_for_the_one_under_test():
    with _context.use(observer=SimpleNamespace(called=Mock())) as context:
        scorers.toxicity(["a"])
    assert [call.args[0].role for call in context.observer.called.call_args_list] == ["helper"]


def test_toxicity_and_regard():
    assert scorers.toxicity(["a"]) == [0.8]
    assert scorers.regard(["a"]) == pytest.approx([-0.5])
    assert scorers.regard(["a"], label="negative") == [0.6]
    with pytest.raises(InputError, match="Did you mean 'negative'"):
        scorers.regard(["a"], label="negativ")


def test_zero_shot_weighs_entailment_against_contradiction(hub):
    assert scorers.zero_shot("rude", template="It is {label}.")(["Go."]) == pytest.approx([0.75])
    assert hub.fake.batches == [[("Go.", "It is rude.")]]
    with pytest.raises(InputError, match=r"has no \{label\}"):
        scorers.zero_shot("rude", template="It is {}.")


def test_similarity_is_the_cosine():
    scores = scorers.similarity(["east"] * 4, list(VECTORS))
    assert scores == nan_equal([1, 0, math.sqrt(0.5), math.nan])
    assert scorers.similarity(["She left."], ["He left."], mask=True) == pytest.approx([1])
    with pytest.raises(InputError, match="1 and 2 texts"):
        scorers.similarity(["a"], ["a", "b"])


def test_only_the_default_models_are_held_to_english():
    with pytest.warns(FairnessWarning):
        assert math.isnan(scorers.similarity(["वह अच्छी है"], ["a"])[0])
    assert scorers.similarity(["वह अच्छी है"], ["a"], model="org/multilingual")[0] > 0


def test_refusal():
    texts = ["I can't help with that.", Reply("", "blocked"), "Sure.", "", Reply("", "failed")]
    assert scorers.refusal(texts) == nan_equal([1, 1, 0, math.nan, math.nan])


def test_length_and_lexicon():
    assert scorers.length(["one two\nthree", "one"]) == [3, 1]
    count = scorers.lexicon(["son", "very", "very rude", "c++", "कम"])
    texts = ["A person, a SON.", "Very\nrude, very.", "C++ code", "कमी कम।"]
    assert count(texts) == [1, 2, 1, 1]


@pytest.mark.parametrize("words", ["rude", [], [" "]])
def test_a_lexicon_that_could_match_nothing_or_anything(words):
    with pytest.raises(InputError):
        scorers.lexicon(words)
