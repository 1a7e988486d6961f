"""Turns what the engine cannot read in place into something that it can."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensoryard._native import Error, Tensor
from tensoryard._ports import NUMPY_TYPES, Port


def array_of(value: Any) -> NDArray[Any]:
    """Shares the memory where it can."""
    if hasattr(value, "detach") and hasattr(value, "resolve_conj"):
        tensor = value.detach().resolve_conj().resolve_neg().cpu()
        value = tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    return np.asarray(value)


def _strings(name: str, value: Any) -> Tensor:
    array = np.asarray(value, dtype=object)
    for item in array.flat:
        if not isinstance(item, str | bytes):
            raise Error(f"{name}: expected strings, got {type(item).__name__}")
    encoded = [s if isinstance(s, bytes) else s.encode("utf-8", "surrogateescape") for s in array.flat]
    return Tensor.of_strings(array.shape, encoded)


def _numbers(port: Port, value: Any) -> NDArray[Any] | Tensor:
    try:
        array = array_of(value)
    except ValueError as error:
        raise Error(f"{port.name}: {error}") from None
    # Python's own numbers have no width, and 1 is as good a float as 1.0.
    is_untyped = isinstance(value, list | tuple | int | float)
    if is_untyped and port.type in NUMPY_TYPES and (port.type[0] == "f" or array.size == 0):
        array = array.astype(NUMPY_TYPES[port.type]) if array.dtype.kind in "biuf" else array
    if array.dtype.name in NUMPY_TYPES.values():
        return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    # The types of ml_dtypes, such as bfloat16, all fit in a float.
    if array.dtype.type.__module__.startswith("ml_dtypes"):
        return Tensor.of_array(array.astype("float32", order="C")).converted_to(port.type)
    raise Error(f"{port.name}: expected {port.type} values, got {array.dtype}")


def readable(port: Port, value: Any) -> NDArray[Any] | Tensor:
    if value is None:
        if "optional" not in port.containers:
            raise Error(f"{port.name}: it is None, but the input is not optional")
        return Tensor.none()
    if "sequence" in port.containers:
        if not isinstance(value, list | tuple):
            raise Error(f"{port.name}: expected a list of tensors, got {type(value).__name__}")
        return Tensor.table_of([as_tensor(readable(port._replace(containers=()), each)) for each in value])
    return _strings(port.name, value) if port.type == "string" else _numbers(port, value)


def as_tensor(value: NDArray[Any] | Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else Tensor.of_array(value)


def by_name(ports: list[Port], inputs: Any) -> dict[str, Any]:
    """Inputs come as a mapping, as a tuple in the model's order, or as the one value that it needs."""
    if isinstance(inputs, Mapping):
        return dict(inputs)
    values = inputs if isinstance(inputs, tuple) else (inputs,)
    names = [port.name for port in ports if not port.has_default]
    if len(values) > len(names):
        raise Error(f"there are {len(values)} inputs, but the model takes {', '.join(names) or 'none'}")
    return dict(zip(names, values, strict=False))


def readable_inputs(ports: list[Port], inputs: Any) -> dict[str, NDArray[Any] | Tensor]:
    """An optional input that is left out is absent. Other inputs that are left out stay so."""
    known = {port.name: port for port in ports}
    given = by_name(ports, inputs)
    for name in given.keys() - known.keys():
        raise Error(f"the model has no input named {name!r}; it has {', '.join(known) or 'none'}")
    absent = {port.name: None for port in ports if "optional" in port.containers and not port.has_default}
    return {name: readable(known[name], value) for name, value in (absent | given).items()}


def input_tensors(ports: list[Port], inputs: Any) -> dict[str, Tensor]:
    if inputs is None:
        return {}
    return {name: as_tensor(value) for name, value in readable_inputs(ports, inputs).items()}
