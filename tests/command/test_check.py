"""`inferry check`, which compares a model with saved answers."""

import json
import zipfile

import models
import numpy as np
import pytest

ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def case(tmp_path):
    """Saves a run, and returns the folder. A dictionary is saved by name, and a list in order."""
    folder = tmp_path / "case"
    folder.mkdir()

    def save(inputs, outputs, ending="", savez=np.savez):
        for start, arrays in (("inputs", inputs), ("outputs", outputs)):
            file = folder / f"{start}{ending}.npz"
            savez(file, **arrays) if isinstance(arrays, dict) else savez(file, *arrays)
        return folder

    return save


@pytest.fixture
def scaled(tmp_path):
    return models.scaled(tmp_path / "scaled.onnx")


@pytest.fixture
def compared(inferry, case, tmp_path):
    """Returns the line about an answer that is `found`."""

    def compare(found, expected, *flags):
        model = models.identity(tmp_path / "m.onnx", "string" if found.dtype.kind in "SU" else found.dtype.name)
        done = inferry.call("check", model, case([found], [expected]), *flags)
        assert done.returncode == (0 if done.stdout.startswith("ok") else 1), done.stderr
        return done.stdout.splitlines()[0]

    return compare


def test_runs_go_in_the_order_of_their_numbers(inferry, case, scaled):
    case({"x": ROWS}, {"y": 2 * ROWS + 1, "product": 2 * ROWS}, "-10", np.savez_compressed)
    folder = case({"product": ROWS}, {"y": ROWS + 1}, "-9")
    assert inferry.succeeds("check", scaled, folder).splitlines() == [
        "ok    outputs-9.npz  y: float32 [2, 3], equal",
        "ok    outputs-10.npz  product: float32 [2, 3], equal",
        "ok    outputs-10.npz  y: float32 [2, 3], equal",
        "All 2 runs give the saved answers, with a tolerance of 0.0001.",
    ]
    assert "The run gives" in inferry.succeeds("check", scaled, folder / "inputs-9.npz")


def test_one_wrong_run_fails_and_the_rest_are_checked(inferry, case, scaled):
    case([ROWS], [2 * ROWS + 1 + (ROWS == 4)], "-0")
    done = inferry.call("check", scaled, case([ROWS], [2 * ROWS + 1], "-1"))
    assert done.returncode == 1
    assert "1 of 2 runs differ" in done.stderr
    wrong, right = done.stdout.splitlines()
    assert wrong.endswith(
        f"relative error {1 / np.linalg.norm([1, 3, 5, 7, 10, 11]):.1e}; at worst, [1, 1] is 9.0, expected 10.0"
    )
    assert right.startswith("ok")


def test_arrays_without_names_are_the_ports_in_order(inferry, case, tmp_path):
    a, b = ROWS[:, :2], ROWS[:, 1:]
    inferry.succeeds("check", models.sum_and_difference(tmp_path / "m.onnx"), case([a, b], [a + b, a - b]))


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
def test_every_type_agrees_only_with_itself(compared, dtype):
    values = models.extremes(dtype)
    assert compared(values, values).endswith("equal")
    assert compared(values, values[::-1]).startswith("FAIL")


@pytest.mark.parametrize(
    ("found", "expected", "words"),
    [
        (ROWS, ROWS.T, "expected float32 [3, 2]"),
        (ROWS, ROWS.astype(np.float64), "expected float64 [2, 3]"),
        (np.float32([1, np.nan]), np.float32([1, 2]), "1 of 2 values differ: [1] is NaN, expected 2.0"),
        (np.float32([1, 2]), np.float32([1, np.inf]), "expected Infinity"),
        (np.float32([np.inf, 1]), np.float32([np.inf, 2]), "relative error 5.0e-01"),
        (np.float64([1e300, 1e300]), np.float64([1e300, 2e300]), "relative error 4.5e-01"),
        (np.float32([0.001]), np.float32([0]), "relative error 1.0e+03"),
        (np.int64([2**62]), np.int64([2**62 + 1]), f"is {2**62}, expected {2**62 + 1}"),
        (np.array(["广告", "a"]), np.array(["广告", "b"]), '[1] is "a", expected "b"'),
    ],
)
def test_differences_are_named(compared, found, expected, words):
    line = compared(found, expected)
    assert line.startswith("FAIL")
    assert words in line


def test_the_tolerance(compared, case):
    near = ROWS * np.float32(1.001)
    assert compared(ROWS, near).startswith("FAIL")
    assert compared(ROWS, near, "--tolerance", 0.002).endswith("relative error 1.0e-03")
    (case([], []) / "case.json").write_text("\ufeff" + json.dumps({"tolerance": 2e-3, "about": "😀"}, indent="\t"))
    assert compared(ROWS, near).startswith("ok")
    assert compared(ROWS, near, "--tolerance", 0).startswith("FAIL")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('{"signature": "other"}', "'other'"),
        ('{"tolerance": 2}', "case.json: 'tolerance' must be"),
        ('{"weights": 2}', "case.json: 'weights' must be"),
        ("{", "case.json"),
    ],
)
def test_wrong_settings(inferry, case, scaled, settings, words):
    folder = case([ROWS], [2 * ROWS + 1])
    (folder / "case.json").write_text(settings)
    assert words in inferry.fails("check", scaled, folder)


def test_inputs_are_cast_as_frameworks_cast_them(inferry, case, scaled, tmp_path):
    for dtype in (np.int64, np.float64):
        inferry.succeeds("check", scaled, case([ROWS.astype(dtype)], [2 * ROWS + 1]))
    narrow = models.identity(tmp_path / "m.onnx", "int32")
    inferry.succeeds("check", narrow, case([np.int64([-7])], [np.int32([-7])]))
    assert "does not fit in int32" in inferry.fails("check", narrow, case([np.int64([2**32])], [np.int32([0])]))
    assert "Convert it to int32" in inferry.fails("check", narrow, case([np.float32([1.5])], [np.int32([1])]))


def test_a_case_that_checks_nothing_fails(inferry, case, scaled, tmp_path):
    assert "no such folder" in inferry.fails("check", scaled, tmp_path / "missing")
    assert "no saved run" in inferry.fails("check", scaled, tmp_path)
    assert "no arrays" in inferry.fails("check", scaled, case([ROWS], []))
    assert "named 'z'" in inferry.fails("check", scaled, case([ROWS], {"z": ROWS}))
    for missing in ("inputs-1.npz", "outputs-1.npz"):
        folder = case([ROWS], [2 * ROWS + 1], "-1")
        (folder / missing).unlink()
        assert f"there is no {missing}" in inferry.fails("check", scaled, folder)


def test_damaged_files(inferry, case, scaled):
    folder = case([ROWS], [2 * ROWS + 1])
    file = folder / "outputs.npz"
    whole = file.read_bytes()
    for content in (b"", whole[:100], whole[:-30], whole.replace(np.float32(11).tobytes(), b"abcd")):
        file.write_bytes(content)
        assert "outputs.npz" in inferry.fails("check", scaled, folder)
    np.savez(file, y=np.array([{}], object))
    assert "array 'y': object arrays" in inferry.fails("check", scaled, folder)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("y.npy", b"short")
        archive.filelist[0].file_size = 2**60
    assert "outputs.npz" in inferry.fails("check", scaled, folder)
