"""JPEG to answer over HTTP: inferry beside the real multi-model-server with MXNet, on the same networks.

The classifiers are one archive with the stock vision service. The SSD is one archive with a Python service that
subtracts a mean, and for inferry also an inferry.yaml. The real server is timed with each count of workers, whose
threads share out the cores. Memory is the proportional set size of all of a server's processes, under load.
"""

import argparse
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results import print_row

ROOT = Path(__file__).resolve().parent.parent
STORE = ROOT / "build/mms/bench"
BIN = ROOT / "build/release/bin"
CORES = len(os.sched_getaffinity(0))
PORTS = range(21000, 32000, 2)  # The real server takes none of those that the system hands out.

SSD_SERVICE = """import mean_ssd


class Service(mean_ssd.MeanSSD):
    def _postprocess(self, data):
        return [super()._postprocess(data)]  # 1.x takes the outer list for the batch.
"""
SSD_PIPELINE = """inputs: {data: {image: {size: 512, resize: opencv-cubic, mean: [123, 117, 104]}}}
outputs: {detection_output: {detect: {layout: ssd, labels: synset.txt, threshold: 0.2}}}
"""


@dataclass
class Figures:
    rate: float
    megabytes: float
    answer: Any


def make_archives(name: str, python: Path) -> None:
    if (STORE / f"{name}.model").exists():
        return
    folder = STORE / "sources" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    is_ssd = name == "ssd"
    builder = ["tests/mxnet/mxnet_ssd.py"] if is_ssd else ["bench/mms_networks.py", name]
    subprocess.run([python, *builder, folder / name], cwd=ROOT, check=True)
    side = 512 if is_ssd else 224
    signature = {"input_type": "image/jpeg", "inputs": [{"data_name": "data", "data_shape": [1, 3, side, side]}]}
    (folder / "signature.json").write_text(json.dumps(signature))
    (folder / "synset.txt").write_text("".join(f"class {index}\n" for index in range(20 if is_ssd else 1000)))
    handler = []
    if is_ssd:
        (folder / "inferry.yaml").write_text(SSD_PIPELINE)
        subprocess.run([BIN / "inferry", "pack", folder, STORE / "ssd_yaml.mar", "--force"], check=True)
        (folder / "inferry.yaml").unlink()
        shutil.copy(ROOT / "tests/mms/handlers/mean_ssd.py", folder)
        (folder / "service.py").write_text(SSD_SERVICE)
        handler = ["--handler", str(folder / "service.py")]
    subprocess.run([BIN / "inferry", "pack", folder, STORE / f"{name}.model", *handler], check=True)


def are_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)), socket.create_server(("127.0.0.1", port + 1)):
        return True
    return False


@contextmanager
def serving(programs: Path, archive: str, workers: int, **variables: str) -> Iterator[tuple[int, int]]:
    """Yields the server's process id and its port."""
    port = next(filter(are_free, PORTS))
    addresses = f"inference_address=http://127.0.0.1:{port}\nmanagement_address=http://127.0.0.1:{port + 1}\n"
    (STORE / "config.properties").write_text(f"{addresses}default_workers_per_model={workers}\n")
    temporary = STORE / "tmp"
    temporary.mkdir()
    command = [str(programs / "multi-model-server"), "--foreground", "--model-store", ".", "--models", f"m={archive}"]
    environment = {**os.environ, "TMPDIR": str(temporary), "TEMP": str(temporary), **variables}
    with (STORE / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=STORE, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        while (text := (STORE / "server.log").read_text()).count("loaded io_fd") < workers or "API bind" not in text:
            if "Listening on http" in text:
                break
            if server.poll() is not None:
                sys.exit(text)
            time.sleep(0.1)
        yield server.pid, port
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        shutil.rmtree(temporary)


def megabytes(pid: int) -> float:
    process = Path(f"/proc/{pid}")
    with suppress(OSError):
        own = int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        children = [child for file in process.glob("task/*/children") for child in file.read_text().split()]
        return own + sum(megabytes(int(child)) for child in children)
    return 0


def ask(port: int, picture: bytes, seconds: float) -> tuple[float, Any]:
    """One client's rate, and its last answer. It sends at least one request."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        start, count = time.perf_counter(), 0
        while count == 0 or time.perf_counter() - start < seconds:
            connection.request("POST", "/predictions/m", picture, {"Content-Type": "image/jpeg"})
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                sys.exit(body.decode())
            count += 1
        return count / (time.perf_counter() - start), json.loads(body)


def measure(pid: int, port: int, picture: bytes, seconds: float) -> Figures:
    clients = 2 * CORES
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda _: ask(port, picture, seconds / 3), range(clients)))
        results = list(pool.map(lambda _: ask(port, picture, seconds), range(clients)))
    return Figures(sum(rate for rate, _ in results), megabytes(pid), results[0][1])


def gist(answer: Any) -> list[Any]:
    """The classes in order, each with its box in whole pixels if it has one."""
    if isinstance(answer, dict):
        return [[found["label"], *map(int, found["box"])] for found in answer["detection_output"]]
    return [found["class"] if isinstance(found, dict) else found for found in answer]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="a JPEG")
    parser.add_argument("--models", nargs="+", default=["resnet18", "mobilenet_v3", "ssd"])
    parser.add_argument("--seconds", type=float, default=10)
    arguments = parser.parse_args()
    picture = arguments.picture.read_bytes()
    real = Path(subprocess.check_output([ROOT / "scripts/mms-environment.sh", "1"], text=True).strip()) / "bin"

    def run(programs: Path, archive: str, workers: int, **variables: str) -> Figures:
        with serving(programs, archive, workers, **variables) as server:
            return measure(*server, picture, arguments.seconds)

    print_row("Archive", "inferry (req/s)", "MMS (req/s)", "Its workers", "Ratio", "inferry (MB)", "MMS (MB)", "Alike")
    print_row("---", *["---:"] * 7)
    for name in arguments.models:
        make_archives(name, real / "python")
        counts = [count for count in range(1, CORES + 1) if CORES % count == 0]
        peers = {count: run(real, f"{name}.model", count, OMP_NUM_THREADS=str(CORES // count)) for count in counts}
        workers, peer = max(peers.items(), key=lambda entry: entry[1].rate)
        for archive in [f"{name}.model", *(["ssd_yaml.mar"] if name == "ssd" else [])]:
            ours = run(BIN, archive, CORES, INFERRY_PYTHON=sys.executable)
            speeds = f"{ours.rate:.2f}", f"{peer.rate:.2f}", workers, f"{ours.rate / peer.rate:.2f}x"
            is_alike = gist(ours.answer) == gist(peer.answer)
            print_row(archive, *speeds, round(ours.megabytes), round(peer.megabytes), "yes" if is_alike else "no")


if __name__ == "__main__":
    main()
