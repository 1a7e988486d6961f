"""Writes models as PyTorch code, and compares its outputs and gradients with the engine's."""

import argparse
import json
import logging
import runpy
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_code_cases import MUST_BE_WRITTEN, Case, all_cases
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

ROOT = Path(__file__).parents[2]
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 2e-2}
TOLERANCE = 1e-4
"""As a fraction of the largest expected magnitude."""


class MismatchError(Exception):
    pass


class Trial:
    """One case, in a folder of its own."""

    def __init__(self, program: Path, case: Case, folder: Path) -> None:
        self.program = program
        self.case = case
        self.folder = folder
        self.model = case.write(folder)
        self.error = 0.0
        (folder / "inputs").mkdir(exist_ok=True)
        for number, values in enumerate(case.inputs):
            np.save(folder / "inputs" / f"input_{number}.npy", values)

    def call(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self.program, *words]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def must(self, *words: str | Path) -> str:
        run = self.call(*words)
        if run.returncode != 0:
            raise MismatchError(f"{words[0]} failed: {run.stderr}")
        return run.stderr

    def run(self, *options: str) -> tuple[list[Tensor], str]:
        results = self.folder / "results"
        shutil.rmtree(results, ignore_errors=True)
        fixed = ["--inputs", "inputs", "-o", "results", "--format", "safetensors", "--threads", "1"]
        notes = self.must("run", self.model, *fixed, *options)
        files = sorted(results.glob("*.safetensors"), key=lambda path: int(path.stem.split("_")[1]))
        return [tensor for path in files for tensor in load_file(path).values()], notes

    def compare(self, what: str, ours: Tensor, expected: Tensor, least_scale: float = 1e-6) -> None:
        if ours.shape != expected.shape or ours.dtype != expected.dtype:
            raise MismatchError(f"{what} is {ours.dtype} {ours.shape}, not {expected.dtype} {expected.shape}")
        finite = expected.double().isfinite()
        if not torch.allclose(ours.double()[~finite], expected.double()[~finite], equal_nan=True):
            raise MismatchError(f"{what} differs where it is not finite")
        if finite.any():
            scale = max(expected.double()[finite].abs().max().item(), least_scale)
            error = (ours.double() - expected.double())[finite].abs().max().item() / scale
            if not error <= (TOLERANCES.get(ours.dtype, TOLERANCE) if ours.is_floating_point() else 0):
                raise MismatchError(f"{what} differs by {error:.1e}")
            self.error = max(self.error, error if ours.dtype not in TOLERANCES else 0)

    def compare_outputs(self, outputs: list[Tensor], expected: list[Tensor]) -> None:
        for number, pair in enumerate(zip(outputs, expected, strict=True)):
            self.compare(f"output {number}", *pair)

    def forward(self, module: nn.Module) -> tuple[list[Tensor], list[Tensor]]:
        inputs = [torch.tensor(values) for values in self.case.inputs]
        result = module(*(x.requires_grad_(x.is_floating_point()) for x in inputs))
        return inputs, list(result) if isinstance(result, tuple) else [result]

    def names(self) -> tuple[list[str], str, list[str]]:
        """The inputs, the first output and the trainable weights, as the engine calls them."""
        self.must("convert", self.model, "copy.tyard")
        document = json.loads((self.folder / "copy.tyard").read_text())
        inputs, outputs = (
            [node["path"] for node in document["nodes"] if node["op"] == op] for op in ("Input", "Output")
        )
        return inputs, outputs[0], [w["path"] for w in document["weights"] if w["role"] == "trainable"]

    def in_model_layout(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        save_file(state, self.folder / "state.safetensors")
        self.must("convert", self.model, "own.safetensors", "--weights", "state.safetensors")
        tensors: dict[str, Tensor] = load_file(self.folder / "own.safetensors")
        return tensors

    def check_gradients(self, module: nn.Module, phase: str) -> None:
        """Of a network's element nearest to a half, since a softmax's sum and sure answers have none."""
        module.train(phase == "training").zero_grad()
        inputs, outputs = self.forward(module)
        input_names, output_name, weights = self.names()
        if not outputs[0].requires_grad or not self.case.has_gradients:
            self.compare_outputs(outputs, self.run("--phase", phase)[0])
            return
        target, options = outputs[0].sum(), ["--phase", phase]
        if self.case.is_network and outputs[0].dim() > 0:
            place = np.unravel_index(int((outputs[0] - 0.5).abs().argmin()), outputs[0].shape)
            target = outputs[0][place]
            options += ["--of", f"{output_name}[{','.join(map(str, place))}]"]
        target.backward()
        gradients = {
            name: torch.zeros_like(x) if x.grad is None else x.grad
            for name, x in zip(input_names, inputs, strict=False)
            if x.requires_grad
        }
        if weights:
            state = {key: torch.zeros_like(value) for key, value in module.state_dict().items()}
            state |= {key: p.grad.contiguous() for key, p in module.named_parameters() if p.grad is not None}
            own = self.in_model_layout(state)
            gradients |= {name: own[name] for name in weights}
        results, _ = self.run(*options, *(f"--grad={name}" for name in gradients))
        self.compare_outputs(outputs, results[: len(outputs)])
        expected = results[len(outputs) :]
        # A gradient that is zero but for rounding, as a bias's before a norm is, goes by the others' size.
        largest = max(
            (float(one.nan_to_num(0, 0, 0).abs().max()) for one in expected if one.numel()), default=0
        )
        for (name, ours), theirs in zip(gradients.items(), expected, strict=True):
            self.compare(f"in {phase}, the gradient of {name}", ours, theirs, max(largest / 10, 1e-6))

    def check_round_trip(self, module: nn.Module) -> None:
        """Every parameter moves, so one that is not loaded back shows in the outputs."""
        self.forward(module.train())
        with torch.no_grad():
            for parameter in module.parameters():
                parameter += parameter.requires_grad * 0.02 * torch.randn_like(parameter)
        save_file(module.state_dict(), self.folder / "trained.safetensors")
        expected, notes = self.run("--weights", "trained.safetensors")
        if "0 of another shape or type, 0 missing, 0 unused" not in notes:
            raise MismatchError(f"not all weights came back: {notes}")
        self.compare_outputs(self.forward(module.eval())[1], expected)

    def check_structure(self, module: nn.Module, source: str) -> None:
        if lacking := [text for text in self.case.shows if text not in source]:
            raise MismatchError(f"the code lacks {lacking}")
        if self.case.keys and (odd := self.case.keys ^ set(module.state_dict())):
            raise MismatchError(f"its keys differ from the original's in {sorted(odd)[:6]}")
        frozen = {name for name, parameter in module.named_parameters() if not parameter.requires_grad}
        if self.case.frozen is not None and frozen != self.case.frozen:
            raise MismatchError(f"its frozen parameters are {frozen}")

    def check(self) -> str:
        """Returns the refusal, if there is one."""
        run = self.call("convert", self.model, "written.py")
        if run.returncode != 0:
            if self.case.is_network or "written.py: " not in run.stderr or run.returncode < 0:
                raise MismatchError(run.stderr)
            return run.stderr.split("written.py: ")[1].strip()
        written: dict[str, Any] = runpy.run_path(str(self.folder / "written.py"))
        module = written["Model"]()
        module.load_state_dict(load_file(self.folder / "written.safetensors"))
        self.check_structure(module, (self.folder / "written.py").read_text())
        for phase in self.case.phases:
            self.check_gradients(module, phase)
            module.load_state_dict(load_file(self.folder / "written.safetensors"))
        if list(module.parameters()) and (self.case.is_network or self.case.name.startswith(("lstm", "gru"))):
            self.check_round_trip(module)
        return ""


def passes_ruff(ruff: str, folder: Path) -> bool:
    files = sorted(folder.glob("*/written.py"))
    commands = (
        ["check", "--isolated"],
        ["check", "--config", str(ROOT / "pyproject.toml")],
        ["format", "--isolated", "--diff"],
    )
    runs = [
        subprocess.run([ruff, *words, "--no-cache", "--quiet", *files], check=False) for words in commands
    ]
    passes = all(run.returncode == 0 for run in runs)
    print(f"{'ok    ' if passes else 'FAILED'} ruff on {len(files)} files")
    return passes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("names", nargs="*", help="only the cases whose names start so")
    parser.add_argument("--ruff", default="ruff", help="the ruff program")
    parser.add_argument(
        "--all", action="store_true", help="adds larger networks, and all of ONNX's node cases"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    failures, refusals, errors, operators = 0, 0, [], set()
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.keep or Path(scratch)).resolve()
        for case in all_cases(arguments.all):
            if arguments.names and not case.name.startswith(tuple(arguments.names)):
                continue
            (root / case.name).mkdir(parents=True, exist_ok=True)
            torch.manual_seed(0)
            trial = Trial(arguments.program.resolve(), case, root / case.name)
            try:
                refusal = trial.check()
            except Exception as error:  # noqa: BLE001 - the written code may raise anything.
                print(f"FAILED {case.name}: {type(error).__name__}: {str(error).strip()[:400]}", flush=True)
                failures += 1
                continue
            refusals += bool(refusal)
            if not refusal:
                errors.append(trial.error)
                operators.add(case.operator)
            if case.is_network or (refusal and arguments.all):
                print(f"ok     {case.name}: {refusal or f'differs by {trial.error:.1e}'}", flush=True)
        print(f"{len(errors)} agree, within {max(errors, default=0):.1e}; {refusals} are refused")
        if not arguments.names and (unwritten := MUST_BE_WRITTEN - operators):
            print(f"FAILED: no case of {sorted(unwritten)} was written")
            failures += 1
        failures += not passes_ruff(arguments.ruff, root)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
