"""Packing and opening archives, and giving them to inferry's own commands."""

import json
import stat
import struct
import subprocess
import zipfile
from pathlib import Path

import mms_models as models
import numpy as np
import pytest
from mms_servers import environment, form, ours, ours_0
from servers import DIGITS

SEVEN = DIGITS / "seven.png"
STOCK = "from mms.model_service.{0} import {1}\n\n\nclass Service({1}):\n    pass\n"
VISION = STOCK.format("mxnet_vision_service", "MXNetVisionService")
LISTS = STOCK.format("mxnet_model_service", "MXNetBaseService")


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    for name in ("TMPDIR", "INFERRY_PYTHON"):
        monkeypatch.setenv(name, environment(tmp_path)[name])
    (tmp_path / "picture.jpg").write_bytes(models.picture())
    monkeypatch.chdir(tmp_path)
    yield
    assert not list((tmp_path / "tmp").glob("inferry-*"))


def predict(inferry, archive, *arguments):
    return json.loads(inferry.succeeds("run", archive, *(arguments or ["picture.jpg"])))["prediction"]


def stock_classifier(**changes):
    return models.classifier() | {"service.py": VISION} | models.manifest_0("classifier", "service.py") | changes


@pytest.mark.parametrize(
    ("files", "source", "item"),
    [
        (models.classifier("net"), VISION, ["picture.jpg"]),
        (models.linear("net"), LISTS, ["--text", "[(1, 2.5e3, -3),]"]),
    ],
    ids=["pictures", "lists"],
)
def test_a_stock_service_needs_no_python_and_answers_as_its_python_does(inferry, tmp_path, files, source, item):
    native = predict(inferry, models.dot_model(tmp_path, "net", files | {"s.py": source}, "s.py"), *item)
    changed = models.dot_model(tmp_path, "net", files | {"s.py": source + "# A change.\n"}, "s.py")
    assert "--allow-python" in inferry.fails("run", changed, *item)
    assert predict(inferry, changed, *item, "--allow-python") == native


@pytest.mark.parametrize(
    "text", ["[[1, 2]]", "[[1, 2, 3], [4]]", "[[1, [2], 3]]", "[[1 2 3]]", "[[1, 2, 3]] x", "7", "[" * 99]
)
def test_bad_lists(inferry, tmp_path, text):
    archive = models.dot_model(tmp_path, "linear", models.linear() | {"s.py": LISTS}, "s.py")
    assert "input 'data'" in json.loads(inferry.call("run", archive, "--text", text).stdout)["error"]


def test_text_files_as_people_save_them_and_a_zip_of_the_folder_change_nothing(inferry, tmp_path):
    expected = predict(inferry, models.write_zip(tmp_path / "clean.model", stock_classifier()))
    files = stock_classifier()
    for name in ("synset.txt", "signature.json", "MANIFEST.json"):
        files[name] = "\ufeff" + files[name].rstrip("\n").replace("\n", " \r\n")
    files["service.py"] = VISION.replace("\n", "\r\n")
    files["labels/synset.txt"] = files.pop("synset.txt")
    nested = models.write_zip(tmp_path / "nested.model", {f"folder\\{name}": text for name, text in files.items()})
    assert predict(inferry, nested) == expected


def test_a_bad_item_gets_its_own_line(inferry, tmp_path):
    archive = models.write_zip(tmp_path / "a.model", stock_classifier())
    (tmp_path / "words.jpg").write_text("words")
    done = inferry.call("run", archive, "words.jpg", "picture.jpg", "absent.jpg")
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, [line.get("file") for line in lines]) == (1, ["words.jpg", None, "absent.jpg"])


def test_tensors_and_inspect_reach_the_model_inside_without_running_python(inferry, run_model, tmp_path):
    folder = models.write_folder(tmp_path / "linear", models.linear())
    archive = models.dot_model(tmp_path, "linear", models.linear(), "lists.py")
    inputs = {"data": np.ones((1, 3), np.float32)}
    np.testing.assert_equal(run_model(archive, inputs), run_model(folder, inputs))
    assert "fc_output" in inferry.succeeds("inspect", archive)


def test_serve_answers_each_archive_as_its_own_generation_does(inferry, tmp_path):
    models.write_zip(tmp_path / "stock.model", stock_classifier())
    models.dot_model(tmp_path, "linear", models.linear(), "lists.py")
    models.dot_mar(tmp_path, "mirror", {}, "mirror")
    inferry.succeeds("pack", DIGITS, "digits.mar")
    ports = ["--http-port", "0", "--grpc-port", "0"]
    command = [inferry.path, "serve", "stock.model", "linear.model", "mirror.mar", "digits.mar", *ports]
    assert "linear.model: its handler 'lists.py' is Python code" in inferry.fails(*command[1:])
    with ours([*command, "--allow-python", "--run-timeout", "1"], tmp_path) as running:
        server = running.inference
        assert server.post("/predictions/stock", models.picture()).json["prediction"] == predict(inferry, "stock.model")
        assert "JPEG" in server.post("/predictions/stock", b"words").json["message"]
        assert server.post("/predictions/mirror", b"x").json["body"] == ["bytearray", "x"]
        assert server.post("/predictions/mirror", *form(do="hang")).status == 504
        assert server.post("/predictions/digits", SEVEN.read_bytes()).json["digit"][0]["label"] == "seven"
        total = server.post("/linear/predict", *form(data="[[1, 2, 3]]")).json["prediction"]["sum"]
        outputs = server.post("/v1/models/linear:predict", {"instances": [[2, 4, 6]]}).json["predictions"]
        assert sum(outputs[0]) == pytest.approx(total)


def test_export_and_the_service_as_the_last_word(inferry, tmp_path):
    models.write_folder(tmp_path / "ssd", models.detector())
    export = [inferry.path.with_name("mxnet-model-export"), "--model-name", "yyy", "--model-path=ssd"]
    subprocess.run([*export, "--service-file-path", models.HANDLERS / "mean_ssd.py"], check=True)
    boxes = predict(inferry, "yyy.model", "picture.jpg", "--allow-python")
    assert boxes
    (tmp_path / "zzzz.py").write_text(models.handler("mean_ssd.py")["mean_ssd.py"].replace("> 0.2", "> 2"))
    for words, expected in (([], boxes), (["zzzz.py"], []), (["--service", "zzzz.py"], [])):
        with ours_0(inferry.path, tmp_path, "--models", "xxx=yyy.model", *words) as server:
            assert server.inference.post("/xxx/predict", models.picture()).json == {"prediction": expected}


def test_pack_leaves_out_what_is_not_the_models_and_overwrites_only_if_told(inferry, tmp_path):
    extras = {".git/config": "", "__pycache__/a.pyc": "", "MAR-INF/MANIFEST.json": "old", "data/words.txt": "kept"}
    folder = models.write_folder(tmp_path / "model", extras | models.handler("mirror.py"))
    command = ["pack", folder, folder / "echo.mar", "--handler", "mirror.py:handle"]
    inferry.succeeds(*command)
    assert "--force" in inferry.fails(*command)
    inferry.succeeds(*command, "--force")
    with zipfile.ZipFile(folder / "echo.mar") as archive:
        assert archive.namelist() == ["MAR-INF/MANIFEST.json", "data/words.txt", "mirror.py"]
        assert json.loads(archive.read("MAR-INF/MANIFEST.json"))["model"] == {
            "modelName": "echo",
            "handler": "mirror:handle",
        }
    assert predict(inferry, folder / "echo.mar", "--text", "hi", "--allow-python")["body"] == ["str", "hi"]


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        (models.linear(), ["a.zip"], "must end in .model or .mar"),
        (models.linear(), ["a.mar"], "name a handler"),
        (models.linear(), ["a.model", "--handler", "absent.py"], "no handler 'absent.py'"),
        (
            models.linear() | {"linear-0001.params": ""},
            ["a.model"],
            "both 'linear-0000.params' and 'linear-0001.params'",
        ),
        ({"a-symbol.json": "", "a-best.params": ""}, ["a.model"], "no weights named a-EPOCH.params"),
        ({"signature.json": models.signature([1, 3])}, ["a.model"], "model"),
    ],
)
def test_what_cannot_be_packed(inferry, tmp_path, files, arguments, words):
    assert words in inferry.fails("pack", models.write_folder(tmp_path / "folder", files), *arguments)
    assert not (tmp_path / arguments[0]).exists()


@pytest.mark.parametrize("name", ["stock-0.1.0.model", "pipeline-0.1.0.mar"])
def test_what_an_earlier_release_packed_still_opens(inferry, name):
    """These two files must never be made again."""
    assert "n06 class 6" in inferry.succeeds("run", Path(__file__).with_name("released") / name, "picture.jpg")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"../escaped.txt": "x"}, "outside the archive's folder"),
        ({"a\\..\\..\\escaped.txt": "x"}, "outside the archive's folder"),
        ({"a/" * 100 + "b": "x"}, "folders deep"),
        ({"synset.txt/inner": "x"}, "cannot unpack the entry 'synset.txt/inner'"),
        ({"MANIFEST.json": '{"Model": '}, "a.model: MANIFEST.json: it is not valid JSON"),
        ({"MANIFEST.json": '{"Model": {"Service": []}}'}, "'Model/Service' must be a string"),
        ({"MANIFEST.json": '{"Model": {"Symbol": "../../x-symbol.json"}}'}, "outside the model's folder"),
        (models.manifest_0("other", "service.py"), "names 'other-symbol.json', which is not in the archive"),
        ({"signature.json": models.signature([1, 3], "text/csv")}, "'input_type' is 'text/csv'"),
        ({"signature.json": models.signature([1, "3"])}, "whole numbers"),
        ({"signature.json": models.signature([1, 3, 24])}, "[1, 3, height, width]"),
        ({"signature.json": models.signature([1, 3, 0, 0])}, "do not fit the model"),
        ({"synset.txt": b"\xff\xfea\0"}, "not UTF-8"),
    ],
)
def test_bad_archives(inferry, tmp_path, changes, words):
    assert words in inferry.fails(
        "run", models.write_zip(tmp_path / "a.model", stock_classifier(**changes)), "picture.jpg"
    )
    assert not list(tmp_path.rglob("escaped.txt"))


def test_absolute_names_and_links_are_refused(inferry, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for entry, words in ((link, "is a link"), (zipfile.ZipInfo(f"{tmp_path}/escaped.txt"), "outside")):
        assert words in inferry.fails("inspect", models.write_zip(tmp_path / "a.mar", {entry: str(tmp_path)}))
    assert not (tmp_path / "escaped.txt").exists()


@pytest.mark.parametrize(
    ("declared", "words"), [(2**31, "would inflate past 256 MiB"), (10, "damaged"), (10**6, "damaged")]
)
def test_an_entry_may_be_neither_huge_nor_other_than_it_says(inferry, tmp_path, declared, words):
    data = bytearray(models.write_zip(tmp_path / "a.mar", {"zeros": bytes(10**5)}).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, declared)
    (tmp_path / "a.mar").write_bytes(data)
    assert words in inferry.fails("inspect", "a.mar")


def test_a_damaged_archive_is_an_error_wherever_the_damage_is(inferry, tmp_path):
    whole = models.write_zip(tmp_path / "a.mar", stock_classifier()).read_bytes()
    expected = inferry.succeeds("run", "a.mar", "picture.jpg")
    random = np.random.default_rng(1)
    for at in random.integers(len(whole), size=15):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            (tmp_path / "a.mar").write_bytes(data)
            done = inferry.call("run", "a.mar", "picture.jpg")
            assert done.returncode == 1 or (done.returncode, done.stdout) == (0, expected)
