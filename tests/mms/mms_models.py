"""Tiny MXNet checkpoints, written without MXNet, and archives of them."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

HANDLERS = Path(__file__).with_name("handlers")
CLASSES = [f"n{index:02d} class {index}" for index in range(8)]


class Graph:
    def __init__(self):
        self.nodes, self.weights, self.random = [], {}, np.random.default_rng(7)
        self.data = self.add("null", "data")

    def add(self, op, name, *inputs, **attributes):
        node = {"op": op, "name": name, "inputs": [[source, 0, 0] for source in inputs]}
        self.nodes.append({**node, "attrs": {key: str(value) for key, value in attributes.items()}})
        return len(self.nodes) - 1

    def layer(self, op, name, source, shape, scale, **attributes):
        for suffix, sizes in (("weight", shape), ("bias", shape[:1])):
            self.weights[f"arg:{name}_{suffix}"] = (self.random.standard_normal(sizes) * scale).astype(np.float32)
        return self.add(op, name, source, *(self.add("null", f"{name}_{s}") for s in ("weight", "bias")), **attributes)

    def convolution(self, name, source, shape, scale):
        kernel = shape[2:]
        return self.layer("Convolution", name, source, shape, scale, kernel=kernel, stride=kernel, num_filter=shape[0])

    def files(self, prefix):
        symbol = {
            "nodes": self.nodes,
            "arg_nodes": [index for index, node in enumerate(self.nodes) if node["op"] == "null"],
            "heads": [[len(self.nodes) - 1, 0, 0]],
            "attrs": {"mxnet_version": ["int", 10200]},
        }
        params = struct.pack("<3Q", 0x112, 0, len(self.weights))
        for array in self.weights.values():
            params += struct.pack(f"<IiI{array.ndim}q3i", 0xF993FAC9, 0, array.ndim, *array.shape, 1, 0, 0)
            params += array.tobytes()
        params += struct.pack("<Q", len(self.weights))
        params += b"".join(struct.pack("<Q", len(name)) + name.encode() for name in self.weights)
        return {f"{prefix}-symbol.json": json.dumps(symbol), f"{prefix}-0000.params": params}


def signature(shape, input_type="image/jpeg"):
    return json.dumps(
        {
            "input_type": input_type,
            "inputs": [{"data_name": "data", "data_shape": shape}],
            "output_type": "application/json",
            "outputs": [{"data_name": "out", "data_shape": [1, 0]}],
        }
    )


def classifier(name="classifier"):
    graph = Graph()
    features = graph.add(
        "Activation", "relu", graph.convolution("conv", graph.data, (4, 3, 8, 8), 0.001), act_type="relu"
    )
    scores = graph.layer("FullyConnected", "fc", features, (8, 4 * 3 * 4), 0.1, num_hidden=8)
    graph.add("SoftmaxOutput", "softmax", scores, graph.add("null", "softmax_label"))
    return {**graph.files(name), "signature.json": signature([0, 3, 24, 32]), "synset.txt": "\n".join(CLASSES) + "\n"}


def detector(name="ssd"):
    """An SSD with one map of 4x4 places, two anchors at each, and three classes."""
    graph = Graph()
    features = graph.convolution("conv", graph.data, (8, 3, 16, 16), 0.0005)

    def head(name, channels, scale):
        maps = graph.convolution(name, features, (channels, 8, 1, 1), scale)
        return graph.add("Flatten", f"{name}_flat", graph.add("transpose", f"{name}_last", maps, axes=(0, 2, 3, 1)))

    rows = graph.add("Reshape", "rows", head("cls", 2 * 4, 0.6), shape=(0, -1, 4))
    scores = graph.add(
        "SoftmaxActivation", "prob", graph.add("transpose", "by_class", rows, axes=(0, 2, 1)), mode="channel"
    )
    anchors = graph.add("_contrib_MultiBoxPrior", "anchors", features, sizes=(0.3, 0.5), ratios=(1,))
    graph.add("_contrib_MultiBoxDetection", "detection", scores, head("loc", 2 * 4, 0.3), anchors, nms_threshold=0.45)
    return {**graph.files(name), "signature.json": signature([1, 3, 64, 64]), "synset.txt": "cat\ndog\nbird\n"}


def linear(name="linear"):
    graph = Graph()
    graph.layer("FullyConnected", "fc", graph.data, (2, 3), 1, num_hidden=2)
    return {**graph.files(name), "signature.json": signature([1, 3], "application/json")}


def picture(seed=0, size=(150, 100), form="JPEG", **options):
    """Smooth patches of colour."""
    patches = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(patches).resize(size, Image.BICUBIC).save(file, form, **options)
    return file.getvalue()


def handler(name):
    return {name: (HANDLERS / name).read_text()}


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def manifest_0(name, service):
    model = {"Model-Name": name, "Model-Format": "MXNet-Symbolic", "Signature": "signature.json", "Service": service}
    model |= {"Symbol": f"{name}-symbol.json", "Parameters": f"{name}-0000.params"}
    manifest = {"Model-Archive-Version": 0.2, "Model-Server": 0.4, "Engine": {"MXNet": 1.2}, "Model": model}
    return {"MANIFEST.json": json.dumps(manifest)}


def manifest_1(name, entry):
    manifest = {"runtime": "python", "model": {"modelName": name, "handler": entry}, "specificationVersion": "1.0"}
    return {"MAR-INF/MANIFEST.json": json.dumps(manifest)}


def dot_model(folder, name, files, service):
    """`service` is a file of handlers/, unless `files` has it."""
    source = {} if service in files else handler(service)
    return write_zip(folder / f"{name}.model", files | source | manifest_0(name, service))


def dot_mar(folder, name, files, entry):
    file = entry.partition(":")[0] + ".py"
    source = {} if file in files else handler(file)
    return write_zip(folder / f"{name}.mar", files | source | manifest_1(name, entry))
