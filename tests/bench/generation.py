"""Times SmolLM2 beside llama.cpp and ONNX Runtime GenAI, and compares the quantised files' perplexities.

The engines take turns, each in a new process, and a speed-up is the median of the rounds' ratios.
"""

import argparse
import json
import os
import pydoc_data.topics
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from against_pytorch import judge
from runners import in_own_process

PROMPT_TOKENS = 128
NEW_TOKENS = 64
SCORED_TOKENS = 512
LEAST_SPEED_UP = 1.3
MOST_SECONDS_TO_FIRST_TOKEN = 1
MOST_MEMORY_OVER_FILE = 1.3
KINDS = ["Q4_0", "Q8_0", "Q4_K_M", "F16", "GenAI"]


@dataclass(frozen=True)
class Speeds:
    """In tokens a second."""

    prompt: float
    new: float


def prepare(models: Path) -> tuple[dict[str, Path], str, list[int]]:
    """Gives the files, the prompt, and the tokens to score."""
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import language_models
    import tokenizers

    folder = language_models.hub_folder(language_models.SMOL, models)
    files = {kind: language_models.smol_gguf(kind, models) for kind in KINDS[:-1]}
    files["GenAI"] = language_models.smol_genai(models)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    prose = "\n\n".join(pydoc_data.topics.topics[name] for name in ("objects", "execmodel"))
    ids = tokenizer.encode(" ".join(prose.split())).ids
    return files, tokenizer.decode(ids[:PROMPT_TOKENS]), ids[:SCORED_TOKENS]


def speeds_in_llama_cpp(model: Path, ids: list[int], threads: int) -> Speeds:
    import llama_cpp

    engine = llama_cpp.Llama(
        str(model), n_ctx=256, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False
    )
    engine.eval(ids)  # It warms up, which Tensoryard does not get to do.
    engine.reset()
    start = time.perf_counter()
    engine.eval(ids)
    middle = time.perf_counter()
    for token in ids[1:NEW_TOKENS]:
        engine.eval([token])
    return Speeds(len(ids) / (middle - start), (NEW_TOKENS - 1) / (time.perf_counter() - middle))


def speeds_in_genai(model: Path, ids: list[int], threads: int) -> Speeds:
    import onnx  # noqa: F401  It must be loaded before ONNX Runtime.
    import onnxruntime_genai as genai

    config = genai.Config(str(model))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    engine = genai.Model(config)
    settings = genai.GeneratorParams(engine)
    settings.set_search_options(max_length=len(ids) + NEW_TOKENS, min_length=len(ids) + NEW_TOKENS)
    genai.Generator(engine, settings).append_tokens(ids)
    generator = genai.Generator(engine, settings)
    start = time.perf_counter()
    generator.append_tokens(ids)
    generator.generate_next_token()
    middle = time.perf_counter()
    for _ in range(NEW_TOKENS - 1):
        generator.generate_next_token()
    return Speeds(len(ids) / (middle - start), (NEW_TOKENS - 1) / (time.perf_counter() - middle))


def perplexity(logits: np.ndarray, ids: list[int]) -> float:
    scores = logits[:-1].astype(np.float64)
    return float(np.exp(np.mean(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(scores)), ids[1:]])))


def perplexity_in_llama_cpp(model: Path, ids: list[int]) -> float:
    import llama_cpp

    engine = llama_cpp.Llama(str(model), n_ctx=len(ids), logits_all=True, verbose=False)
    engine.eval(ids)
    return perplexity(engine.scores[: len(ids)], ids)


def perplexity_in_runtime(model: Path, ids: list[int]) -> float:
    import onnx  # noqa: F401
    import onnxruntime

    session = onnxruntime.InferenceSession(model / "model.onnx")
    width = json.loads((model / "genai_config.json").read_text())["model"]["decoder"]["head_size"]
    feed = {port.name: np.zeros((1, port.shape[1], 0, width), "f") for port in session.get_inputs()[2:]}
    feed |= {"input_ids": np.array([ids]), "attention_mask": np.ones((1, len(ids)), np.int64)}
    return perplexity(session.run(["logits"], feed)[0][0], ids)


@dataclass(frozen=True)
class Bench:
    program: Path
    scratch: Path
    threads: int
    prompt: str

    def call(self, *words: str | Path) -> int:
        """Gives the peak of its memory, in bytes."""
        command = [self.program, *words]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise RuntimeError(f"{command} failed")
        return usage.ru_maxrss * 1024

    def generate(self, model: Path, tokens: int) -> tuple[Speeds, list[int], int]:
        """Also gives the prompt's tokens, and the peak of memory without the cache."""
        path = self.scratch / "report.json"
        options = [
            "--tokens",
            str(tokens),
            "--ignore-end",
            "--threads",
            str(self.threads),
            "--json",
            str(path),
        ]
        peak = self.call("generate", model, f"--prompt={self.prompt}", *options)
        report = json.loads(path.read_text())
        speeds = Speeds(report["prefill_tokens_per_s"], report["decode_tokens_per_s"])
        return speeds, report["prompt_tokens"], peak - report["cache_bytes"]

    def perplexity(self, model: Path, ids: list[int]) -> float:
        np.save(self.scratch / "input_0.npy", [ids])
        options = ["--dim", f"total_sequence_length={len(ids)}"] if model.is_dir() else []
        self.call(
            "run", model, "-i", f"input_ids={self.scratch / 'input_0.npy'}", "-o", self.scratch, *options
        )
        return perplexity(np.load(self.scratch / "output_0.npy")[0], ids)


def race(bench: Bench, kind: str, model: Path, rounds: int) -> list[bool]:
    pairs = []
    for _ in range(rounds):
        ours, ids, _ = bench.generate(model, NEW_TOKENS)
        rival = speeds_in_genai if kind == "GenAI" else speeds_in_llama_cpp
        pairs.append((ours, in_own_process(rival, model, ids, bench.threads)))
    results = []
    for part in ("prompt", "new"):
        ratios = [getattr(ours, part) / getattr(theirs, part) for ours, theirs in pairs]
        rates = [statistics.median(getattr(each, part) for each in side) for side in zip(*pairs, strict=True)]
        ratio = statistics.median(ratios)
        figures = (
            f"{rates[0]:.0f} against {rates[1]:.0f}: {ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
        )
        results.append(judge(ratio >= LEAST_SPEED_UP, f"{kind}, {part} tokens: {figures}"))
    return results


def costs(bench: Bench, kind: str, model: Path, own_bytes: int) -> list[bool]:
    start = time.perf_counter()
    bench.generate(model, 1)
    seconds = time.perf_counter() - start
    share = (bench.generate(model, NEW_TOKENS)[2] - own_bytes) / model.stat().st_size
    return [
        judge(seconds < MOST_SECONDS_TO_FIRST_TOKEN, f"{kind}: {seconds:.2f} s to open it and write a token"),
        judge(share < MOST_MEMORY_OVER_FILE, f"{kind}: {share:.2f} times the file in memory"),
    ]


def arguments_of_race(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps the models")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    arguments = arguments_of_race(__doc__)
    files, prompt, scored = in_own_process(prepare, arguments.models)

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.program, Path(scratch), arguments.threads, prompt)
        own_bytes = bench.call("run", Path(__file__).parents[2] / "resources" / "examples" / "lenet.tyard")
        print(f"Tokens a second; target {LEAST_SPEED_UP}×. The program alone takes {own_bytes / 1e6:.0f} MB.")
        for kind in KINDS:
            results += race(bench, kind, files[kind], arguments.rounds)
            results += costs(bench, kind, files[kind], own_bytes) if kind != "GenAI" else []

        print(f"Perplexity, which is {bench.perplexity(files['F16'], scored):.3f} in f32; target within 1%")
        for kind in (each for each in KINDS if each != "F16"):
            ours = bench.perplexity(files[kind], scored)
            theirs = in_own_process(
                perplexity_in_runtime if kind == "GenAI" else perplexity_in_llama_cpp, files[kind], scored
            )
            results.append(
                judge(ours < 1.01 * theirs, f"{kind}: {ours:.3f}, and {theirs:.3f} in its own engine")
            )
        own = Path(scratch) / "own.onnx"
        bench.call("quantize", files["F16"], "--weight-bits", "4", "-o", own, "--seconds", "0.01")
        megabytes = own.stat().st_size / 1e6
        print(f"From quantize --weight-bits 4, in {megabytes:.0f} MB: {bench.perplexity(own, scored):.3f}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
