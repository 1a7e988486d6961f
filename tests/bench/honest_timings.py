"""Checks the step timers: what they cost, how much of a run they cover, and whether oneDNN agrees."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MAX_TIMER_COST = 0.01
MIN_COVERAGE = 0.98
MAX_DISAGREEMENT = 0.1
LEAST_COMPARED_MS = 0.1
VERBOSE_RUNS = 5
VERBOSE_ROUNDS = 51


@dataclass(frozen=True)
class Execution:
    """One line of ONEDNN_VERBOSE."""

    impl: str
    duration_ms: float


def profile(program: Path, model: Path, *options: str, verbose: bool = False) -> tuple[Any, str]:
    """The report, and what was printed."""
    with tempfile.TemporaryDirectory() as scratch:
        report, printed = Path(scratch) / "profile.json", Path(scratch) / "printed"
        # A file, because a pipe's reader would take a core from the run.
        with printed.open("w") as output:
            subprocess.run(
                [program, "profile", model, *options, "--json", report],
                check=True,
                stdout=output,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"ONEDNN_VERBOSE": "profile_exec" if verbose else "none"},
            )
        return json.loads(report.read_text()), printed.read_text()


def executions_in(printed: str) -> list[Execution]:
    lines = [line.split(",") for line in printed.splitlines() if ",primitive,exec,cpu," in line]
    return [Execution(fields[fields.index("cpu") + 2], float(fields[-1])) for fields in lines]


def compare_once(program: Path, model: Path) -> list[tuple[str, float, float]]:
    """For each oneDNN step: its first node, our median, and oneDNN's.

    They come from two processes, because printing a line takes tens of microseconds inside our timer.
    oneDNN can time only its own kernels, so ours are switched off.
    """
    options = ["--runs", str(VERBOSE_RUNS), "--without", "kernels,winograd,tiles,attention"]
    report, _ = profile(program, model, *options)
    _, printed = profile(program, model, *options, verbose=True)
    steps = [step for step in report["steps"] if step["impl"] not in ("portable", "built-in")]
    measured = executions_in(printed)[-2 * VERBOSE_RUNS * len(steps) :]
    found = []
    for index, step in enumerate(steps):
        calls = measured[index :: len(steps)]
        if {call.impl for call in calls} != {step["impl"]}:
            sys.exit(f"{model.name}: oneDNN's lines do not match the step of {step['nodes'][0]}")
        theirs = statistics.median(call.duration_ms for call in calls)
        found.append((step["nodes"][0], step["median_ms"], theirs))
    return found


def disagreements(program: Path, model: Path) -> list[tuple[float, str]]:
    """For each long step, the median over the rounds of how far we are above oneDNN."""
    rounds = [compare_once(program, model) for _ in range(VERBOSE_ROUNDS)]
    return [
        (statistics.median(ours / theirs for _, ours, theirs in step) - 1, step[0][0])
        for step in zip(*rounds, strict=True)
        if statistics.median(max(ours, theirs) for _, ours, theirs in step) > LEAST_COMPARED_MS
    ]


def judge(is_met: bool, line: str) -> bool:
    print(f"  {'met   ' if is_met else 'MISSED'} {line}")
    return is_met


def check(program: Path, model: Path, rounds: int, seconds: float) -> bool:
    reports = [profile(program, model, "--seconds", str(seconds))[0] for _ in range(rounds)]
    costs = [each["timed_latency_ms"]["median"] / each["latency_ms"]["median"] - 1 for each in reports]
    coverage = min(
        sum(step["total_ms"] for step in each["steps"]) / each["timed_latency_ms"]["total"]
        for each in reports
    )
    gaps = disagreements(program, model)
    worst, name = max(gaps, key=lambda gap: abs(gap[0]))
    cost = statistics.median(costs)
    print(f"Step timers on {model.name}, {rounds} rounds of {seconds} s")
    verdicts = [
        judge(
            cost <= MAX_TIMER_COST,
            f"they cost {cost:+.2%} ({min(costs):+.2%} to {max(costs):+.2%}); "
            f"target at most {MAX_TIMER_COST:.0%}",
        ),
        judge(
            coverage >= MIN_COVERAGE,
            f"the steps add up to {coverage:.2%} of the timed runs; target at least {MIN_COVERAGE:.0%}",
        ),
        judge(
            abs(worst) <= MAX_DISAGREEMENT,
            f"of {len(gaps)} steps over 100 µs, {name} is furthest from ONEDNN_VERBOSE, by {worst:+.1%}; "
            f"target within {MAX_DISAGREEMENT:.0%}",
        ),
    ]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, nargs="+", help="each without control flow")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=4.0, help="for each round")
    args = parser.parse_args()
    verdicts = [check(args.program, model, args.rounds, args.seconds) for model in args.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
