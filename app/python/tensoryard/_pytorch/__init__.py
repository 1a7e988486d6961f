"""Opens a PyTorch module, with its own layers and names."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from tensoryard import _native
from tensoryard._ports import port_of
from tensoryard._pytorch.names import name_batches, name_nodes, name_outputs
from tensoryard._pytorch.tracing import Arguments, has_conditions_on_batch, in_eval_mode, trace
from tensoryard._values import array_of, input_tensors

FileOpener = Callable[[Path], _native.Model]
ModelAndExample = tuple[_native.Model, dict[str, _native.Tensor]]

# These tell another path through the code from rounding. A fresh network's outputs may be all rounding.
_LARGEST_ERROR = 1e-2
_LEAST_MAGNITUDE = 1e-4


def _arguments_of(example: Any) -> Arguments:
    def as_torch(value: Any) -> Any:
        is_array = hasattr(value, "__array__") and not isinstance(value, torch.Tensor)
        return torch.tensor(value) if is_array else value

    if isinstance(example, Mapping):
        return (), pytree.tree_map(as_torch, dict(example))
    return pytree.tree_map(as_torch, example if isinstance(example, tuple) else (example,)), {}


def _tensors_in(nested: Any) -> list[Any]:
    return [leaf for leaf in pytree.tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


def _with_batch(arguments: Arguments, size: int, new_size: int) -> Arguments:
    def resized(tensor: Any) -> Any:
        return tensor[torch.arange(new_size) % size] if tensor.dim() > 0 and len(tensor) == size else tensor

    changed: Arguments = pytree.tree_map_only(torch.Tensor, resized, arguments)
    return changed


def _opened(program: Any, module: Any, open_file: FileOpener) -> _native.Model:
    name_outputs(program.model)
    name_nodes(program.model, module)
    with tempfile.TemporaryDirectory(prefix="tensoryard-") as folder:
        program.save(Path(folder) / "module.onnx")
        return open_file(Path(folder) / "module.onnx").with_inference_mode().with_module_names()


def _feed_of(model: _native.Model, program: Any, arguments: Arguments) -> dict[str, _native.Tensor]:
    # The exporter may have put the keywords in the order of forward()'s parameters.
    keywords = program.exported_program.example_inputs[1]
    tensors = _tensors_in((arguments[0], [arguments[1][name] for name in keywords]))
    ports = [port_of(port) for port in model.input_ports()]
    # A number that dynamic_shapes leaves open is an input too, and the tensors' places are then not known.
    return input_tensors(ports, tuple(tensors)) if len(tensors) == len(ports) else {}


def _is_close(ours: Any, theirs: Any) -> bool:
    magnitude = np.abs(theirs[np.isfinite(theirs)]).max(initial=_LEAST_MAGNITUDE)
    return bool(
        ours.shape == theirs.shape
        and np.allclose(ours, theirs, 0, _LARGEST_ERROR * magnitude, equal_nan=True)
    )


def _agrees(model: _native.Model, program: Any, module: Any, arguments: Arguments) -> bool:
    with in_eval_mode(module), torch.no_grad(), torch.random.fork_rng(devices=[]):
        theirs = [
            array_of(tensor).astype(float) for tensor in _tensors_in(module(*arguments[0], **arguments[1]))
        ]
    ours = _native.Runner(model).run(_feed_of(model, program, arguments)) or []
    return len(ours) == len(theirs) and all(map(_is_close, ours, theirs))


def _with_open_batch(module: Any, arguments: Arguments, open_file: FileOpener) -> ModelAndExample | None:
    """None unless the one trace serves every batch."""
    size = next((len(tensor) for tensor in _tensors_in(arguments) if tensor.dim() > 1), 0)
    if size == 0:
        return None
    # A size of 1 would be taken for a constant. So it is traced at 2 or more, and tried at 1.
    several = _with_batch(arguments, size, max(size, 2))
    shapes = torch.export.ShapesCollection()
    for tensor in _tensors_in(several):
        if tensor.dim() > 0 and len(tensor) == max(size, 2):
            shapes[tensor] = {0: torch.export.Dim.AUTO}
    try:
        program = trace(module, several, shapes.dynamic_shapes(module, *several))
        if has_conditions_on_batch(program.exported_program):
            return None
        name_batches(program.model)
        model = _opened(program, module, open_file)
        if _agrees(model, program, module, _with_batch(arguments, size, 1)):
            return model, _feed_of(model, program, arguments)
    except (RuntimeError, ValueError, IndexError, AssertionError):
        pass  # The module refuses another batch in its own way. Any other fault shows again at the fixed one.
    return None


def open_module(module: Any, example: Any, dynamic_shapes: Any, open_file: FileOpener) -> ModelAndExample:
    if example is None:
        raise _native.Error("a PyTorch module needs an example of its inputs: a tensor, a tuple or a dict")
    arguments = _arguments_of(example)
    if dynamic_shapes is None and (opened := _with_open_batch(module, arguments, open_file)):
        return opened
    program = trace(module, arguments, dynamic_shapes)
    model = _opened(program, module, open_file)
    return model, _feed_of(model, program, arguments)
