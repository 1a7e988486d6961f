"""ONNX Runtime's inference API, on Tensoryard's engine: `import tensoryard.onnxruntime as ort`."""

import importlib.util
import sys

from tensoryard.onnxruntime import capi
from tensoryard.onnxruntime._binding import IOBinding, OrtValue
from tensoryard.onnxruntime._description import ModelMetadata, NodeArg
from tensoryard.onnxruntime._options import (
    CPU_PROVIDER,
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from tensoryard.onnxruntime._recording import record
from tensoryard.onnxruntime._session import InferenceSession

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "install",
    "record",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

# Programs choose their calls by it, so it is the version of ONNX Runtime whose API this follows.
__version__ = "1.32.0"


def install() -> None:
    """Makes every later `import onnxruntime` give this module, so that packages which import it use it."""
    if sys.modules.get("onnxruntime", sys.modules[__name__]) is not sys.modules[__name__]:
        raise ImportError("ONNX Runtime has been imported already; call install() before whatever imports it")
    # Where ONNX Runtime is installed, its tools that are plain Python stay importable, and call this module.
    if "onnxruntime" not in sys.modules and (theirs := importlib.util.find_spec("onnxruntime")):
        __path__.extend(theirs.submodule_search_locations or [])
    for part in ("", ".capi", ".capi.onnxruntime_pybind11_state"):
        sys.modules[f"onnxruntime{part}"] = sys.modules[__name__ + part]


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def set_default_logger_severity(level: int, /) -> None:
    """The engine logs nothing."""


def set_default_logger_verbosity(level: int, /) -> None:
    """The engine logs nothing."""


def disable_telemetry_events() -> None:
    """There is no telemetry."""


def enable_telemetry_events() -> None:
    """There is no telemetry."""
