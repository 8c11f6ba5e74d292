"""Every case of the corpus that has recorded answers, through each of the four ways to send tensors."""

import base64
import json
import runpy
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from rpc import CHANNEL_OPTIONS, connected
from servers import serving
from tritonclient.utils import np_to_triton_dtype

SHARED = Path(__file__).resolve().parents[3] / "shared"
CHECKER = runpy.run_path(str(SHARED / "tools/check_corpus.py"))
CASES = sorted(file.parent for file in SHARED.glob("corpus/*/*/outputs-0.npz"))


def tf_serving_grpc(server, signature, inputs, _wanted):
    with connected(server) as rpc:
        return rpc.predict("m", inputs, signature)


def tf_serving_rest(server, signature, inputs, wanted):
    def from_json(value):
        if isinstance(value, list):
            return list(map(from_json, value))
        if isinstance(value, dict):
            return base64.b64decode(value["b64"])
        return value.encode() if isinstance(value, str) else value

    request = {"signature_name": signature, "inputs": {name: values.tolist() for name, values in inputs.items()}}
    reply = server.post(
        "/v1/models/m:predict", json.dumps(request, default=lambda text: {"b64": base64.b64encode(text).decode()})
    )
    assert reply.status == 200, reply.body
    outputs = reply.json["outputs"]
    if not isinstance(outputs, dict):
        outputs = dict.fromkeys(wanted, outputs)
    arrays = {
        name: np.array(from_json(outputs[name]), object if like.dtype.kind == "S" else like.dtype)
        for name, like in wanted.items()
    }
    # JSON does not keep the sizes that follow a 0.
    return {name: array if array.size else array.reshape(wanted[name].shape) for name, array in arrays.items()}


def with_triton(module, client, signature, inputs, wanted):
    tensors = [
        module.InferInput(name, values.shape, np_to_triton_dtype(values.dtype)).set_data_from_numpy(values)
        for name, values in inputs.items()
    ]
    with closing(client):
        result = client.infer("m", tensors, parameters={"signature_name": signature})
    return {name: result.as_numpy(name) for name in wanted}


def kserve_grpc(server, *request):
    client = tritonclient.grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}", channel_args=CHANNEL_OPTIONS)
    return with_triton(tritonclient.grpc, client, *request)


def kserve_rest(server, *request):
    return with_triton(tritonclient.http, tritonclient.http.InferenceServerClient(f"127.0.0.1:{server.port}"), *request)


def choose_signature(inferry, model, flags, case, inputs, outputs):
    """A case that names other tensors than the model's signature has gets a signature of its own."""
    signatures = json.loads(inferry.succeeds("inspect", model, *flags, "--json"))["signatures"]
    own = next(
        (entry for entry in signatures if entry["name"] == case.get("signature", "serving_default")), signatures[0]
    )
    ports = {role: {port["name"] for port in own[role]} for role in ("inputs", "outputs")}
    if ports["inputs"] == set(inputs) and ports["outputs"] >= set(outputs):
        return own["name"]
    named = {"inputs": {name: name for name in inputs}, "outputs": {name: name for name in outputs}}
    ((model if model.is_dir() else model.parent) / "inferry.yaml").write_text(
        json.dumps({"signatures": {"case": named}})
    )
    return "case"


@pytest.mark.parametrize("original", CASES, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_case(inferry, tmp_path, original):
    folder = shutil.copytree(original, tmp_path / "case")
    case = json.loads((folder / "case.json").read_text())
    files = zip(sorted(folder.glob("inputs-*.npz")), sorted(folder.glob("outputs-*.npz")), strict=True)
    runs = [(dict(np.load(inputs)), dict(np.load(outputs))) for inputs, outputs in files]
    model, flags = folder / case["model"], ["--weights", folder / case["weights"]] if "weights" in case else []
    signature = choose_signature(inferry, model, flags, case, *runs[0])
    with serving(inferry, f"m={model}", *flags) as server:
        for ask in (tf_serving_grpc, tf_serving_rest, kserve_grpc, kserve_rest):
            for inputs, wanted in runs:
                outputs = ask(server, signature, inputs, wanted)
                for name, expected in wanted.items():
                    given = outputs[name].astype("S") if expected.dtype.kind == "S" else outputs[name]
                    CHECKER["compare"](
                        f"{ask.__name__}, {name}", given, expected, case.get("tolerance", CHECKER["DEFAULT_TOLERANCE"])
                    )
            if "Stateful" in case["about"]:  # Its answers are those of a model that has just been loaded.
                assert [server.post(f"/v2/repository/models/m/{verb}", b"").status for verb in ("unload", "load")] == [
                    200,
                    200,
                ]
    shutil.rmtree(folder)
