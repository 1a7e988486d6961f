"""Times models on two cores of which another program keeps one busy, against one undisturbed thread.

A stall hardly moves a median, so the means are compared too.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROUNDS = 5
MOST_SLOWDOWN = 1.3


@contextmanager
def busy(cores: set[int]) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        os.sched_setaffinity(other.pid, cores)
        try:
            yield
        finally:
            other.kill()


def median_and_mean_ms(program: Path, model: Path, threads: int, seconds: float) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "profile.json")
        options = ["--threads", str(threads), "--seconds", str(seconds), "--json", str(path)]
        subprocess.run([program, "profile", model, *options], check=True, capture_output=True)
        latency = json.loads(path.read_text())["latency_ms"]
    return latency["median"], latency["mean"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)
    print(f"{'':28}{'one thread, ms':>15}  the other program is pinned: median, mean; it is free: the same")
    worst = 0.0
    for model in args.models:
        alone_ms, rounds = [], []
        for _ in range(ROUNDS):
            alone = median_and_mean_ms(args.program, model, 1, args.seconds)
            ratios: list[float] = []
            for taken in {cores[-1]}, set(cores):
                with busy(taken):
                    shared = median_and_mean_ms(args.program, model, 2, args.seconds)
                ratios += [slow / quick for slow, quick in zip(shared, alone, strict=True)]
            alone_ms.append(alone[0])
            rounds.append(ratios)
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        worst = max(worst, *medians)
        print(f"{model.stem:28}{statistics.median(alone_ms):15.3f}", *(f"{ratio:6.2f}×" for ratio in medians))
    print(f"{'met' if worst <= MOST_SLOWDOWN else 'MISSED'}: at worst {worst:.2f}×; target {MOST_SLOWDOWN}×")
    return 0 if worst <= MOST_SLOWDOWN else 1


if __name__ == "__main__":
    sys.exit(main())
