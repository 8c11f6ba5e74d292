"""Builds seeded random models in one Keras, saves them in each of its formats, and records its answers.

    python record.py FLAVOUR FOLDER [CASE...]

Each case becomes FOLDER/FLAVOUR-CASE. One that is there already is kept, unless its code has changed. A CASE may be a
pattern such as `app_*`. This runs on Python 3.7 too, for TensorFlow 1.14.
"""

import fnmatch
import hashlib
import inspect
import os
import shutil
import sys
import warnings
import zlib
from pathlib import Path

import keras_cases
import numpy as np

# The module that each flavour's Keras is. In graph mode, tf_keras saves ops as TensorFlow 1.15 to 2.3 did.
FLAVOURS = {"keras224": "keras", "tf114": None, "tf_keras": "tf_keras", "graph_mode": "tf_keras", "keras3": "keras"}


def import_keras(flavour):
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    warnings.simplefilter("ignore")
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    if flavour == "graph_mode":
        tf.compat.v1.disable_eager_execution()
    return tf, __import__(FLAVOURS[flavour]) if FLAVOURS[flavour] else tf.keras


class Bench:
    """What a case builds its model with."""

    def __init__(self, flavour, tf, keras, seed):
        self.flavour, self.tf, self.keras, self.layers = flavour, tf, keras, keras.layers
        self.is_recent = flavour in ("tf_keras", "keras3")
        self.random = np.random.default_rng(seed) if self.is_recent else np.random.RandomState(seed)
        self.inputs, self.arrays, self.outputs = [], [], []
        self.rows = 3
        self.spread = 1.0  # Of a kernel, times the square root of its inputs.
        self.predict = None  # For a model that cannot run here.

    def feed(self, array, declared=None, batch=None):
        shape = array.shape[1:] if declared is None else declared
        self.arrays.append(array)
        name = f"in{len(self.inputs)}"
        self.inputs.append(self.keras.Input(batch_shape=(batch, *shape), dtype=array.dtype.name, name=name))
        return self.inputs[-1]

    def normal(self, *shape):
        return self.random.standard_normal((self.rows, *shape)).astype("float32")

    def input(self, *shape, declared=None):
        return self.feed(self.normal(*shape), declared)

    def ids(self, dtype="float32", declared=(None,)):
        """Padding in front, behind, in between, and in a whole row."""
        rows = [[0, 0, 3, 1, 4, 2], [5, 2, 6, 0, 0, 0], [1, 0, 4, 0, 0, 7], [0, 0, 0, 0, 0, 0]]
        self.rows = len(rows)
        return self.feed(np.array(rows, dtype), declared)

    def output(self, *tensors):
        for tensor in tensors:
            if isinstance(tensor, (list, tuple)):
                self.output(*tensor)
            else:
                maker = type(tensor._keras_history[0]).__name__ if hasattr(tensor, "_keras_history") else "op"
                self.outputs.append(self.layers.Activation("linear", name=f"out{len(self.outputs)}_{maker}")(tensor))

    def each(self, x, *layers):
        self.output(*(layer(x) for layer in layers))

    def randomize(self, model):
        pairs = []
        for weight in model.weights:
            name, shape = getattr(weight, "path", weight.name), tuple(map(int, weight.shape))
            kind = name.rsplit("/", 1)[-1]
            noise = self.random.standard_normal(shape)
            if "variance" in kind or "gamma" in kind:
                noise = self.random.uniform(0.7, 1.3, shape)
            elif "kernel" in kind:
                is_depthwise = "depthwise" in name or shape[-1] == 1
                noise *= self.spread / np.sqrt(np.prod(shape[: -2 if is_depthwise else -1]))
            elif "embeddings" not in kind:
                noise *= 0.3 if self.spread == 1 else 0.01
            pairs.append((weight, np.asarray(noise)))
        if self.flavour == "keras3":
            for weight, value in pairs:
                weight.assign(value)
        else:
            self.keras.backend.batch_set_value(pairs)
        for layer in model.layers:
            if type(layer).__name__ == "Normalization":
                layer.finalize_state()  # It computes with copies of its weights.


def save(bench, model, folder, formats):
    if "h5" in formats:
        model.save(str(folder / "whole.h5"))
    if "keras" in formats and bench.is_recent:
        model.save(str(folder / "whole.keras"))
    if "json" in formats:
        (folder / "parts.json").write_text(model.to_json())
        model.save_weights(str(folder / ("parts.weights.h5" if bench.flavour == "keras3" else "parts.h5")))


def record(bench, build, folder):
    model = build(bench) or bench.keras.Model(bench.inputs, bench.outputs)
    bench.randomize(model)
    save(bench, model, folder, build.formats)
    arrays = bench.arrays if len(bench.arrays) > 1 else bench.arrays[0]
    if bench.predict:
        answers = bench.predict(folder)
    else:
        answers = model(arrays, training=False) if bench.is_recent else model.predict(arrays)
    if not isinstance(answers, dict):
        names = getattr(model, "output_names", None) or [model.layers[-1].name]
        answers = dict(zip(names, answers if isinstance(answers, (list, tuple)) else [answers]))  # noqa: B905
    names = [tensor._keras_history[0].name for tensor in model.inputs]
    np.savez(folder / "inputs.npz", **dict(zip(names, bench.arrays)))  # noqa: B905
    np.savez(folder / "outputs.npz", **{name: np.asarray(answer) for name, answer in answers.items()})


def main():
    flavour, root, *patterns = sys.argv[1:]
    if flavour not in FLAVOURS:
        sys.exit(f"The flavours are {', '.join(FLAVOURS)}.")
    tf, keras = import_keras(flavour)
    if flavour == "keras224":
        # What the suite must cover, according to Keras itself.
        classes = [item for item in vars(keras.layers).values() if inspect.isclass(item)]
        names = {item.__name__ for item in classes if issubclass(item, keras.layers.Layer)}
        Path(root).mkdir(parents=True, exist_ok=True)
        (Path(root) / "keras224-layers.txt").write_text("\n".join(sorted(names)) + "\n")
    for name, build in keras_cases.CASES.items():
        if flavour not in build.flavours or not any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"]):
            continue
        folder = Path(root) / f"{flavour}-{name}"
        stamp = hashlib.sha256((inspect.getsource(build) + inspect.getsource(Bench)).encode()).hexdigest()
        if (folder / "stamp").exists() and (folder / "stamp").read_text() == stamp:
            continue
        print(folder.name, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        keras.backend.clear_session()
        record(Bench(flavour, tf, keras, zlib.crc32(name.encode())), build, folder)
        (folder / "stamp").write_text(stamp)


if __name__ == "__main__":
    main()
