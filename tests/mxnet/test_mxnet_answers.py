"""Compares inferry's answers with those that record.py took from MXNet 1.9.1.

The cases are those in recorded.tar.xz, and those in the folder that INFERRY_MXNET_CASES names, if it is set.
"""

import json
import os
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

RECORDED = Path(__file__).with_name("recorded.tar.xz")
GENERATED = os.environ.get("INFERRY_MXNET_CASES")
RULES = Path(__file__).parents[2] / "src/formats/mxnet/rules"
TOLERANCE = 1e-4


def cases():
    with tarfile.open(RECORDED) as archive:
        names = sorted({Path(name).parent.name for name in archive.getnames()})
    found = [pytest.param(None, name, id=f"recorded/{name}") for name in names]
    folders = sorted(Path(GENERATED).iterdir()) if GENERATED else []
    return found + [pytest.param(folder.parent, folder.name, id=folder.name) for folder in folders]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with tarfile.open(RECORDED) as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def with_ties_ordered(got, want):
    """Detections are sorted by score, so two neighbours whose scores differ only by rounding may come either way."""
    for rows, wanted in zip(got, want, strict=True):
        for i in np.flatnonzero(np.abs(np.diff(wanted[:, 1])) < 1e-5 * wanted[1:, 1]):
            if np.allclose(rows[[i + 1, i]], wanted[i : i + 2], atol=TOLERANCE):
                rows[i : i + 2] = rows[[i + 1, i]]
    return got


def mismatch(got, want):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
    finite = np.isfinite(want) & (want.dtype.kind == "f")
    if not np.array_equal(got[~finite], want[~finite], equal_nan=want.dtype.kind == "f"):
        return "values differ"
    got, want = np.float64(got[finite]), np.float64(want[finite])
    error = np.linalg.norm(got - want) / max(np.linalg.norm(want), 1e-6)
    return None if error <= TOLERANCE else f"relative error {error:.1e}"


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize(("root", "name"), cases())
def test_answers_as_mxnet_does(run_model, recorded, root, name, device):
    if device == "reference" and name.startswith(("zoo_", "ssd_")):
        pytest.skip("whole networks are slow on the reference device")
    folder = (root or recorded) / name
    wanted = dict(np.load(folder / "outputs.npz"))
    got = run_model(folder / "model-symbol.json", np.load(folder / "inputs.npz"), "--device", device)
    assert got.keys() == wanted.keys()
    if name.startswith("ssd_"):
        got["detection_output"] = with_ties_ordered(got["detection_output"], wanted["detection_output"])
    faults = [f"{name}: {fault}" for name in wanted if (fault := mismatch(got[name], wanted[name]))]
    assert not faults, "; ".join(faults)
    if name.startswith("zoo_"):
        # With random weights a deep network can forget its input, and then a match would show little.
        ((first, second),) = np.float64(list(wanted.values()))
        assert np.linalg.norm(first - second) > 100 * TOLERANCE * np.linalg.norm(first)


def test_every_op_with_a_rule_is_recorded(recorded):
    ruled = {op for file in RULES.glob("*.cc") for op in re.findall(r'^    \{"(\w+)",', file.read_text(), re.M)}
    symbols = [json.loads(file.read_text()) for file in recorded.glob("*/model-symbol.json")]
    assert len(ruled) > 300
    assert ruled - {node["op"] for symbol in symbols for node in symbol["nodes"]} == set()
