"""gRPC itself: health, reflection, deadlines, limits and stopping."""

import contextlib
import random
import socket
import time

import grpc
import models
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from rpc import SERVICES, connected, open_channel, refused
from servers import serving, wait_until

PREDICT = "/tensorflow.serving.PredictionService/Predict"
ENDLESS = {"turns": np.int64(2**60)}
ROW = {"x": np.float32([[0, 1, 2]])}
Health = health_pb2.HealthCheckResponse


def check_health(channel, service=""):
    return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service), timeout=30).status


def test_health_and_reflection(rpc):
    for service in ("", "PredictionService", *SERVICES):
        assert check_health(rpc.channel, service) == Health.SERVING
    with refused("NOT_FOUND"):
        check_health(rpc.channel, "other")
    assert set(ProtoReflectionDescriptorDatabase(rpc.channel).get_services()) > set(SERVICES)
    with refused("UNIMPLEMENTED", "/a.B/C"):
        rpc.channel.unary_unary("/a.B/C")(b"", timeout=30)
    with refused("INVALID_ARGUMENT", "no request"):
        rpc.channel.stream_unary(PREDICT)(iter([]), timeout=30)


def test_request_ids(rpc):
    request = rpc.predict_request("scaled", ROW)
    _, call = rpc.stub("Predict").with_call(request, metadata=[("x-request-id", "mine")], timeout=30)
    assert dict(call.trailing_metadata()) == {"x-request-id": "mine"}
    with refused("NOT_FOUND") as caught:
        rpc.predict("absent", ROW)
    assert dict(caught.value.trailing_metadata())["x-request-id"]


def test_calls_that_arrive_together_each_get_their_own_outcome(rpc):
    predict = rpc.stub("Predict")
    requests = [rpc.predict_request("scaled", {"x": np.full((1, 3 - (i % 5 == 0)), i, "float32")}) for i in range(600)]
    calls = [
        predict.future(request, timeout=30, compression=grpc.Compression.Gzip if i % 11 == 0 else None)
        for i, request in enumerate(requests)
    ]
    cancelled = {i for i in range(3, 600, 7) if calls[i].cancel()}
    for i in set(range(600)) - cancelled:
        if i % 5 == 0:
            assert calls[i].code().name == "INVALID_ARGUMENT"
        else:
            assert list(calls[i].result().outputs["y"].float_val) == [2 * i + 1] * 3


def test_mangled_messages_always_get_an_answer(rpc):
    padded = {"name": "x", "datatype": "BYTES", "shape": [1], "contents": {"bytes_contents": ["YWFh" * 9000]}}
    samples = {
        "Predict": rpc.predict_request("pair", {"a": np.float32([[1, 2]]), "b": np.float32([[3, 5]])}),
        "ModelInfer": rpc.request("ModelInfer", model_name="string", inputs=[padded]),
        "GetModelStatus": rpc.request("GetModelStatus", model_spec={"name": "pair", "version": 1}),
    }
    chance = random.Random(0)
    codes = set()
    for method, sample in list(samples.items()) * 200:
        message = bytearray(sample.SerializeToString())
        for _ in range(chance.randint(1, 2)):
            message[chance.randrange(min(len(message), 70))] = chance.randrange(256)
        codes.add(rpc.stub(method).future(bytes(message), timeout=30).code().name)
    assert {"INVALID_ARGUMENT", "NOT_FOUND"} <= codes <= {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION"}


def test_deadlines_and_cancelling_stop_a_running_loop(inferry, tmp_path):
    with serving(inferry, models.counter(tmp_path / "counter.onnx")) as server, connected(server) as rpc:
        with refused("DEADLINE_EXCEEDED"):
            rpc.predict("counter", ENDLESS, timeout=0.2)
        wait_until(lambda: server.in_flight() == 0)
        call = rpc.stub("Predict").future(rpc.predict_request("counter", ENDLESS))
        wait_until(lambda: server.in_flight() == 1)
        call.cancel()
        wait_until(lambda: server.in_flight() == 0)
        assert rpc.predict("counter", {"turns": np.int64(5)}) == {"total": 10}


def test_limits_on_a_message(inferry, tmp_path):
    model = models.identity(tmp_path / "m.onnx")
    with serving(inferry, model, "--max-body-mb", 1) as server, connected(server) as rpc:
        large = {"x": np.zeros(2**19, np.float32)}
        with refused("RESOURCE_EXHAUSTED"):
            rpc.predict("m", large, raw=True)
        with refused("INVALID_ARGUMENT", "inflates to more than"):
            rpc.predict("m", large, raw=True, compression=grpc.Compression.Gzip)
        with refused("INVALID_ARGUMENT", "too many fields"):
            rpc.stub("Predict")(b"\x1a\x00" * 100_000, timeout=30)
        assert rpc.predict("m", ROW)["y"].tolist() == [[0, 1, 2]]


def test_slow_clients_are_dropped_and_extra_ones_refused(inferry, tmp_path):
    def is_served():
        with open_channel(server, ("grpc.use_local_subchannel_pool", 1)) as channel, contextlib.suppress(grpc.RpcError):
            return check_health(channel) == Health.SERVING
        return False

    def late_request():
        time.sleep(3)
        yield b""

    with serving(inferry, models.scaled(tmp_path / "m.onnx"), "--max-connections", 1, "--client-timeout", 1) as server:
        with socket.create_connection(("127.0.0.1", server.grpc_port), timeout=30) as silent:
            assert not is_served()
            while silent.recv(1000):
                pass
        with open_channel(server) as channel:
            with refused("CANCELLED"):
                channel.stream_unary(PREDICT)(late_request(), timeout=30, wait_for_ready=True)
            assert not is_served()
            wait_until(is_served)


def test_stopping_waits_for_the_calls_whose_clients_have_gone(inferry, tmp_path):
    for _ in range(3):
        with serving(inferry, models.counter(tmp_path / "counter.onnx")) as server, connected(server) as rpc:
            calls = [rpc.stub("Predict").future(rpc.predict_request("counter", ENDLESS)) for _ in range(200)]
            wait_until(lambda: server.in_flight() == 200)
            assert all(call.cancel() for call in calls)


@pytest.mark.parametrize("delay", [0, 0.3])
def test_stopping_fails_health_and_answers_the_calls_that_have_begun(inferry, tmp_path, delay):
    model = models.counter(tmp_path / "counter.onnx")
    with serving(inferry, model, "--run-timeout", 1.5, "--drain-delay", delay) as server, connected(server) as rpc:
        watch = health_pb2_grpc.HealthStub(rpc.channel).Watch(health_pb2.HealthCheckRequest(), timeout=30)
        assert next(watch).status == Health.SERVING
        call = rpc.stub("Predict").future(rpc.predict_request("counter", ENDLESS))
        wait_until(lambda: server.in_flight() == 1)
        server.process.terminate()
        assert next(watch).status == Health.NOT_SERVING
        assert call.code().name == "DEADLINE_EXCEEDED"
        assert server.process.wait(5) == 0
