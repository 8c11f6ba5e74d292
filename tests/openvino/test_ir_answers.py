"""Compares inferry with the answers that oracle/ took from OpenVINO itself.

recorded.tar.xz has each case once, and the smallest models. INFERRY_IR_CASES may name a folder to use instead.
"""

import os
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
FOLDER = os.environ.get("INFERRY_IR_CASES")


def case_names():
    if FOLDER:
        return sorted(case.name for case in Path(FOLDER).iterdir())
    with tarfile.open(HERE / "recorded.tar.xz") as archive:
        return sorted({Path(name).parts[0] for name in archive.getnames()})


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    if FOLDER:
        return Path(FOLDER)
    folder = tmp_path_factory.mktemp("recorded")
    with tarfile.open(HERE / "recorded.tar.xz") as archive:
        archive.extractall(folder)
    return folder


def arrays(path):
    with np.load(path) as content:
        return dict(content)


def agree(case, actual, expected):
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    if case.startswith("ops."):
        return np.allclose(actual, expected, rtol=1e-4, atol=2e-5, equal_nan=True)
    # The last bit of a sum decides which way a quantiser rounds it, and the layers after it spread that step.
    bound = 2e-2 if case.endswith(".int8") else 1e-4
    return np.linalg.norm(actual - expected) <= bound * np.linalg.norm(expected)


# The reference device is too slow for whole models.
RUNS = [(name, "cpu") for name in case_names()] + [(name, "reference") for name in case_names() if name[:4] == "ops."]


@pytest.mark.parametrize(("name", "device"), RUNS)
def test_matches_openvino(run_model, cases, name, device):
    actual = run_model(cases / name / "model.xml", arrays(cases / name / "inputs.npz"), "--device", device)
    expected = arrays(cases / name / "outputs.npz")
    assert actual.keys() == expected.keys()
    wrong = [key for key in expected if not agree(name, actual[key], expected[key])]
    assert not wrong, "\n".join(f"{key} is\n{actual[key]!r}\nnot\n{expected[key]!r}" for key in wrong)


@pytest.mark.parametrize("case", ["iterated_cells", "list_loops", "growing_list_loops"])
def test_recurrent_loops_run_as_fused_scans(inferry, cases, tmp_path, case):
    folder = cases / f"ops.{case}.1"
    feeds = []
    for name, value in arrays(folder / "inputs.npz").items():
        np.save(tmp_path / name, value)
        feeds += ["--input", f"{name}={tmp_path / name}.npy"]
    profile = inferry.succeeds("bench", folder, *feeds, "--seconds", 0.01, "--profile")
    assert re.search("Scan fused|Recurrent packed", profile)
    assert not re.search(r"%\s+Loop\b", profile)


def table_rows():
    row = re.compile(r'^    \{"([A-Z]\w*)",', re.MULTILINE)
    return {
        op for source in (ROOT / "src/formats/openvino/rules").glob("*.cc") for op in row.findall(source.read_text())
    }


def test_the_cases_cover_the_tables(cases):
    layer = re.compile(r'<layer [^>]*\btype="(\w+)"')
    covered = {op for model in cases.glob("ops.*/model.xml") for op in layer.findall(model.read_text())}
    assert table_rows() - covered == set()


def test_the_manual_lists_the_tables():
    manual = (ROOT / "docs/openvino.md").read_text().partition("## Ops")[2].partition("\n## ")[0]
    listed = {op for row in re.findall(r"^\| \*\*.+\*\* \| (.+) \|$", manual, re.M) for op in row.split(", ")}
    assert listed == table_rows()
