"""Keeps one server under mixed traffic for SOAK_MINUTES. No good request may fail, and nothing may pile up.

Too slow for the ordinary tests: scripts/checks/soak.sh runs it.
"""

import collections
import itertools
import os
import shutil
import signal
import socket
import statistics
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import mms_models
import models
import numpy as np
from harness import ENDLESS, begin, eventually, factor_of, follow_log, in_flight, predict, states, weighted
from mms_servers import form
from rpc import connected, refused
from servers import DIGITS, serving

SECONDS = 60 * float(os.environ.get("SOAK_MINUTES", "20"))
SEVEN = (DIGITS / "seven.png").read_bytes()


class Clients:
    """Each public method is one turn of one kind of client."""

    def __init__(self, server, rpc, base):
        self._server, self._rpc, self._base = server, rpc, base
        self._versions = itertools.count(1)

    def rest(self):
        assert factor_of(self._server, "m") is not None
        tensor = {"name": "x", "datatype": "FP32", "shape": [1, 3], "data": [1, 2, 3]}
        reply = self._server.post("/v2/models/scaled/infer", {"inputs": [tensor]})
        assert reply.json["outputs"][0]["data"] == [3, 5, 7]
        assert self._server.post("/predictions/digits", SEVEN).json["digit"][0]["label"] == "seven"

    def grpc(self):
        assert self._rpc.predict("m", {"x": np.ones((2, 3), "float32")})["y"].shape == (2, 3)
        assert self._rpc.predict("scaled", {"x": np.float32([[1, 2, 3]])})["y"].tolist() == [[3, 5, 7]]
        tensor = {"name": "x", "datatype": "FP32", "shape": [1, 3], "contents": {"fp32_contents": [1, 2, 3]}}
        assert self._rpc.call("ModelInfer", model_name="scaled", inputs=[tensor]).outputs[0].shape == [1, 3]

    def watching(self):
        for path in ("/metrics", "/openapi.json", "/v1/models/m/metadata", "/v2/health/ready"):
            assert self._server.get(path).status == 200, path
        time.sleep(0.5)

    def bad(self):
        for body in (b"{", {"instances": [[1, 2]]}, {"instances": [[1e9, 0, 0]]}):
            assert predict(self._server, "m", body).status == 400
        assert self._server.post("/predictions/digits", SEVEN[:60]).status == 400
        with refused("INVALID_ARGUMENT"):
            self._rpc.stub("Predict")(b"\xff\xff", timeout=30)
        with refused("NOT_FOUND"):
            self._rpc.predict(f"absent {time.monotonic()}", {})

    def vanishing(self):
        with begin(self._server, "counter", ENDLESS):
            pass
        with self._server.connect() as connection:
            connection.sendall(b"POST /v1/models/m:predict HTTP/1.1\r\nContent-Length: 100000\r\n\r\n[")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.create_connection(("127.0.0.1", self._server.grpc_port)).close()
        with connected(self._server) as rpc, suppress(grpc.RpcError):
            rpc.predict("counter", {"turns": np.int64(2**60)}, timeout=0.02)
        eventually(lambda: in_flight(self._server, "counter") == 0)
        time.sleep(0.5)

    def reloads(self):
        version = next(self._versions)
        folder = weighted(self._base.parent / "staged", version, megabytes=2)
        if is_corrupt := version % 3 == 0:
            (folder / "model.onnx").write_text("?")
        folder.rename(self._base / str(version))
        eventually(lambda: states(self._server, "m").get(version) == ("END" if is_corrupt else "AVAILABLE"))
        for other in self._base.iterdir():
            if (other.name == str(version)) == is_corrupt:
                shutil.rmtree(other)
        time.sleep(0.5)

    def killed_workers(self):
        for _ in range(20):
            reply = self._server.post("/predictions/mirror", *form(do="pid"))
            assert reply.status == 200, reply.body
            time.sleep(0.1)
        replaced = self._server.log.count("Replacing a worker")
        os.kill(reply.json, signal.SIGKILL)
        eventually(lambda: self._server.log.count("Replacing a worker") > replaced)


def holdings(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"kB": int(status["VmRSS"].split()[0]), "threads": int(status["Threads"]), "descriptors": descriptors}


def test_soak(inferry, tmp_path, monkeypatch):
    monkeypatch.setenv("INFERRY_PYTHON", sys.executable)
    base = weighted(tmp_path / "m/0", 0, megabytes=2).parent
    mms_models.dot_mar(tmp_path, "mirror", {}, "mirror")
    paths = [base, DIGITS, models.scaled(tmp_path / "scaled.onnx"), models.counter(tmp_path / "counter.onnx")]
    arguments = [*paths, tmp_path / "mirror.mar", "--allow-python", "--poll-interval", 0.1]
    kinds = [name for name in vars(Clients) if not name.startswith("_")]
    turns, samples = collections.Counter(), []
    with serving(inferry, *arguments) as server, connected(server) as rpc, ThreadPoolExecutor(len(kinds)) as pool:
        follow_log(server)
        clients = Clients(server, rpc, base)
        end = time.monotonic() + SECONDS

        def keep_on(kind):
            while time.monotonic() < end:
                getattr(clients, kind)()
                turns[kind] += 1
                time.sleep(0.05)

        runs = [pool.submit(keep_on, kind) for kind in kinds]
        while not any(run.done() for run in runs):
            samples.append(holdings(server.process.pid))
            time.sleep(0.25)
        end = 0
        for run in runs:
            run.result()

    print(dict(turns))
    # The first quarter fills the caches.
    quarter = len(samples) // 4
    for name, slack in {"kB": samples[quarter]["kB"] / 10, "threads": 2, "descriptors": 4}.items():
        early, late = (
            statistics.median(s[name] for s in part) for part in (samples[quarter:][:quarter], samples[-quarter:])
        )
        print(f"{name}: {early} to {late}")
        assert late <= early + slack, name
