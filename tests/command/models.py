"""Small ONNX models, built on the spot."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NUMERIC_TYPES = [
    *("float16", "float32", "float64", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
]


def port(name, dtype, shape):
    code = TensorProto.STRING if dtype == "string" else helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def save(path, nodes, inputs, outputs, **constants):
    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def identity(path, dtype="float32", shape=None, source="x", target="y"):
    node = helper.make_node("Identity", [source], [target])
    return save(path, [node], [port(source, dtype, shape)], [port(target, dtype, shape)])


def scaled(path, factor=2):
    """y = factor * x + 1 on rows of three, with the product named `product`."""
    nodes = [helper.make_node("Mul", ["x", "factor"], ["product"]), helper.make_node("Add", ["product", "one"], ["y"])]
    ports = [[port(name, "float32", ["batch", 3])] for name in "xy"]
    return save(path, nodes, *ports, factor=np.float32(factor), one=np.float32(1))


def sum_and_difference(path):
    nodes = [helper.make_node("Add", ["a", "b"], ["sum"]), helper.make_node("Sub", ["a", "b"], ["difference"])]
    ports = [[port(name, "float32", ["batch", 2]) for name in names] for names in ("ab", ("sum", "difference"))]
    return save(path, nodes, *ports)


def lookup(path):
    """Picks from [10, 20, 30]."""
    node = helper.make_node("Gather", ["table", "ids"], ["found"], name="pick")
    table = np.float32([10, 20, 30])
    return save(path, [node], [port("ids", "int64", ["n"])], [port("found", "float32", ["n"])], table=table)


def counter(path):
    """A loop of `turns` turns, which takes as long as a test wants."""
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Add", ["before", "turn"], ["after"])],
        "body",
        [port("turn", "int64", []), port("go", "bool", []), port("before", "int64", [])],
        [port("again", "bool", []), port("after", "int64", [])],
    )
    node = helper.make_node("Loop", ["turns", "yes", "zero"], ["total"], body=body)
    return save(path, [node], [port("turns", "int64", [])], [port("total", "int64", [])], yes=True, zero=np.int64(0))


def extremes(dtype):
    """A [2, 3] array with the awkward values of its type."""
    if dtype == "bool":
        return np.array([[True, False, True], [False, False, True]])
    if np.dtype(dtype).kind == "f":
        info = np.finfo(dtype)
        return np.array([[info.max, info.tiny, 1 / 3], [np.nan, np.inf, -np.inf]], dtype)
    info = np.iinfo(dtype)
    return np.array([[info.min, info.max, info.max - 1], [0, 1, 2]], dtype)
