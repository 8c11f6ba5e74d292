"""Requests, and what a server holds. An option has its default unless that would make the test slow."""

import gzip
import json
import select
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import grpc
import mms_models
import models
import numpy as np
import pytest
from mms_servers import form, ours_1
from rpc import connected, refused
from servers import DIGITS, EXAMPLES_MODEL, read_reply, serving, wait_until

PREDICT = "/v1/models/m:predict"
ENDLESS = {"turns": np.int64(2**60)}


@pytest.fixture(scope="module")
def served(inferry, tmp_path_factory):
    model = models.identity(tmp_path_factory.mktemp("served") / "m.onnx", "int64")
    with serving(inferry, model, DIGITS, f"examples={EXAMPLES_MODEL}") as server:
        yield server
        assert server.post(PREDICT, {"inputs": [1]}).json == {"outputs": [1]}


def head(size, path=PREDICT):
    return f"POST {path} HTTP/1.1\r\nContent-Length: {size}\r\n\r\n".encode()


GZIP = {"Content-Encoding": "gzip"}
REPEATED_CONTEXT = {"signature_name": "regress", "context": {"s": "a" * 2**20}, "examples": [{}] * 2000}
KSERVE_INPUT = {"name": "x", "datatype": "INT64", "shape": [1], "data": [1]}
REQUESTS = {
    "body": lambda: (PREDICT, b"", {"Content-Length": 2**26 + 1}, 413, f"{2**26} bytes"),
    "inflated": lambda: (PREDICT, gzip.compress(bytes(2**20)) * 2000, GZIP, 400, f"{2**26} bytes"),
    "tensors": lambda: ("/v1/models/examples:regress", REPEATED_CONTEXT, {}, 429, f"{2**28} bytes"),
    "header": lambda: (PREDICT, b"", {"Cookie": "a" * 2**15}, 431, "32768 bytes"),
    "form": lambda: ("/predictions/digits", *form(**{f"a{n}": "" for n in range(257)}), 400, "256 parts"),
    "lists": lambda: (PREDICT, '{"inputs": ' + "[" * 12 + "]" * 12 + "}", {}, 400, "more than 11 deep"),
    "inputs": lambda: ("/v2/models/m/infer", {"inputs": [KSERVE_INPUT] * 65537}, {}, 400, "more than 65536 inputs"),
    "items": lambda: ("/v1/models/digits:predict", {"instances": [{"b64": ""}] * 4097}, {}, 400, "4096 items"),
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_rest(served, kind):
    *request, status, words = REQUESTS[kind]()
    reply = served.post(*request)
    assert (reply.status, words in reply.body.decode()) == (status, True), reply.body[:300]


def test_grpc(served):
    with connected(served) as rpc:
        with refused("RESOURCE_EXHAUSTED", str(2**26)):
            rpc.stub("Predict")(bytes(2**26 + 1), timeout=30)
        with refused("INVALID_ARGUMENT", f"{2**26} bytes"):
            rpc.stub("Predict")(bytes(2**26 + 1), timeout=30, compression=grpc.Compression.Gzip)
        with refused("RESOURCE_EXHAUSTED", f"{2**26} bytes"):
            rpc.stub("Predict")(filled_in(rpc, "m", "x", 2**23 + 2), timeout=30)
        with refused("RESOURCE_EXHAUSTED", f"{2**18} bytes"):
            rpc.call("GetModelStatus", model_spec={"name": "a" * 2**18})
        with refused("INVALID_ARGUMENT", "too many fields"):
            rpc.stub("Predict")(b"\x1a\x00" * 65537, timeout=30)


def filled_in(rpc, model, name, count):
    request = rpc.predict_request(model, {name: np.int64([1])})
    request.inputs[name].tensor_shape.dim[0].size = count
    return request


def test_requests_held_on_a_port(served):
    with served.connect() as first, served.connect() as second:
        for connection in (first, second):
            connection.sendall(head(41 << 20) + bytes(40 << 20))
        reply = read_reply(select.select([first, second], [], [], 30)[0][0])
        assert (reply.status, b"too many large requests" in reply.body) == (503, True)


def test_connections(inferry):
    with serving(inferry, DIGITS, "--max-connections", 100) as server, ExitStack() as stack:
        for _ in range(100):
            connection = stack.enter_context(server.connect())
            connection.sendall(b"GET /ping HTTP/1.1\r\n\r\n")
            assert read_reply(connection).status == 200
        reply = server.get("/ping")
        assert (reply.status, b"connections" in reply.body) == (503, True)


def test_times(inferry, tmp_path):
    times = ("--run-timeout", 0.2, "--client-timeout", 0.5)
    with serving(inferry, models.counter(tmp_path / "m.onnx"), *times) as server, server.connect() as silent:
        reply = server.post(PREDICT, {"inputs": 2**60})
        assert (reply.status, b"deadline" in reply.body) == (504, True), reply.body
        assert silent.recv(1) == b""


def first_failure(calls):
    """The others are cancelled."""
    ended = threading.Event()
    for call in calls:
        call.add_done_callback(lambda _: ended.set())
    assert ended.wait(30)
    first = next(call for call in calls if call.done())
    for call in calls:
        call.cancel()
    return first.code().name, first.details()


@pytest.mark.parametrize(("small", "large"), [(300, 0), (40, 3)])
def test_the_queue_by_number_and_by_bytes(inferry, tmp_path, small, large):
    with serving(inferry, models.counter(tmp_path / "m.onnx")) as server, connected(server) as rpc:
        call = rpc.stub("Predict").future
        calls = [call(rpc.predict_request("m", ENDLESS)) for _ in range(small)]
        wait_until(lambda: server.in_flight() >= min(small, 256))
        calls += [call(filled_in(rpc, "m", "turns", 2**23)) for _ in range(large)]
        assert first_failure(calls) == ("UNAVAILABLE", "the queue of model 'm' is full. Try again shortly.")


def test_calls_on_one_grpc_connection(inferry, tmp_path):
    with serving(inferry, models.counter(tmp_path / "m.onnx"), "--max-queue", 2000) as server, connected(server) as rpc:
        call, request = rpc.stub("Predict").future, rpc.predict_request("m", ENDLESS)
        calls = [call(request) for _ in range(1024)]
        wait_until(lambda: server.in_flight() == 1024)
        with refused("DEADLINE_EXCEEDED"):
            rpc.stub("ServerLive")(b"", timeout=0.2)
        for waiting in calls:
            waiting.cancel()
        assert rpc.call("ServerLive").live


def test_queries_workers_and_changes_to_the_models(inferry, tmp_path):
    slow = f"import os, time\nwhile not os.path.exists({json.dumps(str(tmp_path / 'go'))}):\n    time.sleep(0.05)\n"
    mms_models.dot_mar(
        tmp_path, "m", {"slow.py": slow + "def handle(data, context):\n    return data\n"}, "slow:handle"
    )
    with ours_1(inferry.path, tmp_path) as server, ThreadPoolExecutor(17) as pool:
        request = server.management.request
        assert request("POST", "/models?url=m.mar&initial_workers=0").status == 200
        assert b"more than 256 fields" in request("PUT", "/models/m?" + "a=1&" * 257).body
        assert b"too long" in request("POST", "/models", " " * 65537, {"Content-Type": "application/json"}).body
        assert b"at most 256 workers" in request("PUT", "/models/m?min_worker=257").body
        calls = [pool.submit(request, "PUT", "/models/m?min_worker=1&synchronous=true") for _ in range(17)]
        first = next(as_completed(calls)).result()
        (tmp_path / "go").touch()
        assert (first.status, b"too many changes" in first.body) == (503, True)
        assert [call.result().status for call in calls].count(200) == 16


def test_a_message_from_a_worker(inferry, tmp_path):
    announce = "os.write(3, struct.pack('=2Q', 1, 2**31))"
    handler = f"import os, struct\ndef handle(data, context):\n    return data and [str({announce})]\n"
    mms_models.dot_mar(tmp_path, "m", {"large.py": handler}, "large:handle")
    with ours_1(inferry.path, tmp_path, "--models", "m.mar") as server:
        assert server.inference.post("/predictions/m", b"a").status >= 500
        wait_until(lambda: "more than 2 GiB" in server.log)


def test_config_properties(inferry, tmp_path):
    (tmp_path / "config.properties").write_text("#" * (2**20 + 1))
    command = type(inferry)(inferry.path.with_name("multi-model-server"))
    done = command.call("--start", "--foreground", "--mms-config", tmp_path / "config.properties", timeout=30)
    assert (done.returncode, "larger than 1048576 bytes" in done.stderr) == (1, True), done.stderr
