"""Tensors and model files. tests/gpu has the limits of GPUs, and tests/command the one on warm-up requests."""

import io
import json
import os
import shutil
import struct
import zipfile
from pathlib import Path

import h5py
import mms_models
import models
import numpy as np
import pytest
from onnx import helper
from wire import field, varint


@pytest.fixture
def refusal(inferry, tmp_path):
    """That of a model which is run with `x`, or of a file with this name and content."""

    def run(model, content=None):
        if content is not None:
            (tmp_path / model).write_bytes(content.encode() if isinstance(content, str) else content)
        np.save(tmp_path / "x.npy", np.ones((1, 3), "float32"))
        return inferry.fails("run", tmp_path / model, "--input", f"x={tmp_path}/x.npy")

    return run


def nest(levels, inner, wrap):
    for _ in range(levels):
        inner = wrap(inner)
    return inner


@pytest.mark.parametrize(
    ("shape", "words"),
    [([2**28, 3], "may use 1024 MiB"), ([2**62, 2**62, 3], "64 bits"), ([1] * 13, "more than 12 dimensions")],
)
def test_one_tensor(refusal, tmp_path, shape, words):
    ports = [models.port("x", "float32", [1, 3])], [models.port("y", "float32", None)]
    node = helper.make_node("Expand", ["x", "shape"], ["y"])
    assert words in refusal(models.save(tmp_path / "m.onnx", [node], *ports, shape=shape))


def test_tensors_that_fit_only_one_at_a_time(refusal, tmp_path):
    nodes = [helper.make_node("Expand", ["x", "shape"], ["wide"])]
    nodes += [helper.make_node(op, ["wide"], [op]) for op in ("Neg", "Exp", "Sin")]
    ports = [models.port("x", "float32", [1, 3])], [models.port(node.output[0], "float32", None) for node in nodes]
    assert "1024 MiB" in refusal(models.save(tmp_path / "m.onnx", nodes, *ports, shape=[2**25, 3]))


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("Tile", "x count"), ("Gather", "x zeros"), ("GatherND", "x column"), ("Where", "flags x x")],
)
def test_a_long_string_that_is_repeated(inferry, tmp_path, monkeypatch, op, inputs):
    monkeypatch.setenv("INFERRY_MEMORY_LIMIT_MB", "100")
    zeros = np.zeros(2000, "int64")
    constants = {"count": [2000], "zeros": zeros, "column": zeros[:, None], "flags": zeros == 0}
    ports = [models.port("x", "string", [1])], [models.port("y", "string", None)]
    model = models.save(tmp_path / "m.onnx", [helper.make_node(op, inputs.split(), ["y"])], *ports, **constants)
    np.save(tmp_path / "x.npy", [b"a" * 2**20])
    assert "of the 100 MiB" in inferry.fails("run", model, "--input", f"x={tmp_path}/x.npy")


def test_onnx_subgraphs(refusal):
    nested = nest(5000, b"", lambda graph: field(1, field(5, field(6, graph))))
    assert "nested more than 64 deep" in refusal("m.onnx", field(1, 10) + field(7, nested))


def calls(levels, times):
    """For each function, the one that it calls and how often. The first calls none, and the last is the model."""
    return [("F0", "Identity", 1)] + [(f"F{level + 1}", f"F{level}", times) for level in range(levels)]


@pytest.mark.parametrize(("levels", "times", "words"), [(65, 1, "more than 64 deep"), (60, 2, "too many nodes")])
def test_onnx_functions(refusal, levels, times, words):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    functions = []
    for name, callee, count in calls(levels, times):
        domain = "" if callee == "Identity" else "local"
        nodes = [helper.make_node(callee, [f"v{at}"], [f"v{at + 1}"], domain=domain) for at in range(count)]
        functions.append(helper.make_function("local", name, ["v0"], [f"v{count}"], nodes, opsets))
    ports = ([models.port(name, "float32", [1, 3])] for name in "xy")
    graph = helper.make_graph([helper.make_node(f"F{levels}", ["x"], ["y"], domain="local")], "m", *ports)
    model = helper.make_model(graph, ir_version=9, opset_imports=opsets, functions=functions)
    assert words in refusal("m.onnx", model.SerializeToString())


def tensorflow_node(name, op, *inputs, **attributes):
    fields = [field(1, name.encode()), field(2, op.encode()), *(field(3, source.encode()) for source in inputs)]
    return b"".join(fields + [field(5, field(1, key.encode()), field(2, value)) for key, value in attributes.items()])


def tensorflow_graph(*nodes):
    given = tensorflow_node("x", "Placeholder", dtype=field(6, 1))
    return b"".join(field(1, node) for node in (given, *nodes))


@pytest.mark.parametrize(("levels", "times", "words"), [(129, 1, "more than 128 deep"), (100, 2, "too many nodes")])
def test_tensorflow_functions(refusal, levels, times, words):
    functions = []
    for name, callee, count in calls(levels, times):
        signature = field(1, field(1, name.encode()), field(2, field(1, b"v0")), field(3, field(1, b"out")))
        tensors = ["v0", *(f"v{at + 1}:{'output' if name == 'F0' else 'out'}:0" for at in range(count))]
        nodes = [field(3, tensorflow_node(f"v{at + 1}", callee, tensors[at])) for at in range(count)]
        functions.append(field(1, signature, *nodes, field(4, field(1, b"out"), field(2, tensors[-1].encode()))))
    graph = tensorflow_graph(tensorflow_node("y", f"F{levels}", "x"))
    assert words in refusal("m.pb", graph + field(2, *functions))


def test_tensorflow_outputs(refusal):
    node = tensorflow_node("y", "Unpack", "x", num=field(3, 2**30))
    assert "the limit is 65536" in refusal("m.pb", tensorflow_graph(node))


def test_tensorflow_recurrent_layers(refusal):
    def ones(name, *shape):
        dims = field(2, *(field(2, field(1, size)) for size in shape))
        value = field(8, field(1, 1), dims, field(4, np.ones(shape, "float32").tobytes()))
        return tensorflow_node(name, "Const", dtype=field(6, 1), value=value)

    layer = tensorflow_node("rnn", "CudnnRNN", "steps", "h", "h", "x", rnn_mode=field(2, b"gru"))
    graph = tensorflow_graph(ones("steps", 1, 1, 1), ones("h", 1025, 1, 1), layer)
    assert "1025 layers" in refusal("m.pb", graph)


def sealed(block):
    """A block of a checkpoint's index, with the sign that it is not compressed, and its masked CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in block + b"\0":
        crc = nest(8, crc ^ byte, lambda bits: bits >> 1 ^ (bits & 1) * 0x82F63B78)
    crc ^= 0xFFFFFFFF
    return block + struct.pack("<BI", 0, ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def test_a_name_in_a_checkpoint(refusal, tmp_path):
    block = b"\0" + varint(4097) + b"\0" + b"a" * 4097 + bytes(4)
    footer = (bytes(3) + varint(len(block))).ljust(40, b"\0") + bytes.fromhex("57fb808b247547db")
    shutil.unpack_archive(Path(__file__).parents[1] / "tensorflow/saved/tf2.tar.xz", tmp_path)
    model = tmp_path / "tf2-dropout-0/model"
    (model / "variables/variables.index").write_bytes(sealed(block) + footer)
    assert "more than 4096 bytes" in refusal(model)


def test_ir_bodies(refusal):
    layer = '<layers><layer id="0" name="a" type="TensorIterator" version="opset1"><body>'
    ports = '</body><input><port id="0"/></input><output><port id="1"/></output></layer></layers>'
    assert "more than 64 deep" in refusal("m.xml", f'<net version="11">{layer * 5000}{ports * 5000}</net>')


def test_ir_constants_that_overlap(refusal, tmp_path):
    (tmp_path / "m.bin").write_bytes(bytes(2**21))
    layers = "".join(
        f'<layer id="{at}" name="c{at}" type="Const" version="opset1"><output><port id="0"/></output>'
        f'<data element_type="u8" shape="{2**20}" offset="{at}" size="{2**20}"/></layer>'
        for at in range(5000)
    )
    assert "4 times the weights file" in refusal("m.xml", f'<net version="11"><layers>{layers}</layers></net>')


def test_ir_priors(refusal):
    ports = '<input><port id="0"/><port id="1"/></input><output><port id="2"/></output>'
    layers = f"""
      <layer id="0" name="x" type="Parameter" version="opset1"><data shape="1,3" element_type="f32"/>
        <output><port id="2" names="x"/></output></layer>
      <layer id="1" name="s" type="ShapeOf" version="opset1"><input><port id="0"/></input>
        <output><port id="2"/></output></layer>
      <layer id="2" name="p" type="PriorBox" version="opset1">
        <data offset="0" min_size="{"1," * 4096}1"/>{ports}</layer>
      <layer id="3" name="y" type="Result" version="opset1"><input><port id="0"/></input></layer>"""
    edges = "".join(
        f'<edge from-layer="{source}" from-port="2" to-layer="{layer}" to-port="{port}"/>'
        for source, layer, port in [(0, 1, 0), (1, 2, 0), (1, 2, 1), (2, 3, 0)]
    )
    assert "4096 priors" in refusal("m.xml", f'<net version="11"><layers>{layers}</layers><edges>{edges}</edges></net>')


def mxnet_symbol(op, inputs=1, subgraphs=(), **attributes):
    node = {"op": op, "name": "y", "inputs": [[0, 0]] * inputs, "attrs": attributes, "subgraphs": subgraphs}
    return {"nodes": [{"op": "null", "name": "x"}, node], "heads": [[1, 0]]}


def mxnet_loop(body):
    places = {"in_data_locs": "[0]", "in_state_locs": "[]", "remain_locs": "[]"}
    return mxnet_symbol("_foreach", 1, [body], num_out_data=1, num_outputs=1, **places)


def test_mxnet_loops_that_multiply_at_each_level(refusal):
    body = mxnet_symbol("relu")
    body["nodes"] += body["nodes"][1:] * 20_000
    assert "too many nodes" in refusal("m-symbol.json", json.dumps(nest(8, body, mxnet_loop)))


def test_mxnet_anchors(refusal):
    symbol = mxnet_symbol("Reshape", shape="(1,1,1,3)")
    sizes = dict.fromkeys(["scales", "ratios"], str([1] * 65))
    anchors = {"op": "_contrib_Proposal", "name": "z", "inputs": [[1, 0], [1, 0], [0, 0]], "attrs": sizes}
    assert "4096 anchors" in refusal(
        "m-symbol.json", json.dumps({"nodes": [*symbol["nodes"], anchors], "heads": [[2, 0]]})
    )


@pytest.mark.parametrize(
    ("symbol", "words"),
    [
        (nest(9, mxnet_symbol("relu"), lambda inner: mxnet_symbol("_foreach", 1, [inner])), "more than 8 deep"),
        (mxnet_symbol("SliceChannel", num_outputs=2**30), "the limit is 65536"),
        (mxnet_symbol("RNN", 3, mode="gru", state_size=1, num_layers=2**30), "the limit is 1024"),
    ],
)
def test_mxnet_graphs(refusal, symbol, words):
    assert words in refusal("m-symbol.json", json.dumps(symbol))


@pytest.mark.parametrize(("start", "limit"), [('{"nodes": [', 256 << 20), ('{"class_name": "Model", ', 32 << 20)])
def test_the_size_of_a_json_graph(refusal, tmp_path, start, limit):
    (tmp_path / "m.json").write_text(start)
    os.truncate(tmp_path / "m.json", limit + 1)
    assert f"larger than {limit} bytes" in refusal("m.json")


def test_keras_levels(refusal):
    assert "more than 200 deep" in refusal("m.json", '{"class_name": ' + "[" * 100_000 + "]" * 100_000 + "}")


def test_a_keras_architecture_that_inflates(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("config.json", " " * (33 << 20))
    assert f"at most {32 << 20}" in refusal("m.keras")


def test_a_keras_architecture_of_tiny_values(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("config.json", '{"config": [' + "0," * (15 << 20) + "0]}")
    assert "more than 2000000 values" in refusal("m.keras")


def test_keras_models_that_double_at_each_level(refusal, tmp_path):
    def twice(inner):
        given = {"class_name": "InputLayer", "config": {"name": "x", "batch_input_shape": [None, 3]}}
        layers = [given, inner | {"inbound_nodes": [[["x", 0, 0, {}]], [["m", 0, 0, {}]]]}]
        ends = {"input_layers": [["x", 0, 0]], "output_layers": [["m", 1, 0]]}
        return {"class_name": "Functional", "config": {"name": "m", "layers": layers} | ends}

    model = nest(50, {"class_name": "Activation", "config": {"name": "m", "activation": "tanh"}}, twice)
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file.attrs.update(keras_version="2.2.4", model_config=json.dumps(model))
    assert "too many layers" in refusal("m.h5")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (dict.fromkeys(map(str, range(100_001)), ""), "at most 100000"),
        ({"a/" * 65 + "b": ""}, "more than 64 folders deep"),
        ({"MAR-INF/MANIFEST.json": " " * 2**20 + "{}"}, "larger than 1048576 bytes"),
    ],
)
def test_archives(inferry, tmp_path, files, words):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    (tmp_path / "a.mar").write_bytes(packed.getvalue())
    assert words in inferry.fails("inspect", tmp_path / "a.mar")


@pytest.mark.parametrize(("packed", "entries", "limit"), [(0, 1, 256), (4, 1, 400), (400, 17, 32768)])
def test_an_archive_that_inflates(inferry, tmp_path, packed, entries, limit):
    """Each entry says that it has 2 GiB. A hole of `packed` MiB comes before them."""
    data = bytearray(mms_models.write_zip(tmp_path / "a.mar", dict.fromkeys(map(str, range(entries)), "")).read_bytes())
    directory = start = data.index(b"PK\1\2")
    while start >= 0:
        struct.pack_into("<I", data, start + 24, 2**31)
        start = data.find(b"PK\1\2", start + 1)
    struct.pack_into("<I", data, len(data) - 6, directory + (packed << 20))
    with (tmp_path / "a.mar").open("wb") as file:
        file.write(data[:directory])
        file.seek(packed << 20, os.SEEK_CUR)
        file.write(data[directory:])
    assert f"inflate past {limit} MiB" in inferry.fails("inspect", tmp_path / "a.mar")
