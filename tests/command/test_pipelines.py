"""inferry.yaml, labels and the `classify` step."""

import json

import models
import numpy as np
import onnxruntime
import pytest
from onnx import helper
from PIL import Image
from servers import DIGITS

IMAGE = "inputs:\n  x:\n    image: {}\n"


@pytest.fixture
def arguments(tmp_path):
    """Writes a pipeline for a model whose scores are the pixels 1, 3, 2, 3, and returns the command that runs it."""

    def write(settings, shape=(1, 1, 1, 4), dtype="float32"):
        ports = [models.port("x", dtype, shape)], [models.port("y", dtype, [1, 4]), models.port("same", dtype, shape)]
        nodes = [helper.make_node("Flatten", ["x"], ["y"]), helper.make_node("Identity", ["x"], ["same"])]
        Image.fromarray(np.uint8([[1, 3, 2, 3]])).save(tmp_path / "a.png")
        (tmp_path / "inferry.yaml").write_bytes(settings.encode())
        return "run", models.save(tmp_path / "model.onnx", nodes, *ports), tmp_path / "a.png"

    return write


def classify(settings):
    return f"{IMAGE}outputs:\n  y:\n    classify: {{{settings}}}\n"


def test_the_example_agrees_with_pillow_and_onnx_runtime(inferry):
    picture = np.asarray(Image.open(DIGITS / "seven.png").resize((16, 16), Image.Resampling.BILINEAR), np.float32)
    session = onnxruntime.InferenceSession(DIGITS / "model.onnx")
    odds = np.exp(session.run(None, {"picture": (picture[None, None] / 255 - 0.5) / 0.5})[0][0])
    answer = json.loads(inferry.succeeds("run", DIGITS, DIGITS / "seven.png"))["digit"]
    assert answer[0]["label"] == "seven"
    np.testing.assert_allclose([entry["score"] for entry in answer], np.sort(odds / odds.sum())[:-4:-1], rtol=1e-2)


def test_classes_come_best_first_with_ties_in_order(inferry, arguments):
    answer = json.loads(inferry.succeeds(*arguments(classify("labels: [a, 'say \"b\"', c, 广告], top: 3"))))
    assert answer == {
        "y": [{"label": 'say "b"', "score": 3}, {"label": "广告", "score": 3}, {"label": "c", "score": 2}]
    }


def test_softmax_and_default_labels(inferry, arguments):
    answer = json.loads(inferry.succeeds(*arguments(classify("softmax: true"))))["y"]
    assert [entry["label"] for entry in answer] == ["1", "3", "2", "0"]
    np.testing.assert_allclose(
        [entry["score"] for entry in answer], np.exp([3, 3, 2, 1]) / np.exp([3, 3, 2, 1]).sum(), 1e-6
    )


def test_outputs_without_a_step_are_tensors(inferry, arguments):
    assert json.loads(inferry.succeeds(*arguments(IMAGE))) == {"y": [[1, 3, 2, 3]], "same": [[[[1, 3, 2, 3]]]]}
    assert json.loads(inferry.succeeds(*arguments(IMAGE + "outputs:\n  y:\n"))) == {"y": [[1, 3, 2, 3]]}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("a\nb b\nc\nd\n", ["b b", "d", "c", "a"]),
        ("\ufeffa\r\nb b\r\nc\r\nd", ["b b", "d", "c", "a"]),
        ("a \rb b\t\rc\rd\r\r", ["b b", "d", "c", "a"]),
        ("\na\n\nb b\nc\nd\n\n", ["b b", "d", "c", "a"]),
        ("\nb\nc\nd\n", ["b", "d", "c", ""]),
    ],
)
def test_files_as_people_save_them(inferry, arguments, tmp_path, text, labels):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    settings = "\ufeff" + classify("labels: labels.txt").replace("\n", "\r\n" if "\n" in text else "\r").strip()
    assert [entry["label"] for entry in json.loads(inferry.succeeds(*arguments(settings)))["y"]] == labels


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        ("input:\n  x: {}", 1, "Did you mean 'inputs'?"),
        ("inputs:\n  z:\n    image: {}", 2, "Did you mean 'x'?"),
        ("inputs:\n  x:\n    imgae: {}", 3, "Did you mean 'image'?"),
        ("inputs:\n  x:\n    image:\n      std: 1\n      maen: 3", 5, "Did you mean 'mean'?"),
        ("inputs:\n  x:\n    image:\n      std: 1\n      std: 3", 5, "twice"),
        ("inputs:\n  x: {}", 1, "'x' has no step"),
        ("inputs:\n  x: [1", 2, "not valid YAML"),
        ("inputs: &loop\n  x: *loop", 2, "too deeply nested"),
        ("signature: other\n" + IMAGE, 1, "other"),
        (IMAGE.replace("{}", "{resize: opencv-bilinear}"), 3, "Did you mean 'opencv-linear'?"),
        (IMAGE.replace("{}", "{size: [4, 1, 1]}"), 3, "[height, width]"),
        (IMAGE.replace("{}", "{size: 8}"), 3, "does not fit input 'x' of shape [1, 1, 1, 4]"),
        (IMAGE.replace("{}", "{channels: rgb}"), 3, "does not fit"),
        (IMAGE.replace("{}", "{mean: [1, 2, 3]}"), 3, "3 numbers for 1 channel"),
        (IMAGE.replace("{}", "{scale: 1/0}"), 3, "needs a number"),
        (IMAGE.replace("{}", "{std: 0}"), 3, "cannot be 0"),
        (IMAGE.replace("{}", "{short_side: 9}"), 3, "needs a crop"),
        (IMAGE.replace("{}", "{crop: center, short_side: 3}"), 3, "from 4 to"),
        (IMAGE.replace("{}", "{crop: center, letterbox: center}"), 3, "exclude each other"),
        (IMAGE.replace("{}", "{fill: 114}"), 3, "needs a letterbox"),
        (IMAGE.replace("{}", "{size: free}"), 3, "does not leave the picture's size free"),
        ("inputs:\n  x:\n    image: {}\n    constant: 1", 4, "both `image` and `constant`"),
        ("inputs:\n  x:\n    constant: 1", 1, "no input takes an item"),
        (classify("labels: {cat: 1}"), 6, "not the number of a class"),
        (classify("softmax: true, sigmoid: true"), 6, "exclude each other"),
        (classify("lables: [a]"), 6, "Did you mean 'labels'?"),
        (classify("labels: [a, b, c]"), 6, "3 labels for 4 classes"),
        (classify("labels: ../labels.txt"), 6, "outside the model's folder"),
        (classify("top: 0"), 6, "whole number"),
        (classify("softmax: perhaps"), 6, "'perhaps'"),
    ],
)
def test_a_wrong_file_fails_at_load_with_its_line(inferry, arguments, settings, line, words):
    message = inferry.fails(*arguments(settings))
    assert f"inferry.yaml, line {line}: " in message
    assert words in message


@pytest.mark.parametrize(
    ("settings", "shape", "dtype", "words"),
    [
        (IMAGE, ["n", 1, "h", "w"], "float32", "Set `size"),
        (IMAGE, ["n", "a", "b", "c"], "float32", "Set `layout`"),
        (IMAGE.replace("{}", "{scale: 0.5}"), [1, 1, 1, 4], "uint8", "cannot hold 0.5"),
        (IMAGE.replace("{}", "{mean: 1}"), [1, 1, 1, 4], "string", "is string"),
        (IMAGE + "outputs: {same: {classify: }}", [1, 1, 2, 2], "float32", "not one score for each class"),
        ("serving: {}\n", [1, 1, 1, 4], "float32", "no pipeline"),
        ("# Nothing yet.\n", [1, 1, 1, 4], "float32", "no pipeline"),
    ],
)
def test_a_pipeline_must_fit_the_model(inferry, arguments, settings, shape, dtype, words):
    assert words in inferry.fails(*arguments(settings, shape, dtype))


def test_label_files_that_cannot_be_read(inferry, arguments, tmp_path):
    command = arguments(classify("labels: labels.txt"))
    assert "labels.txt: there is no such file" in inferry.fails(*command)
    (tmp_path / "labels.txt").write_text("a\nb\nc\nd\n", "utf-16")
    assert "Save the file as UTF-8" in inferry.fails(*command)


def test_a_missing_file_gets_its_own_line(inferry):
    done = inferry.call("run", DIGITS, "absent.png", DIGITS / "seven.png")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["file"], second["digit"][0]["label"]) == (1, "absent.png", "seven")
    assert "1 of 2 files failed" in done.stderr
