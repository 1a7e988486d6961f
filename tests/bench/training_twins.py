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


def network(name: str) -> nn.Module:
    """Each call gives the same weights. "plain" is "cnn" without its dropout, whose masks would differ."""
    torch.manual_seed(0)
    if name == "resnet18":
        return torchvision.models.resnet18()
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
    shape = (2, 3, 224, 224) if name == "resnet18" else (2, 1, 28, 28)
    torch.onnx.export(
        network(name),
        (torch.zeros(shape),),
        path,
        input_names=["image"],
        dynamic_axes={"image": {0: "N"}},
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

    def step(self, images: Tensor, labels: Tensor) -> float:
        self.optimizer.zero_grad()
        loss = functional.cross_entropy(
            self.model(images.contiguous(memory_format=torch.channels_last)), labels
        )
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


def time_resnet(threads: int, batch: int, steps: int) -> tuple[float, float]:
    """Returns the median step in seconds, and the process's peak memory in MB."""
    learner = Learner("resnet18", threads)
    images, labels = torch.randn(batch, 3, 224, 224), torch.zeros(batch, dtype=torch.long)
    seconds = []
    for _ in range(steps + 1):
        start = time.perf_counter()
        learner.step(images, labels)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
