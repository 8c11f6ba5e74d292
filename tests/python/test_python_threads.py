"""The Python package among threads, signals, forks and exits."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import inferry as package
import models
import numpy as np
import pytest

ENDLESS = 2**62


@pytest.fixture
def counter(tmp_path):
    return models.counter(tmp_path / "counter.onnx")


def start_script(body, *arguments):
    script = f"import os, sys, threading, time, inferry\nmodel = inferry.load(sys.argv[1])\n{textwrap.dedent(body)}"
    environment = os.environ | {"PYTHONPATH": str(Path(package.__file__).parent.parent)}
    command = [sys.executable, "-W", "ignore", "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def ending_of(process):
    try:
        out, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    return process.returncode, out, errors


def test_a_run_in_the_background_leaves_python_free_and_can_be_cancelled(counter):
    request = package.load(counter).create_infer_request()
    request.start_async(ENDLESS)
    assert not request.wait_for(100)
    with pytest.raises(package.Error, match="still running"):
        request.infer(1)
    request.cancel()
    with pytest.raises(package.CancelledError):
        request.wait()
    request.start_async(5)
    request.wait()
    assert request.results[0] == 10


def test_a_queue_copies_inputs_and_reports_failures(tmp_path):
    queue = package.AsyncInferQueue(package.load(models.lookup(tmp_path / "m.onnx")), 3)
    found = {}
    queue.set_callback(lambda request, index: found.update({index: request.results[0].item()}))
    ids = np.zeros(1, np.int64)
    for index in range(60):
        ids[0] = index % 3
        queue.start_async(ids, index)
    queue.wait_all()
    assert found == {index: 10 * (index % 3 + 1) for index in range(60)}
    queue.start_async([3])
    with pytest.raises(ValueError, match="node 'pick'"):
        queue.wait_all()


def test_ctrl_c_stops_a_long_run_and_the_model_goes_on(counter):
    process = start_script(
        f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, print, ["running"], dict(flush=True)).start()
        try:
            model({ENDLESS})
        except KeyboardInterrupt:
            print(model(5)[0])
        """,
        counter,
    )
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert ending_of(process) == (0, "10\n", "")


def test_exit_neither_waits_for_runs_nor_crashes_in_them(counter):
    body = f"""
        import contextlib
        def call_forever():
            while True:
                model(3)
                with contextlib.suppress(KeyError):
                    model({{"other": 3}})
        for _ in range(2):
            threading.Thread(target=call_forever, daemon=True).start()
        model.create_infer_request().start_async({ENDLESS})
        time.sleep(0.1)
        sys.exit(7)
        """
    for _ in range(8):
        assert ending_of(start_script(body, counter)) == (7, "", "")


def test_children_that_are_forked_amid_runs_work(tmp_path):
    body = """
        import numpy as np
        def call_forever():
            while True:
                for rows in range(1, 2000):
                    model(np.ones((rows, 3), np.float32))
        threading.Thread(target=call_forever, daemon=True).start()
        large = np.ones((200_000, 3), np.float32)
        model(large)
        for _ in range(30):
            child = os.fork()
            if child == 0:
                os._exit(int(model(large)[0].min()))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="")
        """
    assert ending_of(start_script(body, models.scaled(tmp_path / "m.onnx"))) == (0, "3" * 30, "")
