"""Checks that decoding keeps up with training, and that large tables and texts need little memory."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import soundfile
from against_pytorch import Bench, judge
from PIL import Image
from routed_documents import Document

ROUNDS = 3
LEAST_SHARE_OF_SPEED = 0.85
MEMORY_MB = 500
COLUMNS = 16
random = np.random.default_rng(0)

Layer = tuple[str, list[np.ndarray], dict[str, Any]]
"""An operator, its weights and its attributes."""


def weights(*shape: int) -> np.ndarray:
    return np.asarray(random.standard_normal(shape) / np.sqrt(np.prod(shape[1:])), np.float32)


def write_model(path: Path, shape: list[int], layers: list[Layer], **settings: Any) -> Path:
    document = Document([], {}, {})
    value = document.add("x", "Input", shape={"shape": ["N", *shape]}, **settings)
    for index, (op, parameters, attributes) in enumerate(layers):
        value = document.add(f"layer{index}", op, value, *parameters, **attributes)
    document.add("scores", "Output", value, outputs=0)
    return document.write(path)


def dense(*widths: int) -> list[Layer]:
    layers: list[Layer] = []
    for before, after in zip(widths, widths[1:], strict=False):
        layers += [("Gemm", [weights(after, before)], {"transB": 1}), ("Relu", [], {})]
    return layers[:-1]


def write_table(path: Path, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A large table repeats one block of rows, which it returns."""
    features = random.standard_normal((min(rows, 100_000), COLUMNS)).astype(np.float32)
    labels = (features[:, 0] > 0).astype(np.int64)
    block = "".join(
        ",".join(f"{cell:.6f}" for cell in row) + f",{label}\n"
        for row, label in zip(features, labels, strict=True)
    )
    with path.open("w") as file:
        file.write(",".join([*(f"x{column}" for column in range(COLUMNS)), "label"]) + "\n")
        file.writelines([block] * (rows // len(labels)))
    return features, labels


def photos(bench: Bench) -> tuple[Path, Path, Path]:
    count, originals = 96, [skimage.data.astronaut(), skimage.data.coffee()]
    for index in range(count):
        folder = bench.scratch / "photos" / f"class{index % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        photo = Image.fromarray(originals[index % 2]).resize((500, 375)).rotate(index)
        photo.save(folder / f"{index}.jpg", quality=90)
    pixels = random.integers(0, 256, (count, 224, 224, 3), dtype=np.uint8)
    np.savez(bench.scratch / "photos.npz", x=pixels, y=np.arange(count) % 2)
    return bench.exported("resnet18"), bench.scratch / "photos", bench.scratch / "photos.npz"


def sounds(bench: Bench) -> tuple[Path, Path, Path]:
    count = 1024
    for index in range(count):
        folder = bench.scratch / "sounds" / f"class{index % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{index}.flac", random.uniform(-0.1, 0.1, 44_100), 44_100)
    np.savez(bench.scratch / "sounds.npz", x=weights(count, 80, 100), y=np.arange(count) % 2)
    layers: list[Layer] = []
    for before in (80, 256, 256):
        layers += [("Conv", [weights(256, before, 3)], {"pads": [1, 1]}), ("Relu", [], {})]
    layers += [("GlobalAveragePool", [], {}), ("Flatten", [], {}), *dense(256, 2)]
    model = write_model(
        bench.scratch / "sounds.tyard", [80, 100], layers, sample_rate=16_000, sound="log-mel"
    )
    return model, bench.scratch / "sounds", bench.scratch / "sounds.npz"


def table(bench: Bench) -> tuple[Path, Path, Path]:
    features, labels = write_table(bench.scratch / "table.csv", 1_000_000)
    np.savez(bench.scratch / "table.npz", x=np.tile(features, (10, 1)), y=np.tile(labels, 10))
    model = write_model(bench.scratch / "table.tyard", [COLUMNS], dense(COLUMNS, 256, 256, 2))
    return model, bench.scratch / "table.csv", bench.scratch / "table.npz"


def first_epoch(bench: Bench, model: Path, data: Path, batch: int) -> float:
    options = ["--epochs", "1", "--batch", str(batch), "--test-share", "0"]
    report = bench.call("train", model, "--data", data, "-o", bench.scratch / "out.onnx", *options)[0]
    return float(report["epochs"][0]["seconds"])


def keeps_up(bench: Bench, what: str, model: Path, files: Path, arrays: Path, batch: int) -> bool:
    shares = [
        first_epoch(bench, model, arrays, batch) / first_epoch(bench, model, files, batch)
        for _ in range(ROUNDS)
    ]
    median = statistics.median(shares)
    spread = f"{min(shares):.2f} to {max(shares):.2f}"
    return judge(median >= LEAST_SHARE_OF_SPEED, f"{what}: {median:.2f} ({spread})")


def streams(bench: Bench, model: Path, data: Path) -> bool:
    """The limit on a process's data counts all that it allocates."""
    options: list[str | Path] = ["-o", bench.scratch / "out.onnx", "--steps", "10", "--test-share", "0.001"]
    limit = ["bash", "-c", f'ulimit -d {MEMORY_MB * 1000} && exec "$@"', "limited"]
    start = time.perf_counter()
    finished = subprocess.run(
        [*limit, bench.program, "train", model, "--data", data, *options],
        capture_output=True,
        text=True,
        check=False,
    )
    outcome = finished.stderr.strip() if finished.returncode else f"{time.perf_counter() - start:.0f} s"
    return judge(finished.returncode == 0, f"{data.stat().st_size / 1e6:.0f} MB of {data.suffix}: {outcome}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = parser.parse_args().program.resolve()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        scratch = Path(folder)
        bench = Bench(program, scratch, scratch, len(os.sched_getaffinity(0)))
        print(f"A first epoch's speed on files, over that on arrays in memory; target {LEAST_SHARE_OF_SPEED}")
        results = [
            keeps_up(bench, "JPEG photos, ResNet-18", *photos(bench), 16),
            keeps_up(bench, "FLAC as log-mel, three convolutions", *sounds(bench), 32),
            keeps_up(bench, "a table, three linear layers", *table(bench), 256),
        ]

        print(f"Opening a file and taking ten steps, with {MEMORY_MB} MB of memory")
        write_table(scratch / "large.csv", 5_000_000)
        results.append(streams(bench, scratch / "table.tyard", scratch / "large.csv"))
        prose = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
        with (scratch / "large.txt").open("w") as file:
            file.writelines([prose] * (600_000_000 // len(prose)))
        layers: list[Layer] = [("Embedding", [weights(256, 32)], {}), ("MatMul", [weights(32, 256)], {})]
        letters = write_model(scratch / "letters.tyard", [64], layers, type="i64")
        results.append(streams(bench, letters, scratch / "large.txt"))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
