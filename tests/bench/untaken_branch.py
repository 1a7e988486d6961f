"""Times a model whose branch holds three 1024x1024 matrix products, with the branch taken and not."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

SIDE = 1024
MAX_RATIO = 0.1

MODEL = f"""
<ir_version: 10, opset_import: ["" : 21]>
branching (bool taken, float[{SIDE}, {SIDE}] x) => (float[{SIDE}, {SIDE}] y) {{
    y = If (taken) <
        then_branch = heavy () => (float[{SIDE}, {SIDE}] c) {{
            a = MatMul (x, w0)
            b = MatMul (a, w1)
            c = MatMul (b, w2)
        }},
        else_branch = light () => (float[{SIDE}, {SIDE}] same) {{ same = Identity (x) }}>
}}
"""


def write_model(path: Path) -> None:
    model = onnx.parser.parse_model(MODEL)
    random = np.random.default_rng(0)
    for index in range(3):
        weights = (random.standard_normal((SIDE, SIDE)) / np.sqrt(SIDE)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{index}"))
    onnx.save(model, path)


def median_ms(program: Path, model: Path, taken: bool, seconds: float) -> float:
    predicate, report = model.with_name("taken.npy"), model.with_name("profile.json")
    np.save(predicate, np.array(taken))
    options = ["-i", f"taken={predicate}", "--seconds", str(seconds), "--json", str(report)]
    subprocess.run([program, "profile", model, *options], check=True, capture_output=True)
    return float(json.loads(report.read_text())["latency_ms"]["median"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each side in each round")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "branching.onnx"
        write_model(model)
        rounds = [
            [median_ms(args.program, model, taken, args.seconds) for taken in (False, True)]
            for _ in range(args.rounds)
        ]
    ratios = [untaken / taken for untaken, taken in rounds]
    ratio = statistics.median(ratios)
    print(f"Three {SIDE}x{SIDE} matrix products on a branch, {args.rounds} rounds of {args.seconds} s")
    print(f"  not taken            {statistics.median(untaken for untaken, _ in rounds):7.2f} ms")
    print(f"  taken                {statistics.median(taken for _, taken in rounds):7.2f} ms")
    verdict = "met   " if ratio < MAX_RATIO else "MISSED"
    print(f"  {verdict} ratio {ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f}); target under {MAX_RATIO}")
    return 0 if ratio < MAX_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
