#!/usr/bin/env python3
"""Runs inferry and TensorFlow in turns on recurrent text models and a ResNet-50, and prints a Markdown table.

Each model is a SavedModel or a frozen graph. With none given, a masked BiGRU and a ResNet-50 are made with Keras.
Exits with status 1 if an answer differs from TensorFlow's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from results import TOLERANCE, print_row, relative_error
from runtimes import BUILD, Result, Turn, Workload, in_own_process, load_inputs, median_ms, time_inferry

TOKENS = 64
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def make_model(folder: Path) -> None:
    import tf_keras as keras

    keras.utils.set_random_seed(0)
    if folder.name == "resnet50":
        model = keras.applications.ResNet50(weights=None, classifier_activation=None)
    else:
        layers = keras.layers
        embedding = layers.Embedding(20_000, 128, mask_zero=True)
        recurrent = layers.Bidirectional(layers.GRU(128))
        model = keras.Sequential([keras.Input([TOKENS], dtype="int32"), embedding, recurrent, layers.Dense(2)])
    model.save(str(folder))


def made_up_input(port: dict[str, Any], batch: int) -> Any:
    """By its rank: a keep probability, the rows' lengths, token ids, or pictures."""
    shape = port["shape"] or []
    random = np.random.default_rng(0)
    if len(shape) < 2:
        return np.full([batch] * len(shape), TOKENS if shape else 1, port["type"])
    if len(shape) == 2:
        return random.integers(1, 1000, (batch, TOKENS)).astype(port["type"])
    return random.standard_normal((batch, *shape[1:]), np.float32)


def time_tensorflow(turn: Turn, signature: dict[str, Any]) -> tuple[Result, float]:
    """The result, and the milliseconds from the file to the first answer."""
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(turn.threads)
    tf.config.threading.set_inter_op_parallelism_threads(turn.threads)
    inputs = load_inputs(turn.workload)
    start = time.perf_counter()
    run: Callable[[], dict[str, Any]]
    if any(turn.workload.model.glob("fingerprint.pb")):
        loaded = tf.saved_model.load(str(turn.workload.model))
        function = loaded.signatures[signature["name"]]
        tensors = {name: tf.constant(value) for name, value in inputs.items()}
        run = lambda: function(**tensors)  # noqa: E731
    else:  # A session is TensorFlow's fastest way to run what version 1 saved.
        session = tf.compat.v1.Session(graph=tf.Graph())
        with session.graph.as_default():
            if turn.workload.model.is_dir():
                tf.compat.v1.saved_model.load(session, ["serve"], str(turn.workload.model))
            else:
                tf.import_graph_def(tf.compat.v1.GraphDef.FromString(turn.workload.model.read_bytes()), name="")
        feeds = {port["tensor"]: inputs[port["name"]] for port in signature["inputs"]}
        fetches = {port["name"]: port["tensor"] for port in signature["outputs"]}
        run = lambda: session.run(fetches, feeds)  # noqa: E731
    outputs = {name: np.asarray(value) for name, value in run().items()}
    first_answer_ms = 1000 * (time.perf_counter() - start)
    return Result(median_ms(run, turn.seconds), outputs), first_answer_ms


def first_answer_ms(program: Path, turn: Turn) -> float:
    inputs = [f"--input={name}={file}" for name, file in turn.workload.inputs.items()]
    start = time.perf_counter()
    subprocess.run([program, "run", turn.workload.model, *inputs], stdout=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - start)


def compare(model: Path, batch: int, args: argparse.Namespace) -> bool:
    described = subprocess.run([args.inferry, "inspect", model, "--json"], stdout=subprocess.PIPE, check=True).stdout
    signature = json.loads(described)["signatures"][0]
    if batch > 1 and len(signature["inputs"][0]["shape"] or []) > 2:
        return True
    files = {port["name"]: args.cache / f"input-{index}.npy" for index, port in enumerate(signature["inputs"])}
    for port in signature["inputs"]:
        np.save(files[port["name"]], made_up_input(port, batch))

    turn = Turn(Workload(model.name, model, files), args.threads, args.seconds)
    rounds = []
    for _ in range(args.rounds):
        theirs, their_start = in_own_process(time_tensorflow, turn, signature)
        ours = time_inferry(args.inferry, turn)
        rounds.append((ours.median_ms, theirs.median_ms, first_answer_ms(args.inferry, turn), their_start))
    our_ms, their_ms, our_start, their_start = (statistics.median(column) for column in zip(*rounds, strict=True))
    error = relative_error(ours.outputs, theirs.outputs)
    speed = (f"{our_ms:.2f}", f"{their_ms:.2f}", f"{their_ms / our_ms:.2f}x")
    print_row(model.name, str(batch), *speed, f"{our_start:.0f} / {their_start:.0f}", f"{error:.0e}")
    return error <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["bigru", "resnet50"], help="paths, `bigru` or `resnet50`")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 120], help="pictures go one at a time only")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each turn")
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench/tensorflow")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    models = [args.cache / name if name in ("bigru", "resnet50") else Path(name) for name in args.models]
    for model in models:
        if model.parent == args.cache and not model.exists():
            in_own_process(make_model, model)

    print_row(
        "Model", "Batch", "inferry (ms)", "TensorFlow (ms)", "Ratio", "First answer, inferry / TensorFlow (ms)", "Error"
    )
    print_row("---", *["---:"] * 6)
    agreed = [compare(model, batch, args) for model in models for batch in args.batches]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
