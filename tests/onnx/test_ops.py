"""Forms of ops that the node tests leave out, on inputs of open sizes, against ONNX Runtime."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_harness import Refused, assert_matches_onnxruntime, floats, ints, model, node, noise, run

IMAGE = noise(2, 4, 7, 6)
CUBE = noise(2, 3, 4)


def check(op_type, opset, x, *constants, outputs="y", **attributes):
    """The first input is fed, and the others are initializers. None leaves one out."""
    names = ["" if value is None else f"c{index}" for index, value in enumerate(constants)]
    given = {name: value for name, value in zip(names, constants, strict=True) if name}
    nodes = [node(op_type, ",".join(["x", *names]), outputs, **attributes)]
    assert_matches_onnxruntime(model(nodes, {"x": x}, outputs, given, opset), {"x": x})


@pytest.mark.parametrize(
    ("op_type", "opset", "x", "constants", "attributes"),
    [
        ("Softmax", 7, CUBE, [], {}),
        ("Softmax", 11, CUBE, [], {"axis": 0}),
        ("LogSoftmax", 12, CUBE, [], {"axis": -2}),
        ("Hardmax", 11, CUBE, [], {}),
        ("Clip", 7, CUBE, [], {"min": -0.5}),
        ("Clip", 10, CUBE, [], {"min": -0.5, "max": 0.25}),
        ("Clip", 11, CUBE, [None, np.float32(0.1)], {}),
        ("Pad", 7, IMAGE, [], {"pads": [0, 0, 1, 2, 0, 0, 3, 0], "value": 1.5}),
        ("Pad", 10, IMAGE, [], {"pads": [0, 0, 2, 1, 0, 0, 1, 2], "mode": "reflect"}),
        ("Pad", 11, IMAGE, [ints(0, 1, -2, 0, 0, 0, 1, -1)], {}),
        ("Slice", 9, IMAGE, [], {"starts": [1, -4], "ends": [100, -1], "axes": [3, 2]}),
        ("Slice", 10, IMAGE, [ints(-1), ints(-(2**63)), ints(2), ints(-2)], {}),
        ("Slice", 13, IMAGE, [np.int32([0, 1]), np.int32([1, 2**31 - 1])], {}),
        ("Upsample", 7, IMAGE, [], {"scales": [1.0, 1.0, 2.0, 3.0]}),
        ("Upsample", 9, IMAGE, [floats(1, 1, 1.5, 2.5)], {"mode": "linear"}),
        ("Resize", 10, IMAGE, [floats(1, 1, 0.6, 1.7)], {}),
        ("Resize", 10, IMAGE, [floats(1, 1, 0.6, 1.7)], {"mode": "linear"}),
        ("Resize", 11, IMAGE, [floats(), floats(), ints(2, 4, 9, 4)], {"mode": "cubic"}),
        ("Squeeze", 11, noise(1, 3, 1), [], {"axes": [-1]}),
        ("Squeeze", 13, noise(1, 3, 1), [], {}),
        ("Unsqueeze", 11, CUBE, [], {"axes": [-1, 0]}),
        ("ReduceSum", 11, CUBE, [], {"axes": [0, -1], "keepdims": 0}),
        ("ReduceL2", 13, ints(3, 4, 12), [], {}),
        ("ReduceLogSumExp", 13, floats(1000, 1000, -np.inf), [], {}),
        ("Dropout", 7, CUBE, [], {"ratio": 0.3}),
        ("BatchNormalization", 7, CUBE, [noise(3, 4) ** 2 + i for i in range(4)], {"spatial": 0}),
        ("BatchNormalization", 9, noise(5, 3), [noise(3) ** 2 + i for i in range(4)], {}),
        ("InstanceNormalization", 7, CUBE, [noise(3), noise(3, seed=1)], {}),
        ("GroupNormalization", 21, IMAGE, [noise(4), noise(4, seed=1)], {"num_groups": 2}),
        ("LRN", 7, IMAGE, [], {"size": 3, "alpha": 0.5}),
        ("PRelu", 9, IMAGE, [noise(4, 1, 1)], {}),
        ("Gemm", 7, noise(3, 2), [noise(4, 3), noise(4)], {"transA": 1, "transB": 1, "beta": 0.5}),
        ("Flatten", 9, IMAGE, [], {"axis": 4}),
        ("Tile", 7, CUBE, [ints(2, 0, 3)], {}),
        ("DepthToSpace", 11, IMAGE, [], {"blocksize": 2, "mode": "CRD"}),
        ("OneHot", 9, ints(0, 2, 7), [np.int64(4), floats(-1, 5)], {"axis": 0}),
        ("Scatter", 9, noise(3, 3), [ints(2, 0)[None], noise(1, 2)], {}),
        ("LpPool", 18, IMAGE, [], {"kernel_shape": [2, 3], "strides": [2, 2], "p": 3}),
        ("DFT", 17, noise(2, 7, 3, 1), [np.int64(10)], {"onesided": 1}),
        ("Cast", 13, ints(-3, 40), [], {"to": TensorProto.STRING}),
    ],
)
def test_one_node(op_type, opset, x, constants, attributes):
    check(op_type, opset, x, *constants, **attributes)


def test_several_outputs():
    check("Split", 7, IMAGE, outputs="a,b", axis=2, split=[2, 5])
    check("Split", 11, IMAGE, outputs="a,b,c", axis=-1)
    check("Split", 18, IMAGE, outputs="a,b,c", axis=2, num_outputs=3)
    check("TopK", 9, IMAGE.round(), outputs="a,b", axis=2, k=3)
    check("MaxPool", 12, IMAGE, outputs="a,b", kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1])
    check("MaxPool", 12, IMAGE, outputs="a,b", kernel_shape=[2, 2], dilations=[2, 1], storage_order=1)


PADDINGS = [{"pads": [1, 0, 2, 1]}, {"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}, {"auto_pad": "VALID"}]


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("strides", [[1, 1], [2, 3]])
def test_windows(padding, strides):
    check("Conv", 11, IMAGE, noise(6, 2, 3, 2), group=2, strides=strides, **padding)
    check("ConvTranspose", 11, IMAGE, noise(4, 3, 3, 4), noise(6), group=2, strides=strides, **padding)
    check("MaxPool", 12, IMAGE, kernel_shape=[3, 3], strides=strides, **padding)
    for ceil_mode, count_include_pad in itertools.product([0, 1] if "pads" in padding else [0], [0, 1]):
        rounding = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
        check("AveragePool", 19, IMAGE, kernel_shape=[3, 3], strides=strides, **rounding, **padding)


@pytest.mark.parametrize(
    "attributes",
    [
        {"output_shape": [14, 12]},
        {"output_shape": [16, 14]},
        {"output_padding": [1, 0], "pads": [1, 1, 1, 1], "dilations": [2, 1]},
    ],
)
def test_transposed_convolution_sizes(attributes):
    check("ConvTranspose", 11, IMAGE, noise(4, 2, 3, 3), strides=[2, 2], **attributes)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op_type", "gates", "attributes"),
    [("RNN", 1, {"clip": 0.7}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})],
)
def test_recurrent_layers_with_lengths_and_a_first_state(op_type, gates, attributes, direction):
    d = 2 if direction == "bidirectional" else 1
    weights = [noise(d, gates * 3, 2), noise(d, gates * 3, 3), noise(d, gates * 6), np.int32([5, 2, 0, 1])]
    states = [noise(d, 4, 3, seed=seed) for seed in range(2 if op_type == "LSTM" else 1)]
    outputs = "y,h,c" if op_type == "LSTM" else "y,h"
    x = noise(5, 4, 2)
    check(op_type, 14, x, *weights, *states, outputs=outputs, hidden_size=3, direction=direction, **attributes)


def test_recurrent_activations():
    activations = {"activations": ["HardSigmoid", "Relu", "Tanh"], "activation_alpha": [0.3], "activation_beta": [0.4]}
    check("LSTM", 7, noise(5, 4, 2), noise(1, 12, 2), noise(1, 12, 3), hidden_size=3, **activations)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,jk", [(2, 3, 4), (4, 5)]),
        ("ab,bc,cd->da", [(2, 3), (3, 4), (4, 5)]),
        ("iji,k->kj", [(3, 2, 3), (4,)]),
        ("b...d,...d->b...", [(2, 3, 4), (3, 4)]),
        ("ba", [(2, 3)]),
    ],
)
def test_einsum(equation, shapes):
    feeds = {f"x{index}": noise(*shape) for index, shape in enumerate(shapes)}
    assert_matches_onnxruntime(model([node("Einsum", ",".join(feeds), equation=equation)], feeds), feeds)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_grid_sample_far_outside(mode, padding_mode):
    for align_corners in (0, 1):
        check(
            "GridSample",
            20,
            IMAGE,
            noise(2, 5, 3, 2) * 2,
            mode=mode,
            padding_mode=padding_mode,
            align_corners=align_corners,
        )


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_regions_that_leave_the_picture(mode):
    regions = np.float32([[-3, -3, 4, 4], [2, 1, 30, 9], [1, 1, 1, 1]])
    check("RoiAlign", 16, IMAGE, regions, ints(1, 0, 1), mode=mode, output_height=2, output_width=3)


def test_long_integer_products_are_exact():
    x = np.full((2, 3000), 255, np.uint8)
    weights = np.random.default_rng(0).integers(200, 256, (3000, 3)).astype(np.uint8)
    got = run(model([node("MatMulInteger", "x,w")], {"x": x}, constants={"w": weights}), {"x": x})["y"]
    np.testing.assert_array_equal(got, x.astype(np.int32) @ weights.astype(np.int32))


def test_float16_keeps_float32_between_nodes():
    x = np.float16([300, -2.5])
    nodes = [node("Mul", "x,x", "square"), node("Sqrt", "square")]
    np.testing.assert_array_equal(run(model(nodes, {"x": x}), {"x": x})["y"], np.abs(x), strict=True)


def test_float16_between_casts_matches_onnxruntime():
    down = node("Cast", "x", "half", to=TensorProto.FLOAT16)
    computed = [down, node("Tanh", "half", "t"), node("Cast", "t", to=TensorProto.FLOAT)]
    assert_matches_onnxruntime(model(computed, {"x": CUBE}), {"x": CUBE})
    rounded = run(model([down, node("Cast", "half", to=TensorProto.FLOAT)], {"x": CUBE}), {"x": CUBE})["y"]
    np.testing.assert_array_equal(rounded, CUBE.astype(np.float16))


@pytest.mark.parametrize(
    ("op_type", "constants", "attributes", "message"),
    [
        ("Split", [ints(1, 2)], {}, r"reshaped|must have size"),
        ("GatherElements", [ints(9)[None, None]], {}, r"index 9 .* outside"),
        ("ScatterND", [ints(0, 0, -5)[None], floats(1)], {}, r"index -5 .* outside"),
        ("TopK", [ints(5)], {}, r"k is 5"),
        ("Softmax", [], {"axis": 3}, r"axis 3"),
        ("Relu", [], {"slope": 2.0}, r"attribute 'slope'"),
        ("Relu", [floats(1)], {}, r"too many"),
    ],
)
def test_a_node_that_cannot_be_right_is_named(op_type, constants, attributes, message):
    given = {f"c{index}": value for index, value in enumerate(constants)}
    outputs = "y,z" if op_type in ("Split", "TopK") else "y"
    nodes = [node(op_type, ",".join(["x", *given]), outputs, name="culprit", **attributes)]
    with pytest.raises(Refused, match=rf"'culprit' \(ONNX {op_type}\).*({message})"):
        run(model(nodes, {"x": CUBE}, constants=given), {"x": CUBE})
