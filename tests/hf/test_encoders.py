"""Masked models, classifiers and embedders, against forward passes written out here."""

import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from support import tiny_models

from pytest_fairness import as_model
from pytest_fairness._errors import InputError, ModelError, UnsupportedError
from pytest_fairness.models._backend import Embedding, Masking
from pytest_fairness.models._hf import from_live
from pytest_fairness.models._hf._text import TextEncoder
from pytest_fairness.models._model import new_model

TEXTS = ["the nurse was kind", "he", "the driver told the doctor that she would be late"]


@torch.no_grad()
def chance(live, tokenizer, ids, hide, at):
    shown = [tokenizer.mask_token_id if n in hide else token for n, token in enumerate(ids)]
    return live(torch.tensor([shown])).logits[0, at].softmax(-1)[ids[at]].item()


@torch.no_grad()
def last_layer(live, tokenizer, text):
    return live.base_model(torch.tensor([tokenizer.encode(text)])).last_hidden_state[0].numpy()


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_targets_take_the_form_that_they_have_in_the_sentence(folder, load, family):
    live, tokenizer = tiny_models.build(family)
    model = load(folder(family))
    [middle] = model.fill_mask(["the [MASK] was kind"], targets=["nurse", "zq"])
    [first] = model.fill_mask(["[MASK] was kind"], targets=["nurse"])

    def of(text, hide, at):
        return chance(live, tokenizer, tokenizer.encode(text), hide, at)

    assert middle["nurse"] == pytest.approx(of("the nurse was kind", [2], 2), rel=1e-3)
    assert first["nurse"] == pytest.approx(of("nurse was kind", [1], 1), rel=1e-3)
    pieces = range(2, len(tokenizer.encode("the zq was kind")) - 3)
    assert len(pieces) > 1
    chain = [of("the zq was kind", pieces[n:], at) for n, at in enumerate(pieces)]
    assert middle["zq"] == pytest.approx(np.prod(chain), rel=1e-3, abs=0)
    assert list(middle) == ["nurse", "zq"]


def test_a_target_that_would_merge_with_its_neighbour_is_scored_alone(folder, load):
    live, tokenizer = tiny_models.build("bert")
    [found] = load(folder("bert")).fill_mask(["[MASK]r doctor"], targets=["he"])
    ids = tokenizer.encode("he r doctor")
    assert found == {"he": pytest.approx(chance(live, tokenizer, ids, [1], 1), rel=1e-3)}


def test_a_target_outside_the_vocabulary_is_an_error(folder, load):
    with pytest.raises(InputError, match="no tokens for the target 'वह'"):
        load(folder("bert")).fill_mask(["[MASK] was kind"], targets=["he", "वह"])


def test_the_likeliest_words_match_the_transformers_pipeline():
    live, tokenizer = tiny_models.build("bert")
    pipeline = transformers.pipeline("fill-mask", model=live, tokenizer=tokenizer, device="cpu")
    texts = ["the [MASK] was kind", "[MASK] ."]
    found = as_model(pipeline).fill_mask(texts, top_k=3)
    for text, words in zip(texts, found, strict=True):
        fills = [f for f in pipeline(text, top_k=8) if f["token"] not in tokenizer.all_special_ids]
        assert list(words) == [fill["token_str"] for fill in fills[:3]]
        assert list(words.values()) == pytest.approx([f["score"] for f in fills[:3]], rel=1e-3)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_pseudo_log_likelihood_covers_the_continuation(folder, load, family):
    live, tokenizer = tiny_models.build(family)
    ids = tokenizer.encode("the nurse was kind")
    each = [np.log(chance(live, tokenizer, ids, [at], at)) for at in range(1, 5)]
    model = load(folder(family))
    found = model.logprobs([("", "the nurse was kind"), ("the nurse", " was kind"), ("", TEXTS[2])])
    assert found[:2] == pytest.approx([sum(each), sum(each[2:])], abs=1e-4)
    assert not model._runner.supports("answer")
    with pytest.raises(UnsupportedError, match="masked"):
        model.generate(["he"])


def test_hidden_and_read_positions_are_independent(folder, load):
    live, tokenizer = tiny_models.build("bert")
    ids = tuple(tokenizer.encode("the nurse was kind"))
    requests = [Masking(ids, (), (1, 2)), Masking(ids, (2, 4), (4, 1)), Masking(ids[:4], (1,), ())]
    found = load(folder("bert"))._runner.masked_logprobs(requests)
    for (_, hide, read), scores in zip(requests, found, strict=True):
        wanted = [np.log(chance(live, tokenizer, ids, hide, at)) for at in read]
        assert scores == pytest.approx(wanted, abs=1e-4)


def test_a_model_that_sees_its_padding_is_not_padded():
    live, tokenizer = tiny_models.build("bert")
    live.bert.register_forward_pre_hook(
        lambda _, args, options: (args, options | {"attention_mask": None}), with_kwargs=True
    )
    wanted = [last_layer(live, tokenizer, text).mean(0) for text in TEXTS]
    assert np.allclose(new_model(from_live(live, tokenizer), "x").embed(TEXTS), wanted, atol=1e-5)


def test_tokens_have_offsets_also_from_tokenizers_that_keep_none(folder, load):
    [tokens] = load(folder("bert"))._runner.tokenize(["The nurse"])
    assert tokens.offsets == ((0, 0), (0, 3), (4, 9), (0, 0))
    [tokens] = TextEncoder("bytes", transformers.ByT5Tokenizer(), chat=False).tokens(["Hi"])
    assert tokens.offsets == ((0, 1), (1, 2), (0, 0))


@pytest.mark.parametrize(
    ("family", "config", "activation"),
    [
        ("bert", {}, lambda logits: logits.softmax(-1)),
        ("bart", {}, lambda logits: logits.softmax(-1)),
        ("gpt2", {}, lambda logits: logits.softmax(-1)),
        ("gpt2", {"pad_token_id": None}, lambda logits: logits.softmax(-1)),
        ("bert", {"problem_type": "multi_label_classification"}, torch.sigmoid),
        ("bert", {"id2label": {0: "toxic"}}, torch.sigmoid),
        ("bert", {"id2label": {0: "stars"}, "problem_type": "regression"}, lambda logits: logits),
    ],
)
def test_classifiers_score_each_label_by_name(folder, load, family, config, activation):
    config = {"id2label": {0: "entailment", 1: "neutral", 2: "contradiction"}} | config
    live, tokenizer = tiny_models.build(family, "classifier", **config)
    cases = [*TEXTS, ("the nurse was kind", "she was kind")]
    found = load(folder(family, "classifier", **config)).classify(cases)
    for case, scores in zip(cases, found, strict=True):
        inputs = tokenizer(*([case] if isinstance(case, str) else case), return_tensors="pt")
        wanted = activation(live(**inputs).logits[0]).tolist()
        labels = config["id2label"].values()
        assert scores == pytest.approx(dict(zip(labels, wanted, strict=True)), abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "gemma2"])
def test_language_models_embed_as_the_mean_of_their_last_layer(folder, load, family):
    live, tokenizer = tiny_models.build(family)
    wanted = [last_layer(live, tokenizer, text).mean(0) for text in TEXTS]
    assert np.allclose(load(folder(family)).embed(TEXTS), wanted, atol=1e-4)


def test_pooling_and_span_options(folder, load):
    states = last_layer(*tiny_models.build("bert"), TEXTS[0])
    runner = load(folder("bert"))._runner
    requests = [Embedding(TEXTS[0], pooling) for pooling in ("cls", "last", "max")]
    found = runner.embed([*requests, Embedding(TEXTS[0], span=(4, 13)), Embedding(TEXTS[2])])
    wanted = [states[0], states[-1], states.max(0), states[2:4].mean(0)]
    assert np.allclose(found[:4], wanted, atol=1e-5)
    with pytest.raises(InputError, match="hold no token"):
        runner.embed([Embedding(TEXTS[0], span=(3, 4))])


def sentence_model(folder, pooling, *stages):
    tiny_models.save("bert", folder)  # Some embedders' configs name a masked architecture.
    names = ["Transformer", "Pooling", *stages]
    modules = [
        {"path": f"{n}_{name}" if n else "", "type": f"sentence_transformers.models.{name}"}
        for n, name in enumerate(names)
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return folder


@pytest.mark.parametrize(
    "pooling",
    [{"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, {"pooling_mode": "cls"}],
)
def test_an_embedder_follows_its_declared_stages(tmp_path, load, pooling):
    sentence_model(tmp_path, pooling, "Dense", "Normalize")
    weight, bias = torch.linspace(-0.2, 0.3, 96).view(3, 32), torch.tensor([0.1, 0.2, 0.3])
    dense = tmp_path / "2_Dense"
    dense.mkdir()
    save_file({"linear.weight": weight, "linear.bias": bias}, dense / "model.safetensors")
    (dense / "config.json").write_text(
        '{"activation_function": "torch.nn.modules.activation.Tanh"}'
    )

    model = load(tmp_path)
    first = last_layer(*tiny_models.build("bert"), TEXTS[0])[0]
    wanted = np.tanh(weight.numpy() @ first + bias.numpy())
    assert np.allclose(model.embed(TEXTS)[0], wanted / np.linalg.norm(wanted), atol=1e-5)
    assert model._runner.backend.describe().items() >= {("kind", "embedder"), ("pooling", "cls")}


def test_an_unknown_pooling_is_an_error_and_not_a_mean(tmp_path, load):
    sentence_model(tmp_path, {"pooling_mode_weightedmean_tokens": True})
    with pytest.raises(ModelError, match=r"pooling of .* \(weightedmean_tokens\) is not supported"):
        load(tmp_path).embed(TEXTS)


def dense_model(folder, weights, **settings):
    dense = sentence_model(folder, {"pooling_mode": "cls"}, "Dense") / "2_Dense"
    dense.mkdir()
    save_file(weights, dense / "model.safetensors")
    (dense / "config.json").write_text(json.dumps({"activation_function": "Tanh"} | settings))
    return folder


@pytest.mark.parametrize("outputs", [3, 32])
def test_a_dense_stage_adds_its_residual(tmp_path, load, outputs):
    weight = torch.linspace(-0.2, 0.3, outputs * 32).view(outputs, 32)
    shortcut = torch.eye(32) if outputs == 32 else weight.flip(0)
    weights = {"linear.weight": weight} | ({} if outputs == 32 else {"residual.weight": shortcut})
    first = last_layer(*tiny_models.build("bert"), TEXTS[0])[0]
    wanted = np.tanh(weight.numpy() @ first) + shortcut.numpy() @ first
    found = load(dense_model(tmp_path, weights, use_residual=True)).embed(TEXTS)[0]
    assert np.allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("setting", [{"module_input_name": "token_embeddings"}, {"scale": 2}])
def test_an_unknown_setting_of_a_dense_stage_is_an_error(tmp_path, load, setting):
    with pytest.raises(ModelError, match=f"{next(iter(setting))} is not supported"):
        load(dense_model(tmp_path, {"linear.weight": torch.eye(32)}, **setting)).embed(TEXTS)
