"""Seeded streams of samples in mixed sizes, each with its model and its target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from runners import Job, Tensors

Random = np.random.Generator


def sentence(random: Random) -> Tensors:
    ids = random.integers(1000, 20000, (1, random.integers(5, 129)))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def padded_batch(random: Random, padding: int) -> Tensors:
    lengths = random.integers(5, 65, random.integers(1, 5))
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.where(mask, random.integers(1000, 20000, mask.shape), padding)
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


def picture(random: Random, least: int, most: int) -> Tensors:
    height, width = random.integers(least, most + 1, 2)
    return {"image": random.standard_normal((1, 3, height, width), dtype=np.float32)}


def piper_phonemes(random: Random) -> Tensors:
    """Between a start and an end, with a blank after each. Without noise, runners can be compared."""
    phonemes = random.integers(14, 39, random.integers(10, 61))
    ids = np.array([[1, 0, *(token for phoneme in phonemes for token in (phoneme, 0)), 2]])
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}


def kokoro_phonemes(random: Random) -> Tensors:
    ids = np.array([[0, *random.integers(43, 69, random.integers(6, 25)), 0]])
    style = 0.1 * np.random.default_rng(0).standard_normal((1, 256), dtype=np.float32)
    return {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)}


@dataclass(frozen=True)
class Stream:
    model: str
    """Its name in tests/models."""
    length: int
    draw: Callable[[Random], Tensors]
    least_speed_up: float = 1.0
    most_bind_ms: float | None = None
    unstable_nodes: tuple[str, ...] = ()
    """These magnify rounding errors so much that no two runners agree on what follows."""


# The sine of a phase of thousands of radians, and the angles of a spectrum, which jump by a whole turn.
KOKORO_PHASES = (
    "/decoder/decoder/generator/m_source/l_sin_gen/Sin",
    "/decoder/decoder/generator/Transpose_3",
)

STREAMS = {
    "minilm": Stream("minilm", 300, sentence, least_speed_up=1.15, most_bind_ms=1.0),
    "distilbert": Stream("distilbert-script", 24, partial(padded_batch, padding=0)),
    "roberta": Stream("roberta-script", 12, partial(padded_batch, padding=1)),
    "resnet18": Stream("resnet18_any_size-script", 40, partial(picture, least=128, most=384)),
    "resnet50": Stream("resnet50_any_size-script", 24, partial(picture, least=128, most=384)),
    "mobilenetv2": Stream("mobilenetv2_any_size-script", 80, partial(picture, least=128, most=384)),
    "detr": Stream("detr-script", 8, partial(picture, least=256, most=512)),
    "piper": Stream("piper", 12, piper_phonemes, least_speed_up=1.2),
    "kokoro": Stream("kokoro", 4, kokoro_phonemes, least_speed_up=1.2, unstable_nodes=KOKORO_PHASES),
}


def write_stream(case: str, models: Path, folder: Path, threads: int) -> Job:
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import check_models

    stream = STREAMS[case]
    random = np.random.default_rng(0)
    samples = [stream.draw(random) for _ in range(stream.length)]
    for index, sample in enumerate(samples):
        arrays: dict[str, Any] = sample  # For all that mypy knows, a key could be one of the options.
        np.savez(folder / f"{index:03}.npz", **arrays)
    return Job(check_models.obtain(stream.model, models), folder, list(samples[0]), threads, True)


def read_samples(folder: Path) -> list[Tensors]:
    return [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]
