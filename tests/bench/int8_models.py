"""Quantises real models, and judges the files in Tensoryard and in ONNX Runtime.

Cosines are against ONNX Runtime's f32 results, on photographs and sentences that the calibration never saw.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from runners import Job, Rival, Tensors, Tensoryard, in_own_process

LEAST_COSINE = 0.98
LARGEST_FILE_SHARE = 1 / 3
ROUNDS = 5
PHOTOGRAPHS = {
    "calibration": ["astronaut", "coffee", "rocket", "immunohistochemistry", "grass", "hubble_deep_field"],
    "test": ["chelsea", "camera", "coins", "brick", "retina", "clock"],
}
CROPS = {"calibration": 11, "test": 4}
SENTENCES = [
    "The train to the coast leaves at a quarter past nine.",
    "Whisk the eggs with the sugar until the mixture turns pale.",
    "Why does my laptop get slower whenever it is unplugged?",
    "Interest rates rose for the third time this year, and house prices fell.",
    "A heron stood in the shallows.",
    "Return the form by Friday, or your place will go to someone on the waiting list.",
    "The second movement begins softly, with the cellos alone.",
    "Photosynthesis turns light, water and carbon dioxide into sugar and oxygen.",
    "She missed the penalty, but her team still won the final.",
    "How do I undo the last commit without losing my changes?",
    "The treaty was signed after six years of war, and broken within two.",
    "Take one tablet twice a day, with food.",
    "No.",
    "The hotel was clean and quiet, though breakfast was cold and the lift never worked.",
    "Every even number greater than two may be the sum of two primes.",
    "Heavy snow has closed the mountain pass until further notice.",
]


def crops_of_photographs(part: str) -> list[Tensors]:
    import skimage

    random = np.random.default_rng(0)
    runs: list[Tensors] = []
    for name in PHOTOGRAPHS[part]:
        picture = getattr(skimage.data, name)() / 255
        picture = picture if picture.ndim == 3 else np.stack([picture] * 3, -1)
        for _ in range(CROPS[part]):
            side = int(min(picture.shape[:2]) * random.uniform(0.6, 1))
            top, left = (random.integers(size - side + 1) for size in picture.shape[:2])
            crop = skimage.transform.resize(picture[top : top + side, left : left + side], (224, 224))
            standardised = (crop - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
            runs.append({"image": standardised.transpose(2, 0, 1)[None].astype(np.float32, order="C")})
    return runs


def tokenised_sentences(part: str) -> list[Tensors]:
    import transformers

    tokeniser = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    chosen = SENTENCES[:8] if part == "calibration" else SENTENCES[8:]
    return [dict(tokeniser(text, return_tensors="np", return_token_type_ids=True)) for text in chosen]


def cosine(first: np.ndarray, second: np.ndarray) -> float:
    """Tokens are averaged first, as a sentence's embedding is."""
    a, b = (values.mean(1).ravel() if values.ndim == 3 else values.ravel() for values in (first, second))
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


@dataclass(frozen=True)
class Quantised:
    jobs: dict[str, Job]
    """By "f32" and "int8"."""
    least_cosines: dict[str, float]
    """By runner."""


def quantise(program: Path, name: str, models: Path, folder: Path) -> Quantised:
    # Imported here, so that PyTorch's threads exist in no process that is timed.
    import check_models

    original, int8, data = check_models.obtain(name, models), folder / "int8.onnx", folder / "calibration"
    make_runs = tokenised_sentences if name == "minilm" else crops_of_photographs
    data.mkdir()
    for index, inputs in enumerate(make_runs("calibration")):
        np.savez(data / f"{index:03}.npz", allow_pickle=False, **inputs)
    command = [str(program), "quantize", str(original), "--data", str(data), "-o", str(int8)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    exact, rival = check_models.load_rival(original), check_models.load_rival(int8)
    cosines: dict[str, list[float]] = {"tensoryard": [], "onnxruntime": []}
    for run in make_runs("test"):
        inputs = {port.name: run[port.name] for port in exact.get_inputs()}
        expected = exact.run(None, inputs)[0]
        cosines["tensoryard"].append(cosine(expected, check_models.run_ours(program, int8, inputs)[0]))
        cosines["onnxruntime"].append(cosine(expected, rival.run(None, inputs)[0]))
    timed = check_models.make_inputs(exact, check_models.SIZES[0])
    for index, values in enumerate(timed.values()):
        np.save(folder / f"input_{index}.npy", values)
    threads = len(os.sched_getaffinity(0))
    jobs = {
        form: Job(path, folder, list(timed), threads) for form, path in (("f32", original), ("int8", int8))
    }
    return Quantised(jobs, {runner: min(values) for runner, values in cosines.items()})


def time_in_turns(program: Path, jobs: dict[str, Job]) -> dict[str, list[float]]:
    """Milliseconds in each round, by names such as "onnxruntime int8"."""
    rivals = {f"onnxruntime {form}": Rival("onnxruntime", job) for form, job in jobs.items()}
    ours = {f"tensoryard {form}": Tensoryard(program, job) for form, job in jobs.items()}
    runners: dict[str, Tensoryard | Rival] = {**ours, **rivals}
    rounds_ms: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, runner in runners.items():
            rounds_ms[name].append(runner.median_ms(0.5))
    for rival in rivals.values():
        rival.close()
    return rounds_ms


def judge(program: Path, name: str, models: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        result = in_own_process(quantise, program, name, models, Path(scratch))
        share = result.jobs["int8"].model.stat().st_size / result.jobs["f32"].model.stat().st_size
        rounds_ms = time_in_turns(program, result.jobs)

    def speed_ups(other: str) -> list[float]:
        return [
            theirs / ours for theirs, ours in zip(rounds_ms[other], rounds_ms["tensoryard int8"], strict=True)
        ]

    over_rival, over_f32 = statistics.median(speed_ups("onnxruntime int8")), speed_ups("tensoryard f32")
    print(name, *(f"{runner} {statistics.median(ms):.2f} ms" for runner, ms in rounds_ms.items()), sep="; ")
    checks = [
        (value >= LEAST_COSINE, f"least cosine in {runner} {value:.4f}; target {LEAST_COSINE}")
        for runner, value in result.least_cosines.items()
    ]
    checks.append(
        (min(over_f32) > 1, f"{statistics.median(over_f32):.2f}× f32; target above 1× in every round")
    )
    if name == "minilm":
        print(f"       {over_rival:.2f}× ONNX Runtime; the file is {share:.1%} of f32's")
    else:
        checks.append((over_rival >= 1, f"{over_rival:.2f}× ONNX Runtime on the same file; target 1×"))
        checks.append((share < LARGEST_FILE_SHARE, f"the file is {share:.1%} of f32's; target under a third"))
    for is_met, text in checks:
        print(f"{'met   ' if is_met else 'MISSED'} {text}", flush=True)
    return all(is_met for is_met, _ in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("models", type=Path, help="the folder that keeps exported models")
    parser.add_argument("names", nargs="*", default=["resnet50-dynamo", "minilm"])
    args = parser.parse_args()
    args.models.mkdir(parents=True, exist_ok=True)
    verdicts = [judge(args.program, name, args.models) for name in args.names]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
