import json
import subprocess

import models
import pytest
from PIL import Image
from servers import DIGITS, serving

SEVEN = DIGITS / "seven.png"


def curl(server, path, *arguments):
    command = ["curl", "--silent", "--noproxy", "*", *map(str, arguments), f"http://127.0.0.1:{server.port}{path}"]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=30).stdout)


def test_ping(server):
    assert server.get("/ping").json == {"status": "Healthy"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--data-binary", f"@{SEVEN}"],
        ["--data-binary", f"@{SEVEN}", "--header", "Transfer-Encoding: chunked"],
        ["--upload-file", SEVEN],
        ["--form", f"anything=@{SEVEN}"],
        ["--form", "note=hello", "--form", f"data=@{SEVEN}"],
        ["--form", "data=hello", "--form", f'picture=@{SEVEN};filename="a; name=b.png"'],
    ],
)
def test_every_way_to_send_a_picture_gives_the_command_lines_answer(inferry, server, arguments):
    assert curl(server, "/predictions/digits", *arguments) == json.loads(inferry.succeeds("run", DIGITS, SEVEN))


def test_a_form_feeds_several_inputs_through_the_pipeline_beside_the_versions(inferry, tmp_path):
    models.sum_and_difference(tmp_path / "3/model.onnx")
    (tmp_path / "inferry.yaml").write_text("inputs: {a: {image: {size: [1, 2]}}, b: {image: {size: [1, 2]}}}")
    for name, level in (("a", 5), ("b", 3)):
        Image.new("L", (8, 8), level).save(tmp_path / f"{name}.jpg", quality=100)
    with serving(inferry, f"pair={tmp_path}") as server:
        fields = ["--form", f"b=@{tmp_path}/b.jpg", "--form", f"a=@{tmp_path}/a.jpg"]
        assert curl(server, "/predictions/pair", *fields) == {"sum": [[8, 8]], "difference": [[2, 2]]}
        assert "field named 'a'" in curl(server, "/predictions/pair", *fields[:2])["message"]
        assert "takes 'a', 'b'" in server.post("/predictions/pair", SEVEN.read_bytes()).json["message"]


@pytest.mark.parametrize(
    ("method", "name", "body", "status", "kind", "words"),
    [
        ("POST", "absent", b"", 404, "ModelNotFoundException", "Model not found: absent"),
        ("POST", "digits/more", b"", 404, "ResourceNotFoundException", "route"),
        ("GET", "digits", None, 405, "MethodNotAllowedException", "POST"),
        ("POST", "scaled", b"x", 400, "BadRequestException", "inferry.yaml"),
        ("POST", "digits", b"", 400, "BadRequestException", "empty"),
        ("PUT", "digits", b"\x89PNG\r\n\x1a\n", 400, "BadRequestException", "ends too soon"),
    ],
)
def test_errors(server, method, name, body, status, kind, words):
    reply = server.request(method, f"/predictions/{name}", body)
    assert (reply.status, reply.json["code"], reply.json["type"]) == (status, status, kind)
    assert words in reply.json["message"]


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("", b"--b--"),
        ("; boundary=b", b"text"),
        ("; boundary=b", b"--b\r\n\r\ncut"),
        ('; boundary="b"', b"--b\r\n--b--"),
    ],
)
def test_malformed_forms(server, parameters, body):
    reply = server.post("/predictions/digits", body, {"Content-Type": "multipart/form-data" + parameters})
    assert reply.status == 400
    assert "multipart body is malformed" in reply.json["message"]
