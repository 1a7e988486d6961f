"""ONNX Runtime's tools that write a model file, with their default settings where the CPU allows."""

from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import optimizer
from operator_cases import Tensors

Tool = Callable[[Path, Path, Tensors], None]
"""Reads a model and writes another. It may calibrate on the inputs."""

# Without VNNI, ONNX Runtime's 8-bit products saturate, and its guide asks for weights of 7 bits.
REDUCES_RANGE = "vnni" not in Path("/proc/cpuinfo").read_text()


def save_optimised(source: Path, target: Path, _: Tensors) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def fuse_transformer(source: Path, target: Path, _: Tensors) -> None:
    kind = "gpt2" if "gpt" in source.stem else "vit" if "vit" in source.stem else "bert"
    optimizer.optimize_model(str(source), kind).save_model_to_file(str(target))


def quantise_dynamically(source: Path, target: Path, _: Tensors) -> None:
    # It cannot infer the types after ONNX Runtime's own operators, and asks for this option then.
    quantization.quantize_dynamic(
        source,
        target,
        reduce_range=REDUCES_RANGE,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


class OneBatch:
    def __init__(self, inputs: Tensors) -> None:
        self.batches = iter([inputs])

    def get_next(self) -> Tensors | None:
        return next(self.batches, None)


def quantise_to_qdq(source: Path, target: Path, inputs: Tensors) -> None:
    quantization.quantize_static(source, target, OneBatch(inputs), reduce_range=REDUCES_RANGE)


def quantise_to_operators(source: Path, target: Path, inputs: Tensors) -> None:
    quantization.quantize_static(
        source, target, OneBatch(inputs), quantization.QuantFormat.QOperator, reduce_range=REDUCES_RANGE
    )


TOOLS: dict[str, Tool] = {
    "extended": save_optimised,
    "transformer": fuse_transformer,
    "dynamic": quantise_dynamically,
    "qdq": quantise_to_qdq,
    "qoperator": quantise_to_operators,
}
QUANTISERS = {"dynamic", "qdq", "qoperator"}


def processed(source: Path, steps: list[str], inputs: Tensors) -> Path:
    """Applies the tools in turn. Each result is kept beside the source, as in model+dynamic+extended.onnx."""
    for step in steps:
        target = source.with_stem(f"{source.stem}+{step}")
        if not target.exists():
            draft = source.with_stem("draft")
            TOOLS[step](source, draft, inputs)
            draft.rename(target)
        source = target
    return source
