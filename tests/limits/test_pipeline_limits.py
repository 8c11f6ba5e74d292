"""inferry.yaml, the files that it names, and the pictures and texts that it is given."""

import json
import os
import struct

import mms_models
import models
import numpy as np
import pytest
from onnx import helper
from servers import DIGITS, serving

PICTURE = ("float32", [1, 3, 8, 8])
TOKENS = ("string", ["batch", "tokens"])


def pipeline(folder, port, settings):
    models.identity(folder / "model.onnx", *port)
    (folder / "inferry.yaml").write_text(settings)
    return folder


def refusal(inferry, folder):
    return inferry.fails("run", folder, DIGITS / "seven.png")


def text_step(**keys):
    return "inputs: " + json.dumps({"x": {"text": keys}})


ALIASES = "a0: &a0 a\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 20}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        pytest.param("inputs: " + "[" * 17 + "]" * 17, "the limit is 16 levels", id="17 levels"),
        pytest.param("inputs: " + "[" * 100_000, "the limit is 16 levels", id="100000 levels"),
        pytest.param(ALIASES, "more than 64 MiB", id="aliases"),
        pytest.param("inputs:\n" + "- a\n" * 5_000_000, "more than 64 MiB", id="values"),
        pytest.param("inputs: [" + "a," * 2_000_000 + "]", "more than 64 MiB", id="values on one line"),
        pytest.param(text_step(replace=[["(" * 101 + ")" * 101, ""]]), "more than 100 deep", id="groups"),
        pytest.param(text_step(replace=[["((a{999}){999}){999}", ""]]), "200000 instructions", id="counts"),
    ],
)
def test_settings(inferry, tmp_path, settings, words):
    assert words in refusal(inferry, pipeline(tmp_path, TOKENS, settings))


def test_a_vocabulary(inferry, tmp_path):
    (tmp_path / "words").touch()
    os.truncate(tmp_path / "words", 2**28 + 1)
    folder = pipeline(tmp_path, ("int64", ["batch", "tokens"]), text_step(vocabulary="words"))
    assert f"larger than {2**28} bytes" in refusal(inferry, folder)


def test_classes_in_a_mask(inferry, tmp_path):
    ports = [models.port("x", *PICTURE)], [models.port("y", "float32", [1, 256, 8, 8])]
    folder = pipeline(tmp_path, PICTURE, "inputs: {x: {image: {}}}\noutputs: {y: {segment: {layout: nchw}}}")
    node = helper.make_node("Identity", ["scores"], ["y"])
    models.save(folder / "model.onnx", [node], *ports, scores=np.zeros((1, 256, 8, 8), "float32"))
    assert "a mask holds 255 classes" in refusal(inferry, folder)


@pytest.mark.parametrize(
    ("keys", "size", "words"),
    [
        ({"split": "characters"}, 2**20 + 1, "more than 1048576 tokens"),
        ({"split": "characters"}, 2**24, "more than 1048576 tokens"),
        ({}, 2**24 + 1, "the limit is 16777216"),
        ({"replace": [["a", "b" * 1000]]}, 2**20, "longer than 33554432 characters"),
        ({"replace": [[r"(a*)*\1b", ""]]}, 100, "takes too long"),
    ],
)
def test_texts(inferry, tmp_path, keys, size, words):
    with serving(inferry, f"m={pipeline(tmp_path, TOKENS, text_step(**keys))}") as server:
        assert words in server.post("/predictions/m", b"a" * size, {"Content-Type": "text/plain"}).body.decode()


def bmp_header(width, height):
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 54, 54, 40, width, height, 1, 24)


def jpeg_of_scans(count):
    whole = mms_models.picture(progressive=True)
    start = whole.index(b"\xff\xda")
    return whole[:start] + whole[start : whole.index(b"\xff\xc4", start)] * count + whole[start:]


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        pytest.param(bmp_header(65536, 1), "65535 a side", id="side"),
        pytest.param(bmp_header(12000, 12000), "134217728 in all", id="pixels"),
        pytest.param(jpeg_of_scans(100), "more than 100 scans", id="scans"),
    ],
)
def test_pictures(inferry, tmp_path, picture, words):
    (tmp_path / "picture").write_bytes(picture)
    done = inferry.call("run", DIGITS, tmp_path / "picture")
    assert (done.returncode, words in done.stdout) == (1, True), done.stdout
