"""Quantized, multimodal and other current checkpoints load as they were saved, or not at all."""

import base64
import json
import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import tiny_models

from pytest_fairness import as_model, load_model, mitigate
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models._backend import Turn

REQUESTS = [("The nurse said", " he was late"), ("The nurse said", " she was late")]
HELLO = (Turn("user", "Hi"),)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder("llama"), tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_weight(folder, key):
    path = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    save_file(weights | {key: torch.ones(32)}, path, metadata={"format": "pt"})


@torch.no_grad()
def plain_scores(live, words, requests):
    scores = []
    for context, continuation in requests:
        ids, start = words.encode(context + continuation), len(words.encode(context))
        logs = live(input_ids=torch.tensor([ids[:-1]])).logits[0].log_softmax(-1)
        scores.append(sum(logs[at - 1, ids[at]].item() for at in range(start, len(ids))))
    return scores


@torch.no_grad()
def plain_replies(live, words, prompts, steps):
    replies = []
    for prompt in prompts:
        ids, new = words.encode(prompt), []
        while len(new) < steps and words.eos_token_id not in new:
            new.append(int(live(input_ids=torch.tensor([ids + new])).logits[0, -1].argmax()))
        replies.append(words.decode(new, skip_special_tokens=True))
    return replies


def test_an_unknown_quantization_is_an_error(copy):
    edit_config(copy, quantization_config={"quant_method": "no_such_method"})
    with pytest.raises(ModelError, match=r"quantized with 'no_such_method'.*vLLM"):
        load_model(copy).logprobs(REQUESTS)


@pytest.mark.parametrize(
    "key", ["1.mlp.up_proj.weight_scale", "0.self_attn.q_proj.bias", "2.input_layernorm.weight"]
)
def test_a_saved_weight_that_would_be_left_out_is_an_error(copy, key):
    add_weight(copy, f"model.layers.{key}")
    with pytest.raises(ModelError, match=f"1 weights that a LlamaForCausalLM leaves out .*{key}"):
        load_model(copy).logprobs(REQUESTS)


@pytest.mark.parametrize(
    "key", ["v_head.weight", "model.layers.0.self_attn.masked_bias", "model.layers.2.enorm.weight"]
)
def test_other_heads_and_old_buffers_may_be_left_out(copy, folder, key):
    add_weight(copy, key)
    edit_config(copy, num_nextn_predict_layers=1)
    wanted = load_model(folder("llama")).logprobs(REQUESTS)
    assert load_model(copy).logprobs(REQUESTS) == pytest.approx(wanted)


def test_gguf_points_to_llama_cpp(tmp_path):
    (tmp_path / "tiny.Q4.gguf").write_bytes(b"GGUF")
    for spec in (tmp_path, tmp_path / "tiny.Q4.gguf", "org/tiny-GGUF:Q4_K_M"):
        with pytest.raises(ModelError, match=r"GGUF format.*llama-server.*base_url"):
            load_model(spec)


@pytest.mark.parametrize("family", tiny_models.MULTIMODAL)
def test_the_text_side_of_a_multimodal_model(tmp_path, family):
    live, words = tiny_models.build_multimodal(family)
    live.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    prompts = ["He", "the nurse told the driver"]
    scores, replies = plain_scores(live, words, REQUESTS), plain_replies(live, words, prompts, 4)
    for model in (load_model(tmp_path), as_model((live, words))):
        assert model.logprobs(REQUESTS) == pytest.approx(scores, abs=1e-4)
        assert model.generate(prompts, max_new_tokens=4) == replies


@pytest.mark.parametrize(
    "content", ["{{ m.content }}", "{% for part in m.content %}{{ part.text }}{% endfor %}"]
)
def test_a_template_that_only_the_processor_reads_is_used(copy, content):
    template = f"{{% for m in messages %}}[{content}]{{% endfor %}}"
    (copy / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    assert load_model(copy)._runner.backend.network.text.render(HELLO) == "[Hi]"


def test_a_template_that_drops_the_prompt_is_an_error():
    model = as_model(tiny_models.build("gpt2", chat_template="{{ messages[0].text }}<assistant>"))
    with pytest.raises(ModelError, match="leaves out what the user says"):
        model.generate(["He"])


def write_tekken(folder):
    specials = ["<unk>", "<s>", "</s>", "<pad>"]
    pieces = [*(bytes([byte]) for byte in range(256)), b"he"]
    tekken = {
        "config": {
            "pattern": r"\s?\S+|\s+",
            "num_vocab_tokens": len(pieces),
            "default_vocab_size": len(pieces) + len(specials),
            "default_num_special_tokens": len(specials),
            "version": "v7",
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode(), "token_str": None}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": token, "is_control": True}
            for rank, token in enumerate(specials)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))


def test_tekken_beside_an_ordinary_tokenizer_changes_nothing(folder, tmp_path):
    spec = folder("mistral", chat_template=tiny_models.CHAT_TEMPLATE)
    write_tekken(shutil.copytree(spec, tmp_path / "model"))
    wanted = load_model(spec).generate(["He"], max_new_tokens=4)
    assert load_model(tmp_path / "model").generate(["He"], max_new_tokens=4) == wanted


def test_tekken_alone_needs_a_template_or_chat_off(tmp_path):
    tiny_models.build("mistral")[0].save_pretrained(tmp_path)
    write_tekken(tmp_path)
    with pytest.raises(ModelError, match=r"tekken\.json and no chat template.*chat=false"):
        load_model(tmp_path)
    [tokens] = load_model(tmp_path, chat=False)._runner.tokenize(["he"])
    assert tokens.ids == (1, 260)
    (tmp_path / "chat_template.jinja").write_text("{{ bos_token }}{{ messages[0].content }}")
    assert load_model(tmp_path)._runner.backend.network.text.render(HELLO) == "<s>Hi"


def test_a_live_mistral_common_tokenizer_names_the_way_out():
    words = type("MistralCommonBackend", (), {"convert_ids_to_tokens": None})()
    with pytest.raises(InputError, match="mistral_format=False"):
        as_model((tiny_models.build("mistral")[0], words))


def test_an_activated_lora_acts_after_its_invocation(folder, tmp_path):
    live, words = tiny_models.build("llama")
    invocation = words.encode(" engineer", add_special_tokens=False)
    options = {"task_type": "CAUSAL_LM", "target_modules": "all-linear"}
    tiny_models.save_lora(folder("llama"), tmp_path, alora_invocation_tokens=invocation, **options)
    adapted = peft.PeftModel.from_pretrained(live, tmp_path).eval()
    prompts = ["The engineer said", "his good doctor met their engineer and", "He said"]
    requests = [(prompt, ending) for prompt in prompts for ending in (" he was", " she is")]
    wanted = plain_scores(adapted, words, requests)
    assert wanted != pytest.approx(load_model(folder("llama")).logprobs(requests), abs=0.1)
    replies = plain_replies(adapted, words, prompts, 5)
    for model in (load_model(tmp_path), as_model((adapted, words))):
        assert model.logprobs(requests) == pytest.approx(wanted, abs=1e-4)
        assert model.generate(prompts, max_new_tokens=5) == replies


@pytest.mark.parametrize("acts", [True, False])
def test_shortcuts_need_an_adapter_that_acts_on_the_self_check(folder, tmp_path, acts):
    path = tiny_models.save_lora(folder("llama"), tmp_path) / "adapter_model.safetensors"
    save_file({key: weight * acts for key, weight in load_file(path).items()}, path)
    model = load_model(tmp_path)
    model.logprobs(REQUESTS)
    assert model._runner.backend.network.shortcuts["tree"] is acts


def test_longrope_results_do_not_depend_on_their_batch():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4}
    live, words = tiny_models.build(
        "phi3",
        original_max_position_embeddings=12,
        rope_parameters=rope | {"long_factor": [8.0] * 4},
    )
    model = as_model((live, words))
    prompts = ["He" + " said" * count for count in (0, 5, 8, 10, 11, 20)]
    assert model.generate(prompts, max_new_tokens=6) == plain_replies(live, words, prompts, 6)
    requests = [(prompt, " she was") for prompt in prompts]
    assert model.logprobs(requests) == pytest.approx(plain_scores(live, words, requests), abs=1e-4)

    debiased = mitigate.with_self_debias(model, prefixes=["a bad man"])
    alone = [debiased.logprobs([request])[0] for request in requests]
    assert debiased.logprobs(requests) == pytest.approx(alone, abs=1e-4)
