"""What a model says of its inputs and outputs."""

from typing import NamedTuple

from tensoryard import _native

# Each of the engine's element types that NumPy has too.
NUMPY_TYPES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}


class Port(NamedTuple):
    """An input or an output."""

    name: str
    type: str
    """The element type, such as f32, i64 or string. Empty if only a run tells."""
    shape: tuple[int | str | None, ...] | None
    """An open size is its name, or None. The whole shape is None if the rank is open."""
    containers: tuple[str, ...] = ()
    """What holds the tensors, from the outside in: optional, sequence, or map: and its keys' type."""
    classes: tuple[str, ...] = ()
    has_default: bool = False


def port_of(port: _native.Port) -> Port:
    axes = port.shape
    shape = None if axes is None else tuple((a.name or None) if a.size is None else a.size for a in axes)
    return Port(port.name, port.type, shape, tuple(port.containers), tuple(port.classes), port.has_default)
