"""Checks how pictures, sound and tables become tensors, against the libraries that models train with."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skimage.data
import soundfile
import soxr
import timm
import transformers
from check_exports import call, open_checked
from PIL import Image
from routed_documents import Document
from torchvision import transforms

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
# One level of a pixel is 0.017 after ImageNet's deviation.
FLOAT_ROUNDING = 1e-5
ONE_LEVEL = 0.018

Result = tuple[str, float, float]
"""What was compared, how much it differs, and how much it may."""
Preparer = Callable[[Image.Image], Any]


def write_identity(folder: Path, name: str, shape: list[int | str], files: dict[str, Any]) -> Path:
    """A model that gives back its input, with these JSON files beside it."""
    folder.mkdir()
    values = [onnx.helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, shape) for each in (name, "y")]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", [name], ["y"])], "g", values[:1], values[1:]
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content))
    return folder / "model.onnx"


def prepared(program: Path, model: Path, given: str, *options: str) -> np.ndarray:
    call(program, "run", model, "-i", given, "-o", model.parent, *options)
    return np.asarray(np.load(model.parent / "output_0.npy"))


def difference(ours: np.ndarray, theirs: Any) -> float:
    expected = (
        np.asarray(theirs).reshape((-1, *ours.shape[1:])) if np.asarray(theirs).size == ours.size else None
    )
    return float("inf") if expected is None else float(np.abs(ours - expected).max())


def picture_cases() -> Iterator[tuple[str, dict[str, Any], list[str], Preparer]]:
    """A name, the files beside the model, the options, and the library's own preparation."""
    steps = [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize(**IMAGENET),
    ]
    yield "torchvision", {}, ["--preprocess", "torchvision"], transforms.Compose(steps)
    settings = {"input_size": [3, 224, 224], "interpolation": "bicubic", "crop_pct": 0.95, **IMAGENET}
    yield (
        "timm",
        {"config.json": {"pretrained_cfg": settings}},
        [],
        timm.data.create_transform(**settings | {"input_size": 224}),
    )
    sizes = {"ViT": None, "CLIP": None, "ConvNext": 224, "Detr": None, "MobileViT": 288}
    for name, side in sizes.items():
        processor = getattr(transformers, f"{name}ImageProcessorPil")(
            **({"size": {"shortest_edge": side}} if side else {})
        )
        files = {"preprocessor_config.json": json.loads(processor.to_json_string())}
        yield name, files, [], partial(lambda prepare, photo: prepare(photo)["pixel_values"], processor)


def check_pictures(program: Path, scratch: Path) -> Iterator[Result]:
    # Wide, tall, enlarged, and so narrow that DETR's long side decides.
    cat = skimage.data.chelsea()
    photos = [Image.fromarray(pixels) for pixels in (cat, cat[:, 100:331], cat[:77, :102], cat[:130])]
    for name, files, options, prepare in picture_cases():
        model = write_identity(scratch / name, "pixel_values", ["batch", 3, "height", "width"], files)
        call(program, "convert", model, scratch / "raw.onnx", "--raw-inputs", *options)
        raw = open_checked(scratch / "raw.onnx")
        errors, raw_errors = [], []
        for photo in photos:
            photo.save(scratch / "photo.png")
            ours = prepared(program, model, f"pixel_values={scratch / 'photo.png'}", *options)
            errors.append(difference(ours, prepare(photo)))
            raw_errors.append(difference(ours, raw.run(None, {"pixel_values": np.asarray(photo)[None]})[0]))
        yield f"{name}'s pictures", max(errors), FLOAT_ROUNDING
        # Each of the two passes may round a pixel the other way.
        yield f"{name}'s pictures as nodes in ONNX Runtime", max(raw_errors), 2 * ONE_LEVEL


def chirp(seconds: float, rate: int, channels: int) -> np.ndarray:
    time = np.arange(int(seconds * rate))[:, None] / rate
    noise = np.random.default_rng(0).standard_normal((len(time), channels))
    return np.asarray(
        0.4 * np.sin(2 * np.pi * (200 + 90 * np.arange(1, channels + 1) * time) * time) + 0.02 * noise
    )


def check_sounds(program: Path, scratch: Path) -> Iterator[Result]:
    extractors = {
        "input_features": (transformers.WhisperFeatureExtractor(), ["batch", "bins", "frames"]),
        "input_values": (transformers.Wav2Vec2FeatureExtractor(), ["batch", "samples"]),
    }
    sounds = {
        "a.wav": (2.5, 16000, 1),
        "b.flac": (1.3, 44100, 2),
        "c.ogg": (1, 48000, 3),
        "d.wav": (31, 8000, 1),
    }
    for name, (extractor, shape) in extractors.items():
        model = write_identity(
            scratch / name, name, list(shape), {"preprocessor_config.json": extractor.to_dict()}
        )
        for file, (seconds, rate, channels) in sounds.items():
            soundfile.write(scratch / file, chirp(seconds, rate, channels), rate)
            mono = soundfile.read(scratch / file, dtype="float32", always_2d=True)[0].mean(axis=1)
            theirs = extractor(
                mono if rate == 16000 else soxr.resample(mono, rate, 16000), sampling_rate=16000
            )[name]
            # Bands above a low rate's own limit hold only the rounding errors of f32.
            yield (
                f"{name} of {file}",
                difference(prepared(program, model, f"{name}={scratch / file}"), theirs),
                1e-3,
            )


def houses(count: int) -> list[list[Any]]:
    """Rows of area, rooms, district and price. Some cells are None."""
    random = np.random.default_rng(0)
    premiums = {"Altstadt": 1.5, "Hafen": 1.1, "Süd": 0.8, "Nord": 0.9}
    rows: list[list[Any]] = []
    for _ in range(count):
        area, district = round(random.uniform(30, 200), 1), str(random.choice(list(premiums)))
        rooms = int(area // 35 + random.integers(1, 3))
        price = round(area * 3000 * premiums[district] + 4000 * rooms + random.normal(0, 9000))
        rows.append([area, None if random.random() < 0.08 else rooms, district, price])
    return rows


def check_table(program: Path, scratch: Path) -> Iterator[Result]:
    rows = houses(600)
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
    (scratch / "houses.csv").write_text("\n".join(["area,rooms,district,price", *lines]))
    document = Document([], {}, {})
    value = document.add("x", "Input", shape={"shape": ["N", 2]})
    for name, op, settings in [
        ("hidden", "Gemm", {"units": 32}),
        ("relu", "Relu", {}),
        ("last", "Gemm", {"units": 10}),
    ]:
        value = document.add(name, op, value, **settings)
        document.node(name)["sizes_parameters"] = op == "Gemm"
    document.add("price", "Output", value, outputs=0)
    trained = scratch / "trained.tyard"
    call(
        program,
        "train",
        document.write(scratch / "new.tyard"),
        "--data",
        scratch / "houses.csv",
        "-o",
        trained,
        "--epochs",
        "40",
        "--lr",
        "0.01",
    )
    call(program, "evaluate", trained, "--json", scratch / "report.json")
    report = json.loads((scratch / "report.json").read_text())
    yield "1 − R² of house prices", 1 - report["r2"], 0.05

    call(program, "convert", trained, scratch / "raw.onnx", "--raw-inputs")
    area, rooms, district, price = (np.array(column)[:, None] for column in zip(*rows, strict=True))
    columns = {
        "area": area.astype(np.float32),
        "rooms": rooms.astype(np.float32),
        "district": district.astype(object),
    }
    theirs = open_checked(scratch / "raw.onnx").run(None, columns)[0]
    ours = np.array([[point["predicted"]] for point in report["predictions"]])
    yield "prices from raw columns in ONNX Runtime", difference(ours, theirs) / ours.max(), FLOAT_ROUNDING
    yield (
        "their RMSE in the target's units",
        abs(np.sqrt(np.mean((theirs - price) ** 2)) / report["rmse"] - 1),
        1e-4,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = parser.parse_args().program
    is_right = True
    with tempfile.TemporaryDirectory() as scratch:
        for check in (check_pictures, check_sounds, check_table):
            for name, error, limit in check(program, Path(scratch)):
                print(f"{'ok    ' if error <= limit else 'FAILED'} {name}: {error:.1e}")
                is_right = is_right and error <= limit
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
