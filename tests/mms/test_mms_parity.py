"""Ours against what the real servers, and the real MXNet, were recorded to answer."""

import json
import shutil
from pathlib import Path

import mms_models as models
import mms_series as series
import numpy as np
import pytest
from mms_servers import form, ours_0, ours_1

CASES = Path(__file__).with_name("stand_in_cases.txt").read_text().splitlines()


@pytest.fixture
def store(inferry, recordings, tmp_path):
    def pack(name, source):
        if (recordings / f"{name}.model").exists():
            shutil.copy(recordings / f"{name}.model", tmp_path)
        else:
            inferry.succeeds("pack", source, tmp_path / f"{name}.model")

    series.write_archives(tmp_path, pack)
    return tmp_path


def differences(found, file):
    expected = json.loads(file.read_text())
    assert found.keys() == expected.keys()
    return {name: (found[name], expected[name]) for name in expected if not series.alike(found[name], expected[name])}


def test_mxnet_model_server_0(inferry, store, recordings):
    for name, ask in series.SERIES_0.items():
        with ours_0(inferry.path, store, "--models", f"{name}={name}.model") as server:
            assert not differences(series.answers(ask(server.inference)), recordings / f"0-{name}.json")
            assert ("without Python" in server.log) == (name == "classifier")


def test_multi_model_server(inferry, store, recordings):
    with ours_1(inferry.path, store, "--models", *series.MODELS_1, config=series.CONFIG) as server:
        assert not differences(series.answers_1(server.inference, server.management), recordings / "1.json")


def test_a_pipeline_alone_finds_the_boxes_of_the_real_service(inferry, tmp_path, recordings):
    pipeline = """
        inputs: {data: {image: {size: [64, 64], resize: opencv-cubic, mean: [123, 117, 104]}}}
        outputs: {detection_output: {detect: {layout: ssd, labels: synset.txt, threshold: 0.2}}}
    """
    folder = models.write_folder(tmp_path / "ssd", models.detector() | {"inferry.yaml": pipeline})
    inferry.succeeds("pack", folder, tmp_path / "ssd.model")
    expected = json.loads((recordings / "0-ssd.json").read_text())["boxes 0"]["body"]["prediction"]
    with ours_0(inferry.path, tmp_path, "--models", "ssd=ssd.model", INFERRY_PYTHON="absent") as server:
        reply = server.inference.post("/ssd/predict", *series.scene(0))
    boxes = [[found["label"], *map(int, found["box"])] for found in reply.json["prediction"]["detection_output"]]
    assert series.alike(boxes, expected)


@pytest.fixture(scope="module")
def evaluate(inferry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_in")
    models.dot_mar(folder, "evaluate", models.classifier(), "evaluate")
    file = (models.picture(size=(12, 9), form="PNG"), "image/png")
    with ours_1(inferry.path, folder, "--models", "evaluate.mar") as server:
        yield lambda line: server.inference.post("/predictions/evaluate", *form(line=line, file=file)).json


def assert_same(found, expected, level):
    if isinstance(expected, list):
        assert isinstance(found, list), found
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, level)
    elif isinstance(expected, dict) and "values" in expected:
        assert (found["type"], found["shape"]) == (expected["type"], expected["shape"])
        tolerance = level if expected["type"] == "uint8" else 1e-6 + level * 1e-3
        np.testing.assert_allclose(found["values"], expected["values"], rtol=1e-6, atol=tolerance)
    else:
        assert found == expected


@pytest.mark.parametrize("line", CASES, ids=range(len(CASES)))
def test_the_stand_in_computes_what_mxnet_does(evaluate, recordings, line):
    expected = json.loads((recordings / "stand_in.json").read_text())[line]
    is_filtered = any(word in line for word in ("resize", "crop", "flag=0"))
    assert_same(evaluate(line), [expected], level=int(is_filtered))


LOAD = 'symbol, weights, _ = mx.model.load_checkpoint("classifier", 0); x = nd.ones((2, 3, 24, 32))'


def test_a_handler_may_load_a_model_in_each_of_the_usual_ways(evaluate):
    ways = [
        'm = mx.mod.Module.load("classifier", 0); m.forward(mx.io.DataBatch([x])); m.get_outputs()[0]',
        'mx.gluon.nn.SymbolBlock.imports("classifier-symbol.json", ["data"], "classifier-0000.params")(x)',
        'm = mx.mod.Module(symbol.get_internals()["fc_output"]); weights["softmax_label"] = a'
        "; m.set_params(weights, _); m.forward(mx.io.DataBatch([x])); m.get_outputs()[0].softmax()",
    ]
    first, *others = (evaluate(f"{LOAD}; {way}") for way in ways)
    assert first[0]["shape"] == [2, 8]
    for other in others:
        assert_same(other, first, level=0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nd.Convolution", "does not cover mx.nd.Convolution"),
        ("a.backward()", "does not cover NDArray.backward"),
        ("mx.rnn", "does not cover mx.rnn"),
        ("a + u", "float32 and uint8"),
        ("mx.img.imresize(p, 0, 4)", "cannot be resized"),
        ("mx.img.imresize(p, 60000, 60000)", "cannot be resized"),
        ("mx.img.imdecode(file[:60])", "ends too soon"),
        (f'{LOAD}; weights["fc_bias"] = a; 0', "changing the weight 'fc_bias'"),
        (f"{LOAD}; mx.mod.Module(symbol, context=mx.gpu(7)).set_params(weights)", "gpu:7"),
    ],
)
def test_what_the_stand_in_cannot_do_is_refused_by_name(evaluate, line, words):
    assert words in evaluate(line)["error"]
