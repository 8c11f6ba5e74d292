"""Models as ONNX Runtime's own tools quantise them or turn them to float16, against its answers."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_harness import assert_matches_onnxruntime, graph, ints, node, noise, run, run_onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16

PICTURES = {"x": noise(2, 3, 12, 12)}


def typed_model(nodes, inputs, outputs, constants):
    body = graph(nodes, inputs, outputs, constants, open_sizes=False)
    for index, step in enumerate(body.node):
        step.name = f"step{index}"
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model)


def network():
    nodes = [
        node("Conv", "x,w1,b1", "a", pads=[1, 1, 1, 1]),
        node("LeakyRelu", "a", "b", alpha=0.1),
        node("Conv", "b,w2", "c", group=8, pads=[1, 1, 1, 1]),
        node("Sigmoid", "c", "d"),
        node("Mul", "c,d", "e"),
        node("Add", "e,b", "f"),
        node("Where", "odd,f,e", "g"),
        node("MaxPool", "g", "h", kernel_shape=[2, 2], strides=[2, 2]),
        node("AveragePool", "g", "i", kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
        node("Concat", "h,i", "features", axis=1),
        node("GlobalAveragePool", "features", "j"),
        node("Reshape", "j,rows", "k"),
        node("Gemm", "k,w3,b3", "l", transB=1),
        node("MatMul", "l,w4", "m"),
        node("Softmax", "m", "y"),
    ]
    constants = {"w1": noise(8, 3, 3, 3) / 4, "b1": noise(8), "w2": noise(8, 1, 3, 3) / 3, "rows": ints(2, 16)}
    constants |= {"w3": noise(10, 16) / 4, "b3": noise(10), "w4": noise(10, 5) / 3, "odd": noise(12) > 0}
    return typed_model(nodes, PICTURES, "y,features", constants)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [PICTURES, {"x": noise(2, 3, 12, 12, seed=1)}]

    def get_next(self):
        return self.left.pop() if self.left else None


def assert_close(model, feeds, tolerance):
    want = run_onnxruntime(model, feeds)
    got = run(model, feeds)
    for name, value in want.items():
        assert got[name].dtype == value.dtype
        assert np.linalg.norm(np.float32(got[name]) - value) <= tolerance * np.linalg.norm(np.float32(value)), name


def op_types(model):
    return {step.op_type for step in model.graph.node}


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("codes", [QuantType.QUInt8, QuantType.QInt8, QuantType.QUInt16])
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_static_quantisation(tmp_path, form, codes, per_channel):
    if form == QuantFormat.QOperator and codes == QuantType.QUInt16:
        pytest.skip("only QDQ has 16-bit codes")
    path = tmp_path / "model.onnx"
    # Without VNNI, ONNX Runtime's products of full-range weights overflow.
    options = {"per_channel": per_channel, "activation_type": codes, "reduce_range": True}
    extra = {"ForceQuantizeNoInputCheck": True, "UseQDQContribOps": codes == QuantType.QUInt16}
    quantization.quantize_static(network(), path, Samples(), form, extra_options=extra, **options)
    model = onnx.load(path)
    if form == QuantFormat.QOperator:
        layers = "Add AveragePool Concat Conv GlobalAveragePool LeakyRelu MatMul Mul Sigmoid Softmax Where"
        assert op_types(model) >= {"QGemm", *(f"QLinear{layer}" for layer in layers.split())}
    # An average of codes can fall exactly between two, and then the order of its sum decides.
    got = run(model, PICTURES)
    steps = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for name, want in run_onnxruntime(model, PICTURES).items():
        apart = np.rint(np.abs(got[name] - want) / steps[f"{name}_scale"])
        assert apart.max() <= 1
        assert np.count_nonzero(apart) <= max(1, apart.size // 50)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantisation(tmp_path, per_channel):
    path = tmp_path / "model.onnx"
    quantization.quantize_dynamic(network(), path, per_channel=per_channel, weight_type=QuantType.QUInt8)
    assert op_types(onnx.load(path)) >= {"ConvInteger", "MatMulInteger", "DynamicQuantizeLinear"}
    assert_close(onnx.load(path), PICTURES, 1e-4)


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_dynamically_quantised_lstm_differs_only_by_the_rounding_of_its_state(tmp_path, per_channel):
    weights = {"w": noise(2, 32, 5) / 2, "r": noise(2, 32, 8) / 3, "b": noise(2, 64)}
    layer = node("LSTM", "x,w,r,b", hidden_size=8, direction="bidirectional")
    for steps, tolerance in ((1, 1e-5), (6, 1e-2)):
        feeds = {"x": noise(steps, 3, 5)}
        path = tmp_path / "model.onnx"
        source = typed_model([layer], feeds, "y", weights)
        quantization.quantize_dynamic(source, path, per_channel=per_channel, reduce_range=True)
        assert "DynamicQuantizeLSTM" in op_types(onnx.load(path))
        assert_close(onnx.load(path), feeds, tolerance)


def contributed(step, feeds, constants):
    step.domain = "com.microsoft"
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph([step], feeds, "y", constants), opset_imports=opsets, ir_version=8)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("inputs", ["x,w,scales", "x,w,scales,zeros,,bias"])
def test_weights_of_few_bits(inputs, bits):
    feeds = {"x": noise(2, 3, 40)}
    constants = {"w": random_bytes(6, 3, 2 * bits), "scales": noise(18) / 16, "bias": noise(6)}
    constants["zeros"] = random_bytes(6 * -(-3 * bits // 8))
    step = node("MatMulNBits", inputs, K=40, N=6, bits=bits, block_size=16)
    assert_matches_onnxruntime(contributed(step, feeds, constants), feeds, atol=1e-4)


@pytest.mark.parametrize(
    ("op_type", "inputs", "x"),
    [
        ("DynamicQuantizeMatMul", "x,w,scales,zeros,bias", noise(2, 3, 20)),
        ("MatMulIntegerToFloat", "x,w,scale,scales,zero,zeros,bias", random_bytes(2, 3, 20)),
    ],
)
def test_products_that_the_optimiser_fuses(op_type, inputs, x):
    constants = {"w": random_bytes(20, 6), "scales": noise(6) / 64, "zeros": random_bytes(6), "bias": noise(6)}
    constants |= {"scale": np.float32(0.02), "zero": np.uint8(120)}
    assert_matches_onnxruntime(contributed(node(op_type, inputs), {"x": x}, constants), {"x": x})


@pytest.mark.parametrize("keep_io_types", [False, True])
def test_float16(keep_io_types):
    model = convert_float_to_float16(network(), keep_io_types=keep_io_types)
    feeds = PICTURES if keep_io_types else {"x": np.float16(PICTURES["x"])}
    assert_close(model, feeds, 2**-10)
