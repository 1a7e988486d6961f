"""The routed networks of the benchmark in PyTorch, written as its users write them."""

import statistics
import time
from pathlib import Path

import numpy as np
import torch
from routed_documents import Experts
from torch import Tensor, nn
from torch.nn import functional
from training_twins import BATCH, RATE, read_part

THRESHOLD = 0.9


def time_experts(
    layer: Experts, tokens: np.ndarray, threads: int, seconds: float
) -> tuple[float, np.ndarray]:
    """Returns the median in milliseconds, and the result."""
    torch.set_num_threads(threads)
    router, matrices = layer.weights()
    gate = torch.from_numpy(router)
    experts = [(torch.from_numpy(first), torch.from_numpy(second)) for first, second in matrices]
    rows = torch.from_numpy(tokens).flatten(0, 1)

    def infer() -> Tensor:
        weights, chosen = (rows @ gate).softmax(-1).topk(layer.choices)
        total = torch.zeros_like(rows)
        for port, (first, second) in enumerate(experts):
            row, slot = torch.where(chosen == port)
            total.index_add_(0, row, ((rows[row] @ first).relu_() @ second).mul_(weights[row, slot, None]))
        return total

    latencies_ms: list[float] = []
    with torch.inference_mode():
        for duration in [0.2, seconds]:
            latencies_ms, end = [], time.perf_counter() + duration
            while (start := time.perf_counter()) < end:
                infer()
                latencies_ms.append(1000 * (time.perf_counter() - start))
        return statistics.median(latencies_ms), infer().numpy().reshape(tokens.shape)


def time_early_exit_epoch(data: Path, threads: int, is_routed: bool) -> float:
    """Returns the seconds of one epoch. If routed, the deep head gets only the unsure samples."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    trunk = nn.Sequential(nn.Conv2d(1, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(4))
    quick = nn.Sequential(nn.Flatten(), nn.Linear(32 * 7 * 7, 10))
    deep = nn.Sequential(
        nn.Conv2d(32, 128, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2), nn.Flatten(), nn.Linear(128 * 9, 10)
    )
    model = nn.ModuleList([trunk, quick, deep]).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), RATE)
    images, labels = read_part(data, "train")
    start = time.perf_counter()
    for batch in torch.randperm(len(labels)).split(BATCH):
        optimizer.zero_grad()
        features, wanted = trunk(images[batch].contiguous(memory_format=torch.channels_last)), labels[batch]
        scores = quick(features)
        loss = functional.cross_entropy(scores, wanted)
        if is_routed:
            unsure = scores.detach().softmax(1).amax(1) <= THRESHOLD
            features, wanted = features[unsure], wanted[unsure]
        if len(wanted) > 0:
            loss = loss + functional.cross_entropy(deep(features), wanted, reduction="sum") / len(batch)
        loss.backward()
        optimizer.step()
    return time.perf_counter() - start
