"""Loads the handler, then answers one batch of calls at a time."""

from __future__ import annotations

import base64
import contextlib
import json
import logging
import os
import sys
import traceback
from typing import Any

from inferry_worker import not_covered
from inferry_worker.calls import BadRequestError, Call, Field, Result, Settings
from inferry_worker.channel import CALLS_DESCRIPTOR, Channel
from inferry_worker.handlers import FunctionHandler, Handler, ServiceHandler
from mms.service import PredictionException


def _read_calls(description: bytearray, contents: list[bytearray]) -> list[Call]:
    content = iter(contents)
    return [
        Call(call["id"], dict(call["headers"]), {name: Field(kind, next(content)) for name, kind in call["fields"]})
        for call in json.loads(description)
    ]


def _as_json(value: Any) -> Any:
    if isinstance(value, (bytes, bytearray)):
        return base64.b64encode(value).decode()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def _body(value: Any, wrapped: bool) -> bytes:
    if wrapped:
        return json.dumps(value, separators=(",", ":"), sort_keys=True, default=_as_json).encode()
    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    return (value if isinstance(value, str) else json.dumps(value, indent=2)).encode()


def _replies(results: list[Result], wrapped: bool) -> list[str | bytes]:
    parts: list[str | bytes] = ["answered"]
    try:
        for result in results:
            parts += [str(int(result.status)), _body(result.value, wrapped), str(len(result.headers))]
            parts += [str(text).encode() for header in result.headers.items() for text in header]
    except (TypeError, ValueError) as problem:
        raise PredictionException("Unsupported model output data type.", 503) from problem
    return parts


def _answer(handler: Handler, message: list[bytearray], wrapped: bool) -> list[str | bytes]:
    try:
        if message[0] == b"ping":
            handler.ping()
            return _replies([Result(None)], wrapped)
        return _replies(handler(_read_calls(message[1], message[2:])), wrapped)
    except BadRequestError as problem:
        return ["refused", "400", str(problem).encode(errors="replace")]
    except Exception as problem:
        traceback.print_exc()
        if isinstance(problem, PredictionException):
            return ["failed", str(problem.error_code), str(problem.message).encode(errors="replace")]
        if isinstance(problem, MemoryError):
            return ["failed", "507", "Out of resources"]
        return ["failed", "503", "Prediction failed"]


def _explain(problem: BaseException) -> str:
    if isinstance(problem, ImportError) and (problem.name or "").partition(".")[0] == "mxnet":
        return not_covered(f"what it imports from {problem.name}")
    if isinstance(problem, ModuleNotFoundError):
        return f"{sys.executable} has no module '{problem.name}'; install it there, or set INFERRY_PYTHON"
    return f"{type(problem).__name__}: {problem}"


def _serve(channel: Channel) -> None:
    settings = Settings(**json.loads(channel.receive()[0]))
    try:
        handler = (ServiceHandler if settings.generation == 0 else FunctionHandler)(settings)
    except (Exception, SystemExit) as problem:
        traceback.print_exc()
        channel.send(["failed", _explain(problem).encode(errors="replace")])
        return
    channel.send(["ready", "pings" if handler.has_ping() else ""])
    while True:
        channel.send(_answer(handler, channel.receive(), settings.wrapped))


def main() -> None:
    logging.basicConfig(stream=sys.stdout, format="%(message)s", level=logging.INFO)
    if os.environ.get("INFERRY_MXNET") == "installed":
        # Our `mms` is imported already, so only the stand-in for `mxnet` gives way.
        sys.path.append(sys.path.pop(0))
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Channel(CALLS_DESCRIPTOR))
