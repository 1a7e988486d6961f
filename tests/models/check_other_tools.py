"""Checks that files from other tools give ONNX Runtime's answers, before and after an export."""

import argparse
import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import check_models
import fitted_pipelines
import numpy as np
import onnx
import onnxruntime
import operator_cases
import runtime_tools
import small_networks
from onnx import numpy_helper
from operator_cases import Case, Tensors

TOLERANCE = 1e-4
QUANTISED = ["dynamic", "dynamic+extended", "qdq", "qdq+extended", "qoperator"]
TRANSFORMED = ["extended", "transformer", "transformer+dynamic", "transformer+dynamic+extended"]

# For each network, the tools that are applied in turn.
SMALL_NETWORKS = {
    "convolutional": ["extended", *QUANTISED],
    "lstm": ["extended", "dynamic"],
    "bert": [*TRANSFORMED, *QUANTISED],
    "gpt2": TRANSFORMED,
    "llama": ["extended", "dynamic+extended"],
}
REAL_MODELS = {
    "minilm": [*TRANSFORMED, *QUANTISED],
    "resnet18-script": ["extended", *QUANTISED],
    "mobilenetv2-script": ["extended", "qdq+extended", "qoperator"],
    "distilgpt2-script": ["extended", "transformer"],
}


def run_in_runtime(model: onnx.ModelProto, inputs: Tensors) -> list[np.ndarray]:
    """A ZipMap's maps become the matrix that Tensoryard gives, whose columns are in the order of the keys."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Its quantised LSTM gives other answers on more threads.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    keys = [
        key
        for node in model.graph.node
        if node.op_type == "ZipMap"
        for labels in node.attribute
        for key in [*labels.ints, *(label.decode() for label in labels.strings)]
    ]
    return [
        np.array([[row[key] for key in keys] for row in result], np.float32)
        if isinstance(result, list)
        else result
        for result in results
    ]


def difference(actual: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """The largest, as a fraction of the largest expected magnitude. Labels must be equal, and quantised
    values may round to a neighbour."""

    def of_output(ours: np.ndarray, theirs: np.ndarray) -> float:
        if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            raise RuntimeError(f"got {ours.dtype} {ours.shape}, expected {theirs.dtype} {theirs.shape}")
        if theirs.dtype.kind == "f":
            return check_models.error_of(ours, theirs)
        if theirs.dtype in (np.uint8, np.int8):
            return 0 if np.abs(ours.astype(int) - theirs).max() <= 1 else np.inf
        return 0 if np.array_equal(ours, theirs) else np.inf

    return float(np.max([of_output(*pair) for pair in zip(actual, expected, strict=True)]))


def classical_nodes(model: onnx.ModelProto) -> dict[str, object]:
    return {
        node.output[0]: (
            node.op_type,
            list(node.input),
            {each.name: repr(onnx.helper.get_attribute_value(each)) for each in node.attribute},
        )
        for node in model.graph.node
        if node.domain == operator_cases.ML
    }


class Checker:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.passed = self.failed = 0

    def call(self, *words: str | Path) -> None:
        finished = subprocess.run([self.program, *words], capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(f"{words[0]} exits with {finished.returncode}: {finished.stderr.strip()}")

    def error_of(self, case: Case, folder: Path) -> float:
        source, exported = folder / "model.onnx", folder / "exported.onnx"
        onnx.save(case.model, source)
        for index, port in enumerate(case.model.graph.input):
            onnx.save_tensor(numpy_helper.from_array(case.inputs[port.name]), folder / f"input_{index}.pb")
        expected = run_in_runtime(case.model, case.inputs)

        self.call("run", source, "--inputs", folder, "-o", folder, "--format", "pb")
        actual = [
            numpy_helper.to_array(onnx.load_tensor(folder / f"output_{at}.pb")) for at in range(len(expected))
        ]

        self.call("convert", source, exported)
        written = onnx.load(exported)
        # Nodes that no output needs are left out.
        kept, original = classical_nodes(written), classical_nodes(case.model)
        if bool(kept) != bool(original) or any(original.get(name) != node for name, node in kept.items()):
            raise RuntimeError("the export changes its nodes of ai.onnx.ml")
        return max(difference(actual, expected), difference(run_in_runtime(written, case.inputs), expected))

    def check(self, case: Case, is_listed: bool) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                error = self.error_of(case, Path(scratch))
                passes, verdict = error <= case.tolerance, f"{error:.1e}; the limit is {case.tolerance:.1e}"
            except Exception as failure:  # ONNX Runtime's errors have no base class of their own.
                passes, verdict = False, str(failure)
        self.passed += passes
        self.failed += not passes
        if is_listed or not passes:
            print(f"{'' if passes else 'FAILED '}{case.name}: {verdict}", flush=True)


def output_step(model: onnx.ModelProto) -> float:
    """The distance between two values that a dequantised output can have, or 0."""
    outputs = {output.name for output in model.graph.output}
    scales = {
        node.input[1]
        for node in model.graph.node
        if node.op_type == "DequantizeLinear" and node.output[0] in outputs
    }
    return max(
        (float(numpy_helper.to_array(each)) for each in model.graph.initializer if each.name in scales),
        default=0,
    )


def tool_cases(source: Path, recipes: list[str], inputs: Tensors) -> Iterator[Case]:
    """In a quantised model a last digit can tip a rounding, and that grows from layer to layer. So the
    engines need only be as close as the quantised model is to the original, or be one step apart."""
    original = run_in_runtime(onnx.load(source), inputs)
    for recipe in recipes:
        steps = recipe.split("+")
        path = runtime_tools.processed(source, steps, inputs)
        model = onnx.load(path)
        tolerance = TOLERANCE
        if not runtime_tools.QUANTISERS.isdisjoint(steps):
            results = run_in_runtime(model, inputs)
            step = output_step(model) / float(np.abs(results[0]).max())
            tolerance = max(difference(results, original), step + TOLERANCE)
        yield Case(path.stem, model, inputs, tolerance)


def small_cases(folder: Path) -> Iterator[Case]:
    yield from operator_cases.cases()
    yield from fitted_pipelines.cases()
    for name, recipes in SMALL_NETWORKS.items():
        source = folder / f"{name}.onnx"
        yield from tool_cases(source, recipes, small_networks.export(name, source))


def real_cases(folder: Path) -> Iterator[Case]:
    for name, recipes in REAL_MODELS.items():
        source = check_models.obtain(name, folder)
        inputs = check_models.make_inputs(check_models.load_rival(source), check_models.SIZES[1])
        yield from tool_cases(source, recipes, inputs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument(
        "--models", type=Path, help="check real models, kept in this folder, instead of small ones"
    )
    parser.add_argument("--verbose", action="store_true", help="list the cases that pass too")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)

    checker = Checker(arguments.program)
    with tempfile.TemporaryDirectory() as scratch:
        for case in real_cases(arguments.models) if arguments.models else small_cases(Path(scratch)):
            checker.check(case, is_listed=arguments.verbose or bool(arguments.models))
    print(f"{checker.passed} of {checker.passed + checker.failed} files give ONNX Runtime's answers")
    return 1 if checker.failed else 0


if __name__ == "__main__":
    sys.exit(main())
