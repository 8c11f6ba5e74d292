"""Classify, Regress, MultiInference, default inputs and warm-up files, on the model of record_examples_model.py."""

import shutil

import models
import numpy as np
import pytest
from rpc import refused
from servers import EXAMPLES_MODEL, serving

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def example(**floats):
    return {"features": {"feature": {name: {"float_list": {"value": [x]}} for name, x in floats.items()}}}


def spec(signature, name="examples"):
    return {"name": name, "signature_name": signature}


def task(signature, method=None, name="examples"):
    return {"model_spec": spec(signature, name), "method_name": f"tensorflow/serving/{method or signature}"}


TWO = {"example_list": {"examples": [example(x=1), example(x=2.5)]}}


def test_rest_types_features_by_their_spelling(server):
    examples = [{"x": 1.5}, {"x": [1e0], "n": 2, "s": "广"}, {"x": 0.0, "n": True, "s": [{"b64": "/w=="}], "other": []}]
    body = {"examples": examples, "signature_name": "regress"}
    assert server.post("/v1/models/examples:regress", body).body == b'{"results":[1.5,24.0,11.0]}'


def test_rest_classify_with_a_context(server):
    body = {"signature_name": "classify", "examples": [{"x": 1.0}, {"x": 2.0}], "context": {"n": 1}}
    assert server.post("/v1/models/examples/versions/1:classify", body).json == {
        "results": [[["low", -11], ["high", 11]], [["low", -12], ["high", 12]]]
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"examples": []}, "Input is empty."),
        ({}, "'examples' is missing"),
        ({"examples": [3]}, "must be an object"),
        ({"examples": [{"x": [1, 2.0]}]}, "feature 'x': its values are of different types"),
        ({"examples": [{"x": [[1.0]]}]}, "feature 'x'"),
        ({"examples": [{"x": None}]}, "feature 'x'"),
        ({"examples": [{"x": 1}]}, "'x'"),
        ({"examples": [{"x": 1.0}], "signature_name": "s"}, "No signature was found with the name: s"),
        ({"examples": [{"x": 1.0}], "signature_name": ""}, "'classify'"),
        ({"examples": [{"x": 1.0}], "signature_name": "classify"}, "is not for regression"),
    ],
)
def test_bad_rest_examples(server, body, words):
    reply = server.post("/v1/models/examples:regress", {"signature_name": "regress"} | body)
    assert reply.status == 400
    assert words in reply.json["error"]


def test_a_context_counts_once_for_each_example(server):
    body = {"signature_name": "regress", "context": {"s": "a" * 2**20}, "examples": [{}] * 2000}
    assert "more than the limit" in server.post("/v1/models/examples:regress", body).json["error"]


def test_grpc_classify_and_regress(rpc):
    reply = rpc.call("Classify", model_spec=spec("classify"), input=TWO)
    rows = [[(entry.label, entry.score) for entry in row.classes] for row in reply.result.classifications]
    assert rows == [[("low", -1), ("high", 1)], [("low", -2.5), ("high", 2.5)]]
    assert (reply.model_spec.signature_name, reply.model_spec.version.value) == ("classify", 1)
    shared = {"example_list_with_context": {"examples": [{}, {}], "context": example(x=7)}}
    reply = rpc.call("Regress", model_spec=spec("regress"), input=shared)
    assert [entry.value for entry in reply.result.regressions] == [7, 7]
    with refused("INVALID_ARGUMENT", "No signature was found with the name: s"):
        rpc.call("Regress", model_spec=spec("s"), input=TWO)


def test_multi_inference(rpc):
    regression, classification = rpc.call(
        "MultiInference", tasks=[task("regress"), task("classify")], input=TWO
    ).results
    assert [entry.value for entry in regression.regression_result.regressions] == [1, 2.5]
    assert classification.classification_result.classifications[1].classes[1].score == 2.5
    assert classification.model_spec.signature_name == "classify"


@pytest.mark.parametrize(
    ("tasks", "code", "words"),
    [
        ([], "INVALID_ARGUMENT", "no tasks"),
        ([task("regress")] * 2, "INVALID_ARGUMENT", "Duplicate"),
        ([task("regress"), task("classify", name="scaled")], "INVALID_ARGUMENT", "same model"),
        ([task("scale", "predict")], "UNIMPLEMENTED", "tensorflow/serving/predict"),
    ],
)
def test_bad_tasks(rpc, tasks, code, words):
    with refused(code, words):
        rpc.call("MultiInference", tasks=tasks, input=TWO)


def test_an_input_with_a_default_may_be_left_out(server, rpc):
    def predict(**body):
        return server.post("/v1/models/examples:predict", {"signature_name": "scale"} | body).json

    assert predict(instances=[{"x": 1}, {"x": 2}]) == {"predictions": [3, 6]}
    assert predict(inputs={"x": [1], "factor": 5}) == {"outputs": [5]}
    assert rpc.predict("examples", {"x": np.float32([2])}, "scale")["y"].tolist() == [6]
    row = {"name": "x", "datatype": "FP32", "shape": [1], "data": [4]}
    reply = server.post("/v2/models/examples/infer", {"inputs": [row], "parameters": {"signature_name": "scale"}})
    assert reply.json["outputs"][0]["data"] == [12]
    assert "'signature_name'" in server.post("/v2/models/examples/infer", {"inputs": [row]}).json["error"]

    signatures = server.get("/v1/models/examples/metadata").json["metadata"]["signature_def"]["signature_def"]
    assert signatures["regress"]["method_name"] == "tensorflow/serving/regress"
    assert signatures["scale"]["defaults"]["factor"]["tensor_content"] == "AABAQA=="


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda good: good[:-3], "record 4 of"),
        (lambda good: good[:20] + b"?" + good[21:], "checksum"),
        (lambda good: good * 251, "1000 at most"),
    ],
)
def test_a_damaged_warm_up_file_fails_the_load(inferry, tmp_path, spoil, words):
    file = shutil.copytree(EXAMPLES_MODEL, tmp_path / "1") / WARM_UP
    file.write_bytes(spoil(file.read_bytes()))
    assert words in inferry.fails("serve", f"m={tmp_path}", "--http-port", 0)


def test_a_warm_up_request_that_fails_is_in_the_status(inferry, tmp_path):
    models.scaled(tmp_path / "m/1/model.onnx")
    shutil.copytree(EXAMPLES_MODEL / "assets.extra", tmp_path / "m/1/assets.extra")
    with serving(inferry, "--repository", tmp_path) as server:
        (version,) = server.get("/v1/models/m").json["model_version_status"]
        assert (version["state"], version["status"]["error_code"]) == ("END", "FAILED_PRECONDITION")
        assert 'key "scale" not found' in version["status"]["error_message"]
        assert server.get("/v1/models").json == {"models": []}
