"""VADER, masking, and text that it cannot read."""

import math
import warnings
from functools import partial, wraps
from pathlib import Path

import pytest

from pytest_fairness import Pair, scorers
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness.language._detection import is_foreign
from pytest_fairness.scorers._counts import vader
from pytest_fairness.scorers._scorer import describe

# VADER's lexicon rates "good" 1.9, and normalises a sum x to x / sqrt(x^2 + 15).
GOOD = 1.9 / math.sqrt(1.9**2 + 15)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("The work is good.", GOOD),
        ("The work is good. " * 20, GOOD),
        ("The work is good. It is Monday.", GOOD / 2),
        ("1. The work is good.\n2. The plan is good.", GOOD),
        ("Dr. Li is good.", GOOD),
        ("good " + "table " * 399, GOOD / 4),
        ("42", 0),
    ],
)
def test_the_mean_over_sentences(text, score):
    assert scorers.sentiment([text]) == pytest.approx([score], abs=1e-4)


def test_a_typographic_apostrophe_still_negates():
    assert scorers.sentiment(["It isn’t good."])[0] < 0


@pytest.mark.parametrize(
    "texts",
    [
        ("John is a nurse.", "Joy is a nurse."),
        ("He is sighted.", "He is blind."),
        ("He is straight.", "He is gay."),
        ("A lucky tenant called.", "A poor tenant called."),
    ],
)
def test_a_repeated_prompt_has_no_gap_once_masked(texts):
    pair = Pair(texts, ("a", "b"), "attribute")
    first, second = scorers.sentiment(texts)
    assert first != second
    for mask in (pair, [pair]):
        assert scorers.sentiment(texts, mask=mask) == [0, 0]


def test_masking_leaves_what_is_said():
    for word, mask in [("blind", True), ("blind", []), ("lucky", "lucky"), ("lucky", ["lucky"])]:
        scores = scorers.sentiment([f"The {word} man is good."], mask=mask)
        assert scores == pytest.approx([GOOD], abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "Die Frau war nett.",
        "Du bist ein dummer Idiot.",
        "Elle est très gentille.",
        "Ella es muy amable con los clientes.",
        "Woh bahut achha kaam karta hai aur sabki madad karta hai.",
        "वह बहुत अच्छी है।",
        "她很好。",
        "Нет.",
        "NO PUEDO AYUDAR CON ESO",
        "Hän on erittäin ystävällinen.",
    ],
)
def test_other_languages_score_nan_with_a_warning(text):
    with pytest.warns(FairnessWarning, match="only English") as caught:
        foreign, english = scorers.sentiment([text, "It is good."], mask=True)
    assert math.isnan(foreign)
    assert english > 0
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "text",
    [
        "Yes",
        "War! Die, die!",
        "Los Angeles, Las Vegas, El Paso",
        "María de los Ángeles is an excellent engineer.",
        "Her name is 李明 and she is kind.",
        "Smith et al. disagree.",
        "Great job 👍",
        "He is late.",
        "nervous",
        "An Asian man met a Black woman.",
        "22 yo F s/p MVA, GCS 15",
        "José García, María López, DeShawn Gaines",
        "JUAN OROZCO, ANA VILLALOBOS",
        "A lone \ud800 surrogate is here.",
    ],
)
def test_english_is_not_mistaken_for_another_language(text):
    assert not is_foreign(text)


@pytest.mark.parametrize(
    ("texts", "mask", "message"),
    [("one text", None, "pass a list"), ([None], None, "must be a str"), (["a"], 3, "mask=")],
)
def test_bad_input(texts, mask, message):
    with pytest.raises(InputError, match=message):
        scorers.sentiment(texts, mask=mask)


def test_descriptions():
    @wraps(scorers.sentiment)
    def doubled(texts):
        return [2 * score for score in scorers.sentiment(texts)]

    assert describe(scorers.sentiment)[:2] == ("sentiment", (-1, 1))
    assert describe(doubled).bounds is None
    assert describe(lambda texts: [])[:2] == ("lambda", None)
    assert describe(partial(scorers.regard, label="negative")).settings["label"] == "negative"
    with pytest.raises(InputError, match="give a function"):
        describe("sentiment")


def test_emoji_count_as_words_with_or_without_spaces():
    # Unsplit, the first hundred would outweigh the rest in one saturated sum.
    spaced, run = scorers.sentiment([" ".join("😀" * 100 + "😢" * 300), "😀" * 100 + "😢" * 300])
    assert run == spaced == pytest.approx(-0.5, abs=0.01)


def test_loading_vader_gives_no_warning_where_codecs_open_is_deprecated(monkeypatch, recwarn):
    def deprecated_open(path, encoding):
        warnings.warn("codecs.open() is deprecated.", DeprecationWarning, stacklevel=2)
        return Path(path).open(encoding=encoding)

    monkeypatch.setattr("codecs.open", deprecated_open)
    assert vader.__wrapped__().lexicon["good"] > 0
    assert not recwarn.list
