"""A board has no room for a model's weights twice. Each model here is a row of square layers."""

import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import inferry as package
import models
import numpy as np
import pytest
from onnx import helper

WIDTH = 768
LAYERS = 24
KERNELS = np.random.default_rng(0).standard_normal((LAYERS, WIDTH, WIDTH), "float32") / np.float32(WIDTH**0.5)
X = np.ones((1, WIDTH), "float32")
# A process starts with its parent's peak, so the parent has to be a small one.
PRINT_PEAK = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"


def write_onnx(folder, kernels):
    """The scales fold into the weights, as those of a batch normalisation do."""
    nodes, constants = [], {"scale": np.full(WIDTH, 2, "float32")}
    for index, kernel in enumerate(kernels):
        constants[f"w{index}"] = kernel / 2
        nodes.append(helper.make_node("MatMul", [f"x{index}", f"w{index}"], [f"product{index}"]))
        nodes.append(helper.make_node("Mul", [f"product{index}", "scale"], [f"x{index + 1}"]))
    ports = [[models.port(f"x{index}", "float32", X.shape)] for index in (0, len(kernels))]
    return models.save(folder / "model.onnx", nodes, *ports, **constants)


def write_graph_def(folder, kernels):
    def field(number, *parts):
        content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
        size = bytes(len(content) >> shift & 127 | 128 for shift in (0, 7, 14, 21)) + b"\0"
        return bytes([number << 3 | 2]) + size + content

    def node(name, op, *inputs, **attributes):
        entries = [field(5, field(1, key), field(2, value)) for key, value in attributes.items()]
        return field(1, field(1, name), field(2, op), *(field(3, source) for source in inputs), *entries)

    float32, any_size = b"\x30\x01", field(2, b"\x08" + b"\xff" * 9 + b"\x01")
    width = field(2, bytes([8, WIDTH & 127 | 128, WIDTH >> 7]))
    nodes = [node("x0", "Placeholder", dtype=float32, shape=field(7, any_size, width))]
    for index, kernel in enumerate(kernels):
        tensor = field(8, b"\x08\x01", field(2, width, width), field(4, kernel.tobytes()))
        nodes.append(node(f"w{index}", "Const", dtype=float32, value=tensor))
        nodes.append(node(f"x{index + 1}", "MatMul", f"x{index}", f"w{index}", T=float32))
    (folder / "model.pb").write_bytes(b"".join(nodes))
    return folder / "model.pb"


def write_mxnet(folder, kernels):
    nodes, arrays, names = [{"op": "null", "name": "x0", "inputs": []}], [], b""
    for index, kernel in enumerate(kernels):
        name, inputs = f"w{index:02}", [[2 * index, 0], [2 * index + 1, 0]]
        attributes = {"kernel": "(1, 1)", "num_filter": str(WIDTH), "no_bias": "True"}
        nodes.append({"op": "null", "name": name, "inputs": []})
        nodes.append({"op": "Convolution", "name": f"x{index + 1}", "attrs": attributes, "inputs": inputs})
        arrays.append(struct.pack("<8i", 4, WIDTH, WIDTH, 1, 1, 1, 0, 0) + kernel.T.tobytes())
        names += struct.pack("<Q", len(name)) + name.encode()
    count = struct.pack("<Q", len(kernels))
    (folder / "model-0000.params").write_bytes(b"".join([struct.pack("<QQ", 0x112, 0), count, *arrays, count, names]))
    (folder / "model-symbol.json").write_text(json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]]}))
    return folder / "model-symbol.json"


def write_keras(folder, kernels):
    layers = [{"class_name": "InputLayer", "config": {"name": "x0", "batch_input_shape": [None, WIDTH]}}]
    with h5py.File(folder / "weights", "w") as file:
        for index, kernel in enumerate(kernels):
            config = {"name": f"x{index + 1}", "units": WIDTH, "use_bias": False}
            layers.append({"class_name": "Dense", "config": config})
            file[f"layers/dense{f'_{index}' if index else ''}/vars/0"] = kernel
    with zipfile.ZipFile(folder / "model.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "2.15.0"}))
        archive.writestr("config.json", json.dumps({"class_name": "Sequential", "config": {"layers": layers}}))
        archive.write(folder / "weights", "model.weights.h5")
    return folder / "model.keras"


@pytest.mark.parametrize("write", [write_onnx, write_graph_def, write_mxnet, write_keras])
def test_loading_holds_the_weights_once(inferry, tmp_path, write):
    np.save(tmp_path / "x.npy", X[..., None, None] if write is write_mxnet else X)

    def peak_bytes(kernels):
        run = ["run", write(tmp_path, kernels), "--input", f"x0={tmp_path}/x.npy", "--save", tmp_path / "y.npz"]
        done = subprocess.run([sys.executable, "-S", "-c", PRINT_PEAK, inferry.path, *run], capture_output=True)
        assert done.stderr == b""
        (answer,) = np.load(tmp_path / "y.npz").values()
        np.testing.assert_allclose(answer.reshape(X.shape), np.linalg.multi_dot([X, *kernels]), atol=1e-4)
        return 1024 * int(done.stdout.split()[-1])

    assert peak_bytes(KERNELS) - peak_bytes(KERNELS[:1]) < 1.25 * KERNELS.nbytes


def test_python_holds_the_weights_once(tmp_path):
    def peak_bytes(kernels):
        load = f"import inferry; inferry.load({str(write_onnx(tmp_path, kernels))!r}, signatures_only=True)"
        command = [sys.executable, "-S", "-c", PRINT_PEAK, sys.executable, "-c", load]
        done = subprocess.run(command, cwd=Path(package.__file__).parents[1], capture_output=True)
        assert done.stderr == b""
        return 1024 * int(done.stdout)

    assert peak_bytes(KERNELS) - peak_bytes(KERNELS[:1]) < 1.25 * KERNELS.nbytes
