"""Checks that language models write what they write in transformers, from every format."""

import argparse
import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import gguf_files
import language_models
import numpy as np
import onnx  # noqa: F401  It must be loaded before ONNX Runtime.
import onnxruntime
import optimum_exports
import small_decoders
import small_encoder_decoders
import soundfile
import torch
import transformers
from generation_checker import Checker

TOLERANCE = 1e-4
# Rounding a layer's input to bytes errs by up to 1/254 of each group's largest value.
TOLERANCE_IN_BYTES = 0.04
BLOCK_TYPES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"]


def logits_in_runtime(path: Path, ids: np.ndarray) -> np.ndarray:
    session = onnxruntime.InferenceSession(path)
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(ids.shape[1])[None].repeat(len(ids), 0),
    }
    feed = {
        port.name: inputs[port.name]
        if port.name in inputs
        else np.zeros((len(ids), port.shape[1], 0, port.shape[3]), "f")
        for port in session.get_inputs()
    }
    return np.array(session.run(["logits"], feed)[0])


def with_loop(checker: Checker, model: Path) -> Path:
    target = checker.scratch / f"{model.name}-loop.tyard"
    checker.call("convert", model, target, "--generation-loop")
    return target


def check_architectures(checker: Checker) -> None:
    ids = np.random.default_rng(0).integers(small_decoders.VOCABULARY, size=(2, 90))
    for variant in small_decoders.VARIANTS:
        folder = checker.scratch / variant
        model = small_decoders.save(variant, folder, max_shard_size="100KB" if variant == "qwen2" else "1GB")
        files = [folder, checker.scratch / f"{variant}.onnx", checker.scratch / f"{variant}.tyard"]
        for file in files[1:]:
            checker.call("convert", folder, file)
        checker.close(
            f"{variant} in ONNX Runtime",
            logits_in_runtime(files[1], ids),
            model(torch.tensor(ids)).logits.numpy(),
            TOLERANCE,
        )
        files.append(with_loop(checker, folder))
        if variant != "mistral":  # llama.cpp stores no window for it.
            files.append(
                gguf_files.write(folder, folder / "model.gguf", gguf_files.stored_as("F32"), "gpt-2")
            )
        if variant == "llama":
            files += [
                small_decoders.export(model, folder / f"cache-{each}.onnx", each) for each in (False, True)
            ]
        checker.same_text(folder, files, " A café, 東京 {{ 42 }} ", is_chat=True, penalty=1.3)
        checker.same_text(folder, files, small_decoders.PROSE[:1800])


def check_block_types(checker: Checker) -> None:
    folder = checker.scratch / "wide"
    model = small_decoders.save("qwen2", folder, width=256)
    ids = np.random.default_rng(0).integers(small_decoders.VOCABULARY, size=(1, 9))
    for name in BLOCK_TYPES:
        matrices: list[np.ndarray] = []
        file = gguf_files.write(
            folder, folder / f"{name}.gguf", small_decoders.random_blocks(name, matrices), "gpt-2"
        )
        for parameter, values in zip(
            (each for each in model.parameters() if each.ndim == 2), matrices, strict=True
        ):
            parameter.data = torch.tensor(values)
        expected = model(torch.tensor(ids)).logits.numpy()
        checker.close(
            f"{name}, exactly", checker.logits(file, ids, "--backend", "reference"), expected, TOLERANCE
        )
        checker.close(name, checker.logits(file, ids), expected, TOLERANCE_IN_BYTES)
        said = checker.call("convert", file, folder / "exported.onnx")
        checker.judge(f"{name} exported", ("cannot run" in said) == (name in ("Q5_1", "Q5_K")), said)
        if "cannot run" not in said:
            actual = logits_in_runtime(folder / "exported.onnx", ids)
            checker.close(f"{name} in ONNX Runtime", actual, expected, TOLERANCE_IN_BYTES)


def check_optimum(checker: Checker) -> None:
    whisper, t5 = checker.scratch / "whisper", checker.scratch / "t5"
    small_encoder_decoders.save_whisper(whisper)
    small_encoder_decoders.save_t5(t5)
    decoders = [checker.scratch / name for name in ("llama", "gpt2", "mistral")]
    exports = optimum_exports.export(
        (optimum_exports.SPEECH, whisper),
        (optimum_exports.TEXT_TO_TEXT, t5),
        *((optimum_exports.DECODER, folder) for folder in decoders),
    )
    for folder, export in zip(decoders, exports[2:], strict=True):
        looped = with_loop(checker, export)
        checker.same_text(folder, [export, looped], small_decoders.PROSE[:400])
        # Mistral's mask has a window, which rules the fixed room out.
        is_in_place = "GroupQueryAttention" in looped.read_text()
        checker.judge(
            f"{folder.name}'s cache", is_in_place == (folder.name != "mistral"), f"in place: {is_in_place}"
        )

    def forms_of(export: Path) -> list[Path]:
        plain = export.with_name(f"{export.name}-plain")
        shutil.copytree(export, plain, ignore=shutil.ignore_patterns("*merged*"))
        exported = checker.scratch / f"{export.name}.onnx"
        checker.call("convert", export, exported)
        return [export, plain, exported, with_loop(checker, export)]

    checker.same_answer(t5, forms_of(exports[1]), "the graph runs each node")
    checker.refuses("it gives features", "generate", exports[1] / "encoder_model.onnx", "--prompt=a")
    checker.refuses("open the folder", "generate", exports[0] / "decoder_model_merged.onnx", "--prompt=a")
    for model in (exports[0], exports[0] / "decoder_model_merged.onnx"):
        checker.call(
            "quantize",
            model,
            "--weight-bits=4",
            "-o",
            checker.scratch / "blocks.onnx",
            "--seconds=0.01",
            *["--dim=decoder_sequence_length=1"] * model.is_file(),
        )
    files = forms_of(exports[0])
    for seconds, language in ((0.7, None), (1, "fr"), (4.3, None), (2.6, "de")):
        sound = checker.scratch / f"{seconds}.wav"
        time = np.arange(int(16_000 * seconds)) / 16_000
        soundfile.write(sound, np.sin(3000 * time**2 + 40 * np.sin(9 * time)) * np.cos(5 * time) / 2, 16_000)
        checker.same_transcript(whisper, files, sound, language)


def check_quantising(checker: Checker) -> None:
    text, report = checker.scratch / "text.txt", checker.scratch / "report.json"
    text.write_text(small_decoders.PROSE[:700])
    for name in ("llama", "qwen2", f"gpt2-{optimum_exports.DECODER}"):
        folder, target = checker.scratch / name.split("-")[0], checker.scratch / "blocks.onnx"
        checker.call(
            "quantize",
            checker.scratch / name,
            "--weight-bits=4",
            "--data",
            text,
            "-o",
            target,
            "--json",
            report,
            "--seconds=0.01",
        )
        scores = json.loads(report.read_text())["text"]
        ids = np.array(
            [transformers.PreTrainedTokenizerFast.from_pretrained(folder).encode(text.read_text())]
        )
        before = transformers.AutoModelForCausalLM.from_pretrained(folder)(torch.tensor(ids)).logits
        checker.call("run", target, "--text", text.read_text(), "-o", checker.scratch)
        after = np.load(checker.scratch / "output_0.npy")
        checker.close(
            f"{name} in 4 bits, in ONNX Runtime", logits_in_runtime(target, ids), after, TOLERANCE_IN_BYTES
        )
        losses = [
            torch.nn.functional.cross_entropy(each[0, :-1], torch.tensor(ids[0, 1:]))
            for each in (before, torch.tensor(after))
        ]
        checker.close(f"{name}'s perplexity", np.log(scores["perplexity"]), np.array(losses, float), 0.002)
        share = (before.numpy().argmax(-1) == after.argmax(-1))[0, :-1].mean()
        checker.judge(
            f"{name}'s agreement",
            abs(scores["top_token_agreement"] - share) < 0.04 and share > 0.5,
            f"{scores}, {share}",
        )


def check_published(checker: Checker, models: Path) -> None:
    smol = language_models.hub_folder(language_models.SMOL, models)
    files = [
        smol,
        *optimum_exports.export((optimum_exports.DECODER, smol)),
        language_models.smol_gguf("F16", models),
    ]
    checker.same_text(smol, files, "Why is the sky blue? Answer in 20 words, s'il vous plaît.", is_chat=True)
    checker.same_text(smol, files, small_decoders.PROSE[:3000])
    gpt2 = language_models.hub_folder("distilbert/distilgpt2", models)
    checker.same_text(gpt2, [gpt2], "The capital of France", penalty=1.2)
    t5 = language_models.hub_folder("google/flan-t5-small", models)
    checker.same_answer(
        t5,
        optimum_exports.export((optimum_exports.TEXT_TO_TEXT, t5)),
        "Translate to German: The ferry came back on a quiet morning.",
    )
    whisper = language_models.hub_folder(language_models.WHISPER, models)
    for seconds in (30, 100):
        sound = language_models.speech(checker.program, models, seconds)
        checker.same_transcript(whisper, optimum_exports.export((optimum_exports.SPEECH, whisper)), sound)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument(
        "--models", type=Path, help="check published models, kept in this folder, instead of small ones"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        checker = Checker(arguments.program, Path(scratch))
        if arguments.models:
            check_published(checker, arguments.models)
        else:
            check_architectures(checker)
            check_block_types(checker)
            check_optimum(checker)
            check_quantising(checker)
    print(f"{checker.passed} of {checker.passed + checker.failed} comparisons of language models agree")
    return 1 if checker.failed else 0


if __name__ == "__main__":
    sys.exit(main())
