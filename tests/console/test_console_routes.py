"""The console's routes. check_console.py drives the page in a browser."""

import json
import re
from pathlib import Path

import pytest
from console_models import handler_archive, with_broken_version
from servers import DIGITS, serving

PAGE = Path(__file__).resolve().parents[2] / "src/protocols/console/page"
TOKEN = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def guarded(inferry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    served = [DIGITS, with_broken_version(folder / "scaled"), handler_archive(inferry, folder / "ui")]
    with serving(inferry, *served, "--allow-python", "--token", "secret") as server:
        yield server


def test_the_pages_files_are_in_the_program_and_need_no_token(guarded):
    for file in PAGE.iterdir():
        reply = guarded.get("/ui" if file.name == "index.html" else f"/ui/{file.name}")
        assert (reply.status, reply.body) == (200, file.read_bytes())
        kind = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
        assert reply.headers.get_content_type() == kind[file.suffix]
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';")
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert not re.search(rb"https?://(?!www\.w3\.org/2000/svg)", reply.body)


def test_the_ways_in(guarded):
    assert guarded.get("/ui/").headers["Location"] == "../ui"
    assert guarded.request("GET", "/", headers={"Accept": "text/html,*/*"}).headers["Location"] == "ui"
    assert guarded.request("GET", "/", headers=TOKEN).status == 404
    assert guarded.request("HEAD", "/ui?x=1").status == 200


@pytest.mark.parametrize("path", ["/ui/models.json", "/openapi.json", "/ui/schemas.json", "/ui/../metrics", "/ui//"])
def test_all_else_needs_the_token(guarded, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        reply = guarded.request("GET", path, headers=headers)
        assert (reply.status, list(reply.json)) == (401, ["error"])


def test_the_inventory_says_what_the_other_routes_do(guarded, inferry):
    def get(path):
        return guarded.request("GET", path, headers=TOKEN).json

    digits, scaled, archive = get("/ui/models.json")["models"]
    [version] = digits["versions"]
    assert version["signatures"] == json.loads(inferry.succeeds("inspect", DIGITS, "--json"))["signatures"]
    assert version["items"] == [{"name": "picture", "kind": "picture", "upright": True}]
    statuses = get("/v1/models/scaled")["model_version_status"]
    assert [(entry["version"], entry["state"], entry.get("error", "")) for entry in scaled["versions"]] == [
        (entry["version"], entry["state"], entry["status"]["error_message"]) for entry in statuses
    ]
    assert "Missing" in scaled["versions"][0]["error"]
    assert archive == {"name": "ui", "versions": [], "handler": {"ready": True, "items": []}}


def test_an_archive_named_ui_keeps_its_route(guarded):
    assert guarded.post("/ui/predict", "hello", TOKEN | {"Content-Type": "text/plain"}).body == b"heard hello"


def test_it_can_be_turned_off(inferry):
    with serving(inferry, DIGITS, "--no-console") as server:
        assert {server.get(path).status for path in ("/ui", "/ui/main.js", "/ui/models.json", "/openapi.json")} == {404}


def test_a_handlers_calls_are_counted_and_logged(inferry, tmp_path):
    with serving(inferry, handler_archive(inferry, tmp_path / "echo"), "--allow-python", "--log-requests") as server:
        for text in ("one", "two", "fail"):
            server.post("/predictions/echo", text, {"Content-Type": "text/plain", "X-Request-Id": text})
        metrics = server.get("/metrics").body.decode()
        assert 'request_count{model_name="echo",status="OK"} 2\n' in metrics
        assert 'request_count{model_name="echo",status="INTERNAL"} 1\n' in metrics
        assert 'inferry_compute_seconds_count{model_name="echo"} 2\n' in metrics
        assert server.in_flight() == 0
        server.process.terminate()
        assert 'Answered a request id="two" model="echo"' in server.process.stderr.read()
