"""Files as people bring them, sound and damaged. The model is x -> first (Dense, relu) -> second (Dense)."""

import json
import random
import zipfile

import h5py
import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 3), "float32")
WEIGHTS = {
    "first": [RANDOM.standard_normal((3, 4), "float32"), RANDOM.standard_normal(4, "float32")],
    "second": [RANDOM.standard_normal((4, 2), "float32"), RANDOM.standard_normal(2, "float32")],
}
HIDDEN = np.maximum(X @ WEIGHTS["first"][0] + WEIGHTS["first"][1], 0)
ANSWER = HIDDEN @ WEIGHTS["second"][0] + WEIGHTS["second"][1]
KERNEL = "model_weights/first/first/kernel:0"


def layer(class_name, name, **config):
    return {"class_name": class_name, "config": {"name": name, "trainable": True, **config}}


def architecture(*more, **first):
    layers = [
        layer("InputLayer", "x", batch_input_shape=[None, 3], dtype="float32"),
        layer("Dense", "first", **{"units": 4, "activation": "relu", **first}),
        layer("Dense", "second", units=2),
        *more,
    ]
    return {"class_name": "Sequential", "config": {"name": "model", "layers": layers}}


def write_weights(group, suffix="", **storage):
    group.attrs["layer_names"] = [(name + suffix).encode() for name in WEIGHTS]
    for name, arrays in WEIGHTS.items():
        owner = group.create_group(name + suffix)
        owner.attrs["weight_names"] = names = [f"{name}/kernel:0", f"{name}/bias:0"]
        for path, array in zip(names, arrays, strict=True):
            owner.create_dataset(path, data=array, **storage)


def write_whole(path, description=None, version="2.2.4", **storage):
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"] = version
        file.attrs["model_config"] = json.dumps(description or architecture())
        write_weights(file.create_group("model_weights"), **storage)
    return path


def write_archive(path, separator="/", container="layers", compression=zipfile.ZIP_STORED, description=None):
    with h5py.File(path.with_suffix(".tmp"), "w") as file:
        for key, arrays in zip(["dense", "dense_1"], WEIGHTS.values(), strict=True):
            for index, array in enumerate(arrays):
                file[f"{container}{separator}{key}/vars/{index}"] = array
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "2.15.0"}))
        archive.writestr("config.json", json.dumps(description or architecture()))
        archive.write(path.with_suffix(".tmp"), "model.weights.h5")
    path.with_suffix(".tmp").unlink()
    return path


@pytest.fixture
def answers(run_model):
    def check(model, *flags):
        np.testing.assert_allclose(run_model(model, {"x": X}, *flags)["second"], ANSWER, rtol=1e-5)

    return check


@pytest.fixture
def refusal(inferry, tmp_path):
    np.save(tmp_path / "x.npy", X)
    return lambda model, *flags: inferry.fails("run", model, "--input", f"x={tmp_path}/x.npy", *flags)


def test_inspect_gives_the_outputs_shape(inferry, tmp_path):
    facts = json.loads(inferry.succeeds("inspect", write_whole(tmp_path / "m.h5"), "--json"))
    assert facts["format"] == "Keras"
    assert [(port["name"], port["shape"]) for port in facts["signatures"][0]["outputs"]] == [("second", [-1, 2])]


def test_layers_are_feeds_and_fetches(run_model, refusal, tmp_path):
    model = write_whole(tmp_path / "m.h5")
    np.testing.assert_allclose(run_model(model, {"x": X}, "--output", "first:0")["first:0"], HIDDEN, rtol=1e-5)
    np.testing.assert_allclose(run_model(model, {"first": HIDDEN}, "--output", "second")["second"], ANSWER, rtol=1e-5)
    assert "'third'" in refusal(model, "--output", "third")
    assert "has no output 1" in refusal(model, "--output", "first:1")


@pytest.mark.parametrize("storage", [{"compression": "gzip", "shuffle": True, "fletcher32": True}, {"dtype": ">f8"}])
def test_reads_repacked_weights(answers, tmp_path, storage):
    answers(write_whole(tmp_path / "m.h5", **storage))


@pytest.mark.parametrize(
    "variant",
    [{"separator": "\\"}, {"container": "_layer_checkpoint_dependencies"}, {"compression": zipfile.ZIP_DEFLATED}],
)
def test_reads_archives_of_other_versions_and_systems(answers, tmp_path, variant):
    answers(write_archive(tmp_path / "m.keras", **variant))


def test_architecture_finds_its_weights(answers, refusal, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    description = {**architecture(kernel_constraint={"low": -np.inf, "high": np.nan}), "keras_version": "2.1.2"}
    text = "\ufeff\r\n" + json.dumps(description, indent=2).replace("\n", "\r\n")
    (folder / "m.json").write_bytes(text.encode())
    assert "without its weights" in refusal(folder / "m.json")
    # Weights from a second copy of the model have other layer names.
    with h5py.File(folder / "best.h5", "w") as file:
        write_weights(file, suffix="_2")
    assert "no Keras architecture" in refusal(folder / "best.h5")
    answers(folder / "m.json", "--weights", folder / "best.h5")
    (folder / "best.h5").rename(folder / "m.h5")
    answers(folder)


def test_names_every_layer_with_code_and_runs_those_before(inferry, answers, refusal, tmp_path):
    code = [layer("Lambda", "scale", function=["4wEAAAA=", None, None]), layer("Capsule", "own")]
    model = write_whole(tmp_path / "m.h5", architecture(*code))
    message = refusal(model)
    assert all(part in message for part in ("Lambda (layer 'scale')", "Capsule (layer 'own')", "SavedModel"))
    assert "Capsule" in inferry.succeeds("inspect", model)
    answers(model, "--output", "second")


def test_custom_class_with_a_built_in_name_is_refused(refusal, tmp_path):
    own = {**layer("Softmax", "own"), "module": "my_layers", "registered_name": "Softmax"}
    assert "custom Softmax" in refusal(write_archive(tmp_path / "m.keras", description=architecture(own)))
    own = layer("Softmax", "own", temperature=2.0)
    assert "'temperature' is not supported" in refusal(write_whole(tmp_path / "m.h5", architecture(own)))


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (architecture(activation="gelu"), "activation 'gelu' is a custom one"),
        (architecture(units=5), "[3, 4], where [3, 5] is needed"),
        (architecture(units=-1), "'units' cannot be -1"),
        (architecture(use_bias=False), "takes 1 weights, but the file has 2"),
        (architecture(layer("Dense", "third", units=1)), "'third'"),
        (architecture(layer("Reshape", "odd", target_shape=[7])), "'odd'"),
        (layer("Classifier", "subclassed"), "SavedModel"),
    ],
)
def test_refuses_what_does_not_fit(refusal, tmp_path, description, expected):
    assert expected in refusal(write_whole(tmp_path / "m.h5", description))


def test_refuses_keras_1(refusal, tmp_path):
    assert "Keras 1.2.2" in refusal(write_whole(tmp_path / "m.h5", version="1.2.2"))


def functional(*layers, output):
    start = layer("InputLayer", "x", batch_input_shape=[None, 3])
    wired = [{**item, "inbound_nodes": nodes} for item, nodes in [(start, []), *layers]]
    return layer("Model", "model", layers=wired, input_layers=[["x", 0, 0]], output_layers=[[*output, 0]])


def write_weightless(path, description):
    with h5py.File(path, "w") as file:
        file.attrs.update(keras_version="2.2.4", model_config=json.dumps(description))
    return path


def test_refuses_a_circle(refusal, tmp_path):
    circle = functional((layer("Add", "sum"), [[["x", 0, 0, {}], ["sum", 0, 0, {}]]]), output=("sum", 0))
    assert "its own output" in refusal(write_weightless(tmp_path / "m.h5", circle))


def test_refuses_dropout_that_stays_on(refusal, tmp_path):
    sampled = functional(
        (layer("Dropout", "noise", rate=0.5), [[["x", 0, 0, {"training": True}]]]), output=("noise", 0)
    )
    assert "training=True" in refusal(write_weightless(tmp_path / "m.h5", sampled))


def link(file, other):
    file[KERNEL] = h5py.ExternalLink(str(other), KERNEL)


def external_storage(file, other):
    file.create_dataset(KERNEL, (3, 4), "f4", external=[(str(other), 0, 48)])


def virtual(file, other):
    layout = h5py.VirtualLayout((3, 4), "f4")
    layout[:] = h5py.VirtualSource(str(other), KERNEL, (3, 4))
    file.create_virtual_dataset(KERNEL, layout)


@pytest.mark.parametrize(
    ("replace", "expected"),
    [
        (link, "external or symbolic link"),
        (external_storage, "external storage"),
        (virtual, "virtual dataset"),
        (lambda file, _: file.create_dataset(KERNEL, data=WEIGHTS["first"][0], compression="lzf"), "a filter"),
        (lambda file, _: file.create_dataset(KERNEL, (10**6, 10**6), "f4"), "damaged"),
        (lambda file, _: file.create_dataset(KERNEL, (3, 4), "f4"), "damaged"),
        (lambda file, _: None, "'first/kernel:0' of layer 'first' is not in the file"),
    ],
)
def test_weights_must_be_in_the_file(refusal, tmp_path, replace, expected):
    model = write_whole(tmp_path / "m.h5")
    with h5py.File(model, "a") as file:
        del file[KERNEL]
        replace(file, write_whole(tmp_path / "other.h5"))
    assert expected in refusal(model)


def test_zip_entries_are_checked(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("archive/data.pkl", "")
    assert "not a Keras model" in refusal(tmp_path / "other.zip")
    model = write_archive(tmp_path / "m.keras")
    model.write_bytes(model.read_bytes().replace(WEIGHTS["first"][1].tobytes(), bytes(16)))
    assert "damaged" in refusal(model)


@pytest.mark.parametrize("write", [write_whole, write_archive])
def test_cut_files_are_refused(refusal, tmp_path, write):
    whole = write(tmp_path / "model").read_bytes()
    for size in (8, 100, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut").write_bytes(whole[:size])
        assert "cut short" in refusal(tmp_path / "cut")


def test_damaged_hdf5_gives_an_answer_or_one_error(inferry, tmp_path):
    whole = write_whole(tmp_path / "m.h5").read_bytes()
    used = [at for at in range(8, len(whole) - 4) if any(whole[at - 4 : at + 4])]
    chance = random.Random(1)
    for _ in range(150):
        damaged = bytearray(whole)
        for at in chance.sample(used, 3):
            damaged[at] = chance.randrange(256)
        (tmp_path / "damaged.h5").write_bytes(damaged)
        done = inferry.call("inspect", tmp_path / "damaged.h5", timeout=30)
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr.startswith("inferry: ")), done.stderr


def test_a_product_heeds_adjoint_beside_a_false_transpose(inferry, tmp_path):
    def node(class_name, name, inbound, **config):
        return {**layer(class_name, name, **config), "name": name, "inbound_nodes": inbound}

    options = {"b": ["x", 0, 0], "transpose_a": False, "adjoint_a": True}
    layers = [
        node("InputLayer", "x", [], batch_input_shape=[None, 3, 3], dtype="float32"),
        node("TFOpLambda", "y", [["x", 0, 0, options]], function="linalg.matmul"),
    ]
    config = {"name": "model", "layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["y", 0, 0]]}
    model = write_whole(tmp_path / "model.h5", {"class_name": "Functional", "config": config}, "2.15.0")
    with h5py.File(model, "a") as file:
        file["model_weights"].attrs["layer_names"] = []
    x = np.arange(9, dtype="float32").reshape(1, 3, 3)
    np.save(tmp_path / "x.npy", x)
    inferry.succeeds("run", model, "--input", f"x={tmp_path}/x.npy", "--save", tmp_path / "y.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")["y"][0], x[0].T @ x[0])
