import json
import re
import shutil

import models
import numpy as np
import pytest
from onnx import TensorProto, helper
from servers import DIGITS

ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def scaled(tmp_path):
    return models.scaled(tmp_path / "scaled.onnx")


def test_version_and_devices(inferry):
    assert re.fullmatch(r"inferry \d+\.\d+\.\d+\n", inferry.succeeds("--version"))
    assert {"cpu", "reference"} <= {line.split()[0] for line in inferry.succeeds("devices").splitlines()}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no command"),
        (["frobnicate"], "frobnicate"),
        (["run"], "MODEL is required"),
        (["run", "m", "--precision", "rough"], "rough"),
        (["run", "m", "--threads", "-1"], "--threads"),
        (["run", "m", "--input", "x.npy"], "NAME=FILE.npy"),
        (["run", "m", "a.png", "--save", "out.npz"], "--save"),
        (["bench", "m", "--seconds", "nan"], "--seconds"),
        (["serve", "m", "--http-port", "70000"], "--http-port"),
        (["inspect", "no-such-model.onnx"], "no-such-model.onnx"),
    ],
)
def test_usage_errors(inferry, arguments, words):
    assert words in inferry.fails(*arguments)


def test_inspect(inferry, scaled):
    report = json.loads(inferry.succeeds("inspect", scaled, "--json"))
    assert report["signatures"][0]["inputs"] == [{"name": "x", "tensor": "x", "type": "float32", "shape": [-1, 3]}]
    assert report["unsupported_ops"] == []
    assert re.search(r"output +y +float32 +\[\?, 3\]", inferry.succeeds("inspect", scaled))


def test_inspect_lists_every_unsupported_op(inferry, tmp_path):
    nodes = [helper.make_node("Foo", ["x"], ["a"]), helper.make_node("Bar", ["a"], ["y"])]
    model = models.save(tmp_path / "m.onnx", nodes, *([models.port(name, "float32", [1])] for name in "xy"))
    report = json.loads(inferry.succeeds("inspect", model, "--json"))
    assert {op["type"] for op in report["unsupported_ops"]} == {"Foo", "Bar"}


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
@pytest.mark.parametrize("byte_order", "<>")
def test_every_type_survives_the_trip(run_model, tmp_path, dtype, byte_order):
    values = models.extremes(dtype)
    stored = values.astype(values.dtype.newbyteorder(byte_order))
    outputs = run_model(models.identity(tmp_path / "m.onnx", dtype), {"x": stored})
    np.testing.assert_array_equal(outputs["y"], values, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,), (2, 3, 4)])
@pytest.mark.parametrize("order", "CF")
def test_shapes_and_axis_orders(run_model, tmp_path, shape, order):
    values = np.array(np.random.default_rng(0).random(shape), np.float32, order=order)
    outputs = run_model(models.identity(tmp_path / "m.onnx"), {"x": values})
    np.testing.assert_array_equal(outputs["y"], values, strict=True)


@pytest.mark.parametrize("dtype", ["<U8", ">U8", "S"])
def test_strings_come_back_as_bytes(run_model, tmp_path, dtype):
    texts = np.array([["", "naïve"], ["广告 😀", "a\0b"]]).T
    encoded = np.char.encode(texts, "utf-8")
    given = encoded if dtype == "S" else texts.astype(dtype)
    assert run_model(models.identity(tmp_path / "m.onnx", "string"), {"x": given})["y"].tolist() == encoded.tolist()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions_and_the_summary(inferry, scaled, tmp_path, version):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, ROWS, version)
    summary = inferry.succeeds("run", scaled, "--input", f"x={tmp_path}/x.npy")
    assert summary == "y: float32 [2, 3]\n  1.0 3.0 5.0 7.0 9.0 11.0\n"


def test_names_are_kept_as_typed(inferry, tmp_path):
    model = models.identity(tmp_path / "m.onnx", source="in/a=b:0", target="/out/é=1:2")
    np.save(tmp_path / "k=v.npy", ROWS)
    inferry.succeeds("run", model, "--input", f"in/a=b:0={tmp_path}/k=v.npy", "--save", tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["/out/é=1:2"], ROWS)


def test_any_node_can_be_fed_or_fetched(run_model, scaled):
    outputs = run_model(scaled, {"x": ROWS}, "--output", "product")
    assert list(outputs) == ["product"]
    np.testing.assert_array_equal(outputs["product"], 2 * ROWS)
    np.testing.assert_array_equal(run_model(scaled, {"product": ROWS})["y"], ROWS + 1)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.array([{}], object), "object arrays"),
        (np.zeros(2, np.complex64), "dtype 'c8'"),
        (np.zeros(2, [("a", "f4")]), "structured"),
        (np.zeros((2, 4), np.float32), "[2, 4]"),
    ],
)
def test_unusable_arrays(inferry, scaled, tmp_path, values, words):
    np.save(tmp_path / "x.npy", values)
    assert words in inferry.fails("run", scaled, "--input", f"x={tmp_path}/x.npy")


def test_damaged_npy_files(inferry, scaled, tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, ROWS)
    whole = path.read_bytes()
    damaged = [whole[:length] for length in (0, 5, 9, 40, 128, len(whole) - 1)]
    damaged += [
        whole.replace(b"(2, 3), }" + b" " * 20, shape.ljust(29))
        for shape in (b"(-2, 3)", b"(9999999999999, 999999999)", b"(2")
    ]
    for content in damaged:
        path.write_bytes(content)
        assert "x.npy" in inferry.fails("run", scaled, "--input", f"x={path}")


def test_a_failed_save_leaves_the_old_file(inferry, tmp_path):
    node = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.BFLOAT16)
    output = helper.make_tensor_value_info("y", TensorProto.BFLOAT16, None)
    model = models.save(tmp_path / "m.onnx", [node], [models.port("x", "float32", [2, 3])], [output])
    np.save(tmp_path / "x.npy", ROWS)
    (tmp_path / "out.npz").write_text("old")
    message = inferry.fails("run", model, "--input", f"x={tmp_path}/x.npy", "--save", tmp_path / "out.npz")
    assert "output 'y'" in message
    assert "bfloat16" in message
    assert (tmp_path / "out.npz").read_text() == "old"


def test_saving_to_a_missing_folder(inferry, scaled, tmp_path):
    np.save(tmp_path / "x.npy", ROWS)
    assert "cannot write" in inferry.fails("run", scaled, "--input", f"x={tmp_path}/x.npy", "--save", tmp_path / "a/b")


def test_bench_makes_up_inputs_and_profiles(inferry, scaled):
    done = inferry.call("bench", scaled, "--seconds", "0.05", "--profile", "--json")
    assert "open sizes set to 1" in done.stderr
    report = json.loads(done.stdout)
    assert report["made_up_inputs"] == {"x": [1, 3]}
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["load_ms"] > 0
    assert report["peak_rss_mb"] > 1
    assert sum(kernel["steps"] for kernel in report["kernels"]) == len(report["profile"]) > 0


def test_bench_uses_given_inputs(inferry, tmp_path):
    model = models.identity(tmp_path / "m.onnx")
    assert "unknown rank" in inferry.fails("bench", model)
    np.save(tmp_path / "x.npy", ROWS)
    assert "median" in inferry.succeeds("bench", model, "--input", f"x={tmp_path}/x.npy", "--seconds", "0.01")


def test_bench_writes_a_trace(inferry, tmp_path):
    model, trace = models.sum_and_difference(tmp_path / "m.onnx"), tmp_path / "trace.json"
    report = json.loads(inferry.succeeds("bench", model, "--seconds", "0.02", "--profile", "--json", "--trace", trace))
    events = json.loads(trace.read_text())["traceEvents"]
    steps = [(step["kernel"], step["node"]) for step in report["profile"]]
    runs = [events[start : start + len(steps) + 1] for start in range(0, len(events), len(steps) + 1)]
    assert runs
    for run, *parts in runs:
        assert [(part["name"], part["args"]["node"]) for part in parts] == steps
        assert run["ts"] == parts[0]["ts"] < parts[-1]["ts"] + parts[-1]["dur"] < run["ts"] + run["dur"]
    assert "cannot write" in inferry.fails("bench", model, "--seconds", "1000", "--trace", tmp_path / "a/b.json")


def test_numpys_default_types_feed_narrower_inputs(run_model, scaled):
    np.testing.assert_array_equal(run_model(scaled, {"x": [[1, 2, 3]]})["y"], np.float32([[3, 5, 7]]), strict=True)


def test_a_folder_of_versions_means_the_highest(run_model, tmp_path):
    for version in (9, 10):
        models.scaled(tmp_path / f"m/{version}/model.onnx", factor=version)
    (tmp_path / "m/inferry.yaml").write_text("signatures: {s: {inputs: {given: x}, outputs: {found: y}}}")
    np.testing.assert_array_equal(run_model(tmp_path / "m", {"given": ROWS})["found"], 10 * ROWS + 1)
    models.scaled(tmp_path / "m/model.onnx")
    np.testing.assert_array_equal(run_model(tmp_path / "m", {"given": ROWS})["found"], 2 * ROWS + 1)


def test_bench_takes_open_sizes_from_the_pipeline(inferry, tmp_path):
    model = models.identity(tmp_path / "m.onnx", shape=["n", 3, "h", "w"])
    for size, shape in (("[20, 30]", [1, 3, 20, 30]), ("unfinished", [1, 3, 1, 1])):
        (tmp_path / "inferry.yaml").write_text(f"inputs: {{x: {{image: {{size: {size}}}}}}}")
        assert json.loads(inferry.succeeds("bench", model, "--seconds", 0, "--json"))["made_up_inputs"] == {"x": shape}


def test_init_finds_a_vocabulary_of_another_name(inferry, tmp_path):
    (tmp_path / "vocab_bgru.dict").write_text('{"a": 1}')
    model = models.identity(tmp_path / "m.onnx", "int32", ["n", 4])
    inferry.succeeds("init", model)
    assert "vocab_bgru.dict" in (tmp_path / "inferry.yaml").read_text()


@pytest.mark.parametrize(
    ("vocabulary", "line"),
    [
        ('{"手表": 1}', "split: jieba"),
        (json.dumps({"手表": 1}), "split: jieba"),
        ("手\n表\n", "split: characters"),
        ("[UNK]\n[CLS]\n[SEP]\n手\n", "split: wordpiece"),
        ("café\n", "# split: whitespace"),
    ],
)
def test_init_splits_as_the_vocabulary_suggests(inferry, tmp_path, vocabulary, line):
    (tmp_path / "vocab.txt").write_text(vocabulary)
    models.identity(tmp_path / "1/m.onnx", "int32", ["n", 4])
    assert "needs an edit" not in inferry.call("init", tmp_path).stderr
    assert f"\n      {line} " in (tmp_path / "inferry.yaml").read_text()


def test_init_and_bench_take_sizes_from_signature_json(inferry, tmp_path):
    model = models.identity(tmp_path / "m/m.onnx", shape=["n", 3, "h", "w"])
    declared = {"input_type": "image/jpeg", "inputs": [{"data_name": "x", "data_shape": [0, 3, 20, 30]}]}
    model.with_name("signature.json").write_text(json.dumps(declared))
    model.with_name("own.py").write_text("def handle(data, context): pass")
    inferry.succeeds("pack", model.parent, tmp_path / "m.mar", "--handler", "own.py:handle")
    for path in (model, tmp_path / "m.mar"):
        assert "size: [20, 30]" in inferry.succeeds("init", path, "--print")
        report = json.loads(inferry.succeeds("bench", path, "--seconds", 0, "--json"))
        assert report["made_up_inputs"] == {"x": [1, 3, 20, 30]}
    assert "--print" in inferry.fails("init", tmp_path / "m.mar")
    model.with_name("signature.json").write_text("another tool's")
    done = inferry.call("init", model, "--print")
    assert "size: [224, 224]" in done.stdout
    assert "No size is taken from signature.json" in done.stderr


def test_bench_makes_up_the_share_that_dropout_keeps(inferry, tmp_path):
    model = shutil.copy(DIGITS.with_name("spark") / "tagger.pb", tmp_path)
    report = json.loads(inferry.succeeds("bench", model, "--seconds", 0, "--json"))
    assert report["made_up_inputs"]["dropout"] == []
