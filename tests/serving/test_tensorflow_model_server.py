"""TensorFlow Serving's command line and configuration files."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from harness import eventually, factor_of, follow_log, metric, states, weighted
from rpc import connected, refused
from servers import Server


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def command(inferry):
    return inferry.path.with_name("tensorflow_model_server")


@pytest.fixture
def start(command):
    @contextmanager
    def started(*flags, awaited="Exporting HTTP/REST API at:localhost:"):
        grpc_port, port = free_ports(2)
        arguments = [command, "--host=127.0.0.1", f"--port={grpc_port}", f"--rest_api_port={port}", *flags]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            try:
                server = Server(process, port, grpc_port, "")
                follow_log(server)
                eventually(lambda: awaited in server.log or process.poll() is not None)
                assert process.poll() is None, server.log
                yield server
                process.terminate()
                assert process.wait(30) == 0, server.log
            finally:
                process.kill()

    return started


@pytest.fixture
def refusal(command):
    def failure(*flags):
        arguments = [command, "--host=127.0.0.1", f"--port={free_ports(1)[0]}", *flags]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=30)
        assert done.returncode == 255, done.stderr
        return done.stderr

    return failure


@pytest.fixture
def base(tmp_path):
    for version in (1, 2, 3):
        weighted(tmp_path / f"models/m/{version}", version)
    return tmp_path / "models/m"


def entry(name, base, more=""):
    return f'config {{ name: "{name}" base_path: "{base}" model_platform: "tensorflow" {more} }}'


def write_config(path, *entries):
    path.write_text("model_config_list {\n" + "\n".join(entries) + "\n}\n")
    return f"--model_config_file={path}"


def label(name, version):
    return f'version_labels {{ key: "{name}" value: {version} }}'


def test_flags_may_repeat_or_be_unknown(start, base):
    flags = ["--model_name=first", "--model_name=m", f"--model_base_path=file://{base}", "--from_the_future=1"]
    with start(*flags, "--enable_batching", "--tensorflow_inter_op_parallelism=2", "--enable_profiler=False") as server:
        assert (factor_of(server, "m"), states(server, "m")) == (3, {3: "AVAILABLE"})
        assert "unknown argument: --from_the_future=1" in server.log
        assert f"Running gRPC ModelServer at 127.0.0.1:{server.grpc_port} ..." in server.log
        assert server.get("/monitoring/prometheus/metrics").status == 404


def test_version_and_help(command):
    assert subprocess.check_output([command, "--version"], text=True).startswith("TensorFlow ModelServer: ")
    assert "--model_base_path=" in subprocess.check_output([command, "--help"], text=True)


def test_policies_and_labels(start, base, tmp_path):
    config = write_config(
        tmp_path / "models.config",
        entry("two", base, "model_version_policy { latest { num_versions: 2 } }"),
        entry("all", base, f"model_version_policy: {{ all: {{}} }} {label('stable', 1)} {label('canary', 3)}"),
        entry("some", base, "model_version_policy { specific { versions: [1, 2] } }"),
    )
    with start(config, "--model_name=unused", "--model_base_path=/nowhere") as server:
        assert [sorted(states(server, name)) for name in ("two", "all", "some")] == [[2, 3], [1, 2, 3], [1, 2]]
        routes = ["some", "two/versions/2", "all/labels/stable", "all/labels/canary", "all/labels/other"]
        assert [factor_of(server, route) for route in routes] == [2, 2, 1, 3, None]


def test_the_config_file_is_followed(start, base, tmp_path):
    path = tmp_path / "models.config"
    pinned = "model_version_policy {{ specific {{ versions: {} }} }}".format
    config = write_config(path, entry("m", base, pinned(1)), entry("old", base))
    with start(config, "--model_config_file_poll_wait_seconds=1", "--file_system_poll_wait_seconds=0") as server:
        write_config(path, entry("m", base, pinned([1, 2]) + label("next", 2)))
        eventually(lambda: "not currently available" in server.log)
        assert (factor_of(server, "m"), factor_of(server, "old")) == (1, 3)
        write_config(path, entry("m", base, pinned(2)), entry("new", base))
        eventually(lambda: [factor_of(server, name) for name in ("m", "old", "new")] == [2, None, 3])
        eventually(lambda: states(server, "old") == {3: "END"})


def test_a_reload_call_stays_beside_the_first_models(start, base, tmp_path):
    def reload(**paths):
        entries = [{"name": n, "base_path": str(path), "model_platform": "tensorflow"} for n, path in paths.items()]
        rpc.call("HandleReloadConfigRequest", config={"model_config_list": {"config": entries}})

    weighted(base.with_name("next") / "7", 7)
    weighted(tmp_path / "elsewhere/8", 8)
    with start("--model_name=m", f"--model_base_path={base}") as server, connected(server) as rpc:
        with refused("PERMISSION_DENIED", "--model_root"):
            reload(other=tmp_path / "elsewhere")
        with refused("UNKNOWN", "1 model(s) did not become available"):
            reload(m=base, absent=base.with_name("absent"))
        assert factor_of(server, "m") == 3
        reload(next=base.with_name("next"))
        assert (factor_of(server, "m"), factor_of(server, "next")) == (None, 7)


def test_the_ports_wait_for_the_first_version(start, tmp_path):
    with start(f"--model_base_path={tmp_path}/late", awaited="Waiting") as server:
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        weighted(tmp_path / "late/5", 5)
        eventually(lambda: "Exporting" in server.log)
        assert factor_of(server, "default") == 5
    with start(f"--model_base_path={tmp_path}/never", awaited="Waiting"):
        pass


def test_batching_and_monitoring_files_as_windows_saves_them(start, base, tmp_path):
    files = {
        "batching": "# Rows\nmax_batch_size { value: 4 }\nbatch_timeout_micros { value: 20000000 }\n"
        "max_enqueued_batches { value: 10 }\nnum_batch_threads { value: 1 }\nallowed_batch_sizes: [2, 4]",
        "monitoring": 'prometheus_config {\n  enable: true,\n  path: "/numbers"\n}\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    flags = [f"--batching_parameters_file={tmp_path}/batching", f"--monitoring_config_file={tmp_path}/monitoring"]
    flags += [f"--model_base_path={base}", "--enable_batching=true"]
    runs = ":tensorflow:serving:batching_session:wrapped_run_count"
    with start(*flags) as server, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: factor_of(server, "default"), range(4))) == [3] * 4
        assert metric(server, runs, "/numbers") == 1
    (base / "3/batching_params.pbtxt").write_text("max_batch_size { value: 1 }")
    with start(*flags, "--enable_per_model_batching_parameters") as server:
        assert [factor_of(server, "default") for _ in range(4)] == [3] * 4
        assert metric(server, runs, "/numbers") == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no model was given"),
        (["--port=many"], "--port needs a whole number"),
        (["--port", "8500"], "Write --port=VALUE"),
        (["--enable_batching=maybe"], "needs true or false"),
        (["--model_base_path=s3://bucket/m"], "the scheme 's3'"),
        (["--model_base_path=/m", "--rest_api_port=70000"], "not from 0 to 65535"),
        (["--model_base_path=/m", "--use_alts_credentials"], "ALTS"),
        (["--model_config_file=/nowhere"], "no such file"),
    ],
)
def test_bad_flags(refusal, flags, message):
    assert message in refusal(*flags)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (['config { nmae: "m" }'], "line 2"),
        (['config { name: "m" base_path: "BASE" }'], "model_platform"),
        ([entry("m", "relative")], "absolute path"),
        ([entry("m", "gs://bucket/m")], "the scheme 'gs'"),
        ([entry("m", "BASE")] * 2, "two models are named 'm'"),
        ([entry("m", "BASE", label("old", 1))], "not currently available"),
    ],
)
def test_bad_config_files(refusal, base, tmp_path, entries, message):
    assert message in refusal(write_config(tmp_path / "c", *(e.replace("BASE", str(base)) for e in entries)))


def test_a_model_that_fails_all_its_tries_ends_the_start(refusal, tmp_path):
    (weighted(tmp_path / "1", 1) / "weights.bin").unlink()
    log = refusal(f"--model_base_path={tmp_path}", "--max_num_load_retries=2", "--load_retry_interval_micros=1000")
    assert log.count("Cannot load 'default', version 1") == 3


def test_the_console_is_off_unless_asked_for_and_shows_no_metrics_that_are_off(start, base):
    flags = ("--model_name=m", f"--model_base_path={base}")
    with start(*flags) as server:
        assert {server.get(path).status for path in ("/ui", "/ui/models.json", "/openapi.json")} == {404}
    with start(*flags, "--enable_console") as server:
        assert server.get("/ui").status == 200
        assert "metrics" not in server.get("/ui/models.json").json
        assert "/metrics" not in server.get("/openapi.json").json["paths"]
