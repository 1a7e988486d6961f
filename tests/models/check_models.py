"""Fetches or exports real models, and checks that Tensoryard and ONNX Runtime agree on them."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import zoo

MAX_ERROR = 1e-3
EXPORTERS = ["dynamo", "script"]
SIZES = [
    {"batch": 1, "sequence": 128, "height": 128, "width": 128},
    {"batch": 3, "sequence": 17, "height": 48, "width": 80},
]
PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-quantised": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
}
# Only the benchmark of mixed sizes knows what to feed these.
VOICES = {
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}
NAMES = [f"{network}-{exporter}" for network in zoo.NETWORKS for exporter in EXPORTERS] + list(PUBLISHED)


def obtain(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    if source := (PUBLISHED | VOICES).get(name):
        draft = path.with_suffix(".part")
        shutil.copyfile(huggingface_hub.hf_hub_download(*source), draft)
        draft.rename(path)
    else:
        network, exporter = name.split("-")
        zoo.export(network, exporter, path)
    return path


def make_inputs(session: onnxruntime.InferenceSession, sizes: dict[str, int]) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    inputs: dict[str, np.ndarray] = {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else sizes[size.split("_")[0]] for size in port.shape]
        if "mask" in port.name:
            # Later samples are shorter, so that the mask matters.
            lengths = shape[1] - 3 * np.arange(shape[0])
            inputs[port.name] = (np.arange(shape[1]) < lengths[:, None]).astype(np.int64)
        elif "int64" in port.type:
            inputs[port.name] = random.integers(2 if "type" in port.name else 1000, size=shape)
        else:
            inputs[port.name] = random.standard_normal(shape, dtype=np.float32)
    return inputs


def run_ours(program: Path, model: Path, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for index, values in enumerate(inputs.values()):
            np.save(folder / f"input_{index}.npy", values)
        command = [str(program), "run", str(model), "--inputs", scratch, "-o", scratch]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(f"exit status {finished.returncode}: {finished.stderr.strip()}")
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def error_of(actual: np.ndarray, expected: np.ndarray) -> float:
    """As a fraction of the largest expected magnitude."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        raise RuntimeError(f"got {actual.dtype} {actual.shape}, expected {expected.dtype} {expected.shape}")
    if not expected.any():
        raise RuntimeError("the expected output is empty or all zeros, so it checks nothing")
    return float(np.abs(actual.astype(float) - expected).max() / np.abs(expected).max())


def load_rival(model: Path) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def compare(program: Path, model: Path, inputs: dict[str, np.ndarray]) -> float:
    pairs = zip(run_ours(program, model, inputs), load_rival(model).run(None, inputs), strict=True)
    return float(np.max([error_of(actual, expected) for actual, expected in pairs]))


def compare_in_parts(
    program: Path, model: Path, inputs: dict[str, np.ndarray], starts_part: Callable[[onnx.NodeProto], bool]
) -> float:
    """In both engines, the chosen nodes read ONNX Runtime's value as their first input. What leads up to each
    is compared, and so are the outputs."""
    proto = onnx.load(model)
    starts = [node for node in proto.graph.node if starts_part(node)]
    names = list(dict.fromkeys(node.input[0] for node in starts))
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    with tempfile.TemporaryDirectory() as scratch:
        opened = Path(scratch) / "opened.onnx"
        onnx.save(proto, opened)
        values = zip(names, load_rival(opened).run(names, inputs), strict=True)
        given = {f"{name} given": value for name, value in values}
        for node in starts:
            node.input[0] += " given"
        proto.graph.input.extend(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, value.shape)
            for name, value in given.items()
        )
        onnx.save(proto, opened)
        return compare(program, opened, inputs | given)


def compare_between_quantisers(program: Path, model: Path, inputs: dict[str, np.ndarray]) -> float:
    """A last digit can tip a rounding, and that grows from layer to layer: ONNX Runtime then differs by
    1e-2 even from itself. So both engines quantise the same values."""
    return compare_in_parts(program, model, inputs, lambda node: node.op_type == "DynamicQuantizeLinear")


def check(program: Path, model: Path) -> float:
    method = compare_between_quantisers if model.stem.endswith("quantised") else compare
    return float(np.max([method(program, model, make_inputs(load_rival(model), sizes)) for sizes in SIZES]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="where the models are kept")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all if none is given")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    onnxruntime.set_default_logger_severity(3)

    failures = 0
    for name in arguments.names or NAMES:
        try:
            error = check(arguments.program, obtain(name, arguments.folder))
            verdict = f"{error:.1e}" + ("" if error <= MAX_ERROR else f"  FAILED: the limit is {MAX_ERROR}")
        except (RuntimeError, OSError) as failure:
            verdict = f"FAILED: {failure}"
        failures += "FAILED" in verdict
        print(f"{name:26}{verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
