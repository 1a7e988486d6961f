"""Exports models with Optimum. It needs an older transformers, so it has a folder of packages of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGES = [
    "optimum-onnx==0.1.*",
    "optimum==2.1.*",
    "transformers==4.57.*",
    "huggingface_hub<1",
    "tokenizers==0.22.*",
    "requests",
    "urllib3",
    "idna",
    "certifi",
    "charset_normalizer",
]
EXPORTER = """
import json, pathlib, sys, onnx
from optimum.exporters.onnx import main_export
for task, source, target in zip(*[iter(sys.argv[1:])] * 3):
    features = pathlib.Path(source, "preprocessor_config.json")
    sizes = {"nb_max_frames": json.loads(features.read_text())["nb_max_frames"]} if features.exists() else {}
    main_export(source, target, task=task, do_validation=False, **sizes)
"""
DECODER = "text-generation-with-past"
SPEECH = "automatic-speech-recognition-with-past"
TEXT_TO_TEXT = "text2text-generation-with-past"


def packages() -> Path:
    folder = Path(sys.prefix) / "optimum"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", draft, *PACKAGES],
            check=True,
        )
        draft.rename(folder)
    return folder


def export(*jobs: tuple[str, Path]) -> list[Path]:
    """Each job is a task and a model's folder. An export lies beside that folder, and is made only once."""
    targets = [source.with_name(f"{source.name}-{task}") for task, source in jobs]
    missing = [
        (task, source, target)
        for (task, source), target in zip(jobs, targets, strict=True)
        if not target.exists()
    ]
    if missing:
        words = [str(word) for task, source, target in missing for word in (task, source, f"{target}.draft")]
        environment = os.environ | {"PYTHONPATH": str(packages())}
        finished = subprocess.run(
            [sys.executable, "-c", EXPORTER, *words], env=environment, capture_output=True, check=False
        )
        if finished.returncode != 0:
            raise RuntimeError(f"Optimum failed: {finished.stderr.decode()}")
    for _, source, target in missing:
        # Optimum leaves out what its transformers cannot read.
        for file in [*source.glob("*.json"), *source.glob("*.jinja")]:
            if not Path(f"{target}.draft", file.name).exists():
                shutil.copy(file, f"{target}.draft")
        Path(f"{target}.draft").rename(target)
    return targets
