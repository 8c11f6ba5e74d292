"""What the cases draw their attributes, inputs and weights from."""

import random
import tempfile

import mxnet as mx
import numpy as np


class Cases(dict):
    """Functions from a Draw to a symbol, or to a list of them."""

    def add(self, build, name=None, is_large=False):
        build.is_large = is_large
        self[name or build.__name__] = build
        return build


class Draw:
    def __init__(self, seed):
        self.random, self.chance = np.random.default_rng(seed), random.Random(seed)
        self.inputs, self.weights = {}, {}
        self.storage = {}  # For weights that are not saved as they are bound: a function of the NDArray.
        self.gain = 1.0  # Of a kernel, times the square root of its inputs.

    def size(self, low=2, high=5):
        return self.chance.randint(low, high)

    def sizes(self, count, low=2, high=5):
        return tuple(self.size(low, high) for _ in range(count))

    def real(self, low=0.2, high=2.0):
        return round(self.chance.uniform(low, high), 3)

    def flag(self):
        return self.choice(False, True)

    def choice(self, *options):
        return self.chance.choice(options)

    def axis(self, rank):
        return self.size(-rank, rank - 1)

    def axes(self, rank, count=None):
        return tuple(self.chance.sample(range(rank), count or self.size(1, rank - 1)))

    def feed(self, array, dtype="float32"):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = np.asarray(array, dtype)
        return mx.sym.var(name)

    def input(self, *shape):
        return self.feed(self.random.standard_normal(shape))

    def between(self, low, high, *shape):
        return self.feed(self.random.uniform(low, high, shape))

    def whole(self, low, high, *shape, dtype="float32"):
        return self.feed(self.random.integers(low, high, shape, endpoint=True), dtype)

    def weight(self, *shape):
        name = f"stored{len(self.weights)}_weight"
        self.weights[name] = self.weight_for(name, shape)
        return mx.sym.var(name)

    def weight_for(self, name, shape):
        if name.endswith(("gamma", "_var")):
            return self.random.uniform(0.7, 1.3, shape).astype("float32")
        spread = self.gain / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.3 if self.gain == 1 else 0.01
        return self.random.standard_normal(shape, dtype="float32") * np.float32(spread)

    def exported(self, block, *arrays):
        """The symbol that Gluon exports. The weights are drawn afresh, but for the block's constants."""
        block.initialize(mx.init.Zero())
        block.hybridize()
        block(*(mx.nd.array(array) for array in arrays))
        with tempfile.TemporaryDirectory() as folder:
            block.export(f"{folder}/block")
            symbol = mx.sym.load(f"{folder}/block-symbol.json")
        for name, parameter in block.collect_params().items():
            is_constant = isinstance(parameter, mx.gluon.Constant)
            self.weights[name] = parameter.data().asnumpy() if is_constant else self.weight_for(name, parameter.shape)
        names = ["data"] if len(arrays) == 1 else [f"data{index}" for index in range(len(arrays))]
        self.inputs |= {name: np.asarray(array, "float32") for name, array in zip(names, arrays, strict=True)}
        return symbol
