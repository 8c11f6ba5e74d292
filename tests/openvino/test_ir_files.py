"""Names, files, state and bad input, on IRs that are written by hand."""

import json
import random
import re

import numpy as np
import pytest
from inferry import load
from servers import serving

X = np.array([[1, -2, 3]], "float32")
BIAS = np.array([[10, 1, -30]], "float32")
Y = np.maximum(X + BIAS, 0)


class Ir:
    def __init__(self, version=11):
        self.version, self.layers, self.edges, self.weights = version, [], [], b""

    def add(self, kind, name, *inputs, names="", outputs=1, opset="opset1", sizes=(1, 3), **data):
        """Inputs are layers, or pairs of a layer and one of its ports' ids."""
        layer = len(self.layers)
        dims = "".join(f"<dim>{size}</dim>" for size in sizes)
        for port, source in enumerate(inputs):
            producer, output = source if isinstance(source, tuple) else (source, 10)
            self.edges.append(
                f'<edge from-layer="{producer}" from-port="{output}" to-layer="{layer}" to-port="{port}"/>'
            )
        self.layers.append(
            f'<layer id="{layer}" name="{name}" type="{kind}" version="{opset}">\n'
            + "<data {}/>\n".format(" ".join(f'{key}="{value}"' for key, value in data.items()))
            + "<input>{}</input>\n".format("".join(f'<port id="{port}"/>' for port in range(len(inputs))))
            + "<output>{}</output></layer>".format(
                "".join(f'<port id="{10 + i}" precision="FP32" names="{names}">{dims}</port>' for i in range(outputs))
            )
        )
        return layer

    def input(self, name, shape="1,3", **more):
        return self.add("Parameter", name, shape=shape, element_type="f32", **more)

    def const(self, name, value, kind="f32"):
        place = {"offset": len(self.weights), "size": value.nbytes, "shape": ",".join(map(str, value.shape))}
        self.weights += value.tobytes()
        return self.add("Const", name, element_type=kind, sizes=value.shape, **place)

    def result(self, source):
        self.add("Result", f"result{len(self.layers)}", source, outputs=0)
        return self

    def save(self, folder):
        layers, edges = "\n".join(self.layers), "\n".join(self.edges)
        net = f'<net name="net" version="{self.version}">\n<layers>{layers}</layers>\n<edges>{edges}</edges></net>'
        (folder / "model.xml").write_text(f'<?xml version="1.0"?>\n{net}\n')
        if self.weights:
            (folder / "model.bin").write_bytes(self.weights)
        return folder / "model.xml"


def biased(version=11, shape="1,3"):
    ir = Ir(version)
    total = ir.add("Add", "adder", ir.input("in", shape, names="x,x:0"), ir.const("bias", BIAS), auto_broadcast="numpy")
    return ir.result(ir.add("ReLU", "rectifier", total, names=r"y,z\,1,scores:0"))


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    return biased().save(folder)


@pytest.fixture
def refusal(inferry, tmp_path):
    def run(path, *flags, x=X):
        np.save(tmp_path / "x.npy", x)
        return inferry.fails("run", path, "--input", f"x={tmp_path}/x.npy", *flags)

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path


def answers_rightly(run_model, path, *flags):
    return np.array_equal(run_model(path, {"x": X}, "--output", "y", *flags)["y"], Y)


def test_inspect_shows_each_tensors_first_name(inferry, model):
    shown = json.loads(inferry.succeeds("inspect", model, "--json"))
    signature = shown["signatures"][0]
    assert shown["format"] == "OpenVINO IR"
    assert [port["name"] for port in signature["inputs"] + signature["outputs"]] == ["x", "scores:0"]


@pytest.mark.parametrize("name", ["y", "z,1", "scores:0", "scores", "y:0", "rectifier", "rectifier.0", "result4"])
def test_a_tensor_has_several_names(run_model, model, name):
    assert np.array_equal(run_model(model, {"in": X}, "--output", name)[name], Y)


def test_any_layer_can_be_fed_or_fetched(run_model, model):
    assert np.array_equal(run_model(model, {"x:0": X}, "--output", "adder")["adder"], X + BIAS)
    assert np.array_equal(run_model(model, {"adder": X}, "--output", "y")["y"], np.maximum(X, 0))


def test_outputs_of_one_layer_go_by_their_numbers(run_model, tmp_path):
    ir = Ir()
    cut = ir.add("Split", "cut", ir.input("x"), ir.const("axis", np.array(1, "int64"), "i64"), outputs=3, num_splits=3)
    path = ir.result((cut, 12)).result((cut, 10)).save(tmp_path)
    assert {name: value.item() for name, value in run_model(path, {"x": X}).items()} == {"cut.2": 3, "cut.0": 1}
    assert run_model(path, {"x": X}, "--output", "cut:1")["cut:1"].item() == -2


def test_layers_that_share_a_name_give_separate_outputs(run_model, tmp_path):
    ir = Ir()
    x = ir.input("x")
    outputs = run_model(ir.result(ir.add("Abs", "y", x)).result(ir.add("Negative", "y", x)).save(tmp_path), {"x": X})
    assert np.array_equal(list(outputs.values()), [abs(X), -X])


def test_the_path_is_either_file_or_the_folder(run_model, model):
    (model.parent / "config.json").write_text('{"architectures": []}')
    (model.parent / "plugins.xml").write_text("<ie/>")
    assert all(answers_rightly(run_model, path) for path in (model, model.with_suffix(".bin"), model.parent))


def test_weights_may_have_another_name(run_model, refusal, model):
    moved = model.with_suffix(".bin").rename(model.parent / "trained.dat")
    assert re.search(r"model\.bin: the weights file is missing.*--weights", refusal(model))
    assert answers_rightly(run_model, model, "--weights", moved)


def test_weights_may_be_a_link_only_to_where_the_model_lies(run_model, refusal, model, tmp_path):
    for suffix in (".bin", ".xml"):
        path = model.with_suffix(suffix)
        path.symlink_to(path.rename(tmp_path / f"blob{len(suffix)}{suffix[1]}"))
        if suffix == ".bin":
            assert "outside the model's folder" in refusal(model)
    assert answers_rightly(run_model, model)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: text.replace("<net", f"<!-- {'A licence. ' * 50} -->\n<net").encode(),
        lambda text: text.replace("ReLU", "RELU").replace("numpy", "NumPy").replace("1,3", " 1, 3").encode(),
    ],
)
def test_the_xml_as_editors_save_it(run_model, model, save):
    model.write_bytes(save(model.read_text()))
    assert answers_rightly(run_model, model)


@pytest.mark.parametrize("shape", ["?,3", "-1,-1", "1..4,..3", "2..,3", "..."])
def test_open_sizes(run_model, tmp_path, shape):
    outputs = run_model(biased(shape=shape).save(tmp_path), {"x": X.repeat(4, 0)})
    assert np.array_equal(outputs["scores:0"], Y.repeat(4, 0))


@pytest.mark.parametrize("rows", [1, 5])
def test_bounds_hold(refusal, tmp_path, rows):
    assert "outside the model's bounds [2..4,3]" in refusal(biased(shape="2..4,3").save(tmp_path), x=X.repeat(rows, 0))


def test_only_version_10_may_have_stray_attributes(run_model, refusal, tmp_path):
    stray = ("auto_broadcast", 'visualize="False" auto_broadcast')
    assert answers_rightly(run_model, edit(biased(10).save(tmp_path), *stray))
    assert "attribute 'visualize' is not supported" in refusal(edit(biased(11).save(tmp_path), *stray))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version="11"', 'version="7"', r"IR version 7, and only versions 10 and 11 .* Convert the original"),
        ('version="11"', 'version="12"', r"IR version 12"),
        ('offset="0"', 'offset="4"', r"layer 'bias': its 12 bytes at offset 4 lie outside .*model\.bin, which has 12"),
        ('offset="0"', 'offset="9223372036854775807"', r"layer 'bias': .* lie outside"),
        ('offset="0"', 'offset="-1"', r"layer 'bias': .* lie outside"),
        ('size="12"', 'size="8"', r"layer 'bias': it has shape \[1, 3\] of f32, but its 8 bytes hold only shape \[2\]"),
        ('12" shape="1,3"', '12" shape="1,2"', r"layer 'bias': .* shape \[1, 2\], but the graph needs \[1, 3\]"),
        ('shape="1,3"', 'shape="1,x"', r"input 'in': '1,x' is not a shape"),
        ('element_type="f32" offset', 'element_type="f8e4m3" offset', r"Const of type f8e4m3 \(node 'bias'\)"),
        ('from-layer="0"', 'from-layer="3"', r"is part of a cycle"),
        ('from-layer="0"', 'from-layer="77"', r'from-layer="77", which does not exist'),
        ('<edge from-layer="1"', '<gone from-layer="1"', r"no edge leads to input 1 of layer 'adder'"),
        ('<layer id="1"', '<layer id="0"', r"two <layer> have id 0"),
        ('"ReLU" version="opset1"', '"ReLU" version="opset99"', r"ReLU of version 'opset99' \(node 'rectifier'\)"),
        ('"numpy"', '"pdpd"', r"node 'adder' \(OpenVINO Add\): attribute 'auto_broadcast' is 'pdpd'"),
        ("</net>", "", r"the XML is damaged near byte \d+"),
    ],
)
def test_bad_files_are_refused_by_name(refusal, model, old, new, message):
    assert re.search(message, refusal(edit(model, old, new)))


def test_a_short_weights_file(refusal, model):
    model.with_suffix(".bin").write_bytes(BIAS.tobytes()[:-1])
    assert re.search(r"layer 'bias': .*model\.bin, which has 11\. Give the whole", refusal(model))


def test_weights_that_do_not_fit_their_layer(refusal, tmp_path):
    ir = Ir()
    path = ir.result(ir.add("MatMul", "dense", ir.input("x"), ir.const("w", np.ones((4, 2), "float32")))).save(tmp_path)
    assert re.search(r"node 'dense'.*\[1, 3\].*\[4, 2\]", refusal(path))


def test_unsupported_ops_are_named_together_and_only_where_needed(run_model, refusal, tmp_path):
    ir = biased()
    path = ir.result(ir.add("Second", "b", ir.add("First", "a", 3, opset="extension"))).save(tmp_path)
    assert "First (node 'a'), Second (node 'b')" in refusal(path)
    assert answers_rightly(run_model, path)


def test_random_numbers_are_refused(refusal, tmp_path):
    ir = Ir()
    ends = [ir.const(f"end{end}", np.array(end, "float32")) for end in (0, 1)]
    noise = ir.add("RandomUniform", "noise", ir.const("sizes", np.array([1, 3]), "i64"), *ends, output_type="f32")
    path = ir.result(ir.add("PReLU", "y", ir.input("x"), noise)).save(tmp_path)
    assert "node 'noise' (OpenVINO RandomUniform): the answer would depend on random numbers" in refusal(path)


@pytest.mark.parametrize("grows", [False, True])
def test_variables_keep_their_values_between_requests(inferry, tmp_path, grows):
    """A running sum, or a cache of every row, that starts from the first request's own input."""
    ir, sizes = Ir(), (-1 if grows else 1, 3)
    x = ir.input("x")
    state = ir.add("ReadValue", "read", x, opset="opset6", variable_id="v", sizes=sizes)
    updated = ir.add("Concat", "y", state, x, axis=0, sizes=sizes) if grows else ir.add("Add", "y", state, x)
    ir.add("Assign", "assign", updated, opset="opset6", variable_id="v")
    with serving(inferry, ir.result(updated).save(tmp_path)) as server:
        replies = [server.post("/v1/models/model:predict", {"inputs": [[n] * 3]}).json["outputs"] for n in (1, 5)]
    assert [[row[0] for row in rows] for rows in replies] == ([[1, 1], [1, 1, 5]] if grows else [[2], [7]])


def test_each_python_request_has_its_own_variables(tmp_path):
    ir = Ir()
    x = ir.input("x")
    total = ir.add("Add", "y", ir.add("ReadValue", "read", x, opset="opset6", variable_id="v", sizes=(1, 3)), x)
    ir.add("Assign", "assign", total, opset="opset6", variable_id="v")
    model = load(ir.result(total).save(tmp_path))
    first, second = model.create_infer_request(), model.create_infer_request()
    assert [request.infer([[1, 1, 1]])[0][0, 0] for request in (first, first, second, first)] == [2, 3, 2, 4]
    first.reset_state()
    assert first.infer([[1, 1, 1]])[0][0, 0] == 2


def test_a_long_chain_of_layers_in_any_order(run_model, tmp_path):
    ir = Ir()
    last = ir.input("x")
    for index in range(3001):
        last = ir.add("Identity" if index else "Negative", f"n{index}", last, opset="opset16")
    random.Random(1).shuffle(ir.result(last).layers)
    assert np.array_equal(run_model(ir.save(tmp_path), {"x": X})["n3000"], -X)


def test_a_folder_with_another_model_is_refused_unless_the_ir_is_named_after_it(inferry, model):
    inferry.succeeds("convert", model, model.with_name("other.onnx"))
    assert "several models: 'model.xml', 'other.onnx'" in inferry.fails("inspect", model.parent)
    model.with_name("other.onnx").rename(model.with_name("model.onnx"))
    assert json.loads(inferry.succeeds("inspect", model.parent, "--json"))["format"] == "ONNX"
