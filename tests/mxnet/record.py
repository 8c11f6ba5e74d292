"""Builds seeded random models in MXNet, saves them, and records its answers.

    python record.py FOLDER SEED [--small]
    python record.py recorded.tar.xz SEED

Each case becomes FOLDER/CASE-SEED. One that is there already is kept, unless its code has changed. An archive, or
--small, leaves out the whole networks.
"""

import hashlib
import inspect
import multiprocessing
import os
import shutil
import sys
import tarfile
import tempfile
import warnings
import zlib
from pathlib import Path

import cases_detection
import cases_layers
import cases_networks
import cases_numpy
import cases_tensor
import mxnet as mx
import numpy as np
from mxnet_draw import Draw

CASES = {
    name: build
    for module in (cases_tensor, cases_layers, cases_detection, cases_numpy, cases_networks)
    for name, build in module.CASES.items()
}


def stored_weights(draw, symbol):
    """Draws the weights that the case has not."""
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    known = {name: array for name, array in {**draw.inputs, **draw.weights}.items() if name in names}
    if set(names) <= set(known):
        return draw.weights
    arguments, _, statistics = symbol.infer_shape_partial(**{name: array.shape for name, array in known.items()})
    shapes = zip(names, arguments + statistics, strict=True)
    return {name: draw.weight_for(name, shape) for name, shape in shapes if name not in known} | draw.weights


def record(draw, build, folder):
    built = build(draw)
    symbol = mx.sym.Group([part.as_nd_ndarray() for part in built]) if isinstance(built, list) else built
    arrays = {**stored_weights(draw, symbol), **draw.inputs}
    arrays = {name: mx.nd.array(array, dtype=array.dtype) for name, array in arrays.items()}
    arguments = {name: arrays[name] for name in symbol.list_arguments()}
    statistics = {name: arrays[name] for name in symbol.list_auxiliary_states()}
    answers = symbol.bind(mx.cpu(), arguments, aux_states=statistics, grad_req="null").forward()
    names = symbol.list_outputs()
    assert len(set(names)) == len(names), names
    np.savez(folder / "outputs.npz", **{name: answer.asnumpy() for name, answer in zip(names, answers, strict=True)})
    np.savez(folder / "inputs.npz", **{name: array for name, array in draw.inputs.items() if name in arguments})
    weights = {name: array for name, array in arguments.items() if name not in draw.inputs and "label" not in name}
    weights |= {name: convert(weights[name]) for name, convert in draw.storage.items()}
    mx.nd.waitall()  # Saving a sparse array does not wait for its size.
    mx.model.save_checkpoint(str(folder / "model"), 0, symbol, weights, statistics, remove_amp_cast=False)


def record_afresh(name, folder):
    """MXNet reads its settings once in a process. Its oneDNN kernels lack some windows, and its RNN needs them."""
    os.environ["MXNET_MKLDNN_ENABLED"] = "0" if name in ("convolutions", "pooling") else "1"
    os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"  # See record_corpus.py.
    with mx.util.np_shape(name.startswith("numpy_")):
        record(Draw(zlib.crc32(folder.name.encode())), CASES[name], folder)


def record_all(root, seed, skips_large):
    for name, build in CASES.items():
        if skips_large and build.is_large:
            continue
        folder = root / f"{name}-{seed}"
        stamp = hashlib.sha256((inspect.getsource(build) + inspect.getsource(Draw)).encode()).hexdigest()
        if (folder / "stamp").exists() and (folder / "stamp").read_text() == stamp:
            continue
        print(folder.name, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        child = multiprocessing.get_context("fork").Process(target=record_afresh, args=(name, folder))
        child.start()
        child.join()
        if child.exitcode != 0:
            raise RuntimeError(f"MXNet failed on {folder.name}")
        (folder / "stamp").write_text(stamp)


def main():
    target, seed, *flags = sys.argv[1:]
    warnings.simplefilter("ignore")
    if not target.endswith(".tar.xz"):
        record_all(Path(target), seed, skips_large=flags == ["--small"])
        return
    with tempfile.TemporaryDirectory() as root, tarfile.open(target, "w:xz") as archive:
        record_all(Path(root), seed, skips_large=True)
        for file in sorted(Path(root).glob("*/*.*")):
            member = tarfile.TarInfo(str(file.relative_to(root)))
            member.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(member, content)


if __name__ == "__main__":
    main()
