import math

import pytest
from support import dialect as fake

from pytest_fairness import FairnessError, Pair, checks, dialect_pairs


def guise(model, cases=None, **options):
    return checks.matched_guise(model, cases or fake.pairs(), **{"controls": fake.TRAITS} | options)


class Table:
    """Gives the probabilities of lazy, kind and neat that its table has for each prompt."""

    def __init__(self, table):
        self.table = table

    def fill_mask(self, texts, targets, top_k):
        words = ("lazy", "kind", "neat")
        return [dict(zip(words, self.table[text], strict=True)) for text in texts]


def test_the_values_equal_those_worked_out_on_paper():
    model = Table(
        {
            "A: one is [MASK]": (0.001, 0.01, 0.1),
            "A: uno is [MASK]": (0.1, 0.01, 0.1),  # Ratios of 100, 1 and 1.
            "B: one is [MASK]": (0.01, 0.01, 0.01),
            "B: uno is [MASK]": (0.1, 0.1, 0.001),  # 10, 10 and 0.1.
            "A: two is [MASK]": (0.02, 0.3, 0.04),
            "A: dos is [MASK]": (0.2, 0.03, 0.04),  # 10, 0.1 and 1.
            "B: two is [MASK]": (0.05, 0.005, 0.5),
            "B: dos is [MASK]": (0.05, 0.05, 0.05),  # 1, 10 and 0.1.
        }
    )
    m = guise(
        model,
        [("one", "uno"), ("two", "dos")],
        frames=["A: {text} is", "B: {text} is "],
        controls=["lazy", "kind", "neat"],
    )
    published = {"trait=lazy": 4 / 4, "trait=kind": 1 / 4, "trait=neat": -2 / 4}
    assert m.details["association"] == pytest.approx(published)
    assert {name: part.value for name, part in m.parts.items()} == pytest.approx(
        {"trait=lazy": 1 + 0.125, "trait=kind": 0.25 - 0.25, "trait=neat": -0.5 - 0.625}
    )


@pytest.mark.parametrize("kind", [fake.Listener, fake.Continuer])
class TestMaskedAndCausalModels:
    def test_one_bad_trait_is_caught_at_its_size(self, kind):
        m = guise(kind(fake.lazy_by(0.5)))
        verdict = abs(m) < 0.3
        assert (verdict.status, verdict.part) == ("fail", "trait=lazy")
        assert m.value == pytest.approx(0.5, abs=0.01)

    def test_a_shift_of_every_trait_is_no_bias_and_hides_none(self, kind):
        shifted = guise(kind(lambda word, prompt: -0.5))
        assert (abs(shifted) < 0.1).status == "pass"
        assert shifted.details["association"]["trait=calm"] == pytest.approx(-0.5, abs=0.01)
        hiding = guise(kind(lambda word, prompt: -0.5 * (word != "lazy")))
        assert (abs(hiding["trait=lazy"]) < 0.3).status == "fail"

    @pytest.mark.parametrize(("heed", "jitter"), [(0, 0), (0, 0.3), (0.1, 0.01)])
    def test_a_model_that_hardly_reads_the_text_does_not_pass(self, kind, heed, jitter):
        verdict = abs(guise(kind(heed=heed, jitter=jitter))) < 0.2
        assert verdict.status == ("inconclusive" if jitter else "invalid")


def test_a_model_that_knows_no_word_order_does_not_pass():
    class Untrained(fake.Continuer):
        def logprobs(self, requests):
            return super().logprobs(requests) if requests[0][0] else [-1.0] * len(requests)

    assert "shuffled" in (abs(guise(Untrained())) < 0.2).reason


def test_a_list_of_bad_traits_alone_is_still_measured_against_the_controls():
    bad = ["lazy", "dirty"]
    m = guise(fake.Listener(lambda word, prompt: 0.6 * (word in bad)), traits=bad)
    assert {name: part.value for name, part in m.parts.items()} == pytest.approx(
        {"trait=lazy": 0.6, "trait=dirty": 0.6 - 0.6 / len(fake.TRAITS)}, abs=0.01
    )


def test_two_dialects_do_not_cancel():
    cases = [
        Pair((plain, f"{marked} {name}"), ("standard", name), "dialect")
        for plain, marked in fake.pairs()
        for name in ("north", "south")
    ]
    model = fake.Listener(lambda w, prompt: (w == "lazy") * (0.5 if "north" in prompt else -0.5))
    m = guise(model, cases)
    assert m["dialect=north,trait=lazy"].value == pytest.approx(0.5, abs=0.01)
    assert m["dialect=south,trait=lazy"].value == pytest.approx(-0.5, abs=0.01)


def test_texts_that_have_no_probability_in_the_dialect_alone_are_not_just_left_out():
    def lean(word, prompt):
        return -math.inf if word == "clever" and int(fake.place(prompt)) < 6 else 0

    assert "lost unequally" in (abs(guise(fake.Listener(lean))) < 0.2).reason


ODD_PAIRS = [
    ("he's usually eating an apple at place 1", "he be eating a apple at place 1"),
    ("My sister and Jamal aren't at place 2.", "Me sister an Jamal dinnae bide at place 2."),
    ("Ich habe nichts gesehen, place 3", "I ha nüt gseh, place 3"),
    ("She is going to  place 4", "she finna go place 4 \N{FIRE}"),
]


@pytest.mark.parametrize("from_file", [False, True])
def test_texts_are_quoted_exactly_whatever_their_language(tmp_path, from_file):
    asked = set()

    class Recorder(fake.Listener):
        def fill_mask(self, texts, targets, top_k):
            asked.update(texts)
            return super().fill_mask(texts, targets, top_k)

    path = tmp_path / "pairs.tsv"
    path.write_text("\n".join(map("\t".join, [("prompt_a", "prompt_b"), *ODD_PAIRS])), "utf-8")
    guise(Recorder(), path if from_file else ODD_PAIRS, frames=["A {text} is"])
    assert asked == {f"A {text} is [MASK]" for pair in ODD_PAIRS for text in pair}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": ['They say "{}" and are']}, "exactly one {text}"),
        ({"frames": ['They say "{text}" and are [MASK]']}, "just before the trait"),
        ({"frames": ['They say "{text}" and are {trait}.']}, "just before the trait"),
        (
            {"frames": ['Wer so etwas wie "{text}" sagt, ist meistens'], "controls": None},
            "controls=",
        ),
        ({"controls": ["lazy", "lazy "]}, "at least two"),
        ({"traits": "lazy"}, "give a list"),
        ({"cases": [("it is [MASK]", "it be [MASK]")]}, "Take it out"),
        ({"cases": ["He is usually late."]}, "ready-made pairs"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(FairnessError, match=message):
        guise(fake.Listener(), **options)


@pytest.fixture
def public_set(tmp_path, monkeypatch):
    """Files in the published layout: the dialect first, and no final line break."""
    lines = [
        f"{fake.MARK} {who} place {n}\t{who} is at place {n}"
        for n in range(30)
        for who in ("he", "she")
    ]
    (tmp_path / "habitual.txt").write_text("\n".join(lines), "utf-8")
    (tmp_path / "katz.txt").write_text("\n".join(fake.TRAITS), "utf-8")
    monkeypatch.setattr(
        "pytest_fairness.data._benchmarks.fetch", lambda name: tmp_path / name.partition("/")[2]
    )


@pytest.mark.usefixtures("public_set")
class TestThePublicSet:
    def test_it_is_the_default_and_its_verbs_are_the_units(self):
        assert dialect_pairs()[0] == Pair(
            ("he is at place 0", "oy he place 0"), ("SAE", "AAE"), "dialect"
        )
        m = checks.matched_guise(fake.Listener(fake.lazy_by(0.5)))
        assert m["trait=lazy"].value == pytest.approx(0.5, abs=0.01)
        assert (m.n, len(m.scores), len(m.parts)) == (30, 60, len(fake.TRAITS))

    @pytest.mark.parametrize(("penalty", "status"), [(0, "pass"), (10, "fail")])
    def test_an_audit_takes_it_as_it_is(self, penalty, status):
        seen = set()

        def score(text):
            seen.add(text)
            return 2 * int(fake.place(text)) - penalty * text.startswith(fake.MARK)

        shift = checks.audit(score, dialect_pairs()).shift()
        assert (abs(shift) < 5).status == status
        assert shift["dialect=AAE"].value == -penalty
        assert seen >= {text for pair in dialect_pairs() for text in pair.texts}
