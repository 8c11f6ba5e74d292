"""Calls every operation of a server's OpenAPI document."""

import json
from contextlib import contextmanager

import models
from console_models import handler_archive
from servers import DIGITS, EXAMPLES_MODEL, serving

TOKEN = {"Authorization": "Bearer secret"}
EXAMPLES = [{"x": 1.0}]
PICTURE = (DIGITS / "seven.png").read_bytes()

# By how an operation's id starts: the model that it is tried on, if not `scaled`, and the body.
CALLS = {
    "classify": ("examples", {"signature_name": "classify", "examples": EXAMPLES}),
    "regress": ("examples", {"signature_name": "regress", "examples": EXAMPLES}),
    "queryIndex": ("scaled", {"ready": True}),
    "answer": ("digits", PICTURE),
    "handle": ("echo", PICTURE),
    "unload": ("spare", None),
}


@contextmanager
def serving_every_route(inferry, folder):
    served = [DIGITS, f"examples={EXAMPLES_MODEL}", handler_archive(inferry, folder / "echo")]
    served += [models.scaled(folder / f"{name}.onnx") for name in ("scaled", "spare")]
    with serving(inferry, *served, "--allow-python", "--token", "secret") as server:
        yield server, server.request("GET", "/openapi.json", headers=TOKEN).json


def operations(document):
    for path, entry in document["paths"].items():
        for method in entry.keys() - {"parameters"}:
            yield method.upper(), path, entry[method]


def request_for(document, path, operation):
    """Gives the target, and a body: the document's own example where it has one."""
    model, body = next(
        (CALLS[start] for start in CALLS if operation["operationId"].startswith(start)), ("scaled", None)
    )
    if body is None and "requestBody" in operation:
        name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        [body] = document["components"]["schemas"][name]["examples"]
    return path.format(model=model, version=1, label="stable"), body


def call(server, method, target, body, headers=TOKEN):
    return server.request(method, target, json.dumps(body) if isinstance(body, dict) else body, headers)
