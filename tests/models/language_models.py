"""Fetches SmolLM2, and makes the files of it that people have."""

import subprocess
import sys
from pathlib import Path

import gguf_files
import huggingface_hub

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = [
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
]


def hub_folder(name: str, models: Path) -> Path:
    folder = models / name.split("/")[1]
    for file in FILES:
        if not (folder / file).exists():
            huggingface_hub.hf_hub_download(name, file, local_dir=folder)
    return folder


def smol_gguf(kind: str, models: Path) -> Path:
    """`kind` is F16, or a mixture that llama.cpp's quantiser makes from that, such as Q4_0 or Q4_K_M."""
    target, draft = models / f"smollm2-{kind}.gguf", models / "draft.gguf"
    if target.exists():
        return target
    if kind == "F16":
        gguf_files.write(hub_folder(SMOL, models), draft, gguf_files.stored_as(kind), "smollm")
    else:
        import llama_cpp

        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        if llama_cpp.llama_model_quantize(bytes(smol_gguf("F16", models)), bytes(draft), settings) != 0:
            raise RuntimeError(f"llama.cpp could not make {kind}")
    return draft.rename(target)


def smol_genai(models: Path) -> Path:
    target, draft = models / "smollm2-genai", models / "draft-genai"
    if not target.exists():
        # onnx must be loaded before ONNX Runtime.
        builder = (
            "import onnx, runpy; runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
        )
        folders: list[str | Path] = [
            "-i",
            hub_folder(SMOL, models),
            "-o",
            draft,
            "-c",
            models / "genai-cache",
        ]
        options = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        subprocess.run([sys.executable, "-c", builder, *folders, *options], check=True, capture_output=True)
        draft.rename(target)
    return target
