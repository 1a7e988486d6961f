"""A small seeded Whisper and T5, saved as transformers saves them."""

from pathlib import Path

import small_decoders
import torch
import transformers

LANGUAGES = ["<|en|>", "<|de|>", "<|fr|>"]
CLIP_SECONDS = 1


def varied(model: transformers.PreTrainedModel, spread: float) -> transformers.PreTrainedModel:
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * spread
    return model.eval()


def save_whisper(folder: Path) -> None:
    tokenizer = small_decoders.trained_tokenizer()
    special = [
        "<|endoftext|>",
        "<|startoftranscript|>",
        *LANGUAGES,
        "<|translate|>",
        "<|transcribe|>",
        "<|notimestamps|>",
    ]
    tokenizer.add_tokens(special, special_tokens=True)
    tokenizer.add_tokens([f"<|{step / 50:.2f}|>" for step in range(50 * CLIP_SECONDS + 1)])
    ids = dict(zip(special, tokenizer.convert_tokens_to_ids(special), strict=True))
    end, start = ids["<|endoftext|>"], ids["<|startoftranscript|>"]
    tokens = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end, "decoder_start_token_id": start}
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 64))
    }
    config = transformers.WhisperConfig(
        vocab_size=len(tokenizer),
        d_model=32,
        max_source_positions=50 * CLIP_SECONDS,
        max_target_positions=24,
        **sizes,
        **tokens,
    )
    torch.manual_seed(0)
    model = varied(transformers.WhisperForConditionalGeneration(config), 0.4)
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=True,
        lang_to_id={name: ids[name] for name in LANGUAGES},
        task_to_id={name: ids[f"<|{name}|>"] for name in ("translate", "transcribe")},
        forced_decoder_ids=[[1, None], [2, ids["<|transcribe|>"]]],
        no_timestamps_token_id=ids["<|notimestamps|>"],
        suppress_tokens=list(range(0, 400, 3)),
        begin_suppress_tokens=[end],
        max_initial_timestamp_index=10,
        max_length=24,
        **tokens,
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    transformers.WhisperFeatureExtractor(chunk_length=CLIP_SECONDS).save_pretrained(folder)


def save_t5(folder: Path) -> None:
    config = transformers.T5Config(
        vocab_size=small_decoders.VOCABULARY,
        d_model=32,
        d_kv=8,
        d_ff=64,
        num_layers=2,
        num_heads=4,
        decoder_start_token_id=0,
    )
    torch.manual_seed(0)
    varied(transformers.T5ForConditionalGeneration(config), 0.5).save_pretrained(folder)
    small_decoders.trained_tokenizer().save_pretrained(folder)
