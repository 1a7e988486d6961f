"""Runs ResNet-18 in Tensoryard and in ONNX Runtime, checks that they agree, and compares latency.

A machine's speed drifts, so each runner has a process of its own, they take turns in short rounds,
and the result is the median of the rounds' ratios.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import onnxruntime

MODEL = "resnet18.a1_in1k"
INPUT_SHAPE = (1, 3, 224, 224)
MAX_ERROR = 1e-3
MAX_RATIO = 1.25
WARM_UP_SECONDS = 0.2

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    program: Path
    model: Path
    image: Path
    threads: int
    seconds: float


def in_own_process(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def export_model(path: Path) -> None:
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import timm
    import torch

    network = timm.create_model(MODEL, pretrained=True).eval()
    draft = path.with_suffix(".part")
    example = (torch.zeros(INPUT_SHAPE),)
    torch.onnx.export(network, example, draft, input_names=["image"], external_data=False, verbose=False)
    draft.rename(path)


def run_rival(job: Job) -> tuple[np.ndarray, float]:
    """Returns the logits, and the median latency in milliseconds."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.model, options, providers=["CPUExecutionProvider"])
    inputs = {"image": np.load(job.image)}

    def time_runs(seconds: float) -> list[float]:
        latencies_ms: list[float] = []
        while sum(latencies_ms) < 1000 * seconds:
            start = time.perf_counter()
            session.run(None, inputs)
            latencies_ms.append(1000 * (time.perf_counter() - start))
        return latencies_ms

    time_runs(WARM_UP_SECONDS)
    return session.run(None, inputs)[0], statistics.median(time_runs(job.seconds))


def call_ours(job: Job, command: str, *options: str | Path) -> None:
    settings = ["-i", f"image={job.image}", "--threads", str(job.threads)]
    subprocess.run(
        [job.program, command, job.model, *settings, *options], check=True, stdout=subprocess.DEVNULL
    )


def profile_ours(job: Job) -> Any:
    report = job.image.with_name("profile.json")
    call_ours(job, "profile", "--seconds", str(job.seconds), "--json", report)
    return json.loads(report.read_text())


def compare(job: Job, rounds: int) -> bool:
    call_ours(job, "run", "-o", job.image.parent)
    logits = np.load(job.image.with_name("output_0.npy"))

    ours_ms, rival_ms = [], []
    for _ in range(rounds):
        profile = profile_ours(job)
        ours_ms.append(profile["latency_ms"]["median"])
        expected, latency_ms = in_own_process(run_rival, job)
        rival_ms.append(latency_ms)

    error = float(np.abs(logits - expected).max() / np.abs(expected).max())
    ratios = [ours / rival for ours, rival in zip(ours_ms, rival_ms, strict=True)]
    ratio = statistics.median(ratios)
    slow_steps = [step for step in profile["steps"] if "ref" in step["impl"]]

    machine = profile["machine"]
    print(f"{MODEL}, batch 1, {job.threads} threads, {rounds} rounds of {job.seconds} s")
    print(f"{machine['cpu']}, {machine['isa']}, oneDNN {machine['onednn']}")
    print(f"  Tensoryard           {statistics.median(ours_ms):7.2f} ms")
    print(f"  ONNX Runtime {onnxruntime.__version__:8}{statistics.median(rival_ms):7.2f} ms")
    checks = [
        (f"latency ratio {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})", MAX_RATIO, ratio),
        (f"error {error:.1e} of the largest logit", MAX_ERROR, error),
        (f"{len(slow_steps)} reference kernels", 0, len(slow_steps)),
    ]
    for text, limit, value in checks:
        print(f"  {'met   ' if value <= limit else 'MISSED'} {text}; target at most {limit}")
    return all(value <= limit for _, limit, value in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps exported models")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each runner in each round")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    model = args.models / f"{MODEL}.onnx"
    if not model.exists():
        args.models.mkdir(parents=True, exist_ok=True)
        in_own_process(export_model, model)
    with tempfile.TemporaryDirectory() as scratch:
        image = Path(scratch) / "image.npy"
        np.save(image, np.random.default_rng(0).standard_normal(INPUT_SHAPE, np.float32))
        job = Job(args.program, model, image, args.threads, args.seconds)
        return 0 if compare(job, args.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
