"""Starts a server on loopback, ours or the real one, and talks to it."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers import Server

FREE_PORTS = "inference_address=http://127.0.0.1:0\nmanagement_address=http://127.0.0.1:0\n"


def form(**fields):
    """A multipart body and its header. A field is text, or a file as (content, type)."""
    body = b""
    for name, value in fields.items():
        content, kind = value if isinstance(value, tuple) else (value.encode(), None)
        file = f'; filename="upload"\r\nContent-Type: {kind}' if kind else ""
        body += f'--edge\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'.encode() + content + b"\r\n"
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def environment(folder, **variables):
    """Handlers run in this Python, and temporary files go under `folder`."""
    (folder / "tmp").mkdir(exist_ok=True)
    return {**os.environ, "INFERRY_PYTHON": sys.executable, "TMPDIR": str(folder / "tmp"), **variables}


@dataclass
class Running:
    process: subprocess.Popen
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def port(self, words):
        found = re.search(rf"{words} on https?://127\.0\.0\.1:(\d+)", self.log)
        return found and Server(self.process, int(found[1]), grpc_port=None, log="")

    @property
    def inference(self):
        return self.port("Listening")

    @property
    def management(self):
        return self.port("Management API")


@contextmanager
def started(command, folder, **variables):
    log_file = folder / f"server-{time.monotonic_ns()}.log"
    with log_file.open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment(folder, **variables), stdout=log, stderr=log
        )
    try:
        yield Running(process, log_file)
    finally:
        process.kill()
        process.wait()


@contextmanager
def ours(command, folder, **variables):
    """It must stop cleanly at the end, and leave no files behind."""
    with started(command, folder, **variables) as server:
        wait_until(lambda: "Listening on" in server.log or server.process.poll() is not None)
        assert server.process.poll() is None, server.log
        yield server
        server.process.terminate()
        assert server.process.wait(60) == 0, server.log
        assert not list((folder / "tmp").glob("inferry-*"))


def ours_0(inferry, folder, *arguments, **variables):
    return ours([inferry.with_name("mxnet-model-server"), "--port", "0", *arguments], folder, **variables)


def ours_1(inferry, folder, *arguments, config="", **variables):
    (folder / "config.properties").write_text(FREE_PORTS + "default_workers_per_model=1\n" + config)
    command = [inferry.with_name("multi-model-server"), "--start", "--foreground", "--model-store", folder]
    return ours([*command, *arguments], folder, **variables)
