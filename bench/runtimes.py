"""Times one turn of each runtime, in a process of its own, so that no idle runtime's threads spin through another's."""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

BUILD = Path(__file__).resolve().parent.parent / "build"
WARM_UP_RUNS = 3
FEWEST_RUNS = 5


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    inputs: dict[str, Path]  # A .npy file for each input.


@dataclass(frozen=True)
class Turn:
    workload: Workload
    threads: int
    seconds: float


@dataclass(frozen=True)
class Result:
    median_ms: float
    outputs: Tensors


def median_ms(run: Callable[[], object], seconds: float) -> float:
    for _ in range(WARM_UP_RUNS):
        run()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < FEWEST_RUNS:
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def load_inputs(workload: Workload) -> Tensors:
    return {name: np.load(file) for name, file in workload.inputs.items()}


def time_onnxruntime(turn: Turn) -> Result:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = turn.threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(turn.workload.model, options, providers=["CPUExecutionProvider"])
    inputs = load_inputs(turn.workload)
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))
    return Result(median_ms(lambda: session.run(None, inputs), turn.seconds), outputs)


def time_openvino(turn: Turn) -> Result:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or the import is reported over the network.
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # It would pick bfloat16 where the processor has it.
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": turn.threads,
        "ENABLE_HYPER_THREADING": True,  # Otherwise it starts fewer threads than asked where two share a core.
    }
    core = openvino.Core()
    model = core.read_model(turn.workload.model)
    inputs = load_inputs(turn.workload)
    model.reshape({name: list(value.shape) for name, value in inputs.items()})  # Fixed shapes are its fast path.
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    outputs = {name: value for port, value in request.infer(inputs).items() for name in port.get_names()}
    # The request keeps its inputs, so the timed calls copy nothing in or out.
    return Result(median_ms(lambda: request.infer(share_outputs=True), turn.seconds), outputs)


PEERS = {"ONNX Runtime": time_onnxruntime, "OpenVINO": time_openvino}


def in_own_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_inferry(program: Path, turn: Turn) -> Result:
    def call(command: str, *more: str | Path) -> str:
        inputs = [word for name, file in turn.workload.inputs.items() for word in ("--input", f"{name}={file}")]
        words: list[str | Path] = [program, command, turn.workload.model, *inputs, "--threads", str(turn.threads)]
        return subprocess.run([*words, *more], stdout=subprocess.PIPE, text=True, check=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "outputs.npz"
        call("run", "--save", saved)
        with np.load(saved) as archive:
            outputs = dict(archive)
    return Result(json.loads(call("bench", "--seconds", str(turn.seconds), "--json"))["median_ms"], outputs)
