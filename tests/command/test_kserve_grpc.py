import models
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from rpc import CHANNEL_OPTIONS, refused
from servers import serving
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ROW = {"name": "x", "datatype": "FP32", "shape": [1, 3], "contents": {"fp32_contents": [1, 2, 3]}}


def grpc_client(server):
    return tritonclient.grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}", channel_args=CHANNEL_OPTIONS)


@pytest.fixture
def client(server):
    with grpc_client(server) as connected:
        yield connected


def tensor(name, values):
    return tritonclient.grpc.InferInput(name, values.shape, np_to_triton_dtype(values.dtype)).set_data_from_numpy(
        values
    )


def test_health_and_metadata(server, client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("scaled", "10")
    assert not client.is_model_ready("scaled", "9")
    assert client.get_server_metadata(as_json=True) == server.get("/v2").json
    metadata = client.get_model_metadata("scaled")
    assert (metadata.versions, metadata.platform, metadata.outputs[0].shape) == (["10"], "onnx_onnxv1", [-1, 3])
    assert client.get_model_config("look up", as_json=True)["config"] == {
        "name": "look up",
        "platform": "onnx_onnxv1",
        "input": [{"name": "ids", "data_type": "TYPE_INT64", "dims": ["-1"]}],
        "output": [{"name": "found", "data_type": "TYPE_FP32", "dims": ["-1"]}],
    }
    assert server.get("/v2/models/string/config").json["input"] == [
        {"name": "x", "data_type": "TYPE_STRING", "dims": [-1]}
    ]


@pytest.mark.parametrize("dtype", [*models.NUMERIC_TYPES, "string"])
def test_every_type_survives_the_trip(client, dtype):
    values = np.array([b"", b"\xff\0"], object) if dtype == "string" else models.extremes(dtype)
    np.testing.assert_array_equal(client.infer(dtype, [tensor("x", values)]).as_numpy("y"), values, strict=True)


@pytest.mark.parametrize(
    ("dtype", "field"),
    [
        *(("float32", "fp32"), ("float64", "fp64"), ("bool", "bool"), ("int8", "int")),
        *(("int64", "int64"), ("uint16", "uint"), ("uint32", "uint"), ("uint64", "uint64")),
    ],
)
def test_typed_contents(rpc, dtype, field):
    values = models.extremes(dtype)
    request = tritonclient.grpc.service_pb2.ModelInferRequest(model_name=dtype)
    given = request.inputs.add(name="x", datatype=np_to_triton_dtype(values.dtype), shape=values.shape)
    getattr(given.contents, f"{field}_contents").extend(values.ravel().tolist())
    assert rpc.stub("ModelInfer")(request, timeout=30).raw_output_contents == [values.tobytes()]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_chosen_outputs_of_a_large_request(client, compression):
    a = np.arange(20_000, dtype=np.float32).reshape(-1, 2)
    outputs = [tritonclient.grpc.InferRequestedOutput("sum")]
    result = client.infer(
        "pair", [tensor("a", a), tensor("b", a)], "1", outputs, "7", compression_algorithm=compression
    )
    np.testing.assert_array_equal(result.as_numpy("sum"), 2 * a)
    assert (result.get_response().id, result.as_numpy("difference")) == ("7", None)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"model_version": "v1"}, "NOT_FOUND", "no version 'v1'"),
        ({"model_name": "m"}, "NOT_FOUND", "no model 'm'"),
        ({"inputs": [ROW | {"shape": [2, 3]}]}, "INVALID_ARGUMENT", "needs 6 values"),
        ({"inputs": [ROW | {"datatype": "FP16"}]}, "INVALID_ARGUMENT", "raw_input_contents"),
        ({"inputs": [ROW, ROW]}, "INVALID_ARGUMENT", "twice"),
        ({"raw_input_contents": [""]}, "INVALID_ARGUMENT", "it has contents"),
        ({"raw_input_contents": ["", ""]}, "INVALID_ARGUMENT", "2 raw_input_contents"),
        ({"inputs": [ROW | {"contents": {}}], "raw_input_contents": ["AAAA"]}, "INVALID_ARGUMENT", "3 bytes"),
        ({"outputs": [{"name": "y", "parameters": {"classification": {}}}]}, "UNIMPLEMENTED", "classification"),
    ],
)
def test_bad_requests(rpc, fields, code, words):
    with refused(code, words):
        rpc.call("ModelInfer", **{"model_name": "scaled", "inputs": [ROW]} | fields)


def http_client(server):
    return tritonclient.http.InferenceServerClient(f"127.0.0.1:{server.port}")


@pytest.mark.parametrize("connect", [http_client, grpc_client])
def test_the_repository(inferry, tmp_path, connect):
    def index():
        if connect is http_client:
            return client.get_model_repository_index()
        return client.get_model_repository_index(as_json=True)["models"]

    models.scaled(tmp_path / "a/1/model.onnx")
    with serving(inferry, "--repository", tmp_path, "--poll-interval", 0) as server, connect(server) as client:
        assert index() == [{"name": "a", "version": "1", "state": "READY"}]
        models.scaled(tmp_path / "b/2/model.onnx")
        client.load_model("b")
        client.unload_model("a")
        assert (client.is_model_ready("a"), client.is_model_ready("b")) == (False, True)
        assert [(model["name"], model["state"] == "READY") for model in index()] == [("a", False), ("b", True)]
        assert server.get("/v2/models").json == {"models": ["b"]}
        assert [model["name"] for model in server.post("/v2/repository/index", {"ready": True}).json] == ["b"]
        with pytest.raises(InferenceServerException, match="own configuration"):
            client.load_model("a", config="{}")
        with pytest.raises(InferenceServerException, match="absent"):
            client.load_model("absent")
        assert server.post("/v2/repository/models/b/unload", b"", {"Origin": "http://localhost"}).status == 403
