"""Pictures and texts on the tensor protocols."""

import base64
import io
import json

import models
import numpy as np
import pytest
from onnx import helper
from PIL import Image
from rpc import connected, refused
from servers import DIGITS, serving

SEVEN = (DIGITS / "seven.png").read_bytes()


def plain_picture(level):
    file = io.BytesIO()
    Image.new("L", (8, 8), level).save(file, "png")
    return file.getvalue()


def b64(content):
    return {"b64": base64.b64encode(content).decode()}


@pytest.mark.parametrize("pictures", [[SEVEN], [SEVEN, plain_picture(90), SEVEN]], ids=len)
def test_every_protocol_gives_the_answer_of_the_pipeline(server, rpc, pictures):
    # A shared run rounds differently.
    replies = [server.post("/predictions/digits", picture).body for picture in pictures]
    answers = [json.loads(reply, parse_float=lambda text: pytest.approx(float(text), rel=1e-5)) for reply in replies]
    (output,) = answers[0]
    column = [answer[output] for answer in answers]
    texts = list(map(b64, pictures))

    def predict(**body):
        return server.post("/v1/models/digits:predict", body).json

    assert predict(instances=texts) == {"predictions": answers}
    assert predict(instances=[{"picture": text} for text in texts]) == {"predictions": answers}
    assert predict(inputs={"picture": texts}) == {"outputs": {output: column}}
    assert list(map(json.loads, rpc.predict("digits", {"picture": np.array(pictures, object)})[output])) == column

    given = {"name": "picture", "datatype": "BYTES", "shape": [len(pictures), 1]}
    (reply,) = server.post("/v2/models/digits/infer", {"inputs": [given | {"data": texts}]}).json["outputs"]
    assert (reply["name"], list(map(json.loads, reply["data"]))) == (output, column)
    contents = {"bytes_contents": [text["b64"] for text in texts]}
    (raw,) = rpc.call("ModelInfer", model_name="digits", inputs=[given | {"contents": contents}]).raw_output_contents
    assert json.loads(raw[4:][: int.from_bytes(raw[:4], "little")]) == column[0]


def test_bad_items(server, rpc):
    reply = server.post("/v1/models/digits:predict", {"instances": [b64(SEVEN), "not a picture"]})
    assert (reply.status, reply.json["error"][:7]) == (400, "item 1:")
    with refused("INVALID_ARGUMENT", "one string for each"):
        rpc.predict("digits", {"picture": np.array([[SEVEN, SEVEN]], object)})


def test_numbers_bypass_the_pipeline_and_tensors_come_back_as_rows(inferry, tmp_path):
    models.sum_and_difference(tmp_path / "model.onnx")
    (tmp_path / "inferry.yaml").write_text("inputs: {a: {image: {size: [1, 2]}}, b: {image: {size: [1, 2]}}}")
    with serving(inferry, f"pair={tmp_path}") as server, connected(server) as rpc:
        assert rpc.predict("pair", {"a": np.float32([[1, 2]]), "b": np.float32([[3, 5]])})["sum"].tolist() == [[4, 7]]
        body = {"instances": [{"a": [1, 2], "b": [3, 5]}]}
        assert server.post("/v1/models/pair:predict", body).json["predictions"][0]["sum"] == [4, 7]

        a, b = (np.array(list(map(plain_picture, levels)), object) for levels in ([5, 9], [3, 1]))
        request = rpc.predict_request("pair", {"a": a, "b": b})
        request.output_filter.append("difference")
        outputs = rpc.stub("Predict")(request, timeout=30).outputs
        assert {name: list(output.float_val) for name, output in outputs.items()} == {"difference": [2, 2, 8, 8]}
        with refused("INVALID_ARGUMENT", "as many for every input"):
            rpc.predict("pair", {"a": a, "b": b[:1]})


def test_an_output_that_goes_into_another_answer_is_not_sent(inferry, tmp_path):
    nodes = [helper.make_node("Identity", [f"{name}_"], [name]) for name in ("boxes", "scores")]
    ports = [models.port("boxes", "float32", [1, 1, 4]), models.port("scores", "float32", [1, 1, 1])]
    constants = {"boxes_": np.float32([[[0, 0, 1, 1]]]), "scores_": np.float32([[[1]]])}
    models.save(tmp_path / "model.onnx", nodes, [models.port("x", "float32", [1, 3, 8, 8])], ports, **constants)
    steps = "inputs: {x: {image: {}}}\noutputs: {boxes: {detect: {layout: boxes, scores: scores, box: xywh}}}"
    (tmp_path / "inferry.yaml").write_text(steps)
    request = {"inputs": [{"name": "x", "datatype": "BYTES", "shape": [1], "data": [b64(SEVEN)]}]}
    with serving(inferry, f"m={tmp_path}") as server:
        assert [output["name"] for output in server.post("/v2/models/m/infer", request).json["outputs"]] == ["boxes"]
        reply = server.post("/v2/models/m/infer", request | {"outputs": [{"name": "scores"}]})
        assert "another's answer" in reply.json["error"]
