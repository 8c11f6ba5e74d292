"""Builds small random graphs in TensorFlow, and records them with their answers in a zip file for test_oracle.py.

    python record.py OUT.zip [SEED]...

Under TensorFlow 1.14 it records cases_legacy.py, and under TensorFlow 2 the other cases_*.py files. A case is a public
function there, which takes a Draw and returns tensors. Its seed also decides the form of the graph: see FORMS.
"""

import importlib
import inspect
import io
import os
import sys
import zipfile
import zlib
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", TF_USE_LEGACY_KERAS="1")

import numpy as np
import tensorflow as tf
from draw import Draw

FORMS = (
    "open",
    "fixed",
    "function",
)  # Inputs of open sizes; of fixed sizes; of open sizes, with the ops in a function.
IS_LEGACY = tf.__version__.startswith("1.")
v1 = tf.compat.v1


def cases():
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        if (path.stem == "cases_legacy") == IS_LEGACY:
            module = importlib.import_module(path.stem)
            for name, function in inspect.getmembers(module, inspect.isfunction):
                if function.__module__ == path.stem and not name.startswith("_"):
                    yield path.stem[len("cases_") :] + "." + name, function


def as_npz(arrays):
    def plain(value):
        array = np.asarray(value)
        return np.array(array.tolist(), "S").reshape(array.shape) if array.dtype == object else array

    buffer = io.BytesIO()
    np.savez(buffer, **{name: plain(value) for name, value in arrays.items()})
    return buffer.getvalue()


def build(function, draw, in_function):
    def flat():
        return tf.nest.flatten(function(draw), expand_composites=True)

    wrapped = in_function and not IS_LEGACY and not getattr(function, "is_top_level", False)
    return tf.function(flat, autograph=False)() if wrapped else flat()


def answer(session, fetches, feeds):
    return session.run(fetches, {feed + ":0": value for feed, value in feeds.items()})


def refusal(session, fetch, feeds):
    """The name of the node that TensorFlow blames."""
    try:
        answer(session, fetch, feeds)
    except tf.errors.OpError as error:
        return error.node_def.name
    raise AssertionError(f"TensorFlow does not refuse {fetch}")


def record(archive, name, function, seed):
    is_refused = name.startswith("refused.")
    form = "open" if is_refused else FORMS[seed % len(FORMS)]
    with tf.Graph().as_default() as graph:
        draw = Draw(zlib.crc32(name.encode()) + seed, is_open=form != "fixed")
        outputs = build(function, draw, form == "function")
        fetches = {
            tf.identity(output, name=f"y{index}").op.name: draw.stand_ins.get(output.name, output)
            for index, output in enumerate(outputs)
        }
        config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
        config.graph_options.place_pruned_graph = True
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with v1.Session(config=config) as session:
            session.run(v1.global_variables_initializer())
            if is_refused:
                answers = {output: refusal(session, fetch, draw.feeds) for output, fetch in fetches.items()}
            else:
                answers = answer(session, fetches, draw.feeds)
            if v1.global_variables():
                frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), list(fetches))
            else:
                frozen = v1.graph_util.extract_sub_graph(graph.as_graph_def(), list(fetches))

    used = {node.name for node in frozen.node}
    nodes = [*frozen.node, *(node for body in frozen.library.function for node in body.node_def)]
    files = {
        "model.pb": frozen.SerializeToString(deterministic=True),
        "inputs.npz": as_npz({feed: value for feed, value in draw.feeds.items() if feed in used}),
        "outputs.npz": as_npz(answers),
        "ops.txt": "\n".join(sorted({node.op for node in nodes})),
    }
    for file, content in files.items():
        archive.writestr(zipfile.ZipInfo(f"{name}-{seed}-{form}/{file}"), content, zipfile.ZIP_DEFLATED, 9)


def main():
    v1.logging.set_verbosity(v1.logging.ERROR)
    with zipfile.ZipFile(sys.argv[1], "w") as archive:
        for name, function in cases():
            for seed in sys.argv[2:] or ["0"]:
                record(archive, name, function, int(seed))


if __name__ == "__main__":
    main()
