"""Loads the models that saved/record.py saved with TensorFlow, and compares with its answers.

The recordings in saved/ have each model once. INFERRY_TF_RECORDINGS may name a folder of others to use instead.
"""

import json
import os
import random
import shutil
import struct
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from servers import serving

RECORDINGS = sorted(Path(os.environ.get("INFERRY_TF_RECORDINGS", Path(__file__).parent / "saved")).glob("*.tar.xz"))


def descriptions():
    for recording in RECORDINGS:
        with tarfile.open(recording) as archive:
            for member in archive:
                if member.name.endswith("/case.json"):
                    yield Path(member.name).parent.name, json.load(archive.extractfile(member))


CASES = dict(descriptions())


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    for recording in RECORDINGS:
        shutil.unpack_archive(recording, folder)
    return folder


class Copy:
    """A recorded case that a test may damage."""

    def __init__(self, inferry, folder, description):
        self.inferry = inferry
        self.folder = folder
        self.model = folder / description["model"]

    def arguments(self, *flags, **changes):
        """Those of the first run. An input that is changed to None is left out."""
        arguments = ["run", self.model, *flags]
        for name, value in {**arrays(self.folder / "inputs-0.npz"), **changes}.items():
            if value is not None:
                np.save(self.folder / f"{name}.npy", value)
                arguments += ["--input", f"{name}={self.folder}/{name}.npy"]
        return arguments

    def refusal(self, *flags, **changes):
        return self.inferry.fails(*self.arguments(*flags, **changes))


@pytest.fixture
def copy_of(inferry, recorded, tmp_path):
    def copy(model):
        name = next(name for name in CASES if name.startswith(model + "-"))
        return Copy(inferry, shutil.copytree(recorded / name, tmp_path / name), CASES[name])

    return copy


def arrays(path):
    with np.load(path) as content:
        return dict(content)


def assert_same(actual, expected, name):
    assert actual.shape == expected.shape, name
    assert actual.dtype == expected.dtype or actual.dtype.kind == expected.dtype.kind == "S", name
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["runs"]])
def test_matches_tensorflow(run_model, recorded, name, device):
    folder = recorded / name
    for run, flags in enumerate(CASES[name]["runs"]):
        expected = arrays(folder / f"outputs-{run}.npz")
        words = [flag.format(folder=folder) for flag in flags] + [f"--output={output}" for output in expected]
        inputs = arrays(folder / f"inputs-{run}.npz")
        actual = run_model(folder / CASES[name]["model"], inputs, "--device", device, *words)
        for output in expected:
            assert_same(actual[output], expected[output], f"{output} of run {run}")


def predict(server, signature, inputs):
    return server.post("/v1/models/model:predict", {"signature_name": signature, "inputs": inputs})


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["calls"]])
def test_state_lasts_between_calls(inferry, recorded, name):
    with serving(inferry, recorded / name / "model") as server:
        for signature, inputs, expected in CASES[name]["calls"]:
            reply = predict(server, signature, inputs)
            assert reply.status == 200, reply.body
            actual = reply.json["outputs"] if len(expected) > 1 else dict.fromkeys(expected, reply.json["outputs"])
            for output in expected:
                np.testing.assert_allclose(actual[output], expected[output], rtol=1e-5, err_msg=signature)


def test_calls_that_update_take_turns(inferry, copy_of):
    with serving(inferry, copy_of("tf1-state").model) as server, ThreadPoolExecutor(4) as pool:
        totals = sorted(pool.map(lambda _: predict(server, "add", {"x": 1}).json["outputs"], range(40)))
    assert totals == list(range(totals[0], totals[0] + 40))


def test_a_call_that_fails_changes_nothing(inferry, copy_of):
    with serving(inferry, copy_of("tf2-state").model) as server:
        before = predict(server, "add", {"ids": [0]}).json
        assert predict(server, "add", {"ids": [2, 99]}).status == 400
        assert predict(server, "add", {"ids": [0]}).json == before


def test_a_graph_without_signatures_goes_from_placeholders_to_unread_results(inferry, copy_of):
    for model, inputs, outputs in [
        ("tf1-dropout", {"x", "keep"}, {"y0", "y1", "y2"}),
        ("tf1-checkpoint", {"x", "labels"}, {"y0", "Sum"}),
    ]:
        (signature,) = json.loads(inferry.succeeds("inspect", copy_of(model).model, "--json"))["signatures"]
        assert {port["name"] for port in signature["inputs"]} == inputs
        assert {port["name"] for port in signature["outputs"]} == outputs


@pytest.mark.parametrize("name", ["x", "x:0"])
def test_the_first_output_needs_no_number(run_model, copy_of, name):
    case = copy_of("tf1-long_chain")
    actual = run_model(case.model, {name: arrays(case.folder / "inputs-0.npz")["x"]})
    assert_same(actual["y0"], arrays(case.folder / "outputs-0.npz")["y0"], name)


def test_a_dropout_that_keeps_everything_costs_nothing(inferry, copy_of):
    case = copy_of("tf1-dropout")
    _, *arguments = case.arguments("--output", "y0", "--output", "y1")
    assert "dropout/" not in inferry.succeeds("bench", *arguments, "--profile", "--seconds", "0.01")


@pytest.mark.parametrize(
    ("model", "flags", "changes", "words"),
    [
        ("tf1-any_node", [], {"other": np.zeros(2, "f")}, ["PyFunc (node 'python')", "RandomPoissonV2"]),
        ("tf1-any_node", ["--output", "y0"], {"x": None}, ["inputs 'other', 'x' are missing"]),
        ("tf1-any_node", ["--output", "halves:2"], {}, ["'halves'", "no output 2"]),
        ("tf1-any_node", ["--output", "nowhere"], {}, ["'nowhere'"]),
        ("tf1-any_node", ["--weights", "other"], {}, [".meta"]),
        ("tf1-dynamic_rnn", ["--output", "by_time/while/gru_cell/add"], {}, ["inside a loop"]),
        ("tf1-dynamic_rnn", [], {"lengths": np.ones(9, "int32")}, []),
        ("tf1-dropout", [], {"keep": np.float32(0.5)}, ["RandomUniform", "keep probability of 1"]),
        ("tf1-dropout", [], {"training": True}, ["RandomUniform"]),
        ("tf2-dropout", [], {"rate": np.float32(0.5)}, ["RandomUniform"]),
        ("tf2-dropout", [], {"training": True}, ["RandomStandardNormal"]),
        ("tf1-checkpoint", ["--output", "Assign"], {}, ["'Assign'"]),
        ("tf1-checkpoint", ["--output", "dense/bias/Assign"], {}, ["change variable 'dense/bias'"]),
        ("tf1-checkpoint", ["--weights", "absent"], {}, ["absent.index", "missing"]),
        ("tf2-complex_variable", ["--signature", "turned"], {}, ["is complex"]),
        ("tf1-tags", [], {}, ["no signature 'serving_default'", "'first', 'second'"]),
        ("tf1-tags", ["--tags", "train"], {}, ["tags 'train'", "'gpu,serve', 'serve'"]),
        ("tf2-assertions", [], {"x": np.float32([[1, -10]])}, ["assertion", "too small"]),
        ("tf2-assertions", [], {"x": np.float32([[1, 2], [10, 1], [1, 1]])}, ["assertion", "too large"]),
        ("tf2-assertions", [], {"x": np.float32([[1, 0]])}, ["infinite", "inverse"]),
        ("tf2-assertions", [], {"x": np.float32([[1, 2, 3]])}, ["EnsureShape"]),
    ],
)
def test_refusals(copy_of, model, flags, changes, words):
    message = copy_of(model).refusal(*flags, **changes)
    assert all(word in message for word in words), message


def flip_a_bit(content):
    return bytes([content[0] ^ 1]) + content[1:]


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("variables/*.index", None, "variables.index: the model has variables"),
        ("variables/*.index", lambda content: content[:-9], "variables.index: the file is cut short"),
        ("variables/*.index", flip_a_bit, "wrong checksum"),
        ("variables/*.data-*", None, "data-00000-of-00001: the file that holds variable"),
        ("variables/*.data-*", lambda content: content[:-1], "data-00000-of-00001: the file is cut short"),
        ("variables/*.data-*", flip_a_bit, "wrong checksum"),
        ("assets/words.txt", None, "words.txt: there is no such file"),
        ("assets/words.txt", lambda _: b"a\n", "has 1 lines, but needs 3"),
        ("saved_model.pb", lambda content: content[:-99], "saved_model.pb: the file is cut short"),
        ("saved_model.pb", lambda content: content.replace(b"words.txt", b"../../a.b"), "outside the model's folder"),
    ],
)
def test_a_damaged_saved_model_is_refused(copy_of, file, damage, words):
    case = copy_of("tf1-tables")
    (path,) = case.model.glob(file)
    if damage is None:
        path.unlink()
    else:
        path.write_bytes(damage(path.read_bytes()))
    assert words in case.refusal()


def varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        encoded += bytes(number >> shift & 127 | 128 for shift in range(0, max(number.bit_length(), 1), 7))
        encoded[-1] &= 127
    return bytes(encoded)


def with_trailer(block, compression):
    crc = 0xFFFFFFFF
    for byte in block + compression:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return block + compression + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def compressed(index):
    """An index of one block, with that as a Snappy literal. Early versions of TensorFlow compressed theirs."""
    size = next(size for size in range(len(index)) if index.startswith(with_trailer(index[:size], b"\0")))
    block = varints(size) + struct.pack("<BH", 61 << 2, size - 1) + index[:size]
    handle = varints(0, len(block))
    blocks = varints(0, 1, len(handle)) + b"~" + handle + struct.pack("<II", 0, 1)
    footer = varints(0, 0, len(block) + 5, len(blocks)).ljust(40, b"\0") + index[-8:]
    return with_trailer(block, b"\1") + with_trailer(blocks, b"\0") + footer


def test_a_compressed_index_is_read(inferry, copy_of):
    case = copy_of("tf1-tables")
    answer = inferry.succeeds(*case.arguments())
    index = case.model / "variables/variables.index"
    index.write_bytes(compressed(index.read_bytes()))
    assert inferry.succeeds(*case.arguments()) == answer


def test_the_checkpoint_of_another_model_is_refused(copy_of):
    other = copy_of("tf1-tags").model / "variables/variables"
    assert "the checkpoint has no variable" in copy_of("tf1-checkpoint").refusal("--weights", other)


@pytest.mark.parametrize("model", ["tf1-tensor_arrays", "tf1-tables", "tf2-tensor_lists", "tf2-tables"])
def test_no_change_to_a_graph_crashes(inferry, copy_of, model):
    case = copy_of(model)
    path = case.model / "saved_model.pb" if case.model.is_dir() else case.model
    content = path.read_bytes()
    arguments = case.arguments()
    draw = random.Random(model)
    for _ in range(40):
        changed = bytearray(content)
        changed[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        path.write_bytes(changed)
        done = inferry.call(*arguments, timeout=20)
        assert done.returncode in (0, 1), done.stderr
