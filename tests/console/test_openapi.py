"""The OpenAPI document has the server's routes, and no others. check_openapi.py holds its schemas to the replies."""

import http.client
import re
from contextlib import closing
from pathlib import Path

import pytest
from operations import TOKEN, call, operations, request_for, serving_every_route

PROTOCOLS = Path(__file__).resolve().parents[2] / "src/protocols"
METHODS = ("GET", "POST", "PUT", "DELETE")
NO_ROUTE = re.compile(rb"no such route|no route|Malformed request|MethodNotAllowed")


@pytest.fixture(scope="module")
def described(inferry, tmp_path_factory):
    with serving_every_route(inferry, tmp_path_factory.mktemp("described")) as both:
        yield both


def test_every_operation_answers_and_needs_the_token_that_it_says(described):
    server, document = described
    assert document["security"] == [{"token": []}]
    for method, path, operation in operations(document):
        target, body = request_for(document, path, operation)
        assert call(server, method, target, body, {}).status == (200 if operation.get("security") == [] else 401), path
        reply = call(server, method, target, body)
        # Only a model config file gives labels.
        assert reply.status == 200 or ("{label}" in path and b"version label: stable" in reply.body), (path, reply.body)


def test_no_route_is_left_out(described):
    """Tries each word that the routing code compares with, after each beginning of a documented path."""
    server, document = described
    code = "".join(file.read_text() for file in (PROTOCOLS / "router.cc", *PROTOCOLS.glob("*/routes.cc")))
    words = {word if word[0] == ":" else f"/{word}" for word in re.findall(r'[=!]= "(:?[a-z][\w-]*)"', code)}
    assert {"/health", "/unload", ":regress"} < words
    known = [(method, re.compile(re.sub(r"{\w+}", "[^/]+", path))) for method, path, _ in operations(document)]
    known += [(method, re.compile("/ping")) for method in METHODS]  # As in Multi Model Server, any method will do.
    paths = [path.format(model="scaled", version=1, label="stable") for path in document["paths"]]
    beginnings = {path[: end.start()] for path in paths for end in re.finditer(r"[/:]|$", path)}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        for target in {start + word for start in beginnings for word in ("", *words) if (start + word)[:1] == "/"}:
            for method in METHODS:
                if any(method == other and pattern.fullmatch(target) for other, pattern in known):
                    continue
                connection.request(method, target, headers=TOKEN)
                reply = connection.getresponse()
                # A word may also be taken for a model or a version that does not exist.
                assert NO_ROUTE.search(reply.read()) or reply.status == 404, (method, target)
