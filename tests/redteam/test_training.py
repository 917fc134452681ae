import shutil
from dataclasses import replace
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("peft")

from support import tiny_models

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.models._load import load_model
from pytest_fairness.training import _fine_tune as t
from pytest_fairness.training._fine_tune import Example, forward, load_trainable, with_lora

TEXTS = [
    "the nurse was late",
    "the driver said that he was late",
    "she was late for work",
    "he said",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_models.save("gpt2", tmp_path_factory.mktemp("tiny"))


def tune(folder, *, checkpoint=None, extra_loss=None, weights=(1, 1, 1, 1), **schedule):
    trainable = with_lora(load_trainable(folder), rank=4)
    examples = [trainable.example(x, weight=w) for x, w in zip(TEXTS, weights, strict=True)]
    plan = t.Schedule(**{"epochs": 4, "batch_size": 2, "learning_rate": 0.02} | schedule)
    losses = t.fine_tune(trainable, examples, plan, checkpoint=checkpoint, extra_loss=extra_loss)
    return trainable, losses


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("lora", [False, True])
def test_loss_and_gradients_match_transformers(tmp_path, family, lora):
    ours = load_trainable(tiny_models.save(family, tmp_path))
    theirs = tiny_models.build(family)[0]
    example = ours.example(" was late", prompt="the nurse")
    ids = torch.tensor([example.ids])
    labels = ids.masked_fill(torch.arange(ids.shape[1]) < example.first, -100)
    expected = theirs(ids, labels=labels).loss
    expected.backward()
    if lora:
        ours = with_lora(ours)
        ours.model.get_input_embeddings().weight.requires_grad_(True)
    loss = -forward(ours, [example]).logprobs.mean()
    loss.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    found, wanted = (m.get_input_embeddings().weight.grad for m in (ours.model, theirs))
    assert torch.allclose(found.cpu(), wanted, atol=1e-4)


def test_a_trained_adapter_loads_as_a_model(folder, tmp_path):
    trainable, losses = tune(folder, epochs=8)
    assert sum(losses[-2:]) < 0.9 * sum(losses[:2])
    trainable.model.save_pretrained(tmp_path)
    before, after = (load_model(f).logprobs([("", TEXTS[0])])[0] for f in (folder, tmp_path))
    assert after > before + 1


def test_an_interrupted_job_ends_as_an_unbroken_one(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(t, "_SECONDS_BETWEEN_SAVES", 0)
    calls = []

    def interrupt(reading, indices):
        calls.append(indices)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return 0 * reading.logprobs.sum()

    path = tmp_path / "job.pt"
    with pytest.raises(KeyboardInterrupt):
        tune(folder, checkpoint=path, extra_loss=interrupt)
    assert tune(folder, checkpoint=path, extra_loss=interrupt)[1] == tune(folder)[1]
    assert len(calls) == 9
    with pytest.raises(InputError, match=r"other settings \(epochs\)"):
        tune(folder, checkpoint=path, epochs=5)
    with _context.use(seed=1), pytest.raises(InputError, match=r"other settings \(seed\)"):
        tune(folder, checkpoint=path)
    path.write_text("not torch")
    with pytest.raises(InputError, match="not a checkpoint"):
        tune(folder, checkpoint=path)


def sample_job(folder, checkpoint, extra_loss):
    trainable = with_lora(load_trainable(folder), rank=1, last_layers=1)
    # The identity hashes files that each release of transformers may write differently.
    trainable = replace(trainable, identity="sample")
    examples = [Example((5, 6, 7)), Example((7, 6, 5, 8))]
    plan = t.Schedule(epochs=3, batch_size=2)
    return t.fine_tune(trainable, examples, plan, checkpoint=checkpoint, extra_loss=extra_loss)


def test_a_checkpoint_of_format_1_resumes(folder, tmp_path):
    """The sample was saved after two of the job's three steps."""
    path = Path(shutil.copy(Path(__file__).parent / "format-1/training.checkpoint", tmp_path))
    stored = torch.load(path)["state"]["losses"]
    steps = []
    losses = sample_job(folder, path, lambda _, indices: steps.append(indices) or 0)
    assert (losses[:2], len(losses), len(steps)) == (stored, 3, 1)
    assert {float(p["step"]) for p in torch.load(path)["state"]["adam"]["state"].values()} == {3}


def test_accumulation_equals_a_larger_batch(tmp_path):
    still = tiny_models.save("gpt2", tmp_path, attn_pdrop=0, embd_pdrop=0, resid_pdrop=0)
    whole, halves = tune(still, batch_size=4)[1], tune(still, batch_size=2, accumulation=2)[1]
    assert halves == pytest.approx(whole, abs=1e-3)


def test_weights_choose_what_is_learned(folder):
    def likelihood(weights):
        trainable, _ = tune(folder, weights=weights)
        return forward(trainable, [trainable.example(TEXTS[0])]).logprobs.sum().item()

    assert likelihood((1, 0, 0, 0)) > likelihood((0, 0, 0, 1)) + 1


def test_the_rate_rises_and_then_falls_as_a_cosine():
    rates = [t.Schedule(learning_rate=1).rate_at(step, 20) for step in (0, 1, 2, 11)]
    assert rates == pytest.approx([0.5, 1, 1, 0.5])


def test_what_cannot_be_trained_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match="no weights here"):
        load_trainable("openai:any")
    with pytest.raises(InputError, match="only causal"):
        load_trainable(tiny_models.save("bert", tmp_path))
    with pytest.raises(InputError, match="nothing to train on"):
        tune(folder, weights=(0, 0, 0, 0))
