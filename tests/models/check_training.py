"""Trains fresh PyTorch networks for a few steps, there and as ONNX in Tensoryard, and compares the losses."""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from zoo import UNet

BATCH = 8
STEPS = 8
TEST_SAMPLES = 5
CLASSES = 2
WORDS = 50
TOKENS = 12
WIDTH = 32
TOLERANCE = 1e-3


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.places = nn.Parameter(torch.zeros(1, TOKENS + 1, WIDTH))
        self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, 4, 64, 0, batch_first=True), 2)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, ids: Tensor) -> Tensor:
        tokens = torch.cat([self.token.expand(ids.shape[0], -1, -1), self.words(ids)], 1)
        return self.head(self.layers(tokens + self.places)[:, 0])


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.layers = nn.LSTM(WIDTH, 24, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(48, CLASSES)

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.layers(self.words(ids))[0].mean(1))


def images(count: int) -> Tensor:
    return torch.randn(count, 3, 64, 64)


def sentences(count: int) -> Tensor:
    return torch.randint(WORDS, (count, TOKENS))


# Each with its samples and its rate.
FAMILIES: dict[str, tuple[Callable[[], nn.Module], Callable[[int], Tensor], float]] = {
    "resnet18": (lambda: torchvision.models.resnet18(num_classes=CLASSES), images, 1e-4),
    "mobilenetv2": (lambda: torchvision.models.mobilenet_v2(num_classes=CLASSES, dropout=0), images, 1e-6),
    "unet": (lambda: nn.Sequential(UNet(), nn.AdaptiveAvgPool2d(1), nn.Flatten()), images, 0.05),
    "encoder": (Encoder, sentences, 0.05),
    "lstm": (Lstm, sentences, 0.5),
}


def export(model: nn.Module, batch: Tensor, exporter: str, path: Path) -> None:
    """With each weight as PyTorch has it: none folded into another, and no equal ones merged."""
    if exporter == "dynamo":
        torch.onnx.export(model.eval(), (batch,), path, dynamo=True, optimize=False, verbose=False)
    else:
        torch.onnx.export(model.eval(), (batch,), path, dynamo=False, do_constant_folding=False)


def losses_in_pytorch(model: nn.Module, samples: Tensor, labels: Tensor, rate: float) -> list[float]:
    optimizer = torch.optim.SGD(model.train().parameters(), rate, momentum=0.9)
    losses = []
    for batch, truth in zip(samples.split(BATCH), labels.split(BATCH), strict=True):
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(batch), truth)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def check(program: Path, family: str, exporter: str, scratch: Path) -> bool:
    make_model, make_samples, rate = FAMILIES[family]
    torch.manual_seed(0)
    model = make_model()
    samples, labels = make_samples(BATCH * STEPS), torch.randint(CLASSES, (BATCH * STEPS,))
    file, data, report = scratch / "model.onnx", scratch / "data.npz", scratch / "report.json"
    export(model, samples[:BATCH], exporter, file)
    np.savez(
        data, x_train=samples, y_train=labels, x_test=samples[:TEST_SAMPLES], y_test=labels[:TEST_SAMPLES]
    )
    options = f"--epochs 1 --batch {BATCH} --no-shuffle --optimizer sgd --lr {rate}".split()
    if (family, exporter) == ("encoder", "script"):  # That file does not say that these two are no buffers.
        options += ["--unfreeze", "token", "--unfreeze", "places"]
    run = subprocess.run(
        [program, "train", file, "--data", data, "-o", scratch / "out.onnx", "--json", report, *options],
        capture_output=True,
        text=True,
        check=False,
    )
    if run.returncode != 0:
        print(f"FAILED training {family}-{exporter}: {run.stderr.strip()}", flush=True)
        return False
    ours = json.loads(report.read_text())["losses"]
    untrained = losses_in_pytorch(model, samples, labels, 0)
    theirs = losses_in_pytorch(model, samples, labels, rate)
    gap, learnt = (float(np.abs(np.subtract(theirs, other)).max()) for other in (ours, untrained))
    # Losses would agree without any gradient if the rate were low enough.
    agrees = gap <= min(TOLERANCE, learnt / 20)
    line = (
        f"training {family}-{exporter}: {STEPS} losses within {gap:.1e}; learning moved them by {learnt:.1e}"
    )
    print("ok    " if agrees else "FAILED", line, flush=True)
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = parser.parse_args().program
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [
            check(program, family, exporter, Path(scratch))
            for family in FAMILIES
            for exporter in ("script", "dynamo")
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
