"""What `inferry convert` writes. OpenVINO itself reads the IR where it is installed; inferry always does."""

import collections
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import onnx
import pytest
import replay
from onnx_harness import graph, ints, model, node, noise, run_onnxruntime

TESTS = Path(__file__).parents[1]
ARCHIVES = [
    "keras/recorded.tar.xz",
    "mxnet/recorded.tar.xz",
    "tensorflow/saved/tf1.tar.xz",
    "tensorflow/saved/tf2.tar.xz",
]


@pytest.fixture(params=["onnx", "xml"])
def out(request, tmp_path):
    (tmp_path / "written").mkdir()
    return tmp_path / "written" / f"model.{request.param}"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    for archive in ARCHIVES:
        shutil.unpack_archive(TESTS / archive, folder)
    return {case.name: case for case in replay.cases_in(folder)}


def ops_of(path):
    if path.suffix == ".onnx":
        return collections.Counter(step.op_type for step in onnx.load(path).graph.node)
    return collections.Counter(layer.get("type") for layer in ElementTree.parse(path).iterfind("layers/layer"))


def saved(source, out):
    path = out.parents[1] / "source.onnx"
    onnx.save(source, path)
    return path


def assert_converts(source, out, *feeds):
    case = replay.Case("", saved(source, out), [(inputs, run_onnxruntime(source, inputs)) for inputs in feeds])
    assert replay.outcome(case, out, [], may_fix=False) == ("pass", "")


@pytest.mark.parametrize(
    "name",
    [
        "keras224-bidirectional",
        "keras224-convolutions",
        "keras224-masks",
        "keras3-masks",
        "keras3-normalization",
        "tf_keras-attention",
        "tf1-dropout-0/0",
        "tf1-dynamic_rnn-0/0",
        "tf2-nested_control_flow-0/4",
        "tf2-recurrent_layers-0/0",
    ],
)
def test_recorded_models_give_their_framework_s_answers(recorded, out, name):
    case = recorded[name]
    assert replay.outcome(case, out, list(case.runs[0][1]), may_fix=False) == ("pass", "")


@pytest.mark.parametrize(
    ("name", "cells"),
    [("tf1-dynamic_rnn-0/0", {"LSTM": 1, "GRU": 2}), ("tf2-recurrent_layers-0/0", {"LSTM": 2, "RNN": 1})],
)
def test_tensorflow_s_loops_become_recurrent_ops(inferry, recorded, out, name, cells):
    inferry.succeeds("convert", recorded[name].model, out)
    assert {cell: ops_of(out)[cell if out.suffix == ".onnx" else f"{cell}Sequence"] for cell in cells} == cells


def convolutional():
    nodes = [
        node("Conv", "x,w", "a", pads=[1, 1, 1, 1]),
        node("BatchNormalization", "a,scale,shift,shift,scale", "b"),
        node("Clip", "b,zero,six", "c"),
        node("BatchNormalization", "c,scale,shift,shift,scale", "d"),
        node("Conv", "d,depthwise", "e", group=4, pads=[1, 1, 1, 1]),
        node("GlobalAveragePool", "e", "f"),
        node("Mul", "e,f", "g"),
        node("Resize", "g,,twice", "h", mode="linear"),
        node("MaxPool", "h", "i", kernel_shape=[2, 2], strides=[2, 2]),
        node("Concat", "i,c", "j", axis=1),
        node("Softmax", "j", "y", axis=1),
    ]
    constants = {"w": noise(4, 3, 3, 3), "depthwise": noise(4, 1, 3, 3), "scale": 1 + noise(4) ** 2, "shift": noise(4)}
    constants |= {"zero": np.float32(0), "six": np.float32(6), "twice": np.float32([1, 1, 2, 2])}
    source = model(nodes, {"x": noise(1, 3, 5, 6)}, constants=constants)
    source.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    return source


def test_a_convolutional_network_comes_out_as_it_would_be_exported(out):
    assert_converts(convolutional(), out, {"x": noise(1, 3, 5, 6)}, {"x": noise(2, 3, 8, 4)})
    ops = ops_of(out)
    assert "Transpose" not in ops
    if out.suffix == ".onnx":
        assert (ops["Conv"], ops["Clip"], ops["BatchNormalization"], ops["Add"], ops.total()) == (2, 1, 1, 0, 10)


def test_open_sizes_stay_open_unless_a_shape_is_given(inferry, out):
    source = saved(convolutional(), out)
    inferry.succeeds("convert", source, out)
    assert "[?, 3, ?, ?]" in inferry.succeeds("inspect", out)
    inferry.succeeds("convert", source, out, "--shape", "x=[?, 3, 8, 6]", "--output", "c")
    assert "[?, 4, 8, 6]" in inferry.succeeds("inspect", out)


def test_an_input_without_a_shape_gets_the_one_that_the_graph_accepts(inferry, out):
    source = convolutional()
    source.graph.input[0].type.tensor_type.ClearField("shape")
    assert "written as [?, 3, ?, ?]" in inferry.succeeds("convert", saved(source, out), out)


@pytest.mark.parametrize("seed", range(12))
def test_random_windows(out, seed):
    random = np.random.default_rng(seed)
    size, strides = random.integers(2, 4, 2).tolist(), random.integers(1, 3, 2).tolist()
    window = {"kernel_shape": size, "strides": strides}
    pads = {"pads": random.integers(0, 2, 4).tolist()}
    same = {"auto_pad": str(random.choice(["SAME_UPPER", "SAME_LOWER"]))}
    nodes = [
        node("MaxPool", "x", "a", ceil_mode=1, **window, **pads),
        node("AveragePool", "x", "b", ceil_mode=1, count_include_pad=seed % 2, **window, **pads),
        node("AveragePool", "x", "c", count_include_pad=seed % 2, **window, **same),
        node("Conv", "x,w", "d", **window, **same),
        node("ConvTranspose", "x,v", "e", output_padding=[stride - 1 for stride in strides], **window, **pads),
    ]
    feeds = [{"x": noise(2, 2, *random.integers(4, 9, 2))} for _ in range(1 if seed % 3 == 0 else 3)]
    source = model(
        nodes,
        feeds[0],
        "a,b,c,d,e",
        {"w": noise(2, 2, *size), "v": noise(2, 3, *size)},
        opset=22,
        open_sizes=seed % 3 != 0,
    )
    source.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 2
    assert_converts(source, out, *feeds)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op_type", "gates", "attributes", "sequence_op"),
    [
        ("LSTM", 4, {}, "LSTMSequence"),
        ("LSTM", 4, {"activations": ["HardSigmoid", "Tanh", "Tanh"]}, "Loop"),
        ("GRU", 3, {"linear_before_reset": 1}, "GRUSequence"),
        ("GRU", 3, {"clip": 0.7}, "Loop"),
    ],
)
def test_recurrent_layers_with_lengths(out, op_type, gates, attributes, sequence_op, direction):
    count = 2 if direction == "bidirectional" else 1
    attributes = {name: value * count if name == "activations" else value for name, value in attributes.items()}
    feeds = {"x": noise(5, 3, 2), "lengths": np.int32([5, 0, 2]), "h": noise(count, 3, 4)}
    constants = {"w": noise(count, 4 * gates, 2), "r": noise(count, 4 * gates, 4), "b": noise(count, 8 * gates)}
    outputs = "y,last_h,last_c" if op_type == "LSTM" else "y,last_h"
    step = node(op_type, "x,w,r,b,lengths,h", outputs, hidden_size=4, direction=direction, **attributes)
    assert_converts(model([step], feeds, outputs, constants), out, feeds)
    assert (op_type if out.suffix == ".onnx" else sequence_op) in ops_of(out)


def squeezing_if_narrow(last):
    branches = {"then_branch": graph([node("Squeeze", "x,one", "a")], {}, "a")}
    branches["else_branch"] = graph([node("Identity", "x", "b")], {}, "b")
    nodes = [node("Shape", "x", "width", start=1), node("Equal", "width,one", "narrow")]
    return model([*nodes, node("If", "narrow", "c", **branches), last], {"x": noise(2, 1)}, constants={"one": ints(1)})


def test_of_branches_that_differ_in_rank_the_one_that_can_run_is_written(out):
    assert_converts(squeezing_if_narrow(node("Concat", "c,c", axis=1)), out, {"x": noise(2, 3)})


def test_if_both_can_run_the_shape_is_asked_for(inferry, out):
    source = saved(squeezing_if_narrow(node("Relu", "c")), out)
    assert "--shape" in inferry.fails("convert", source, out)
    inferry.succeeds("convert", source, out, "--shape", "x=?,1")


def test_an_input_that_decides_an_axis_has_to_be_given(inferry, run_model, out, tmp_path):
    x = noise(2, 3)
    source = saved(model([node("ReduceSum", "x,axes", keepdims=0)], {"x": x, "axes": ints(1)}), out)
    assert "--input" in inferry.fails("convert", source, out)
    np.save(tmp_path / "axes.npy", ints(1))
    inferry.succeeds("convert", source, out, "--input", f"axes={tmp_path}/axes.npy")
    np.testing.assert_allclose(run_model(out, {"x": x})["y"], x.sum(1), rtol=1e-6)


@pytest.mark.parametrize(("given", "factor"), [(None, 3), ("weight", 5), ("factor", 5), ("factor:0", 5)])
def test_a_given_input_wins_over_its_default_under_any_name(inferry, run_model, out, tmp_path, given, factor):
    # The signature's name for the placeholder `factor` becomes `weight`.
    content = (TESTS / "command/examples_model/saved_model.pb").read_bytes()
    (tmp_path / "source").mkdir()
    (tmp_path / "source/saved_model.pb").write_bytes(re.sub(rb"factor(?=\x12(?!\x0bPlaceholder))", b"weight", content))
    np.save(tmp_path / "five.npy", np.float32(5))
    flags = ["--input", f"{given}={tmp_path}/five.npy"] if given else []
    inferry.succeeds("convert", tmp_path / "source", out, "--signature", "scale", *flags)
    assert run_model(out, {"x": np.float32([2])})["y"].tolist() == [2 * factor]


def test_awkward_names_and_outputs_that_are_inputs_constants_or_the_same(out):
    name = 'a,b <"é"> &'
    nodes = [node("Identity", "x", "copy"), node("Identity", "k", "constant"), node("Relu", "x", "y")]
    source = model([*nodes, node("Identity", "y", "z")], {"x": noise(3)}, "copy,constant,y,z", {"k": noise(2)})
    source.graph.node[-1].output[0] = source.graph.output[-1].name = name
    assert_converts(source, out, {"x": noise(3)})


def test_every_op_that_cannot_be_written_is_named_and_the_old_file_stays(inferry, out):
    nodes = [node("CumProd", "x,axis", "a", name="first"), node("BitCast", "a", name="second", to=6)]
    source = saved(model(nodes, {"x": noise(3)}, constants={"axis": np.int64(0)}, opset=26), out)
    out.write_text("old")
    message = inferry.fails("convert", source, out)
    assert "ONNX CumProd as Cumulate (node 'first')" in message
    assert "ONNX BitCast (node 'second')" in message
    assert [(path, path.read_text()) for path in out.parent.iterdir()] == [(out, "old")]


def test_a_model_may_replace_itself(inferry, run_model, out):
    feeds = {"x": noise(1, 3, 4, 4)}
    inferry.succeeds("convert", saved(convolutional(), out), out)
    before = run_model(out, feeds)["y"]
    inferry.succeeds("convert", out, out)
    np.testing.assert_allclose(run_model(out, feeds)["y"], before, atol=1e-6)


def test_neither_file_of_an_ir_appears_without_the_other(inferry, tmp_path):
    out = tmp_path / "written" / "model.xml"
    out.with_suffix(".bin").mkdir(parents=True)
    assert "model.bin: cannot write" in inferry.fails("convert", saved(convolutional(), out), out)
    assert [path.name for path in out.parent.iterdir()] == ["model.bin"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.tflite"], "End it in .onnx"),
        (["missing/model.onnx"], "cannot write the file"),
        (["model.onnx", "--shape", "x=1x3"], "is not a name and sizes"),
        (["model.onnx", "--shape", "z=1"], "no input 'z'"),
        (["model.onnx", "--shape", "x=1,5,4,4"], "ONNX Conv"),
        (["model.onnx", "--output", "z"], "no output or node named 'z'"),
        (["model.onnx", "--signature", "z"], "no signature 'z'"),
    ],
)
def test_bad_arguments(inferry, tmp_path, arguments, message):
    onnx.save(convolutional(), tmp_path / "source.onnx")
    assert message in inferry.fails("convert", tmp_path / "source.onnx", tmp_path / arguments[0], *arguments[1:])


def test_a_model_with_state_is_refused(inferry, recorded, out):
    folder = recorded["tf2-recurrent_layers-0/0"].model.parents[1]
    assert "keeps state from call to call" in inferry.fails("convert", folder / "tf2-stateful_layer-0/model", out)
