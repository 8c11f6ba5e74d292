"""Makes the files that the manual names, from the examples, in a folder that stands for the project's root."""

import json
import shutil

import h5py
import models
import numpy as np
from blocks import ROOT
from onnx import helper
from PIL import Image

SHAPES = ROOT / "examples/mxnet-model-server"
MARKET = ROOT / "examples/tensorflow-serving/market"
CHECKPOINT = MARKET / "1/checkpoint.hdf5"

COPIES = {
    "examples/digits/model.onnx": ["model.onnx"],
    "examples/digits/README.md": ["notes.txt"],
    "examples/spark/tagger.pb": ["tagger.pb"],
    "examples/mxnet-model-server/service.py": ["my_service.py"],
    "examples/mxnet-model-server/shapes-symbol.json": ["ssd-symbol.json", "resnet-symbol.json", "deploy.json"],
    "examples/mxnet-model-server/shapes-0000.params": ["ssd-0000.params", "resnet-0042.params", "trained.params"],
}


def save_arrays(folder, **arrays):
    for name, array in arrays.items():
        np.save(folder / name, array)


def for_keras(folder, _inferry):
    for name in ("checkpoint.hdf5", "best.h5"):
        shutil.copy(CHECKPOINT, folder / name)
    with h5py.File(CHECKPOINT) as file:
        (folder / "architecture.json").write_bytes(np.bytes_(file.attrs["model_config"]))


def for_openvino(folder, inferry):
    for name in ("face-detection-retail-0004.xml", "definition.xml"):
        inferry.succeeds("convert", SHAPES, folder / name)
    (folder / "definition.bin").rename(folder / "weights.bin")


def for_archives(folder, inferry):
    (folder / "store").mkdir()
    inferry.succeeds("pack", SHAPES, folder / "ssd.model", "--handler", "service.py")
    inferry.succeeds("pack", SHAPES, folder / "store/resnet.mar")
    shutil.copytree(SHAPES, folder / "ssd")


def for_two_inputs(folder, _inferry):
    ports = [models.port(name, "int64", ["n", 64]) for name in ("ids", "mask", "pooled")]
    models.save(folder / "model.onnx", [helper.make_node("Mul", ["ids", "mask"], ["pooled"])], ports[:2], ports[2:])


def for_converting(folder, inferry):
    inferry.succeeds("convert", SHAPES, folder / "model.onnx")


BY_PAGE = {
    "docs/converting.md": for_converting,
    "docs/keras.md": for_keras,
    "docs/openvino.md": for_openvino,
    "docs/mxnet-model-server.md": for_archives,
    "docs/command-line.md": for_two_inputs,
}


def furnish(folder, page, inferry):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("target"))
    for source, names in COPIES.items():
        for name in names:
            shutil.copy(ROOT / source, folder / name)
    for name in ("kitten.jpg", "street.jpg"):
        Image.open(SHAPES / "shapes.png").save(folder / name)
    for name in ("ranker", "market"):
        shutil.copytree(MARKET, folder / "models" / name)
    shutil.copytree(MARKET / "1", folder / "saved_model")
    models.scaled(folder / "models/scaled/model.onnx")
    ids, picture = np.ones((1, 64), int), np.zeros((1, 3, 48, 48))
    save_arrays(folder, ids=ids, mask=ids, lengths=[64], one=1.0, batch=picture, picture=picture)
    if page in BY_PAGE:
        BY_PAGE[page](folder, inferry)


# The models that the manual's inferry.yaml files are about: types and shapes, by name. Their outputs are zeros.
INPUTS = {
    "data": ("float32", [1, 3, "height", "width"]),
    "pixels": ("float32", [1, 3, 224, 224]),
    "textdata": ("float32", [1, 64]),
    "dropout": ("float32", []),
    "im_info": ("float32", [1, 3]),
    **dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], ("int64", [1, "tokens"])),
    **dict.fromkeys(["embedding_1_input", "embedding_1_input:0"], ("float32", [1, 64])),
}
OUTPUTS = {
    "logits": [1, 3],
    "detection_output": [1, 4, 6],
    "boxes": [1, 4, 4],
    "scores": [1, 4, 2],
    **{name: [1, 2] for name in ("market", "dense_1", "dense_2/Softmax:0")},
}


def model_with(folder, inputs, outputs):
    outputs = {name: np.zeros(OUTPUTS[name], np.float32) for name in outputs}
    nodes = [helper.make_node("Identity", [f"zeros {name}"], [name]) for name in outputs]
    sources = [models.port(name, *INPUTS[name]) for name in inputs]
    results = [models.port(name, "float32", value.shape) for name, value in outputs.items()]
    models.save(folder / "model.onnx", nodes, sources, results, **{f"zeros {n}": value for n, value in outputs.items()})
    for name in ("labels.txt", "synset.txt"):
        shutil.copy(SHAPES / "synset.txt", folder / name)
    shutil.copy(MARKET / "1/vocab.json", folder)
    words = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    (folder / "tokenizer.json").write_text(json.dumps({"model": words, "pre_tokenizer": {"type": "BertPreTokenizer"}}))
