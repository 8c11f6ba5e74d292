"""Evaluates lines of Python with `mx`: as a handler on the stand-in, and as a program on the real MXNet."""

import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mms.utils.mxnet import image, ndarray, nlp


def described(value):
    if isinstance(value, mx.nd.NDArray):
        return {"type": np.dtype(value.dtype).name, "shape": value.shape, "values": value.asnumpy().ravel().tolist()}
    if isinstance(value, (list, tuple)):
        return [described(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def evaluate(line, file):
    """A line is statements and then an expression, with semicolons between."""
    names = {"mx": mx, "nd": mx.nd, "np": np, "image": image, "ndarray": ndarray, "nlp": nlp, "file": bytes(file)}
    names["a"] = mx.nd.array([[1.5, -2.5, 3], [0.5, 3, -6]])
    names["b"] = mx.nd.arange(24).reshape((2, 3, 4))
    names["u"] = mx.nd.array([[0, 7, 200]], dtype="uint8")
    names["p"] = mx.img.imdecode(names["file"])
    statements, _, expression = line.rpartition("; ")
    exec(statements, names)
    return described(eval(expression, names))


def handle(data, context):
    try:
        return data and [[evaluate(data[0]["line"].decode(), data[0]["file"])]]
    except Exception as problem:
        return [{"error": str(problem)}]


if __name__ == "__main__":
    picture = Path(sys.argv[2]).read_bytes()
    print(json.dumps({line: evaluate(line, picture) for line in Path(sys.argv[1]).read_text().splitlines()}))
