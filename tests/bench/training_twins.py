"""The networks of the training benchmark in PyTorch: to export, to train and to time."""

import gzip
import resource
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

BATCH = 64
RATE = 1e-3


# The input of each network whose single steps are timed. Each ends in scores of classes.
STEP_INPUTS = {"resnet18": (16, 3, 224, 224), "lstm": (32, 64), "gru": (32, 64), "transformer": (16, 64)}
WORDS = 2000


class Reader(nn.Module):
    """Classifies a sentence by the mean of what its body makes of the words."""

    def __init__(self, body: nn.Module, width: int, features: int) -> None:
        super().__init__()
        self.words, self.body, self.head = nn.Embedding(WORDS, width), body, nn.Linear(features, 4)

    def forward(self, ids: Tensor) -> Tensor:
        read = self.body(self.words(ids))
        return self.head((read[0] if isinstance(read, tuple) else read).mean(1))


def example_for(name: str) -> Tensor:
    shape = STEP_INPUTS.get(name, (2, 1, 28, 28))
    return torch.randn(shape) if len(shape) == 4 else torch.randint(WORDS, shape)


def network(name: str) -> nn.Module:
    """Each call gives the same weights. "plain" is "cnn" without its dropout, whose masks would differ."""
    torch.manual_seed(0)
    if name == "resnet18":
        return torchvision.models.resnet18()
    if cell := {"lstm": nn.LSTM, "gru": nn.GRU}.get(name):
        return Reader(cell(64, 128, batch_first=True), 64, 128)
    if name == "transformer":
        blocks = [nn.TransformerEncoderLayer(256, 4, 1024, 0, "gelu", batch_first=True) for _ in range(2)]
        return Reader(nn.Sequential(*blocks), 256, 256)
    layers: list[nn.Module] = []
    for before, after in [(1, 32), (32, 64)]:
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
    dropout = [nn.Dropout(0.25)] if name == "cnn" else []
    head = [nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), *dropout, nn.Linear(128, 10)]
    return nn.Sequential(*layers, *head)


def export(name: str, path: Path) -> None:
    """In training mode, so that batch norm and dropout stay. They are then set back to inference."""
    import onnx

    warnings.simplefilter("ignore")
    torch.onnx.export(
        network(name),
        (example_for(name),),
        path,
        input_names=["image"],
        dynamic_axes=None if name in STEP_INPUTS else {"image": {0: "N"}},
        dynamo=False,
        do_constant_folding=False,
        training=torch.onnx.TrainingMode.TRAINING,
    )
    model = onnx.load(path)
    for node in model.graph.node:
        if node.op_type == "BatchNormalization":
            next(entry for entry in node.attribute if entry.name == "training_mode").i = 0
            del node.output[1:]
        elif node.op_type == "Dropout":
            del node.input[2:]
    onnx.save(model, path)


def read_part(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header_bytes: int) -> Tensor:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(data, np.uint8, offset=header_bytes).copy())

    return read("images-idx3", 16).reshape(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


class Learner:
    def __init__(self, name: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self.model = network(name).to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.Adam(self.model.parameters(), RATE)

    def step(self, inputs: Tensor, labels: Tensor) -> float:
        self.optimizer.zero_grad()
        if inputs.dim() == 4:
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        loss = functional.cross_entropy(self.model(inputs), labels)
        loss.backward()
        self.optimizer.step()
        return float(loss.item())


def first_losses(data: Path, threads: int, steps: int) -> list[float]:
    learner = Learner("plain", threads)
    images, labels = read_part(data, "train")
    return [
        learner.step(images[at : at + BATCH], labels[at : at + BATCH])
        for at in range(0, steps * BATCH, BATCH)
    ]


def time_epochs(data: Path, threads: int, epochs: int, seed: int) -> tuple[float, float]:
    """Returns the seconds of the epochs alone, and the test accuracy."""
    learner = Learner("cnn", threads)
    torch.manual_seed(seed)
    images, labels = read_part(data, "train")
    start = time.perf_counter()
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).split(BATCH):
            learner.step(images[batch], labels[batch])
    seconds = time.perf_counter() - start
    images, labels = read_part(data, "t10k")
    with torch.no_grad():
        guesses = torch.cat([learner.model.eval()(part).argmax(1) for part in images.split(500)])
    return seconds, float((guesses == labels).float().mean())


def time_steps(name: str, threads: int, all_seconds: float) -> tuple[float, float]:
    """Returns the median step in seconds, and the process's peak memory in MB."""
    learner = Learner(name, threads)
    inputs = example_for(name)
    labels = torch.zeros(len(inputs), dtype=torch.long)
    learner.step(inputs, labels)
    seconds: list[float] = []
    while sum(seconds) < all_seconds:
        start = time.perf_counter()
        learner.step(inputs, labels)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
