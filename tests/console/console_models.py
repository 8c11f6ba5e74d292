"""Models that give fixed answers of each kind, and an archive with a handler."""

import models
import numpy as np
import onnx
from onnx import helper

PICTURE = ("image: {}", "float32", [1, 3, 8, 8])
TEXT = ("text: {vocabulary: words.txt, unknown: 0}", "int64", [1, "n"])

# Says what it was sent, or finds one box if that is a JPEG.
HANDLER = """
def handle(data, context):
    if data is None:
        return None
    body = data[0]["body"]
    if body == "fail":
        raise ValueError(body)
    if isinstance(body, str):
        return ["heard " + body]
    return [[["corner", 0, 0, 100, 50]]]
"""


def fixed(folder, inputs, step, answer, labels=()):
    """`inputs` has PICTURE or TEXT by name. The output `y` is always `answer`."""
    answer = np.float32(answer)
    sources = [models.port(name, dtype, shape) for name, (_, dtype, shape) in inputs.items()]
    node = helper.make_node("Identity", ["answer"], ["y"])
    models.save(folder / "model.onnx", [node], sources, [models.port("y", "float32", answer.shape)], answer=answer)
    steps = "".join(f"  {name}: {{{kind[0]}}}\n" for name, kind in inputs.items())
    (folder / "inferry.yaml").write_text(f"inputs:\n{steps}outputs:\n  y: {{{step}}}\n")
    (folder / "labels.txt").write_text("\n".join(labels))
    (folder / "words.txt").write_text("unknown\n")
    return folder


def with_broken_version(folder, op="Missing"):
    """Version 1 is `models.scaled`, and version 2 has an op that does not exist."""
    model = onnx.load(models.scaled(folder / "1/model.onnx"))
    model.graph.node[0].op_type = op
    (folder / "2").mkdir()
    onnx.save(model, folder / "2/model.onnx")
    return folder


def handler_archive(inferry, folder):
    folder.mkdir()
    (folder / "echo.py").write_text(HANDLER)
    archive = folder.with_suffix(".mar")
    inferry.succeeds("pack", folder, archive, "--handler", "echo.py:handle")
    return archive
