"""Runs the program's commands for language models, and judges them against transformers."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers
from check_models import error_of

TOKENS = 24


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

    def refuses(self, cause: str, *words: str | Path) -> None:
        said = subprocess.run([self.program, *words], capture_output=True, check=False).stderr.decode()
        self.judge(f"refusing {words[1]}", said.startswith("error") and cause in said, said)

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

    def same_answer(self, folder: Path, files: list[Path], prompt: str) -> None:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
        ids = transformers.PreTrainedTokenizerFast.from_pretrained(folder).encode(prompt)
        expected = model.generate(
            torch.tensor([ids]), max_new_tokens=TOKENS, do_sample=False, repetition_penalty=1.5
        )[0, 1:].tolist()
        for file in files:
            tokens = self.written(file, prompt, "--repetition-penalty=1.5")["tokens"]
            self.judge(f"{folder.name}: {file.name}", tokens == expected, f"{tokens}, expected {expected}")

    def same_transcript(
        self, folder: Path, files: list[Path], sound: Path, language: str | None = None
    ) -> None:
        model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
        extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
        samples, rate = soundfile.read(sound, dtype="float32")
        is_long = len(samples) > extractor.n_samples
        features = extractor(
            samples,
            sampling_rate=rate,
            truncation=not is_long,
            padding="longest" if is_long else "max_length",
            return_tensors="pt",
        )
        expected = model.generate(
            **features,
            return_timestamps=is_long,
            language=language,
            force_unique_generate_call=not is_long or None,
        )[0].tolist()
        end, report = model.generation_config.eos_token_id, self.scratch / "report.json"
        for file in files:
            self.call(
                "generate",
                file,
                "--audio",
                sound,
                "--json",
                report,
                *[f"--language={language}"] * bool(language),
            )
            written = json.loads(report.read_text())
            tokens = written["tokens"] if is_long else written["prompt_tokens"] + written["tokens"]
            self.judge(
                f"{sound.name}: {file.name}",
                tokens == expected and (not is_long or end not in tokens),
                f"{tokens}, expected {expected}",
            )

    def close(self, what: str, actual: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
        error = error_of(actual, expected)
        self.judge(what, error <= tolerance, f"{error:.1e}; the limit is {tolerance:.1e}")
