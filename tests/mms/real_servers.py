"""Starts the real servers, from the environments that scripts/mms-environment.sh makes."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from mms_servers import wait_until
from servers import Server

ROOT = Path(__file__).resolve().parents[2]


def programs(generation):
    script = ROOT / "scripts/mms-environment.sh"
    return Path(subprocess.check_output([script, str(generation)], text=True).strip()) / "bin"


def free_ports():
    """1.x takes none above 32766, which is where the system's own choices lie."""
    for port in range(20000 + os.getpid() % 1000 * 10, 32000):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port


@contextmanager
def _running(command, folder, port):
    (folder / "real").mkdir(exist_ok=True)
    variables = {**os.environ, "TMPDIR": str(folder / "real"), "TEMP": str(folder / "real")}
    with (folder / "real.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log, start_new_session=True)
    server = Server(process, port, grpc_port=None, log="")

    def is_up():
        assert process.poll() is None, (folder / "real.log").read_text()
        with suppress(OSError):
            return server.get("/ping").status == 200

    try:
        wait_until(is_up, 120)
        yield server
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        (folder / "real/.model_server.pid").unlink(missing_ok=True)


def real_0(folder, *arguments):
    port = next(free_ports())
    return _running([programs(0) / "mxnet-model-server", "--port", str(port), *arguments], folder, port)


@contextmanager
def real_1(folder, *models, workers=1, config=""):
    """Yields the inference and the management server, once every worker is ready."""
    ports = free_ports()
    inference, management = next(ports), next(ports)
    addresses = f"inference_address=http://127.0.0.1:{inference}\nmanagement_address=http://127.0.0.1:{management}\n"
    (folder / "real.properties").write_text(f"{addresses}default_workers_per_model={workers}\n{config}")
    command = [programs(1) / "multi-model-server", "--start", "--foreground", "--mms-config", "real.properties"]
    with _running([*command, "--model-store", folder, "--models", *models], folder, inference) as server:
        wait_until(lambda: (folder / "real.log").read_text().count("loaded io_fd") >= workers * len(models), 120)
        yield server, Server(server.process, management, grpc_port=None, log="")
