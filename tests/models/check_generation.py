"""Checks that language models write what they write in transformers, from every format."""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import gguf_files
import language_models
import numpy as np
import onnx  # noqa: F401  It must be loaded before ONNX Runtime.
import onnxruntime
import small_decoders
import torch
import transformers
from check_models import error_of

TOKENS = 24
TOLERANCE = 1e-4
# Rounding a layer's input to bytes errs by up to 1/254 of each group's largest value.
TOLERANCE_IN_BYTES = 0.04
BLOCK_TYPES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"]


class Checker:
    def __init__(self, program: Path, scratch: Path) -> None:
        self.program, self.scratch = program, scratch
        self.passed = self.failed = 0

    def call(self, *words: str | Path) -> str:
        finished = subprocess.run([self.program, *words], capture_output=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(f"{words[:2]} exits with {finished.returncode}: {finished.stderr.decode()}")
        return finished.stderr.decode()

    def judge(self, what: str, passes: bool, detail: object) -> None:
        self.passed += passes
        self.failed += not passes
        if not passes:
            print(f"FAILED {what}: {detail}", flush=True)

    def written(self, model: Path, prompt: str, *options: str) -> Any:
        report = self.scratch / "report.json"
        self.call(
            "generate", model, f"--prompt={prompt}", "--tokens", str(TOKENS), "--json", report, *options
        )
        return json.loads(report.read_text())

    def logits(self, model: Path, ids: np.ndarray, *options: str) -> np.ndarray:
        np.save(self.scratch / "ids.npy", ids)
        self.call("run", model, "-i", f"input_ids={self.scratch / 'ids.npy'}", "-o", self.scratch, *options)
        return np.array(np.load(self.scratch / "output_0.npy"))

    def same_text(
        self, folder: Path, files: list[Path], prompt: str, is_chat: bool = False, penalty: float = 1
    ) -> None:
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        ids = tokenizer.encode(prompt)
        if is_chat:
            message = [{"role": "user", "content": prompt}]
            ids = tokenizer.apply_chat_template(message, add_generation_prompt=True, return_dict=False)
        whole = model.generate(
            torch.tensor([ids]), max_new_tokens=TOKENS, do_sample=False, repetition_penalty=penalty
        )
        tokens = whole[0, len(ids) :].tolist()
        expected = ids, tokens, tokenizer.decode(tokens, skip_special_tokens=True)
        for file in files:
            report = self.written(file, prompt, f"--repetition-penalty={penalty}", *["--chat"] * is_chat)
            actual = report["prompt_tokens"], report["tokens"], report["text"]
            self.judge(
                f"{folder.name}: {file.name}", actual == expected, f"{actual[1:]}, expected {expected[1:]}"
            )

    def close(self, what: str, actual: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
        error = error_of(actual, expected)
        self.judge(what, error <= tolerance, f"{error:.1e}; the limit is {tolerance:.1e}")


def logits_in_runtime(path: Path, ids: np.ndarray) -> np.ndarray:
    session = onnxruntime.InferenceSession(path)
    inputs = {"input_ids": ids, "position_ids": np.arange(ids.shape[1])[None].repeat(len(ids), 0)}
    feed = {
        port.name: inputs[port.name]
        if port.name in inputs
        else np.zeros((len(ids), port.shape[1], 0, port.shape[3]), "f")
        for port in session.get_inputs()
    }
    return np.array(session.run(["logits"], feed)[0])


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
        if variant != "mistral":  # llama.cpp stores no window for it.
            files.append(
                gguf_files.write(folder, folder / "model.gguf", gguf_files.stored_as("F32"), "gpt-2")
            )
        if variant == "llama":
            files += [
                small_decoders.export(model, folder / f"cache-{each}.onnx", each) for each in (False, True)
            ]
        checker.same_text(folder, files, " A café, 東京 {{ 42 }} ", is_chat=True, penalty=1.3)
        # This prompt is read in two parts.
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


def check_published(checker: Checker, models: Path) -> None:
    smol = language_models.hub_folder(language_models.SMOL, models)
    files = [smol, language_models.smol_gguf("F16", models)]
    checker.same_text(smol, files, "Why is the sky blue? Answer in 20 words, s'il vous plaît.", is_chat=True)
    checker.same_text(smol, files, small_decoders.PROSE[:3000])
    gpt2 = language_models.hub_folder("distilbert/distilgpt2", models)
    checker.same_text(gpt2, [gpt2], "The capital of France", penalty=1.2)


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
    print(f"{checker.passed} of {checker.passed + checker.failed} comparisons of language models agree")
    return 1 if checker.failed else 0


if __name__ == "__main__":
    sys.exit(main())
