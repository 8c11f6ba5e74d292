"""The OpenAPI document is valid, and its schemas describe real requests and replies."""

import jsonschema
import openapi_spec_validator
from operations import call, operations, request_for, serving_every_route


def validate(document, described, value):
    """Returns whether there was a schema."""
    schema = described.get("content", {}).get("application/json", {}).get("schema")
    if schema:
        jsonschema.validate(value(), schema | {"components": document["components"]})
    return bool(schema)


def test_the_schemas(inferry, tmp_path):
    with serving_every_route(inferry, tmp_path) as (server, document):
        openapi_spec_validator.validate(document)
        checked = 0
        for method, path, operation in operations(document):
            target, body = request_for(document, path, operation)
            validate(document, operation.get("requestBody", {}), lambda body=body: body)
            for reply in (call(server, method, target, body), call(server, method, target, "{", {})):
                described = operation["responses"]["200" if reply.status == 200 else "default"]
                checked += validate(document, described, lambda reply=reply: reply.json)
        assert checked > 70
