"""Checks a call's inputs by ONNX Runtime's rules, which are stricter about types and laxer about sizes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tensoryard._ports import NUMPY_TYPES, Port
from tensoryard._values import array_of, readable_inputs
from tensoryard.onnxruntime._description import type_name
from tensoryard.onnxruntime.capi import onnxruntime_pybind11_state as errors


def _typed(port: Port, value: Any) -> Any:
    """A list takes the input's type, and an array must have it."""
    if isinstance(value, list | tuple):
        return np.array(value, dtype=NUMPY_TYPES.get(port.type, object))
    if isinstance(value, np.generic) or not (hasattr(value, "__array__") or hasattr(value, "__dlpack__")):
        raise RuntimeError(
            f"{port.name}: an input must be an array or a list, and not {type(value).__name__}"
        )
    array = array_of(value)
    fits = (
        array.dtype.kind in "OSU"
        if port.type == "string"
        else array.dtype.name == NUMPY_TYPES.get(port.type, array.dtype.name)
    )
    if not fits:
        expected = type_name(port._replace(containers=()))
        raise errors.InvalidArgument(
            f"{port.name}: unexpected data type; expected {expected}, got {array.dtype}"
        )
    return array


def _checked(port: Port, value: Any) -> Any:
    if value is None:
        return None
    if "sequence" in port.containers:
        if not isinstance(value, list):
            raise errors.InvalidArgument(
                f"{port.name}: expected a list of arrays, got {type(value).__name__}"
            )
        return [_typed(port, entry) for entry in value]
    array = _typed(port, value)
    if port.shape and len(port.shape) != array.ndim:
        raise errors.InvalidArgument(
            f"{port.name}: invalid rank; expected {len(port.shape)}, got {array.ndim}"
        )
    if any(
        isinstance(stated, int) and stated != size
        for stated, size in zip(port.shape or (), array.shape, strict=False)
    ):
        raise errors.InvalidArgument(
            f"{port.name}: invalid dimensions; expected {list(port.shape or ())}, got {list(array.shape)}"
        )
    if array.dtype == object:
        return np.array([s if isinstance(s, str | bytes) else str(s) for s in array.flat], object).reshape(
            array.shape
        )
    return array


class Feed:
    """A call's inputs, in a form that the engine reads."""

    def __init__(self, ports: list[Port], given: Mapping[str, Any]) -> None:
        known = {port.name: port for port in ports}
        missing = [
            p.name
            for p in ports
            if p.name not in given and not p.has_default and "optional" not in p.containers
        ]
        if missing:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({list(given)}).")
        for name in given.keys() - known.keys():
            raise errors.InvalidArgument(f"invalid input name {name!r}; the model has {', '.join(known)}")
        self._ports = ports
        self.arrays = {name: _checked(known[name], value) for name, value in given.items()}
        self.values = readable_inputs(ports, self.arrays)

    def needs_loose_shapes(self) -> bool:
        """Whether one name stands for two sizes, or an input that is declared a scalar is not one."""
        sizes: dict[str, int] = {}
        for port in self._ports:
            array = self.arrays.get(port.name)
            if port.shape is None or not isinstance(array, np.ndarray):
                continue
            axes = zip(port.shape, array.shape, strict=False)
            if len(port.shape) != array.ndim or any(
                isinstance(name, str) and sizes.setdefault(name, size) != size for name, size in axes
            ):
                return True
        return False
