"""The tests run against the installed wheel. `./dev test-python` sets that up."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import onnx.parser
import pytest

import tensoryard

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = CHECKOUT / "resources/examples"
PROGRAM = Path(sys.executable).with_name("tensoryard")

# Its Loop takes about a microsecond for each of `count` iterations.
COUNTER = """g (int64 count) => (float total) {
    zero = Constant<value = float {0}>()
    total = Loop(count, , zero) <body = step (int64 i, bool go, float before) => (bool again, float after) {
        again = Identity(go)
        one = Constant<value = float {1}>()
        after = Add(before, one)
    }>
}"""


def proto_of(text):
    header = '<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>\n'
    return onnx.parser.parse_model(header + text)


def bytes_of(text):
    return proto_of(text).SerializeToString()


def run_script(code, *arguments, python=sys.executable, **environment):
    """Returns what it printed. It must end without a fault."""
    command = [python, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def run_command(*arguments):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pytest_configure():
    # A job in the background starts with Ctrl+C ignored, and Python then leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture
def lenet():
    return tensoryard.Model(EXAMPLES / "lenet.tyard")
