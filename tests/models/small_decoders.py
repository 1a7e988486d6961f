"""Small seeded language models of each architecture, saved as transformers and its exporters save them."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
import tokenizers
import torch
import transformers
from gguf_files import Encoder
from torch import Tensor, nn

WORDS = [
    "the",
    "a",
    "graph",
    "node",
    "of",
    "runs",
    "weights",
    "12",
    "and",
    "layer,",
    "time.",
    "tensor",
    "each",
    "is",
    "shape\n",
    "branch",
    "loop",
    "its",
]
PROSE = " ".join("".join(pair) for pair in np.random.default_rng(0).choice(WORDS, (2000, 2)))
VOCABULARY = 400
TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}[{{ message.role | upper }}] {{ message.content | trim }}"
    "{{ eos_token }}\n{% endfor %}{% if add_generation_prompt %}[ASSISTANT]{% endif %}"
)
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
    "rope_theta": 500.0,
}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("llama", {"tie_word_embeddings": True}),
    "llama3": ("llama", {"rope_scaling": LLAMA3, "rope_theta": 500.0, "attention_bias": True}),
    "mistral": ("mistral", {"sliding_window": 70, "head_dim": 80}),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "gpt2": ("gpt2", {}),
}


def trained_tokenizer() -> transformers.PreTrainedTokenizerFast:
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([PROSE], VOCABULARY, special_tokens=["<s>", "</s>"], show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(tokenizer.to_str()),
        bos_token="<s>",
        eos_token="</s>",
        chat_template=TEMPLATE,
    )


def save(variant: str, folder: Path, width: int = 64, **options: Any) -> transformers.PreTrainedModel:
    kind, settings = VARIANTS[variant]
    sizes = {
        "hidden_size": width,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 512,
    }
    if kind != "gpt2":
        sizes |= {"intermediate_size": 2 * width, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=VOCABULARY, bos_token_id=0, eos_token_id=1, **sizes, **settings
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    # Fresh biases and norms are neutral, and fresh matrices so small that every token would look alike.
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * (width**-0.5 if parameter.ndim == 2 else 0.2)
    model.save_pretrained(folder, **options)
    trained_tokenizer().save_pretrained(folder)
    return model


def random_blocks(name: str, seen: list[np.ndarray]) -> Encoder:
    """Python cannot quantise to every type, but it can read them all. So the blocks are random, among those
    whose values have a sensible size. Those values are appended to `seen`."""
    kind = gguf.GGMLQuantizationType[name]
    length, size = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(0)
    blocks = random.integers(256, size=(40_000, size), dtype=np.uint8)
    largest = np.abs(gguf.dequantize(blocks, kind)).max(1)
    blocks = blocks[(largest > 0.03) & (largest < 0.2)]

    def encode(matrix: np.ndarray) -> tuple[np.ndarray, gguf.GGMLQuantizationType]:
        stored = random.choice(blocks, matrix.size // length).reshape(len(matrix), -1)
        seen.append(gguf.dequantize(stored, kind))
        return stored, kind

    return encode


class SpeltOut(nn.Module):
    """Has the inputs and outputs of Optimum's exports."""

    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        is_seen = (mask.cumsum(1)[:, None, None] <= positions[:, None, :, None] + 1) & (
            mask[:, None, None] > 0
        )
        bias = torch.where(is_seen, 0.0, -1e9)
        logits = self.model(ids, attention_mask=bias, position_ids=positions, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers if past for part in (layer.keys, layer.values))


def export(model: transformers.PreTrainedModel, path: Path, has_cache: bool) -> Path:
    config = model.config
    parts = [
        f"{layer}.{part}"
        for layer in range(config.num_hidden_layers * has_cache)
        for part in ("key", "value")
    ]
    past = [torch.zeros(1, config.num_key_value_heads, 2, config.head_dim) for _ in parts]
    before = 2 * has_cache
    axes = {"input_ids": {1: "new"}, "attention_mask": {1: "total"}, "position_ids": {1: "new"}}
    axes |= {f"past_key_values.{part}": {2: "past"} for part in parts}
    torch.onnx.export(
        SpeltOut(model).eval(),
        (torch.ones(1, 3).long(), torch.ones(1, before + 3).long(), torch.arange(3)[None] + before, *past),
        path,
        input_names=list(axes),
        output_names=["logits", *(f"present.{part}" for part in parts)],
        dynamic_axes=axes,
        dynamo=False,
    )
    return path
