"""A 1.x handler that describes its requests, or does what their `do` field says."""

import os
import subprocess
import sys
import time

from mms.service import PredictionException


def shown(value):
    return [type(value).__name__, value.decode("latin-1") if isinstance(value, bytearray) else value]


def fail(error):
    raise error


def teapot(context):
    context.set_response_status(418, "Teapot")
    context.set_response_content_type(0, "text/plain")
    context.set_response_header(0, "X-Brew", "green")
    return ["short and stout"]


def chatter(_):
    print("a line\x1b[31m\n" + "x" * 200_000)
    print("on stderr", file=sys.stderr)
    os.write(1, b"\xff\xfe unbuffered\n")
    return ["said"]


ACTIONS = {
    "bytes": lambda _: [b"\x00\xff"],
    "text": lambda _: ["héllo"],
    "teapot": teapot,
    "context": lambda c: [[c.model_name, c.system_properties["batch_size"], c.system_properties["gpu_id"], c.manifest]],
    "header": lambda c: [[c.get_request_header(0, "X-Colour"), c.get_request_header(0, "do")]],
    "raise": lambda _: fail(ValueError("a secret")),
    "refuse": lambda _: fail(PredictionException("Too hot", 422)),
    "starve": lambda _: fail(MemoryError()),
    "no list": lambda _: "text",
    "too many": lambda _: [1, 2],
    "no json": lambda _: [{1, 2}],
    "crash": lambda _: os._exit(3),
    "hang": lambda _: time.sleep(600),
    "nap": lambda _: [time.sleep(0.5) or "awake"],
    "pid": lambda _: [os.getpid()],
    "child": lambda _: [subprocess.Popen(["sleep", "600"]).pid],
    "chatter": chatter,
    "variables": lambda _: [sorted(name for name in os.environ if name.startswith("TEST_"))],
    "split": lambda c: [c.set_response_header(0, "X-Note", "a\r\nX-Forged: b") or "split"],
}


def handle(data, context):
    if data is None:
        return None
    if "do" in data[0]:
        return ACTIONS[data[0]["do"].decode()](context)
    return [{"batch": len(data), **{name: shown(value) for name, value in request.items()}} for request in data]
