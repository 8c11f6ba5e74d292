"""How models are stored, and files that are not models."""

import contextlib
import io
import json
import random
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_harness import Refused, assert_same, command, floats, graph, ints, model, node, noise, run
from PIL import Image

X = noise(2, 3)
W = noise(3, 4)
REPOSITORY = Path(__file__).parents[2]


def save_external(folder, location="weights.bin"):
    folder.mkdir(parents=True, exist_ok=True)
    product = model([node("MatMul", "x,w")], {"x": X}, constants={"unused": noise(5), "w": W})
    onnx.save(product, folder / "model.onnx", save_as_external_data=True, location=location, size_threshold=0)
    return folder / "model.onnx"


def point_at(path, location):
    stored = onnx.load(path, load_external_data=False)
    for tensor in stored.graph.initializer:
        next(entry for entry in tensor.external_data if entry.key == "location").value = location
    path.write_bytes(stored.SerializeToString())


def test_external_data_from_a_file_or_its_folder(tmp_path):
    path = save_external(tmp_path)
    assert_same(run(path, {"x": X})["y"], X @ W)
    assert_same(run(tmp_path, {"x": X})["y"], X @ W)


def test_a_hugging_face_cache_folder_of_links(tmp_path):
    blobs = save_external(tmp_path / "blobs").parent
    snapshot = tmp_path / "snapshots/main/onnx"
    snapshot.mkdir(parents=True)
    for number, file in enumerate(list(blobs.iterdir())):
        file.rename(blobs / f"hash{number}")
        (snapshot / file.name).symlink_to(f"../../../blobs/hash{number}")
    assert_same(run(snapshot / "model.onnx", {"x": X})["y"], X @ W)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_stays_in_the_folder(tmp_path, way):
    path = save_external(tmp_path / "model")
    outside = (path.parent / "weights.bin").rename(tmp_path / "weights.bin")
    (path.parent / "link.bin").symlink_to(outside)
    point_at(path, {"relative": "../weights.bin", "absolute": str(outside), "link": "link.bin"}[way])
    with pytest.raises(Refused, match="outside the model's folder"):
        run(path, {"x": X})


def test_short_or_missing_external_data(tmp_path):
    path = save_external(tmp_path)
    weights = tmp_path / "weights.bin"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(Refused, match=r"weights\.bin.*cut short"):
        run(path, {"x": X})
    weights.unlink()
    with pytest.raises(Refused, match=r"'weights\.bin', which is missing"):
        run(path, {"x": X})


@pytest.mark.parametrize("indices", [ints(1, 5), np.int64([[0, 1], [1, 2]])])
def test_sparse_initializers(indices):
    added = model([node("Add", "x,w")], {"x": X})
    parts = numpy_helper.from_array(floats(5, 7), "w"), numpy_helper.from_array(indices)
    added.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert_same(run(added, {"x": X})["y"], X + np.float32([[0, 5, 0], [0, 0, 7]]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_tensors_stored_as_lists_of_numbers(dtype):
    values = ints(-3, 0, 100).astype(dtype)
    tensor = helper.make_tensor("t", helper.np_dtype_to_tensor_dtype(values.dtype), [3], values)
    assert_same(run(model([node("Constant", "", value=tensor)], {}), {})["y"], values, rtol=0, atol=0)


def test_a_huge_declared_size_is_refused_before_allocation():
    huge = model([node("Add", "x,w")], {"x": X})
    huge.graph.initializer.append(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[10**6], raw_data=b"1234"))
    with pytest.raises(Refused, match=r"tensor 'w'.*needs 4000000 bytes, but it has 4"):
        run(huge, {"x": X})


def test_a_folder_needs_exactly_one_model(tmp_path):
    with pytest.raises(Refused, match="holds no model"):
        run(tmp_path, {})
    path = save_external(tmp_path)
    (tmp_path / "other.ONNX").write_bytes(path.read_bytes())
    with pytest.raises(Refused, match=r"several models: 'model\.onnx', 'other\.ONNX'"):
        run(tmp_path, {})


def picture(kind):
    saved = io.BytesIO()
    Image.new("RGB", (4, 4)).save(saved, kind)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"PK\x03\x04" + bytes(99), "zip"),
        (b'\xef\xbb\xbf<?xml version="1.0"?><svg/>', "XML"),
        (b'{"nodes": []}', "JSON"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b'node {\n  name: "x"', "TensorFlow graph in text form"),
        (picture("PNG"), "PNG"),
        (picture("JPEG"), "JPEG"),
        (b"just some words", "not a model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_called_what_it_is(content, message):
    with pytest.raises(Refused, match=rf"model\.onnx: .*{message}"):
        run(content, {})


def varied_model():
    body = graph(
        [node("Identity", "going", "still"), node("Tanh", "v", "next")],
        {"turn": np.int64(0), "going": np.True_, "v": X},
        "still,next",
    )
    nodes = [
        node("Conv", "x,w", "a", pads=[1, 1, 1, 1], strides=[1, 1]),
        node("MaxPool", "a", "b,where", kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", "b,,scales", "c", mode="linear"),
        node("Reshape", "c,sizes", "d"),
        node("Cast", "two", "turns", to=TensorProto.INT64),
        node("Loop", "turns,,d", "e", body=body),
        node("TopK", "e,k", "f,best", axis=1),
        node("GatherElements", "d,best", axis=1),
    ]
    constants = {"w": noise(2, 1, 1, 1), "scales": floats(1, 1, 2, 2), "sizes": ints(2, -1), "two": np.uint8(2)}
    return model(nodes, {"x": noise(1, 1, 4, 4)}, "y,where", {**constants, "k": ints(3)}).SerializeToString()


def test_every_truncation_is_refused():
    content = varied_model()
    # The last field names a domain that no node uses.
    for length in random.Random(1).sample(range(1, len(content) - 12), 60):
        with pytest.raises(Refused, match="cut short"):
            run(content[:length], {})


def test_changed_bytes_give_an_answer_or_a_message():
    content = varied_model()
    feeds = {"x": noise(1, 1, 4, 4)}
    assert run(content, feeds)["y"].shape == (2, 3)
    chance = random.Random(2)
    for _ in range(200):
        changed = bytearray(content)
        changed[chance.randrange(len(changed))] ^= 1 << chance.randrange(8)
        with contextlib.suppress(Refused):
            run(bytes(changed), feeds)


def test_the_manual_lists_the_importers_ops(tmp_path):
    rules = "".join(path.read_text() for path in (REPOSITORY / "src/formats/onnx/rules").glob("*.cc"))
    tables = "".join(re.findall(r"kRules = .*?\n\}\);", rules, re.DOTALL))
    types = sorted(re.findall(r'^    \{"([\w.]+)",', tables, re.MULTILINE))
    manual = (REPOSITORY / "docs/formats.md").read_text()
    assert re.findall(r"[\w.]+\w", manual.split("### Supported ops\n")[1].split("\n#")[0]) == types

    every = model([node(op_type, "", f"y{index}") for index, op_type in enumerate([*types, "Mystery"])], {}, "y0")
    every.opset_import.extend([helper.make_opsetid("ai.onnx.ml", 4), helper.make_opsetid("com.microsoft", 1)])
    for proto in every.graph.node:
        proto.domain, _, proto.op_type = proto.op_type.rpartition(".")
    onnx.save(every, tmp_path / "every.onnx")
    listed = json.loads(command("inspect", tmp_path / "every.onnx", "--json"))["unsupported_ops"]
    assert [op["type"] for op in listed] == ["Mystery"]
