"""tensoryard.show()."""

import os
import re
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from tensoryard._model import Model
from tensoryard._native import Error
from tensoryard._program import PROGRAM, program_environment
from tensoryard._reporting import note
from tensoryard._values import input_tensors


class Window:
    """The window that show() feeds. It is a process of its own, and outlives the script that opened it."""

    def __init__(self) -> None:
        with tempfile.TemporaryFile() as errors:
            # In a session of its own, it does not get the Ctrl+C that is meant for Python.
            self._process = subprocess.Popen(
                [PROGRAM, "--follow-input"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=program_environment(),
                start_new_session=True,
            )
            assert self._process.stdout is not None
            with self._process.stdout as output:
                greeting = output.readline().strip()
            if not greeting:
                self.wait()
                errors.seek(0)
                cause = errors.read().decode(errors="replace").strip().removeprefix("error: ")
                raise Error(cause or "the window could not be started")
        self._inbox = Path(os.fsdecode(unquote_to_bytes(greeting)))

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        """Returns when the user has closed the window."""
        self._process.wait()
        assert self._process.stdin is not None
        self._process.stdin.close()

    def _open_file(self, path: Path) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(quote_from_bytes(os.fsencode(path)).encode() + b"\n")

    def _open_copy(self, model: Model, example: Any) -> None:
        name = re.sub(r"[^\w. -]", "_", model._title)[:60]
        path = Path(tempfile.mkdtemp(dir=self._inbox)) / f"{name}.tyard"
        samples = input_tensors(model.inputs, example)
        model._running.model.with_samples(samples).save(path, note)
        self._open_file(path)

    def __repr__(self) -> str:
        return f"<tensoryard.Window: {'open' if self.is_open else 'closed'}>"


_lock = threading.Lock()
_window: Window | None = None


def _open_window() -> Window:
    global _window
    if _window is not None and not _window.is_open:
        _window.wait()
        _window = None
    _window = _window or Window()
    return _window


def show(source: Any, example: Any = None, *, dynamic_shapes: Any = None) -> Window:
    """Opens the window on a Model, a recording's path, or whatever Model() takes, and returns at once.

    A later call updates the same window, which offers to compare the two versions.
    """
    if isinstance(source, str | os.PathLike) and example is None:
        if not Path(source).exists():
            raise Error(f"{source}: there is no such file")
        with _lock:
            window = _open_window()
            window._open_file(Path(source).absolute())
        return window
    if not isinstance(source, Model):
        source, example = Model(source, example, dynamic_shapes=dynamic_shapes), None
    with _lock:
        window = _open_window()
        window._open_copy(source, example)
    return window
