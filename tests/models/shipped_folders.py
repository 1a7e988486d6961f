"""Folders as people ship them: an ONNX file, and beside it the files that say how to prepare its data."""

import shutil
import warnings
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from torch import nn

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RESNET = "timm/resnet50.a1_in1k"
DETR = "facebook/detr-resnet-50"
WHISPER = "openai/whisper-tiny"
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


class NamedResults(nn.Module):
    """A Hugging Face model as a function from tensors to some of its results."""

    def __init__(self, model: nn.Module, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self.model(**dict(zip(self.inputs, values, strict=True)))
        return tuple(results[name] for name in self.outputs)


def export(
    module: nn.Module,
    example: dict[str, torch.Tensor],
    outputs: list[str],
    axes: dict[int, str],
    folder: Path,
) -> None:
    warnings.simplefilter("ignore")
    torch.onnx.export(
        module.eval(),
        tuple(example.values()),
        folder / "model.onnx",
        input_names=list(example),
        output_names=outputs,
        dynamic_axes=dict.fromkeys(example, axes) | {name: {0: "batch_size"} for name in outputs},
        dynamo=False,
    )


def copy_files(repository: str, names: list[str], folder: Path) -> None:
    for name in names:
        shutil.copyfile(hf_hub_download(repository, name), folder / name)


def sentiment(folder: Path) -> None:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SENTIMENT)
    batch = tokenizer(["One sentence.", "And a longer one than that."], padding=True, return_tensors="pt")
    example = {name: batch[name] for name in ("input_ids", "attention_mask")}
    axes = {0: "batch_size", 1: "sequence_length"}
    export(NamedResults(model, list(example), ["logits"]), example, ["logits"], axes, folder)
    tokenizer.save_pretrained(folder)
    copy_files(SENTIMENT, ["config.json"], folder)


def resnet(folder: Path) -> None:
    model = timm.create_model(RESNET.removeprefix("timm/"), pretrained=True)
    export(model, {"input": torch.randn(1, 3, 224, 224)}, ["output"], {0: "batch_size"}, folder)
    copy_files(RESNET, ["config.json"], folder)


def detr(folder: Path) -> None:
    model = transformers.AutoModelForObjectDetection.from_pretrained(DETR)
    example = {"pixel_values": torch.randn(1, 3, 224, 256)}
    outputs = ["logits", "pred_boxes"]
    axes = {0: "batch_size", 2: "height", 3: "width"}
    export(NamedResults(model, list(example), outputs), example, outputs, axes, folder)
    copy_files(DETR, ["config.json", "preprocessor_config.json"], folder)


def whisper(folder: Path) -> None:
    encoder = transformers.WhisperModel.from_pretrained(WHISPER).get_encoder()
    example = {"input_features": torch.randn(1, 80, 3000)}
    outputs = ["last_hidden_state"]
    export(NamedResults(encoder, list(example), outputs), example, outputs, {0: "batch_size"}, folder)
    copy_files(WHISPER, ["config.json", "preprocessor_config.json", "tokenizer.json"], folder)


def piper(folder: Path) -> None:
    for suffix in ("", ".json"):
        shutil.copyfile(
            hf_hub_download("rhasspy/piper-voices", PIPER + suffix), folder / f"model.onnx{suffix}"
        )


MAKERS: dict[str, Callable[[Path], None]] = {
    maker.__name__: maker for maker in (sentiment, resnet, detr, whisper, piper)
}


def shipped_model(name: str, cache: Path) -> Path:
    """Makes the folder unless it is there, and returns its ONNX file."""
    folder = cache / f"shipped-{name}"
    if not folder.exists():
        draft = folder.with_suffix(".part")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        MAKERS[name](draft)
        draft.rename(folder)
    return folder / "model.onnx"
