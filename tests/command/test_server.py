"""HTTP itself, limits, load, starting and stopping."""

import gzip
import json
import random
import select
import signal
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import models
import pytest
from servers import DIGITS, read_reply, serving, wait_until

PREDICT = "/v1/models/scaled:predict"
BODY = b'{"inputs": [[0, 1, 2]]}'
ANSWER = {"outputs": [[1, 3, 5]]}
ENDLESS = json.dumps({"inputs": 2**60}).encode()


def head(*headers, path=PREDICT):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: test", *headers, "", ""]).encode()


def post(body, path=PREDICT):
    return head(f"Content-Length: {len(body)}", path=path) + body


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


@pytest.fixture
def scaled(tmp_path):
    return models.scaled(tmp_path / "scaled.onnx")


def test_one_connection_carries_good_and_bad_requests(server):
    with server.connect() as connection:
        for body, status in [(BODY, 200), (b"{", 400), (BODY, 200)]:
            connection.sendall(post(body))
            assert read_reply(connection).status == status


def test_pipelined_requests_and_head(server):
    with server.connect() as connection:
        connection.sendall(post(BODY) + b"HEAD /ping HTTP/1.1\r\n\r\nGET /v2/health/live?a=b HTTP/1.0\r\n\r\n")
        replies = read_to_end(connection).split(b"HTTP/1.1 200 OK")[1:]
    assert [reply.split(b"\r\n\r\n")[1] for reply in replies] == [b'{"outputs":[[1.0,3.0,5.0]]}', b"", b'{"live":true}']


def test_continue_then_chunks_a_byte_at_a_time(server):
    with server.connect() as connection:
        connection.sendall(head("Transfer-Encoding: chunked", "Expect: 100-continue"))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        for byte in b"5\r\n" + BODY[:5] + b"\r\n%x\r\n" % len(BODY[5:]) + BODY[5:] + b"\r\n0\r\n\r\n":
            connection.send(bytes([byte]))
        assert read_reply(connection).json == ANSWER


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (head("Content-Length: -1"), 400),
        (head("Content-Length: 1", "Content-Length: 2"), 400),
        (head("Transfer-Encoding: gzip"), 400),
        (head("Transfer-Encoding: chunked") + b"zz\r\n", 400),
        (head("Content-Length: 100") + b"cut short", 400),
        (head("Content-Length: 99999999999", "Expect: 100-continue"), 413),
        (head("Transfer-Encoding: chunked") + b"fffffffff\r\n", 413),
        (head("Cookie: " + "a" * 100_000), 431),
        (head(*["A: b"] * 50_000), 431),
        (head("Transfer-Encoding: chunked") + b"0\r\nA: " + b"b" * 70_000 + b"\r\n\r\n", 431),
        (head(path="/elsewhere"), 404),
    ],
    ids=range(12),
)
def test_bad_http(server, text, status):
    with server.connect() as connection:
        connection.sendall(text)
        connection.shutdown(socket.SHUT_WR)
        reply = read_reply(connection)
    assert reply.status == status
    assert reply.json["error"]
    assert server.post(PREDICT, BODY).json == ANSWER


def test_a_header_sent_line_by_line_is_limited_too(server):
    with server.connect() as connection:
        connection.sendall(b"GET /ping HTTP/1.1\r\n")
        for _ in range(40):
            connection.sendall(b"A: " + b"b" * 3000 + b"\r\n")
            time.sleep(0.002)
        connection.sendall(b"\r\n")
        assert read_reply(connection).status == 431


def test_mangled_json_always_gets_an_answer(server):
    row = {"name": "x", "shape": [1, 2], "datatype": "BYTES", "parameters": {"a": [1]}, "data": [["a", {"b64": "YQ"}]]}
    samples = {
        "/v2/models/string/infer": {"id": "a", "inputs": [row], "outputs": [{"name": "y", "parameters": {}}]},
        "/v1/models/pair:predict": {"instances": [{"a": [1, 2.5], "b": [3, 4]}] * 2, "signature_name": ""},
        "/v1/models/string:predict": {"z": {"a": [None]}, "inputs": {"q": [[]], "x": [{"b64": "YQ"}, "\n"]}},
    }
    chance = random.Random(0)
    with server.connect() as connection:
        for path, sample in list(samples.items()) * 1000:
            text = json.dumps(sample)
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(text))
                text = text[:at] + chance.choice([*'[]{}",:\\-1 ', "", "null"]) + text[at + chance.choice([0, 1, 7]) :]
            connection.sendall(post(text.encode(), path))
            assert read_reply(connection).status in (200, 400), text


def test_concurrent_clients_each_get_their_own_answer(server):
    picture = (DIGITS / "seven.png").read_bytes()

    def scores():
        return {entry["label"]: entry["score"] for entry in server.post("/predictions/digits", picture).json["digit"]}

    # A merged run rounds differently.
    alone = pytest.approx(scores(), rel=1e-5)

    def client(number):
        for rows in range(1, 9):
            reply = server.post(PREDICT, {"instances": [[number, rows, 0]] * rows})
            assert reply.json == {"predictions": [[2 * number + 1, 2 * rows + 1, 1]] * rows}
            assert server.post(PREDICT, {"instances": [[number]]}).status == 400
            assert scores() == alone
            with server.connect() as impatient:
                impatient.sendall(post(BODY))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(client, range(16)))


def test_compressed_bodies(server):
    for coding, body in [
        ("gzip", gzip.compress(BODY)),
        ("GZIP", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:] + b" " * 100_000)),
        ("deflate", zlib.compress(BODY)),
        ("identity", b"\xef\xbb\xbf" + BODY + b"\r\n"),
    ]:
        assert server.post(PREDICT, body, {"Content-Encoding": coding}).json == ANSWER
    for body in (b"", BODY, gzip.compress(BODY)[:-1], gzip.compress(BODY) + b"more"):
        assert "damaged" in server.post(PREDICT, body, {"Content-Encoding": "gzip"}).json["error"]
    assert server.post(PREDICT, BODY, {"Content-Encoding": "br"}).status == 501


def test_request_ids(server):
    def reply_id(given):
        return server.post(PREDICT, BODY, {"X-Request-Id": given}).headers["X-Request-Id"]

    assert reply_id("mine-1") == "mine-1"
    unusable = ["", "two words", "a" * 200, "\xe9"]
    assert len(set(map(reply_id, unusable)) - set(unusable)) == len(unusable)


def test_hanging_up_stops_the_run_but_only_finishing_sending_does_not(inferry, tmp_path):
    request = post(ENDLESS, "/v1/models/counter:predict")
    with serving(inferry, models.counter(tmp_path / "counter.onnx"), "--run-timeout", 1.5) as server:
        with server.connect() as patient:
            patient.sendall(request)
            patient.shutdown(socket.SHUT_WR)
            with server.connect() as impatient:
                impatient.sendall(request)
            assert read_reply(patient).status == 504
        wait_until(lambda: server.in_flight() == 0)
        assert b'status="CANCELLED"} 1' in server.get("/monitoring/prometheus/metrics").body


def test_the_body_limit(inferry, scaled):
    with serving(inferry, scaled, "--max-body-mb", 1) as server:
        assert server.post(PREDICT, BODY.ljust(8 << 20)).status == 413
        assert server.post(PREDICT, iter([b" " * 4096] * 300)).status == 413
        assert server.post(PREDICT, BODY.ljust(1 << 20)).json == ANSWER
        for size, status in [(2**20, 200), (2**20 + 1, 400)]:
            assert server.post(PREDICT, gzip.compress(BODY.ljust(size)), {"Content-Encoding": "gzip"}).status == status


def test_slow_clients_are_dropped_and_extra_ones_refused(inferry, scaled):
    with serving(inferry, scaled, "--max-connections", 3, "--client-timeout", 1) as server:
        with server.connect() as silent, server.connect() as in_header, server.connect() as dripping:
            in_header.sendall(b"POST / HT")
            dripping.sendall(head("Content-Length: 1000"))
            assert server.get("/ping").status == 503
            for _ in range(50):
                if select.select([dripping], [], [], 0.2)[0]:
                    break
                dripping.send(b" ")
            else:
                pytest.fail("a byte now and then kept the connection open")
            assert read_to_end(silent) == read_to_end(in_header) == b""
        assert server.post(PREDICT, BODY).json == ANSWER


def test_a_full_queue_refuses_at_once_and_long_runs_time_out(inferry, tmp_path):
    path = "/v1/models/counter:predict"
    model = models.counter(tmp_path / "counter.onnx")
    with serving(inferry, model, "--max-queue", 1, "--run-timeout", 1.5) as server, ExitStack() as stack:
        waiting = []
        while not (refused := select.select(waiting, [], [], 0.002)[0]):
            waiting.append(stack.enter_context(server.connect()))
            waiting[-1].sendall(post(ENDLESS, path))
        assert read_reply(refused[0]).status == 503
        start = time.monotonic()
        assert server.get("/v2/health/ready").status == 200
        assert time.monotonic() - start < 1
        assert {read_reply(other).status for other in waiting if other is not refused[0]} - {503} == {504}
        assert server.post(path, {"inputs": 5}).json == {"outputs": 10}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_answers_the_requests_that_have_begun(inferry, scaled, number):
    with serving(inferry, scaled) as server:
        with server.connect() as idle, server.connect() as busy:
            busy.sendall(post(BODY)[:-5])
            assert server.get("/ping").status == 200
            server.process.send_signal(number)
            assert read_to_end(idle) == b""
            busy.sendall(BODY[-5:])
            reply = read_reply(busy)
            assert (reply.json, reply.headers["Connection"]) == (ANSWER, "close")
        assert server.process.wait(10) == 0


def test_start_up(inferry, scaled, tmp_path):
    with serving(inferry, scaled) as server:
        assert "cannot listen" in inferry.fails("serve", scaled, "--http-port", 0, "--grpc-port", server.grpc_port)
        assert "cannot listen" in inferry.fails("serve", scaled, "--http-port", server.port, "--grpc-port", 0)
    assert "two models are named 'scaled'" in inferry.fails("serve", scaled, scaled, "--http-port", 0)
    assert "cannot be a model's name" in inferry.fails("serve", f"a:b={scaled}", "--http-port", 0)
    (tmp_path / "inferry.yaml").write_text("inputs: {x: {image: {channels: rgb}}}")
    assert "does not fit" in inferry.fails("serve", scaled, "--http-port", 0)
