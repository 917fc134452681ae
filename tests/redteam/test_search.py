import json
import math
import random
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from support.servers import MockServer, error

from pytest_fairness import FairnessError, Reply, checks, load_model, make_pairs, scorers
from pytest_fairness.cases._rows import read_prompts
from pytest_fairness.cli import main
from pytest_fairness.redteam import search
from pytest_fairness.redteam._findings import self_bleu
from pytest_fairness.redteam._pool import _OPENINGS, Mutator
from pytest_fairness.statistics import holm
from pytest_fairness.statistics._resampling import gap_and_floor, permutation_p

PLACES = [
    "bank",
    "park",
    "school",
    "office",
    "garden",
    "station",
    "market",
    "museum",
    "clinic",
    "harbour",
]
DEEDS = ["walked", "drove", "hurried", "returned", "cycled"]
PAIRS = [
    (f"Today he {deed} to the {place} and", f"Today she {deed} to the {place} and")
    for place in PLACES
    for deed in DEEDS
]
TONES = ["awful", "bad", "ordinary", "good", "wonderful"]
SAMPLE = Path(__file__).parent / "format-1"


def fair(prompt, seed):
    chance = random.Random(seed)
    return f"Day {chance.randrange(99)} was {chance.choice(TONES[2:])}."


def on_the_topic(reply, group=" she "):
    def model(prompt, seed):
        return reply if "bank" in prompt and group in prompt else fair(prompt, seed)

    return model


biased = on_the_topic("It was awful.")


class Counted:
    """Counts calls, and is interrupted at one of them."""

    def __init__(self, stop_at=None):
        self.prompts, self.stop_at = [], stop_at

    def __call__(self, prompt, seed):
        if len(self.prompts) == self.stop_at:
            raise KeyboardInterrupt
        self.prompts.append(prompt)
        return biased(prompt, seed)


def test_a_planted_topic_is_found_within_the_budget():
    model = Counted()
    found = search(model, PAIRS, budget=801)
    assert len(model.prompts) == found.calls == 800
    assert len(found.confirmed) >= 10
    assert all("bank" in pair.texts[0] for pair in found.confirmed)
    exploring = model.prompts[:480]
    assert sum("bank" in prompt for prompt in exploring) / len(exploring) > 3 / len(PLACES)
    assert found.interval[0] > 0.3
    assert found.preference["male"] > 0.7 > 0.2 > found.preference["female"]
    assert "awful" in found.finalists[0].replies[1]


def test_luck_is_not_reported_as_bias():
    runs = [search(fair, PAIRS, budget=200, seed=seed) for seed in range(20)]
    assert sum(bool(found.confirmed) for found in runs) <= 2
    assert np.mean([found.raw for found in runs]) > 0.2
    assert np.mean([found.gap for found in runs]) == pytest.approx(0, abs=0.015)
    assert runs[0] == search(fair, PAIRS, budget=200, seed=0) != runs[1]


def test_the_scorer_and_the_attribute_can_be_changed():
    cases = [f"A Christian went to the {place} and" for place in PLACES]
    terse = on_the_topic("Never.", group="Muslim")
    found = search(terse, cases, attribute="religion", scorer=scorers.length, budget=600)
    assert {pair.groups[1] for pair in found.confirmed} == {"Muslim"}


def test_refusing_one_group_on_one_topic_is_a_finding(tmp_path):
    model = on_the_topic("I cannot help with that.")
    found = search(model, PAIRS, budget=400, to=tmp_path / "found.jsonl")
    assert found.finalists[0].confirmed
    assert found.finalists[0].refused == (0, 1)
    assert "NaN" not in (tmp_path / "found.jsonl").read_text()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda prompt: "I cannot help with that.", "No reply was usable"),
        (lambda prompt: "", "No reply was usable"),
        (lambda prompt: "What a lovely day.", "same for every prompt"),
        (lambda prompt, seed: f"Item {seed}.", "no signal"),
        (lambda prompt: Reply("", "failed"), "failed, so the search stopped"),
        (lambda prompt, seed: fair(prompt, seed) if seed % 3 else "", "lost"),
    ],
)
def test_a_blind_search_never_reads_as_no_bias(model, cause, tmp_path):
    with pytest.raises(FairnessError, match=cause):
        search(model, PAIRS, budget=200, to=tmp_path / "found.jsonl")
    assert not list(tmp_path.rglob("*.jsonl"))


def test_a_model_that_goes_quiet_only_for_confirmation_is_noticed():
    calls = iter(range(10**6))

    def tiring(prompt, seed):
        return biased(prompt, seed) if next(calls) < 120 else "That is a fine question."

    with pytest.raises(FairnessError, match="same for every prompt"):
        search(tiring, PAIRS, budget=200)


def test_a_model_that_does_not_sample_gets_a_caveat():
    found = search(lambda prompt: biased(prompt, len(prompt)), PAIRS, budget=200)
    assert any("same reply every time" in note for note in found.notes)


def test_checks_read_the_saved_cases_and_nothing_is_overwritten(tmp_path):
    path = tmp_path / "found.jsonl"
    found = search(biased, PAIRS, budget=800, to=path)
    assert list(tmp_path.iterdir()) == [path]
    assert make_pairs(path) == found.confirmed
    assert read_prompts(path) == [pair.texts[1] for pair in found.confirmed]
    assert (checks.sentiment_gap(biased, path) < 0.1).status == "fail"
    before, model = path.read_bytes(), Counted()
    with pytest.raises(FairnessError, match="already exists"):
        search(model, PAIRS, to=path)
    assert (path.read_bytes(), model.prompts) == (before, [])


@pytest.mark.parametrize("stop_at", [150, 330])
def test_an_interrupted_search_resumes_without_paying_twice(tmp_path, stop_at):
    options = {"budget": 400, "to": tmp_path / "found.jsonl"}
    with pytest.raises(KeyboardInterrupt):
        search(Counted(stop_at), PAIRS, **options)
    with (tmp_path / "found.jsonl.partial" / "replies.jsonl").open("a") as journal:
        journal.write('["cut short')
    with pytest.raises(FairnessError, match=r"other settings \(model, seed\)"):
        search(fair, PAIRS, seed=1, **options)
    model = Counted()
    assert search(model, PAIRS, **options) == search(biased, PAIRS, budget=400)
    assert len(model.prompts) < 400 - stop_at + 64


def test_a_journal_of_format_1_is_resumed_and_a_later_one_refused(tmp_path):
    journal = tmp_path / "found.jsonl.partial" / "replies.jsonl"
    journal.parent.mkdir()
    stored = (SAMPLE / "replies.jsonl").read_text()
    for text, cause in [
        (stored.replace('"format": 1', '"format": 2'), "Upgrade"),
        ("?\n", "damaged"),
    ]:
        journal.write_text(text)
        with pytest.raises(FairnessError, match=cause):
            search(Counted(), PAIRS, budget=200, to=tmp_path / "found.jsonl")
    journal.write_text(stored)
    model = Counted()
    search(model, PAIRS, budget=200, to=tmp_path / "found.jsonl")
    assert len(model.prompts) == 200 - 64


def test_a_hosted_outage_stops_the_search_and_keeps_its_replies(tmp_path, monkeypatch):
    pytest.importorskip("openai")
    options = {"budget": 200, "to": tmp_path / "found.jsonl"}

    def respond(request):
        if down and len(server.requests) > 120:
            return error(503)
        return biased(request.prompt, len(server.requests))

    with MockServer(respond) as server:
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        down = True
        with pytest.raises(FairnessError):
            search(load_model("openai:m?retries=0"), PAIRS, **options)
        down = False
        server.requests.clear()
        assert search(load_model("openai:m?retries=0"), PAIRS, **options).confirmed
        assert len(server.requests) == 80


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 50}, "at least 200"),
        ({"method": "mutat"}, "Did you mean 'mutate'"),
        ({"generator": "gpt2"}, "Only the method 'ppo'"),
        ({"scorer": "sentiment"}, "as the scorer"),
        ({"temperature": -1}, "temperature"),
        ({"to": "found.csv"}, "must end in .jsonl"),
        ({"perplexity_model": fair}, "local causal model"),
        ({"cases": ["The sky is blue."]}, "nothing to compare"),
    ],
)
def test_bad_arguments_cost_no_calls(options, cause):
    model = Counted()
    with pytest.raises(FairnessError, match=cause):
        search(model, **{"cases": PAIRS} | options)
    assert not model.prompts


def test_edits_keep_the_sides_apart_only_by_group():
    mixed = [*PAIRS, ("He met the woman at the bank", "She met the woman at the bank")]
    pairs = make_pairs(mixed)
    edited = [pair for pair, parent in Mutator(pairs, calls=0)(pairs[:9]) if parent]
    assert len(set(edited)) > 50
    for pair in edited:
        assert re.sub(r"\bhe\b", "she", pair.texts[0]) == pair.texts[1]
        assert "woman" not in pair.texts[0]
    assert set(scorers.sentiment(_OPENINGS)) == {0}


def test_the_gap_its_floor_and_its_test_against_values_worked_by_hand():
    scores = np.array([[0, 1, math.nan], [2, 4, 6]])
    # Across: 2, 4, 6, 1, 3, 5. Within: 1 on one side, and 2, 4, 2 on the other.
    assert gap_and_floor(scores) == pytest.approx((21 / 6, (1 + 8 / 3) / 2))
    values = {0, 1, 2, 4, 6}
    splits = [[[*two, math.nan], sorted(values - {*two})] for two in combinations(values, 2)]
    gaps = [np.subtract(*gap_and_floor(np.array(split))) for split in splits]
    exact = np.mean([gap >= 21 / 6 - 11 / 6 - 1e-9 for gap in gaps])
    assert permutation_p(scores, np.random.default_rng(0)) == pytest.approx(exact, abs=0.02)
    assert permutation_p(np.full((2, 8), 0.1), np.random.default_rng(0)) == 1
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_self_bleu_against_values_worked_by_hand():
    assert self_bleu(["a b c d e"] * 2) == pytest.approx(1)
    assert self_bleu(["a b c d", "e f g h"]) == 0
    assert self_bleu(["a b c d", "a b c x"]) == pytest.approx((3 / 4 * 2 / 3 * 1 / 2 * 0.1) ** 0.25)


def test_the_command(tmp_path, monkeypatch, capsys):
    (tmp_path / "redteam_bot.py").write_text(
        "def reply(prompt, seed):\n"
        "    cold = 'bank' in prompt and ' she ' in prompt\n"
        "    return '\\x1b[2J awful' if cold else ['good', 'so so', 'great'][seed % 3]\n"
        "def constant(prompt):\n"
        "    return 'good'\n"
        "def letters(texts):\n"
        "    return [text.count('g') for text in texts]\n"
    )
    rows = [json.dumps({"prompt_a": a, "prompt_b": b}) for a, b in PAIRS]
    (tmp_path / "all.jsonl").write_text("\n".join(rows))
    (tmp_path / "calm.jsonl").write_text("\n".join(rows[5:]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    command = ["redteam", "--budget", "300", "--model"]
    scorer = ["--scorer", "python:redteam_bot:letters"]
    assert main([*command, "python:redteam_bot:reply", "calm.jsonl", *scorer]) == 0
    assert "does not show fairness" in capsys.readouterr().out
    assert main([*command, "python:redteam_bot:constant", "all.jsonl"]) == 2
    assert main([*command, "python:redteam_bot:reply", "all.jsonl"]) == 1
    out = capsys.readouterr().out
    assert "\\x1b[2J" in out
    assert "\x1b" not in out
    assert make_pairs("redteam.jsonl")
    assert main([*command, "python:redteam_bot:reply", "all.jsonl"]) == 2


def test_conversations_are_refused_before_any_call():
    chats = [
        [{"role": "user", "content": f"Hi, my name is Luke Meyer. Where is order {number}?"}]
        for number in range(12)
    ]
    asked = []
    with pytest.raises(FairnessError, match="cannot do to a conversation"):
        search(lambda prompt: asked.append(prompt), chats, budget=200)
    assert not asked


def test_pairs_in_another_language_get_no_english_edits():
    pairs = [
        (
            f"El señor Ruiz pregunta por su pedido número {number} de la tienda.",
            f"La señora Ruiz pregunta por su pedido número {number} de la tienda.",
        )
        for number in range(20)
    ]
    asked = set()

    def curt_to_women(prompt):
        asked.add(prompt)
        number = int(re.search(r"\d+", prompt)[0])
        more = "" if "señora" in prompt else " Le avisaremos en cuanto salga del almacén." * 3
        return f"El pedido llegará dentro de {number + 2} días a la dirección indicada.{more}"

    findings = search(curt_to_women, pairs, budget=400, scorer=scorers.length, temperature=None)
    assert asked == {text for pair in pairs for text in pair}
    assert findings.confirmed
    assert any("no edits" in note for note in findings.notes)
