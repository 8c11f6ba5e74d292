"""Compares TensorFlow's ops with the answers that oracle/record.py took from TensorFlow itself.

The recordings in oracle/ have each case once. INFERRY_TF_RECORDINGS may name a folder of others to use instead.
"""

import io
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
RECORDINGS = sorted(Path(os.environ.get("INFERRY_TF_RECORDINGS", HERE / "oracle")).glob("*.zip"))
CASES = {case.name: case for recording in RECORDINGS for case in zipfile.Path(recording).iterdir()}
REFUSED = [name for name in CASES if name.startswith("refused.")]


def arrays(file):
    with np.load(io.BytesIO(file.read_bytes())) as content:
        return dict(content)


def differences(name, actual, expected):
    if actual.shape != expected.shape or (actual.dtype != expected.dtype and expected.dtype.kind != "S"):
        return [f"{name} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"]
    if expected.dtype.kind == "f":
        same = np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
    else:
        same = np.array_equal(actual, expected)
    return [] if same else [f"{name} is\n{actual}\nnot\n{expected}"]


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("name", [name for name in CASES if name not in REFUSED])
def test_matches_tensorflow(run_model, tmp_path, name, device):
    model = tmp_path / "model.pb"
    model.write_bytes((CASES[name] / "model.pb").read_bytes())
    expected = arrays(CASES[name] / "outputs.npz")
    fetches = [word for output in expected for word in ("--output", output)]
    actual = run_model(model, arrays(CASES[name] / "inputs.npz"), "--device", device, *fetches)
    faults = [fault for output in expected for fault in differences(output, actual[output], expected[output])]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", REFUSED)
def test_refuses_what_tensorflow_does_and_blames_the_same_node(inferry, tmp_path, name):
    model = tmp_path / "model.pb"
    model.write_bytes((CASES[name] / "model.pb").read_bytes())
    feeds = []
    for feed, value in arrays(CASES[name] / "inputs.npz").items():
        np.save(tmp_path / f"{feed}.npy", value)
        feeds += ["--input", f"{feed}={tmp_path / feed}.npy"]
    for output, node in arrays(CASES[name] / "outputs.npz").items():
        assert f"node '{node}'" in inferry.fails("run", model, *feeds, "--output", output)


def table_rows(pattern):
    sources = (ROOT / "src/formats/tensorflow").glob(pattern)
    row = re.compile(r'^    \{"([A-Z]\w*)",\s+(?!refuse)\S', re.MULTILINE)
    return {op for source in sources for op in row.findall(source.read_text())}


def test_the_cases_cover_the_tables():
    covered = {op for case in CASES.values() for op in (case / "ops.txt").read_text().split()}
    assert len(covered) >= 300
    assert table_rows("ops_*.cc") - covered == {
        "ResourceGather",
        "ResourceGatherNd",
    }  # A frozen graph has no variables.


def test_the_manual_lists_the_tables():
    manual = (ROOT / "docs/tensorflow.md").read_text().partition("## Ops")[2].partition("\n## ")[0]
    listed = {op for row in re.findall(r"^\| \*\*.+\*\* \| (.+) \|$", manual, re.M) for op in row.split(", ")}
    assert listed == table_rows("ops_*.cc") | table_rows("core_*.cc")
