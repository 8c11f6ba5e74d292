import json
from contextlib import closing

import models
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ROW = {"name": "x", "datatype": "FP32", "shape": [1, 3], "data": [1, 2, 3]}


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{server.port}")) as connected:
        yield connected


def tensor(name, values, binary=True):
    return triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype)).set_data_from_numpy(values, binary)


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("scaled", "10")
    assert client.is_model_ready("look up")
    assert not client.is_model_ready("scaled", "9")
    assert not client.is_model_ready("absent")
    assert client.get_server_metadata()["extensions"] == [
        "binary_tensor_data",
        "model_configuration",
        "model_repository",
    ]
    assert client.get_model_metadata("scaled") == {
        "name": "scaled",
        "versions": ["10"],
        "platform": "onnx_onnxv1",
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 3]}],
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [-1, 3]}],
    }


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
@pytest.mark.parametrize("binary", [True, False])
def test_every_type_survives_the_trip(client, dtype, binary):
    values = models.extremes(dtype)
    result = client.infer(dtype, [tensor("x", values, binary)], outputs=[triton.InferRequestedOutput("y", binary)])
    np.testing.assert_array_equal(result.as_numpy("y"), values, strict=True)


def test_strings(client):
    values = np.array([b"", b"\xff\0", "广告".encode()], object)
    assert client.infer("string", [tensor("x", values)]).as_numpy("y").tolist() == values.tolist()
    as_json = [triton.InferRequestedOutput("y", binary_data=False)]
    assert client.infer("string", [tensor("x", values[2:], False)], outputs=as_json).as_numpy("y").tolist() == ["广告"]
    with pytest.raises(InferenceServerException, match="binary_data"):
        client.infer("string", [tensor("x", values)], outputs=as_json)


def test_binary_and_json_tensors_mix(client):
    a, b = np.float32([[1, 2]]), np.float32([[3, 5]])
    outputs = [triton.InferRequestedOutput("difference", False), triton.InferRequestedOutput("sum")]
    result = client.infer("pair", [tensor("b", b, False), tensor("a", a)], outputs=outputs, request_id='i"d')
    assert result.get_response()["id"] == 'i"d'
    assert result.get_output("difference")["data"] == [-2, -3]
    np.testing.assert_array_equal(result.as_numpy("sum"), a + b)
    assert client.infer("pair", [tensor("a", a), tensor("b", b)], outputs=outputs[1:]).get_output("difference") is None


def test_keys_in_any_order_nested_data_and_nulls(server):
    row = {"data": [[1, 2, 3]], "parameters": None, "shape": [1, 3], "datatype": "FP32", "name": "x"}
    assert server.post("/v2/models/scaled/infer", {"outputs": None, "inputs": [row], "id": "7"}).json == {
        "model_name": "scaled",
        "model_version": "10",
        "id": "7",
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [1, 3], "data": [3, 5, 7]}],
    }


def test_a_bare_tensor(server):
    values = np.arange(6, dtype=np.float32)
    reply = server.post("/v2/models/scaled/infer", values.tobytes(), {"Inference-Header-Content-Length": "0"})
    assert reply.body[int(reply.headers["Inference-Header-Content-Length"]) :] == (2 * values + 1).tobytes()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "'inputs' is missing"),
        ({"inputs": []}, "'x'"),
        ({"inputs": [3]}, "must be an object"),
        ({"inputs": [ROW, ROW]}, "twice"),
        ({"inputs": [ROW | {"name": "product"}]}, "no input 'product'"),
        ({"inputs": [ROW | {"datatype": "FLOAT"}]}, "'FP32'"),
        ({"inputs": [ROW | {"datatype": "BYTES", "data": ["a", "b", "c"]}]}, "float32"),
        ({"inputs": [ROW | {"shape": [2, 3]}]}, "needs 6 elements"),
        ({"inputs": [ROW | {"shape": [-1, 3]}]}, "not negative"),
        ({"inputs": [ROW | {"shape": [2**62, 2**62]}]}, "64 bits"),
        ({"inputs": [ROW | {"shape": [1] * 99}]}, "dimensions"),
        ({"inputs": [ROW | {"parameters": {"binary_data_size": 12}}]}, "only 0 bytes"),
        ({"inputs": [ROW], "outputs": [{"name": "product"}]}, "no output 'product'"),
        ({"inputs": [ROW], "outputs": [{"name": "y"}] * 2}, "twice"),
    ],
)
def test_bad_requests(server, body, words):
    reply = server.post("/v2/models/scaled/infer", body)
    assert reply.status == 400
    assert words in reply.json["error"]


@pytest.mark.parametrize(
    ("model", "datatype", "shape", "size", "content"),
    [
        ("float32", "FP32", [10**12], 4, bytes(4)),
        ("float32", "FP32", [1], 5, bytes(5)),
        ("float32", "FP32", [1], 4, bytes(8)),
        ("string", "BYTES", [10**12], 4, bytes(4)),
        ("string", "BYTES", [1], 5, b"\xff\xff\xff\xffa"),
        ("string", "BYTES", [2], 8, b"\x02\0\0\0abcd"),
    ],
)
def test_binary_sizes_must_agree(server, model, datatype, shape, size, content):
    entry = {"name": "x", "datatype": datatype, "shape": shape, "parameters": {"binary_data_size": size}}
    head = json.dumps({"inputs": [entry]}).encode()
    for length in (len(head), 10**6, "-1"):
        reply = server.post(f"/v2/models/{model}/infer", head + content, {"Inference-Header-Content-Length": length})
        assert reply.status == 400
        assert "bytes" in reply.json["error"]


def test_unbalanced_brackets_in_a_value_that_is_skipped(server):
    body = '{"inputs":[{"name":"x","shape":[1],"datatype":"FP32","parameters":{"a":]}}}:[[1]]}],"outputs":{"a":{}}]}'
    assert server.post("/v2/models/float32/infer", body).status == 400


def test_what_is_not_supported_is_refused_by_name(client):
    inputs = [tensor("x", np.float32([[1, 2, 3]]))]
    with pytest.raises(InferenceServerException, match="classification"):
        client.infer("scaled", inputs, outputs=[triton.InferRequestedOutput("y", class_count=2)])
