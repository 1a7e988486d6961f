"""Times Switches on rows: an early exit beside ONNX Runtime, and experts and training beside PyTorch."""

import argparse
import gzip
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from against_pytorch import Bench, judge
from routed_documents import Document, Experts, early_exit
from runners import Job, Rival, Tensoryard, in_own_process

ROUNDS = 9
EPOCH_ROUNDS = 3
SECONDS = 0.5
BATCH = 256
MAX_ERROR = 1e-4
LAYER = Experts(count=8, choices=2, width=256, hidden=1024)
TOKENS = 512


def call_twin(name: str, *arguments: Any) -> Any:
    # Imported here, so that PyTorch's threads are in no process that starts ours.
    import routing_twins

    return getattr(routing_twins, name)(*arguments)


def alternate(timers: dict[str, Callable[[], float]], rounds: int) -> list[dict[str, float]]:
    return [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]


def judge_rounds(
    rounds: list[dict[str, float]], figure: Callable[..., float], target: float, what: str
) -> bool:
    """`figure` gets one round's times by name."""
    figures = [figure(**times) for times in rounds]
    median = statistics.median(figures)
    return judge(
        median >= target, f"{what}: {median:.2f} ({min(figures):.2f} to {max(figures):.2f}); target {target}"
    )


def print_medians(title: str, rounds: list[dict[str, float]], unit: str) -> None:
    medians = (
        f"{name} {statistics.median(times[name] for times in rounds):.2f} {unit}" for name in rounds[0]
    )
    print(f"{title}: {', '.join(medians)}", flush=True)


def require_same(actual: np.ndarray, expected: np.ndarray, whose: str) -> None:
    if np.abs(actual - expected).max() > MAX_ERROR * np.abs(expected).max():
        sys.exit(f"{whose} gives another answer")


def runner_for(bench: Bench, document: Document, name: str, values: np.ndarray) -> Tensoryard:
    folder = bench.scratch / name
    folder.mkdir()
    np.save(folder / "input_0.npy", values)
    job = Job(document.write(folder / "model.tyard"), folder, [document.nodes[0]["path"]], bench.threads)
    return Tensoryard(bench.program, job)


def without_switches(runs_deep_head: bool) -> Document:
    document = early_exit()
    document.node("class")["inputs"] = [{"node": "quick scores"}]
    if runs_deep_head:
        document.node("conv2")["inputs"][0] = {"node": "pool1"}
        document.add("deep class", "Output", {"node": "deep scores"}, outputs=0)
    return document


def compare_early_exit(bench: Bench) -> bool:
    pixels = gzip.decompress((bench.data / "t10k-images-idx3-ubyte.gz").read_bytes())
    images = (np.frombuffer(pixels, np.uint8, BATCH * 784, 16).reshape(-1, 1, 28, 28) / 255).astype(
        np.float32
    )
    routed = runner_for(bench, early_exit(), "routed", images)
    both = runner_for(bench, without_switches(runs_deep_head=True), "both", images)
    quick = runner_for(bench, without_switches(runs_deep_head=False), "quick", images)
    exit_rate = float((quick.run_once().outputs[0].max(1) > 0.9).mean())

    export = bench.scratch / "early-exit.onnx"
    subprocess.run([bench.program, "convert", routed.job.model, export], check=True, capture_output=True)
    rival = Rival("onnxruntime", Job(export, routed.job.inputs, ["image"], bench.threads))
    require_same(rival.first_run.outputs[0], routed.run_once().outputs[0], "ONNX Runtime")
    runners: dict[str, Tensoryard | Rival] = {
        "ours": routed,
        "both_heads": both,
        "quick_head": quick,
        "theirs": rival,
    }
    rounds = alternate({name: partial(runner.median_ms, SECONDS) for name, runner in runners.items()}, ROUNDS)
    rival.close()

    def saved_share(ours: float, both_heads: float, quick_head: float, **_: float) -> float:
        return (both_heads - ours) / (exit_rate * (both_heads - quick_head))

    print_medians(f"Early exit at batch {BATCH}, where {exit_rate:.1%} leave", rounds, "ms")
    saves = judge_rounds(rounds, saved_share, 0.8, "the share saved of what the skipped rows cost")
    return judge_rounds(rounds, lambda ours, theirs, **_: theirs / ours, 1.3, "times ONNX Runtime") and saves


def compare_experts(bench: Bench) -> bool:
    tokens = np.random.default_rng(1).standard_normal((1, TOKENS, LAYER.width)).astype(np.float32)
    routed = runner_for(bench, LAYER.routed(), "experts", tokens)
    dense = runner_for(bench, LAYER.dense(), "all experts", tokens)
    expected = routed.run_once().outputs[0]
    require_same(dense.run_once().outputs[0], expected, "running all experts")

    def time_pytorch() -> float:
        median_ms, result = in_own_process(call_twin, "time_experts", LAYER, tokens, bench.threads, SECONDS)
        require_same(result, expected, "PyTorch")
        return float(median_ms)

    timers = {"ours": partial(routed.median_ms, SECONDS), "all_experts": partial(dense.median_ms, SECONDS)}
    rounds = alternate({**timers, "theirs": time_pytorch}, ROUNDS)
    print_medians(f"Top {LAYER.choices} of {LAYER.count} experts on {TOKENS} tokens", rounds, "ms")
    saves = judge_rounds(rounds, lambda ours, all_experts, **_: all_experts / ours, 2.5, "times all experts")
    return judge_rounds(rounds, lambda ours, theirs, **_: theirs / ours, 1.3, "times PyTorch") and saves


def compare_epochs(bench: Bench, is_routed: bool) -> bool:
    document = early_exit()
    document.node("gate")["attributes"]["in_training"] = "by predicate" if is_routed else "false"
    model = document.write(bench.scratch / "trained.tyard")
    timers: dict[str, Callable[[], float]] = {
        "ours": lambda: float(bench.train(model, "--reset", "--epochs", "1")["epochs"][0]["seconds"]),
        "theirs": partial(
            in_own_process, call_twin, "time_early_exit_epoch", bench.data, bench.threads, is_routed
        ),
    }
    rounds = alternate(timers, EPOCH_ROUNDS)
    print_medians(
        f"An epoch of the early exit, {'as it routes' if is_routed else 'on its fixed port'}", rounds, "s"
    )
    return judge_rounds(rounds, lambda ours, theirs: theirs / ours, 1.5, "times PyTorch")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("data", type=Path, help="the folder of Fashion-MNIST's four .gz files")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if not args.data.is_dir():
        sys.exit(f"{args.data} is missing; install dataset-fashion-mnist, or set FASHION_MNIST to its folder")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.program, args.data, Path(scratch), args.threads)
        results = [compare_early_exit(bench), compare_experts(bench)]
        results += [compare_epochs(bench, is_routed) for is_routed in [False, True]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
