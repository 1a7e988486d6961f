"""InferenceSession."""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from tensoryard import _native
from tensoryard._ports import NUMPY_TYPES, Port, port_of
from tensoryard._reporting import note
from tensoryard.onnxruntime._binding import IOBinding, OrtValue
from tensoryard.onnxruntime._description import ModelMetadata, NodeArg
from tensoryard.onnxruntime._feeds import Feed
from tensoryard.onnxruntime._options import CPU_PROVIDER, RunOptions, SessionOptions, check_providers
from tensoryard.onnxruntime._recording import Recorder, new_recording_folder
from tensoryard.onnxruntime.capi import onnxruntime_pybind11_state as errors

Source = str | os.PathLike[str] | bytes


def _read(source: Source, threads: int) -> _native.Model:
    if isinstance(source, bytes):
        return _native.Model.from_onnx(source, threads, "f32")
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a model is a path or bytes, and not {type(source).__name__}")
    path = Path(source)
    if not path.is_file():
        raise errors.NoSuchFile(f"{path}: there is no such file")
    # ONNX Runtime takes an ONNX file under any name.
    if path.suffix.lower() in (".onnx", ".tyard"):
        return _native.Model.from_file(path, threads, "f32")
    return _native.Model.from_onnx(path.read_bytes(), threads, "f32")


def _open(source: Source, options: SessionOptions) -> _native.Model:
    try:
        model = _read(source, max(options.intra_op_num_threads, 0))
    except _native.Error as error:
        raise errors.InvalidProtobuf(str(error)) from None
    model = model.with_sizes(options._sizes) if options._sizes else model
    if problems := model.problems():
        is_unknown = any(problem.is_unknown_operator for problem in problems)
        raise (errors.InvalidGraph if is_unknown else errors.Fail)("\n".join(p.message for p in problems))
    return model


def _as_maps(port: Port, scores: Any) -> list[dict[Any, float]]:
    keys = port.classes if "map:string" in port.containers else [int(key) for key in port.classes]
    return [dict(zip(keys, row, strict=True)) for row in scores.tolist()]


class InferenceSession:
    """Any number of threads may call run() at once. The first call compiles the model."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        check_providers(providers)
        self._options = options = sess_options or SessionOptions()
        self._model = _open(path_or_bytes, options)
        # Optimum reads this private member of ONNX Runtime's class.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._inputs = [port_of(port) for port in self._model.input_ports()]
        self._outputs = {port.name: port_of(port) for port in self._model.output_ports()}
        self._maps = {n for n, port in self._outputs.items() if any("map:" in c for c in port.containers)}
        self._has_loose_shapes = False
        if options.optimized_model_filepath:
            self._model.save(options.optimized_model_filepath, note)

        self._profiling_start_ns = time.time_ns() if options.enable_profiling else 0
        folder = new_recording_folder(
            "model" if isinstance(path_or_bytes, bytes) else Path(path_or_bytes).stem
        )
        self._recorder = Recorder(folder) if folder or options.enable_profiling else None
        self._use(self._model)
        if self._recorder:
            weakref.finalize(self, self._recorder.finish)
        self._is_plain = not self._maps and not self._recorder

    def _use(self, model: _native.Model) -> None:
        if self._recorder:
            self._recorder.use(model)
        self._run = (self._recorder or _native.Runner(model, exact=True)).run

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        # The engine declines or refuses all that ONNX Runtime would, so the checks can wait until it does.
        if self._is_plain and run_options is None and type(output_names) is not str:
            try:
                if results := self._run(input_feed, output_names or None):
                    return results
            except _native.Error:
                pass
        return self._run_checked(output_names, input_feed, run_options)

    def _run_checked(
        self,
        names: Sequence[str] | None,
        given: Mapping[str, Any],
        options: RunOptions | None,
        memory: dict[str, Any] | None = None,
    ) -> list[Any]:
        if isinstance(names, str):
            raise TypeError("the outputs' names must be a list, and not one string")
        names = list(names or self._outputs)
        for name in set(names) - self._outputs.keys():
            raise errors.InvalidArgument(
                f"invalid output name {name!r}; the model has {', '.join(self._outputs)}"
            )
        check = options._check if options else None
        if check:
            check()
        results = None
        # run() has tried a plain call as it is, and a recorder needs the converted inputs.
        if not self._recorder and (self._maps or options or memory is not None):
            with contextlib.suppress(_native.Error):
                results = self._run(given, names, check, memory)
        try:
            results = results or self._run_converted(names, given, check, memory)
        except _native.Error as error:
            raise errors.Fail(str(error)) from None
        if not self._maps:
            return results
        named = zip(names, results, strict=True)
        return [
            _as_maps(self._outputs[name], value) if name in self._maps else value for name, value in named
        ]

    def _run_converted(
        self, names: list[str], given: Mapping[str, Any], check: Any, memory: Any
    ) -> list[Any]:
        feed = Feed(self._inputs, {n: v._value if isinstance(v, OrtValue) else v for n, v in given.items()})
        if not self._has_loose_shapes and feed.needs_loose_shapes():
            self._use(self._model.with_loose_shapes())
            self._has_loose_shapes = True
        results = self._run(feed.values, names, check, memory)
        if results is None:
            raise errors.InvalidArgument("an input does not have the model's data type")
        if self._recorder:
            self._recorder.keep_inputs(feed.arrays)
        return results

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(value) for value in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """`callback` gets the results, `user_data`, and an error's text or an empty string."""

        def run_and_answer() -> None:
            try:
                results, failure = self.run(output_names, input_feed, run_options), ""
            except (errors.StatusError, RuntimeError, ValueError) as error:
                results, failure = [], str(error)
            callback(results, user_data, failure)

        threading.Thread(target=run_and_answer).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        names, memory, inputs = list(iobinding._outputs), iobinding._memory, iobinding._inputs
        if not names:
            raise RuntimeError("no output is bound")
        # The engine writes an output while it still reads the inputs, so a state that is updated in place
        # is read from a copy.
        inputs = {
            name: value.copy()
            if any(np.may_share_memory(value, target) for target in memory.values())
            else value
            for name, value in inputs.items()
        }
        try:
            for name in memory.keys() & self._outputs.keys():
                if memory[name].dtype.name != NUMPY_TYPES.get(self._outputs[name].type):
                    raise ValueError(
                        f"{name} is {self._outputs[name].type}, but its memory is {memory[name].dtype}"
                    )
            results = self._run_checked(names, inputs, run_options, memory)
        except (errors.StatusError, ValueError) as error:
            raise RuntimeError(f"Error in execution: {error}") from None
        for name, result in zip(names, results, strict=True):
            if name not in memory:
                iobinding._outputs[name] = OrtValue(result)
            elif result != memory[name].shape:
                raise RuntimeError(f"{name} has the shape {result}, but its memory has {memory[name].shape}")

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg._of(port) for port in self._inputs if not port.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [NodeArg._of(port) for port in self._inputs if port.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg._of(port) for port in self._outputs.values()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata._of(self._model.metadata())

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(self, providers: Sequence[Any] | None = None, provider_options: Any = None) -> None:
        check_providers(providers)

    def disable_fallback(self) -> None:
        """There is only one provider."""

    def enable_fallback(self) -> None:
        """There is only one provider."""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start_ns

    def end_profiling(self) -> str:
        """Writes a trace in Chrome's format, and returns its name. That is empty if nothing was timed."""
        timings = self._recorder.timings() if self._recorder and self._profiling_start_ns else None
        if timings is None:
            return ""
        started = datetime.fromtimestamp(self._profiling_start_ns / 1e9)
        path = f"{self._options.profile_file_prefix}_{started:%Y-%m-%d_%H-%M-%S_%f}.trace.json"
        timings.save(path)
        return path
