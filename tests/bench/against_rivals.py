"""Runs the same files in Tensoryard, ONNX Runtime and OpenVINO, checks that they agree, and compares them.

A machine's speed drifts, so each runner has a process of its own, they take turns in short rounds,
and a model's speed-up is the median of the rounds' ratios to the faster rival.
"""

import argparse
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from runners import RIVALS, FirstRun, Job, Rival, Tensoryard, in_own_process

MAX_ERROR = 1e-3
LAUNCHES = 3
OURS = "tensoryard"

# A case is a model of tests/models, and after a colon its batch.
FIVE = ["resnet18-dynamo", "resnet50-dynamo", "mobilenetv2-dynamo", "efficientnet_b0-dynamo", "minilm"]
BATCHED = [f"{name}:16" for name in FIVE]
# No kernel was tuned on these. Whoever tunes on one moves it to OTHERS, and draws another.
UNSEEN = [
    *(f"{name}-script" for name in ["googlenet", "mnasnet", "alexnet", "ghostnet", "res2net", "dla"]),
    *(f"{name}-script" for name in ["pit", "mobilevit", "poolformer", "rexnet", "mpnet", "electra"]),
]
SPEECH = ["whisper_encoder-script"]
OTHERS = [
    *(f"{name}-dynamo" for name in ["vit", "distilgpt2", "unet", "detector"]),
    *(f"{name}-script" for name in ["lstm", "gru", "convnext", "densenet", "inception", "mobilenetv3"]),
    *(f"{name}-script" for name in ["regnet", "resnext", "shufflenet", "squeezenet", "swin", "vgg"]),
    *(f"{name}-script" for name in ["deit", "xception", "albert"]),
]

# Each group's title, its cases, and its targets for the geometric mean and for the lowest speed-up.
GROUPS = [
    ("the five", FIVE, 1.45, 1.2),
    ("the five at batch 16", BATCHED, 1.25, 1.25),
    ("the unseen dozen", UNSEEN, 1.35, 1.1),
    ("Whisper's encoder", SPEECH, 1.2, 1.2),
    ("the others", OTHERS, 1.0, 1.0),
]


@dataclass(frozen=True)
class Comparison:
    """Each dictionary is by runner."""

    rounds_ms: dict[str, list[float]]
    first_runs: dict[str, FirstRun]

    def median_ms(self, runner: str) -> float:
        return statistics.median(self.rounds_ms[runner])

    def speed_ups(self) -> list[float]:
        pairs = zip(self.rounds_ms[min(RIVALS, key=self.median_ms)], self.rounds_ms[OURS], strict=True)
        return [theirs / ours for theirs, ours in pairs]

    def speed_up(self) -> float:
        return statistics.median(self.speed_ups())

    def error(self) -> float:
        """From either rival, as a fraction of its largest magnitude."""
        errors = [
            np.abs(ours.astype(float) - theirs).max() / np.abs(theirs).max()
            if ours.shape == theirs.shape
            else np.inf
            for rival in RIVALS
            for ours, theirs in zip(
                self.first_runs[OURS].outputs, self.first_runs[rival].outputs, strict=True
            )
        ]
        return float(np.max(errors))

    def memory_ratio(self) -> float:
        return self.first_runs[OURS].peak_bytes / self.first_runs["onnxruntime"].peak_bytes

    def row(self) -> str:
        latencies = "".join(f"{self.median_ms(runner):8.2f}" for runner in self.rounds_ms)
        seconds = "".join(f"{run.seconds:6.2f}" for run in self.first_runs.values())
        megabytes = "".join(f"{run.peak_bytes / 1e6:6.0f}" for run in self.first_runs.values())
        spread = f"({min(self.speed_ups()):.2f} to {max(self.speed_ups()):.2f})"
        return f"{latencies}  {self.speed_up():.2f}× {spread} {seconds} {megabytes}  {self.error():.0e}"


def write_job(case: str, models: Path, folder: Path, threads: int) -> Job:
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import check_models

    name, _, batch = case.partition(":")
    model = check_models.obtain(name, models)
    sizes = check_models.SIZES[0] | {"batch": int(batch or 1)}
    inputs = check_models.make_inputs(check_models.load_rival(model), sizes)
    for index, values in enumerate(inputs.values()):
        np.save(folder / f"input_{index}.npy", values)
    return Job(model, folder, list(inputs), threads)


def compare(ours: Tensoryard, rounds: int, seconds: float) -> Comparison:
    first_runs: dict[str, list[FirstRun]] = {name: [] for name in [OURS, *RIVALS]}
    rivals: dict[str, Rival] = {}
    for _ in range(LAUNCHES):
        first_runs[OURS].append(ours.run_once())
        for name in RIVALS:
            if name in rivals:
                rivals[name].close()
            rivals[name] = Rival(name, ours.job)
            first_runs[name].append(rivals[name].first_run)
    runners: dict[str, Tensoryard | Rival] = {OURS: ours, **rivals}
    rounds_ms: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, runner in runners.items():
            rounds_ms[name].append(runner.median_ms(seconds))
    for rival in rivals.values():
        rival.close()
    return Comparison(
        rounds_ms,
        {name: sorted(runs, key=lambda run: run.seconds)[LAUNCHES // 2] for name, runs in first_runs.items()},
    )


def check_targets(results: dict[str, Comparison]) -> bool:
    def report(is_met: bool, text: str) -> bool:
        print(f"{'met   ' if is_met else 'MISSED'} {text}")
        return is_met

    error = float(np.max([result.error() for result in results.values()]))
    larger = [case for case, result in results.items() if result.memory_ratio() > 1]
    verdicts = [
        report(error <= MAX_ERROR, f"largest error {error:.1e}; target at most {MAX_ERROR}"),
        report(not larger, f"peak memory above ONNX Runtime's: {', '.join(larger) or 'none'}; target none"),
    ]
    for title, cases, least_mean, least in GROUPS:
        if results.keys() >= set(cases):
            speed_ups = [results[case].speed_up() for case in cases]
            mean, lowest = statistics.geometric_mean(speed_ups), min(speed_ups)
            verdicts.append(report(mean >= least_mean, f"{title}: mean {mean:.2f}×; target {least_mean}×"))
            verdicts.append(report(lowest >= least, f"{title}: lowest {lowest:.2f}×; target {least}×"))
    if resnet := results.get("resnet50-dynamo"):
        ratio = resnet.first_runs[OURS].seconds / min(resnet.first_runs[rival].seconds for rival in RIVALS)
        verdicts.append(
            report(ratio < 1, f"ResNet-50's first result in {ratio:.2f} of the time; target under 1")
        )
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps exported models")
    parser.add_argument(
        "cases", nargs="*", default=FIVE + BATCHED + UNSEEN + SPEECH + OTHERS, help="MODEL or MODEL:BATCH"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runner in each round")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    args.models.mkdir(parents=True, exist_ok=True)

    print(f"Each triple is Tensoryard, {', '.join(f'{rival} {version(rival)}' for rival in RIVALS)}.")
    print(
        f"{'':27}{'latency, ms':>24}  {'speed-up (rounds)':21}{'first result, s':>18} {'peak, MB':>18}  error"
    )
    results: dict[str, Comparison] = {}
    for case in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            job = in_own_process(write_job, case, args.models, Path(scratch), args.threads)
            ours = Tensoryard(args.program, job)
            results[case] = compare(ours, args.rounds, args.seconds)
        print(f"{case:27}{results[case].row()}", flush=True)
    print(f"{ours.machine['cpu']}, {ours.machine['isa']}, {args.threads} threads, {args.rounds} rounds")
    return 0 if check_targets(results) else 1


if __name__ == "__main__":
    sys.exit(main())
