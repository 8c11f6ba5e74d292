#!/usr/bin/env python3
"""Times inferry on a GPU beside PyTorch, eager and as a CUDA graph, and prints a Markdown table.

Every time is from an array on the host to an array on the host. `exact` meets float32 without TF32, and `fast` meets
float16. Exits with status 1 if an answer differs from PyTorch's in float32.
"""

import argparse
import copy
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import networks
import numpy as np
import torch
from results import print_row, relative_error
from runtimes import PROGRAM
from torch import Tensor, nn

MODELS = ("resnet50", "ssd", "bilstm", "minilm")
TOLERANCES = {"exact": 1e-4, "fast": 2e-2}
WARM_UP_RUNS = 3


class EncoderLayer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(384, 384) for _ in range(3))
        self.merge = nn.Linear(384, 384)
        self.widen = nn.Sequential(nn.Linear(384, 1536), nn.GELU(), nn.Linear(1536, 384))
        self.norms = nn.ModuleList(nn.LayerNorm(384) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        heads = [project(x).reshape(x.shape[0], -1, 12, 32).transpose(1, 2) for project in self.projections]
        attended = nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        x = self.norms[0](x + self.merge(attended))
        return self.norms[1](x + self.widen(x))


class MiniLm(nn.Module):  # type: ignore[misc]
    """The layers of all-MiniLM-L6-v2, on 128 tokens, with their mean as the sentence's vector."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, 384)
        self.positions = nn.Parameter(torch.randn(128, 384))
        self.layers = nn.Sequential(nn.LayerNorm(384), *(EncoderLayer() for _ in range(6)))

    def forward(self, ids: Tensor) -> Tensor:
        return self.layers(self.words(ids) + self.positions).mean(1)


def make(name: str, path: Path) -> tuple[nn.Module, Tensor]:
    """Returns a network with seeded weights and one input, and saves it as ONNX with an open batch."""
    torch.manual_seed(0)
    if name == "minilm":
        model, example = MiniLm(), torch.randint(30522, (1, 128))
    else:
        model, example = networks.make(name, 5000 if name == "bilstm" else None)
    networks.settle_statistics(model, example)
    with warnings.catch_warnings(action="ignore"):
        ports = {"input_names": ["input"], "output_names": ["output"], "dynamic_axes": {"input": {0: "batch"}}}
        torch.onnx.export(model, (example,), path, dynamo=False, **ports)
    return model, example


def median_ms(call: Callable[[], object], seconds: float) -> float:
    for _ in range(WARM_UP_RUNS):
        call()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_torch(model: nn.Module, given: Tensor, dtype: torch.dtype, device: str, seconds: float) -> tuple[float, float]:
    """Eager, and replayed as a CUDA graph. Pictures take the quicker of the two memory layouts."""
    eager = replayed = np.inf
    kept = dtype if given.is_floating_point() else given.dtype
    for layout in (torch.contiguous_format, torch.channels_last)[: 2 if given.dim() == 4 else 1]:
        placed = copy.deepcopy(model).to(device, dtype).to(memory_format=layout)
        fixed = given.to(device, kept, memory_format=layout)

        def run(placed: nn.Module = placed, layout: torch.memory_format = layout) -> Tensor:
            return placed(given.to(device).to(kept, memory_format=layout)).float().cpu()

        eager = min(eager, median_ms(run, seconds))
        if device == "cpu":
            continue
        # PyTorch wants the runs before a capture on a stream of their own.
        side = torch.cuda.Stream()
        with torch.cuda.stream(side):
            placed(fixed)
        side.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = placed(fixed).float()

        def replay(graph: torch.cuda.CUDAGraph = graph, fixed: Tensor = fixed, result: Tensor = result) -> Tensor:
            fixed.copy_(given.to(device))
            graph.replay()
            return result.cpu()

        replayed = min(replayed, median_ms(replay, seconds))
    return eager, replayed


def time_inferry(
    arguments: argparse.Namespace, model: Path, given: Tensor, precision: str, want: Tensor
) -> tuple[float, float]:
    """The median time, and the relative error."""
    inputs, outputs = model.with_name("input.npy"), model.with_name("outputs.npz")
    np.save(inputs, given.numpy())
    call = [str(model), "--device", arguments.device, "--precision", precision, "--input", f"input={inputs}"]
    subprocess.run([arguments.inferry, "run", *call, "--save", outputs], check=True, stdout=subprocess.DEVNULL)
    command = [arguments.inferry, "bench", *call, "--json", "--seconds", str(arguments.seconds)]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return report["median_ms"], relative_error(dict(np.load(outputs)), {"output": want.numpy()})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, help="minilm, or names that networks.py knows")
    parser.add_argument("--device", default="cuda:0", help="inferry's")
    parser.add_argument("--torch-device", help="PyTorch's, if it has another name; `cpu` tries the script out")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 64], help="one row each")
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES), help="one row each")
    parser.add_argument("--seconds", type=float, default=2.0, help="the length of each timing")
    parser.add_argument("--inferry", type=Path, default=PROGRAM, help="the program")
    arguments = parser.parse_args()
    if min(arguments.seconds, *arguments.batches) <= 0:
        parser.error("--batches and --seconds must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    device = arguments.torch_device or arguments.device
    if device != "cpu":
        torch.cuda.set_device(device)
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)

    times = ("inferry, ms", "Eager, ms", "CUDA graph, ms")
    print_row("Model", "Batch", "Precision", *times, "Against eager", "Against graph", "Error")
    print_row(*["---"] * 9)
    is_wrong = False
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.models:
            path = Path(folder, "model.onnx")
            model, example = make(name, path)
            for batch, precision in itertools.product(arguments.batches, arguments.precisions):
                shape = (batch, *example.shape[1:])
                given = torch.randn(shape) if example.is_floating_point() else torch.randint(int(example.max()), shape)
                want = copy.deepcopy(model).to(device)(given.to(device)).cpu()
                ours, error = time_inferry(arguments, path, given, precision, want)
                dtype = torch.float32 if precision == "exact" else torch.float16
                theirs = time_torch(model, given, dtype, device, arguments.seconds)
                torch.cuda.empty_cache()
                cells = [f"{ms:.3f}" for ms in (ours, *theirs)] + [f"{ms / ours:.2f}x" for ms in theirs]
                print_row(name, batch, precision, *cells, f"{error:.0e}")
                is_wrong |= error > TOLERANCES[precision]
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
