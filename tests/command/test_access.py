"""The bearer token, TLS and CORS."""

import http.client
import ssl
import subprocess
from contextlib import closing

import grpc
import models
import numpy as np
import pytest
from rpc import CHANNEL_OPTIONS, Client, open_channel, refused
from servers import serving

PREDICT = "/v1/models/m:predict"
ROW = {"x": np.float32([[0, 1, 2]])}


@pytest.fixture
def model(tmp_path):
    return models.identity(tmp_path / "m.onnx")


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    """Self-signed pairs, as NAME.crt and NAME.key."""
    folder = tmp_path_factory.mktemp("pems")
    for name in ("server", "client", "stranger"):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        files = f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        subprocess.run(["openssl", *request.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    return folder


def over_https(server, pems, identity, body):
    context = ssl.create_default_context(cafile=pems / "server.crt")
    if identity:
        context.load_cert_chain(pems / f"{identity}.crt", pems / f"{identity}.key")
    with closing(http.client.HTTPSConnection("127.0.0.1", server.port, context=context, timeout=30)) as connection:
        replies = []
        for connection_header in ("keep-alive", "close"):
            connection.request("POST", PREDICT, body, {"Connection": connection_header})
            replies.append(connection.getresponse().read())
        assert replies[0] == replies[1]
        return replies[0]


def secure_channel(server, pems, identity):
    pair = [(pems / f"{identity}.{kind}").read_bytes() for kind in ("key", "crt")] if identity else []
    credentials = grpc.ssl_channel_credentials((pems / "server.crt").read_bytes(), *pair)
    return grpc.secure_channel(f"127.0.0.1:{server.grpc_port}", credentials, CHANNEL_OPTIONS)


def ask(channel, method, token=None):
    metadata = [("authorization", f"Bearer {token}")] if token else []
    return channel.unary_unary(f"/inference.GRPCInferenceService/{method}")(b"\n\x01m", timeout=30, metadata=metadata)


def test_everything_but_health_needs_the_token(inferry, model):
    with serving(inferry, model, "--token", "secret") as server, open_channel(server) as channel:
        for path in ("/v1/models/m", "/v2/models", "/metrics", "/predictions/m", "/other"):
            for header in ("", "Bearer", "Bearer secreT", "Bearer secret2", "Basic secret"):
                reply = server.request("GET", path, headers={"Authorization": header})
                assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert server.post(PREDICT, {"inputs": 1}, {"Authorization": "bearer  secret"}).json == {"outputs": 1}
        assert server.get("/v2/health/ready").status == server.get("/ping").status == 200

        assert ask(channel, "ServerReady") == ask(channel, "ModelReady", "secret") == b"\x08\x01"
        for method in ("ModelReady", "ModelInfer", "RepositoryModelUnload"):
            for token in (None, "other"):
                with refused("UNAUTHENTICATED", "token"):
                    ask(channel, method, token)


@pytest.mark.parametrize("identity", [None, "client"])
def test_tls_on_both_ports(inferry, model, pems, identity):
    flags = ["--tls-cert", pems / "server.crt", "--tls-key", pems / "server.key"]
    with serving(inferry, model, *flags, *(["--tls-client-ca", pems / "client.crt"] if identity else [])) as server:
        values = b"[" + b"1.5," * 100_000 + b"2.0]"
        assert over_https(server, pems, identity, b'{"inputs":%s}' % values) == b'{"outputs":%s}' % values
        with secure_channel(server, pems, identity) as channel:
            assert Client(channel).predict("m", ROW)["y"].tolist() == [[0, 1, 2]]

        with pytest.raises((OSError, http.client.HTTPException)):
            server.get("/ping")
        with open_channel(server) as channel, refused("UNAVAILABLE"):
            ask(channel, "ServerReady")
        for unwelcome in (None, "stranger") if identity else ():
            with pytest.raises(OSError):
                over_https(server, pems, unwelcome, b"{}")
            with secure_channel(server, pems, unwelcome) as channel, refused("UNAVAILABLE"):
                ask(channel, "ServerReady")


@pytest.mark.parametrize(
    ("certificate", "key", "part"), [("server.key", "server.key", "certificate"), ("server.crt", "client.key", "key")]
)
def test_unusable_tls_files_stop_the_start(inferry, model, pems, certificate, key, part):
    flags = ["--tls-cert", pems / certificate, "--tls-key", pems / key]
    assert f"inferry: the TLS {part} cannot be used" in inferry.fails("serve", model, "--http-port", 0, *flags)


def test_cors_is_off_unless_asked_for(inferry, server, model):
    origin = {"Origin": "http://localhost"}
    assert "Access-Control-Allow-Origin" not in server.request("OPTIONS", PREDICT, headers=origin).headers
    with serving(inferry, model, "--cors", "--token", "secret") as open_server:
        reply = open_server.request("OPTIONS", PREDICT, headers=origin)
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, "*")
        assert open_server.post(PREDICT, {}, origin).headers["Access-Control-Allow-Origin"] == "*"
