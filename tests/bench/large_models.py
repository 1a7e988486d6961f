"""Checks that each command's time and memory grow in step with a model's nodes, in 4 GiB."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import (
    make_graph,
    make_model,
    make_node,
    make_opsetid,
    make_tensor_sequence_value_info,
    make_tensor_value_info,
)

COUNTS = (10_000, 100_000)
CAP_BYTES = 4 << 30
MAX_SECONDS = 120

# Ten times the nodes. Maps add a logarithm, and the larger graph leaves the caches; a square would be 100.
MAX_GROWTH = 25

Parts = tuple[list[onnx.NodeProto], list[str]]


def chain(count: int) -> Parts:
    names = ["x", *(f"v{index}" for index in range(count))]
    nodes = [
        make_node("Add", [names[index], "w"], [name])
        if index % 2
        else make_node("Tanh", [names[index]], [name])
        for index, name in enumerate(names[1:])
    ]
    return nodes, names[-1:]


def fan_out(count: int) -> Parts:
    names = [f"v{index}" for index in range(count)]
    return [make_node("Tanh", ["x"], [name]) for name in names], names


def fan_out_and_in(count: int) -> Parts:
    nodes, names = fan_out(count)
    return [*nodes, make_node("Sum", names, ["y"])], ["y"]


def run_dependent(count: int) -> Parts:
    """Each shape is known only when the node before it has run."""
    names = ["x", *(f"v{index}" for index in range(count // 4))]
    nodes = []
    for before, name in pairwise(names):
        nodes += [
            make_node("Equal", [before, before], [f"{name}_same"]),
            make_node("Reshape", [f"{name}_same", "flat"], [f"{name}_flags"]),
            make_node("Compress", [before, f"{name}_flags"], [f"{name}_kept"], axis=1),
            make_node("Tanh", [f"{name}_kept"], [name]),
        ]
    return [constant("flat", [-1]), *nodes], names[-1:]


def appending_loop(count: int) -> Parts:
    """A table has a limit on its entries, so there are half as many iterations as `count`."""
    table = make_tensor_sequence_value_info
    body = make_graph(
        [
            make_node("Identity", ["running"], ["go"]),
            make_node("Tanh", ["x"], ["entry"]),
            make_node("SequenceInsert", ["list", "entry"], ["longer"]),
        ],
        "body",
        [
            make_tensor_value_info("iteration", onnx.TensorProto.INT64, []),
            make_tensor_value_info("running", onnx.TensorProto.BOOL, []),
            table("list", onnx.TensorProto.FLOAT, [1, 8]),
        ],
        [
            make_tensor_value_info("go", onnx.TensorProto.BOOL, []),
            table("longer", onnx.TensorProto.FLOAT, [1, 8]),
        ],
    )
    return [
        constant("trips", count // 2),
        make_node("SequenceEmpty", [], ["empty"]),
        make_node("Loop", ["trips", "", "empty"], ["all"], body=body),
        make_node("ConcatFromSequence", ["all"], ["stacked"], axis=0),
        make_node("ReduceMax", ["stacked", "rows"], ["y"]),
        constant("rows", [0]),
    ], ["y"]


def constant(name: str, values: int | list[int]) -> onnx.NodeProto:
    return make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(np.array(values, np.int64)))


SHAPES: dict[str, Callable[[int], Parts]] = {
    "chain": chain,
    "fan-out": fan_out,
    "fan-out, sum": fan_out_and_in,
    "open shapes": run_dependent,
    "append loop": appending_loop,
}
COMMANDS = {
    "check": ["check", "model.onnx"],
    "save": ["convert", "model.onnx", "model.tyard"],
    "export": ["convert", "model.tyard", "export.onnx"],
    "profile": ["profile", "model.tyard", "--runs", "3", "--json", "profile.json"],
    "gradient": ["run", "model.tyard", "--grad", "x"],
}


def write_model(path: Path, parts: Parts) -> None:
    def value(name: str) -> onnx.ValueInfoProto:
        return make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 8])

    weight = onnx.numpy_helper.from_array(np.full((1, 8), 0.1, np.float32), "w")
    graph = make_graph(parts[0], "large", [value("x")], [value(name) for name in parts[1]], [weight])
    onnx.save(make_model(graph, ir_version=10, opset_imports=[make_opsetid("", 21)]), path)


def apply_caps() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes, or infinities if it failed."""
    start = time.perf_counter()
    with (folder / "errors.txt").open("w") as errors:
        child = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=apply_caps
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        print(f"  {command[1]} ended with status {status}: {(folder / 'errors.txt').read_text()[-200:]}")
        return float("inf"), float("inf")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = str(parser.parse_args().program.resolve())

    print(f"{COUNTS[0]:,} and {COUNTS[1]:,} nodes; target at most {MAX_GROWTH} times the time and memory")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(count) for count in COUNTS]
        for shape, make in SHAPES.items():
            for count, folder in zip(COUNTS, folders, strict=True):
                folder.mkdir(exist_ok=True)
                # In a process of its own, since a child's peak starts at its parent's size.
                if (writer := os.fork()) == 0:
                    write_model(folder / "model.onnx", make(count))
                    os._exit(0)
                os.waitpid(writer, 0)
            for title, arguments in COMMANDS.items():
                if title == "gradient" and make is run_dependent:
                    continue  # Compress has none.
                small, large = (measure([program, *arguments], folder) for folder in folders)
                is_met = all(after / before <= MAX_GROWTH for before, after in zip(small, large, strict=True))
                missed = missed or not is_met
                print(
                    f"  {'met   ' if is_met else 'MISSED'} {shape:13} {title:9}"
                    f"{small[0]:6.2f} and {large[0]:6.2f} s {small[1]:6.0f} and {large[1]:5.0f} MB",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
