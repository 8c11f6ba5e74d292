"""The limits that take too long to reach for the ordinary tests. scripts/checks/limits.sh runs this."""

import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import models
import numpy as np
from onnx import helper
from rpc import connected, refused
from servers import serving, wait_until

CAPS = (8, 60)


def test_the_silence_of_hdf5(inferry, tmp_path):
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file.create_dataset("weights", data=np.ones(2**26, "float32"), compression="gzip", compression_opts=1)
    with subprocess.Popen([inferry.path, "inspect", tmp_path / "m.h5"], stderr=subprocess.PIPE, text=True) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        wait_until(children.read_text)
        reader = int(children.read_text())
        os.kill(reader, signal.SIGSTOP)
        start = time.monotonic()
        assert "stalled for 20 seconds" in process.communicate(timeout=30)[1]
    assert time.monotonic() - start > 19
    assert not Path(f"/proc/{reader}").exists()


def test_a_grpc_reply(inferry, tmp_path):
    ports = ([models.port(name, "float32", ["n"])] for name in "xy")
    model = models.save(tmp_path / "m.onnx", [helper.make_node("Tile", ["x", "times"], ["y"])], *ports, times=[2**19])
    with serving(inferry, model) as server, connected(server) as rpc, refused("RESOURCE_EXHAUSTED", "2 GiB"):
        rpc.predict("m", {"x": np.ones(1025, "float32")})
