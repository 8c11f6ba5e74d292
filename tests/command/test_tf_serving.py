import base64
import json
from decimal import Context, Decimal

import models
import numpy as np
import pytest


def predict(server, model, body):
    return server.post(f"/v1/models/{model}:predict", body)


@pytest.mark.parametrize(
    ("model", "body", "expected"),
    [
        ("scaled", {"instances": [[1, 2, 3], [0, 0, 0.5]]}, {"predictions": [[3, 5, 7], [1, 1, 2]]}),
        (
            "scaled",
            {"instances": [{"x": [1, 2, 3]}], "signature_name": "serving_default"},
            {"predictions": [[3, 5, 7]]},
        ),
        ("scaled/versions/10", {"other": [{}], "inputs": [[1, 2, 3]]}, {"outputs": [[3, 5, 7]]}),
        ("scaled", {"signature_name": "", "inputs": {"extra": [1], "x": [[1, 2, 3]]}}, {"outputs": [[3, 5, 7]]}),
        (
            "pair",
            {"instances": [{"a": [1, 2], "b": [3, 5]}, {"b": [1, 1], "a": [0, 0]}]},
            {"predictions": [{"sum": [4, 7], "difference": [-2, -3]}, {"sum": [1, 1], "difference": [-1, -1]}]},
        ),
        ("pair", {"inputs": {"a": [[1, 2]], "b": [[3, 5]]}}, {"outputs": {"sum": [[4, 7]], "difference": [[-2, -3]]}}),
        ("look%20up", {"instances": [2, 0]}, {"predictions": [30, 10]}),
        ("float32", {"inputs": 4}, {"outputs": 4}),
        ("float32", {"inputs": [[], []]}, {"outputs": [[], []]}),
        ("string", {"instances": ['广告"\\\n\0😀', {"b64": "aGk="}]}, {"predictions": ['广告"\\\n\0😀', "hi"]}),
        ("string", {"inputs": {"x": [{"b64": "_w"}]}}, {"outputs": [{"b64": "/w=="}]}),
        ("blob", {"inputs": {"b64": "aGk="}}, {"outputs": {"b64": "aGk="}}),
    ],
)
def test_row_and_columnar_forms(server, model, body, expected):
    reply = predict(server, model, body)
    assert (reply.status, reply.json) == (200, expected)


@pytest.mark.parametrize("dtype", models.NUMERIC_TYPES)
def test_every_type_survives_the_trip(server, dtype):
    values = models.extremes(dtype)
    reply = predict(server, dtype, json.dumps({"instances": values.tolist()}, indent=1))
    np.testing.assert_array_equal(np.array(reply.json["predictions"], dtype), values)


def test_random_floats_and_bytes_survive_the_trip(server):
    random = np.random.default_rng(0)
    values = random.integers(0x00800000, 0x7F800000, (40, 50, 3), np.uint32).view(np.float32)
    np.testing.assert_array_equal(
        np.float32(predict(server, "float32", {"inputs": values.tolist()}).json["outputs"]), values
    )
    blobs = [{"b64": base64.b64encode(random.bytes(length)).decode()} for length in range(300)]
    assert predict(server, "blob", {"instances": blobs}).json == {"predictions": blobs}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_unusual_spellings_of_numbers(server, dtype):
    texts = ["0.1234567890123456789012345678", "0.000" + "7" * 40, "1" + "0" * 30, "-0", "1E+2", "1e-400", "1e-45"]
    reply = predict(server, dtype, f'{{"inputs": [{" ,".join(texts)}]}}')
    assert np.array(reply.json["outputs"], dtype).tobytes() == np.array(list(map(float, texts)), dtype).tobytes()


def test_decimals_round_to_the_nearest_float32(server):
    random = np.random.default_rng(0)
    lows = np.float32(10 ** random.uniform(-9, 9, 3000))
    texts, expected = [], []
    for low, high in zip(lows, np.nextafter(lows, np.inf), strict=True):
        low, high = Decimal(float(low)), Decimal(float(high))
        share = Decimal(random.choice(["0.1", "0.9", "0.5000000000001", "0.4999999999999"]))
        number = (low + (high - low) * share).quantize(Decimal(10) ** -int(random.integers(0, 28)), context=Context(99))
        if low <= number <= high and number - low != high - number:
            sign = int(random.choice([-1, 1]))
            texts.append(f"{'-' * (sign < 0)}{number:f}")
            expected.append(sign * float(low if number - low < high - number else high))
    assert len(texts) > 1000
    reply = predict(server, "float32", f'{{"inputs": [{",".join(texts)}]}}')
    np.testing.assert_array_equal(np.float32(reply.json["outputs"]), np.float32(expected))


def test_floats_are_printed_as_tensorflow_prints_them(server):
    reply = predict(server, "float32", '{"inputs": [3, 0.2, 9000000, 0.3333333333, NaN, -Infinity]}')
    assert reply.body == b'{"outputs":[3.0,0.2,9e+06,0.333333343,NaN,-Infinity]}'


@pytest.mark.parametrize(
    ("model", "body", "words"),
    [
        ("scaled", "", "not a valid JSON"),
        ("scaled", "[1]", "not a valid JSON"),
        ("scaled", '{"instances": [[1, 2, 3]', "not a valid JSON"),
        ("scaled", '{"instances": [[1 2 3]]}', "not a valid JSON"),
        *(
            ("float32", f'{{"inputs": {text}}}', "")
            for text in ("[1,]", "[,1]", "[1,,2]", "[[1][2]]", "[1}", "[1e]", "[-]")
        ),
        ("string", b'{"instances": ["\xff"]}', "UTF-8"),
        ("scaled", {}, "exactly one"),
        ("scaled", {"instances": [[1, 2, 3]], "inputs": [[1, 2, 3]]}, "exactly one"),
        ("scaled", {"instances": []}, "empty"),
        ("scaled", {"instances": 3}, "must be a list"),
        ("scaled", {"instances": [[1, 2]]}, "[1, 2]"),
        ("scaled", {"instances": [{"z": [1, 2, 3]}]}, "no input 'z'"),
        ("scaled", {"signature_name": "s", "inputs": 1}, 'Serving signature name: "s" not found in signature def'),
        ("pair", {"instances": [[1, 2]]}, "each needs its name"),
        ("pair", {"inputs": {"a": [[1, 2]]}}, "'b' is missing"),
        ("float32", '{"inputs": {"x": 1, "x": 2}}', "given twice"),
        *(("float32", {"inputs": rows}, "ragged") for rows in ([[1], [1, 2]], [[1], 2], [1, [2]], [[], [[]]], [1, []])),
        ("float32", '{"inputs": ' + "[" * 5000 + "]" * 5000 + "}", "nested"),
        *(("float32", f'{{"inputs": [{text}]}}', text) for text in ('"1"', "null", "1e39", "1e999", "NaNa", "1.x")),
        *(("int8", f'{{"inputs": [{text}]}}', text) for text in ("1.0", "128", "true")),
        ("int64", {"inputs": 2**63}, "valid int64"),
        ("uint64", {"inputs": -1}, "valid uint64"),
        ("bool", {"inputs": [1]}, "true or false"),
        ("string", {"inputs": [{"b64": "a$"}]}, "base64"),
        ("string", {"inputs": [{"text": "a"}]}, "b64"),
        ("look%20up", {"instances": [3]}, "pick"),
        ("float32/labels/stable", {"inputs": 1}, "Unrecognized servable version label: stable"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_requests(server, model, body, words):
    reply = predict(server, model, body)
    assert reply.status == 400
    assert words in reply.json["error"]
    assert predict(server, "scaled", {"inputs": [[0, 1, 2]]}).json == {"outputs": [[1, 3, 5]]}


@pytest.mark.parametrize(
    ("method", "path", "status", "message"),
    [
        ("POST", "/v1/models/m:predict", 404, "Servable not found for request: Latest(m)"),
        ("POST", "/v1/models/scaled/versions/9:predict", 404, "Servable not found for request: Specific(scaled, 9)"),
        ("GET", "/v1/models/m", 404, "Could not find any versions of model m"),
        ("GET", "/v1/models/%ff%22%", 404, 'Could not find any versions of model \ufffd"%'),
        ("GET", "/v1/models/scaled/versions/3", 404, "Could not find version 3 of model scaled"),
        ("GET", "/v1/models/scaled:predict", 400, "Malformed request: GET /v1/models/scaled:predict"),
        ("GET", "/v1/models/scaled/versions/x", 400, "Malformed request: GET /v1/models/scaled/versions/x"),
    ],
)
def test_routing_errors(server, method, path, status, message):
    reply = server.request(method, path)
    assert (reply.status, reply.json) == (status, {"error": message})


def test_status_shows_the_highest_version(server):
    state = {"version": "10", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.get("/v1/models/scaled").json == {"model_version_status": [state]}


def test_metadata(server):
    reply = server.get("/v1/models/scaled/versions/10/metadata").json
    assert reply["model_spec"] == {"name": "scaled", "signature_name": "", "version": "10"}
    signature = reply["metadata"]["signature_def"]["signature_def"]["serving_default"]
    shape = {"dim": [{"size": "-1", "name": ""}, {"size": "3", "name": ""}], "unknown_rank": False}
    assert signature["inputs"] == {"x": {"dtype": "DT_FLOAT", "tensor_shape": shape, "name": "x"}}
    assert signature["method_name"] == "tensorflow/serving/predict"
