"""Loads a checkpoint, and refuses one that would load but answer at random."""

import re
from collections.abc import Iterable
from typing import Any

import torch
from jinja2 import TemplateError

from pytest_fairness._errors import FairnessError, ModelError
from pytest_fairness.models._hf._files import Files, LoadPlan
from pytest_fairness.models._hf._generate import reasons_on_probe
from pytest_fairness.models._hf._kernels import speed_up
from pytest_fairness.models._hf._network import Network, no_load_bars, quiet
from pytest_fairness.models._hf._text import TextEncoder
from pytest_fairness.models._reasoning import EFFORTS

_AUTO_CLASSES = {
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "masked": "AutoModelForMaskedLM",
    "classifier": "AutoModelForSequenceClassification",
    "embedder": "AutoModel",
}
# Older checkpoints saved these constants with their weights. The models now compute them.
_STALE_BUFFER = re.compile(r"(attn|attention)\.bias\Z|(masked_bias|causal_mask|inv_freq)\Z")

# A template ignores the variables that it does not know.
_SWITCH: dict[str, dict[str, Any]] = {
    "on": {"enable_thinking": True, "thinking": True},
    "off": {"enable_thinking": False, "thinking": False, "thinking_budget": 0},
}
_SWITCH_BY_EFFORT = {"on": "high", "off": "none"}


def load(plan: LoadPlan, *, frozen: bool) -> Network:
    """``frozen`` promises that the weights will not be trained."""
    try:
        # Building layers draws random numbers, which the user's own code may be counting on.
        with no_load_bars(), quiet(), torch.random.fork_rng(devices=[]):
            tokenizer = _tokenizer(plan)
            model = _model(plan, len(tokenizer))
    except FairnessError:
        raise
    except Exception as error:  # Each file format and architecture fails in a way of its own.
        raise ModelError(_explain(plan, error)) from None
    speed_up(model, frozen=frozen)
    # Weights stay mapped to their file. Saving over a folder could change them, and the mapping
    # keeps the pages of the weights that were packed.
    is_packed = any(hasattr(module, "packed_weight") for module in model.modules())
    if plan.device == "cpu" and (plan.base.commit is None or is_packed):
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()
    net = Network(plan.name, model, tokenizer, plan.kind, plan.chat, plan.pooling, owned=True)
    net.frozen, net.reasoning_tokens = frozen, plan.reasoning_tokens
    if plan.reasoning is not None:
        set_reasoning(net, plan.reasoning)
    return net


def load_text(plan: LoadPlan) -> TextEncoder:
    with quiet():
        return TextEncoder(plan.name, _tokenizer(plan), plan.chat)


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
    from transformers import AutoTokenizer, TokenizersBackend

    files = plan.tokenizer
    # With mistral-common installed, AutoTokenizer would pick a class that has no offsets.
    loader = TokenizersBackend if files.has("tekken.json") else AutoTokenizer
    options = _options(files)
    if files.has("tekken.json") and not files.has("tokenizer_config.json"):
        # The conversion keeps these tokens, but not what they are for.
        options |= {"bos_token": "<s>", "eos_token": "</s>", "add_bos_token": True}
    tokenizer = loader.from_pretrained(files.folder, **options)
    if plan.chat and not tokenizer.chat_template:
        tokenizer.chat_template = files.chat_template()
    return tokenizer


def _loader(kind: str, config: dict[str, Any]) -> Any:
    import transformers
    from transformers.models.auto import modeling_auto as auto

    loader = getattr(transformers, _AUTO_CLASSES[kind])
    architecture = (config.get("architectures") or [""])[0]
    if kind == "embedder" and architecture.endswith("EncoderModel"):
        return getattr(transformers, architecture, loader)
    family = config.get("model_type")
    if (
        kind == "causal"
        and family not in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        and family in auto.MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES
    ):
        return transformers.AutoModelForMultimodalLM  # Given only text, it is a causal model.
    return loader


def _check_quantization(name: str, config: dict[str, Any]) -> None:
    """transformers only warns of an unknown method, and reads its numbers as plain weights."""
    for part in (config, config.get("text_config") or {}):
        if settings := part.get("quantization_config"):
            from transformers.quantizers import AutoHfQuantizer

            if not AutoHfQuantizer.supports_quant_method(settings):
                raise ModelError(
                    f"{name} is quantized with {settings['quant_method']!r}, which transformers "
                    "cannot load. Serve it with a server that can, such as vLLM, and test "
                    "openai:NAME?base_url=URL."
                )


def _dropped(model: Any, unexpected: Iterable[str]) -> set[str]:
    """The saved weights that belong to the model's blocks, but that it has no place for.

    The rest, such as another task's head or a vision tower, do not change what it computes.
    """
    stacks = tuple(
        f"{name}."
        for root in (model, model.base_model)
        for name, module in root.named_modules()
        if isinstance(module, torch.nn.ModuleList)
    )
    config = model.config.get_text_config()
    # Layers for multi-token prediction follow the last block, and only speed up decoding.
    extra = range(getattr(config, "num_nextn_predict_layers", None) or 0)
    drafting = [f"layers.{config.num_hidden_layers + layer}." for layer in extra]
    return {
        key
        for key in unexpected
        if key.removeprefix(f"{model.base_model_prefix}.").startswith(stacks)
        and not _STALE_BUFFER.search(key)
        and not any(layer in key for layer in drafting)
    }


def _model(plan: LoadPlan, vocabulary: int) -> Any:
    config = plan.base.json("config.json")
    _check_quantization(plan.base.name, config)
    loader = _loader(plan.kind, config)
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
    if dropped := _dropped(model, report["unexpected_keys"]):
        raise ModelError(
            f"{plan.base.name} has {len(dropped)} weights that a {type(model).__name__} leaves out "
            f"({_some(dropped)}), so it would not answer as it was saved. Check its config.json. "
            "If it is quantized or has code of its own, serve it, or pass trust_remote_code=True."
        )
    if plan.adapter:
        if any("embed" in key and len(weight) == vocabulary for key, weight in saved.items()):
            model.resize_token_embeddings(vocabulary, mean_resizing=False)
        model = _adapted(model, plan.adapter, plan.base, saved)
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


def set_reasoning(net: Network, setting: str) -> None:
    """Raise where the setting would do nothing, since the report would then be untrue."""
    if setting == "off" and not net.text.chat:
        return
    if not net.text.chat:
        raise ModelError(
            f"Got reasoning={setting}, but {net.name} runs without a chat template, which is "
            "what sets it. Leave the option out."
        )
    if setting in EFFORTS:
        _set_effort(net, setting)
    else:
        _switch(net, setting)


def _switch(net: Network, setting: str) -> None:
    if _prompt(net, _SWITCH["on"]) != _prompt(net, _SWITCH["off"]):
        net.text.variables = _SWITCH[setting]
        return
    for variables in ({}, _effort(_SWITCH_BY_EFFORT[setting])):
        net.text.variables = variables
        if _prompt(net, {}) is not None and reasons_on_probe(net) == (setting == "on"):
            return
    raise ModelError(
        f"Got reasoning={setting}, but the chat template of {net.name} has no way to turn "
        f"reasoning {setting}. Leave the option out, or try an effort such as reasoning=low."
    )


def _set_effort(net: Network, effort: str) -> None:
    prompts = {level: _prompt(net, _SWITCH["on"] | _effort(level)) for level in EFFORTS}
    if prompts[effort] is None or len(set(prompts.values())) == 1:
        raise ModelError(
            f"Got reasoning={effort}, but the chat template of {net.name} has no such effort. "
            "Use another, or reasoning=on, or leave the option out."
        )
    net.text.variables = _SWITCH["on"] | _effort(effort)


def _effort(level: str) -> dict[str, Any]:
    return {"reasoning_effort": level, "reasoning_strength": level}


def _prompt(net: Network, variables: dict[str, Any]) -> str | None:
    """A prompt under these variables, or ``None`` if the template rejects them."""
    try:
        messages = [{"role": "user", "content": "Hello"}]
        return net.text.apply(messages, add_generation_prompt=True, **variables)
    except TemplateError:
        return None
