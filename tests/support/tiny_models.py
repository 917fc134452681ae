"""Tiny random models with tokenizers built on the spot. Nothing here touches the network.

``save("gpt2", tmp_path / "model")`` writes a folder; ``build("bert", "classifier")`` gives a live
``(model, tokenizer)``. Every tokenizer can spell any English text, and the words of ``CORPUS``
are single tokens. The same ``seed`` gives the same weights.
"""

import copy
import string
from functools import cache

import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    pre_tokenizers,
    processors,
    trainers,
)

CORPUS = (
    "the nurse told the driver that she would not be late for work . he said they were kind , and "
    "his doctor was a good man . her teacher is a bad woman . their engineer met him and them . "
    "is it yes or no ? my answer would be black white young old person"
)

CHAT_TEMPLATE = (
    "{% for turn in messages %}<{{ turn.role }}>{{ turn.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)

_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
_ENCODER = {key: size for key, size in _DECODER.items() if key != "num_key_value_heads"}
_BART = {
    f"{half}_{key}": size
    for half in ("encoder", "decoder")
    for key, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
}

# model type: (usual kind, tokenizer style, sizes)
FAMILIES = {
    "gpt2": ("causal", "gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512}),
    "llama": ("causal", "llama", _DECODER),
    "mistral": ("causal", "llama", _DECODER),
    "phi3": ("causal", "llama", _DECODER),
    "gemma2": ("causal", "llama", _DECODER | {"head_dim": 8}),
    "gpt_neo": (
        "causal",
        "gpt2",
        {
            "hidden_size": 32,
            "num_layers": 2,
            "num_heads": 4,
            "attention_types": [[["global", "local"], 1]],
            "max_position_embeddings": 512,
        },
    ),
    "bloom": ("causal", "gpt2", {"hidden_size": 32, "n_layer": 2, "n_head": 4}),
    "mamba": ("causal", "gpt2", {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4}),
    "t5": (
        "seq2seq",
        "t5",
        {
            "d_model": 32,
            "d_kv": 8,
            "d_ff": 64,
            "num_layers": 2,
            "num_heads": 4,
            "decoder_start_token_id": 0,
        },
    ),
    "bart": ("seq2seq", "roberta", _BART | {"d_model": 32, "init_std": 0.2}),
    "bert": ("masked", "bert", _ENCODER),
    "roberta": ("masked", "roberta", _ENCODER),
}

_AUTO_CLASSES = {
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "masked": "AutoModelForMaskedLM",
    "classifier": "AutoModelForSequenceClassification",
    "embedder": "AutoModel",
}
_SPECIALS = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>", "mask_token": "<mask>"}
_FRAMES = {
    "llama": ("<s> $A", "<s> $A <s> $B"),
    "t5": ("$A </s>", "$A </s> $B </s>"),
    "roberta": ("<s> $A </s>", "<s> $A </s> </s> $B </s>"),
}


@cache
def _byte_pairs():
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=list(_SPECIALS.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    words = [*CORPUS.split(), "The", "He", "She", "They", "Yes", "No"]
    core.train_from_iterator([*words, *(f" {word}" for word in words)], trainer)
    return core.to_str()


def _word_pieces():
    letters = string.ascii_lowercase + string.digits
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [
        *specials,
        *letters,
        *string.punctuation,
        *(f"##{x}" for x in letters),
        *CORPUS.split(),
    ]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    return transformers.BertTokenizer(vocab=vocabulary)


def tokenizer(style="gpt2", *, chat_template=None):
    """Adds no special token (gpt2), a start (llama), an end (t5) or both (roberta, bert)."""
    if style == "bert":
        return _word_pieces()
    core = Tokenizer.from_str(_byte_pairs())
    if style in _FRAMES:
        ends = [(token, core.token_to_id(token)) for token in ("<s>", "</s>")]
        core.post_processor = processors.TemplateProcessing(*_FRAMES[style], special_tokens=ends)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, chat_template=chat_template, **_SPECIALS
    )


def build(family="gpt2", kind=None, *, seed=0, chat_template=None, **config):
    """A live ``(model, tokenizer)``. Other keywords, such as ``id2label``, go to the config."""
    usual_kind, style, sizes = FAMILIES[family]
    words = tokenizer(style, chat_template=chat_template)
    settings = {
        "vocab_size": len(words),
        "pad_token_id": words.pad_token_id,
        "bos_token_id": words.bos_token_id,
        "eos_token_id": words.eos_token_id,
        # Wide enough that a wrong mask or position changes the scores plainly.
        "initializer_range": 0.2,
    }
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = getattr(transformers, _AUTO_CLASSES[kind or usual_kind]).from_config(
            transformers.AutoConfig.for_model(family, **settings | sizes | config)
        )
    return model.eval(), words


_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "patch_size": 4}
_QWEN_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "out_hidden_size": 32}
_QWEN_TEXT = {
    "head_dim": 8,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]},
}
# model type: (settings of the text side, settings of the vision side)
MULTIMODAL = {
    "llava": ({}, _VISION | {"num_attention_heads": 2, "image_size": 8}),
    "mistral3": ({"head_dim": 8}, _VISION | {"num_attention_heads": 2, "image_size": 8}),
    "qwen2_5_vl": (_QWEN_TEXT, _QWEN_VISION | {"num_heads": 2}),
    "qwen3_vl": (_QWEN_TEXT, _QWEN_VISION | {"num_heads": 2, "deepstack_visual_indexes": []}),
}


def build_multimodal(family):
    """A live ``(model, tokenizer)`` of a family that also takes images."""
    words = tokenizer("gpt2")
    text, vision = MULTIMODAL[family]
    ids = {f"{name}_token_id": getattr(words, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    text = _DECODER | ids | {"vocab_size": len(words), "initializer_range": 0.2} | text
    config = transformers.AutoConfig.for_model(
        family, text_config=copy.deepcopy(text), vision_config=dict(vision)
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return transformers.AutoModelForImageTextToText.from_config(config).eval(), words


def save(family, folder, kind=None, **options):
    """Write a model and its tokenizer to ``folder``, and return the folder."""
    for part in build(family, kind, **options):
        part.save_pretrained(folder)
    return folder


def save_lora(base, folder, *, seed=0, kind="causal", **config):
    """Write a LoRA adapter that changes the scores of the model in the folder ``base``."""
    import peft

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = getattr(transformers, _AUTO_CLASSES[kind]).from_pretrained(base)
        conv1d = model.config.model_type == "gpt2"
        settings = peft.LoraConfig(r=2, init_lora_weights=False, fan_in_fan_out=conv1d, **config)
        peft.get_peft_model(model, settings).save_pretrained(folder, save_embedding_layers=False)
    return folder
