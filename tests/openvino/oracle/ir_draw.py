"""Seeded random inputs for the cases, and a short way to make OpenVINO's ops."""

import sys

import numpy as np

sys.modules["openvino_telemetry"] = None  # Without it, the converter reports to nobody.

import openvino as ov  # noqa: E402
from openvino.utils.node_factory import NodeFactory  # noqa: E402

FACTORIES = {version: NodeFactory(f"opset{version}") for version in range(1, 18)}
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def const(value, dtype=None):
    """Python's floats become float32."""
    array = np.array(value, dtype)
    if dtype is None and array.dtype == np.float64:
        array = array.astype("float32")
    return ov.op.Constant(array).output(0)


def ops(kind, version, *inputs, **attributes):
    """The outputs of a new op. Inputs that are not outputs themselves become constants."""
    arguments = [value if isinstance(value, ov.Output) else const(value) for value in inputs]
    return FACTORIES[version].create(kind, arguments, attributes).outputs()


def op(kind, version, *inputs, **attributes):
    return ops(kind, version, *inputs, **attributes)[0]


def parameter(shape, dtype="float32"):
    return ov.op.Parameter(ov.Type(np.dtype(dtype)), ov.PartialShape(list(shape)))


class Draw:
    def __init__(self, seed, is_open):
        self.random = np.random.default_rng(seed)
        self.is_open = is_open
        self.parameters = []
        self.feeds = {}
        self.sinks = []
        self.version = 11

    def size(self, least=2, most=5):
        return int(self.random.integers(least, most + 1))

    def sizes(self, count, least=2, most=5):
        return [self.size(least, most) for _ in range(count)]

    def number(self, low, high):
        return round(float(self.random.uniform(low, high)), 3)

    def choice(self, *options):
        return options[self.random.integers(len(options))]

    def flag(self):
        return self.choice(False, True)

    def axis(self, rank):
        return self.size(-rank, rank - 1)

    def order(self, count):
        return self.random.permutation(count).tolist()

    def normal(self, *shape):
        return np.asarray(self.random.standard_normal(shape), "float32")

    def uniform(self, low, high, *shape):
        return np.asarray(self.random.uniform(low, high, shape), "float32")

    def feed(self, value, dtype=None, fixed=()):
        """An input for the value. Its sizes may be left open, except on the `fixed` axes."""
        value = np.array(value, dtype)
        kept = [axis % value.ndim for axis in fixed]
        shape = [-1 if self.is_open and axis not in kept else size for axis, size in enumerate(value.shape)]
        name = f"x{len(self.feeds)}"
        self.feeds[name] = value
        self.parameters.append(parameter(shape, value.dtype))
        self.parameters[-1].output(0).set_names({name})
        return self.parameters[-1].output(0)

    def real(self, *shape, fixed=()):
        return self.feed(self.normal(*shape), fixed=fixed)

    def between(self, low, high, *shape, fixed=()):
        return self.feed(self.uniform(low, high, *shape), fixed=fixed)

    def ints(self, low, high, *shape, dtype="int32", fixed=()):
        return self.feed(self.random.integers(low, high, shape), dtype, fixed)

    def bools(self, *shape):
        return self.feed(self.random.random(shape) < 0.5)
