"""How symbols and .params files are found and read, and what is said of bad ones. The files are written by hand."""

import json
import random
import re
import struct

import numpy as np
import pytest

TYPE_FLAGS = {"float32": 0, "float64": 1, "float16": 2, "int32": 4}
RANDOM = np.random.default_rng(4)
WEIGHTS = {
    "arg:conv_weight": RANDOM.standard_normal((2, 3, 1, 1), "float32"),
    "arg:conv_bias": RANDOM.standard_normal(2, "float32"),
    "arg:norm_gamma": np.float32([2, 3]),
    "arg:norm_beta": np.float32([0.5, -1]),
    "aux:norm_moving_mean": np.float32([0.25, 1]),
    "aux:norm_moving_var": np.float32([4, 9]),
}
PICTURES = RANDOM.standard_normal((2, 3, 4, 5), "float32")


def array_bytes(array, layout):
    """Layout 0 is that of MXNet up to 0.10, and 1 to 3 are those that carry a version."""
    if layout == 0:
        header = struct.pack(f"<I{array.ndim}I", array.ndim, *array.shape)
    else:
        storage = struct.pack("<i", 0) if layout > 1 else b""
        header = (
            struct.pack("<I", 0xF993FAC7 + layout) + storage + struct.pack(f"<I{array.ndim}q", array.ndim, *array.shape)
        )
    return header + struct.pack("<iii", 2, 1, TYPE_FLAGS[array.dtype.name]) + array.tobytes()


def params_bytes(weights, layout=2):
    names = b"".join(struct.pack("<Q", len(name.encode())) + name.encode() for name in weights)
    arrays = b"".join(array_bytes(array, layout) for array in weights.values())
    return struct.pack("<QQQ", 0x112, 0, len(weights)) + arrays + struct.pack("<Q", len(weights)) + names


def graph(*layers, key="attrs", heads=None, variables=None):
    """A layer is (op, name, inputs, attributes). An input that no layer makes is a variable."""
    nodes, places = [], {}

    def add(op, name, inputs, attributes):
        nodes.append({"op": op, "name": name, key: attributes, "inputs": [[at, 0] for at in inputs]})
        places[name] = len(nodes) - 1

    for op, name, inputs, attributes in layers:
        for source in inputs.split():
            if source not in places:
                add("null", source, [], (variables or {}).get(source, {}))
        add(op, name, [places[source] for source in inputs.split()], attributes)
    return {"nodes": nodes, "heads": [[at, 0] for at in heads or [len(nodes) - 1]]}


def network(key="attrs", variables=None, **convolution):
    # MXNet 0.8 does not list the statistics, and prints what Python 2 does.
    statistics = "" if key == "param" else " norm_moving_mean norm_moving_var"
    convolution = {"kernel": "(1L,1L)" if key == "param" else "(1, 1)", "num_filter": "2"} | convolution
    return graph(
        ("Convolution", "conv", "data conv_weight conv_bias", convolution | {"cudnn_tune": "off", "__lr_mult__": "2"}),
        ("BatchNorm", "norm", f"conv norm_gamma norm_beta{statistics}", {"fix_gamma": "False", "eps": "0"}),
        ("_MulScalar" if key == "param" else "_mul_scalar", "twice", "norm", {"scalar": "2"}),
        ("LinearRegressionOutput", "loss", "twice label", {}),
        key=key,
        variables=variables,
    )


def convolved(weights=WEIGHTS):
    kernel, bias = np.float32(weights["arg:conv_weight"])[..., 0, 0], np.float32(weights["arg:conv_bias"])
    return np.einsum("nchw,oc->nohw", PICTURES, kernel) + bias[:, None, None]


def expected(weights=WEIGHTS):
    gamma, beta, mean, variance = (np.float32(array)[:, None, None] for array in list(weights.values())[2:])
    return 2 * ((convolved(weights) - mean) / np.sqrt(variance) * gamma + beta)


@pytest.fixture
def save(tmp_path):
    def save(symbol=None, weights=WEIGHTS, layout=2):
        (tmp_path / "model").mkdir(exist_ok=True)
        path = tmp_path / "model/net-symbol.json"
        path.write_text(json.dumps(symbol or network(), indent=2))
        if weights is not None:
            (tmp_path / "model/net-0001.params").write_bytes(params_bytes(weights, layout))
        return path

    return save


@pytest.fixture
def answers(run_model):
    def answers(model, *flags, weights=WEIGHTS):
        (output,) = run_model(model, {"data": PICTURES}, *flags).values()
        assert output.dtype == np.float32
        np.testing.assert_allclose(output, expected(weights), rtol=1e-5, atol=1e-5)

    return answers


@pytest.fixture
def run_fails(inferry, tmp_path):
    def run_fails(model, data=PICTURES, *flags):
        np.save(tmp_path / "data.npy", data)
        return inferry.fails("run", model, "--input", f"data={tmp_path}/data.npy", *flags)

    return run_fails


def ports(inferry, model):
    (signature,) = json.loads(inferry.succeeds("inspect", model, "--json"))["signatures"]
    return [(port["name"], port["type"], port["shape"]) for port in signature["inputs"] + signature["outputs"]]


@pytest.mark.parametrize(("key", "layout"), [("param", 0), ("attr", 0), ("attr", 1), ("attrs", 2), ("attrs", 3)])
def test_reads_every_generation(save, answers, key, layout):
    answers(save(network(key), layout=layout))


def test_notes_beside_old_attributes_do_not_matter(save, answers):
    symbol = network("param")
    symbol["nodes"][3]["attr"] = {"mood": "calm", "num_filter": "7"}
    answers(save(symbol))


def test_reads_weights_without_their_kinds(save, answers):
    answers(save(weights={name[4:]: array for name, array in WEIGHTS.items()}))


def test_a_batch_among_the_weights_does_not_hide_the_input(inferry, save):
    assert ports(inferry, save(weights=WEIGHTS | {"arg:data": PICTURES}))[0][0] == "data"


def test_a_convolution_with_channels_last(inferry, save, run_model):
    """MXNet runs this layout only on a GPU."""
    layer = {"kernel": "(1, 1)", "num_filter": "2", "layout": "NHWC"}
    weights = WEIGHTS | {"arg:conv_weight": np.moveaxis(WEIGHTS["arg:conv_weight"], 1, -1)}
    model = save(graph(("Convolution", "conv", "data conv_weight conv_bias", layer)), weights)
    assert ports(inferry, model)[0][2] == [-1, -1, -1, 3]
    output = run_model(model, {"data": np.moveaxis(PICTURES, 1, -1).copy()})["conv_output"]
    np.testing.assert_allclose(np.moveaxis(output, -1, 1), convolved(), atol=1e-5)


def test_float16_weights_serve_a_float32_symbol(save, answers):
    halves = {name: np.float16(array) for name, array in WEIGHTS.items()}
    answers(save(weights=halves), weights=halves)


def test_a_float16_symbol_takes_and_gives_float16(inferry, save, run_model):
    halves = {name: np.float16(array) for name, array in WEIGHTS.items()}
    model = save(network(variables={"conv_weight": {"__dtype__": "2"}}), halves)
    assert [port[1] for port in ports(inferry, model)] == ["float16", "float16"]
    output = run_model(model, {"data": np.float16(PICTURES)})["loss_output"]
    assert output.dtype == np.float16
    np.testing.assert_allclose(output, expected(halves), atol=0.02)


def test_reads_a_symbol_as_an_editor_saves_it(save, answers):
    model = save()
    text = json.dumps(network(), indent=4, sort_keys=True).replace("\n", "\r\n")
    model.write_bytes(b"\xef\xbb\xbf\r\n" + text.encode() + b"\r\n\r\n")
    answers(model)


def test_takes_the_latest_epoch_of_a_file_a_prefix_or_a_folder(save, answers):
    model = save()
    latest = WEIGHTS | {"arg:conv_bias": np.float32([5, 6])}
    model.with_name("net-10000.params").write_bytes(params_bytes(latest))
    for other in ("net-9999.params", "net.params", "net-big-20000.params", "other-30000.params"):
        model.with_name(other).write_bytes(params_bytes(WEIGHTS))
    model.with_name("signature.json").write_text('{"inputs": []}')
    for path in (model, model.with_name("net"), model.parent):
        answers(path, weights=latest)
    answers(model.with_name("net-0001.params"))
    answers(model, "--weights", model.with_name("other-30000.params"))


def test_shows_what_the_weights_tell_and_asks_for_no_label(inferry, save, answers):
    model = save(network(variables={"data": {"__shape__": "(16, 3, 480, 480)"}}))
    assert ports(inferry, model) == [("data", "float32", [-1, 3, -1, -1]), ("loss_output", "float32", [-1, 2, -1, -1])]
    answers(model)


def test_a_dense_layer_takes_any_rank_and_a_cast_any_type(save, run_model):
    weights = {"arg:fc_weight": np.float32([[1, 2, 3, 4]])}
    dense = ("FullyConnected", "fc", "real fc_weight", {"num_hidden": "1", "no_bias": "True"})
    model = save(graph(("Cast", "real", "data", {"dtype": "float32"}), dense), weights)
    for data in (np.ones((3, 4), "float32"), np.ones((3, 1, 2, 2), "uint8")):
        assert run_model(model, {"data": data})["fc_output"].tolist() == [[10]] * 3


def test_feeds_and_fetches_inner_tensors(save, run_model):
    model = save()
    names = ["conv_output", "conv", "conv:0"]
    got = run_model(model, {"data": PICTURES, "label": np.zeros(2)}, *(f"--output={name}" for name in names))
    for name in names:
        np.testing.assert_allclose(got[name], convolved(), atol=1e-5)
    assert run_model(model, {"norm_output": np.float32([1, 2])})["loss_output"].tolist() == [2, 4]


def test_outputs_of_one_name_are_told_apart(save, run_model, run_fails):
    layers = [("_plus_scalar", name, "data", {"scalar": str(at)}) for at, name in enumerate(["y", "y", "z", "z"])]
    model = save(graph(*layers, heads=[1, 2, 1]), weights=None)
    got = run_model(model, {"data": np.float32([1])})
    assert {name: array.tolist() for name, array in got.items()} == {"y_output": [1], "y_output_1": [2]}
    assert "2 nodes are named 'z'" in run_fails(model, PICTURES, "--output", "z_output")


def test_old_meanings_of_attributes(save, run_model):
    symbol = graph(("argmax", "top", "data", {"axis": "-1"}))
    data = {"data": np.float32([[1, 5], [7, 2]])}
    assert run_model(save(symbol, {}), data)["top_output"].tolist() == [2]
    symbol["attrs"] = {"mxnet_version": ["int", 905]}
    assert run_model(save(symbol, {}), data)["top_output"].tolist() == [1, 0]


def test_missing_weights_file(inferry, save):
    model = save(weights=None)
    model.with_name("trained.params").write_bytes(params_bytes(WEIGHTS))
    assert re.search(r"no 'net-EPOCH.params'.*--weights.*'trained.params'", inferry.fails("inspect", model))
    assert "absent.params: there is no such file" in inferry.fails("inspect", model, "--weights", "absent.params")
    assert "no 'trained-symbol.json'" in inferry.fails("inspect", model.with_name("trained.params"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short"),
        (params_bytes(WEIGHTS)[:90], "cut short: it has 90 bytes"),
        (params_bytes(WEIGHTS)[:-1], "cut short"),
        (struct.pack("<QQQ", 0x112, 0, 2**60), "cut short"),
        (struct.pack("<QQQIiIqiii", 0x112, 0, 1, 0xF993FAC9, 0, 1, 2**40, 1, 0, 0), "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04" + bytes(40), "not a .params file"),
        (params_bytes({"": PICTURES})[:-16] + bytes(8), "have no names"),
        (params_bytes(dict(list(WEIGHTS.items())[:4])), "lacks the weight 'norm_moving_mean' and 1 more"),
        (params_bytes({"features.0.weight": PICTURES}), "save_parameters()"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_bad_weights_file(inferry, save, content, message):
    model = save()
    model.with_name("net-0001.params").write_bytes(content)
    error = inferry.fails("inspect", model)
    assert "net-0001.params: " in error
    assert message in error


@pytest.mark.parametrize(
    ("name", "shape", "needed"),
    [
        ("arg:conv_weight", (5, 3, 1, 1), "[2, 3, 1, 1]"),
        ("arg:conv_bias", (3,), "[2]"),
        ("aux:norm_moving_var", (1,), "[2]"),
    ],
)
def test_weights_that_do_not_fit(inferry, save, name, shape, needed):
    error = inferry.fails("inspect", save(weights=WEIGHTS | {name: np.ones(shape, "float32")}))
    assert f"weight '{name[4:]}' has shape {list(shape)}, but the layer needs {needed}" in error


def test_an_input_that_does_not_fit(save, run_fails):
    assert "shape [2, 1, 4, 5], but the model takes [?, 3, ?, ?]" in run_fails(save(), PICTURES[:, :1])
    dense = graph(("FullyConnected", "fc", "data fc_weight", {"num_hidden": "2", "no_bias": "1"}))
    error = run_fails(save(dense, {"arg:fc_weight": np.ones((2, 7), "float32")}))
    assert re.search(r"'fc_weight' of shape \[2, 7\].*\[2, 60\]", error)


def test_weights_that_fit_no_input(inferry, save):
    dense = graph(("FullyConnected", "fc", "data fc_weight", {"num_hidden": "2", "no_bias": "1"}))
    error = inferry.fails("inspect", save(dense, {"arg:fc_weight": np.ones((3, 7), "float32")}))
    assert "weight 'fc_weight' has shape [3, 7], but the layer needs [2, ?]" in error


def test_names_every_unsupported_op(inferry, save, run_fails, run_model):
    layers = [
        ("relu", "first", "data", {}),
        ("Custom", "mine", "first", {"op_type": "nms"}),
        ("_shuffle", "mix", "mine", {}),
    ]
    model = save(graph(*layers), weights=None)
    assert "Custom nms (node 'mine'), _shuffle (node 'mix')" in run_fails(model)
    assert len(json.loads(inferry.succeeds("inspect", model, "--json"))["unsupported_ops"]) == 2
    assert run_model(model, {"data": np.float32([-1, 2])}, "--output", "first")["first"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"shuffle": "True"}, "attribute 'shuffle' is not supported"),
        ({"stride": "(1, two)"}, "attribute 'stride' has 'two' where a number is needed"),
        ({"stride": "(0, 1)"}, "stride is 0"),
        ({"pad": "(1, 2, 3)"}, "attribute 'pad' needs 2 numbers, not 3"),
        ({"layout": "CHWN"}, "attribute 'layout' is 'CHWN'"),
    ],
)
def test_bad_attributes(save, run_fails, attributes, message):
    error = run_fails(save(network(**attributes)))
    assert "node 'conv' (MXNet Convolution)" in error
    assert message in error


def test_bad_symbols(inferry, save):
    for inputs, message in (
        ([[9, 0]], "depends on itself"),
        ([[99, 0]], "node 99, but has 12"),
        ([["x"]], "not the JSON"),
    ):
        symbol = network()
        symbol["nodes"][3]["inputs"] = inputs
        assert message in inferry.fails("inspect", save(symbol))
    model = save()
    model.write_text(model.read_text()[:300])
    assert "cut short" in inferry.fails("inspect", model)


def test_damaged_weights_never_crash(inferry, save):
    model, chance = save(), random.Random(1)
    for _ in range(40):
        content = bytearray(params_bytes(WEIGHTS, chance.randrange(4)))
        content[chance.randrange(8, len(content))] = chance.choice([0, 1, 2, 127, 255])
        model.with_name("net-0001.params").write_bytes(content)
        assert inferry.call("inspect", model).returncode in (0, 1)
