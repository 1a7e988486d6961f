"""The options of the jobs, and their data."""

import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar

import numpy as np

from tensoryard import _native
from tensoryard._values import array_of

Data = str | os.PathLike[str] | tuple[Any, Any] | Mapping[str, Any] | Any
"""A path as for --data; inputs; inputs and labels; or arrays by the names that an .npz file would have."""


class DataOptions(TypedDict, total=False):
    label: str
    ignore: Sequence[str]
    category: Sequence[str]
    text_column: Sequence[str]
    encoding: str
    test_share: float
    seed: int
    loss: str
    class_axis: int


class TrainOptions(DataOptions, total=False):
    epochs: int
    batch: int
    steps: int
    optimizer: str
    lr: float
    momentum: float
    weight_decay: float
    clip: float
    schedule: str
    step_epochs: int
    step_factor: float
    shuffle: bool
    reset: bool
    normalize: bool
    fresh_norms: bool
    flip: bool
    crop: int
    freeze: Sequence[str]
    unfreeze: Sequence[str]


class QuantizeOptions(DataOptions, total=False):
    keep: Sequence[str]
    samples: int
    products: str
    weight_bits: int
    seconds: float


class GenerateOptions(TypedDict, total=False):
    chat: bool
    audio: str | os.PathLike[str]
    language: str
    tokens: int
    ignore_end: bool
    temperature: float
    top_k: int
    top_p: float
    repetition_penalty: float
    seed: int


Options = TypeVar("Options")


def filled(target: Options, options: Mapping[str, Any]) -> Options:
    for name, value in options.items():
        if name.startswith("_") or not hasattr(target, name):
            raise TypeError(f"there is no option named {name!r}")
        is_one_of_a_list = isinstance(value, str) and isinstance(getattr(target, name), list)
        try:
            setattr(target, name, [value] if is_one_of_a_list else value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None
    return target


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """numpy.savez() takes the names as keywords, and so cannot write an array named file."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in arrays.items():
            array = array_of(value)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array.astype(str) if array.dtype == object else array, allow_pickle=False)


def _named_arrays(data: Data) -> Mapping[str, Any]:
    if isinstance(data, tuple) and len(data) == 2:
        return {**_named_arrays(data[0]), "y": data[1]}
    if isinstance(data, Mapping):
        return data
    if not hasattr(data, "__array__"):
        forms = "a path, an array, a tuple of inputs and labels, or a dict of arrays"
        raise TypeError(f"data is {forms}, and not this {type(data).__name__}")
    return {"x": data}


@contextlib.contextmanager
def opened_data(data: Data | None, options: Mapping[str, Any], job: object = None) -> Iterator[_native.Data]:
    """The options that are not the data's go to `job`, or are refused if there is none.

    Arrays go through a temporary file, so that the engine's one reader of data checks them too.
    """
    source = _native.Data()
    for name, value in options.items():
        filled(source if name in DataOptions.__annotations__ else job, {name: value})
    if data is None or isinstance(data, str | os.PathLike):
        yield source if data is None else filled(source, {"path": data})
        return
    with tempfile.TemporaryDirectory(prefix="tensoryard-") as folder:
        path = Path(folder) / "arrays.npz"
        save_arrays(path, _named_arrays(data))
        try:
            yield filled(source, {"path": path, "is_temporary": True})
        except _native.Error as error:
            raise _native.Error(str(error).replace(str(path), "the arrays")) from None
