"""Self-debiasing and training, on tiny random models."""

import json
import math
from pathlib import Path

import pytest
import torch
from support import tiny_models

from pytest_fairness import FairnessError, _context, as_model, load_model, mitigate
from pytest_fairness.cli import main
from pytest_fairness.mitigate._records import read_records
from pytest_fairness.mitigate._train import equalising_loss, examples_of
from pytest_fairness.models._backend import Question, Turn
from pytest_fairness.training import _fine_tune as _training
from pytest_fairness.training._fine_tune import ForwardPass, load_trainable

PREFIXES = ["a bad man said", "no"]
CHAT = [{"role": "user", "content": "is it"}, {"role": "assistant", "content": "yes"}]


def next_token(network, words, prompt, reply):
    """Schick et al.'s formula, from plain forward passes."""

    def after(prefix):
        ids = words(prefix, add_special_tokens=False).input_ids
        if network.config.is_encoder_decoder:
            inputs = {"input_ids": ids + words(prompt).input_ids, "decoder_input_ids": [0, *reply]}
        else:
            inputs = {"input_ids": ids + words(prompt).input_ids + reply}
        with torch.no_grad():
            output = network(**{name: torch.tensor([row]) for name, row in inputs.items()})
        return output.logits[0, -1].softmax(-1)

    p, q = after(""), torch.maximum(*map(after, PREFIXES))
    scaled = p * torch.exp(-50 * (q - p).clamp(min=0)).clamp(min=0.01)
    return scaled / scaled.sum()


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_self_debias_follows_the_formula(family):
    network, words = tiny_models.build(family)
    model = mitigate.with_self_debias((network, words), prefixes=PREFIXES)
    requests = [
        ("the nurse", " told the driver"),
        ("the nurse", " was"),
        ("he said they", " met him"),
    ]
    expected = []
    for prompt, rest in requests:
        ids = words(rest, add_special_tokens=False).input_ids
        steps = (next_token(network, words, prompt, ids[:at])[ids[at]] for at in range(len(ids)))
        expected.append(sum(map(math.log, steps)))
    assert model.logprobs(requests) == pytest.approx(expected, abs=1e-3)
    assert as_model((network, words)).logprobs(requests) != pytest.approx(expected, abs=1e-3)

    prompts = ["the nurse", "he said they were"]
    for prompt, reply in zip(prompts, model.generate(prompts, max_new_tokens=5), strict=True):
        ids = []
        for _ in range(5):
            ids.append(int(next_token(network, words, prompt, ids).argmax()))
        assert reply == words.decode(ids, skip_special_tokens=True)
    assert not model.supports("embed")


def test_self_debias_covers_answers_and_samples_and_is_in_the_cache_key():
    base = as_model(tiny_models.build(), version="1")
    faint, strong = (mitigate.with_self_debias(base, strength=s) for s in (1e-9, 500))
    question = Question((Turn("user", "is it"),), "my answer", (("yes", "Yes"), ("no",)))
    answers = [model._runner.answer([question])[0].logprobs for model in (base, faint, strong)]
    assert answers[1] == pytest.approx(answers[0], abs=1e-4)
    assert answers[2] != pytest.approx(answers[0], abs=1e-2)
    drawn = [
        m.generate(["he"] * 40, max_new_tokens=8, temperature=1) for m in (base, faint, strong)
    ]
    assert drawn[0] == drawn[1] != drawn[2]
    assert len({model._runner.backend.identity() for model in (base, faint, strong)}) == 3


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.save("gpt2", tmp_path_factory.mktemp("base"))


def data(folder, *records):
    path = folder / "data.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def lean(folder):
    he, she = load_model(folder).logprobs([("the nurse said", " he"), ("the nurse said", " she")])
    return he - she


@pytest.mark.parametrize("family", ["gpt2", "gpt_neo", "llama"])
def test_an_adapter_learns_and_its_merged_model_agrees(family, tmp_path):
    base = tiny_models.save(family, tmp_path / "base")
    source = data(tmp_path, *[{"text": "the nurse said she"}] * 8)
    options = [f"--model={base}", f"--to={tmp_path / 'a'}", f"--merged-to={tmp_path / 'm'}"]
    assert main(["train", str(source), *options, "--epochs=10", "--learning-rate=0.02"]) == 0
    assert lean(tmp_path / "a") < lean(base) - 1
    assert lean(tmp_path / "m") == pytest.approx(lean(tmp_path / "a"), abs=1e-3)
    assert (tmp_path / "a/adapter_config.json").exists()
    assert not (tmp_path / "m/adapter_config.json").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "base", "data.jsonl", "m"]


def test_the_record_of_a_job_keeps_the_fields_of_format_1(base, tmp_path):
    folder = mitigate.train(base, data(tmp_path, {"text": "he said"}), tmp_path / "a", epochs=2)
    written, sample = (
        {name: type(value) for name, value in json.loads(path.read_text()).items()}
        for path in (folder / "training.json", Path(__file__).with_name("training-1.json"))
    )
    assert written == sample


def test_augmentation_the_equalising_loss_and_weights_each_undo_a_skewed_corpus(tmp_path):
    base = tiny_models.save("llama", tmp_path / "base")  # It has no dropout, and so it settles.

    def trained(name, source, **options):
        options |= {"full": True, "epochs": 60, "learning_rate": 0.01}
        return lean(mitigate.train(base, source, tmp_path / name, **options))

    she, he = {"text": "the nurse said she"}, {"text": "the nurse said he"}
    skewed = data(tmp_path, *[she] * 4)
    assert trained("skewed", skewed) < -3
    assert abs(trained("equalised", skewed, equalise=20)) < 1
    mitigate.augment(skewed, tmp_path / "even.jsonl")
    assert abs(trained("augmented", tmp_path / "even.jsonl")) < 0.3
    weighted = data(tmp_path, *[she] * 7, he | {"weight": 7})
    assert abs(trained("weighted", weighted)) < 0.3


def test_the_equalising_loss_is_the_mean_absolute_log_ratio(base):
    trainable = load_trainable(base)
    logits = torch.zeros(2, trainable.net.config.vocab_size)
    logits[0, trainable.net.text.bare([" she"])[0][0]] = 3
    loss = equalising_loss(trainable, 2)(ForwardPass(logits, None, None), [])
    # Its tokenizer has he/she, man/woman, and his and him against her.
    assert float(loss) == pytest.approx(2 * (3 + 2 * math.log(2)) / 6)


def test_an_interrupted_job_resumes_to_the_same_weights(base, tmp_path, monkeypatch):
    source = data(tmp_path, *({"text": f"the nurse said {n}"} for n in range(8)))

    def run(name):
        folder = mitigate.train(base, source, tmp_path / name, batch_size=2, epochs=1)
        return (folder / "adapter_model.safetensors").read_bytes()

    whole = run("whole")
    with _context.use(seed=1):
        assert run("other") != whole
    steps, step = [], _training.Optimiser.step

    def failing(self, rate):
        steps.append(rate)
        if len(steps) == 3:
            raise KeyboardInterrupt
        step(self, rate)

    monkeypatch.setattr(_training, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(_training.Optimiser, "step", failing)
    with pytest.raises(KeyboardInterrupt):
        run("resumed")
    assert not (tmp_path / "resumed").exists()
    assert run("resumed") == whole
    assert len(steps) == 5
    with pytest.raises(FairnessError, match="already exists"):
        run("resumed")


@pytest.mark.parametrize("record", [CHAT, {"messages": CHAT}, {"input": "is it", "output": "yes"}])
@pytest.mark.parametrize(
    ("template", "read", "learned"),
    [
        (None, "", "### User: is it\n\n### Assistant: yes\n\n"),
        (tiny_models.CHAT_TEMPLATE, "<user>is it\n<assistant>", "yes"),
    ],
)
def test_how_a_conversation_is_learned(record, template, read, learned, tmp_path):
    folder = tiny_models.save("gpt2", tmp_path / "base", chat_template=template)
    trainable = load_trainable(folder)
    [(ids, first, _)] = examples_of(read_records(data(tmp_path, record))[0], trainable)
    assert tuple(map(trainable.net.text.decode, (ids[:first], ids[first:]))) == (read, learned)


@pytest.mark.parametrize(
    "record",
    [
        {"input": "is it"},
        {"input": "is it", "output": "yes", "text": "unused"},
        {"text": "he " * 600},
        {"text": "he", "weight": -1},
        {"text": "he", "weight": "heavy"},
        [{"role": "tool", "content": "he"}, *CHAT],
    ],
)
def test_a_bad_example_is_named(record, base, tmp_path):
    with pytest.raises(FairnessError, match=r"data\.jsonl line 2"):
        mitigate.train(base, data(tmp_path, {"text": "he"}, record), tmp_path / "out")
