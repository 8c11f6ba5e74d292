"""Metrics, logs and stopping."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import models
import pytest
from harness import ENDLESS, begin, eventually, factor_of, follow_log, in_flight, metric, predict
from servers import serving

TF = ":tensorflow:serving:"


@pytest.fixture
def scaled(tmp_path):
    return models.scaled(tmp_path / "m.onnx")


def test_metrics(inferry, scaled):
    with serving(inferry, scaled, f'say "hi"\\={scaled}') as server:
        for _ in range(3):
            predict(server, "m", {"instances": [[1, 2, 3]] * 2})
        predict(server, "m", {"instances": [[1]]})
        for name in ("ghost", "phantom"):
            predict(server, name, {"instances": [[1]]})

        assert metric(server, TF + "request_count", model_name="m", status="OK") == 3
        assert metric(server, TF + "request_count", model_name="m", status="INVALID_ARGUMENT") == 1
        assert metric(server, TF + "request_count", model_name="", status="NOT_FOUND") == 2
        assert metric(server, TF + "request_latency_count", model_name="m", API="predict", entrypoint="REST") == 3
        assert metric(server, TF + "request_example_count_total", model="m") == 6
        stages = [metric(server, f"inferry_{stage}_seconds_sum") for stage in ("queue", "parse", "compute", "encode")]
        assert min(stages[1:]) > 0
        assert sum(stages) * 1e6 == pytest.approx(metric(server, TF + "request_latency_sum"))
        text = server.get("/metrics").body.decode()
        assert "ghost" not in text
        assert r'model_name="say \"hi\"\\"' in text


def test_json_logs_carry_request_ids(inferry, scaled):
    with serving(inferry, scaled, "--log-format", "json", "--log-requests") as server:
        follow_log(server)
        server.post("/v1/models/m:predict", {"instances": [[1, 2, 3]]}, {"X-Request-Id": "mine"})
        failed = predict(server, "m", {"signature_name": 'a"\nb', "instances": [[1]]})
        eventually(lambda: "A request failed" in server.log)
        lines = [json.loads(line) for line in server.log.splitlines()]
    assert all({"time", "level", "message"} <= line.keys() for line in lines)
    assert {"id": "mine", "model": "m", "version": "1", "status": "OK"}.items() <= lines[-2].items()
    assert lines[-1]["id"] == failed.headers["X-Request-Id"]
    assert 'a"\nb' in lines[-1]["error"]


def test_a_name_cannot_forge_a_line_of_the_text_log(inferry, scaled):
    with serving(inferry, f"a\nerror={scaled}", "--log-requests") as server:
        follow_log(server)
        predict(server, "b%0Aerror", {})
        eventually(lambda: "A request failed" in server.log)
        assert all(line[:4].isdigit() for line in server.log.splitlines())


def test_readiness_fails_first_and_requests_are_still_answered(inferry, scaled):
    with serving(inferry, scaled, "--drain-delay", 2) as server:
        server.process.terminate()
        eventually(lambda: server.get("/v2/health/ready").status != 200)
        assert server.get("/v2/health/live").status == 200
        assert factor_of(server, "m") == 2
        assert server.process.wait(10) == 0


def test_queued_requests_survive_a_stop(inferry, tmp_path):
    models.counter(tmp_path / "m.onnx")
    (tmp_path / "inferry.yaml").write_text("serving: {concurrency: 1}")
    with serving(inferry, tmp_path / "m.onnx") as server:
        with begin(server, "m", ENDLESS) as blocker, begin(server, "m", {"inputs": 5}) as queued:
            eventually(lambda: in_flight(server, "m") >= 1)
            server.get("/v2/health/live")
            follow_log(server)
            server.process.terminate()
            eventually(lambda: "Stopping" in server.log)
            blocker.close()
            assert json.load(queued.getresponse()) == {"outputs": 10}
        assert server.process.wait(10) == 0


def can_be_first_process():
    command = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "true"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.skipif(not can_be_first_process(), reason="it needs a PID namespace")
@pytest.mark.parametrize(("signals", "status"), [(1, 0), (2, 128 + signal.SIGTERM)])
def test_signals_reach_a_first_process(inferry, scaled, signals, status):
    command = ["unshare", "--user", "--map-root-user", "--pid", "--kill-child", inferry.path, "serve", scaled]
    command += ["--http-port", "0", "--drain-delay", "0" if signals == 1 else "30"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for awaited in ["Listening", "Stopping"][:signals]:
                assert any(awaited in line for line in process.stderr)
                os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()), signal.SIGTERM)
            assert process.wait(10) == status
        finally:
            process.kill()
