"""Models and helpers for the tests of versions, queues and the server's life."""

import http.client
import json
import re
import threading
import time
from contextlib import closing, contextmanager

import h5py
import models
import numpy as np
import onnx
from onnx import helper

POLL = ("--poll-interval", 0.02)
ENDLESS = {"inputs": 2**60}


def eventually(condition, seconds=20):
    """Returns the first true value of `condition`."""
    limit = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < limit, "it never came true"
        time.sleep(0.005)
    return value


def follow_log(server):
    """Goes on reading the log into `server.log`, so that the pipe never fills."""

    def read():
        for line in server.process.stderr:
            server.log += line

    threading.Thread(target=read, daemon=True).start()


def predict(server, name, body):
    return server.post(f"/v1/models/{name}:predict", body)


def factor_of(server, name):
    """Tells the versions of `models.scaled` and `weighted` apart. None if there is no answer."""
    reply = predict(server, name, {"instances": [[1, 1, 1]]})
    return reply.json["predictions"][0][0] - 1 if reply.status == 200 else None


def statuses(server, name):
    return {int(s["version"]): s for s in server.get(f"/v1/models/{name}").json.get("model_version_status", [])}


def states(server, name):
    return {version: status["state"] for version, status in statuses(server, name).items()}


def metric(server, name, path="/metrics", **labels):
    """The sum of the series that have these labels."""
    series = re.findall(rf"^{re.escape(name)}(\{{.*\}})? (\S+)$", server.get(path).body.decode(), re.MULTILINE)
    return sum(float(value) for has, value in series if all(f'{k}="{v}"' in has for k, v in labels.items()))


def in_flight(server, name):
    return metric(server, "inferry_requests_in_flight", model_name=name)


def begin(server, name, body):
    """Sends a request, and returns the connection without waiting for the reply."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("POST", f"/v1/models/{name}:predict", json.dumps(body))
    return closing(connection)


@contextmanager
def traffic(server, name, clients=2, pause=0.002):
    """Yields a list that gains the status and the factor of each reply."""
    seen = []
    done = threading.Event()

    def client():
        with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
            while not done.wait(pause):
                try:
                    connection.request("POST", f"/v1/models/{name}:predict", b'{"instances": [[1, 1, 1]]}')
                    reply = connection.getresponse()
                    seen.append((reply.status, json.load(reply).get("predictions", [[1]])[0][0] - 1))
                except OSError as problem:
                    seen.append((repr(problem), None))

    threads = [threading.Thread(target=client) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield seen
    finally:
        done.set()
        for thread in threads:
            thread.join()


def weighted(folder, factor, megabytes=0.1):
    """Answers as `models.scaled` does, from a table of that size in a second file."""
    nodes = [
        helper.make_node("Cast", ["x"], ["ids"], to=onnx.TensorProto.INT64),
        helper.make_node("Gather", ["table", "ids"], ["y"]),
    ]
    table = np.full(int(megabytes * 2**18), factor + 1, np.float32)
    ports = [[models.port(name, "float32", ["batch", 3])] for name in "xy"]
    path = models.save(folder / "model.onnx", nodes, *ports, table=np.zeros(1, np.float32))
    model = onnx.load(path)
    stored = model.graph.initializer[0]
    stored.ClearField("raw_data")
    stored.dims[0] = table.size
    stored.data_location = onnx.TensorProto.EXTERNAL
    stored.external_data.add(key="location", value="weights.bin")
    path.write_bytes(model.SerializeToString())
    table.tofile(folder / "weights.bin")
    return folder


def one_op(path, op, batch="batch", **attributes):
    ports = [[models.port(name, "float32", [batch, 3])] for name in "xy"]
    return models.save(path, [helper.make_node(op, ["x"], ["y"], **attributes)], *ports)


def running_total(path):
    """A stateful Keras layer with a batch of one, which adds up all that it has seen, and one for each step."""
    config = {"name": "total", "batch_input_shape": [1, None, 1], "units": 1, "stateful": True}
    model = {"class_name": "Sequential", "config": [{"class_name": "SimpleRNN", "config": config}]}
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(keras_version="2.1.2", model_config=json.dumps(model))
        shapes = {"kernel": (1, 1), "recurrent": (1, 1), "bias": (1,)}
        for name, shape in shapes.items():
            file[f"model_weights/total/{name}"] = np.ones(shape, "float32")
        file["model_weights"].attrs["layer_names"] = ["total"]
        file["model_weights/total"].attrs["weight_names"] = list(shapes)
    return path


def configure(folder, **settings):
    (folder / "inferry.yaml").write_text(f"serving: {json.dumps(settings)}\n")
    return folder
