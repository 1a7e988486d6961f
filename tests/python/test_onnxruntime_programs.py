"""Real packages, and ONNX's own cases, give the same with either runtime."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import ort_programs
import pytest
from conftest import run_command

import tensoryard.onnxruntime as ours


def answers_of(name, *launcher):
    done = subprocess.run(
        [sys.executable, *launcher, ort_programs.__file__, name], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", ort_programs.PROGRAMS)
def test_a_package_gives_the_same_answers_and_is_recorded(name):
    theirs = answers_of(name)
    for launcher in ([], ["--record", "kept"]):
        answers = answers_of(name, "-m", "tensoryard.onnxruntime", *launcher)
        assert (theirs["runtime"], answers["runtime"]) == ("onnxruntime", "tensoryard.onnxruntime")
        assert all(theirs["labels"])
        assert answers["labels"] == theirs["labels"]
        np.testing.assert_allclose(answers["scores"], theirs["scores"], atol=1e-4)
    folders = list(Path("kept").iterdir())
    assert folders
    for folder in folders:
        assert "Median" in run_command("profile", folder / "timings.tyrec")
        run_command(
            "run", folder / "model.tyard", "--data", folder / "inputs", "-o", f"{folder.name}-results"
        )
        assert len(list(Path(f"{folder.name}-results").iterdir())) >= len(list((folder / "inputs").iterdir()))


def value_in(path, declared):
    kind = declared.type.WhichOneof("value").removesuffix("_type")
    proto = {"tensor": onnx.TensorProto, "sequence": onnx.SequenceProto, "optional": onnx.OptionalProto}[
        kind
    ]()
    proto.ParseFromString(path.read_bytes())
    reader = {"tensor": "to_array", "sequence": "to_list", "optional": "to_optional"}[kind]
    return getattr(onnx.numpy_helper, reader)(proto)


def form_of(value):
    if isinstance(value, list):
        return [form_of(entry) for entry in value]
    return None if value is None else (value.dtype, value.shape)


def account_of(runtime, path, feed):
    session = runtime.InferenceSession(path)
    arguments = [
        (each.name, each.type, each.shape) for each in [*session.get_inputs(), *session.get_outputs()]
    ]
    return arguments, form_of(session.run(None, feed))


def test_onnx_cases_are_described_and_answered_in_the_same_forms():
    """The engine's own tests judge the values."""
    onnxruntime.set_default_logger_severity(4)
    compared, differing = 0, {}
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*/model.onnx")):
        inputs = onnx.load(path).graph.input
        try:
            feed = {
                each.name: value_in(path.parent / f"test_data_set_0/input_{at}.pb", each)
                for at, each in enumerate(inputs)
            }
            theirs = account_of(onnxruntime, path, feed)
        except Exception:
            continue
        compared += 1
        try:
            mine = account_of(ours, path, feed)
        except Exception as error:
            mine = repr(error)
        if mine != theirs:
            differing[path.parent.name] = mine, theirs
    assert compared > 1000
    # The engine refuses this case, since runtimes disagree on its answer.
    assert "runtimes disagree" in differing.pop("test_maxunpool_export_with_output_shape")[0]
    assert not differing, "\n".join(f"{name}: {accounts}" for name, accounts in differing.items())
