"""SessionOptions and RunOptions."""

import enum
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tensoryard.onnxruntime.capi import onnxruntime_pybind11_state as errors

CPU_PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(options: object, entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"{type(options).__name__} has no configuration with the key {key}")
    return entries[key]


def _refuse(feature: str) -> NoReturn:
    raise errors.NotImplemented(f"Tensoryard does not take {feature}")


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    """The model is written there as it is, since the engine optimises it each time that it is opened."""

    # These tune ONNX Runtime's own workings, and change no result. They have no effect.
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self, self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size

    # Ignoring any of these would change the answers.

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> NoReturn:
        _refuse("sizes by denotation; give them by name")

    def add_initializer(self, name: str, value: object) -> NoReturn:
        _refuse("initializers from outside the model")

    def add_external_initializers(self, names: Sequence[str], values: Sequence[object]) -> NoReturn:
        _refuse("initializers from outside the model")

    def register_custom_ops_library(self, path: str) -> NoReturn:
        _refuse("libraries of custom operators")


@dataclass(slots=True, eq=False)
class RunOptions:
    terminate: bool = False
    """Setting it from another thread stops the runs that have these options."""

    # These have no effect.
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self, self._entries, key)

    def _check(self) -> None:
        if self.terminate:
            raise errors.Fail("the run was stopped, since the terminate flag is set")


def check_providers(providers: Sequence[Any] | None) -> None:
    """As in ONNX Runtime, a provider that is not available gives way to the CPU, with a warning."""
    for provider in [providers] if isinstance(providers, str) else providers or []:
        name = provider[0] if isinstance(provider, tuple) else provider
        if name != CPU_PROVIDER:
            warnings.warn(f"The provider {name!r} is not available, so {CPU_PROVIDER} is used", stacklevel=3)
