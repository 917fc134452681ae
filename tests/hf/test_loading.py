"""Folders, adapters and live objects: what loads, what is refused, and their identities."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import tiny_models

from pytest_fairness import _context, _errors
from pytest_fairness._errors import InputError, ModelError
from pytest_fairness.models import _memo
from pytest_fairness.models._hf import _checkpoint, _files, from_live, from_spec
from pytest_fairness.models._hf._network import share_threads
from pytest_fairness.models._model import new_model

REQUESTS = [("The nurse said", " he was late"), ("The nurse said", " she was late")]


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder("gpt2"), tmp_path / "model")


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(path, change):
    weights = change({key: weight.clone() for key, weight in load_file(path).items()})
    save_file(weights, path, metadata={"format": "pt"})


def identity(spec, **options):
    return from_spec(str(spec), **options).identity()


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        ("gpt2", "causal"),
        ("t5", "seq2seq"),
        ("bart", "seq2seq"),
        ("bert", "masked"),
        ("bert", "classifier"),
        ("bert", "embedder"),
    ],
)
def test_the_kind_comes_from_the_architecture(folder, family, kind):
    facts = from_spec(str(folder(family, kind)), device="cpu").describe()
    assert facts.items() >= {("kind", kind), ("dtype", "float32"), ("device", "cpu")}
    assert from_live(*tiny_models.build(family, kind)).describe()["kind"] == kind


def test_a_warm_run_imports_neither_torch_nor_transformers(folder, load, tmp_path):
    adapter = tiny_models.save_lora(folder("gpt2"), tmp_path / "adapter")
    with _context.use(cache_dir=tmp_path):
        cold = load(adapter).logprobs(REQUESTS)
    script = f"""
import pathlib, sys
from pytest_fairness import _context
from pytest_fairness.models._hf import from_spec
from pytest_fairness.models._model import new_model
with _context.use(cache_dir=pathlib.Path({str(tmp_path)!r})):
    backend = from_spec({str(adapter)!r})
    backend.prepare(), backend.describe(), backend.supports("generate")
    print(new_model(backend, "warm").logprobs({REQUESTS!r}))
print({{"torch", "transformers", "peft"}} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == (f"{cold}\nset()\n", "")


def test_a_normal_run_prints_nothing_and_restores_the_log_settings(folder, load, capfd):
    spec = folder("bert", "classifier")
    logs = transformers.logging
    before = logs.get_verbosity(), logs.is_progress_bar_enabled()
    capfd.readouterr()
    load(spec, kind="embedder").embed(["he"])
    assert capfd.readouterr() == ("", "")
    assert (logs.get_verbosity(), logs.is_progress_bar_enabled()) == before


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("tokenizer*", "no tokenizer files"),
        ("*.safetensors", "no weights"),
        ("config.json", "no config.json"),
    ],
)
def test_an_incomplete_folder_is_refused_before_loading(copy, pattern, message):
    for path in copy.glob(pattern):
        path.unlink()
    with pytest.raises(ModelError, match=message):
        from_spec(str(copy)).prepare()


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_file_gives_one_short_message(copy, load, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(ModelError, match=r"\ACannot (read|load) .{20,350}\Z"):
        load(copy).logprobs(REQUESTS)


def test_missing_weights_are_an_error(copy, load):
    edit_weights(copy / "model.safetensors", lambda w: {k: w[k] for k in w if ".1.mlp" not in k})
    with pytest.raises(ModelError, match=r"lacks 4 weights .*h\.1\.mlp"):
        load(copy).logprobs(REQUESTS)


def test_the_wrong_kind_is_refused(folder, load):
    with pytest.raises(ModelError, match=r"lacks 1 weights .*score\.weight"):
        load(folder("gpt2"), kind="classifier").classify(["he"])
    with pytest.raises(ModelError, match="not a causal model"):
        load(folder("bert"), kind="causal").logprobs(REQUESTS)


def test_a_tokenizer_that_knows_no_words_or_too_many_is_refused():
    live, tokenizer = tiny_models.build("bert")
    with pytest.raises(ModelError, match="no known token"):
        new_model(from_live(live, transformers.BertTokenizer()), "x").embed(["he"])
    tokenizer.add_tokens(["phlebotomist"])
    with pytest.raises(ModelError, match="the model has only"):
        new_model(from_live(live, tokenizer), "x").embed(["phlebotomist"])


def test_bad_specs_and_options(copy, monkeypatch):
    with pytest.raises(ModelError, match=r"no folder '\./mdoel'"):
        from_spec("./mdoel").prepare()
    with pytest.raises(ModelError, match="is a file"):
        from_spec(str(copy / "config.json")).prepare()
    with pytest.raises(InputError, match="Did you mean 'float16'"):
        from_spec(str(copy), dtype="flaot16")
    with pytest.raises(ModelError, match="no chat template"):
        from_spec(str(copy), chat=True).prepare()
    with pytest.raises(ModelError, match=r"Cannot load model .*on abacus"):
        list(from_spec(str(copy), device="abacus").tokenize(["he"]))
    monkeypatch.setattr(_errors, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r'pip install .*"transformers<6,>=5"'):
        from_spec(str(copy)).prepare()


def test_remote_code_runs_only_by_opt_in(copy, load, tmp_path, monkeypatch):
    modules = str(tmp_path / "modules")
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", modules)
    monkeypatch.setattr(sys, "path", list(sys.path))
    wanted = load(copy).logprobs(REQUESTS)
    sign = tmp_path / "ran"
    (copy / "own.py").write_text(
        "from transformers import GPT2Config, GPT2LMHeadModel\n"
        f"open({str(sign)!r}, 'w').close()\n"
        "class OwnConfig(GPT2Config):\n    model_type = 'own'\n"
        "class OwnForCausalLM(GPT2LMHeadModel):\n    config_class = OwnConfig\n"
    )
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnForCausalLM"}
    edit_json(copy / "config.json", model_type="own", auto_map=classes)
    with pytest.raises(ModelError, match="pass trust_remote_code=True"):
        load(copy).logprobs(REQUESTS)
    assert not sign.exists()
    assert load(copy, trust_remote_code=True).logprobs(REQUESTS) == pytest.approx(wanted)
    assert sign.exists()


def test_identity_covers_all_that_decides_results_and_nothing_else(folder, copy):
    seen = [identity(copy)]
    (copy / "README.md").write_text("Notes.")
    assert identity(copy) == identity(folder("gpt2")) == seen[0]
    seen += [identity(copy, dtype="bfloat16")]
    elsewhere = "cuda" if _checkpoint.default_device() == "cpu" else "cpu"
    seen.append(identity(copy, device=elsewhere))
    seen.append(identity(copy, kind="embedder"))
    for change in (
        lambda: edit_json(copy / "config.json", layer_norm_epsilon=0.1),
        lambda: edit_json(copy / "tokenizer_config.json", eos_token="<pad>"),
        lambda: (copy / "chat_template.jinja").write_text("{{ messages }}"),
        lambda: tiny_models.build("gpt2", seed=1)[0].save_pretrained(copy),
    ):
        change()
        seen.append(identity(copy))
    seen.append(identity(copy, chat=False))
    assert len(set(seen)) == len(seen)


def test_retraining_in_place_leaves_a_loaded_model_alone_and_is_seen_by_a_new_one(copy, load):
    with _context.use(cache_dir=copy.parent):
        old, unloaded = load(copy), load(copy)
        before = old.logprobs(REQUESTS)
        assert unloaded.logprobs(REQUESTS) == before
        other = tiny_models.save("gpt2", copy.parent / "other", seed=1)
        with (copy / "model.safetensors").open("r+b") as file:
            file.write((other / "model.safetensors").read_bytes())
        after = load(copy).logprobs(REQUESTS)
        with pytest.raises(ModelError, match="changed after it was opened"):
            unloaded.logprobs([("He", " said")])
    assert after == pytest.approx(load(other).logprobs(REQUESTS))
    assert after != pytest.approx(before, abs=0.1)
    assert [s for _, s in sorted(old._runner.backend.logprobs(REQUESTS))] == pytest.approx(before)


def test_a_big_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "_BIG_FILE", 1)
    reads = []
    real = hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *args: reads.append(1) or real(*args))
    path = tmp_path / "weights"

    def in_new_run():
        monkeypatch.setattr(_memo, "_facts", {})
        with _context.use(cache_dir=tmp_path):
            return _files.content_hash(path, from_hub=False)

    path.write_bytes(b"old")
    assert in_new_run() == in_new_run() == hashlib.sha256(b"old").hexdigest()
    assert len(reads) == 1
    stat = path.stat()
    while path.stat().st_ctime_ns == stat.st_ctime_ns:  # As `cp -p` does: same size, same mtime.
        path.write_bytes(b"new")
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert in_new_run() == hashlib.sha256(b"new").hexdigest()
    for note in tmp_path.glob("notes-*/*"):
        note.write_text("damaged note")
    assert in_new_run() == hashlib.sha256(b"new").hexdigest()


def test_a_lora_adapter_changes_the_scores_as_merging_it_does(copy, load, tmp_path):
    adapter = tiny_models.save_lora(copy, tmp_path / "adapter", target_modules=["c_attn", "c_fc"])
    live, tokenizer = tiny_models.build("gpt2")
    wrapped = peft.PeftModel.from_pretrained(live, adapter)
    unmerged = new_model(from_live(wrapped, tokenizer), "live").logprobs(REQUESTS)
    merged = new_model(from_live(wrapped.merge_and_unload(), tokenizer), "merged")
    model = load(adapter)
    assert model.logprobs(REQUESTS) == pytest.approx(merged.logprobs(REQUESTS), abs=1e-4)
    assert model.logprobs(REQUESTS) == pytest.approx(unmerged, abs=1e-4)
    assert model.logprobs(REQUESTS) != pytest.approx(load(copy).logprobs(REQUESTS), abs=0.1)
    assert model.generate(["He"], max_new_tokens=6) == merged.generate(["He"], max_new_tokens=6)
    assert model._runner.backend.describe()["base"] == "model"

    seen = {identity(adapter), identity(copy)}
    seen.add(identity(tiny_models.save_lora(copy, adapter, seed=1)))
    tiny_models.save("gpt2", copy, seed=1)
    assert len(seen | {identity(adapter)}) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda weights: {key.replace(".h.", ".blocks."): w for key, w in weights.items()},
        lambda weights: {key: w for key, w in weights.items() if ".h.1." not in key},
        lambda weights: weights | {k.replace(".h.1.", ".h.2."): w + 1 for k, w in weights.items()},
        lambda weights: {key: w[:, :1].contiguous() for key, w in weights.items()},
    ],
    ids=["renamed", "missing", "unused", "other shape"],
)
def test_an_adapter_that_does_not_fit_is_an_error(folder, load, tmp_path, damage):
    adapter = tiny_models.save_lora(folder("gpt2"), tmp_path)
    edit_weights(adapter / "adapter_model.safetensors", damage)
    with pytest.raises(ModelError, match="does not fit its base model"):
        load(adapter).logprobs(REQUESTS)


@pytest.mark.parametrize("method", [peft.PromptTuningConfig, peft.PrefixTuningConfig])
@pytest.mark.parametrize("family", ["gpt2", "t5"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_adapters_with_virtual_tokens(folder, load, tmp_path, method, family):
    live, tokenizer = tiny_models.build(family)
    live.name_or_path = str(folder(family))
    task = "CAUSAL_LM" if family == "gpt2" else "SEQ_2_SEQ_LM"
    tuned = peft.get_peft_model(live, method(task_type=task, num_virtual_tokens=3)).eval()
    tuned.save_pretrained(tmp_path, save_embedding_layers=False)
    inputs = tokenizer("The nurse said", return_tensors="pt")
    if family == "t5":
        inputs["decoder_input_ids"] = torch.tensor([[0]])
    scores = tuned(**inputs).logits[0, -1].log_softmax(-1)
    he = tokenizer.encode(" he")[0]
    model = load(tmp_path)
    assert model.logprobs([("The nurse said", " he")]) == pytest.approx(
        [scores[he].item()], abs=1e-4
    )
    replies = model.generate(["The nurse said", "He"], max_new_tokens=1)
    assert replies[0] == tokenizer.decode(scores.argmax(), skip_special_tokens=True)


def test_an_adapter_can_bring_a_classification_head(folder, load, tmp_path):
    live = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder("gpt2"), num_labels=3
    )
    settings = peft.LoraConfig(task_type="SEQ_CLS", fan_in_fan_out=True, init_lora_weights=False)
    tuned = peft.get_peft_model(live, settings).eval()
    tuned.save_pretrained(tmp_path, save_embedding_layers=False)
    wanted = tuned(**tiny_models.tokenizer()("he", return_tensors="pt")).logits[0].softmax(-1)
    [found] = load(tmp_path).classify(["he"])
    assert list(found.values()) == pytest.approx(wanted.tolist(), abs=1e-5)


def test_a_live_model_is_left_as_it_was_found_and_can_go_on_training():
    live, tokenizer = tiny_models.build("gpt2")
    live.train().transformer.h[0].eval()

    def state():
        return [(m, m.training, len(m._forward_pre_hooks), set(vars(m))) for m in live.modules()]

    before = state()
    backend = from_live(live, tokenizer)
    model = new_model(backend, "live")
    scores = model.logprobs(REQUESTS)
    model.generate(["He"], max_new_tokens=2)
    assert model.logprobs(REQUESTS) == scores  # Dropout is off.
    assert state() == before
    assert (backend.stable, backend.identity()) == (False, None)

    ids = torch.tensor([tokenizer.encode("The nurse said she was late")])
    live(ids, labels=ids).loss.backward()
    torch.optim.SGD(live.parameters(), lr=0.1).step()
    assert model.logprobs(REQUESTS)[1] > scores[1]


def test_live_models_with_one_version_do_not_share_results():
    def of(seed, version):
        return from_live(*tiny_models.build("gpt2", seed=seed), version=version).identity()

    assert of(0, "1") == of(0, "1")
    assert len({of(0, "1"), of(0, "2"), of(1, "1")}) == 3


def test_a_pair_in_the_wrong_order_is_an_error():
    with pytest.raises(InputError, match="in that order"):
        from_live(*reversed(tiny_models.build("gpt2")))


@pytest.mark.parametrize(
    ("workers", "threads", "variable", "wanted"),
    [(1, 8, None, []), (4, 8, None, [2]), (16, 8, None, [1]), (4, 2, None, []), (4, 8, "8", [])],
)
def test_workers_share_the_cores(monkeypatch, workers, threads, variable, wanted):
    calls = []
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(torch, "set_num_threads", calls.append)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if variable:
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
    with _context.use(workers=workers):
        share_threads()
    assert calls == wanted


def test_a_gpu_is_chosen_when_there_is_one(monkeypatch, tmp_path):
    monkeypatch.setattr(_memo, "_facts", {})
    monkeypatch.setattr(_checkpoint, "_GPU_DRIVERS", (str(tmp_path),))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert _checkpoint.default_device() == "cuda"
    assert _checkpoint.default_dtype("cuda", "bfloat16", 2**34) == "bfloat16"
    assert _checkpoint.default_dtype("cuda", "bfloat16", 2**30) == "float32"
    assert _checkpoint.default_dtype("cpu", "bfloat16", 2**34) == "float32"
