#!/usr/bin/env python3
"""Runs inferry and MXNet in turns on the VGG-16 SSD at 512 px, and prints a Markdown table.

Other models are given as PREFIX:SIZE, for a checkpoint of epoch 0 that takes RGB pictures of that size as `data`.
Exits with status 1 if an answer differs from MXNet's.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from results import TOLERANCE, print_row, relative_error
from runtimes import BUILD, Result, Tensors, Turn, Workload, in_own_process, load_inputs, median_ms, time_inferry

SSD_MAKER = BUILD.parent / "tests/mxnet/mxnet_ssd.py"


def time_mxnet(turn: Turn) -> Result:
    """A bound Module is MXNet's fast path: it has oneDNN's kernels, with their activations fused."""
    os.environ.update(OMP_NUM_THREADS=str(turn.threads), MXNET_SUBGRAPH_VERBOSE="0")
    import mxnet as mx

    data = load_inputs(turn.workload)["data"]
    symbol, weights, auxiliary = mx.model.load_checkpoint(str(turn.workload.model), 0)
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([("data", data.shape)], for_training=False)
    module.set_params(weights, auxiliary, allow_missing=True)
    batch = mx.io.DataBatch([mx.nd.array(data)])

    def run() -> Tensors:
        module.forward(batch)
        return dict(zip(symbol.list_outputs(), (output.asnumpy() for output in module.get_outputs()), strict=True))

    return Result(median_ms(run, turn.seconds), run())


def compare(model: str, threads: int, args: argparse.Namespace) -> bool:
    prefix, size = model.rsplit(":", 1)
    picture = args.cache / "picture.npy"
    np.save(picture, np.random.default_rng(0).uniform(-120, 130, (1, 3, int(size), int(size))).astype("float32"))
    turn = Turn(Workload(Path(prefix).name, Path(prefix), {"data": picture}), threads, args.seconds)
    rounds = [(time_inferry(args.inferry, turn), in_own_process(time_mxnet, turn)) for _ in range(args.rounds)]
    ours, theirs = (statistics.median(result.median_ms for result in column) for column in zip(*rounds, strict=True))
    error = relative_error(rounds[0][0].outputs, rounds[0][1].outputs)
    print_row(turn.workload.name, threads, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x", f"{error:.0e}")
    return error <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="PREFIX:SIZE")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each turn")
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench/mxnet")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    if not args.models and not (args.cache / "ssd-0000.params").exists():
        subprocess.run([sys.executable, SSD_MAKER, args.cache / "ssd"], check=True)

    print_row("Model", "Threads", "inferry (ms)", "MXNet (ms)", "Ratio", "Error")
    print_row("---", *["---:"] * 5)
    models = args.models or [f"{args.cache / 'ssd'}:512"]
    agreed = [compare(model, threads, args) for model in models for threads in args.threads]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
