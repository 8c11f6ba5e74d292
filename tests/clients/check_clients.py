"""Unmodified clients on real models. scripts/checks/clients.sh installs them, and runs this."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from servers import serving

HERE = Path(__file__).resolve().parent
CLIENTS = HERE.parents[1] / "build/clients"
CORPUS = HERE.parents[2] / "shared/corpus"
MARKET = CORPUS / "seeds/market_blstm"
MARKET_SIGNATURE = (
    "signatures: {market_classification: {inputs: {textdata: embedding_1_input}, outputs: {market: dense_1}}}"
)
HALVES = ["half_plus_two_tf1", "half_plus_two_tf2"]


def run(*command, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | variables
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def with_tensorflow(generation, script, *arguments):
    python = os.environ[f"INFERRY_TF{generation}_PYTHON"]
    return run(python, HERE / script, *arguments, PYTHONPATH=str(CLIENTS / f"api{generation}"))


@pytest.fixture(scope="module")
def market(inferry, tmp_path_factory):
    """The SavedModel, and the Keras checkpoint that it was exported from."""
    checkpoint = tmp_path_factory.mktemp("checkpoint")
    shutil.copy(CORPUS / "seeds/market_blstm_hdf5/checkpoint.hdf5", checkpoint)
    (checkpoint / "inferry.yaml").write_text(MARKET_SIGNATURE)
    with serving(inferry, f"exported={MARKET}", f"checkpoint={checkpoint}") as server:
        yield server


@pytest.fixture
def halves(inferry, tmp_path):
    for name in HALVES:
        shutil.copytree(CORPUS / "tf-savedmodel" / name, tmp_path / name / "1")
    with serving(inferry, *(tmp_path / name for name in HALVES)) as server:
        yield server


def recorded():
    return np.load(MARKET / "inputs-0.npz")["textdata"], np.load(MARKET / "outputs-0.npz")["market"]


def test_old_python_declares_120_rows_and_sends_two(market, tmp_path):
    ids, answers = recorded()
    np.save(tmp_path / "ids.npy", ids[:2].astype(np.int64))
    filler = market.post("/v1/models/exported:predict", {"instances": [[float(ids[1, -1])] * 64]}).json["predictions"]
    lines = with_tensorflow(1, "market_client.py", market.grpc_port, tmp_path / "ids.npy", "exported", "checkpoint")
    replies = [np.reshape(json.loads(line), (120, 2)) for line in lines.splitlines() if line.startswith("[")]
    assert len(replies) == 2
    for reply in replies:
        np.testing.assert_allclose(reply, [*answers[:2], *filler * 118], rtol=1e-5)


@pytest.mark.parametrize("model", ["exported", "checkpoint"])
def test_old_java(market, model):
    ids, answers = recorded()
    program = ["java", "-cp", CLIENTS / "jars/*", HERE / "java/MarketClient.java"]
    values, failure = run(*program, market.grpc_port, model, 200, *ids.ravel()).splitlines()
    np.testing.assert_allclose(np.reshape(json.loads(values), (200, 2))[: len(ids)], answers, rtol=1e-5)
    assert failure == "NOT_FOUND"


def test_tensorflow_serving_api(halves, tmp_path):
    with_tensorflow(2, "half_plus_two_client.py", halves.grpc_port, *(f"{name}={tmp_path / name}" for name in HALVES))


@pytest.mark.parametrize("model", HALVES)
def test_curl(halves, model):
    def curl(method, body):
        url = f"http://127.0.0.1:{halves.port}/v1/models/{model}:{method}"
        return json.loads(run("curl", "--silent", "--data", json.dumps(body), url))

    examples = {"examples": [{"x": 1.0}, {"x": 2.0}]}
    assert curl("predict", {"instances": [1.0, 2.0, 5.0]}) == {"predictions": [2.5, 3.0, 4.5]}
    assert curl("regress", examples | {"signature_name": "regress_x_to_y"}) == {"results": [2.5, 3.0]}
    assert curl("classify", examples | {"signature_name": "classify_x_to_y"}) == {"results": [[["", 2.5]], [["", 3.0]]]}


def test_rest_metadata_is_what_tensorflow_serving_recorded(halves):
    expected = json.loads((CORPUS / "configs/tf-serving/half_plus_two_model_metadata.json").read_text())
    assert halves.get("/v1/models/half_plus_two_tf1/metadata").json["metadata"] == expected["metadata"]


def test_grpcurl(market):
    def grpcurl(*words, request=None):
        data = ["-d", json.dumps(request)] if request else []
        return run(CLIENTS / "grpcurl/bin/grpcurl", "-plaintext", *data, f"127.0.0.1:{market.grpc_port}", *words)

    assert "inference.GRPCInferenceService" in grpcurl("list").split()
    assert "rpc Predict" in grpcurl("describe")
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}

    service, spec = (
        "tensorflow.serving.PredictionService",
        {"name": "exported", "signature_name": "market_classification"},
    )
    assert "textdata" in grpcurl(
        f"{service}/GetModelMetadata", request={"model_spec": spec, "metadata_field": ["signature_def"]}
    )
    ids, answers = recorded()
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 1}, {"size": 64}]}, "float_val": ids[0].tolist()}
    reply = json.loads(grpcurl(f"{service}/Predict", request={"model_spec": spec, "inputs": {"textdata": tensor}}))
    np.testing.assert_allclose(reply["outputs"]["market"]["floatVal"], answers[0], rtol=1e-5)
