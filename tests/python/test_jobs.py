import json
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import EXAMPLES, run_command
from small_decoders import save

import tensoryard

LENET = EXAMPLES / "lenet.tyard"
IMAGES = np.random.default_rng(0).random((5, 1, 28, 28), np.float32)


def report_of(*arguments):
    run_command(*arguments, "--json", "report.json")
    return json.loads(Path("report.json").read_text())


def test_training_is_the_commands_job(lenet):
    shares = []
    ours = lenet.train(
        "sample", epochs=1, batch=200, lr=0.002, optimizer="adamw", seed=3, progress=shares.append
    )
    options = ["--epochs", 1, "--batch", 200, "--lr", 0.002, "--optimizer", "adamw", "--seed", 3]
    theirs = report_of("train", LENET, "--data", "sample", "-o", "t.tyard", "--no-runs", *options)
    assert ours["losses"] == theirs["losses"]
    assert ours["epochs"][0]["test_accuracy"] == theirs["epochs"][0]["test_accuracy"]
    assert shares == [step / 20 for step in range(1, 21)]
    np.testing.assert_array_equal(
        lenet.run(IMAGES)["class"], tensoryard.Model("t.tyard").run(IMAGES)["class"]
    )
    assert lenet.evaluate()["accuracy"] == report_of("evaluate", "t.tyard")["accuracy"]


def test_a_module_learns_from_arrays_and_its_document_refers_to_none():
    torch.manual_seed(0)
    x = torch.randn(600, 4)
    y = (x[:, 0] * x[:, 1] > 0).long()
    module = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    model = tensoryard.Model(module, x[:2])
    assert model.evaluate((x, y))["accuracy"] < 0.7
    model.train((x, y), epochs=30, lr=0.01)
    assert model.evaluate({"x": x.numpy(), "y": y.numpy()}, batch=100)["accuracy"] > 0.9
    with pytest.raises(tensoryard.Error, match="data is required"):
        model.evaluate()
    with pytest.raises(tensoryard.Error, match="^the arrays: "):
        model.train((x, y[:5]))
    with pytest.raises(TypeError, match="tuple of inputs and labels.*not this TensorDataset"):
        model.train(torch.utils.data.TensorDataset(x, y))


def test_ctrl_c_keeps_the_weights_so_far(lenet):
    def interrupt(done):
        if done * 63 * 5 > 2.5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        lenet.train("sample", progress=interrupt)
    three_steps = tensoryard.Model(LENET)
    three_steps.train("sample", steps=3)
    np.testing.assert_array_equal(lenet.run(IMAGES)["class"], three_steps.run(IMAGES)["class"])


def test_progress_is_one_line_that_is_cleared(lenet, capsys, monkeypatch):
    monkeypatch.setattr("tensoryard._reporting._SECONDS_BETWEEN_LINES", 0)
    lenet.train("sample", steps=2, progress=True)
    *_, last, blank, end = capsys.readouterr().err.split("\r")
    assert last.startswith("Training 100% loss ")
    assert (blank.strip(), end) == ("", "")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"epoch": 1}, TypeError, "no option named 'epoch'"),
        ({"epochs": "many"}, TypeError, "epochs cannot be 'many'"),
        ({"epochs": 0}, tensoryard.Error, "epochs is 0"),
        ({"lr": float("nan")}, tensoryard.Error, "learning rate is nan"),
        ({"optimizer": "lion"}, tensoryard.Error, "sgd, adam, adamw"),
        ({"freeze": "nothing"}, tensoryard.Error, "nothing"),
    ],
)
def test_a_wrong_option_is_named(lenet, options, kind, message):
    with pytest.raises(kind, match=message):
        lenet.train("sample", **options)


def test_quantising_and_comparing(lenet):
    shares = []
    small, report = lenet.quantize("sample", keep="conv1", seconds=0.05, progress=shares.append)
    theirs = report_of(
        "quantize", LENET, "--data", "sample", "--keep", "conv1", "--seconds", 0.05, "-o", "q.tyard"
    )
    assert (report["accuracy"], report["layers"]) == (theirs["accuracy"], theirs["layers"])
    assert shares == sorted(shares)
    assert shares[-1] > 0.9
    np.testing.assert_array_equal(
        small.run(IMAGES)["class"], tensoryard.Model("q.tyard").run(IMAGES)["class"]
    )

    on_data = lenet.compare(small, data="sample", seconds=0.05)["outputs"][0]
    assert (on_data["samples"], on_data["agreement"]) == (1000, report["outputs"][0]["agreement"])
    assert lenet.compare(lenet, IMAGES, seconds=0.05)["outputs"][0]["error"] == 0


def test_an_exception_from_progress_stops_a_job(lenet):
    with pytest.raises(ZeroDivisionError):
        lenet.compare(lenet, seconds=1e5, progress=lambda done: 1 / 0)


def test_generating_is_the_commands_job(tmp_path):
    folder = tmp_path / "llama"
    save("llama", folder)
    pieces = []
    model = tensoryard.Model(folder)
    ours = model.generate("the cat", tokens=12, ignore_end=True, top_k=5, seed=2, on_text=pieces.append)
    theirs = report_of(
        "generate", folder, "--prompt", "the cat", "--tokens", 12, "--ignore-end", "--top-k", 5, "--seed", 2
    )
    assert (ours["tokens"], ours["text"]) == (theirs["tokens"], theirs["text"])
    assert len(ours["tokens"]) == 12
    assert "".join(pieces) == ours["text"]
    with pytest.raises(ZeroDivisionError):
        model.generate("the cat", ignore_end=True, on_text=lambda text: 1 / 0)
