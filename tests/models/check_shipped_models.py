"""Gives real models, in the folders that they ship in, raw data and no shapes, and checks their answers."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skimage.data
import soundfile
import soxr
import timm.data
import torch
import transformers
from PIL import Image
from shipped_folders import WHISPER, shipped_model

MOST_ERROR = 1e-3


def answers(program: Path, cache: Path, scratch: Path) -> Iterator[tuple[str, bool]]:
    def run(name: str, *options: str | Path) -> str:
        command = [program, "run", shipped_model(name, cache), "-o", scratch / name, *options]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    for sentence, mood in (("I loved every minute of it.", "POSITIVE"), ("What a dull film.", "NEGATIVE")):
        yield f"DistilBERT calls a sentence {mood}", f"100.0%  {mood}" in run("sentiment", "--text", sentence)

    Image.fromarray(skimage.data.coffee()).save(scratch / "coffee.jpg")
    names = timm.data.ImageNetInfo().label_descriptions()
    (scratch / "names.txt").write_text("\n".join(names))
    classes = run("resnet", "-i", f"input={scratch / 'coffee.jpg'}", "--classes", scratch / "names.txt")
    yield "ResNet-50 names a photo", classes.split("%")[1].split()[0] == "espresso"

    Image.fromarray(skimage.data.astronaut()).save(scratch / "astronaut.jpg")
    boxes = run("detr", "-i", f"pixel_values={scratch / 'astronaut.jpg'}")
    with Image.open(scratch / "detr" / "output_0.png") as drawn:
        yield "DETR draws a person", "person from" in boxes and drawn.size == (512, 512)

    run("piper", "--text", "[[həlˈoʊ wˈɜːld, ðɪs ɪz ɐ tˈɛst.]]")
    speech, rate = soundfile.read(scratch / "piper" / "output_0.wav", dtype="float32")
    yield "Piper speaks", rate == 22_050 and 1 < len(speech) / rate < 4 and np.abs(speech).max() > 0.1

    run("whisper", "-i", f"input_features={scratch / 'piper' / 'output_0.wav'}")
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    features = extractor(soxr.resample(speech, rate, 16_000), sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        encoded = transformers.WhisperModel.from_pretrained(WHISPER).get_encoder()(**features)[0].numpy()
    error = np.abs(np.load(scratch / "whisper" / "output_0.npy") - encoded).max() / np.abs(encoded).max()
    yield f"Whisper's encoder takes that WAV, within {error:.1e} of PyTorch", error < MOST_ERROR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("cache", type=Path, help="the folder that keeps the models")
    arguments = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for claim, holds in answers(arguments.program, arguments.cache, Path(scratch)):
            print(f"{'ok    ' if holds else 'FAILED'} {claim}", flush=True)
            failures += not holds
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
