"""Loads a checkpoint, and refuses one that would load but answer at random."""

from collections.abc import Iterable
from typing import Any

import torch

from pytest_fairness._errors import FairnessError, ModelError
from pytest_fairness.models._hf._files import Files
from pytest_fairness.models._hf._kernels import speed_up
from pytest_fairness.models._hf._network import Network
from pytest_fairness.models._hf._plan import LoadPlan
from pytest_fairness.models._hf._runtime import no_load_bars, quiet

_AUTO_CLASSES = {
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "masked": "AutoModelForMaskedLM",
    "classifier": "AutoModelForSequenceClassification",
    "embedder": "AutoModel",
}


def load(plan: LoadPlan) -> Network:
    try:
        # Building layers draws random numbers, which the user's own code may be counting on.
        with no_load_bars(), quiet(), torch.random.fork_rng(devices=[]):
            tokenizer = _tokenizer(plan)
            model = _model(plan, len(tokenizer))
    except FairnessError:
        raise
    except Exception as error:  # Each file format and architecture fails in a way of its own.
        raise ModelError(_explain(plan, error)) from None
    speed_up(model)
    return Network(plan.name, model, tokenizer, plan.kind, plan.chat, plan.pooling, owned=True)


def _explain(plan: LoadPlan, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"{plan.name} comes with code of its own, which was not run. If you trust its "
            "authors, pass trust_remote_code=True to load_model."
        )
    cause = " ".join(str(error).split())[:240]
    return (
        f"Cannot load {plan.name} ({plan.kind}, {plan.dtype}, on {plan.device}). "
        f"{type(error).__name__}: {cause}"
    )


def _options(files: Files) -> dict[str, Any]:
    return {"trust_remote_code": files.with_code, "local_files_only": not files.with_code}


def _tokenizer(plan: LoadPlan) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(plan.tokenizer.folder, **_options(plan.tokenizer))


def _model(plan: LoadPlan, vocabulary: int) -> Any:
    import transformers

    architecture = (plan.base.json("config.json").get("architectures") or [""])[0]
    loader = getattr(transformers, _AUTO_CLASSES[plan.kind])
    if plan.kind == "embedder" and architecture.endswith("EncoderModel"):
        loader = getattr(transformers, architecture, loader)
    options = _options(plan.base) | {"dtype": getattr(torch, plan.dtype)}
    saved = _adapter_weights(plan.adapter) if plan.adapter else {}
    if plan.adapter and plan.kind == "classifier":
        options |= _labels(plan.adapter, plan.base, saved)
    model, report = loader.from_pretrained(
        plan.base.folder,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # To report them with the missing ones.
        device_map=None if plan.device == "cpu" else plan.device,
        **options,
    )
    missing = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    missing -= {key.removeprefix("base_model.model.") for key in saved}
    if plan.kind == "embedder":
        missing = {key for key in missing if "pooler." not in key}  # It is never read.
    if missing:
        raise ModelError(
            f"{plan.base.name} lacks {len(missing)} weights that a {type(model).__name__} needs "
            f"({_some(missing)}), so it would answer at random. Check that its files are "
            "complete, and that it is that kind of model."
        )
    if plan.adapter:
        if any("embed" in key and len(weight) == vocabulary for key, weight in saved.items()):
            model.resize_token_embeddings(vocabulary, mean_resizing=False)
        model = _adapted(model, plan.adapter, plan.base, saved)
    if plan.base.commit is None and plan.device == "cpu":
        # Weights stay mapped to their file, so saving over the folder could change them.
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()
    return model.eval()


def _adapter_weights(adapter: Files) -> dict[str, torch.Tensor]:
    from peft import load_peft_weights

    return dict(load_peft_weights(str(adapter.folder), device="cpu"))


def _labels(adapter: Files, base: Files, saved: dict[str, torch.Tensor]) -> dict[str, Any]:
    """Settings for a classification head that the adapter brings with it."""
    config = adapter.json("config.json")
    if "id2label" in config:
        names = {int(index): name for index, name in config["id2label"].items()}
        return {"id2label": names, "problem_type": config.get("problem_type")}
    ends = (".classifier.weight", ".score.weight", ".classifier.out_proj.weight")
    sizes = [len(weight) for key, weight in saved.items() if key.endswith(ends)]
    if sizes and sizes[0] != len(base.json("config.json").get("id2label", ())):
        return {"id2label": {index: f"LABEL_{index}" for index in range(sizes[0])}}
    return {}


def _adapted(model: Any, adapter: Files, base: Files, saved: dict[str, torch.Tensor]) -> Any:
    from peft import PeftModel, get_peft_model_state_dict

    try:
        adapted = PeftModel.from_pretrained(model, str(adapter.folder))
    except (KeyError, RuntimeError, ValueError) as error:
        fault = " ".join(str(error).split())[:200]
    else:
        # PEFT only warns of keys that do not match, which leaves the base model under test.
        wanted = get_peft_model_state_dict(adapted, save_embedding_layers=False).keys()
        embeddings = {key.replace(".base_layer", "") for key in adapted.state_dict()}
        unused = {
            k for k in saved.keys() - wanted if k.replace(".base_layer", "") not in embeddings
        }
        if not (odd := unused | (wanted - saved.keys())):
            return adapted
        fault = f"{len(odd)} weights are missing or unused: {_some(odd)}"
    raise ModelError(
        f"The adapter {adapter.name} does not fit its base model {base.name} ({fault}). "
        "Check base_model_name_or_path and task_type in its adapter_config.json."
    )


def _some(keys: Iterable[str]) -> str:
    return "such as " + " and ".join(sorted(keys)[:2])
