"""Each test that takes `ort` runs on ONNX Runtime too, which shows that it asks for the right behaviour."""

import importlib
import json
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import COUNTER, bytes_of, proto_of, run_command, run_script

import tensoryard.onnxruntime as ours

SUMS = """g (float[N, 3] x, float[N, 3] y, float[3] b) => (float[N, 3] s, float[?, ?] p)
    <float[3] b = {1, 2, 3}> {
    t = Add(x, y)
    s = Add(t, b)
    p = Mul(x, y)
}"""
KINDS = """g (string[N] words, seq(float[?]) parts, optional(float[2]) maybe, int64 n, float[] any)
    => (string[N] same, seq(float[?]) listed, optional(float[2]) passed, int64 count, float[] positive) {
    same = Identity(words)
    listed = Identity(parts)
    passed = Identity(maybe)
    count = Identity(n)
    positive = Relu(any)
}"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["onnxruntime", "tensoryard.onnxruntime"])
def ort(request):
    return importlib.import_module(request.param)


@pytest.fixture
def sums(ort):
    return ort.InferenceSession(bytes_of(SUMS))


def error_named(ort, name):
    builtin = {"ValueError": ValueError, "TypeError": TypeError, "RuntimeError": RuntimeError}
    return builtin.get(name) or getattr(ort.capi.onnxruntime_pybind11_state, name)


def described(arguments):
    return [(each.name, each.type, each.shape) for each in arguments]


def test_it_opens_paths_under_any_name_and_bytes(ort):
    for name in ("m.onnx", "m.bin", "m"):
        Path(name).write_bytes(bytes_of(SUMS))
    for source in ("m.onnx", Path("m.onnx"), "m.bin", "m", bytes_of(SUMS)):
        assert ort.InferenceSession(source).run(["p"], {"x": X, "y": X})[0].tolist() == (X * X).tolist()


def test_inputs_outputs_and_metadata(ort):
    proto = proto_of(SUMS)
    proto.producer_name, proto.domain, proto.model_version, proto.doc_string = "me", "org.me", 7, "Sums"
    proto.graph.doc_string = "A graph"
    onnx.helper.set_model_props(proto, {"character": "a\nb"})
    session = ort.InferenceSession(proto.SerializeToString())
    assert described(session.get_inputs()) == [(name, "tensor(float)", ["N", 3]) for name in "xy"]
    assert described(session.get_outputs()) == [(name, "tensor(float)", ["N", 3]) for name in "sp"]
    assert described(session.get_overridable_initializers()) == [("b", "tensor(float)", [3])]
    assert str(session.get_inputs()[0]) == "NodeArg(name='x', type='tensor(float)', shape=['N', 3])"
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version, meta.graph_name) == ("me", "org.me", 7, "g")
    assert (meta.description, meta.graph_description) == ("Sums", "A graph")
    assert meta.custom_metadata_map == {"character": "a\nb"}


def test_chosen_outputs_and_overridden_initializers(sums):
    feed = {"x": X, "y": X}
    s, p = (2 * X + [1, 2, 3]).tolist(), (X * X).tolist()
    for names, wanted in [(None, [s, p]), ([], [s, p]), (["p", "s"], [p, s]), (("p", "p"), [p, p])]:
        assert [result.tolist() for result in sums.run(names, feed)] == wanted
    assert sums.run(["s"], feed | {"b": np.zeros(3, np.float32)})[0].tolist() == (2 * X).tolist()
    assert sums.run(["s"], feed)[0].tolist() == s


def test_forms_of_inputs(ort, sums):
    for x in (
        X.tolist(),
        X.astype(int).tolist(),
        list(X),
        np.asfortranarray(X),
        ort.OrtValue.ortvalue_from_numpy(X),
    ):
        result = sums.run(["p"], {"x": x, "y": X})[0]
        assert (result.dtype, result.tolist(), result.flags.writeable) == (np.float32, (X * X).tolist(), True)
    assert sums.run(["p"], {"x": X[:0], "y": X[:0]})[0].shape == (0, 3)


def test_one_name_may_stand_for_two_sizes(sums):
    for x, y in [(X, X), (X[:1], X), (X, X[:1]), (X, X)]:
        assert sums.run(["p"], {"x": x, "y": y})[0].tolist() == (x * y).tolist()


@pytest.mark.parametrize(
    ("names", "changes", "error"),
    [
        (None, {"x": X.astype("f8")}, "InvalidArgument"),
        (None, {"x": X[0]}, "InvalidArgument"),
        (None, {"x": X[:, :2]}, "InvalidArgument"),
        (None, {"z": X}, "InvalidArgument"),
        (None, {"x": np.ones((3, 3), np.float32)}, "Fail"),
        (None, {"x": None}, "Fail"),
        (None, {"x": 1.0}, "RuntimeError"),
        (None, {"x": ...}, "ValueError"),
        (["t"], {}, "InvalidArgument"),
        ("p", {}, "TypeError"),
    ],
)
def test_errors_of_a_run(ort, sums, names, changes, error):
    feed = {name: value for name, value in ({"x": X, "y": X} | changes).items() if value is not ...}
    with pytest.raises(error_named(ort, error)) as raised:
        sums.run(names, feed)
    if error == "InvalidArgument":
        assert str(raised.value).startswith("[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : ")
    assert sums.run(["p"], {"x": X, "y": X})[0][1, 2] == 25


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("missing.onnx", "NoSuchFile"),
        (b"not a model", "InvalidProtobuf"),
        (3, "TypeError"),
        (bytes_of("g (float[N] x) => (float[N] y) { y = Foo(x) }"), "InvalidGraph"),
        (bytes_of("g (float[N] x, int64[N] z) => (float[N] y) { y = Add(x, z) }"), "Fail"),
        (bytes_of("g (float[3] x, float[4] z) => (float[N] y) { y = Add(x, z) }"), "Fail"),
    ],
    ids=range(6),
)
def test_errors_of_opening(ort, source, error):
    with pytest.raises(error_named(ort, error)):
        ort.InferenceSession(source)


def test_strings_sequences_optionals_and_open_ranks(ort):
    session = ort.InferenceSession(bytes_of(KINDS))
    types = [
        "tensor(string)",
        "seq(tensor(float))",
        "optional(tensor(float))",
        "tensor(int64)",
        "tensor(float)",
    ]
    for arguments in (session.get_inputs(), session.get_outputs()):
        assert [(each.type, each.shape) for each in arguments] == list(
            zip(types, [["N"], [], [2], [], []], strict=True)
        )
    feed = {"words": np.array(["a", "é"]), "parts": [X[0], X[1, :2]], "n": np.array(1), "any": X}
    same, listed, passed, count, _ = session.run(None, feed)
    assert (same.dtype, same.tolist()) == (object, ["a", "é"])
    assert [part.tolist() for part in listed] == [[0, 1, 2], [3, 4]]
    assert (passed, count.shape) == (None, ())

    changed = {"words": np.array([1, "b"], object), "parts": [], "maybe": X[0, :2], "n": [4], "any": X[0]}
    same, listed, passed, count, positive = session.run(None, changed)
    assert (same.tolist(), listed, passed.tolist(), count.tolist()) == (["1", "b"], [], [0, 1], [4])
    assert positive.shape == (3,)
    with pytest.raises(error_named(ort, "InvalidArgument")):
        session.run(None, feed | {"parts": X[0]})


@pytest.mark.parametrize("labels", [[3, 5, 9], ["cat", "dog", "7"]])
def test_a_classifier_of_scikit_learn_gives_maps(ort, labels):
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression

    rows = np.random.default_rng(0).random((30, 3), np.float32)
    fitted = LogisticRegression().fit(rows, labels * 10)
    session = ort.InferenceSession(to_onnx(fitted, rows).SerializeToString())
    key = "string" if isinstance(labels[0], str) else "int64"
    assert session.get_outputs()[1].type == f"seq(map({key},tensor(float)))"
    guesses, chances = session.run(None, {"X": rows})
    assert guesses.tolist() == fitted.predict(rows).tolist()
    assert chances[0] == pytest.approx(
        dict(zip(fitted.classes_.tolist(), fitted.predict_proba(rows)[0], strict=True)), abs=1e-5
    )


def test_options_and_providers(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.optimized_model_filepath = "saved.onnx"
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("N", 2)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
        session = ort.InferenceSession(bytes_of(SUMS), sess_options=options, providers=providers)
    assert (session.get_providers(), ort.get_device()) == (["CPUExecutionProvider"], "CPU")
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    assert session.get_inputs()[0].shape == [2, 3]
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert ort.InferenceSession("saved.onnx").run(["p"], {"x": X, "y": X})[0][1, 2] == 25
    with pytest.raises(RuntimeError):
        options.get_session_config_entry("missing")
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1


def test_options_that_would_change_answers_are_refused():
    with pytest.raises(error_named(ours, "NotImplemented")):
        ours.SessionOptions().add_initializer("b", ours.OrtValue.ortvalue_from_numpy(X))


def test_a_run_is_terminated_from_another_thread(ort):
    session, options = ort.InferenceSession(bytes_of(COUNTER)), ort.RunOptions()
    threading.Timer(0.1, setattr, [options, "terminate", True]).start()
    for count in (10**15, 1):
        with pytest.raises(error_named(ort, "Fail"), match="terminate"):
            session.run(None, {"count": np.array(count)}, options)
    options.terminate = False
    assert session.run(None, {"count": np.array(3)}, options)[0] == 3


def test_threads_and_asynchronous_runs(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(bytes_of(SUMS), options)

    def squares(rows):
        x = np.full((rows, 3), rows, np.float32)
        return set(session.run(["p"], {"x": x, "y": x})[0].flat)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(squares, range(1, 2000, 7))) == [{rows**2} for rows in range(1, 2000, 7)]
    answers = queue.Queue()
    session.run_async(["p"], {"x": X, "y": X}, lambda *answer: answers.put(answer), "mine")
    results, data, failure = answers.get(timeout=60)
    assert (results[0][1, 2], data, failure) == (25, "mine", "")


def test_ort_values(ort, sums):
    x = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 3], "tensor(float)", 1)
    assert (value.device_name(), value.is_tensor(), value.tensor_size_in_bytes()) == ("cpu", True, 24)
    assert value.data_ptr() == x.ctypes.data
    value.update_inplace(2 * X)
    assert x[1, 2] == 10
    assert sums.run_with_ort_values(["p"], {"x": value, "y": value})[0].numpy()[1, 2] == 100
    assert ort.OrtValue.ortvalue_from_shape_and_type([4], np.int64).data_type() == "tensor(int64)"
    for attempt in (
        lambda: value.update_inplace(X[:1]),
        lambda: ort.OrtValue.ortvalue_from_numpy(x, "cuda", 0),
        lambda: ort.OrtValue.ortvalue_from_numpy(np.array(["a"])),
    ):
        with pytest.raises(RuntimeError):
            attempt()


def test_io_binding_reads_and_writes_the_callers_memory(ort, sums):
    x, product = X.copy(), np.zeros((2, 3), np.float32)
    binding = sums.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_input("y", "cpu", 0, np.float32, X.shape, X.ctypes.data)
    binding.bind_output("p", "cpu", 0, np.float32, product.shape, product.ctypes.data)
    binding.bind_output("s")
    for _ in range(2):
        x += 1
        sums.run_with_iobinding(binding)
        assert product.tolist() == (x * X).tolist()
        assert [each.tolist() for each in binding.copy_outputs_to_cpu()] == [
            product.tolist(),
            (x + X + [1, 2, 3]).tolist(),
        ]
    assert binding.get_outputs()[0].data_ptr() == product.ctypes.data


def test_io_binding_updates_a_state_in_place(ort):
    session = ort.InferenceSession(
        bytes_of("g (float[2, 3] before) => (float[2, 3] after) { after = Add(before, before) }")
    )
    state = ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("before", state)
    binding.bind_ortvalue_output("after", state)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert state.numpy().tolist() == (8 * X).tolist()


@pytest.mark.parametrize(
    "memory", [np.zeros((3, 3), "f"), np.zeros((1, 3), "f"), np.zeros((3, 2), "f"), np.zeros((2, 3), "i")]
)
def test_errors_of_io_binding(ort, sums, memory):
    binding = sums.io_binding()
    binding.bind_cpu_input("x", X)
    with pytest.raises(RuntimeError):
        binding.bind_cpu_input("missing", X)
    for step in (lambda: None, lambda: binding.bind_output("p")):
        step()
        with pytest.raises(RuntimeError):
            sums.run_with_iobinding(binding)
    binding.bind_cpu_input("y", X)
    binding.bind_ortvalue_output("p", ort.OrtValue.ortvalue_from_numpy(memory))
    with pytest.raises(RuntimeError):
        sums.run_with_iobinding(binding)


def test_profiling_writes_a_trace(ort, sums):
    assert sums.end_profiling() == ""
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, "mine"
    session = ort.InferenceSession(bytes_of(SUMS), options)
    session.run(None, {"x": X, "y": X})
    path = Path(session.end_profiling())
    trace = json.loads(path.read_text())
    assert list(Path().glob("mine*.json")) == [path]
    assert any(
        event.get("ph") == "X" for event in (trace if isinstance(trace, list) else trace["traceEvents"])
    )


def test_install_serves_later_imports_and_refuses_to_come_late():
    script = """
        import tensoryard.onnxruntime
        tensoryard.onnxruntime.install()
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail
        from onnxruntime import InferenceSession
        from onnxruntime.quantization import quantize_dynamic
        print(Fail.__module__.split(".")[0], InferenceSession.__module__.split(".")[0])
    """
    assert run_script(script) == "tensoryard tensoryard"
    importlib.import_module("onnxruntime")
    with pytest.raises(ImportError, match="imported already"):
        ours.install()
    assert sys.modules["onnxruntime"] is not ours


def test_a_recording_has_the_programs_inputs_and_timings():
    Path("sums.onnx").write_bytes(bytes_of(SUMS))
    script = """
        import numpy, tensoryard.onnxruntime as ort
        ort.record("kept")
        session, unused = ort.InferenceSession("sums.onnx"), ort.InferenceSession("sums.onnx")
        for rows in (1, 2, 2, 3, 3, 3, 1):
            x = numpy.full((rows, 3), rows, "f")
            session.run(None, {"x": x, "y": x})
    """
    for _ in range(2):
        run_script(script)
    assert sorted(path.name for path in Path("kept").iterdir()) == ["sums", "sums-2"]
    assert np.load("kept/sums/inputs/0003.npz")["y"].tolist() == [[3] * 3] * 3
    run_command("profile", "kept/sums/timings.tyrec", "--json", "timings.json")
    timings = json.loads(Path("timings.json").read_text())
    assert (timings["runs"], timings["warm_up"]["runs"]) == (3, 1)
    assert {size["shapes"]["x"][0] for size in timings["sizes"]} >= {2, 3}
    run_command("run", "kept/sums/model.tyard", "--data", "kept/sums/inputs", "-o", "again")
    assert np.load("again/0003.npz")["p"].tolist() == [[9] * 3] * 3
