"""A series of requests for each generation, and what matters in the replies. record.py has the real servers answer."""

import base64
import json
import math
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import mms_models as models
from mms_servers import form, wait_until

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
HEADERS = ["Content-Type", "X-Brew", "Pragma", "Cache-Control", "Expires", "Access-Control-Allow-Origin"]
CONFIG = "cors_allowed_origin=https://example.org\n"
# Our resizing may be a grey level from OpenCV's, which moves a score by this much, and a corner by a pixel.
SCORE_TOLERANCE = 1e-3


def summary(reply):
    """Leaves out what differs from run to run, and the prose of documents and of HTML pages."""
    headers = {name: reply.headers[name] for name in HEADERS if name in reply.headers}
    try:
        body = reply.json
    except ValueError:
        is_page = headers.get("Content-Type", "").startswith("text/html")
        body = "Error occurs while inference" in reply.body.decode() if is_page else reply.body.decode("latin-1")
    if "Content-Type" in headers:
        headers["Content-Type"] = headers["Content-Type"].partition(";")[0]
    if isinstance(body, dict):
        if "workers" in body:
            body["workers"] = [[sorted(worker), worker["status"], worker["gpu"]] for worker in body["workers"]]
        if paths := body.get("description", body).get("paths"):
            # The real 1.x describes a model under a path that it does not serve.
            body = {
                path.replace("/prediction/", "/predictions/"): {verb: how["operationId"] for verb, how in verbs.items()}
                for path, verbs in paths.items()
            }
    return {"status": reply.status, "headers": headers, "body": body}


def alike(a, b, in_box=False):
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(alike(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        is_box = [type(item) for item in a] == [str, int, int, int, int]
        return len(a) == len(b) and all(alike(x, y, is_box) for x, y in zip(a, b, strict=True))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, abs_tol=SCORE_TOLERANCE)
    return abs(a - b) <= 1 if in_box and isinstance(a, int) else a == b


def jpeg(seed=0, **options):
    return form(data=(models.picture(seed, **options), "image/jpeg"))


def scene(seed):
    return jpeg(seed, size=(300 + seed, 200))


def turned():
    """Its EXIF data says that it lies on its side."""
    return jpeg(3, exif=b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0")


def write_archives(folder, pack):
    """`pack(name, model_folder)` writes NAME.model with a stock service."""
    pack("classifier", models.write_folder(folder / "source", models.classifier()))
    models.dot_model(folder, "ssd", models.detector(), "mean_ssd.py")
    models.dot_model(folder, "linear", models.linear(), "lists.py")
    models.dot_mar(folder, "mirror", {}, "mirror:handle")
    models.dot_mar(folder, "vision", models.classifier("vision"), "vision")
    models.write_zip(folder / "bare.mar", models.handler("mirror.py"))


def ask_0_classifier(server):
    path = "/classifier/predict"
    text = base64.b64encode(models.picture(1)).decode()
    yield "ping", server.get("/ping")
    yield "root", server.get("/")
    yield "description", server.get("/api-description")
    yield "picture", server.post(path, *jpeg())
    yield "turned picture", server.post(path, *turned())
    yield "small picture", server.post(path, *jpeg(2, size=(9, 7)))
    yield "wrong field", server.post(path, *form(image=(models.picture(), "image/jpeg")))
    yield "wrong type", server.post(path, *form(data=(models.picture(), "text/plain")))
    yield "not a picture", server.post(path, *form(data=(b"words", "image/jpeg")))
    yield "no body", server.post(path, b"")
    yield "unknown model", server.post("/absent/predict", *form(data=text))
    yield "route of 1.x", server.post("/predictions/classifier", *jpeg())
    yield "wrong method", server.get(path)


def ask_0_ssd(server):
    for seed in range(3):
        yield f"boxes {seed}", server.post("/ssd/predict", *scene(seed))
    yield "not a picture", server.post("/ssd/predict", *form(data=(b"words", "image/jpeg")))


def ask_0_linear(server):
    for text in ["[[1, 2, 3]]", "[(1., -2, 3,),]", "[[1, 2]]", "{'a': 1}", "[[1, 2", "[[13, 0, 0]]"]:
        yield text, server.post("/linear/predict", *form(data=text))
    yield "unwell", server.get("/ping")
    yield "URL-encoded", server.post("/linear/predict", urlencode({"data": "[[3, 2, 1]]"}), FORM)
    yield "well", server.get("/ping")


# The real 0.x applies one service to all of its models, so each has a server to itself.
SERIES_0 = {"classifier": ask_0_classifier, "ssd": ask_0_ssd, "linear": ask_0_linear}
MODELS_1 = ["mirror.mar", "old=classifier.model"]


def ask_1_inference(server):
    path = "/predictions/mirror"
    yield "ping", server.get("/ping")
    yield "root", server.get("/")
    yield "description", server.request("OPTIONS", "/")
    yield "model's description", server.request("OPTIONS", path)
    yield "unknown route", server.get("/nothing")
    yield "management route", server.get("/models")
    yield "unknown model", server.post("/predictions/absent", b"x")
    yield "no model", server.post("/predictions", b"x")
    yield "raw", server.post(path, b"\x00\x01\xff")
    yield "PUT", server.request("PUT", path, b"abc", {"Content-Type": "image/jpeg"})
    yield "GET", server.get(path + "?ignored=1")
    yield "JSON", server.post(path, b'{"a": [1, null]}', {"Content-Type": "application/json; charset=utf-8"})
    yield "Chinese", server.post(path, "早上好".encode(), {"Content-Type": "text/plain"})
    yield "URL-encoded", server.post(path, "a=1+2&b=%41", FORM)
    parts = {"a": "plain", "b": (b"[1]", "application/json"), "c": (b"text", "text/csv"), "d": (b"\xff", "image/png")}
    yield "multipart", server.post(path, *form(**parts))
    yield "route of 0.x", server.post("/mirror/predict?a=1", b"x")
    yield "invoke", server.post("/models/mirror/invoke?a=1", b"x")
    yield "invocations", server.post("/invocations?model_name=mirror", b"x")
    yield "invocations without a name", server.post("/invocations", b"x")
    actions = ["bytes", "text", "teapot", "context", "header", "raise", "refuse", "starve", "no list", "too many"]
    for action in [*actions, "no json"]:
        yield action, server.post(path, urlencode({"do": action}), {**FORM, "X-Colour": "red"})
    yield "0.x archive", server.post("/predictions/old", *jpeg())
    yield "0.x archive, raw", server.request("PUT", "/old/predict", models.picture(1))
    yield "0.x archive, not a picture", server.post("/predictions/old", b"words")


def ask_1_management(server, manager):
    yield "description of management", manager.get("/api-description")
    yield "inference route", manager.get("/ping")
    yield "list", manager.get("/models")
    yield "describe", manager.get("/models/mirror")
    yield "describe 0.x", manager.get("/models/old")
    for method in ("GET", "PUT", "DELETE"):
        yield f"{method} unknown", manager.request(method, "/models/absent")
    yield "DELETE all", manager.request("DELETE", "/models")
    yield "POST one", manager.post("/models/mirror", b"")
    for query in [
        "",
        "url=absent.mar",
        "url=../a.mar",
        "url=mirror.mar",
        "url=bare.mar",
        "url=vision.mar&runtime=ruby",
    ]:
        yield f"register {query}", manager.post(f"/models?{query}", b"")

    yield "register", manager.post("/models?url=vision.mar", b"")
    yield "scale", manager.request("PUT", "/models/vision?min_worker=2&max_worker=3&synchronous=true")
    yield "scaled", manager.get("/models/vision")
    yield "handler with a model", server.post("/predictions/vision", *jpeg())
    yield "handler with a bad picture", server.post("/predictions/vision", b"words")
    yield "scale wrongly", manager.request("PUT", "/models/vision?min_worker=2&max_worker=1")
    yield "scale later", manager.request("PUT", "/models/vision?min_worker=1")
    for query in ["limit=2", "limit=2&next_page_token=2", "limit=3", "limit=x"]:
        yield f"list {query}", manager.get(f"/models?{query}")
    yield "scale to none", manager.request("PUT", "/models/vision?min_worker=0&synchronous=true")
    yield "no workers", server.post("/predictions/vision", *jpeg())
    yield "unregister", manager.request("DELETE", "/models/vision")
    yield "unregistered", server.post("/predictions/vision", *jpeg())

    settings = {"url": "bare.mar", "model_name": "pairs", "handler": "mirror:handle", "initial_workers": 1}
    yield "register by JSON", manager.post("/models", {**settings, "batch_size": 2, "max_batch_delay": 3000}, JSON)
    yield "registered by JSON", manager.get("/models/pairs")
    with ThreadPoolExecutor(2) as pool:
        yield from zip(
            ["first", "second"], pool.map(server.post, ["/predictions/pairs"] * 2, [b"a", b"b"]), strict=True
        )

    yield "crash", server.post("/predictions/mirror", "do=crash", FORM)
    wait_until(lambda: server.get("/ping").json["status"] == "Healthy")
    yield "after the crash", server.post("/predictions/mirror", b"x")


def answers(requests):
    return json.loads(json.dumps({name: summary(reply) for name, reply in requests}))


def answers_1(server, manager):
    return answers(ask_1_inference(server)) | answers(ask_1_management(server, manager))
