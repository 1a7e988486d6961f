"""Keeps the real inputs and timings of a program's sessions, for the window to open."""

import itertools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensoryard import _native
from tensoryard._data import save_arrays
from tensoryard._reporting import note

_MOST_CALLS_KEPT = 1000
_MOST_BYTES_KEPT = 256 << 20

_chosen_folder: Path | None = None


def record(folder: str | os.PathLike[str] | None) -> None:
    """Records the sessions that are made from now on, each in a new subfolder. None records no more."""
    global _chosen_folder
    _chosen_folder = None if folder is None else Path(folder).absolute()


def new_recording_folder(name: str) -> Path | None:
    if _chosen_folder is None:
        return None
    _chosen_folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = _chosen_folder / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(mode=0o700)
        except FileExistsError:
            continue
        break
    return folder


class Recorder:
    """Stands in for a session's runner. Calls take turns, so that one table of steps has their times."""

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, it keeps only the times."""
        self._folder = folder
        self._keeps_inputs = folder is not None
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._calls_kept = 0
        self._bytes_kept = 0
        self._has_run = False

    def use(self, model: _native.Model) -> None:
        with self._lock:
            self._model = model
            self._runner = _native.Runner(model, exact=True, records=True)
            self._has_run = False

    def run(
        self,
        inputs: object,
        names: Sequence[str] | None = None,
        check: Callable[[], object] | None = None,
        memory: dict[str, Any] | None = None,
    ) -> list[Any] | None:
        with self._lock:
            results = self._runner.run(inputs, names, check, memory)
            self._has_run |= results is not None
        return results

    def keep_inputs(self, inputs: Mapping[str, Any]) -> None:
        with self._lock:
            if not self._keeps_inputs or self._folder is None or os.getpid() != self._process:
                return
            # The program must go on whatever becomes of its recording.
            try:
                if not all(isinstance(value, np.ndarray) for value in inputs.values()):
                    raise ValueError("a data set cannot hold sequences or absent inputs")
                (self._folder / "inputs").mkdir(exist_ok=True)
                save_arrays(self._folder / f"inputs/{self._calls_kept:04}.npz", inputs)
            except (OSError, ValueError) as error:
                self._keeps_inputs = False
                note(f"{self._folder}: no more inputs are recorded: {error}")
                return
            self._calls_kept += 1
            self._bytes_kept += sum(value.nbytes for value in inputs.values())
            self._keeps_inputs = self._calls_kept < _MOST_CALLS_KEPT and self._bytes_kept < _MOST_BYTES_KEPT

    def timings(self) -> _native.Recording | None:
        with self._lock:
            return self._runner.recording() if self._has_run else None

    def finish(self) -> None:
        if self._folder is None or os.getpid() != self._process:
            return
        try:
            timings = self.timings()
            if timings is None:
                self._folder.rmdir()
                return
            timings.save(self._folder / "timings.tyrec")
            model = self._model.with_data(self._folder / "inputs") if self._calls_kept else self._model
            model.save(self._folder / "model.tyard", note)
        except (OSError, _native.Error) as error:
            note(f"the recording could not be written: {error}")
