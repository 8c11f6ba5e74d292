"""Merging, fairness, deadlines and cancellation."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import models
import numpy as np
import pytest
from harness import (
    ENDLESS,
    begin,
    configure,
    eventually,
    factor_of,
    in_flight,
    metric,
    one_op,
    predict,
    running_total,
)
from onnx import TensorProto, helper
from servers import DIGITS, serving

CORES = len(os.sched_getaffinity(0))


def merged(server, name):
    return metric(server, "inferry_merged_requests_total", model_name=name)


def all_at_once(server, name, bodies):
    with ThreadPoolExecutor(len(bodies)) as pool:
        return list(pool.map(lambda body: predict(server, name, body), bodies))


def recurrent(path):
    """A bidirectional LSTM over embedded ids, times the scalar `gain`."""
    chance = np.random.default_rng(0)
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["embedded"]),
        helper.make_node("Transpose", ["embedded"], ["steps"], perm=[1, 0, 2]),
        helper.make_node("LSTM", ["steps", "w", "r"], ["", "last"], hidden_size=64, direction="bidirectional"),
        helper.make_node("Transpose", ["last"], ["by_row"], perm=[1, 0, 2]),
        helper.make_node("Mul", ["by_row", "gain"], ["y"]),
    ]
    shapes = {"table": (100, 64), "w": (2, 256, 64), "r": (2, 256, 64)}
    weights = {name: chance.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    inputs = [models.port("ids", "int64", ["batch", "time"]), models.port("gain", "float32", [])]
    return models.save(path, nodes, inputs, [models.port("y", "float32", ["batch", 2, 64])], **weights)


def dynamically_quantised(path):
    nodes = [
        helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        helper.make_node("Cast", ["q"], ["y"], to=TensorProto.FLOAT),
    ]
    return models.save(path, nodes, *[[models.port(name, "float32", ["batch", 3])] for name in "xy"])


def test_32_clients_each_get_the_answer_they_get_alone(inferry, tmp_path):
    """They differ in rows, length and gain. Every fifth has an id outside the table, and some hang up."""
    chance = np.random.default_rng(1)
    bodies = []
    for number in range(32):
        ids = chance.integers(0, 100, (1 + number % 3, 200 if number % 4 else 150))
        ids[-1, -1] = 100 if number % 5 == 0 else 0
        bodies.append({"inputs": {"ids": ids.tolist(), "gain": 2 if number % 7 == 0 else 1}})

    with serving(inferry, recurrent(tmp_path / "m.onnx")) as server:
        alone = [predict(server, "m", body) for body in bodies]
        assert [reply.status for reply in alone] == [400 if number % 5 == 0 else 200 for number in range(32)]
        assert merged(server, "m") == 0

        def client(number):
            for _ in range(4):
                with begin(server, "m", bodies[number - 1]):
                    pass
                reply = predict(server, "m", bodies[number])
                assert reply.status == alone[number].status
                if reply.status == 200:
                    np.testing.assert_allclose(reply.json["outputs"], alone[number].json["outputs"], atol=1e-5)
                else:
                    assert reply.json == alone[number].json

        with ThreadPoolExecutor(32) as pool:
            eventually(lambda: list(pool.map(client, range(32))) and merged(server, "m") > 0)
        eventually(lambda: in_flight(server, "m") == 0)


def test_a_batch_waits_until_it_is_full_and_a_larger_request_runs_alone(inferry, tmp_path):
    models.identity(tmp_path / "m/model.onnx", "string", ["batch", 2])
    with serving(inferry, configure(tmp_path / "m", max_batch=4, batch_delay_ms=20_000)) as server:
        rows = [[[f"{number}", "long enough to be on the heap"]] for number in range(8)]
        replies = all_at_once(server, "m", [{"instances": row} for row in rows])
        assert [reply.json["predictions"] for reply in replies] == rows
        assert predict(server, "m", {"instances": rows[0] * 9}).json["predictions"] == rows[0] * 9
        assert merged(server, "m") == 8
        assert metric(server, ":tensorflow:serving:batching_session:wrapped_run_count") == 3


def test_pictures_are_merged(inferry, tmp_path):
    (tmp_path / "model.onnx").symlink_to(DIGITS / "model.onnx")
    settings = "serving: {max_batch: 3, batch_delay_ms: 20000}\n"
    (tmp_path / "inferry.yaml").write_text((DIGITS / "inferry.yaml").read_text() + settings)
    picture = (DIGITS / "seven.png").read_bytes()
    with serving(inferry, f"m={tmp_path}") as server, ThreadPoolExecutor(4) as pool:
        assert server.post("/predictions/m", picture[:40]).status == 400
        replies = list(pool.map(lambda body: server.post("/predictions/m", body), [picture] * 3))
        assert [next(iter(reply.json.values()))[0]["label"] for reply in replies] == ["seven"] * 3
        assert merged(server, "m") == 3


@pytest.mark.parametrize(
    ("make", "merges"),
    [
        (lambda path: one_op(path, "Softmax", axis=1), True),
        (lambda path: one_op(path, "Softmax", axis=0), False),
        (lambda path: one_op(path, "Relu", batch=1), False),
        (dynamically_quantised, False),
    ],
    ids=["within rows", "across rows", "fixed batch", "dynamically quantised"],
)
def test_only_models_that_keep_rows_apart_are_merged(inferry, tmp_path, make, merges):
    model = make(tmp_path / "model.onnx")
    bodies = [{"instances": [[number, -1, 2.5 * number]]} for number in range(8)]
    with serving(inferry, f"m={model}", "--max-batch", 1) as server:
        alone = [predict(server, "m", body).json["predictions"] for body in bodies]
    with serving(inferry, f"m={configure(tmp_path, max_batch=8, batch_delay_ms=20_000)}") as server:
        together = [reply.json["predictions"] for reply in all_at_once(server, "m", bodies)]
        np.testing.assert_allclose(together, alone, rtol=1e-6)
        assert merged(server, "m") == (8 if merges else 0)


def test_a_stateful_model_takes_one_request_at_a_time(inferry, tmp_path):
    running_total(tmp_path / "m/model.h5")
    with serving(inferry, configure(tmp_path / "m", max_batch=8, batch_delay_ms=20_000)) as server:
        replies = all_at_once(server, "m", [{"instances": [[[0]]]}] * 16)
        assert sorted(reply.json["predictions"][0][0] for reply in replies) == list(range(1, 17))
        assert merged(server, "m") == 0


def test_a_saturated_model_holds_up_neither_health_nor_another_model(inferry, tmp_path):
    models.counter(tmp_path / "slow/model.onnx")
    with serving(inferry, configure(tmp_path / "slow", queue=4), models.scaled(tmp_path / "fast.onnx")) as server:

        def ended(status):
            return metric(server, ":tensorflow:serving:request_count", status=status)

        with ExitStack() as stack:
            sent = 0
            while not ended("UNAVAILABLE"):
                stack.enter_context(begin(server, "slow", ENDLESS))
                sent += 1
                eventually(lambda sent=sent: in_flight(server, "slow") + ended("UNAVAILABLE") == sent)
            eventually(lambda: 4 + 2 <= in_flight(server, "slow") <= 4 + max(CORES, 2))
            # The slow requests never end, so any answer shows that these do not wait for them.
            assert server.get("/v2/health/ready").status == 200
            assert factor_of(server, "fast") == 2
        # Hanging up stops the loops that are running, and drops the requests that wait.
        eventually(lambda: in_flight(server, "slow") == 0)
        assert ended("CANCELLED") + ended("UNAVAILABLE") == sent
        assert predict(server, "slow", {"inputs": 5}).json == {"outputs": 10}


def test_a_long_run_of_a_model_that_has_been_quick_leaves_the_network_thread(inferry, tmp_path):
    with serving(inferry, models.counter(tmp_path / "m.onnx")) as server:
        for turns in [1] * 200 + [100_000]:
            assert predict(server, "m", {"inputs": turns}).json == {"outputs": turns * (turns - 1) // 2}
    with serving(inferry, tmp_path / "m.onnx") as server:
        for _ in range(200):
            predict(server, "m", {"inputs": 1})
        with begin(server, "m", ENDLESS):
            time.sleep(0.05)
            assert [server.get("/v2/health/live").status for _ in range(2 * CORES)] == [200] * 2 * CORES


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{thraeds: 1}", "Did you mean 'threads'?"),
        ("{queue: 0}", "line 1: 'queue' needs a whole number from 1"),
        ("{batch_delay_ms: -1}", "from 0 to 60000"),
        ("{device: abacus}", "abacus"),
    ],
)
def test_wrong_settings(inferry, tmp_path, settings, message):
    (tmp_path / "inferry.yaml").write_text(f"serving: {settings}")
    assert message in inferry.fails("serve", models.scaled(tmp_path / "m.onnx"), "--http-port", 0)


def test_signatures_beside_the_versions(inferry, tmp_path):
    models.scaled(tmp_path / "m/1/model.onnx")
    (tmp_path / "m/inferry.yaml").write_text(
        "serving: {device: reference, threads: 1}\nsignatures: {double: {inputs: {a: x}, outputs: {b: product}}}"
    )
    with serving(inferry, tmp_path / "m") as server:
        reply = predict(server, "m", {"signature_name": "double", "inputs": {"a": [[1, 2, 3]]}})
        assert reply.json == {"outputs": [[2, 4, 6]]}
