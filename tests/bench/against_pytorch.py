"""Trains the same networks in Tensoryard and in PyTorch, each in a process of its own, and compares them."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runners import in_own_process

EPOCHS = 3
EPOCH_ROUNDS = 3
COMPARED_STEPS = 20
STEPPED = ["lstm", "gru", "transformer", "resnet18"]
STEP_SECONDS = 1.0
STEP_ROUNDS = 5
LEAST_FOR_STEPS = 1.4
LEAST_FOR_EPOCHS = 2.5


def call_twin(name: str, *arguments: Any) -> Any:
    # Imported here, so that PyTorch's threads and memory are in no process that starts ours.
    import training_twins

    return getattr(training_twins, name)(*arguments)


def judge(is_met: bool, line: str) -> bool:
    print(f"  {'met   ' if is_met else 'MISSED'} {line}", flush=True)
    return is_met


@dataclass(frozen=True)
class Bench:
    program: Path
    data: Path
    scratch: Path
    threads: int

    def exported(self, name: str) -> Path:
        path = self.scratch / f"{name}.onnx"
        in_own_process(call_twin, "export", name, path)
        return path

    def call(self, *arguments: str | Path) -> tuple[Any, float]:
        """Returns the command's report, and its peak memory in MB."""
        report = self.scratch / "report.json"
        settings: list[str | Path] = ["--threads", str(self.threads), "--json", report]
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen([self.program, *arguments, *settings], stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                log.seek(0)
                sys.exit(log.read())
        return json.loads(report.read_text()), usage.ru_maxrss * 1024 / 1e6

    def train(self, model: Path, *options: str) -> Any:
        return self.call("train", model, "--data", self.data, "-o", self.scratch / "out.onnx", *options)[0]

    def compare_losses(self) -> bool:
        ours = self.train(self.exported("plain"), "--no-shuffle", "--steps", str(COMPARED_STEPS))["losses"]
        theirs = in_own_process(call_twin, "first_losses", self.data, self.threads, COMPARED_STEPS)
        gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
        return judge(gap <= 1e-3, f"{COMPARED_STEPS} steps' losses differ by {gap:.1e}; target at most 1e-3")

    def compare_steps(self, name: str) -> bool:
        model = self.exported(name)
        rounds = []
        for _ in range(STEP_ROUNDS):
            report, our_mb = self.call("profile", model, "--train", "--seconds", str(STEP_SECONDS))
            seconds, their_mb = in_own_process(call_twin, "time_steps", name, self.threads, STEP_SECONDS)
            rounds.append((report["latency_ms"]["median"], seconds * 1e3))
        ratios = [theirs / ours for ours, theirs in rounds]
        ratio = statistics.median(ratios)
        ours, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
        is_fast = judge(
            ratio >= LEAST_FOR_STEPS,
            f"a step of {name} takes {ours:.1f} ms against {theirs:.1f} ms: {ratio:.2f} "
            f"({min(ratios):.2f} to {max(ratios):.2f}) times as fast; target {LEAST_FOR_STEPS}",
        )
        return (
            judge(our_mb < their_mb, f"in {our_mb:.0f} MB against {their_mb:.0f} MB; target less") and is_fast
        )

    def compare_epochs(self) -> bool:
        model = self.exported("cnn")
        rounds = []
        for seed in range(EPOCH_ROUNDS):
            start = time.perf_counter()
            report = self.train(model, "--epochs", str(EPOCHS), "--seed", str(seed))
            ours = time.perf_counter() - start
            theirs, their_accuracy = in_own_process(
                call_twin, "time_epochs", self.data, self.threads, EPOCHS, seed
            )
            accuracy = report["epochs"][-1]["test_accuracy"]
            line = f"{accuracy:.2%} in {ours:.1f} s; PyTorch {their_accuracy:.2%} in {theirs:.1f} s"
            print(f"         seed {seed}: {line}", flush=True)
            rounds.append((accuracy, their_accuracy, ours, theirs, theirs / ours))
        accuracy, their_accuracy, ours, theirs, ratio = map(statistics.median, zip(*rounds, strict=True))
        is_right = judge(
            accuracy >= 0.9, f"the CNN reaches {accuracy:.2%}, and PyTorch {their_accuracy:.2%}; target 90%"
        )
        line = f"the command takes {ours:.1f} s, and PyTorch's epochs {theirs:.1f} s: {ratio:.2f} times"
        return judge(ratio >= LEAST_FOR_EPOCHS, f"{line} as fast; target {LEAST_FOR_EPOCHS}") and is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("data", type=Path, help="the folder of Fashion-MNIST's four .gz files")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if not args.data.is_dir():
        sys.exit(f"{args.data} is missing; install dataset-fashion-mnist, or set FASHION_MNIST to its folder")
    print(f"Training beside PyTorch, with {args.threads} threads")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.program, args.data, Path(scratch), args.threads)
        return (
            0
            if all([bench.compare_losses(), *map(bench.compare_steps, STEPPED), bench.compare_epochs()])
            else 1
        )


if __name__ == "__main__":
    sys.exit(main())
