"""Checks `compare --max-slowdown 10`: a model must pass against itself, and fail with 30% more layers."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

TRIALS = 20
GATE_FAILED = 3


def write_model(path: Path, layers: int) -> None:
    helper, random = onnx.helper, np.random.default_rng(0)
    nodes, weights = [], []
    for layer in range(layers):
        filters = random.standard_normal((64, 64, 3, 3), dtype=np.float32) / 24
        weights.append(onnx.numpy_helper.from_array(filters, f"w{layer}"))
        nodes.append(helper.make_node("Conv", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"], pads=[1] * 4))
    ends = [
        helper.make_tensor_value_info(f"x{at}", onnx.TensorProto.FLOAT, [1, 64, 56, 56]) for at in (0, layers)
    ]
    graph = helper.make_graph(nodes, "layers", ends[:1], ends[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = parser.parse_args().program
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        base, longer, report = (Path(scratch) / name for name in ("base.onnx", "longer.onnx", "report.json"))
        write_model(base, 10)
        write_model(longer, 13)
        for other, wanted, title in (
            (base, 0, "itself passes"),
            (longer, GATE_FAILED, "30% more layers fails"),
        ):
            right, times = 0, []
            for _ in range(TRIALS):
                command = [program, "compare", base, other, "--max-slowdown", "10", "--json", report]
                right += subprocess.run(command, capture_output=True, check=False).returncode == wanted
                times.append(json.loads(report.read_text())["time"])
            ratios = [time["ratio"] for time in times]
            measurable = sum(time["measurable"] for time in times)
            print(f"{'met   ' if right == TRIALS else 'MISSED'} against {title} {right} times of {TRIALS}")
            print(f"       ratios {min(ratios):.3f} to {max(ratios):.3f}, {measurable} of them measurable")
            all_met = all_met and right == TRIALS
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
