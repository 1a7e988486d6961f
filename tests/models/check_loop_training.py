"""Trains a character-level recurrent cell that is drawn inside a Loop, and its twin in PyTorch."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

TEXT = "the rain in the plain stays mainly in the drain, and the train remains in the lane again. "
LETTERS = sorted(set(TEXT))
LENGTH = 12
WIDTH = 8
HIDDEN = 24
BATCH = 8
STEPS = 60
RATE = 0.1
TOLERANCE = 1e-4

Json = dict[str, Any]


def twin() -> nn.ModuleDict:
    return nn.ModuleDict(
        {
            "letters": nn.Embedding(len(LETTERS), WIDTH),
            "cell": nn.RNNCell(WIDTH, HIDDEN),
            "scores": nn.Linear(HIDDEN, len(LETTERS)),
        }
    )


def losses_in_pytorch(model: nn.ModuleDict, samples: Tensor, labels: Tensor) -> list[float]:
    optimizer = torch.optim.SGD(model.parameters(), RATE, momentum=0.9)
    losses = []
    for batch, truth in zip(samples.split(BATCH), labels.split(BATCH), strict=True):
        state, scores = torch.zeros(BATCH, HIDDEN), []
        for letters in batch.unbind(1):
            state = model["cell"](model["letters"](letters), state)
            scores.append(model["scores"](state))
        optimizer.zero_grad()
        loss = functional.cross_entropy(torch.stack(scores, 2), truth)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def node(path: str, op: str, *inputs: str | Json | None, outputs: int = 1, **attributes: Any) -> Json:
    """An input is a node's path, or a weight's name after an @."""

    def source(name: str | Json | None) -> Json | None:
        if not isinstance(name, str):
            return name
        return {"weight": name[1:]} if name.startswith("@") else {"node": name}

    entry = {"path": path, "op": op, "attributes": attributes, "outputs": [""] * outputs}
    if op in ("Input", "Output", "Loop", "BodyInput", "BodyOutput"):
        entry["domain"] = "tensoryard"
    if "/" in path:
        entry["parent"] = path.split("/")[0]
    return entry | {"inputs": [source(name) for name in inputs]}


def draw(path: Path, parameters: dict[str, Tensor]) -> None:
    """The table of letters enters by a port of the Loop, and the other weights are bound in its body."""
    constants = {"length": torch.tensor(LENGTH), "hidden": torch.tensor([HIDDEN])}
    nodes = [
        node("text", "Input", shape={"shape": ["N", LENGTH]}, type="i64"),
        node("batch", "Shape", "text", end=1),
        node("sizes", "Concat", "batch", "@hidden", axis=0),
        node("zeros", "ConstantOfShape", "sizes"),
        node("loop", "Loop", "@length", None, "zeros", "text", "@letters.weight", outputs=2, carried=1),
        *(node(f"loop/{name}", "BodyInput") for name in ("iteration", "running", "state", "text", "table")),
        node("loop/letter", "Gather", "loop/text", "loop/iteration", axis=1),
        node("loop/vector", "Gather", "loop/table", "loop/letter"),
        node("loop/new", "Gemm", "loop/vector", "@cell.weight_ih", "@cell.bias_ih", transB=1),
        node("loop/old", "Gemm", "loop/state", "@cell.weight_hh", "@cell.bias_hh", transB=1),
        node("loop/sum", "Add", "loop/new", "loop/old"),
        node("loop/tanh", "Tanh", "loop/sum"),
        node("loop/scores", "Gemm", "loop/tanh", "@scores.weight", "@scores.bias", transB=1),
        node("loop/go on", "BodyOutput", "loop/running", outputs=0),
        node("loop/next", "BodyOutput", "loop/tanh", outputs=0),
        node("loop/each", "BodyOutput", "loop/scores", outputs=0),
        node("by sample", "Transpose", {"node": "loop", "port": 1}, perm=[1, 2, 0]),
        node("next letters", "Output", "by sample", outputs=0),
    ]
    weights = [{"path": name, "role": "trainable"} for name in parameters]
    weights += [{"path": name, "role": "constant"} for name in constants]
    tensors = path.with_suffix(".safetensors")
    save_file(parameters | constants, tensors)
    document = {"format": "tensoryard-document", "version": 1, "tensors": tensors.name}
    path.write_text(json.dumps(document | {"nodes": nodes, "weights": weights}))


def check(program: Path, folder: Path) -> bool:
    torch.manual_seed(0)
    model = twin()
    draw(folder / "cell.tyard", dict(model.state_dict()))
    text = torch.tensor([LETTERS.index(letter) for letter in TEXT])
    windows = text.unfold(0, LENGTH + 1, 1)
    windows = windows[torch.randint(len(windows), (BATCH * STEPS,))]
    samples, labels = windows[:, :-1], windows[:, 1:]
    np.savez(folder / "data.npz", x_train=samples, y_train=labels, x_test=samples[:3], y_test=labels[:3])
    words = (
        f"train cell.tyard --data data.npz -o trained.tyard --json report.json --epochs 1 --batch {BATCH} "
        f"--no-shuffle --optimizer sgd --lr {RATE} --threads 1"
    )
    run = subprocess.run([program, *words.split()], cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(f"FAILED loop: {run.stderr}")
        return False

    ours = json.loads((folder / "report.json").read_text())["losses"]
    gap = np.abs(np.subtract(ours, losses_in_pytorch(model, samples, labels))).max()
    trained = load_file(folder / json.loads((folder / "trained.tyard").read_text())["tensors"])
    miss = max((trained[name] - values).abs().max().item() for name, values in model.state_dict().items())
    agrees = bool(gap <= TOLERANCE and miss <= TOLERANCE and ours[-1] < ours[0] / 2)
    print(
        f"{'ok    ' if agrees else 'FAILED'} loop: the loss went from {ours[0]:.2f} to {ours[-1]:.2f}; "
        f"the losses differ by {gap:.1e}, and the weights by {miss:.1e}"
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if check(arguments.program.resolve(), folder) else 1


if __name__ == "__main__":
    sys.exit(main())
