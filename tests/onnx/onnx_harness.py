"""Builds small ONNX models, and runs them through `inferry run` and ONNX Runtime."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

INFERRY = os.environ.get("INFERRY", str(Path(__file__).parents[2] / "build/release/bin/inferry"))


class Refused(Exception):
    """inferry gave an error message and exit status 1."""


class Crashed(Exception):
    """inferry was killed by a signal, ran out of time or tripped a sanitizer."""


def command(*arguments):
    try:
        done = subprocess.run([INFERRY, *map(str, arguments)], capture_output=True, errors="replace", timeout=60)
    except subprocess.TimeoutExpired as problem:
        raise Crashed("no answer in 60 seconds") from problem
    if done.returncode not in (0, 1) or "Sanitizer" in done.stderr or "runtime error:" in done.stderr:
        raise Crashed(f"exit {done.returncode}: {done.stderr[-500:]}")
    if done.returncode == 1:
        raise Refused(done.stderr.strip())
    return done.stdout


def as_saved(value):
    """Strings travel as NumPy bytes arrays."""
    array = np.asarray(value)
    if array.dtype.kind not in "OU":
        return array
    items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(items, dtype="S").reshape(array.shape)


def run(model, feeds, fetches=(), flags=()):
    """`model` is a ModelProto, a file's bytes or a path. Returns the outputs by name."""
    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(model, Path):
            content = model if isinstance(model, bytes) else model.SerializeToString()
            model = Path(scratch, "model.onnx")
            model.write_bytes(content)
        arguments = ["run", model, "--save", f"{scratch}/out.npz", *flags]
        for index, (name, value) in enumerate(feeds.items()):
            np.save(f"{scratch}/{index}.npy", as_saved(value))
            arguments += ["--input", f"{name}={scratch}/{index}.npy"]
        for name in fetches:
            arguments += ["--output", name]
        command(*arguments)
        with np.load(f"{scratch}/out.npz") as saved:
            return dict(saved)


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))


def assert_same(got, want, rtol=1e-4, atol=1e-5):
    want = as_saved(want)
    assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
    assert got.dtype == want.dtype or got.dtype.kind == want.dtype.kind == "S", f"{got.dtype}, expected {want.dtype}"
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(got, want)


def assert_matches_onnxruntime(model, feeds, **tolerances):
    want = run_onnxruntime(model, feeds)
    got = run(model, feeds)
    assert got.keys() == want.keys()
    for name, value in want.items():
        assert_same(got[name], value, **tolerances)


def node(op_type, inputs, outputs="y", **attributes):
    """Names are separated by commas, and an empty one leaves an optional input out."""
    return helper.make_node(op_type, inputs.split(",") if inputs else [], outputs.split(","), **attributes)


def declare(name, example, open_sizes=True):
    shape = [None] * example.ndim if open_sizes else example.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(example.dtype), shape)


def graph(nodes, inputs, outputs="y", constants=None, open_sizes=True):
    """`inputs` maps each name to an example of its type and rank."""
    return helper.make_graph(
        nodes,
        "graph",
        [declare(name, value, open_sizes) for name, value in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs.split(",")],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )


def model(nodes, inputs, outputs="y", constants=None, opset=18, functions=(), open_sizes=True):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    body = graph(nodes, inputs, outputs, constants, open_sizes)
    return helper.make_model(body, opset_imports=opsets, functions=functions, ir_version=10)


def noise(*shape, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype=np.float32)


def ints(*values):
    return np.array(values, dtype=np.int64)


def floats(*values):
    return np.array(values, dtype=np.float32)
