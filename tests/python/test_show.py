"""The suite `inbox` tests what the window does with the models that it is sent."""

import os
import signal
import time

import pytest
import torch
from conftest import EXAMPLES, run_script

import tensoryard
from tensoryard import _window


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(autouse=True)
def window_ended(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield
    if _window._window:
        _window._window._process.kill()
        _window._window.wait()


def test_one_window_takes_each_kind_of_source(lenet):
    window = tensoryard.show(torch.nn.Linear(3, 2), torch.ones(1, 3))
    for source in (lenet, EXAMPLES / "resnet.tyard"):
        # The window removes each copy when it has opened it.
        wait_until(lambda: not any(window._inbox.iterdir()))
        assert tensoryard.show(source) is window
    assert window.is_open
    assert (EXAMPLES / "resnet.tyard").exists()


def test_a_closed_window_gives_way_to_a_new_one(lenet):
    first = tensoryard.show(lenet)
    first._process.terminate()
    first.wait()
    assert tensoryard.show(lenet).is_open
    assert not first.is_open


def test_the_window_outlives_the_script():
    script = """
        import sys, tensoryard
        window = tensoryard.show(tensoryard.Model(sys.argv[1]))
        print(window._process.pid, window._inbox)
    """
    process, inbox = run_script(script, EXAMPLES / "lenet.tyard").split(maxsplit=1)
    try:
        wait_until(lambda: not os.listdir(inbox))  # noqa: PTH208
    finally:
        os.kill(int(process), signal.SIGKILL)


def test_faults_are_exceptions(lenet, monkeypatch):
    with pytest.raises(tensoryard.Error, match="missing.onnx: there is no such file"):
        tensoryard.show("missing.onnx")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(tensoryard.Error, match="the window needs a display"):
        tensoryard.show(lenet)
