"""Times the files that ONNX Runtime's own tools write, in Tensoryard and in ONNX Runtime.

They take turns in short rounds, and a file's speed-up is the median of the rounds' ratios.
"""

import argparse
import logging
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from runners import Job, Rival, Tensoryard, in_own_process

LEAST_SPEED_UP = 1.2

# A case is a model of tests/models, and the tools that are applied to it in turn.
CASES = [
    "minilm+extended",
    "minilm+transformer",
    "minilm+dynamic+extended",
    "minilm+transformer+dynamic",
    "resnet18-script+extended",
    "resnet18-script+qdq+extended",
    "resnet18-script+qoperator",
]


def write_job(case: str, models: Path, folder: Path, threads: int) -> Job:
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import check_models
    import runtime_tools

    logging.disable(logging.WARNING)
    name, *steps = case.split("+")
    source = check_models.obtain(name, models)
    inputs = check_models.make_inputs(check_models.load_rival(source), check_models.SIZES[0])
    for index, values in enumerate(inputs.values()):
        np.save(folder / f"input_{index}.npy", values)
    return Job(runtime_tools.processed(source, steps, inputs), folder, list(inputs), threads)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps exported models")
    parser.add_argument("cases", nargs="*", default=CASES, help="MODEL+TOOL+TOOL")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)

    print(f"{'':32}{'ours, ms':>10}{'theirs':>10}  speed-up; target at least {LEAST_SPEED_UP}")
    missed = 0
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            job = in_own_process(write_job, case, arguments.models, Path(scratch), arguments.threads)
            ours, rival = Tensoryard(arguments.program, job), Rival("onnxruntime", job)
            rounds = [
                (ours.median_ms(arguments.seconds), rival.median_ms(arguments.seconds))
                for _ in range(arguments.rounds)
            ]
            rival.close()
        ratios = [their_ms / our_ms for our_ms, their_ms in rounds]
        is_missed = statistics.median(ratios) < LEAST_SPEED_UP
        missed += is_missed
        latencies = "".join(f"{statistics.median(times):10.2f}" for times in zip(*rounds, strict=True))
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        print(
            f"{case:32}{latencies}  {statistics.median(ratios):.2f}× {spread}{' MISSED' * is_missed}",
            flush=True,
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
