"""Compares inferry's answers with those that record.py took from Keras.

The cases are the few in recorded.tar.xz, and all those in the folder that INFERRY_KERAS_CASES names, if it is set.
The archive is some of the folders that record.py writes, packed with tar.
"""

import os
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

RECORDED = Path(__file__).with_name("recorded.tar.xz")
GENERATED = os.environ.get("INFERRY_KERAS_CASES")
MODEL_FILES = ("whole.h5", "whole.keras", "parts.json")
TOLERANCE = 1e-4

# Keras 2.2.4's base classes, the cell within ConvLSTM2D, and the layer that holds code.
NOT_FOR_INFERENCE = {"ConvLSTM2DCell", "ConvRNN2D", "ConvRecurrent2D", "Lambda", "Layer", "Recurrent", "Wrapper"}


def models():
    with tarfile.open(RECORDED) as archive:
        found = [pytest.param(None, name, id=f"recorded/{name}") for name in archive.getnames()]
    if GENERATED:
        names = sorted(str(path.relative_to(GENERATED)) for path in Path(GENERATED).glob("*/*"))
        found += [pytest.param(Path(GENERATED), name, id=name) for name in names]
    return [model for model in found if model.values[1].endswith(MODEL_FILES)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with tarfile.open(RECORDED) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def mismatch(got, want):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
    if want.dtype.kind != "f":
        return None if np.array_equal(got, want) else "values differ"
    error = np.linalg.norm(np.float64(got) - want) / np.linalg.norm(np.float64(want))
    return None if error <= TOLERANCE else f"relative error {error:.1e}"


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize(("root", "name"), models())
def test_answers_as_keras_does(run_model, recorded, root, name, device):
    if device == "reference" and "-app_" in name:
        pytest.skip("whole networks are slow on the reference device")
    model = (root or recorded) / name
    wanted = dict(np.load(model.with_name("outputs.npz")))
    got = run_model(model, np.load(model.with_name("inputs.npz")), "--device", device)
    assert got.keys() == wanted.keys()
    faults = [f"{name}: {fault}" for name in wanted if (fault := mismatch(got[name], wanted[name]))]
    assert not faults, "; ".join(faults)
    if "-app_" in name:
        # With random weights a deep network can forget its input, and then a match would show little.
        ((first, second),) = np.float64(list(wanted.values()))
        assert np.linalg.norm(first - second) > 100 * TOLERANCE * np.linalg.norm(first)


@pytest.mark.skipif(not GENERATED, reason="INFERRY_KERAS_CASES is not set")
def test_cases_have_every_layer_of_keras_224():
    built_in = set(Path(GENERATED, "keras224-layers.txt").read_text().split())
    saved = b"".join(path.read_bytes() for path in Path(GENERATED).glob("keras224-*/whole.h5"))
    covered = {name.decode() for name in re.findall(rb'"class_name": "(\w+)"', saved)}
    assert len(built_in) > 70
    assert built_in - covered - NOT_FOR_INFERENCE == set()
