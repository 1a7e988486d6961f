"""OrtValue and IOBinding: inputs and outputs in the caller's own memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tensoryard._ports import NUMPY_TYPES
from tensoryard.onnxruntime._description import onnx_name

# NumPy's types, by ONNX's code less one.
_BY_ONNX_CODE = ["float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool"]
_BY_ONNX_CODE += ["float16", "float64", "uint32", "uint64"]
_ENGINE_TYPES = {numpy: own for own, numpy in NUMPY_TYPES.items()} | {"object": "string"}


def _dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(_BY_ONNX_CODE):
        raise RuntimeError(f"NumPy has no type for ONNX's element type {element_type}")
    return np.dtype(_BY_ONNX_CODE[element_type - 1])


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise RuntimeError(f"there is no memory on {device_type!r}; Tensoryard runs on the CPU")


def _require_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.name not in NUMPY_TYPES.values():
        raise RuntimeError(
            f"only an array of numbers can be bound or made an OrtValue, and not {array.dtype}"
        )
    return array


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> NDArray[Any]:
    dtype = _require_numbers(np.empty(0, _dtype_of(element_type))).dtype
    if math.prod(shape) == 0:
        return np.empty(shape, dtype)
    if not address:
        raise RuntimeError("the buffer's address is null")
    memory = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    """Holds an array without copying it. An output may also be a list, or have no value."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _require_cpu(device_type)
        return cls(np.require(_require_numbers(numpy_obj), requirements=["C", "A"]))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: DTypeLike | int, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype_of(element_type)), device_type, device_id)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise RuntimeError("this OrtValue does not hold a tensor")
        return self._value

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def element_type(self) -> int:
        return _BY_ONNX_CODE.index(self.numpy().dtype.name) + 1

    def data_type(self) -> str:
        if self.is_tensor_sequence() and self._value:
            return f"seq({OrtValue(self._value[0]).data_type()})"
        return f"tensor({onnx_name(_ENGINE_TYPES[self.numpy().dtype.name])})"

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        target, source = self.numpy(), np.asarray(data)
        if (source.size, source.dtype) != (target.size, target.dtype):
            raise RuntimeError(
                f"the OrtValue holds {target.size} of {target.dtype}, not {source.size} of {source.dtype}"
            )
        target[...] = source.reshape(target.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()


class IOBinding:
    """Bound inputs are read in each run, so changes to their memory count."""

    def __init__(self, session: Any) -> None:
        self._input_names = {port.name for port in session._inputs}
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._memory: dict[str, NDArray[Any]] = {}
        """Of those outputs that the caller has memory for."""

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        if name not in self._input_names:
            raise RuntimeError(f"the model has no input named {name!r}")
        self._inputs[name] = ortvalue._value

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self.bind_cpu_input(name, _array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if not ortvalue.numpy().flags.writeable:
            raise RuntimeError(f"{name}: its memory is read-only")
        self._outputs[name] = ortvalue
        self._memory[name] = _require_numbers(ortvalue.numpy())

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = OrtValue(None)
            self._memory.pop(name, None)
        elif element_type is None or shape is None:
            raise ValueError("an output's memory needs its element_type and its shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(_array_at(buffer_ptr, element_type, shape)))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            value.numpy().copy() if value.is_tensor() else value._value for value in self._outputs.values()
        ]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._memory.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""
