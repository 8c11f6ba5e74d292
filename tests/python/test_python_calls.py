"""What the Python package takes and gives."""

import pickle
import shutil
from pathlib import Path

import inferry as package
import models
import numpy as np
import onnxruntime
import pytest
from inferry.offline_transformations import serialize
from inferry.runtime import Core
from onnx import TensorProto, helper

DIGITS = Path(__file__).resolve().parents[2] / "examples/digits"
ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def scaled(tmp_path):
    return package.load(models.scaled(tmp_path / "scaled.onnx"))


@pytest.mark.parametrize("as_ir", [False, True])
def test_openvinos_steps(tmp_path, as_ir):
    core = Core()
    assert [name for name in core.available_devices if not name.startswith("GPU.")] == ["CPU"]
    assert all(core.get_property(device_name=device, name="FULL_DEVICE_NAME") for device in core.available_devices)
    model = core.read_model(model=str(DIGITS / "model.onnx"))
    model.reshape([1, 1, 16, 16])
    if as_ir:
        serialize(model=model, model_path=str(tmp_path / "m.xml"), weights_path=str(tmp_path / "m.bin"))
        model = core.read_model(model=str(tmp_path / "m.xml"))
    compiled = core.compile_model(model=model, device_name="CPU")
    input_layer, output_layer = next(iter(compiled.inputs)), next(iter(compiled.outputs))
    assert (model.inputs[0].any_name, input_layer.element_type, output_layer.shape) == ("picture", np.float32, (1, 10))

    _, channels, height, width = input_layer.get_shape()
    picture = np.random.default_rng(0).random((width, height, channels))
    data = np.expand_dims(np.transpose(picture, (2, 1, 0)), 0).astype(np.float32)
    assert not data.flags.c_contiguous
    expected = onnxruntime.InferenceSession(DIGITS / "model.onnx").run(None, {"picture": data})[0]
    results = compiled([data])
    request = compiled.create_infer_request()
    request.infer(inputs={input_layer.any_name: data})
    for actual in (results[output_layer], results[model.output()], results["digit"], results[0], results[-1]):
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    np.testing.assert_allclose(request.get_output_tensor(output_layer.index).data, expected, atol=1e-5)


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
def test_every_type_comes_back_as_it_went(tmp_path, dtype):
    model = package.load(models.identity(tmp_path / "m.onnx", dtype))
    for x in (models.extremes(dtype), models.extremes(dtype)[1, 2], np.zeros((0, 2), dtype)):
        np.testing.assert_array_equal(model(x)["y"], x, strict=True)


def test_strings_bfloat16_and_lists(tmp_path):
    model = package.load(models.identity(tmp_path / "s.onnx", "string"))
    assert model([["中😀", b"\xff\0"]])[0].tolist() == [["中😀".encode(), b"\xff\0"]]
    assert model(np.array(["a", "bc"]))[0].tolist() == [b"a", b"bc"]
    assert model("one")[0].item() == b"one"

    node = helper.make_node("Identity", ["x"], ["y"])
    halves = [[helper.make_tensor_value_info(name, TensorProto.BFLOAT16, [2])] for name in "xy"]
    assert package.load(models.save(tmp_path / "b.onnx", [node], *halves))([1.5, 257])[0].tolist() == [1.5, 256]
    lists = [[helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, ["n"])] for name in "xy"]
    items = package.load(models.save(tmp_path / "l.onnx", [node], *lists))({"x": [ROWS[0], ROWS[1, :2]]})["y"]
    assert [item.tolist() for item in items] == [[0, 1, 2], [3, 4]]


def test_any_layout_gives_the_same_answer(scaled):
    unaligned = np.zeros(ROWS.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(2, 3)
    unaligned[:] = ROWS
    read_only = np.frombuffer(ROWS.tobytes(), np.float32).reshape(2, 3)
    others = [np.asfortranarray(ROWS), ROWS[::-1].copy()[::-1], ROWS.astype(">f4"), ROWS.astype(np.float64)]
    for x in (unaligned, read_only, *others, ROWS.astype(np.uint8), ROWS.tolist(), package.Tensor(ROWS)):
        np.testing.assert_array_equal(scaled(x)["y"], 2 * ROWS + 1, strict=True)
        np.testing.assert_array_equal(scaled({scaled.input(): x})["y"], 2 * ROWS + 1, strict=True)


def test_results_belong_to_the_caller(tmp_path):
    request = package.load(models.identity(tmp_path / "m.onnx")).create_infer_request()
    x = ROWS.copy()
    first = request.infer(x)[0]
    x += 1
    request.infer(x)[0][:] = 0
    del request
    np.testing.assert_array_equal(first, ROWS)
    np.testing.assert_array_equal(x, ROWS + 1)


def test_several_inputs_and_inner_tensors(tmp_path, scaled):
    model = package.load(models.sum_and_difference(tmp_path / "m.onnx"))
    a, b = np.float32([[5, 7]]), np.float32([[1, 2]])
    for inputs in ([a, b], {"b": b, 0: a}):
        assert {name: y.tolist() for name, y in model(inputs).items()} == {"sum": [[6, 9]], "difference": [[4, 5]]}
    assert list(model([a, b], outputs=["difference"])) == ["difference"]
    np.testing.assert_array_equal(scaled(ROWS, outputs=["product"])["product"], 2 * ROWS)
    assert scaled({"product": [1.0]})["y"].tolist() == [2]


def test_a_requests_own_tensors_are_filled_in_place(tmp_path):
    model = Core().read_model(models.scaled(tmp_path / "m.onnx"))
    model.reshape({"x": [2, 3]})
    request = package.compile_model(model).create_infer_request()
    request.get_input_tensor().data[:] = ROWS
    request.infer()
    np.testing.assert_array_equal(request.get_tensor("y").data, 2 * ROWS + 1)


def test_a_pipeline_takes_bytes_paths_and_lists_and_yields_to_tensors():
    model = package.load(DIGITS)
    seven = DIGITS / "seven.png"
    answer = model(seven)
    assert answer["digit"][0]["label"] == "seven"
    assert model([str(seven), seven.read_bytes(), {"picture": seven}]) == [answer] * 3
    assert model(np.zeros((1, 1, 16, 16), np.float32))["digit"].shape == (1, 10)


@pytest.mark.parametrize(
    ("inputs", "error", "words"),
    [
        ([[1, 2, 3], [4]], ValueError, "ragged"),
        (np.array([["a"] * 3]), TypeError, "strings"),
        (ROWS.astype(np.complex64), TypeError, "complex64"),
        ({"x": None}, TypeError, "object"),
        ({"z": ROWS}, KeyError, "no input, output or node named 'z'"),
        ({1: ROWS}, KeyError, "no input 1"),
        ({}, ValueError, "'x'"),
        (ROWS.T, ValueError, r"it has shape \[3, 2\]"),
        ([ROWS, ROWS], ValueError, "2 inputs were given"),
        (np.zeros([1] * 13, np.float32), package.Error, "12"),
    ],
)
def test_bad_inputs_raise_the_usual_exception(scaled, inputs, error, words):
    with pytest.raises(error, match=words):
        scaled(inputs)


def test_integers_are_never_changed_to_fit(tmp_path):
    model = package.load(models.identity(tmp_path / "m.onnx", "int32"))
    assert model(np.int64([5]))[0].dtype == np.int32
    with pytest.raises(ValueError, match="2147483648"):
        model(np.int64([2**31]))
    with pytest.raises(TypeError, match="float64"):
        model([1.5])


def test_bad_models_and_options(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        package.load(tmp_path / "nowhere")
    with pytest.raises(package.Error):
        package.load(b"\x01\x02\x03")
    with pytest.raises(ValueError, match=r"no device 'GPU\.7'"):
        Core().compile_model(DIGITS, "GPU.7")
    with pytest.raises(ValueError, match="no option 'thread'"):
        package.load(DIGITS, thread=1)
    model = Core().read_model(DIGITS)
    with pytest.raises(ValueError, match="node"):
        model.reshape([1, 5, 16, 16])
    assert model.input().shape[1] == 1


def test_a_pickle_carries_the_files(tmp_path):
    shutil.copytree(DIGITS, tmp_path / "copy")
    (tmp_path / "copy/unrelated.onnx").write_bytes(bytes(2 << 20))
    model = package.load(tmp_path / "copy/model.onnx")
    pickled = pickle.dumps(model)
    assert len(pickled) < 1 << 20
    models.scaled(tmp_path / "copy/model.onnx")
    with pytest.raises(pickle.PicklingError, match="changed"):
        pickle.dumps(model)
    shutil.rmtree(tmp_path / "copy")
    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert again(DIGITS / "seven.png") == model(DIGITS / "seven.png")

    read = Core().read_model((DIGITS / "model.onnx").read_bytes())
    read.reshape([3, 1, 16, 16])
    assert pickle.loads(pickle.dumps(read)).output().shape == (3, 10)
    assert pickle.loads(pickle.dumps(package.compile_model(read))).output().shape == (3, 10)
