"""Exports the shipped examples and a folder of ONNX models, and runs the results in ONNX Runtime.

An example must give Tensoryard's answers. A model goes through a document and back, and must give the
original's answers and keep its names and metadata.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

EXAMPLES = Path(__file__).parents[2] / "resources" / "examples"
REFUSED_EXAMPLES = {"strings": "ONNX has no operator that does what Substr does"}
MAX_ERROR = 1e-4
EXAMPLE_SEEDS = 20

Arrays = list[np.ndarray]
Dim = int | str | None


def call(program: Path, *arguments: str | Path) -> None:
    finished = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise RuntimeError(f"exit status {finished.returncode}: {finished.stderr.strip()}")


def open_checked(path: Path) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def make_inputs(session: onnxruntime.InferenceSession, seed: int, batch: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    inputs: dict[str, np.ndarray] = {}
    for port in session.get_inputs():
        shape = [
            size if isinstance(size, int) else 64 if axis > 0 else batch
            for axis, size in enumerate(port.shape)
        ]
        if "int64" not in port.type:
            values = random.random(shape) * 2 ** (seed % 5)
            inputs[port.name] = values if "double" in port.type else values.astype(np.float32)
        elif "mask" in port.name:
            inputs[port.name] = np.ones(shape, dtype=np.int64)
        else:
            inputs[port.name] = random.integers(2 if "type" in port.name else 1000, size=shape)
    return inputs


def worst_error(actual: Arrays, expected: Arrays) -> float:
    """As a fraction of each output's largest expected magnitude."""
    errors = [0.0]
    for got, wanted in zip(actual, expected, strict=True):
        if got.shape != wanted.shape or got.dtype != wanted.dtype:
            raise RuntimeError(f"got {got.dtype} {got.shape}, expected {wanted.dtype} {wanted.shape}")
        scale = max(float(np.abs(wanted).max(initial=0)), sys.float_info.min)
        errors.append(float(np.abs(got.astype(float) - wanted).max(initial=0)) / scale)
    return float(np.max(errors))


def check_example(program: Path, example: Path, scratch: Path) -> float:
    export = scratch / "export.onnx"
    call(program, "convert", example, export)
    session = open_checked(export)
    errors: list[float] = []
    for seed in range(EXAMPLE_SEEDS):
        inputs = make_inputs(session, seed, batch=1)
        for index, values in enumerate(inputs.values()):
            np.save(scratch / f"input_{index}.npy", values)
        call(program, "run", example, "--inputs", scratch, "-o", scratch)
        ours = [np.load(scratch / f"output_{index}.npy") for index in range(len(session.get_outputs()))]
        errors.append(worst_error(session.run(None, inputs), ours))
    return float(np.max(errors))


def describe(path: Path) -> dict[str, object]:
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    return {
        "opsets": {entry.domain: entry.version for entry in model.opset_import},
        "producer": (model.producer_name, model.producer_version),
        "documentation": (model.doc_string, graph.name, graph.doc_string),
        "properties": list(model.metadata_props),
        "inputs": [(value.name, value.type) for value in graph.input],
        "outputs": [(value.name, value.type.tensor_type.elem_type) for value in graph.output],
    }


def names_in(path: Path) -> set[str]:
    """Without the Identities and Constants, which an import may turn into weights or leave unread."""
    graph = onnx.load(path, load_external_data=False).graph
    nodes = [node for node in graph.node if node.op_type not in ("Identity", "Constant")]
    return {name for node in nodes for name in (node.name, *node.input, *node.output) if name}


def keeps_true_sizes(before: Sequence[Dim], after: Sequence[Dim], actual: Sequence[int]) -> bool:
    """PyTorch's exporter can state its sample's length for an open axis, which an export leaves open."""
    return len(before) == len(after) and all(
        old == new or (new is None and isinstance(old, int) and old != size)
        for old, new, size in zip(before, after, actual, strict=True)
    )


def output_shapes(path: Path) -> list[list[Dim]]:
    outputs = onnx.load(path, load_external_data=False).graph.output
    shapes = [value.type.tensor_type.shape.dim for value in outputs]
    return [
        [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in shape]
        for shape in shapes
    ]


def check_model(program: Path, model: Path, scratch: Path) -> float:
    export = scratch / "export.onnx"
    call(program, "convert", model, scratch / "model.tyard")
    call(program, "convert", scratch / "model.tyard", export)
    before, after = describe(model), describe(export)
    if changed := [key for key in before if before[key] != after[key]]:
        raise RuntimeError(f"it has other {', '.join(changed)}")
    if lost := sorted(names_in(model) - names_in(export)):
        raise RuntimeError(f"it lost {len(lost)} names, such as {lost[0]}")
    original = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    inputs = make_inputs(original, seed=0, batch=2)
    expected = original.run(None, inputs)
    if not all(map(keeps_true_sizes, output_shapes(model), output_shapes(export), map(np.shape, expected))):
        raise RuntimeError(f"it states the output shapes {output_shapes(export)}")
    return worst_error(open_checked(export).run(None, inputs), expected)


def verdict_of(check: Callable[[Path, Path, Path], float], program: Path, model: Path) -> str:
    refusal = REFUSED_EXAMPLES.get(model.stem) if model.parent == EXAMPLES else None
    try:
        with tempfile.TemporaryDirectory() as scratch:
            error = check(program, model, Path(scratch))
    except Exception as failure:  # ONNX Runtime's errors have no base class of their own.
        return f"refused: {refusal}" if refusal and refusal in str(failure) else f"FAILED: {failure}"
    return f"{error:.1e}" + ("" if error <= MAX_ERROR else f"  FAILED: the limit is {MAX_ERROR}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="of .onnx models")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"no such folder: {arguments.folder}")
    onnxruntime.set_default_logger_severity(3)

    failures = 0
    for check, models in [
        (check_example, EXAMPLES.glob("*.tyard")),
        (check_model, arguments.folder.glob("*.onnx")),
    ]:
        for model in sorted(models):
            verdict = verdict_of(check, arguments.program.absolute(), model)
            failures += verdict.startswith("FAILED") or "  FAILED" in verdict
            print(f"{model.name:32}{verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
