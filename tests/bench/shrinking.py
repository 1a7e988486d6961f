"""Shrinks a wide CNN and DistilBERT to their budgets, and checks each file in ONNX Runtime."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import models_to_shrink
import numpy as np
import transformers
from runners import Job, Rival, Tensors, in_own_process
from training_twins import read_part

MOST_MINUTES = 15
ROUNDS = 5


@dataclass(frozen=True)
class Case:
    model: Path
    data: Path
    inputs: Tensors
    speedup: float
    max_drop: float
    search_minutes: float
    options: tuple[str, ...] = ()
    most_megabytes: float = float("inf")
    rival_speedup: float = 0


def fashion_case(name: str, data: Path, cache: Path) -> Case:
    model = in_own_process(models_to_shrink.wide_cnn, data, cache)
    inputs = {"image": read_part(data, "t10k")[0][:1].numpy()}
    if name == "pruned":
        return Case(model, data, inputs, 3, 1, 3, ("--only", "prune"), rival_speedup=2)
    return Case(model, data, inputs, 6, 1, 7)


def sentiment_case(corpora: Path, cache: Path) -> Case:
    model = models_to_shrink.sentiment_model(cache)
    data = models_to_shrink.review_sentences(corpora, cache)
    sentences = sorted(data.read_text("utf-8").splitlines(), key=len)
    tokens = transformers.AutoTokenizer.from_pretrained(model.parent)(sentences[len(sentences) // 2])
    inputs = {name: np.array([tokens[name]]) for name in ["input_ids", "attention_mask"]}
    return Case(model, data, inputs, 3, 3, 14, ("--max-size", "60"), most_megabytes=60)


def speedup_in_onnxruntime(case: Case, small: Path, threads: int) -> float:
    for at, values in enumerate(case.inputs.values()):
        np.save(small.parent / f"input_{at}.npy", values)
    before, after = (
        Rival("onnxruntime", Job(model, small.parent, list(case.inputs), threads))
        for model in [case.model, small]
    )
    if before.first_run.outputs[0].argmax() != after.first_run.outputs[0].argmax():
        print("  ONNX Runtime gives the two files different classes for the timed sample")
    ratio = statistics.median(before.median_ms(1) / after.median_ms(1) for _ in range(ROUNDS))
    before.close()
    after.close()
    return ratio


def shrink(program: Path, case: Case, small: Path, threads: int) -> dict[str, Any]:
    report = small.with_suffix(".json")
    budget = ["--speedup", case.speedup, "--max-drop", case.max_drop, "--minutes", case.search_minutes]
    files = [case.model, "--data", case.data, "-o", small, "--json", report]
    words = [program, "shrink", *files, *budget, *case.options, "--threads", threads]
    subprocess.run([str(word) for word in words], check=False)
    return dict(json.loads(report.read_text()))


def meets_its_targets(program: Path, case: Case, threads: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.onnx")
        start = time.perf_counter()
        report = shrink(program, case, small, threads)
        minutes = (time.perf_counter() - start) / 60
        megabytes = small.stat().st_size / 1e6
        rival = speedup_in_onnxruntime(case, small, threads)
    drop = report["held_out"]["drop"]
    print(f"  {report['speedup']:.2f} times as fast (target {case.speedup})")
    print(f"  {rival:.2f} times in ONNX Runtime (target {case.rival_speedup or 'none'})")
    print(f"  {drop:.2f} points lost (target {case.max_drop})")
    print(f"  {megabytes:.1f} MB, in {minutes:.1f} minutes (target {MOST_MINUTES})", flush=True)
    fits = megabytes < case.most_megabytes and minutes <= MOST_MINUTES
    return bool(report["met"]) and fits and rival >= case.rival_speedup


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("fashion_mnist", type=Path)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--cases", nargs="+", default=["pruned", "every-means", "sentiment"])
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    met = []
    for name in arguments.cases:
        print(name, flush=True)
        if name == "sentiment":
            case = sentiment_case(arguments.corpora, arguments.cache)
        else:
            case = fashion_case(name, arguments.fashion_mnist, arguments.cache)
        met.append(meets_its_targets(arguments.program, case, arguments.threads))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
