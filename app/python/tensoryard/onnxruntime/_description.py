"""A model's inputs, outputs and metadata, in ONNX Runtime's words."""

from dataclasses import dataclass

from tensoryard import _native
from tensoryard._ports import NUMPY_TYPES, Port

# The engine's element types whose names in ONNX are not NumPy's.
_ONNX_NAMES = NUMPY_TYPES | {
    "f32": "float",
    "f64": "double",
    "bf16": "bfloat16",
    "string": "string",
    **{f"{short}{bits}": f"{name}{bits}" for short, name in (("i", "int"), ("u", "uint")) for bits in (2, 4)},
}


def onnx_name(element: str) -> str:
    """The low-bit floats have ONNX's names, with f for float."""
    return _ONNX_NAMES.get(element) or (f"float{element[1:]}" if element else "undefined")


def type_name(port: Port) -> str:
    name = f"tensor({onnx_name(port.type)})"
    for container in reversed(port.containers):
        kind, _, key = container.partition(":")
        name = f"map({onnx_name(key)},{name})" if key else f"{'seq' if kind == 'sequence' else kind}({name})"
    return name


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]

    @staticmethod
    def _of(port: Port) -> "NodeArg":
        shape = () if "sequence" in port.containers else port.shape or ()
        return NodeArg(port.name, type_name(port), list(shape))


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]

    @staticmethod
    def _of(own: _native.Metadata) -> "ModelMetadata":
        return ModelMetadata(
            own.producer,
            own.graph_name,
            own.domain,
            own.description,
            own.graph_description,
            own.version,
            own.properties,
        )
