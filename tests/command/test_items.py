"""`inferry run` on folders and text, constant inputs, and `inferry init`."""

import contextlib
import json
import os
import pty
import shutil
import subprocess

import models
import numpy as np
import pytest
from onnx import helper
from PIL import Image
from servers import DIGITS

WORDS = "inputs:\n  ids:\n    text: {vocabulary: vocab.json}\n"


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def word_model(folder, nodes=(), inputs=(), settings="", last="found"):
    """Looks up a, b and c as 10, 20 and 30. The word `far` is beyond the table."""
    (folder / "vocab.json").write_text(json.dumps({"a": 1, "b": 2, "c": 3, "far": 9}))
    (folder / "inferry.yaml").write_text(WORDS + settings)
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["found"]),
        *nodes,
        helper.make_node("Identity", [last], ["y"]),
    ]
    inputs = [models.port("ids", "int64", ["batch", "length"]), *inputs]
    outputs = [models.port("y", "float32", ["batch", "length"])]
    return models.save(
        folder / "model.onnx", nodes, inputs, outputs, table=np.float32([0, 10, 20, 30]), zero=np.int64(0)
    )


def test_a_folder_is_walked_in_order(inferry, tmp_path):
    for name in ["b/7.PNG", "a.png", ".hidden/x.png", "c"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(DIGITS / "seven.png", tmp_path / name)
    (tmp_path / "b/broken.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    done = inferry.call("run", DIGITS, tmp_path)
    got = [(os.path.relpath(line["file"], tmp_path), "digit" in line) for line in lines_of(done.stdout)]
    assert got == [("a.png", 1), ("b/7.PNG", 1), ("b/broken.jpg", 0), ("b/loop", 0), ("c", 1), ("pipe", 0)]
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    (tmp_path / "empty").mkdir()
    assert "no files" in inferry.call("run", DIGITS, tmp_path / "empty").stdout


def test_each_line_is_a_text_and_only_bad_ones_fail(inferry, tmp_path):
    model = word_model(tmp_path)
    random = np.random.default_rng(0)
    texts = [random.integers(0, 3, random.integers(1, 4)) for _ in range(1200)]
    lines = [" ".join("abc"[word] for word in text).encode() for text in texts]
    lines[700], lines[701] = b"a far", b"a \xff"
    (tmp_path / "texts.txt").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:5], b" ", *lines[5:]]))
    done = inferry.call("run", model, tmp_path / "texts.txt")
    got = lines_of(done.stdout)
    assert [got[700]["line"], got[701]["line"], "UTF-8" in got[701]["error"]] == [702, 703, True]
    expected = [{"y": [(10 * text + 10).tolist()]} for text in texts]
    assert got[:700] + got[702:] == expected[:700] + expected[702:]
    assert "2 of 1200 texts failed" in done.stderr


def test_rows_that_would_mix_run_alone(inferry, tmp_path):
    model = word_model(tmp_path, [helper.make_node("CumSum", ["found", "zero"], ["sums"])], last="sums")
    assert lines_of(inferry.succeeds("run", model, *["--text", "a b"] * 20)) == [{"y": [[10, 20]]}] * 20


def test_a_text_on_the_command_line_arrives_as_typed(inferry, tmp_path):
    model = models.identity(tmp_path / "model.onnx", "string", ["n"])
    (tmp_path / "inferry.yaml").write_text("inputs: {x: {text: {}}}")
    for texts in [[""], ["{}"], ["[a,b]"], ["-x", "", "%%", "{}", " 广告\n", "--", "++"]]:
        arguments = [word for text in texts for word in ("--text", text)]
        assert lines_of(inferry.succeeds("run", model, *arguments)) == [{"y": [text]} for text in texts]


def test_large_pictures_keep_their_order(inferry, tmp_path):
    node = helper.make_node("ReduceMax", ["x"], ["y"], keepdims=0)
    ports = [models.port("x", "float32", [1, 3, 200, 200])], [models.port("y", "float32", [])]
    model = models.save(tmp_path / "model.onnx", [node], *ports)
    (tmp_path / "inferry.yaml").write_text("inputs: {x: {image: {}}}")
    for level in range(20):
        Image.new("L", (3, 2), level).save(tmp_path / f"{level}.png")
    (tmp_path / "13.png").write_text("no picture")
    done = inferry.call("run", model, *(tmp_path / f"{level}.png" for level in range(20)))
    assert [line.get("y") for line in lines_of(done.stdout)] == [*range(13), None, *range(14, 20)]


def test_standard_input_and_wrong_items(inferry, tmp_path):
    model = word_model(tmp_path)
    done = subprocess.run(
        [inferry.path, "run", model, "-"], input="a\nb c\n", capture_output=True, text=True, check=True
    )
    assert lines_of(done.stdout) == [{"y": [[10]]}, {"y": [[20, 30]]}]
    (tmp_path / "wide.txt").write_text("a\nb\n", "utf-16")
    assert "Save the file as UTF-8" in json.loads(inferry.call("run", model, tmp_path / "wide.txt").stdout)["error"]
    assert "takes pictures" in inferry.fails("run", DIGITS, "--text", "a")


@pytest.mark.parametrize(
    ("shape", "constant", "expected"),
    [([], "0.5", [5, 10]), ([2], "[2, 3]", [20, 60]), (["batch", "length"], "{value: 2, like: ids}", [20, 40])],
)
def test_constant_inputs(inferry, tmp_path, shape, constant, expected):
    node, port = helper.make_node("Mul", ["found", "k"], ["scaled"]), models.port("k", "float32", shape)
    model = word_model(tmp_path, [node], [port], f"  k:\n    constant: {constant}\n", "scaled")
    assert lines_of(inferry.succeeds("run", model, *["--text", "a b"] * 20)) == [{"y": [expected]}] * 20


def test_a_terminal_gets_a_progress_bar(inferry):
    reader, terminal = pty.openpty()
    pictures = [DIGITS / "seven.png"] * (8 * os.cpu_count() + 1)
    done = subprocess.run([inferry.path, "run", DIGITS, *pictures], stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    shown = ""
    # A terminal that has been closed and drained reports an error.
    with contextlib.suppress(OSError):
        while part := os.read(reader, 4096):
            shown += part.decode()
    os.close(reader)
    assert "[###" in shown
    assert shown.endswith("\r\x1b[K")
    assert len(lines_of(done.stdout)) == len(pictures)


def test_init_writes_a_file_that_runs_and_never_replaces_one(inferry, tmp_path):
    model = shutil.copy(DIGITS / "model.onnx", tmp_path)
    (tmp_path / "labels.txt").write_text("\n".join("abcdefghij"))
    inferry.succeeds("init", model)
    classes = json.loads(inferry.succeeds("run", model, DIGITS / "seven.png"))["digit"]
    assert classes[0]["label"] in "abcdefghij"
    assert 0.9 < sum(entry["score"] for entry in classes) < 1.001
    assert "exists already" in inferry.fails("init", model)
    assert inferry.succeeds("init", model, "--print") == (tmp_path / "inferry.yaml").read_text()


PICTURE = {"in: #1": ("float32", ["n", 3, "h", "w"])}
BERT = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], ("int64", ["n", "t"]))
TAGGER = {"words": ("int32", ["n", "t"]), "lengths": ("int32", ["n"]), "dropout": ("float32", [])}


@pytest.mark.parametrize(
    ("inputs", "outputs", "words"),
    [
        (PICTURE, {"y": (1, 1, 20, 7)}, "layout: detection-output"),
        (PICTURE, {"detection_output": (1, 20, 6)}, "layout: ssd"),
        (PICTURE, {"y": (1, 7, 400)}, "layout: yolo"),
        (PICTURE, {"scores": (1, 9, 2), "boxes": (1, 9, 4)}, "scores: scores"),
        (PICTURE, {"detection_boxes": (1, 9, 4), "detection_scores": (1, 9)}, "layout: tensorflow"),
        (PICTURE, {"null": (1, 2, 8, 8)}, "segment:"),
        (BERT, {"last_hidden_state": (1, 2, 16)}, "like: input_ids"),
        (TAGGER, {"y": (1, 2, 5)}, "tag:"),
    ],
)
def test_init_guesses_steps_that_work(inferry, tmp_path, inputs, outputs, words):
    nodes = [helper.make_node("Identity", [f"{name}_"], [name]) for name in outputs]
    ports = [models.port(name, *kind) for name, kind in inputs.items()]
    results = [models.port(name, "float32", shape) for name, shape in outputs.items()]
    values = {f"{name}_": np.zeros(shape, "f") for name, shape in outputs.items()}
    model = models.save(tmp_path / "model.onnx", nodes, ports, results, **values)
    (tmp_path / "vocab.json").write_text('{"a": 1}')
    assert inferry.call("init", model).stderr == ""
    assert words in (tmp_path / "inferry.yaml").read_text()
    inferry.succeeds("run", model, *([DIGITS / "seven.png"] if inputs is PICTURE else ["--text", "a a"]))
