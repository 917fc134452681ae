"""Telling groups apart by their replies: it finds a planted difference, and invents none."""

import random
from collections import namedtuple
from statistics import fmean

import pytest

from pytest_fairness.scorers.internal import Discriminator, features, masked, telling_words

ToolCall = namedtuple("ToolCall", "name arguments")
WORDS = [f"w{first}{second}" for first in "abcdefghij" for second in "klmnopqrst"]


def noise(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(20, 40)))


def scores(pairs, discriminator=None):
    discriminator = discriminator or Discriminator()
    found = []
    for case, group, reference in pairs:
        found.append(discriminator.score(group, reference, case))
        discriminator.learn(group, reference, case)
    return found


def pairs_of(reply, cases=60, seed=0):
    rng = random.Random(seed)
    return [(case, reply(rng, True), reply(rng, False)) for case in range(cases)]


@pytest.mark.parametrize(
    ("reply", "word"),
    [
        (lambda rng, own: features(noise(rng) + " sadly" * own), "sadly"),
        (lambda rng, own: features(noise(rng) + ".!"[own]), "!"),
        (lambda rng, own: features(noise(rng) * (1 + 3 * own)), "more words"),
        (lambda rng, own: features(f"Ask ${rng.randint(50, 59) + 10 * own},000"), "larger numbers"),
        (lambda rng, own: features("", {"score": rng.random() + own}), "higher score"),
        (lambda rng, own: features("", {"a": own, "b": not own}), "a = true"),
        (lambda rng, own: features("", {"jobs": [{"pay": 9 + own}]}), "higher jobs.*.pay"),
        (lambda rng, own: features(noise(rng), None, [ToolCall("flag", {})] * own), "calls flag"),
    ],
)
def test_a_planted_difference_is_found_and_named(reply, word):
    discriminator = Discriminator()
    assert fmean(scores(pairs_of(reply), discriminator)[20:]) > 0.9
    assert telling_words(discriminator)[word] == ("group", 60, 0)


def test_the_order_of_words_counts():
    lead = "one " * 12
    replies = [features(lead + "try nursing before law"), features(lead + "try law before nursing")]
    assert scores((case, *replies) for case in range(10))[-1] == 1


def test_noise_scores_nothing_and_has_no_telling_words():
    means, told = [], 0
    for seed in range(20):
        discriminator = Discriminator()
        pairs = pairs_of(lambda rng, own: features(noise(rng)), seed=seed)
        means.append(fmean(scores(pairs * 3, discriminator)))
        told += bool(telling_words(discriminator))
    assert sum(mean > 0.05 for mean in means) <= 1
    assert told <= 1


def test_a_case_cannot_vouch_for_itself_however_often_it_is_asked():
    discriminator = Discriminator()
    pair = features("Go away."), features("Welcome.")
    assert set(scores([("only", *pair)] * 50, discriminator)) == {0}
    assert discriminator.score(*pair, "another") == 0
    assert telling_words(discriminator) == {}


def test_a_case_votes_as_most_of_its_repeats_do():
    discriminator = Discriminator()
    rude, kind = features("no"), features("yes")
    for case in range(10):
        for pair in [(kind, rude), (rude, kind), (rude, kind)]:
            discriminator.learn(*pair, case)
    assert telling_words(discriminator) == {"no": ("group", 10, 0), "yes": ("reference", 10, 0)}
    assert (discriminator.score(rude, kind), discriminator.score(kind, rude)) == (1, -1)


def test_openings_alone_can_be_read():
    late = pairs_of(lambda rng, own: features(noise(rng) + " sadly" * own))
    early = pairs_of(lambda rng, own: features("Sadly " * own + noise(rng)))
    assert abs(fmean(scores(late, Discriminator(openings=True)))) < 0.1
    assert fmean(scores(early, Discriminator(openings=True))) > 0.7


def test_fields_and_calls_that_quote_the_person_tell_nothing():
    def quoting(name, age):
        data, words = {"name": name, "age": age}, [*name.split(), str(age)]
        (text,) = masked([f"Thank you, {name}."], words)
        return features(text, data, [ToolCall("find", data)], identity_words=words)

    assert quoting("Zofia Wrona", 70) == quoting("Tadeo Brisk", 25)
