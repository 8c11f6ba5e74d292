"""The command lines, config.properties, and what the management API may load."""

import base64
import functools
import http.client
import http.server
import re
import ssl
import subprocess
import threading
from urllib.parse import urlencode

import mms_models as models
import pytest
from mms_servers import FREE_PORTS, Running, environment, form, ours, ours_0, ours_1
from servers import DIGITS

SEVEN = (DIGITS / "seven.png").read_bytes()


@pytest.fixture
def store(inferry, tmp_path):
    inferry.succeeds("pack", DIGITS, tmp_path / "digits.mar")
    models.dot_mar(tmp_path, "mirror", {}, "mirror")
    return tmp_path


def call(inferry, folder, program, *arguments):
    """A server in the background keeps its output open, so that goes to a file."""
    with (folder / "output").open("w") as output:
        command = [inferry.path.with_name(program), *arguments]
        status = subprocess.call(command, cwd=folder, env=environment(folder), stdout=output, stderr=output, timeout=60)
    return status, (folder / "output").read_text()


@pytest.mark.parametrize("program", ["multi-model-server", "mxnet-model-server"])
def test_start_and_stop(inferry, store, program):
    run = functools.partial(call, inferry, store, program)
    (store / "config.properties").write_text(FREE_PORTS)
    try:
        assert run("--start", "--model-store", ".", "--models", "digits.mar")[0] == 0
        server = Running(None, store / "output").inference
        assert server.post("/invocations", SEVEN).json["digit"][0]["label"] == "seven"
        assert "already running" in run("--start")[1]
    finally:
        status, output = run("--stop")
    assert (status, "Model server stopped." in output) == (0, True)
    with pytest.raises(ConnectionError):
        server.get("/ping")
    assert run("--stop") == (0, "Model server is not currently running.\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no model was given"),
        (["--models", "a=digits.mar", "--gpu", "31"], "'gpu:31'"),
        (["--models", "a=absent.model"], "absent.model: there is no such file"),
        (["--models", "a=digits.mar", "absent.py"], "absent.py: there is no such service file"),
        (["--models", "a=digits.mar", "a=digits.mar"], "named 'a' already"),
        (["--models", "a=digits.mar", "--port", "http"], "--port must be a whole number"),
        (["--models", "a=digits.mar", "--prot", "1"], "'--prot' was not expected"),
        (["--models", "a=digits.mar", "--gen-api", "go"], "--gen-api is not supported"),
        (["--models"], "needs a value"),
        (["--start", "--port", "1"], "--port is a flag of 0.x"),
        (["--start", "--mms-config", "absent"], "absent: there is no such file"),
        (["--start", "--model-store", "absent"], "not a folder"),
    ],
)
def test_bad_command_lines(inferry, store, arguments, words):
    status, output = call(inferry, store, "mxnet-model-server", *arguments)
    assert status == 1
    assert words in output


def test_0_takes_a_picture_in_every_way(inferry, store):
    text = base64.encodebytes(SEVEN).decode()
    encoded = {"Content-Type": "application/x-www-form-urlencoded"}
    ways = [form(data=(SEVEN, "image/png")), form(data=text), (urlencode({"data": text}), encoded), (SEVEN, encoded)]
    with ours_0(inferry.path, store, "--models", "d=digits.mar", "m=mirror.mar") as server:
        for way in ways:
            assert server.inference.post("/d/predict", *way).json["prediction"]["digit"][0]["label"] == "seven"
        assert server.inference.post("/m/predict", *form(do="bytes")).json == {"prediction": "AP8="}
        assert b"<b>" not in server.inference.post("/d/predict", *form(data=(b"x", "text/<b>"))).body


def test_the_config_file_as_java_reads_it(inferry, store):
    lines = [
        "\ufeff# A comment \\",
        "",
        "  inference_address : http\\://127.0.0.1:0  ",
        "management_address http://127.0.0.1:0",
        "! Another",
        "model_store=$$TEST_STORE$$",
        "load_models=\\u00e9=digits.mar, \\",
        "    mirror.mar",
        "enable_envvars_config=TRUE",
        "decode_input_request=false",
        "max_request_size=9999999",
        "vmargs=-Xmx1g",
        "job_queue_sise=1",
    ]
    (store / "other.properties").write_text("\r\n".join(lines))
    command = [inferry.path.with_name("multi-model-server"), "--foreground", "--mms-config", "digits.mar"]
    variables = {"MMS_CONFIG_FILE": "other.properties", "TEST_STORE": str(store), "MMS_MAX_REQUEST_SIZE": "2000"}
    with ours(command, store, **variables) as server:
        assert re.findall(r"'(\w+)' is not used", server.log) == ["job_queue_sise"]
        assert server.inference.post("/predictions/%C3%A9", SEVEN).status == 200
        reply = server.inference.post("/predictions/mirror", b"[]", {"Content-Type": "application/json"})
        assert reply.json["body"] == ["bytearray", "[]"]
        assert server.inference.post("/predictions/mirror", bytes(2001)).status == 413
        assert server.management.post("/models?url=digits.mar", b"").json == {"status": 'Model "digits" registered'}
        assert server.inference.post("/predictions/digits", SEVEN).status == 503


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("job_queue_size=many", "config.properties:3: job_queue_size must be a whole number"),
        ("decode_input_request=no", "true or false"),
        ("model_store=$$TEST_ABSENT$$", "no variable TEST_ABSENT"),
        ("model_store=C:\\users", "hexadecimal"),
        ("inference_address=localhost:80", "is not an address"),
        ("allowed_urls=https://.*", "not a pattern"),
        ("inference_address=https://127.0.0.1:0\nkeystore=digits.mar", "PKCS12"),
    ],
)
def test_bad_config_files(inferry, store, line, words):
    (store / "config.properties").write_text(FREE_PORTS + line)
    status, output = call(inferry, store, "multi-model-server", "--foreground")
    assert status == 1
    assert words in output


@pytest.mark.parametrize("config", ["", "private_key_file=key.pem\ncertificate_file=cert.pem", "keystore=store.p12"])
def test_tls(inferry, store, config):
    for command in (
        "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem",
        "pkcs12 -export -inkey key.pem -in cert.pem -passout pass:changeit -out store.p12",
    ):
        subprocess.run(["openssl", *command.split()], cwd=store, check=True, capture_output=True)
    with ours_1(inferry.path, store, config=f"inference_address=https://127.0.0.1:0\n{config}") as server:
        port = server.inference.port
        trusted = (store / "cert.pem").read_text() if config else ssl.get_server_certificate(("127.0.0.1", port))
        context = ssl.create_default_context(cadata=trusted)
        context.check_hostname = False
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=30)
        connection.request("GET", "/ping")
        assert connection.getresponse().read() == b'{\n  "status": "Healthy"\n}\n'
        connection.close()


@pytest.fixture
def web(store):
    """Offers the store under any folder's name, and notes what is asked for."""
    asked = []

    class Files(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not self.path.endswith("moved"):
                self.path = "/" + self.path.rpartition("/")[2]
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", "/private/digits.mar")
            return self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=store)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def register(server, url, **parameters):
    return server.management.post("/models?" + urlencode({"url": url, **parameters}), b"")


def test_a_request_fetches_only_what_is_allowed(inferry, store, web):
    site, asked = web
    with ours_1(inferry.path, store, "--models", f"m={site}/moved", no_proxy="*") as server:
        assert server.inference.post("/predictions/m", SEVEN).status == 200
        asked.clear()
        assert "allowed_urls" in register(server, f"{site}/public/digits.mar").json["message"]
    with ours_1(inferry.path, store, config=f"allowed_urls={site}/public", no_proxy="*") as server:
        for path in ("private/digits.mar", "public2/digits.mar", "public/../digits.mar", "public/%2E%2e/digits.mar"):
            assert "allowed_urls" in register(server, f"{site}/{path}").json["message"]
        assert not asked
        for path in ("public/moved", "public/absent.mar"):
            assert register(server, f"{site}/{path}").json["type"] == "DownloadModelException"
        assert asked == ["/public/moved", "/public/absent.mar"]
        assert register(server, f"{site}/public/digits.mar").status == 200
        assert "--allow-python" in register(server, f"{site}/public/mirror.mar").json["message"]
    with ours_1(inferry.path, store, "--allow-python", config=f"allowed_urls={site}", no_proxy="*") as server:
        assert register(server, f"{site}/mirror.mar").status == 200


def test_a_request_runs_only_code_that_is_in_the_store(inferry, store, tmp_path_factory):
    outside = models.write_folder(tmp_path_factory.mktemp("outside"), models.handler("mirror.py"))
    with ours_1(inferry.path, store) as server:
        for handler in ("platform:platform", f"{outside}/mirror.py", "../mirror"):
            assert "in the archive" in register(server, "digits.mar", handler=handler).json["message"]
        assert register(server, str(outside), handler="mirror", model_name="m").status == 404
        assert register(server, "mirror.mar", initial_workers=100000).status == 400
        assert server.management.get("/models").json == {"models": []}
