"""Switches each optimisation off in turn, on a model that it applies to, and checks that it pays."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from against_rivals import FIVE, write_job
from runners import Job, Tensoryard, in_own_process

EXAMPLES = Path(__file__).parents[2] / "resources" / "examples"
ROUNDS = 15
SECONDS = 0.3
CASES = [
    ("folding", "resnet.tyard"),
    ("patterns", "efficientnet_b0-dynamo"),
    ("fusion", "resnet50-dynamo"),
    ("views", "shufflenet-script"),
    ("kernels", "efficientnet_b0-dynamo"),
    ("winograd", "resnet18-dynamo"),
    ("tiles", "mobilenetv2-dynamo"),
    ("attention", "minilm"),
    ("one-thread", "lenet.tyard"),
    ("merging", "minilm"),
    ("in-place", "densenet-script"),
    ("fip", "minilm"),
    *(("all", name) for name in FIVE),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps exported models")
    parser.add_argument("names", nargs="*", help="the optimisations; each if none is given")
    args = parser.parse_args()
    args.models.mkdir(parents=True, exist_ok=True)

    all_pay = True
    for name, case in CASES:
        if args.names and name not in args.names:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            threads = len(os.sched_getaffinity(0))
            job = Job(EXAMPLES / case, Path(scratch), [], threads)
            if not job.model.exists():
                job = in_own_process(write_job, case, args.models, Path(scratch), threads)
            ours = Tensoryard(args.program, job)
            gains = [
                ours.median_ms(SECONDS, "--without", name) / ours.median_ms(SECONDS) for _ in range(ROUNDS)
            ]
        gain = statistics.median(gains)
        all_pay = all_pay and gain > 1
        spread = f"{min(gains):.2f} to {max(gains):.2f}"
        print(f"{'pays  ' if gain > 1 else 'MISSED'} {name:11}{case:24}{gain:.2f}× ({spread})", flush=True)
    return 0 if all_pay else 1


if __name__ == "__main__":
    sys.exit(main())
