"""Times Whisper tiny on a clip of 30 s, beside Optimum running the same export in ONNX Runtime.

The engines take turns, each in a new process. Neither loading nor the sound's features count.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from against_pytorch import judge
from generation import arguments_of_race
from runners import in_own_process

LEAST_SPEED_UP = 1.3


def prepare(program: Path, models: Path) -> tuple[Path, Path, Path]:
    """Gives the export, the sound, and Optimum's packages."""
    import language_models
    import optimum_exports

    folder = language_models.hub_folder(language_models.WHISPER, models)
    export = optimum_exports.export((optimum_exports.SPEECH, folder))[0]
    return export, language_models.speech(program, models, 30), optimum_exports.packages()


def in_optimum(packages: Path, export: Path, sound: Path, threads: int) -> tuple[float, list[int]]:
    """Gives the seconds of a second run, and its tokens. With a language, it runs the encoder only once."""
    sys.path.insert(0, str(packages))
    import onnx  # noqa: F401  It must be loaded before ONNX Runtime.
    import onnxruntime
    import soundfile
    import torch
    import transformers
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq

    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)  # Its threads would take turns with ONNX Runtime's.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = ORTModelForSpeechSeq2Seq.from_pretrained(export, session_options=options)
    samples, rate = soundfile.read(sound, dtype="float32")
    features = transformers.WhisperFeatureExtractor.from_pretrained(export)(
        samples, sampling_rate=rate, return_tensors="pt"
    )
    model.generate(**features, language="en")
    start = time.perf_counter()
    tokens = model.generate(**features, language="en")
    return time.perf_counter() - start, tokens[0].tolist()


def main() -> int:
    arguments = arguments_of_race(__doc__)
    export, sound, packages = in_own_process(prepare, arguments.program, arguments.models)

    pairs = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.json"
        for _ in range(arguments.rounds):
            options = ["--language", "en", "--threads", str(arguments.threads), "--json", str(path)]
            subprocess.run(
                [arguments.program, "generate", export, "--audio", sound, *options],
                check=True,
                capture_output=True,
            )
            report = json.loads(path.read_text())
            seconds, tokens = in_own_process(in_optimum, packages, export, sound, arguments.threads)
            pairs.append((report["total_ms"] / 1e3, seconds))
    ratios = [theirs / ours for ours, theirs in pairs]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(ratios)
    figures = f"{ours:.3f} s against {theirs:.3f} s: {ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
    results = [
        judge(report["tokens"][:-1] == tokens, f"the same {len(tokens)} tokens"),
        judge(ratio >= LEAST_SPEED_UP, f"Whisper tiny: {figures}"),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
