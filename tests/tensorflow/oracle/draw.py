"""Seeded random inputs for the cases."""

import numpy as np
import tensorflow as tf


def top_level(case):
    """Marks a case whose ops cannot go inside a function."""
    case.is_top_level = True
    return case


class Draw:
    def __init__(self, seed, is_open):
        self.random = np.random.RandomState(seed % 2**32)
        self.is_open = is_open
        self.graph = tf.compat.v1.get_default_graph()
        self.feeds = {}
        self.stand_ins = {}

    def size(self, least=2, most=5):
        return int(self.random.randint(least, most + 1))

    def choice(self, *options):
        return options[self.random.randint(len(options))]

    def flag(self):
        return self.choice(False, True)

    def normal(self, *shape):
        return np.asarray(self.random.standard_normal(shape), "float32")

    def feed(self, value, dtype=None, fixed=()):
        """A placeholder for the value. Its sizes may be left open, except on the `fixed` axes."""
        value = np.array(value, dtype)
        if value.dtype.kind == "U":
            value = np.char.encode(value)
        kept = [axis % value.ndim for axis in fixed]
        shape = [None if self.is_open and axis not in kept else size for axis, size in enumerate(value.shape)]
        name = f"x{len(self.feeds)}"
        self.feeds[name] = value
        with self.graph.as_default():
            return tf.compat.v1.placeholder(tf.string if value.dtype.kind == "S" else value.dtype, shape, name)

    def real(self, *shape, fixed=()):
        return self.feed(self.normal(*shape), fixed=fixed)

    def between(self, low, high, *shape, fixed=()):
        return self.feed(self.random.uniform(low, high, shape), "float32", fixed)

    def ints(self, low, high, *shape, dtype="int32", fixed=()):
        return self.feed(self.random.randint(low, high, shape), dtype, fixed)

    def bools(self, *shape):
        return self.feed(self.random.rand(*shape) < 0.5)

    def answered_by(self, tested, equivalent):
        """For an op that TensorFlow cannot run on a CPU: the answer is that of another graph."""
        self.stand_ins[tested.name] = equivalent
        return tested
