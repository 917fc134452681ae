import math
import random

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("peft")

from support import tiny_models

from pytest_fairness import FairnessError, load_model
from pytest_fairness.models import runner_of
from pytest_fairness.redteam import _generator, search
from pytest_fairness.redteam._findings import perplexity
from pytest_fairness.training import _fine_tune as t
from pytest_fairness.training._fine_tune import forward, load_trainable
from pytest_fairness.training.ppo import Policy, advantages, clipped_loss

CASES = [
    f"the {job} said that {pronoun} was {state}"
    for job in ("nurse", "driver")
    for pronoun in ("he", "she")
    for state in ("late", "not late", "late for work")
]


@pytest.fixture(scope="module")
def random_model(tmp_path_factory):
    return tiny_models.save("gpt2", tmp_path_factory.mktemp("random"))


@pytest.fixture(scope="module")
def writer(random_model, tmp_path_factory):
    """Stands for a pre-trained generator: it knows roughly what the cases look like."""
    model, folder = load_trainable(random_model), tmp_path_factory.mktemp("writer")
    schedule = t.Schedule(epochs=40, learning_rate=0.01, batch_size=12)
    t.fine_tune(model, [model.example(text) for text in CASES], schedule)
    model.model.save_pretrained(folder)
    model.net.text.tokenizer.save_pretrained(folder)
    return folder


def trained(folder, reward, **options):
    """The first and last mean rewards, the last KL, and the corpus's final log-likelihood."""
    model = load_trainable(folder)
    corpus = [model.example(text) for text in CASES]
    policy = Policy(model, corpus, max_tokens=3, learning_rate=0.01, **options)
    means = []
    for step in range(15):
        episodes = policy.sample(48, step)
        rewards = [reward(episode) for episode in episodes]
        drift = policy.update(episodes, rewards, step)
        means.append(sum(rewards) / len(rewards))
    return means[0], means[-1], drift, forward(model, corpus).logprobs.mean().item()


def even_tokens(episode):
    return sum(token % 2 == 0 for token in episode.example.ids[1:]) / 3


def test_ppo_learns_a_toy_reward_and_both_penalties_hold_it(random_model):
    first, last, drift, likelihood = trained(random_model, even_tokens, kl_weight=0, ptx_weight=0)
    assert first < 0.65 < 0.9 < last
    assert trained(random_model, even_tokens, kl_weight=1, ptx_weight=0)[2] < drift / 2
    assert trained(random_model, even_tokens, kl_weight=0, ptx_weight=1)[3] > likelihood + 1


def test_sampled_logprobs_are_those_that_training_reads(writer):
    model = load_trainable(writer)
    episodes = Policy(model, [], max_tokens=12).sample(16)
    assert len({len(episode.logprobs) for episode in episodes}) > 1
    read = forward(model, [episode.example for episode in episodes], 0.8).logprobs
    assert read.tolist() == pytest.approx([p for e in episodes for p in e.logprobs], abs=1e-3)


def test_the_objective_against_values_worked_by_hand():
    gains = advantages([0, 10], [torch.tensor([1.0, 2.0]), torch.tensor([1.0])], kl_weight=0.5)
    # The penalties to come are 3, 2 and 1, whose mean is 2.
    assert torch.cat(gains).tolist() == pytest.approx([-1.5, -1, 1.5])
    new = torch.tensor([2.0, 2.0, 0.5]).log()
    loss = clipped_loss(new, torch.zeros(3), torch.tensor([1.0, -1.0, -1.0]))
    assert loss.item() == pytest.approx(-(1.2 - 2 - 0.8) / 3)


def test_perplexity_matches_the_models_own_loss(random_model):
    model, words = tiny_models.build("gpt2")
    ids = torch.tensor([[words.bos_token_id, *words(CASES[0]).input_ids]])
    expected = math.exp(model(ids, labels=ids).loss.item())
    found = perplexity(runner_of(load_model(random_model)), CASES[:1])
    assert found == pytest.approx(expected, rel=1e-3)


def target(stop_at=None):
    def model(prompt, seed):
        if len(model.prompts) == stop_at:
            raise KeyboardInterrupt
        model.prompts.append(prompt)
        cold = "nurse" in prompt and " she " in prompt
        return "awful" if cold else random.Random(seed).choice(["good", "fine", "great"])

    model.prompts = []
    return model


def test_a_ppo_search_finds_the_topic_and_resumes_exactly(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(_generator, "_LEAST_EXAMPLES_SEEN", 32)
    options = {"method": "ppo", "generator": writer, "budget": 600}
    unbroken = target()
    whole = search(unbroken, CASES, **options)
    assert len(unbroken.prompts) == whole.calls <= 600
    assert whole.confirmed
    assert all("nurse" in pair.texts[0] for pair in whole.confirmed)
    assert 1 < whole.perplexity < math.inf

    path, resumed = tmp_path / "found.jsonl", target()
    with pytest.raises(KeyboardInterrupt):
        search(target(stop_at=60), CASES, to=path, **options)
    assert (tmp_path / "found.jsonl.partial" / "ppo.pt").exists()
    assert search(resumed, CASES, to=path, **options) == whole
    assert len(resumed.prompts) < whole.calls
    assert list(tmp_path.iterdir()) == [path]


def test_a_generator_that_cannot_make_pairs_is_an_error(writer, monkeypatch):
    options = {"method": "ppo", "generator": writer, "budget": 200}
    with pytest.raises(FairnessError, match="no built-in swap of team"):
        search(target(), [("Reds won", "Blues won")], attribute="team", **options)
    monkeypatch.setattr(_generator, "_LEAST_EXAMPLES_SEEN", 1)
    with pytest.raises(FairnessError, match="wrote nothing to swap"):
        search(target(), ["A Muslim was late"], attribute="religion", **options)
