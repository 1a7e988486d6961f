"""The models and data that the benchmark of shrinking starts from. Each is made once."""

import warnings
from pathlib import Path

import huggingface_hub
import optimum_exports
import torch
from torch import nn
from torch.nn import functional
from training_twins import read_part

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EPOCHS = 3
BATCH = 128


def wide_network() -> nn.Module:
    def block(before: int, after: int) -> list[nn.Module]:
        return [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]

    torch.manual_seed(0)
    return nn.Sequential(
        *[*block(1, 64), nn.MaxPool2d(2)],
        *[*block(64, 128), *block(128, 128), nn.MaxPool2d(2)],
        *[*block(128, 256), nn.MaxPool2d(2)],
        *[nn.Flatten(), nn.Linear(256 * 3 * 3, 256), nn.ReLU(), nn.Linear(256, 10)],
    )


def wide_cnn(data: Path, folder: Path) -> Path:
    """PyTorch trains and exports it."""
    path = folder / "wide.onnx"
    if path.exists():
        return path
    images, labels = read_part(data, "train")
    network = wide_network().to(memory_format=torch.channels_last)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(images)).split(BATCH)]
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, len(batches))
    for batch in batches:
        optimizer.zero_grad()
        functional.cross_entropy(network(images[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    warnings.simplefilter("ignore")
    draft = path.with_suffix(".part")
    torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        (images[:2],),
        draft,
        input_names=["image"],
        output_names=["scores"],
        dynamic_shapes=({0: "batch"},),
        external_data=False,
        verbose=False,
    )
    return draft.rename(path)


def sentiment_model(folder: Path) -> Path:
    """Optimum exports it, with its tokenizer beside it."""
    source = folder / "sentiment"
    if not source.exists():
        huggingface_hub.snapshot_download(
            SENTIMENT_MODEL, local_dir=source, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]
        )
    return optimum_exports.export(("text-classification", source))[0] / "model.onnx"


def review_sentences(corpora: Path, folder: Path) -> Path:
    """A line of those corpora has annotations before ##, which are left out."""
    sentences = {
        line.partition("##")[2].strip(): None
        for file in sorted(corpora.glob("**/product_reviews_?/*.txt"))
        if file.stem.lower() != "readme"
        for line in file.read_text("latin-1").splitlines()
    }
    path = folder / "reviews.txt"
    path.write_text("".join(f"{sentence}\n" for sentence in sentences if sentence), "utf-8")
    return path
