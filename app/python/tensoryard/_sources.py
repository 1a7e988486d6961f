"""Opens whatever a model may come as."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from tensoryard import _native
from tensoryard._ports import port_of
from tensoryard._values import input_tensors


class Opened(NamedTuple):
    model: _native.Model
    example: dict[str, _native.Tensor]
    title: str


def open_source(source: Any, example: Any, dynamic_shapes: Any, threads: int, precision: str) -> Opened:
    # A program that has a module has imported PyTorch already, and the others should not wait for it.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.nn.Module):
        from tensoryard._pytorch import open_module

        return Opened(
            *open_module(source, example, dynamic_shapes, threads, precision), type(source).__name__
        )
    if dynamic_shapes is not None:
        raise TypeError("dynamic_shapes is only for a PyTorch module")
    if isinstance(source, str | os.PathLike):
        model, title = _native.Model.from_file(source, threads, precision), Path(source).stem
    elif isinstance(source, bytes | bytearray | memoryview):
        model, title = _native.Model.from_onnx(bytes(source), threads, precision), "Model"
    elif hasattr(source, "SerializeToString") and hasattr(source, "graph"):
        model = _native.Model.from_onnx(source.SerializeToString(), threads, precision)
        title = source.graph.name or "Model"
    else:
        kinds = "a path, a PyTorch module, an onnx.ModelProto or its bytes"
        raise TypeError(f"a model is {kinds}, and not {type(source).__name__}")
    return Opened(model, input_tensors([port_of(port) for port in model.input_ports()], example), title)
