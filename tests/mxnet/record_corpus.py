"""Copies a folder of cases that have inputs but no answers, and records MXNet's answers in the copy.

python record_corpus.py CASES COPY
"""

import json
import os
import shutil
import sys
from pathlib import Path

import mxnet as mx
import numpy as np


def answers(symbol, stored, inputs):
    shapes = [(name, array.shape) for name, array in inputs.items()]
    module = mx.mod.Module(symbol, data_names=list(inputs), label_names=None)
    module.bind(shapes, for_training=False)
    groups = [{key[4:]: array for key, array in stored.items() if key.startswith(kind)} for kind in ("arg:", "aux:")]
    module.set_params(*groups, allow_missing=True, allow_extra=True)
    module.forward(mx.io.DataBatch([mx.nd.array(array) for array in inputs.values()]))
    return dict(zip(symbol.list_outputs(), (array.asnumpy() for array in module.get_outputs()), strict=True))


def main():
    # With its convolutions and sums fused, MXNet 1.9.1 contradicts its own plain executor on some residual networks.
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
    cases, copies = map(Path, sys.argv[1:])
    for description in cases.glob("*/case.json"):
        folder = copies / description.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        for file in description.parent.iterdir():
            shutil.copyfile(file, folder / file.name)
        case = json.loads(description.read_text())
        symbol = mx.sym.load(str(folder / case["model"]))
        stored = mx.nd.load(str(folder / case["weights"] if "weights" in case else max(folder.glob("*.params"))))
        for inputs in folder.glob("inputs-*.npz"):
            np.savez(
                folder / inputs.name.replace("inputs", "outputs"), **answers(symbol, stored, dict(np.load(inputs)))
            )


if __name__ == "__main__":
    main()
