"""Fetches language models, and makes the files of them that people have."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf_files
import huggingface_hub
import numpy as np
import shipped_folders
import soundfile
import soxr

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
FILES = [
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
]
# Phonemes need no espeak-ng. They tell of a ferry that comes back to a village.
SENTENCES = [
    "ðə hˈɑːɹbɚ wʌz kwˈaɪət ɔnðə mˈɔːɹnɪŋ ðætðə fˈɛɹi kˈeɪm bˈæk.",
    "nˈoʊbɑːdi hæd ɛkspˈɛktᵻd ɪt bᵻfˌoːɹ ðɪ ˈɛnd ʌvðə wˈiːk.",
    "ɐ bˈɔɪ ɹˈæn ˌʌp ðə hˈɪl tə tˈɛl ðə bˈeɪkɚ hˌuː tˈoʊld ˈɛvɹɪwˌʌn ˈɛls.",
    "baɪ nˈuːn ðə hˈoʊl vˈɪlɪdʒ stˈʊd ɔnðə pˈɪɹ.",
    "ðə kˈæptɪn sˈɛd ðætðə stˈoːɹm hæd pˈæst tə ðə nˈɔːɹθ.",
    "hiː hæd bɹˈɔːt lˈɛɾɚz kˈɔfi ænd ɐ nˈuː bˈɛl fɚðə skˈuːl.",
    "ðæt ˈiːvnɪŋ ðɛɹwˌʌz mjˈuːzɪk ʌntˈɪl ðə lˈæmps wɛnt ˈaʊt.",
    "ɪnðə mˈɔːɹnɪŋ ðə sˈiː wʌz ɡɹˈeɪ ɐɡˈɛn.",
]


def hub_folder(name: str, models: Path) -> Path:
    folder = models / name.split("/")[1]
    for file in FILES + ["preprocessor_config.json"] * (name == WHISPER):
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


def speech(program: Path, models: Path, seconds: int) -> Path:
    """A WAV file of 16 kHz, in which Piper reads English for just under this long."""
    target = models / f"speech-{seconds}.wav"
    if target.exists():
        return target
    voice = shipped_folders.shipped_model("piper", models)
    parts: list[np.ndarray] = []
    with tempfile.TemporaryDirectory() as scratch:
        for sentence in itertools.cycle(SENTENCES):
            subprocess.run(
                [program, "run", voice, "--text", f"[[{sentence}]]", "-o", scratch],
                check=True,
                capture_output=True,
            )
            samples, rate = soundfile.read(Path(scratch) / "output_0.wav", dtype="float32")
            part = np.append(soxr.resample(samples, rate, 16_000), np.zeros(3_000, "f"))
            if sum(map(len, parts)) + len(part) > 16_000 * seconds:
                break
            parts.append(part)
    soundfile.write(target, np.concatenate(parts), 16_000)
    return target
