import models
import numpy as np
import pytest
from google.protobuf import json_format, message_factory
from rpc import connected, read_tensor, refused
from servers import serving, wait_until

ROW = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 1}, {"size": 3}]}, "float_val": [1, 2, 3]}


def tensor(dtype, *shape, **values):
    return {"dtype": dtype, "tensor_shape": {"dim": [{"size": size} for size in shape]}, **values}


def test_the_bytes_of_tensorflow_serving_api(rpc):
    """A request that the real client wrote, and the reply as its own classes write it."""
    predict = rpc.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    request = "0a0c0a067363616c65641202080a121f0a0178121a080112081202080112020803220c000000000000803f000000401a0179"
    assert predict(bytes.fromhex(request), timeout=30).hex() == (
        "0a1f0a0179121a0801120812020801120208032a0c0000803f000040400000a040"
        "121d0a067363616c65641202080a1a0f73657276696e675f64656661756c74"
    )


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
@pytest.mark.parametrize("raw", [False, True])
def test_every_type_survives_the_trip(rpc, dtype, raw):
    values = models.extremes(dtype)
    np.testing.assert_array_equal(rpc.predict(dtype, {"x": values}, raw=raw)["y"], values, strict=True)


@pytest.mark.parametrize("raw", [False, True])
def test_a_message_of_over_4_mib(rpc, raw):
    values = np.random.default_rng(0).random((1200, 1000), np.float32)
    np.testing.assert_array_equal(rpc.predict("float32", {"x": values}, raw=raw)["y"], values)


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [
        ("float32", tensor("DT_FLOAT", 2, 3, float_val=[1, 2, 3, 4]), [[1, 2, 3], [4, 4, 4]]),
        ("float32", tensor("DT_FLOAT", 2, float_val=[1, 2, 3]), [1, 2]),
        ("float32", tensor("DT_FLOAT", 2), [0, 0]),
        ("float32", tensor("DT_FLOAT", float_val=[5]), 5),
        ("float32", tensor("DT_FLOAT", 2, 0, tensor_content="AAAA"), [[], []]),
        ("float32", tensor("DT_FLOAT", 1, float_val=[5], tensor_content="AABAQA=="), [3]),
        ("string", tensor("DT_STRING", 3, string_val=["/w==", "YQ=="]), [b"\xff", b"a", b"a"]),
        ("string", tensor("DT_STRING", 3, tensor_content="AQACYWJj"), [b"a", b"", b"bc"]),
    ],
)
def test_tensorflows_rules_for_values(rpc, model, given, expected):
    assert (
        read_tensor(rpc.call("Predict", model_spec={"name": model}, inputs={"x": given}).outputs["y"]).tolist()
        == expected
    )


@pytest.mark.parametrize(
    ("model", "given", "code", "words"),
    [
        ("float32", tensor("DT_FLOAT", 2, tensor_content="AABAQA=="), "INVALID_ARGUMENT", "4 bytes"),
        ("float32", tensor("DT_FLOAT", -1), "INVALID_ARGUMENT", ""),
        ("float32", tensor("DT_FLOAT", *[1] * 13), "RESOURCE_EXHAUSTED", "dimensions"),
        ("float32", tensor("DT_FLOAT", 2**62, 2**62), "RESOURCE_EXHAUSTED", "64 bits"),
        ("float32", tensor("DT_FLOAT", 2**25, float_val=[1]), "RESOURCE_EXHAUSTED", "limit"),
        ("float32", tensor("DT_COMPLEX64", 1), "INVALID_ARGUMENT", "DT_COMPLEX64"),
        ("float32", {}, "INVALID_ARGUMENT", "DT_INVALID"),
        ("int8", tensor("DT_INT8", 1, int_val=[128]), "INVALID_ARGUMENT", "128 is not a valid int8"),
        ("string", tensor("DT_STRING", 2**20, string_val=["YWFh" * 99]), "RESOURCE_EXHAUSTED", "limit"),
        *(
            ("string", tensor("DT_STRING", 2, tensor_content=text), "INVALID_ARGUMENT", "strings")
            for text in ("AQ==", "AQlh", "AAAA", "//8=")
        ),
    ],
)
def test_bad_tensors(rpc, model, given, code, words):
    with refused(code, words) as caught:
        rpc.call("Predict", model_spec={"name": model}, inputs={"x": given})
    assert caught.value.details().startswith("tensor parsing error: x")


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"model_spec": None}, "INVALID_ARGUMENT", "Missing ModelSpec"),
        ({"model_spec": {}}, "INVALID_ARGUMENT", "ModelSpec has no name specified."),
        ({"model_spec": {"name": "m"}}, "NOT_FOUND", "Servable not found for request: Latest(m)"),
        ({"model_spec": {"name": "广" * 999}}, "NOT_FOUND", "广...TRUNCATED"),
        ({"model_spec": {"name": "scaled", "version": 0}}, "NOT_FOUND", "Specific(scaled, 0)"),
        ({"model_spec": {"name": "scaled", "version_label": "x"}}, "INVALID_ARGUMENT", "version label: x"),
        ({"model_spec": {"name": "scaled", "signature_name": "s"}}, "FAILED_PRECONDITION", 'key "s" not found.'),
        ({"model_spec": {"name": "examples"}}, "FAILED_PRECONDITION", 'key "serving_default" not found'),
        ({"inputs": {}}, "INVALID_ARGUMENT", "input size does not match signature"),
        ({"inputs": {"product": ROW}}, "INVALID_ARGUMENT", "input tensor alias not found in signature: product"),
        ({"inputs": {"x": tensor("DT_INT32", 1, 3)}}, "INVALID_ARGUMENT", "float32"),
        ({"output_filter": ["product"]}, "INVALID_ARGUMENT", "output tensor alias not found in signature: product"),
        ({"output_filter": ["y", "y"]}, "INVALID_ARGUMENT", "duplicate output tensor alias: y"),
    ],
)
def test_bad_requests(rpc, fields, code, words):
    with refused(code, words):
        rpc.call("Predict", **{"model_spec": {"name": "scaled"}, "inputs": {"x": ROW}} | fields)


def test_the_output_filter_and_the_resolved_spec(rpc):
    request = rpc.predict_request("pair", {"a": np.float32([[1, 2]]), "b": np.float32([[3, 5]])})
    request.output_filter.append("sum")
    reply = rpc.stub("Predict")(request, timeout=30)
    assert {name: list(output.float_val) for name, output in reply.outputs.items()} == {"sum": [4, 7]}
    assert json_format.MessageToDict(reply.model_spec) == {
        "name": "pair",
        "version": "1",
        "signatureName": "serving_default",
    }


@pytest.mark.parametrize("model", ["scaled", "float32"])
def test_metadata_and_status_are_those_of_rest(server, rpc, model):
    def as_json(message):
        return json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )

    reply = rpc.call("GetModelMetadata", model_spec={"name": model}, metadata_field=["signature_def"])
    signatures = message_factory.GetMessageClass(rpc.pool.FindMessageTypeByName("tensorflow.serving.SignatureDefMap"))()
    assert reply.metadata["signature_def"].Unpack(signatures)
    assert server.get(f"/v1/models/{model}/metadata").json == {
        "model_spec": as_json(reply.model_spec),
        "metadata": {"signature_def": as_json(signatures)},
    }
    assert as_json(rpc.call("GetModelStatus", model_spec={"name": model})) == server.get(f"/v1/models/{model}").json


def test_bad_questions_about_a_model(rpc):
    with refused("INVALID_ARGUMENT", "at least one metadata_field"):
        rpc.call("GetModelMetadata", model_spec={"name": "scaled"})
    with refused("INVALID_ARGUMENT", "Metadata field x is not supported"):
        rpc.call("GetModelMetadata", model_spec={"name": "scaled"}, metadata_field=["x"])
    with refused("NOT_FOUND", "Could not find version 3 of model scaled"):
        rpc.call("GetModelStatus", model_spec={"name": "scaled", "version": 3})


def test_reloading_the_config_and_labels(inferry, tmp_path):
    def reload(**config):
        entry = {"name": "new", "base_path": str(tmp_path / "root"), "model_platform": "tensorflow"} | config
        return rpc.call("HandleReloadConfigRequest", config={"model_config_list": {"config": [entry]}})

    for version in (1, 2):
        models.scaled(tmp_path / f"root/{version}/model.onnx", factor=version)
    with serving(inferry, f"old={tmp_path}/root") as server, connected(server) as rpc:
        with refused("PERMISSION_DENIED", "--model-root"):
            reload(base_path=str(tmp_path))
        with refused("INVALID_ARGUMENT"):
            rpc.call("HandleReloadConfigRequest")
        assert reload(model_version_policy={"all": {}}).HasField("status")
        wait_until(lambda: server.get("/v2/models/new").json["versions"] == ["1", "2"])
        reload(model_version_policy={"all": {}}, version_labels={"stable": 1})
        assert server.get("/v1/models").json == {"models": ["new"]}
        assert server.post("/v1/models/new/labels/stable:predict", {"inputs": [[1, 2, 3]]}).json == {
            "outputs": [[2, 3, 4]]
        }
        assert server.get("/v1/models/new/labels/stable/metadata").json["model_spec"]["version"] == "1"
        reply = rpc.call("Predict", model_spec={"name": "new", "version_label": "stable"}, inputs={"x": ROW})
        assert (reply.model_spec.version.value, reply.outputs["y"].float_val) == (1, [2, 3, 4])
