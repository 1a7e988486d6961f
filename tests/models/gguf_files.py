"""Writes a Hugging Face folder as GGUF, with llama.cpp's own Python package."""

import json
from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np
import torch
import transformers

Encoder = Callable[[np.ndarray], tuple[np.ndarray, gguf.GGMLQuantizationType]]
"""Turns a matrix of floats into what the file stores."""

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "gpt2": gguf.MODEL_ARCH.GPT2,
}


def stored_as(name: str) -> Encoder:
    kind = gguf.GGMLQuantizationType[name]
    return lambda matrix: (gguf.quantize(matrix, kind), kind)


def with_neighbouring_pairs(rows: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbours in a Llama, where transformers pairs the two halves of a head."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def add_sizes(writer: gguf.GGUFWriter, model: transformers.PreTrainedModel) -> None:
    config = model.config
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "gpt2":
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    width = model.model.layers[0].self_attn.head_dim
    base = (getattr(config, "rope_parameters", None) or vars(config))["rope_theta"]
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_rope_dimension_count(width)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(base)
    if model.model.rotary_emb.rope_type == "llama3":
        plain = base ** -(np.arange(0, width, 2) / width)
        writer.add_tensor(
            "rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32)
        )


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, pre_tokenizer: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    spelt = json.loads((folder / "tokenizer.json").read_text())
    special = {token["id"]: token["special"] for token in spelt["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.USER_DEFINED, None: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_types([kinds[special.get(number)] for number in range(len(tokenizer))])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in spelt["model"]["merges"]]
    )
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)


def write(folder: Path, target: Path, encode: Encoder, pre_tokenizer: str) -> Path:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config = model.config
    architecture = ARCHITECTURES[config.model_type]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    add_sizes(writer, model)
    add_vocabulary(writer, folder, pre_tokenizer)

    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for own_name, parameter in model.named_parameters():
        name = names.get_name(own_name, try_suffixes=(".weight", ".bias"))
        values = parameter.detach().numpy()
        if config.model_type == "gpt2" and name.startswith("blk."):
            values = values.T
        if architecture == gguf.MODEL_ARCH.LLAMA and (".attn_q." in name or ".attn_k." in name):
            values = with_neighbouring_pairs(values, len(values) // model.model.layers[0].self_attn.head_dim)
        values = np.ascontiguousarray(values)
        stored, kind = encode(values) if values.ndim == 2 else (values, None)
        writer.add_tensor(name, stored, raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target
