"""The lives of Python workers."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import mms_models as models
import pytest
from mms_servers import form, ours_0, ours_1, started, wait_until


def do(server, action):
    return server.inference.post("/predictions/mirror", *form(do=action))


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.fixture
def mirror(inferry, tmp_path):
    models.dot_mar(tmp_path, "mirror", {}, "mirror")
    return lambda **settings: ours_1(inferry.path, tmp_path, "--models", "ALL", **settings)


def test_a_worker_is_replaced_after_a_crash_a_time_out_or_a_kill(mirror):
    with mirror(config="default_response_timeout_seconds=1") as server:
        for action in ("crash", "hang"):
            worker, child = do(server, "pid").json, do(server, "child").json
            assert do(server, action).status == 500
            assert do(server, "pid").json != worker
            wait_until(lambda pids=(worker, child): not any(map(is_running, pids)))
        assert "exit status 3" in server.log
        assert "did not answer in time" in server.log
        os.kill(do(server, "pid").json, signal.SIGKILL)
        wait_until(lambda: server.log.count("Replacing a worker") == 3)
        assert do(server, "text").status == 200


def test_a_busy_worker_and_its_children_die_with_the_server_and_the_next_server_tidies_up(inferry, mirror, tmp_path):
    with mirror():
        pass
    command = [inferry.path.with_name("multi-model-server"), "--foreground", "--models", "mirror.mar"]
    with started(command, tmp_path) as server, ThreadPoolExecutor() as pool:
        wait_until(lambda: server.inference)
        pids = [do(server, "pid").json, do(server, "child").json]
        pool.submit(do, server, "hang")
        server.process.kill()
        wait_until(lambda: not any(map(is_running, pids)))
    assert list((tmp_path / "tmp").glob("inferry-*"))
    with mirror():
        pass


def test_a_full_queue_refuses_at_once_and_a_stop_finishes_what_has_begun(mirror):
    with mirror(config="job_queue_size=1") as server, ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(do, server, "nap") for _ in range(4)]
        wait_until(lambda: sum(call.done() for call in calls) >= 2)
        assert server.inference.get("/ping").json == {"status": "Healthy"}
        server.process.terminate()
        assert sorted(call.result().status for call in calls) in ([200, 200, 503, 503], [200, 503, 503, 503])
        assert server.process.wait(30) == 0


def test_what_a_handler_prints_raises_or_sets_stays_where_it_belongs(mirror):
    with mirror(config="blacklist_env_vars=.*SECRET.*", TEST_SECRET_KEY="1", TEST_OPEN="1") as server:
        assert do(server, "chatter").body == b"said"
        assert b"a secret" not in do(server, "raise").body
        assert "X-Forged" not in do(server, "split").headers
        assert do(server, "variables").json == ["TEST_OPEN"]
        assert server.inference.post("/predictions/mirror", b"{", {"Content-Type": "application/json"}).status == 400
        wait_until(lambda: all(words in server.log for words in ("a line", "on stderr", "unbuffered", "a secret")))
        assert "\x1b" not in server.log
        assert "Replacing" not in server.log


@pytest.mark.parametrize(
    ("source", "variables", "words"),
    [
        ("import absent_module", {}, "has no module 'absent_module'"),
        ("from mxnet import autograd", {}, "INFERRY_MXNET=installed"),
        ("print 'Python 2'", {}, "SyntaxError"),
        ("import os; os._exit(4)", {}, "exit status 4"),
        ("x = 1", {}, "exactly one service class"),
        ("x = 1", {"INFERRY_PYTHON": "absent-python"}, "cannot run 'absent-python'"),
    ],
)
def test_0_does_not_start_if_a_service_does_not_load(inferry, tmp_path, source, variables, words):
    models.dot_model(tmp_path, "linear", models.linear() | {"s.py": source}, "s.py")
    command = [inferry.path.with_name("mxnet-model-server"), "--models", "m=linear.model", "--port=0"]
    with started(command, tmp_path, **variables) as server:
        assert server.process.wait(30) == 1
        assert words in server.log.splitlines()[-1]


def test_1_goes_on_without_a_handler_that_does_not_load(inferry, tmp_path):
    models.dot_mar(tmp_path, "broken", {"json.py": "def handle(data, context): raise OSError('no disk')"}, "json")
    models.dot_mar(tmp_path, "mirror", {}, "mirror")
    with ours_1(inferry.path, tmp_path, "--models", "broken.mar,mirror.mar", "absent.mar") as server:
        assert "Failed to load model: absent.mar" in server.log
        assert server.inference.get("/ping").json == {"status": "Partial Healthy"}
        assert server.inference.post("/predictions/broken", b"x").status == 503
        reply = server.management.post("/models?url=broken.mar&model_name=again", b"")
        assert (reply.status, "no disk" in reply.json["message"]) == (500, True)
        assert server.management.get("/models/again").status == 404


def test_each_model_of_0_keeps_its_own_service(inferry, tmp_path):
    models.dot_model(tmp_path, "linear", models.linear(), "lists.py")
    models.dot_model(tmp_path, "ssd", models.detector(), "mean_ssd.py")
    with ours_0(inferry.path, tmp_path, "--workers=2", "--models", "a=linear.model", "b=ssd.model") as server:
        assert "sum" in server.inference.post("/a/predict", *form(data="[[1, 2, 3]]")).json["prediction"]
        pictures = [models.picture(seed, size=(50 + 40 * seed, 90)) for seed in range(8)]
        alone = [server.inference.post("/b/predict", picture).json for picture in pictures]
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda picture: server.inference.post("/b/predict", picture).json, pictures)) == alone
