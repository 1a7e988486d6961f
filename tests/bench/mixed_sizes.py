"""Times one cold pass over samples of mixed sizes in Tensoryard, and in its rivals with open shapes.

The runners take turns. Each pass has a fresh process, which warms up on the first sample alone, so every
other size is new when it is first met. A speed-up is the median of the rounds' ratios to the faster rival.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from runners import RIVALS, WARM_UP_SECONDS, Job, in_own_process
from streams import STREAMS, Stream, read_samples, write_stream

MAX_ERROR = 1e-3
OURS = "tensoryard"


@dataclass(frozen=True)
class Passes:
    totals_ms: dict[str, list[float]]
    """For each runner, a time for each round."""
    binds_ms: list[float]
    """Each round's median."""

    def median_ms(self, runner: str) -> float:
        return statistics.median(self.totals_ms[runner])

    def speed_ups(self) -> list[float]:
        pairs = zip(self.totals_ms[min(RIVALS, key=self.median_ms)], self.totals_ms[OURS], strict=True)
        return [theirs / ours for theirs, ours in pairs]


def run_ours(program: Path, command: str, job: Job, *options: str) -> None:
    settings = ["--data", str(job.inputs), "--threads", str(job.threads)]
    finished = subprocess.run(
        [str(program), command, str(job.model), *settings, *options], capture_output=True, text=True
    )
    if finished.returncode != 0:
        raise RuntimeError(f"{command}: exit status {finished.returncode}: {finished.stderr.strip()}")


def our_pass_ms(program: Path, job: Job) -> tuple[float, float]:
    """The whole pass, and the median binding."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "profile.json"
        run_ours(program, "profile", job, "--runs", "1", "--json", str(path))
        first_pass = json.loads(path.read_text())["first_pass"]
    if first_pass["runs"] != (samples := len(list(job.inputs.glob("*.npz")))):
        raise RuntimeError(f"the first pass has {first_pass['runs']} runs, for {samples} samples")
    return float(first_pass["total_ms"]), float(first_pass["bind_ms"]["median"])


def rival_pass_ms(rival: str, job: Job) -> float:
    samples = read_samples(job.inputs)
    infer = RIVALS[rival]()(job)
    end = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < end:
        infer(samples[0])
    start = time.perf_counter()
    for sample in samples:
        infer(sample)
    return 1000 * (time.perf_counter() - start)


def time_passes(program: Path, job: Job, rounds: int) -> Passes:
    passes = Passes({runner: [] for runner in [OURS, *RIVALS]}, [])
    for _ in range(rounds):
        total_ms, bind_ms = our_pass_ms(program, job)
        passes.totals_ms[OURS].append(total_ms)
        passes.binds_ms.append(bind_ms)
        for rival in RIVALS:
            passes.totals_ms[rival].append(in_own_process(rival_pass_ms, rival, job))
    return passes


def largest_error(program: Path, job: Job, unstable_nodes: tuple[str, ...]) -> float:
    """From ONNX Runtime, over all samples and outputs. A model with unstable nodes is compared in parts."""
    import check_models

    session = check_models.load_rival(job.model)
    names = [port.name for port in session.get_outputs()]
    samples = read_samples(job.inputs)
    with tempfile.TemporaryDirectory() as scratch:
        run_ours(program, "run", job, "-o", scratch)
        # This also fails where a shape differs.
        errors = [
            check_models.error_of(ours[name], expected)
            for sample, ours in zip(samples, read_samples(Path(scratch)), strict=True)
            for name, expected in zip(names, session.run(names, sample), strict=True)
        ]
    if unstable_nodes:
        errors = [
            check_models.compare_in_parts(
                program, job.model, sample, lambda node: node.name in unstable_nodes
            )
            for sample in samples
        ]
    return float(np.max(errors))


def judge(stream: Stream, passes: Passes, error: float) -> str:
    """A row of the table, which ends with the targets that were missed."""
    speed_ups = passes.speed_ups()
    speed_up, bind_ms = statistics.median(speed_ups), statistics.median(passes.binds_ms)
    targets = {
        f"{stream.least_speed_up}×": speed_up >= stream.least_speed_up,
        f"binding under {stream.most_bind_ms} ms": not stream.most_bind_ms or bind_ms < stream.most_bind_ms,
        f"error at most {MAX_ERROR}": error <= MAX_ERROR,
    }
    missed = ", ".join(target for target, is_met in targets.items() if not is_met)
    totals = "".join(f"{passes.median_ms(runner):8.0f}" for runner in passes.totals_ms)
    spread = f"({min(speed_ups):.2f} to {max(speed_ups):.2f})"
    verdict = f"MISSED {missed}" if missed else "met"
    return f"{stream.length:8}{totals}  {speed_up:.2f}× {spread}{bind_ms:13.2f}  {error:.0e}  {verdict}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps the models")
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(STREAMS)}; all if none is given")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    if unknown := set(args.cases) - set(STREAMS):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    args.models.mkdir(parents=True, exist_ok=True)

    print(f"Each triple is Tensoryard, {', '.join(f'{rival} {version(rival)}' for rival in RIVALS)}.")
    print(f"{'':12}{'samples':>8}{'one pass, ms':>24}  {'speed-up (rounds)':20}{'binding, ms':>13}  error")
    are_met = True
    for case in args.cases or STREAMS:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                job = in_own_process(write_stream, case, args.models, Path(scratch), args.threads)
                error = in_own_process(largest_error, args.program, job, STREAMS[case].unstable_nodes)
                row = judge(STREAMS[case], time_passes(args.program, job, args.rounds), error)
        except (RuntimeError, OSError) as failure:
            row = f"  FAILED: {failure}"
        print(f"{case:12}{row}", flush=True)
        if STREAMS[case].unstable_nodes:
            print(f"{'':14}It magnifies rounding errors, so its values are compared in parts.")
        are_met &= row.endswith("  met")
    print(f"{args.threads} threads, {args.rounds} rounds")
    return 0 if are_met else 1


if __name__ == "__main__":
    sys.exit(main())
