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


def test_ir_loops_that_multiply_at_each_level(inferry, tmp_path):
    ports = '<input><port id="0"/></input><output><port id="1"/></output>'

    def graph(layer):
        return f"""<layers>
          <layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,3" element_type="f32"/>
            <output><port id="1" names="x"/></output></layer>{layer}
          <layer id="2" name="y" type="Result" version="opset1"><input><port id="0"/></input></layer></layers>
          <edges><edge from-layer="0" from-port="1" to-layer="1" to-port="0"/>
            <edge from-layer="1" from-port="1" to-layer="2" to-port="0"/></edges>"""

    def loop(layer):
        return f"""<layer id="1" name="loop" type="TensorIterator" version="opset1">{ports}<port_map>
          <input external_port_id="0" internal_layer_id="0" axis="0"/>
          <output external_port_id="1" internal_layer_id="2" axis="0"/></port_map><body>{graph(layer)}</body></layer>"""

    layer = f'<layer id="1" name="f" type="Tanh" version="opset1">{ports}</layer>'
    for _ in range(60):
        layer = loop(layer)
    (tmp_path / "m.xml").write_text(f'<net version="11">{graph(layer)}</net>')
    assert "too many layers" in inferry.fails("bench", tmp_path / "m.xml")
