"""Measures the installed wheel: its size, its import, the cost of a call, and real packages on our engine."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
import ort_programs
from against_pytorch import judge

import tensoryard
import tensoryard.onnxruntime

MOST_ADDED_MICROSECONDS = 5
MOST_IMPORT_SECONDS = 0.2
MOST_WHEEL_MEGABYTES = 100
ROUNDS = 5
CALLS_IN_ROUND = 50_000

TINY = """<ir_version: 10, opset_import: ["" : 21]>
tiny (float[1, 4] x) => (float[1, 2] y) <float[4, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
    product = MatMul(x, w)
    y = Relu(product)
}"""


def output_of_python(*arguments: str) -> str:
    done = subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.splitlines()[-1]


def judge_import() -> bool:
    script = "import time; start = time.perf_counter(); import tensoryard; print(time.perf_counter() - start)"
    seconds = statistics.median(float(output_of_python("-c", script)) for _ in range(2 * ROUNDS + 1))
    return judge(seconds < MOST_IMPORT_SECONDS, f"import tensoryard, with NumPy: {seconds:.3f} s")


def judge_calls() -> list[bool]:
    content = onnx.parser.parse_model(TINY).SerializeToString()
    feed = {"x": np.ones((1, 4), np.float32)}
    model = tensoryard.Model(content)
    ours, theirs = tensoryard.onnxruntime.InferenceSession(content), onnxruntime.InferenceSession(content)
    calls: dict[str, Callable[[], object]] = {
        "Model.run": lambda: model.run(feed),
        "our InferenceSession.run": lambda: ours.run(None, feed),
        "ONNX Runtime": lambda: theirs.run(None, feed),
    }
    rounds = [
        {
            name: timeit.timeit(call, number=CALLS_IN_ROUND) / CALLS_IN_ROUND * 1e6
            for name, call in calls.items()
        }
        for _ in range(ROUNDS)
    ]
    times = {name: statistics.median(each[name] for each in rounds) for name in calls}
    rival = times.pop("ONNX Runtime")
    engine = model.profile(feed, seconds=0.5).median_ms * 1e3
    return [
        judge(
            time - engine < MOST_ADDED_MICROSECONDS and time < rival,
            f"{name}: {time:.2f} µs, of which {time - engine:.2f} is added; ONNX Runtime takes {rival:.2f}",
        )
        for name, time in times.items()
    ]


@contextlib.contextmanager
def every_core_busy() -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def judge_program(name: str) -> bool:
    def run(*launcher: str) -> dict[str, float]:
        answers: dict[str, float] = json.loads(
            output_of_python(*launcher, ort_programs.__file__, name, "--repeats=5")
        )
        return answers

    rounds = [(run("-m", "tensoryard.onnxruntime"), run()) for _ in range(ROUNDS)]
    ratios = [theirs["seconds"] / ours["seconds"] for ours, theirs in rounds]
    later, first = (
        " against ".join(
            f"{statistics.median(run[key] for run in side):.3f} s" for side in zip(*rounds, strict=True)
        )
        for key in ("seconds", "first_seconds")
    )
    ratio = statistics.median(ratios)
    return judge(
        ratio >= 1 and all(ours["labels"] == theirs["labels"] for ours, theirs in rounds),
        f"{name}: {later}: {ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f}); from cold, {first}",
    )


def main() -> int:
    megabytes = Path(os.environ["TESTED_WHEEL"]).stat().st_size / 1e6
    results = [judge(megabytes < MOST_WHEEL_MEGABYTES, f"the wheel: {megabytes:.1f} MB"), judge_import()]
    results += [*judge_calls(), *map(judge_program, ort_programs.PROGRAMS)]
    print("With every core kept busy by another program:")
    with every_core_busy():
        results += map(judge_program, ort_programs.PROGRAMS)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
