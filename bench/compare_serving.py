#!/usr/bin/env python3
"""Measures `inferry serve` on loopback with native load generators, and prints Markdown tables.

overhead    CPU time per request on a trivial model, beside echo servers on Beast and gRPC
json        the time to parse a 224x224x3 picture that is sent as JSON
throughput  gRPC requests of one row to --model, beside TensorFlow called in process from as many threads
overload    gRPC requests of 120 rows to --model, at ten times the rate that the server can answer

It needs onnx, and for the last two parts TensorFlow and a SavedModel that takes rows of 64 token ids.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from results import print_row
from runtimes import BUILD, in_own_process

TOOLS = BUILD / "bench/serving"
PATHS = {"http": "/v1/models/m:predict", "grpc": "/tensorflow.serving.PredictionService/Predict"}
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@dataclass(frozen=True)
class Server:
    pid: int
    ports: dict[str, int]

    def keep_to(self, core: int) -> None:
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})

    def load(self, protocol: str, payload: bytes, clients: int, seconds: float, rate: float = 0) -> dict[str, float]:
        (TOOLS / "payload").write_bytes(payload)
        words = [self.ports[protocol], PATHS[protocol], TOOLS / "payload", clients, seconds, rate]
        command = [str(TOOLS / f"{protocol}_tool"), "load", *map(str, words)]
        before = self.cpu_seconds()
        tally: dict[str, float] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        if tally["failed"] or not tally["answered"]:
            sys.exit(f"Requests failed: {tally}")
        cpu_us = 1e6 * (self.cpu_seconds() - before) / tally["answered"]
        return tally | {"rate": tally["answered"] / tally["seconds"], "cpu_us": cpu_us}

    def cpu_seconds(self) -> float:
        return (
            sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{self.pid}/task").glob("*/schedstat")) / 1e9
        )

    def peak_mb(self) -> float:
        return number_after("VmHWM:", Path(f"/proc/{self.pid}/status").read_text()) / 1024

    def metric(self, name: str) -> float:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.ports['http']}/metrics") as reply:
            return number_after(name + '{model_name="m"}', reply.read().decode())


def build_tools() -> None:
    for step in (["-S", Path(__file__).parent / "serving", "-B", TOOLS, "-G", "Ninja"], ["--build", TOOLS]):
        subprocess.run(["cmake", *map(str, step)], stdout=subprocess.DEVNULL, check=True)


def number_after(label: str, text: str) -> float:
    return float(text.partition(label)[2].split()[0])


@contextmanager
def started(*command: object) -> Iterator[tuple[int, Iterator[str]]]:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process.pid, iter(process.stdout or ())
        finally:
            process.kill()


@contextmanager
def inferry_server(program: Path, model: Path) -> Iterator[Server]:
    with started(program, "serve", f"m={model}", "--http-port=0") as (pid, lines):
        ports: dict[str, int] = {}
        while len(ports) < len(PATHS):
            if address := re.search(r"Listening on (\w+)://127\.0\.0\.1:(\d+)", next(lines)):
                ports[address[1]] = int(address[2])
        yield Server(pid, ports)


@contextmanager
def echo_server(protocol: str) -> Iterator[Server]:
    with started(TOOLS / f"{protocol}_tool", "echo") as (pid, lines):
        yield Server(pid, {protocol: int(next(lines))})


def predict_request(name: str, values: NDArray[Any]) -> bytes:
    """A PredictRequest for model m, with float32 values in float_val."""

    def varint(number: int) -> bytes:
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number: int, content: bytes) -> bytes:
        return varint(number << 3 | 2) + varint(len(content)) + content

    shape = b"".join(field(2, b"\x08" + varint(size)) for size in values.shape)
    tensor = b"\x08\x01" + field(2, shape) + field(5, values.astype(np.float32).tobytes())
    return field(1, field(1, b"m")) + field(2, field(1, name.encode()) + field(2, tensor))


def onnx_model(text: str) -> Path:
    import onnx

    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]> ' + text), TOOLS / "model.onnx")
    return TOOLS / "model.onnx"


def overhead(args: argparse.Namespace) -> None:
    model = onnx_model("twice (float[n, 3] x) => (float[n, 3] y) { y = Add(x, x) }")
    payloads = {"http": b'{"instances": [[1.0, 2.0, 5.0]]}', "grpc": predict_request("x", np.array([[1, 2, 5]]))}
    print_row("Protocol", "Clients", "inferry (µs of CPU)", "Echo (µs of CPU)", "Ratio", "inferry (requests/s)")
    print_row("---", *["---:"] * 5)
    cores = os.sched_getaffinity(0)
    for protocol, payload in payloads.items():
        with inferry_server(args.inferry, model) as ours, echo_server(protocol) as echo:
            # Servers that share a core with the load generator measure its effect on their caches.
            ours.keep_to(min(cores))
            echo.keep_to(min(cores))
            os.sched_setaffinity(0, {max(cores)})
            for clients in args.clients:
                rounds = [
                    [server.load(protocol, payload, clients, args.seconds) for server in (ours, echo)]
                    for _ in range(args.rounds)
                ]
                our_us, echo_us = (statistics.median(turns[side]["cpu_us"] for turns in rounds) for side in (0, 1))
                rate = statistics.median(turns[0]["rate"] for turns in rounds)
                print_row(
                    protocol, clients, f"{our_us:.1f}", f"{echo_us:.1f}", f"{our_us / echo_us:.2f}x", f"{rate:.0f}"
                )
        os.sched_setaffinity(0, cores)


def parse_json(args: argparse.Namespace) -> None:
    model = onnx_model(
        "mean (float[n, 224, 224, 3] x) => (float[n, 1, 1, 1] y) { y = ReduceMean <axes = [1, 2, 3]> (x) }"
    )
    pixels = np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3))
    pictures = {"0 to 255": pixels, "0 to 1": pixels / 255, "Normalised": (pixels / 255 - 0.45) / 0.225}
    print_row("Values", "Body (MB)", "Parsing (ms)", "Whole request (ms)")
    print_row("---", *["---:"] * 3)
    for name, values in pictures.items():
        body = json.dumps({"instances": values.tolist()}).encode()
        with inferry_server(args.inferry, model) as server:
            tally = server.load("http", body, 1, args.seconds)
            parse_ms = 1000 * server.metric("inferry_parse_seconds_sum") / server.metric("inferry_parse_seconds_count")
        print_row(name, f"{len(body) / 1e6:.1f}", f"{parse_ms:.2f}", f"{tally['median_ms']:.2f}")


def token_ids(rows: int) -> NDArray[Any]:
    return np.random.default_rng(0).integers(1, 1000, (rows, 64)).astype(np.float32)


def signature_of(args: argparse.Namespace) -> Any:
    described = subprocess.run([args.inferry, "inspect", args.model, "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(described.stdout)["signatures"][0]


def tensorflow_rates(signature: Any, args: argparse.Namespace) -> list[float]:
    """For each number of clients."""
    import tensorflow as tf

    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        tf.compat.v1.saved_model.load(session, ["serve"], str(args.model))
    run = session.make_callable([port["tensor"] for port in signature["outputs"]], [signature["inputs"][0]["tensor"]])
    row = token_ids(1)
    run(row)

    def client(end: float) -> int:
        count = 0
        while time.perf_counter() < end:
            run(row)
            count += 1
        return count

    def rate(clients: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            return sum(pool.map(client, [start + args.seconds] * clients)) / (time.perf_counter() - start)

    return [statistics.median(rate(clients) for _ in range(args.rounds)) for clients in args.clients]


def throughput(args: argparse.Namespace) -> None:
    signature = signature_of(args)
    payload = predict_request(signature["inputs"][0]["name"], token_ids(1))
    theirs = in_own_process(tensorflow_rates, signature, args)
    print_row("Clients", "inferry (requests/s)", "TensorFlow (calls/s)", "Ratio", "inferry's median / p99 (ms)")
    print_row(*["---:"] * 5)
    with inferry_server(args.inferry, args.model) as server:
        for clients, their_rate in zip(args.clients, theirs, strict=True):
            rounds = [server.load("grpc", payload, clients, args.seconds) for _ in range(args.rounds)]
            rate, median, p99 = (
                statistics.median(turn[key] for turn in rounds) for key in ("rate", "median_ms", "p99_ms")
            )
            print_row(
                clients, f"{rate:.0f}", f"{their_rate:.0f}", f"{rate / their_rate:.1f}x", f"{median:.2f} / {p99:.2f}"
            )


def overload(args: argparse.Namespace) -> None:
    payload = predict_request(signature_of(args)["inputs"][0]["name"], token_ids(120))
    print_row("Offered (requests/s)", "Answered (requests/s)", "Refused", "Peak memory (MB)")
    print_row(*["---:"] * 4)
    with inferry_server(args.inferry, args.model) as server:
        capacity = server.load("grpc", payload, 4, args.seconds)["rate"]
        print_row(f"{capacity:.0f}", f"{capacity:.0f}", 0, f"{server.peak_mb():.0f}")
        tally = server.load("grpc", payload, 32, 5 * args.seconds, 10 * capacity)
        print_row(f"{10 * capacity:.0f}", f"{tally['rate']:.0f}", tally["refused"], f"{server.peak_mb():.0f}")


def main() -> None:
    parts = {"overhead": overhead, "json": parse_json, "throughput": throughput, "overload": overload}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each turn")
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    args = parser.parse_args()
    if args.model is None and {"throughput", "overload"} & set(args.parts):
        parser.error("those parts need --model")
    build_tools()
    for part in args.parts:
        parts[part](args)
        print()


if __name__ == "__main__":
    main()
