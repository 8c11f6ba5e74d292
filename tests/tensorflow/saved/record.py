"""Saves small random models with TensorFlow, and records them with their answers for test_loading.py.

    python record.py OUT.tar.xz [SEED]...

Under TensorFlow 1.14 it records models_tf1.py, and under TensorFlow 2 models_tf2.py. A model is a public function
there, which takes a Case, saves itself in that folder and records some runs.
"""

import importlib
import inspect
import json
import os
import sys
import tarfile
import tempfile
import zlib
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", TF_USE_LEGACY_KERAS="1")

import numpy as np
import tensorflow as tf


def plain(value):
    array = np.asarray(value)
    return np.array(array.tolist(), "S").reshape(array.shape) if array.dtype.kind in "OU" else array


def listed(arrays):
    return {name: (a.astype("U") if a.dtype.kind == "S" else a).tolist() for name, a in arrays.items()}


class Case:
    def __init__(self, folder, seed):
        folder.mkdir()
        self.folder = folder
        self.seed = seed % 2**31
        self.random = np.random.RandomState(self.seed)
        self.description = {"model": "model", "runs": [], "calls": []}

    def size(self, least=2, most=5):
        return int(self.random.randint(least, most + 1))

    def choice(self, *options):
        return options[self.random.randint(len(options))]

    def normal(self, *shape):
        return np.asarray(self.random.standard_normal(shape), "float32")

    def ints(self, low, high, *shape):
        return np.asarray(self.random.randint(low, high, shape), "int32")

    def path(self, model="model"):
        """Where to save the model."""
        self.description["model"] = model
        return str(self.folder / model)

    def text_file(self, name, content):
        """A file that is not recorded, unless the model takes it as an asset."""
        path = self.folder.parent / name
        path.write_bytes(content.encode())
        return str(path)

    def run(self, inputs, outputs, *flags):
        """A run on the freshly loaded model."""
        runs = self.description["runs"]
        for kind, arrays in (("inputs", inputs), ("outputs", outputs)):
            np.savez(self.folder / f"{kind}-{len(runs)}.npz", **{name: plain(a) for name, a in arrays.items()})
        runs.append(flags)

    def call(self, signature, inputs, outputs):
        """One of a series of calls on the same loaded model."""
        inputs, outputs = ({name: plain(a) for name, a in arrays.items()} for arrays in (inputs, outputs))
        self.description["calls"].append([signature, listed(inputs), listed(outputs)])


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return None if member.name.endswith(("/checkpoint", "keras_metadata.pb")) else member


def main():
    tf.compat.v1.logging.set_verbosity(tf.compat.v1.logging.ERROR)
    version = "tf" + tf.__version__[0]
    module = importlib.import_module("models_" + version)
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:xz") as archive:
        for name, save in inspect.getmembers(module, inspect.isfunction):
            if save.__module__ != module.__name__ or name.startswith("_") or name == "fresh":
                continue
            for seed in sys.argv[2:] or ["0"]:
                case = Case(Path(scratch, f"{version}-{name}-{seed}"), zlib.crc32(name.encode()) + int(seed))
                with module.fresh(case.seed):
                    save(case)
                (case.folder / "case.json").write_text(json.dumps(case.description))
                archive.add(case.folder, case.folder.name, filter=anonymous)


if __name__ == "__main__":
    main()
