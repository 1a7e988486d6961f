"""Exports small modules at batch 1, and trains each at batch 8 both in Tensoryard and in PyTorch."""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from small_modules import CASES, CLASSES, Case, drawn_case
from torch import Tensor, nn
from torch.nn import functional

BATCH = 8
STEPS = 10
RATE = 0.05
TOLERANCE = 1e-4
RESUMED = ("tied embedding", "encoder")


def losses_in_pytorch(model: nn.Module, samples: Tensor, labels: Tensor) -> list[float]:
    optimizer = torch.optim.SGD(model.train().parameters(), RATE, momentum=0.9)
    losses = []
    for batch, truth in zip(samples.split(BATCH), labels.split(BATCH), strict=True):
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(batch).flatten(0, -2), truth.flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def fault_of(program: Path, case: Case, folder: Path) -> str:
    """Empty if the losses agree, and so do the trained answers, which show the statistics too."""

    def call(*words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [program, *words, "--threads", "1"], cwd=folder, capture_output=True, text=True, check=False
        )

    torch.manual_seed(0)
    model, samples = case.make().eval(), case.samples(BATCH * STEPS)
    labels = torch.randint(CLASSES, model(samples).shape[:-1])
    torch.onnx.export(model, (samples[:1],), folder / "model.onnx", verbose=False, **case.export)
    np.savez(folder / "data.npz", x_train=samples, y_train=labels, x_test=samples[:3], y_test=labels[:3])
    training = (
        f"train model.onnx --data data.npz -o trained.onnx --json report.json --epochs 1 --batch {BATCH}"
    )
    words = f"{training} --no-shuffle --optimizer sgd --lr {RATE}".split()
    run = call(*words)
    if case.refusal and (run.returncode != 1 or case.refusal not in run.stderr):
        return f"it was not refused with '{case.refusal}': {run.stderr}"
    if case.refusal and not case.options:
        return ""
    run = call(*words, *case.options) if case.options else run
    run = run if run.returncode != 0 else call("run", "trained.onnx", "--data", "data.npz", "-o", "answers")
    if run.returncode != 0:
        return run.stderr

    ours = json.loads((folder / "report.json").read_text())["losses"]
    gap = np.abs(np.subtract(ours, losses_in_pytorch(model, samples, labels))).max()
    answers = np.concatenate(
        [next(iter(np.load(folder / f"answers/{row}.npz").values())) for row in range(3)]
    )
    miss = np.abs(answers - model.eval()(samples[:3]).detach().numpy()).max()
    return (
        ""
        if max(gap, miss) <= TOLERANCE
        else f"the losses differ by {gap:.1e}, and the answers by {miss:.1e}"
    )


def fault_of_resuming(program: Path, folder: Path) -> str:
    """Empty if a run on the exporter's own weights, as the first release made it, goes on exactly."""
    model = onnx.load(folder / "model.onnx")
    del model.graph.metadata_props[:]  # Without the exporter's record, no parameter is restored.
    onnx.save(model, folder / "bare.onnx")
    shared = f"--data data.npz --json report.json --epochs 1 --batch {BATCH} --threads 1"
    reports = []
    for words in (
        "bare.onnx -o whole.tyard --unfreeze *",
        "bare.onnx -o parts.tyard --steps 3 --unfreeze *",
        "model.onnx -o parts.tyard --steps 6 --resume",
        "model.onnx -o parts.tyard --resume",
    ):
        command = [str(program), "train", *words.split(), *shared.split()]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            return run.stderr
        reports.append(json.loads((folder / "report.json").read_text())["losses"])
    return "" if reports[0] == reports[-1] else "a resumed run has other losses"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("names", nargs="*", help="only these modules")
    parser.add_argument("--drawn", type=int, default=16, help="how many more to draw")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    cases = CASES | {f"drawn {seed}": drawn_case(seed) for seed in range(arguments.drawn)}
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names or cases:
            folder = (arguments.keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            fault = fault_of(arguments.program.resolve(), cases[name], folder).strip()
            if not fault and name in RESUMED:
                fault = fault_of_resuming(arguments.program.resolve(), folder).strip()
            print(f"FAILED {name}: {fault}" if fault else f"ok     {name}", flush=True)
            failures += bool(fault)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
