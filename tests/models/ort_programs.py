"""Programs that use ONNX Runtime through real packages. It prints one's answers and its time, as JSON."""

import argparse
import json
import statistics
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Program = Callable[[], dict[str, Any]]
"""Returns `labels`, which must be equal, and `scores`, which must be close."""


def magika() -> Program:
    from magika import Magika

    library = Path(sysconfig.get_path("stdlib"))
    files = [*sorted(library.glob("*.py"))[:12], *sorted(library.glob("lib-dynload/*.so"))[:4]]
    contents = [path.read_bytes() for path in files]
    contents += [json.dumps({f"key {n}": [n, str(n)] for n in range(99)}).encode(), b"a,b,c\n1,2,3\n" * 40]
    judge = Magika()

    def identify() -> dict[str, Any]:
        results = [judge.identify_bytes(content) for content in contents]
        return {"labels": [str(r.output.label) for r in results], "scores": [r.score for r in results]}

    return identify


def vowels_and_pauses(rate: int) -> NDArray[np.float32]:
    """Ten seconds of a buzz through moving formants, which is near enough to speech to be taken for it."""
    seconds = np.arange(10 * rate) / rate
    pitch = 120 + 25 * np.sin(2 * np.pi * 1.3 * seconds)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    formants = [500 + 250 * np.sin(9 * seconds), 1500 + 500 * np.sin(13 * seconds + 1), 2500]
    voice = sum(
        np.sin(harmonic * phase)
        / harmonic
        * sum(np.exp(-(((harmonic * pitch - f) / 130) ** 2)) for f in formants)
        for harmonic in range(1, 26)
    )
    syllables = np.abs(np.sin(2 * np.pi * 2.1 * seconds)) * (seconds % 3 < 2)
    noise = np.random.default_rng(0).normal(0, 1e-3, len(seconds))
    return np.asarray(voice * syllables + noise, np.float32)


def silero_vad() -> Program:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    model = load_silero_vad(onnx=True)
    sounds = {rate: torch.from_numpy(vowels_and_pauses(rate)) for rate in (16000, 8000)}

    def listen() -> dict[str, Any]:
        return {
            "labels": [
                get_speech_timestamps(sound, model, sampling_rate=rate) for rate, sound in sounds.items()
            ],
            "scores": model.audio_forward(sounds[16000], 16000)[0].tolist(),
        }

    return listen


def page_of(lines: list[str], width: int) -> NDArray[np.uint8]:
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("RGB", (width, 60 + 56 * len(lines)), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((30, 30 + 56 * number), line, "black", ImageFont.load_default(30))
    return np.asarray(page)


def rapidocr() -> Program:
    from rapidocr import RapidOCR

    lines = ["Invoice 2027-0142", "Three crates of apples, 18 kg", "Total due: 96.50", "Thank you"]
    lines += ["Delivery is to the side door, before noon", "Keep this slip", "Order 7781"]
    pages = [page_of(lines[:4], 640), page_of(lines, 900)]
    reader = RapidOCR(params={"Global.log_level": "critical"})

    def read() -> dict[str, Any]:
        results = [reader(page) for page in pages]
        return {"labels": [r.txts for r in results], "scores": [s for r in results for s in r.scores]}

    return read


PROGRAMS = {program.__name__: program for program in (magika, silero_vad, rapidocr)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PROGRAMS)
    parser.add_argument("--repeats", type=int, default=0, help="timed runs after the first")
    args = parser.parse_args()

    started = time.perf_counter()
    program = PROGRAMS[args.name]()
    answers = program()
    answers["first_seconds"] = time.perf_counter() - started
    seconds = []
    for _ in range(args.repeats):
        started = time.perf_counter()
        program()
        seconds.append(time.perf_counter() - started)
    import onnxruntime

    print(
        json.dumps(answers | {"runtime": onnxruntime.__name__, "seconds": statistics.median(seconds or [0])})
    )


if __name__ == "__main__":
    main()
