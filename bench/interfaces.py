"""Times one model of about 2 ms through every interface, on one thread, with a small and a large input.

Java and Spark need the jars of scripts/jar.sh. $SPARK_PYTHON may name another Python that has PySpark.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import call_cost
import compare_serving
import numpy as np
import onnx
from onnx import numpy_helper
from results import TOLERANCE, Row
from runtimes import BUILD, PROGRAM
from turns import race
from workloads import made_up_case, saved

FOLDER = BUILD / "bench/interfaces"
MODEL = FOLDER / "model.onnx"
WIDTHS = (16, 150_528)
FILL = 0.5


def write_model() -> float:
    """Its work hardly hangs on the input's size, and batching saves none of it. Returns its answer."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 11]>
        steady (float[n, width] x) => (float[n, 1] y) {
            mean = ReduceMean <axes = [1]> (x)
            each = Unsqueeze <axes = [2]> (mean)
            a = Mul(each, rows)
            b = MatMul(a, w)
            c = MatMul(b, w)
            d = MatMul(c, w)
            e = MatMul(d, w)
            peak = ReduceMax <axes = [1, 2]> (e)
            y = Squeeze <axes = [2]> (peak)
        }
    """)
    random = np.random.default_rng(0)
    rows, w = random.standard_normal((348, 512), np.float32), random.standard_normal((512, 512), np.float32) / 22
    model.graph.initializer.extend([numpy_helper.from_array(rows, "rows"), numpy_helper.from_array(w, "w")])
    FOLDER.mkdir(parents=True, exist_ok=True)
    onnx.save(model, MODEL)
    (FOLDER / "inferry.yaml").write_text("serving: {threads: 1}\n")
    return float((FILL * rows @ w @ w @ w @ w).max())


@dataclass
class Caller:
    """Each method gives the milliseconds of one call."""

    width: int
    answer: float
    seconds: float
    server: compare_serving.Server

    def check(self, found: object) -> None:
        if not np.allclose(np.asarray(found), self.answer, TOLERANCE):
            raise ValueError(f"an interface answers {found}, not {self.answer}")

    def input(self) -> np.typing.NDArray[np.float32]:
        return np.full((1, self.width), FILL, np.float32)

    def command(self, *words: str) -> bytes:
        return subprocess.check_output(
            [PROGRAM, words[0], MODEL, f"--input=x={FOLDER}/x.npy", "--threads=1", *words[1:]]
        )

    def cpp(self) -> float:
        np.save(FOLDER / "x.npy", self.input())
        return float(json.loads(self.command("bench", f"--seconds={self.seconds}", "--json"))["median_ms"])

    def command_line(self) -> float:
        start = time.perf_counter()
        self.command("run", f"--save={FOLDER}/y.npz")
        taken = 1000 * (time.perf_counter() - start)
        self.check(np.load(FOLDER / "y.npz")["y"])
        return taken

    def python(self) -> float:
        work = replace(made_up_case(str(MODEL), 1), feeds=saved("steady", [{"x": self.input()}]))
        (outcome,) = race({"inferry": ("inferry", work)}, 1, 1, self.seconds).values()
        self.check(outcome.outputs["y"])
        return outcome.ms

    def java(self) -> float:
        return call_cost.from_java(MODEL, self.width, 1, self.answer)[0] / 1000

    def rest(self) -> float:
        body = json.dumps({"instances": self.input().tolist()}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.server.ports['http']}{compare_serving.PATHS['http']}", body) as reply:
            self.check(json.load(reply)["predictions"])
        return self.server.load("http", body, 1, self.seconds)["median_ms"]

    def grpc(self) -> float:
        return self.server.load("grpc", compare_serving.predict_request("x", self.input()), 1, self.seconds)[
            "median_ms"
        ]

    def spark(self) -> float:
        words = [Path(__file__).with_name("spark_row.py"), MODEL, self.width, FILL]
        printed = subprocess.check_output([os.environ.get("SPARK_PYTHON", sys.executable), *map(str, words)])
        milliseconds, found = map(float, printed.split())
        self.check(found)
        return milliseconds


def rows(rounds: int, seconds: float) -> Iterator[Row]:
    answer = write_model()
    compare_serving.build_tools()
    # The last two take rounds of their own, since they are slow to start.
    ways: dict[str, tuple[Callable[[Caller], float], int]] = {
        "C++": (Caller.cpp, rounds),
        "Python": (Caller.python, rounds),
        "gRPC": (Caller.grpc, rounds),
        "REST, as JSON": (Caller.rest, rounds),
        "Command line, a process for each call": (Caller.command_line, 5 * rounds),
        "Java": (Caller.java, 2),
        "Spark, for each row": (Caller.spark, 1),
    }
    yield ["Interface", *(heading for width in WIDTHS for heading in (f"{width:,} floats (ms)", "Over C++"))]
    with ExitStack() as stack:
        server = stack.enter_context(compare_serving.inferry_server(PROGRAM, FOLDER))
        callers = [Caller(width, answer, seconds, server) for width in WIDTHS]
        for name, (way, count) in ways.items():
            row: Row = [name]
            for caller in callers:
                turns = [(caller.cpp(), way(caller)) for _ in range(count)]
                # A neighbour's burst on the host only ever adds, and is larger than what is measured here.
                plain, taken = (min(column) for column in zip(*turns, strict=True))
                row += [f"{taken:.2f}", "" if name == "C++" else f"{taken / plain - 1:+.0%}"]
            yield row
