"""Starts `inferry serve` on a free loopback port, and talks to it."""

import http.client
import json
import re
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

DIGITS = Path(__file__).resolve().parents[2] / "examples/digits"
EXAMPLES_MODEL = Path(__file__).resolve().parent / "examples_model"


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def read_reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response.status, response.headers, response.read())


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    grpc_port: int
    log: str

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def request(self, method, path, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body, headers=None):
        """A dictionary is sent as JSON, and anything else as it is."""
        return self.request("POST", path, json.dumps(body) if isinstance(body, dict) else body, headers)

    def in_flight(self):
        """The requests that are queued or running."""
        return sum(map(float, re.findall(rb"^inferry_requests_in_flight\S* (\S+)", self.get("/metrics").body, re.M)))


@contextmanager
def serving(inferry, *arguments):
    """The server must still be running at the end, or have been stopped cleanly."""
    command = [inferry.path, "serve", *map(str, arguments), "--http-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        try:
            log = ""
            while not (address := re.search(r"Listening on https?://127\.0\.0\.1:(\d+)", log)):
                line = process.stderr.readline()
                assert line, log
                log += line
            grpc_address = re.search(r"Listening on grpcs?://127\.0\.0\.1:(\d+)", log)
            yield Server(process, int(address[1]), int(grpc_address[1]) if grpc_address else 0, log)
            process.terminate()
            assert process.wait(30) == 0, process.stderr.read()
        finally:
            process.kill()
