"""Tensoryard and its rivals behind one interface. Each runs in a process of its own."""

import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np

WARM_UP_SECONDS = 0.2

Tensors = dict[str, np.ndarray]
Infer = Callable[[Tensors], list[np.ndarray]]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_own_process(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: Path
    """A folder of input_0.npy, input_1.npy and so on."""
    input_names: list[str]
    threads: int
    has_open_shapes: bool = False
    """Then `inputs` holds an .npz for each run, keyed by input name."""


@dataclass(frozen=True)
class FirstRun:
    outputs: list[np.ndarray]
    seconds: float
    """From the file to the first result."""
    peak_bytes: int
    """Resident, beyond what the runner holds without a model."""


def prepare_onnxruntime() -> Callable[[Job], Infer]:
    import onnxruntime

    def load(job: Job) -> Infer:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = job.threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(job.model, options, providers=["CPUExecutionProvider"])
        return lambda inputs: list(session.run(None, inputs))

    return load


def prepare_openvino() -> Callable[[Job], Infer]:
    import openvino

    core = openvino.Core()

    def load(job: Job) -> Infer:
        model = core.read_model(job.model)
        if not job.has_open_shapes:
            # Fixed shapes are its fast path, and what our plans have too.
            model.reshape({name: list(values.shape) for name, values in read_inputs(job).items()})
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": job.threads,
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda inputs: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())

    return load


RIVALS = {"onnxruntime": prepare_onnxruntime, "openvino": prepare_openvino}


def read_inputs(job: Job) -> Tensors:
    return {name: np.load(job.inputs / f"input_{at}.npy") for at, name in enumerate(job.input_names)}


def resident_bytes(key: str, process: int | str = "self") -> int:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(key))


def serve(rival: str, job: Job, pipe: Connection) -> None:
    """Sends a FirstRun, and then a median in milliseconds for each duration that it is sent."""
    load = RIVALS[rival]()
    idle_bytes = resident_bytes("VmRSS")
    start = time.perf_counter()
    inputs = read_inputs(job)
    infer = load(job)
    outputs = infer(inputs)
    pipe.send(FirstRun(outputs, time.perf_counter() - start, resident_bytes("VmHWM") - idle_bytes))

    def time_runs(seconds: float) -> list[float]:
        latencies_ms: list[float] = []
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            infer(inputs)
            latencies_ms.append(1000 * (time.perf_counter() - start))
        return latencies_ms

    while seconds := pipe.recv():
        time_runs(WARM_UP_SECONDS)
        median_ms = statistics.median(time_runs(seconds))
        time.sleep(0.1)  # Its threads spin for a while, and would slow whoever comes next.
        pipe.send(median_ms)


class Rival:
    def __init__(self, name: str, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(name, job, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.first_run: FirstRun = self.pipe.recv()

    def median_ms(self, seconds: float) -> float:
        self.pipe.send(seconds)
        return float(self.pipe.recv())

    def close(self) -> None:
        self.pipe.send(0)
        self.process.join()


# A child's peak starts from its parent's size, so the parent must be a small one.
PEAK_OF_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds_and_peak(command: list[str]) -> tuple[float, int]:
    printed = subprocess.check_output([sys.executable, "-S", "-c", PEAK_OF_CHILD, *command]).split()
    return float(printed[0]), int(printed[1])


class Tensoryard:
    def __init__(self, program: Path, job: Job) -> None:
        self.program, self.job = program, job
        self.machine: dict[str, str] = {}

    def run_once(self) -> FirstRun:
        """A whole command, less what `--version` takes, as the rivals' figures leave out their import."""
        idle_seconds, idle_bytes = min(seconds_and_peak([str(self.program), "--version"]) for _ in range(5))
        seconds, peak_bytes = seconds_and_peak(self.command("run", "-o", str(self.job.inputs)))
        count = len(list(self.job.inputs.glob("output_*.npy")))
        outputs = [np.load(self.job.inputs / f"output_{index}.npy") for index in range(count)]
        return FirstRun(outputs, seconds - idle_seconds, peak_bytes - idle_bytes)

    def command(self, name: str, *options: str) -> list[str]:
        settings = ["--threads", str(self.job.threads)]
        if self.job.input_names:
            settings += ["--inputs", str(self.job.inputs)]
        return [str(self.program), name, str(self.job.model), *settings, *options]

    def median_ms(self, seconds: float, *options: str) -> float:
        path = self.job.inputs / "profile.json"
        command = self.command("profile", "--seconds", str(seconds), "--json", str(path), *options)
        subprocess.run(command, check=True, capture_output=True)
        report = json.loads(path.read_text())
        self.machine = report["machine"]
        return float(report["latency_ms"]["median"])
