"""Writes the models that the Java tests load into the given folder."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import models
import numpy as np
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
JAVA_TYPES = {"float32": "FLOAT", "int32": "INT32", "int64": "INT64"}


def add_plain_tensors(case):
    """Each array of a recorded case becomes a line: its file, name, type, shape and elements."""
    lines = []
    for file in sorted(case.glob("*.npz")):
        with np.load(file) as arrays:
            for name, array in arrays.items():
                facts = [file.stem, name, JAVA_TYPES[array.dtype.name], array.shape, array.ravel().tolist()]
                lines.append("\t".join(fact if isinstance(fact, str) else " ".join(map(repr, fact)) for fact in facts))
    (case / "tensors.tsv").write_text("\n".join(lines) + "\n")
    (case / "model.txt").write_text(json.loads((case / "case.json").read_text())["model"])


def add_table_models(folder):
    """Each takes x, and gives y."""

    def save(name, op, given, result, **attributes):
        node = helper.make_node(op, ["x"], ["y"], **attributes)
        models.save(folder / f"{name}.onnx", [node], [models.port("x", *given)], [models.port("y", *result)])

    rows = ("float32", ["n", "m"])
    save("across-rows", "Softmax", rows, rows, axis=0)
    save("count-rows", "Shape", rows, ("int64", [2]))
    save("pool", "MaxPool", ("float32", ["n", 1, "m"]), ("float32", None), kernel_shape=[5])
    models.identity(folder / "squares.onnx", "float32", ["n", 2, 2])
    ports = [models.port("x", *rows), models.port("factor", "float32", [])], [models.port("y", *rows)]
    models.save(folder / "times.onnx", [helper.make_node("Mul", ["x", "factor"], ["y"])], *ports)


def main(folder):
    add_table_models(folder)
    for dtype in [*models.NUMERIC_TYPES, "string"]:
        models.identity(folder / f"identity-{dtype}.onnx", dtype)
    models.identity(folder / "names.onnx", "float32", [1], "输入😀", "sortie é")
    models.scaled(folder / "doubled.onnx")
    models.scaled(folder / "tripled.onnx", 3)
    models.counter(folder / "counter.onnx")
    models.lookup(folder / "lookup.onnx")
    ports = [[models.port(name, "float32", ["n", 1024])] for name in "xy"]
    product = helper.make_node("MatMul", ["x", "w"], ["y"])
    models.save(folder / "heavy.onnx", [product], *ports, w=np.eye(1024, dtype=np.float32))
    chain = [helper.make_node("Sin", [f"v{i}"], [f"v{i + 1}"]) for i in range(20_000)]
    models.save(folder / "deep.onnx", chain, *([models.port(name, "float32", [1])] for name in ("v0", "v20000")))
    shutil.copytree(ROOT / "examples/digits", folder / "digits")

    with tarfile.open(ROOT / "tests/tensorflow/saved/tf1.tar.xz") as recorded:
        wanted = [entry for entry in recorded if entry.name.startswith("tf1-dynamic_rnn-0/")]
        recorded.extractall(folder / "recorded", wanted)
    tagger = ROOT.parent / "shared/corpus/seeds/tagger"
    if tagger.is_dir():
        shutil.copytree(tagger, folder / "recorded/tagger", copy_function=shutil.copyfile)
    for case in (folder / "recorded").iterdir():
        case.chmod(0o755)
        add_plain_tensors(case)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
