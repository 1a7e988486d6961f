"""Opens a PyTorch module, with its own layers and names."""

import contextlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from tensoryard import _native
from tensoryard._ports import port_of
from tensoryard._pytorch.names import name_batches, name_nodes, name_outputs
from tensoryard._pytorch.tracing import Arguments, has_conditions_on_batch, in_eval_mode, trace
from tensoryard._reporting import note
from tensoryard._values import array_of, input_tensors

# Of the largest magnitude. It tells another path through the code from rounding.
_LARGEST_ERROR = 1e-2


def _arguments_of(example: Any, module: Any) -> Arguments:
    floats = next((each.dtype for each in module.parameters() if each.is_floating_point()), None)

    def as_torch(value: Any) -> Any:
        if isinstance(value, torch.Tensor) or not hasattr(value, "__array__"):
            return value
        # NumPy makes doubles unless it is told otherwise.
        array = np.asarray(value)
        return torch.tensor(array, dtype=floats if array.dtype == np.float64 else None)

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


def _is_close(ours: Any, theirs: Any) -> bool:
    largest_error = _LARGEST_ERROR * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return bool(ours.shape == theirs.shape and np.allclose(ours, theirs, 0, largest_error, equal_nan=True))


class _Export:
    """One trace of the module, opened in the engine."""

    def __init__(self, program: Any, module: Any, threads: int, precision: str) -> None:
        self._module = module
        # The exporter may have put the keywords in the order of forward()'s parameters.
        self._keywords = list(program.exported_program.example_inputs[1])
        name_outputs(program.model)
        name_nodes(program.model, module)
        with tempfile.TemporaryDirectory(prefix="tensoryard-") as folder:
            path = Path(folder) / "module.onnx"
            program.save(path)
            models = {
                each: _native.Model.from_file(path, threads, each).with_inference_mode()
                for each in {"f32", precision}
            }
        self._exact = models["f32"]
        self.model = models[precision].with_module_names()

    def feed_of(self, arguments: Arguments) -> dict[str, _native.Tensor]:
        tensors = _tensors_in((arguments[0], [arguments[1][name] for name in self._keywords]))
        ports = [port_of(port) for port in self.model.input_ports()]
        # A number that dynamic_shapes leaves open is an input too, which hides the tensors' places.
        return input_tensors(ports, tuple(tensors)) if len(tensors) == len(ports) else {}

    def agrees(self, arguments: Arguments) -> bool:
        args, kwargs = pytree.tree_map_only(torch.Tensor, torch.clone, arguments)
        with in_eval_mode(self._module), torch.no_grad(), torch.random.fork_rng(devices=[]):
            theirs = [array_of(tensor).astype(float) for tensor in _tensors_in(self._module(*args, **kwargs))]
        ours = _native.Runner(self._exact).run(self.feed_of(arguments)) or []
        return len(ours) == len(theirs) and all(map(_is_close, ours, theirs))


def _with_open_batch(module: Any, arguments: Arguments, threads: int, precision: str) -> _Export | None:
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
        export = _Export(program, module, threads, precision)
        return export if export.agrees(_with_batch(arguments, size, 1)) else None
    except (RuntimeError, ValueError, IndexError, AssertionError):
        return None  # The module refuses another batch in its own way. Any other fault shows again without.


def open_module(
    module: Any, example: Any, dynamic_shapes: Any, threads: int, precision: str
) -> tuple[_native.Model, dict[str, _native.Tensor]]:
    """Returns the model, and the example as its inputs."""
    if example is None:
        raise _native.Error("a PyTorch module needs an example of its inputs: a tensor, a tuple or a dict")
    arguments = _arguments_of(example, module)
    export = _with_open_batch(module, arguments, threads, precision) if dynamic_shapes is None else None
    if export is None:
        export = _Export(trace(module, arguments, dynamic_shapes), module, threads, precision)
        # A model that cannot run still opens, so that the window can show why.
        with contextlib.suppress(_native.Error):
            if not export.agrees(arguments):
                note(f"{type(module).__name__} gives other results than its export; does it draw at random?")
    return export.model, export.feed_of(arguments)
